//! What a run changed, in the words that the pages, the Markdown and the feed share.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{cell_summary::Severity, grid::distinct, triage, triage::Totals};
use crate::{
    model::{
        CellId, Run,
        text::{and_list, count},
    },
    store::change::{CellChange, Change, Changes, Group, ToolchainChange},
};

pub struct ChangeSummary<'a> {
    pub severity: Severity,
    /// The counts, as a sentence.
    pub summary: String,
    pub upgrades: Vec<Upgrade<'a>>,
    /// The worst first.
    pub items: Vec<Item<'a>>,
    /// Regressions that no rule expects.
    alarming: usize,
}

#[derive(Serialize)]
pub struct Upgrade<'a> {
    name: &'a str,
    versions: String,
    packages: Vec<String>,
}

/// Cells that changed in one way, over one symbol, for one cause.
pub struct Item<'a> {
    pub change: Change,
    pub case: &'a str,
    pub symbol: Option<&'a str>,
    /// Empty for cells that are new or gone.
    pub cause: String,
    pub story: String,
    pub details: Vec<&'a str>,
    pub ids: Vec<&'a CellId>,
}

impl<'a> ChangeSummary<'a> {
    pub fn of(changes: &'a Changes) -> Self {
        let counts = changes.counts();
        let first = is_first(&counts);
        let mut summary = match tally(&counts) {
            _ if counts.is_empty() => "No cell could be compared.".into(),
            _ if first => "No earlier run has these cells.".into(),
            tally if tally.is_empty() => format!("None in {}.", count(changes.same, "cell")),
            tally => format!("{tally}; {} the same.", changes.same),
        };
        if changes.indeterminate > 0 && !counts.is_empty() {
            summary += &format!(
                " {} could not be compared.",
                count(changes.indeterminate, "cell")
            );
        }
        Self {
            severity: counts
                .keys()
                .next()
                .map_or(Severity::Unsure, |worst| severity(*worst)),
            summary,
            upgrades: changes.toolchains.iter().map(Upgrade::of).collect(),
            items: if first {
                Vec::new()
            } else {
                changes.groups().iter().map(Item::of).collect()
            },
            alarming: changes
                .changes
                .iter()
                .filter(|cell| cell.is_unexpected_regression())
                .count(),
        }
    }
}

/// The run's headline, in which a regression counts even where no rule speaks of the cell.
pub fn headline(run: &Run, totals: &Totals, news: Option<&ChangeSummary>) -> (Severity, String) {
    match news.map_or(0, |news| news.alarming) {
        n if n > 0 && totals.unexpected == 0 => {
            (Severity::Bad, format!("{} regressed", count(n, "cell")))
        }
        _ => triage::headline(run, totals),
    }
}

/// Whether there was nothing to compare with.
pub fn is_first(counts: &BTreeMap<Change, usize>) -> bool {
    counts.keys().eq([&Change::New])
}

/// `2 regressed, 1 changed`. Empty if all is the same.
pub fn tally(counts: &BTreeMap<Change, usize>) -> String {
    let changed = counts.iter().filter(|(change, _)| **change != Change::Same);
    changed
        .map(|(change, n)| format!("{n} {change}"))
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn severity(change: Change) -> Severity {
    match change {
        Change::Regressed => Severity::Bad,
        Change::Improved => Severity::Good,
        Change::Changed => Severity::Warn,
        Change::New | Change::Gone | Change::Same => Severity::Off,
    }
}

impl<'a> Upgrade<'a> {
    fn of(change: &'a ToolchainChange) -> Self {
        let packages = change.packages.iter().map(|package| package.shown("→"));
        Self {
            name: &change.name,
            versions: versions(&change.old, &change.new),
            packages: packages.collect(),
        }
    }

    pub fn sentence(&self) -> String {
        let packages = if self.packages.is_empty() {
            String::new()
        } else {
            format!(" ({})", self.packages.join(", "))
        };
        format!("Toolchain {}: {}{packages}", self.name, self.versions)
    }
}

/// How a toolchain's label moved.
pub fn versions(old: &str, new: &str) -> String {
    if old == new {
        format!("another build of {new}")
    } else {
        format!("{old} → {new}")
    }
}

impl<'a> Item<'a> {
    fn of(group: &Group<'a>) -> Self {
        let each = |phrase: fn(&CellChange) -> Option<String>| {
            and_list(distinct(group.cells.iter().filter_map(|cell| phrase(cell))))
        };
        let outcomes = each(|cell| match (cell.old_outcome, cell.new_outcome) {
            (Some(old), Some(new)) if old == new => Some(format!("still {new}")),
            (Some(old), Some(new)) => Some(format!("{old} → {new}")),
            (Some(old), None) => Some(format!("was {old}")),
            (None, new) => new.map(|new| new.to_string()),
        });
        let compilers = each(|cell| {
            let (old, new) = cell.old_version.as_ref().zip(cell.new_version.as_ref())?;
            (old != new).then(|| format!("{} {old} → {new}", cell.id.toolchain))
        });
        let cause = and_list(group.cause);
        let mut story = format!("Outcome: {outcomes}.");
        story.extend((!cause.is_empty()).then(|| format!(" Cause: {cause}.")));
        story.extend((!compilers.is_empty()).then(|| format!(" Compiler: {compilers}.")));
        // A change of outcome is the first detail. The story has it, and the symbols say why.
        let told = |cell: &CellChange| {
            usize::from(cell.old_outcome != cell.new_outcome && group.symbol.is_some())
        };
        let details = group
            .cells
            .iter()
            .flat_map(|cell| cell.details.iter().skip(told(cell)))
            .map(String::as_str);
        Self {
            change: group.change,
            case: group.case,
            symbol: group.symbol,
            cause,
            story,
            details: distinct(details),
            ids: group.cells.iter().map(|cell| &cell.id).collect(),
        }
    }
}
