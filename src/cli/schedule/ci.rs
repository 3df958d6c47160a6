//! Jobs for GitHub Actions and GitLab CI.

use std::{fs, path::Path};

use super::{Args, File, Time, one_line};
use crate::{
    cli::{Error, Result},
    input::config::Project,
    model::text::shell_word,
};

const FROM_CHECKOUT: &str = "cargo install --locked --path .";
const FROM_GIT: &str = "cargo install --locked --git \"${LINKFARM_GIT:?set this CI variable to the git URL of linkfarm}\" linkfarm";

pub struct Job {
    at: Time,
    shards: Option<u32>,
    install: String,
    /// `linkfarm`, with the matrix if that is not at the top of the repository.
    linkfarm: String,
    /// Relative to the repository.
    reports: String,
}

impl Job {
    pub fn new(project: &Project, reports: &Path, args: &Args) -> Result<Self> {
        let top = project
            .root
            .ancestors()
            .find(|dir| dir.join(".git").exists())
            .unwrap_or(&project.root);
        let relative = |path: &Path| {
            let plain = |text: &String| {
                !text.is_empty() && shell_word(text) == *text && !text.contains("..")
            };
            path.strip_prefix(top).ok().and_then(|path| one_line(path).ok()).filter(plain).ok_or_else(|| {
                Error::bad_input(format!(
                    "a CI job cannot use {}: it must lie inside {}, at a path with no spaces or quotes",
                    path.display(),
                    top.display()
                ))
            })
        };
        let matrix = project.matrix_path.as_deref().map(relative).transpose()?;
        let is_linkfarm = fs::read_to_string(top.join("Cargo.toml"))
            .is_ok_and(|manifest| manifest.lines().any(|line| line == "name = \"linkfarm\""));
        let default = if is_linkfarm { FROM_CHECKOUT } else { FROM_GIT };
        Ok(Self {
            at: args.at,
            shards: args.shards,
            install: one_line(args.install.as_deref().unwrap_or(default))?,
            linkfarm: match matrix.filter(|path| path != "matrix.toml") {
                Some(path) => format!("linkfarm --matrix {path}"),
                None => "linkfarm".into(),
            },
            reports: relative(reports)?,
        })
    }

    pub fn github(&self) -> File {
        File {
            path: ".github/workflows/nightly.yml",
            contents: self.fill(include_str!("github.yml")),
        }
    }

    pub fn gitlab(&self) -> File {
        File {
            path: ".gitlab-ci.yml",
            contents: self.fill(include_str!("gitlab.yml")),
        }
    }

    /// A line of a template that ends in `#sharded` or `#whole` is only for that kind of job.
    fn fill(&self, template: &str) -> String {
        let (kept, dropped) = if self.shards.is_some() {
            (" #sharded", " #whole")
        } else {
            (" #whole", " #sharded")
        };
        let lines = template.lines().filter(|line| !line.ends_with(dropped));
        let text: String = lines
            .map(|line| line.trim_end_matches(kept).to_owned() + "\n")
            .collect();
        let shards = self.shards.unwrap_or(1);
        let numbers: Vec<String> = (1..=shards).map(|shard| shard.to_string()).collect();
        text.replace("<cron>", &self.at.cron())
            .replace("<shards>", &shards.to_string())
            .replace("<numbers>", &numbers.join(", "))
            .replace("<linkfarm>", &self.linkfarm)
            .replace("<reports>", &self.reports)
            .replace("<install>", &self.install)
    }
}
