//! Writes every report of a run, and brings the pages that span runs up to date.
//!
//! ```text
//! index.html, cell.html, compare.html    the last full run; in a run's folder, that run
//! report.md, junit.xml                   the newest run; in a run's folder, that run
//! html/                                  assets; in a run's folder also each case's page and data
//! runs.html, feed.xml, html/timelines/   only at the top
//! ```

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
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
const FEED: &str = "feed.xml";
/// Written last, it says that a run's pages are whole and which script they fit.
const EDITION: &str = "html/edition";
/// How many later runs of a few cells the front page names.
const LATER: usize = 3;

/// Writes the reports of a run that is in the store, and the front page. Returns the page that shows the run.
pub fn write_all(store: &Store, run: &Run) -> Result<PathBuf> {
    // Of two runs that end at once, the one that writes last must have seen both.
    let _lock = files::lock(&store.root().join("html/.lock"))?;
    let summaries = store.summaries_with(run)?;
    let last_full = summaries.iter().rfind(|summary| summary.full);
    let front_id = last_full
        .or(summaries.last())
        .map_or(&run.id, |front| &front.id);
    if *front_id == run.id {
        publish(store, &summaries, run, Pages::OwnAndTop)?;
        return Ok(store.root().join(PAGE));
    }
    publish(store, &summaries, run, Pages::Own)?;
    let pages = if has_current_pages(&store.dir(front_id)) {
        Pages::Top
    } else {
        Pages::OwnAndTop
    };
    publish(store, &summaries, &store.load_for_reports(front_id)?, pages)?;
    Ok(store.dir(&run.id).join(PAGE))
}

fn has_current_pages(dir: &Path) -> bool {
    files::holds(&dir.join(EDITION), html::edition().as_bytes()) && dir.join(PAGE).exists()
}

/// Writes the reports of one stored run, and nothing outside its folder.
pub fn write_run(store: &Store, summaries: &[RunSummary], run: &Run) -> Result<()> {
    publish(store, summaries, run, Pages::Own)
}

/// What [`MARKDOWN`] holds for a stored run.
pub fn markdown_of(store: &Store, run: &Run) -> Result<String> {
    let changes = store.changes(&run.id)?;
    let news = ChangeSummary::of(&changes);
    Ok(markdown::render(run, &Grid::all(run), Some(&news)))
}

/// Writes the reports of a run that has no history into `dir`. Returns the page to open.
pub fn write_loose(
    dir: &Path,
    run: &Run,
    logs: &BTreeMap<String, CaseLog>,
    sources: &Files,
) -> Result<PathBuf> {
    let folder = Folder {
        dir: dir.into(),
        twin: None,
    };
    let grids = Grid::all(run);
    let no_steps = CaseLog::new();
    grids.par_iter().try_for_each(|grid| {
        let log = logs.get(grid.case).unwrap_or(&no_steps);
        html::case::put(&folder, PageRoot::LOOSE, run, grid, log, sources, &[])
    })?;
    folder.put(MARKDOWN, &markdown::render(run, &grids, None))?;
    folder.put(JUNIT, &junit::render(run)?)?;
    Overview::of(run, &grids, None)?.put(&folder, PageRoot::LOOSE)?;
    Ok(dir.join(PAGE))
}

/// Which folders are written: the run's own, the top one with this run in front, or both.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pages {
    Own,
    Top,
    OwnAndTop,
}

fn publish(store: &Store, summaries: &[RunSummary], run: &Run, pages: Pages) -> Result<()> {
    let changes = store.changes(&run.id)?;
    let news = ChangeSummary::of(&changes);
    let grids = Grid::all(run);
    let mut overview = Overview::of(run, &grids, Some(&news))?;
    let place = summaries.iter().position(|summary| summary.id == run.id);
    let stored = StoredRun {
        store,
        summaries,
        run,
        place: place.unwrap_or(summaries.len()),
    };
    if pages != Pages::Top {
        stored.put_own_folder(&grids, &news, &mut overview)?;
    }
    if pages != Pages::Own {
        stored.put_top_folder(overview)?;
    }
    Ok(())
}

/// A run among the others of its store.
struct StoredRun<'a> {
    store: &'a Store,
    /// The oldest first.
    summaries: &'a [RunSummary],
    run: &'a Run,
    /// Its place among the summaries.
    place: usize,
}

