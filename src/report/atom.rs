//! An Atom feed with an entry for each run that changed a cell, and none for a quiet one.

use serde_json::{Value, json};

use super::{
    Result, change_summary,
    change_summary::{ChangeSummary, Item, Upgrade},
    html,
    html::PageRoot,
    triage,
};
use crate::store::{RunSummary, Store};

const ENTRIES: usize = 30;
/// How many groups of changes an entry lists, and how many lines of each.
const ITEMS: usize = 20;
const LINES: usize = 4;

/// An entry that the `published` feed holds stays as it is, so a night reads only its own changes.
pub fn render(store: &Store, summaries: &[RunSummary], published: &str) -> Result<String> {
    let runs = newest_runs_with_news(summaries);
    let mut entries = Vec::new();
    for run in &runs {
        match published_entry(published, run) {
            Some(entry) => entries.push(entry.to_owned()),
            None => entries.push(entry(store, run)?),
        }
    }
    let dated_by = runs.first().copied().or(summaries.first());
    let updated = time(dated_by.map_or("", |run| &run.started));
    let values = json!({ "updated": updated, "entries": entries });
    html::render("feed.xml", PageRoot::LOOSE, &values)
}

fn newest_runs_with_news(summaries: &[RunSummary]) -> Vec<&RunSummary> {
    // All the cells of the very first run are new, and that is no news.
    let compared = match summaries {
        [first, later @ ..] if change_summary::is_first(&first.changes) => later,
        all => all,
    };
    let with_news = compared.iter().filter(|run| run.has_changes());
    with_news.rev().take(ENTRIES).collect()
}

fn published_entry<'a>(feed: &'a str, run: &RunSummary) -> Option<&'a str> {
    const END: &str = "</entry>";
    let start = feed.find(&format!("<entry>\n<id>urn:linkfarm:run:{}</id>", run.id))?;
    let length = feed[start..].find(END)? + END.len();
    Some(&feed[start..start + length])
}

fn entry(store: &Store, run: &RunSummary) -> Result<String> {
    let changes = store.changes(&run.id)?;
    let news = ChangeSummary::of(&changes);
    let items: Vec<Value> = news.items.iter().take(ITEMS).map(item).collect();
    let upgrades: Vec<String> = news.upgrades.iter().map(Upgrade::sentence).collect();
    let tally = change_summary::tally(&run.changes);
    let values = json!({
        "id": run.id,
        "title": format!("{tally} ({})", html::when(&run.started)),
        "updated": time(&run.started),
        "summary": news.summary,
        "upgrades": upgrades,
        "items": items,
        "more": news.items.len().saturating_sub(ITEMS),
    });
    let entry = html::render("entry.xml", PageRoot::LOOSE, &values)?;
    Ok(entry.trim_end().into())
}

fn item(item: &Item) -> Value {
    let mut lines = triage::globs(item.ids.iter().copied());
    lines.truncate(LINES);
    lines.extend(item.details.iter().copied().take(LINES).map(String::from));
    json!({
        "change": item.change,
        "subject": item.symbol.unwrap_or(item.case),
        "story": item.story,
        "lines": lines,
    })
}

/// Atom demands a valid time, even of a run that recorded none.
fn time(started: &str) -> String {
    let time: jiff::Timestamp = started.parse().unwrap_or_default();
    format!("{time:.0}")
}
