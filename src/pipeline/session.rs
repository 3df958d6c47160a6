//! Runs the commands for one unit or target, and keeps their log.

use std::{collections::VecDeque, fmt::Display, sync::Arc, time::Duration};

use super::{Farm, Toolchain, ToolchainError};
use crate::{
    engine::{self, ExecTarget},
    facts::{Evidence, Failure},
    model::{Digest, Files, Footprint, Outcome, Role, Step, StepLog, StepResult},
    toolchain::{Command, FollowUp, SmokeTest, messages},
};

/// How much of a step's output is stored.
const LOGGED_BYTES: usize = 16 << 10;

/// Why a cell ends without an observation.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Halt {
    #[error("{0}")]
    Unsupported(String),
    #[error("{0}")]
    Indeterminate(String),
}

impl Halt {
    pub fn indeterminate(cause: impl Display) -> Self {
        Self::Indeterminate(cause.to_string())
    }
}

impl From<engine::Error> for Halt {
    fn from(error: engine::Error) -> Self {
        Self::indeterminate(error)
    }
}

impl From<ToolchainError> for Halt {
    fn from(error: ToolchainError) -> Self {
        Self::indeterminate(error)
    }
}

/// Why a build that only serves a question gave no answer.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Setback {
    /// The farm is sound, and what was tried does not work, for this reason.
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Halted(#[from] Halt),
}

pub struct Session<'a> {
    pub farm: &'a Farm,
    pub toolchain: &'a Toolchain,
    subject: String,
    pub log: Vec<StepLog>,
    /// False once a result might not repeat.
    pub cacheable: bool,
    /// Under which the cache has its steps.
    pub keys: Vec<Digest>,
    /// Of all its steps.
    pub footprint: Footprint,
}

/// What went wrong in a step, if anything did. Trouble with the farm is an error.
pub fn failure(command: &Command, result: &StepResult) -> Result<Option<Failure>, Halt> {
    if result.succeeded() {
        return Ok(messages::failure_despite_success(command, result));
    }
    let output = messages::of_step(command, result);
    let failure = messages::read_failure(command.role, result.status, &output);
    if failure.outcome == Outcome::Indeterminate {
        return Err(Halt::Indeterminate(failure.reason));
    }
    Ok(Some(failure))
}

pub(super) fn require_success(command: &Command, result: &StepResult) -> Result<(), Setback> {
    match failure(command, result)? {
        Some(failure) => Err(Setback::Failed(failure.reason)),
        None => Ok(()),
    }
}

impl Farm {
    pub(super) async fn step(
        &self,
        site: &ExecTarget,
        step: &Step,
    ) -> Result<Arc<StepResult>, engine::Error> {
        if self.options.fresh {
            return self.engine.run_fresh(site, step).await;
        }
        self.engine.run(site, step).await
    }

    /// What an earlier run cached under `key`, unless the user wants everything built again.
    pub(super) fn recall(&self, key: Digest) -> Option<Vec<u8>> {
        if self.options.fresh {
            return None;
        }
        self.engine.cache_get(key)
    }
}

impl<'a> Session<'a> {
    /// `subject` is the unit or target.
    pub fn new(farm: &'a Farm, toolchain: &'a Toolchain, subject: &str) -> Self {
        Self {
            farm,
            toolchain,
            subject: subject.into(),
            log: Vec::new(),
            cacheable: true,
            keys: Vec::new(),
            footprint: Footprint::default(),
        }
    }

    /// Runs a command and logs it.
    pub async fn run(
        &mut self,
        command: &Command,
        inputs: &Files,
    ) -> Result<Arc<StepResult>, Halt> {
        let result = self.run_unlogged(command, inputs).await?;
        self.log.push(StepLog {
            role: command.role,
            subject: self.subject.clone(),
            toolchain: self.toolchain.name.clone(),
            driver: command.driver,
            argv: command.argv.clone(),
            evidence_flags: command.evidence_flags.clone(),
            env: command.env.clone(),
            status: result.status,
            output: logged_output(command, &result),
            callers: Vec::new(),
        });
        Ok(result)
    }

    pub async fn run_unlogged(
        &mut self,
        command: &Command,
        inputs: &Files,
    ) -> Result<Arc<StepResult>, Halt> {
        let step = command.step(inputs.clone(), self.time_limit(command));
        self.keys
            .push(self.farm.engine.cache_key(&self.toolchain.site, &step));
        let result = self.farm.step(&self.toolchain.site, &step).await?;
        self.footprint.add(&result.footprint);
        if !self.toolchain.site.would_repeat(&result) {
            self.cacheable = false;
        }
        Ok(result)
    }

