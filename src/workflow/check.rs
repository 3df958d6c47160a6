//! Judges one cell, and stores nothing.

use super::{
    Result, Workspace,
    alone::{Alone, build_alone},
    failing::{FailingCell, Query},
};
use crate::{
    model::{Cell, FORMAT, Outcome, Verdict},
    pipeline::Options,
    report::command::check::{Answer, Checked},
};

pub struct Settings {
    /// Takes the place of the cell's own.
    pub toolchain: Option<String>,
    /// Whether the compiler is one commit among many.
    pub is_bisecting: bool,
    /// The only way of failing that is bad.
    pub outcome: Option<Outcome>,
    pub options: Options,
}

pub async fn check(workspace: &Workspace, cell: Query, settings: Settings) -> Result<Checked> {
    let mut found = FailingCell::find(workspace, cell)?;
    found.check_toolchains(&settings.toolchain)?;
    if let Some(toolchain) = &settings.toolchain {
        found.id.toolchain.clone_from(toolchain);
    }
    if settings.is_bisecting {
        // A version does not tell commits apart, and such a rule may expect the very change that is sought.
        found.case.rules.retain(|rule| rule.version.is_none());
    }

    let options = settings.options.clone();
    let built = workspace.with_farm_of(found.matrix, options, async |farm, stop| {
        build_alone(farm, stop, found.case, &found.id).await
    });
    let Alone { run, cell, .. } = built.await?;
    Ok(Checked {
        format: FORMAT,
        answer: answer(&cell, &settings),
        toolchains: run.toolchains,
        cell,
    })
}

fn answer(cell: &Cell, settings: &Settings) -> Answer {
    if !cell.outcome.is_observed() {
        return Answer::CannotTell;
    }
    match settings.outcome {
        Some(sought) if cell.outcome == sought => return Answer::Bad,
        Some(_) if cell.outcome == Outcome::Ok => return Answer::Good,
        // Another failure may hide the one that is sought.
        Some(_) => return Answer::CannotTell,
        None => {}
    }
    let is_bad = match cell.verdict {
        Verdict::Unexpected => true,
        Verdict::KnownBug => settings.is_bisecting,
        Verdict::Unchecked => cell.is_unchecked_failure(),
        Verdict::Expected | Verdict::Fixed => false,
    };
    if is_bad {
        Answer::Bad
    } else if cell.has_failed_gap() {
        Answer::CannotTell
    } else {
        Answer::Good
    }
}
