//! A real Slurm cluster of two nodes, on loopback.

use std::{
    env,
    fs::{self, File},
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    process::{Child, Command},
    thread::sleep,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Ended, Scratch, need};

pub struct Cluster {
    dir: Scratch,
    daemons: Vec<Child>,
}

/// Debian keeps the daemons off an ordinary user's PATH.
fn program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path)
        .chain(["/usr/sbin".into()])
        .map(|dir| dir.join(name))
        .find(|path| path.is_file())
}

/// Panics with `context` if `ready` has given nothing after two minutes.
#[track_caller]
pub fn wait_for<T>(mut ready: impl FnMut() -> Option<T>, context: impl Fn() -> String) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = ready() {
            return value;
        }
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "waited in vain:\n{}",
            context()
        );
        sleep(Duration::from_millis(200));
    }
}

pub fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

impl Cluster {
    pub fn start() -> Option<Self> {
        let programs = ["munged", "slurmctld", "slurmd", "sbatch"];
        if !need(
            "Slurm (slurm-wlm and munge)",
            programs.iter().all(|name| program(name).is_some()),
        ) {
            return None;
        }
        let mut cluster = Self {
            dir: Scratch::new(),
            daemons: Vec::new(),
        };
        let dir = cluster.dir.path("").display().to_string();
        let user = Ended::of(Command::new("id").arg("-un"))
            .exits(0)
            .stdout
            .trim()
            .to_owned();
        let free = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [controller, one, two] = free.map(|listener| listener.local_addr().unwrap().port());
        let settings = format!(
            "ClusterName=test\nSlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort={controller}\n\
             SlurmUser={user}\nSlurmdUser={user}\nAuthInfo=socket={dir}munge.sock\n\
             CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\n\
             StateSaveLocation={dir}\nSlurmdSpoolDir={dir}spool-%n\n\
             SlurmctldPidFile={dir}controller.pid\nSlurmdPidFile={dir}%n.pid\n\
             ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nMpiDefault=none\nReturnToService=2\n\
             SlurmdParameters=config_overrides\nSchedulerParameters=batch_sched_delay=0,sched_interval=1\n\
             NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={one} CPUs=1\n\
             NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={two} CPUs=1\n\
             PartitionName=default-one Nodes=n1,n2 Default=YES State=UP\n\
             PartitionName=farm Nodes=n1,n2 State=UP\n"
        );
        let key = blake3::hash(dir.as_bytes());
        cluster
            .dir
            .write("slurm.conf", settings)
            .write("munge.key", key.as_bytes());
        fs::set_permissions(
            cluster.dir.path("munge.key"),
            fs::Permissions::from_mode(0o600),
        )
        .unwrap();

        let files = [
            ("key-file", "key"),
            ("socket", "sock"),
            ("pid-file", "pid"),
            ("seed-file", "seed"),
        ];
        let files = files.map(|(option, extension)| format!("--{option}={dir}munge.{extension}"));
        // Its folder is closed to other users, which munged takes for a mistake unless forced.
        cluster.spawn(
            "munged",
            &[
                &["--foreground", "--force"],
                &files.each_ref().map(String::as_str)[..],
            ]
            .concat(),
        );
        wait_for(
            || cluster.dir.path("munge.sock").exists().then_some(()),
            || cluster.log(),
        );
        cluster.spawn("slurmctld", &["-D"]);
        cluster.spawn("slurmd", &["-D", "-N", "n1"]);
        cluster.spawn("slurmd", &["-D", "-N", "n2"]);
        let idle = || {
            cluster
                .ask("sinfo", &["-h", "-p", "farm", "-o", "%D %t"])
                .trim()
                == "2 idle"
        };
        wait_for(|| idle().then_some(()), || cluster.log());
        Some(cluster)
    }

    fn spawn(&mut self, name: &str, args: &[&str]) {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.dir.path("log"))
            .unwrap();
        let mut command = Command::new(program(name).unwrap());
        let daemon = self
            .join(&mut command)
            .args(args)
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn();
        self.daemons.push(daemon.unwrap());
    }

    /// Points a command at this cluster, and at no other.
    pub fn join<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("SLURM_CONF", self.dir.path("slurm.conf"))
    }

    pub fn ask(&self, program: &str, args: &[&str]) -> String {
        Ended::of(self.join(&mut Command::new(program)).args(args)).stdout
    }

    pub fn log(&self) -> String {
        self.dir.read("log")
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // After a failed assertion, tasks may still be running.
        let jobs = self.ask("squeue", &["-h", "-o", "%F"]);
        for job in jobs.split_whitespace() {
            self.ask("scancel", &[job]);
        }
        for daemon in self.daemons.iter_mut().rev() {
            signal(daemon.id(), Signal::TERM);
            daemon.wait().unwrap();
        }
    }
}