impl<'a> StoredRun<'a> {
    fn put_own_folder(
        &self,
        grids: &[Grid],
        news: &ChangeSummary,
        overview: &mut Overview,
    ) -> Result<()> {
        let Self {
            store,
            summaries,
            run,
            place,
        } = *self;
        let last_alike = summaries[..place]
            .iter()
            .rfind(|earlier| earlier.full == run.selection.is_full());
        let folder = Folder {
            dir: store.dir(&run.id),
            twin: last_alike.map(|twin| store.dir(&twin.id)),
        };
        overview
            .notices
            .extend(put_cases(&folder, store, run, grids)?);

        let is_newest = place + 1 == summaries.len();
        for (name, text) in [
            (MARKDOWN, markdown::render(run, grids, Some(news))),
            (JUNIT, junit::render(run)?),
        ] {
            folder.put(name, &text)?;
            if is_newest {
                // Written even if it is the same, because Jenkins passes over a report older than its build.
                files::write(&store.root().join(name), text.as_bytes())?;
            }
        }
        overview.put(&folder, PageRoot::STORED)?;
        folder.put(EDITION, html::edition())
    }

    fn put_top_folder(&self, mut overview: Overview<'a>) -> Result<()> {
        let Self {
            store,
            summaries,
            run,
            place,
        } = *self;
        let folder = Folder {
            dir: store.root().into(),
            twin: None,
        };
        let run_folder = format!("runs/{}/", run.id);
        let site = PageRoot {
            root: "",
            top: Some(""),
            run: &run_folder,
        };
        let rows: Vec<Row> = summaries
            .iter()
            .map(|summary| Row::of(store, summary))
            .collect();
        let has_unreadable_runs = store.ids()?.len() > rows.len();
        let passed_over = if has_unreadable_runs {
            store.passed_over()?
        } else {
            Vec::new()
        };
        html::history::put(&folder, site, store, &rows, &passed_over)?;

        let published = fs::read_to_string(folder.dir.join(FEED)).unwrap_or_default();
        folder.put(FEED, &atom::render(store, summaries, &published)?)?;

        overview.later = rows.into_iter().skip(place + 1).rev().take(LATER).collect();
        overview.hunt = super::hunt::link_text(store);
        overview.notices.extend(passed_over);
        overview.notices.extend(store.notice_of_wrong_clock()?);
        overview.put(&folder, site)
    }
}

/// Damaged sources or logs cost only themselves. Returns a sentence for each.
fn put_cases(
    folder: &Folder,
    store: &Store,
    run: &Run,
    grids: &[Grid],
) -> Result<BTreeSet<String>> {
    let (contents, lost_contents) = or_empty(store.contents(&run.id).map(Some));
    let (sources, lost_sources) = contents
        .as_ref()
        .map(|it| or_empty(it.sources()))
        .unwrap_or_default();
    let lost_logs: Result<Vec<Option<String>>> = grids
        .par_iter()
        .map(|grid| {
            let log = contents.as_ref().map(|it| or_empty(it.log(grid.case)));
            let (log, lost) = log.unwrap_or_default();
            let fixes = store.fixes(grid.case, run.case_digest(grid.case).unwrap_or_default());
            html::case::put(folder, PageRoot::STORED, run, grid, &log, &sources, &fixes)?;
            Ok(lost)
        })
        .collect();
    Ok(lost_logs?
        .into_iter()
        .flatten()
        .chain(lost_sources)
        .chain(lost_contents)
        .collect())
}

/// What was read, or else nothing and a sentence that says why. A case need not have a log.
fn or_empty<T: Default>(read: std::result::Result<T, store::Error>) -> (T, Option<String>) {
    match read {
        Ok(value) => (value, None),
        Err(store::Error::NoSuchCase { .. }) => (T::default(), None),
        Err(error) => {
            let notice = format!("Some sources or commands are not shown: {error}.");
            (T::default(), Some(notice))
        }
    }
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
        // The JUnit file names its run only in the command under a failure.
        let mut quiet = sample::run();
        quiet.cells.retain(|cell| !cell.outcome.is_failure());
        stored(&store, 10, quiet.clone());
        let feed = fs::read(dir.path().join("feed.xml")).unwrap();
        stored(&store, 11, quiet);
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
    fn a_change_keeps_every_detail_and_its_command_names_the_run() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::new(dir.path());
        let with_overloads = |calls_left: u32| {
            let mut run = sample::run();
            let cell = &mut run.cells[0];
            for n in 0..9 {
                let mut overload = cell.symbols[0].clone();
                (overload.name, overload.display) = (format!("_Z{n}"), format!("ensure(T{n})"));
                overload.calls_left = Some(calls_left);
                cell.symbols.push(overload);
            }
            run
        };
        stored(&store, 10, with_overloads(0));
        let page = fs::read_to_string(stored(&store, 11, with_overloads(2))).unwrap();
        assert_eq!(page.matches("calls left 0 -&gt; 2").count(), 9);
        let junit = fs::read_to_string(dir.path().join(JUNIT)).unwrap();
        for text in [page, junit] {
            assert!(text.contains(" --run 20261211T021500Z-3fa9"));
        }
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
