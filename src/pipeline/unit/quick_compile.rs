//! The cheapest compile that tells what a unit defines and uses.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    facts::Evidence,
    model::{Side, StepResult},
    pipeline::{Halt, Session},
    toolchain::{Command, Compile, QuickCompiled, flags},
};

/// One for each of the unit's sides.
pub fn commands(compile: &Compile, may_force: bool) -> Vec<Command> {
    let sides = compile.sides().iter();
    sides
        .map(|side| compile.front_end().quick_compile(compile, *side, may_force))
        .collect()
}

pub async fn run(
    session: &mut Session<'_>,
    commands: &[Command],
) -> Result<Vec<Arc<StepResult>>, Halt> {
    let mut results = Vec::new();
    for command in commands {
        results.push(session.run_uncached(command).await?);
    }
    Ok(results)
}

/// `None` if the results cannot stand in for a real compile.
pub fn read(
    compile: &Compile,
    results: &[Arc<StepResult>],
    is_own: &dyn Fn(&str) -> bool,
    forced_prototypes: &BTreeSet<&str>,
) -> Option<Vec<(Side, Evidence)>> {
    let mut sides = Vec::new();
    for (&side, result) in compile.sides().iter().zip(results) {
        let compiled = QuickCompiled {
            compile,
            result,
            is_own,
            forced_prototypes,
        };
        let mut evidence = compile.front_end().read_quick_compile(compiled, side)?;
        // These are not the calls that the real flags would leave.
        evidence.module.calls = None;
        evidence.module.summary.fixed = None;
        evidence.module.summary.intermediate = compile.intermediate();
        if !flags::lto(&compile.flags) {
            evidence.module.summary.unread_versions.clear();
        }
        sides.push((side, evidence));
    }
    Some(sides)
}
