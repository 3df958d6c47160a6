//! A link has more than one strong definition of a symbol.

use super::{
    scene::LinkResult,
    scope::{Scope, who},
};
use crate::{
    binary::{names, names::names_symbol},
    model::{Finding, FindingKind, Linkage, SymbolKind, SymbolSite},
};

pub fn find(host: &Scope, device: &Scope) -> Vec<Finding> {
    let twice: Vec<_> = [device, host]
        .into_iter()
        .flat_map(|scope| of_side(scope, 2))
        .collect();
    if !twice.is_empty() || host.failure().is_none() {
        return twice;
    }
    // One definition can reach a link twice. The device link comes first, so it is the one that spoke.
    [device, host]
        .into_iter()
        .map(|scope| of_side(scope, 1))
        .find(|found| !found.is_empty())
        .unwrap_or_default()
}

fn of_side(scope: &Scope, least: usize) -> Vec<Finding> {
    let strong = |raw: &str| -> Vec<SymbolSite> {
        let parts = scope.definers(raw).filter(|part| {
            part.is_linked_in() && part.facts.linkage(raw) == Some(Linkage::External)
        });
        parts.map(|part| part.defining(raw)).collect()
    };
    let collides = |raw: &str| match scope.link.map(|link| (&link.fate, &link.name)) {
        _ if scope.definers(raw).count() < least => false,
        Some((LinkResult::Failed(failure), _)) => failure
            .duplicates
            .iter()
            .any(|printed| names_symbol(printed, raw)),
        // Files that are only pooled may be several programs.
        Some((LinkResult::Untried { complete }, name)) => {
            name.is_some() || (*complete && strong("main").len() < 2)
        }
        _ => false,
    };
    let explain = |raw| {
        let defined_by = Some(strong(raw)).filter(|parties| parties.len() >= least)?;
        let finding = Finding {
            needed_by: Vec::new(),
            ..scope.finding(FindingKind::DuplicateDefinition, raw)
        };
        let is_variable = scope
            .definers(raw)
            .any(|part| part.facts.kind(raw) == SymbolKind::Variable);
        let subject = who(&defined_by, "defines", "each define");
        let (detail, fix) = match defined_by.len() {
            1 => (
                "once, but it reaches the link more than once",
                "Name that unit, or its archive, only once.",
            ),
            _ if is_variable && !names::is_mangled(raw) => (
                "as a strong symbol, and a link may hold only one",
                "Declare it `extern` and define it in one unit. In C++17, `inline` works too.",
            ),
            _ => (
                "as a strong symbol, and a link may hold only one",
                "Keep one definition. One in a header needs `inline` in C++ (explicit specialisations too), and `static inline` in C.",
            ),
        };
        let message = format!("{subject} `{}` {detail}.", finding.display);
        Some(Finding {
            message,
            fix: fix.into(),
            defined_by,
            ..finding
        })
    };
    scope
        .defined(collides)
        .into_iter()
        .filter_map(explain)
        .collect()
}
