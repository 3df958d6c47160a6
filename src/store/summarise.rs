//! The fewest rules that describe a set of cells.
//!
//! Later rules override earlier ones, so the list is searched from its end: each rule takes a box of cells
//! that agree, and the rules before it are then free to be wrong about those.

#[cfg(test)]
mod tests;
mod toolchains;

use std::collections::{BTreeMap, BTreeSet};

pub use self::toolchains::Columns;
use super::{
    axis::cover::{PROFILE, Point, Region, Space, TOOLCHAIN, VARIANT, candidates},
    verdict::{Corrections, corrections, judge},
};
use crate::model::{Cell, CellId, FindingKind, Outcome, Rule, ToolchainRecord, Verdict};

/// How many partial lists the search keeps.
const BEAM: usize = 6;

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

/// An empty list matches all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewRule {
    pub variants: Vec<String>,
    pub columns: Columns,
    pub profiles: Vec<String>,
    pub statement: Statement,
}

/// The cells of one case.
pub struct Survey<'a> {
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

/// Whether `rules` hold for the cell as they are.
pub fn is_met(cell: &Cell, rules: &[Rule], toolchains: &BTreeMap<String, ToolchainRecord>) -> bool {
    matches!(
        verdict(cell, rules, version(&cell.id, toolchains)),
        Verdict::Expected | Verdict::KnownBug
    )
}

pub fn version<'a>(id: &CellId, toolchains: &'a BTreeMap<String, ToolchainRecord>) -> &'a str {
    toolchains
        .get(&id.toolchain)
        .map_or("", |record| &record.version)
}

fn verdict(cell: &Cell, rules: &[Rule], version: &str) -> Verdict {
    let mut cell = cell.clone();
    judge(&mut cell, rules, version);
    cell.verdict
}

/// The last rules of a list, the very last first.
#[derive(Clone)]
struct Tail {
    rules: Vec<NewRule>,
    /// For each cell, whether these rules leave it to earlier ones.
    open: Vec<bool>,
    /// The axes and names that the rules spell out.
    length: (usize, usize),
}

struct Search<'a> {
    survey: &'a Survey<'a>,
    /// The cells, then the others.
    space: Space<'a>,
    statements: Vec<Statement>,
    /// Whether the kept rules are wrong or silent about a cell.
    needed: Vec<bool>,
}

impl Survey<'_> {
    pub fn summarise(&self) -> Vec<NewRule> {
        let needed: Vec<bool> = self
            .cells
            .iter()
            .map(|c| !is_met(c, self.kept, self.toolchains))
            .collect();
        let search = Search {
            survey: self,
            space: Space::of(self.cells.iter().map(|cell| &cell.id).chain(self.others)),
            statements: self
                .cells
                .iter()
                .zip(&needed)
                .map(|(cell, &is)| self.statement(cell, is))
                .collect(),
            needed,
        };
        let mut beam = vec![Tail {
            rules: Vec::new(),
            open: vec![true; self.cells.len()],
            length: (0, 0),
        }];
        let mut best: Option<Tail> = None;
        // A rule may be split by family, so a list found later can still be shorter.
        while !beam.is_empty() {
            let (done, open): (Vec<_>, Vec<_>) =
                beam.into_iter().partition(|t| search.left(t).is_empty());
            best = best.into_iter().chain(done).min_by_key(|tail| {
                let base_fails = tail
                    .rules
                    .last()
                    .is_some_and(|rule| rule.statement.outcome != Outcome::Ok);
                (tail.rules.len(), base_fails, tail.length)
            });
            let can_win = |tail: &&Tail| {
                best.as_ref()
                    .is_none_or(|best| tail.rules.len() < best.rules.len())
            };
            beam = open
                .iter()
                .filter(can_win)
                .flat_map(|tail| search.extensions(tail))
                .collect();
            beam.sort_by_cached_key(|tail| {
                let left = search.left(tail);
                let fails = left
                    .keys()
                    .all(|statement| statement.outcome != Outcome::Ok);
                (
                    tail.rules.len() + left.len(),
                    fails,
                    left.values().sum::<usize>(),
                    tail.length,
                )
            });
            let mut seen = BTreeSet::new();
            beam.retain(|tail| seen.len() < BEAM && seen.insert(tail.open.clone()));
        }
        best.map(|tail| tail.rules.into_iter().rev().collect())
            .unwrap_or_default()
    }

    fn statement(&self, cell: &Cell, needed: bool) -> Statement {
        let version = version(&cell.id, self.toolchains);
        let applying = self
            .kept
            .iter()
            .filter(|rule| super::verdict::applies(rule, &cell.id, version));
        let bug = applying
            .filter_map(|rule| rule.known_bug.as_deref())
            .next_back();
        Statement {
            outcome: cell.outcome,
            findings: cell.findings.iter().map(|finding| finding.kind).collect(),
            ends_bug: needed && bug.is_some_and(|text| !text.is_empty()),
            symbols: corrections(cell, self.kept, version),
        }
    }
}

