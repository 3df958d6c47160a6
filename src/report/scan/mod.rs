//! The result of a scan. Each file beside this one gives it another form.

mod comparison;
mod destinations;
mod markdown;
mod page;
mod sarif;
pub mod terminal;
mod wording;

use std::{collections::BTreeMap, path::Path};

use serde::Serialize;

pub use self::{
    comparison::{Comparison, FindingChange, FindingShift},
    destinations::Destinations,
};
use crate::{
    input::project::{
        LinkInformation,
        gate::{Baseline, Suppression},
    },
    model::{
        Finding, FindingKind, Fixes, Gap, Inventory, Linkage, Location, Side, SymbolRecord,
        ToolchainRecord,
    },
};

/// What `--json` prints.
#[derive(Serialize, Default)]
pub struct Scan {
    format: u32,
    linkfarm: &'static str,
    /// Where relative paths start.
    root: String,
    /// The build folder or the database that was read.
    pub build: String,
    pub complete: bool,
    pub link_information: LinkInformation,
    pub targets: Vec<String>,
    pub units: Units,
    pub toolchains: BTreeMap<String, ToolchainRecord>,
    /// Those that fail the scan.
    pub findings: Vec<Found>,
    baselined: Vec<Found>,
    suppressed: Vec<Found>,
    unused_suppressions: Vec<Suppression>,
    pub symbols: Vec<Record>,
    /// The toolchains of `differences`, in order.
    pub compared: Vec<String>,
    pub differences: Vec<Difference>,
    pub failures: Vec<Failed>,
    pub gaps: Vec<Gap>,
    /// Sources in other languages.
    pub skipped: Vec<String>,
    pub dropped_flags: Vec<Dropped>,
    pub notes: Vec<String>,
    /// Since an earlier scan, and from each toolchain to the next.
    pub changed: Vec<Comparison>,
    /// By toolchain, what a later scan is compared with.
    pub inventories: BTreeMap<String, Inventory>,
    /// Only with `--fix`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixes: Option<Fixes>,
}

#[derive(Serialize, Default)]
pub struct Units {
    pub total: usize,
    pub failed: usize,
    /// How many the cache did not have, summed over the toolchains.
    pub compiled: usize,
    /// Outside the selection, and read to check a finding.
    pub consulted: usize,
}

#[derive(Serialize)]
pub struct Found {
    #[serde(flatten)]
    pub finding: Finding,
    pub fingerprint: String,
    /// The replayed toolchains that show it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub toolchains: BTreeMap<String, Harm>,
    /// Why it is suppressed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Serialize, Clone, Copy, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Harm {
    Latent,
    Happened,
}

impl Harm {
    pub fn of(finding: &Finding) -> Self {
        if finding.latent {
            Self::Latent
        } else {
            Self::Happened
        }
    }
}

#[derive(Serialize)]
pub struct Record {
    #[serde(flatten)]
    pub record: SymbolRecord,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toolchain: Option<String>,
}

#[derive(Serialize)]
pub struct Difference {
    pub symbol: String,
    pub source_name: String,
    pub display: String,
    pub side: Side,
    pub defined_at: Option<Location>,
    pub finding: Option<FindingKind>,
    /// By toolchain, the best that any unit's output holds. Null where no unit defines this name.
    pub fates: BTreeMap<String, Option<Linkage>>,
}

#[derive(Serialize)]
pub struct Failed {
    pub unit: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toolchain: Option<String>,
    pub reason: String,
    pub output: String,
}

#[derive(Serialize)]
pub struct Dropped {
    pub flag: String,
    /// Null for a flag that no scan passes on.
    pub toolchain: Option<String>,
    pub reason: &'static str,
}

impl Scan {
    pub fn new(root: &Path) -> Self {
        Self {
            format: 1,
            linkfarm: env!("CARGO_PKG_VERSION"),
            root: root.to_string_lossy().into(),
            ..Self::default()
        }
    }

    /// Sets aside the findings that a suppression or the baseline covers.
    pub fn gate(&mut self, baseline: &Baseline, suppressions: Vec<Suppression>) {
        let is_unused = |suppression: &&Suppression| {
            !self
                .findings
                .iter()
                .any(|found| suppression.covers(&found.finding))
        };
        self.unused_suppressions = suppressions.iter().filter(is_unused).cloned().collect();
        for mut found in std::mem::take(&mut self.findings) {
            found.reason = suppressions
                .iter()
                .find(|s| s.covers(&found.finding))
                .map(|s| s.reason.clone());
            match found.reason {
                Some(_) => self.suppressed.push(found),
                None if baseline.covers(&found.finding) => self.baselined.push(found),
                None => self.findings.push(found),
            }
        }
    }
}
