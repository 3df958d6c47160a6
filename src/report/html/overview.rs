//! The pages that name a run: its overview, and the frames of the cell view and the comparison.

use serde::Serialize;
use serde_json::json;

use rayon::prelude::*;

use super::{
    PageRoot, matrix,
    matrix::{Filters, Legend, Setting},
    render, when,
};
use crate::{
    model::{CellId, Run, RunKind, Selection, ToolchainRecord, Verdict, text::count},
    report::{
        Result,
        cell_summary::Severity,
        change_summary,
        change_summary::{ChangeSummary, Item, Upgrade},
        files::Folder,
        glossary, grid,
        grid::Grid,
        triage,
        triage::{Group, Totals, Triage},
    },
    store::change::Change,
};

/// How many groups a section lists, how many cells a group links to, and how many notes it shows.
const GROUPS: usize = 100;
const CELLS: usize = 8;
const NOTES: usize = 3;

#[derive(Serialize)]
pub struct Section<'a> {
    id: &'static str,
    title: &'static str,
    tone: Severity,
    sign: char,
    /// How many of the first groups are unfolded.
    open: usize,
    cells: usize,
    groups: Vec<Card<'a>>,
    more: usize,
    /// These two are for the changes alone.
    summary: &'a str,
    upgrades: &'a [Upgrade<'a>],
}

#[derive(Serialize)]
struct Card<'a> {
    tone: Severity,
    /// What set a change off.
    blame: &'a str,
    command: Option<String>,
    cause: &'a str,
    subject: &'a str,
    message: &'a str,
    fix: Option<&'a str>,
    notes: Vec<&'a str>,
    cells: Links<'a>,
}

/// The first cells of a group, and where they all are.
#[derive(Serialize)]
struct Links<'a> {
    /// The one case of all the cells, if there is one.
    case: Option<&'a str>,
    /// The axes on which the cells are few enough to name: `inline · gcc-12 · O2, O3`.
    place: String,
    total: usize,
    /// Each with its label.
    first: Vec<(&'a CellId, String)>,
    /// Narrows the matrix to the rows and columns that hold them.
    query: String,
}

impl<'a> Links<'a> {
    /// `narrowing` ends the query, and leaves out other cells of the same rows and columns.
    fn of(ids: &[&'a CellId], narrowing: &str) -> Self {
        let axes = [0, 1, 2, 3].map(|axis| grid::distinct(ids.iter().map(|id| id.parts()[axis])));
        let case = if let [case] = axes[0][..] {
            Some(case)
        } else {
            None
        };
        let named = || {
            ["case", "variant", "toolchain", "profile"]
                .into_iter()
                .zip(&axes)
        };
        let brief = |(axis, names): (&str, &Vec<&str>)| match names.len() {
            ..=2 => names.join(", "),
            n => count(n, axis),
        };
        let label = |id: &CellId| id.parts()[usize::from(case.is_some())..].join("/");
        let filter = |(axis, names): (&str, &Vec<&str>)| {
            format!("{axis}={}", names.join(",").replace('+', "%2B"))
        };
        Self {
            case,
            place: named().map(brief).collect::<Vec<_>>().join(" · "),
            total: ids.len(),
            first: ids.iter().take(CELLS).map(|id| (*id, label(id))).collect(),
            query: named().map(filter).collect::<Vec<_>>().join("&") + narrowing,
        }
    }
}

fn section<'a>(
    id: &'static str,
    title: &'static str,
    tone: Severity,
    open: usize,
    groups: &[Group<'a>],
) -> Section<'a> {
    let narrowing = |group: &Group| match id {
        "unexpected" | "latent" => format!("&show={id}"),
        "fixed" => "&q=fixed".into(),
        _ => format!("&q={}", group.cause),
    };
    let card = |group: &Group<'a>| Card {
        tone,
        blame: "",
        command: None,
        cause: group.cause,
        subject: if group.finding.is_some() {
            group.subject
        } else {
            ""
        },
        message: group.message,
        fix: group.finding.map(|finding| finding.fix.as_str()),
        notes: group.notes().into_iter().take(NOTES).collect(),
        cells: Links::of(
            &group.cells.iter().map(|cell| &cell.id).collect::<Vec<_>>(),
            &narrowing(group),
        ),
    };
    Section {
        id,
        title,
        tone,
        sign: glossary::sign(tone),
        open,
        cells: triage::cell_count(groups),
        groups: groups.iter().take(GROUPS).map(card).collect(),
        more: groups.len().saturating_sub(GROUPS),
        summary: "",
        upgrades: &[],
    }
}

fn changes<'a>(news: &'a ChangeSummary) -> Section<'a> {
    let card = |item: &'a Item| {
        let mut cells = Links::of(&item.ids, "");
        if item.change == Change::Gone {
            (cells.first, cells.query) = Default::default();
        }
        Card {
            tone: change_summary::severity(item.change),
            blame: &item.cause,
            command: item
                .ids
                .first()
                .filter(|_| !item.cause.is_empty())
                .map(|id| format!("linkfarm why {id}")),
            cause: item.change.into(),
            subject: item.symbol.unwrap_or_default(),
            message: &item.story,
            fix: None,
            notes: item.details.iter().copied().take(NOTES).collect(),
            cells,
        }
    };
    Section {
        sign: 'Δ',
        cells: news.items.iter().map(|item| item.ids.len()).sum(),
        groups: news.items.iter().take(GROUPS).map(card).collect(),
        more: news.items.len().saturating_sub(GROUPS),
        summary: &news.summary,
        upgrades: &news.upgrades,
        ..section(
            "changes",
            "Changes",
            news.severity,
            usize::from(news.severity != Severity::Off),
            &[],
        )
    }
}

