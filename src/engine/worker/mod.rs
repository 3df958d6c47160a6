//! Long-lived workers: a sandbox with a shell in it runs one step after another.

mod interactive;
pub mod reply;
mod request;
mod resident;
mod sandbox;
mod shell;
mod terminal;

use std::{
    collections::{HashMap, hash_map::Entry},
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, Mutex},
};

pub use self::terminal::interact;
use self::{
    sandbox::{Role, Sandbox},
    shell::Shell,
};
use super::{Error, Settings, docker::Client};
use crate::{
    model::{Digest, Fingerprint, GpuVendor, Limits, Step, StepResult},
    sync::locked,
};

const SCRIPT: &str = include_str!("worker.sh");

/// Names the code that a worker runs around each step.
pub static CODE: LazyLock<Digest> = LazyLock::new(|| {
    let sources = resident::SOURCES.map(|(_, text)| text);
    Fingerprint::default().add(SCRIPT).add_all(sources).finish()
});

pub struct Pool {
    client: Arc<Client>,
    limits: Limits,
    residents: &'static [&'static str],
    /// The one that has waited longest comes first. A busy worker belongs to its step, and goes with it.
    idle: Mutex<Vec<Worker>>,
    most_idle: usize,
}

struct Worker {
    image: String,
    mounts: Vec<PathBuf>,
    gpu: Option<GpuVendor>,
    sandbox: Sandbox,
    shells: HashMap<Role, Shell>,
}

impl Pool {
    pub fn new(client: Arc<Client>, settings: &Settings, jobs: usize) -> Self {
        // A container takes as long to start as twenty small steps, so each job keeps one for each toolchain.
        Self {
            client,
            limits: settings.limits.clone(),
            residents: settings.residents,
            idle: Mutex::default(),
            most_idle: (jobs * 4).max(24),
        }
    }

    /// A step whose worker is lost gets one more try, on a new worker.
    pub async fn run(
        &self,
        image: &str,
        mounts: &[PathBuf],
        step: &Step,
    ) -> Result<StepResult, Error> {
        let first_try = match self.take_idle(image, mounts, step) {
            Some(worker) => self.run_on(worker, step).await,
            None => self.run_on_new_worker(image, mounts, step).await,
        };
        match first_try {
            Err(Error::WorkerLost(_) | Error::Unreachable { .. } | Error::Refused { .. }) => {
                self.client.await_return().await?;
                self.run_on_new_worker(image, mounts, step).await
            }
            ended => ended,
        }
    }

    /// In a sandbox of its own, since no other step may find a folder that it can change.
    pub async fn run_writing(
        &self,
        image: &str,
        mounts: &[PathBuf],
        folder: &Path,
        step: &Step,
    ) -> Result<StepResult, Error> {
        let limits = &self.limits;
        let sandbox =
            Sandbox::start_with(&self.client, image, mounts, Some(folder), None, limits).await?;
        let mut shell = Shell::start(&sandbox, Role::Builder, limits).await?;
        Ok(shell.run(&sandbox, step).await?.0)
    }

    pub fn clear(&self) {
        locked(&self.idle).clear();
    }

    /// Prefers a worker that has the step's kept files, then one that has its shell, then the last used.
    fn take_idle(&self, image: &str, mounts: &[PathBuf], step: &Step) -> Option<Worker> {
        let mut idle = locked(&self.idle);
        let fit = (0..idle.len()).filter(|&at| {
            idle[at].image == image && idle[at].mounts == mounts && idle[at].gpu == step.gpu
        });
        let best = fit.max_by_key(|&at| {
            let shell = idle[at].shells.get(&Role::of(step));
            shell.map(|shell| shell.holds(&step.kept))
        })?;
        Some(idle.remove(best))
    }

    async fn run_on_new_worker(
        &self,
        image: &str,
        mounts: &[PathBuf],
        step: &Step,
    ) -> Result<StepResult, Error> {
        let worker = Worker {
            sandbox: Sandbox::start_with(&self.client, image, mounts, None, step.gpu, &self.limits)
                .await?,
            gpu: step.gpu,
            image: image.into(),
            mounts: mounts.into(),
            shells: HashMap::new(),
        };
        self.run_on(worker, step).await
    }

    async fn run_on(&self, mut worker: Worker, step: &Step) -> Result<StepResult, Error> {
        let role = Role::of(step);
        let shell = match worker.shells.entry(role) {
            Entry::Occupied(shell) => shell.into_mut(),
            Entry::Vacant(place) => {
                place.insert(Shell::start(&worker.sandbox, role, &self.limits).await?)
            }
        };
        if role == Role::Builder && shell.steps_run == resident::AFTER_STEPS {
            shell.keep_resident(self.residents);
        }
        let (result, reusable) = shell.run(&worker.sandbox, step).await?;
        if reusable {
            let mut idle = locked(&self.idle);
            idle.push(worker);
            if idle.len() > self.most_idle {
                idle.remove(0);
            }
        }
        Ok(result)
    }
}
