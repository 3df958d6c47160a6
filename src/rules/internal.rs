//! One unit needs a symbol that another defines with internal linkage.

use super::scope::{Scope, who};
use crate::{
    binary::names,
    model::{Definition, Finding, FindingKind},
};

/// For a symbol that is missing.
pub fn find(scope: &Scope, raw: &str) -> Option<Finding> {
    if scope.is_open() {
        return None;
    }
    let plainly = |raw: &str| names::display(raw).replace("(anonymous namespace)::", "");
    // C has no overloads, and gcc gives an unused static no raw name.
    let is_same = |other: &&str| match names::is_mangled(raw) && names::is_mangled(other) {
        true => plainly(other) == plainly(raw),
        false => names::source_name(other) == names::source_name(raw),
    };
    let candidates = scope
        .namesakes(raw)
        .into_iter()
        .filter(is_same)
        .chain([raw]);
    let defined_by: Vec<_> = candidates
        .flat_map(|other| {
            scope
                .defined_as(other, Definition::Internal)
                .into_iter()
                .map(move |part| part.defining(other))
        })
        .collect();
    let mut finding = Finding {
        defined_by,
        ..scope.finding(FindingKind::InternalDefinition, raw)
    };
    let unit = &finding.defined_by.first()?.unit;
    finding.fix = match finding.display.contains("(anonymous namespace)") {
        true => "Move it, and every type in its signature, out of the unnamed namespace.".into(),
        false => format!(
            "In {unit}, drop `static` or the unnamed namespace (a C++ `const` variable needs `extern`), \
             or move the definition into a header that every user includes."
        ),
    };
    finding.message = format!(
        "{} `{}`, which {} with internal linkage, so no other unit can link against it.",
        who(&finding.needed_by, "needs", "need"),
        finding.display,
        who(&finding.defined_by, "defines", "define"),
    );
    Some(finding)
}
