//! A stored cell that `repro` built again, or exported.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    model::{
        Cell, CellId, FORMAT, StepLog, ToolchainRecord,
        text::{count, printable, shell_word},
        words,
    },
    report::{
        cell::{bug, dockerfile, script, steps},
        cell_summary::Severity,
        terminal::{
            Screen,
            page::{Page, Style},
        },
    },
    store::change::ToolchainChange,
};

words! {
    /// Where a toolchain that is used again comes from.
    pub enum Provenance {
        /// The very image, or the very files on the host.
        Same,
        /// The image is gone, and the engine had another for the same recipe or name. Or the host's compiler differs.
        Substituted,
        /// The image is gone, and a new one was built or pulled.
        Rebuilt,
    }
}

/// A toolchain of the cell, then and now.
#[derive(Serialize)]
pub struct Restored {
    pub provenance: Provenance,
    pub stored: ToolchainRecord,
    pub now: ToolchainRecord,
}

impl Restored {
    /// How the toolchain differs from the run's, if it does.
    pub fn note(&self, name: &str) -> Option<String> {
        if self.provenance == Provenance::Same {
            return None;
        }
        let (why, versions) = (self.why_it_differs(), self.compare_versions(name));
        Some(format!("{name}: {why}. {versions}."))
    }

    fn why_it_differs(&self) -> &'static str {
        if self.stored.version.is_empty() {
            "the run could not use it"
        } else if self.now.host {
            "the compiler on this machine is not the run's, and was substituted"
        } else if self.provenance == Provenance::Substituted {
            "the run's image is not on this engine, so the one at hand was substituted"
        } else {
            "the run's image is not on this engine, so it was rebuilt"
        }
    }

    fn compare_versions(&self, name: &str) -> String {
        let change = ToolchainChange::between(name, &self.stored, &self.now);
        let differences = change.map(|it| it.differences()).unwrap_or_default();
        let label = self.now.label();
        if !differences.is_empty() {
            format!("The versions differ: {}", differences.join(", "))
        } else if self.stored.version.is_empty() {
            format!("It is now {label}")
        } else {
            format!("It is {label} too, with the same recorded packages")
        }
    }

    fn heading(&self, name: &str) -> String {
        let place = match &self.now.image {
            Some(id) => format!("image {id:.19}"),
            None => "compiler on the host".into(),
        };
        format!("{name}: {}, {} {place}", self.now.label(), self.provenance)
    }
}

#[derive(Serialize)]
pub struct Repeat {
    pub format: u32,
    pub run: String,
    /// Null if the farm could not tell this time.
    pub same: Option<bool>,
    pub differences: Vec<String>,
    pub toolchains: BTreeMap<String, Restored>,
    pub steps: Vec<StepLog>,
    pub stored: Cell,
    pub cell: Cell,
}

impl Repeat {
    pub fn render(&self, with_evidence: bool, screen: Screen) -> String {
        let mut page = Page::new(screen);
        let title = format!("{}, from run {}", self.cell.id, self.run);
        page.prose(0, Style::Bold, &title);
        for in_one_toolchain in self.steps.chunk_by(|a, b| a.toolchain == b.toolchain) {
            let name = &in_one_toolchain[0].toolchain;
            if let Some(restored) = self.toolchains.get(name) {
                page.prose(0, Style::Dim, &restored.heading(name));
            }
            for step in in_one_toolchain {
                write_step(&mut page, step.clone(), with_evidence);
            }
        }
        page.gap();
        self.write_verdict(&mut page);
        page.finish()
    }

    fn write_verdict(&self, page: &mut Page) {
        let (severity, verdict) = match self.same {
            Some(true) => (Severity::Good, "The result is the same"),
            Some(false) => (Severity::Bad, "The result is different"),
            None => (Severity::Unsure, "The farm could not tell"),
        };
        let mut sentence = format!("{verdict}: {}", self.cell.outcome);
        if let Some(reason) = &self.cell.reason {
            sentence += &format!(" ({reason})");
        }
        page.prose(0, Style::Severity(severity), &sentence);
        for difference in &self.differences {
            page.prose(2, Style::Plain, difference);
        }
    }
}

fn write_step(page: &mut Page, mut step: StepLog, with_evidence: bool) {
    if with_evidence {
        step.argv.append(&mut step.evidence_flags);
    }
    steps::show(page, &step, usize::MAX);
}

pub struct Exported {
    pub run: String,
    pub id: CellId,
    pub folder: PathBuf,
    pub files: Vec<String>,
    /// How many of the files are the case's.
    pub sources: usize,
    /// It is there if the program is at fault, and not the compiler.
    pub warning: Option<String>,
}

impl Exported {
    pub fn json(&self) -> Value {
        json!({
            "format": FORMAT,
            "run": self.run,
            "id": self.id,
            "folder": self.folder.to_string_lossy(),
            "files": self.files,
            "program_at_fault": self.warning.is_some(),
            "warning": self.warning,
        })
    }

    pub fn render(&self) -> String {
        let text = format!(
            "Wrote {} and:\n  {}    builds them, with nothing but the compiler\n  \
             {}  installs that compiler, and runs the script\n  {}   the bug report\n",
            count(self.sources, "source file"),
            self.path_to_type(script::FILE),
            self.path_to_type(dockerfile::FILE),
            self.path_to_type(bug::FILE),
        );
        printable(&text).into()
    }

    fn path_to_type(&self, name: &str) -> String {
        let mut path = self.folder.join(name);
        // A command would take it for an option.
        if path.to_string_lossy().starts_with('-') {
            path = Path::new(".").join(path);
        }
        shell_word(&path.to_string_lossy()).into_owned()
    }
}

/// What the user reads before the prompt of `repro --shell`. `script` is the command that runs all of `lines`.
pub fn shell_greeting(id: &CellId, compiler: &str, script: &str, lines: &[String]) -> String {
    format!(
        "{id} with {compiler}: a copy of the files, which goes when you exit.\n\
         `{script}` runs these commands, and the up arrow brings back each:\n  {}",
        lines.join("\n  "),
    )
}
