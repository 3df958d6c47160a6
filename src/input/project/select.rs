//! Which of a build's units and targets a scan is about.

use std::{collections::BTreeSet, path::Path};

use super::{Build, Error, Unit};
use crate::model::{Pattern, text::closest};

#[derive(Default)]
pub struct Filter {
    pub targets: Vec<Pattern>,
    pub paths: Vec<Pattern>,
    pub excluded: Vec<Pattern>,
}

pub struct Selection {
    pub units: BTreeSet<usize>,
    pub targets: BTreeSet<usize>,
}

/// A target of one of several configurations, or Meson's `libNAME.so`, also goes by its plain name.
fn is_named(pattern: &Pattern, name: &str) -> bool {
    let library = name
        .strip_prefix("lib")
        .and_then(|name| name.split_once('.'))
        .map(|(name, _)| name);
    [
        Some(name),
        name.split_once(" (").map(|(name, _)| name),
        library,
    ]
    .into_iter()
    .flatten()
    .any(|name| pattern.matches(name))
}

impl Build {
    /// A path matches from the root, from the working folder, or whole. A folder stands for all in it.
    fn lies_in(&self, pattern: &Pattern, unit: &Unit) -> bool {
        let (name, written) = (self.layout.name(&unit.source), Path::new(pattern.as_str()));
        let is_below = |path: &str| {
            Path::new(path)
                .ancestors()
                .any(|up| up == written || pattern.matches(&up.to_string_lossy()))
        };
        is_below(&name)
            || is_below(&unit.source)
            || written
                .canonicalize()
                .is_ok_and(|real| Path::new(&unit.source).starts_with(real))
    }

    pub fn select(&self, filter: &Filter) -> Result<Selection, Error> {
        let mut names: Vec<&str> = self.targets.iter().map(|target| &*target.name).collect();
        if names.is_empty() {
            names.extend(self.units.iter().filter_map(|unit| unit.owner.as_deref()));
        }
        if let Some(pattern) = filter
            .targets
            .iter()
            .find(|pattern| !names.iter().any(|name| is_named(pattern, name)))
        {
            let hint = match closest(pattern.as_str(), names.iter().copied()) {
                Some(name) => format!(". Did you mean `{name}`?"),
                None if names.is_empty() => {
                    ": this build names no targets. Narrow the scan with --path".into()
                }
                None => String::new(),
            };
            return Err(Error::Selection(format!(
                "there is no target `{pattern}`{hint}"
            )));
        }
        if let Some(pattern) = filter
            .paths
            .iter()
            .find(|pattern| !self.units.iter().any(|unit| self.lies_in(pattern, unit)))
        {
            let root = self.layout.root.display();
            return Err(Error::Selection(format!(
                "no unit lies in `{pattern}`. Paths start at {root}"
            )));
        }

        let is_asked = |name: &str| {
            filter.targets.is_empty()
                || filter.targets.iter().any(|pattern| is_named(pattern, name))
        };
        let targets = self
            .reach((0..self.targets.len()).filter(|target| is_asked(&self.targets[*target].name)));
        let mut units: BTreeSet<usize> = match self.targets.is_empty() {
            true => (0..self.units.len())
                .filter(|unit| is_asked(self.units[*unit].owner.as_deref().unwrap_or_default()))
                .collect(),
            false => targets
                .iter()
                .flat_map(|target| &self.targets[*target].units)
                .copied()
                .collect(),
        };
        units.retain(|unit| {
            let is_in = |patterns: &[Pattern]| {
                patterns
                    .iter()
                    .any(|pattern| self.lies_in(pattern, &self.units[*unit]))
            };
            (filter.paths.is_empty() || is_in(&filter.paths)) && !is_in(&filter.excluded)
        });
        match units.is_empty() {
            true => Err(Error::Selection("the filters leave no unit to scan".into())),
            false => Ok(Selection { units, targets }),
        }
    }
}
