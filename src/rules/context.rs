//! All that the rules may look at.

use std::{cell::OnceCell, collections::HashMap};

use crate::{
    binary::names,
    facts::{Observation, UnitFacts},
    link::Resolver,
    model::{Location, Side, UnitId},
};

/// Who wrote a definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    User,
    /// A system header, which the user cannot change.
    System,
    Unknown,
}

impl Origin {
    pub fn of(location: &Location) -> Self {
        if location.is_own() {
            Self::User
        } else {
            Self::System
        }
    }
}

/// What only a program's source files can tell.
pub trait Sources {
    fn origin(&self, unit: UnitId, facts: &UnitFacts, raw: &str) -> Origin;

    /// Whether a word is known to name a namespace. A mangled name does not tell one from a class.
    fn is_namespace(&self, word: &str) -> bool;
}

pub(super) struct Context<'a> {
    pub observed: &'a Observation,
    pub sources: &'a dyn Sources,
    pub resolver: Resolver<'a>,
    holders: OnceCell<HashMap<&'a str, Vec<UnitId>>>,
}

impl<'a> Context<'a> {
    pub fn new(observed: &'a Observation, sources: &'a dyn Sources) -> Self {
        Self {
            observed,
            sources,
            resolver: Resolver::new(&observed.program, observed),
            holders: OnceCell::new(),
        }
    }

    /// Whether a warning about this unit's definition would be the user's to act on.
    pub fn is_own(&self, unit: UnitId, facts: &UnitFacts, raw: &str) -> bool {
        !names::is_special(raw)
            && !names::is_standard(raw)
            && self.sources.origin(unit, facts, raw) == Origin::User
    }

    /// The units of the whole program whose host code holds a global definition of a name.
    pub fn holders(&self, raw: &str) -> &[UnitId] {
        let holders = self.holders.get_or_init(|| index_holders(self.observed));
        holders.get(raw).map_or(&[], Vec::as_slice)
    }
}

fn index_holders(observed: &Observation) -> HashMap<&str, Vec<UnitId>> {
    let mut holders: HashMap<&str, Vec<UnitId>> = HashMap::new();
    for (id, unit) in observed.units.iter().enumerate() {
        let Some(facts) = unit.on(Side::Host) else {
            continue;
        };
        for (raw, symbol) in &facts.evidence.module.symbols {
            if symbol.linkage.is_global() {
                holders.entry(raw).or_default().push(id);
            }
        }
    }
    holders
}
