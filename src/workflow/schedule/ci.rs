//! Jobs for GitHub Actions and GitLab CI.

use std::{fs, path::Path};

use itertools::Itertools;

use super::{TimeOfDay, one_line};
use crate::{
    input::config::{MATRIX_FILE, Project},
    model::text::shell_word,
    report::command::schedule::File,
    workflow::{Error, Result},
};

const FROM_CHECKOUT: &str = "cargo install --locked --path .";
const FROM_GIT: &str = "cargo install --locked --git \"${LINKFARM_GIT:?set this CI variable to the git URL of linkfarm}\" linkfarm";

pub struct CiSettings {
    pub shards: Option<u32>,
    /// The shell command that installs linkfarm, if it is not to be built from source.
    pub install: Option<String>,
}

pub struct Job {
    shards: Option<u32>,
    install: String,
    /// `linkfarm`, with the matrix if that is not at the top of the repository.
    linkfarm: String,
    /// Relative to the repository.
    reports: String,
}

impl Job {
    pub fn new(project: &Project, reports: &Path, settings: CiSettings) -> Result<Self> {
        let mut folders = project.root.ancestors();
        let repository = folders.find(|folder| folder.join(".git").exists());
        let repository = repository.unwrap_or(&project.root);

        let mut linkfarm = String::from("linkfarm");
        if let Some(matrix) = &project.matrix_path {
            let matrix = relative_to(repository, matrix)?;
            if matrix != MATRIX_FILE {
                linkfarm += &format!(" --matrix {matrix}");
            }
        }
        let install = settings.install.as_deref();
        Ok(Self {
            shards: settings.shards,
            install: one_line(install.unwrap_or_else(|| install_from_source(repository)))?,
            linkfarm,
            reports: relative_to(repository, reports)?,
        })
    }

    pub fn github(&self, at: TimeOfDay) -> File {
        File {
            path: ".github/workflows/nightly.yml",
            contents: self.fill(include_str!("github.yml"), at),
        }
    }

    pub fn gitlab(&self, at: TimeOfDay) -> File {
        File {
            path: ".gitlab-ci.yml",
            contents: self.fill(include_str!("gitlab.yml"), at),
        }
    }

    /// A line of a template that ends in `#sharded` or `#whole` is only for that kind of job.
    fn fill(&self, template: &str, at: TimeOfDay) -> String {
        let (kept, dropped) = if self.shards.is_some() {
            (" #sharded", " #whole")
        } else {
            (" #whole", " #sharded")
        };
        let mut text = String::new();
        for line in template.lines().filter(|line| !line.ends_with(dropped)) {
            text += line.trim_end_matches(kept);
            text.push('\n');
        }
        let shards = self.shards.unwrap_or(1);
        text.replace("<cron>", &at.cron())
            .replace("<shards>", &shards.to_string())
            .replace("<numbers>", &(1..=shards).join(", "))
            .replace("<linkfarm>", &self.linkfarm)
            .replace("<reports>", &self.reports)
            .replace("<install>", &self.install)
    }
}

fn install_from_source(repository: &Path) -> &'static str {
    let manifest = fs::read_to_string(repository.join("Cargo.toml")).unwrap_or_default();
    if manifest.lines().any(|line| line == "name = \"linkfarm\"") {
        FROM_CHECKOUT
    } else {
        FROM_GIT
    }
}

fn relative_to(repository: &Path, path: &Path) -> Result<String> {
    match path.strip_prefix(repository).ok().and_then(Path::to_str) {
        Some(relative) if is_plain(relative) => Ok(relative.into()),
        _ => Err(Error::BadInput(format!(
            "a CI job cannot use {}: it must lie inside {}, at a path with no spaces or quotes",
            path.display(),
            repository.display()
        ))),
    }
}

/// Whether a path can stand unquoted both in YAML and in a shell, and stays inside its folder.
fn is_plain(path: &str) -> bool {
    shell_word(path) == path && !path.contains("..")
}
