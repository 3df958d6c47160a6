//! `linkfarm schedule`.

mod ci;
mod machine;

use std::{fs, path::PathBuf, str::FromStr};

use serde::Serialize;

use super::{Context, Error, Exit, Result};
use crate::model::FORMAT;

/// Print a timer or a CI job that runs `linkfarm nightly`
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  linkfarm schedule systemd --output ~/.config/systemd/user\n  \
                        linkfarm schedule github --shards 4 > .github/workflows/nightly.yml"
)]
pub struct Args {
    #[arg(value_enum, default_value_t = Scheduler::Systemd)]
    scheduler: Scheduler,
    /// The time of day: local for systemd and cron, UTC for GitHub
    #[arg(long, value_name = "HH:MM", default_value = "02:15")]
    at: Time,
    /// Spread the night over this many CI jobs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=200))]
    shards: Option<u32>,
    /// The shell command by which a CI job installs linkfarm [default: from source, with cargo]
    #[arg(long, value_name = "COMMAND")]
    install: Option<String>,
    /// Write the files under this folder instead of printing them
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Scheduler {
    /// A user service and its timer
    Systemd,
    /// A line for `crontab -e`
    Cron,
    /// A GitHub Actions workflow that publishes the report on Pages
    Github,
    /// A GitLab CI job that does the same
    Gitlab,
}

#[derive(Clone, Copy)]
struct Time {
    hour: u8,
    minute: u8,
}

impl FromStr for Time {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let time = text.split_once(':').and_then(|(hour, minute)| {
            Some(Self {
                hour: hour.parse().ok()?,
                minute: minute.parse().ok()?,
            })
        });
        time.filter(|time| time.hour < 24 && time.minute < 60)
            .ok_or("give a time from 00:00 to 23:59")
    }
}

impl Time {
    fn cron(self) -> String {
        format!("{} {} * * *", self.minute, self.hour)
    }
}

#[derive(Serialize)]
struct File {
    path: &'static str,
    contents: String,
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let project = cx.project()?;
    let reports = project.reports_dir(cx.reports.as_deref());
    let job = || ci::Job::new(&project, &reports, &args);
    let files = match args.scheduler {
        Scheduler::Systemd | Scheduler::Cron if args.shards.is_some() || args.install.is_some() => {
            return Err(Error::bad_input(
                "--shards and --install are for github and gitlab",
            ));
        }
        Scheduler::Systemd => machine::Command::new(&project, &reports)?.systemd(args.at),
        Scheduler::Cron => vec![machine::Command::new(&project, &reports)?.cron(args.at)],
        Scheduler::Github => vec![job()?.github()],
        Scheduler::Gitlab => vec![job()?.gitlab()],
    };
    if let Some(folder) = &args.output {
        let taken = |file: &&File| {
            fs::read(folder.join(file.path)).is_ok_and(|old| old != file.contents.as_bytes())
        };
        if let Some(file) = files.iter().find(taken) {
            let path = folder.join(file.path);
            return Err(Error::bad_input(format!(
                "{} is there and differs: remove it first",
                path.display()
            )));
        }
        for file in &files {
            let path = folder.join(file.path);
            (path.parent().map_or(Ok(()), fs::create_dir_all))
                .and_then(|()| fs::write(&path, &file.contents))
                .map_err(|error| {
                    Error::indeterminate(format!("cannot write {}: {error}", path.display()))
                })?;
            cx.say(&format!("Wrote {}", path.display()));
        }
    }
    cx.result(
        &serde_json::json!({ "format": FORMAT, "files": files }),
        || match &files[..] {
            _ if args.output.is_some() => String::new(),
            [file] => file.contents.clone(),
            _ => files
                .iter()
                .map(|f| format!("# {}\n{}", f.path, f.contents))
                .collect::<Vec<_>>()
                .join("\n"),
        },
    )?;
    Ok(Exit::Done)
}

/// Each scheduler reads its file line by line, so no quoting can carry a line break.
fn one_line(text: impl AsRef<std::ffi::OsStr>) -> Result<String> {
    let text = text.as_ref();
    let usable = text
        .to_str()
        .filter(|text| !text.contains(char::is_control));
    usable.map(String::from).ok_or_else(|| {
        Error::bad_input(format!(
            "{text:?} cannot stand in a schedule: it must be one line of UTF-8"
        ))
    })
}
