//! Tiny farms, runs that can be disturbed, and the containers and images of one test.

use std::{
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    os::unix::process::CommandExt,
    process::{Child, Command},
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::support::{Ended, Scratch, list};

pub const GCC: &str = "toolchains = ['gcc-12']\n";
pub const HOST: &str = "toolchains = ['host-gcc']\n";

/// A word that no other test and no earlier run has used.
pub fn unique() -> String {
    format!("{:016x}", RandomState::new().hash_one(0))
}

/// A folder whose cases have one cell for each toolchain.
pub fn farm(matrix: &str) -> Scratch {
    let farm = Scratch::new();
    set_matrix(&farm, matrix);
    farm
}

pub fn set_matrix(farm: &Scratch, matrix: &str) {
    farm.write("matrix.toml", format!("profiles = ['O0']\n{matrix}"));
}

/// A case whose `main` is `body`. Its object and its program are in no cache yet.
pub fn program(farm: &Scratch, case: &str, body: &str) {
    let headers = "stdio stdlib string unistd fcntl signal time errno dirent sys/prctl sys/stat sys/shm sys/resource";
    let includes: String = headers
        .split(' ')
        .map(|header| format!("#include <{header}.h>\n"))
        .collect();
    let check = "#define CHECK(x) if (!(x)) { puts(\"failed: \" #x); return 1; }";
    let source = format!(
        "{includes}{check}\nconst char tag[] = \"{}\";\nint main(void) {{\n{body}\n}}\n",
        unique()
    );
    farm.write(&format!("cases/{case}/main.c"), source);
}

/// The body of a program that [`Running::await_program`] can see, and that then ends well.
pub const SLOW: &str = "prctl(PR_SET_NAME, \"waiting\"); sleep(4); return 0;";

/// The only cell of a case.
#[track_caller]
pub fn cell_of<'a>(run: &'a Value, case: &str) -> &'a Value {
    let is_its = |cell: &&Value| {
        cell["id"]
            .as_str()
            .unwrap()
            .starts_with(&format!("{case}/"))
    };
    list(&run["cells"])
        .iter()
        .find(is_its)
        .unwrap_or_else(|| panic!("no cell of {case} in {run}"))
}

#[track_caller]
pub fn assert_outcome(run: &Value, case: &str, outcome: &str, reason: &str) {
    let cell = cell_of(run, case);
    assert!(
        cell["outcome"] == outcome && cell["reason"].as_str().unwrap_or("").contains(reason),
        "{cell}"
    );
}

/// What a case's program printed, as the run stored it.
pub fn printed(farm: &Scratch, run: &Value, case: &str) -> String {
    let log = farm.read(&format!(
        "reports/runs/{}/logs/{case}.json",
        run["id"].as_str().unwrap()
    ));
    let log: Value = serde_json::from_str(&log).unwrap();
    let steps = list(&log[cell_of(run, case)["id"].as_str().unwrap()]);
    steps.iter().find(|step| step["role"] == "run").unwrap()["output"]
        .as_str()
        .unwrap_or("")
        .into()
}

#[track_caller]
pub fn docker(args: &[&str]) -> String {
    Ended::of(Command::new("docker").args(args))
        .exits(0)
        .stdout
        .trim()
        .into()
}

#[track_caller]
pub fn eventually<T>(what: &str, seconds: u64, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        let late = started.elapsed().as_secs() >= seconds;
        if let Some(found) = look() {
            return found;
        }
        assert!(!late, "waited {seconds} s for {what}");
        sleep(Duration::from_millis(300));
    }
}

/// The id of the default gcc 12 image.
pub fn gcc_image() -> String {
    let built = Scratch::new()
        .run(&["toolchains", "build", "gcc-12", "--json"])
        .exits(0)
        .json();
    built["toolchains"][0]["image"].as_str().unwrap().into()
}

