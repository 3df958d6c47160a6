//! Says which toolchains a rule is for, by family and version where that can be done, so that the rule also
//! holds for a host compiler and survives the upgrade of a floating toolchain.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    model::{Family, ToolchainRecord, version_numbers},
    store::axis::version_bounds,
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
        let mut plain = Vec::new();
        for (family, globs) in family::name_globs() {
            let (inside, outside) = self.split(&left, family, globs);
            if !inside.is_empty() && outside.is_empty() {
                left.retain(|name| !inside.contains(name));
                plain.extend(globs.iter().map(|glob| glob.to_string()));
            }
        }
        let unranged = left.clone();
        let mut all = Vec::new();
        for (family, globs) in family::name_globs() {
            let (inside, outside) = self.split(&left, family, globs);
            let ranges = self.ranges(&inside, &outside);
            if !ranges.is_empty() {
                left.retain(|name| !inside.contains(name));
            }
            let toolchains: Vec<String> = globs.iter().map(|glob| glob.to_string()).collect();
            all.extend(ranges.into_iter().map(|v| Columns {
                toolchains: toolchains.clone(),
                version: Some(v),
            }));
        }
        let by_name = |names: &BTreeSet<&str>| {
            let toolchains = plain
                .iter()
                .cloned()
                .chain(names.iter().map(|name| name.to_string()))
                .collect();
            Columns {
                toolchains,
                version: None,
            }
        };
        all.extend(Some(by_name(&left)).filter(|columns| !columns.toolchains.is_empty()));
        if by_version || all.len() == 1 {
            all
        } else {
            vec![by_name(&unranged)]
        }
    }

    /// Those of `names` that are of the family and match its globs, and the outsiders that match them.
    fn split(
        &self,
        names: &BTreeSet<&'a str>,
        family: Family,
        globs: &[&str],
    ) -> (Vec<&'a str>, Vec<&'a str>) {
        // The search asks this too often to compile the globs, and each is only a word with stars around it.
        let matches = |name: &&str| {
            globs
                .iter()
                .any(|glob| match glob.trim_end_matches('*').strip_prefix('*') {
                    Some(word) => name.contains(word),
                    None => name.starts_with(glob.trim_end_matches('*')),
                })
        };
        let of_family = |name: &&str| {
            self.records
                .get(*name)
                .is_some_and(|r| r.family == Some(family))
        };
        let inside = names
            .iter()
            .copied()
            .filter(matches)
            .filter(of_family)
            .collect();
        (
            inside,
            self.outside.iter().copied().filter(matches).collect(),
        )
    }

    /// Ranges that hold for the versions of all `inside` and none `outside`. Empty if there are none.
    fn ranges(&self, inside: &[&str], outside: &[&str]) -> Vec<String> {
        let versions = |names: &[&str]| -> Vec<Vec<u64>> {
            let version =
                |name: &&str| self.records.get(*name).map_or("", |record| &record.version);
            names.iter().map(version).map(version_numbers).collect()
        };
        let (mut inside, outside) = (versions(inside), versions(outside));
        inside.sort();
        let stretches =
            inside.chunk_by(|low, high| !outside.iter().any(|other| low < other && other < high));
        let ranges = stretches.map(|stretch| match version_bounds(stretch, &outside)? {
            (Some(low), Some(high)) if low == high => Some(low),
            (Some(low), Some(high)) => Some(format!(">={low}, <={high}")),
            (Some(low), None) => Some(format!(">={low}")),
            (None, high) => Some(format!("<={}", high?)),
        });
        ranges.collect::<Option<_>>().unwrap_or_default()
    }
}
