//! Which of a link's units can get each other's copies.

use std::{cell::OnceCell, collections::HashSet, ops::Deref};

use itertools::Itertools;

use super::RULE;
use crate::{
    link::{Binding, Definer, Membership},
    model::{Copies, Finding, Location, SymbolSite, UnitId},
    rules::view::{LinkView, Member},
};

/// How many holders of one name are paired with each other.
const MOST_HOLDERS: usize = 128;

/// A member whose copies were read.
#[derive(Clone, Copy)]
pub(super) struct Holder<'a> {
    member: Member<'a>,
    pub copies: &'a Copies,
}

impl<'a> Deref for Holder<'a> {
    type Target = Member<'a>;

    fn deref(&self) -> &Member<'a> {
        &self.member
    }
}

impl Holder<'_> {
    pub fn site(&self, raw: &str, location: Option<&Location>) -> SymbolSite {
        let site = self.defining(raw);
        SymbolSite {
            location: location.cloned().or(site.location.clone()),
            ..site
        }
    }

    /// Whether its real code takes the name from another unit.
    pub fn needs(&self, raw: &str) -> bool {
        self.facts.entry(raw).is_some_and(|it| it.is_needed())
    }

    pub fn defines(&self, raw: &str) -> bool {
        let declaration = self.copies.declarations.get(raw);
        self.holds_global(raw) || declaration.is_some_and(|it| it.is_definition)
    }

    fn strongly_defines(&self, raw: &str) -> bool {
        self.copies
            .bodies
            .get(raw)
            .is_some_and(|it| !it.is_mergeable)
    }
}

pub(super) struct Meeting<'v, 'a> {
    pub view: &'v LinkView<'a>,
    holders: Vec<Holder<'a>>,
    /// In a pool, what each unit with a `main` draws in.
    programs: OnceCell<Vec<HashSet<UnitId>>>,
}

impl<'v, 'a> Meeting<'v, 'a> {
    pub fn new(view: &'v LinkView<'a>) -> Self {
        let mut holders = Vec::new();
        for &member in &view.members {
            holders.extend(
                member
                    .unit
                    .copies
                    .as_deref()
                    .map(|copies| Holder { member, copies }),
            );
        }
        Self {
            view,
            holders,
            programs: OnceCell::new(),
        }
    }

