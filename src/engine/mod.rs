//! Runs steps: files and a command in, files and a status out. It knows no compiler.

mod cache;
mod docker;
mod error;
mod folder;
mod host;
mod images;
mod infra_failure;
mod profile;
mod worker;

use std::{
    collections::{HashMap, HashSet},
    env,
    path::PathBuf,
    sync::{Arc, Mutex, Weak},
    time::Instant,
};

use tokio::sync::{OnceCell, Semaphore};

use self::{cache::Cache, docker::Client, host::Host, worker::Pool};
pub use self::{
    docker::{DockerInfo, sweep},
    error::Error,
    images::{Image, OwnImage, can_bootstrap},
};
use crate::{
    model::{Digest, Files, Fingerprint, ImageSettings, Limits, Status, Step, StepResult},
    sync::locked,
};

#[derive(Clone, Debug)]
pub struct Settings {
    /// How many steps run at a time.
    pub jobs: usize,
    pub limits: Limits,
    pub images: ImageSettings,
    pub cache_dir: PathBuf,
}

/// `LINKFARM_CACHE_DIR`, else `linkfarm` in the user's cache folder.
pub fn default_cache_dir() -> PathBuf {
    let variable = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    variable("LINKFARM_CACHE_DIR").unwrap_or_else(|| {
        let home = || Some(env::home_dir()?.join(".cache"));
        let caches = variable("XDG_CACHE_HOME")
            .filter(|path| path.is_absolute())
            .or_else(home);
        caches.unwrap_or_else(|| ".cache".into()).join("linkfarm")
    })
}

/// Where a step runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExecTarget {
    Image {
        id: String,
        /// Folders of the engine's machine, read-only at their own path. The cache knows their names and
        /// not what they hold, so a step that reads them must carry a digest of what it reads.
        mounts: Vec<PathBuf>,
    },
    /// This machine, with no sandbox. `identity` must change whenever the compiler does.
    Host { identity: String },
}

type Answer = Result<Arc<StepResult>, Error>;

/// Whether a step may be answered from what earlier engines cached.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reuse {
    Any,
    OwnOnly,
}

type InFlight = HashMap<(Digest, Reuse), Weak<OnceCell<Answer>>>;

/// Every future here is safe to drop at any point. A step that is dropped is killed.
pub struct Engine {
    settings: Settings,
    client: Arc<Client>,
    pool: Pool,
    host: Host,
    cache: Cache,
    /// Fair: steps start in the order in which they were asked for.
    slots: Semaphore,
    in_flight: Mutex<InFlight>,
    ran_here: Mutex<HashSet<Digest>>,
}

impl Engine {
    /// Does no I/O. The Docker engine is not contacted until something needs it.
    pub fn new(settings: Settings) -> Self {
        let jobs = settings.jobs.clamp(1, 1 << 16);
        let client = Arc::new(Client::new());
        Self {
            pool: Pool::new(client.clone(), settings.limits.clone(), jobs),
            host: Host::new(settings.limits.clone()),
            cache: Cache::new(
                settings.cache_dir.join("steps"),
                settings.limits.cache_bytes,
            ),
            slots: Semaphore::new(jobs),
            in_flight: Mutex::default(),
            ran_here: Mutex::default(),
            client,
            settings,
        }
    }

    pub async fn docker_info(&self) -> Result<DockerInfo, Error> {
        self.client.info().await
    }

    /// The step's result: from the cache, from an equal step in flight, or by running it.
    pub async fn run(&self, site: &ExecTarget, step: &Step) -> Answer {
        self.answer(site, step, Reuse::Any).await
    }

    /// As [`Self::run`], but what another `Engine` cached is ignored and replaced.
    pub async fn run_fresh(&self, site: &ExecTarget, step: &Step) -> Answer {
        self.answer(site, step, Reuse::OwnOnly).await
    }

    /// As [`Self::run`], for a result so large, and wanted so briefly, that it must not crowd the cache.
    pub async fn run_uncached(&self, site: &ExecTarget, step: &Step) -> Answer {
        let result = Box::pin(self.execute(site, step)).await?;
        Ok(Arc::new(result))
    }

    /// Runs `argv` on the user's terminal, in a folder at `site` that holds `files`. Gives its exit code.
    pub async fn shell(
        &self,
        site: &ExecTarget,
        files: &Files,
        env: &[(String, String)],
        argv: &[String],
    ) -> Result<i32, Error> {
        let step = Step {
            argv: argv.into(),
            env: env.into(),
            inputs: files.clone(),
            ..Step::default()
        };
        folder::check(&step)?;
        match site {
            ExecTarget::Image { id, mounts } => {
                worker::interact(&self.client, id, mounts, &self.settings.limits, &step).await
            }
            ExecTarget::Host { .. } => self.host.interact(&step).await,
        }
    }

