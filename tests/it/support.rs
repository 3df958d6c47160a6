//! A scratch folder to run `linkfarm` in, and what this machine can do.

use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;

pub const LINKFARM: &str = env!("CARGO_BIN_EXE_linkfarm");

/// A path in the checkout.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Whether `what` is there. Without it a test is left out and says so, which under `CI` is a failure.
pub fn need(what: &str, there: bool) -> bool {
    if !there {
        assert!(
            env::var_os("CI").is_none(),
            "{what} is missing, and CI leaves no test out"
        );
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        // Written past the harness, which hides what a passing test prints.
        std::io::stderr()
            .write_all(format!("LEFT OUT: {test} needs {what}\n").as_bytes())
            .unwrap();
    }
    there
}

pub fn succeeds(program: &str, args: &[&str]) -> bool {
    let status = Command::new(program)
        .args(args)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status();
    status.is_ok_and(|status| status.success())
}

pub fn need_program(program: &str) -> bool {
    need(
        program,
        succeeds("sh", &["-c", "command -v \"$0\"", program]),
    )
}

pub fn need_docker() -> bool {
    static THERE: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    need(
        "a Docker engine",
        *THERE.get_or_init(|| succeeds("docker", &["version"])),
    )
}

/// An empty folder outside the checkout.
pub struct Scratch {
    dir: tempfile::TempDir,
    cache: PathBuf,
}

impl Scratch {
    /// Shares one step cache with the other tests, so that equal steps run once.
    pub fn new() -> Self {
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        Self {
            dir: tempfile::tempdir().unwrap(),
            cache,
        }
    }

    pub fn with_own_cache() -> Self {
        let dir = tempfile::tempdir().unwrap();
        Self {
            cache: dir.path().join(".cache"),
            dir,
        }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.dir.path().join(path)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), contents).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Copies a folder of the checkout to `to`.
    pub fn copy(&self, from: &str, to: &str) -> &Self {
        let from = repository(from);
        for file in walkdir::WalkDir::new(&from).into_iter().map(Result::unwrap) {
            if file.file_type().is_file() {
                let path = Path::new(to).join(file.path().strip_prefix(&from).unwrap());
                self.write(path.to_str().unwrap(), fs::read(file.path()).unwrap());
            }
        }
        self
    }

    /// Copies a shipped case into `cases/`.
    pub fn case(&self, name: &str) -> &Self {
        self.copy(&format!("cases/{name}"), &format!("cases/{name}"))
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(LINKFARM);
        command
            .args(args)
            .current_dir(self.dir.path())
            .env("LINKFARM_CACHE_DIR", &self.cache)
            .env("NO_COLOR", "1");
        command
    }

    /// Runs a shell script in this folder, inside the image of a run's toolchain record.
    pub fn in_image(&self, toolchain: &Value, script: &str) -> Ended {
        let user = format!(
            "{}:{}",
            rustix::process::getuid().as_raw(),
            rustix::process::getgid().as_raw()
        );
        let mount = format!("{}:/scratch", self.dir.path().display());
        let image = toolchain["image"].as_str().unwrap();
        let options = [
            "run",
            "--rm",
            "--network=none",
            "--user",
            &user,
            "-v",
            &mount,
            "-w",
            "/scratch",
        ];
        Ended::of(
            Command::new("docker")
                .args(options)
                .args([image, "sh", "-ec", script]),
        )
    }

    pub fn run(&self, args: &[&str]) -> Ended {
        Ended::of(&mut self.command(args))
    }
}

#[derive(Debug)]
pub struct Ended {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    pub fn of(command: &mut Command) -> Self {
        let output = command
            .output()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code,
            Some(code),
            "stdout:\n{:.4000}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Asserts that either stream holds `text`, however it was wrapped.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let flat = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let all = format!("{}\n{}", self.stdout, self.stderr);
        assert!(
            flat(&all).contains(&flat(text)),
            "`{text}` is not in:\n{all}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value
        .as_array()
        .unwrap_or_else(|| panic!("not a list: {value}"))
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("not a string: {value}"))
}

#[track_caller]
pub fn cell<'a>(run: &'a Value, id: &str) -> &'a Value {
    list(&run["cells"])
        .iter()
        .find(|cell| cell["id"] == id)
        .unwrap_or_else(|| panic!("no cell {id}"))
}
