//! Questions that cost a step each, asked only where the answer is wanted and not yet known.

use std::collections::BTreeSet;

use super::{Halt, Session, unit::CompiledUnit};
use crate::{
    binary::names,
    input::case::UnitPlan,
    model::{Blob, Definition, Family, Files, Side, SourceFacts, SourceSymbol, SymbolKind},
    toolchain::{clang, files, gcc::symbol_table::SymbolTable},
};

/// Past this many names in one unit, the rest stay unknown.
const MOST_QUESTIONS: usize = 24;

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
    // gcc refuses a call to an always_inline function that has no body, unless a link may still bring one.
    let is_gcc = plan.compile.family() == Family::Gcc;
    let refuses_bodiless = is_gcc && unit.failure.is_none() && !plan.compile.defers(Side::Host);
    for index in 0..unit.sides.len() {
        let (side, evidence) = &mut unit.sides[index];
        let mut open = BTreeSet::new();
        for (raw, declared) in &mut evidence.outline.symbols {
            let is_unplaced = is_gcc
                && !declared.analysed
                && declared.location.is_none()
                && declared.definition != Definition::InlineOnly;
            if declared.kind == SymbolKind::Variable
                || (declared.always_inline.is_some() && !is_unplaced)
                || !wanted(raw, declared)
            {
                continue;
            }
            let is_declared_only = declared.definition == Definition::None;
            if !plan.may_force
                || (refuses_bodiless && is_declared_only && declared.calls().next().is_some())
            {
                declared.always_inline.get_or_insert(false);
            }
            let can_learn = !is_gcc || !is_declared_only;
            if !declared.named || is_unplaced || (can_learn && declared.always_inline.is_none()) {
                open.insert(names::last_part(&names::source_name(raw)).to_owned());
            }
        }
        let side = *side;
        if is_gcc {
            if !open.is_empty() && unit.failure.is_none() {
                let result = session.run(&plan.compile.keeping_unused(), files).await?;
                let text = |name| result.files.get(name).map(Blob::text).unwrap_or_default();
                let kept =
                    SymbolTable::parse(&text(files::SYMBOL_TABLE), &text(files::GIMPLE)).outline();
                complete(&mut unit.sides[index].1.outline, kept);
            }
            continue;
        }

        open.extend(
            evidence
                .refusals
                .iter()
                .map(|refusal| names::last_part(&refusal.callee).to_owned()),
        );
        let outline = &evidence.outline;
        let is_known = |word: &str| {
            outline
                .symbols
                .keys()
                .any(|raw| raw.contains(word) && names::last_part(&names::source_name(raw)) == word)
        };
        open.extend(
            variables
                .iter()
                .filter(|word| evidence.outline_is_whole && !is_known(word))
                .map(|word| word.to_string()),
        );
        for name in open.iter().take(MOST_QUESTIONS) {
            let result = session
                .run(
                    &unit.with_pch(plan.compile.declarations(side, name), side),
                    files,
                )
                .await?;
            // A dump that was cut leaves the question open.
            let outline = &mut unit.sides[index].1.outline;
            let _ = clang::ast::refine(
                outline,
                result.stdout.bytes(),
                name,
                plan.compile.language,
                side,
            );
        }
    }
    Ok(())
}

/// Takes from an outline in which the unused functions were kept what `outline` lacks.
fn complete(outline: &mut SourceFacts, kept: SourceFacts) {
    let unnamed: BTreeSet<String> = outline
        .symbols
        .iter()
        .filter(|(_, d)| !d.named)
        .map(|(name, _)| name.clone())
        .collect();
    for (raw, mut found) in kept
        .symbols
        .into_iter()
        .filter(|(_, found)| found.definition != Definition::None)
    {
        // The only local functions that gcc will not keep are those that it must inline.
        if found.definition == Definition::Internal
            && found.kind == SymbolKind::Function
            && !found.analysed
        {
            found.always_inline = Some(true);
        }
        if let Some(declared) = outline
            .symbols
            .get_mut(&raw)
            .filter(|declared| declared.named == found.named)
        {
            declared.always_inline = declared.always_inline.or(found.always_inline);
            declared.location = declared.location.take().or(found.location);
        } else if !unnamed.is_empty() && unnamed.contains(&names::source_name(&raw)) {
            outline.symbols.remove(&names::source_name(&raw));
            outline.symbols.insert(
                raw,
                SourceSymbol {
                    analysed: false,
                    uses: Vec::new(),
                    ..found
                },
            );
        }
    }
}
