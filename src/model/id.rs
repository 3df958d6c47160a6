//! The id of a cell, and globs over it.

use std::{fmt, str::FromStr};

use globset::{Glob, GlobSet};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// Whether `name` may name a case, variant, toolchain or profile.
pub fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

/// `case/variant/toolchain/profile`. The profile may be several names joined by `+`.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(try_from = "String", into = "String")]
pub struct CellId {
    pub case: String,
    pub variant: String,
    pub toolchain: String,
    pub profile: String,
}

impl CellId {
    /// What each of [`Self::parts`] is called.
    pub const AXES: [&str; 4] = ["case", "variant", "toolchain", "profile"];

    pub fn parts(&self) -> [&str; 4] {
        [&self.case, &self.variant, &self.toolchain, &self.profile]
    }
}

#[derive(Debug, thiserror::Error)]
pub enum IdError {
    #[error("`{0}` is not a cell: write it as case/variant/toolchain/profile")]
    Cell(String),
    #[error("`{0}` has more parts than case/variant/toolchain/profile")]
    TooManyParts(String),
    #[error("`{0}` is not a valid glob: {1}")]
    Glob(String, String),
}

impl FromStr for CellId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        let Some([case, variant, toolchain, profile]) = text.split('/').collect_array() else {
            return Err(IdError::Cell(text.into()));
        };
        let mut names = [case, variant, toolchain]
            .into_iter()
            .chain(profile.split('+'));
        if !names.all(is_name) {
            return Err(IdError::Cell(text.into()));
        }
        Ok(Self {
            case: case.into(),
            variant: variant.into(),
            toolchain: toolchain.into(),
            profile: profile.into(),
        })
    }
}

impl TryFrom<String> for CellId {
    type Error = IdError;

    fn try_from(text: String) -> Result<Self, IdError> {
        text.parse()
    }
}

impl From<CellId> for String {
    fn from(id: CellId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for CellId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.parts().join("/"))
    }
}

/// A glob over one name. Its own text always matches, so `operator[]` and `operator*` need no escapes.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    glob: Option<GlobSet>,
}

impl Pattern {
    pub fn matches(&self, name: &str) -> bool {
        self.text == name || self.glob.as_ref().is_some_and(|glob| glob.is_match(name))
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether this matches only its own text.
    pub fn is_literal(&self) -> bool {
        self.glob.is_none()
    }
}

impl FromStr for Pattern {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        // Empty brackets are part of `operator[]`, and no class of characters.
        let is_glob = text.replace("[]", "").contains(['*', '?', '[', '{']);
        let glob = if is_glob {
            Some(compile_glob(text)?)
        } else {
            None
        };
        Ok(Self {
            text: text.into(),
            glob,
        })
    }
}

fn compile_glob(text: &str) -> Result<GlobSet, IdError> {
    // Braces nest, and the library follows them by recursion.
    const MOST_BRACES: usize = 64;
    if text.matches('{').count() > MOST_BRACES {
        let why = format!("it has more than {MOST_BRACES} braces");
        return Err(IdError::Glob(text.into(), why));
    }
    // Unlike a single matcher, a set reports a glob that is too large, and does not panic.
    Glob::new(&text.replace("[]", "[[][]]"))
        .and_then(|glob| GlobSet::builder().add(glob).build())
        .map_err(|error| IdError::Glob(text.into(), error.kind().to_string()))
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

/// Globs for the leading parts of a cell id. Missing parts match all.
#[derive(Clone, Debug)]
pub struct CellGlob(Vec<Pattern>);

impl CellGlob {
    pub fn matches(&self, id: &CellId) -> bool {
        self.0
            .iter()
            .zip(id.parts())
            .all(|(pattern, part)| pattern.matches(part))
    }

    /// The patterns for case, variant, toolchain and profile, as far as they were given.
    pub fn parts(&self) -> &[Pattern] {
        &self.0
    }
}

impl FromStr for CellGlob {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        let parts: Vec<Pattern> = text
            .trim_end_matches('/')
            .split('/')
            .map(str::parse)
            .collect::<Result<_, _>>()?;
        if parts.len() > CellId::AXES.len() {
            return Err(IdError::TooManyParts(text.into()));
        }
        Ok(Self(parts))
    }
}

impl fmt::Display for CellGlob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.iter().join("/"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(glob: &str, id: &str) -> bool {
        glob.parse::<CellGlob>()
            .unwrap()
            .matches(&id.parse().unwrap())
    }

    #[test]
    fn globs_match_part_by_part() {
        assert!(matches("a*", "ab/plain/gcc-12/O2"));
        assert!(matches("*/*/gcc-1[12]", "ab/plain/gcc-12/O2"));
        assert!(!matches("a*O2", "ab/plain/gcc-12/O2"));
        assert!(!matches("*/*/*/O2", "ab/plain/gcc-12/O2+lto"));
        assert!(matches("*/*/*/O2*", "ab/plain/gcc-12/O2+lto"));
        assert!("a/b/c/d/e".parse::<CellGlob>().is_err());
    }

    #[test]
    fn an_id_has_four_names() {
        for bad in ["a/b/c", "a/b/c/", "a/../c/O2", "a/b/c/O2+", "-a/b/c/O2"] {
            assert!(bad.parse::<CellId>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_glob_that_is_too_large_is_an_error() {
        assert!(
            format!("{}a{}", "{".repeat(9999), "}".repeat(9999))
                .parse::<Pattern>()
                .is_err()
        );
    }

    #[test]
    fn operator_names_need_no_escapes() {
        assert!(
            "V::operator[]"
                .parse::<Pattern>()
                .unwrap()
                .matches("V::operator[]")
        );
        assert!(
            "*::operator[]"
                .parse::<Pattern>()
                .unwrap()
                .matches("V::operator[]")
        );
    }
}
