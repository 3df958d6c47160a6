//! `linkfarm merge`.

use std::path::PathBuf;

use super::{Context, Exit, Result, options::Strictness, run::conclude};
use crate::workflow;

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
    #[command(flatten)]
    strictness: Strictness,
}

pub fn run(args: Args, cx: &Context) -> Result<Exit> {
    let published = workflow::run::merge(&cx.workspace()?, &args.folders)?;
    conclude(cx, published, args.strictness)
}
