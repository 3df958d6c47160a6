//! `linkfarm try`.

use std::path::PathBuf;

use super::{
    Context, Exit, Result,
    options::{Axes, Speed, Strictness},
    run::conclude,
};
use crate::{
    input::config,
    model::{Pattern, Selector},
    workflow::tried::{self, try_case},
};

/// Build loose files across the matrix, with no set-up and nothing added to the history
///
/// The headers that the files include come along. To try each spelling of a function, name it with
/// --vary, or write LF_INLINE where `inline` would stand. `why`, `repro`, `bisect` and `reduce` take the cells
/// of the last try in this folder.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkfarm try a.cpp b.cpp --watch helper -- -std=c++17")]
pub struct Args {
    /// Sources, objects and libraries, in link order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A symbol to follow: a source name, a raw name or a glob [default: the functions that the files name]
    #[arg(long, value_name = "NAME")]
    watch: Vec<String>,
    /// A function to which no call may be left: a source name, a raw name or a glob
    #[arg(long, value_name = "GLOB")]
    must_inline: Vec<Pattern>,
    /// Give this function each variant's specifier: a qualified name, a glob, FILE:LINE or always_inline:PATH
    #[arg(long, value_name = "FUNCTION")]
    vary: Vec<Selector>,
    #[command(flatten)]
    axes: Axes,
    #[command(flatten)]
    speed: Speed,
    #[command(flatten)]
    strictness: Strictness,
    /// Flags, as they would follow the files on a compiler's command line
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,
}

pub async fn run(mut args: Args, cx: &Context) -> Result<Exit> {
    let workspace = cx.workspace_with(&mut args.axes.toolchain)?;
    let matrix = &workspace.project.matrix;
    let case = config::loose_case(
        tried::CASE,
        &args.files,
        &args.watch,
        &args.vary,
        &args.flags,
        matrix,
    )?;
    let case = config::with_must_inline(case, &args.must_inline, matrix)?;
    let (request, options) = (args.axes.request(Vec::new()), args.speed.options());
    let published = try_case(&workspace, case, request, options, cx.reports.as_deref()).await?;
    conclude(cx, published, args.strictness)
}
