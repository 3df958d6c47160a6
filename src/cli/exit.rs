//! How a command ends.

use std::fmt::Display;

use super::options::Strictness;
use crate::{
    engine,
    input::config,
    model::{Gap, Outcome, Run, Verdict},
    report, workflow,
};

pub const HELP: &str = "\
Exit codes:
  0  done, and nothing is unexpected
  1  an unexpected cell, a regression, a finding, or a different result
  2  bad usage or input
  3  could not tell, or a check failed to run (with --strict: any gap)";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// An unexpected cell, a regression, a finding or a different result.
    Found = 1,
    BadInput = 2,
    /// No engine, no cell ran, indeterminate cells or a gap that counts, and nothing that earns `Found`.
    Indeterminate = 3,
    /// Has `git bisect run` pass over a commit.
    Skip = 125,
}

impl Exit {
    /// `Done` if the command has its answer, and `Indeterminate` if not.
    pub fn done_if(is_conclusive: bool) -> Self {
        if is_conclusive {
            Self::Done
        } else {
            Self::Indeterminate
        }
    }

    /// That nothing was found is an answer only if no gap counts.
    pub fn of_findings(has_any: bool, gaps: &[Gap], strictness: Strictness) -> Self {
        if has_any {
            return Self::Found;
        }
        Self::done_if(strictness.tolerates(gaps))
    }

    pub fn of_run(run: &Run, strictness: Strictness) -> Self {
        let cells = &run.cells;
        if cells.iter().any(|cell| cell.verdict == Verdict::Unexpected) {
            return Self::Found;
        }
        if !run.is_finished() || !strictness.tolerates(cells.iter().flat_map(|cell| &cell.gaps)) {
            return Self::Indeterminate;
        }
        let mut outcomes = cells.iter().map(|cell| cell.outcome);
        if outcomes.any(|outcome| outcome == Outcome::Indeterminate) {
            return Self::Indeterminate;
        }
        // A shard may get nothing but cells that its toolchain cannot do. Only the merged run tells.
        let is_shard = run.selection.shard.is_some();
        Self::done_if(is_shard || cells.iter().any(|cell| cell.outcome.is_observed()))
    }
}

#[derive(Debug)]
pub struct Error {
    pub exit: Exit,
    pub message: String,
}

impl Error {
    pub fn bad_input(message: impl Display) -> Self {
        Self {
            exit: Exit::BadInput,
            message: message.to_string(),
        }
    }

    pub fn indeterminate(message: impl Display) -> Self {
        Self {
            exit: Exit::Indeterminate,
            message: message.to_string(),
        }
    }

    /// For trouble after a command has its answer. What it found still decides the exit code.
    pub fn after(self, answer: Exit) -> Self {
        if answer == Exit::Found {
            return Self {
                exit: answer,
                ..self
            };
        }
        self
    }
}

impl From<config::Error> for Error {
    fn from(error: config::Error) -> Self {
        Self::bad_input(error)
    }
}

impl From<workflow::Error> for Error {
    fn from(error: workflow::Error) -> Self {
        if error.is_bad_input() {
            Self::bad_input(error)
        } else {
            Self::indeterminate(error)
        }
    }
}

impl From<engine::Error> for Error {
    fn from(error: engine::Error) -> Self {
        Self::indeterminate(error)
    }
}

impl From<report::Error> for Error {
    fn from(error: report::Error) -> Self {
        Self::indeterminate(error)
    }
}

pub type Result<T> = std::result::Result<T, Error>;
