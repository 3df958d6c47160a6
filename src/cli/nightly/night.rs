//! The building that a night does: refresh, the matrix, and the changed cells once more.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared, join_all},
};
use jiff::SignedDuration;

use crate::{
    cli::{
        Context, Result, building,
        building::Speed,
        progress,
        slurm::{Slurm, SlurmContext},
    },
    input::config::{Project, Selected},
    model::{
        Cell, CellId, Outcome, Run, RunKind, Source,
        text::{and_list, count},
    },
    pipeline::{Event, Farm, Finished},
    store::{
        Store,
        change::{Change, observation_digest},
    },
};

/// A mirror that hangs may take this part of the night, and no more.
const REFRESH_SHARE: u32 = 4;

type Stop = Shared<BoxFuture<'static, String>>;

/// Ends at the deadline or at a signal, with the reason. The clock starts at the call.
pub fn stop(deadline: Duration) -> Stop {
    let (interrupted, late) = (building::interrupted(), tokio::time::sleep(deadline));
    let limit = SignedDuration::try_from(deadline).unwrap_or(SignedDuration::MAX);
    let stop = async move {
        tokio::select! {
            reason = interrupted => reason,
            () = late => format!("the deadline of {limit:#} passed"),
        }
    };
    stop.boxed().shared()
}

pub struct Night<'a> {
    pub cx: &'a Context,
    pub project: &'a Project,
    pub selected: &'a Selected,
    pub speed: &'a Speed,
    pub slurm: &'a Slurm,
    pub deadline: Duration,
    pub stop: Stop,
}

impl Night<'_> {
    pub async fn build(&self, store: &Store, refresh: bool) -> Result<Finished> {
        let farm = building::farm(self.project, self.speed.options());
        let notices = if refresh {
            self.refresh(&farm).await
        } else {
            Vec::new()
        };
        let mut finished = self.cells(&farm, self.speed, self.selected).await?;
        finished.run.notices.splice(..0, notices);
        // If the history cannot be read, the comparison that follows the save says so.
        let changes = store
            .compare(&finished.run)
            .map(|changes| changes.changes)
            .unwrap_or_default();
        let changed = changes
            .into_iter()
            .filter(|cell| !matches!(cell.change, Change::New | Change::Gone));
        self.confirm(&mut finished.run, changed.map(|cell| cell.id).collect())
            .await;
        Ok(finished)
    }

    async fn cells(
        &self,
        farm: &Arc<Farm>,
        speed: &Speed,
        selected: &Selected,
    ) -> Result<Finished> {
        let site = SlurmContext {
            cx: self.cx,
            project: self.project,
            farm,
            speed,
        };
        let finished = self
            .slurm
            .run(site, selected, RunKind::Nightly, self.stop.clone())
            .await;
        farm.engine.shutdown().await;
        finished
    }

    /// Gives a notice for each floating toolchain that has to stay as it was.
    async fn refresh(&self, farm: &Farm) -> Vec<String> {
        let used = self.selected.toolchains();
        let floating = (farm.matrix.toolchains.iter()).filter(|(name, spec)| {
            used.contains(name) && spec.floating && spec.source != Source::Host
        });
        let shown = &progress::shown();
        let refreshes = floating.map(|(name, spec)| async move {
            let building = |line: &str| {
                shown(Event::Building {
                    toolchain: name,
                    line,
                })
            };
            let refreshed = async {
                let limit = self.deadline / REFRESH_SHARE;
                let cause = match tokio::time::timeout(
                    limit,
                    farm.engine.refresh_image(name, spec, &building),
                )
                .await
                {
                    Ok(result) => result.err()?.to_string(),
                    Err(_) => "it took a quarter of the time to the deadline".into(),
                };
                // With no image to fall back on, the toolchain's cells give the cause.
                farm.engine.find_image(spec).await.ok()??;
                Some(format!(
                    "{name} could not be refreshed, so this run uses its previous image: {cause}"
                ))
            };
            let notice = tokio::select! {
                notice = refreshed => notice,
                _ = self.stop.clone() => None,
            };
            shown(Event::Probed { toolchain: name });
            notice
        });
        join_all(refreshes).await.into_iter().flatten().collect()
    }

    /// Builds the changed cells again without the cache, and names those that come out differently.
    async fn confirm(&self, run: &mut Run, changed: BTreeSet<CellId>) {
        if changed.is_empty() {
            return;
        }
        let mut selected = self.selected.clone();
        selected.cells.retain(|id| changed.contains(id));
        let speed = Speed {
            no_cache: true,
            ..self.speed.clone()
        };
        let farm = building::farm(self.project, speed.options());
        let again = match self.cells(&farm, &speed, &selected).await {
            Ok(finished) => finished.run.cells,
            Err(error) => {
                let indeterminate =
                    |id| Cell::bare(id, Outcome::Indeterminate, Some(error.message.clone()));
                selected.cells.into_iter().map(indeterminate).collect()
            }
        };

        let mut unconfirmed = Vec::new();
        for (first, second) in run
            .cells
            .iter()
            .filter(|cell| changed.contains(&cell.id))
            .zip(&again)
        {
            if second.outcome == Outcome::Indeterminate {
                unconfirmed.push(second.reason.as_deref().unwrap_or_default());
            } else if observation_digest(first) != observation_digest(second) {
                run.flaky.push(first.id.clone());
            }
        }
        if let Some(reason) = unconfirmed.first() {
            let cells = count(unconfirmed.len(), "changed cell");
            run.notices.push(format!(
                "{cells} could not be built a second time: {reason}."
            ));
        }
        if !run.flaky.is_empty() {
            let more = (run.flaky.len() > 3).then(|| format!("{} more", run.flaky.len() - 3));
            let cells = and_list(run.flaky.iter().take(3).map(CellId::to_string).chain(more));
            run.notices.push(format!(
                "Flaky: a second build of {cells} gave another result."
            ));
        }
    }
}