    /// Runs the commands in order and unlogged, and adds what each writes to `files`. Gives the last result.
    pub(super) async fn run_all(
        &mut self,
        commands: &[Command],
        files: &mut Files,
    ) -> Result<Option<Arc<StepResult>>, Setback> {
        let mut last = None;
        for command in commands {
            let result = self.run_unlogged(command, files).await?;
            require_success(command, &result)?;
            files.extend(result.files.clone());
            last = Some(result);
        }
        Ok(last)
    }

    /// Runs a command that reads files where they lie. Which they are is known only afterwards, so its
    /// result is not cached.
    pub(super) async fn run_uncached(
        &mut self,
        command: &Command,
    ) -> Result<Arc<StepResult>, Halt> {
        let step = command.step(Files::new(), self.time_limit(command));
        let engine = &self.farm.engine;
        let result = engine.run_uncached(&self.toolchain.site, &step).await?;
        self.footprint.add(&result.footprint);
        Ok(result)
    }

    /// Puts a compiler's questions in order, each followed by those that its answer raises.
    ///
    /// One that fails leaves a gap, unless it fails as the compile itself did, which is `foreseen`.
    pub(super) async fn follow_up(
        &mut self,
        questions: Vec<FollowUp<'_>>,
        files: &Files,
        foreseen: Option<Outcome>,
        evidence: &mut Evidence,
    ) -> Result<(), Halt> {
        let mut waiting = VecDeque::from(questions);
        while let Some(question) = waiting.pop_front() {
            let result = match &question.own_inputs {
                Some(inputs) => self.run_unlogged(&question.command, inputs).await?,
                None => self.run(&question.command, files).await?,
            };
            if !result.succeeded() {
                let output = messages::of_step(&question.command, &result);
                let failure = messages::read_failure(Role::Compile, result.status, &output);
                if Some(failure.outcome) != foreseen {
                    let why = format!("an evidence step failed: {}", failure.reason);
                    evidence.fail(question.check, why);
                }
            }
            for raised in question.read(&result, evidence).into_iter().rev() {
                waiting.push_front(raised);
            }
        }
        Ok(())
    }

    /// Ends the cell as unsupported if even an empty program cannot be built this way.
    pub async fn run_smoke_test(&mut self, smoke_test: Option<&SmokeTest>) -> Result<(), Halt> {
        let Some(smoke_test) = smoke_test else {
            return Ok(());
        };
        let mut files = smoke_test.files.clone();
        for command in &smoke_test.commands {
            let result = self.run_unlogged(command, &files).await?;
            match failure(command, &result)? {
                Some(failure) if failure.outcome == Outcome::Timeout => break,
                Some(failure) => {
                    self.check_host_compiler(smoke_test).await?;
                    return Err(Halt::Unsupported(format!(
                        "even an empty program fails to build this way: {}",
                        failure.reason
                    )));
                }
                None => files.extend(result.files.clone()),
            }
        }
        Ok(())
    }

    /// A compiler on this machine that fails with no flags at all is broken, as when its licence server is away.
    async fn check_host_compiler(&mut self, smoke_test: &SmokeTest) -> Result<(), Halt> {
        if self.toolchain.site != ExecTarget::Host {
            return Ok(());
        }
        let (command, files) = smoke_test.barest();
        let result = self.run_unlogged(&command, &files).await?;
        match failure(&command, &result)? {
            Some(failure) => Err(Halt::Indeterminate(format!(
                "the compiler fails even on an empty program with no flags: {}",
                failure.reason
            ))),
            None => Ok(()),
        }
    }

    fn time_limit(&self, command: &Command) -> Duration {
        let limits = &self.farm.matrix.limits;
        if command.role == Role::Run {
            limits.run_time
        } else {
            limits.build_time
        }
    }
}

fn logged_output(command: &Command, result: &StepResult) -> String {
    // What an evidence step prints is data, unless it failed.
    if command.role == Role::Evidence && result.succeeded() {
        return String::new();
    }
    shortened(messages::of_step(command, result))
}

/// Keeps the start and the end of a long text.
pub(super) fn shortened(text: String) -> String {
    if text.len() <= LOGGED_BYTES {
        return text;
    }
    let head = next_boundary(&text, LOGGED_BYTES / 2);
    let tail = next_boundary(&text, text.len() - LOGGED_BYTES / 2);
    let left_out = tail - head;
    format!(
        "{}\n[{left_out} bytes left out]\n{}",
        &text[..head],
        &text[tail..]
    )
}

fn next_boundary(text: &str, from: usize) -> usize {
    (from..text.len())
        .find(|at| text.is_char_boundary(*at))
        .unwrap_or(text.len())
}
