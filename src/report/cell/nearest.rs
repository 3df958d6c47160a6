//! The cell that is most like another and ends the other way, and what differs between the two.

use std::collections::{BTreeSet, HashMap};

use itertools::izip;
use serde::Serialize;

use super::{Subject, counterparts::Counterparts};
use crate::{
    model::{
        Cell, CellId, Outcome, Role, Run, SymbolRecord, ToolchainRecord,
        text::{count, shell_line},
    },
    report::grid::{distinct, grouped},
    store::change::subject,
    toolchain::flags,
};

/// How much is wrong with a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Impact {
    None,
    Latent,
    /// The cell fails, has a finding that did harm, or has a record that breaks a rule.
    Harm,
}

impl Impact {
    pub fn of(cell: &Cell) -> Self {
        let has_harmful_finding = cell.findings.iter().any(|finding| !finding.latent);
        if cell.outcome.is_failure() || has_harmful_finding || cell.wrong_values().next().is_some()
        {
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
        if other_run.case_digest(case) != run.case_digest(case) {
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

fn ends_the_other_way(cell: &Cell, other: &Cell) -> bool {
    let works = other.outcome == Outcome::Ok;
    match Impact::of(cell) {
        Impact::None => Impact::of(other) == Impact::Harm,
        Impact::Latent => works && Impact::of(other) == Impact::None,
        Impact::Harm => works && Impact::of(other) != Impact::Harm && mends_values(other, cell),
    }
}

/// A cell to which no rule objects may still have the call that `cell` is faulted for.
fn mends_values(other: &Cell, cell: &Cell) -> bool {
    let mut values = cell.wrong_values();
    values.all(|wrong| wrong.value_in(other).as_ref() == Some(&wrong.expected))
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
            effects: differing_fates(own.records(), other.cell),
        }
    }
}

/// Each axis that differs, and then the flags.
pub(super) fn differing_inputs(own: Subject, other: Subject) -> Vec<String> {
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

pub(super) fn differing_fates(own: Vec<&SymbolRecord>, other: &Cell) -> Vec<String> {
    let counterparts = Counterparts::among(other);
    let mut effects = Vec::new();
    for record in own {
        let Some(twin) = counterparts.of(record) else {
            continue;
        };
        // A target's count only adds up those of its units, unless its link inlined.
        let counts =
            record.place.is_unit() || [record, twin].iter().any(|it| !it.call_sites.is_empty());
        let (from, to) = (fate(record, counts), fate(twin, counts));
        if from != to {
            effects.push(format!("{}: {from} -> {to}", subject(record)));
        }
    }
    effects
}

fn fate(record: &SymbolRecord, with_count: bool) -> String {
    let mut fate = format!("{}, {}", record.linkage, record.inlining);
    if with_count && let Some(left @ 1..) = record.calls_left {
        fate += &format!(" ({} left)", count(left as usize, "call"));
    }
    fate
}

/// The options that a step has and its counterpart lacks. Cells with no step in common are compared as wholes.
fn flags_only_in(cell: Subject, other: Subject) -> String {
    let (own, theirs) = (options_by_step(cell), options_by_step(other));
    let by_step: HashMap<_, _> = theirs.iter().cloned().collect();
    let has_common_step = own.iter().any(|(step, _)| by_step.contains_key(step));
    let anywhere = distinct(theirs.iter().flat_map(|(_, options)| options).copied());
    let mut only = Vec::new();
    for (step, options) in own {
        let beside = match by_step.get(&step) {
            Some(beside) => beside,
            None if has_common_step => continue,
            None => &anywhere,
        };
        only.extend(options.into_iter().filter(|it| !beside.contains(it)));
    }
    if only.is_empty() {
        return "nothing".into();
    }
    shell_line(distinct(only).concat())
}

/// The words of each option.
type Options<'a> = Vec<&'a [String]>;

fn options_by_step<'a>(cell: Subject<'a>) -> Vec<((Role, &'a str), Options<'a>)> {
    let mut options = Vec::new();
    for step in cell.steps().filter(|step| step.role != Role::Run) {
        for argument in flags::parse(&step.argv) {
            let is_option = !argument.is_operand() && argument.name != "-o";
            if is_option && (step.driver.is_some() || step.role == Role::Link) {
                options.push(((step.role, &*step.subject), argument.words));
            }
        }
    }
    grouped(options)
}
