//! Runs as people and other programs read them.

mod atom;
pub mod cell;
pub mod files;
pub mod glance;
pub mod glossary;
pub mod grid;
pub mod html;
pub mod junit;
pub mod markdown;
mod news;
mod plain;
mod publish;
#[cfg(test)]
mod sample;
pub mod scan;
pub mod terminal;
pub mod triage;

use std::{io, path::PathBuf};

pub use self::publish::*;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Store(#[from] crate::store::Error),
    #[error("cannot render a page: {0}")]
    Template(#[from] tera::Error),
    #[error("cannot encode a page's data: {0}")]
    Json(#[from] serde_json::Error),
    #[error("cannot encode JUnit XML: {0}")]
    Junit(#[from] quick_junit::SerializeError),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Does `job` for each item on every core, and keeps the order.
fn in_parallel<T: Sync, R: Send>(items: &[T], job: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(cores).max(1));
        let workers: Vec<_> =
            shares.map(|share| scope.spawn(|| share.iter().map(&job).collect::<Vec<_>>())).collect();
        let joined = workers.into_iter().map(|worker| worker.join());
        joined.flat_map(|done| done.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}
