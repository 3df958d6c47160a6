//! The conversation with one long-lived shell in a sandbox.

use std::{collections::HashMap, time::Duration};

use bollard::{
    container::{AttachContainerResults, LogOutput},
    models::ExecConfig,
};
use futures_util::StreamExt;
use tokio::{
    io::AsyncWriteExt,
    time::{Instant, timeout},
};

use super::{
    SCRIPT, reply,
    reply::{Parts, Reply},
    request, resident,
    sandbox::{KEPT, Role, Sandbox, TEMP},
};
use crate::{
    engine::{Error, folder, infra_failure::SIGKILL, nonce},
    model::{Blob, Digest, Files, Limits, Status, Step, StepResult},
};

/// How long a worker may be silent when it is not running a command.
const PATIENCE: Duration = Duration::from_secs(60);

/// A process whose program its user may not read cannot be traced, nor its streams opened through `/proc`.
const UNTRACEABLE: &str = "sh=/linkfarm/tmp/sh; cat /proc/$$/exe >$sh && chmod 100 $sh && exec $sh";

/// The command may have stopped the shell, whose id is `$1`.
const KILL_OTHERS: &str = r#"cd /proc && for pid in [0-9]*; do
    [ "$pid" = $$ ] || [ "$pid" = "$1" ] || [ "$pid" = 1 ] || kill -s KILL "$pid" 2>/dev/null
done; kill -s CONT "$1""#;

pub struct Shell {
    /// Inside the sandbox.
    pid: String,
    streams: AttachContainerResults,
    limits: Limits,
    scratch: Vec<&'static str>,
    /// Commands that go out with the next request. Over TCP a second small write would wait for the first.
    unsent: String,
    /// As they were before any step.
    surroundings: Vec<u8>,
    /// The size of each kept file that it holds.
    kept: HashMap<Digest, u64>,
    pub steps_run: usize,
}

/// One request's share of the two streams.
struct Exchange {
    stdout: Parts,
    stderr: Parts,
}

fn lost(cause: impl ToString) -> Error {
    Error::WorkerLost(cause.to_string())
}

impl Shell {
    pub async fn start(sandbox: &Sandbox, role: Role, limits: &Limits) -> Result<Self, Error> {
        let (command, preparation): (&[&str], _) = match role {
            Role::Builder => (&["sh"], "use_huge_pages\n"),
            Role::Runner => (&["sh", "-c", UNTRACEABLE], ""),
        };
        let config = ExecConfig {
            cmd: Some(command.iter().map(|word| word.to_string()).collect()),
            ..ExecConfig::default()
        };
        let (_, streams) = sandbox.exec(role, config).await?;
        let mut shell = Self {
            pid: String::new(),
            streams,
            limits: limits.clone(),
            scratch: sandbox.scratch(role),
            unsent: [SCRIPT, preparation].concat(),
            kept: HashMap::new(),
            surroundings: Vec::new(),
            steps_run: 0,
        };
        let mut exchange = shell
            .send(&format!(
                "clear {TEMP}; mark; echo $$; surroundings; mark\n"
            ))
            .await?;
        shell.await_marks(&mut exchange, 2).await?;
        let mut lines = exchange.stdout.output().splitn(2, |byte| *byte == b'\n');
        shell.pid = String::from_utf8_lossy(lines.next().unwrap_or_default()).into();
        shell.surroundings = lines.next().unwrap_or_default().into();
        Ok(shell)
    }

    /// Has the programs that match `patterns` kept resident, from the next request on.
    pub fn keep_resident(&mut self, patterns: &[&str]) {
        self.unsent += &resident::commands(patterns, &self.scratch);
    }

    /// Puts the step's files into the working folder, by the time that the next request is answered.
    pub async fn lay_out(&mut self, step: &Step) -> Result<(), Error> {
        self.unsent += &request::folders(step);
        for (place, blob) in request::large_inputs(step) {
            self.upload(&place, blob).await?;
        }
        self.keep(&step.kept).await?;
        self.unsent += &request::small_inputs(step);
        Ok(())
    }

    /// Gives the step's result, and whether the sandbox is as it was before and so fit for another step.
    pub async fn run(
        &mut self,
        sandbox: &Sandbox,
        step: &Step,
    ) -> Result<(StepResult, bool), Error> {
        self.steps_run += 1;
        self.lay_out(step).await?;
        let mut exchange = self
            .send(&request::run(step, &self.limits, &self.scratch))
            .await?;
        self.await_marks(&mut exchange, 1).await?;
        let in_time = self.await_end(&mut exchange, step.timeout).await?;
        if !in_time {
            self.kill_command(sandbox, Role::of(step)).await?;
        }
        // Silence may also be a stalled connection, or linkfarm itself may have been suspended.
        // So only the shell's own reply can tell that the command was still running.
        let mut reply = self.await_reply(&mut exchange).await?;
        let streams = [exchange.stdout.output(), exchange.stderr.output()];
        let limit = self.limits.output_bytes;
        if !in_time && reply.status == SIGKILL {
            let result = folder::result(Status::TimedOut, streams, Files::new(), limit);
            return Ok((result, false));
        }
        let counters = reply.counters;
        // A sandbox is used again only while its counters are zero, so whatever they count was this step.
        if counters.memory_kills > 0 {
            return Err(Error::OutOfMemory(self.limits.memory_bytes));
        }
        if counters.refused_forks > 0 && reply.status != 0 {
            return Err(Error::TooManyProcesses(self.limits.processes));
        }
        reply
            .files
            .retain(|path, _| folder::is_wanted(&step.outputs, path));
        let is_unchanged = !step.runs_program || reply.surroundings == self.surroundings;
        let is_reusable = in_time && is_unchanged && counters.refused_forks == 0;
        let result = folder::result(Status::Exit(reply.status), streams, reply.files, limit);
        Ok((result, is_reusable))
    }

