//! What `inspect` shows in a terminal.

use super::{
    Inspected,
    gate::{Denied, Deny},
};
use crate::{
    model::text::{and_list, count},
    report::{
        cell_summary::Severity,
        terminal,
        terminal::{
            Screen,
            page::{Page, Style},
        },
    },
};

/// Up to this many records are shown in full, and this many lines in a list.
const MOST: usize = 60;

pub fn of(inspected: &Inspected, open: &[Denied], watched: bool, screen: Screen) -> String {
    let mut page = Page::new(screen);
    let in_full = watched || inspected.symbols.len() <= MOST;
    if !in_full {
        let records = count(inspected.symbols.len(), "symbol record");
        page.prose(
            0,
            Style::Dim,
            &format!("{records}. --watch NAME shows some, and --json all."),
        );
    }
    let mut totals = Vec::new();
    for (what, title) in [
        (Deny::Undefined, "Undefined"),
        (Deny::Calls, "Defined, with calls left"),
    ] {
        let denied: Vec<_> = inspected
            .denied
            .iter()
            .filter(|item| item.what == what)
            .collect();
        let all: Vec<_> = open.iter().filter(|item| item.what == what).collect();
        let (items, note, style) = if denied.is_empty() {
            (&all, "", Style::Plain)
        } else {
            (&denied, ", denied", Style::Severity(Severity::Bad))
        };
        if !items.is_empty() {
            page.heading(&format!("{title} ({}{note})", items.len()));
        }
        for item in items.iter().take(MOST) {
            let calls = item
                .calls_left
                .filter(|left| *left > 0)
                .map(|left| format!(", {}", count(left as usize, "call")));
            let raw = if item.display == item.symbol {
                String::new()
            } else {
                format!(" [{}]", item.symbol)
            };
            let file = item.file.rsplit('/').next().unwrap_or(&item.file);
            page.prose(
                2,
                style,
                &format!(
                    "{}{raw} in {file}{}",
                    item.display,
                    calls.unwrap_or_default()
                ),
            );
        }
        if items.len() > MOST {
            page.prose(2, Style::Dim, &format!("and {} more", items.len() - MOST));
        }
        totals.push(all.len());
    }

    let mut end = Page::new(screen);
    if !inspected.unchecked.is_empty() {
        end.prose(
            0,
            Style::Severity(Severity::Unsure),
            &format!(
                "Calls cannot be counted in {}.",
                and_list(&inspected.unchecked)
            ),
        );
    }
    let (undefined, called) = (count(totals[0], "symbol"), count(totals[1], "function"));
    let (findings, denied) = (
        count(inspected.findings.len(), "finding"),
        inspected.denied.len(),
    );
    end.prose(
        0,
        Style::Bold,
        &format!("{undefined} undefined, {called} with calls left, {findings}, {denied} denied."),
    );
    let symbols = if in_full {
        terminal::symbols(&inspected.symbols, screen)
    } else {
        String::new()
    };
    let parts = [
        symbols,
        page.finish(),
        terminal::findings(&inspected.findings, screen),
        end.finish(),
    ];
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}