    /// What [`Self::cache_put`] was given under this key, if the cache still has it whole.
    pub fn cache_get(&self, key: Digest) -> Option<Vec<u8>> {
        Some(self.cache.get(note_key(key))?.stdout.bytes().into())
    }

    /// Keeps a caller's own bytes in the step cache, under the same bound and checksum.
    pub fn cache_put(&self, key: Digest, bytes: &[u8]) {
        self.cache.put(
            note_key(key),
            &folder::result(Status::Exit(0), [bytes, &[]], Files::new(), u64::MAX),
        );
    }

    /// Removes this engine's containers, busy ones too, and trims the cache. No step runs afterwards.
    pub async fn shutdown(&self) {
        self.slots.close();
        self.pool.clear();
        self.client.shutdown().await;
        self.cache.trim_if_grown();
    }

    async fn answer(&self, site: &ExecTarget, step: &Step, reuse: Reuse) -> Answer {
        let key = self.key(site, step);
        let flight = {
            let mut in_flight = locked(&self.in_flight);
            if in_flight.len() == in_flight.capacity() {
                in_flight.retain(|_, flight| flight.strong_count() > 0);
                let live = in_flight.len();
                in_flight.reserve(live);
            }
            let entry = in_flight.entry((key, reuse)).or_default();
            let flight = entry.upgrade().unwrap_or_default();
            *entry = Arc::downgrade(&flight);
            flight
        };
        // If the caller that does the work is dropped, one of those that wait takes over.
        let answer = flight.get_or_init(|| async {
            let reusable = reuse == Reuse::Any || locked(&self.ran_here).contains(&key);
            if let Some(result) = reusable.then(|| self.cache.get(key)).flatten() {
                return Ok(Arc::new(result));
            }
            // Boxed, because thousands of callers hold this future and few of them get here.
            let result = Box::pin(self.execute(site, step)).await?;
            match result.status {
                Status::Exit(_) => self.cache.put(key, &result),
                Status::TimedOut => self.cache.remove(key),
            }
            locked(&self.ran_here).insert(key);
            Ok(Arc::new(result))
        });
        answer.await.clone()
    }

    async fn execute(&self, site: &ExecTarget, step: &Step) -> Result<StepResult, Error> {
        folder::check(step)?;
        let _slot = self.slots.acquire().await.map_err(|_| Error::Stopped)?;
        let started = Instant::now();
        let result = match site {
            ExecTarget::Image { id, mounts } => self.pool.run(id, mounts, step).await?,
            ExecTarget::Host { .. } => self.host.run(step).await?,
        };
        profile::note(step, started.elapsed());
        let is_shielded = step.runs_program && matches!(site, ExecTarget::Image { .. });
        infra_failure::in_result(&result, &self.settings.limits, is_shielded)
            .map_or(Ok(result), Err)
    }

    fn key(&self, site: &ExecTarget, step: &Step) -> Digest {
        let Limits {
            memory_bytes,
            processes,
            output_bytes,
            file_bytes,
            ..
        } = self.settings.limits;
        let mut key = Fingerprint::default();
        match site {
            ExecTarget::Image { id, mounts } => key.add(worker::SCRIPT).add(id).add_all(
                mounts
                    .iter()
                    .map(|path| path.as_os_str().as_encoded_bytes()),
            ),
            ExecTarget::Host { identity } => {
                key.add(self.host.fingerprint().as_bytes()).add(identity)
            }
        };
        let numbers = [
            memory_bytes,
            processes.into(),
            output_bytes,
            file_bytes,
            step.runs_program.into(),
        ];
        key.add_all(numbers.map(u64::to_le_bytes))
            .add(step.timeout.as_millis().to_le_bytes())
            .add(step.digest().as_bytes())
            .finish()
    }
}

fn note_key(key: Digest) -> Digest {
    Fingerprint::default()
        .add("note")
        .add(key.as_bytes())
        .finish()
}

/// 128 bits, in hexadecimal, that nobody else can guess.
fn nonce() -> String {
    use std::hash::{BuildHasher, RandomState};
    let keys = RandomState::new();
    format!("{:016x}{:016x}", keys.hash_one(0), keys.hash_one(1))
}
