//! What changed in a cell since an earlier run, and why.

mod gone;
mod observation;
mod project;
mod shift;
mod symbols;
#[cfg(test)]
pub mod tests;
mod toolchain;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    gone::{Defaults, Reach},
    observation::{Sight, observation_digest, subject},
    project::ProjectChange,
    shift::{Shift, SymbolChange},
    symbols::SymbolChanges,
    toolchain::ToolchainChange,
};
use crate::model::{Cell, CellId, FORMAT, Outcome, Release, Run, Verdict, words};

words! {
    /// How a cell differs from its newest earlier determinate observation. The worst comes first.
    pub enum Change {
        /// `ok` became a failure, a finding appeared, or a function that was inlined has calls left.
        Regressed,
        /// A failure became `ok`, or a finding went away.
        Improved,
        /// Any other difference, such as a linkage, or a call that is now inlined.
        Changed,
        New,
        /// The selection would have held it, and it is no longer defined.
        Gone,
        Same,
    }
}

words! {
    /// What differed in what went into a cell.
    pub enum Cause {
        Toolchain,
        Case,
        Flags,
        Linkfarm,
        /// Nothing that went in differs, or two builds in one night disagreed.
        Flaky,
        /// A project's own files, or the commands of its build.
        Sources,
    }
}

/// One cell that is not the same as before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CellChange {
    pub id: CellId,
    pub change: Change,
    /// Empty for a cell that is new or gone.
    pub cause: Vec<Cause>,
    /// The run of the earlier observation. Null for a new cell.
    pub since: Option<String>,
    pub old_outcome: Option<Outcome>,
    /// Null for a cell that is gone.
    pub new_outcome: Option<Outcome>,
    pub verdict: Option<Verdict>,
    /// The version of the cell's compiler, then and now.
    pub old_version: Option<String>,
    pub new_version: Option<String>,
    /// The source names of the symbols that differ, those with a finding first.
    pub symbols: Vec<String>,
    /// Each difference as a line, such as `ensure(Buf*, int) in owner.cpp: linkage comdat -> discarded`.
    pub details: Vec<String>,
    /// The functions that were inlined and now have calls left, of which no rule has taken note.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost_inlining: Vec<String>,
    /// For a project's cell: its commits, and what changed in its symbols, ranked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<ProjectChange>,
}

impl CellChange {
    /// A cell that has no earlier observation.
    pub fn new(run: &Run, cell: &Cell) -> Self {
        Self {
            new_outcome: Some(cell.outcome),
            verdict: Some(cell.verdict),
            new_version: version(run, cell),
            ..Self::bare(&cell.id, Change::New)
        }
    }

    pub fn gone(id: &CellId, since: &str, outcome: Outcome) -> Self {
        Self {
            since: Some(since.into()),
            old_outcome: Some(outcome),
            ..Self::bare(id, Change::Gone)
        }
    }

    /// How one cell differs between two runs, if it does. Neither side may be indeterminate.
    pub fn between((old_run, old): (&Run, &Cell), (new_run, new): (&Run, &Cell)) -> Option<Self> {
        let cause = causes((old_run, old), (new_run, new));
        let upgrade = observation::Upgrade {
            from: Release::of_version(&old_run.linkfarm),
            is_only_cause: cause == [Cause::Linkfarm],
        };
        let mut difference = observation::difference(old, new, upgrade);
        let project = ProjectChange::between(old, new);
        if let Some(project) = &project {
            difference = project.add_to(difference);
        }
        let mut difference = difference?;
        if cause.contains(&Cause::Sources)
            && let Some(commits) = project.as_ref().and_then(ProjectChange::commits)
        {
            // A change of outcome stays the first detail.
            let at = usize::from(old.outcome != new.outcome);
            difference.details.insert(at, commits);
        }
        let mut lost_inlining = difference.lost_inlining;
        lost_inlining.retain(|function| !new.allowed_calls.contains(function));
        Some(Self {
            lost_inlining,
            change: difference.change,
            cause,
            since: Some(old_run.id.clone()),
            old_outcome: Some(old.outcome),
            old_version: version(old_run, old),
            symbols: difference.symbols,
            details: difference.details,
            project,
            ..Self::new(new_run, new)
        })
    }

    fn bare(id: &CellId, change: Change) -> Self {
        Self {
            id: id.clone(),
            change,
            cause: Vec::new(),
            since: None,
            old_outcome: None,
            new_outcome: None,
            verdict: None,
            old_version: None,
            new_version: None,
            symbols: Vec::new(),
            details: Vec::new(),
            lost_inlining: Vec::new(),
            project: None,
        }
    }

    /// Whether it regressed, and no rule says that it should be as it is now.
    pub fn is_unexpected_regression(&self) -> bool {
        let is_as_expected = matches!(self.verdict, Some(Verdict::Expected | Verdict::KnownBug));
        let repeats_a_kind = self.project.as_ref().is_some_and(|it| it.repeats_a_kind);
        let escapes_rules = repeats_a_kind || !self.lost_inlining.is_empty();
        self.change == Change::Regressed && (!is_as_expected || escapes_rules)
    }
}

fn version(run: &Run, cell: &Cell) -> Option<String> {
    run.toolchains
        .get(&cell.id.toolchain)
        .map(|record| record.version.clone())
        .filter(|text| !text.is_empty())
}

