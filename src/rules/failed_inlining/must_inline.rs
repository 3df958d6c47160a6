//! Inlining that the user demands by name, and of which the compiler knows nothing.

use std::slice;

use super::{
    calls_itself, calls_not_inlined, finding_at_calls, has_deferred_input, uncounted_gap,
    units_of_optimising_links,
};
use crate::{
    binary::names,
    facts::UnitFacts,
    model::{CallSite, Definition, Finding, Gap, Link, Pattern, Reason, SymbolKind, text::count},
    rules::{context::Context, wording::quoted},
};

/// The code of a unit or a link, after which no inliner runs here.
struct Output<'a> {
    facts: &'a UnitFacts,
    link: Option<&'a Link>,
}

pub(super) fn check(cx: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for output in last_outputs(cx) {
        for raw in functions_among(cx.sources.must_inline(), output.facts) {
            findings.extend(check_function(cx, &output, raw));
        }
    }
    findings
}

pub(super) fn gaps(cx: &Context) -> Vec<Gap> {
    let patterns = cx.sources.must_inline();
    let mut gaps = Vec::new();
    for output in last_outputs(cx) {
        gaps.extend(uncounted_calls(patterns, output.facts));
    }
    for pattern in patterns {
        gaps.extend(without_a_match(cx, pattern));
    }
    gaps
}

fn last_outputs<'a>(cx: &Context<'a>) -> Vec<Output<'a>> {
    let mut outputs = Vec::new();
    if cx.sources.must_inline().is_empty() {
        return outputs;
    }
    let optimised = units_of_optimising_links(cx);
    for (id, unit) in cx.observed.units.iter().enumerate() {
        for facts in &unit.facts {
            let goes_on = facts.evidence.deferred && optimised.contains(&(id, facts.side));
            // A unit that failed is the outcome, or a gap of its own.
            if !goes_on && unit.failure.is_none() {
                outputs.push(Output { facts, link: None });
            }
        }
    }
    for (id, observed) in cx.observed.links.iter().enumerate() {
        for facts in &observed.facts {
            if !facts.evidence.deferred && has_deferred_input(cx, id, facts.side) {
                let link = Some(&cx.observed.program.links[id]);
                outputs.push(Output { facts, link });
            }
        }
    }
    outputs
}

fn functions_among<'a>(
    patterns: &'a [Pattern],
    facts: &'a UnitFacts,
) -> impl Iterator<Item = &'a String> {
    facts.names().filter(move |raw| {
        facts.kind(raw) != SymbolKind::Variable && names::is_among(patterns, raw)
    })
}

fn uncounted_calls(patterns: &[Pattern], facts: &UnitFacts) -> Option<Gap> {
    let deferred = facts.evidence.deferred;
    // A quick compile runs no inliner. A scan has those only of the units that it was told to leave out.
    if !deferred && facts.evidence.remarks.is_none() {
        return None;
    }
    let mut uncounted = Vec::new();
    for raw in functions_among(patterns, facts) {
        let may_stay = match facts.calls_left(raw) {
            Some(calls) => deferred && calls > 0,
            // A call needs a symbol to go to.
            None => facts.entry(raw).is_some() || (deferred && facts.is_used(raw)),
        };
        if may_stay {
            uncounted.push(quoted(raw));
        }
    }
    uncounted_gap(facts, uncounted, |functions| {
        format!("{functions}, which must be inlined,")
    })
}

/// A misspelt name must not pass for a function that is always inlined.
fn without_a_match(cx: &Context, pattern: &Pattern) -> Option<Gap> {
    for unit in &cx.observed.units {
        if unit.failure.is_some() {
            return None;
        }
        for facts in &unit.facts {
            let mut matched = functions_among(slice::from_ref(pattern), facts);
            if matched.next().is_some() {
                return None;
            }
        }
    }
    let why = "it must be inlined, and no function has such a name";
    Some(Gap::not_tried(Gap::INLINING, format!("`{pattern}`"), why))
}

