//! The cell that is most like another and ends the other way, and what differs between the two.

use std::collections::BTreeSet;

use itertools::izip;
use serde::Serialize;

use super::Subject;
use crate::{
    model::{
        Cell, CellId, Outcome, Run, StepLog, SymbolRecord, ToolchainRecord,
        text::{count, shell_line},
    },
    report::grid::distinct,
    store::change::subject,
};

/// How much is wrong with a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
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
    izip!(CellId::AXES, a.parts(), b.parts())
        .filter(|(_, a, b)| a != b)
        .collect()
}

/// The cells of the case that do better than `cell`, or worse if nothing is wrong with it. The nearest
/// comes first: another version of the compiler says most, then other flags, then another spelling.
pub fn ranked<'a>(run: &Run, cell: &Cell, among: &[&'a Run]) -> Vec<(&'a Run, &'a Cell)> {
    if !cell.outcome.is_observed() {
        return Vec::new();
    }
    let case = &cell.id.case;
    let mut found = Vec::new();
    for &other_run in among {
        // Once the sources differ, the cells say nothing about each other.
        if case_digest(other_run, case) != case_digest(run, case) {
            continue;
        }
        for other in &other_run.cells {
            if other.id.case == *case && other.id != cell.id && ends_the_other_way(cell, other) {
                found.push((other_run, other));
            }
        }
    }
    found.sort_by_cached_key(|(other_run, other)| {
        Remoteness::between(run, &cell.id, other_run, &other.id)
    });
    found
}

fn case_digest<'a>(run: &'a Run, case: &str) -> Option<&'a str> {
    Some(&run.cases.get(case)?.digest)
}

fn ends_the_other_way(cell: &Cell, other: &Cell) -> bool {
    let works = other.outcome == Outcome::Ok;
    match Impact::of(cell) {
        Impact::None => Impact::of(other) == Impact::Harm,
        Impact::Latent => works && Impact::of(other) == Impact::None,
        Impact::Harm => works && Impact::of(other) != Impact::Harm,
    }
}

/// How unlike two cells are. An earlier field weighs more than all those after it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Remoteness {
    axes: usize,
    other_family: bool,
    other_variant: bool,
    profile_names: usize,
    major_versions: u64,
    /// -O0 differs from the other levels in nearly everything.
    unoptimised: bool,
}

impl Remoteness {
    fn between(run: &Run, id: &CellId, other_run: &Run, other: &CellId) -> Self {
        let unrecorded = ToolchainRecord::default();
        let compiler = run.toolchains.get(&id.toolchain).unwrap_or(&unrecorded);
        let other_compiler = other_run
            .toolchains
            .get(&other.toolchain)
            .unwrap_or(&unrecorded);
        let major = compiler.major_version().unwrap_or(0);
        let profiles: BTreeSet<&str> = id.profile.split('+').collect();
        let other_profiles: BTreeSet<&str> = other.profile.split('+').collect();
        Self {
            axes: axes(id, other).len(),
            other_family: other_compiler.family != compiler.family,
            other_variant: other.variant != id.variant,
            profile_names: profiles.symmetric_difference(&other_profiles).count(),
            major_versions: other_compiler.major_version().unwrap_or(0).abs_diff(major),
            unoptimised: other_profiles.contains("O0"),
        }
    }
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
        Self {
            id: other.cell.id.clone(),
            run: other.run.id.clone(),
            outcome: other.cell.outcome,
            differs: differing_inputs(own, other),
            effects: differing_fates(own, other.cell),
        }
    }
}

fn differing_inputs(own: Subject, other: Subject) -> Vec<String> {
    let mut differs = Vec::new();
    for (axis, from, to) in axes(&own.cell.id, &other.cell.id) {
        if axis == "toolchain" {
            let (old, new) = (own.compiler(), other.compiler());
            differs.push(format!("toolchain {from} ({old}) -> {to} ({new})"));
        } else {
            differs.push(format!("{axis} {from} -> {to}"));
        }
    }
    let (from, to) = (flags_only_in(own, other), flags_only_in(other, own));
    if from != to {
        differs.push(format!("flags {from} -> {to}"));
    }
    differs
}

fn differing_fates(own: Subject, other: &Cell) -> Vec<String> {
    let mut effects = Vec::new();
    for record in own.records() {
        let Some(twin) = counterpart(record, other) else {
            continue;
        };
        let (from, to) = (fate(record), fate(twin));
        if from != to {
            effects.push(format!("{}: {from} -> {to}", subject(record)));
        }
    }
    effects
}

/// The same function in another cell, where a variant or a compiler may have mangled it otherwise.
pub fn counterpart<'a>(record: &SymbolRecord, cell: &'a Cell) -> Option<&'a SymbolRecord> {
    let mut here = cell
        .symbols
        .iter()
        .filter(|other| other.place == record.place && other.side == record.side);
    if let Some(same) = here.clone().find(|other| other.name == record.name) {
        return Some(same);
    }
    here.find(|other| other.display == record.display)
}

fn fate(record: &SymbolRecord) -> String {
    let mut fate = format!("{}, {}", record.linkage, record.inlining);
    if record.place.is_unit()
        && let Some(left @ 1..) = record.calls_left
    {
        fate += &format!(" ({} left)", count(left as usize, "call"));
    }
    fate
}

fn flags_only_in(cell: Subject, other: Subject) -> String {
    let theirs = flags(other, cell);
    let mut only = flags(cell, other);
    only.retain(|flag| !theirs.contains(flag));
    if only.is_empty() {
        return "nothing".into();
    }
    shell_line(only)
}

/// The options of the steps that both cells reached.
fn flags<'a>(of: Subject<'a>, beside: Subject) -> Vec<&'a str> {
    let mut words = Vec::new();
    for step in of.steps() {
        if step.driver.is_some() && reached(beside, step) {
            words.extend(step.argv.iter().map(String::as_str));
        }
    }
    words.retain(|word| word.starts_with('-'));
    distinct(words)
}

fn reached(cell: Subject, step: &StepLog) -> bool {
    cell.steps()
        .any(|own| own.role == step.role && own.subject == step.subject)
}
