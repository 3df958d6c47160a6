//! What became of the units and links of a program.

use std::sync::Arc;

use super::{Failure, UnitFacts};
use crate::model::{Copies, Gap, Program, Side, UnitId};

/// A program with all that is known about it. `units` and `links` run parallel to the program's.
#[derive(Default)]
pub struct Observation {
    pub program: Arc<Program>,
    pub units: Vec<ObservedUnit>,
    pub links: Vec<ObservedLink>,
    /// Whether programs were run, and all passed.
    pub has_worked: bool,
}

#[derive(Clone)]
pub struct ObservedUnit {
    pub name: String,
    /// At most one for each side, and none if the unit was not read.
    pub facts: Vec<UnitFacts>,
    pub failure: Option<Failure>,
    /// HIP without rdc: the compile linked the device code, with no other unit's.
    pub links_device_alone: bool,
    /// Of its host side, if they were read to be compared with another unit's.
    pub copies: Option<Arc<Copies>>,
    /// What was not read of it. The conductor reports these.
    pub gaps: Vec<Gap>,
}

pub struct ObservedLink {
    /// Of the output, at most one for each side.
    pub facts: Vec<UnitFacts>,
    pub result: LinkResult,
    /// What was not read of it or not done with it, apart from its opaque items.
    pub gaps: Vec<Gap>,
}

pub enum LinkResult {
    Linked,
    /// The linker, the check after it or the loader refused it.
    Failed(Failure),
    /// Nobody ran the link, so the resolver has the last word.
    Untried {
        /// The units that share a program with this library and that its own link does not see.
        /// A library may leave a definition to them.
        companions: Vec<UnitId>,
    },
}

impl Observation {
    /// Those that its units and links hold.
    pub fn gaps(&self) -> impl Iterator<Item = &Gap> {
        let of_units = self.units.iter().flat_map(|unit| &unit.gaps);
        of_units.chain(self.links.iter().flat_map(|link| &link.gaps))
    }
}

impl ObservedUnit {
    pub fn unread(name: &str) -> Self {
        Self {
            name: name.into(),
            facts: Vec::new(),
            failure: None,
            links_device_alone: false,
            copies: None,
            gaps: Vec::new(),
        }
    }

    pub fn on(&self, side: Side) -> Option<&UnitFacts> {
        self.facts.iter().find(|facts| facts.side == side)
    }
}

impl ObservedLink {
    pub fn untried(companions: Vec<UnitId>) -> Self {
        Self {
            facts: Vec::new(),
            result: LinkResult::Untried { companions },
            gaps: Vec::new(),
        }
    }

    pub fn on(&self, side: Side) -> Option<&UnitFacts> {
        self.facts.iter().find(|facts| facts.side == side)
    }

    pub fn failure(&self) -> Option<&Failure> {
        match &self.result {
            LinkResult::Failed(failure) => Some(failure),
            LinkResult::Linked | LinkResult::Untried { .. } => None,
        }
    }
}
