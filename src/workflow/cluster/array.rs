//! A run as a Slurm job array.

use std::{
    fs,
    path::PathBuf,
    time::{Duration, Instant},
};

use super::{
    Error, images,
    join::join,
    task,
    task::{FARM, JOB, Job},
    watch::Watch,
};
use crate::{
    input::{
        config,
        config::{Project, Selected},
    },
    model::RunKind,
    pipeline::{Farm, Finished, Options},
    store,
};

/// How long an unused image archive, or the folder of a run that lost a shard, is kept.
const KEPT: Duration = Duration::from_secs(7 * 24 * 3600);

pub enum Standing {
    /// Something that happened, for the log.
    Note(String),
    /// `tasks` is such as `1 pending (Resources), 2 running`.
    Progress { cells_done: usize, tasks: String },
}

pub struct Array<'a> {
    pub shards: usize,
    /// A folder that every node sees at this same absolute path.
    pub shared: PathBuf,
    /// More options for `sbatch`.
    pub sbatch: Vec<String>,
    /// What a node runs. It gets a task's folder, try and shard as three more arguments.
    pub command: Vec<String>,
    pub options: Options,
    pub tell: &'a (dyn Fn(Standing) + Sync),
}

impl Array<'_> {
    /// As [`Farm::run`]. `farm` only resolves the images.
    pub async fn run(
        &self,
        project: &Project,
        farm: &Farm,
        selected: &Selected,
        kind: RunKind,
        stop: impl Future<Output = String>,
    ) -> Result<Finished, Error> {
        let ((id, started), clock) = (store::new_id(), Instant::now());
        let mut stop = std::pin::pin!(stop);
        fs::create_dir_all(&self.shared).map_err(Error::io(&self.shared))?;
        let folder = self.shared.join(&id);
        let mut watch = Watch::new(self, &folder);
        let pin = images::pin(farm, selected, &self.shared, |note| {
            (self.tell)(Standing::Note(note))
        });
        let pinned = tokio::select! {
            reason = &mut stop => Err(reason),
            pinned = pin => Ok(pinned?),
        };
        let (stopped, notices) = match pinned {
            Err(reason) => (Some(reason), Vec::new()),
            Ok((images, notices)) => {
                self.sweep();
                let Options {
                    fresh, precompile, ..
                } = self.options;
                let mut job = Job {
                    kind,
                    shards: vec![Vec::new(); self.shards],
                    images,
                    fresh,
                    precompile,
                };
                for (cell, shard) in selected.cells.iter().zip(selected.owners(self.shards)) {
                    job.shards[shard - 1].push(cell.clone());
                }
                config::write_folder(&folder.join(FARM), &project.snapshot(&selected.cases))
                    .map_err(Error::io(&folder))?;
                task::write(&folder.join(JOB), &job)?;
                let busy = (1..=self.shards).filter(|shard| !job.shards[shard - 1].is_empty());
                watch
                    .submit(1, busy.collect())
                    .await
                    .inspect_err(|_| drop(fs::remove_dir_all(&folder)))?;
                (watch.until_done(stop).await, notices)
            }
        };

        let Watch { parts, lost, .. } = watch;
        let why = |shard| match (lost.get(&shard), &stopped) {
            (Some(cause), _) => cause.clone(),
            (None, Some(reason)) => format!("was cancelled, because {reason}"),
            (None, None) => "did not finish".into(),
        };
        let mut finished = join(selected, self.shards, kind, parts, why)?;
        finished.run.notices.splice(..0, notices);
        (finished.run.id, finished.run.started) = (id, started);
        finished.run.seconds = (clock.elapsed().as_secs_f64() * 100.0).round() / 100.0;
        if lost.is_empty() {
            // What cannot be removed now is swept up later.
            let _ = fs::remove_dir_all(&folder);
        } else {
            (self.tell)(Standing::Note(format!(
                "the tasks' logs are in {}",
                folder.display()
            )));
        }
        Ok(finished)
    }

    fn sweep(&self) {
        for entry in fs::read_dir(&self.shared).into_iter().flatten().flatten() {
            let age = entry
                .metadata()
                .and_then(|about| about.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > KEPT) {
                // One that cannot be removed is in nobody's way.
                let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
            }
        }
    }
}
