//! What became of the units and links of a program.

use super::{Failure, UnitFacts};
use crate::model::Side;

#[derive(Clone)]
pub struct ObservedUnit {
    pub name: String,
    /// At most one for each side.
    pub facts: Vec<UnitFacts>,
    pub failure: Option<Failure>,
    /// HIP without rdc: the compile linked the device code, with no other unit's.
    pub links_device_alone: bool,
}

impl ObservedUnit {
    pub fn on(&self, side: Side) -> Option<&UnitFacts> {
        self.facts.iter().find(|facts| facts.side == side)
    }
}
