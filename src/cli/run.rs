//! `linkfarm run`.

use std::path::PathBuf;

use super::{
    Context, Error, Exit, Result,
    options::{Axes, Speed, Strictness},
    slurm::Slurm,
};
use crate::{
    input::config::Shard,
    model::Run,
    report::terminal,
    workflow::{self, run::Published},
};

/// Build cells, print what needs attention and the grid, store the run and write the report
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
    #[command(flatten)]
    strictness: Strictness,
    /// Build only part I of N, counted from 1, for `linkfarm merge` to join
    #[arg(long, value_name = "I/N", conflicts_with = "slurm")]
    shard: Option<Shard>,
    /// Print the table of each case, however many cases there are
    #[arg(long)]
    tables: bool,
    #[command(flatten)]
    slurm: Slurm,
}

pub async fn run(mut args: Args, cx: &Context) -> Result<Exit> {
    let workspace = cx.workspace_with(&mut args.axes.toolchain)?;
    let (request, options) = (args.axes.request(args.cells), args.speed.options());
    let published = match args.slurm.settings(&args.speed) {
        Some(slurm) => workflow::run::on_cluster(&workspace, request, &slurm, options).await?,
        None => workflow::run::here(&workspace, request, args.shard, options).await?,
    };
    print(cx, published, args.tables, args.strictness)
}

pub(super) fn conclude(cx: &Context, published: Published, strictness: Strictness) -> Result<Exit> {
    print(cx, published, false, strictness)
}

/// Prints a run. If it could not be stored, it is still printed, and the error follows.
fn print(
    cx: &Context,
    Published { run, page }: Published,
    all_tables: bool,
    strictness: Strictness,
) -> Result<Exit> {
    let nothing_varied = run.why_nothing_was_varied();
    if nothing_varied.is_none() || run.cases.len() > 1 {
        cx.result(&run, || terminal::matrix(&run, all_tables, cx.screen()))?;
    }
    if let Some(why) = nothing_varied {
        return Err(Error::bad_input(why));
    }
    // The matrix shows these itself.
    if cx.json {
        say_toolchain_errors(cx, &run);
    }
    end_with_page(cx, page, Exit::of_run(&run, strictness))
}

pub(super) fn say_toolchain_errors(cx: &Context, run: &Run) {
    for (name, record) in &run.toolchains {
        if let Some(error) = &record.error {
            cx.say(&format!("error: {name}: {error}"));
        }
    }
}

/// Names the report. If there is none, what the run found still decides the exit code.
pub(super) fn end_with_page(
    cx: &Context,
    page: workflow::Result<PathBuf>,
    exit: Exit,
) -> Result<Exit> {
    let page = page.map_err(|error| Error::indeterminate(error).after(exit))?;
    cx.name_report(&page);
    Ok(exit)
}
