//! `linkfarm init`.

use std::path::PathBuf;

use super::{Context, Exit, Result};
use crate::{input::config::MATRIX_FILE, workflow::start};

/// Start a farm: write a matrix.toml and the shipped cases. What is already there is kept
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkfarm init && linkfarm run inline-helper")]
pub struct Args {
    /// Where to start it [default: here]
    #[arg(conflicts_with = "matrix")]
    dir: Option<PathBuf>,
    /// Leave cases/ empty
    #[arg(long)]
    no_cases: bool,
}

pub fn run(args: Args, cx: &Context) -> Result<Exit> {
    let matrix = match &cx.matrix {
        Some(file) => file.clone(),
        None => args.dir.clone().unwrap_or_default().join(MATRIX_FILE),
    };
    let farm = start::new_farm(matrix, !args.no_cases)?;
    cx.result(&farm.json(), || {
        farm.render(args.dir.as_deref(), cx.matrix.as_deref())
    })?;
    Ok(Exit::Done)
}
