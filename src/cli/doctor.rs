//! `linkfarm doctor`.

use std::{fs, path::Path};

use futures_util::future::join_all;
use serde::Serialize;
use serde_json::json;

use super::{
    Context, Exit, Result, building,
    toolchains::{
        survey,
        survey::{Entry, State},
    },
};
use crate::{
    engine,
    engine::DockerInfo,
    input::config::Project,
    model::{BaseSource, Blob, Source, Step, text::printable},
    pipeline::{Farm, Options},
};

/// Say what this machine can run, and why not
#[derive(clap::Args)]
#[command(
    after_help = "Exits 3 if a bare `linkfarm run` could not use the toolchains of the matrix.\n\nExample:\n  linkfarm doctor"
)]
pub struct Args {}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
enum Level {
    Ok,
    /// It does not stand in the way of a bare `linkfarm run`.
    Note,
    Problem,
}

#[derive(Serialize)]
struct Check {
    subject: String,
    level: Level,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<&'static str>,
}

impl Check {
    fn new(subject: &str, level: Level, message: impl Into<String>) -> Self {
        Self {
            subject: subject.into(),
            level,
            message: message.into(),
            advice: None,
        }
    }

    fn advise(self, advice: &'static str) -> Self {
        Self {
            advice: Some(advice),
            ..self
        }
    }
}

/// Less than this is too little for a run's results.
const ROOM_BYTES: u64 = 200 << 20;

pub async fn run(_args: Args, cx: &Context) -> Result<Exit> {
    let project = cx.project()?;
    let farm = building::farm(&project, Options::default());
    let engine = farm.engine.docker_info().await;
    let matrix = project
        .matrix_path
        .as_ref()
        .map_or("the built-in one".into(), |path| path.display().to_string());
    let mut checks = vec![Check::new("matrix", Level::Ok, matrix)];
    checks.extend(engine_checks(&project, &engine));
    checks.extend(toolchain_checks(&farm, engine.as_ref().ok()).await);
    checks.push(folder_check(
        "cache",
        &engine::default_cache_dir(),
        Level::Note,
    ));
    checks.push(folder_check(
        "reports",
        &project.reports_dir(cx.reports.as_deref()),
        Level::Problem,
    ));
    farm.engine.shutdown().await;

    let ready = checks.iter().all(|check| check.level != Level::Problem);
    cx.result(
        &json!({ "ready": ready, "engine": engine.ok(), "checks": checks }),
        || text(&checks, ready),
    )?;
    Ok(if ready {
        Exit::Done
    } else {
        Exit::Indeterminate
    })
}

fn engine_checks(
    project: &Project,
    engine: &std::result::Result<DockerInfo, engine::Error>,
) -> Vec<Check> {
    let matrix = &project.matrix;
    let info = match engine {
        Ok(info) => info,
        Err(error) => {
            let needed = matrix
                .default_toolchains
                .iter()
                .any(|name| matrix.toolchains[name].source != Source::Host);
            let message = error.to_string();
            let advice = if message.contains("Permission denied") {
                "Join the group that owns the socket (sudo usermod -aG docker $USER), then log in again."
            } else if message.contains("unix:///var/run/docker.sock") {
                "Install and start Docker (apt install docker.io), or Podman's socket, or set DOCKER_HOST."
            } else {
                "Check DOCKER_HOST and `docker context ls`, and that the engine is running."
            };
            return vec![
                Check::new(
                    "engine",
                    if needed { Level::Problem } else { Level::Note },
                    message,
                )
                .advise(advice),
            ];
        }
    };
    let DockerInfo {
        product,
        version,
        address,
        architecture,
        cpus,
        ..
    } = info;
    let rootless = if info.rootless { ", rootless" } else { "" };
    let message = format!(
        "{product} {version}{rootless} at {address} ({architecture}, {cpus} CPUs, {})",
        gibibytes(info.memory_bytes)
    );
    let mut checks = vec![Check::new("engine", Level::Ok, message)];
    if !info.limits {
        let message = "the engine cannot limit a step's memory and processes";
        checks.push(
            Check::new("limits", Level::Note, message)
                .advise("A rootless engine needs cgroup v2 with those controllers delegated."),
        );
    }
    checks
}

