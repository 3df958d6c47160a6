//! One side of one link: who needs each symbol, and who defines it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::scene::{Link, LinkResult, Scene, on};
use crate::{
    binary::{names, names::names_symbol},
    facts::{Failure, ObservedUnit, UnitFacts},
    model::{Definition, Finding, FindingKind, Linkage, Side, SymbolSite, text::and_list},
};

pub struct Scope<'a> {
    pub scene: &'a Scene<'a>,
    /// `None` for the device sides of units that were each linked alone.
    pub link: Option<&'a Link>,
    pub side: Side,
    pub parts: Vec<Part<'a>>,
    needers: BTreeMap<&'a str, Vec<usize>>,
    definers: HashMap<&'a str, Vec<usize>>,
}

/// A unit within reach of the link.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub unit: &'a ObservedUnit,
    pub facts: &'a UnitFacts,
    pub standing: Standing<'a>,
}

#[derive(Clone, Copy)]
pub enum Standing<'a> {
    LinkedIn,
    /// An archive member that nothing asked for.
    LeftOut,
    InLibrary(&'a Link),
}

impl<'a> Part<'a> {
    pub fn name(&self) -> &'a str {
        &self.unit.name
    }

    pub fn is_linked_in(&self) -> bool {
        matches!(self.standing, Standing::LinkedIn)
    }

    pub fn holds_global(&self, raw: &str) -> bool {
        self.facts.linkage(raw).is_some_and(Linkage::is_global)
    }

    /// Whether the link can bind a reference to this unit's definition.
    pub fn offers(&self, raw: &str) -> bool {
        let Standing::InLibrary(library) = self.standing else {
            return self.holds_global(raw);
        };
        let facts = on(&library.facts, self.facts.side).unwrap_or(self.facts);
        self.holds_global(raw)
            && facts
                .entry(raw)
                .is_some_and(|entry| entry.linkage.is_global() && !entry.hidden)
    }

    pub fn needing(&self, raw: &str) -> SymbolSite {
        SymbolSite {
            location: self.facts.first_use(raw),
            ..self.defining(raw)
        }
    }

    pub fn defining(&self, raw: &str) -> SymbolSite {
        party(self.name(), self.facts, raw)
    }
}

pub fn party(unit: &str, facts: &UnitFacts, raw: &str) -> SymbolSite {
    SymbolSite {
        unit: unit.into(),
        symbol: raw.into(),
        linkage: facts.linkage(raw).unwrap_or(Linkage::Unknown),
        definition: facts.definition(raw),
        location: facts
            .declared(raw)
            .and_then(|declared| declared.location.clone()),
    }
}

/// A finding that still lacks its words and its parties.
pub fn finding(kind: FindingKind, raw: &str, side: Side, link: Option<&Link>) -> Finding {
    Finding {
        kind,
        symbol: raw.into(),
        latent: false,
        message: String::new(),
        fix: String::new(),
        source_name: names::source_name(raw),
        display: names::display(raw),
        side,
        target: link.and_then(|link| link.name.clone()),
        needed_by: Vec::new(),
        defined_by: Vec::new(),
        mismatch: None,
    }
}

/// The parties' units as the subject of a sentence, with the verb in the right number: `a.c needs`.
pub fn who(parties: &[SymbolSite], singular: &str, plural: &str) -> String {
    let units: BTreeSet<&str> = parties.iter().map(|party| &*party.unit).collect();
    let mut shown: Vec<String> = units.iter().take(3).map(|unit| unit.to_string()).collect();
    shown.extend((units.len() > 3).then(|| format!("{} more", units.len() - 3)));
    format!(
        "{} {}",
        and_list(shown),
        if units.len() == 1 { singular } else { plural }
    )
    .trim_end()
    .into()
}

impl<'a> Scope<'a> {
    pub fn of_link(scene: &'a Scene<'a>, link: &'a Link, side: Side) -> Self {
        let taken = link.inputs.taken(scene.units, side);
        let left_out = link
            .inputs
            .on_demand
            .iter()
            .filter(|unit| !taken.contains(unit));
        let mut members: Vec<_> = taken
            .iter()
            .map(|unit| (*unit, Standing::LinkedIn))
            .collect();
        members.extend(left_out.map(|unit| (*unit, Standing::LeftOut)));
        // Device code never crosses a shared library's edge.
        for library in link
            .inputs
            .libraries
            .iter()
            .map(|index| &scene.links[*index])
            .filter(|_| side == Side::Host)
        {
            members.extend(
                library
                    .inputs
                    .taken(scene.units, side)
                    .into_iter()
                    .map(|unit| (unit, Standing::InLibrary(library))),
            );
        }
        members.retain(|(unit, _)| side == Side::Host || !scene.units[*unit].links_device_alone);
        Self::new(scene, Some(link), side, members)
    }

    /// The device sides of all units, for the failures of those that were linked alone.
    pub fn of_lone_devices(scene: &'a Scene<'a>) -> Self {
        Self::new(
            scene,
            None,
            Side::Device,
            (0..scene.units.len())
                .map(|unit| (unit, Standing::LinkedIn))
                .collect(),
        )
    }

