//! The data from which the script draws each cell's timeline.

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Map, json};

use crate::{
    report::{Result, cell_summary::Severity, change_summary, files::Folder, glossary},
    store::{Span, Store},
};

#[derive(Serialize)]
struct Cell<'a> {
    id: String,
    spans: Vec<(Severity, char, &'a Span)>,
    last_good: &'a Option<String>,
    first_bad: &'a Option<String>,
    gone: &'a Option<String>,
}

/// Writes a file for each case, and one that they share. Each run is its id and whether its pages exist.
pub fn put(folder: &Folder, store: &Store, runs: &[(&str, bool)]) -> Result<()> {
    let timelines = store.timelines()?;
    let mut cases = Vec::new();
    for (case, of_case) in &timelines.cells.iter().chunk_by(|(id, _)| &id.case) {
        let mut cells = Vec::new();
        for (id, timeline) in of_case {
            cells.push(Cell {
                id: id.to_string(),
                spans: timeline.spans.iter().map(with_colour_and_sign).collect(),
                last_good: &timeline.last_good,
                first_bad: &timeline.first_bad,
                gone: &timeline.gone,
            });
        }
        put_data(folder, &format!("html/timelines/{case}.js"), &cells)?;
        cases.push(case);
    }

    let mut upgrades = Map::new();
    for (toolchain, all) in &timelines.upgrades {
        let mut described = Vec::new();
        for upgrade in all {
            let text = change_summary::versions(&upgrade.old, &upgrade.new);
            described.push(json!({ "run": upgrade.run, "text": text }));
        }
        upgrades.insert(toolchain.clone(), described.into());
    }
    let history = json!({ "runs": runs, "upgrades": upgrades, "cases": cases });
    put_data(folder, "html/history.js", &history)
}

fn with_colour_and_sign(span: &Span) -> (Severity, char, &Span) {
    let severity = match Severity::of(span.outcome, !span.findings.is_empty()) {
        Severity::Good if !span.good => Severity::Unsure,
        Severity::Good if span.has_gap => Severity::Partial,
        severity => severity,
    };
    (severity, glossary::sign(severity), span)
}

/// As a script, because a page on `file://` may not fetch JSON.
fn put_data(folder: &Folder, name: &str, data: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string(data)?;
    folder.put(name, &format!("linkfarmData({json});\n"))
}
