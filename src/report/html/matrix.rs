//! One case's matrix as a table, and the filters and legend that go with any number of them.

use serde::Serialize;
use strum::VariantArray;

use super::{PageRoot, render};
use crate::{
    model::{Definition, FindingKind, Inlining, Linkage, Outcome, Run, Verdict},
    report::{
        Result,
        cell_summary::{Mark, Severity},
        glossary, grid,
        grid::{Agreement, Entry, Grid, distinct},
        triage::Totals,
    },
};

/// How many of a case's symbol names the search knows.
const SEARCHED_NAMES: usize = 300;

/// How many cells' tables a page builds at once. The rest wait behind a button.
pub const CELLS_AT_ONCE: usize = 2500;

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
}

impl<'a> Face<'a> {
    pub fn of(entry: &'a Entry) -> Self {
        let (cell, cell_summary) = (entry.cell, &entry.cell_summary);
        let latent = if cell_summary.severity == Severity::Warn && cell_summary.has(Mark::Latent) {
            ", latent"
        } else {
            ""
        };
        Self {
            tone: cell_summary.severity,
            head: format!(
                "{} {}{latent}",
                glossary::sign(cell_summary.severity),
                glossary::short(cell.outcome)
            ),
            linkage: &cell_summary.linkage,
            inlining: &cell_summary.inlining,
            internal: cell_summary.has(Mark::Internal),
            failed: cell_summary.has(Mark::FailedInlining),
            badge: match cell.verdict {
                Verdict::Unexpected => "unexpected",
                Verdict::KnownBug => "known bug",
                Verdict::Fixed => "fixed",
                Verdict::Expected | Verdict::Unchecked => "",
            },
        }
    }
}

/// A one-click filter: its word in the URL, its label, and the cells that it keeps.
type Quick = (&'static str, &'static str, fn(&Entry) -> bool);

const QUICK: [Quick; 6] = [
    ("unexpected", "Unexpected", |entry| {
        entry.cell.verdict == Verdict::Unexpected
    }),
    ("internal", "Internal linkage", |entry| {
        entry.cell_summary.has(Mark::Internal)
    }),
    ("failed-inlining", "Failed inlining", |entry| {
        entry.cell_summary.has(Mark::FailedInlining)
    }),
    ("link-failure", "Link failures", |entry| {
        entry.cell.outcome.is_link_failure()
    }),
    ("disagree", "Toolchains disagree", |entry| {
        entry.agreement != Agreement::Agree
    }),
    ("latent", "Latent", |entry| {
        entry.cell_summary.has(Mark::Latent)
    }),
];

/// What filters and the search know about a cell besides its id.
fn words(entry: &Entry) -> String {
    let quick = QUICK
        .iter()
        .filter(|(.., keeps)| keeps(entry))
        .map(|(word, ..)| *word);
    let marks = entry.cell_summary.marks.iter().map(|mark| mark.into());
    let kinds = entry
        .cell
        .findings
        .iter()
        .map(|finding| finding.kind.into());
    let (outcome, face) = (entry.cell.outcome, Face::of(entry));
    let shown = [
        outcome.into(),
        glossary::short(outcome),
        face.linkage,
        face.inlining,
        face.badge,
    ];
    distinct(
        quick
            .chain(marks)
            .chain(kinds)
            .chain(shown)
            .filter(|word| !word.is_empty()),
    )
    .join(" ")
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
    /// of [`words`], and row by row each cell's place among those.
    variants: &'a [&'a str],
    looks: Vec<String>,
    squares: String,
}

#[derive(Serialize)]
struct Head<'a> {
    name: &'a str,
    version: String,
}

