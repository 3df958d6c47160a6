//! The one conductor: compile, ask, link, run, judge.
//!
//! Every command that builds or reads anything comes in through a [`Farm`].

mod build;
mod callers;
mod catalogue;
mod cell;
pub mod command;
pub mod conductor;
mod copies;
mod declarations;
pub mod files;
mod gpu;
pub mod hunt;
mod link_inputs;
mod link_step;
pub mod paths;
mod plugins;
mod program;
mod project;
mod run;
pub mod scan;
mod session;
mod target;
mod toolchain;
mod trial;
mod unit;
mod watch;

use std::{env, num::NonZeroUsize, sync::Arc};

use self::unit::{follow_up, precompiled};
pub use self::{
    cell::{CellResult, LoadedCase, toolchain_names},
    link_inputs::{LinkLine, OwnInput},
    run::{Finished, RunStart, run_of},
    session::{Halt, Session, Setback},
    toolchain::{Toolchain, ToolchainError},
    trial::Trials,
};
use crate::{
    engine::{self, Engine},
    model::{Cell, Matrix},
    sync::Once,
    toolchain::llvm_tools,
};

#[derive(Clone, Debug)]
pub struct Options {
    pub jobs: usize,
    /// Whether to ignore what earlier runs cached.
    pub fresh: bool,
    pub precompile: bool,
    /// Whether there is known to be no engine, so that a cell which needs an image is unsupported.
    pub host_only: bool,
}

impl Default for Options {
    fn default() -> Self {
        let jobs = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            jobs,
            fresh: false,
            precompile: true,
            host_only: false,
        }
    }
}

impl Options {
    /// The defaults, with the user's number of jobs if there is one.
    pub fn with_jobs(jobs: Option<NonZeroUsize>) -> Self {
        let default = Self::default();
        Self {
            jobs: jobs.map_or(default.jobs, usize::from),
            ..default
        }
    }
}

/// What a farm tells about its progress.
pub enum Event<'a> {
    /// A line of an image's build.
    Building {
        toolchain: &'a str,
        line: &'a str,
        /// What the image holds that is not free software.
        non_free: Option<&'a str>,
    },
    /// A toolchain is ready, or is known not to be.
    Probed {
        toolchain: &'a str,
    },
    Started {
        cells: usize,
    },
    Finished(&'a Cell),
    Ended,
}

pub type Progress = Arc<dyn Fn(Event) + Send + Sync>;

pub struct Farm {
    pub engine: Engine,
    pub matrix: Matrix,
    pub options: Options,
    pub progress: Progress,
    toolchains: Once<String, Result<Arc<Toolchain>, ToolchainError>>,
    header_words: precompiled::Words,
    headers_in_use: precompiled::InUse,
    link_memory: link_inputs::Memory,
    annex: project::Annex,
    gpu_trials: gpu::Trials,
}

impl Farm {
    /// Does no I/O. End it with [`Self::shutdown`].
    pub fn new(matrix: Matrix, options: Options, progress: Progress) -> Arc<Self> {
        let engine = Engine::new(engine::Settings {
            jobs: options.jobs,
            limits: matrix.limits.clone(),
            images: matrix.images.clone(),
            cache_dir: engine::default_cache_dir(),
            residents: residents(),
        });
        Arc::new(Self {
            engine,
            matrix,
            options,
            progress,
            toolchains: Once::default(),
            header_words: Once::default(),
            headers_in_use: precompiled::InUse::default(),
            link_memory: link_inputs::Memory::default(),
            annex: project::Annex::default(),
            gpu_trials: gpu::Trials::default(),
        })
    }

    /// Removes its containers. No step runs afterwards.
    pub async fn shutdown(&self) {
        self.annex.shutdown().await;
        self.engine.shutdown().await;
    }
}

fn residents() -> &'static [&'static str] {
    match env::var_os("LINKFARM_NO_RESIDENTS") {
        Some(value) if !value.is_empty() => &[],
        _ => &llvm_tools::SLOW_TO_START,
    }
}
