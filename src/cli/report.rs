//! `linkfarm report`.

use super::{Context, Exit, Result, browser};
use crate::workflow::history;

/// Write the HTML, Markdown and JUnit reports again, from stored runs alone
///
/// Every run writes them itself. This needs no engine, no compiler and no case.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  linkfarm report --open\n  linkfarm report --print markdown >> \"$GITHUB_STEP_SUMMARY\""
)]
pub struct Args {
    /// A run's id, or the start of one
    #[arg(default_value = "latest")]
    run: String,
    /// Open the page in $BROWSER, or else in the desktop's browser
    #[arg(long)]
    open: bool,
    /// Also write the pages of every other stored run
    #[arg(long)]
    all: bool,
    /// Print this report instead of the paths
    #[arg(long, value_name = "FORMAT", conflicts_with = "json")]
    print: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Markdown,
    Junit,
}

pub fn run(args: Args, cx: &Context) -> Result<Exit> {
    let workspace = cx.workspace()?;
    match args.print {
        Some(Format::Markdown) => cx.print(&history::markdown(&workspace, &args.run)?)?,
        Some(Format::Junit) => cx.print(&history::junit(&workspace, &args.run)?)?,
        None => {}
    }
    let files = match history::write_reports(&workspace, &args.run, args.all) {
        Ok(files) => files,
        // A store that can only be read is good enough to print from.
        Err(error) if args.print.is_some() && !args.all && !args.open => {
            cx.warn(error);
            return Ok(Exit::Done);
        }
        Err(error) => return Err(error.into()),
    };
    if args.print.is_none() {
        cx.result(&files.json(), || files.render())?;
    }
    // The reports are written by now, so a machine without a browser gets only a warning.
    if args.open
        && let Err(error) = browser::open(&files.html)
    {
        cx.warn(error);
    }
    Ok(Exit::Done)
}
