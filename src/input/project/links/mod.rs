//! What a build archives and links, from the first place that tells it.

mod assembly;
mod files;
mod recipe;
mod relations;
#[cfg(test)]
mod tests;

use std::{collections::HashSet, path::Path};

use serde::Serialize;

pub use self::{
    assembly::Compiled,
    recipe::{Recipe, is_archiver},
};
use super::{
    Error, Reader, Target, cmake,
    invocation::Invocation,
    line::Line,
    ninja,
    paths::{absolute, text},
    recording,
};

/// Who told what the build links.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LinkInformation {
    #[default]
    None,
    Cmake,
    Ninja,
    /// Bear, or the database itself.
    Recorded,
}

/// What CMake calls the target that makes a file.
#[derive(Debug)]
pub struct Label {
    pub file: String,
    pub name: String,
    /// `None` where the build has only one.
    pub configuration: Option<String>,
    /// What is built before it: files, or the names of targets.
    pub dependencies: Vec<String>,
}

impl Label {
    fn name_with_configuration(&self) -> String {
        match &self.configuration {
            Some(configuration) => format!("{} ({configuration})", self.name),
            None => self.name.clone(),
        }
    }
}

#[derive(Default)]
pub struct Links {
    pub targets: Vec<Target>,
    pub source: LinkInformation,
    /// Why an account of the links that is there was of no use.
    pub troubles: Vec<Error>,
}

/// Where a build's links may be found.
pub struct Search<'a> {
    pub folder: &'a Path,
    pub compiled: Compiled<'a>,
    pub reader: &'a mut Reader,
    /// The lines of the database that compile nothing or may link too.
    pub in_database: Vec<Line>,
    /// `None` if they have not been read for their compiles.
    pub events: Option<Vec<Invocation>>,
}

type Attempt<'a> = fn(&mut Search<'a>) -> Result<Vec<Target>, Error>;

impl<'a> Search<'a> {
    pub fn run(mut self) -> Links {
        let of_ninja = if cmake::configured(self.folder) {
            LinkInformation::Cmake
        } else {
            LinkInformation::Ninja
        };
        // CMake's file API gives no whole command, so it comes after those that do.
        let attempts: [(LinkInformation, Attempt<'a>); 4] = [
            (of_ninja, Self::ask_ninja),
            (LinkInformation::Cmake, Self::read_link_scripts),
            (LinkInformation::Cmake, Self::read_file_api),
            (LinkInformation::Recorded, Self::read_recordings),
        ];
        let mut links = Links::default();
        for (source, attempt) in attempts {
            match attempt(&mut self) {
                Ok(targets) if targets.is_empty() => {}
                Ok(targets) => {
                    return Links {
                        targets,
                        source,
                        troubles: Vec::new(),
                    };
                }
                Err(error) => links.troubles.push(error),
            }
        }
        links
    }

    fn ask_ninja(&mut self) -> Result<Vec<Target>, Error> {
        if !ninja::builds_in(self.folder) {
            return Ok(Vec::new());
        }
        let units = self.compiled.units.iter();
        let objects: HashSet<&str> = units.map(|unit| &*unit.object).collect();
        let is_wanted = |output: &str| {
            !output.ends_with(".o") || !objects.contains(&*text(&absolute(self.folder, output)))
        };
        let entries = ninja::entries(self.folder, is_wanted)?;
        let recipes = self.recipes(entries.iter().map(|entry| &entry.line));
        let labels = cmake::labels_for_ninja(self.folder)?;
        Ok(assembly::targets(recipes, &labels, self.compiled))
    }

    fn read_link_scripts(&mut self) -> Result<Vec<Target>, Error> {
        let (mut recipes, mut labels) = (Vec::new(), Vec::new());
        for script in cmake::link_scripts(self.folder)? {
            let made = self.recipes(script.lines.iter());
            labels.extend(made.last().map(|last| Label {
                file: last.file.clone(),
                name: script.name,
                configuration: None,
                dependencies: script.dependencies,
            }));
            recipes.extend(made);
        }
        Ok(assembly::targets(recipes, &labels, self.compiled))
    }

    fn read_file_api(&mut self) -> Result<Vec<Target>, Error> {
        Ok(cmake::targets(self.folder, self.compiled.units)?.unwrap_or_default())
    }

    fn read_recordings(&mut self) -> Result<Vec<Target>, Error> {
        let mut lines = std::mem::take(&mut self.in_database);
        lines.extend(recording::listed_links(self.folder)?);
        let mut recipes = self.recipes(lines.iter());
        let events = match (self.events.take(), recording::events_in(self.folder)) {
            (Some(events), _) => events,
            (None, Some(path)) => recording::read_events(&path)?,
            (None, None) => Vec::new(),
        };
        for invocation in events {
            recipes.extend(Recipe::of(invocation, self.reader));
        }
        Ok(assembly::targets(recipes, &[], self.compiled))
    }

    fn recipes<'l>(&mut self, lines: impl Iterator<Item = &'l Line>) -> Vec<Recipe> {
        let recipes = lines.flat_map(|line| Recipe::all_in(line, self.reader));
        recipes.collect()
    }
}
