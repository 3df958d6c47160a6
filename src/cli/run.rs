//! `linkfarm run`.

use super::{
    Context, Exit, Result, building,
    building::{Axes, Speed},
    slurm::{Slurm, SlurmContext},
};
use crate::{input::config::Shard, model::RunKind};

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
    #[arg(long, value_name = "I/N", conflicts_with = "slurm")]
    shard: Option<Shard>,
    #[command(flatten)]
    slurm: Slurm,
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let project = cx.project()?;
    let request = args.axes.request(args.cells);
    if args.slurm.is_wanted() {
        // The host's compilers never stand in: the nodes may have an engine where this machine has none.
        let selected = project.select(&request)?;
        selected
            .warnings
            .iter()
            .for_each(|warning| cx.say(&format!("note: {warning}")));
        let farm = building::farm(&project, args.speed.options());
        let site = SlurmContext {
            cx,
            project: &project,
            farm: &farm,
            speed: &args.speed,
        };
        let finished = args
            .slurm
            .run(site, &selected, RunKind::Run, building::interrupted())
            .await;
        farm.engine.shutdown().await;
        let finished = finished?;
        return building::conclude(
            cx,
            &finished.run,
            building::publish(cx, &project, &selected, &finished),
        );
    }
    let select = |request: &_| {
        let mut selected = project.select(request)?;
        args.shard
            .into_iter()
            .for_each(|shard| selected.shard(shard));
        Ok(selected)
    };
    let ready = building::prepare(cx, &project, request, args.speed.options(), select).await?;
    let finished = ready.build(RunKind::Run).await;
    building::conclude(
        cx,
        &finished.run,
        building::publish(cx, &project, &ready.selected, &finished),
    )
}
