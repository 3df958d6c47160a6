//! What `doctor` found out about this machine.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{engine::DockerInfo, model::text::printable};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Level {
    Ok,
    /// It does not stand in the way of a bare `linkfarm run`.
    Note,
    Problem,
}

#[derive(Serialize)]
pub struct Check {
    subject: String,
    level: Level,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<&'static str>,
}

impl Check {
    pub fn new(subject: &str, level: Level, message: impl Into<String>) -> Self {
        Self {
            subject: subject.into(),
            level,
            message: message.into(),
            advice: None,
        }
    }

    pub fn advise(self, advice: &'static str) -> Self {
        Self {
            advice: Some(advice),
            ..self
        }
    }

    /// `width` is that of the column of subjects.
    fn render(&self, width: usize) -> String {
        const LEVEL_WIDTH: usize = "problem".len();
        let level = console::style(format!("{:LEVEL_WIDTH$}", self.level));
        let level = match self.level {
            Level::Ok => level.green(),
            Level::Note => level.yellow(),
            Level::Problem => level.red(),
        };
        let message = printable(&self.message);
        let lines: Vec<_> = message.lines().chain(self.advice).collect();
        let line_break = format!("\n{:LEVEL_WIDTH$}  {:width$}  ", "", "");
        let text = lines.join(&line_break);
        format!("{level}  {:width$}  {text}\n", self.subject)
    }
}

pub struct Checkup {
    pub engine: Option<DockerInfo>,
    pub checks: Vec<Check>,
}

impl Checkup {
    pub fn is_ready(&self) -> bool {
        let mut checks = self.checks.iter();
        checks.all(|check| check.level != Level::Problem)
    }

    pub fn json(&self) -> Value {
        json!({ "ready": self.is_ready(), "engine": self.engine, "checks": self.checks })
    }

    pub fn render(&self) -> String {
        let widths = self.checks.iter().map(|check| check.subject.len());
        let width = widths.max().unwrap_or(0);
        let mut text = String::new();
        for check in &self.checks {
            text += &check.render(width);
        }
        let verdict = if self.is_ready() {
            "is ready to run here"
        } else {
            "cannot run here as it stands"
        };
        format!("{text}\nThe matrix {verdict}.\n")
    }
}
