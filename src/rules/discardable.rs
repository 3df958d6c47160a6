//! One unit needs a symbol that another defines only as inline or as an implicit instantiation.

use super::scope::{Scope, who};
use crate::{
    binary::names,
    model::{Definition, Finding, FindingKind, Inlining},
};

pub fn find(scope: &Scope, raw: &str) -> Option<Finding> {
    let defined = defined_name(scope, raw);
    let definers = scope.defined_as(defined, Definition::Discardable);
    let first = definers.first()?;
    // A copy of unknown origin may be an explicit instantiation.
    if scope
        .definers(raw)
        .any(|part| part.offers(raw) && part.facts.definition(raw) != Definition::Discardable)
    {
        return None;
    }
    let kept = definers.iter().any(|part| part.holds_global(raw));
    let harm = !kept && scope.is_missing(raw);
    let by_luck = kept && scope.link.is_some();
    let needs_owner = !harm || scope.failure().is_none() && scope.link.is_some();
    if !(harm || by_luck)
        || (needs_owner && !definers.iter().any(|part| scope.is_own(part, defined)))
    {
        return None;
    }

    let mut finding = scope.finding(FindingKind::DiscardableDefinition, raw);
    finding.latent = !harm;
    finding.defined_by = definers.iter().map(|part| part.defining(defined)).collect();
    let is_template = names::is_template(raw);
    let how = if is_template {
        "inline or as an implicit instantiation"
    } else {
        "inline"
    };
    let fate = match first.facts.inlining(defined) {
        _ if kept && scope.is_refused(raw) => {
            "A copy was kept this time, but nothing promises one."
        }
        _ if kept => "This links only because this compiler kept a copy.",
        _ if first.holds_global(defined) => {
            "This compiler kept a copy, but only under the one of its names that is used there."
        }
        Inlining::Inlined => {
            "Every call there was inlined, so the compiler discarded the copy. That is not internal linkage."
        }
        _ => {
            "Nothing there needs a copy, so the compiler discarded it. That is not internal linkage."
        }
    };
    finding.message = format!(
        "{} `{}`, which {} only {how}. {fate}",
        who(&finding.needed_by, "needs", "need"),
        finding.display,
        who(&finding.defined_by, "defines", "define"),
    );
    finding.fix = match is_template {
        true => {
            format!(
                "Instantiate it explicitly in {}, or move the definition into the header.",
                first.name()
            )
        }
        false => format!(
            "Drop `inline` in {}, or move the definition into a header that every user includes.",
            first.name()
        ),
    };
    Some(finding)
}

/// clang gives an inline constructor or destructor only one of its names, and other units ask for another.
fn defined_name<'a>(scope: &Scope<'a>, raw: &'a str) -> &'a str {
    if scope.definers(raw).next().is_some() || !scope.is_missing(raw) {
        return raw;
    }
    let family = names::constructor_family(raw);
    let others = if family == raw {
        Vec::new()
    } else {
        scope.namesakes(raw)
    };
    others
        .into_iter()
        .find(|other| names::constructor_family(other) == family)
        .unwrap_or(raw)
}
