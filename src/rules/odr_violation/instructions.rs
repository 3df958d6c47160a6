//! A unit that is built for older CPUs shares a function with one that is built for newer ones.

use std::collections::{BTreeMap, BTreeSet};

use super::meeting::{Holder, Meeting};
use crate::{
    binary::names,
    model::{
        Finding, UnitId,
        text::{and_list, count},
    },
};

/// One finding for each unit with newer instructions, as one change cures all its functions.
pub(super) fn check(meeting: &Meeting, disputed: &BTreeSet<&str>) -> Vec<Finding> {
    let mut by_unit: BTreeMap<UnitId, BTreeMap<&str, Finding>> = BTreeMap::new();
    for &raw in disputed {
        let pairs = meeting.pairs(
            |it| it.instructions.as_ref()?.of_copies.get(raw),
            |a, b| a != b,
        );
        for [one, other] in pairs {
            for ((newer, needed), (older, _)) in [(one, other), (other, one)] {
                if let Some(finding) = compare(meeting, raw, &newer, needed, &older) {
                    by_unit
                        .entry(newer.id)
                        .or_default()
                        .entry(raw)
                        .or_insert(finding);
                }
            }
        }
    }
    by_unit.into_values().filter_map(worst).collect()
}

fn worst(findings: BTreeMap<&str, Finding>) -> Option<Finding> {
    let others = findings.len() - 1;
    let all = findings.into_values();
    let mut finding = all.min_by_key(|it| (it.latent, names::is_standard(&it.symbol)))?;
    if others > 0 {
        finding.message += &format!(
            " It shares {} in the same way.",
            count(others, "more symbol")
        );
    }
    Some(finding)
}

fn compare(
    meeting: &Meeting,
    raw: &str,
    newer: &Holder,
    needed: &BTreeSet<String>,
    older: &Holder,
) -> Option<Finding> {
    let [ours, theirs] = [newer, older].map(|it| it.copies.translation.as_ref());
    if ours.zip(theirs).is_some_and(|(a, b)| a.target == b.target) {
        return None;
    }
    // A unit that uses an extension anywhere is not meant to run without it.
    let lacking: Vec<_> = needed
        .difference(&older.copies.instructions.as_ref()?.anywhere)
        .collect();
    if lacking.is_empty() || !meeting.share(newer, older, raw) {
        return None;
    }
    let pair =
        [newer, older].map(|it| (it, it.copies.declarations.get(raw).map(|it| &it.location)));
    let mut finding = meeting.finding(raw, pair);
    finding.defined_by.append(&mut finding.needed_by);
    let winner = meeting.winner(raw, [newer, older]);
    finding.latent = winner.is_none_or(|winner| winner.id != newer.id);
    let (newer, older) = (newer.name(), older.name());
    let fate = match winner {
        Some(_) if !finding.latent => {
            format!("The linker keeps that copy, so {older} runs it on any CPU.")
        }
        Some(winner) => format!(
            "The linker keeps the copy of {}, but only by the order of the link.",
            winner.name()
        ),
        None => "The linker keeps the first for both.".into(),
    };
    finding.message = format!(
        "The copy of `{}` in {newer} needs {}, and that in {older} does not. {fate}",
        finding.display,
        and_list(lacking),
    );
    finding.fix = format!(
        "Build {newer} with the same `-m` flags as {older}, and give its own functions `__attribute__((target(...)))` instead."
    );
    if !names::is_standard(raw) {
        finding.fix += " A shared function that is no member and has no static local can be made `static` instead.";
    }
    Some(finding)
}
