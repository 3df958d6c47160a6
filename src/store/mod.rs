//! Runs on disk, their format and their history.
//!
//! ```text
//! runs/<id>/run.json        what `--json` prints
//!          /logs/<case>.json
//!          /matrix.toml, containers/, cases/     the farm as it was
//!          /sources.json    the digest of each of those
//! runs/<id>/run.json.gz, files.tar.gz            the same, once retention has packed it
//! inventories/              the functions and exports of projects' cells, in pieces that runs share
//! fixes/<case>/<variant>.json                    what `fix` last found
//! history/                  an index of the runs, which is rebuilt when it is missing or stale
//! ```

mod cell_by_cell;
pub mod change;
mod contents;
mod cover;
mod edits;
mod error;
pub mod explanation;
mod fixes;
mod fold;
mod history;
mod hunts;
mod index;
mod inventories;
mod pack;
mod read;
mod retention;
pub mod synthesis;
#[cfg(test)]
mod tests;
mod under_test;
pub mod verdict;
mod version_bounds;
mod write;

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::Offset};

use self::error::Result;
pub use self::{
    contents::files_of_case,
    error::Error,
    history::{RunSummary, Span, Timelines, Upgrade},
};
use crate::model::is_name;

const RUN: &str = "run.json";
const MANIFEST: &str = "sources.json";
const PACKED_RUN: &str = "run.json.gz";
const PACKED_FILES: &str = "files.tar.gz";
/// For the files that are too large to hold in memory.
const BUFFER_BYTES: usize = 64 << 10;
const ID_TIME: &str = "%Y%m%dT%H%M%SZ";
/// How far the clocks of machines that share a store may differ.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);

/// The id of a run that starts now, and its start in RFC 3339 form.
pub fn new_id() -> (String, String) {
    let now = Timestamp::now();
    // The tag only tells apart runs that start in the same second.
    let tag = getrandom::u32().unwrap_or_else(|_| std::process::id()) & 0xffff;
    (
        format!("{}-{tag:04x}", now.strftime(ID_TIME)),
        format!("{now:.6}"),
    )
}

/// The `reports/` folder.
#[derive(Clone, Debug)]
pub struct Store {
    reports: PathBuf,
}

impl Store {
    pub fn new(reports: &Path) -> Self {
        Self {
            reports: reports.into(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.reports
    }

    /// The folder of one run.
    pub fn dir(&self, id: &str) -> PathBuf {
        self.runs().join(id)
    }

    /// Every stored run, readable or not, the oldest first.
    pub fn ids(&self) -> Result<Vec<String>> {
        let entries = match fs::read_dir(self.runs()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(Error::io("read", &self.runs()))?,
        };
        let mut ids: Vec<String> = entries.flatten().filter_map(id_of_folder).collect();
        ids.sort();
        // An id tells only the second. A run that cannot tell more may be the newest, and must not hide.
        for tied in ids.chunk_by_mut(|a, b| second_of(a) == second_of(b)) {
            if tied.len() > 1 {
                tied.sort_by_cached_key(|id| self.started(id).unwrap_or(Timestamp::MAX));
            }
        }
        // Whenever these really ran, it was before the next run does.
        ids.sort_by_cached_key(|id| !is_in_the_future(id));
        Ok(ids)
    }

    /// A sentence for each run that the history leaves out, and one on runs that it cannot date.
    pub fn notices(&self) -> Result<Vec<String>> {
        let mut sentences = self.passed_over()?;
        sentences.extend(self.notice_of_wrong_clock()?);
        Ok(sentences)
    }

    pub fn notice_of_wrong_clock(&self) -> Result<Option<String>> {
        let ids = self.ids()?;
        let Some(id) = ids.iter().rfind(|id| is_in_the_future(id)) else {
            return Ok(None);
        };
        Ok(Some(format!(
            "The run {id} is dated in the future, so a clock is or was wrong. Such runs count as the oldest."
        )))
    }

    /// The run that `text` names: an id, the start of only one id, or `latest`, which passes over damaged runs.
    pub fn resolve(&self, text: &str) -> Result<String> {
        let mut ids = self.ids()?;
        let Some(newest) = ids.last().cloned() else {
            return Err(Error::NoRuns(self.reports.clone()));
        };
        if text == "latest" {
            return Ok(ids
                .into_iter()
                .rfind(|id| !self.is_damaged(id))
                .unwrap_or(newest));
        }
        ids.retain(|id| !text.is_empty() && id.starts_with(text));
        match &ids[..] {
            [] => Err(Error::NoSuchRun(text.into())),
            [first, .., last] if first != text => Err(Error::Ambiguous {
                text: text.into(),
                count: ids.len(),
                first: first.clone(),
                last: last.clone(),
            }),
            [id, ..] => Ok(id.clone()),
        }
    }

    fn is_damaged(&self, id: &str) -> bool {
        matches!(self.load(id), Err(Error::Damaged { .. }))
    }

    fn runs(&self) -> PathBuf {
        self.reports.join("runs")
    }

    fn history(&self) -> PathBuf {
        self.reports.join("history")
    }

    /// Opens a file that serves only to be locked. The lock ends with its process, however that ends.
    fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.reports.join(name);
        fs::create_dir_all(&self.reports).map_err(Error::io("create", &self.reports))?;
        File::options()
            .create(true)
            .append(true)
            .open(&path)
            .map_err(Error::io("open", &path))
    }

    /// Held for a whole night. `None` if another process holds it.
    pub fn lock_nightly(&self) -> Result<Option<File>> {
        let file = self.lock_file(".nightly.lock")?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            Err(fs::TryLockError::Error(error)) => Err(Error::io("lock", &self.reports)(error)),
        }
    }

    /// Waits until no other process is changing the store.
    fn lock(&self) -> Result<File> {
        let file = self.lock_file(".store.lock")?;
        file.lock().map_err(Error::io("lock", &self.reports))?;
        Ok(file)
    }
}

fn id_of_folder(entry: fs::DirEntry) -> Option<String> {
    if entry.file_type().ok()?.is_file() {
        return None;
    }
    entry.file_name().into_string().ok().filter(|id| is_id(id))
}

fn is_in_the_future(id: &str) -> bool {
    let Ok(time) = DateTime::strptime(ID_TIME, second_of(id)) else {
        return false;
    };
    time > Offset::UTC.to_datetime(Timestamp::now() + CLOCK_SKEW)
}

fn second_of(id: &str) -> &str {
    id.split_once('-').map_or(id, |(second, _)| second)
}

fn is_id(name: &str) -> bool {
    is_name(name) && name.starts_with(|c: char| c.is_ascii_digit())
}

fn log_path(case: &str) -> String {
    format!("logs/{case}.json")
}
