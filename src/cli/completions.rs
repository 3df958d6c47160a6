//! `linkfarm completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use super::{Cli, Context, Exit, Result};

/// Print the script that completes commands and options in a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  linkfarm completions bash >~/.local/share/bash-completion/completions/linkfarm\n  \
                        linkfarm completions fish >~/.config/fish/completions/linkfarm.fish"
)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(Args { shell }: Args, cx: &Context) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "linkfarm", &mut script);
    let script = String::from_utf8_lossy(&script);
    let json = json!({ "shell": shell.to_string(), "script": script });
    cx.result(&json, || script.to_string())?;
    Ok(Exit::Done)
}
