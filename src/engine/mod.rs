//! Runs steps: files and a command in, files and a status out. It knows no compiler.

mod cache;
mod disk;
mod docker;
mod error;
mod flights;
mod folder;
mod gpu;
mod host;
mod images;
mod infra_failure;
mod profile;
pub mod programs;
mod sighting;
#[cfg(test)]
mod tape;
mod trace;
mod worker;

use std::{
    collections::HashSet,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Instant,
};

use tokio::sync::Semaphore;

#[cfg(test)]
pub use self::tape::{Recording, Tape};
#[cfg(any(test, fuzzing))]
pub use self::worker::reply;
use self::{cache::Cache, disk::Disk, docker::Client, flights::Flights, host::Host, worker::Pool};
pub use self::{
    cache::default_cache_dir,
    docker::{DockerInfo, sweep},
    error::Error,
    images::{Image, OwnImage, can_bootstrap, find_loan},
    trace::serve as serve_as_tracer,
};
use crate::{
    model::{
        Digest, Files, Fingerprint, Footprint, GpuVendor, ImageSettings, Limits, Status, Step,
        StepResult,
    },
    sync::{Once, locked},
};

#[derive(Clone, Debug)]
pub struct Settings {
    /// How many steps run at a time.
    pub jobs: usize,
    pub limits: Limits,
    pub images: ImageSettings,
    pub cache_dir: PathBuf,
    /// The shell's patterns for the programs that a worker keeps loaded between steps.
    pub residents: &'static [&'static str],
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
    /// This machine, with no sandbox. The cache knows what each step looked up here.
    Host,
}

impl ExecTarget {
    /// Whether a step that ended like this here would do so again.
    pub fn would_repeat(&self, result: &StepResult) -> bool {
        match (self, result.status) {
            // On a machine that is less busy, the step may end in time.
            (_, Status::TimedOut) => false,
            // Outside a sandbox a tool can fail for any reason, in words that nobody has listed.
            (Self::Host, Status::Exit(code)) => code == 0,
            (Self::Image { .. }, Status::Exit(_)) => true,
        }
    }
}

type Answer = Result<Arc<StepResult>, Error>;

/// Which cached results may answer a step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reuse {
    Any,
    /// Only what this engine ran itself.
    OwnOnly,
    /// None, and the result is not cached either.
    Never,
    /// As `Never`, and nobody asks what the step read.
    Unwatched,
}

/// Every future here is safe to drop at any point. A step that is dropped is killed.
pub struct Engine {
    settings: Settings,
    client: Arc<Client>,
    pool: Pool,
    host: Host,
    cache: Arc<Cache>,
    disk: Arc<Disk>,
    /// Fair: steps start in the order in which they were asked for.
    slots: Semaphore,
    flights: Flights<(Digest, Reuse), Answer>,
    ran_here: Mutex<HashSet<Digest>>,
    /// Whether each place has a GPU, once that has been asked.
    gpus: Once<(ExecTarget, GpuVendor), bool>,
    /// One program at a time gets the GPUs, as one may take all their memory.
    gpu_turn: tokio::sync::Mutex<()>,
    #[cfg(test)]
    tape: std::sync::OnceLock<Arc<Tape>>,
}

impl Engine {
    /// Does no I/O. The Docker engine is not contacted until something needs it.
    pub fn new(settings: Settings) -> Self {
        let jobs = settings.jobs.clamp(1, 1 << 16);
        let client = Arc::new(Client::new());
        let limits = &settings.limits;
        let cache = Arc::new(Cache::new(
            settings.cache_dir.join("steps"),
            limits.cache_bytes,
        ));
        let disk = Arc::new(Disk::new(cache.clone()));
        Self {
            pool: Pool::new(client.clone(), &settings, jobs),
            host: Host::new(limits.clone(), disk.clone()),
            cache,
            disk,
            slots: Semaphore::new(jobs),
            flights: Flights::default(),
            ran_here: Mutex::default(),
            gpus: Once::default(),
            gpu_turn: tokio::sync::Mutex::default(),
            #[cfg(test)]
            tape: std::sync::OnceLock::new(),
            client,
            settings,
        }
    }

    pub async fn docker_info(&self) -> Result<DockerInfo, Error> {
        self.client.info().await
    }

