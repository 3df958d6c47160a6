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

use crate::{model::text::shell_word, sync::locked};

/// The last line that `ssh` printed, if its last connection failed.
type Complaint = Arc<Mutex<Option<String>>>;

/// A private socket whose connections come out at the remote engine.
pub struct Tunnel {
    dir: TempDir,
    accepting: JoinHandle<()>,
    complaint: Complaint,
}

impl Tunnel {
    pub fn open(address: &str) -> io::Result<Self> {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let dir = tempfile::Builder::new()
            .prefix("linkfarm-ssh-")
            .permissions(private)
            .tempdir()?;
        let listener = UnixListener::bind(dir.path().join("socket"))?;
        let complaint = Complaint::default();
        let accepting = tokio::spawn(accept_all(listener, arguments(address), complaint.clone()));
        Ok(Self {
            dir,
            accepting,
            complaint,
        })
    }

    pub fn socket(&self) -> PathBuf {
        self.dir.path().join("socket")
    }

    pub fn complaint(&self) -> Option<String> {
        locked(&self.complaint).clone()
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

async fn accept_all(listener: UnixListener, args: Vec<String>, complaint: Complaint) {
    while let Ok((stream, _)) = listener.accept().await {
        tokio::spawn(serve(stream, args.clone(), complaint.clone()));
    }
}

async fn serve(mut stream: UnixStream, args: Vec<String>, complaint: Complaint) {
    let said = match carry(&mut stream, &args).await {
        Ok(said) => said,
        Err(error) => Some(format!("ssh: {error}")),
    };
    // Noted before the stream closes, so that it is there when the caller fails.
    *locked(&complaint) = said;
}

fn arguments(address: &str) -> Vec<String> {
    let (mut host, socket) = address.split_once('/').unwrap_or((address, ""));
    let mut args = vec!["-T".to_owned()];
    for option in [
        "BatchMode=yes",
        "ConnectTimeout=15",
        "ServerAliveInterval=15",
    ] {
        args.extend(["-o".into(), option.into()]);
    }
    if let Some((name, port)) = host.rsplit_once(':')
        && port.parse::<u16>().is_ok()
    {
        args.extend(["-p".into(), port.into()]);
        host = name;
    }
    let mut docker = "docker".to_owned();
    if !socket.is_empty() {
        docker += &format!(" --host unix:///{}", shell_word(socket));
    }
    args.extend([
        "--".into(),
        host.replace(['[', ']'], ""),
        format!("{docker} system dial-stdio"),
    ]);
    args
}

/// Carries one connection through an `ssh` of its own. Gives that one's last words if it fails.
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
