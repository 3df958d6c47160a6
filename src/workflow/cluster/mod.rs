//! One run on many machines: joins shards, and has Slurm run them.

mod array;
mod images;
mod join;
mod slurm;
mod stored;
mod task;
mod watch;

use std::{
    io,
    path::{Path, PathBuf},
};

pub use self::{
    array::{Slurm, Standing, run},
    stored::{Merged, merge},
    task::Task,
};
use crate::{engine, input::config, model::Files, store};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot merge {first} with {second}: {difference}")]
    Mismatch {
        first: String,
        second: String,
        difference: String,
    },
    #[error("the newest run in {} is not a shard: make shards with `linkfarm run --shard I/N`", .0.display())]
    NotAShard(PathBuf),
    #[error("there is no shard to merge: {0}")]
    NoShards(String),
    #[error("cannot start {program}: {cause}; --slurm needs Slurm's commands on the PATH")]
    NoSlurm {
        program: &'static str,
        cause: io::Error,
    },
    #[error("{program} failed: {message}")]
    Slurm {
        program: &'static str,
        message: String,
    },
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Config(#[from] config::Error),
    #[error(transparent)]
    Engine(#[from] engine::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
}

impl Error {
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Config(_) | Self::Mismatch { .. } | Self::NoShards(_) | Self::NotAShard(_) => {
                true
            }
            Self::Engine(_) | Self::Io { .. } | Self::NoSlurm { .. } | Self::Slurm { .. } => false,
            Self::Store(error) => error.is_bad_input(),
        }
    }

    fn io<E: Into<io::Error>>(path: &Path) -> impl FnOnce(E) -> Self {
        move |cause| Self::Io {
            path: path.into(),
            cause: cause.into(),
        }
    }
}

/// Writes a snapshot out, and opens it as the farm that it is.
fn unfold(sources: &Files, dir: &Path) -> Result<config::Project, Error> {
    config::write_folder(dir, sources).map_err(Error::io(dir))?;
    open(dir)
}

fn open(dir: &Path) -> Result<config::Project, Error> {
    let matrix = Path::new(config::MATRIX_FILE);
    Ok(config::Project::find(dir, Some(matrix))?)
}