    /// The step's result: from the cache, from an equal step in flight, or by running it.
    pub async fn run(&self, target: &ExecTarget, step: &Step) -> Answer {
        self.answer(target, step, Reuse::Any).await
    }

    /// As [`Self::run`], but what another `Engine` cached is ignored and replaced.
    pub async fn run_fresh(&self, target: &ExecTarget, step: &Step) -> Answer {
        self.answer(target, step, Reuse::OwnOnly).await
    }

    /// As [`Self::run`], for a result so large, and wanted so briefly, that it must not crowd the cache.
    pub async fn run_uncached(&self, target: &ExecTarget, step: &Step) -> Answer {
        self.answer(target, step, Reuse::Never).await
    }

    /// As [`Self::run_uncached`], but quicker on the host, where the result's footprint is then untracked.
    pub async fn run_unwatched(&self, target: &ExecTarget, step: &Step) -> Answer {
        self.answer(target, step, Reuse::Unwatched).await
    }

    /// As [`Self::run_unwatched`], for a step whose work is to fill a folder of this machine.
    pub async fn run_writing(&self, target: &ExecTarget, writable: &Path, step: &Step) -> Answer {
        let ExecTarget::Image { id, mounts } = target else {
            return self.run_unwatched(target, step).await;
        };
        folder::check(step)?;
        let _slot = self.slots.acquire().await.map_err(|_| Error::Stopped)?;
        let result = self.pool.run_writing(id, mounts, writable, step).await?;
        match infra_failure::in_result(target, step, &result, &self.settings.limits) {
            Some(error) => Err(error),
            None => Ok(Arc::new(result)),
        }
    }

    /// Runs `argv` on the user's terminal, in a folder at `target` that holds `files`. Gives its exit code.
    pub async fn shell(
        &self,
        target: &ExecTarget,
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
        match target {
            ExecTarget::Image { id, mounts } => {
                worker::interact(&self.client, id, mounts, &self.settings.limits, &step).await
            }
            ExecTarget::Host => self.host.interact(&step).await,
        }
    }

    /// What [`Self::cache_put`] was given under this key, if the cache still has it whole and this machine
    /// still matches its footprint.
    pub fn cache_get(&self, key: Digest) -> Option<Vec<u8>> {
        let note = self.cache_for_notes()?.get_note(key)?;
        let holds = self.disk.matches(&note.footprint);
        holds.then(|| note.stdout.bytes().into())
    }

    /// Keeps a caller's own bytes in the step cache, under the same bound and checksum. `footprint` is that
    /// of the steps which they were made from.
    pub fn cache_put(&self, key: Digest, bytes: &[u8], footprint: Footprint) {
        if let Some(cache) = self.cache_for_notes() {
            cache.put_note(key, bytes, footprint);
        }
    }

    /// Has the steps with these keys run again when they are next asked for.
    pub fn forget(&self, keys: &[Digest]) {
        if let Some(cache) = self.cache_for_notes() {
            keys.iter().for_each(|key| cache.remove(*key));
        }
    }

    /// For a file of this machine that the caller reads itself.
    pub fn footprint_of_file(&self, path: &Path) -> Footprint {
        self.disk.footprint_of_file(path.as_os_str().as_bytes())
    }

    /// Names the contents of the programs, scripts and shared libraries in a footprint.
    pub fn digest_of_programs(&self, footprint: &Footprint) -> Digest {
        self.disk.digest_of_programs(footprint)
    }

    /// Whether steps ran on this machine and none could be watched, so that none was cached.
    pub fn could_not_watch_the_host(&self) -> bool {
        self.host.forbids_watching()
    }

    /// Removes this engine's containers, busy ones too, and trims the cache. No step runs afterwards.
    pub async fn shutdown(&self) {
        self.slots.close();
        self.pool.clear();
        self.client.shutdown().await;
        self.cache.trim_if_grown();
    }

    fn cache_for_notes(&self) -> Option<&Cache> {
        // A caller that recalled its own work would skip the steps that a tape is there for.
        #[cfg(test)]
        if self.tape.get().is_some() {
            return None;
        }
        Some(&self.cache)
    }

    async fn answer(&self, target: &ExecTarget, step: &Step, reuse: Reuse) -> Answer {
        #[cfg(test)]
        if let Some(tape) = self.tape.get() {
            let live = Box::pin(self.share_or_execute(target, step, reuse));
            return tape.step(target, step, live).await;
        }
        self.share_or_execute(target, step, reuse).await
    }