fn causes((old_run, old): (&Run, &Cell), (new_run, new): (&Run, &Cell)) -> Vec<Cause> {
    if new_run.flaky.contains(&new.id) {
        return vec![Cause::Flaky];
    }
    let mut causes = Vec::new();
    if !ToolchainChange::behind(old_run, new_run, &new.id).is_empty() {
        causes.push(Cause::Toolchain);
    }
    if old_run.case_digest(&new.id.case) != new_run.case_digest(&new.id.case) {
        causes.push(Cause::Case);
    }
    if old.flags_digest != new.flags_digest {
        causes.push(Cause::Flags);
    }
    if old_run.linkfarm != new_run.linkfarm {
        causes.push(Cause::Linkfarm);
    }
    if project::sources_differ(old, new, causes.is_empty()) {
        causes.push(Cause::Sources);
    }
    if causes.is_empty() {
        causes.push(Cause::Flaky);
    }
    causes
}

/// What one run changed. This is what `diff --json` prints.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    pub format: u32,
    pub run: String,
    /// Every cell that is not `same`, the worst first.
    pub changes: Vec<CellChange>,
    /// Every toolchain that changed, also where no cell did.
    pub toolchains: BTreeSet<ToolchainChange>,
    /// How the sources differ where the cause is `case`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    /// How many cells are the same.
    pub same: usize,
    /// How many cells are indeterminate or have a failed gap on one side alone, and so were not compared.
    pub indeterminate: usize,
}

/// How the files of a case differ from those of an earlier run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Edit {
    pub case: String,
    pub since: String,
    /// For each file, a line with its name and then its hunks in the unified format.
    pub diff: Vec<String>,
}

/// Cells of one case that changed in the same way, over the same symbol, for the same cause.
pub struct Group<'a> {
    pub change: Change,
    pub case: &'a str,
    /// `None` where only the outcome differs.
    pub symbol: Option<&'a str>,
    pub cause: &'a [Cause],
    pub cells: Vec<&'a CellChange>,
}

fn is_indeterminate(cell: &Cell) -> bool {
    cell.outcome == Outcome::Indeterminate
}

impl Changes {
    pub fn none(run: &str) -> Self {
        Self {
            format: FORMAT,
            run: run.into(),
            ..Self::default()
        }
    }

    /// Compares two runs directly, whatever lies between them.
    pub fn between(old: &Run, new: &Run) -> Self {
        let mut earlier: BTreeMap<&CellId, &Cell> =
            old.cells.iter().map(|cell| (&cell.id, cell)).collect();
        let mut changes = Self::none(&new.id);
        for cell in &new.cells {
            let before = earlier.remove(&cell.id);
            if is_indeterminate(cell) || before.is_some_and(is_indeterminate) {
                changes.indeterminate += 1;
                continue;
            }
            match before {
                Some(before) if Sight::between(before, cell) != Sight::Comparable => {
                    changes.indeterminate += 1;
                }
                Some(before) => changes.compare((old, before), (new, cell)),
                None => changes.changes.push(CellChange::new(new, cell)),
            }
        }
        let (reach, defaults) = (Reach::of(new), Defaults::of(&old.selection));
        for cell in earlier.into_values() {
            if !is_indeterminate(cell) && reach.would_hold(&cell.id, defaults) {
                let change = CellChange::gone(&cell.id, &old.id, cell.outcome);
                changes.changes.push(change);
            }
        }
        for (name, record) in &new.toolchains {
            if let Some(before) = old.toolchains.get(name) {
                let upgrade = ToolchainChange::upgrade(name, before, record);
                changes.toolchains.extend(upgrade);
            }
        }
        changes.sort();
        changes
    }

    /// Counts the cell as the same, or adds its change with the toolchains behind that.
    pub fn compare(&mut self, old: (&Run, &Cell), new: (&Run, &Cell)) {
        match CellChange::between(old, new) {
            Some(change) => {
                self.toolchains
                    .extend(ToolchainChange::behind(old.0, new.0, &change.id));
                self.changes.push(change);
            }
            None => self.same += 1,
        }
    }

    pub fn sort(&mut self) {
        self.changes
            .sort_by(|a, b| (a.change, &a.id).cmp(&(b.change, &b.id)));
    }

    /// How many cells have each kind of change. A kind that none has is left out.
    pub fn counts(&self) -> BTreeMap<Change, usize> {
        let mut counts = BTreeMap::new();
        if self.same > 0 {
            counts.insert(Change::Same, self.same);
        }
        for cell in &self.changes {
            *counts.entry(cell.change).or_default() += 1;
        }
        counts
    }

    /// The changes by kind, case, symbol and cause, the worst first.
    pub fn groups(&self) -> Vec<Group<'_>> {
        let mut groups: BTreeMap<_, Vec<&CellChange>> = BTreeMap::new();
        for cell in &self.changes {
            let symbol = cell.symbols.first().map(String::as_str);
            groups
                .entry((cell.change, cell.id.case.as_str(), symbol, &cell.cause[..]))
                .or_default()
                .push(cell);
        }
        let mut all = Vec::new();
        for ((change, case, symbol, cause), cells) in groups {
            all.push(Group {
                change,
                case,
                symbol,
                cause,
                cells,
            });
        }
        all
    }
}