fn check_function(cx: &Context, output: &Output, raw: &str) -> Option<Finding> {
    let facts = output.facts;
    let calls_left = facts.calls_left(raw)?;
    if calls_left == 0 || facts.evidence.deferred {
        return None;
    }

    let calls = calls_not_inlined(facts, raw);
    let reason = reason(facts, raw, &calls);
    let (why, mut fix) = why_and_fix(reason);
    if reason == Reason::NoBody && facts.is_sycl() {
        fix = "Move the definition into a header. A SYCL link inlines no device code.";
    }
    let mut finding = finding_at_calls(cx, facts, output.link, raw, &calls);
    finding.message = format!(
        "`{}` must be inlined, and {} still holds {} to it{why}.",
        finding.display,
        facts.place.name(),
        count(calls_left as usize, "call"),
    );
    finding.fix = fix.into();
    Some(finding)
}

fn reason(facts: &UnitFacts, raw: &str, calls: &[CallSite]) -> Reason {
    if facts.definition(raw) == Definition::None {
        return Reason::NoBody;
    }
    if calls_itself(facts, raw) {
        return Reason::Recursive;
    }
    if !facts.evidence.optimised {
        return Reason::NotOptimising;
    }
    // A unit may have lacked the body that its link then had.
    let mut told = calls.iter().map(|call| call.reason);
    told.find(|reason| !matches!(reason, Reason::Unknown | Reason::Other | Reason::NoBody))
        .unwrap_or(Reason::Unknown)
}

fn why_and_fix(reason: Reason) -> (&'static str, &'static str) {
    const FORCE: &str = "Mark its definition always_inline.";
    match reason {
        Reason::TooCostly => (
            ", because the inliner finds it too costly",
            "Mark its definition always_inline, or make it smaller.",
        ),
        Reason::Cold => (
            ", because the call is thought rare or its caller is optimised for size",
            FORCE,
        ),
        Reason::NotOptimising => (
            ", because the inliner does not run with these flags",
            "Build with optimisation, or mark its definition always_inline.",
        ),
        Reason::NoBody => (
            ", because its body is not there",
            "Move the definition into a header, or build with link-time optimisation.",
        ),
        Reason::Forbidden => (
            ", because an attribute or a flag forbids inlining",
            "Drop `noinline` or -fno-inline.",
        ),
        Reason::NotInlinable => (
            ", because it is `noinline`, or its body holds something that cannot be inlined",
            "Drop `noinline`, or move that part into a function of its own.",
        ),
        Reason::Recursive => (
            ", because it calls itself",
            "Turn the recursion into a loop.",
        ),
        Reason::Interposable => (
            ", because its definition may be replaced at link time",
            "Make it `static`, or give it hidden visibility. It cannot be weak.",
        ),
        Reason::Incompatible => (
            ", because caller and callee are built for different targets or options",
            "Give the caller the callee's target features and options.",
        ),
        Reason::Forced | Reason::Profitable | Reason::Other | Reason::Unknown => ("", FORCE),
    }
}

#[cfg(test)]
mod tests {
    use crate::rules::example::Example;

    fn example(symbols: &str) -> Example {
        Example::default()
            .unit("a.c", symbols)
            .with_must_inline("hot_*")
    }

    #[test]
    fn only_a_call_that_is_left_to_a_named_function_counts() {
        assert_eq!(
            example("hot_f none undefined called left; g internal internal called left").findings(),
            "failed-inlining: `hot_f` must be inlined, and a.c still holds 1 call to it, because its body \
             is not there.\n  Move the definition into a header, or build with link-time optimisation.\n"
        );
        let inlined = example("hot_f internal discarded called; g internal internal called left");
        assert_eq!(
            (inlined.findings(), inlined.gaps()),
            (String::new(), vec![])
        );
    }

    #[test]
    fn a_system_header_is_no_excuse_and_the_attribute_adds_no_second_finding() {
        for symbol in [
            "hot_system internal internal forced called left",
            "hot_f internal internal forced called left",
        ] {
            let findings = example(symbol).findings();
            assert_eq!(findings.matches("failed-inlining").count(), 1, "{symbol}");
        }
    }

    #[test]
    fn a_name_that_matches_no_function_is_a_gap() {
        let gaps = example("hot_v guaranteed external variable").gaps();
        let gaps: Vec<String> = gaps.iter().map(ToString::to_string).collect();
        assert_eq!(
            gaps,
            ["inlining of `hot_*`: it must be inlined, and no function has such a name"]
        );
    }
}
