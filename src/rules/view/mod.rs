//! One side of one link as a rule sees it: who needs each name, and whose source defines it.

mod companions;
mod finding;
mod member;
mod unresolved;

use std::{
    cell::OnceCell,
    collections::{BTreeMap, HashMap, HashSet},
    rc::Rc,
};

pub(super) use self::member::{Member, defining};
use super::context::Context;
use crate::{
    binary::{Signatures, names},
    facts::{Failure, LinkResult, ObservedLink},
    link::{Binding, Membership, Resolution},
    model::{Definition, Link, LinkId, LinkItem, LinkKind, Linkage, Side, UnitId, text::file_name},
};

pub(super) struct LinkView<'a> {
    pub cx: &'a Context<'a>,
    pub side: Side,
    /// `None` for the device sides of units that were each linked alone.
    pub link: Option<ResolvedLink<'a>>,
    pub members: Vec<Member<'a>>,
    /// By name, places in `members`.
    needers: BTreeMap<&'a str, Vec<usize>>,
    definers: HashMap<&'a str, Vec<usize>>,
    /// The names that a library leaves to the programs that use it.
    left_to_companions: HashSet<&'a str>,
    /// Made only to read a failure.
    signatures: OnceCell<Signatures>,
}

pub(super) struct ResolvedLink<'a> {
    pub id: LinkId,
    pub given: &'a Link,
    pub observed: &'a ObservedLink,
    pub resolution: Rc<Resolution<'a>>,
}

impl<'a> LinkView<'a> {
    pub fn of_link(cx: &'a Context<'a>, id: LinkId, side: Side) -> Self {
        let link = ResolvedLink {
            id,
            given: &cx.observed.program.links[id],
            observed: &cx.observed.links[id],
            resolution: cx.resolver.resolve(id, side),
        };
        let (observed, resolution) = (link.observed, link.resolution.clone());
        let mut view = Self::empty(cx, side, Some(link));
        for &(unit, membership) in resolution.members() {
            let Some(member) = Member::new(cx, unit, side, membership) else {
                continue;
            };
            if side == Side::Host || !member.unit.links_device_alone {
                view.add(member, membership != Membership::LeftOut);
            }
        }
        if let (Side::Host, LinkResult::Untried { companions }) = (side, &observed.result) {
            view.add_companions(companions);
        }
        view
    }

    /// The device sides of all units, if one that was linked alone has failed.
    pub fn of_lone_devices(cx: &'a Context<'a>) -> Option<Self> {
        let units = &cx.observed.units;
        if !units
            .iter()
            .any(|unit| unit.links_device_alone && unit.failure.is_some())
        {
            return None;
        }
        let mut view = Self::empty(cx, Side::Device, None);
        for unit in 0..units.len() {
            if let Some(member) = Member::new(cx, unit, Side::Device, Membership::LinkedIn) {
                view.add(member, member.unit.failure.is_some());
            }
        }
        Some(view)
    }

    fn empty(cx: &'a Context<'a>, side: Side, link: Option<ResolvedLink<'a>>) -> Self {
        Self {
            cx,
            side,
            link,
            members: Vec::new(),
            needers: BTreeMap::new(),
            definers: HashMap::new(),
            left_to_companions: HashSet::new(),
            signatures: OnceCell::new(),
        }
    }

    fn add(&mut self, member: Member<'a>, its_needs_count: bool) {
        let place = self.members.len();
        self.members.push(member);
        let evidence = &member.facts.evidence;
        for (raw, symbol) in &evidence.module.symbols {
            if symbol.linkage != Linkage::Undefined {
                self.add_definer(raw, place);
            } else if symbol.is_needed() && its_needs_count {
                self.needers.entry(raw).or_default().push(place);
            }
        }
        for (raw, symbol) in &evidence.outline.symbols {
            if symbol.definition.is_defined() {
                self.add_definer(raw, place);
            }
        }
    }

    fn add_definer(&mut self, raw: &'a str, place: usize) {
        let places = self.definers.entry(raw).or_default();
        if places.last() != Some(&place) {
            places.push(place);
        }
    }

