//! An engine behind ssh, reached as the `docker` command reaches it: one `ssh` for each connection.
//!
//! bollard's own transport accepts unknown host keys, and leaves a master process behind when it is killed.

use std::{
    io,
    path::PathBuf,
    process::Stdio,
    sync::{Arc, Mutex},
};

use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{UnixListener, UnixStream},
    process::Command,
    task::JoinHandle,
};

use crate::{engine::locked, model::text::shell_word};

/// A private socket whose connections come out at the remote engine.
pub struct Tunnel {
    dir: TempDir,
    accepting: JoinHandle<()>,
    complaint: Arc<Mutex<Option<String>>>,
}

impl Tunnel {
    pub fn open(address: &str) -> io::Result<Self> {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let dir = tempfile::Builder::new()
            .prefix("linkfarm-ssh-")
            .permissions(private)
            .tempdir()?;
        let listener = UnixListener::bind(dir.path().join("socket"))?;
        let complaint = Arc::new(Mutex::new(None));
        let (args, last) = (arguments(address), complaint.clone());
        let accepting = tokio::spawn(async move {
            while let Ok((mut stream, _)) = listener.accept().await {
                let (args, last) = (args.clone(), last.clone());
                tokio::spawn(async move {
                    // Noted before the stream closes, so that it is there when the caller fails.
                    let said = carry(&mut stream, &args)
                        .await
                        .unwrap_or_else(|error| Some(format!("ssh: {error}")));
                    *locked(&last) = said;
                });
            }
        });
        Ok(Self {
            dir,
            accepting,
            complaint,
        })
    }

    pub fn socket(&self) -> PathBuf {
        self.dir.path().join("socket")
    }

    /// The last line that `ssh` printed, if its last connection failed.
    pub fn complaint(&self) -> Option<String> {
        locked(&self.complaint).clone()
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

fn arguments(address: &str) -> Vec<String> {
    let (authority, socket) = address.split_once('/').unwrap_or((address, ""));
    let mut args = [
        "-T",
        "-o",
        "BatchMode=yes",
        "-o",
        "ConnectTimeout=15",
        "-o",
        "ServerAliveInterval=15",
    ]
    .map(String::from)
    .to_vec();
    let host = match authority
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
    {
        Some((host, port)) => {
            args.extend(["-p".into(), port.into()]);
            host
        }
        None => authority,
    };
    let socket = if socket.is_empty() {
        String::new()
    } else {
        format!(" --host unix:///{}", shell_word(socket))
    };
    args.extend([
        "--".into(),
        host.replace(['[', ']'], ""),
        format!("docker{socket} system dial-stdio"),
    ]);
    args
}

async fn carry(stream: &mut UnixStream, args: &[String]) -> io::Result<Option<String>> {
    let mut command = Command::new("ssh");
    // In a group of its own, so that Ctrl-C leaves linkfarm the means to remove its containers.
    command
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0);
    let mut ssh = command.kill_on_drop(true).spawn()?;
    let (Some(mut stdin), Some(mut stdout), Some(mut stderr)) =
        (ssh.stdin.take(), ssh.stdout.take(), ssh.stderr.take())
    else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let (mut from, mut to) = stream.split();
    let sending = async move {
        tokio::io::copy(&mut from, &mut stdin).await.ok();
        stdin.shutdown().await.ok();
        drop(stdin);
        std::future::pending().await
    };
    tokio::select! {
        received = tokio::io::copy(&mut stdout, &mut to) => if received.is_err() { return Ok(None) },
        () = sending => {}
    }
    if ssh.wait().await?.success() {
        return Ok(None);
    }
    let mut said = Vec::new();
    stderr.read_to_end(&mut said).await?;
    Ok(String::from_utf8_lossy(&said)
        .lines()
        .last()
        .map(|line| line.trim().to_owned()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_user_port_and_socket_reach_ssh() {
        let args = super::arguments("me@[::1]:2222/run/my engine.sock");
        assert_eq!(
            args[7..],
            [
                "-p",
                "2222",
                "--",
                "me@::1",
                "docker --host unix:///'run/my engine.sock' system dial-stdio"
            ]
        );
    }
}
