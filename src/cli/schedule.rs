//! `linkfarm schedule`.

use std::path::PathBuf;

use super::{Context, Error, Exit, Result};
use crate::workflow::schedule::{self, CiSettings, TimeOfDay};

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
    at: TimeOfDay,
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

impl Args {
    fn scheduler(&self) -> Result<schedule::Scheduler> {
        let has_ci_settings = self.shards.is_some() || self.install.is_some();
        let settings = CiSettings {
            shards: self.shards,
            install: self.install.clone(),
        };
        match self.scheduler {
            Scheduler::Github => Ok(schedule::Scheduler::Github(settings)),
            Scheduler::Gitlab => Ok(schedule::Scheduler::Gitlab(settings)),
            Scheduler::Systemd | Scheduler::Cron if has_ci_settings => Err(Error::bad_input(
                "--shards and --install are for github and gitlab",
            )),
            Scheduler::Systemd => Ok(schedule::Scheduler::Systemd),
            Scheduler::Cron => Ok(schedule::Scheduler::Cron),
        }
    }
}

pub fn run(args: Args, cx: &Context) -> Result<Exit> {
    let (workspace, output) = (cx.workspace()?, args.output.as_deref());
    let schedule = schedule::make(&workspace, args.scheduler()?, args.at, output)?;
    cx.result(&schedule.json(), || schedule.render())?;
    Ok(Exit::Done)
}
