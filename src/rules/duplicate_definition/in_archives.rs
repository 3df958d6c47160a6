//! Two archives define one name. The linker takes one member and never sees the other, so it says nothing.

use std::collections::BTreeMap;

use super::RULE;
use crate::{
    binary::names,
    link::{Binding, Definer, Membership},
    model::{Finding, LinkItem, LinkKind, Linkage, UnitId, text::member_name},
    rules::{
        link_order,
        view::{LinkView, Member},
        wording::and_others,
    },
};

/// A definition that the link takes from one archive, and one that it leaves in another.
struct Rivals<'v, 'a> {
    raw: &'a str,
    winner: &'v Member<'a>,
    loser: &'v Member<'a>,
    harm: Harm,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Harm {
    /// Each archive's own members use the name.
    BothUseIt,
    /// One archive stands before the users and one after them, and linkers differ on which they take.
    LinkersDiffer,
}

pub fn check(view: &LinkView) -> Vec<Finding> {
    let Some(link) = &view.link else {
        return Vec::new();
    };
    if link.given.kind == LinkKind::Collection || view.failure().is_some() || view.is_open() {
        return Vec::new();
    }
    let mut by_archives: BTreeMap<_, Vec<Rivals>> = BTreeMap::new();
    for raw in view.needed() {
        if let Some(rivals) = rivals(view, raw) {
            let archives = [rivals.winner, rivals.loser].map(|one| view.archive_of(one.id));
            let group = by_archives.entry((archives, rivals.harm)).or_default();
            group.push(rivals);
        }
    }
    let groups = by_archives.values();
    groups.map(|group| describe(view, group)).collect()
}

fn rivals<'v, 'a>(view: &'v LinkView<'a>, raw: &'a str) -> Option<Rivals<'v, 'a>> {
    let is_strong = |member: &&Member| member.facts.linkage(raw) == Some(Linkage::External);
    let strong = || view.definers(raw).filter(is_strong);
    let is_left_out = |member: &&Member| member.membership == Membership::LeftOut;
    strong().find(is_left_out)?;
    if raw == "main" || names::is_allocator(raw) || names::is_of_the_implementation(raw) {
        return None;
    }
    let Binding::To {
        winner: Definer::Unit(unit),
        ..
    } = view.binding(raw)?
    else {
        return None;
    };
    // An object that is named on the link replaces an archive's member on purpose.
    let winner = strong().find(|member| member.id == unit)?;
    let home = view.archive_of(winner.id)?;
    strong().filter(is_left_out).find_map(|loser| {
        if view.archive_of(loser.id)? == home || is_same_file(view, winner, loser) {
            return None;
        }
        let harm = harm(view, raw, winner, loser)?;
        Some(Rivals {
            raw,
            winner,
            loser,
            harm,
        })
    })
}

/// Of a built member only the name is known.
fn is_same_file(view: &LinkView, one: &Member, other: &Member) -> bool {
    if !one.facts.evidence.outline_is_whole {
        return short_name(view, one) == short_name(view, other);
    }
    let units = &view.cx.observed.program.units;
    units[one.id].source() == units[other.id].source()
}

fn short_name<'a>(view: &LinkView<'a>, member: &Member) -> &'a str {
    member_name(view.cx.observed.program.units[member.id].source())
}

fn harm(view: &LinkView, raw: &str, winner: &Member, loser: &Member) -> Option<Harm> {
    let users: Vec<_> = view.needers(raw).filter(|it| it.is_linked_in()).collect();
    let is_used_beside = |definer: &Member| {
        let home = view.archive_of(definer.id);
        users.iter().any(|user| view.archive_of(user.id) == home)
    };
    if is_used_beside(loser) && (is_used_beside(winner) || winner.uses_its_own(raw)) {
        return Some(Harm::BothUseIt);
    }

    let items = &view.link.as_ref()?.given.items;
    let first_user = (users.iter())
        .filter_map(|user| items.iter().position(|item| holds(item, user.id)))
        .min()?;
    let is_passed = |definer: &Member| !items[first_user..].iter().any(|it| holds(it, definer.id));
    let is_ahead = |definer: &Member| !items[..=first_user].iter().any(|it| holds(it, definer.id));
    // A member that is there for another name is there on every linker.
    let mut others = winner.facts.evidence.module.symbols.keys();
    let is_there_anyway = others.any(|other| {
        winner.holds_global(other)
            && view.needers(other).any(Member::is_linked_in)
            && !loser.holds_global(other)
    });
    let is_split = if looks_back(view) {
        is_passed(winner) && is_ahead(loser)
    } else {
        is_passed(loser) && is_ahead(winner)
    };
    if !is_split || is_there_anyway {
        return None;
    }
    Some(Harm::LinkersDiffer)
}

fn looks_back(view: &LinkView) -> bool {
    let link = view.link.as_ref();
    link.is_some_and(|link| link_order::looks_back(link.given))
}

fn holds(item: &LinkItem, unit: UnitId) -> bool {
    match item {
        LinkItem::Object(own) => *own == unit,
        LinkItem::Archive { members, .. } => members.contains(&unit),
        LinkItem::Group(items) => items.iter().any(|item| holds(item, unit)),
        _ => false,
    }
}

fn describe(view: &LinkView, group: &[Rivals]) -> Finding {
    let Rivals {
        raw,
        winner,
        loser,
        harm,
    } = group[0];
    let [taken, left] = [winner, loser].map(|one| view.archive_of(one.id).unwrap_or_default());
    let mut finding = view.finding(RULE.kind, raw);
    finding.defined_by = vec![winner.defining(raw), loser.defining(raw)];
    // Files of one name are mostly two copies of one library.
    finding.latent =
        view.cx.observed.has_worked || short_name(view, winner) == short_name(view, loser);
    let outcome = match harm {
        Harm::BothUseIt => {
            finding.fix = "If they are different things, give one a prefix of its library. If they are the same, keep it in one archive.".into();
            format!("The linker takes the one in {taken}, even for the uses in {left}")
        }
        Harm::LinkersDiffer => {
            let (early, late) = if looks_back(view) {
                finding.latent = true;
                (taken, left)
            } else {
                (left, taken)
            };
            finding.fix = format!(
                "Keep only the one that is meant on the link, and name its archive after the files that use it. That is {early} or {late}."
            );
            format!(
                "{early} stands before the files that use it, so GNU ld and gold take the one in {late}, and lld and mold the one in {early}"
            )
        }
    };
    let all: Vec<String> = group.iter().map(|rivals| rivals.raw.into()).collect();
    finding.message = format!(
        "{} and {} each define `{}`, in two archives. {outcome}.{}",
        winner.name(),
        loser.name(),
        finding.display,
        and_others(&all),
    );
    finding
}
