//! `linkfarm link`.

use super::{Context, Exit, Result, options::Strictness};
use crate::{
    model::Pattern,
    report::link::render,
    workflow::link::{Request, explain},
};

/// Explain a link command, whether it fails or not
///
/// Run it in the folder that the command belongs in. The command starts gcc, clang, hipcc or a linker.
/// It is run with its output in a temporary folder, so none of your files changes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  linkfarm link -- g++ main.o -L. -lcodec -o app
  linkfarm link -- ': && c++ main.o libcodec.a -o app && :'")]
pub struct Args {
    /// Show every finding in full, and all of the linker's words where no cause is found
    #[arg(long)]
    all: bool,
    /// Also show whose definition this symbol gets: a name as findings print it, a raw name or a glob
    #[arg(long, value_name = "NAME")]
    watch: Vec<Pattern>,
    #[command(flatten)]
    strictness: Strictness,
    /// The command's words, or its whole line as one word
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let request = Request {
        command: args.command,
        watch: args.watch,
    };
    let link = explain(&cx.workspace()?, request).await?;
    cx.result(&link, || render(&link, args.all, cx.screen()))?;
    Ok(Exit::of_findings(
        !link.findings.is_empty(),
        &link.gaps,
        args.strictness,
    ))
}