    /// [`Self::execute`] is boxed, because thousands of callers hold this future and few get that far.
    async fn share_or_execute(&self, target: &ExecTarget, step: &Step, reuse: Reuse) -> Answer {
        if step.gpu.is_some() {
            return Box::pin(self.execute_on_gpu(target, step)).await;
        }
        if matches!(reuse, Reuse::Never | Reuse::Unwatched) {
            return Box::pin(self.execute(target, step, reuse))
                .await
                .map(Arc::new);
        }
        let key = self.cache_key(target, step);
        let flight = self.flights.join((key, reuse));
        // If the caller that does the work is dropped, one of those that wait takes over.
        let answer = flight.get_or_init(|| async {
            if let Some(result) = self.recall(key, reuse) {
                return Ok(Arc::new(result));
            }
            let result = Box::pin(self.execute(target, step, reuse)).await?;
            self.remember(key, target, &result);
            Ok(Arc::new(result))
        });
        answer.await.clone()
    }

    async fn execute_on_gpu(&self, target: &ExecTarget, step: &Step) -> Answer {
        let _turn = self.gpu_turn.lock().await;
        let step = gpu::with_choice(step);
        let result = self.execute(target, &step, Reuse::Unwatched).await?;
        Ok(Arc::new(result))
    }

    fn recall(&self, key: Digest, reuse: Reuse) -> Option<StepResult> {
        let ran_here = locked(&self.ran_here).contains(&key);
        if reuse == Reuse::OwnOnly && !ran_here {
            return None;
        }
        let result = self.cache.get(key)?;
        // An untracked result serves only the run that made it, in which equal steps still run once.
        let is_own_untracked = ran_here && result.footprint.is_untracked;
        (is_own_untracked || self.disk.matches(&result.footprint)).then_some(result)
    }

    fn remember(&self, key: Digest, target: &ExecTarget, result: &StepResult) {
        if target.would_repeat(result) {
            self.cache.put(key, result);
        } else {
            self.cache.remove(key);
        }
        locked(&self.ran_here).insert(key);
    }

    async fn execute(
        &self,
        target: &ExecTarget,
        step: &Step,
        reuse: Reuse,
    ) -> Result<StepResult, Error> {
        folder::check(step)?;
        let _slot = self.slots.acquire().await.map_err(|_| Error::Stopped)?;
        let started = Instant::now();
        let result = match target {
            ExecTarget::Image { id, mounts } => self.pool.run(id, mounts, step).await?,
            ExecTarget::Host if reuse == Reuse::Unwatched => self.host.run_unwatched(step).await?,
            ExecTarget::Host => self.host.run(step).await?,
        };
        profile::note(step, started.elapsed());
        match infra_failure::in_result(target, step, &result, &self.settings.limits) {
            Some(error) => Err(error),
            None => Ok(result),
        }
    }

    /// Names all that a step's result rests on, apart from the step itself and its footprint.
    pub fn surroundings(&self, target: &ExecTarget) -> Fingerprint {
        let mut key = Fingerprint::default();
        match target {
            ExecTarget::Image { id, mounts } => {
                let mounts = mounts
                    .iter()
                    .map(|path| path.as_os_str().as_encoded_bytes());
                key.add(worker::CODE.as_bytes()).add(id).add_all(mounts);
            }
            ExecTarget::Host => {
                key.add(self.host.fingerprint().as_bytes());
            }
        }
        key
    }

    pub fn cache_key(&self, target: &ExecTarget, step: &Step) -> Digest {
        let limits = &self.settings.limits;
        let numbers = [
            limits.memory_bytes,
            limits.processes.into(),
            limits.output_bytes,
            limits.file_bytes,
            step.runs_program.into(),
        ];
        self.surroundings(target)
            .add_all(numbers.map(u64::to_le_bytes))
            .add(step.timeout.as_millis().to_le_bytes())
            .add(step.digest().as_bytes())
            .finish()
    }
}

/// 128 bits, in hexadecimal, that nobody else can guess.
fn nonce() -> String {
    let mut bytes = [0; 16];
    // No hash map could be made without them either, and a guessable stand-in would be unsafe.
    getrandom::fill(&mut bytes).expect("the system supplies random bytes");
    format!("{:032x}", u128::from_le_bytes(bytes))
}
