//! `linkfarm merge`.

use std::path::PathBuf;

use super::{Context, Error, Exit, Result, building};
use crate::{
    report,
    workflow::{cluster, cluster::Merged},
};

/// Join the shards of `run --shard I/N` into one run, stored in --reports
///
/// Shards from different sources or compiler versions are refused. The cells of a missing shard are
/// indeterminate.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkfarm merge shards/1 shards/2 --reports reports")]
pub struct Args {
    /// The reports folder of each shard
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
}

impl From<cluster::Error> for Error {
    fn from(error: cluster::Error) -> Self {
        use cluster::Error::{
            Config, Engine, Io, Mismatch, NoShards, NoSlurm, NotAShard, Slurm, Store,
        };
        match error {
            Store(error) => error.into(),
            Config(_) | Mismatch { .. } | NoShards(_) | NotAShard(_) => Self::bad_input(error),
            Engine(_) | Io { .. } | NoSlurm { .. } | Slurm { .. } => Self::indeterminate(error),
        }
    }
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let store = cx.store(&cx.project()?);
    let Merged { finished, sources } = cluster::merge(&args.folders)?;
    let publish = || {
        store.save(&finished.run, &finished.logs, &sources)?;
        Ok(report::write_all(&store, &finished.run)?)
    };
    building::conclude(cx, &finished.run, publish())
}
