//! Removes old runs and packs the rest. Only `nightly` calls for this.

use std::{
    collections::BTreeSet,
    fs,
    io::{self, Write},
    path::Path,
};

use flate2::{Compression, write::GzEncoder};
use jiff::{SignedDuration, Timestamp};

use super::{
    Error, MANIFEST, PACKED_FILES, PACKED_RUN, RUN, Result, RunSummary, Store, index::Index,
    log_path, write::replace,
};
use crate::model::{Files, Outcome, Retention};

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
        let (mut index, _) = self.current_index(false)?;
        let runs: Vec<RunSummary> = index
            .entries
            .iter()
            .filter_map(|e| e.summary.clone().ok())
            .collect();
        let Some(newest) = runs.last() else {
            return Ok(Retained::default());
        };

        // The front page shows the last full run, and tomorrow compares with each cell's last observation.
        let whole = |run: &&RunSummary| {
            run.full
                && run.complete
                && run
                    .outcomes
                    .keys()
                    .any(|outcome| *outcome != Outcome::Indeterminate)
        };
        let shown: Vec<&String> = runs
            .iter()
            .rfind(whole)
            .into_iter()
            .chain([newest])
            .map(|r| &r.id)
            .collect();
        let baselines: BTreeSet<String> = (self.load(&newest.id)?.cells.iter())
            .filter_map(|cell| {
                Some(
                    index
                        .timelines
                        .cells
                        .get(&cell.id)?
                        .spans
                        .last()?
                        .last
                        .clone(),
                )
            })
            .collect();

        let (mut done, mut removed) = (Retained::default(), BTreeSet::new());
        let age_limit = SignedDuration::from_hours(24 * i64::from(retention.days));
        for (at, run) in runs
            .iter()
            .enumerate()
            .filter(|(_, run)| !shown.contains(&&run.id))
        {
            let newer = runs.len() - 1 - at;
            let aged = run
                .started
                .parse()
                .is_ok_and(|started| now.duration_since(started) > age_limit);
            let result = if (newer >= retention.runs || aged) && !baselines.contains(&run.id) {
                self.remove(&run.id)
                    .map(|()| removed.extend([run.id.clone()]))
            } else if newer >= retention.unpacked && !run.packed {
                let before = runs[..at].last().map(|run| self.dir(&run.id));
                self.pack(&run.id, before.as_deref()).map(|()| {
                    index.note_packed(&run.id, self);
                    done.packed += 1;
                })
            } else {
                Ok(())
            };
            done.problems
                .extend(result.err().map(|error| error.to_string()));
        }
        // A run that cannot be read may need any image.
        if runs.len() == index.entries.len() {
            let images = |of_removed: bool| -> BTreeSet<String> {
                let runs = runs
                    .iter()
                    .filter(|run| removed.contains(&run.id) == of_removed);
                runs.flat_map(|run| run.images.clone()).collect()
            };
            done.freed = &images(true) - &images(false);
        }
        index.forget(&removed);
        self.write_index(&index)?;
        for id in &removed {
            // A quiet run has no such file.
            let _ = fs::remove_file(self.changes_path(id));
        }
        Ok(Retained {
            removed: removed.len(),
            ..done
        })
    }

    /// Moves the run out of sight first, so that it is either whole or gone.
    fn remove(&self, id: &str) -> Result<()> {
        let draft = self.draft(id)?;
        fs::rename(self.dir(id), draft.dir.join(id)).map_err(Error::io("remove", &self.dir(id)))
    }

    /// Readers find everything at every moment: the packed files come first, and `run.json` goes last.
    fn pack(&self, id: &str, before: Option<&Path>) -> Result<()> {
        let dir = self.dir(id);
        if !dir.join(PACKED_FILES).exists() {
            let (mut files, contents) = (self.sources(id)?, self.contents(id)?);
            let logs = self.load(id)?.cases.into_keys().map(|case| log_path(&case));
            for path in logs
                .filter(|path| contents.has(path))
                .chain([MANIFEST.into()])
            {
                files.insert(path.clone(), contents.read(&path)?);
            }
            let to = dir.join(PACKED_FILES);
            let bytes = archive(&files).map_err(Error::io("write", &to))?;
            let twin = before
                .map(|dir| dir.join(PACKED_FILES))
                .filter(|p| fs::read(p).is_ok_and(|b| b == bytes));
            if twin.is_none_or(|twin| fs::hard_link(twin, &to).is_err()) {
                replace(&to, &bytes)?;
            }
        }
        let to = dir.join(PACKED_RUN);
        replace(
            &to,
            &compress(&self.run_bytes(id)?).map_err(Error::io("write", &to))?,
        )?;
        let entries = fs::read_dir(&dir)
            .map_err(Error::io("read", &dir))?
            .flatten();
        let loose = entries.filter(|entry| {
            ![RUN, PACKED_RUN, PACKED_FILES]
                .iter()
                .any(|n| entry.file_name() == *n)
        });
        for path in loose.map(|entry| entry.path()).chain([dir.join(RUN)]) {
            let removed = if path.is_dir() {
                fs::remove_dir_all(&path)
            } else {
                fs::remove_file(&path)
            };
            removed.map_err(Error::io("remove", &path))?;
        }
        Ok(())
    }
}

impl Index {
    fn note_packed(&mut self, id: &str, store: &Store) {
        for entry in self.entries.iter_mut().filter(|entry| entry.id == id) {
            entry.stamp = store.stamp(id);
            entry
                .summary
                .iter_mut()
                .for_each(|summary| summary.packed = true);
        }
    }

    fn forget(&mut self, removed: &BTreeSet<String>) {
        self.entries.retain(|entry| !removed.contains(&entry.id));
        self.timelines.cells.retain(|_, timeline| {
            let ended = timeline
                .spans
                .iter()
                .rposition(|span| removed.contains(&span.last));
            timeline.spans.drain(..ended.map_or(0, |at| at + 1));
            !timeline.spans.is_empty()
        });
        for upgrades in self.timelines.upgrades.values_mut() {
            upgrades.retain(|upgrade| !removed.contains(&upgrade.run));
        }
    }
}

/// Holds no times or owners, so equal files give equal bytes.
fn archive(files: &Files) -> io::Result<Vec<u8>> {
    let mut tar = tar::Builder::new(Vec::new());
    for (path, blob) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(blob.bytes().len() as u64);
        header.set_mode(0o644);
        tar.append_data(&mut header, path, blob.bytes())?;
    }
    compress(&tar.into_inner()?)
}

fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    encoder.finish()
}
