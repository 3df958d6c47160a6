//! The index under `history/`. Each run is folded into it once, so a night's work does not grow with the
//! runs before it. It holds nothing that the runs do not, and is rebuilt whenever it disagrees with them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::MetadataExt,
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use super::{
    Error, PACKED_RUN, RUN, Result, RunSummary, Store, Timelines, Upgrade,
    change::{CellChange, Change, Changes, Defaults, Reach, ToolchainChange, observation_digest},
    write::{json_line, replace},
};
use crate::model::{Cell, CellId, Outcome, Run, ToolchainRecord};

/// Another linkfarm may see other changes in the same runs.
const MADE_BY: &str = concat!("1 ", env!("CARGO_PKG_VERSION"));

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index {
    made_by: String,
    /// Every folder in `runs/`, the oldest first.
    pub entries: Vec<Entry>,
    pub timelines: Timelines,
    /// What each toolchain last was.
    toolchains: BTreeMap<String, ToolchainRecord>,
    /// Changes that were worked out by this process.
    #[serde(skip)]
    fresh: BTreeMap<String, Changes>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub id: String,
    pub stamp: Option<Stamp>,
    /// Or why it was passed over.
    pub summary: std::result::Result<RunSummary, String>,
}

/// Enough of a run's file to notice that it was damaged or replaced.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub packed: bool,
    bytes: u64,
    /// In whole seconds, which is what tar keeps.
    modified: i64,
}

impl Store {
    /// How the cells of a stored run differ from their newest earlier determinate observations.
    pub fn changes(&self, id: &str) -> Result<Changes> {
        let stored = |mut index: Index| {
            let summary = index
                .entries
                .iter()
                .find(|entry| entry.id == id)?
                .summary
                .as_ref()
                .ok()?;
            if is_quiet(summary) {
                let indeterminate = summary
                    .outcomes
                    .get(&Outcome::Indeterminate)
                    .copied()
                    .unwrap_or(0);
                let same = summary.changes.get(&Change::Same).copied().unwrap_or(0);
                return Some(Changes {
                    same,
                    indeterminate,
                    ..Changes::none(id)
                });
            }
            index
                .fresh
                .remove(id)
                .or_else(|| serde_json::from_slice(&fs::read(self.changes_path(id)).ok()?).ok())
        };
        if let Some(changes) = stored(self.index(false)?) {
            return Ok(changes);
        }
        self.load(id)?;
        stored(self.index(true)?).ok_or_else(|| Error::NoSuchRun(id.into()))
    }

    /// The same for a run that is not stored yet.
    pub fn compare(&self, run: &Run) -> Result<Changes> {
        self.index(false)?
            .fold(run, self)
            .or_else(|_| self.index(true)?.fold(run, self))
    }

    /// Every readable run, the oldest first.
    pub fn summaries(&self) -> Result<Vec<RunSummary>> {
        Ok(self
            .index(false)?
            .entries
            .into_iter()
            .filter_map(|entry| entry.summary.ok())
            .collect())
    }

    pub fn timelines(&self) -> Result<Timelines> {
        Ok(self.index(false)?.timelines)
    }

    /// A sentence for each run that is left out of the history, being damaged or of a newer format.
    pub fn passed_over(&self) -> Result<Vec<String>> {
        let causes = self
            .index(false)?
            .entries
            .into_iter()
            .filter_map(|entry| entry.summary.err());
        Ok(causes
            .map(|cause| format!("{cause}. It was passed over."))
            .collect())
    }

    fn index(&self, afresh: bool) -> Result<Index> {
        if !self.runs().exists() {
            return Ok(Index::default());
        }
        // A store that cannot be written, being read-only or on a full disk, can still be read.
        let lock = self.lock();
        let (index, changed) = self.current_index(afresh)?;
        if changed && lock.is_ok() {
            let _ = self.write_index(&index);
        }
        Ok(index)
    }

    /// The index brought up to date, and whether that changed it.
    pub(super) fn current_index(&self, afresh: bool) -> Result<(Index, bool)> {
        let ids = self.ids()?;
        let agrees = |index: &Index| {
            // What kept a run from being read, such as its permissions, may have passed.
            let same = |(entry, id): (&Entry, &String)| {
                entry.id == *id
                    && entry.stamp == self.stamp(id)
                    && (entry.summary.is_ok() || self.load(id).is_err())
            };
            index.made_by == MADE_BY
                && index.entries.len() <= ids.len()
                && index.entries.iter().zip(&ids).all(same)
        };
        let stored = fs::read(self.history().join("index.json"))
            .ok()
            .filter(|_| !afresh);
        if let Some(mut index) = stored
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .filter(agrees)
        {
            let added = &ids[index.entries.len()..];
            if added.iter().try_for_each(|id| index.add(id, self)).is_ok() {
                return Ok((index, !added.is_empty()));
            }
        }
        let mut index = Index {
            made_by: MADE_BY.into(),
            ..Index::default()
        };
        ids.iter().try_for_each(|id| index.add(id, self))?;
        Ok((index, true))
    }

