//! `linkfarm man`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use clap::CommandFactory;

use super::{Cli, Context, Error, Exit, Result};
use crate::{
    model::text::closest,
    report::{
        command::manual::{self, Pages},
        files,
    },
};

/// Print the manual page of linkfarm or of one command, or write them all
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  linkfarm man repro | man -l -\n  linkfarm man --dir ~/.local/share/man/man1"
)]
pub struct Args {
    /// The command, such as `repro` or `toolchains build`
    command: Vec<String>,
    /// Write every page into this folder
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    dir: Option<PathBuf>,
}

pub fn run(args: Args, cx: &Context) -> Result<Exit> {
    let pages = manual::pages(Cli::command()).map_err(Error::indeterminate)?;
    match args.dir {
        Some(dir) => write_all(cx, &pages, &dir)?,
        None => print_one(cx, &pages, &args.command)?,
    }
    Ok(Exit::Done)
}

fn write_all(cx: &Context, pages: &Pages, dir: &Path) -> Result<()> {
    for (name, page) in pages {
        files::write(&dir.join(format!("{name}.1")), page.as_bytes())?;
    }
    let names: Vec<_> = pages.keys().collect();
    cx.result(&names, || manual::render_written(pages, dir))
}

fn print_one(cx: &Context, pages: &Pages, command: &[String]) -> Result<()> {
    let name = [&["linkfarm".to_owned()], command].concat().join("-");
    if let Some(page) = pages.get(&name) {
        return cx.result(&BTreeMap::from([(&name, page)]), || page.clone());
    }
    let mut message = format!("there is no command `{}`", command.join(" "));
    let known = pages.keys().filter_map(|it| it.strip_prefix("linkfarm-"));
    if let Some(near) = closest(&command.join("-"), known) {
        message += &format!(": did you mean `{near}`?");
    }
    Err(Error::bad_input(message))
}
