//! One TOML file: its text, and the line of everything in it.

use std::{fmt::Display, ops::Range, path::Path, str::FromStr};

use serde::de::DeserializeOwned;

use super::{
    Error,
    bounds::{MIB, TOML_BYTES},
    error::{Located, Problem},
    syntax::At,
};

pub struct Document<'a> {
    path: &'a Path,
    text: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> Document<'a> {
    pub fn new(text: &'a str, path: &'a Path) -> Result<Self, Error> {
        if text.len() as u64 > TOML_BYTES {
            return Err(Error::file(
                path,
                format!("a TOML file may hold {} MiB at most", TOML_BYTES / MIB),
            ));
        }
        let line_starts = std::iter::once(0)
            .chain(text.match_indices('\n').map(|(at, _)| at + 1))
            .collect();
        Ok(Self {
            path,
            text,
            line_starts,
        })
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Error> {
        toml::from_str(self.text).map_err(|error| {
            let fault = error
                .span()
                .and_then(|span| self.text.get(span))
                .unwrap_or_default();
            // Text copied from a web page or a word processor looks right and is not.
            let pasted = |c: &char| matches!(c, '\u{a0}' | '\u{200b}' | '\u{2018}'..='\u{201f}');
            let problem = match fault.chars().find(pasted) {
                Some(c) => Problem::new(
                    error.message().trim(),
                    format!(
                        "U+{:04X} is not a plain space or quote: type it again",
                        u32::from(c)
                    ),
                ),
                None => explain(error.message().trim()),
            };
            match error.span() {
                Some(span) => self.error_in(span, problem),
                None => Error::file(self.path, problem),
            }
        })
    }

    /// A string's value as a pattern, a version range or the like.
    pub fn parse<T: FromStr<Err: Display>>(&self, text: &At<String>) -> Result<T, Error> {
        text.parse()
            .map_err(|error: T::Err| self.error(text, error.to_string()))
    }

    pub fn line<T>(&self, of: &At<T>) -> u32 {
        self.line_at(of.span.start) as u32
    }

    pub fn error<T>(&self, at: &At<T>, problem: impl Into<Problem>) -> Error {
        self.error_in(at.span.clone(), problem.into())
    }

    fn line_at(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }

    fn error_in(&self, span: Range<usize>, problem: Problem) -> Error {
        let line = self.line_at(span.start);
        let start = self.line_starts[line - 1];
        let source = self.text[start..].lines().next().unwrap_or_default();
        let (before, rest) = source
            .split_at_checked(span.start - start)
            .unwrap_or((source, ""));
        let (fault, after) = rest.split_at_checked(span.len()).unwrap_or((rest, ""));
        let text = [before, fault, after].map(String::from);
        Error::Line(Box::new(Located {
            path: self.path.into(),
            line: line as u32,
            text,
            problem,
        }))
    }
}

/// Puts serde's messages, which speak of Rust, in the words of TOML.
fn explain(message: &str) -> Problem {
    for (start, what) in [("unknown field `", "key"), ("unknown variant `", "value")] {
        if let Some((name, known)) = message
            .strip_prefix(start)
            .and_then(|m| m.rsplit_once("`, expected "))
        {
            return Problem::unknown(what, name, known.split('`').skip(1).step_by(2));
        }
    }
    let words = [
        ("missing field", "missing key"),
        ("invalid type: sequence", "invalid type: list"),
        ("invalid type: map", "invalid type: table"),
        ("expected a sequence", "expected a list"),
        ("expected a map", "expected a table"),
        ("expected u32", "expected a whole number"),
        ("expected a nonzero u32", "expected a whole number above 0"),
    ];
    let cause = words.iter().fold(message.to_owned(), |text, (rust, toml)| {
        text.replace(rust, toml)
    });
    match cause.strip_suffix(", expected a list") {
        Some("invalid type: table") => Problem::new(
            cause,
            "a target or a rule starts with double brackets, as in [[target]]; \
             a definition is singular, as in [toolchain.NAME]",
        ),
        Some(_) => Problem::new(
            cause,
            r#"write each item in quotes, inside brackets: ["one", "two"]"#,
        ),
        None => cause.into(),
    }
}
