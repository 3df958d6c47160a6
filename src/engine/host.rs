//! Steps on this machine: a private folder and a process group, but no sandbox.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    fs::{self, File},
    io::{self, Write},
    os::unix::{fs::OpenOptionsExt, process::ExitStatusExt},
    path::Path,
    process::{ExitStatus, Stdio},
    sync::Mutex,
    time::{Duration, SystemTime},
};

use futures_util::future::maybe_done;
use rustix::{
    fs::{StatVfsMountFlags, statvfs},
    process::{Pid, Signal, kill_process_group},
};
use tempfile::TempDir;
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::{Child, Command},
    time::{sleep, timeout},
};

use super::{Error, folder};
use crate::{
    model::{Blob, Digest, Files, Fingerprint, Limits, Output, Status, Step, StepResult},
    sync::locked,
};

/// The limit on CPU time ends a program that loops for ever even if linkfarm itself is killed.
const LAUNCH: &str =
    r#"ulimit -c 0; ulimit -f "$1" 2>/dev/null; ulimit -t "$2" 2>/dev/null; shift 2; exec "$@""#;

/// A shell's status for a program that it found and could not start.
const CANNOT_EXECUTE: i32 = 126;

pub struct Host {
    limits: Limits,
    /// All that a step inherits, and so part of the cache's key.
    env: BTreeMap<OsString, OsString>,
    fingerprint: Digest,
    /// A child that starts while another step's program is being written holds that file open,
    /// and then the program cannot run.
    starting: Mutex<()>,
}

/// Kills a step's process group when it is dropped.
struct Group(Pid);

impl Drop for Group {
    fn drop(&mut self) {
        // It fails when nothing is left.
        kill_process_group(self.0, Signal::KILL).ok();
    }
}

impl Host {
    pub fn new(limits: Limits) -> Self {
        let env: BTreeMap<_, _> = env::vars_os()
            .filter(|(name, _)| name.to_str().is_some_and(is_inherited))
            .collect();
        let words = env
            .iter()
            .flat_map(|(name, value)| [name.as_encoded_bytes(), value.as_encoded_bytes()]);
        let fingerprint = Fingerprint::default().add(LAUNCH).add_all(words).finish();
        Self {
            limits,
            env,
            fingerprint,
            starting: Mutex::default(),
        }
    }

    pub fn fingerprint(&self) -> Digest {
        self.fingerprint
    }

    pub async fn run(&self, step: &Step) -> Result<StepResult, Error> {
        let (area, mut child) = self
            .start(step)
            .map_err(Error::io("start a step on this machine"))?;
        let pid = child
            .id()
            .and_then(|id| Pid::from_raw(id.try_into().ok()?))
            .ok_or(Error::Stopped)?;
        let group = Group(pid);
        let (out, err) = (child.stdout.take(), child.stderr.take());
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let limit = self.limits.output_bytes;
        let status = {
            let mut reading = Box::pin(maybe_done(async {
                tokio::join!(
                    read_capped(out, &mut stdout, limit),
                    read_capped(err, &mut stderr, limit)
                )
            }));
            let keep_reading = async {
                reading.as_mut().await;
                std::future::pending().await
            };
            let status = tokio::select! {
                ended = self.supervise(&mut child, pid, step.timeout) => ended?,
                never = keep_reading => never,
            };
            drop(group);
            // A child that left the group may hold the pipes open for ever.
            timeout(Duration::from_secs(2), reading).await.ok();
            status
        };
        if status == Status::Exit(CANNOT_EXECUTE) && forbids_programs(area.path()) {
            return Err(Error::NoExec(env::temp_dir()));
        }
        let files = match status {
            Status::Exit(_) => collect(&area.path().join("work"), &step.outputs)
                .map_err(Error::io("read a step's output"))?,
            Status::TimedOut => Files::new(),
        };
        Ok(folder::result(status, [&stdout, &stderr], files, limit))
    }

    /// Waits for the step to end, to run out of time or to take too much memory.
    async fn supervise(
        &self,
        child: &mut Child,
        pid: Pid,
        limit: Duration,
    ) -> Result<Status, Error> {
        let memory = self.limits.memory_bytes;
        let ended = tokio::select! {
            ended = timeout(limit, child.wait()) => ended,
            () = outgrows(pid, memory) => return Err(Error::OutOfMemory(memory)),
        };
        let Ok(status) = ended else {
            return Ok(Status::TimedOut);
        };
        let status = status.map_err(Error::io("wait for a step"))?;
        Ok(Status::Exit(exit_code(status)))
    }

    /// Runs a command on the user's own terminal.
    pub async fn interact(&self, step: &Step) -> Result<i32, Error> {
        let area = lay_out(step).map_err(Error::io("lay out the files"))?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#"exec "$@""#, "sh"]);
        let status = prepare(&mut command, step, area.path()).status().await;
        status.map(exit_code).map_err(Error::io("start a shell"))
    }

