//! Opens a stored run, packed or not.

use std::{fs::File, io::Read, path::PathBuf};

use flate2::read::GzDecoder;
use jiff::Timestamp;
use serde::Deserialize;

use super::{Error, PACKED_RUN, RUN, Result, Store, is_id};
use crate::model::{CellId, FORMAT, Outcome, Run};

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

    fn run_bytes(&self, id: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = self.open_run(id)?.read_to_end(&mut bytes);
        read.map_err(|error| {
            let is_packed = self.stamp(id).is_some_and(|stamp| stamp.packed);
            Error::damaged(id, if is_packed { PACKED_RUN } else { RUN }, error)
        })?;
        Ok(bytes)
    }

    /// The text of `run.json`, packed or not.
    pub(super) fn open_run(&self, id: &str) -> Result<Box<dyn Read>> {
        let dir = self.existing(id)?;
        let error = match File::open(dir.join(RUN)) {
            Ok(file) => return Ok(Box::new(file)),
            Err(error) => error,
        };
        match File::open(dir.join(PACKED_RUN)) {
            Ok(packed) => Ok(Box::new(GzDecoder::new(packed))),
            Err(_) => Err(Error::damaged(id, RUN, error)),
        }
    }

    pub(super) fn existing(&self, id: &str) -> Result<PathBuf> {
        let dir = self.dir(id);
        if !is_id(id) || !dir.is_dir() {
            return Err(Error::NoSuchRun(id.into()));
        }
        Ok(dir)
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
