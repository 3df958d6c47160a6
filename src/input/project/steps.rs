//! Finds the list of a build's steps, and sorts them into compiles and the rest.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use super::{
    Error, Unit,
    compiles::{self, Compile, Foreign, Found},
    database::{self, DATABASE, Entry},
    invocation::Invocation,
    line::{Expansions, Line},
    ninja,
    paths::is_object,
    real_path, recording,
    tool::Tools,
};

/// What has been found out while one build is read.
#[derive(Default)]
pub struct Reader {
    pub expansions: Expansions,
    pub tools: Tools,
    /// The programs that compile its units.
    drivers: HashSet<String>,
}

impl Reader {
    pub fn add_drivers(&mut self, units: &[Unit]) {
        let programs = units.iter().map(|unit| unit.tool.program.clone());
        self.drivers.extend(programs);
    }

    /// Whether a command starts a driver that compiles some unit.
    pub fn compiles_with(&mut self, invocation: &Invocation) -> bool {
        let (tool, _) = self.tools.part(invocation, None);
        self.drivers.contains(&tool.program)
    }
}

#[derive(Default)]
pub struct Steps {
    /// What they were read from. The rest of the build lies beside it.
    pub file: PathBuf,
    pub compiles: Vec<Compile>,
    pub foreign: Vec<Foreign>,
    /// The lines that may archive or link.
    pub links: Vec<Line>,
    /// What bear recorded, if the compiles come from there.
    pub events: Option<Vec<Invocation>>,
}

impl Steps {
    pub fn read(path: &Path, reader: &mut Reader) -> Result<Self, Error> {
        if !path.is_dir() {
            return Self::read_file(path, reader);
        }
        // A database is often linked into the source folder, and the rest of the build lies by the original.
        if let Ok(database) = real_path(&path.join(DATABASE)) {
            return Self::read_file(&database, reader);
        }
        if ninja::builds_in(path) {
            let entries = ninja::entries(path, |_| true)?;
            return Ok(Self::of_entries(&path.join("build.ninja"), entries, reader));
        }
        match recording::events_in(path) {
            Some(events) => Self::read_file(&events, reader),
            None => Err(Error::NoDatabase(path.into())),
        }
    }

    fn read_file(file: &Path, reader: &mut Reader) -> Result<Self, Error> {
        if !recording::is_named_as_events(file) {
            return Ok(Self::of_entries(file, database::read(file)?, reader));
        }
        let events = recording::read_events(file)?;
        Ok(Self {
            file: file.into(),
            compiles: recording::compiles(&events, reader),
            events: Some(events),
            ..Self::default()
        })
    }

    fn of_entries(
        file: &Path,
        entries: impl IntoIterator<Item = Entry>,
        reader: &mut Reader,
    ) -> Self {
        let mut steps = Self {
            file: file.into(),
            ..Self::default()
        };
        for entry in entries {
            match compiles::find(&entry, reader) {
                Found::Compile(compile) => steps.compiles.push(*compile),
                Found::Foreign(foreign) => steps.foreign.push(foreign),
                Found::Nothing => {}
            }
            // An entry that names no output is a compile, even if it leaves out the `-c`.
            let may_link = |output: &String| !is_object(output) || is_object(&entry.file);
            if entry.output.as_ref().is_some_and(may_link) {
                steps.links.push(entry.line);
            }
        }
        steps
    }
}
