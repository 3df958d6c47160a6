//! Which axes explain the failures of a case.

pub mod cover;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use self::cover::{PROFILE, Point, Region, Space, TOOLCHAIN, VARIANT};
use crate::{
    model::{Cell, Outcome, ToolchainRecord, text::and_list, version_numbers},
    toolchain::family,
};

/// For the cells of one case: a sentence for each kind of failure, true of exactly the observed cells, and
/// the variants that were `ok` with no finding wherever they are supported.
pub fn explain(
    cells: &[&Cell],
    toolchains: &BTreeMap<String, ToolchainRecord>,
) -> (Vec<String>, Vec<String>) {
    let observed: Vec<&Cell> = cells
        .iter()
        .copied()
        .filter(|cell| cell.outcome.is_observed())
        .collect();
    let space = Space::of(observed.iter().map(|cell| &cell.id));
    let unfinished = cells
        .iter()
        .any(|cell| cell.outcome == Outcome::Indeterminate);
    let sentence = |what: &str, has: &dyn Fn(&Cell) -> bool| {
        let points = |side| -> Vec<Point> {
            observed
                .iter()
                .zip(&space.points)
                .filter(|(cell, _)| has(cell) == side)
                .map(|(_, p)| *p)
                .collect()
        };
        let regions = cover::cover(&points(true), &points(false));
        let phrases: Vec<String> = regions
            .iter()
            .map(|region| phrase(region, &space, toolchains))
            .collect();
        match (phrases.join("; or ").as_str(), unfinished) {
            ("", false) => format!("{what}: every cell"),
            ("", true) => format!("{what}: every cell that finished"),
            (place, false) => format!("{what}: only {place}"),
            (place, true) => format!("{what}: only {place}, of the cells that finished"),
        }
    };

    let outcomes: BTreeSet<_> = observed
        .iter()
        .map(|cell| cell.outcome)
        .filter(|o| o.is_failure())
        .collect();
    let mut sentences: Vec<String> = outcomes
        .into_iter()
        .map(|outcome| sentence(outcome.into(), &|cell| cell.outcome == outcome))
        .collect();
    // Harm that no outcome shows, such as a call that stayed despite `always_inline`.
    let silent = observed
        .iter()
        .filter(|cell| cell.outcome == Outcome::Ok)
        .flat_map(|cell| &cell.findings);
    let kinds: BTreeSet<_> = silent
        .filter(|finding| !finding.latent)
        .map(|finding| finding.kind)
        .collect();
    sentences.extend(kinds.into_iter().map(|kind| {
        sentence(kind.into(), &|cell| {
            cell.findings
                .iter()
                .any(|found| found.kind == kind && !found.latent)
        })
    }));

    let sound = |cell: &&Cell| {
        cell.outcome == Outcome::Unsupported
            || (cell.outcome == Outcome::Ok && cell.findings.is_empty())
    };
    let safe = |variant: &&&str| {
        cells
            .iter()
            .filter(|cell| cell.id.variant == **variant)
            .all(sound)
    };
    (
        sentences,
        space.names[VARIANT]
            .iter()
            .filter(safe)
            .map(|variant| variant.to_string())
            .collect(),
    )
}

fn phrase(region: &Region, space: &Space, records: &BTreeMap<String, ToolchainRecord>) -> String {
    let variants = space
        .taken(region, VARIANT)
        .map(|names| and_list(names.iter().map(|n| format!("`{n}`"))));
    let toolchains = space.taken(region, TOOLCHAIN).map(|names| {
        format!(
            "on {}",
            and_list(toolchain_words(&names, &space.names[TOOLCHAIN], records))
        )
    });
    let profiles = space
        .taken(region, PROFILE)
        .map(|names| format!("at {}", and_list(names)));
    [variants, toolchains, profiles]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ")
}

/// `taken` out of `all`, by family and version where that picks the same toolchains, else by name.
fn toolchain_words(
    taken: &[&str],
    all: &[&str],
    records: &BTreeMap<String, ToolchainRecord>,
) -> Vec<String> {
    let mut words = Vec::new();
    let mut unnamed = taken.to_vec();
    for family in family::all() {
        let members = all
            .iter()
            .filter_map(|name| Some((*name, records.get(*name)?)));
        let (inside, outside): (Vec<_>, Vec<_>) = members
            .filter(|(_, record)| record.family == Some(family))
            .partition(|(n, _)| taken.contains(n));
        // Where one of two is hipcc, the driver is as likely a cause as the version.
        let drivers_differ = inside
            .iter()
            .chain(&outside)
            .any(|(_, record)| record.hip_version.is_some());
        let versions = |side: &[(&str, &ToolchainRecord)]| -> Vec<_> {
            side.iter()
                .map(|(_, record)| version_numbers(&record.version))
                .collect()
        };
        let word = match (inside.len(), outside.len()) {
            (0, _) | (1, 0) => None,
            (_, 0) => Some(family.to_string()),
            (1, _) | (_, 1) if drivers_differ => None,
            _ => {
                version_bounds(&versions(&inside), &versions(&outside)).map(|bounds| match bounds {
                    (Some(low), Some(high)) if low == high => format!("{family} {low}"),
                    (Some(low), Some(high)) => format!("{family} {low} to {high}"),
                    (Some(low), None) => format!("{family} >= {low}"),
                    (None, high) => format!("{family} <= {}", high.unwrap_or_default()),
                })
            }
        };
        if let Some(word) = word {
            words.push(word);
            unnamed.retain(|name| inside.iter().all(|(member, _)| member != name));
        }
    }
    words.extend(unnamed.into_iter().map(String::from));
    words
}

/// The inclusive lower and upper bound, each only if needed and with the fewest digits, that hold for every
/// version `inside` and none `outside`.
pub fn version_bounds(
    inside: &[Vec<u64>],
    outside: &[Vec<u64>],
) -> Option<(Option<String>, Option<String>)> {
    if inside.iter().chain(outside).any(Vec::is_empty) {
        return None;
    }
    (1..=3).find_map(|digits| {
        let cut = |version: &Vec<u64>| -> Vec<u64> {
            version
                .iter()
                .copied()
                .chain(std::iter::repeat(0))
                .take(digits)
                .collect()
        };
        let (low, high) = (inside.iter().map(cut).min()?, inside.iter().map(cut).max()?);
        let outside: Vec<_> = outside.iter().map(cut).collect();
        let text = |bound: &[u64]| {
            bound
                .iter()
                .map(u64::to_string)
                .collect::<Vec<_>>()
                .join(".")
        };
        outside
            .iter()
            .all(|other| *other < low || *other > high)
            .then(|| {
                (
                    outside.iter().any(|other| *other < low).then(|| text(&low)),
                    outside
                        .iter()
                        .any(|other| *other > high)
                        .then(|| text(&high)),
                )
            })
    })
}
