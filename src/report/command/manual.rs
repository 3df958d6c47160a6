//! The manual pages, made from the help of each command.

use std::{collections::BTreeMap, io, path::Path};

use clap::Command;
use clap_mangen::{
    Man,
    roff::{Roff, roman},
};

use crate::model::text::{count, printable};

/// The roff source of each page, by a name such as `linkfarm-toolchains-build`.
pub type Pages = BTreeMap<String, String>;

pub fn pages(top: Command) -> io::Result<Pages> {
    let mut top = top.disable_help_subcommand(true);
    top.build();
    let mut pages = Pages::new();
    add_with_subcommands(&mut pages, &top)?;
    Ok(pages)
}

pub fn render_written(pages: &Pages, dir: &Path) -> String {
    let pages = count(pages.len(), "page");
    printable(&format!("Wrote {pages} to {}\n", dir.display())).into()
}

fn add_with_subcommands(pages: &mut Pages, command: &Command) -> io::Result<()> {
    let name = command.get_display_name().unwrap_or(command.get_name());
    pages.insert(name.into(), page(command)?);
    for subcommand in command.get_subcommands() {
        if !subcommand.is_hide_set() {
            add_with_subcommands(pages, subcommand)?;
        }
    }
    Ok(())
}

fn page(command: &Command) -> io::Result<String> {
    let mut bytes = Vec::new();
    // The text after the help is a heading and lines that must not be filled, which clap_mangen would do.
    Man::new(command.clone().after_help(None))
        .source(concat!("linkfarm ", env!("CARGO_PKG_VERSION")))
        .render(&mut bytes)?;
    let mut page = String::from_utf8_lossy(&bytes).into_owned();
    let after_help = command.get_after_help().map(ToString::to_string);
    for section in after_help.unwrap_or_default().split("\n\n") {
        if !section.is_empty() {
            page += &unfilled_section(section);
        }
    }
    Ok(page)
}

fn unfilled_section(section: &str) -> String {
    let (heading, body) = section.split_once(":\n").unwrap_or(("Notes", section));
    let mut roff = Roff::new();
    roff.control("SH", [heading.to_uppercase().as_str()]);
    roff.control("nf", []);
    for line in body.lines() {
        roff.text([roman(line.strip_prefix("  ").unwrap_or(line))]);
    }
    roff.control("fi", []).render()
}
