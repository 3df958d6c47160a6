//! Runs the commands for one unit or target, and keeps their log.

use std::sync::Arc;

use super::{Farm, Toolchain};
use crate::{
    binary::llvm::ir::Ir,
    engine::ExecTarget,
    facts::Failure,
    input::case::SmokeTest,
    model::{Blob, Files, Outcome, Role, Status, Step, StepLog, StepResult},
    toolchain::{Command, clang::remarks::without_remarks, files, flags},
};

/// Why a cell ends without an observation.
#[derive(Clone, Debug)]
pub enum Halt {
    Unsupported(String),
    Indeterminate(String),
}

pub struct Session<'a> {
    pub farm: &'a Farm,
    pub toolchain: &'a Toolchain,
    subject: String,
    pub log: Vec<StepLog>,
    /// False once a result might not repeat.
    pub cacheable: bool,
}

/// How much of a step's output is stored.
const LOGGED_BYTES: usize = 16 << 10;

/// Standard output, then standard error, without the remarks that linkfarm asked for.
fn messages(command: &Command, result: &StepResult) -> String {
    let text = result.stdout.text() + result.stderr.text();
    if command
        .evidence_flags
        .iter()
        .any(|flag| flag.starts_with("-Rpass"))
    {
        without_remarks(&text)
    } else {
        text.into()
    }
}

fn shortened(text: String) -> String {
    if text.len() <= LOGGED_BYTES {
        return text;
    }
    let boundary = |at: usize| {
        (at..text.len())
            .find(|at| text.is_char_boundary(*at))
            .unwrap_or(text.len())
    };
    let (head, tail) = (
        boundary(LOGGED_BYTES / 2),
        boundary(text.len() - LOGGED_BYTES / 2),
    );
    format!(
        "{}\n[{} bytes left out]\n{}",
        &text[..head],
        tail - head,
        &text[tail..]
    )
}

/// What went wrong in a step, if anything did. Trouble with the farm is an error.
pub fn failure(command: &Command, result: &StepResult) -> Result<Option<Failure>, Halt> {
    match (!result.succeeded())
        .then(|| Failure::read(command.role, result.status, &messages(command, result)))
    {
        Some(failure) if failure.outcome == Outcome::Indeterminate => {
            Err(Halt::Indeterminate(failure.reason))
        }
        failure => Ok(failure),
    }
}

impl Farm {
    /// `fresh` passes over the cache even if the farm uses it.
    pub(super) async fn step(
        &self,
        site: &ExecTarget,
        step: &Step,
        fresh: bool,
    ) -> Result<Arc<StepResult>, String> {
        let result = match fresh || self.options.fresh {
            true => self.engine.run_fresh(site, step).await,
            false => self.engine.run(site, step).await,
        };
        result.map_err(|error| error.to_string())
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
        }
    }

    /// Runs a command and logs it.
    pub async fn run(
        &mut self,
        command: &Command,
        inputs: &Files,
    ) -> Result<Arc<StepResult>, Halt> {
        let result = self.run_unlogged(command, inputs).await?;
        // What an evidence step prints is data, unless it failed.
        let is_data = command.role == Role::Evidence && result.succeeded();
        self.log.push(StepLog {
            role: command.role,
            subject: self.subject.clone(),
            toolchain: self.toolchain.name.clone(),
            driver: command.driver,
            argv: command.argv.clone(),
            evidence_flags: command.evidence_flags.clone(),
            env: command.env.clone(),
            status: result.status,
            output: if is_data {
                String::new()
            } else {
                shortened(messages(command, &result))
            },
        });
        Ok(result)
    }

    pub async fn run_unlogged(
        &mut self,
        command: &Command,
        inputs: &Files,
    ) -> Result<Arc<StepResult>, Halt> {
        let (limits, site) = (&self.farm.matrix.limits, &self.toolchain.site);
        let step = command.step(
            inputs.clone(),
            if command.role == Role::Run {
                limits.run_time
            } else {
                limits.build_time
            },
        );
        // The host's identity covers the compiler's own files, and no others that a flag may name.
        let reads_unknown_files = matches!(site, ExecTarget::Host { .. })
            && command.driver.is_some()
            && !inputs.contains_key(files::STAMP)
            && command
                .argv
                .iter()
                .skip(1)
                .any(|word| flags::reaches_outside(word) && !inputs.contains_key(word));
        let result = self
            .farm
            .step(site, &step, reads_unknown_files)
            .await
            .map_err(Halt::Indeterminate)?;
        self.cacheable &= !reads_unknown_files && result.status != Status::TimedOut;
        Ok(result)
    }

    /// `None` if this toolchain cannot read it.
    pub async fn disassemble(&mut self, bitcode: &Blob) -> Result<Option<Ir>, Halt> {
        let Some(command) = self.toolchain.compiler.disassemble() else {
            return Ok(None);
        };
        let result = self
            .run_unlogged(
                &command,
                &Files::from([(files::BITCODE.into(), bitcode.clone())]),
            )
            .await?;
        Ok(written_ir(&result))
    }

    /// Ends the cell as unsupported if even an empty program cannot be built this way.
    pub async fn run_smoke_test(&mut self, smoke_test: Option<&SmokeTest>) -> Result<(), Halt> {
        let Some(SmokeTest { files, commands }) = smoke_test else {
            return Ok(());
        };
        let mut files = files.clone();
        for command in commands {
            let result = self.run_unlogged(command, &files).await?;
            match failure(command, &result)? {
                Some(failure) if failure.outcome == Outcome::Timeout => break,
                Some(failure) => {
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
}

/// The IR that a step wrote, if it succeeded.
pub fn written_ir(result: &StepResult) -> Option<Ir> {
    Ir::parse(
        result
            .files
            .get(files::IR)
            .filter(|_| result.succeeded())?
            .bytes(),
    )
    .ok()
}

/// The files that a step wrote whose names end like this.
pub fn written<'r>(
    result: &'r StepResult,
    suffix: &'r str,
) -> impl Iterator<Item = (&'r str, &'r Blob)> {
    result
        .files
        .iter()
        .filter(move |(name, _)| name.ends_with(suffix))
        .map(|(name, blob)| (name.as_str(), blob))
}

/// Whether a file that a link-time optimiser wrote is about device code.
pub fn is_for_device(name: &str) -> bool {
    name.contains("amdgcn") || name.contains("gfx")
}
