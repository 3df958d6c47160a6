//! The result of `inspect`, and what it shows in a terminal.

use serde::Serialize;

use super::{
    cell_summary::Severity,
    gaps,
    terminal::{
        self, Screen,
        page::{Page, Style},
    },
};
use crate::model::{
    Finding, Gap, Side, SymbolRecord,
    text::{and_list, count, file_name},
};

/// Up to this many records are shown in full, and this many lines in a list.
const MOST: usize = 60;

/// What `--json` prints.
#[derive(Serialize)]
pub struct Inspected {
    pub format: u32,
    pub symbols: Vec<SymbolRecord>,
    pub findings: Vec<Finding>,
    pub denied: Vec<Denied>,
    /// The files in which a denied thing could not be looked for.
    pub unchecked: Vec<String>,
    /// False if a gap has failed.
    pub complete: bool,
    pub gaps: Vec<Gap>,
    /// All that either question of the gate finds, denied or not.
    #[serde(skip)]
    pub open: Vec<Denied>,
    /// Whether the user chose the symbols.
    #[serde(skip)]
    pub is_watched: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Deny {
    /// Symbols that a file needs and none of the files defines
    Undefined,
    /// Calls that are left to functions which the files define
    Calls,
}

#[derive(Clone, Serialize)]
pub struct Denied {
    pub what: Deny,
    pub symbol: String,
    pub display: String,
    pub file: String,
    pub side: Side,
    pub calls_left: Option<u32>,
}

pub fn render(inspected: &Inspected, screen: Screen) -> String {
    let mut parts = Vec::new();
    let mut lists = Page::new(screen);
    if inspected.is_watched || inspected.symbols.len() <= MOST {
        parts.push(terminal::symbols(&inspected.symbols, screen));
    } else {
        let records = count(inspected.symbols.len(), "symbol record");
        lists.prose(
            0,
            Style::Dim,
            &format!("{records}. --watch NAME shows some, and --json all."),
        );
    }
    list(&mut lists, inspected, Deny::Undefined, "Undefined");
    list(
        &mut lists,
        inspected,
        Deny::Calls,
        "Defined, with calls left",
    );
    parts.extend([
        lists.finish(),
        terminal::findings(&inspected.findings, screen),
        terminal::gaps(&inspected.gaps, screen),
        totals(inspected, screen),
    ]);
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn found_by(items: &[Denied], question: Deny) -> Vec<&Denied> {
    items.iter().filter(|item| item.what == question).collect()
}

/// What one question denies, or else all that it finds.
fn list(page: &mut Page, inspected: &Inspected, question: Deny, title: &str) {
    let denied = found_by(&inspected.denied, question);
    let (items, note, style) = if denied.is_empty() {
        (found_by(&inspected.open, question), "", Style::Plain)
    } else {
        (denied, ", denied", Style::Severity(Severity::Bad))
    };
    if items.is_empty() {
        return;
    }
    page.heading(&format!("{title} ({}{note})", items.len()));
    for item in items.iter().take(MOST) {
        page.prose(2, style, &describe(item));
    }
    if items.len() > MOST {
        page.prose(2, Style::Dim, &format!("and {} more", items.len() - MOST));
    }
}

fn describe(item: &Denied) -> String {
    let mut line = item.display.clone();
    if item.display != item.symbol {
        line += &format!(" [{}]", item.symbol);
    }
    line += &format!(" in {}", item.side.of(file_name(&item.file)));
    if let Some(left @ 1..) = item.calls_left {
        line += &format!(", {}", count(left as usize, "call"));
    }
    line
}

fn totals(inspected: &Inspected, screen: Screen) -> String {
    let mut page = Page::new(screen);
    if !inspected.unchecked.is_empty() {
        let sentence = format!(
            "Calls cannot be counted in {}.",
            and_list(&inspected.unchecked)
        );
        page.prose(0, Style::Severity(Severity::Unsure), &sentence);
    }
    let mut sentence = format!(
        "{} undefined, {} with calls left, {}, {} denied.",
        count(found_by(&inspected.open, Deny::Undefined).len(), "symbol"),
        count(found_by(&inspected.open, Deny::Calls).len(), "function"),
        count(inspected.findings.len(), "finding"),
        inspected.denied.len(),
    );
    if !inspected.gaps.is_empty() {
        sentence += &format!(" {}.", gaps::tally(&inspected.gaps));
    }
    page.prose(0, Style::Bold, &sentence);
    page.finish()
}
