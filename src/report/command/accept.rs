//! What `accept` changed in the expectations.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::model::{
    FORMAT,
    text::{count, printable},
};

pub struct Acceptance {
    pub run: String,
    /// It is false for a dry run.
    pub written: bool,
    pub files: Vec<ChangedFile>,
}

pub struct ChangedFile {
    pub path: PathBuf,
    /// What the head of the difference calls it.
    pub name: String,
    pub old: String,
    pub new: String,
}

impl ChangedFile {
    fn diff(&self) -> String {
        similar::TextDiff::from_lines(&self.old, &self.new)
            .unified_diff()
            .header(&self.name, &self.name)
            .to_string()
    }
}

impl Acceptance {
    pub fn json(&self) -> Value {
        let mut files = Vec::new();
        for file in &self.files {
            files.push(json!({ "path": file.path.to_string_lossy(), "diff": file.diff() }));
        }
        json!({ "format": FORMAT, "run": self.run, "written": self.written, "files": files })
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        for file in &self.files {
            text.extend(file.diff().lines().map(diff_line));
        }
        text + &self.summary()
    }

    fn summary(&self) -> String {
        let run = &self.run;
        let files = count(self.files.len(), "file");
        if self.files.is_empty() {
            format!("Nothing to change: the expectations already hold for run {run}.\n")
        } else if self.written {
            format!("Accepted run {run}: {files} changed.\n")
        } else {
            format!("Accepting run {run} would change {files}.\n")
        }
    }
}

fn diff_line(line: &str) -> String {
    let shown = printable(line);
    match line.chars().next() {
        Some('+') => format!("{}\n", console::style(shown).green()),
        Some('-') => format!("{}\n", console::style(shown).red()),
        _ => format!("{shown}\n"),
    }
}
