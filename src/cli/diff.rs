//! `linkfarm diff`.

use super::{Context, Error, Exit, Result};
use crate::{
    report::terminal,
    store::change::{Change, Changes},
};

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

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let store = cx.store(&cx.project()?);
    let changes = match &args.runs[..] {
        [old, new] => Changes::between(
            &store.load(&store.resolve(old)?)?,
            &store.load(&store.resolve(new)?)?,
        ),
        [_, _, ..] => return Err(Error::bad_input("give two runs at most")),
        one => {
            let changes =
                store.changes(&store.resolve(one.first().map_or("latest", String::as_str))?)?;
            store
                .passed_over()?
                .iter()
                .for_each(|notice| cx.say(&format!("warning: {notice}")));
            changes
        }
    };
    cx.result(&changes, || {
        terminal::changes::render(&changes, args.all, cx.screen())
    })?;
    Ok(
        match changes
            .changes
            .iter()
            .any(|cell| cell.change == Change::Regressed)
        {
            true => Exit::Found,
            false if changes.indeterminate > 0 => Exit::Indeterminate,
            false => Exit::Done,
        },
    )
}
