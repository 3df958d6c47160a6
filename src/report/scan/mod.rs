//! The result of a scan, and its forms for people and for other programs.

pub mod markdown;
pub mod sarif;
pub mod terminal;

use std::{collections::BTreeMap, path::Path};

use serde::Serialize;

use super::{Result, glance::Tone, grid::grouped, html};
use crate::{
    model::{
        Finding, FindingKind, Linkage, Location, Side, SymbolRecord, ToolchainRecord,
        text::{and_list, count},
    },
    project::gate::{Baseline, Suppression},
};

/// What `--json` prints.
#[derive(Serialize, Default)]
pub struct Scan {
    format: u32,
    linkfarm: &'static str,
    /// Where relative paths start.
    root: String,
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
    /// Sources in other languages.
    pub skipped: Vec<String>,
    pub dropped_flags: Vec<Dropped>,
    pub notes: Vec<String>,
}

#[derive(Serialize, Default, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum LinkInformation {
    #[default]
    None,
    Cmake,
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

impl From<bool> for Harm {
    fn from(latent: bool) -> Self {
        if latent { Self::Latent } else { Self::Happened }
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

impl Found {
    /// Where to look first: the definition that is at fault, or else a use.
    fn place(&self) -> Option<&Location> {
        let Finding { defined_by, needed_by, .. } = &self.finding;
        let mut all = defined_by.iter().chain(needed_by).filter_map(|party| party.location.as_ref());
        all.clone().find(|at| !at.file.starts_with('/')).or(all.next())
    }

    /// `latent on gcc-11, happened on gcc-12`
    fn harms(&self) -> String {
        let by_harm = grouped(self.toolchains.iter().map(|(name, harm)| (harm.to_string(), name)));
        by_harm
            .into_iter()
            .map(|(harm, names)| format!("{harm} on {}", and_list(names)))
            .collect::<Vec<_>>()
            .join("; ")
    }
}

impl Difference {
    fn name(&self) -> String {
        if self.side == Side::Device { format!("{} (device)", self.display) } else { self.display.clone() }
    }

    fn cells(&self, toolchains: &[String]) -> Vec<String> {
        let cell = |name| {
            self.fates.get(name).copied().flatten().map_or("absent".into(), |linkage| linkage.to_string())
        };
        toolchains.iter().map(cell).collect()
    }
}

/// Units that failed for one reason.
#[derive(Serialize)]
struct Trouble<'a> {
    reason: String,
    units: Vec<&'a str>,
    output: &'a str,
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
            !self.findings.iter().any(|found| suppression.covers(&found.finding))
        };
        self.unused_suppressions = suppressions.iter().filter(is_unused).cloned().collect();
        for mut found in std::mem::take(&mut self.findings) {
            found.reason = suppressions.iter().find(|s| s.covers(&found.finding)).map(|s| s.reason.clone());
            match found.reason {
                Some(_) => self.suppressed.push(found),
                None if baseline.covers(&found.finding) => self.baselined.push(found),
                None => self.findings.push(found),
            }
        }
    }

    fn headline(&self) -> (Tone, String) {
        let latent = self.findings.iter().filter(|found| found.finding.latent).count();
        let noun = if self.baselined.is_empty() { "finding" } else { "new finding" };
        let (units, found) = (count(self.units.total, "unit"), count(self.findings.len(), noun));
        let mut text = match latent {
            _ if self.findings.is_empty() && !self.complete => format!("The scan of {units} is incomplete"),
            _ if self.findings.is_empty() => format!("No {noun}s in {units}"),
            0 => format!("{found} in {units}"),
            _ => format!("{found} ({latent} latent) in {units}"),
        };
        if !self.complete {
            let joint = if self.findings.is_empty() { ":" } else { ", and the scan is incomplete:" };
            text += &format!("{joint} {} did not compile", count(self.units.failed, "unit"));
        }
        let tone = match self.findings.len() {
            0 if self.complete => Tone::Good,
            0 => Tone::Unsure,
            all if all == latent => Tone::Warn,
            _ => Tone::Bad,
        };
        (tone, text)
    }

    /// What was scanned, and with what.
    fn summary(&self) -> String {
        let compilers = self.toolchains.iter().map(|(name, record)| format!("{name} ({})", record.label()));
        let mut parts = vec![format!("{} compiled, the rest unchanged", self.units.compiled)];
        if self.units.compiled >= self.units.total * self.compared.len().max(1) || !self.complete {
            parts.clear();
        }
        let mut add = |n: usize, text: String| parts.extend((n > 0).then_some(text));
        add(self.toolchains.len(), format!("with {}", and_list(compilers)));
        add(self.targets.len(), format!("{} from CMake", count(self.targets.len(), "target")));
        add(
            self.units.consulted,
            format!("{} outside the selection read to check findings", count(self.units.consulted, "unit")),
        );
        add(self.skipped.len(), format!("{} in other languages left out", count(self.skipped.len(), "file")));
        add(self.baselined.len(), format!("{} in the baseline", count(self.baselined.len(), "finding")));
        add(self.suppressed.len(), format!("{} suppressed", count(self.suppressed.len(), "finding")));
        parts.join("; ")
    }

    fn remarks(&self) -> Vec<String> {
        let doubt = if self.complete { "" } else { " in the units that compiled" };
        let unused = self.unused_suppressions.iter().map(|Suppression { file, line, reason, .. }| {
            format!(
                "{}:{line}: this suppression is unused, as it matches no finding{doubt} ({reason})",
                file.display()
            )
        });
        self.notes.iter().cloned().chain(unused).collect()
    }

    fn troubles(&self) -> Vec<Trouble<'_>> {
        let reason = |failed: &Failed| match &failed.toolchain {
            Some(toolchain) => format!("on {toolchain}: {}", failed.reason),
            None => failed.reason.clone(),
        };
        let by_reason = grouped(self.failures.iter().map(|failed| (reason(failed), failed)));
        by_reason
            .into_iter()
            .map(|(reason, all)| Trouble {
                reason,
                units: all.iter().map(|f| &*f.unit).collect(),
                output: &all[0].output,
            })
            .collect()
    }

    /// The flags of each reason.
    fn dropped(&self) -> Vec<(String, String)> {
        let reason = |dropped: &Dropped| match &dropped.toolchain {
            Some(toolchain) => format!("{toolchain} refuses it"),
            None => dropped.reason.into(),
        };
        let by_reason = grouped(self.dropped_flags.iter().map(|dropped| (reason(dropped), &*dropped.flag)));
        by_reason.into_iter().map(|(reason, flags)| (reason, flags.join(" "))).collect()
    }

    pub fn html(&self) -> Result<String> {
        let (tone, headline) = self.headline();
        let cards = |all: &[Found]| -> Vec<_> {
            all.iter().map(|found| serde_json::json!({ "finding": found, "harms": found.harms(), "reason": found.reason })).collect()
        };
        let rows = self.differences.iter().map(|row| {
            let at = row.defined_at.as_ref().map(Location::to_string);
            serde_json::json!({ "name": row.name(), "at": at, "finding": row.finding, "cells": row.cells(&self.compared) })
        });
        let values = serde_json::json!({
            "root": self.root, "headline": headline, "tone": tone, "sign": super::glossary::sign(tone),
            "summary": self.summary(), "remarks": self.remarks(), "findings": cards(&self.findings),
            "aside": [["In the baseline", cards(&self.baselined)], ["Suppressed", cards(&self.suppressed)]],
            "troubles": self.troubles(), "compared": self.compared, "rows": rows.collect::<Vec<_>>(),
            "discarded": super::glossary::linkage(Linkage::Discarded), "dropped": self.dropped(),
        });
        html::standalone(include_str!("page.html"), &values)
    }
}
