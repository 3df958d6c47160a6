//! `linkfarm run`.

use super::{
    Context, Exit, Result,
    building::{self, Axes, Speed},
};
use crate::{config::Shard, model::RunKind};

/// Build cells, print the matrix, store the run and write the report
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  linkfarm run inline-helper/inline --toolchain gcc-11,gcc-12 --profile O2"
)]
pub struct Args {
    /// Case folders (starting with `.`, `/` or `cases/`) and globs over case/variant/toolchain/profile
    #[arg(value_name = "CASE_DIR | CELL_GLOB")]
    cells: Vec<String>,
    #[command(flatten)]
    axes: Axes,
    #[command(flatten)]
    speed: Speed,
    /// Build only part I of N, counted from 1, for `linkfarm merge` to join
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let project = cx.project()?;
    let select = |request: &_| {
        let mut selected = project.select(request)?;
        args.shard.into_iter().for_each(|shard| selected.shard(shard));
        Ok(selected)
    };
    let ready =
        building::prepare(cx, &project, args.axes.request(args.cells), args.speed.options(), select).await?;
    let finished = ready.build(RunKind::Run).await;
    building::conclude(cx, &finished.run, building::publish(cx, &project, &ready.selected, &finished))
}
