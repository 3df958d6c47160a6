//! The building that a night does: refresh, the matrix, and the changed cells once more.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures_util::future::join_all;
use tokio::time::timeout;

use crate::{
    input::config::{Request, Selected},
    model::{
        Cell, CellId, Files, Outcome, Run, RunKind, ToolchainSpec,
        text::{and_list, count, shortlist},
    },
    pipeline::{Event, Farm, Finished, Options},
    store::{
        Store,
        change::{Cause, Change, Sight, observation_digest},
    },
    workflow::{
        Result, Stop, Workspace,
        cluster::{self, Slurm},
        toolchains::has_floating_image,
    },
};

/// A mirror that hangs may take this part of the night, and no more.
const REFRESH_SHARE: u32 = 4;
const FLAKY_CELLS_NAMED: usize = 3;

pub struct Plan {
    pub request: Request,
    pub options: Options,
    /// Without it, the cells are built on this machine.
    pub slurm: Option<Slurm>,
    pub deadline: Duration,
    /// Whether the floating toolchains are brought up to date first.
    pub refresh: bool,
}

/// Gives the run, and the sources to store with it.
pub async fn build(workspace: &Workspace, plan: &Plan) -> Result<(Finished, Files)> {
    let selected = workspace.project.select(&plan.request)?;
    workspace.note_each(&selected.warnings);
    let builder = Builder {
        workspace,
        plan,
        selected: &selected,
        stop: Stop::with_deadline(plan.deadline),
    };
    let first_build = workspace.with_farm(plan.options.clone(), async |farm, _| {
        builder.refresh_and_build(farm).await
    });
    let mut finished = first_build.await?;
    let changed = changed_cells(&workspace.store, &finished.run);
    if !changed.is_empty() {
        let again = builder.build_without_cache(&changed).await;
        note_second_build(&mut finished.run, &changed, &again);
    }
    Ok((finished, workspace.project.snapshot(&selected.cases)))
}

struct Builder<'a> {
    workspace: &'a Workspace,
    plan: &'a Plan,
    selected: &'a Selected,
    /// The deadline is for the whole night, so its farms share this and do not use their own.
    stop: Stop,
}

impl Builder<'_> {
    async fn refresh_and_build(&self, farm: &Arc<Farm>) -> Result<Finished> {
        let mut notices = Vec::new();
        if self.plan.refresh {
            notices = self.refresh_floating_toolchains(farm).await;
        }
        let mut finished = self.build_cells(farm, self.selected).await?;
        finished.run.notices.splice(..0, notices);
        Ok(finished)
    }

    async fn build_cells(&self, farm: &Arc<Farm>, selected: &Selected) -> Result<Finished> {
        let (kind, stop) = (RunKind::Nightly, self.stop.requested());
        match &self.plan.slurm {
            Some(slurm) => cluster::run(self.workspace, farm, slurm, selected, kind, stop).await,
            None => Ok(farm.run(selected, kind, stop).await),
        }
    }

    /// Gives a notice for each floating toolchain that has to stay as it was.
    async fn refresh_floating_toolchains(&self, farm: &Farm) -> Vec<String> {
        let used = self.selected.toolchains();
        let mut refreshes = Vec::new();
        for (name, spec) in &farm.matrix.toolchains {
            if !used.contains(name) || !has_floating_image(spec) {
                continue;
            }
            refreshes.push(async move {
                let notice = self.stop.race(self.refresh(farm, name, spec)).await;
                // A refresh that was given up has not ended its own display.
                (farm.progress)(Event::Probed { toolchain: name });
                notice.unwrap_or_default()
            });
        }
        join_all(refreshes).await.into_iter().flatten().collect()
    }

    async fn refresh(&self, farm: &Farm, name: &str, spec: &ToolchainSpec) -> Option<String> {
        let refresh = farm.refresh_image(name, spec);
        let cause = match timeout(self.plan.deadline / REFRESH_SHARE, refresh).await {
            Ok(Ok(_)) => return None,
            Ok(Err(error)) => error.to_string(),
            Err(_) => "it took a quarter of the time to the deadline".into(),
        };
        // With no image to fall back on, the toolchain's cells give the cause.
        let Ok(Some(_)) = farm.engine.find_image(spec).await else {
            return None;
        };
        Some(format!(
            "{name} could not be refreshed, so this run uses its previous image: {cause}"
        ))
    }

    /// Gives the cells in the order of the selection.
    async fn build_without_cache(&self, ids: &BTreeSet<CellId>) -> Vec<Cell> {
        let mut selected = self.selected.clone();
        selected.cells.retain(|id| ids.contains(id));
        let options = Options {
            fresh: true,
            ..self.plan.options.clone()
        };
        let built = self.workspace.with_farm(options, async |farm, _| {
            self.build_cells(farm, &selected).await
        });
        let reason = match built.await {
            Ok(finished) => return finished.run.cells,
            Err(error) => error.to_string(),
        };
        let ids = selected.cells.into_iter();
        ids.map(|id| Cell::bare(id, Outcome::Indeterminate, Some(reason.clone())))
            .collect()
    }
}

fn changed_cells(store: &Store, run: &Run) -> BTreeSet<CellId> {
    // If the history cannot be read, the comparison that follows the save says so.
    let Ok(compared) = store.compare(run) else {
        return BTreeSet::new();
    };
    compared
        .changes
        .into_iter()
        .filter(|cell| !matches!(cell.change, Change::New | Change::Gone))
        // A project changes every day, and a second build of it would double every night.
        .filter(|cell| !cell.cause.contains(&Cause::Sources))
        .map(|cell| cell.id)
        .collect()
}

/// Records which of the changed cells came out differently the second time, or could not be built.
fn note_second_build(run: &mut Run, changed: &BTreeSet<CellId>, again: &[Cell]) {
    let mut unconfirmed = Vec::new();
    let first_build = run.cells.iter().filter(|cell| changed.contains(&cell.id));
    for (first, second) in first_build.zip(again) {
        if second.outcome == Outcome::Indeterminate {
            unconfirmed.push(second.reason.as_deref().unwrap_or_default());
        } else if Sight::between(first, second) != Sight::Comparable {
            unconfirmed.push("one of the two builds has a failed gap");
        } else if observation_digest(first) != observation_digest(second) {
            run.flaky.push(first.id.clone());
        }
    }
    if let Some(reason) = unconfirmed.first() {
        let cells = count(unconfirmed.len(), "changed cell");
        let notice = format!("{cells} could not be built a second time: {reason}.");
        run.notices.push(notice);
    }
    if !run.flaky.is_empty() {
        let cells = and_list(shortlist(&run.flaky, FLAKY_CELLS_NAMED));
        let notice = format!("Flaky: a second build of {cells} gave another result.");
        run.notices.push(notice);
    }
}
