//! Writes every report of a run, and brings the pages that span runs up to date.
//!
//! ```text
//! index.html, cell.html, compare.html    the last full run; in a run's folder, that run
//! report.md, junit.xml                   the newest run; in a run's folder, that run
//! html/                                  assets; in a run's folder also each case's page and data
//! runs.html, feed.xml, html/timelines/   only at the top
//! ```

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Mutex,
};

use rayon::prelude::*;

use super::{
    Result, atom,
    change_summary::ChangeSummary,
    files,
    files::Folder,
    grid::Grid,
    html,
    html::{PageRoot, history::Row, overview::Overview},
    junit, markdown,
};
use crate::{
    model::{CaseLog, Files, Run},
    store,
    store::{RunSummary, Store},
};

pub const PAGE: &str = "index.html";
pub const MARKDOWN: &str = "report.md";
pub const JUNIT: &str = "junit.xml";
/// Written last, it says that a run's pages are whole and which script they fit.
const EDITION: &str = "html/edition";
/// How many later runs of a few cells the front page names.
const LATER: usize = 3;

/// Writes the reports of a run that is in the store, and the front page. Returns the page that shows the run.
pub fn write_all(store: &Store, run: &Run) -> Result<PathBuf> {
    // Of two runs that end at once, the one that writes last must have seen both.
    let _lock = files::lock(&store.root().join("html/.lock"))?;
    let summaries = store.summaries()?;
    let front = summaries
        .iter()
        .rfind(|summary| summary.full)
        .or(summaries.last());
    let other = front.filter(|front| front.id != run.id);
    publish(store, &summaries, run, true, other.is_none())?;
    if let Some(front) = other {
        let dir = store.dir(&front.id);
        let whole =
            files::holds(&dir.join(EDITION), html::edition().as_bytes()) && dir.join(PAGE).exists();
        publish(store, &summaries, &store.load(&front.id)?, !whole, true)?;
    }
    Ok(if other.is_some() {
        store.dir(&run.id)
    } else {
        store.root().into()
    }
    .join(PAGE))
}

/// Writes the reports of one stored run, and nothing outside its folder.
pub fn write_run(store: &Store, summaries: &[RunSummary], run: &Run) -> Result<()> {
    publish(store, summaries, run, true, false)
}

/// Writes the reports of a run that has no history into `dir`. Returns the page to open.
pub fn write_loose(
    dir: &Path,
    run: &Run,
    logs: &BTreeMap<String, CaseLog>,
    sources: &Files,
) -> Result<PathBuf> {
    let (folder, grids) = (
        Folder {
            dir: dir.into(),
            twin: None,
        },
        Grid::all(run),
    );
    let none = CaseLog::new();
    grids.par_iter().try_for_each(|grid| {
        html::case::put(
            &folder,
            PageRoot::LOOSE,
            run,
            grid,
            logs.get(grid.case).unwrap_or(&none),
            sources,
        )
    })?;
    folder.put(MARKDOWN, &markdown::render(run, None))?;
    folder.put(JUNIT, &junit::render(run)?)?;
    Overview::of(run, &grids, None)?.put(&folder, PageRoot::LOOSE)?;
    Ok(dir.join(PAGE))
}

/// Writes the run's `own` folder, the `top` one with this run in front, or both.
fn publish(store: &Store, summaries: &[RunSummary], run: &Run, own: bool, top: bool) -> Result<()> {
    let at = summaries
        .iter()
        .position(|summary| summary.id == run.id)
        .unwrap_or(summaries.len());
    let (changes, grids) = (store.changes(&run.id)?, Grid::all(run));
    let news = ChangeSummary::of(&changes);
    let mut overview = Overview::of(run, &grids, Some(&news))?;
    if own {
        let twin = summaries[..at]
            .iter()
            .rfind(|earlier| earlier.full == run.selection.is_full());
        let folder = Folder {
            dir: store.dir(&run.id),
            twin: twin.map(|twin| store.dir(&twin.id)),
        };
        overview
            .notices
            .extend(put_cases(&folder, store, run, &grids)?);
        let newest = Folder {
            dir: store.root().into(),
            twin: Some(folder.dir.clone()),
        };
        for (name, text) in [
            (MARKDOWN, markdown::render(run, Some(&news))),
            (JUNIT, junit::render(run)?),
        ] {
            folder.put(name, &text)?;
            if at + 1 == summaries.len() {
                newest.put(name, &text)?;
            }
        }
        overview.put(&folder, PageRoot::STORED)?;
        folder.put(EDITION, html::edition())?;
    }
    if top {
        let (folder, inside) = (
            Folder {
                dir: store.root().into(),
                twin: None,
            },
            format!("runs/{}/", run.id),
        );
        let site = PageRoot {
            root: "",
            top: Some(""),
            run: &inside,
        };
        let rows: Vec<_> = summaries
            .iter()
            .map(|summary| Row::of(store, summary))
            .collect();
        let passed_over = if store.ids()?.len() > rows.len() {
            store.passed_over()?
        } else {
            Vec::new()
        };
        html::history::put(&folder, site, store, &rows, &passed_over)?;
        let published = fs::read_to_string(folder.dir.join("feed.xml")).unwrap_or_default();
        folder.put("feed.xml", &atom::render(store, summaries, &published)?)?;
        overview.later = rows.into_iter().skip(at + 1).rev().take(LATER).collect();
        overview.notices.extend(passed_over);
        overview.put(&folder, site)?;
    }
    Ok(())
}

