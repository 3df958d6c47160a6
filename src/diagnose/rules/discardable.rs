//! One unit needs a symbol that another defines only as inline or as an implicit instantiation.

use crate::{
    diagnose::scope::{Scope, who},
    evidence::names,
    model::{Definition, Finding, FindingKind, Inlining},
};

pub fn find(scope: &Scope, raw: &str) -> Option<Finding> {
    let definers = scope.defined_as(raw, Definition::Discardable);
    let first = definers.first()?;
    // A copy of unknown origin may be an explicit instantiation.
    if scope
        .definers(raw)
        .any(|part| part.holds_global(raw) && part.facts.definition(raw) != Definition::Discardable)
    {
        return None;
    }
    let kept = definers.iter().any(|part| part.holds_global(raw));
    let harm = !kept && scope.is_missing(raw);
    let by_luck = kept && scope.link.is_some();
    let needs_owner = !harm || scope.failure().is_none() && scope.link.is_some();
    if !(harm || by_luck) || (needs_owner && !definers.iter().any(|part| scope.is_own(part, raw))) {
        return None;
    }

    let mut finding = scope.finding(FindingKind::DiscardableDefinition, raw);
    finding.latent = !harm;
    finding.defined_by = definers.iter().map(|part| part.defining(raw)).collect();
    let is_template = names::is_template(raw);
    let how = if is_template { "inline or as an implicit instantiation" } else { "inline" };
    let fate = match first.facts.inlining(raw) {
        _ if kept && scope.is_refused(raw) => "A copy was kept this time, but nothing promises one.",
        _ if kept => "This links only because this compiler kept a copy.",
        Inlining::Inlined => {
            "Every call there was inlined, so the compiler discarded the copy. That is not internal linkage."
        }
        _ => "Nothing there needs a copy, so the compiler discarded it. That is not internal linkage.",
    };
    finding.message = format!(
        "{} `{}`, which {} only {how}. {fate}",
        who(&finding.needed_by, "needs", "need"),
        finding.display,
        who(&finding.defined_by, "defines", "define"),
    );
    finding.fix = match is_template {
        true => {
            format!("Instantiate it explicitly in {}, or move the definition into the header.", first.name())
        }
        false => format!(
            "Drop `inline` in {}, or move the definition into a header that every user includes.",
            first.name()
        ),
    };
    Some(finding)
}
