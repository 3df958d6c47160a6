//! A case's page, and the data from which the script draws its cells.
//!
//! Neither names a run or a time, so that an unchanged night can share both with the night before.

use std::collections::HashMap;

use serde::Serialize;

use super::{
    PageRoot,
    highlight::Source,
    matrix,
    matrix::{Face, Filters, Setting},
    render,
};
use crate::{
    model::{
        CaseLog, CaseRecord, CellId, Files, Outcome, Role, Run, StepLog, Verdict, text::shell_line,
    },
    report::{
        Result,
        files::Folder,
        grid::Grid,
        triage::{Totals, Triage},
    },
};

/// Writes `html/cases/NAME.html` and `html/cases/NAME.js`.
pub fn put(
    folder: &Folder,
    site: PageRoot,
    run: &Run,
    grid: &Grid,
    log: &CaseLog,
    files: &Files,
) -> Result<()> {
    let prefix = format!("cases/{}/", grid.case);
    let own = files
        .range(prefix.clone()..)
        .map_while(|(path, blob)| Some((path.strip_prefix(&prefix)?, blob)));
    let mut sources: Vec<_> = own.map(|(path, blob)| Source::of(path, blob)).collect();
    sources.sort_by_key(|source| source.path.ends_with(".toml"));

    let top = site.top.map(|top| format!("../../{top}"));
    let site = PageRoot {
        root: "../../",
        top: top.as_deref(),
        run: "../../",
    };
    folder.put(
        &format!("html/cases/{}.html", grid.case),
        &page(site, run, grid, &sources)?,
    )?;
    sources.retain(|source| !matches!(source.path, "case.toml" | "expect.toml"));
    folder.put(
        &format!("html/cases/{}.js", grid.case),
        &data(grid, log, &sources)?,
    )
}

fn page(site: PageRoot, run: &Run, grid: &Grid, sources: &[Source]) -> Result<String> {
    #[derive(Serialize)]
    struct Page<'a> {
        case: &'a str,
        record: &'a CaseRecord,
        /// Each with whether it may be a link. Any other scheme could run code.
        references: Vec<(&'a str, bool)>,
        totals: Totals,
        summary: String,
        sections: Vec<super::overview::Section<'a>>,
        filters: Filters<'a>,
        table: String,
        sources: &'a [Source<'a>],
    }
    let unrecorded = CaseRecord::default();
    let record = run.cases.get(grid.case).unwrap_or(&unrecorded);
    let is_web = |url: &str| url.starts_with("https://") || url.starts_with("http://");
    let grids = std::slice::from_ref(grid);
    let totals = Totals::of(grid.entries.iter().map(|entry| entry.cell));
    let page = Page {
        case: grid.case,
        record,
        references: record
            .references
            .iter()
            .map(|url| (url.as_str(), is_web(url)))
            .collect(),
        totals,
        summary: totals.outcomes(),
        sections: super::overview::case_sections(&Triage::of(grids)),
        filters: Filters::of(grids),
        table: matrix::table(run, grid, site, Setting::Alone)?,
        sources,
    };
    render("case.html", site, &page)
}

/// A cell, with its symbols, findings and steps as places in the case's pool.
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
}

impl<'a> Step<'a> {
    fn of(step: &'a StepLog) -> Self {
        let settings = step
            .env
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        let env = (!step.env.is_empty()).then(|| "env".to_owned());
        Self {
            role: step.role,
            subject: &step.subject,
            toolchain: &step.toolchain,
            command: shell_line(
                env.into_iter()
                    .chain(settings)
                    .chain(step.argv.iter().cloned()),
            ),
            evidence_flags: shell_line(&step.evidence_flags),
            status: step.status.to_string(),
            output: &step.output,
        }
    }
}

/// Values as JSON, each once. The cells of a case share most of their records and steps.
#[derive(Default)]
struct Pool(HashMap<String, usize>);

impl Pool {
    fn add(&mut self, values: impl IntoIterator<Item = impl Serialize>) -> Result<Vec<usize>> {
        let place = |value| {
            let next = self.0.len();
            Ok(*self.0.entry(serde_json::to_string(&value)?).or_insert(next))
        };
        values.into_iter().map(place).collect()
    }

    fn finish(self) -> String {
        let mut values: Vec<_> = self.0.into_iter().collect();
        values.sort_unstable_by_key(|(_, place)| *place);
        values
            .into_iter()
            .map(|(json, _)| json)
            .collect::<Vec<_>>()
            .join(",\n")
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
            steps: pool.add(log.get(&cell.id).into_iter().flatten().map(Step::of))?,
        });
    }
    let (cells, sources) = (
        serde_json::to_string(&cells)?,
        serde_json::to_string(sources)?,
    );
    Ok(format!(
        "linkfarmData({{\"cells\":{cells},\n\"sources\":{sources},\n\"pool\":[{}]}});\n",
        pool.finish()
    ))
}
