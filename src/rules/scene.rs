//! What the rules look at: units, and the links that join them. A cell, a set of inspected files and a
//! scanned project are all told in these terms.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::{
    facts::{Failure, ObservedUnit, UnitFacts},
    model::Side,
};

pub struct Scene<'a> {
    pub units: &'a [ObservedUnit],
    pub links: &'a [Link],
    /// Whether a symbol is the user's own, as opposed to one from a system header. Nobody can act on a
    /// warning about the latter.
    pub is_own: &'a dyn Fn(&UnitFacts, &str) -> bool,
    /// Whether something outside the scene supplies a name. It is asked only about untried links.
    pub is_supplied: &'a dyn Fn(&str) -> bool,
    /// Whether a word is known to name a namespace. A mangled name does not tell one from a class.
    pub is_namespace: &'a dyn Fn(&str) -> bool,
}

#[derive(Clone)]
pub struct Link {
    /// `None` where the units are only pooled, and may not belong to one program.
    pub name: Option<String>,
    pub inputs: Inputs,
    /// Of the output, at most one for each side.
    pub facts: Vec<UnitFacts>,
    pub fate: LinkResult,
}

#[derive(Clone, Default)]
pub struct Inputs {
    /// The units that are linked in, by their place in the scene.
    pub units: Vec<usize>,
    /// Archive members and bitcode libraries: linked in if something needs them.
    pub on_demand: Vec<usize>,
    /// The earlier links that are this one's shared libraries, directly or not.
    pub libraries: Vec<usize>,
}

#[derive(Clone)]
pub enum LinkResult {
    Linked,
    /// The linker, the check after it or the loader refused it.
    Failed(Failure),
    /// Nobody ran the link. If it is `complete`, what the scene does not define is missing.
    /// Otherwise only what is wrong whatever else gets linked is reported.
    Untried {
        complete: bool,
    },
}

pub fn on(facts: &[UnitFacts], side: Side) -> Option<&UnitFacts> {
    facts.iter().find(|facts| facts.side == side)
}

impl Inputs {
    /// The units whose code is in the output, in scene order.
    pub fn taken(&self, units: &[ObservedUnit], side: Side) -> BTreeSet<usize> {
        let mut taken: BTreeSet<usize> = self.units.iter().copied().collect();
        // A device link takes every member of an archive.
        if side == Side::Device {
            taken.extend(&self.on_demand);
            return taken;
        }
        let symbols = |unit: usize| {
            on(&units[unit].facts, side)
                .into_iter()
                .flat_map(|facts| &facts.evidence.module.symbols)
        };
        let globals = |unit| {
            symbols(unit)
                .filter(|(_, entry)| entry.linkage.is_global())
                .map(|(raw, _)| raw.as_str())
        };
        let offered: HashMap<&str, usize> = self
            .on_demand
            .iter()
            .rev()
            .flat_map(|&unit| globals(unit).map(move |raw| (raw, unit)))
            .collect();
        if offered.is_empty() {
            return taken;
        }
        let mut defined: HashSet<&str> =
            self.units.iter().flat_map(|&unit| globals(unit)).collect();
        let needs = |unit| {
            symbols(unit)
                .filter(|(_, entry)| entry.is_needed())
                .map(|(raw, _)| raw.as_str())
        };
        // The start-up code needs `main`.
        let mut pending: Vec<&str> = self
            .units
            .iter()
            .flat_map(|&unit| needs(unit))
            .chain(["main"])
            .collect();
        while let Some(raw) = pending.pop() {
            if let Some(&unit) = offered.get(raw).filter(|_| !defined.contains(raw)) {
                taken.insert(unit);
                defined.extend(globals(unit));
                pending.extend(needs(unit));
            }
        }
        taken
    }
}
