//! `--slurm N`, for `run` and `nightly`, and the hidden command that it has each node run.

use std::path::PathBuf;

use super::{Exit, Result, options::Speed, progress};
use crate::{
    input::config::MOST_SHARDS,
    workflow::{
        self,
        cluster::{self, Task},
    },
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

impl Slurm {
    /// It gives `None` unless a cluster was asked for.
    pub fn settings(self, speed: &Speed) -> Option<cluster::Slurm> {
        Some(cluster::Slurm {
            shards: self.slurm?.into(),
            partition: self.partition,
            time: self.time,
            account: self.account,
            cores_per_shard: speed.jobs,
            sbatch: self.sbatch,
        })
    }
}

/// Build one shard of a --slurm run. The batch script calls this
#[derive(clap::Args)]
pub struct Args {
    folder: PathBuf,
    attempt: u8,
    shard: usize,
}

pub async fn run(args: Args) -> Result<Exit> {
    let task = Task {
        folder: args.folder,
        attempt: args.attempt,
        shard: args.shard,
    };
    let performed = task.perform(progress::farm()).await;
    performed.map_err(workflow::Error::from)?;
    Ok(Exit::Done)
}
