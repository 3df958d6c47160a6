//! Inlining was demanded, and the compiler refused it or left a call in silence.

use super::{
    scene::{Link, Scene, on},
    scope::{finding, party},
};
use crate::{
    binary::names,
    facts::UnitFacts,
    model::{Definition, Finding, FindingKind, Location, Reason, SymbolSite, text::count},
};

pub fn find(scene: &Scene) -> Vec<Finding> {
    let of_units = scene
        .units
        .iter()
        .flat_map(|unit| &unit.facts)
        .map(|facts| (facts, None));
    // A link has the last word only where inlining waited for it.
    let of_links = scene.links.iter().flat_map(|link| {
        let waited = |facts: &&UnitFacts| {
            let units = link.inputs.taken(scene.units, facts.side).into_iter();
            units
                .filter_map(|unit| on(&scene.units[unit].facts, facts.side))
                .any(|facts| facts.evidence.deferred)
        };
        link.facts
            .iter()
            .filter(waited)
            .map(move |facts| (facts, Some(link)))
    });
    let explain = |(facts, link): (&UnitFacts, Option<&Link>)| {
        let forced = facts
            .evidence
            .outline
            .symbols
            .iter()
            .filter(|(_, declared)| declared.always_inline == Some(true));
        forced
            .filter_map(|(raw, _)| of_symbol(scene, facts, link, raw))
            .collect::<Vec<_>>()
    };
    of_units.chain(of_links).flat_map(explain).collect()
}

fn of_symbol(scene: &Scene, facts: &UnitFacts, link: Option<&Link>, raw: &str) -> Option<Finding> {
    let refusal = facts.refusals(raw).next();
    let left = facts
        .calls_left(raw)
        .filter(|left| *left > 0 && !facts.evidence.deferred);
    if refusal.is_none() && (left.is_none() || names::is_standard(raw)) {
        return None;
    }
    let sites = facts
        .record(raw, true)
        .map(|record| record.call_sites)
        .unwrap_or_default();
    let open = || sites.iter().filter(|site| site.inlined != Some(true));
    let calls_itself = facts
        .declared(raw)
        .is_some_and(|declared| declared.calls().any(|call| call.user == raw));
    let told = open()
        .map(|site| site.reason)
        .find(|reason| !matches!(reason, Reason::Unknown | Reason::NotOptimising));
    let reason = match facts.definition(raw) {
        Definition::None => Some(Reason::NoBody),
        _ if calls_itself => Some(Reason::Recursive),
        _ => refusal.map(|refusal| refusal.reason).or(told),
    };
    let (why, fix) = match reason {
        Some(Reason::NoBody) => (
            "its body is not in this unit",
            "Move the definition into the header, or drop always_inline from the declaration.",
        ),
        Some(Reason::Recursive) => (
            "it calls itself",
            "Turn the recursion into a loop, or drop always_inline.",
        ),
        Some(Reason::Incompatible) => (
            "caller and callee are built for different targets or options",
            "Give the caller the callee's target features and options, or drop always_inline.",
        ),
        Some(Reason::Interposable) => (
            "its definition may be replaced at link time",
            "Add `inline` or `static`, or give it hidden visibility.",
        ),
        Some(Reason::NotInlinable) => (
            "its body holds something that cannot be inlined",
            "Drop always_inline, or move that part into a function of its own.",
        ),
        _ => (
            "",
            "Call it by name and not through a pointer, or drop always_inline.",
        ),
    };

    let finding = finding(FindingKind::FailedInlining, raw, facts.side, link);
    let place = facts.place.name();
    let what = match (refusal, left) {
        (Some(refusal), _) => format!("the compiler refused to compile {place}: {}", refusal.why),
        (None, left) => {
            let because = if why.is_empty() {
                String::new()
            } else {
                format!(", because {why}")
            };
            format!(
                "{place} still holds {} to it{because}. The build does not fail",
                count(left.unwrap_or(0) as usize, "call")
            )
        }
    };
    let stayed = open().find_map(|site| {
        Some(Location {
            file: site.file.clone()?,
            line: site.line?,
        })
    });
    let definers = scene
        .units
        .iter()
        .filter_map(|unit| Some((unit, on(&unit.facts, facts.side)?)));
    let is_same = |other: &UnitFacts| match other.definition(raw) {
        Definition::None | Definition::Unknown => false,
        Definition::Internal => link.is_some() || other.place == facts.place,
        _ => true,
    };
    Some(Finding {
        message: format!(
            "`{}` is always_inline, and {}.",
            finding.display,
            what.trim_end_matches('.')
        ),
        fix: fix.into(),
        needed_by: vec![SymbolSite {
            location: stayed.or_else(|| facts.first_use(raw)),
            ..party(place, facts, raw)
        }],
        defined_by: definers
            .filter(|(_, other)| is_same(other))
            .take(8)
            .map(|(unit, other)| party(&unit.name, other, raw))
            .collect(),
        ..finding
    })
}