    /// Whether the command ends within `limit`.
    async fn await_end(&mut self, exchange: &mut Exchange, limit: Duration) -> Result<bool, Error> {
        let started = Instant::now();
        // A command that prints without end always has more to read, so the clock is asked each time.
        while exchange.stdout.marks() == 1 {
            let Some(left) = limit.checked_sub(started.elapsed()) else {
                break;
            };
            timeout(left, self.read(exchange)).await.unwrap_or(Ok(()))?;
        }
        Ok(exchange.stdout.marks() > 1)
    }

    /// Kills every process of the shell's user but the shell, which then replies.
    async fn kill_command(&mut self, sandbox: &Sandbox, role: Role) -> Result<(), Error> {
        let config = ExecConfig {
            cmd: Some(
                ["sh", "-c", KILL_OTHERS, "sh", &self.pid]
                    .map(String::from)
                    .into(),
            ),
            ..ExecConfig::default()
        };
        let (_, mut streams) = sandbox.exec(role, config).await?;
        let ended = async { while let Some(Ok(_)) = streams.output.next().await {} };
        timeout(PATIENCE, ended)
            .await
            .map_err(|_| lost("it stopped answering"))
    }

    /// Waits until all that was asked for is done.
    pub async fn settle(&mut self) -> Result<(), Error> {
        let mut exchange = self.send("mark\n").await?;
        self.await_marks(&mut exchange, 1).await
    }

    pub fn holds(&self, kept: &Files) -> bool {
        kept.values()
            .all(|blob| self.kept.contains_key(&blob.digest()))
    }

    async fn keep(&mut self, files: &Files) -> Result<(), Error> {
        if self.holds(files) {
            return Ok(());
        }
        // They are held in memory, which counts against every step's limit.
        if self.kept.is_empty() || self.kept.values().sum::<u64>() > self.limits.memory_bytes / 8 {
            self.kept.clear();
            self.unsent += &format!("rm -rf {KEPT} && mkdir -m 700 {KEPT} || exit\n");
        }
        let time = jiff::Timestamp::constant(folder::KEPT_TIME as i64, 0)
            .strftime("%Y%m%d%H%M")
            .to_string();
        for blob in files.values() {
            if self.kept.contains_key(&blob.digest()) {
                continue;
            }
            self.kept.insert(blob.digest(), blob.bytes().len() as u64);
            let path = request::kept_path(blob);
            self.upload(&path, blob).await?;
            self.unsent += &format!("TZ=UTC0 touch -t {time} {path} && chmod 400 {path} || exit\n");
        }
        Ok(())
    }

    /// The shell and `head` both read ahead, so each must have finished before the other's bytes are sent.
    async fn upload(&mut self, place: &str, blob: &Blob) -> Result<(), Error> {
        let command = format!(
            "mark; head -c {} >{place} || exit; mark\n",
            blob.bytes().len()
        );
        let mut exchange = self.send(&command).await?;
        self.await_marks(&mut exchange, 1).await?;
        self.write(blob.bytes()).await?;
        self.await_marks(&mut exchange, 2).await
    }

    async fn send(&mut self, commands: &str) -> Result<Exchange, Error> {
        let mark = nonce();
        let script = format!(
            "{}mark={mark}\n{commands}",
            std::mem::take(&mut self.unsent)
        );
        self.write(script.as_bytes()).await?;
        let room = self.limits.file_bytes.saturating_mul(2).max(1 << 20);
        Ok(Exchange {
            stdout: Parts::new(&mark, self.limits.output_bytes, room),
            stderr: Parts::new(&mark, self.limits.output_bytes, room),
        })
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let input = &mut self.streams.input;
        for chunk in bytes.chunks(1 << 20) {
            let written = timeout(PATIENCE, async {
                input.write_all(chunk).await.and(input.flush().await)
            });
            written
                .await
                .map_err(|_| lost("it stopped reading"))?
                .map_err(lost)?;
        }
        Ok(())
    }

    async fn await_marks(&mut self, exchange: &mut Exchange, marks: usize) -> Result<(), Error> {
        while exchange.stdout.marks() < marks || exchange.stderr.marks() < marks {
            self.read_soon(exchange).await?;
        }
        Ok(())
    }

    async fn await_reply(&mut self, exchange: &mut Exchange) -> Result<Reply, Error> {
        loop {
            match reply::read(&mut exchange.stdout, &exchange.stderr).map_err(lost)? {
                Some(reply) => return Ok(reply),
                None => self.read_soon(exchange).await?,
            }
        }
    }

    async fn read_soon(&mut self, exchange: &mut Exchange) -> Result<(), Error> {
        timeout(PATIENCE, self.read(exchange))
            .await
            .map_err(|_| lost("it stopped answering"))?
    }

    async fn read(&mut self, exchange: &mut Exchange) -> Result<(), Error> {
        match self.streams.output.next().await.transpose().map_err(lost)? {
            Some(LogOutput::StdOut { message }) => exchange.stdout.feed(&message).map_err(lost),
            Some(LogOutput::StdErr { message }) => exchange.stderr.feed(&message).map_err(lost),
            _ => {
                let complaint = String::from_utf8_lossy(exchange.stderr.remainder());
                let line = complaint.lines().next().unwrap_or("its connection ended");
                Err(lost(format!("{line:.200}")))
            }
        }
    }
}
