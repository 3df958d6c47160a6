//! `linkfarm inspect`.

use std::path::PathBuf;

use super::{Context, Exit, Result, options::Strictness};
use crate::{
    model::{NamedPlugins, Pattern},
    report::inspect::{Deny, render},
    workflow::inspect::{Request, inspect},
};

/// Show the evidence and findings in files that are already built
///
/// It reads objects, archives, shared libraries, programs, offload bundles, and LLVM bitcode or text.
/// Objects and bitcode modules that are named together are taken to be linked together. A program
/// and its shared libraries are judged as a process.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  linkfarm inspect builtins.bc --deny undefined --allow '__ocml_*'"
)]
pub struct Args {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A shared library that the program opens with dlopen
    #[arg(long, value_name = "FILE")]
    plugin: Vec<PathBuf>,
    /// The same for one that it opens with RTLD_GLOBAL, before the others
    #[arg(long, value_name = "FILE")]
    global_plugin: Vec<PathBuf>,
    /// Exit 1 if the files hold any of these
    #[arg(long, value_delimiter = ',', value_name = "WHAT")]
    deny: Vec<Deny>,
    /// A symbol to let pass, in --deny and in findings: a source name, a raw name or a glob
    #[arg(long, value_name = "NAME")]
    allow: Vec<Pattern>,
    /// A file with one such name on each line. `#` starts a comment
    #[arg(long, value_name = "FILE")]
    allow_file: Vec<PathBuf>,
    /// List only these symbols [default: all]
    #[arg(long, value_name = "NAME")]
    watch: Vec<Pattern>,
    /// The toolchain that reads bitcode [default: the first that can]
    #[arg(long, value_name = "NAME")]
    toolchain: Option<String>,
    #[command(flatten)]
    strictness: Strictness,
}

pub async fn run(mut args: Args, cx: &Context) -> Result<Exit> {
    let workspace = cx.workspace_with(&mut args.toolchain)?;
    let request = Request {
        files: args.files,
        plugins: NamedPlugins {
            global: args.global_plugin,
            local: args.plugin,
        },
        deny: args.deny,
        allow: args.allow,
        allow_files: args.allow_file,
        watch: args.watch,
        toolchain: args.toolchain,
    };
    let inspected = inspect(&workspace, request).await?;
    cx.result(&inspected, || render(&inspected, cx.screen()))?;
    let has_any = !inspected.findings.is_empty() || !inspected.denied.is_empty();
    Ok(Exit::of_findings(has_any, &inspected.gaps, args.strictness))
}
