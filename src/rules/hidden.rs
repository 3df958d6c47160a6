//! A symbol is defined, and its visibility keeps it from the one who needs it.

use super::scope::{Part, Scope, Standing, who};
use crate::model::{Finding, FindingKind, Side};

pub fn find(scope: &Scope, raw: &str) -> Option<Finding> {
    let definers: Vec<_> = scope
        .definers(raw)
        .filter(|part| part.holds_global(raw))
        .collect();
    let first = definers.first()?;
    // Every device symbol is hidden. In an open link, a library that nobody named may define the name too.
    if scope.side == Side::Device
        || scope.is_open()
        || !(scope.is_missing(raw) || scope.is_refused(raw))
    {
        return None;
    }
    let is_hidden = |part: &Part| part.facts.entry(raw).is_some_and(|entry| entry.hidden);
    let export = "Mark it `__attribute__((visibility(\"default\")))`";
    let (detail, fix) = match first.standing {
        Standing::InLibrary(library) => {
            let library = library.name.as_deref().unwrap_or("the library");
            if definers.iter().all(|part| is_hidden(part)) {
                (
                    format!("with hidden visibility, so {library} does not export it"),
                    format!("{export}."),
                )
            } else if !definers.iter().any(|part| part.offers(raw)) {
                let fix = format!("Add it to the version script or export list of {library}.");
                (
                    format!("globally, but the link of {library} keeps it inside"),
                    fix,
                )
            } else if scope.needers(raw).any(is_hidden) {
                let detail = format!(
                    "in {library}, but the reference is declared hidden and may not leave its own file"
                );
                (detail, format!("{export} where it is declared."))
            } else {
                return None;
            }
        }
        _ if is_hidden(first) && scope.needers(raw).any(|part| !part.is_linked_in()) => (
            "with hidden visibility, so a shared library cannot see it".into(),
            format!("{export}."),
        ),
        _ => return None,
    };
    let finding = scope.finding(FindingKind::HiddenSymbol, raw);
    let defined_by: Vec<_> = definers.iter().map(|part| part.defining(raw)).collect();
    let message = format!(
        "{} `{}`, which {} {detail}.",
        who(&finding.needed_by, "needs", "need"),
        finding.display,
        who(&defined_by, "defines", "define"),
    );
    Some(Finding {
        message,
        fix,
        defined_by,
        ..finding
    })
}
