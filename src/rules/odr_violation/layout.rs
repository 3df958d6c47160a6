//! Two units lay out one class or enumeration differently.

use std::collections::BTreeSet;

use itertools::{EitherOrBoth, Itertools};

use super::meeting::{Holder, Meeting, as_one, place, same_settings};
use crate::{
    link::Membership,
    model::{FileKind, Finding, TypeLayout, text::count},
};

/// How many pairs of units are searched for a symbol that passes one type.
const MOST_PAIRS: usize = 256;

type Laid<'a> = (Holder<'a>, &'a TypeLayout);

/// `explained` gets the raw names of the symbols that pass a type which is reported.
pub(super) fn check<'a>(
    meeting: &Meeting<'_, 'a>,
    disputed: &BTreeSet<&str>,
    explained: &mut BTreeSet<&'a str>,
) -> Vec<Finding> {
    let mut found = Vec::new();
    for &name in disputed {
        let pairs = meeting.pairs(|it| it.layouts.get(name), |a, b| !a.agrees_with(b));
        let (mut findings, mut first) = (Vec::new(), None);
        for pair in pairs.take(MOST_PAIRS) {
            let Some(finding) = compare(meeting, name, pair) else {
                continue;
            };
            for (holder, _) in pair {
                explained.extend(holder.copies.symbols_that_pass([name]));
            }
            findings.push(finding);
            first.get_or_insert(pair);
        }
        if let (Some(finding), Some(pair)) = (as_one(findings), first) {
            found.push((name, finding, pair));
        }
    }

    // A class that holds a differing one differs too, and the smaller is the cause.
    found.sort_by_key(|(_, _, [(_, layout), _])| (layout.size, layout.types.len()));
    let (mut causes, mut findings) = (BTreeSet::new(), Vec::new());
    for (name, finding, [(_, one), (_, other)]) in found {
        let holds_a_cause = one.types.iter().any(|held| causes.contains(held.as_str()));
        if !holds_a_cause || one.location != other.location {
            findings.push(finding);
        }
        causes.insert(name);
    }
    findings
}

fn compare(meeting: &Meeting, name: &str, [one, other]: [Laid; 2]) -> Option<Finding> {
    let (ours, theirs) = (&one.0, &other.0);
    let joint = joint(meeting, name, ours, theirs);
    if joint.is_none() && !is_one_type_anyway(name, [one, other]) {
        return None;
    }
    let raw = joint.unwrap_or(name);
    let pair = [
        (ours, Some(&one.1.location)),
        (theirs, Some(&other.1.location)),
    ];
    let mut finding = meeting.finding(raw, pair);
    let harm = match joint {
        None => {
            finding.defined_by = std::mem::take(&mut finding.needed_by);
            "No symbol that they share names it.".into()
        }
        Some(raw) if ours.defines(raw) && theirs.defines(raw) => {
            format!(
                "Both define `{}`. {}",
                finding.display,
                meeting.fate(raw, [ours, theirs])
            )
        }
        Some(raw) => {
            let [owner, user] = if ours.defines(raw) {
                [ours, theirs]
            } else {
                [theirs, ours]
            };
            format!(
                "{} passes it to {} through `{}`.",
                user.name(),
                owner.name(),
                finding.display
            )
        }
    };
    finding.latent = !joint.is_some_and(|raw| is_bound(ours, theirs, raw));
    finding.message = format!("`{name}` {}. {harm}", difference(one, other));
    finding.fix = if one.1.location == other.1.location {
        same_settings(ours, theirs, &one.1.location)
    } else if joint.is_some_and(|raw| ours.defines(raw) != theirs.defines(raw)) {
        format!("Define `{name}` once, in a header that both include.")
    } else {
        format!(
            "Rename one `{name}`, or put it in an unnamed namespace. If they are meant to be one, define it once in a header."
        )
    };
    Some(finding)
}

/// The symbol through which each unit's layout reaches the other: one that does harm today, if there is
/// one, and one that names the type itself.
fn joint<'a>(
    meeting: &Meeting,
    name: &str,
    one: &Holder<'a>,
    other: &Holder<'a>,
) -> Option<&'a str> {
    let mut candidates = Vec::new();
    for (owner, user) in [(one, other), (other, one)] {
        for raw in owner.copies.symbols_that_pass([name]) {
            let is_used = user
                .facts
                .entry(raw)
                .is_some_and(|it| it.takes_part_in_links())
                || user.copies.declarations.contains_key(raw);
            if owner.defines(raw) && is_used && meeting.share(one, other, raw) {
                let is_indirect = !owner.copies.declarations[raw].types.contains(name);
                candidates.push((
                    !is_bound(one, other, raw),
                    is_indirect,
                    !user.needs(raw),
                    raw,
                ));
            }
        }
    }
    candidates.into_iter().min().map(|(.., raw)| raw)
}

/// Whether the real code of both units has the symbol.
fn is_bound(one: &Holder, other: &Holder, raw: &str) -> bool {
    [one, other]
        .iter()
        .all(|it| it.holds_global(raw) || it.needs(raw))
}

/// Two files may each have a private type of one name, and never mix them. One line of one header, in one
/// module, is one type, and may travel as a number or through `void *`.
fn is_one_type_anyway(name: &str, [(one, ours), (other, theirs)]: [Laid; 2]) -> bool {
    let is_in_a_source = matches!(FileKind::of(&ours.location.file), Some(FileKind::Source(_)));
    ours.location == theirs.location
        && !is_in_a_source
        && !name.contains('<')
        && one.membership == other.membership
        && one.membership != Membership::LeftOut
}

fn difference((one, ours): Laid, (other, theirs): Laid) -> String {
    let (here, there) = (place(&one, &ours.location), place(&other, &theirs.location));
    let mut parts = ours.parts.iter().zip_longest(&theirs.parts);
    let first = parts.find(|parts| parts.as_ref().both().is_none_or(|(a, b)| a.key != b.key));
    let detail = match first {
        Some(EitherOrBoth::Both(a, b)) => format!(
            ": the first has {} where the second has {}",
            a.shown, b.shown
        ),
        Some(EitherOrBoth::Left(a)) => format!(": only the first has {}", a.shown),
        Some(EitherOrBoth::Right(b)) => format!(": only the second has {}", b.shown),
        None => String::new(),
    };
    if ours.size == theirs.size {
        return format!("differs between {here} and {there}{detail}");
    }
    format!(
        "is {} in {here} and {} in {there}{detail}",
        count(ours.size as usize, "byte"),
        theirs.size
    )
}
