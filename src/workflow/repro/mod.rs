//! Builds a stored cell again as it was, opens a shell in it, or exports it.

mod bundle;
mod export;
mod shell;

use std::{collections::BTreeMap, sync::Arc};

pub use self::{export::export, shell::open_shell};
use super::{Error, Result, Workspace, restore, stored::StoredCell};
use crate::{
    input::config::Selected,
    model::{
        Case, Cell, FORMAT, Outcome, Role, Run, RunKind, Selection, StepLog, text::shell_line,
    },
    pipeline::{Farm, Finished, Options, toolchain_names},
    report::command::repro::{Repeat, Restored},
    store::change::CellChange,
};

/// Builds the cell with nothing from the cache. The steps that only gather evidence are kept if asked for.
pub async fn repeat(
    workspace: &Workspace,
    stored: &StoredCell,
    with_evidence: bool,
) -> Result<Repeat> {
    let (matrix, case) = stored.matrix_and_case()?;
    let id = &stored.cell.id;
    let built = workspace.with_farm_of(matrix, options(), async |farm, stop| {
        let restoring = restore_toolchains(workspace, farm, stored, &case);
        let toolchains = stop.race(restoring).await??;
        let selected = Selected {
            cases: vec![Arc::new(case)],
            cells: vec![id.clone()],
            selection: Selection::default(),
            folders: BTreeMap::new(),
            warnings: Vec::new(),
        };
        let finished = farm.run(&selected, RunKind::Try, stop.requested()).await;
        Ok::<_, Error>((toolchains, finished))
    });
    let (toolchains, Finished { run, mut logs }) = built.await?;

    let Some(cell) = run.cells.first() else {
        return Err(Error::indeterminate("the cell was not built"));
    };
    let mut log_of_case = logs.remove(&id.case).unwrap_or_default();
    let mut steps = log_of_case.remove(id).unwrap_or_default();
    if let Some(note) = about_changed_command(stored, &steps) {
        workspace.note(note);
    }
    if !with_evidence {
        steps.retain(|step| step.role != Role::Evidence);
    }
    let differences = differences(stored, &run, cell);
    Ok(Repeat {
        format: FORMAT,
        run: stored.run.id.clone(),
        same: differences.as_ref().map(Vec::is_empty),
        differences: differences.unwrap_or_default(),
        toolchains,
        steps,
        stored: stored.cell.clone(),
        cell: cell.clone(),
    })
}

/// The commands are planned anew from the stored case, and another linkfarm may have planned others.
fn about_changed_command(stored: &StoredCell, steps: &[StepLog]) -> Option<String> {
    let (then, now) = stored.subject().steps().find_map(|then| {
        let mut same_job = steps
            .iter()
            .filter(|now| now.role == then.role && now.subject == then.subject);
        let now = same_job.clone().next()?;
        let is_repeated = same_job.any(|now| now.argv.get(1..) == then.argv.get(1..));
        (!is_repeated).then_some((then, now))
    })?;
    Some(format!(
        "linkfarm {} ran `{}`, and this one runs `{}`. --shell and --export keep the stored commands",
        stored.run.linkfarm,
        shell_line(&then.argv),
        shell_line(&now.argv)
    ))
}

fn options() -> Options {
    Options {
        fresh: true,
        // One cell gains nothing from a precompiled header.
        precompile: false,
        ..Options::default()
    }
}

/// Readies the cell's own toolchain and those of single units, and says how each differs from the run's.
async fn restore_toolchains(
    workspace: &Workspace,
    farm: &Farm,
    stored: &StoredCell,
    case: &Case,
) -> Result<BTreeMap<String, Restored>> {
    let mut all = BTreeMap::new();
    for name in toolchain_names(case, &stored.cell.id) {
        let record = stored.toolchain(name);
        if record.host {
            workspace.note(format!("{name} runs on this machine, with no sandbox"));
        }
        let restored = restore::restore(farm, name, record)
            .await
            .map_err(|error| Error::Indeterminate(format!("{name}: {error}")))?;
        if let Some(note) = restored.note(name) {
            workspace.note(note);
        }
        all.insert(name.clone(), restored);
    }
    Ok(all)
}

/// How the new cell differs from the stored one, unless the farm could not tell this time.
fn differences(stored: &StoredCell, run: &Run, cell: &Cell) -> Option<Vec<String>> {
    if cell.outcome == Outcome::Indeterminate {
        return None;
    }
    if stored.cell.outcome == Outcome::Indeterminate {
        return Some(vec![format!("indeterminate -> {}", cell.outcome)]);
    }
    let change = CellChange::between((&stored.run, &stored.cell), (run, cell));
    Some(change.map(|change| change.details).unwrap_or_default())
}
