//! Says in a sentence which variants, toolchains and profiles each failure of a case depends on.

#[cfg(test)]
mod tests;
mod toolchains;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::cover::{self, PROFILE, Region, Space, TOOLCHAIN, VARIANT};
use crate::model::{Cell, FindingKind, Outcome, ToolchainRecord, text::and_list};

/// The cells of one case that say something about a compiler.
struct Observed<'a> {
    cells: Vec<&'a Cell>,
    space: Space<'a>,
    toolchains: &'a BTreeMap<String, ToolchainRecord>,
    /// Whether some other cell is indeterminate, so that "only" would claim too much.
    is_partial: bool,
}

/// For the cells of one case: a sentence for each kind of failure, true of exactly the observed cells, and
/// the variants that were `ok` with no finding and no gap wherever they are supported.
pub fn explain(
    cells: &[&Cell],
    toolchains: &BTreeMap<String, ToolchainRecord>,
) -> (Vec<String>, Vec<String>) {
    let observed = Observed::among(cells, toolchains);
    let mut sentences = Vec::new();
    for outcome in observed.failures() {
        sentences.push(observed.sentence(outcome.into(), |cell| cell.outcome == outcome));
    }
    for kind in observed.silent_harms() {
        sentences.push(observed.sentence(kind.into(), |cell| harms(cell).contains(&kind)));
    }
    let mut safe_variants = Vec::new();
    for &variant in &observed.space.names[VARIANT] {
        let mut own = cells.iter().filter(|cell| cell.id.variant == variant);
        if own.all(|cell| is_sound(cell)) {
            safe_variants.push(variant.to_owned());
        }
    }
    (sentences, safe_variants)
}

fn is_sound(cell: &Cell) -> bool {
    match cell.outcome {
        Outcome::Unsupported => true,
        Outcome::Ok => cell.findings.is_empty() && cell.gaps.is_empty(),
        _ => false,
    }
}

/// The kinds of the findings that are not latent.
fn harms(cell: &Cell) -> impl Iterator<Item = FindingKind> {
    let real = cell.findings.iter().filter(|finding| !finding.latent);
    real.map(|finding| finding.kind)
}

impl<'a> Observed<'a> {
    fn among(all: &[&'a Cell], toolchains: &'a BTreeMap<String, ToolchainRecord>) -> Self {
        let mut cells = all.to_vec();
        cells.retain(|cell| cell.outcome.is_observed());
        Self {
            space: Space::of(cells.iter().map(|cell| &cell.id)),
            cells,
            toolchains,
            is_partial: all
                .iter()
                .any(|cell| cell.outcome == Outcome::Indeterminate),
        }
    }

    fn failures(&self) -> BTreeSet<Outcome> {
        let outcomes = self.cells.iter().map(|cell| cell.outcome);
        outcomes.filter(|outcome| outcome.is_failure()).collect()
    }

    /// Harm that no outcome shows, such as a call that stayed despite `always_inline`.
    fn silent_harms(&self) -> BTreeSet<FindingKind> {
        let passed = self.cells.iter().filter(|cell| cell.outcome == Outcome::Ok);
        passed.flat_map(|cell| harms(cell)).collect()
    }

    fn sentence(&self, what: &str, has_it: impl Fn(&Cell) -> bool) -> String {
        let (mut wanted, mut barred) = (Vec::new(), Vec::new());
        for (cell, point) in self.cells.iter().zip(&self.space.points) {
            if has_it(cell) {
                wanted.push(*point);
            } else {
                barred.push(*point);
            }
        }
        let regions = cover::cover(&wanted, &barred);
        let place = regions
            .iter()
            .map(|region| self.phrase(region))
            .join("; or ");
        match (place.as_str(), self.is_partial) {
            ("", false) => format!("{what}: every cell"),
            ("", true) => format!("{what}: every cell that finished"),
            (place, false) => format!("{what}: only {place}"),
            (place, true) => format!("{what}: only {place}, of the cells that finished"),
        }
    }

    fn phrase(&self, region: &Region) -> String {
        let mut parts = Vec::new();
        if let Some(variants) = self.space.taken(region, VARIANT) {
            parts.push(and_list(variants.iter().map(|name| format!("`{name}`"))));
        }
        if let Some(taken) = self.space.taken(region, TOOLCHAIN) {
            let words = toolchains::words(&taken, &self.space.names[TOOLCHAIN], self.toolchains);
            parts.push(format!("on {}", and_list(words)));
        }
        if let Some(profiles) = self.space.taken(region, PROFILE) {
            parts.push(format!("at {}", and_list(profiles)));
        }
        parts.join(" ")
    }
}
