//! Opens a stored run, packed or not.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    path::PathBuf,
};

use jiff::Timestamp;
use serde::Deserialize;

use super::{Error, MANIFEST, PACKED_FILES, PACKED_RUN, RUN, Result, Store, is_id, log_path, pack};
use crate::model::{Blob, CaseLog, CellId, FORMAT, Files, Outcome, Run, is_inside, is_name, short};

/// What every format of `run.json` has.
#[derive(Deserialize)]
struct Head {
    format: u64,
    #[serde(default)]
    started: serde_json::Value,
}

impl Store {
    pub fn load(&self, id: &str) -> Result<Run> {
        let bytes = self.run_bytes(id)?;
        let mut run: Run = match serde_json::from_slice(&bytes) {
            Ok(run) => run,
            Err(error) => {
                if let Ok(head) = serde_json::from_slice::<Head>(&bytes) {
                    check_format(id, head.format)?;
                }
                return Err(Error::damaged(id, RUN, error));
            }
        };
        check_format(id, run.format.into())?;
        // The folder's name is the one that links and commands use.
        run.id = id.into();
        Ok(run)
    }

    /// The commands and their output for the cells of one case.
    pub fn log(&self, id: &str, case: &str) -> Result<CaseLog> {
        let (contents, path) = (self.contents(id)?, log_path(case));
        if !is_name(case) || !contents.has(&path) {
            return Err(Error::NoSuchCase {
                id: id.into(),
                case: case.into(),
            });
        }
        serde_json::from_slice(contents.read(&path)?.bytes())
            .map_err(|error| Error::damaged(id, &path, error))
    }

    /// The matrix, the recipes and the cases, exactly as they were saved.
    pub fn sources(&self, id: &str) -> Result<Files> {
        let contents = self.contents(id)?;
        let manifest: BTreeMap<String, String> =
            serde_json::from_slice(contents.read(MANIFEST)?.bytes())
                .map_err(|error| Error::damaged(id, MANIFEST, error))?;
        let mut files = Files::new();
        for (path, digest) in manifest {
            let blob = contents.read(&path)?;
            if short(blob.digest()) != digest {
                return Err(Error::damaged(
                    id,
                    &path,
                    "it is not the file that was stored",
                ));
            }
            files.insert(path, blob);
        }
        Ok(files)
    }

    /// The newest run in which `cell` is determinate, else the newest that holds it at all.
    pub fn newest_with(&self, cell: &CellId) -> Result<Option<Run>> {
        let Some(newest_id) = self.ids()?.pop() else {
            return Ok(None);
        };
        let mut fallback = None;
        match self.load(&newest_id) {
            Ok(run) => match outcome_in(&run, cell) {
                Some(Outcome::Indeterminate) => fallback = Some(run),
                Some(_) => return Ok(Some(run)),
                None => {}
            },
            Err(error @ Error::NewerFormat { .. }) => return Err(error),
            Err(_) => {}
        }
        match self.timelines()?.last_span(cell) {
            Some(span) => self.load(&span.last).map(Some),
            None => Ok(fallback),
        }
    }

    pub(super) fn started(&self, id: &str) -> Option<Timestamp> {
        let head: Head = serde_json::from_slice(&self.run_bytes(id).ok()?).ok()?;
        head.started.as_str()?.parse().ok()
    }

    pub(super) fn run_bytes(&self, id: &str) -> Result<Vec<u8>> {
        let dir = self.existing(id)?;
        let error = match fs::read(dir.join(RUN)) {
            Ok(bytes) => return Ok(bytes),
            Err(error) => error,
        };
        let Ok(packed) = File::open(dir.join(PACKED_RUN)) else {
            return Err(Error::damaged(id, RUN, error));
        };
        pack::decompress(packed).map_err(|error| Error::damaged(id, PACKED_RUN, error))
    }

    fn existing(&self, id: &str) -> Result<PathBuf> {
        let dir = self.dir(id);
        if !is_id(id) || !dir.is_dir() {
            return Err(Error::NoSuchRun(id.into()));
        }
        Ok(dir)
    }

    pub(super) fn contents<'a>(&'a self, id: &'a str) -> Result<Contents<'a>> {
        let mut packed = None;
        if let Ok(archive) = File::open(self.existing(id)?.join(PACKED_FILES)) {
            let files = pack::unpack(archive);
            packed = Some(files.map_err(|error| Error::damaged(id, PACKED_FILES, error))?);
        }
        Ok(Contents {
            store: self,
            id,
            packed,
        })
    }
}

fn check_format(id: &str, format: u64) -> Result<()> {
    if format > u64::from(FORMAT) {
        let id = id.into();
        return Err(Error::NewerFormat { id, format });
    }
    Ok(())
}

fn outcome_in(run: &Run, id: &CellId) -> Option<Outcome> {
    Some(run.cells.iter().find(|cell| cell.id == *id)?.outcome)
}

/// The sources and logs of one run.
pub(super) struct Contents<'a> {
    store: &'a Store,
    id: &'a str,
    packed: Option<Files>,
}

impl Contents<'_> {
    pub fn has(&self, path: &str) -> bool {
        match &self.packed {
            Some(files) => files.contains_key(path),
            None => self.store.dir(self.id).join(path).exists(),
        }
    }

    pub fn read(&self, path: &str) -> Result<Blob> {
        if !is_inside(path) {
            return Err(Error::damaged(self.id, path, "it lies outside the run"));
        }
        let read = match &self.packed {
            Some(files) => files
                .get(path)
                .cloned()
                .ok_or_else(|| io::Error::from(io::ErrorKind::NotFound)),
            None => fs::read(self.store.dir(self.id).join(path)).map(Blob::new),
        };
        read.map_err(|error| Error::damaged(self.id, path, error))
    }
}
