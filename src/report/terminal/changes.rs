//! Changes as text, for a terminal or a chat message.

use std::collections::{BTreeMap, BTreeSet};

use super::Screen;
use crate::{
    model::{
        Outcome, Run, Verdict,
        text::{and_list, count, printable, shell_word},
    },
    store::change::{CellChange, Change, Changes, Group, ToolchainChange},
};

/// How many groups are listed, and how many lines of one kind, unless all are asked for.
const GROUPS: usize = 20;
const LINES: usize = 6;

struct Lines {
    text: String,
    screen: Screen,
    all: bool,
}

/// The toolchains, the groups, and last the totals with the command to go on with.
pub fn render(changes: &Changes, all: bool, screen: Screen) -> String {
    let mut lines = Lines {
        text: String::new(),
        screen,
        all,
    };
    changes
        .toolchains
        .iter()
        .for_each(|toolchain| lines.toolchain(toolchain));
    let (listed, groups): (Vec<_>, Vec<_>) = changes
        .groups()
        .into_iter()
        .partition(|group| matches!(group.change, Change::New | Change::Gone));
    let shown = if all {
        groups.len()
    } else {
        groups.len().min(GROUPS)
    };
    groups[..shown].iter().for_each(|group| lines.group(group));
    if shown < groups.len() {
        lines.add(
            0,
            &format!(
                "and {} (--all lists them)",
                count(groups.len() - shown, "more group")
            ),
        );
        lines.text.push('\n');
    }
    for same_change in listed.chunk_by(|a, b| a.change == b.change) {
        lines.heading(same_change[0].change, "");
        lines.list(
            2,
            same_change.iter().flat_map(|group| match &group.cells[..] {
                cells if all || cells.len() == 1 => {
                    cells.iter().map(|cell| cell.id.to_string()).collect()
                }
                cells => vec![format!("{}: {}", group.case, count(cells.len(), "cell"))],
            }),
        );
        lines.text.push('\n');
    }
    lines.add(0, &format!("Run {}: {}.", changes.run, totals(changes)));
    if let Some(first) = groups.first().and_then(|group| group.cells.first()) {
        lines.text += &format!("Next: linkfarm why {}\n", shell_word(&first.id.to_string()));
    }
    lines.text
}

/// A night's notices, what is wrong with it whether new or not, and its changes.
pub fn night(run: &Run, changes: &Changes, screen: Screen) -> String {
    let mut lines = Lines {
        text: String::new(),
        screen,
        all: false,
    };
    run.notices
        .iter()
        .for_each(|notice| lines.add(0, &format!("note: {notice}")));
    let mut indeterminate: BTreeMap<&str, usize> = BTreeMap::new();
    for cell in run
        .cells
        .iter()
        .filter(|cell| cell.outcome == Outcome::Indeterminate)
    {
        *indeterminate
            .entry(cell.reason.as_deref().unwrap_or_default())
            .or_default() += 1;
    }
    lines.list(
        0,
        indeterminate
            .iter()
            .map(|(why, n)| format!("{}: {why}", count(*n, "indeterminate cell"))),
    );
    for verdict in [Verdict::Unexpected, Verdict::Fixed] {
        let cells: Vec<_> = run
            .cells
            .iter()
            .filter(|cell| cell.verdict == verdict)
            .collect();
        if !cells.is_empty() {
            lines.add(
                0,
                &format!("{}:", count(cells.len(), &format!("{verdict} cell"))),
            );
            lines.list(
                2,
                cells
                    .iter()
                    .map(|cell| format!("{}: {}", cell.id, cell.mismatches.join("; "))),
            );
        }
    }
    let gap = if lines.text.is_empty() { "" } else { "\n" };
    lines.text + gap + &render(changes, false, screen)
}

/// `2 regressed, 40 same`.
pub fn totals(changes: &Changes) -> String {
    let mut parts: Vec<String> = changes
        .counts()
        .iter()
        .map(|(change, n)| format!("{n} {change}"))
        .collect();
    if changes.changes.is_empty() && changes.indeterminate == 0 {
        return format!("nothing changed in {}", count(changes.same, "cell"));
    }
    if changes.indeterminate > 0 {
        parts.push(format!(
            "{} indeterminate and not compared",
            changes.indeterminate
        ));
    }
    parts.join(", ")
}