impl Search<'_> {
    /// How many cells still need each statement.
    fn left(&self, tail: &Tail) -> BTreeMap<&Statement, usize> {
        let mut left = BTreeMap::new();
        for at in (0..tail.open.len()).filter(|&at| tail.open[at] && self.needed[at]) {
            *left.entry(&self.statements[at]).or_default() += 1;
        }
        left
    }

    /// `tail` with one more box before it, in every useful way.
    fn extensions(&self, tail: &Tail) -> Vec<Tail> {
        let mut longer = Vec::new();
        for statement in self.left(tail).into_keys() {
            // A later rule overrides the outcome and the findings, but would let these two through.
            let leaks = statement.ends_bug || !statement.symbols.is_empty();
            let (mut wanted, mut barred) = (Vec::new(), Vec::new());
            for (at, point) in self.space.points.iter().enumerate() {
                match self.statements.get(at) {
                    Some(own) if own == statement => {
                        wanted.extend((tail.open[at] && self.needed[at]).then_some(*point));
                    }
                    Some(_) if !tail.open[at] && !leaks => {}
                    _ => barred.push(*point),
                }
            }
            let regions = candidates(&wanted, &barred);
            longer.extend(
                regions
                    .iter()
                    .map(|region| self.extend(tail, statement, region, &wanted, &barred)),
            );
        }
        longer
    }

    fn extend(
        &self,
        tail: &Tail,
        statement: &Statement,
        region: &Region,
        wanted: &[Point],
        barred: &[Point],
    ) -> Tail {
        let mut row = region.clone();
        row.0[TOOLCHAIN] = None;
        let columns_of = |points: &[Point], region: &Region| -> BTreeSet<&str> {
            points
                .iter()
                .filter(|p| region.holds(p))
                .map(|p| self.space.names[TOOLCHAIN][p[TOOLCHAIN]])
                .collect()
        };
        let choice = toolchains::Choice {
            inside: columns_of(wanted, region),
            outside: columns_of(barred, &row),
            records: self.survey.toolchains,
        };
        let names = |axis| {
            self.space
                .taken(region, axis)
                .into_iter()
                .flatten()
                .map(String::from)
                .collect()
        };
        let mut longer = tail.clone();
        for columns in choice.columns(self.survey.by_version).into_iter().rev() {
            let (variants, profiles) = (names(VARIANT), names(PROFILE));
            longer.rules.push(NewRule {
                variants,
                columns,
                profiles,
                statement: statement.clone(),
            });
        }
        for (open, point) in longer.open.iter_mut().zip(&self.space.points) {
            *open &= !(region.holds(point)
                && choice
                    .inside
                    .contains(self.space.names[TOOLCHAIN][point[TOOLCHAIN]]));
        }
        longer.length = (
            tail.length.0 + region.length().0,
            tail.length.1 + region.length().1,
        );
        longer
    }
}
