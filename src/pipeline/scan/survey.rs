//! Reads a unit's survey, and tells when the unit alone gives cause for a real compile.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use crate::{
    binary::names,
    facts::{Evidence, UnitFacts},
    model::{Definition, Family, Files, Linkage, Place, Side, SourceSymbol, StepResult},
    pipeline::{Halt, Session, session::written_ir, unit::module_of},
    toolchain::{Command, Compile, clang, files, gcc::symbol_table::SymbolTable},
};

/// What clang cannot inline, as its IR spells it.
const OBSTACLES: [&str; 4] = [
    "@llvm.va_start",
    " indirectbr ",
    " returns_twice",
    "@llvm.localescape",
];

/// Runs a step that reads the project's files. What it read is known only afterwards, so it is not cached.
pub async fn run(session: &Session<'_>, command: &Command) -> Result<Arc<StepResult>, Halt> {
    let step = command.step(Files::new(), session.farm.matrix.limits.build_time);
    let result = session
        .farm
        .engine
        .run_uncached(&session.toolchain.site, &step)
        .await;
    result.map_err(|error| Halt::Indeterminate(error.to_string()))
}

/// `None` if the survey cannot stand in for a real compile.
pub async fn read(
    session: &mut Session<'_>,
    compile: &Compile,
    side: Side,
    result: &StepResult,
    is_own: &(dyn Fn(&str) -> bool + Sync),
) -> Result<Option<UnitFacts>, Halt> {
    let mut evidence = Evidence {
        outline_is_whole: true,
        ..Evidence::default()
    };
    if compile.family() == Family::Gcc {
        let dump = result
            .files
            .get(files::SYMBOL_TABLE)
            .map(|dump| dump.text())
            .unwrap_or_default();
        let module = module_of(session, result.files.get(&compile.object), false).await?;
        let Some(module) = module.filter(|_| SymbolTable::exists_in(&dump)) else {
            return Ok(None);
        };
        (evidence.module, evidence.outline) = (module, SymbolTable::parse(&dump, "").outline());
    } else {
        let Some(ir) = written_ir(result).filter(|_| !result.truncated) else {
            return Ok(None);
        };
        (evidence.module, evidence.outline) = (ir.module(), ir.outline());
        clang::coverage::add_unused(
            &mut evidence.outline,
            &result.stdout.text(),
            compile.language,
        );
        let text = result.files.get(files::IR).map_or(&[][..], |ir| ir.bytes());
        let links_alone = side == Side::Device && !compile.defers(side);
        // Reserved names come from the device libraries.
        let is_lacking = links_alone
            && evidence
                .module
                .needed()
                .any(|(raw, _)| !raw.starts_with("__"));
        if is_lacking || may_fail_to_inline(&evidence, text, is_own) {
            return Ok(None);
        }
        // No inliner has run yet, and the one for always_inline runs at every level.
        for (raw, entry) in &mut evidence.module.symbols {
            let is_inlined = |declared: &SourceSymbol| {
                declared.always_inline == Some(true) && declared.uses.iter().all(|used| used.call)
            };
            entry.optional |= entry.linkage == Linkage::Undefined
                && evidence.outline.symbols.get(raw).is_some_and(is_inlined);
        }
    }
    evidence.module.calls = None;
    Ok(Some(UnitFacts::new(
        Place::Unit(compile.source.clone()),
        side,
        evidence,
    )))
}

/// Whether the unit calls a function without a body whose name is one of `words`.
pub fn calls_any(facts: &UnitFacts, words: &BTreeSet<&str>) -> bool {
    let mut bodiless = facts
        .evidence
        .outline
        .symbols
        .iter()
        .filter(|(_, d)| d.definition == Definition::None);
    bodiless.any(|(raw, _)| is_one_of(raw, words))
}

pub fn is_one_of(raw: &str, words: &BTreeSet<&str>) -> bool {
    words.iter().any(|word| raw.contains(word))
        && words.contains(names::last_part(&names::source_name(raw)))
}

/// clang leaves a call to an `always_inline` function in silence if it recurses, may be replaced, or holds
/// something that cannot move.
fn may_fail_to_inline(evidence: &Evidence, ir: &[u8], is_own: &dyn Fn(&str) -> bool) -> bool {
    let is_forced = |declared: &SourceSymbol| {
        declared.always_inline == Some(true)
            && declared.calls().next().is_some()
            && declared.location.as_ref().is_none_or(|at| is_own(&at.file))
    };
    let symbols = evidence
        .outline
        .symbols
        .iter()
        .filter(|(raw, declared)| is_forced(declared) && !names::is_standard(raw));
    let mut forced: HashMap<&str, &SourceSymbol> =
        symbols.map(|(raw, declared)| (&**raw, declared)).collect();
    let is_weak = |raw: &&str| {
        evidence
            .module
            .symbols
            .get(*raw)
            .is_some_and(|entry| entry.linkage == Linkage::Weak)
    };
    if !forced.is_empty()
        && (forced.keys().any(is_weak)
            || OBSTACLES
                .iter()
                .any(|text| memchr::memmem::find(ir, text.as_bytes()).is_some()))
    {
        return true;
    }
    // What is left once those that no forced function calls are peeled off holds a cycle.
    loop {
        let inner = forced.iter().filter(|(_, declared)| {
            declared
                .calls()
                .any(|call| forced.contains_key(&*call.user))
        });
        let inner: HashMap<_, _> = inner.map(|(raw, declared)| (*raw, *declared)).collect();
        if inner.len() == forced.len() {
            return !inner.is_empty();
        }
        forced = inner;
    }
}
