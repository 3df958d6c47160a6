//! Inlining was demanded, and the compiler refused it or left a call in silence.

mod at_link;
mod must_inline;

use std::collections::HashSet;

use super::{
    context::{Context, Origin},
    rule::{Check, Need, Rule, Suspect},
    wording::{blank_finding, quoted, site},
};
use crate::{
    binary::names,
    facts::UnitFacts,
    model::{
        CallSite, Definition, Finding, FindingKind, Gap, Link, LinkId, Location, Reason, Side,
        SymbolSite, UnitId,
        text::{and_list, count, shortlist},
    },
};

pub static RULE: Rule = Rule {
    kind: FindingKind::FailedInlining,
    summary: "inlining was demanded, and was refused or left a call",
    manual: r#"
```c
__attribute__((always_inline)) int f(void);   int main(void) { return f(); }   // a.c
```

gcc refuses this, and the outcome is `inlining-error`. clang leaves a call and says nothing, so the outcome is `ok`,
with this finding. It is never latent, because the call has stayed.

The fix depends on the reason that the finding gives. Here, move the definition into the header or drop `always_inline`.
The case `always-inline-body-unavailable` shows it. With `-flto` gcc may refuse a call only at the link, as in
`checking-wrapper-passed-as-pointer`.

The compiler is free to leave a call to any function that is not `always_inline`. To make such a call a finding too,
name the function in [`must_inline`](inlining.md). The case `builtin-library-calls` does that.
"#,
    fault_of_program,
    needs: &[Need::Symbols(has_failed), Need::Symbols(is_undecided)],
    checks: &[
        Check::Program(check),
        Check::Host(at_link::check),
        Check::Program(must_inline::check),
        Check::Gaps(gaps),
        Check::Gaps(must_inline::gaps),
    ],
};

/// A finding lists no more units that define the function.
const MOST_DEFINERS: usize = 8;
const NAMES_IN_A_GAP: usize = 3;

fn has_failed(facts: &UnitFacts, raw: &str) -> bool {
    facts.always_inline(raw) == Some(true) && (is_refused(facts, raw) || has_call_left(facts, raw))
}

/// What a checking wrapper leaves is its own call to the real function.
fn has_call_left(facts: &UnitFacts, raw: &str) -> bool {
    let is_wrapper = facts.declared(raw).is_some_and(|it| it.wraps_namesake);
    !is_wrapper && facts.calls_left(raw).unwrap_or(0) > 0
}

fn is_refused(facts: &UnitFacts, raw: &str) -> bool {
    facts.refusals(raw).next().is_some()
}

fn check(cx: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for facts in cx.observed.units.iter().flat_map(|unit| &unit.facts) {
        check_output(cx, facts, None, &mut findings);
    }
    for (id, link) in cx.observed.links.iter().enumerate() {
        for facts in &link.facts {
            // A link has the last word only where inlining waited for it.
            if has_deferred_input(cx, id, facts.side) {
                check_output(
                    cx,
                    facts,
                    Some(&cx.observed.program.links[id]),
                    &mut findings,
                );
            }
        }
    }
    findings
}

/// Whether the output may hold a call, and its count is not known or not yet final.
fn is_undecided(facts: &UnitFacts, raw: &str) -> bool {
    let evidence = &facts.evidence;
    if facts.always_inline(raw) != Some(true) || is_refused(facts, raw) {
        return false;
    }
    if at_link::may_be_refused(facts, raw) {
        return true;
    }
    if let Some(calls) = facts.calls_left(raw) {
        return calls > 0 && evidence.deferred;
    }
    // A quick compile runs no inliner, and a call needs a symbol to go to.
    if evidence.remarks.is_none() || facts.entry(raw).is_none() {
        return false;
    }
    let calls = facts.record(raw, true).map(|record| record.call_sites);
    calls_itself(facts, raw)
        || calls
            .iter()
            .flatten()
            .any(|call| call.inlined != Some(true))
}

fn calls_itself(facts: &UnitFacts, raw: &str) -> bool {
    facts
        .declared(raw)
        .is_some_and(|declared| declared.calls().any(|call| call.user == raw))
}

fn gaps(cx: &Context) -> Vec<Gap> {
    let mut gaps = Vec::new();
    let optimised = units_of_optimising_links(cx);
    for (id, unit) in cx.observed.units.iter().enumerate() {
        for facts in &unit.facts {
            if !optimised.contains(&(id, facts.side)) || !facts.evidence.deferred {
                gaps.extend(gap_in(cx, facts));
            }
        }
    }
    for (id, link) in cx.observed.links.iter().enumerate() {
        for facts in &link.facts {
            if !facts.evidence.deferred && has_deferred_input(cx, id, facts.side) {
                gaps.extend(gap_in(cx, facts));
            }
        }
    }
    gaps
}

