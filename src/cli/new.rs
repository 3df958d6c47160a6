//! `linkfarm new`.

use std::path::PathBuf;

use super::{Context, Error, Exit, Result};
use crate::{
    model::Selector,
    workflow::{adopt, start},
};

/// Start a case in cases/, from a small working program, from your own files or from a scan's finding
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkfarm new my-case\n  \
                        linkfarm new my-bug --from src/a.cpp src/b.cpp --watch helper -- -Iinclude\n  \
                        linkfarm new real-bug --from build --finding geo::helper")]
pub struct Args {
    /// The name of the case, and of its folder
    name: String,
    /// Copy these files, with the headers that they include. Or a build folder, or the output of `scan --json`
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from: Vec<PathBuf>,
    /// The finding of that build or scan, by its symbol or its fingerprint [default: the only one]
    #[arg(long, value_name = "NAME", requires = "from", conflicts_with_all = ["watch", "vary"])]
    finding: Option<String>,
    /// The toolchain on which the case must show that finding [default: the scan's]
    #[arg(long, value_name = "NAME", requires = "from")]
    toolchain: Option<String>,
    /// A symbol to follow [default: the functions that the files name]
    #[arg(long, value_name = "NAME", requires = "from")]
    watch: Vec<String>,
    /// Give this function each variant's specifier: a qualified name, a glob, FILE:LINE or always_inline:PATH
    #[arg(long, value_name = "FUNCTION", requires = "from")]
    vary: Vec<Selector>,
    /// The flags that the files need
    #[arg(last = true, requires = "from")]
    flags: Vec<String>,
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    if adopt::names_a_scan(&args.from) {
        return from_finding(args, cx).await;
    }
    if args.finding.is_some() || args.toolchain.is_some() {
        return Err(Error::bad_input(
            "--finding and --toolchain need --from to name one build folder, or the output of `scan --json`",
        ));
    }
    let project = cx.project()?;
    let case = start::new_case(
        &project,
        args.name,
        &args.from,
        &args.watch,
        &args.vary,
        &args.flags,
    )?;
    cx.result(&case.json(), || case.render())?;
    Ok(Exit::Done)
}

async fn from_finding(mut args: Args, cx: &Context) -> Result<Exit> {
    if !args.watch.is_empty() || !args.vary.is_empty() {
        return Err(Error::bad_input(
            "--watch and --vary need --from to name source files: add them to the new case.toml instead",
        ));
    }
    let workspace = cx.workspace_with(&mut args.toolchain)?;
    let settings = adopt::Settings {
        name: args.name,
        from: args.from.swap_remove(0),
        finding: args.finding,
        toolchain: args.toolchain,
        flags: args.flags,
    };
    let adopted = adopt::adopt(&workspace, settings).await?;
    cx.result(&adopted, || adopted.render())?;
    Ok(Exit::done_if(adopted.shows_finding))
}
