//! Writes the fewest rules of `expect.toml` that describe a set of cells, for `accept`.

mod columns;
mod search;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use self::columns::Columns;
use self::search::Search;
use super::verdict::{Corrections, applying, corrections, has_outgrown, judge, known_bug};
use crate::model::{Cell, CellId, FindingKind, Outcome, Rule, ToolchainRecord, Verdict};

/// What a rule says of its cells.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Statement {
    pub outcome: Outcome,
    pub findings: BTreeSet<FindingKind>,
    /// Whether an earlier rule's `known_bug` no longer describes them.
    pub ends_bug: bool,
    /// Overrides earlier symbol rules that no longer hold.
    pub symbols: Corrections,
}

impl Statement {
    /// A later rule overrides the outcome and the findings, but lets the rest through.
    fn outlasts_later_rules(&self) -> bool {
        self.ends_bug || !self.symbols.is_empty()
    }
}

/// An empty list matches all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewRule {
    pub variants: Vec<String>,
    pub columns: Columns,
    pub profiles: Vec<String>,
    pub statement: Statement,
}

/// The cells of one case.
pub struct AcceptInput<'a> {
    /// Observed cells, which the rules must make `expected`.
    pub cells: &'a [&'a Cell],
    /// Cells that no new rule may match.
    pub others: &'a [CellId],
    /// The rules that the new ones follow.
    pub kept: &'a [Rule],
    pub toolchains: &'a BTreeMap<String, ToolchainRecord>,
    /// Whether to spend more rules, so as to name families and versions rather than toolchains.
    pub by_version: bool,
}

/// Whether `rules` hold for the cell as they are, and no newer kind of finding is left to take in.
pub fn is_met(cell: &Cell, rules: &[Rule], toolchains: &BTreeMap<String, ToolchainRecord>) -> bool {
    let version = version(&cell.id, toolchains);
    holds(cell, rules, version) && !has_outgrown(cell, &applying(rules, &cell.id, version))
}

pub fn version<'a>(id: &CellId, toolchains: &'a BTreeMap<String, ToolchainRecord>) -> &'a str {
    toolchains
        .get(&id.toolchain)
        .map_or("", |record| &record.version)
}

fn holds(cell: &Cell, rules: &[Rule], version: &str) -> bool {
    matches!(
        verdict(cell, rules, version),
        Verdict::Expected | Verdict::KnownBug
    )
}

fn verdict(cell: &Cell, rules: &[Rule], version: &str) -> Verdict {
    let mut cell = cell.clone();
    judge(&mut cell, rules, version);
    cell.verdict
}

impl AcceptInput<'_> {
    /// The rules to add after the kept ones.
    pub fn new_rules(&self) -> Vec<NewRule> {
        Search::new(self).shortest_list()
    }

    fn statement(&self, cell: &Cell) -> Statement {
        let version = version(&cell.id, self.toolchains);
        let bug = known_bug(&applying(self.kept, &cell.id, version));
        Statement {
            outcome: cell.outcome,
            findings: cell.findings.iter().map(|finding| finding.kind).collect(),
            ends_bug: bug.is_some() && !holds(cell, self.kept, version),
            symbols: corrections(cell, self.kept, version),
        }
    }
}