/// The default toolchains, and the host's compilers, which stand in for them when there is no engine.
async fn toolchain_checks(farm: &Farm, engine: Option<&DockerInfo>) -> Vec<Check> {
    let matrix = &farm.matrix;
    let spare = matrix.toolchains.iter().filter(|(name, spec)| {
        spec.source == Source::Host && !matrix.default_toolchains.contains(name)
    });
    let names = matrix
        .default_toolchains
        .iter()
        .chain(spare.map(|(name, _)| name));
    let entries = join_all(names.map(|name| survey::found(farm, name, engine.is_some()))).await;
    let mut checks: Vec<_> = entries.iter().map(toolchain_check).collect();
    let to_build = |entry: &Entry| {
        entry.state == State::NotBuilt
            && matches!(matrix.toolchains[&entry.name].source, Source::Container(_))
    };
    if entries.iter().any(to_build) {
        checks.push(match (matrix.images.base, engine::can_bootstrap()) {
            (BaseSource::Bootstrap, false) => Check::new(
                "base",
                Level::Problem,
                "images.base is `bootstrap`, and mmdebstrap is not installed",
            )
            .advise("Install it (apt install mmdebstrap), or leave the setting out."),
            (BaseSource::Pull, _) | (BaseSource::Auto, false) => Check::new(
                "base",
                Level::Ok,
                format!(
                    "Debian will be pulled as `{}` where the engine lacks it",
                    matrix.images.repository
                ),
            ),
            (_, true) => Check::new(
                "base",
                Level::Ok,
                "Debian will be bootstrapped with mmdebstrap where the engine lacks it",
            ),
        });
    }
    // A probe may have come from the cache, which says nothing about today's engine.
    if let Some(entry) = entries
        .iter()
        .find(|entry| entry.state == State::Ready && !entry.record.host)
    {
        checks.push(match try_sandbox(farm, &entry.name).await {
            Ok(()) => Check::new("sandbox", Level::Ok, "a worker starts and runs a program"),
            Err(cause) => Check::new("sandbox", Level::Problem, cause),
        });
    }
    checks
}

fn toolchain_check(entry: &Entry) -> Check {
    let (level, message) = match (&entry.record.error, entry.state) {
        (Some(error), _) => (
            if entry.default {
                Level::Problem
            } else {
                Level::Note
            },
            error.clone(),
        ),
        (None, State::NotBuilt) => (
            Level::Note,
            "its image will be made when it is first needed".into(),
        ),
        (None, _) if entry.record.host => (
            Level::Ok,
            format!("{}, with no sandbox", entry.record.label()),
        ),
        (None, _) => (Level::Ok, entry.record.label()),
    };
    Check::new(&entry.name, level, message)
}

async fn try_sandbox(farm: &Farm, toolchain: &str) -> std::result::Result<(), String> {
    let step = Step {
        argv: vec!["./program".into()],
        inputs: [("program".into(), Blob::new("#!/bin/sh\n"))].into(),
        runs_program: true,
        timeout: farm.matrix.limits.build_time,
        ..Default::default()
    };
    let result = farm
        .engine
        .run_fresh(
            &farm
                .toolchain(toolchain)
                .await
                .map_err(|error| error.to_string())?
                .site,
            &step,
        )
        .await
        .map_err(|error| error.to_string())?;
    if result.succeeded() {
        Ok(())
    } else {
        Err(format!(
            "an empty script failed ({}): {}",
            result.status,
            result.stderr.text().trim()
        ))
    }
}

/// Looks at the nearest folder that exists, and creates none.
fn folder_check(subject: &str, path: &Path, if_bad: Level) -> Check {
    let existing = path
        .ancestors()
        .find(|folder| fs::exists(folder).unwrap_or(true))
        .unwrap_or(Path::new("."));
    let room = tempfile::tempfile_in(existing).and_then(|file| Ok(rustix::fs::fstatvfs(file)?));
    match room.map(|room| room.f_bavail.saturating_mul(room.f_frsize)) {
        Err(error) => Check::new(
            subject,
            if_bad,
            format!("cannot write to {}: {}", path.display(), error.kind()),
        ),
        Ok(free) => {
            let level = if free < ROOM_BYTES {
                Level::Note
            } else {
                Level::Ok
            };
            Check::new(
                subject,
                level,
                format!("{}, {} free", path.display(), gibibytes(free)),
            )
        }
    }
}

fn gibibytes(bytes: u64) -> String {
    format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30))
}

fn text(checks: &[Check], ready: bool) -> String {
    let width = checks
        .iter()
        .map(|check| check.subject.len())
        .max()
        .unwrap_or(0);
    let lines = checks.iter().map(
        |Check {
             subject,
             level,
             message,
             advice,
         }| {
            let word = console::style(format!("{level:7}"));
            let word = match level {
                Level::Ok => word.green(),
                Level::Note => word.yellow(),
                Level::Problem => word.red(),
            };
            let message = printable(message);
            let lines: Vec<_> = message.lines().chain(*advice).collect();
            format!(
                "{word}  {subject:width$}  {}\n",
                lines.join(&format!("\n{:1$}", "", width + 11))
            )
        },
    );
    let verdict = if ready {
        "is ready to run here"
    } else {
        "cannot run here as it stands"
    };
    format!("{}\nThe matrix {verdict}.\n", lines.collect::<String>())
}
