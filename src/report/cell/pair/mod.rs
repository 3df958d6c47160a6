//! Why two cells differ: what went in, what came out, the inliner's margin in each, and what flips it.

#[cfg(test)]
mod tests;
mod text;

use std::collections::HashSet;

use serde::Serialize;

pub use self::text::render;
use super::{
    Subject,
    counterparts::{self, Function},
    distance::Distance,
    nearest,
    side_by_side::Callers,
};
use crate::{
    model::{
        Cell, CellId, FORMAT, Finding, Outcome, SymbolRecord,
        text::{and_list, shortlist},
    },
    report::{glossary, grid::distinct},
    store::change::{ProjectChange, ToolchainChange, subject},
    toolchain::tuning::FlagChange,
};

/// How many files or packages a line names.
const NAMED: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
pub enum Letter {
    A,
    B,
}

/// This is what `why A B --json` prints.
#[derive(Serialize)]
pub struct Comparison {
    pub format: u32,
    pub cells: [Compared; 2],
    /// What went in differently, from A to B.
    pub differs: Vec<String>,
    /// What came out differently.
    pub effects: Vec<String>,
    pub families_differ: bool,
    pub compilers_differ: bool,
    pub sources_differ: bool,
    #[serde(skip)]
    pub gpus_differ: bool,
    /// How many records of functions count their calls in both cells, and how many fail to in one.
    pub compared: usize,
    pub uncounted: usize,
    /// Whether one cell inlines calls to the function that is followed, and the other leaves them.
    pub inlining_differs: bool,
    /// The other functions of which that is true.
    pub also: Vec<String>,
    /// Each search that was made.
    pub flips: Vec<Flip>,
    /// Why the searches did not come to their end.
    pub flips_missing: Option<String>,
    pub callers: Option<Callers>,
    pub callers_missing: Option<String>,
    /// How many builds the margins and the flips took, cached or not.
    pub builds: usize,
    /// For two cells of a project: what changed from A to B in every function and export.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<ProjectChange>,
}

#[derive(Serialize)]
pub struct Compared {
    pub id: CellId,
    pub run: String,
    pub compiler: String,
    pub outcome: Outcome,
    pub reason: Option<String>,
    pub has_failed_gap: bool,
    /// Of the function that is followed.
    pub record: Option<SymbolRecord>,
    pub distances: Vec<Distance>,
    /// Why a distance is missing.
    pub unmeasured: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Among {
    /// Those on the command lines.
    Flags,
    /// What a level or a version of the compiler makes of the optimiser's options.
    Options,
    Passes,
}

/// A search for what makes one cell treat the calls as the other does.
#[derive(Clone, Serialize)]
pub struct Flip {
    pub cell: Letter,
    pub among: Among,
    pub candidates: usize,
    /// None of them can be left out. Empty if nothing was found.
    pub changes: Vec<FlagChange>,
    /// What the cell has for those options, without saying so.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub own_values: Vec<String>,
    /// The pass that the change leaves out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass: Option<String>,
    /// In a build with the changes.
    pub calls_left: Option<u32>,
    /// Whether without the pass the decision turns at the very threshold at which the other cell's does.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub same_margin: bool,
}

impl Flip {
    pub fn none(cell: Letter, among: Among, candidates: usize) -> Self {
        Self {
            cell,
            among,
            candidates,
            changes: Vec::new(),
            own_values: Vec::new(),
            pass: None,
            calls_left: None,
            same_margin: false,
        }
    }

    pub fn is_found(&self) -> bool {
        !self.changes.is_empty()
    }
}

impl Comparison {
    /// What the stored runs tell. `changed_files` are those of the case, where the cells have the same one.
    pub fn between([a, b]: [Subject; 2], changed_files: Vec<String>) -> Self {
        let mut differs = nearest::differing_inputs(a, b);
        differs.extend(changed_toolchain(a, b));
        if !changed_files.is_empty() {
            let files = and_list(shortlist(&changed_files, NAMED));
            differs.push(format!("sources: {files} changed"));
        }
        let (of_a, of_b) = (a.toolchain(), b.toolchain());
        let mut functions = counterparts::in_common(a.cell, b.cell);
        if a.cell.outcome == Outcome::Ok && b.cell.outcome == Outcome::Ok {
            // The targets have the last word on these.
            functions.retain(|both| !both.iter().any(|record| record.deferred));
        }
        let is_counted = |both: &&Function| both.iter().all(|it| it.calls_left.is_some());
        let compared = functions.iter().filter(is_counted).count();
        Self {
            format: FORMAT,
            cells: [a, b].map(Compared::of),
            differs,
            effects: effects(a.cell, b.cell),
            families_differ: of_a.map(|it| it.family) != of_b.map(|it| it.family),
            compilers_differ: of_a.map(|it| &it.identity) != of_b.map(|it| &it.identity),
            sources_differ: a.cell.id.case != b.cell.id.case || !changed_files.is_empty(),
            gpus_differ: false,
            compared,
            uncounted: functions.len() - compared,
            inlining_differs: false,
            also: Vec::new(),
            flips: Vec::new(),
            flips_missing: None,
            callers: None,
            callers_missing: None,
            builds: 0,
            project: None,
        }
    }

