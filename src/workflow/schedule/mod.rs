//! Makes the timer or the CI job that starts a night.

mod ci;
mod machine;

use std::{ffi::OsStr, fs, io, path::Path, str::FromStr};

pub use self::ci::CiSettings;
use self::{ci::Job, machine::Command};
use super::{Error, Result, Workspace};
use crate::report::command::schedule::{File, Schedule};

pub enum Scheduler {
    Systemd,
    Cron,
    Github(CiSettings),
    Gitlab(CiSettings),
}

#[derive(Clone, Copy)]
pub struct TimeOfDay {
    hour: u8,
    minute: u8,
}

#[derive(Debug, thiserror::Error)]
#[error("give a time from 00:00 to 23:59")]
pub struct BadTimeOfDay;

impl FromStr for TimeOfDay {
    type Err = BadTimeOfDay;

    fn from_str(text: &str) -> Result<Self, BadTimeOfDay> {
        let (hour, minute) = text.split_once(':').ok_or(BadTimeOfDay)?;
        match (hour.parse(), minute.parse()) {
            (Ok(hour @ 0..24), Ok(minute @ 0..60)) => Ok(Self { hour, minute }),
            _ => Err(BadTimeOfDay),
        }
    }
}

impl TimeOfDay {
    fn cron(self) -> String {
        format!("{} {} * * *", self.minute, self.hour)
    }
}

/// Makes the scheduler's files, and writes them under `output` if there is one.
pub fn make(
    workspace: &Workspace,
    scheduler: Scheduler,
    at: TimeOfDay,
    output: Option<&Path>,
) -> Result<Schedule> {
    let (project, reports) = (&workspace.project, workspace.store.root());
    let files = match scheduler {
        Scheduler::Systemd => Command::new(project, reports)?.systemd(at),
        Scheduler::Cron => vec![Command::new(project, reports)?.cron(at)],
        Scheduler::Github(settings) => vec![Job::new(project, reports, settings)?.github(at)],
        Scheduler::Gitlab(settings) => vec![Job::new(project, reports, settings)?.gitlab(at)],
    };
    if let Some(folder) = output {
        check_nothing_is_replaced(folder, &files)?;
        for file in &files {
            let path = folder.join(file.path);
            write_with_folders(&path, &file.contents).map_err(Error::io("write", &path))?;
            workspace.say(format!("Wrote {}", path.display()));
        }
    }
    let written = output.is_some();
    Ok(Schedule { files, written })
}

fn check_nothing_is_replaced(folder: &Path, files: &[File]) -> Result<()> {
    for file in files {
        let path = folder.join(file.path);
        if fs::read(&path).is_ok_and(|old| old != file.contents.as_bytes()) {
            return Err(Error::BadInput(format!(
                "{} is there and differs: remove it first",
                path.display()
            )));
        }
    }
    Ok(())
}

fn write_with_folders(path: &Path, contents: &str) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(path, contents)
}

/// Each scheduler reads its file line by line, so no quoting can carry a line break.
fn one_line(text: impl AsRef<OsStr>) -> Result<String> {
    let text = text.as_ref();
    match text.to_str() {
        Some(line) if !line.contains(char::is_control) => Ok(line.into()),
        _ => Err(Error::BadInput(format!(
            "{text:?} cannot stand in a schedule: it must be one line of UTF-8"
        ))),
    }
}
