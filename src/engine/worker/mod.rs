//! Long-lived workers: a sandbox with a shell in it runs one step after another.

mod interactive;
mod reply;
mod request;
mod sandbox;
mod shell;
mod terminal;

use std::{
    collections::{HashMap, hash_map::Entry},
    path::PathBuf,
    sync::{Arc, Mutex},
};

pub use self::terminal::interact;
use self::{
    sandbox::{Role, Sandbox},
    shell::Shell,
};
use super::{Error, docker::Client, locked};
use crate::model::{Limits, Step, StepResult};

pub const SCRIPT: &str = include_str!("worker.sh");

pub struct Pool {
    client: Arc<Client>,
    limits: Limits,
    /// The one that has waited longest comes first. A busy worker belongs to its step, and goes with it.
    idle: Mutex<Vec<Worker>>,
    most_idle: usize,
}

struct Worker {
    image: String,
    mounts: Vec<PathBuf>,
    sandbox: Sandbox,
    shells: HashMap<Role, Shell>,
}

impl Pool {
    pub fn new(client: Arc<Client>, limits: Limits, jobs: usize) -> Self {
        // A container takes as long to start as twenty small steps, so each job keeps one for each toolchain.
        Self {
            client,
            limits,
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
        let role = if step.runs_program {
            Role::Runner
        } else {
            Role::Builder
        };
        match self
            .attempt(
                self.take(image, mounts, step, role),
                image,
                mounts,
                step,
                role,
            )
            .await
        {
            Err(Error::WorkerLost(_) | Error::Unreachable { .. } | Error::Refused { .. }) => {
                self.client.await_return().await?;
                self.attempt(None, image, mounts, step, role).await
            }
            ended => ended,
        }
    }

    pub fn clear(&self) {
        locked(&self.idle).clear();
    }

    /// Prefers a worker that already has the shell, or else the one that was used last.
    fn take(&self, image: &str, mounts: &[PathBuf], step: &Step, role: Role) -> Option<Worker> {
        let mut idle = locked(&self.idle);
        let fit = idle
            .iter()
            .enumerate()
            .filter(|(_, worker)| worker.image == image && worker.mounts == mounts);
        let (at, _) = fit.max_by_key(|(_, worker)| {
            worker
                .shells
                .get(&role)
                .map(|shell| shell.holds(&step.kept))
        })?;
        Some(idle.remove(at))
    }

    async fn attempt(
        &self,
        worker: Option<Worker>,
        image: &str,
        mounts: &[PathBuf],
        step: &Step,
        role: Role,
    ) -> Result<StepResult, Error> {
        let mut worker = match worker {
            Some(worker) => worker,
            None => Worker {
                sandbox: Sandbox::start(&self.client, image, mounts, &self.limits).await?,
                image: image.into(),
                mounts: mounts.into(),
                shells: HashMap::new(),
            },
        };
        let shell = match worker.shells.entry(role) {
            Entry::Occupied(shell) => shell.into_mut(),
            Entry::Vacant(place) => {
                place.insert(Shell::start(&worker.sandbox, role, &self.limits).await?)
            }
        };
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