impl Lines {
    /// One line, wrapped at spaces.
    fn add(&mut self, indent: usize, text: &str) {
        let mut line = " ".repeat(indent);
        for (at, word) in printable(text).split_whitespace().enumerate() {
            if at > 0 && line.chars().count() + 1 + word.chars().count() > self.screen.width {
                self.text += &(std::mem::replace(&mut line, " ".repeat(indent + 2)) + "\n");
            } else if at > 0 {
                line.push(' ');
            }
            line += word;
        }
        self.text += &(line + "\n");
    }

    fn list(&mut self, indent: usize, items: impl Iterator<Item = String>) {
        let items: Vec<String> = items.collect();
        let shown = if self.all || items.len() <= LINES + 1 {
            items.len()
        } else {
            LINES
        };
        items[..shown]
            .iter()
            .for_each(|item| self.add(indent, item));
        if shown < items.len() {
            self.add(indent, &format!("and {} more", items.len() - shown));
        }
    }

    fn heading(&mut self, change: Change, rest: &str) {
        let word = console::style(change)
            .force_styling(self.screen.colour)
            .bold();
        let word = match change {
            Change::Regressed => word.red(),
            Change::Improved => word.green(),
            Change::Changed => word.yellow(),
            Change::New | Change::Gone | Change::Same => word,
        };
        self.text += &format!("{word}{}\n", printable(rest).replace('\n', " "));
    }

    fn toolchain(&mut self, toolchain: &ToolchainChange) {
        let ToolchainChange {
            name,
            old,
            new,
            packages,
            ..
        } = toolchain;
        self.add(
            0,
            &match (old == new, packages.is_empty()) {
                (false, _) => format!("toolchain {name}: {old} -> {new}"),
                (true, false) => format!("toolchain {name}: still {new}, with other packages"),
                (true, true) => format!("toolchain {name}: still {new}, in another build"),
            },
        );
        self.list(2, packages.iter().map(|package| package.shown("->")));
        self.text.push('\n');
    }

    fn group(&mut self, group: &Group) {
        let symbol = group
            .symbol
            .map(|symbol| format!("{symbol} in "))
            .unwrap_or_default();
        let cells = count(group.cells.len(), "cell");
        self.heading(
            group.change,
            &format!(
                ": {symbol}{}, {cells}, cause {}",
                group.case,
                and_list(group.cause)
            ),
        );
        let since: BTreeSet<&String> = group.cells.iter().flat_map(|cell| &cell.since).collect();
        self.add(2, &format!("since run {}", and_list(since)));
        let mut by_details: BTreeMap<&[String], Vec<&CellChange>> = BTreeMap::new();
        group
            .cells
            .iter()
            .for_each(|cell| by_details.entry(&cell.details).or_default().push(cell));
        let shown = if self.all {
            by_details.len()
        } else {
            by_details.len().min(LINES / 2)
        };
        for (details, cells) in by_details.iter().take(shown) {
            self.list(2, cells.iter().map(|cell| cell_line(cell)));
            self.list(6, details.iter().cloned());
        }
        let hidden: usize = by_details.values().skip(shown).map(Vec::len).sum();
        if hidden > 0 {
            self.add(
                2,
                &format!("and {} (--all lists them)", count(hidden, "more cell")),
            );
        }
        self.text.push('\n');
    }
}

fn cell_line(cell: &CellChange) -> String {
    let version = match (&cell.old_version, &cell.new_version) {
        (Some(old), Some(new)) if old != new => Some(format!("{old} -> {new}")),
        _ => None,
    };
    let verdict = cell
        .verdict
        .filter(|verdict| *verdict != Verdict::Unchecked)
        .map(|v| v.to_string());
    match [version, verdict]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(", ")
    {
        notes if notes.is_empty() => cell.id.to_string(),
        notes => format!("{} ({notes})", cell.id),
    }
}