/// The units whose inlining a link has finished, or has failed on.
fn units_of_optimising_links(cx: &Context) -> HashSet<(UnitId, Side)> {
    let mut units = HashSet::new();
    for (id, link) in cx.observed.links.iter().enumerate() {
        for side in [Side::Host, Side::Device] {
            let has_finished = link.on(side).is_some_and(|facts| !facts.evidence.deferred);
            if has_finished || link.failure().is_some() {
                let named = cx.observed.program.links[id].units();
                units.extend(named.map(|unit| (unit, side)));
            }
        }
    }
    units
}

fn gap_in(cx: &Context, facts: &UnitFacts) -> Option<Gap> {
    let mut undecided = Vec::new();
    for (raw, declared) in &facts.evidence.outline.symbols {
        if declared.always_inline != Some(true) || !is_undecided(facts, raw) {
            continue;
        }
        let definers = definers(cx, facts, facts.place.is_target(), raw);
        if !is_from_a_system_header(cx, &definers, raw) {
            undecided.push(quoted(raw));
        }
    }
    uncounted_gap(facts, undecided, |functions| {
        format!("the always_inline {functions}")
    })
}

/// The gap for `functions`, if there are any. `describe` says why their calls matter.
fn uncounted_gap(
    facts: &UnitFacts,
    functions: Vec<String>,
    describe: fn(String) -> String,
) -> Option<Gap> {
    if functions.is_empty() {
        return None;
    }
    let cause = if facts.evidence.deferred {
        "that is left to link-time optimisation, which was not run"
    } else {
        "the calls in this code cannot be counted"
    };
    let functions = describe(and_list(shortlist(functions, NAMES_IN_A_GAP)));
    let why = format!("calls to {functions} may stay: {cause}");
    let place = facts.side.of(facts.place.name());
    Some(Gap::not_tried(Gap::INLINING, place, why))
}

fn has_deferred_input(cx: &Context, link: LinkId, side: Side) -> bool {
    let resolution = cx.resolver.resolve(link, side);
    let mut inputs = resolution
        .linked_in()
        .filter_map(|unit| cx.observed.units[unit].on(side));
    inputs.any(|input| input.evidence.deferred)
}

fn check_output(cx: &Context, facts: &UnitFacts, link: Option<&Link>, findings: &mut Vec<Finding>) {
    for (raw, declared) in &facts.evidence.outline.symbols {
        if declared.always_inline == Some(true) && has_failed(facts, raw) {
            findings.extend(check_function(cx, facts, link, raw));
        }
    }
}

fn check_function(
    cx: &Context,
    facts: &UnitFacts,
    link: Option<&Link>,
    raw: &str,
) -> Option<Finding> {
    let was_refused = is_refused(facts, raw);
    // The link may yet inline the calls that are left. If it does not run, that is a gap.
    if !was_refused && facts.evidence.deferred {
        return None;
    }
    let definers = definers(cx, facts, link.is_some(), raw);
    // Nobody can act on a call that a system header leaves in silence.
    if !was_refused && is_from_a_system_header(cx, &definers, raw) {
        return None;
    }

    let calls = calls_not_inlined(facts, raw);
    let (why, fix) = why_and_fix(reason(facts, raw, &calls));
    let mut finding = finding_at_calls(cx, facts, link, raw, &calls);
    let what = what_happened(facts, raw, why);
    finding.message = format!(
        "`{}` is always_inline, and {}.",
        finding.display,
        what.trim_end_matches('.')
    );
    finding.fix = fix.into();
    Some(finding)
}

fn calls_not_inlined(facts: &UnitFacts, raw: &str) -> Vec<CallSite> {
    let record = facts.record(raw, true);
    let mut calls = record.map(|it| it.call_sites).unwrap_or_default();
    calls.retain(|call| call.inlined != Some(true));
    calls
}

/// A finding with no words yet. It points at the first of `calls`, and at the definitions.
fn finding_at_calls(
    cx: &Context,
    facts: &UnitFacts,
    link: Option<&Link>,
    raw: &str,
    calls: &[CallSite],
) -> Finding {
    let first_call = calls.iter().find_map(|call| {
        Some(Location {
            file: call.file.clone()?,
            line: call.line?,
        })
    });
    let mut finding = blank_finding(RULE.kind, raw, facts.side, link);
    finding.needed_by = vec![SymbolSite {
        location: first_call.or_else(|| facts.first_use(raw)),
        ..site(facts.place.name(), facts, raw)
    }];
    for (unit, other) in definers(cx, facts, link.is_some(), raw) {
        let name = &cx.observed.units[unit].name;
        finding.defined_by.push(site(name, other, raw));
    }
    finding
}

