//! One unit declares a function or a variable with another type than its definition has.

use itertools::Itertools;

use super::meeting::{Holder, Meeting, as_one, place};
use crate::model::{Declaration, Described, Finding};

pub(super) fn check(meeting: &Meeting, raw: &str) -> Option<Finding> {
    let pairs = meeting.pairs(|it| it.declarations.get(raw), |a, b| !agree(a, b));
    let findings =
        pairs.filter_map(
            |[one, other]| match (one.1.is_definition, other.1.is_definition) {
                (true, false) => compare(meeting, raw, one, other),
                (false, true) => compare(meeting, raw, other, one),
                _ => None,
            },
        );
    as_one(findings.collect())
}

fn compare(
    meeting: &Meeting,
    raw: &str,
    (owner, defined): (Holder, &Declaration),
    (user, declared): (Holder, &Declaration),
) -> Option<Finding> {
    if !meeting.share(&owner, &user, raw) {
        return None;
    }
    // The user may get another definition, of the type that it expects.
    if meeting
        .winner(raw, [&owner, &user])
        .is_some_and(|it| it.id != owner.id)
    {
        return None;
    }
    let pair = [
        (&owner, Some(&defined.location)),
        (&user, Some(&declared.location)),
    ];
    let mut finding = meeting.finding(raw, pair);
    finding.latent = !user.needs(raw);
    finding.message = format!(
        "{} declares `{}` as {}, and {} defines it as {}. The linker joins them by name alone.",
        place(&user, &declared.location),
        finding.display,
        shown(declared),
        place(&owner, &defined.location),
        shown(defined),
    );
    finding.fix = format!(
        "Declare it as {}, once, in a header that {} and {} both include.",
        shown(defined),
        user.name(),
        owner.name()
    );
    Some(finding)
}

/// What either side leaves open agrees with anything.
fn agree(one: &Declaration, other: &Declaration) -> bool {
    if one.is_function != other.is_function {
        return false;
    }
    if let (Some(ours), Some(theirs)) = (&one.own_type, &other.own_type)
        && !fit(ours, theirs)
    {
        return false;
    }
    let (Some(ours), Some(theirs)) = (&one.parameters, &other.parameters) else {
        return true;
    };
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| fit(a, b))
}

/// An array of unknown length fits one of any.
fn fit(one: &Described, other: &Described) -> bool {
    if one.key.starts_with("[]") || other.key.starts_with("[]") {
        return element(one) == element(other);
    }
    one.key == other.key
}

fn element(array: &Described) -> Option<&str> {
    Some(array.key.strip_prefix('[')?.split_once(']')?.1)
}

fn shown(declaration: &Declaration) -> String {
    let own = declaration.own_type.as_ref().map_or("...", |it| &it.shown);
    if !declaration.is_function {
        return format!("`{own}`");
    }
    match &declaration.parameters {
        Some(all) => format!("`{own} ({})`", all.iter().map(|it| &it.shown).join(", ")),
        None => format!("returning `{own}`"),
    }
}
