//! The index under `history/`. Each run is folded into it once, so a night's work does not grow with the
//! runs before it. It holds nothing that the runs do not, and is rebuilt whenever it disagrees with them.

use std::{borrow::Cow, collections::BTreeMap, fs, os::unix::fs::MetadataExt, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{
    Error, PACKED_RUN, RUN, Result, RunSummary, Store, Timelines,
    change::{Change, Changes},
    write::replace_with_json,
};
use crate::model::{Run, ToolchainRecord};

/// Another linkfarm may see other changes in the same runs.
const MADE_BY: &str = concat!("3 ", env!("CARGO_PKG_VERSION"));

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index {
    made_by: String,
    /// Every folder in `runs/`, the oldest first.
    pub entries: Vec<Entry>,
    pub timelines: Timelines,
    /// What each toolchain last was.
    pub toolchains: BTreeMap<String, ToolchainRecord>,
    /// Changes that were worked out by this process.
    #[serde(skip)]
    fresh: BTreeMap<String, Changes>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub id: String,
    pub stamp: Option<Stamp>,
    /// Or why it was passed over.
    pub summary: std::result::Result<RunSummary, Unreadable>,
}

/// The text of the error that a run gave when it was opened.
#[derive(Serialize, Deserialize)]
pub(super) struct Unreadable(String);

/// Enough of a run's file to notice that it was damaged or replaced.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub packed: bool,
    bytes: u64,
    /// In whole seconds, which is what tar keeps.
    modified: i64,
}

/// What to do with the index that is on disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stored {
    Use,
    Ignore,
}

impl Store {
    /// How the cells of a stored run differ from their newest earlier determinate observations.
    pub fn changes(&self, id: &str) -> Result<Changes> {
        if let Some(changes) = self.recorded_changes(self.index()?, id) {
            return Ok(changes);
        }
        // If the run itself is at fault, that is the error to give.
        self.load(id)?;
        let changes = self.recorded_changes(self.open_index(Stored::Ignore, None)?, id);
        changes.ok_or_else(|| Error::NoSuchRun(id.into()))
    }

    fn recorded_changes(&self, mut index: Index, id: &str) -> Option<Changes> {
        let entry = index.entries.iter().find(|entry| entry.id == id)?;
        let summary = entry.summary.as_ref().ok()?;
        if is_quiet(summary) {
            return Some(changes_of_quiet_run(summary));
        }
        if let Some(changes) = index.fresh.remove(id) {
            return Some(changes);
        }
        serde_json::from_slice(&fs::read(self.changes_path(id)).ok()?).ok()
    }

    /// As [`Self::changes`], for a run that is not stored yet.
    pub fn compare(&self, run: &Run) -> Result<Changes> {
        match self.index()?.fold(run, self) {
            Ok(changes) => Ok(changes),
            Err(_) => self.open_index(Stored::Ignore, None)?.fold(run, self),
        }
    }

    /// As [`Self::summaries`], for a caller that holds a stored run. If that is new to the index, it is not
    /// read into memory a second time.
    pub fn summaries_with(&self, run: &Run) -> Result<Vec<RunSummary>> {
        Ok(self.open_index(Stored::Use, Some(run))?.summaries())
    }

    /// Every readable run, the oldest first.
    pub fn summaries(&self) -> Result<Vec<RunSummary>> {
        Ok(self.index()?.summaries())
    }

    pub fn timelines(&self) -> Result<Timelines> {
        Ok(self.index()?.timelines)
    }

    /// A sentence for each run that is left out of the history, being damaged or of a newer format.
    pub fn passed_over(&self) -> Result<Vec<String>> {
        let mut sentences = Vec::new();
        for entry in self.index()?.entries {
            if let Err(Unreadable(cause)) = entry.summary {
                sentences.push(format!("{cause}. It was passed over."));
            }
        }
        Ok(sentences)
    }

    fn index(&self) -> Result<Index> {
        self.open_index(Stored::Use, None)
    }

    fn open_index(&self, stored: Stored, at_hand: Option<&Run>) -> Result<Index> {
        if !self.runs().exists() {
            return Ok(Index::default());
        }
        // A store that cannot be written, being read-only or on a full disk, can still be read.
        let lock = self.lock();
        let (index, changed) = self.current_index(stored, at_hand)?;
        if changed && lock.is_ok() {
            let _ = self.write_index(&index);
        }
        Ok(index)
    }

    /// The index brought up to date, and whether that changed it.
    pub(super) fn current_index(
        &self,
        stored: Stored,
        at_hand: Option<&Run>,
    ) -> Result<(Index, bool)> {
        let ids = self.ids()?;
        if stored == Stored::Use
            && let Some(mut index) = self.read_index(&ids)
        {
            let added = &ids[index.entries.len()..];
            if index.add_all(added, self, at_hand).is_ok() {
                return Ok((index, !added.is_empty()));
            }
        }
        let mut index = Index {
            made_by: MADE_BY.into(),
            ..Index::default()
        };
        index.add_all(&ids, self, at_hand)?;
        Ok((index, true))
    }

    /// The stored index, if its entries are the first of `ids` and still describe them.
    fn read_index(&self, ids: &[String]) -> Option<Index> {
        let index: Index = serde_json::from_slice(&fs::read(self.index_path()).ok()?).ok()?;
        if index.made_by != MADE_BY || index.entries.len() > ids.len() {
            return None;
        }
        for (entry, id) in index.entries.iter().zip(ids) {
            if entry.id != *id || entry.stamp != self.stamp(id) {
                return None;
            }
            // What kept a run from being read, such as its permissions, may have passed.
            if entry.summary.is_err() && self.load(id).is_ok() {
                return None;
            }
        }
        Some(index)
    }

    fn index_path(&self) -> PathBuf {
        self.history().join("index.json")
    }

    pub(super) fn write_index(&self, index: &Index) -> Result<()> {
        let path = self.index_path();
        fs::create_dir_all(self.history()).map_err(Error::io("create", &path))?;
        for (id, changes) in &index.fresh {
            replace_with_json(&self.changes_path(id), changes)?;
        }
        replace_with_json(&path, index)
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

fn changes_of_quiet_run(summary: &RunSummary) -> Changes {
    let same = summary.changes.get(&Change::Same).copied().unwrap_or(0);
    Changes {
        same,
        indeterminate: summary.cells.saturating_sub(same),
        ..Changes::none(&summary.id)
    }
}

impl Index {
    /// Of the runs that can be read.
    pub fn summaries(&self) -> Vec<RunSummary> {
        let readable = self.entries.iter().flat_map(|entry| &entry.summary);
        readable.cloned().collect()
    }

    fn add_all(&mut self, ids: &[String], store: &Store, at_hand: Option<&Run>) -> Result<()> {
        ids.iter().try_for_each(|id| self.add(id, store, at_hand))
    }

    /// Fails only if an earlier run that the index relies on can no longer be read.
    fn add(&mut self, id: &str, store: &Store, at_hand: Option<&Run>) -> Result<()> {
        let stamp = store.stamp(id);
        let run = match at_hand {
            Some(run) if run.id == id => Ok(Cow::Borrowed(run)),
            _ => store.load(id).map(Cow::Owned),
        };
        let summary = match run {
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
            Err(error) => Err(Unreadable(error.to_string())),
        };
        self.entries.push(Entry {
            id: id.into(),
            stamp,
            summary,
        });
        Ok(())
    }
}