    /// The cells must hold their inventories.
    pub fn add_project(&mut self, a: &Cell, b: &Cell) {
        self.project = ProjectChange::between(a, b);
        let (Some(change), Some(of_a), Some(of_b)) = (&self.project, &a.project, &b.project) else {
            return;
        };
        if of_a.sources != of_b.sources {
            self.sources_differ = true;
            let commits = change.commits().map(|commits| format!(", {commits}"));
            self.differs.push(format!(
                "sources: other files or commands{}",
                commits.unwrap_or_default()
            ));
        }
    }

    /// Makes one of `all` the function that the margins and the flips are about.
    pub fn follow(&mut self, function: Function, all: &[Function]) {
        for (cell, record) in self.cells.iter_mut().zip(function) {
            cell.record = Some(record.clone());
            cell.distances = Distance::printed([record]);
        }
        self.inlining_differs = counterparts::differ_in_inlining(&function);
        let differing = all.iter().filter(|it| counterparts::differ_in_inlining(it));
        let others = differing.filter(|[record, _]| record.name != function[0].name);
        self.also = distinct(others.map(|[record, _]| record.display.clone()));
    }

    /// Whether there is a count of calls to search for, and flags that both compilers know.
    pub fn may_flip(&self) -> bool {
        let counts = self.cells.each_ref();
        let [a, b] = counts.map(|cell| cell.record.as_ref()?.calls_left);
        self.inlining_differs && !self.families_differ && a != b
    }
}

impl Compared {
    fn of(subject: Subject) -> Self {
        Self {
            id: subject.cell.id.clone(),
            run: subject.run.id.clone(),
            compiler: subject.compiler(),
            outcome: subject.cell.outcome,
            reason: subject.cell.reason.clone(),
            has_failed_gap: subject.cell.has_failed_gap(),
            record: None,
            distances: Vec::new(),
            unmeasured: None,
        }
    }
}

/// For one name that stood for other compilers or packages in two runs.
fn changed_toolchain(a: Subject, b: Subject) -> Option<String> {
    let name = &a.cell.id.toolchain;
    if *name != b.cell.id.toolchain {
        return None;
    }
    let change = ToolchainChange::between(name, a.toolchain()?, b.toolchain()?)?;
    let mut parts = change.differences();
    if parts.is_empty() {
        parts.push("another build of the same versions".into());
    }
    let parts = shortlist(parts, NAMED).join(", ");
    Some(format!("toolchain {name}: {parts}"))
}

fn effects(a: &Cell, b: &Cell) -> Vec<String> {
    let mut effects = Vec::new();
    if a.outcome != b.outcome {
        effects.push(format!("outcome {} -> {}", a.outcome, b.outcome));
    }
    if !a.outcome.is_observed() || !b.outcome.is_observed() {
        return effects;
    }
    effects.extend(findings_only_in(Letter::A, a, b));
    effects.extend(findings_only_in(Letter::B, b, a));
    let mut records: Vec<&SymbolRecord> = a.symbols.iter().collect();
    let of_b = counterparts::Counterparts::among(b);
    records.sort_by_cached_key(|&record| {
        let only_in_number = of_b
            .of(record)
            .is_some_and(|twin| (twin.linkage, twin.inlining) == (record.linkage, record.inlining));
        (
            only_in_number,
            record.call_sites.is_empty() || record.deferred,
        )
    });
    effects.extend(nearest::differing_fates(records, b));
    effects.extend(records_only_in(Letter::A, a, b));
    effects.extend(records_only_in(Letter::B, b, a));
    effects
}

fn findings_only_in(letter: Letter, cell: &Cell, other: &Cell) -> Vec<String> {
    let title = |finding: &Finding| format!("{}: {}", glossary::label(finding), finding.display);
    let shared: HashSet<String> = other.findings.iter().map(title).collect();
    let own = distinct(cell.findings.iter().map(title)).into_iter();
    own.filter(|title| !shared.contains(title))
        .map(|title| format!("only {letter} has {title}"))
        .collect()
}

/// Of units alone, since a link that fails leaves a target no records.
fn records_only_in(letter: Letter, cell: &Cell, other: &Cell) -> Vec<String> {
    let among = counterparts::Counterparts::among(other);
    let records = cell.symbols.iter().filter(|it| it.place.is_unit());
    records
        .filter(|record| among.of(record).is_none())
        .map(|record| format!("only {letter} has a record of {}", subject(record)))
        .collect()
}
