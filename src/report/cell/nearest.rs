//! The cell that is most like another and ends the other way, and what differs between the two.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Subject;
use crate::{
    model::{
        Cell, CellId, Outcome, Place, Run, SymbolRecord,
        text::{count, shell_line},
        version_numbers,
    },
    report::grid::distinct,
    store::change::subject,
};

/// From least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    None,
    Latent,
    /// The cell fails, or has a finding that did harm.
    Harm,
}

impl Impact {
    pub fn of(cell: &Cell) -> Self {
        if cell.outcome.is_failure() || cell.findings.iter().any(|finding| !finding.latent) {
            Self::Harm
        } else if cell.findings.is_empty() {
            Self::None
        } else {
            Self::Latent
        }
    }
}

/// The axes on which two cells of a case differ, each with both names.
pub fn axes<'a>(a: &'a CellId, b: &'a CellId) -> Vec<(&'static str, &'a str, &'a str)> {
    let pairs = ["case", "variant", "toolchain", "profile"]
        .into_iter()
        .zip(a.parts())
        .zip(b.parts());
    pairs
        .map(|((axis, a), b)| (axis, a, b))
        .filter(|(_, a, b)| a != b)
        .collect()
}

/// The cells of the case that do better than `cell`, or worse if nothing is wrong with it. The nearest
/// comes first: another version of the compiler says most, then other flags, then another spelling.
pub fn ranked<'a>(run: &Run, cell: &Cell, among: &[&'a Run]) -> Vec<(&'a Run, &'a Cell)> {
    let digest = |run: &Run| run.cases.get(&cell.id.case).map(|case| case.digest.clone());
    let contrasts = |other: &Cell| match Impact::of(cell) {
        Impact::None => Impact::of(other) == Impact::Harm,
        own => other.outcome == Outcome::Ok && Impact::of(other) < own,
    };
    let compiler = |run: &Run, cell: &Cell| {
        let record = run.toolchains.get(&cell.id.toolchain);
        let major = record.and_then(|record| version_numbers(&record.version).first().copied());
        (record.and_then(|record| record.family), major.unwrap_or(0))
    };
    let parts = |id: &CellId| {
        id.profile
            .split('+')
            .map(String::from)
            .collect::<BTreeSet<_>>()
    };
    let (family, major) = compiler(run, cell);
    let mut found: Vec<(&Run, &Cell)> = among
        .iter()
        .filter(|other| cell.outcome.is_observed() && digest(other) == digest(run))
        .flat_map(|run| run.cells.iter().map(move |other| (*run, other)))
        .filter(|(_, other)| {
            other.id.case == cell.id.case && other.id != cell.id && contrasts(other)
        })
        .collect();
    found.sort_by_cached_key(|(run, other)| {
        let (other_family, other_major) = compiler(run, other);
        (
            axes(&cell.id, &other.id).len(),
            other_family != family,
            other.id.variant != cell.id.variant,
            parts(&cell.id)
                .symmetric_difference(&parts(&other.id))
                .count(),
            other_major.abs_diff(major),
            // -O0 differs from the other levels in nearly everything.
            parts(&other.id).contains("O0"),
        )
    });
    found
}

#[derive(Serialize)]
pub struct Contrast {
    pub id: CellId,
    pub run: String,
    pub outcome: Outcome,
    /// What went in differently, from the subject to this cell.
    pub differs: Vec<String>,
    /// What came out differently.
    pub effects: Vec<String>,
}

impl Contrast {
    pub fn between(own: Subject, other: Subject) -> Self {
        let named = |(axis, from, to)| match axis {
            "toolchain" => format!(
                "toolchain {from} ({}) -> {to} ({})",
                own.compiler(),
                other.compiler()
            ),
            _ => format!("{axis} {from} -> {to}"),
        };
        let mut differs: Vec<String> = axes(&own.cell.id, &other.cell.id)
            .into_iter()
            .map(named)
            .collect();
        let only_in = |a, b| {
            let theirs = flags(b, a);
            let only: Vec<_> = flags(a, b)
                .into_iter()
                .filter(|flag| !theirs.contains(flag))
                .collect();
            if only.is_empty() {
                "nothing".into()
            } else {
                shell_line(only)
            }
        };
        let (from, to) = (only_in(own, other), only_in(other, own));
        differs.extend((from != to).then(|| format!("flags {from} -> {to}")));
        let effects = own.records().into_iter().filter_map(|record| {
            let twin = counterpart(record, other.cell)?;
            let (from, to) = (fate(record), fate(twin));
            (from != to).then(|| format!("{}: {from} -> {to}", subject(record)))
        });
        Self {
            id: other.cell.id.clone(),
            run: other.run.id.clone(),
            outcome: other.cell.outcome,
            differs,
            effects: effects.collect(),
        }
    }
}

/// The same function in another cell, where a variant or a compiler may have mangled it otherwise.
pub fn counterpart<'a>(record: &SymbolRecord, cell: &'a Cell) -> Option<&'a SymbolRecord> {
    let here = || {
        cell.symbols
            .iter()
            .filter(|other| other.place == record.place && other.side == record.side)
    };
    here()
        .find(|other| other.name == record.name)
        .or_else(|| here().find(|o| o.display == record.display))
}

fn fate(record: &SymbolRecord) -> String {
    let left = record
        .calls_left
        .filter(|left| *left > 0 && matches!(record.place, Place::Unit(_)));
    let left = left
        .map(|left| format!(" ({} left)", count(left as usize, "call")))
        .unwrap_or_default();
    format!("{}, {}{left}", record.linkage, record.inlining)
}

/// The options of the steps that both cells reached.
fn flags<'a>(of: Subject<'a>, beside: Subject) -> Vec<&'a str> {
    let shared = of.steps().filter(|step| {
        step.driver.is_some()
            && beside
                .steps()
                .any(|other| (other.role, &other.subject) == (step.role, &step.subject))
    });
    distinct(
        shared
            .flat_map(|step| &step.argv)
            .map(String::as_str)
            .filter(|word| word.starts_with('-')),
    )
}
