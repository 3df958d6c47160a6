//! A two-way pipe to a command in a sandbox.

use std::{io, pin::Pin};

use bollard::{container::LogOutput, models::ExecConfig};
use futures_util::TryStreamExt;
use tokio::io::{AsyncBufRead, AsyncWrite};
use tokio_util::io::StreamReader;

use super::{
    sandbox::{Role, Sandbox, TEMP},
    shell::Shell,
};
use crate::{
    engine::{Engine, Error, folder},
    model::{Files, Step},
};

/// The command runs until this is dropped.
pub struct Interactive {
    pub input: Pin<Box<dyn AsyncWrite + Send>>,
    /// Standard output alone. A lost engine looks like its end.
    pub output: Pin<Box<dyn AsyncBufRead + Send>>,
    _sandbox: Sandbox,
}

impl Engine {
    /// Starts `argv` in a folder that holds `files`, with no limit on time.
    pub async fn start_interactive(
        &self,
        image: &str,
        files: Files,
        argv: Vec<String>,
    ) -> Result<Interactive, Error> {
        let limits = &self.settings.limits;
        let step = Step {
            argv,
            inputs: files,
            ..Step::default()
        };
        folder::check(&step)?;
        let sandbox = Sandbox::start(&self.client, image, &[], limits).await?;
        let mut shell = Shell::start(&sandbox, Role::Builder, limits).await?;
        shell.lay_out(&step).await?;
        shell.settle().await?;
        let env = vec![format!("TMPDIR={TEMP}"), format!("HOME={TEMP}")];
        let config = ExecConfig {
            cmd: Some(step.argv),
            env: Some(env),
            ..ExecConfig::default()
        };
        let (_, streams) = sandbox.exec(Role::Builder, config).await?;
        let stdout = streams
            .output
            .map_err(io::Error::other)
            .map_ok(|chunk| match chunk {
                LogOutput::StdErr { .. } => bytes::Bytes::new(),
                other => other.into_bytes(),
            });
        Ok(Interactive {
            input: streams.input,
            output: Box::pin(StreamReader::new(stdout)),
            _sandbox: sandbox,
        })
    }
}
