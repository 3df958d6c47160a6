//! Timers for this machine.

use std::{env, path::Path};

use super::{File, Time, one_line};
use crate::{
    cli::{Error, Result},
    input::config::Project,
    model::text::{shell_line, shell_word},
};

/// Where the webhook's URL may be kept, under the home folder. It is never copied into a schedule.
const SECRETS: &str = ".config/linkfarm/nightly.env";

/// A scheduler starts with a bare environment, and must find the same engine and cache.
const CARRIED: [&str; 5] = [
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
    "DOCKER_CERT_PATH",
    "DOCKER_TLS_VERIFY",
    "LINKFARM_CACHE_DIR",
];

pub struct Command {
    folder: String,
    reports: String,
    environment: Vec<String>,
    argv: Vec<String>,
}

impl Command {
    pub fn new(project: &Project, reports: &Path) -> Result<Self> {
        let program = env::current_exe()
            .map_err(|e| Error::indeterminate(format!("cannot find linkfarm itself: {e}")))?;
        let reports = one_line(reports)?;
        let mut argv = vec![
            one_line(program)?,
            "nightly".into(),
            "--reports".into(),
            reports.clone(),
        ];
        if let Some(matrix) = &project.matrix_path {
            argv.extend(["--matrix".into(), one_line(matrix)?]);
        }
        let set = CARRIED
            .iter()
            .filter_map(|name| Some(format!("{name}={}", env::var(name).ok()?)));
        let environment = set.map(one_line).collect::<Result<_>>()?;
        Ok(Self {
            folder: one_line(&project.root)?,
            reports,
            environment,
            argv,
        })
    }

    pub fn systemd(&self, at: Time) -> Vec<File> {
        let quoted = |word: &str| match shell_word(word) == word {
            true => word.replace('%', "%%"),
            false => format!(
                "\"{}\"",
                word.replace('\\', r"\\")
                    .replace('"', "\\\"")
                    .replace('%', "%%")
            ),
        };
        let environment: String = self
            .environment
            .iter()
            .map(|pair| format!("Environment={}\n", quoted(pair)))
            .collect();
        // systemd expands variables in the arguments, but not in the program.
        let words = self.argv.iter().enumerate().map(|(at, word)| match at {
            0 => quoted(word),
            _ => quoted(word).replace('$', "$$"),
        });
        let service = format!(
            "[Unit]\nDescription=linkfarm nightly run\n\n\
             [Service]\nType=oneshot\nWorkingDirectory={}\n{environment}EnvironmentFile=-%h/{SECRETS}\n\
             ExecStart={}\nNice=10\n",
            self.folder.replace('%', "%%"),
            words.collect::<Vec<_>>().join(" "),
        );
        let timer = format!(
            "[Unit]\nDescription=linkfarm nightly run\n\n\
             [Timer]\nOnCalendar=*-*-* {:02}:{:02}:00\nPersistent=true\n\n\
             [Install]\nWantedBy=timers.target\n",
            at.hour, at.minute,
        );
        vec![
            File {
                path: "linkfarm-nightly.service",
                contents: service,
            },
            File {
                path: "linkfarm-nightly.timer",
                contents: timer,
            },
        ]
    }

    pub fn cron(&self, at: Time) -> File {
        let (folder, reports) = (shell_word(&self.folder), shell_word(&self.reports));
        let set = (!self.environment.is_empty())
            .then(|| format!("env {} ", shell_line(&self.environment)));
        let line = format!(
            "set -a; [ ! -f ~/{SECRETS} ] || . ~/{SECRETS}; cd {folder} && mkdir -p {reports} && \
             {}{} >{reports}/nightly.log 2>&1",
            set.unwrap_or_default(),
            shell_line(&self.argv),
        );
        // To cron, a bare percent sign ends the command.
        File {
            path: "linkfarm.cron",
            contents: format!("{} {}\n", at.cron(), line.replace('%', r"\%")),
        }
    }
}
