//! Other overloads of a name are defined, and the wanted one is not.

use super::scope::{Scope, who};
use crate::{
    binary::names,
    model::{Finding, FindingKind, text::and_list},
};

/// For a symbol that is missing.
pub fn find(scope: &Scope, raw: &str) -> Option<Finding> {
    let name = names::source_name(raw);
    // The C++ runtime has the overloads of these that a program does not replace.
    if scope.is_open()
        || !names::is_mangled(raw)
        || name.starts_with("operator new")
        || name.starts_with("operator delete")
    {
        return None;
    }
    let is_overload = |other: &&str| {
        names::source_name(other) == name
            && names::constructor_family(other) != names::constructor_family(raw)
    };
    let defining = |other| {
        scope
            .definers(other)
            .filter(move |part| part.holds_global(other))
            .map(move |part| part.defining(other))
    };
    let defined_by: Vec<_> = scope
        .namesakes(raw)
        .into_iter()
        .filter(is_overload)
        .flat_map(defining)
        .collect();
    let unit = defined_by.first()?.unit.clone();
    let mut others: Vec<_> = defined_by
        .iter()
        .map(|party| format!("`{}`", names::display(&party.symbol)))
        .collect();
    others.dedup();
    if others.len() > 3 {
        let more = others.split_off(3).len();
        others.push(format!("{more} more"));
    }
    let finding = scope.finding(FindingKind::MissingOverload, raw);
    let message = format!(
        "{} `{}`, and {} only {}.",
        who(&finding.needed_by, "needs", "need"),
        finding.display,
        who(&defined_by, "defines", "define"),
        and_list(others),
    );
    let fix = format!(
        "Define or instantiate this one in {unit} too, or make the declaration match one that exists."
    );
    Some(Finding {
        message,
        fix,
        defined_by,
        ..finding
    })
}
