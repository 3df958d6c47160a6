//! The conversation with one long-lived shell in a sandbox.

use std::{collections::HashMap, time::Duration};

use bollard::{
    container::{AttachContainerResults, LogOutput},
    models::ExecConfig,
};
use futures_util::StreamExt;
use tokio::{
    io::AsyncWriteExt,
    time::{Instant, timeout, timeout_at},
};

use super::{
    SCRIPT,
    reply::{self, Parts, Reply},
    request,
    sandbox::{KEPT, Role, Sandbox},
};
use crate::{
    engine::{Error, folder, nonce},
    model::{Blob, Digest, Files, Limits, Status, Step, StepResult},
};

/// How long a worker may be silent when it is not running a command.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Shell {
    streams: AttachContainerResults,
    limits: Limits,
    /// The size of each kept file that it holds.
    kept: HashMap<Digest, u64>,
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
        let config = ExecConfig { cmd: Some(vec!["sh".into()]), ..ExecConfig::default() };
        let (_, streams) = sandbox.exec(role, config).await?;
        let mut shell = Self { streams, limits: limits.clone(), kept: HashMap::new() };
        shell.ask(SCRIPT).await?;
        Ok(shell)
    }

    /// Puts the step's files into the working folder.
    pub async fn lay_out(&mut self, step: &Step) -> Result<(), Error> {
        self.write(request::folders(step).as_bytes()).await?;
        for (place, blob) in request::large_inputs(step) {
            self.upload(&place, blob).await?;
        }
        self.keep(&step.kept).await?;
        self.write(request::small_inputs(step).as_bytes()).await
    }

    /// Runs the step in the folder as it was laid out. With no reply it timed out, and is still running.
    pub async fn run(
        &mut self,
        step: &Step,
        scratch: &[&str],
    ) -> Result<(StepResult, Option<reply::Counters>), Error> {
        let mut exchange = self.send(&request::run(step, &self.limits, scratch)).await?;
        self.await_marks(&mut exchange, 1).await?;
        let deadline = Instant::now() + step.timeout.min(Duration::from_secs(1 << 30));
        let mut in_time = true;
        while in_time && exchange.stdout.marks() < 2 {
            // A command that prints without end always has more to read, and so would never time out.
            let read = timeout_at(deadline, self.read(&mut exchange)).await.ok().transpose()?;
            in_time = exchange.stdout.marks() >= 2 || (read.is_some() && Instant::now() < deadline);
        }
        let (status, mut files, counters) = match in_time {
            true => {
                let Reply { status, counters, files } = self.await_reply(&mut exchange).await?;
                (Status::Exit(status), files, Some(counters))
            }
            false => (Status::TimedOut, Files::new(), None),
        };
        files.retain(|path, _| folder::is_wanted(&step.outputs, path));
        let streams = [exchange.stdout.output(), exchange.stderr.output()];
        Ok((folder::result(status, streams, files, self.limits.output_bytes), counters))
    }

    /// Sends commands that print nothing, and waits until they and all before them are done.
    pub async fn ask(&mut self, commands: &str) -> Result<(), Error> {
        let mut exchange = self.send(&format!("{commands}\nmark\n")).await?;
        self.await_marks(&mut exchange, 1).await
    }

    pub fn holds(&self, kept: &Files) -> bool {
        kept.values().all(|blob| self.kept.contains_key(&blob.digest()))
    }

    async fn keep(&mut self, files: &Files) -> Result<(), Error> {
        if self.holds(files) {
            return Ok(());
        }
        // They are held in memory, which counts against every step's limit.
        if self.kept.is_empty() || self.kept.values().sum::<u64>() > self.limits.memory_bytes / 8 {
            self.kept.clear();
            self.write(format!("rm -rf {KEPT} && mkdir -m 700 {KEPT} || exit\n").as_bytes()).await?;
        }
        let time = jiff::Timestamp::constant(folder::KEPT_TIME as i64, 0).strftime("%Y%m%d%H%M").to_string();
        for blob in files.values() {
            if self.kept.insert(blob.digest(), blob.bytes().len() as u64).is_none() {
                let path = request::kept_path(blob);
                self.upload(&path, blob).await?;
                self.ask(&format!("TZ=UTC0 touch -t {time} {path} && chmod 400 {path} || exit")).await?;
            }
        }
        Ok(())
    }

    /// The shell and `head` both read ahead, so each must have finished before the other's bytes are sent.
    async fn upload(&mut self, place: &str, blob: &Blob) -> Result<(), Error> {
        let command = format!("mark; head -c {} >{place} || exit; mark\n", blob.bytes().len());
        let mut exchange = self.send(&command).await?;
        self.await_marks(&mut exchange, 1).await?;
        self.write(blob.bytes()).await?;
        self.await_marks(&mut exchange, 2).await
    }

    async fn send(&mut self, commands: &str) -> Result<Exchange, Error> {
        let mark = nonce();
        self.write(format!("mark={mark}\n{commands}").as_bytes()).await?;
        let parts = || {
            Parts::new(&mark, self.limits.output_bytes, self.limits.file_bytes.saturating_mul(2).max(1 << 20))
        };
        Ok(Exchange { stdout: parts(), stderr: parts() })
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let input = &mut self.streams.input;
        for chunk in bytes.chunks(1 << 20) {
            let written = timeout(PATIENCE, async { input.write_all(chunk).await.and(input.flush().await) });
            written.await.map_err(|_| lost("it stopped reading"))?.map_err(lost)?;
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
        timeout(PATIENCE, self.read(exchange)).await.map_err(|_| lost("it stopped answering"))?
    }

    async fn read(&mut self, exchange: &mut Exchange) -> Result<(), Error> {
        match self.streams.output.next().await.transpose().map_err(lost)? {
            Some(LogOutput::StdOut { message }) => exchange.stdout.feed(&message).map_err(lost),
            Some(LogOutput::StdErr { message }) => exchange.stderr.feed(&message).map_err(lost),
            _ => {
                let complaint = String::from_utf8_lossy(exchange.stderr.remainder());
                Err(lost(format!("{:.200}", complaint.lines().next().unwrap_or("its connection ended"))))
            }
        }
    }
}
