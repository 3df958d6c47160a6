//! The options that every command takes, and the terminal.

use std::{io::Write, path::PathBuf};

use super::{Error, Result};
use crate::{
    input::config::Project, model::text::printable, report::terminal::Screen, store::Store,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Context {
    /// The matrix [default: matrix.toml here or above, else the built-in one]
    #[arg(long, global = true, value_name = "FILE")]
    pub matrix: Option<PathBuf>,
    /// Where runs are stored [default: reports/ beside the matrix, else here]
    #[arg(long, global = true, value_name = "DIR")]
    pub reports: Option<PathBuf>,
    /// Print the result as JSON, alone on standard output
    #[arg(long, global = true)]
    pub json: bool,
}

impl Context {
    /// The farm around the working folder, or the one that `--matrix` names.
    pub fn project(&self) -> Result<Project> {
        let cwd = std::env::current_dir().map_err(|error| {
            Error::bad_input(format!("cannot read the working folder: {error}"))
        })?;
        Ok(Project::find(&cwd, self.matrix.as_deref())?)
    }

    /// The project's stored runs, or those that `--reports` names.
    pub fn store(&self, project: &Project) -> Store {
        Store::new(&project.reports_dir(self.reports.as_deref()))
    }

    pub fn screen(&self) -> Screen {
        let width = console::Term::stdout()
            .size_checked()
            .map_or(100, |(_, columns)| columns.into());
        Screen {
            width: width.min(120),
            colour: console::colors_enabled(),
        }
    }

    /// Writes the result: `value` under `--json`, else `text`, which must be safe for a terminal.
    pub fn result(
        &self,
        value: &impl serde::Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<()> {
        match self.json {
            true => {
                self.print(&(serde_json::to_string(value).map_err(Error::indeterminate)? + "\n"))
            }
            false => self.print(&text()),
        }
    }

    /// Writes to standard output. A reader that has seen enough, as `head` does, is no error.
    pub fn print(&self, text: &str) -> Result<()> {
        let mut out = std::io::stdout().lock();
        match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(
                Error::indeterminate(format!("cannot write to standard output: {error}")),
            ),
            _ => Ok(()),
        }
    }

    /// One message on standard error.
    pub fn say(&self, message: &str) {
        // With standard error gone there is nobody left to tell.
        let _ = writeln!(std::io::stderr(), "{}", printable(message));
    }
}
