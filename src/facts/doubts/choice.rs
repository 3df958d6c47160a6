//! From a doubt to the fewest units that can settle it.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Unit;
use crate::model::{Program, UnitId};

/// How many of a doubt's units are tried as the partner of each other one.
const MOST_PARTNERS: usize = 256;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Choice {
    pub units: BTreeSet<UnitId>,
    /// Those of them that are built for another instruction set than some partner.
    pub with_instructions: BTreeSet<UnitId>,
    /// Raw names that a unit seems to declare with another type than their definition has.
    pub declarations: BTreeSet<(UnitId, String)>,
    /// Whether the budget ran out before the doubts did.
    pub is_cut_short: bool,
}

/// Units, each with a value that is equal for two that see the same thing.
pub type Doubt = Vec<(UnitId, u64)>;

pub struct Chooser<'a> {
    units: &'a [Option<Unit>],
    /// For each unit, one bit for each link that it is within reach of.
    links: Vec<Vec<u64>>,
    pub choice: Choice,
}

impl<'a> Chooser<'a> {
    pub fn new(units: &'a [Option<Unit>], program: &Program) -> Self {
        let mut links = vec![vec![0; program.links.len().div_ceil(64)]; units.len()];
        for link in 0..program.links.len() {
            for part in program.shared_libraries_of(link).into_iter().chain([link]) {
                for unit in program.links[part].units() {
                    links[unit][link / 64] |= 1 << (link % 64);
                }
            }
        }
        Self {
            units,
            links,
            choice: Choice::default(),
        }
    }

    fn has_main(&self, unit: UnitId) -> bool {
        self.units[unit].as_ref().is_some_and(|unit| unit.has_main)
    }

    fn may_meet(&self, one: UnitId, other: UnitId) -> bool {
        let mut both = self.links[one].iter().zip(&self.links[other]);
        !(self.has_main(one) && self.has_main(other)) && both.any(|(a, b)| a & b != 0)
    }

    /// One pair of units for each value that meets another in some link. Those already chosen come first.
    pub fn pairs(&self, mut doubt: Doubt) -> Vec<[UnitId; 2]> {
        if doubt.iter().map(|(_, value)| value).all_equal() {
            return Vec::new();
        }
        doubt.sort_by_key(|(unit, _)| (!self.choice.units.contains(unit), self.has_main(*unit)));
        let mut covered = HashSet::new();
        let mut pairs = Vec::new();
        for &(unit, value) in &doubt {
            if covered.contains(&value) {
                continue;
            }
            let others = doubt.iter().filter(|(_, other)| *other != value);
            let mut partners = others.take(MOST_PARTNERS);
            if let Some((partner, other)) = partners.find(|(it, _)| self.may_meet(unit, *it)) {
                covered.extend([value, *other]);
                pairs.push([unit, *partner]);
            }
        }
        pairs
    }

    /// Says whether any two of the units meet.
    pub fn take(&mut self, doubt: Doubt) -> bool {
        let pairs = self.pairs(doubt);
        self.choice.units.extend(pairs.iter().flatten());
        !pairs.is_empty()
    }

    pub fn take_cheap(&mut self, holders: impl Iterator<Item = UnitId>) {
        let is_cheap = |unit: &UnitId| {
            let unit = self.units[*unit].as_ref();
            unit.is_some_and(|unit| unit.setting.is_cheap)
        };
        self.take(holders.filter(is_cheap).zip(0..).collect());
    }
}
