//! One of several even parts of a selection.

use std::{cmp::Reverse, collections::BTreeMap, fmt, str::FromStr};

use super::{Error, Selected, bounds::SHARDS};
use crate::model::{Case, Language};

/// Part `index` of `count`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parts = text
            .split_once('/')
            .and_then(|(i, n)| Some((i.parse().ok()?, n.parse().ok()?)));
        match parts {
            Some((index, count)) if 1 <= index && index <= count && count <= SHARDS => {
                Ok(Self { index, count })
            }
            _ => Err(Error::request(format!(
                "`{text}` is not a shard: write I/N, such as 2/4, with I from 1 to N and N up to {SHARDS}"
            ))),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// What one cell costs, in compiles of a small C unit. Headers make the difference.
pub fn cost(case: &Case) -> u64 {
    let units = case.units.iter().map(|unit| match unit.language {
        Language::C => 1,
        Language::Cxx | Language::Cl => 2,
        Language::Hip => 20,
    });
    units.sum::<u64>() + case.targets.len() as u64
}

impl Selected {
    /// Keeps one shard's cells, which may be none. Every machine with the same selection cuts it alike.
    pub fn shard(&mut self, shard: Shard) {
        let owners = self.owners(shard.count);
        let mut owners = owners.into_iter();
        self.cells.retain(|_| owners.next() == Some(shard.index));
        self.selection.shard = Some(shard.to_string());
    }

    /// The shard of each cell, when there are `count`.
    pub fn owners(&self, count: usize) -> Vec<usize> {
        let costs: BTreeMap<&String, u64> = self
            .cases
            .iter()
            .map(|case| (&case.name, cost(case)))
            .collect();
        // The cells of one case and toolchain share steps.
        let mut groups: BTreeMap<(&String, &String), u64> = BTreeMap::new();
        for cell in &self.cells {
            *groups.entry((&cell.case, &cell.toolchain)).or_default() +=
                costs.get(&cell.case).unwrap_or(&1);
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|(_, cost)| Reverse(*cost));
        // Each toolchain's work is spread by itself: what a toolchain cannot build costs nothing,
        // and that is not known until it is probed.
        let mut loads: BTreeMap<&String, Vec<u64>> = BTreeMap::new();
        let mut totals = vec![0; count];
        let mut owners = BTreeMap::new();
        for (group @ (_, toolchain), cost) in groups {
            let load = loads.entry(toolchain).or_insert_with(|| vec![0; count]);
            let lightest = (0..count)
                .min_by_key(|&shard| (load[shard], totals[shard]))
                .unwrap_or_default();
            load[lightest] += cost;
            totals[lightest] += cost;
            owners.insert(group, lightest + 1);
        }
        self.cells
            .iter()
            .map(|cell| owners[&(&cell.case, &cell.toolchain)])
            .collect()
    }
}
