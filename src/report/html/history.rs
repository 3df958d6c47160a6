//! The list of runs, with the trend.

use serde::Serialize;
use serde_json::json;

use super::{PageRoot, chart::Chart, duration, render, timeline, when};
use crate::{
    model::RunKind,
    report::{
        Result, cell_summary::Severity, change_summary, files::Folder, glossary, triage,
        triage::Totals,
    },
    store::{RunSummary, Store, change::Change},
};

/// One run in the list.
#[derive(Clone, Serialize)]
pub struct Row<'a> {
    id: &'a str,
    when: String,
    kind: RunKind,
    full: bool,
    duration: String,
    /// Whether its pages exist.
    viewable: bool,
    tone: Severity,
    sign: char,
    headline: String,
    totals: Totals,
    /// How many cells regressed, improved or changed otherwise.
    moved: [usize; 3],
    changes: Vec<(Severity, String)>,
    upgrades: Vec<String>,
    notices: &'a [String],
}

impl<'a> Row<'a> {
    pub fn of(store: &Store, run: &'a RunSummary) -> Self {
        let totals = Totals::of_summary(run);
        let (severity, headline) = triage::standing(run.complete, &totals);
        let mut changes = Vec::new();
        for (&change, cells) in &run.changes {
            if change != Change::Same {
                changes.push((
                    change_summary::severity(change),
                    format!("{cells} {change}"),
                ));
            }
        }
        let mut upgrades = Vec::new();
        for name in &run.upgraded {
            let label = run.toolchains.get(name).map_or("", String::as_str);
            upgrades.push(format!("{name}: {label}"));
        }
        Self {
            id: &run.id,
            when: when(&run.started),
            kind: run.kind,
            full: run.full,
            duration: duration(run.seconds),
            viewable: store.dir(&run.id).join("index.html").exists(),
            tone: severity,
            sign: glossary::sign(severity),
            headline,
            totals,
            moved: [Change::Regressed, Change::Improved, Change::Changed]
                .map(|change| run.changes.get(&change).copied().unwrap_or(0)),
            changes,
            upgrades,
            notices: &run.notices,
        }
    }
}

/// Writes `runs.html` and the timelines. `rows` has the oldest first.
pub fn put(
    folder: &Folder,
    site: PageRoot,
    store: &Store,
    rows: &[Row],
    notices: &[String],
) -> Result<()> {
    // A run of a few cells would only put a dent in the trend.
    let any_full = rows.iter().any(|row| row.full);
    let charted: Vec<&Row> = rows.iter().filter(|row| row.full || !any_full).collect();
    let marks: Vec<_> = charted
        .iter()
        .map(|row| (row.id, &row.when, row.upgrades.join("; ")))
        .collect();
    let values = json!({
        "rows": rows,
        "charts": charts(&charted),
        "marks": marks,
        "any_full": any_full,
        "any_packed": rows.iter().any(|row| !row.viewable),
        "notices": notices,
    });
    folder.put("runs.html", &render("runs.html", site, &values)?)?;
    let runs: Vec<_> = rows.iter().map(|row| (row.id, row.viewable)).collect();
    timeline::put(folder, store, &runs)
}

fn charts(rows: &[&Row]) -> [Chart; 3] {
    use Severity::{Bad, Good, Off, Unsure, Warn};
    let mut outcomes = Vec::new();
    let mut unexpected = Vec::new();
    let mut changes = Vec::new();
    for row in rows {
        let Totals {
            failing,
            indeterminate,
            ok,
            unsupported,
            ..
        } = row.totals;
        let when = row.when.as_str();
        outcomes.push((when, [failing, indeterminate, ok, unsupported]));
        unexpected.push((when, [row.totals.unexpected]));
        changes.push((when, row.moved));
    }
    let outcome_series = [
        (Bad, "failing"),
        (Unsure, "indeterminate"),
        (Good, "ok"),
        (Off, "unsupported"),
    ];
    let change_series = [(Bad, "regressed"), (Good, "improved"), (Warn, "changed")];
    [
        Chart::new("Outcomes", outcome_series, &outcomes),
        Chart::new("Unexpected cells", [(Bad, "unexpected")], &unexpected),
        Chart::new("Changes", change_series, &changes),
    ]
}
