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
    let files = history::write_reports(&cx.workspace()?, &args.run, args.all)?;
    match args.print {
        Some(Format::Markdown) => cx.print(&history::read_report(&files.markdown)?)?,
        Some(Format::Junit) => cx.print(&history::read_report(&files.junit)?)?,
        None => cx.result(&files.json(), || files.render())?,
    }
    // The reports are written by now, so a machine without a browser gets only a warning.
    if args.open
        && let Err(error) = browser::open(&files.html)
    {
        cx.say(&format!("warning: {error}"));
    }
    Ok(Exit::Done)
}
