//! What can be wrong with a build's files, and the two ways in which they are read.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;

use super::database::DATABASE;
use crate::input::config;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error(
        "there is no {DATABASE} in {}. CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, Meson \
         always does, and `bear -- make` records one from any other build",
        .0.display()
    )]
    NoDatabase(PathBuf),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    #[error("{}:{line}: {cause}", path.display())]
    Line {
        path: PathBuf,
        line: usize,
        cause: String,
    },
    #[error(transparent)]
    Toml(config::Error),
    #[error("there is no target `{pattern}`{hint}")]
    NoSuchTarget { pattern: String, hint: String },
    #[error("no unit lies in `{pattern}`. Paths start at {}", root.display())]
    NoUnitInPath { pattern: String, root: PathBuf },
    #[error("the filters leave no unit to scan")]
    NothingSelected,
}

impl Error {
    /// For `map_err`.
    pub(super) fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Read {
            path: path.into(),
            source,
        }
    }
}

/// Bytes that are not UTF-8 are replaced.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let bytes = fs::read(path).map_err(Error::reading(path))?;
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let text = read_text(path)?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        let message = error.to_string();
        let cause = message
            .rsplit_once(" at line ")
            .map_or(&*message, |(cause, _)| cause);
        Error::Line {
            path: path.into(),
            line: error.line().max(1),
            cause: cause.into(),
        }
    })
}
