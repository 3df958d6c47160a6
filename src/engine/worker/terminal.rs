//! A person's terminal, joined to a command in a sandbox.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use bollard::{
    Docker,
    container::{AttachContainerResults, LogOutput},
    exec::ResizeExecOptions,
    models::ExecConfig,
};
use futures_util::{Stream, StreamExt};
use rustix::termios::{self, OptionalActions, Termios};
use tokio::{
    io::{AsyncWrite, AsyncWriteExt},
    signal::unix::{Signal, SignalKind, signal},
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
    let config = ExecConfig {
        cmd: Some(step.argv.clone()),
        env: Some(environment(step, tty)),
        tty: Some(tty),
        ..ExecConfig::default()
    };
    let (id, streams) = sandbox.exec(Role::Builder, config).await?;
    let docker = &sandbox.container.docker;
    let relayed = relay(docker, &id, streams, tty).await;
    match relayed.map_err(Error::io("use the terminal"))? {
        Some(signal) => Ok(128 + signal.as_raw_value()),
        None => exit_code(client, docker, &id).await,
    }
}

fn environment(step: &Step, tty: bool) -> Vec<String> {
    // An image knows few terminals, and nearly all of today's understand this one.
    let term = if tty { "xterm" } else { "dumb" };
    let mut env = vec![
        "LC_ALL=C".to_owned(),
        format!("TMPDIR={TEMP}"),
        format!("HOME={TEMP}"),
        format!("TERM={term}"),
    ];
    for (name, value) in &step.env {
        env.push(format!("{name}={value}"));
    }
    env
}

async fn exit_code(client: &Client, docker: &Docker, id: &str) -> Result<i32, Error> {
    // The engine may end the streams a moment before it has the exit code.
    for _ in 0..50 {
        let exec = docker.inspect_exec(id).await;
        let exec = exec.map_err(|error| client.error("say how the shell ended", error))?;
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
    let resized = signal(SignalKind::window_change())?;
    let mut terminated = signal(SignalKind::terminate())?;
    let _raw = if tty { Some(RawMode::enter()?) } else { None };
    let serve_input = async {
        let sizing = async {
            if tty {
                follow_window_size(docker, id, resized).await;
            }
        };
        tokio::join!(pass_on_typing(streams.input), sizing);
        // A command that has stopped reading may still have more to say.
        std::future::pending().await
    };
    tokio::select! {
        shown = show_output(streams.output) => shown.map(|()| None),
        _ = terminated.recv() => Ok(Some(SignalKind::terminate())),
        never = serve_input => never,
    }
}

async fn pass_on_typing(mut input: impl AsyncWrite + Unpin) {
    let mut keys = tokio::io::stdin();
    tokio::io::copy(&mut keys, &mut input).await.ok();
    input.shutdown().await.ok();
}

async fn follow_window_size(docker: &Docker, id: &str, mut resized: Signal) {
    while let Ok(size) = termios::tcgetwinsize(io::stdout()) {
        let options = ResizeExecOptions {
            height: size.ws_row,
            width: size.ws_col,
        };
        docker.resize_exec(id, options).await.ok();
        resized.recv().await;
    }
}

async fn show_output<E>(
    mut output: impl Stream<Item = Result<LogOutput, E>> + Unpin,
) -> io::Result<()> {
    let (mut stdout, mut stderr) = (tokio::io::stdout(), tokio::io::stderr());
    while let Some(Ok(chunk)) = output.next().await {
        match chunk {
            LogOutput::StdErr { message } => stderr.write_all(&message).await?,
            other => stdout.write_all(other.as_ref()).await?,
        }
        tokio::try_join!(stdout.flush(), stderr.flush())?;
    }
    Ok(())
}