    /// Each two holders of something that may be in one program, with what each holds.
    pub fn pairs<T: Copy>(
        &self,
        held: impl Fn(&'a Copies) -> Option<T>,
        differ: impl Fn(T, T) -> bool,
    ) -> impl Iterator<Item = [(Holder<'a>, T); 2]> {
        let all = self.holders.iter();
        let all: Vec<_> = all.filter_map(|it| Some((*it, held(it.copies)?))).collect();
        let places = (0..all.len().min(MOST_HOLDERS)).cartesian_product(0..all.len());
        places
            .filter(|(one, other)| one < other)
            .map(move |(one, other)| [all[one], all[other]])
            .filter(move |[one, other]| differ(one.1, other.1))
            .filter(|[one, other]| self.are_in_one_program(&one.0, &other.0))
    }

    fn is_pool(&self) -> bool {
        !self.view.is_named()
    }

    /// Units that are only pooled may be several programs.
    fn are_in_one_program(&self, one: &Holder, other: &Holder) -> bool {
        if !self.is_pool() {
            return true;
        }
        let mut defined = one.copies.bodies.keys();
        if defined.any(|raw| one.strongly_defines(raw) && other.strongly_defines(raw)) {
            return false;
        }
        match &self.programs.get_or_init(|| self.programs())[..] {
            [] => true,
            [only] => only.contains(&one.id) || only.contains(&other.id),
            several => several
                .iter()
                .any(|it| it.contains(&one.id) && it.contains(&other.id)),
        }
    }

    fn programs(&self) -> Vec<HashSet<UnitId>> {
        let mut programs = Vec::new();
        for main in self.view.holders("main") {
            let mut units = HashSet::from([main.id]);
            let mut pending = vec![main];
            while let Some(member) = pending.pop() {
                let needed = member.facts.evidence.module.needed();
                for definer in needed.flat_map(|(raw, _)| self.view.holders(raw)) {
                    if !definer.holds_global("main") && units.insert(definer.id) {
                        pending.push(definer);
                    }
                }
            }
            programs.push(units);
        }
        programs
    }

    /// Whether a name means one symbol to both.
    pub fn share(&self, one: &Holder, other: &Holder, raw: &str) -> bool {
        match (one.membership, other.membership) {
            (Membership::LeftOut, Membership::LeftOut) => false,
            // A member stays in its archive just because the other unit has a copy of its own.
            (Membership::LeftOut, _) => one.strongly_defines(raw) && is_mergeable_in(other, raw),
            (_, Membership::LeftOut) => other.strongly_defines(raw) && is_mergeable_in(one, raw),
            (ours, theirs) if ours == theirs => true,
            _ => self.shows(one, raw) && self.shows(other, raw),
        }
    }

    /// Whether the name leads out of the holder's module, or would if no call to it were inlined.
    fn shows(&self, holder: &Holder, raw: &str) -> bool {
        if holder.holds_global(raw) {
            return !holder.hides(raw) && self.view.can_serve(holder, raw);
        }
        let translation = holder.copies.translation.as_ref();
        !holder.defines(raw) || translation.is_some_and(|translation| !translation.hides_inlines)
    }

    /// The unit whose definition the name gets, where the link's order is known.
    pub fn winner(&self, raw: &str, pair: [&Holder; 2]) -> Option<&'v Member<'a>> {
        let Binding::To { winner, .. } = self.view.binding(raw)? else {
            return None;
        };
        let mut holders = self.view.holders(raw).into_iter();
        let winner = holders.find(|member| match winner {
            Definer::Unit(unit) => member.id == unit,
            Definer::Library(link) => member.membership == Membership::InLibrary(link),
            _ => false,
        })?;
        // In a pool, a third unit may belong to another program.
        (!self.is_pool() || pair.iter().any(|it| it.id == winner.id)).then_some(winner)
    }

    /// What becomes of two mergeable copies, as a sentence.
    pub fn fate(&self, raw: &str, pair: [&Holder; 2]) -> String {
        if let Some(inlined) = pair.iter().find(|it| !it.holds_global(raw)) {
            return format!(
                "{} inlines its own. Once a call is left, the linker keeps one copy for both.",
                inlined.name()
            );
        }
        let Some(winner) = self.winner(raw, pair) else {
            return "The linker keeps the first for both.".into();
        };
        let losers = pair.iter().filter(|it| it.id != winner.id);
        format!(
            "The linker keeps the copy of {} and drops that of {}.",
            winner.name(),
            losers.map(|it| it.name()).join(" and ")
        )
    }

    /// A finding with the winner first among its definitions.
    pub fn finding(&self, raw: &str, pair: [(&Holder, Option<&Location>); 2]) -> Finding {
        let mut finding = self.view.finding(RULE.kind, raw);
        finding.needed_by.clear();
        for (holder, location) in pair {
            let site = holder.site(raw, location);
            if holder.defines(raw) {
                finding.defined_by.push(site);
            } else {
                finding.needed_by.push(site);
            }
        }
        if let Some(winner) = self.winner(raw, pair.map(|(holder, _)| holder)) {
            if !pair.iter().any(|(holder, _)| holder.id == winner.id) {
                finding.defined_by.push(winner.defining(raw));
            }
            finding
                .defined_by
                .sort_by_key(|site| site.unit != winner.name());
        }
        finding
    }
}

/// The finding of the pair that does the most harm, with the sites of all pairs for its symbol.
pub(super) fn as_one(mut findings: Vec<Finding>) -> Option<Finding> {
    findings.sort_by_key(|finding| finding.latent);
    let mut findings = findings.into_iter();
    let mut first = findings.next()?;
    for other in findings {
        if other.symbol == first.symbol {
            first.defined_by.extend(other.defined_by);
            first.needed_by.extend(other.needed_by);
        }
    }
    for sites in [&mut first.defined_by, &mut first.needed_by] {
        *sites = sites.drain(..).unique_by(|it| it.unit.clone()).collect();
    }
    Some(first)
}

fn is_mergeable_in(holder: &Holder, raw: &str) -> bool {
    holder
        .copies
        .bodies
        .get(raw)
        .is_some_and(|it| it.is_mergeable)
}

/// `a.cpp (at a.h:3)`, or `a.cpp:3` for a line of the unit itself.
pub(super) fn place(holder: &Holder, location: &Location) -> String {
    if holder.name() == location.file {
        return location.to_string();
    }
    format!("{} (at {location})", holder.name())
}

/// The cure for one definition that two units read differently.
pub(super) fn same_settings(one: &Holder, other: &Holder, location: &Location) -> String {
    let abi = |holder: &Holder| -> Vec<String> {
        let translation = holder.copies.translation.iter();
        translation.flat_map(|it| it.abi.clone()).collect()
    };
    let (ours, theirs) = (abi(one), abi(other));
    let mut odd = ours.iter().chain(&theirs);
    let odd = odd.find(|flag| ours.contains(flag) != theirs.contains(flag));
    let (one, other) = (one.name(), other.name());
    match odd {
        Some(flag) => {
            format!("Only one of {one} and {other} is built with `{flag}`. Build both alike.")
        }
        None => format!(
            "Let {one} and {other} read {} with the same flags, macros, pragmas and earlier declarations.",
            location.file
        ),
    }
}