impl<'a> Head<'a> {
    fn of(run: &Run, name: &'a str) -> Self {
        Self {
            name,
            version: run
                .toolchains
                .get(name)
                .map(|record| record.label())
                .unwrap_or_default(),
        }
    }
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

pub fn table<'a>(run: &Run, grid: &'a Grid, site: PageRoot, setting: Setting) -> Result<String> {
    let (mut looks, mut squares) = (Vec::new(), Vec::new());
    let mut square = |entry: Option<&'a Entry>| {
        let look = entry.map(words).map(|words| {
            looks
                .iter()
                .position(|look| *look == words)
                .unwrap_or_else(|| {
                    looks.push(words);
                    looks.len() - 1
                })
        });
        squares.push(look.map_or("-".into(), |look| look.to_string()));
        entry.map(|entry| Square {
            face: Face::of(entry),
            id: entry.cell.id.to_string(),
        })
    };
    let rows = grid.variants.iter().map(|&variant| {
        let columns = grid
            .toolchains
            .iter()
            .flat_map(|t| grid.profiles.iter().map(move |p| (*t, *p)));
        let splits = |profile: &&str| {
            let mut entries = grid
                .toolchains
                .iter()
                .filter_map(|t| grid.get(variant, t, profile));
            entries.any(|entry| entry.agreement == Agreement::OutcomesDiffer)
        };
        Row {
            variant,
            split: grid.profiles.iter().copied().filter(splits).collect(),
            squares: columns
                .map(|(toolchain, profile)| square(grid.get(variant, toolchain, profile)))
                .collect(),
        }
    });
    let rows = rows.collect();
    let cells = || grid.entries.iter().map(|entry| entry.cell);
    let symbols = cells()
        .flat_map(|cell| &cell.symbols)
        .flat_map(|record| [&*record.display, &*record.name]);
    let mut names = distinct(symbols);
    names.truncate(SEARCHED_NAMES);
    let record = run.cases.get(grid.case);
    let table = Table {
        case: grid.case,
        title: record.and_then(|record| record.title.as_deref()),
        explanation: record.map_or(&[], |record| &record.explanation),
        summary: Totals::of(cells()).outcomes(),
        names: names.join(" "),
        toolchains: grid
            .toolchains
            .iter()
            .map(|name| Head::of(run, name))
            .collect(),
        profiles: &grid.profiles,
        rows,
        setting,
        variants: &grid.variants,
        looks,
        squares: squares.join(" "),
    };
    render("table.html", site, &table)
}

/// The bar above the tables.
#[derive(Serialize)]
pub struct Filters<'a> {
    cells: usize,
    at_once: usize,
    /// Each one-click filter's word, label and number of cells.
    quick: Vec<(&'static str, &'static str, usize)>,
    axes: Vec<(&'static str, Vec<&'a str>)>,
    legend: Legend,
}

impl<'a> Filters<'a> {
    pub fn of(grids: &[Grid<'a>]) -> Self {
        let entries = || grids.iter().flat_map(|grid| &grid.entries);
        let quick =
            QUICK.map(|(word, label, keeps)| (word, label, entries().filter(|e| keeps(e)).count()));
        let axes = ["case", "variant", "toolchain", "profile"]
            .into_iter()
            .enumerate();
        let axes = axes.map(|(at, axis)| {
            (
                axis,
                grid::distinct(entries().map(|e| e.cell.id.parts()[at])),
            )
        });
        Self {
            cells: entries().count(),
            at_once: CELLS_AT_ONCE,
            quick: quick.into(),
            axes: axes.collect(),
            legend: Legend::new(),
        }
    }
}

type Terms = Vec<(&'static str, &'static str)>;

/// Every word with its meaning.
#[derive(Serialize)]
pub struct Legend {
    /// Each outcome's word in a cell, its full name and its meaning.
    outcome: Vec<(&'static str, Outcome, &'static str)>,
    linkage: Terms,
    definition: Terms,
    inlining: Terms,
    finding: Terms,
}

impl Legend {
    pub fn new() -> Self {
        fn terms<T: VariantArray + Copy + Into<&'static str>>(
            meaning: fn(T) -> &'static str,
        ) -> Terms {
            T::VARIANTS
                .iter()
                .map(|&word| (word.into(), meaning(word)))
                .collect()
        }
        Self {
            outcome: Outcome::VARIANTS
                .iter()
                .map(|&o| (glossary::short(o), o, glossary::outcome(o)))
                .collect(),
            linkage: terms::<Linkage>(glossary::linkage),
            definition: terms::<Definition>(glossary::definition),
            inlining: terms::<Inlining>(glossary::inlining),
            finding: terms::<FindingKind>(glossary::finding),
        }
    }
}