    pub(super) fn write_index(&self, index: &Index) -> Result<()> {
        let path = self.history().join("index.json");
        fs::create_dir_all(self.history()).map_err(Error::io("create", &path))?;
        for (id, changes) in &index.fresh {
            replace(&self.changes_path(id), &json_line(changes, &path)?)?;
        }
        replace(&path, &json_line(index, &path)?)
    }

    pub(super) fn changes_path(&self, id: &str) -> PathBuf {
        self.history().join(format!("{id}.json"))
    }

    pub(super) fn stamp(&self, id: &str) -> Option<Stamp> {
        [RUN, PACKED_RUN].into_iter().find_map(|name| {
            let about = fs::metadata(self.dir(id).join(name)).ok()?;
            Some(Stamp {
                packed: name == PACKED_RUN,
                bytes: about.len(),
                modified: about.mtime(),
            })
        })
    }
}

/// Whether the summary says all that there is to say of a run's changes.
fn is_quiet(summary: &RunSummary) -> bool {
    !summary.has_changes() && summary.upgraded.is_empty()
}

impl Index {
    /// Fails only if an earlier run that the index relies on can no longer be read.
    fn add(&mut self, id: &str, store: &Store) -> Result<()> {
        let stamp = store.stamp(id);
        let summary = match store.load(id) {
            Ok(run) => {
                let changes = self.fold(&run, store)?;
                let packed = stamp.as_ref().is_some_and(|stamp| stamp.packed);
                let summary = RunSummary {
                    packed,
                    ..RunSummary::of(&run, &changes)
                };
                if !is_quiet(&summary) {
                    self.fresh.insert(id.into(), changes);
                }
                Ok(summary)
            }
            Err(error) => Err(error.to_string()),
        };
        self.entries.push(Entry {
            id: id.into(),
            stamp,
            summary,
        });
        Ok(())
    }

    /// Compares `run` with the timelines, then makes it part of them.
    fn fold(&mut self, run: &Run, store: &Store) -> Result<Changes> {
        let seen: Vec<(&Cell, String)> = (run.cells.iter())
            .filter(|cell| cell.outcome != Outcome::Indeterminate)
            .map(|cell| (cell, observation_digest(cell)))
            .collect();
        let mut changes = self.compare(run, &seen, store)?;

        let by_id: BTreeMap<&CellId, &CellChange> =
            changes.changes.iter().map(|c| (&c.id, c)).collect();
        let defaults = Defaults::of(&run.selection);
        for (cell, digest) in seen {
            let timeline = self.timelines.cells.entry(cell.id.clone()).or_default();
            timeline.defaults = timeline.defaults.or(defaults);
            timeline.observe(run, cell, digest, by_id.get(&cell.id).copied());
        }

        let (reach, held) = (
            Reach::of(run),
            run.cells
                .iter()
                .map(|cell| &cell.id)
                .collect::<BTreeSet<_>>(),
        );
        for (id, timeline) in self
            .timelines
            .cells
            .iter_mut()
            .filter(|(id, _)| !held.contains(id))
        {
            if let (Some(span), None) = (timeline.spans.last(), &timeline.gone)
                && reach.would_hold(id, timeline.defaults)
            {
                changes
                    .changes
                    .push(CellChange::gone(id, &span.last, span.outcome));
                timeline.gone = Some(run.id.clone());
            }
        }

        for (name, record) in run
            .toolchains
            .iter()
            .filter(|(_, record)| !record.version.is_empty())
        {
            let before = self.toolchains.insert(name.clone(), record.clone());
            if let Some(change) =
                before.and_then(|before| ToolchainChange::upgrade(name, &before, record))
            {
                let upgrade = Upgrade {
                    run: run.id.clone(),
                    old: change.old.clone(),
                    new: change.new.clone(),
                };
                self.timelines
                    .upgrades
                    .entry(name.clone())
                    .or_default()
                    .push(upgrade);
                changes.toolchains.insert(change);
            }
        }
        changes.sort();
        Ok(changes)
    }

    /// Opens only those earlier runs that last saw a cell which now differs.
    fn compare(&self, run: &Run, seen: &[(&Cell, String)], store: &Store) -> Result<Changes> {
        let mut changes = Changes {
            indeterminate: run.cells.len() - seen.len(),
            ..Changes::none(&run.id)
        };
        let mut differing: BTreeMap<&str, Vec<&Cell>> = BTreeMap::new();
        for (cell, digest) in seen {
            let timeline = self.timelines.cells.get(&cell.id);
            match timeline.and_then(|timeline| timeline.spans.last()) {
                Some(span) if span.digest != *digest => {
                    differing.entry(&span.last).or_default().push(cell)
                }
                Some(_) if timeline.is_some_and(|timeline| timeline.gone.is_none()) => {
                    changes.same += 1
                }
                _ => changes.changes.push(CellChange::new(run, cell)),
            }
        }
        for (id, cells) in differing {
            let old = store.load(id)?;
            let earlier: BTreeMap<&CellId, &Cell> =
                old.cells.iter().map(|cell| (&cell.id, cell)).collect();
            for cell in cells {
                let before = earlier
                    .get(&cell.id)
                    .ok_or_else(|| Error::damaged(id, RUN, "a cell is missing"))?;
                changes.compare((&old, before), (run, cell));
            }
        }
        Ok(changes)
    }
}
