//! `linkfarm fix`.

use std::io::{self, IsTerminal};

use super::{
    Context, Error, Exit, Result,
    options::{Failing, Speed},
};
use crate::{
    model::{Fixes, text::printable},
    report,
    workflow::fix::{Fixed, Settings, fix_cell},
};

/// Print the smallest patch that mends a cell's findings on every toolchain and profile
///
/// Each candidate is built in all the cells of the case's variant, and counts only if the finding goes and no
/// other comes. The patch is alone on standard output, and is never applied. It exits 1 if a finding has no fix.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  linkfarm fix inline-helper/inline/gcc-12/O2 | patch -p1 -d cases/inline-helper",
    mut_arg("symbol", |arg| arg.help("Mend only the findings on this symbol [default: all]"))
)]
pub struct Args {
    #[command(flatten)]
    cell: Failing,
    /// The toolchains on which a fix must work, beside the cell itself [default: the matrix's]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    toolchain: Vec<String>,
    /// The profiles in which it must work [default: the case's]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    profile: Vec<String>,
    #[command(flatten)]
    speed: Speed,
}

pub async fn run(mut args: Args, cx: &Context) -> Result<Exit> {
    let workspace = cx.workspace_with(&mut args.toolchain)?;
    let settings = Settings {
        toolchains: args.toolchain,
        profiles: args.profile,
        options: args.speed.options(),
    };
    let Fixed { fixes, page } = fix_cell(&workspace, args.cell.query(), settings).await?;
    if cx.json {
        cx.result(&fixes, String::new)?;
    } else {
        show(&fixes, cx)?;
    }
    let exit = if fixes.is_whole() {
        Exit::Done
    } else {
        Exit::Found
    };
    if let Some(page) = page.map_err(|error| Error::from(error).after(exit))? {
        cx.name_report(&page);
    }
    Ok(exit)
}

/// A file or a pipe gets the very bytes that `patch` needs, and a terminal only what is safe for it.
pub fn show(fixes: &Fixes, cx: &Context) -> Result<()> {
    if io::stdout().is_terminal() {
        cx.print(&printable(&fixes.patch))?;
    } else {
        cx.print_bytes(&fixes.patch_bytes)?;
    }
    cx.say(&report::fixes::terminal(fixes));
    Ok(())
}
