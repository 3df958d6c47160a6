//! An Atom feed with an entry for each run that changed a cell, and none for a quiet one.

use serde_json::json;

use super::{Result, change_summary, change_summary::ChangeSummary, html, html::PageRoot, triage};
use crate::store::{RunSummary, Store};

const ENTRIES: usize = 30;
/// How many groups of changes an entry lists, and how many lines of each.
const ITEMS: usize = 20;
const LINES: usize = 4;

/// An entry that the `published` feed holds stays as it is, so a night reads only its own changes.
pub fn render(store: &Store, summaries: &[RunSummary], published: &str) -> Result<String> {
    let is_news = |(at, run): &(usize, &RunSummary)| {
        run.has_changes() && !(*at == 0 && change_summary::is_first(&run.changes))
    };
    let runs: Vec<_> = summaries
        .iter()
        .enumerate()
        .rev()
        .filter(is_news)
        .take(ENTRIES)
        .map(|(_, run)| run)
        .collect();
    let mut entries = Vec::new();
    for run in &runs {
        let start = format!("<entry>\n<id>urn:linkfarm:run:{}</id>", run.id);
        let kept = published
            .split_inclusive("</entry>")
            .filter(|part| part.ends_with("</entry>"));
        entries.push(
            match kept
                .filter_map(|part| Some(&part[part.find(&start)?..]))
                .next()
            {
                Some(entry) => entry.to_owned(),
                None => entry(store, run)?,
            },
        );
    }
    let updated = runs
        .first()
        .copied()
        .or(summaries.first())
        .map_or("", |run| &run.started);
    html::render(
        "feed.xml",
        PageRoot::LOOSE,
        &json!({ "updated": time(updated), "entries": entries }),
    )
}

fn entry(store: &Store, run: &RunSummary) -> Result<String> {
    let changes = store.changes(&run.id)?;
    let news = ChangeSummary::of(&changes);
    let items = news.items.iter().take(ITEMS).map(|item| {
        let globs = triage::globs(item.ids.iter().copied());
        let lines = globs
            .iter()
            .map(String::as_str)
            .take(LINES)
            .chain(item.details.iter().copied().take(LINES));
        json!({
            "change": item.change,
            "subject": item.symbol.unwrap_or(item.case),
            "story": item.story,
            "lines": lines.collect::<Vec<_>>(),
        })
    });
    let values = json!({
        "id": run.id,
        "title": format!("{} ({})", change_summary::tally(&run.changes), html::when(&run.started)),
        "updated": time(&run.started),
        "summary": news.summary,
        "upgrades": news.upgrades.iter().map(|upgrade| upgrade.sentence()).collect::<Vec<_>>(),
        "items": items.collect::<Vec<_>>(),
        "more": news.items.len().saturating_sub(ITEMS),
    });
    Ok(html::render("entry.xml", PageRoot::LOOSE, &values)?
        .trim_end()
        .into())
}

/// Atom demands a valid time, even of a run that recorded none.
fn time(started: &str) -> String {
    format!(
        "{:.0}",
        started.parse::<jiff::Timestamp>().unwrap_or_default()
    )
}
