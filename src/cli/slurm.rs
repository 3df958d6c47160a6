//! `--slurm N`, for `run` and `nightly`, and the hidden command that it has each node run.

use std::{env, num::NonZeroUsize, path::PathBuf, sync::Mutex, time::Instant};

use super::{Context, Error, Exit, Result, building, progress};
use crate::{
    input::config::{MOST_SHARDS, Project, Selected},
    model::{RunKind, text::printable},
    pipeline::{Farm, Finished, Options},
    sync::locked,
    workflow::cluster::{Array, Standing, Task},
};

#[derive(clap::Args)]
#[command(next_help_heading = "On a Slurm cluster")]
pub struct Slurm {
    /// Build the cells as N shards of a Slurm job array. The nodes must share the reports folder
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MOST_SHARDS as i64))]
    slurm: Option<u16>,
    /// The partition to submit to
    #[arg(long, requires = "slurm", value_name = "NAME")]
    partition: Option<String>,
    /// The time limit of each shard, as sbatch takes it
    #[arg(long, requires = "slurm")]
    time: Option<String>,
    /// The account to charge
    #[arg(long, requires = "slurm", value_name = "NAME")]
    account: Option<String>,
    /// Any other option for sbatch, as in --sbatch=--mem=8G
    #[arg(
        long,
        requires = "slurm",
        value_name = "OPTION",
        allow_hyphen_values = true
    )]
    sbatch: Vec<String>,
}

/// Where cells are built: on `farm`, or with `--slurm` on the cluster.
pub struct SlurmContext<'a> {
    pub cx: &'a Context,
    pub project: &'a Project,
    pub farm: &'a std::sync::Arc<Farm>,
    pub speed: &'a building::Speed,
}

impl Slurm {
    pub fn is_wanted(&self) -> bool {
        self.slurm.is_some()
    }

    /// [`Farm::run`], on the cluster if that was asked for. The caller shuts the farm's engine down.
    pub async fn run(
        &self,
        SlurmContext {
            cx,
            project,
            farm,
            speed,
        }: SlurmContext<'_>,
        selected: &Selected,
        kind: RunKind,
        stop: impl Future<Output = String>,
    ) -> Result<Finished> {
        let Some(shards) = self.slurm else {
            return Ok(farm.run(selected, kind, stop).await);
        };
        let linkfarm = env::current_exe().map_err(|error| {
            Error::indeterminate(format!("cannot find linkfarm itself: {error}"))
        })?;
        let cores = speed.jobs.map(|jobs| jobs.to_string());
        let named = [
            ("partition", &self.partition),
            ("time", &self.time),
            ("account", &self.account),
            ("cpus-per-task", &cores),
        ];
        let named = named
            .into_iter()
            .filter_map(|(option, value)| Some(format!("--{option}={}", value.as_ref()?)));
        let array = Array {
            shards: shards.into(),
            shared: project.reports_dir(cx.reports.as_deref()).join(".slurm"),
            sbatch: named.chain(self.sbatch.iter().cloned()).collect(),
            command: vec![linkfarm.display().to_string(), "slurm-task".into()],
            options: speed.options(),
            tell: &shown(cx, selected.cells.len()),
        };
        // Nodes whose compilers differ are not the user's slip, and the run could not tell.
        array
            .run(project, farm, selected, kind, stop)
            .await
            .map_err(Error::indeterminate)
    }
}

/// A bar on a terminal. Elsewhere, a line when the tasks change state, and now and then between.
fn shown(cx: &Context, cells: usize) -> impl Fn(Standing) + Sync {
    let bar = progress::bar(cells, "cells");
    let last = Mutex::new((0, String::new(), Instant::now()));
    move |standing| match standing {
        Standing::Note(note) => bar.suspend(|| cx.say(&note)),
        Standing::Progress { cells_done, tasks } if bar.is_hidden() => {
            let mut last = locked(&last);
            if tasks != last.1 || (cells_done != last.0 && last.2.elapsed() > progress::PAUSE) {
                cx.say(&format!("{cells_done}/{cells} cells; shards: {tasks}"));
                *last = (cells_done, tasks, Instant::now());
            }
        }
        Standing::Progress { cells_done, tasks } => {
            bar.set_message(format!("shards: {}", printable(&tasks)));
            bar.set_position(cells_done as u64);
        }
    }
}

/// Build one shard of a --slurm run. The batch script calls this
#[derive(clap::Args)]
pub struct Args {
    folder: PathBuf,
    attempt: u8,
    shard: usize,
}

pub async fn run(
    Args {
        folder,
        attempt,
        shard,
    }: Args,
    _cx: &Context,
) -> Result<Exit> {
    // Not every cluster confines a job to the cores that it was given.
    let given = env::var("SLURM_CPUS_ON_NODE")
        .ok()
        .and_then(|cores| cores.parse::<NonZeroUsize>().ok());
    let jobs = Options::with_jobs(given).jobs;
    Task {
        folder,
        attempt,
        shard,
    }
    .perform(jobs, progress::shown(), building::interrupted())
    .await?;
    Ok(Exit::Done)
}
