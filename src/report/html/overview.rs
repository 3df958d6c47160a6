//! The pages that name a run: its overview, and the frames of the cell view and the comparison.

use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

use super::{
    PageRoot, case_list, duration,
    filters::{Filters, Legend},
    history,
    matrix::{self, Column},
    render, section,
    section::Section,
    summary::SummaryView,
    when,
};
use crate::{
    model::{Cell, Run, RunKind, Selection, ToolchainRecord, Verdict},
    report::{
        Result,
        cell_summary::Severity,
        change_summary,
        change_summary::ChangeSummary,
        files::Folder,
        glossary, grid,
        grid::Grid,
        summary::Summary,
        triage,
        triage::{Totals, Triage},
    },
};

// No text of a user's can hold either of these, as its brackets and quotes are escaped.
const TABLES: &str = "<!--tables-->";
const CASE_LINK: &str = "href=\"html/";

#[derive(Serialize)]
struct Toolchain<'a> {
    name: &'a str,
    label: String,
    record: &'a ToolchainRecord,
}

/// All of a run's overview that does not depend on where the page lies.
#[derive(Serialize)]
pub struct Overview<'a> {
    id: &'a str,
    kind: RunKind,
    when: String,
    duration: String,
    selection: String,
    version: &'a str,
    tone: Severity,
    sign: char,
    headline: String,
    totals: Totals,
    /// How many cells fail as their rules say they will.
    foreseen: usize,
    pub notices: Vec<String>,
    /// Runs of a few cells since this one, for the front page.
    pub later: Vec<history::Row<'a>>,
    /// What the front page's link to the hunt says.
    pub hunt: Option<String>,
    sections: Vec<Section<'a>>,
    filters: Filters<'a>,
    toolchains: Vec<Toolchain<'a>>,
    columns: Vec<Column<'a>>,
    grid: SummaryView<'a>,
    /// The list of cases with their tables, as HTML. It is most of the page, and tera would copy it.
    #[serde(skip)]
    tables: String,
    /// What the script must know about the run, as JSON.
    #[serde(skip)]
    facts: String,
}

impl<'a> Overview<'a> {
    pub fn of(run: &'a Run, grids: &[Grid<'a>], news: Option<&'a ChangeSummary>) -> Result<Self> {
        let totals = Totals::of(&run.cells);
        let (severity, headline) = change_summary::headline(run, &totals, news);
        let toolchains = toolchains(run);
        let cases: Vec<&str> = grids.iter().map(|grid| grid.case).collect();
        let facts = json!({
            "id": run.id,
            "when": when(&run.started),
            "cases": cases,
            "toolchains": toolchains,
            "legend": Legend::new(),
        });
        let mut sections = section::of_triage(&Triage::of(grids));
        if let Some(news) = news {
            sections.insert(0, section::of_changes(news));
        }
        let summary = Summary::of(run, grids);
        Ok(Self {
            id: &run.id,
            kind: run.kind,
            when: when(&run.started),
            duration: duration(run.seconds),
            selection: command_line(&run.selection),
            version: &run.linkfarm,
            tone: severity,
            sign: glossary::sign(severity),
            headline,
            totals,
            foreseen: run
                .cells
                .iter()
                .filter(|cell| fails_as_foreseen(cell))
                .count(),
            notices: triage::notices(run).into_iter().map(String::from).collect(),
            later: Vec::new(),
            hunt: None,
            sections,
            filters: Filters::of(grids),
            toolchains,
            columns: matrix::columns(run),
            tables: case_list::render(grids, &summary)?,
            grid: SummaryView::of(summary),
            facts: facts.to_string(),
        })
    }

    /// Writes `index.html`, `cell.html`, `compare.html` and the assets.
    pub fn put(&self, folder: &Folder, site: PageRoot) -> Result<()> {
        super::put_assets(folder)?;
        for (view, title) in [("cell", "Cell"), ("compare", "Compare")] {
            let values = json!({ "view": view, "title": title, "facts": self.facts });
            let page = render("frame.html", site, &values)?;
            folder.put(&format!("{view}.html"), &page)?;
        }
        let frame = render("overview.html", site, self)?;
        let (before, after) = frame
            .split_once(TABLES)
            .expect("the template has a place for them");
        // The tables are rendered once, and only their links to case pages depend on the site.
        let link = format!("href=\"{}html/", site.run);
        let mut page = before.to_owned();
        page.extend(Itertools::intersperse(self.tables.split(CASE_LINK), &link));
        folder.put("index.html", &(page + after))
    }
}

fn fails_as_foreseen(cell: &Cell) -> bool {
    cell.outcome.is_failure() && matches!(cell.verdict, Verdict::Expected | Verdict::KnownBug)
}

fn toolchains(run: &Run) -> Vec<Toolchain<'_>> {
    let mut toolchains = Vec::new();
    for name in grid::toolchains(run) {
        if let Some(record) = run.toolchains.get(name) {
            toolchains.push(Toolchain {
                name,
                label: record.label(),
                record,
            });
        }
    }
    toolchains
}

/// What was asked for. Empty for the whole matrix.
fn command_line(selection: &Selection) -> String {
    let mut words = selection.cells.clone();
    for (flag, names) in [
        ("toolchain", &selection.toolchains),
        ("variant", &selection.variants),
        ("profile", &selection.profiles),
    ] {
        if !names.is_empty() {
            words.push(format!("--{flag} {}", names.join(",")));
        }
    }
    if let Some(shard) = &selection.shard {
        words.push(format!("--shard {shard}"));
    }
    words.join(" ")
}
