//! `linkfarm schema`.

use super::{Context, Error, Exit, Result};
use crate::input::config::schema;

/// Print the JSON Schema of run.json or of a TOML file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkfarm schema case > case.schema.json")]
pub struct Args {
    file: File,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum File {
    /// run.json, which `run --json` prints
    Run,
    /// matrix.toml
    Matrix,
    /// case.toml
    Case,
    /// expect.toml
    Expect,
}

pub fn run(args: Args, cx: &Context) -> Result<Exit> {
    let schema = match args.file {
        File::Run => schema::run(),
        File::Matrix => schema::matrix(),
        File::Case => schema::case(),
        File::Expect => schema::expect(),
    };
    let json = serde_json::to_string_pretty(&schema).map_err(Error::indeterminate)?;
    cx.print(&(json + "\n"))?;
    Ok(Exit::Done)
}
