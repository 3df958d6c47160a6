//! A case's page, and the data from which the script draws its cells.
//!
//! Neither names a run or a time, so that an unchanged night can share both with the night before.

use std::collections::HashMap;

use itertools::Itertools;
use serde::Serialize;

use super::{
    PageRoot,
    filters::Filters,
    highlight::Source,
    matrix,
    matrix::{Column, Face, Table},
    render, section,
    section::Section,
};
use crate::{
    input::config::{CASE_FILE, EXPECT_FILE},
    model::{
        Caller, CaseLog, CaseRecord, CellId, Files, Fixes, Outcome, Role, Run, StepLog, Verdict,
        text::shell_line,
    },
    report::{
        Result,
        files::Folder,
        fixes,
        gaps::GapGroup,
        grid::Grid,
        triage::{Totals, Triage},
        varied,
    },
    store::files_of_case,
};

/// Writes `html/cases/NAME.html` and `html/cases/NAME.js`.
pub fn put(
    folder: &Folder,
    site: PageRoot,
    run: &Run,
    grid: &Grid,
    log: &CaseLog,
    files: &Files,
    tested: &[Fixes],
) -> Result<()> {
    let top = site.top.map(|top| format!("../../{top}"));
    let site = PageRoot {
        root: "../../",
        top: top.as_deref(),
        run: "../../",
    };
    let stem = format!("html/cases/{}", grid.case);
    let files = files_of_case(files, grid.case);
    let mut sources = sources(&files);
    folder.put(
        &format!("{stem}.html"),
        &page(site, run, grid, &sources, tested)?,
    )?;
    sources.retain(|source| !matches!(source.path, CASE_FILE | EXPECT_FILE));
    folder.put(&format!("{stem}.js"), &data(grid, log, &sources)?)
}

/// The TOML files come last.
fn sources(files: &Files) -> Vec<Source<'_>> {
    let sources = files.iter().map(|(path, blob)| Source::of(path, blob));
    let mut sources: Vec<Source> = sources.collect();
    sources.sort_by_key(|source| source.path.ends_with(".toml"));
    sources
}

#[derive(Serialize)]
struct Page<'a> {
    case: &'a str,
    record: &'a CaseRecord,
    /// Each with whether it may be a link.
    references: Vec<(&'a str, bool)>,
    totals: Totals,
    summary: String,
    sections: Vec<Section<'a>>,
    filters: Filters<'a>,
    columns: Vec<Column<'a>>,
    table: Table<'a>,
    varied: Option<varied::Table<'a>>,
    sources: &'a [Source<'a>],
    tested: Vec<serde_json::Value>,
    /// For a project, whose sources a run does not keep: what was scanned.
    scanned: Vec<String>,
}

fn page(
    site: PageRoot,
    run: &Run,
    grid: &Grid,
    sources: &[Source],
    tested: &[Fixes],
) -> Result<String> {
    let unrecorded = CaseRecord::default();
    let record = grid.record.unwrap_or(&unrecorded);
    let references = record.references.iter();
    let grids = std::slice::from_ref(grid);
    let totals = Totals::of(grid.cells());
    let page = Page {
        case: grid.case,
        record,
        references: references.map(|url| (url.as_str(), is_web(url))).collect(),
        totals,
        summary: totals.outcomes(),
        sections: section::of_triage(&Triage::of(grids)),
        filters: Filters::of(grids),
        columns: matrix::columns_of(run, &grid.toolchains),
        table: Table::of(grid, &grid.toolchains),
        varied: varied::Table::of(grid),
        tested: tested.iter().map(fixes::for_page).collect(),
        sources,
        scanned: grid
            .cells()
            .filter_map(|cell| Some(cell.project.as_ref()?.to_string()))
            .unique()
            .collect(),
    };
    render("case.html", site, &page)
}

/// A link with any other scheme could run code.
fn is_web(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

/// A cell, with its symbols, findings, gaps and steps as places in the case's pool.
#[derive(Serialize)]
struct Cell<'a> {
    id: &'a CellId,
    face: Face<'a>,
    outcome: Outcome,
    verdict: Verdict,
    reason: &'a Option<String>,
    mismatches: &'a [String],
    known_bug: &'a Option<String>,
    symbols: Vec<usize>,
    findings: Vec<usize>,
    gaps: Vec<usize>,
    steps: Vec<usize>,
}

#[derive(Serialize)]
struct Step<'a> {
    role: Role,
    subject: &'a str,
    toolchain: &'a str,
    command: String,
    evidence_flags: String,
    status: String,
    output: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    callers: &'a [Caller],
}

impl<'a> Step<'a> {
    fn of(step: &'a StepLog) -> Self {
        let mut words = Vec::new();
        if !step.env.is_empty() {
            words.push("env".to_owned());
        }
        for (name, value) in &step.env {
            words.push(format!("{name}={value}"));
        }
        words.extend_from_slice(&step.argv);
        Self {
            role: step.role,
            subject: &step.subject,
            toolchain: &step.toolchain,
            command: shell_line(words),
            evidence_flags: shell_line(&step.evidence_flags),
            status: step.status.to_string(),
            output: &step.output,
            callers: &step.callers,
        }
    }
}

/// Values as JSON, each once. The cells of a case share most of their records and steps.
#[derive(Default)]
struct Pool(HashMap<String, usize>);

impl Pool {
    /// Returns the place of each value.
    fn add(&mut self, values: impl IntoIterator<Item = impl Serialize>) -> Result<Vec<usize>> {
        let mut places = Vec::new();
        for value in values {
            let next = self.0.len();
            places.push(*self.0.entry(serde_json::to_string(&value)?).or_insert(next));
        }
        Ok(places)
    }

    fn finish(self) -> String {
        let in_order = self
            .0
            .into_iter()
            .sorted_unstable_by_key(|(_, place)| *place);
        in_order.map(|(json, _)| json).join(",\n")
    }
}

/// A script, because a page on `file://` may not fetch JSON.
fn data(grid: &Grid, log: &CaseLog, sources: &[Source]) -> Result<String> {
    let mut pool = Pool::default();
    let mut cells = Vec::new();
    for entry in &grid.entries {
        let cell = entry.cell;
        cells.push(Cell {
            id: &cell.id,
            face: Face::of(entry),
            outcome: cell.outcome,
            verdict: cell.verdict,
            reason: &cell.reason,
            mismatches: &cell.mismatches,
            known_bug: &cell.known_bug,
            symbols: pool.add(&cell.symbols)?,
            findings: pool.add(&cell.findings)?,
            gaps: pool.add(GapGroup::all(&cell.gaps))?,
            steps: pool.add(log.get(&cell.id).into_iter().flatten().map(Step::of))?,
        });
    }
    let cells = serde_json::to_string(&cells)?;
    let sources = serde_json::to_string(sources)?;
    Ok(format!(
        "linkfarmData({{\"cells\":{cells},\n\"sources\":{sources},\n\"pool\":[{}]}});\n",
        pool.finish()
    ))
}
