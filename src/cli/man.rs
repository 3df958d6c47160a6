//! `linkfarm man`.

use std::{collections::BTreeMap, path::PathBuf};

use clap::{Command, CommandFactory};
use clap_mangen::{Man, roff::Roff};

use super::{Cli, Context, Error, Exit, Result};
use crate::{
    model::text::{closest, count, printable},
    report::files,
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

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let mut top = Cli::command().disable_help_subcommand(true);
    top.build();
    let mut pages = BTreeMap::new();
    collect(&top, &mut pages).map_err(Error::indeterminate)?;
    if let Some(dir) = args.dir {
        for (name, page) in &pages {
            files::write(&dir.join(format!("{name}.1")), page.as_bytes())?;
        }
        let said = format!(
            "Wrote {} to {}\n",
            count(pages.len(), "page"),
            dir.display()
        );
        cx.result(&pages.keys().collect::<Vec<_>>(), || {
            printable(&said).into()
        })?;
        return Ok(Exit::Done);
    }
    let name = [&["linkfarm".to_owned()], &args.command[..]]
        .concat()
        .join("-");
    let Some(page) = pages.get(&name) else {
        let near = closest(
            &args.command.join("-"),
            pages
                .keys()
                .filter_map(|name| name.strip_prefix("linkfarm-")),
        );
        let hint = near
            .map(|near| format!(": did you mean `{near}`?"))
            .unwrap_or_default();
        return Err(Error::bad_input(format!(
            "there is no command `{}`{hint}",
            args.command.join(" ")
        )));
    };
    cx.result(&BTreeMap::from([(&name, page)]), || page.clone())?;
    Ok(Exit::Done)
}

fn collect(command: &Command, pages: &mut BTreeMap<String, String>) -> std::io::Result<()> {
    // The text after the help is a heading and lines that must not be filled, which clap_mangen would do.
    let after = command
        .get_after_help()
        .map(ToString::to_string)
        .unwrap_or_default();
    let source = concat!("linkfarm ", env!("CARGO_PKG_VERSION"));
    let mut page = Vec::new();
    Man::new(command.clone().after_help(None))
        .source(source)
        .render(&mut page)?;
    for section in after.split("\n\n").filter(|section| !section.is_empty()) {
        let (heading, body) = section.split_once(":\n").unwrap_or(("Notes", section));
        let mut roff = Roff::new();
        roff.control("SH", [heading.to_uppercase().as_str()])
            .control("nf", []);
        for line in body.lines() {
            roff.text([clap_mangen::roff::roman(
                line.strip_prefix("  ").unwrap_or(line),
            )]);
        }
        page.extend(roff.control("fi", []).render().into_bytes());
    }
    let name = command.get_display_name().unwrap_or(command.get_name());
    pages.insert(name.into(), String::from_utf8_lossy(&page).into());
    command
        .get_subcommands()
        .filter(|inner| !inner.is_hide_set())
        .try_for_each(|inner| collect(inner, pages))
}
