//! The cells of one invocation.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cell, CellId, GridPlace, ToolchainRecord};

/// The newest format of `run.json`.
pub const FORMAT: u32 = 1;

super::words! {
    /// The command that made a run.
    pub enum RunKind { Run, Nightly, Try }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub format: u32,
    /// The version of linkfarm that made it.
    pub linkfarm: String,
    /// The start in UTC and a random tag: `20261225T021500Z-3fa9`.
    pub id: String,
    pub kind: RunKind,
    /// False if it was interrupted, passed its deadline, or has a cell with a failed gap.
    pub complete: bool,
    /// True if it came to its end, and only a failed gap keeps it from being complete.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub finished_with_gaps: bool,
    /// The start, in RFC 3339 form with fractions of a second. It orders runs.
    #[serde(default)]
    pub started: String,
    #[serde(default)]
    pub seconds: f64,
    #[serde(default)]
    pub selection: Selection,
    /// Warnings that belong at the top of every report.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
    /// Cells that `nightly` built twice, with two different results. The first is the one recorded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<CellId>,
    pub toolchains: BTreeMap<String, ToolchainRecord>,
    #[serde(default)]
    pub cases: BTreeMap<String, CaseRecord>,
    /// By case, variant, toolchain and profile, each in the order in which it was asked for.
    pub cells: Vec<Cell>,
}

impl Run {
    /// Whether it came to its end, with or without gaps.
    pub fn is_finished(&self) -> bool {
        self.complete || self.finished_with_gaps
    }

    pub fn case_digest(&self, case: &str) -> Option<&str> {
        Some(&self.cases.get(case)?.digest)
    }

    /// Sets `complete` too, which also depends on the cells.
    pub fn set_finished(&mut self, is_finished: bool) {
        let has_failed_gap = self.cells.iter().any(Cell::has_failed_gap);
        self.complete = is_finished && !has_failed_gap;
        self.finished_with_gaps = is_finished && has_failed_gap;
    }
}

/// What was asked for. An empty list leaves that choice to the matrix and the cases.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Selection {
    /// Cell globs. A folder on the command line stands here as its case's name.
    pub cells: Vec<String>,
    pub toolchains: Vec<String>,
    pub variants: Vec<String>,
    pub profiles: Vec<String>,
    /// `I/N`, for one part of a sharded run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<String>,
}

impl Selection {
    /// Whether this is the whole matrix.
    pub fn is_full(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CaseRecord {
    pub title: Option<String>,
    pub about: Option<String>,
    pub references: Vec<String>,
    /// Of the sources and of everything in `case.toml` that can change a cell.
    pub digest: String,
    /// Toolchains that compile single units in every cell.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unit_toolchains: Vec<String>,
    /// Which axes explain each kind of failure, as sentences.
    pub explanation: Vec<String>,
    /// Variants that were `ok` with no finding and no gap in every cell of this run that a toolchain supports.
    pub safe_variants: Vec<String>,
    /// The symbols that the case is about, as records display them. A cell's marks come from these alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub under_test: Option<BTreeSet<String>>,
    /// For each variant that has a specifier, what the compiler saw: `static inline` where the source
    /// says `static LF_INLINE`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub spellings: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grid: Option<GridPlace>,
}