    pub fn needed(&self) -> impl Iterator<Item = &'a str> {
        self.needers.keys().copied()
    }

    /// The names that some member defines and that pass a test, in order.
    pub fn defined(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<&'a str> {
        let mut all: Vec<_> = self
            .definers
            .keys()
            .copied()
            .filter(|raw| is_wanted(raw))
            .collect();
        all.sort_unstable();
        all
    }

    pub fn needers(&self, raw: &str) -> impl Iterator<Item = &Member<'a>> {
        let places = self.needers.get(raw).into_iter().flatten();
        places.map(|place| &self.members[*place])
    }

    /// The members whose source or output defines a name, in any way.
    pub fn definers(&self, raw: &str) -> impl Iterator<Item = &Member<'a>> {
        let places = self.definers.get(raw).into_iter().flatten();
        places.map(|place| &self.members[*place])
    }

    pub fn defined_as(&self, raw: &str, definition: Definition) -> Vec<&Member<'a>> {
        self.definers(raw)
            .filter(|member| member.facts.definition(raw) == definition)
            .collect()
    }

    /// The members whose output holds a global definition of a name.
    pub fn holders(&self, raw: &str) -> Vec<&Member<'a>> {
        self.definers(raw)
            .filter(|member| member.holds_global(raw))
            .collect()
    }

    /// The members that offer a name to other units. Device code that is linked alone shows that only in
    /// its source, as its compiler makes every function private, and drops those that no kernel calls.
    pub fn offerers(&self, raw: &str) -> Vec<&Member<'a>> {
        let offers = |member: &&Member| {
            member.holds_global(raw)
                || (self.link.is_none() && member.facts.definition(raw) == Definition::Guaranteed)
        };
        self.definers(raw).filter(offers).collect()
    }

    /// The other defined symbols whose names end as this one's does.
    pub fn namesakes(&self, raw: &str) -> Vec<&'a str> {
        let name = names::source_name(raw);
        let last = names::last_part(&name);
        // Demangling every name of a large link would take long, and most cannot match.
        let word = match names::identifiers(last).next() {
            Some("operator") | None => "",
            Some(word) => word,
        };
        self.defined(|other| {
            other != raw
                && other.contains(word)
                && names::last_part(&names::source_name(other)) == last
        })
    }

    /// Whether a reference could reach this member's definition, were there no other.
    pub fn can_serve(&self, member: &Member, raw: &str) -> bool {
        if !member.holds_global(raw) {
            return false;
        }
        match member.membership {
            Membership::InLibrary(library) => self.cx.resolver.is_exported(library, raw),
            Membership::LinkedIn | Membership::LeftOut => true,
        }
    }

    /// The first archive on the link that has this unit, by its file name.
    pub fn archive_of(&self, unit: UnitId) -> Option<&'a str> {
        let given: &'a Link = self.link.as_ref()?.given;
        let mut items = LinkItem::flatten(&given.items).into_iter();
        items.find_map(|item| match item {
            LinkItem::Archive { name, members, .. } if members.contains(&unit) => {
                Some(file_name(name))
            }
            _ => None,
        })
    }

    pub fn kind(&self) -> Option<LinkKind> {
        self.link.as_ref().map(|link| link.given.kind)
    }

    /// Whether a build or a command names this link. Files that are only pooled may be several programs.
    pub fn is_named(&self) -> bool {
        self.link
            .as_ref()
            .is_some_and(|link| link.given.name.is_some())
    }

    /// Whether this is the device side of a SYCL link.
    pub fn is_sycl(&self) -> bool {
        self.members.iter().any(|member| member.facts.is_sycl())
    }

    pub fn failure(&self) -> Option<&'a Failure> {
        self.link.as_ref()?.observed.failure()
    }

    pub fn is_untried(&self) -> bool {
        let result = self.link.as_ref().map(|link| &link.observed.result);
        matches!(result, Some(LinkResult::Untried { .. }))
    }

    /// Whether nobody ran the link, and an input that was not read could still define anything.
    pub fn is_open(&self) -> bool {
        self.is_untried()
            && self
                .link
                .as_ref()
                .is_some_and(|link| !link.resolution.gaps().is_empty())
    }

    /// What the inputs that were read give a name.
    pub fn binding(&self, raw: &str) -> Option<Binding> {
        Some(self.link.as_ref()?.resolution.binding_among_known(raw))
    }

    /// Whether a warning about any of these definitions would be the user's to act on.
    pub fn is_own(&self, members: &[&Member], raw: &str) -> bool {
        let definers = members.iter().map(|member| member.facts);
        self.cx.is_own(definers, raw)
    }
}
