//! The sentences and groups that every form of a scan's report shares.

use serde::Serialize;

use super::{Difference, Dropped, Failed, Found, Scan};
use crate::{
    input::project::gate::Suppression,
    model::{
        Finding, Location, Side,
        text::{and_list, count},
    },
    report::{cell_summary::Severity, grid::grouped},
};

impl Found {
    /// Where to look first: the definition that is at fault, or else a use.
    pub(super) fn place(&self) -> Option<&Location> {
        let Finding {
            defined_by,
            needed_by,
            ..
        } = &self.finding;
        let mut all = defined_by
            .iter()
            .chain(needed_by)
            .filter_map(|party| party.location.as_ref());
        all.clone().find(|at| at.is_own()).or(all.next())
    }

    /// `latent on gcc-11, happened on gcc-12`
    pub(super) fn harms(&self) -> String {
        let by_harm = grouped(
            self.toolchains
                .iter()
                .map(|(name, harm)| (harm.to_string(), name)),
        );
        by_harm
            .into_iter()
            .map(|(harm, names)| format!("{harm} on {}", and_list(names)))
            .collect::<Vec<_>>()
            .join("; ")
    }
}

impl Difference {
    pub(super) fn name(&self) -> String {
        if self.side == Side::Device {
            format!("{} (device)", self.display)
        } else {
            self.display.clone()
        }
    }

    pub(super) fn cells(&self, toolchains: &[String]) -> Vec<String> {
        let cell = |name| {
            self.fates
                .get(name)
                .copied()
                .flatten()
                .map_or("absent".into(), |linkage| linkage.to_string())
        };
        toolchains.iter().map(cell).collect()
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
        let latent = self
            .findings
            .iter()
            .filter(|found| found.finding.latent)
            .count();
        let noun = if self.baselined.is_empty() {
            "finding"
        } else {
            "new finding"
        };
        let (units, found) = (
            count(self.units.total, "unit"),
            count(self.findings.len(), noun),
        );
        let mut text = match latent {
            _ if self.findings.is_empty() && !self.complete => {
                format!("The scan of {units} is incomplete")
            }
            _ if self.findings.is_empty() => format!("No {noun}s in {units}"),
            0 => format!("{found} in {units}"),
            _ => format!("{found} ({latent} latent) in {units}"),
        };
        if !self.complete {
            let joint = if self.findings.is_empty() {
                ":"
            } else {
                ", and the scan is incomplete:"
            };
            text += &format!(
                "{joint} {} did not compile",
                count(self.units.failed, "unit")
            );
        }
        let severity = match self.findings.len() {
            0 if self.complete => Severity::Good,
            0 => Severity::Unsure,
            all if all == latent => Severity::Warn,
            _ => Severity::Bad,
        };
        (severity, text)
    }

    /// What was scanned, and with what.
    pub(super) fn summary(&self) -> String {
        let compilers = self
            .toolchains
            .iter()
            .map(|(name, record)| format!("{name} ({})", record.label()));
        let mut parts = vec![format!(
            "{} compiled, the rest unchanged",
            self.units.compiled
        )];
        if self.units.compiled >= self.units.total * self.compared.len().max(1) || !self.complete {
            parts.clear();
        }
        let mut add = |n: usize, text: String| parts.extend((n > 0).then_some(text));
        add(
            self.toolchains.len(),
            format!("with {}", and_list(compilers)),
        );
        add(
            self.targets.len(),
            format!("{} from CMake", count(self.targets.len(), "target")),
        );
        add(
            self.units.consulted,
            format!(
                "{} outside the selection read to check findings",
                count(self.units.consulted, "unit")
            ),
        );
        add(
            self.skipped.len(),
            format!(
                "{} in other languages left out",
                count(self.skipped.len(), "file")
            ),
        );
        add(
            self.baselined.len(),
            format!("{} in the baseline", count(self.baselined.len(), "finding")),
        );
        add(
            self.suppressed.len(),
            format!("{} suppressed", count(self.suppressed.len(), "finding")),
        );
        parts.join("; ")
    }

    pub(super) fn remarks(&self) -> Vec<String> {
        let doubt = if self.complete {
            ""
        } else {
            " in the units that compiled"
        };
        let unused = self.unused_suppressions.iter().map(|Suppression { file, line, reason, .. }| {
            format!(
                "{}:{line}: this suppression is unused, as it matches no finding{doubt} ({reason})",
                file.display()
            )
        });
        self.notes.iter().cloned().chain(unused).collect()
    }

    pub(super) fn failure_groups(&self) -> Vec<FailureGroup<'_>> {
        let reason = |failed: &Failed| match &failed.toolchain {
            Some(toolchain) => format!("on {toolchain}: {}", failed.reason),
            None => failed.reason.clone(),
        };
        let by_reason = grouped(self.failures.iter().map(|failed| (reason(failed), failed)));
        by_reason
            .into_iter()
            .map(|(reason, all)| FailureGroup {
                reason,
                units: all.iter().map(|f| &*f.unit).collect(),
                output: &all[0].output,
            })
            .collect()
    }

    /// The flags of each reason.
    pub(super) fn dropped(&self) -> Vec<(String, String)> {
        let reason = |dropped: &Dropped| match &dropped.toolchain {
            Some(toolchain) => format!("{toolchain} refuses it"),
            None => dropped.reason.into(),
        };
        let by_reason = grouped(
            self.dropped_flags
                .iter()
                .map(|dropped| (reason(dropped), &*dropped.flag)),
        );
        by_reason
            .into_iter()
            .map(|(reason, flags)| (reason, flags.join(" ")))
            .collect()
    }
}
