//! Older gcc gives a `const` variable template internal linkage, so each unit has its own.

use super::RULE;
use crate::{
    binary::names,
    facts::UnitFacts,
    model::{Definition, Finding, Linkage, SymbolKind},
    rules::{
        view::{LinkView, defining},
        wording::who,
    },
};

/// Only its address tells one copy of a constant from another, so the address has to be kept somewhere.
pub fn is_pointed_to(facts: &UnitFacts, raw: &str) -> bool {
    facts.declared(raw).is_some_and(|it| it.storage.pointed_to) && is_private_instance(facts, raw)
}

fn is_private_instance(facts: &UnitFacts, raw: &str) -> bool {
    facts.linkage(raw) != Some(Linkage::Discarded)
        && facts.definition(raw) == Definition::Internal
        && facts.kind(raw) == SymbolKind::Variable
        && may_be_instance(raw)
        && names::is_template(raw)
}

/// A quick test. The static of a function is `_ZZ`, and shares its function's fate.
fn may_be_instance(raw: &str) -> bool {
    names::is_mangled(raw)
        && raw.ends_with('E')
        && !raw.starts_with("_ZZ")
        && !names::has_internal_linkage(raw)
        && !names::is_of_the_implementation(raw)
}

pub fn check(view: &LinkView) -> Vec<Finding> {
    if !view.is_named() {
        return Vec::new();
    }
    let candidates = view.defined(may_be_instance).into_iter();
    candidates.filter_map(|raw| copies(view, raw)).collect()
}

fn copies(view: &LinkView, raw: &str) -> Option<Finding> {
    if !view
        .definers(raw)
        .any(|member| is_pointed_to(member.facts, raw))
    {
        return None;
    }
    let holders: Vec<_> = view
        .definers(raw)
        .filter(|member| member.is_linked_in() && member.facts.is_used(raw))
        .filter(|member| is_private_instance(member.facts, raw))
        .collect();
    if holders.len() < 2 {
        return None;
    }
    let mut finding = view.finding(RULE.kind, raw);
    finding.defined_by = defining(&holders, raw);
    finding.message = format!(
        "{} a copy of `{}` at an address of its own, because this compiler gives the variable template internal linkage.",
        who(&finding.defined_by, "has", "each have"),
        finding.display,
    );
    finding.fix = "Declare the template and each specialisation `inline`, and not `static`.".into();
    Some(finding)
}
