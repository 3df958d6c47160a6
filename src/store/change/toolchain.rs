//! What changed in a toolchain between two runs.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{CellId, Run, ToolchainRecord};

/// A toolchain name that stands for another compiler or other packages than before.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct ToolchainChange {
    pub name: String,
    /// A label such as `gcc 11.3.0`. The two are equal where only packages differ.
    pub old: String,
    pub new: String,
    pub old_image: Option<String>,
    pub new_image: Option<String>,
    pub packages: Vec<PackageChange>,
}

/// A Debian package that came, went, or has another version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct PackageChange {
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl PackageChange {
    /// `binutils 2.40 -> 2.41`, with the arrow that suits the medium.
    pub fn shown(&self, arrow: &str) -> String {
        let [old, new] = [&self.old, &self.new].map(|version| version.as_deref().unwrap_or("none"));
        format!("{} {old} {arrow} {new}", self.name)
    }
}

impl ToolchainChange {
    /// `None` if they are the same, or if either could not be probed.
    pub fn between(name: &str, old: &ToolchainRecord, new: &ToolchainRecord) -> Option<Self> {
        if old.version.is_empty() || new.version.is_empty() {
            return None;
        }
        let is_same_image = old.identity == new.identity && old.image == new.image;
        if is_same_image && has_same_contents(old, new) {
            return None;
        }
        Some(Self {
            name: name.into(),
            old: old.label(),
            new: new.label(),
            old_image: old.image.clone(),
            new_image: new.image.clone(),
            packages: package_changes(old, new),
        })
    }

    /// The same, but `None` also for an image that was only built again, as CI does every night.
    pub fn upgrade(name: &str, old: &ToolchainRecord, new: &ToolchainRecord) -> Option<Self> {
        let is_same_recipe = old.recipe.is_some() && old.recipe == new.recipe;
        if is_same_recipe && !old.packages.is_empty() && has_same_contents(old, new) {
            return None;
        }
        Self::between(name, old, new)
    }

    /// The compiler and each package whose version differs, as `old -> new`.
    pub fn differences(&self) -> Vec<String> {
        let mut differences = Vec::new();
        if self.old != self.new {
            differences.push(format!("{} -> {}", self.old, self.new));
        }
        differences.extend(self.packages.iter().map(|package| package.shown("->")));
        differences
    }

    /// The changes to the toolchains that build any part of `cell`.
    pub fn behind(old: &Run, new: &Run, cell: &CellId) -> Vec<Self> {
        let mut names = vec![&cell.toolchain];
        if let Some(case) = new.cases.get(&cell.case) {
            names.extend(&case.unit_toolchains);
        }
        let mut changes = Vec::new();
        for name in names {
            if let (Some(old), Some(new)) = (old.toolchains.get(name), new.toolchains.get(name)) {
                changes.extend(Self::between(name, old, new));
            }
        }
        changes
    }
}

fn has_same_contents(old: &ToolchainRecord, new: &ToolchainRecord) -> bool {
    old.version == new.version && old.packages == new.packages
}

fn package_changes(old: &ToolchainRecord, new: &ToolchainRecord) -> Vec<PackageChange> {
    let names: BTreeSet<&String> = old.packages.keys().chain(new.packages.keys()).collect();
    let mut changes = Vec::new();
    for name in names {
        let (old, new) = (old.packages.get(name), new.packages.get(name));
        if old != new {
            changes.push(PackageChange {
                name: name.clone(),
                old: old.cloned(),
                new: new.cloned(),
            });
        }
    }
    changes
}