    fn new(
        scene: &'a Scene<'a>,
        link: Option<&'a Link>,
        side: Side,
        members: Vec<(usize, Standing<'a>)>,
    ) -> Self {
        let part = |(unit, standing): (usize, _)| {
            let unit = &scene.units[unit];
            Some(Part {
                unit,
                facts: on(&unit.facts, side)?,
                standing,
            })
        };
        let parts: Vec<Part> = members.into_iter().filter_map(part).collect();
        let (mut needers, mut definers) =
            (BTreeMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (index, part) in parts.iter().enumerate() {
            let evidence = &part.facts.evidence;
            let can_need = !matches!(part.standing, Standing::LeftOut)
                && (link.is_some() || part.unit.failure.is_some());
            for (raw, _) in evidence.module.needed().filter(|_| can_need) {
                needers.entry(raw.as_str()).or_default().push(index);
            }
            let held = evidence
                .module
                .symbols
                .iter()
                .filter(|(_, entry)| entry.linkage != Linkage::Undefined);
            let written = evidence
                .outline
                .symbols
                .iter()
                .filter(|(_, declared)| declared.definition < Definition::None);
            for raw in held.map(|(raw, _)| raw).chain(written.map(|(raw, _)| raw)) {
                let known = definers.entry(raw.as_str()).or_default();
                if known.last() != Some(&index) {
                    known.push(index);
                }
            }
        }
        Self {
            scene,
            link,
            side,
            parts,
            needers,
            definers,
        }
    }

    pub fn needed(&self) -> impl Iterator<Item = &'a str> {
        self.needers.keys().copied()
    }

    /// In name order.
    pub fn defined(&self, wanted: impl Fn(&str) -> bool) -> Vec<&'a str> {
        let mut all: Vec<_> = self
            .definers
            .keys()
            .copied()
            .filter(|raw| wanted(raw))
            .collect();
        all.sort_unstable();
        all
    }

    pub fn needers(&self, raw: &str) -> impl Iterator<Item = &Part<'a>> {
        self.needers
            .get(raw)
            .into_iter()
            .flatten()
            .map(|index| &self.parts[*index])
    }

    pub fn definers(&self, raw: &str) -> impl Iterator<Item = &Part<'a>> {
        self.definers
            .get(raw)
            .into_iter()
            .flatten()
            .map(|index| &self.parts[*index])
    }

    pub fn defined_as(&self, raw: &str, definition: Definition) -> Vec<&Part<'a>> {
        self.definers(raw)
            .filter(|part| part.facts.definition(raw) == definition)
            .collect()
    }

    /// The other defined symbols whose names end as this one's does.
    pub fn namesakes(&self, raw: &str) -> Vec<&'a str> {
        let name = names::source_name(raw);
        let last = names::last_part(&name);
        // Demangling every name of a large link would take long, and most cannot match.
        let word = names::identifiers(last)
            .next()
            .filter(|word| *word != "operator")
            .unwrap_or_default();
        self.defined(|other| {
            other != raw
                && other.contains(word)
                && names::last_part(&names::source_name(other)) == last
        })
    }

    pub fn failure(&self) -> Option<&'a Failure> {
        match self.link.map(|link| &link.fate) {
            Some(LinkResult::Failed(failure)) => Some(failure),
            _ => None,
        }
    }

    /// Whether the linker, the check after it or the loader called this symbol undefined.
    pub fn is_refused(&self, raw: &str) -> bool {
        let alone = self
            .needers(raw)
            .filter(|_| self.link.is_none())
            .filter_map(|part| part.unit.failure.as_ref());
        let mut printed = self
            .failure()
            .into_iter()
            .chain(alone)
            .flat_map(|failure| &failure.undefined);
        printed.any(|printed| names_symbol(printed, raw))
    }

    /// Whether a unit needs this symbol and does not get it.
    pub fn is_missing(&self, raw: &str) -> bool {
        let is_offered = || self.definers(raw).any(|part| part.offers(raw));
        match self.link.map(|link| &link.fate) {
            None => self.is_refused(raw),
            Some(LinkResult::Linked) => false,
            Some(LinkResult::Failed(_)) => !is_offered() && self.is_refused(raw),
            Some(LinkResult::Untried { .. }) => {
                self.needers(raw).any(Part::is_linked_in)
                    && !is_offered()
                    && !names::is_standard(raw)
                    && !(self.scene.is_supplied)(raw)
            }
        }
    }

    /// Whether a library that nobody named could still supply anything.
    pub fn is_open(&self) -> bool {
        matches!(
            self.link.map(|link| &link.fate),
            Some(LinkResult::Untried { complete: false })
        )
    }

    /// Whether a warning about this unit's definition would be the user's to act on.
    pub fn is_own(&self, part: &Part, raw: &str) -> bool {
        !names::is_special(raw) && !names::is_standard(raw) && (self.scene.is_own)(part.facts, raw)
    }

    /// A finding with those who need the symbol filled in.
    pub fn finding(&self, kind: FindingKind, raw: &str) -> Finding {
        let needed_by = self.needers(raw).map(|part| part.needing(raw)).collect();
        Finding {
            needed_by,
            ..finding(kind, raw, self.side, self.link)
        }
    }
}