/// What stands above a matrix, worst first.
pub fn case_sections<'a>(triage: &Triage<'a>) -> Vec<Section<'a>> {
    let alone = usize::from(triage.unexpected.is_empty());
    let sections = [
        section(
            "unexpected",
            "Unexpected",
            Severity::Bad,
            3,
            &triage.unexpected,
        ),
        section(
            "untold",
            "Could not be told",
            Severity::Unsure,
            1,
            &triage.indeterminate,
        ),
        section(
            "unchecked",
            "Failing, with no expectation",
            Severity::Bad,
            alone,
            &triage.unchecked,
        ),
        section(
            "fixed",
            "Known bugs that are fixed",
            Severity::Good,
            1,
            &triage.fixed,
        ),
        section(
            "latent",
            "Latent findings",
            Severity::Warn,
            0,
            &triage.latent,
        ),
    ];
    sections
        .into_iter()
        .filter(|section| section.cells > 0)
        .collect()
}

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
    pub later: Vec<super::history::Row<'a>>,
    sections: Vec<Section<'a>>,
    filters: Filters<'a>,
    toolchains: Vec<Toolchain<'a>>,
    /// The matrix, as HTML.
    tables: String,
    /// What the script must know about the run, as JSON.
    #[serde(skip)]
    facts: String,
}

impl<'a> Overview<'a> {
    pub fn of(run: &'a Run, grids: &[Grid<'a>], news: Option<&'a ChangeSummary>) -> Result<Self> {
        let totals = Totals::of(&run.cells);
        let foreseen = |verdict| matches!(verdict, Verdict::Expected | Verdict::KnownBug);
        let (tone, headline) = change_summary::headline(run, &totals, news);
        let toolchain = |name| {
            run.toolchains.get(name).map(|record| Toolchain {
                name,
                label: record.label(),
                record,
            })
        };
        let toolchains: Vec<_> = grid::toolchains(run)
            .into_iter()
            .filter_map(toolchain)
            .collect();
        let facts = json!({
            "id": run.id,
            "when": when(&run.started),
            "cases": grids.iter().map(|grid| grid.case).collect::<Vec<_>>(),
            "toolchains": toolchains,
            "legend": Legend::new(),
        });
        let mut before = 0;
        let set = grids.iter().map(|grid| {
            let setting = if before < matrix::CELLS_AT_ONCE {
                Setting::Headed
            } else {
                Setting::Deferred
            };
            before += grid.entries.len();
            (grid, setting)
        });
        let set: Vec<_> = set.collect();
        let tables: Result<Vec<_>> = set
            .par_iter()
            .map(|(grid, setting)| matrix::table(run, grid, PageRoot::LOOSE, *setting))
            .collect();
        Ok(Self {
            id: &run.id,
            kind: run.kind,
            when: when(&run.started),
            duration: duration(run.seconds),
            selection: selection(&run.selection),
            version: &run.linkfarm,
            tone,
            sign: glossary::sign(tone),
            headline,
            totals,
            foreseen: run
                .cells
                .iter()
                .filter(|cell| cell.outcome.is_failure() && foreseen(cell.verdict))
                .count(),
            notices: triage::notices(run).into_iter().map(String::from).collect(),
            later: Vec::new(),
            sections: news
                .map(changes)
                .into_iter()
                .chain(case_sections(&Triage::of(grids)))
                .collect(),
            filters: Filters::of(grids),
            toolchains,
            tables: tables?.concat(),
            facts: facts.to_string(),
        })
    }

    /// Writes `index.html`, `cell.html`, `compare.html` and the assets.
    pub fn put(&mut self, folder: &Folder, site: PageRoot) -> Result<()> {
        super::put_assets(folder)?;
        for (view, title) in [("cell", "Cell"), ("compare", "Compare")] {
            let values = json!({ "view": view, "title": title, "facts": self.facts });
            folder.put(
                &format!("{view}.html"),
                &render("frame.html", site, &values)?,
            )?;
        }
        // The tables are rendered once, and only their links to case pages depend on the site. No text of
        // a user's can hold this, as its quotes are escaped.
        let moved = self
            .tables
            .replace("href=\"html/", &format!("href=\"{}html/", site.run));
        let tables = std::mem::replace(&mut self.tables, moved);
        let page = render("overview.html", site, self);
        self.tables = tables;
        folder.put("index.html", &page?)
    }
}

pub(super) fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        ..10 => format!("{seconds:.1} s"),
        whole @ ..120 => format!("{whole} s"),
        whole => format!("{} min", (whole + 30) / 60),
    }
}

/// What was asked for, as on the command line. Empty for the whole matrix.
fn selection(selection: &Selection) -> String {
    let lists = [
        ("toolchain", &selection.toolchains),
        ("variant", &selection.variants),
        ("profile", &selection.profiles),
    ];
    let flags = lists.into_iter().filter(|(_, names)| !names.is_empty());
    let flags = flags.map(|(flag, names)| format!("--{flag} {}", names.join(",")));
    let shard = selection
        .shard
        .iter()
        .map(|shard| format!("--shard {shard}"));
    selection
        .cells
        .iter()
        .cloned()
        .chain(flags)
        .chain(shard)
        .collect::<Vec<_>>()
        .join(" ")
}
