//! A run's cells arranged as one table for each case, because cases differ in variants and profiles.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::cell_summary::{CellSummary, Mark};
use crate::model::{Cell, Run};

/// How the toolchains compare on one variant and profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Agreement {
    #[default]
    Agree,
    /// The same outcome, with internal, cloned or discarded symbols or failed inlining on only some.
    MarksDiffer,
    OutcomesDiffer,
}

pub struct Entry<'a> {
    pub cell: &'a Cell,
    pub cell_summary: CellSummary,
    /// Always `Agree` for a cell that observed nothing.
    pub agreement: Agreement,
}

/// One case. Each axis is in the run's order.
pub struct Grid<'a> {
    pub case: &'a str,
    pub variants: Vec<&'a str>,
    pub toolchains: Vec<&'a str>,
    pub profiles: Vec<&'a str>,
    pub entries: Vec<Entry<'a>>,
    index: HashMap<[&'a str; 3], usize>,
}

impl<'a> Grid<'a> {
    pub fn all(run: &'a Run) -> Vec<Self> {
        grouped(run.cells.iter().map(|cell| (cell.id.case.as_str(), cell)))
            .into_iter()
            .map(|(case, cells)| Self::new(case, &cells))
            .collect()
    }

    fn new(case: &'a str, cells: &[&'a Cell]) -> Self {
        let mut entries: Vec<_> = cells
            .iter()
            .map(|cell| Entry {
                cell,
                cell_summary: CellSummary::of(cell),
                agreement: Agreement::Agree,
            })
            .collect();
        let observed = cells
            .iter()
            .enumerate()
            .filter(|(_, cell)| cell.outcome.is_observed());
        for (_, peers) in
            grouped(observed.map(|(at, cell)| ((&cell.id.variant, &cell.id.profile), at)))
        {
            let agreement = compare(&peers.iter().map(|at| &entries[*at]).collect::<Vec<_>>());
            for at in peers {
                entries[at].agreement = agreement;
            }
        }
        let axis = |part: usize| distinct(cells.iter().map(|cell| cell.id.parts()[part]));
        let key = |cell: &'a Cell| [&*cell.id.variant, &*cell.id.toolchain, &*cell.id.profile];
        Self {
            case,
            variants: axis(1),
            toolchains: axis(2),
            profiles: axis(3),
            entries,
            index: cells
                .iter()
                .enumerate()
                .map(|(at, cell)| (key(cell), at))
                .collect(),
        }
    }

    pub fn get(
        &self,
        variant: &'a str,
        toolchain: &'a str,
        profile: &'a str,
    ) -> Option<&Entry<'a>> {
        self.index
            .get(&[variant, toolchain, profile])
            .map(|at| &self.entries[*at])
    }

    /// One variant and profile across the toolchains.
    pub fn across(&self, variant: &'a str, profile: &'a str) -> Vec<Option<&Entry<'a>>> {
        self.toolchains
            .iter()
            .map(|toolchain| self.get(variant, toolchain, profile))
            .collect()
    }
}

/// The agreement of a row of [`Grid::across`].
pub fn agreement(row: &[Option<&Entry>]) -> Agreement {
    row.iter()
        .flatten()
        .map(|entry| entry.agreement)
        .find(|a| *a != Agreement::Agree)
        .unwrap_or_default()
}

fn compare(peers: &[&Entry]) -> Agreement {
    if peers
        .iter()
        .map(|entry| entry.cell.outcome)
        .collect::<BTreeSet<_>>()
        .len()
        > 1
    {
        return Agreement::OutcomesDiffer;
    }
    // Missing evidence is no disagreement.
    let known = peers
        .iter()
        .filter(|entry| !entry.cell_summary.has(Mark::Unknown));
    let compared = [
        Mark::Internal,
        Mark::LocalClone,
        Mark::Discarded,
        Mark::FailedInlining,
    ];
    let shapes: BTreeSet<_> = known
        .map(|entry| compared.map(|mark| entry.cell_summary.has(mark)))
        .collect();
    if shapes.len() > 1 {
        Agreement::MarksDiffer
    } else {
        Agreement::Agree
    }
}

/// Each item once, in order of first appearance.
pub fn distinct<T: Eq + std::hash::Hash + Clone>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items
        .into_iter()
        .filter(|item| seen.insert(item.clone()))
        .collect()
}

/// The values of each key, with the keys in order of first appearance.
pub fn grouped<K: Eq + std::hash::Hash + Clone, V>(
    pairs: impl IntoIterator<Item = (K, V)>,
) -> Vec<(K, Vec<V>)> {
    let mut places = HashMap::new();
    let mut groups: Vec<(K, Vec<V>)> = Vec::new();
    for (key, value) in pairs {
        let at = *places.entry(key.clone()).or_insert_with(|| {
            groups.push((key, Vec::new()));
            groups.len() - 1
        });
        groups[at].1.push(value);
    }
    groups
}

/// The run's toolchains in column order, then those that only compile single units.
pub fn toolchains(run: &Run) -> Vec<&str> {
    let columns = run.cells.iter().map(|cell| cell.id.toolchain.as_str());
    distinct(columns.chain(run.toolchains.keys().map(String::as_str)))
}
