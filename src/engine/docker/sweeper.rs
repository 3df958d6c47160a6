//! Removes the containers of a linkfarm process that was killed.
//!
//! A running container goes by itself when its connection ends. One that has been created and not yet
//! started would stay for ever, and only another process can see to that.

use std::{io, process::Stdio, time::Duration};

use tokio::process::{Child, Command};

use super::Client;
use crate::engine::Error;

/// A second linkfarm process, which waits for the end of a pipe from this one.
pub struct Sweeper(Option<Child>);

impl Sweeper {
    /// A run does not depend on it, so one that cannot start is no error.
    pub fn start(owner: &str) -> Self {
        // In a unit test this program is the test harness, which has no such command.
        if cfg!(test) {
            return Self(None);
        }
        Self(spawn(owner).ok())
    }

    pub async fn dismiss(self) {
        if let Some(mut child) = self.0 {
            child.kill().await.ok();
        }
    }
}

fn spawn(owner: &str) -> io::Result<Child> {
    Command::new(std::env::current_exe()?)
        .args(["toolchains", "sweep", owner])
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}

/// The sweeper's own side: `linkfarm toolchains sweep OWNER`.
pub async fn sweep(owner: &str) -> Result<(), Error> {
    tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink())
        .await
        .map_err(Error::io("read the pipe"))?;
    let client = Client::new();
    // The engine may still be carrying out the owner's last request.
    for pause in [0, 1, 2] {
        tokio::time::sleep(Duration::from_secs(pause)).await;
        client.remove_containers(owner).await?;
    }
    Ok(())
}