/// Damaged sources or logs cost only themselves. Returns a sentence for each.
fn put_cases(folder: &Folder, store: &Store, run: &Run, grids: &[Grid]) -> Result<Vec<String>> {
    let lost = Mutex::new(Vec::new());
    let note = |error: store::Error| {
        if let (Ok(mut lost), false) = (
            lost.lock(),
            matches!(error, store::Error::NoSuchCase { .. }),
        ) {
            lost.push(format!("Some sources or commands are not shown: {error}."));
        }
    };
    let sources = store.sources(&run.id).map_err(note).unwrap_or_default();
    grids.par_iter().try_for_each(|grid| {
        let log = store
            .log(&run.id, grid.case)
            .map_err(note)
            .unwrap_or_default();
        html::case::put(folder, PageRoot::STORED, run, grid, &log, &sources)
    })?;
    let mut lost = lost.into_inner().unwrap_or_default();
    lost.sort();
    lost.dedup();
    Ok(lost)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;
    use crate::report::sample;

    fn stored(store: &Store, day: u32, run: Run) -> PathBuf {
        let run = Run {
            id: format!("202612{day}T021500Z-3fa9"),
            started: format!("2026-12-{day}T02:15:00Z"),
            ..run
        };
        store.save(&run, &BTreeMap::new(), &Files::new()).unwrap();
        write_all(store, &run).unwrap()
    }

    #[test]
    fn a_run_of_a_few_cells_does_not_hide_the_full_one() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::new(dir.path());
        let front = stored(&store, 10, sample::run());
        let mut few = sample::run();
        few.cells.truncate(1);
        few.selection.cells = vec![few.cells[0].id.to_string()];
        assert_eq!(
            stored(&store, 11, few),
            store.dir("20261211T021500Z-3fa9").join(PAGE)
        );
        let page = fs::read_to_string(front).unwrap();
        assert!(
            page.contains("cell.html#device/plain/rocm/O2+rdc")
                && page.contains("runs/20261211T021500Z-3fa9/")
        );
    }

    #[test]
    fn an_unchanged_night_shares_its_case_files_and_adds_nothing_to_the_feed() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::new(dir.path());
        stored(&store, 10, sample::run());
        let feed = fs::read(dir.path().join("feed.xml")).unwrap();
        stored(&store, 11, sample::run());
        for name in [
            "html/cases/device.html",
            "html/cases/inline-helper.js",
            "html/report.js",
            JUNIT,
        ] {
            assert!(
                fs::metadata(store.dir("20261211T021500Z-3fa9").join(name))
                    .unwrap()
                    .nlink()
                    > 1,
                "{name}"
            );
        }
        assert_eq!(fs::read(dir.path().join("feed.xml")).unwrap(), feed);
    }

    #[test]
    fn foreign_text_stays_text_in_every_page() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::new(dir.path());
        stored(&store, 10, sample::run());
        stored(&store, 11, sample::hostile());
        write_loose(
            &dir.path().join("loose"),
            &sample::hostile(),
            &BTreeMap::new(),
            &Files::new(),
        )
        .unwrap();
        for name in [
            PAGE,
            "cell.html",
            "runs.html",
            "feed.xml",
            "loose/index.html",
            "loose/html/cases/device.html",
        ] {
            let page = fs::read_to_string(dir.path().join(name)).unwrap();
            assert!(page.contains("&lt;script&gt;"), "{name}");
            assert!(
                !["<script>", "\x1b", "href=\"javascript"]
                    .iter()
                    .any(|bad| page.contains(bad)),
                "{name}"
            );
        }
    }
}
