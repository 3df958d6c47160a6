//! A body that serves only for inlining, with no external definition anywhere.

use super::scope::{Part, Scope, who};
use crate::{
    binary::names,
    model::{Definition, Finding, FindingKind},
};

/// For a symbol that is missing.
pub fn missing(scope: &Scope, raw: &str) -> Option<Finding> {
    let definers = scope.defined_as(raw, Definition::InlineOnly);
    if definers.is_empty()
        || (scope.is_open() && !definers.iter().any(|part| scope.is_own(part, raw)))
    {
        return None;
    }
    let finding = about(scope, raw, &definers);
    let left = who(&finding.needed_by, "still needs", "still need");
    Some(Finding {
        message: format!("{} {left} a real definition.", finding.message),
        ..finding
    })
}

/// The bodies whose every call happened to be inlined.
pub fn latent(scope: &Scope) -> Vec<Finding> {
    let is_lucky = |raw: &str| {
        let cannot_serve = |part: &Part| match part.facts.definition(raw) {
            Definition::InlineOnly | Definition::Internal => true,
            _ => part.holds_global(raw) && !part.offers(raw),
        };
        scope.definers(raw).all(cannot_serve)
            && scope.needers(raw).next().is_none()
            && !(scope.scene.is_supplied)(raw)
            // A library that is not in the scene is just what `extern template` promises.
            && !names::is_template(raw)
    };
    let explain = |raw| {
        let definers = scope.defined_as(raw, Definition::InlineOnly);
        // With always_inline it is no luck.
        let relies = |part: &&&Part| {
            part.is_linked_in()
                && part.facts.always_inline(raw) == Some(false)
                && part
                    .facts
                    .declared(raw)
                    .is_some_and(|declared| declared.calls().any(|call| call.user != raw))
                && scope.is_own(part, raw)
        };
        let needed_by: Vec<_> = definers
            .iter()
            .filter(relies)
            .map(|part| part.needing(raw))
            .collect();
        let finding = (!needed_by.is_empty()).then(|| about(scope, raw, &definers))?;
        let message = format!(
            "{} This links only because every call was inlined.",
            finding.message
        );
        Some(Finding {
            latent: true,
            message,
            needed_by,
            ..finding
        })
    };
    scope
        .defined(is_lucky)
        .into_iter()
        .filter_map(explain)
        .collect()
}

fn about(scope: &Scope, raw: &str, definers: &[&Part]) -> Finding {
    let finding = scope.finding(FindingKind::InlineWithoutDefinition, raw);
    let (spelling, fix) = if names::is_template(raw) {
        (
            "`extern template`",
            "Add the explicit instantiation to one unit, and link that unit.".into(),
        )
    } else if names::is_mangled(raw) {
        (
            "`gnu_inline`",
            "Make it `static inline`, or add a definition without `gnu_inline` to one unit.".into(),
        )
    } else {
        let fix = "Make it `static inline`, or give it one external definition: for C99 `inline`, declare";
        (
            "C99 `inline` or `gnu_inline`",
            format!("{fix} `{}` `extern` in one unit.", finding.source_name),
        )
    };
    Finding {
        message: format!(
            "`{}` has a body only for inlining ({spelling}), and no unit emits it.",
            finding.display
        ),
        fix,
        defined_by: definers.iter().map(|part| part.defining(raw)).collect(),
        ..finding
    }
}
