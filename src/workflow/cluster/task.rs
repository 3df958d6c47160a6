//! What a node does, and the files through which it talks to the submitting machine.
//!
//! ```text
//! job.json, farm/                   what to build
//! TRY.sh                            the batch script of the first or second try
//! TRY-SHARD.log, .count, .json      a task's output, a byte for each finished cell, and its result
//! ```

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Error, images::Pinned};
use crate::{
    input::config::{Request, Shard},
    model::{CellId, Outcome, RunKind},
    pipeline::{Event, Farm, Finished, Options, Progress},
};

pub const FARM: &str = "farm";
pub const JOB: &str = "job.json";

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub kind: RunKind,
    /// The cells of each shard, in order.
    pub shards: Vec<Vec<CellId>>,
    pub images: BTreeMap<String, Pinned>,
    pub fresh: bool,
    pub precompile: bool,
}

/// One try at one shard of the job in `folder`.
#[derive(Clone)]
pub struct Task {
    pub folder: PathBuf,
    pub attempt: u8,
    pub shard: usize,
}

impl Task {
    /// On a node: builds the shard with `jobs` steps at a time, and leaves its result, whole or not.
    pub async fn perform(
        &self,
        jobs: usize,
        log: Progress,
        stop: impl Future<Output = String>,
    ) -> Result<(), Error> {
        let job: Job = read(&self.folder.join(JOB))?;
        let project = super::open(&self.folder.join(FARM))?;
        let cells = job
            .shards
            .get(self.shard.wrapping_sub(1))
            .cloned()
            .unwrap_or_default();
        // Any cell of each case will do to load it: the list of cells is the submitting machine's.
        let one_of_each: BTreeMap<_, _> =
            cells.iter().map(|id| (&id.case, id.to_string())).collect();
        let mut selected = project.select(&Request {
            arguments: one_of_each.into_values().collect(),
            ..Request::default()
        })?;
        selected.cells = cells;
        selected.selection.shard = Some(
            Shard {
                index: self.shard,
                count: job.shards.len(),
            }
            .to_string(),
        );

        let counter = File::create(self.file("count")).map_err(Error::io(&self.file("count")))?;
        let progress = move |event: Event| {
            if let Event::Finished(_) = event {
                // It only moves a progress bar.
                let _ = (&counter).write_all(b".");
            }
            log(event);
        };
        let options = Options {
            jobs,
            fresh: job.fresh,
            precompile: job.precompile,
            ..Options::default()
        };
        let farm = Farm::new(project.matrix, options, Arc::new(progress));
        let mut stop = std::pin::pin!(stop);
        let adopt = async {
            for (name, image) in selected
                .toolchains()
                .into_iter()
                .filter_map(|name| job.images.get_key_value(name))
            {
                image.adopt(&farm, name).await?;
            }
            Ok(())
        };
        let adopted = tokio::select! {
            adopted = adopt => adopted,
            _ = &mut stop => Err(Error::io(&self.folder)(std::io::ErrorKind::Interrupted)),
        };
        let left = match adopted {
            Ok(()) => {
                let Finished { mut run, logs } = farm.run(&selected, job.kind, &mut stop).await;
                // Slurm signals a task's children first, so the last cell may fail before the word gets here.
                if run.complete
                    && run
                        .cells
                        .iter()
                        .any(|cell| cell.outcome == Outcome::Indeterminate)
                {
                    run.complete = tokio::time::timeout(Duration::from_secs(1), stop)
                        .await
                        .is_err();
                }
                write(&self.file("json"), &(run, logs))
            }
            Err(error) => Err(error),
        };
        farm.engine.shutdown().await;
        left
    }

    pub(super) fn file(&self, extension: &str) -> PathBuf {
        self.folder
            .join(format!("{}-{}.{extension}", self.attempt, self.shard))
    }

    pub(super) fn cells_done(&self) -> usize {
        fs::metadata(self.file("count")).map_or(0, |counter| counter.len() as usize)
    }

    pub(super) fn result(&self) -> Option<Finished> {
        read(&self.file("json"))
            .ok()
            .map(|(run, logs)| Finished { run, logs })
    }

    /// What linkfarm or Slurm last complained of in this task's log.
    pub(super) fn complaint(&self) -> Option<String> {
        let log = fs::read(self.file("log")).ok()?;
        let log = String::from_utf8_lossy(&log);
        log.lines()
            .rfind(|line| line.contains("error: ") || line.contains("not found"))
            .map(String::from)
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    serde_json::from_slice(&fs::read(path).map_err(Error::io(path))?).map_err(Error::io(path))
}

/// Another machine sees the file whole or not at all.
pub fn write(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    let partial = path.with_extension("partial");
    let bytes = serde_json::to_vec(value).map_err(Error::io(path))?;
    fs::write(&partial, bytes)
        .and_then(|()| fs::rename(&partial, path))
        .map_err(Error::io(path))
}
