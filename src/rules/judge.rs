//! Asks every rule about every link, and tells each cause once.

use std::collections::{BTreeMap, HashSet};

use super::{
    context::{Context, Sources},
    doubts::Doubts,
    lost::Lost,
    rule::Check,
    table,
    view::LinkView,
};
use crate::{
    binary::names,
    facts::Observation,
    link::{device_image_name, disagreements},
    model::{Finding, Gap, Side},
};

/// What the rules say of a program. A lack of findings holds only for what has no gap.
pub struct Judgement {
    /// Each cause once, with those that did harm first.
    pub findings: Vec<Finding>,
    pub gaps: Vec<Gap>,
    /// Where a real linker and the resolver differ. The rules have resolved those links already.
    pub disagreements: Vec<Gap>,
}

pub fn judge(observed: &Observation, sources: &dyn Sources) -> Judgement {
    let cx = Context::new(observed, sources);
    let checks: Vec<&Check> = table().flat_map(|rule| rule.checks).collect();
    let (mut findings, mut gaps) = (Vec::new(), Vec::new());

    for check in &checks {
        match check {
            Check::Program(check) => findings.extend(check(&cx)),
            Check::Gaps(check) => gaps.extend(check(&cx)),
            _ => {}
        }
    }
    let mut last_resorts = Vec::new();
    let mut doubts = Doubts::default();
    if let Some(view) = LinkView::of_lone_devices(&cx) {
        explain_needs(&view, &checks, &mut findings, &mut doubts);
        last_resorts.extend(name_what_is_lost(&view, &checks));
    }
    for link in 0..observed.links.len() {
        let host = LinkView::of_link(&cx, link, Side::Host);
        let device = LinkView::of_link(&cx, link, Side::Device);
        explain_needs(&host, &checks, &mut findings, &mut doubts);
        explain_needs(&device, &checks, &mut findings, &mut doubts);
        judge_link(&host, &device, &checks, &mut findings);
        last_resorts.extend(name_what_is_lost(&host, &checks));
        last_resorts.extend(name_what_is_lost(&device, &checks));
    }
    let explained: HashSet<_> = findings.iter().map(subject).collect();
    last_resorts.retain(|finding| !explained.contains(&subject(finding)));
    findings.extend(last_resorts);
    gaps.extend(doubts.into_gaps(&findings));
    Judgement {
        findings: merge_by_cause(findings),
        gaps,
        disagreements: disagreements(observed, &cx.resolver),
    }
}

fn name_what_is_lost(view: &LinkView, checks: &[&Check]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for lost in Lost::all(view) {
        findings.extend(checks.iter().find_map(|check| match check {
            Check::Lost(check) => check(view, &lost),
            _ => None,
        }));
    }
    findings
}

/// One name for the several symbols of a constructor, a kernel or a device image.
fn subject(finding: &Finding) -> (Side, String) {
    if device_image_name(&finding.symbol).is_some() {
        return (finding.side, String::new());
    }
    let symbol = names::kernel_of_stub(&finding.symbol).unwrap_or_else(|| finding.symbol.clone());
    (
        finding.side,
        names::constructor_family(&symbol).into_owned(),
    )
}

fn judge_link(host: &LinkView, device: &LinkView, checks: &[&Check], findings: &mut Vec<Finding>) {
    for check in checks {
        match check {
            Check::Link(check) => findings.extend(check(host, device)),
            Check::Host(check) => findings.extend(check(host)),
            Check::Side(check) => {
                findings.extend(check(host));
                findings.extend(check(device));
            }
            _ => {}
        }
    }
}

/// Says why each name that a unit needs is missing, or is there only by luck.
fn explain_needs(
    view: &LinkView,
    checks: &[&Check],
    findings: &mut Vec<Finding>,
    doubts: &mut Doubts,
) {
    for raw in view.needed() {
        let known = findings.len();
        for check in checks {
            if let Check::Needed(check) = check {
                findings.extend(doubts.admit(view, check(view, raw)));
            }
        }
        if findings.len() == known && view.is_missing(raw) {
            findings.extend(nearest_miss(view, checks, raw, doubts));
        }
        doubts.note_unknown_binding(view, raw);
    }
}

/// The table runs from the nearest miss to the farthest, so the first rule that speaks is right.
fn nearest_miss(
    view: &LinkView,
    checks: &[&Check],
    raw: &str,
    doubts: &mut Doubts,
) -> Option<Finding> {
    checks.iter().find_map(|check| match check {
        Check::Missing(check) => doubts.admit(view, check(view, raw)),
        _ => None,
    })
}

/// Several links may show one cause, and so may the several symbols of a constructor or a kernel.
fn merge_by_cause(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| {
        let is_stub = names::kernel_of_stub(&finding.symbol).is_some();
        (finding.latent, is_stub)
    });
    let mut causes: BTreeMap<_, Vec<Finding>> = BTreeMap::new();
    for finding in findings {
        let namesakes = causes.entry((finding.kind, subject(&finding))).or_default();
        let mut known = namesakes.iter_mut();
        match known.find(|known| !finding.is_apart_from(known.parties())) {
            Some(first) => add_needers(first, finding),
            None => namesakes.push(finding),
        }
    }
    let mut findings: Vec<Finding> = causes.into_values().flatten().collect();
    findings.sort_by_key(|finding| finding.latent);
    findings
}

fn add_needers(first: &mut Finding, other: Finding) {
    for site in other.needed_by {
        if !first.needed_by.iter().any(|known| known.unit == site.unit) {
            first.needed_by.push(site);
        }
    }
}
