//! `linkfarm schema`.

use super::{Context, Error, Exit, Result};
use crate::{input::config::schema, report::link};

/// Print the JSON Schema of a JSON result or of a TOML file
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
    /// What `link --json` prints
    Link,
}

pub fn run(args: Args, cx: &Context) -> Result<Exit> {
    let schema = match args.file {
        File::Run => schema::run(),
        File::Matrix => schema::matrix(),
        File::Case => schema::case(),
        File::Expect => schema::expect(),
        File::Link => link::schema(),
    };
    let json = serde_json::to_string_pretty(&schema).map_err(Error::indeterminate)?;
    cx.print(&(json + "\n"))?;
    Ok(Exit::Done)
}
