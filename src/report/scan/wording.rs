//! The sentences and groups that every form of a scan's report shares.

use std::collections::HashSet;

use itertools::Itertools;
use serde::Serialize;

use super::{Difference, Found, Scan};
use crate::{
    input::project::LinkInformation,
    model::{
        Gap, Location,
        text::{and_list, count},
    },
    report::{cell_summary::Severity, gaps, grid::grouped},
};

impl Found {
    /// Where to look first: the definition that is at fault, or else a use.
    pub(super) fn place(&self) -> Option<&Location> {
        let sites = self
            .finding
            .defined_by
            .iter()
            .chain(&self.finding.needed_by);
        sites
            .filter_map(|site| site.location.as_ref())
            .find_or_first(|at| at.is_own())
    }

    /// `latent on gcc-11, happened on gcc-12`
    pub(super) fn harms(&self) -> String {
        let toolchains = self.toolchains.iter();
        grouped(toolchains.map(|(name, harm)| (harm.to_string(), name)))
            .into_iter()
            .map(|(harm, names)| format!("{harm} on {}", and_list(names)))
            .join("; ")
    }
}

impl Difference {
    pub(super) fn name(&self) -> String {
        self.side.of(&self.display)
    }

    pub(super) fn cells(&self, toolchains: &[String]) -> Vec<String> {
        let mut cells = Vec::new();
        for toolchain in toolchains {
            match self.fates.get(toolchain) {
                Some(Some(linkage)) => cells.push(linkage.to_string()),
                _ => cells.push("absent".into()),
            }
        }
        cells
    }
}

/// Units that failed for one reason.
#[derive(Serialize)]
pub(super) struct FailureGroup<'a> {
    pub reason: String,
    pub units: Vec<&'a str>,
    pub output: &'a str,
}

impl Scan {
    pub(super) fn headline(&self) -> (Severity, String) {
        let units = count(self.units.total, "unit");
        let failed = self.shortfall();
        let noun = if self.baselined.is_empty() {
            "finding"
        } else {
            "new finding"
        };
        if self.findings.is_empty() {
            if self.gaps.is_empty() {
                return (Severity::Good, format!("No {noun}s in {units}"));
            }
            if self.complete {
                let gaps = gaps::tally(&self.gaps);
                return (
                    Severity::Partial,
                    format!("No {noun}s in {units}, with {gaps}"),
                );
            }
            let text = format!("The scan of {units} is incomplete: {failed}");
            return (Severity::Unsure, text);
        }
        let latent = self
            .findings
            .iter()
            .filter(|found| found.finding.latent)
            .count();
        let mut text = count(self.findings.len(), noun);
        if latent > 0 {
            text += &format!(" ({latent} latent)");
        }
        text += &format!(" in {units}");
        if !self.complete {
            text += &format!(", and the scan is incomplete: {failed}");
        } else if !self.gaps.is_empty() {
            text += &format!(", with {}", gaps::tally(&self.gaps));
        }
        if latent == self.findings.len() {
            return (Severity::Warn, text);
        }
        (Severity::Bad, text)
    }

    /// Why it is incomplete.
    pub fn shortfall(&self) -> String {
        if self.units.failed > 0 {
            return format!("{} did not compile", count(self.units.failed, "unit"));
        }
        let failed = self.gaps.iter().filter(|gap| gap.failed);
        format!("{} could not be made", count(failed.count(), "check"))
    }

    /// The units that did not compile have a list of their own.
    pub(super) fn other_gaps(&self) -> impl Iterator<Item = &Gap> {
        let failed: HashSet<&String> = self.failures.iter().map(|failed| &failed.unit).collect();
        let gaps = self.gaps.iter();
        gaps.filter(move |gap| gap.check != Gap::COMPILE || !failed.contains(&gap.place))
    }

    /// What was scanned, and with what.
    pub(super) fn summary(&self) -> String {
        let mut parts = Vec::new();
        let compiled = self.units.compiled;
        let compiles_from_scratch = self.units.total * self.compared.len().max(1);
        if self.failures.is_empty() && compiled < compiles_from_scratch {
            parts.push(format!("{compiled} compiled, the rest from the cache"));
        }
        if !self.toolchains.is_empty() {
            let compilers = self
                .toolchains
                .iter()
                .map(|(name, record)| format!("{name} ({})", record.label()));
            parts.push(format!("with {}", and_list(compilers)));
        }
        let consulted = "outside the selection read to check findings";
        let teller = match self.link_information {
            LinkInformation::Cmake => "from CMake",
            LinkInformation::Ninja => "from Ninja",
            LinkInformation::Recorded | LinkInformation::None => "from recorded links",
        };
        for (number, noun, what) in [
            (self.targets.len(), "target", teller),
            (self.units.consulted, "unit", consulted),
            (self.skipped.len(), "file", "in other languages left out"),
            (self.baselined.len(), "finding", "in the baseline"),
            (self.suppressed.len(), "finding", "suppressed"),
        ] {
            if number > 0 {
                parts.push(format!("{} {what}", count(number, noun)));
            }
        }
        parts.join("; ")
    }

    pub(super) fn remarks(&self) -> Vec<String> {
        let doubt = match (self.complete, self.units.failed) {
            (true, _) => "",
            (false, 0) => " in what could be checked",
            (false, _) => " in the units that compiled",
        };
        let mut remarks = self.notes.clone();
        for unused in &self.unused_suppressions {
            let place = format!("{}:{}", unused.file.display(), unused.line);
            remarks.push(format!(
                "{place}: this suppression is unused, as it matches no finding{doubt} ({})",
                unused.reason
            ));
        }
        remarks
    }

    pub(super) fn failure_groups(&self) -> Vec<FailureGroup<'_>> {
        let mut keyed = Vec::new();
        for failed in &self.failures {
            let reason = match &failed.toolchain {
                Some(toolchain) => format!("on {toolchain}: {}", failed.reason),
                None => failed.reason.clone(),
            };
            keyed.push((reason, failed));
        }
        let mut groups = Vec::new();
        for (reason, failures) in grouped(keyed) {
            groups.push(FailureGroup {
                reason,
                units: failures.iter().map(|failed| failed.unit.as_str()).collect(),
                output: &failures[0].output,
            });
        }
        groups
    }

    /// The flags of each reason.
    pub(super) fn dropped(&self) -> Vec<(String, String)> {
        let mut keyed = Vec::new();
        for dropped in &self.dropped_flags {
            let reason = match &dropped.toolchain {
                Some(toolchain) => format!("{toolchain} refuses it"),
                None => dropped.reason.into(),
            };
            keyed.push((reason, dropped.flag.as_str()));
        }
        let groups = grouped(keyed).into_iter();
        groups
            .map(|(reason, flags)| (reason, flags.join(" ")))
            .collect()
    }
}
