//! A link-time optimiser refuses a call that it must inline, and the link fails.

use super::{MOST_DEFINERS, RULE, why_and_fix};
use crate::{
    binary::{Intermediate, names},
    facts::{InliningError, UnitFacts},
    model::{Definition, Finding, Reason, SymbolSite},
    rules::view::{LinkView, Member},
};

pub fn check(view: &LinkView) -> Vec<Finding> {
    let Some(failure) = view.failure() else {
        return Vec::new();
    };
    let refusals = failure.refusals.iter();
    refusals.map(|refusal| describe(view, refusal)).collect()
}

/// Whether gcc's optimiser may yet turn a pointer to a body that only serves inlining into a call.
pub fn may_be_refused(facts: &UnitFacts, raw: &str) -> bool {
    let is_pointed_to = facts.declared(raw).is_some_and(|declared| {
        declared.definition == Definition::InlineOnly && declared.uses.iter().any(|used| !used.call)
    });
    is_pointed_to && facts.evidence.module.summary.intermediate == Some(Intermediate::Gcc)
}

/// The optimiser prints a source name, and leaves out its scopes.
fn symbol_in<'a>(member: &Member<'a>, refusal: &InliningError) -> Option<&'a str> {
    let (facts, wanted) = (member.facts, names::last_part(&refusal.callee));
    let mut all = facts.names().map(String::as_str);
    all.find(|raw| {
        facts.always_inline(raw) != Some(false)
            && facts.is_used(raw)
            && names::last_part(&names::source_name(raw)) == wanted
    })
}

fn describe(view: &LinkView, refusal: &InliningError) -> Finding {
    let linked_in = view.members.iter().filter(|member| member.is_linked_in());
    let mut users: Vec<_> = linked_in
        .filter_map(|member| Some((member, symbol_in(member, refusal)?)))
        .collect();
    users.sort_by_key(|(member, raw)| member.facts.always_inline(raw) != Some(true));
    let raw = users.first().map_or(&*refusal.callee, |(_, raw)| raw);
    users.retain(|(_, other)| *other == raw);

    let mut finding = view.finding(RULE.kind, raw);
    finding.needed_by.clear();
    let mut is_pointed_to = false;
    for (member, _) in users.iter().take(MOST_DEFINERS) {
        if member.facts.definition(raw).is_defined() {
            finding.defined_by.push(member.defining(raw));
        }
        let site = member.needing(raw);
        let refused_at = refusal.location.as_ref().map(|(at, _)| at.clone());
        finding.needed_by.push(SymbolSite {
            location: site.location.or(refused_at),
            ..site
        });
        let mut uses = member
            .facts
            .declared(raw)
            .into_iter()
            .flat_map(|it| &it.uses);
        is_pointed_to |= uses.any(|used| !used.call);
    }
    finding.message = format!(
        "`{}` is always_inline, and the link-time optimiser refused to link {}: {}.",
        finding.display,
        finding.target.as_deref().unwrap_or("the output"),
        refusal.why.trim_end_matches('.'),
    );
    // Every compile has passed, so the call has only become a direct one at the link.
    finding.fix = if is_pointed_to || refusal.reason != Reason::Incompatible {
        "Where it is passed as a pointer, pass a plain function that calls it. Or compile that unit without -flto.".into()
    } else {
        why_and_fix(refusal.reason).1.into()
    };
    finding
}
