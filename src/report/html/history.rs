//! The pages that span runs: their list with the trend, and the data for each cell's timeline.

use serde::Serialize;
use serde_json::{Map, json};

use super::{PageRoot, overview::duration, render, when};
use crate::{
    model::{Outcome, RunKind, Verdict},
    report::{
        Result, cell_summary::Severity, change_summary, files::Folder, glossary, grid::grouped,
        triage, triage::Totals,
    },
    store::{RunSummary, Span, Store, change::Change},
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
        let outcome = |outcome| run.outcomes.get(&outcome).copied().unwrap_or(0);
        let verdict = |verdict| run.verdicts.get(&verdict).copied().unwrap_or(0);
        let (unsupported, indeterminate) = (
            outcome(Outcome::Unsupported),
            outcome(Outcome::Indeterminate),
        );
        let totals = Totals {
            cells: run.cells,
            ok: outcome(Outcome::Ok),
            failing: run
                .outcomes
                .iter()
                .filter(|(outcome, _)| outcome.is_failure())
                .map(|(_, n)| n)
                .sum(),
            unsupported,
            indeterminate,
            unexpected: verdict(Verdict::Unexpected),
            known_bug: verdict(Verdict::KnownBug),
            fixed: verdict(Verdict::Fixed),
            unchecked: verdict(Verdict::Unchecked).saturating_sub(unsupported + indeterminate),
        };
        let (tone, headline) = triage::standing(run.complete, &totals);
        let changed = run
            .changes
            .iter()
            .filter(|(change, _)| **change != Change::Same);
        let upgrade = |name| {
            format!(
                "{name}: {}",
                run.toolchains.get(name).map_or("", String::as_str)
            )
        };
        Self {
            id: &run.id,
            when: when(&run.started),
            kind: run.kind,
            full: run.full,
            duration: duration(run.seconds),
            viewable: store.dir(&run.id).join("index.html").exists(),
            tone,
            sign: glossary::sign(tone),
            headline,
            totals,
            moved: [Change::Regressed, Change::Improved, Change::Changed]
                .map(|change| run.changes.get(&change).copied().unwrap_or(0)),
            changes: changed
                .map(|(change, n)| (change_summary::severity(*change), format!("{n} {change}")))
                .collect(),
            upgrades: run.upgraded.iter().map(upgrade).collect(),
            notices: &run.notices,
        }
    }
}

/// Stacked bars, one for each run. Charts have their own scales, so that three cells show beside thousands.
#[derive(Serialize)]
struct Chart {
    title: &'static str,
    series: Vec<(Severity, &'static str)>,
    /// The top of the scale.
    most: usize,
    bars: Vec<Bar>,
}

#[derive(Serialize)]
struct Bar {
    label: String,
    /// Each with its distance from the top and its height, in cells.
    parts: Vec<(Severity, usize, usize)>,
}

type Series = (Severity, &'static str, fn(&Row) -> usize);

fn chart(title: &'static str, rows: &[&Row], series: &[Series]) -> Chart {
    let most = rows
        .iter()
        .map(|row| series.iter().map(|(.., of)| of(row)).sum())
        .max()
        .unwrap_or(0)
        .max(1);
    let bar = |row: &&Row| {
        let held = || {
            series
                .iter()
                .map(|(tone, name, of)| (*tone, name, of(row)))
                .filter(|(.., n)| *n > 0)
        };
        let counts: Vec<_> = held().map(|(_, name, n)| format!("{n} {name}")).collect();
        let mut top = most;
        let stacked = held().map(|(tone, _, n)| {
            top -= n;
            (tone, top, n)
        });
        Bar {
            label: format!("{}: {}", row.when, counts.join(", ")),
            parts: stacked.collect(),
        }
    };
    let bars = rows.iter().map(bar).collect();
    Chart {
        title,
        series: series
            .iter()
            .map(|(tone, name, _)| (*tone, *name))
            .collect(),
        most,
        bars,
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
    let charted: Vec<_> = rows.iter().filter(|row| row.full || !any_full).collect();
    let outcomes: [Series; 4] = [
        (Severity::Bad, "failing", |row| row.totals.failing),
        (Severity::Unsure, "indeterminate", |row| {
            row.totals.indeterminate
        }),
        (Severity::Good, "ok", |row| row.totals.ok),
        (Severity::Off, "unsupported", |row| row.totals.unsupported),
    ];
    let changes: [Series; 3] = [
        (Severity::Bad, "regressed", |row| row.moved[0]),
        (Severity::Good, "improved", |row| row.moved[1]),
        (Severity::Warn, "changed", |row| row.moved[2]),
    ];
    let charts = [
        chart("Outcomes", &charted, &outcomes),
        chart(
            "Unexpected cells",
            &charted,
            &[(Severity::Bad, "unexpected", |row| row.totals.unexpected)],
        ),
        chart("Changes", &charted, &changes),
    ];
    let marks: Vec<_> = charted
        .iter()
        .map(|row| (row.id, &row.when, row.upgrades.join("; ")))
        .collect();
    let values = json!({
        "rows": rows,
        "charts": charts,
        "marks": marks,
        "any_full": any_full,
        "any_packed": rows.iter().any(|row| !row.viewable),
        "notices": notices,
    });
    folder.put("runs.html", &render("runs.html", site, &values)?)?;
    put_timelines(folder, store, rows)
}

fn put_timelines(folder: &Folder, store: &Store, rows: &[Row]) -> Result<()> {
    let timelines = store.timelines()?;
    let mut upgrades = Map::new();
    for (name, all) in &timelines.upgrades {
        let each = all
            .iter()
            .map(|to| json!({ "run": to.run, "text": change_summary::versions(&to.old, &to.new) }));
        upgrades.insert(name.clone(), each.collect());
    }
    let cases = grouped(timelines.cells.iter().map(|cell| (&cell.0.case, cell)));
    let runs: Vec<_> = rows.iter().map(|row| (row.id, row.viewable)).collect();
    let names: Vec<_> = cases.iter().map(|(case, _)| case).collect();
    let history = json!({ "runs": runs, "upgrades": upgrades, "cases": names });

    #[derive(Serialize)]
    struct Cell<'a> {
        id: String,
        spans: Vec<(Severity, char, &'a Span)>,
        last_good: &'a Option<String>,
        first_bad: &'a Option<String>,
        gone: &'a Option<String>,
    }
    for (case, cells) in &cases {
        let cells = cells.iter().map(|(id, timeline)| Cell {
            id: id.to_string(),
            spans: timeline
                .spans
                .iter()
                .map(|span| (tone(span), glossary::sign(tone(span)), span))
                .collect(),
            last_good: &timeline.last_good,
            first_bad: &timeline.first_bad,
            gone: &timeline.gone,
        });
        let cells = serde_json::to_string(&cells.collect::<Vec<_>>())?;
        folder.put(
            &format!("html/timelines/{case}.js"),
            &format!("linkfarmData({cells});\n"),
        )?;
    }
    folder.put("html/history.js", &format!("linkfarmData({history});\n"))
}

fn tone(span: &Span) -> Severity {
    match span.outcome {
        Outcome::Ok if span.findings.is_empty() => Severity::Good,
        Outcome::Ok => Severity::Warn,
        Outcome::Unsupported => Severity::Off,
        Outcome::Indeterminate => Severity::Unsure,
        _ => Severity::Bad,
    }
}
