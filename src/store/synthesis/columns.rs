//! Says which toolchains a rule is for, by family and version where that can be done, so that the rule also
//! holds for a host compiler and survives the upgrade of a floating toolchain.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    model::{Family, ToolchainRecord, version_numbers},
    store::version_bounds::{self, Bounds},
    toolchain::family,
};

/// The `toolchain` and `version` of a rule. An empty list matches all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Columns {
    pub toolchains: Vec<String>,
    pub version: Option<String>,
}

/// The toolchains that a rule must match, and those that it must not.
pub struct Choice<'a> {
    pub inside: BTreeSet<&'a str>,
    pub outside: BTreeSet<&'a str>,
    pub records: &'a BTreeMap<String, ToolchainRecord>,
}

impl<'a> Choice<'a> {
    /// One selection, or with `by_version` as many as it takes to avoid names.
    pub fn columns(&self, by_version: bool) -> Vec<Columns> {
        if self.outside.is_empty() {
            return vec![Columns::default()];
        }
        let mut left = self.inside.clone();
        let globs = self.take_whole_families(&mut left);
        let without_versions = by_globs_and_names(&globs, &left);
        let mut all = self.take_version_ranges(&mut left);
        if !globs.is_empty() || !left.is_empty() {
            all.push(by_globs_and_names(&globs, &left));
        }
        if by_version || all.len() == 1 {
            all
        } else {
            vec![without_versions]
        }
    }

    /// The globs that match no outsider. The toolchains that they stand for are taken out of `left`.
    fn take_whole_families(&self, left: &mut BTreeSet<&'a str>) -> Vec<&'static str> {
        let mut taken = Vec::new();
        for (family, globs) in family::name_globs() {
            let members = self.members(left, family, globs);
            if !members.is_empty() && self.outsiders(globs).is_empty() {
                left.retain(|name| !members.contains(name));
                taken.extend(globs);
            }
        }
        taken
    }

    /// The same for globs that need a range of versions to keep the outsiders out.
    fn take_version_ranges(&self, left: &mut BTreeSet<&'a str>) -> Vec<Columns> {
        let mut taken = Vec::new();
        for (family, globs) in family::name_globs() {
            let members = self.members(left, family, globs);
            let Some(ranges) = self.ranges(&members, &self.outsiders(globs)) else {
                continue;
            };
            left.retain(|name| !members.contains(name));
            for range in ranges {
                taken.push(Columns {
                    toolchains: globs.iter().map(|glob| glob.to_string()).collect(),
                    version: Some(range),
                });
            }
        }
        taken
    }

    /// Those of `names` that the probe found to be of the family, and that match its globs.
    fn members(&self, names: &BTreeSet<&'a str>, family: Family, globs: &[&str]) -> Vec<&'a str> {
        let mut members = Vec::new();
        for &name in names {
            let probed = self.records.get(name).and_then(|record| record.family);
            if probed == Some(family) && matches_any(globs, name) {
                members.push(name);
            }
        }
        members
    }

    fn outsiders(&self, globs: &[&str]) -> Vec<&'a str> {
        let names = self.outside.iter().copied();
        names.filter(|name| matches_any(globs, name)).collect()
    }

    /// Ranges that hold for the versions of all `inside` and none `outside`.
    fn ranges(&self, inside: &[&str], outside: &[&str]) -> Option<Vec<String>> {
        let (mut inside, outside) = (self.versions(inside), self.versions(outside));
        inside.sort();
        let stretches =
            inside.chunk_by(|low, high| !outside.iter().any(|other| low < other && other < high));
        let mut ranges = Vec::new();
        for stretch in stretches {
            ranges.push(match version_bounds::separate(stretch, &outside)? {
                Bounds::Any => return None,
                Bounds::Exactly(version) => version,
                Bounds::Between(low, high) => format!(">={low}, <={high}"),
                Bounds::AtLeast(low) => format!(">={low}"),
                Bounds::AtMost(high) => format!("<={high}"),
            });
        }
        Some(ranges)
    }

    fn versions(&self, names: &[&str]) -> Vec<Vec<u64>> {
        let mut versions = Vec::new();
        for name in names {
            let text = self.records.get(*name).map_or("", |record| &record.version);
            versions.push(version_numbers(text));
        }
        versions
    }
}

fn by_globs_and_names(globs: &[&str], names: &BTreeSet<&str>) -> Columns {
    let words = globs.iter().chain(names);
    Columns {
        toolchains: words.map(|word| word.to_string()).collect(),
        version: None,
    }
}

/// The search asks this too often to compile the globs, and each is only a word with stars around it.
fn matches_any(globs: &[&str], name: &str) -> bool {
    globs.iter().any(|glob| {
        let start = glob.trim_end_matches('*');
        match start.strip_prefix('*') {
            Some(word) => name.contains(word),
            None => name.starts_with(start),
        }
    })
}
