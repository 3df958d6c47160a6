//! Questions that cost a step each, asked only where the answer is wanted and not yet known.

use std::collections::BTreeSet;

use super::CompiledUnit;
use crate::{
    input::case::UnitPlan,
    model::{Files, SourceSymbol},
    pipeline::{Halt, Session},
    toolchain::Wanted,
};

/// Learns the attributes, raw names and lines of the `wanted` functions that the compile left open, and whether
/// the unit defines any of the `variables` without using it.
pub async fn ask(
    session: &mut Session<'_>,
    plan: &UnitPlan,
    files: &Files,
    unit: &mut CompiledUnit,
    wanted: &(dyn Fn(&str, &SourceSymbol) -> bool + Sync),
    variables: &[&str],
) -> Result<(), Halt> {
    let compiled = unit.attempt.compiled(plan);
    let wanted = Wanted {
        function: wanted,
        variables,
    };
    for (side, evidence) in &mut unit.sides {
        let questions = plan
            .compile
            .front_end()
            .ask(compiled, *side, wanted, evidence);
        let foreseen = compiled.refusal();
        session
            .follow_up(questions, files, foreseen, evidence)
            .await?;
    }
    Ok(())
}

/// Learns where the bodies stand that only serve inlining, if their names end in one of `last_parts`.
pub async fn place(
    session: &mut Session<'_>,
    plan: &UnitPlan,
    files: &Files,
    unit: &mut CompiledUnit,
    last_parts: &BTreeSet<&str>,
) -> Result<(), Halt> {
    let compiled = unit.attempt.compiled(plan);
    for (_, evidence) in &mut unit.sides {
        let question = plan
            .compile
            .front_end()
            .place(compiled, last_parts, evidence);
        session
            .follow_up(
                Vec::from_iter(question),
                files,
                compiled.refusal(),
                evidence,
            )
            .await?;
    }
    Ok(())
}
