//! `compile_commands.json`, and the lists that other tools write in its format.

use std::path::Path;

use serde::Deserialize;

use super::{
    Error,
    line::Line,
    paths::{absolute, is_source},
    reading::read_json,
    shell,
};
use crate::toolchain::flags::words::{Quoting, split};

pub const DATABASE: &str = "compile_commands.json";

#[derive(Deserialize)]
#[serde(expecting = "an entry with `directory`, `file`, and `command` or `arguments`")]
struct WrittenEntry {
    directory: String,
    file: String,
    command: Option<String>,
    arguments: Option<Vec<String>>,
    output: Option<String>,
}

/// It is checked while the JSON is read, so that an error has its line.
#[derive(Deserialize)]
#[serde(try_from = "WrittenEntry")]
pub struct CheckedEntry(WrittenEntry);

#[derive(Debug, thiserror::Error)]
pub enum EntryError {
    #[error("the entry for {0} has a command with an open quote")]
    OpenQuote(String),
    #[error("the entry for {0} has neither `command` nor `arguments`")]
    NoCommand(String),
    #[error("the entry for {0} has an empty command")]
    EmptyCommand(String),
}

impl TryFrom<WrittenEntry> for CheckedEntry {
    type Error = EntryError;

    fn try_from(entry: WrittenEntry) -> Result<Self, EntryError> {
        let is_empty = match (&entry.arguments, &entry.command) {
            (Some(words), _) => words.is_empty(),
            (None, Some(command)) => command.trim().is_empty(),
            (None, None) => return Err(EntryError::NoCommand(entry.file)),
        };
        // Ninja lists every edge of a build, also those that run nothing or that run any script.
        if entry.output.is_some() && (is_empty || !is_source(&entry.file)) {
            return Ok(Self(entry));
        }
        if is_empty {
            return Err(EntryError::EmptyCommand(entry.file));
        }
        let command = entry.command.as_deref().unwrap_or_default();
        if entry.arguments.is_none() && has_open_quote(command) {
            return Err(EntryError::OpenQuote(entry.file));
        }
        Ok(Self(entry))
    }
}

/// A shell passes over a quote in a comment.
fn has_open_quote(command: &str) -> bool {
    split(command, Quoting::Shell).is_none() && shell::parse(command).is_none()
}

/// One step of a build.
pub struct Entry {
    pub line: Line,
    /// Its first input, as it was written.
    pub file: String,
    pub output: Option<String>,
}

pub fn read(path: &Path) -> Result<impl Iterator<Item = Entry> + use<>, Error> {
    let entries: Vec<CheckedEntry> = read_json(path)?;
    let folder = path.parent().unwrap_or(path).to_owned();
    Ok(entries.into_iter().map(move |entry| entry.placed(&folder)))
}

impl CheckedEntry {
    pub fn output(&self) -> Option<&str> {
        self.0.output.as_deref()
    }

    pub fn placed(self, database_folder: &Path) -> Entry {
        let Self(entry) = self;
        let folder = absolute(database_folder, &entry.directory);
        let line = match entry.arguments {
            Some(words) => Line::of_words(folder, &words),
            None => Line::of_text(folder, &entry.command.unwrap_or_default()),
        };
        Entry {
            line,
            file: entry.file,
            output: entry.output,
        }
    }
}
