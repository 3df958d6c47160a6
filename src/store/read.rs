//! Opens a stored run, packed or not.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Read},
};

use flate2::read::GzDecoder;
use jiff::Timestamp;
use serde::Deserialize;

use super::{Error, MANIFEST, PACKED_FILES, PACKED_RUN, RUN, Result, Store, is_id, log_path};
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
        let newer = |format| Error::NewerFormat {
            id: id.into(),
            format,
        };
        match serde_json::from_slice::<Run>(&bytes) {
            Ok(run) if run.format > FORMAT => Err(newer(run.format.into())),
            // The folder's name is the one that links and commands use.
            Ok(run) => Ok(Run {
                id: id.into(),
                ..run
            }),
            Err(error) => match serde_json::from_slice::<Head>(&bytes) {
                Ok(head) if head.format > FORMAT.into() => Err(newer(head.format)),
                _ => Err(Error::damaged(id, RUN, error)),
            },
        }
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
        let checked = |(path, digest): (String, String)| match contents.read(&path)? {
            blob if short(blob.digest()) == digest => Ok((path, blob)),
            _ => Err(Error::damaged(
                id,
                &path,
                "it is not the file that was stored",
            )),
        };
        manifest.into_iter().map(checked).collect()
    }

    /// The newest run in which `cell` is determinate, else the newest that holds it at all.
    pub fn newest_with(&self, cell: &CellId) -> Result<Option<Run>> {
        let outcome = |run: &Run| {
            run.cells
                .iter()
                .find(|held| held.id == *cell)
                .map(|held| held.outcome)
        };
        let newest = match self.ids()?.last().map(|id| self.load(id)) {
            None => return Ok(None),
            Some(Err(error @ Error::NewerFormat { .. })) => return Err(error),
            Some(run) => run.ok().filter(|run| outcome(run).is_some()),
        };
        if newest
            .as_ref()
            .is_some_and(|run| outcome(run) != Some(Outcome::Indeterminate))
        {
            return Ok(newest);
        }
        match self
            .timelines()?
            .cells
            .get(cell)
            .and_then(|timeline| timeline.spans.last())
        {
            Some(span) => self.load(&span.last).map(Some),
            None => Ok(newest),
        }
    }

    pub(super) fn started(&self, id: &str) -> Option<Timestamp> {
        serde_json::from_slice::<Head>(&self.run_bytes(id).ok()?)
            .ok()?
            .started
            .as_str()?
            .parse()
            .ok()
    }

    pub(super) fn run_bytes(&self, id: &str) -> Result<Vec<u8>> {
        let dir = self.existing(id)?;
        match (fs::read(dir.join(RUN)), File::open(dir.join(PACKED_RUN))) {
            (Ok(bytes), _) => Ok(bytes),
            (Err(error), Err(_)) => Err(Error::damaged(id, RUN, error)),
            (Err(_), Ok(packed)) => {
                let mut bytes = Vec::new();
                let read = GzDecoder::new(packed).read_to_end(&mut bytes);
                read.map(|_| bytes)
                    .map_err(|error| Error::damaged(id, PACKED_RUN, error))
            }
        }
    }

    fn existing(&self, id: &str) -> Result<std::path::PathBuf> {
        Some(self.dir(id))
            .filter(|dir| is_id(id) && dir.is_dir())
            .ok_or_else(|| Error::NoSuchRun(id.into()))
    }

    pub(super) fn contents<'a>(&'a self, id: &'a str) -> Result<Contents<'a>> {
        let packed = File::open(self.existing(id)?.join(PACKED_FILES))
            .ok()
            .map(unpack)
            .transpose();
        Ok(Contents {
            store: self,
            id,
            packed: packed.map_err(|e| Error::damaged(id, PACKED_FILES, e))?,
        })
    }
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
        let read = match &self.packed {
            _ if !is_inside(path) => Err(io::Error::other("it lies outside the run")),
            Some(files) => files
                .get(path)
                .cloned()
                .ok_or_else(|| io::ErrorKind::NotFound.into()),
            None => fs::read(self.store.dir(self.id).join(path)).map(Blob::new),
        };
        read.map_err(|error| Error::damaged(self.id, path, error))
    }
}

fn unpack(archive: File) -> io::Result<Files> {
    let mut files = Files::new();
    for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
        let (mut entry, mut bytes) = (entry?, Vec::new());
        entry.read_to_end(&mut bytes)?;
        files.insert(
            entry.path()?.to_string_lossy().into_owned(),
            Blob::new(bytes),
        );
    }
    Ok(files)
}
