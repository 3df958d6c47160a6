//! Words for some of a run's toolchains, such as `gcc >= 12`.

use std::collections::BTreeMap;

use crate::{
    model::{Family, ToolchainRecord, version_numbers},
    store::version_bounds::{self, Bounds},
    toolchain::family,
};

/// `taken` out of `all`, by family and version where that picks the same toolchains, else by name.
pub fn words(
    taken: &[&str],
    all: &[&str],
    records: &BTreeMap<String, ToolchainRecord>,
) -> Vec<String> {
    let mut words = Vec::new();
    let mut by_name = taken.to_vec();
    for family in family::all() {
        let (mut inside, mut outside) = (Vec::new(), Vec::new());
        for name in all {
            let Some(record) = member(records, name, family) else {
                continue;
            };
            if taken.contains(name) {
                inside.push(record);
            } else {
                outside.push(record);
            }
        }
        if let Some(word) = word_for_family(family, &inside, &outside) {
            words.push(word);
            by_name.retain(|name| member(records, name, family).is_none());
        }
    }
    words.extend(by_name.into_iter().map(String::from));
    words
}

fn member<'a>(
    records: &'a BTreeMap<String, ToolchainRecord>,
    name: &str,
    family: Family,
) -> Option<&'a ToolchainRecord> {
    records
        .get(name)
        .filter(|record| record.family == Some(family))
}

/// `None` where the family's name would claim more than the toolchains show.
fn word_for_family(
    family: Family,
    inside: &[&ToolchainRecord],
    outside: &[&ToolchainRecord],
) -> Option<String> {
    if inside.is_empty() || inside.len() + outside.len() == 1 {
        return None;
    }
    if outside.is_empty() {
        return Some(family.to_string());
    }
    // Where one toolchain stands alone and hipcc is among them, the driver is as likely a cause as the version.
    let has_hipcc = inside
        .iter()
        .chain(outside)
        .any(|record| record.hip_version.is_some());
    if has_hipcc && (inside.len() == 1 || outside.len() == 1) {
        return None;
    }
    let bounds = version_bounds::separate(&versions(inside), &versions(outside))?;
    Some(match bounds {
        Bounds::Any => family.to_string(),
        Bounds::Exactly(version) => format!("{family} {version}"),
        Bounds::Between(low, high) => format!("{family} {low} to {high}"),
        Bounds::AtLeast(low) => format!("{family} >= {low}"),
        Bounds::AtMost(high) => format!("{family} <= {high}"),
    })
}

fn versions(records: &[&ToolchainRecord]) -> Vec<Vec<u64>> {
    records
        .iter()
        .map(|record| version_numbers(&record.version))
        .collect()
}
