//! One TOML file: its text, and the line of everything in it.

use std::{fmt::Display, path::Path, str::FromStr};

use serde::de::DeserializeOwned;

use super::{
    Error,
    bounds::{MIB, TOML_BYTES},
    error::Problem,
    syntax::At,
};

pub struct Document<'a> {
    path: &'a Path,
    text: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> Document<'a> {
    pub fn new(text: &'a str, path: &'a Path) -> Result<Self, Error> {
        check_toml_size(text.len(), path)?;
        let mut line_starts = vec![0];
        line_starts.extend(text.match_indices('\n').map(|(at, _)| at + 1));
        Ok(Self {
            path,
            text,
            line_starts,
        })
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Error> {
        toml::from_str(self.text).map_err(|error| self.syntax_error(&error))
    }

    fn syntax_error(&self, error: &toml::de::Error) -> Error {
        let message = error.message().trim();
        let Some(span) = error.span() else {
            return Error::file(self.path, explain(message));
        };
        let fault = self.text.get(span.clone()).unwrap_or_default();
        let problem = match fault.chars().find(|c| only_looks_plain(*c)) {
            Some(c) => {
                let hint = format!(
                    "U+{:04X} is not a plain space or quote: type it again",
                    u32::from(c)
                );
                Problem::new(message, hint)
            }
            None => explain(message),
        };
        Error::at(self.path, self.text, span, problem)
    }

    /// A string's value as a pattern, a version range or the like.
    pub fn parse<T: FromStr<Err: Display>>(&self, text: &At<String>) -> Result<T, Error> {
        text.parse()
            .map_err(|error: T::Err| self.error(text, error.to_string()))
    }

    pub fn parse_all<T: FromStr<Err: Display>>(
        &self,
        list: &[At<String>],
    ) -> Result<Vec<T>, Error> {
        list.iter().map(|text| self.parse(text)).collect()
    }

    pub fn line<T>(&self, of: &At<T>) -> u32 {
        self.line_starts
            .partition_point(|start| *start <= of.span.start) as u32
    }

    pub fn error<T>(&self, at: &At<T>, problem: impl Into<Problem>) -> Error {
        Error::at(self.path, self.text, at.span.clone(), problem)
    }
}

pub fn check_toml_size(bytes: usize, path: &Path) -> Result<(), Error> {
    if bytes as u64 > TOML_BYTES {
        let cause = format!("a TOML file may hold {} MiB at most", TOML_BYTES / MIB);
        return Err(Error::file(path, cause));
    }
    Ok(())
}

/// Text that is copied from a web page or a word processor looks right and is not.
fn only_looks_plain(c: char) -> bool {
    matches!(c, '\u{a0}' | '\u{200b}' | '\u{2018}'..='\u{201f}')
}

/// Puts serde's messages, which speak of Rust, in the words of TOML.
fn explain(message: &str) -> Problem {
    const WORDS: [(&str, &str); 7] = [
        ("missing field", "missing key"),
        ("invalid type: sequence", "invalid type: list"),
        ("invalid type: map", "invalid type: table"),
        ("expected a sequence", "expected a list"),
        ("expected a map", "expected a table"),
        ("expected u32", "expected a whole number"),
        ("expected a nonzero u32", "expected a whole number above 0"),
    ];
    for (start, what) in [("unknown field `", "key"), ("unknown variant `", "value")] {
        if let Some(rest) = message.strip_prefix(start)
            && let Some((name, choices)) = rest.rsplit_once("`, expected ")
        {
            let in_backticks = choices.split('`').skip(1).step_by(2);
            return Problem::unknown(what, name, in_backticks);
        }
    }
    let mut cause = message.to_owned();
    for (rust, toml) in WORDS {
        cause = cause.replace(rust, toml);
    }
    let hint = match cause.strip_suffix(", expected a list") {
        Some("invalid type: table") => {
            "a target or a rule starts with double brackets, as in [[target]]; \
             a definition is singular, as in [toolchain.NAME]"
        }
        Some(_) => r#"write each item in quotes, inside brackets: ["one", "two"]"#,
        None => return cause.into(),
    };
    Problem::new(cause, hint)
}
