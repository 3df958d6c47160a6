//! Runs a project's `configure` command where the toolchain runs, in a folder of linkfarm's own.

use std::{
    collections::BTreeSet,
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{real_folder, revision};
use crate::{
    engine::{self, ExecTarget},
    model::{
        CellId, Language, ProjectBuild, ProjectSpec, Role, Source, Status, Step, StepLog,
        StepResult, ToolchainSpec, text::shell_line,
    },
    pipeline::{Farm, Halt, Toolchain, paths, session::shortened},
};

/// For a word of a command, the programs that it takes, each with its Debian package.
const TOOLS: [(&str, &[(&str, &str)]); 8] = [
    ("cmake", &[("cmake", "cmake"), NINJA, MAKE, PKG_CONFIG]),
    ("meson", &[("meson", "meson"), NINJA, PKG_CONFIG]),
    ("ninja", &[NINJA]),
    ("make", &[MAKE]),
    ("bear", &[("bear", "bear")]),
    ("configure", &[MAKE, PKG_CONFIG]),
    ("autoreconf", &AUTOTOOLS),
    ("autogen.sh", &AUTOTOOLS),
];
const NINJA: (&str, &str) = ("ninja", "ninja-build");
const MAKE: (&str, &str) = ("make", "make");
const PKG_CONFIG: (&str, &str) = ("pkg-config", "pkg-config");
const AUTOTOOLS: [(&str, &str); 3] = [
    ("autoconf", "autoconf"),
    ("automake", "automake"),
    ("libtoolize", "libtool"),
];

/// Prints those of its arguments that are not on the `PATH`.
const LACKING: &str =
    r#"for program; do command -v "$program" >/dev/null || echo "$program"; done"#;

/// `$1` is the user's command. This machine may lack the Ninja that an image has, so that lists the links.
const SCRIPT: &str = r#"cd "$BUILD" && sh -ec "$1" 2>&1 || exit
if [ -f build.ninja ] && [ ! -e link_commands.json ]; then
    ninja -t compdb -x >link_commands.json 2>/dev/null || rm -f link_commands.json
fi"#;

const LOCK_POLL: Duration = Duration::from_millis(200);

/// A build folder that is ready to be read.
pub struct Configured {
    pub folder: PathBuf,
    pub log: Vec<StepLog>,
    /// Held where the folder is linkfarm's own.
    lock: Option<File>,
}

pub struct Unconfigured {
    pub reason: String,
    pub log: Vec<StepLog>,
}

impl Drop for Configured {
    fn drop(&mut self) {
        if self.lock.is_some() {
            // What stays is removed before the folder is next used.
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}

impl From<Halt> for Unconfigured {
    fn from(halt: Halt) -> Self {
        Self {
            reason: halt.to_string(),
            log: Vec::new(),
        }
    }
}

/// It starts from an empty folder every time, since a build system remembers what it found before.
pub async fn prepare(
    farm: &Farm,
    spec: &ProjectSpec,
    id: &CellId,
) -> Result<Configured, Unconfigured> {
    let (source, command, timeout) = match &spec.build {
        ProjectBuild::Configure {
            source,
            command,
            time_limit,
        } => (real_folder(source)?, command, *time_limit),
        ProjectBuild::Folder { folder, .. } => {
            return Ok(Configured {
                folder: folder.clone(),
                log: Vec::new(),
                lock: None,
            });
        }
    };
    let toolchain = farm.toolchain(&id.toolchain).await;
    let toolchain = toolchain.map_err(Halt::from)?;
    let mut mounts = vec![source.clone()];
    for path in &spec.mounts {
        mounts.push(real_folder(path)?);
    }
    let site = site_with_tools(farm, &toolchain, command, mounts).await?;
    let (folder, lock) = empty_folder(id, &source).await.map_err(|error| {
        Halt::Indeterminate(format!("cannot make a build folder in the cache: {error}"))
    })?;

    let step = Step {
        argv: [
            "sh",
            "-c",
            SCRIPT,
            "sh",
            &keeping_paths_whole(command, [&source, &folder]),
        ]
        .map(String::from)
        .into(),
        env: variables(farm, &toolchain, &source, &folder),
        timeout,
        ..Step::default()
    };
    let result = farm.engine.run_writing(&site, &folder, &step).await;
    let result = result.map_err(|error| {
        Halt::Indeterminate(format!("{} could not be configured: {error}", id.case))
    })?;
    let log = vec![logged(id, command, step.env, &result)];
    if result.succeeded() {
        let lock = Some(lock);
        return Ok(Configured { folder, log, lock });
    }
    // The folder stays, for the logs that the build system has left in it.
    let at = match revision::checked_out(&source).await {
        Some(revision) => format!(" at commit {revision}"),
        None => String::new(),
    };
    let reason = format!("{} does not configure{at}: {}", id.case, cause(&result));
    Err(Unconfigured { reason, log })
}

/// The folder has the same path every time, so that the units' commands are found in the cache.
async fn empty_folder(id: &CellId, source: &Path) -> io::Result<(PathBuf, File)> {
    let parent = engine::default_cache_dir().join("projects");
    fs::create_dir_all(&parent)?;
    let name = format!("{}-{}-{}", id.case, id.toolchain, paths::tag(source));
    let lock = File::create(parent.join(format!("{name}.lock")))?;
    loop {
        match lock.try_lock() {
            Ok(()) => break,
            Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_POLL).await,
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
    let folder = parent.canonicalize()?.join(name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir(&folder)?;
    Ok((folder, lock))
}

/// People write `$SOURCE` without quotes, and a shell would split it at a space.
fn keeping_paths_whole(command: &str, paths: [&Path; 2]) -> String {
    let has_space = |path: &&Path| path.to_string_lossy().contains(char::is_whitespace);
    if paths.iter().any(has_space) {
        return format!("IFS=\n{command}");
    }
    command.into()
}

fn variables(
    farm: &Farm,
    toolchain: &Toolchain,
    source: &Path,
    folder: &Path,
) -> Vec<(String, String)> {
    let installation = &toolchain.installation;
    let spec = farm.matrix.toolchains.get(&toolchain.name);
    // In `CFLAGS`, the toolchain's flags would replace those that a project gives itself.
    let driver = |program: &String, language| {
        let flags = spec.map(|spec| spec.flags.for_compile(installation.family, language));
        shell_line([program].into_iter().chain(flags.into_iter().flatten()))
    };
    let variables = [
        ("SOURCE", source.to_string_lossy().into()),
        ("BUILD", folder.to_string_lossy().into()),
        ("CC", driver(&installation.cc, Language::C)),
        ("CXX", driver(&installation.cxx, Language::Cxx)),
        ("CMAKE_EXPORT_COMPILE_COMMANDS", "ON".into()),
    ];
    variables.map(|(name, value)| (name.into(), value)).into()
}

/// The toolchain's image, with a layer of the build tools that the command names and the image lacks.
async fn site_with_tools(
    farm: &Farm,
    toolchain: &Toolchain,
    command: &str,
    mounts: Vec<PathBuf>,
) -> Result<ExecTarget, Halt> {
    let ExecTarget::Image { id, .. } = &toolchain.site else {
        return Ok(ExecTarget::Host);
    };
    let tools = tools_of(command);
    let programs = tools.iter().map(|(program, _)| *program);
    let question = Step {
        argv: (["sh", "-c", LACKING, "sh"].into_iter().chain(programs))
            .map(String::from)
            .collect(),
        timeout: farm.matrix.limits.build_time,
        ..Step::default()
    };
    let answer = farm.step(&toolchain.site, &question).await?;
    let lacking = answer.stdout.text();
    let mut packages = Vec::new();
    for (program, package) in tools {
        if lacking.lines().any(|line| line == program) {
            packages.push(package.to_owned());
        }
    }
    let name = &toolchain.name;
    let Some(spec) = farm.matrix.toolchains.get(name) else {
        return Err(Halt::Indeterminate(format!(
            "there is no toolchain `{name}`"
        )));
    };
    let spec = ToolchainSpec {
        source: Source::Image(id.clone()),
        packages,
        ..spec.clone()
    };
    Ok(ExecTarget::Image {
        id: farm.image(name, &spec).await?.id,
        mounts,
    })
}

fn tools_of(command: &str) -> BTreeSet<(&'static str, &'static str)> {
    let is_in_a_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let words: BTreeSet<&str> = command.split(|c| !is_in_a_name(c)).collect();
    let named = TOOLS.iter().filter(|(word, _)| words.contains(word));
    named.flat_map(|(_, tools)| tools.iter().copied()).collect()
}

/// What a command that worked printed holds times, and would keep two nights from sharing one log.
fn logged(id: &CellId, command: &str, env: Vec<(String, String)>, result: &StepResult) -> StepLog {
    let mut output = String::new();
    if !result.succeeded() {
        output = shortened(format!("{}{}", result.stdout.text(), result.stderr.text()));
    }
    StepLog {
        role: Role::Configure,
        subject: id.case.clone(),
        toolchain: id.toolchain.clone(),
        driver: None,
        argv: vec!["sh".into(), "-ec".into(), command.into()],
        evidence_flags: Vec::new(),
        callers: Vec::new(),
        env,
        status: result.status,
        output,
    }
}

/// The first line that speaks of an error, or else the last. One that ends in a colon takes the next.
fn cause(result: &StepResult) -> String {
    if result.status == Status::TimedOut {
        return "it took longer than `configure_seconds`".into();
    }
    let output = result.stdout.text();
    let lines = output.lines().map(str::trim);
    let lines: Vec<&str> = lines.filter(|line| !line.is_empty()).collect();
    let is_error = |line: &&str| {
        let marks = ["CMake Error", "error:", "ERROR:", "*** "];
        marks.iter().any(|mark| line.contains(mark))
    };
    let Some(last) = lines.len().checked_sub(1) else {
        return result.status.to_string();
    };
    let at = lines.iter().position(is_error).unwrap_or(last);
    let end = last.min(at + usize::from(lines[at].ends_with(':')));
    console::truncate_str(&lines[at..=end].join(" "), 300, "...").into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Blob;

    #[test]
    fn a_command_names_its_tools_by_whole_words() {
        let packages = |command| Vec::from_iter(tools_of(command).iter().map(|tool| tool.1));
        assert_eq!(
            packages("$SOURCE/configure && bear intercept -- make"),
            ["bear", "make", "pkg-config"]
        );
        assert_eq!(packages("/usr/bin/ninja -t compdb"), ["ninja-build"]);
        assert!(packages("./remake --with-cmake-files").is_empty());
    }

    #[test]
    fn the_cause_is_the_first_error_with_what_follows_its_colon() {
        let cause_in = |output: &str| {
            cause(&StepResult {
                status: Status::Exit(1),
                stdout: Blob::new(output),
                stderr: Blob::default(),
                truncated: false,
                files: Default::default(),
                footprint: Default::default(),
            })
        };
        assert_eq!(
            cause_in("-- gcc\nCMake Error at x:3 (message):\n  no zlib\n\n-- errors occurred!\n"),
            "CMake Error at x:3 (message): no zlib"
        );
        assert_eq!(
            cause_in("one\nsh: 1: scons: not found\n"),
            "sh: 1: scons: not found"
        );
        assert_eq!(cause_in("usage:"), "usage:");
        assert_eq!(cause_in(""), "exit 1");
    }
}
