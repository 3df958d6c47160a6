//! Removes old runs and packs the rest. Only `nightly` calls for this.

use std::{collections::BTreeSet, fs};

use jiff::{SignedDuration, Timestamp};

use super::{
    Error, Result, RunSummary, Store,
    index::{Index, Stored},
};
use crate::model::{Outcome, Retention};

/// What retention did.
#[derive(Debug, Default)]
pub struct Retained {
    pub removed: usize,
    pub packed: usize,
    /// The ids of images that only the removed runs needed.
    pub freed: BTreeSet<String>,
    /// Why a run was left as it was.
    pub problems: Vec<String>,
}

impl Store {
    /// A run that cannot be read is never touched: it may be all that a newer linkfarm has.
    pub fn retain(&self, retention: &Retention, now: Timestamp) -> Result<Retained> {
        let _lock = self.lock()?;
        let (mut index, _) = self.current_index(Stored::Use, None)?;
        let runs = index.summaries();
        let Some(newest) = runs.last() else {
            return Ok(Retained::default());
        };
        // The front page shows the last full run, and tomorrow compares with each cell's last observation.
        let shown = runs.iter().rfind(|run| is_whole(run)).unwrap_or(newest);
        let baselines = self.last_observers(&newest.id, &index)?;

        let mut done = Retained::default();
        let mut removed = BTreeSet::new();
        for (at, run) in runs.iter().enumerate() {
            if run.id == newest.id || run.id == shown.id {
                continue;
            }
            let newer = runs.len() - 1 - at;
            let has_expired = newer >= retention.runs || is_too_old(run, retention, now);
            if has_expired && !baselines.contains(&run.id) {
                match self.remove(&run.id) {
                    Ok(()) => removed.extend([run.id.clone()]),
                    Err(error) => done.problems.push(error.to_string()),
                }
            } else if newer >= retention.unpacked && !run.packed {
                let before = runs[..at].last().map(|run| run.id.as_str());
                match self.pack(&run.id, before) {
                    Ok(()) => {
                        index.note_packed(&run.id, self);
                        done.packed += 1;
                    }
                    Err(error) => done.problems.push(error.to_string()),
                }
            }
        }
        done.removed = removed.len();
        // A run that cannot be read may need any image or inventory.
        if runs.len() == index.entries.len() {
            done.freed = freed_images(&runs, &removed);
            let kept = runs.iter().filter(|run| !removed.contains(&run.id));
            self.sweep_inventories(kept.flat_map(|run| &run.inventories));
        }
        index.forget(&removed);
        self.write_index(&index)?;
        for id in &removed {
            // A quiet run has no such file.
            let _ = fs::remove_file(self.changes_path(id));
        }
        Ok(done)
    }

    /// The runs that hold the last determinate observation of some cell of the run `id`.
    fn last_observers(&self, id: &str, index: &Index) -> Result<BTreeSet<String>> {
        let mut observers = BTreeSet::new();
        self.visit_cells(id, |cell| {
            if let Some(span) = index.timelines.last_span(&cell.id) {
                observers.insert(span.last.clone());
            }
        })?;
        Ok(observers)
    }

    /// Moves the run out of sight first, so that it is either whole or gone.
    fn remove(&self, id: &str) -> Result<()> {
        let draft = self.draft(id)?;
        fs::rename(self.dir(id), draft.dir.join(id)).map_err(Error::io("remove", &self.dir(id)))
    }
}

/// Whether the run was of the whole matrix, came to its end and saw something.
fn is_whole(run: &RunSummary) -> bool {
    let saw_something = run
        .outcomes
        .keys()
        .any(|outcome| *outcome != Outcome::Indeterminate);
    run.full && run.complete && saw_something
}

fn is_too_old(run: &RunSummary, retention: &Retention, now: Timestamp) -> bool {
    let limit = SignedDuration::from_hours(24 * i64::from(retention.days));
    run.started
        .parse()
        .is_ok_and(|started| now.duration_since(started) > limit)
}

/// The images that only the removed runs used.
fn freed_images(runs: &[RunSummary], removed: &BTreeSet<String>) -> BTreeSet<String> {
    let (mut freed, mut needed) = (BTreeSet::new(), BTreeSet::new());
    for run in runs {
        if removed.contains(&run.id) {
            freed.extend(run.images.iter().cloned());
        } else {
            needed.extend(run.images.iter().cloned());
        }
    }
    &freed - &needed
}

impl Index {
    fn note_packed(&mut self, id: &str, store: &Store) {
        let Some(entry) = self.entries.iter_mut().find(|entry| entry.id == id) else {
            return;
        };
        entry.stamp = store.stamp(id);
        if let Ok(summary) = &mut entry.summary {
            summary.packed = true;
        }
    }

    fn forget(&mut self, removed: &BTreeSet<String>) {
        self.entries.retain(|entry| !removed.contains(&entry.id));
        for timeline in self.timelines.cells.values_mut() {
            let spans = &mut timeline.spans;
            if let Some(at) = spans.iter().rposition(|span| removed.contains(&span.last)) {
                spans.drain(..=at);
            }
        }
        self.timelines
            .cells
            .retain(|_, timeline| !timeline.spans.is_empty());
        for upgrades in self.timelines.upgrades.values_mut() {
            upgrades.retain(|upgrade| !removed.contains(&upgrade.run));
        }
    }
}
