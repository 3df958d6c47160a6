//! `linkfarm why`.

use super::{Context, Exit, Result, options::Which};
use crate::{report::cell::why::render, workflow::why::explain};

/// Explain a stored cell: its finding, each unit's part in it, and the nearest cell that works
///
/// clang prints how far each call was from its inlining threshold. gcc does not, so the cell is built
/// with other thresholds until the decision turns, if the run's image is on this machine.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkfarm why inline-helper/inline/gcc-12/O2")]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// Only read the stored run, and build nothing
    #[arg(long)]
    no_measure: bool,
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let workspace = cx.workspace()?;
    let stored = args.which.find(&workspace)?;
    let story = explain(&workspace, &stored, !args.no_measure).await?;
    cx.result(&story, || render(stored.subject(), &story, cx.screen()))?;
    Ok(Exit::Done)
}
