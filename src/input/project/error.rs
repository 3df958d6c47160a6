//! What can be wrong with a build's files.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::database::DATABASE;
use crate::input::config;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error(
        "there is no {DATABASE} in {}. CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, Meson \
         always does, and `bear intercept -- make` records what any other build runs",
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
    #[error("the build does not link `{0}` as a shared library, so it cannot be a plug-in")]
    NoPlugin(String),
}

impl Error {
    /// For `map_err`.
    pub(super) fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Read {
            path: path.into(),
            source,
        }
    }

    pub(super) fn in_json(path: &Path, error: &serde_json::Error) -> Self {
        let message = error.to_string();
        let cause = message
            .rsplit_once(" at line ")
            .map_or(&*message, |(cause, _)| cause);
        Self::Line {
            path: path.into(),
            line: error.line().max(1),
            cause: cause.into(),
        }
    }
}
