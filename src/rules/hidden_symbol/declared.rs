//! A declaration is hidden, and only a shared library from outside the program has the definition.

use std::collections::BTreeMap;

use super::RULE;
use crate::{
    link::{Binding, Definer, Why},
    model::Finding,
    rules::{
        view::LinkView,
        wording::{and_others, name_of},
    },
};

/// One pragma hides many names, so there is one finding for each library.
pub fn check(view: &LinkView) -> Vec<Finding> {
    let mut by_library: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for raw in view.refused_names() {
        if let Some(Binding::Unresolved(Why::HiddenReference(library))) = view.binding(&raw)
            && matches!(library, Definer::External(_))
            && view.needers(&raw).any(|member| member.hides(&raw))
        {
            let library = name_of(view.cx, &library);
            by_library.entry(library).or_default().push(raw);
        }
    }
    let mut findings = Vec::new();
    for (library, names) in &by_library {
        findings.push(describe(view, library, names));
    }
    findings
}

fn describe(view: &LinkView, library: &str, names: &[String]) -> Finding {
    let raw = &names[0];
    let mut finding = view.finding(RULE.kind, raw);
    let hiders = view.needers(raw).filter(|member| member.hides(raw));
    finding.needed_by = hiders.map(|member| member.needing(raw)).collect();
    finding.message = format!(
        "{} `{}` from {library}, but the reference is declared hidden, and no shared library can serve that.{}",
        view.who_needs(&finding),
        finding.display,
        and_others(names)
    );
    finding.fix =
        "Include the header that declares it before any `#pragma GCC visibility push(hidden)`, \
                   or take the hidden attribute off the declaration."
            .into();
    finding
}
