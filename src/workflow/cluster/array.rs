//! A run as a Slurm job array.

use std::{
    collections::BTreeMap,
    env, fs,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    Error,
    images::{self, Images, Pinned},
    join::join,
    task::{self, FARM, JOB, Job},
    watch::Watch,
};
use crate::{
    input::config::{self, Project, Selected},
    model::RunKind,
    pipeline::{Farm, Finished, Options, RunStart},
    workflow::{self, Workspace},
};

/// How long an unused image archive, or the folder of a run that lost a shard, is kept.
const KEPT: Duration = Duration::from_secs(7 * 24 * 3600);

/// What to ask of the cluster.
pub struct Slurm {
    pub shards: usize,
    pub partition: Option<String>,
    pub time: Option<String>,
    pub account: Option<String>,
    pub cores_per_shard: Option<NonZeroUsize>,
    /// Any other options for `sbatch`.
    pub sbatch: Vec<String>,
}

impl Slurm {
    fn sbatch_options(&self) -> Vec<String> {
        let cores = self.cores_per_shard.map(|cores| cores.to_string());
        let named = [
            ("partition", &self.partition),
            ("time", &self.time),
            ("account", &self.account),
            ("cpus-per-task", &cores),
        ];
        let mut options = Vec::new();
        for (option, value) in named {
            if let Some(value) = value {
                options.push(format!("--{option}={value}"));
            }
        }
        options.extend_from_slice(&self.sbatch);
        options
    }
}

pub enum Standing {
    /// Something that happened, for the log.
    Note(String),
    /// `tasks` is such as `1 pending (Resources), 2 running`.
    Progress { cells_done: usize, tasks: String },
}

/// As [`Farm::run`], but on the cluster. `farm` only resolves the images, and lends its options.
pub async fn run(
    workspace: &Workspace,
    farm: &Farm,
    slurm: &Slurm,
    selected: &Selected,
    kind: RunKind,
    stop: impl Future<Output = String>,
) -> workflow::Result<Finished> {
    let linkfarm = env::current_exe().map_err(workflow::Error::NoExecutable)?;
    let array = Array {
        shards: slurm.shards,
        shared: workspace.store.root().join(".slurm"),
        sbatch: slurm.sbatch_options(),
        command: vec![linkfarm.display().to_string(), "slurm-task".into()],
        tell: workspace.observer.cluster_progress(selected.cells.len()),
    };
    let finished = array.run(&workspace.project, farm, selected, kind, stop);
    // Nodes whose compilers differ are not the user's slip, and the run could not tell.
    finished.await.map_err(workflow::Error::indeterminate)
}

pub(super) struct Array {
    pub shards: usize,
    /// A folder that every node sees at this same absolute path.
    pub shared: PathBuf,
    /// More options for `sbatch`.
    pub sbatch: Vec<String>,
    /// What a node runs. It gets a task's folder, try and shard as three more arguments.
    pub command: Vec<String>,
    pub tell: Box<dyn Fn(Standing) + Sync>,
}

impl Array {
    async fn run(
        &self,
        project: &Project,
        farm: &Farm,
        selected: &Selected,
        kind: RunKind,
        stop: impl Future<Output = String>,
    ) -> Result<Finished, Error> {
        let start = RunStart::now();
        let mut stop = std::pin::pin!(stop);
        fs::create_dir_all(&self.shared).map_err(Error::io(&self.shared))?;
        let folder = self.shared.join(&start.id);
        let mut watch = Watch::new(self, &folder);

        let images = tokio::select! {
            reason = &mut stop => Err(reason),
            images = images::pin(farm, selected, self) => Ok(images?),
        };
        let (stopped, notices) = match images {
            Err(reason) => (Some(reason), Vec::new()),
            Ok(Images { pinned, notices }) => {
                self.sweep_old_files();
                let job = self.job(selected, kind, pinned, &farm.options);
                let sources = project.snapshot(&selected.cases);
                config::write_folder(&folder.join(FARM), &sources).map_err(Error::io(&folder))?;
                submit(&mut watch, &job, &folder).await?;
                (watch.until_done(stop).await, notices)
            }
        };

        let Watch { parts, lost, .. } = watch;
        let fate = |shard| fate_of(shard, &lost, stopped.as_deref());
        let mut finished = join(selected, self.shards, kind, parts, fate)?;
        let run = &mut finished.run;
        run.notices.splice(..0, notices);
        start.stamp(run);
        if lost.is_empty() {
            // What cannot be removed now is swept up later.
            let _ = fs::remove_dir_all(&folder);
        } else {
            self.note(format!("the tasks' logs are in {}", folder.display()));
        }
        Ok(finished)
    }

    pub fn note(&self, note: String) {
        (self.tell)(Standing::Note(note));
    }

    fn job(
        &self,
        selected: &Selected,
        kind: RunKind,
        images: BTreeMap<String, Pinned>,
        options: &Options,
    ) -> Job {
        let mut shards = vec![Vec::new(); self.shards];
        for (cell, shard) in selected.cells.iter().zip(selected.owners(self.shards)) {
            shards[shard - 1].push(cell.clone());
        }
        Job {
            kind,
            shards,
            images,
            fresh: options.fresh,
            precompile: options.precompile,
        }
    }

    fn sweep_old_files(&self) {
        let Ok(entries) = fs::read_dir(&self.shared) else {
            return;
        };
        for entry in entries.flatten() {
            if age_of(&entry).is_some_and(|age| age > KEPT) {
                // One that cannot be removed is in nobody's way.
                let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
            }
        }
    }
}

/// Starts the first try at each shard that has any cells.
async fn submit(watch: &mut Watch<'_>, job: &Job, folder: &Path) -> Result<(), Error> {
    task::write(&folder.join(JOB), job)?;
    let mut shards: Vec<usize> = (1..=job.shards.len()).collect();
    shards.retain(|shard| !job.shards[shard - 1].is_empty());
    let submitted = watch.submit(1, &shards).await;
    if submitted.is_err() {
        // No task ran, so it holds no log that anybody would want.
        let _ = fs::remove_dir_all(folder);
    }
    submitted
}

/// What became of a shard that left cells unbuilt, worded to follow its name.
fn fate_of(shard: usize, lost: &BTreeMap<usize, String>, stopped: Option<&str>) -> String {
    match (lost.get(&shard), stopped) {
        (Some(fate), _) => fate.clone(),
        (None, Some(reason)) => format!("was cancelled, because {reason}"),
        (None, None) => "did not finish".into(),
    }
}

fn age_of(entry: &fs::DirEntry) -> Option<Duration> {
    entry.metadata().ok()?.modified().ok()?.elapsed().ok()
}
