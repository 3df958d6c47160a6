//! The options that every command takes, and the terminal.

use std::{
    fmt::Display,
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{Error, Result, progress};
use crate::{
    input::config::Project, model::text::printable, report::terminal::Screen, store::Store,
    workflow::Workspace,
};

/// The width of text that goes to a pipe, and the most that a terminal gets.
const USUAL_WIDTH: usize = 100;
const GREATEST_WIDTH: usize = 120;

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
        let project = Project::find(&cwd, self.matrix.as_deref())?;
        if self.matrix.is_none() {
            for warning in project.misspelt_matrices() {
                self.warn(warning);
            }
        }
        Ok(project)
    }

    /// The project with its stored runs, or with those that `--reports` names.
    pub fn workspace(&self) -> Result<Workspace> {
        let project = self.project()?;
        Ok(Workspace {
            store: Store::new(&project.reports_dir(self.reports.as_deref())),
            project,
            observer: Box::new(progress::Terminal),
        })
    }

    /// As [`Self::workspace`], with a toolchain for each `NAME=PATH` among `toolchains`. Only its name stays there.
    pub fn workspace_with<'a>(
        &self,
        toolchains: impl IntoIterator<Item = &'a mut String>,
    ) -> Result<Workspace> {
        let mut workspace = self.workspace()?;
        for typed in toolchains {
            if let Some((name, path)) = typed.split_once('=') {
                let name = name.trim().to_owned();
                workspace.project.add_own_compiler(&name, path)?;
                *typed = name;
            }
        }
        Ok(workspace)
    }

    pub fn screen(&self) -> Screen {
        let size = console::Term::stdout().size_checked();
        let width = size.map_or(USUAL_WIDTH, |(_, columns)| columns.into());
        Screen {
            width: width.min(GREATEST_WIDTH),
            colour: console::colors_enabled(),
        }
    }

    /// Writes the result: `value` under `--json`, else `text`, which must be safe for a terminal.
    pub fn result(
        &self,
        value: &impl serde::Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<()> {
        if !self.json {
            return self.print(&text());
        }
        let json = serde_json::to_string(value).map_err(Error::indeterminate)?;
        self.print(&(json + "\n"))
    }

    /// Writes to standard output. A reader that has seen enough, as `head` does, is no error.
    pub fn print(&self, text: &str) -> Result<()> {
        self.print_bytes(text.as_bytes())
    }

    pub fn print_bytes(&self, bytes: &[u8]) -> Result<()> {
        let mut out = io::stdout().lock();
        let Err(error) = out.write_all(bytes).and_then(|()| out.flush()) else {
            return Ok(());
        };
        if error.kind() == io::ErrorKind::BrokenPipe {
            return Ok(());
        }
        let message = format!("cannot write to standard output: {error}");
        Err(Error::indeterminate(message))
    }

    /// One message on standard error.
    pub fn say(&self, message: &str) {
        say(message);
    }

    pub fn warn(&self, message: impl Display) {
        say(&format!("warning: {message}"));
    }

    pub fn name_report(&self, page: &Path) {
        say(&format!("Report: {}", page.display()));
    }
}

pub fn say(message: &str) {
    // With standard error gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{}", printable(message));
}
