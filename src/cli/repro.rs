//! `linkfarm repro`.

use std::path::PathBuf;

use super::{Context, Exit, Result, options::Which};
use crate::workflow::repro;

/// Build a stored cell again as it was, open a shell in it, or export it for a bug report
///
/// The sources, the flags and the image are those of the stored run, and nothing comes from the cache.
/// It exits 0 if the result is the same, and 1 if it is not.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  linkfarm repro inline-helper/inline/gcc-12/O2\n  \
                        linkfarm repro inline-helper/inline/gcc-12/O2 --export bug"
)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// Open a shell in the cell's container, with its files and commands at hand
    #[arg(long, conflicts_with_all = ["export", "json"])]
    shell: bool,
    /// Write the sources, repro.sh, a Dockerfile and report.md to a new folder, and build nothing
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    /// Also print the flags and commands with which linkfarm has the compiler explain itself
    #[arg(long, conflicts_with_all = ["export", "shell"])]
    evidence: bool,
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let workspace = cx.workspace()?;
    let stored = args.which.find(&workspace)?;
    if let Some(folder) = &args.export {
        let exported = repro::export(&workspace, &stored, folder)?;
        cx.result(&exported.json(), || exported.render())?;
        if let Some(warning) = &exported.warning {
            cx.warn(warning);
        }
        return Ok(Exit::Done);
    }
    if args.shell {
        repro::open_shell(&workspace, &stored).await?;
        return Ok(Exit::Done);
    }
    let repeat = repro::repeat(&workspace, &stored, args.evidence).await?;
    cx.result(&repeat, || repeat.render(args.evidence, cx.screen()))?;
    Ok(match repeat.same {
        Some(true) => Exit::Done,
        Some(false) => Exit::Found,
        None => Exit::Indeterminate,
    })
}
