//! A person's terminal, joined to a command in a sandbox.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use bollard::{
    Docker, container::AttachContainerResults, exec::ResizeExecOptions, models::ExecConfig,
};
use futures_util::StreamExt;
use rustix::termios::{self, OptionalActions, Termios};
use tokio::{
    io::AsyncWriteExt,
    signal::unix::{SignalKind, signal},
};

use super::{
    sandbox::{Role, Sandbox, TEMP},
    shell::Shell,
};
use crate::{
    engine::{Error, docker::Client},
    model::{Limits, Step},
};

/// Passes every key on as it is typed, until it is dropped.
struct RawMode(Termios);

impl RawMode {
    fn enter() -> io::Result<Self> {
        let before = termios::tcgetattr(io::stdin())?;
        let mut raw = before.clone();
        raw.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        Ok(Self(before))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        // It fails only when the terminal is gone.
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.0).ok();
    }
}

/// Runs the step's command on standard input and output, with no limit on time. Gives its exit code.
pub async fn interact(
    client: &Arc<Client>,
    image: &str,
    mounts: &[PathBuf],
    limits: &Limits,
    step: &Step,
) -> Result<i32, Error> {
    let sandbox = Sandbox::start(client, image, mounts, limits).await?;
    let mut shell = Shell::start(&sandbox, Role::Builder, limits).await?;
    shell.lay_out(step).await?;
    shell.settle().await?;

    let tty = io::stdin().is_terminal() && io::stdout().is_terminal();
    // An image knows few terminals, and nearly all of today's understand this one.
    let term = if tty { "xterm" } else { "dumb" };
    let usual = [
        ("LC_ALL", "C"),
        ("TMPDIR", TEMP),
        ("HOME", TEMP),
        ("TERM", term),
    ];
    let env = usual.into_iter().chain(
        step.env
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str())),
    );
    let env = env.map(|(name, value)| format!("{name}={value}")).collect();
    let config = ExecConfig {
        cmd: Some(step.argv.clone()),
        env: Some(env),
        tty: Some(tty),
        ..ExecConfig::default()
    };
    let (id, streams) = sandbox.exec(Role::Builder, config).await?;
    let docker = &sandbox.container.docker;
    if let Some(signal) = relay(docker, &id, streams, tty)
        .await
        .map_err(Error::io("use the terminal"))?
    {
        return Ok(128 + signal.as_raw_value());
    }
    // The engine may end the streams a moment before it has the exit code.
    for _ in 0..50 {
        let exec = docker
            .inspect_exec(&id)
            .await
            .map_err(|error| client.error("say how the shell ended", error))?;
        if let (Some(false), Some(code)) = (exec.running, exec.exit_code) {
            return Ok(code.try_into().unwrap_or(i32::MAX));
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Err(Error::WorkerLost("its connection ended".into()))
}

/// Copies both ways until the command ends, or until a signal comes, which it gives.
async fn relay(
    docker: &Docker,
    id: &str,
    streams: AttachContainerResults,
    tty: bool,
) -> io::Result<Option<SignalKind>> {
    let AttachContainerResults {
        mut output,
        mut input,
    } = streams;
    let (mut resized, mut terminated) = (
        signal(SignalKind::window_change())?,
        signal(SignalKind::terminate())?,
    );
    let _raw = tty.then(RawMode::enter).transpose()?;
    let typing = async {
        // A command that has stopped reading may still have more to say.
        tokio::io::copy(&mut tokio::io::stdin(), &mut input)
            .await
            .ok();
        input.shutdown().await.ok();
    };
    let sizing = async {
        while let (true, Ok(size)) = (tty, termios::tcgetwinsize(io::stdout())) {
            docker
                .resize_exec(
                    id,
                    ResizeExecOptions {
                        height: size.ws_row,
                        width: size.ws_col,
                    },
                )
                .await
                .ok();
            resized.recv().await;
        }
    };
    let showing = async {
        let (mut stdout, mut stderr) = (tokio::io::stdout(), tokio::io::stderr());
        while let Some(Ok(chunk)) = output.next().await {
            match chunk {
                bollard::container::LogOutput::StdErr { message } => {
                    stderr.write_all(&message).await?
                }
                other => stdout.write_all(other.as_ref()).await?,
            }
            tokio::try_join!(stdout.flush(), stderr.flush())?;
        }
        Ok(None)
    };
    tokio::select! {
        shown = showing => shown,
        _ = terminated.recv() => Ok(Some(SignalKind::terminate())),
        never = async { tokio::join!(typing, sizing); std::future::pending().await } => never,
    }
}
