//! `linkfarm try`.

use std::path::PathBuf;

use super::{
    Context, Error, Exit, Result, building,
    building::{Axes, Speed},
};
use crate::{input::config, model::RunKind, report};

/// Build loose files across the matrix, with no set-up and nothing added to the history
///
/// The headers that the files include come along. Write LF_INLINE where `inline` would stand to
/// try each spelling.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkfarm try a.cpp b.cpp --watch helper -- -std=c++17")]
pub struct Args {
    /// The units: .c, .cpp, .cc, .cxx, .hip or .cl
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A symbol to follow: a source name, a raw name or a glob [default: the functions that the files name]
    #[arg(long, value_name = "NAME")]
    watch: Vec<String>,
    #[command(flatten)]
    axes: Axes,
    #[command(flatten)]
    speed: Speed,
    /// Flags for every compile and link
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let project = cx.project()?;
    let case = config::loose_case(
        "try",
        &args.files,
        &args.watch,
        &args.flags,
        &project.matrix,
    )?;
    let select = |request: &_| Ok(project.select_case(case.clone(), request)?);
    let ready = building::prepare(
        cx,
        &project,
        args.axes.request(Vec::new()),
        args.speed.options(),
        select,
    )
    .await?;
    let finished = ready.build(RunKind::Try).await;

    // The page lasts until the next try, and stays out of the user's folder unless they name one.
    let folder = cx
        .reports
        .clone()
        .unwrap_or_else(crate::engine::default_cache_dir)
        .join("try");
    let sources = project.snapshot(&ready.selected.cases);
    let page =
        report::write_loose(&folder, &finished.run, &finished.logs, &sources).map_err(Error::from);
    building::conclude(cx, &finished.run, page)
}
