//! `compile_commands.json`: each entry as the words that reach the compiler.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::{
    Error,
    error::read_json,
    paths::{absolute, file_name, text},
};
use crate::toolchain::flags::words::{
    Quoting, ResponseFileError, expand_response_files, split, split_response_file,
};

pub const DATABASE: &str = "compile_commands.json";

const LAUNCHERS: [&str; 7] = [
    "ccache",
    "sccache",
    "distcc",
    "icecc",
    "buildcache",
    "env",
    "time",
];

const COMMAND_SEPARATORS: [&str; 4] = ["&&", ";", "||", "|"];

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
struct CheckedEntry {
    directory: String,
    file: String,
    output: Option<String>,
    /// Never empty.
    words: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
enum EntryError {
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
        let words = match (entry.arguments, entry.command) {
            (Some(words), _) => Some(words),
            (None, Some(command)) => split(&command, Quoting::Shell),
            (None, None) => return Err(EntryError::NoCommand(entry.file)),
        };
        let Some(words) = words else {
            return Err(EntryError::OpenQuote(entry.file));
        };
        if words.is_empty() {
            return Err(EntryError::EmptyCommand(entry.file));
        }
        Ok(Self {
            directory: entry.directory,
            file: entry.file,
            output: entry.output,
            words,
        })
    }
}

pub struct Entry {
    pub directory: PathBuf,
    pub source: PathBuf,
    pub output: Option<String>,
    pub program: String,
    pub arguments: Vec<String>,
    /// Why the arguments are not all there.
    pub fault: Option<ResponseFileError>,
}

pub fn read(path: &Path) -> Result<impl Iterator<Item = Entry>, Error> {
    let entries: Vec<CheckedEntry> = read_json(path)?;
    let folder = path.parent().unwrap_or(path).to_owned();
    Ok(entries
        .into_iter()
        .map(move |entry| Entry::new(entry, &folder)))
}

impl Entry {
    fn new(entry: CheckedEntry, database_folder: &Path) -> Self {
        let directory = absolute(database_folder, &entry.directory);
        let start = entry
            .words
            .iter()
            .position(|word| !may_precede_the_compiler(word));
        let mut words = entry.words.into_iter().skip(start.unwrap_or(0));
        let program = words.next().unwrap_or_default();
        // The first command of several is the compile.
        let mut arguments = words
            .take_while(|word| !COMMAND_SEPARATORS.contains(&word.as_str()))
            .collect();
        let expansion = expand_response_files(&mut arguments, |path| {
            read_response_file(&absolute(&directory, path))
        });
        Self {
            source: absolute(&directory, &entry.file),
            output: entry.output,
            program: real_compiler(&program, &directory),
            arguments,
            fault: expansion.err(),
            directory,
        }
    }

    /// Bear also records the processes that a driver starts.
    pub fn starts_a_driver(&self) -> bool {
        let first = self.arguments.first();
        first.is_none_or(|first| !first.starts_with("-cc1"))
    }
}

fn may_precede_the_compiler(word: &str) -> bool {
    let assignment = word.split_once('=');
    let sets_variable = assignment.is_some_and(|(name, _)| !name.contains('/'));
    sets_variable || LAUNCHERS.contains(&file_name(word))
}

/// A cache that poses as the compiler would answer without the evidence.
fn real_compiler(program: &str, directory: &Path) -> String {
    let search = env::var_os("PATH").unwrap_or_default();
    let mut namesakes = env::split_paths(&search)
        .map(|folder| folder.join(file_name(program)))
        .filter(|path| path.is_file());
    let named = if program.contains('/') {
        Some(absolute(directory, program))
    } else {
        namesakes.next()
    };
    let Some(named) = named else {
        return program.into();
    };
    if !leads_to_a_launcher(&named) {
        return text(&named);
    }
    let real = namesakes.find(|path| !leads_to_a_launcher(path));
    text(&real.unwrap_or(named))
}

fn leads_to_a_launcher(path: &Path) -> bool {
    let real = path.canonicalize();
    real.is_ok_and(|real| LAUNCHERS.contains(&file_name(&text(&real))))
}

fn read_response_file(path: &Path) -> Result<Vec<String>, ResponseFileError> {
    let name = text(path);
    // A device or a pipe might never end.
    if path.exists() && !path.is_file() {
        return Err(ResponseFileError::unreadable(&name, "it is no file"));
    }
    let bytes = fs::read(path).map_err(|error| ResponseFileError::unreadable(&name, error))?;
    split_response_file(&name, &String::from_utf8_lossy(&bytes))
}