    fn start(&self, step: &Step) -> io::Result<(TempDir, Child)> {
        let _alone = locked(&self.starting);
        let area = lay_out(step)?;
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
        let seconds = step
            .timeout
            .as_secs()
            .saturating_add(2)
            .saturating_mul(cores);
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", LAUNCH, "sh"])
            .args([self.limits.file_bytes / 512, seconds].map(|n| n.to_string()));
        command.env_clear().envs(&self.env).process_group(0);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let child = prepare(&mut command, step, area.path()).spawn()?;
        Ok((area, child))
    }
}

/// The variables that tell a compiler where its parts are. Others may hold secrets, and logs are stored.
fn is_inherited(name: &str) -> bool {
    const ENDS: [&str; 2] = ["PATH", "_LICENSE_FILE"];
    const STARTS: [&str; 6] = ["GCC_", "CCC_", "HIP", "ROCM_", "NIX_", "SPACK_"];
    name == "HOME"
        || ENDS.iter().any(|end| name.ends_with(end))
        || STARTS.iter().any(|start| name.starts_with(start))
}

fn forbids_programs(folder: &Path) -> bool {
    statvfs(folder).is_ok_and(|disk| disk.f_flag.contains(StatVfsMountFlags::NOEXEC))
}

fn prepare<'a>(command: &'a mut Command, step: &Step, area: &Path) -> &'a mut Command {
    command
        .args(&step.argv)
        .current_dir(area.join("work"))
        .kill_on_drop(true);
    command
        .env("LC_ALL", "C")
        .env("TMPDIR", area.join("tmp"))
        .envs(step.env.iter().cloned())
}

fn lay_out(step: &Step) -> io::Result<TempDir> {
    let area = tempfile::Builder::new().prefix("linkfarm-").tempdir()?;
    let work = area.path().join("work");
    fs::create_dir(&work)?;
    fs::create_dir(area.path().join("tmp"))?;
    for (path, blob) in &step.inputs {
        write_file(&work, path, blob)?;
    }
    let kept_time = SystemTime::UNIX_EPOCH + Duration::from_secs(folder::KEPT_TIME);
    for (path, blob) in &step.kept {
        write_file(&work, path, blob)?.set_modified(kept_time)?;
    }
    Ok(area)
}

fn write_file(work: &Path, path: &str, blob: &Blob) -> io::Result<File> {
    if let Some((parent, _)) = path.rsplit_once('/') {
        fs::create_dir_all(work.join(parent))?;
    }
    let mut file = File::options()
        .write(true)
        .create_new(true)
        .mode(folder::mode(blob))
        .open(work.join(path))?;
    file.write_all(blob.bytes())?;
    Ok(file)
}

/// Follows no link, so nothing comes from outside the folder.
fn collect(work: &Path, outputs: &[Output]) -> io::Result<Files> {
    let paths = outputs.iter().map(folder::output_text);
    let depth = paths.map(|path| path.split('/').count()).max();
    let walk = walkdir::WalkDir::new(work)
        .follow_root_links(false)
        .max_depth(depth.unwrap_or(0));
    let mut files = Files::new();
    for entry in walk {
        let entry = entry?;
        let Some(path) = entry.path().strip_prefix(work).ok().and_then(Path::to_str) else {
            continue;
        };
        if entry.file_type().is_file() && folder::is_wanted(outputs, path) {
            files.insert(path.into(), Blob::new(fs::read(entry.path())?));
        }
    }
    Ok(files)
}

/// Keeps one byte more than `limit`, to show that there was more, and reads past the rest.
async fn read_capped(pipe: Option<impl AsyncRead + Unpin>, into: &mut Vec<u8>, limit: u64) {
    let Some(mut pipe) = pipe else { return };
    let mut start = (&mut pipe).take(limit.saturating_add(1));
    start.read_to_end(into).await.ok();
    let mut nowhere = tokio::io::sink();
    tokio::io::copy(&mut pipe, &mut nowhere).await.ok();
}

/// Returns once the process and its descendants hold more than `limit` bytes. A limit on address space
/// would be simpler, but sanitizers and some linkers reserve terabytes that they never touch.
async fn outgrows(pid: Pid, limit: u64) {
    loop {
        sleep(Duration::from_millis(100)).await;
        if kibibytes_of_family(pid) > limit / 1024 {
            return;
        }
    }
}

/// A process that has ended meanwhile counts as nothing.
fn kibibytes_of_family(root: Pid) -> u64 {
    let mut family = vec![root.as_raw_nonzero().to_string()];
    let mut kibibytes = 0;
    while let Some(pid) = family.pop() {
        kibibytes += resident_kibibytes(&pid).unwrap_or(0);
        if let Ok(children) = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")) {
            family.extend(children.split_whitespace().map(String::from));
        }
    }
    kibibytes
}

fn resident_kibibytes(pid: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let value = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:"))?;
    value.split_whitespace().next()?.parse().ok()
}

fn exit_code(status: ExitStatus) -> i32 {
    status
        .code()
        .unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}
