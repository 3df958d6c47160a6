//! Builds a stored cell again as it was, opens a shell in it, or exports it.

mod bundle;
mod export;
mod shell;

use std::collections::BTreeMap;

pub use self::{export::export, shell::open_shell};
use super::{
    Error, Result, Workspace,
    alone::{Alone, build_alone},
    restore,
    stored::StoredCell,
};
use crate::{
    model::{Case, Cell, FORMAT, Outcome, Role, Run, StepLog, text::shell_line},
    pipeline::{Farm, Options, toolchain_names},
    report::command::repro::{Repeat, Restored},
    store::change::{CellChange, Sight},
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
        Ok::<_, Error>((toolchains, build_alone(farm, stop, case, id).await?))
    });
    let (toolchains, alone) = built.await?;
    let Alone {
        run,
        cell,
        mut steps,
    } = alone;
    if let Some(note) = about_changed_command(stored, &steps) {
        workspace.note(note);
    }
    if !with_evidence {
        steps.retain(|step| step.role != Role::Evidence);
    }
    if Sight::between(&stored.cell, &cell) == Sight::Lost
        && let Some(gap) = cell.gaps.iter().find(|gap| gap.failed)
    {
        workspace.note(format!(
            "only the outcomes are compared, because of a gap in the {gap}"
        ));
    }
    let differences = differences((&stored.run, &stored.cell), (&run, &cell));
    Ok(Repeat {
        format: FORMAT,
        run: stored.run.id.clone(),
        same: differences.as_ref().map(Vec::is_empty),
        differences: differences.unwrap_or_default(),
        toolchains,
        steps,
        stored: stored.cell.clone(),
        cell,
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
fn differences(then: (&Run, &Cell), now: (&Run, &Cell)) -> Option<Vec<String>> {
    let (old, new) = (then.1, now.1);
    if new.outcome == Outcome::Indeterminate {
        return None;
    }
    if old.outcome == Outcome::Indeterminate {
        return Some(vec![format!("indeterminate -> {}", new.outcome)]);
    }
    if let Some(change) = CellChange::between(then, now) {
        return Some(change.details);
    }
    // Findings and records are compared only where both cells have the same evidence.
    match Sight::between(old, new) {
        Sight::Comparable => Some(Vec::new()),
        Sight::Lost => None,
        Sight::Regained => Some(vec![
            "a check that failed in the run could be made this time".into(),
        ]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        model::{Gap, RunKind},
        pipeline::run_of,
    };

    #[test]
    fn a_cell_is_the_same_only_if_its_evidence_was_compared() {
        let run = run_of(RunKind::Try, &[], Vec::new(), BTreeMap::new());
        let whole = Cell::bare("case/inline/gcc-12/O2".parse().unwrap(), Outcome::Ok, None);
        let mut unread = whole.clone();
        unread.gaps.push(Gap::failed(
            Gap::SYMBOLS,
            "a.cpp",
            "its object could not be read",
        ));
        let count = |old, new| differences((&run, old), (&run, new)).map(|all| all.len());
        assert_eq!(count(&whole, &whole), Some(0));
        assert_eq!(count(&unread, &unread), Some(0));
        assert_eq!(count(&whole, &unread), None);
        assert_eq!(count(&unread, &whole), Some(1));
    }
}