/// A process that the test started. It is killed if the test ends first.
pub struct Running {
    child: Child,
    output: tempfile::TempDir,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let output = tempfile::tempdir().unwrap();
        let [stdout, stderr] =
            ["stdout", "stderr"].map(|name| File::create(output.path().join(name)).unwrap());
        Self {
            child: command
                .stdout(stdout)
                .stderr(stderr)
                .process_group(0)
                .spawn()
                .unwrap(),
            output,
        }
    }

    /// To its whole group, as a terminal or a service manager would.
    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process_group(rustix::process::Pid::from_child(&self.child), signal)
            .unwrap();
    }

    pub fn containers(&self) -> Vec<String> {
        let filter = format!("label=linkfarm.pid={}", self.child.id());
        docker(&["ps", "--all", "--quiet", "--filter", &filter])
            .lines()
            .map(String::from)
            .collect()
    }

    /// The container in which a [`SLOW`] program is running.
    pub fn await_program(&mut self) -> String {
        eventually("the program to start", 900, || {
            assert!(
                self.child.try_wait().unwrap().is_none(),
                "it ended first: {:?}",
                self.wait()
            );
            let processes = |id: &String| {
                Ended::of(Command::new("docker").args(["top", id, "-o", "pid,comm"])).stdout
            };
            self.containers()
                .into_iter()
                .find(|id| processes(id).contains("waiting"))
        })
    }

    pub fn wait(&mut self) -> Ended {
        let status = eventually("it to end", 900, || self.child.try_wait().unwrap());
        let [stdout, stderr] = ["stdout", "stderr"]
            .map(|name| fs::read_to_string(self.output.path().join(name)).unwrap());
        Ended {
            code: status.code(),
            stdout,
            stderr,
        }
    }

    /// Waits for its end, by which no container of its may be left.
    #[track_caller]
    pub fn finish(&mut self) -> Ended {
        let ended = self.wait();
        assert_eq!(self.containers(), [""; 0], "{ended:?}");
        ended
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// `linkfarm run --json`, which must leave no container.
#[track_caller]
pub fn run(farm: &Scratch, args: &[&str]) -> Ended {
    Running::start(farm.command(&["run", "--json"]).args(args)).finish()
}

/// Marks the images of one test, and removes them at its end.
pub struct Images {
    pub label: String,
}

impl Images {
    pub fn new() -> Self {
        Self {
            label: format!("linkfarm.test={}", unique()),
        }
    }

    pub fn dockerfile(&self, from: &str, rest: &str) -> String {
        format!("FROM {from}\nLABEL {}\n{rest}\n", self.label)
    }

    /// Builds an image as its user would, from the files in `folder`.
    pub fn build(&self, farm: &Scratch, folder: &str, tag: &str, from: &str, rest: &str) {
        farm.write(&format!("{folder}/Dockerfile"), self.dockerfile(from, rest));
        let mut build = Command::new("docker");
        build
            .args(["build", "--force-rm", "--tag", tag])
            .arg(farm.path(folder))
            .env("DOCKER_BUILDKIT", "0");
        Ended::of(&mut build).exits(0);
    }

    /// gcc 12 with the files of `folder` in `/usr/local`, and an entry point that fails. It is made in one
    /// step, because each step of a build reads the whole image.
    pub fn on_gcc(&self, farm: &Scratch, folder: &str) -> String {
        let (tag, container) = (
            format!("linkfarm-test:{}", unique()),
            docker(&["create", &gcc_image(), "sh"]),
        );
        fs::create_dir_all(farm.path(folder)).unwrap();
        docker(&[
            "cp",
            &format!("{}/.", farm.path(folder).display()),
            &format!("{container}:/usr/local"),
        ]);
        let label = format!("LABEL {}", self.label);
        docker(&[
            "commit",
            "--change",
            &label,
            "--change",
            "ENTRYPOINT [\"false\"]",
            &container,
            &tag,
        ]);
        docker(&["rm", &container]);
        tag
    }

    /// Newest first.
    pub fn ids(&self) -> Vec<String> {
        let listed = docker(&[
            "images",
            "--quiet",
            "--no-trunc",
            "--filter",
            &format!("label={}", self.label),
        ]);
        let mut ids: Vec<_> = listed.lines().map(String::from).collect();
        ids.dedup();
        ids
    }
}

impl Drop for Images {
    fn drop(&mut self) {
        // An image goes only after those that are built on it.
        for _ in 0..3 {
            let ids = self.ids();
            if ids.is_empty() {
                break;
            }
            Command::new("docker")
                .args(["rmi", "--force"])
                .args(ids)
                .output()
                .ok();
        }
    }
}
