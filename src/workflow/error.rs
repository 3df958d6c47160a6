//! Why a workflow gave no result.

use std::{
    fmt::Display,
    io,
    path::{Path, PathBuf},
};

use super::{Stopped, cluster, reduce};
use crate::{
    engine,
    input::config,
    pipeline::{Halt, ToolchainError, command, files},
    report, store,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// What was asked for cannot be done. The sentence says what to change.
    #[error("{0}")]
    BadInput(String),
    /// The request was sound, and the farm could not tell.
    #[error("{0}")]
    Indeterminate(String),
    /// The user named a place that takes no files.
    #[error("cannot write {}: {cause}", path.display())]
    BadDestination { path: PathBuf, cause: io::Error },
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("cannot find linkfarm itself: {0}")]
    NoExecutable(io::Error),
    #[error(transparent)]
    BuiltFiles(#[from] files::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error(transparent)]
    Config(#[from] config::Error),
    #[error(transparent)]
    Engine(#[from] engine::Error),
    #[error(transparent)]
    Halted(#[from] Halt),
    #[error(transparent)]
    Link(#[from] command::Error),
    #[error(transparent)]
    Reduce(#[from] reduce::Error),
    #[error(transparent)]
    Report(#[from] report::Error),
    #[error(transparent)]
    Stopped(#[from] Stopped),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Toolchain(#[from] ToolchainError),
}

impl Error {
    /// Whether it is for the user to put right. If not, the farm could not tell.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::BadInput(_) | Self::BadDestination { .. } | Self::Config(_) => true,
            Self::BuiltFiles(error) => error.is_bad_input(),
            Self::Cluster(error) => error.is_bad_input(),
            Self::Link(error) => error.is_bad_input(),
            Self::Store(error) => error.is_bad_input(),
            Self::Indeterminate(_)
            | Self::Io { .. }
            | Self::NoExecutable(_)
            | Self::Engine(_)
            | Self::Halted(_)
            | Self::Reduce(_)
            | Self::Report(_)
            | Self::Stopped(_)
            | Self::Toolchain(_) => false,
        }
    }

    pub(super) fn bad_input(message: impl Display) -> Self {
        Self::BadInput(message.to_string())
    }

    pub(super) fn indeterminate(message: impl Display) -> Self {
        Self::Indeterminate(message.to_string())
    }

    /// For `map_err`.
    pub(super) fn bad_destination(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::BadDestination {
            path: path.into(),
            cause,
        }
    }

    /// For `map_err`, with `action` worded to follow "cannot".
    pub(super) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io {
            action,
            path: path.into(),
            cause,
        }
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