/// The units that define the same function as `facts` calls.
fn definers<'a>(
    cx: &Context<'a>,
    facts: &UnitFacts,
    is_linked: bool,
    raw: &str,
) -> Vec<(UnitId, &'a UnitFacts)> {
    let mut definers = Vec::new();
    for (id, unit) in cx.observed.units.iter().enumerate() {
        let Some(other) = unit.on(facts.side) else {
            continue;
        };
        let is_same_function = match other.definition(raw) {
            Definition::Internal => is_linked || other.place == facts.place,
            definition => definition.is_defined(),
        };
        if is_same_function && definers.len() < MOST_DEFINERS {
            definers.push((id, other));
        }
    }
    definers
}

fn is_from_a_system_header(cx: &Context, definers: &[(UnitId, &UnitFacts)], raw: &str) -> bool {
    if definers.is_empty() {
        return names::is_standard(raw);
    }
    cx.origin(definers.iter().map(|(_, facts)| *facts), raw) == Origin::System
}

fn reason(facts: &UnitFacts, raw: &str, calls: &[CallSite]) -> Reason {
    if facts.definition(raw) == Definition::None {
        return Reason::NoBody;
    }
    if calls_itself(facts, raw) {
        return Reason::Recursive;
    }
    if let Some(refusal) = facts.refusals(raw).next() {
        return refusal.reason;
    }
    let mut told = calls.iter().map(|call| call.reason);
    told.find(|reason| !matches!(reason, Reason::Unknown | Reason::NotOptimising))
        .unwrap_or(Reason::Unknown)
}

fn why_and_fix(reason: Reason) -> (Option<&'static str>, &'static str) {
    match reason {
        Reason::NoBody => (
            Some("its body is not in this unit"),
            "Move the definition into the header, or drop always_inline from the declaration.",
        ),
        Reason::Recursive => (
            Some("it calls itself"),
            "Turn the recursion into a loop, or drop always_inline.",
        ),
        Reason::Incompatible => (
            Some("caller and callee are built for different targets or options"),
            "Give the caller the callee's target features and options, or drop always_inline.",
        ),
        Reason::Interposable => (
            Some("its definition may be replaced at link time"),
            "Add `inline` or `static`, or give it hidden visibility.",
        ),
        Reason::NotInlinable => (
            Some("its body holds something that cannot be inlined"),
            "Drop always_inline, or move that part into a function of its own.",
        ),
        _ => (
            None,
            "Call it by name and not through a pointer, or drop always_inline.",
        ),
    }
}

fn what_happened(facts: &UnitFacts, raw: &str, why: Option<&str>) -> String {
    let place = facts.place.name();
    if let Some(refusal) = facts.refusals(raw).next() {
        return format!("the compiler refused to compile {place}: {}", refusal.why);
    }
    let calls = count(facts.calls_left(raw).unwrap_or(0) as usize, "call");
    let because = why
        .map(|why| format!(", because {why}"))
        .unwrap_or_default();
    format!("{place} still holds {calls} to it{because}. The build does not fail")
}

/// A compiler that has the body, and names no obstacle, ought to have inlined it.
fn fault_of_program(suspect: &Suspect) -> Option<&'static str> {
    use Reason::{Incompatible, Interposable, NoBody, NotInlinable, Recursive};

    let is_defined = !suspect.finding.defined_by.is_empty();
    // A unit that lacks the body is no obstacle where its link has it.
    let records = suspect
        .records
        .iter()
        .filter(|record| record.name == suspect.finding.symbol)
        .filter(|record| !record.deferred || record.definition.is_defined());
    let has_obstacle = records.flat_map(|record| &record.call_sites).any(|call| {
        matches!(
            call.reason,
            NoBody | Recursive | Incompatible | Interposable | NotInlinable
        )
    });
    if is_defined && !has_obstacle {
        return None;
    }
    Some("It demands inlining where that cannot be done.")
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::rules::example::Example;

    fn findings(symbols: &str) -> String {
        Example::default().unit("a.c", symbols).findings()
    }

    #[test]
    fn no_body() {
        assert_snapshot!(findings("f none undefined forced called left"));
    }

    #[test]
    fn no_reason_given() {
        assert_snapshot!(findings("f internal internal forced called left"));
    }

    #[test]
    fn inlined_unforced_and_system_functions_give_nothing() {
        assert_eq!(findings("f internal discarded forced called"), "");
        assert_eq!(findings("f internal internal called left"), "");
        assert_eq!(findings("system internal internal forced called left"), "");
    }
}
