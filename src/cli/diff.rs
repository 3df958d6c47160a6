//! `linkfarm diff`.

use super::{Context, Exit, Result};
use crate::{report::terminal, store::change::Change, workflow::history};

/// Show what a run changed, or compare two runs
///
/// Each cell is compared with its newest earlier determinate observation. A difference in linkage or inlining
/// counts even when the program still links. Exits 1 if a cell regressed, else 3 if any could not be compared.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkfarm diff\n  linkfarm diff 20261224 latest")]
pub struct Args {
    /// An id, the start of one, or `latest`. Of two runs, the older comes first
    #[arg(value_name = "RUN", num_args = 0..=2)]
    runs: Vec<String>,
    /// List every cell and every difference, however many there are
    #[arg(long)]
    all: bool,
}

pub fn run(args: Args, cx: &Context) -> Result<Exit> {
    let changes = history::diff(&cx.workspace()?, &args.runs)?;
    cx.result(&changes, || {
        terminal::changes::render(&changes, args.all, cx.screen())
    })?;
    let mut cells = changes.changes.iter();
    if cells.any(|cell| cell.change == Change::Regressed) {
        return Ok(Exit::Found);
    }
    Ok(Exit::done_if(changes.indeterminate == 0))
}
