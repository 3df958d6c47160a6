//! One program that a build starts, with its folder and its variables.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    launchers,
    paths::{absolute, is_input, text},
};
use crate::{
    input::saved::decoded,
    model::{Environment, text::file_name},
    toolchain::flags::{
        self,
        words::{ResponseFileError, expand_response_files, split_response_file},
    },
};

/// Launchers have been taken off it.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub folder: PathBuf,
    pub environment: Environment,
    /// The program first, as it was written.
    pub words: Vec<String>,
    /// The words that a shell could not expand.
    pub unexpanded: Vec<String>,
}

impl Invocation {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    pub fn has_option(&self, names: &[&str]) -> bool {
        flags::parse(self.arguments()).any(|argument| names.contains(&argument.name))
    }

    /// The value of the last `-o`, as it was written.
    pub fn output(&self) -> Option<&str> {
        let outputs = flags::parse(self.arguments()).filter(|argument| argument.name == "-o");
        outputs.last().map(|argument| argument.value)
    }

    pub fn path(&self, written: &str) -> String {
        text(&absolute(&self.folder, written))
    }

    /// Whether it or a word of its driver is named as compilers are.
    pub fn has_compiler_name(&self) -> bool {
        self.compiler_word().is_some()
    }

    fn compiler_word(&self) -> Option<usize> {
        let mut at = 0;
        for argument in flags::parse(&self.words) {
            if argument.is_operand() && launchers::has_compiler_name(argument.name) {
                return Some(at);
            }
            if at > 0 && (argument.name == "-c" || is_input(argument.name)) {
                return None;
            }
            at += argument.words.len();
        }
        None
    }

    /// How many words name the driver: one, or those of `zig cc`, `python3 cc.py` or `./launch --quiet g++`.
    pub fn length_of_driver(&self, source: Option<&str>) -> usize {
        if let Some(at) = self.compiler_word() {
            return at + 1;
        }
        let arguments = self.arguments().iter();
        let leading = arguments.take_while(|word| {
            let is_source = source.is_some_and(|source| self.path(word) == source);
            !word.starts_with(['-', '@']) && !is_input(word) && !is_source
        });
        1 + leading.count()
    }

    pub fn take_launchers(&mut self) {
        while self.words.len() > 1 && self.take_launcher() {}
    }

    /// The same without whatever stands before a word that is named as compilers are.
    pub fn past_unknown_launcher(mut self) -> Self {
        self.words.drain(..self.compiler_word().unwrap_or(0));
        self
    }

    /// Takes one assignment or launcher off the front. False if there is none.
    fn take_launcher(&mut self) -> bool {
        let length = if let Some((name, value)) = assignment(&self.words[0]) {
            self.environment.set(name, Some(value));
            Some(1)
        } else if file_name(self.program()) == "env" {
            self.take_options_of_env()
        } else {
            launchers::length(&self.words)
        };
        let Some(length) = length.filter(|length| *length < self.words.len()) else {
            return false;
        };
        self.words.drain(..length);
        true
    }

    /// Gives the number of words that it has read. `None` at an option that is not known.
    fn take_options_of_env(&mut self) -> Option<usize> {
        let mut length = 1;
        while let Some(word) = self.words.get(length).filter(|word| word.starts_with('-')) {
            length += 1;
            let (option, joined) = match word.split_once('=') {
                Some((option, value)) => (option, value),
                None if word.starts_with("--") => (word.as_str(), ""),
                None => word.split_at_checked(2).unwrap_or((word, "")),
            };
            let mut value = joined;
            if joined.is_empty() && ["-u", "--unset", "-C", "--chdir"].contains(&option) {
                value = self.words.get(length)?;
                length += 1;
            }
            match option {
                "--" => break,
                "-" | "-i" | "--ignore-environment" => {
                    self.environment.starts_empty = true;
                    self.environment.variables.clear();
                }
                "-u" | "--unset" => self.environment.set(value, None),
                "-C" | "--chdir" => self.folder = absolute(&self.folder, value),
                _ => return None,
            }
        }
        Some(length)
    }

    /// Replaces each `@FILE` with its words, up to the first that cannot be read.
    pub fn expand_response_files(&mut self) -> Result<(), ResponseFileError> {
        let folder = &self.folder;
        expand_response_files(&mut self.words, |path| {
            read_response_file(&absolute(folder, path))
        })
    }
}

fn read_response_file(path: &Path) -> Result<Vec<String>, ResponseFileError> {
    let name = text(path);
    // CMake leaves it to the build to write which modules a unit needs. Most need none.
    if name.ends_with(".modmap") && !path.exists() {
        return Ok(Vec::new());
    }
    // A device or a pipe might never end.
    if path.exists() && !path.is_file() {
        return Err(ResponseFileError::unreadable(&name, "it is no file"));
    }
    let bytes = fs::read(path).map_err(|error| ResponseFileError::unreadable(&name, error))?;
    split_response_file(&name, &decoded(&bytes))
}

/// The name and the value of `NAME=VALUE`.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once('=')?;
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_name && !name.is_empty()).then_some((name, value))
}
