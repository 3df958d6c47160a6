//! One case's matrix as a table.

use itertools::Itertools;
use serde::Serialize;

use super::{PageRoot, filters, render};
use crate::{
    model::{Cell, Run, ToolchainRecord, Verdict},
    report::{
        Result,
        cell_summary::{Mark, Severity},
        glossary, grid,
        grid::{Agreement, Entry, Grid},
        triage::Totals,
    },
};

/// How many of a case's symbol names the search knows.
const SEARCHED_NAMES: usize = 300;

/// What a cell shows in a matrix.
#[derive(Serialize)]
pub struct Face<'a> {
    tone: Severity,
    /// A sign and a word, so that colour is never the only clue.
    head: String,
    linkage: &'a str,
    inlining: &'a str,
    /// Whether the linkage is internal, and whether inlining failed.
    internal: bool,
    failed: bool,
    /// The verdict, where it is worth a badge.
    badge: &'static str,
    /// The same for its gaps.
    gap: &'static str,
}

impl<'a> Face<'a> {
    pub fn of(entry: &'a Entry) -> Self {
        let summary = &entry.cell_summary;
        let sign = glossary::sign(summary.severity);
        let mut head = format!("{sign} {}", glossary::short(entry.cell.outcome));
        if summary.severity == Severity::Warn && summary.has(Mark::Latent) {
            head += ", latent";
        }
        Self {
            tone: summary.severity,
            head,
            linkage: &summary.linkage,
            inlining: &summary.inlining,
            internal: summary.has(Mark::Internal),
            failed: summary.has(Mark::FailedInlining),
            badge: badge(entry.cell.verdict),
            gap: gap_badge(entry.cell),
        }
    }
}

fn badge(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Unexpected => "unexpected",
        Verdict::KnownBug => "known bug",
        Verdict::Fixed => "fixed",
        Verdict::Expected | Verdict::Unchecked => "",
    }
}

fn gap_badge(cell: &Cell) -> &'static str {
    if cell.has_failed_gap() {
        "failed gap"
    } else if cell.gaps.is_empty() {
        ""
    } else {
        "gap"
    }
}

/// How a table stands on its page.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Setting {
    /// On its case's page.
    Alone,
    /// Among others, under a heading.
    Headed,
    /// The same, but inside `<noscript>`: a browser that runs the script builds it only when it is wanted.
    Deferred,
}

#[derive(Serialize)]
struct Table<'a> {
    case: &'a str,
    title: Option<&'a str>,
    explanation: &'a [String],
    summary: String,
    names: String,
    toolchains: Vec<Head<'a>>,
    profiles: &'a [&'a str],
    rows: Vec<Row<'a>>,
    setting: Setting,
    /// For the filters, which must not depend on the table being built: the variants, each different result
    /// of [`look`], and row by row each cell's place among those.
    variants: &'a [&'a str],
    looks: Vec<String>,
    squares: String,
}

#[derive(Serialize)]
struct Head<'a> {
    name: &'a str,
    version: String,
}

#[derive(Serialize)]
struct Row<'a> {
    variant: &'a str,
    /// The profiles on whose outcome the toolchains disagree.
    split: Vec<&'a str>,
    squares: Vec<Option<Square<'a>>>,
}

#[derive(Serialize)]
struct Square<'a> {
    id: String,
    face: Face<'a>,
}

pub fn table(run: &Run, grid: &Grid, site: PageRoot, setting: Setting) -> Result<String> {
    let record = run.cases.get(grid.case);
    let (looks, squares) = looks_and_their_places(grid);
    let table = Table {
        case: grid.case,
        title: record.and_then(|record| record.title.as_deref()),
        explanation: record.map_or(&[], |record| &record.explanation),
        summary: Totals::of(grid.cells()).outcomes(),
        names: searched_names(grid),
        toolchains: grid.toolchains.iter().map(|name| head(run, name)).collect(),
        profiles: &grid.profiles,
        rows: grid
            .variants
            .iter()
            .map(|variant| row(grid, variant))
            .collect(),
        setting,
        variants: &grid.variants,
        looks,
        squares,
    };
    render("table.html", site, &table)
}

fn head<'a>(run: &Run, name: &'a str) -> Head<'a> {
    let version = run.toolchains.get(name).map(ToolchainRecord::label);
    Head {
        name,
        version: version.unwrap_or_default(),
    }
}

fn row<'a>(grid: &'a Grid, variant: &'a str) -> Row<'a> {
    let mut split = grid.profiles.clone();
    split.retain(|profile| {
        grid::agreement(&grid.across(variant, profile)) == Agreement::OutcomesDiffer
    });
    let mut squares = Vec::new();
    for entry in entries_in_row(grid, variant) {
        squares.push(entry.map(|entry| Square {
            id: entry.cell.id.to_string(),
            face: Face::of(entry),
        }));
    }
    Row {
        variant,
        split,
        squares,
    }
}

/// Each toolchain has a column for each profile.
fn entries_in_row<'a>(grid: &'a Grid<'a>, variant: &'a str) -> Vec<Option<&'a Entry<'a>>> {
    let mut entries = Vec::new();
    for toolchain in &grid.toolchains {
        for profile in &grid.profiles {
            entries.push(grid.get(variant, toolchain, profile));
        }
    }
    entries
}

/// Each different look, and for every square the place of its own, or `-` where it is empty.
fn looks_and_their_places(grid: &Grid) -> (Vec<String>, String) {
    let mut looks = Vec::new();
    let mut places = Vec::new();
    for entry in grid
        .variants
        .iter()
        .flat_map(|variant| entries_in_row(grid, variant))
    {
        let Some(entry) = entry else {
            places.push("-".to_owned());
            continue;
        };
        let look = look(entry);
        let place = looks.iter().position(|known| *known == look);
        places.push(place.unwrap_or(looks.len()).to_string());
        if place.is_none() {
            looks.push(look);
        }
    }
    (looks, places.join(" "))
}

/// The words by which filters and the search know a cell, besides its id.
fn look(entry: &Entry) -> String {
    let (cell, summary) = (entry.cell, &entry.cell_summary);
    let mut terms = filters::keeping(entry);
    terms.extend(summary.marks.iter().map(<&str>::from));
    terms.extend(
        cell.findings
            .iter()
            .map(|finding| <&str>::from(finding.kind)),
    );
    terms.extend([cell.outcome.into(), glossary::short(cell.outcome)]);
    let shown = [
        summary.linkage.as_str(),
        summary.inlining.as_str(),
        badge(cell.verdict),
    ];
    let words = [&terms[..], &shown].concat();
    words
        .into_iter()
        .filter(|word| !word.is_empty())
        .unique()
        .join(" ")
}

fn searched_names(grid: &Grid) -> String {
    let records = grid.cells().flat_map(|cell| &cell.symbols);
    let names = records.flat_map(|record| [&record.display, &record.name]);
    names.unique().take(SEARCHED_NAMES).join(" ")
}
