//! The plain commands of a stored run, as one shell script for each cell.

use std::{collections::BTreeMap, fs};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Result,
    farm::{Farm, Run},
};

/// What the benchmark needs of a stored step.
#[derive(Deserialize)]
struct Step {
    role: String,
    toolchain: String,
    argv: Vec<String>,
    #[serde(default)]
    env: Vec<(String, String)>,
    status: Value,
}

impl Step {
    /// A line of shell that stops the script unless the command ends as it did for linkfarm.
    fn line(&self, cell: &str) -> Result<String> {
        let mut line = String::new();
        for (name, value) in &self.env {
            line += &format!("{name}={} ", shlex::try_quote(value)?);
        }
        line += &shlex::try_join(self.argv.iter().map(String::as_str))?;
        let complaint = shlex::try_quote(&format!(
            "{cell}: this ended otherwise for linkfarm: {line}"
        ))?
        .into_owned();
        let surprise = if self.status == json!({"exit": 0}) {
            "||"
        } else {
            "&&"
        };
        Ok(format!(
            "{line} >/dev/null 2>&1 {surprise} {{ echo {complaint}; exit 1; }}\n"
        ))
    }
}

/// The commands of one cell that run in one image.
pub struct Job {
    /// The number of the cell's folder.
    pub cell: usize,
    pub script: String,
}

/// Jobs that share an image and can run in any order.
pub struct Batch {
    pub toolchain: String,
    pub jobs: Vec<Job>,
}

pub struct Work {
    /// The case of each cell.
    pub cases: Vec<String>,
    /// In order: units that another toolchain compiles come before the cells that link them.
    pub batches: Vec<Batch>,
    pub commands: usize,
}

impl Work {
    pub fn of(farm: &Farm, run: &Run) -> Result<Self> {
        let mut logs = BTreeMap::<String, Vec<Step>>::new();
        for case in run.cases() {
            logs.append(&mut serde_json::from_slice(&fs::read(
                farm.log(run, case),
            )?)?);
        }
        let mut scripts = BTreeMap::<(bool, &str), BTreeMap<usize, String>>::new();
        let mut commands = 0;
        for (number, cell) in run.built().enumerate() {
            let steps = logs
                .get(&cell.id)
                .ok_or_else(|| format!("{} has no log", cell.id))?;
            for step in steps
                .iter()
                .filter(|step| ["compile", "link", "run"].contains(&step.role.as_str()))
            {
                let batch = scripts
                    .entry((step.toolchain == cell.toolchain(), &step.toolchain))
                    .or_default();
                batch
                    .entry(number)
                    .or_default()
                    .push_str(&step.line(&cell.id)?);
                commands += 1;
            }
        }
        let batch = |((_, toolchain), scripts): ((bool, &str), BTreeMap<usize, String>)| Batch {
            toolchain: toolchain.into(),
            jobs: scripts
                .into_iter()
                .map(|(cell, script)| Job { cell, script })
                .collect(),
        };
        let cases = run.built().map(|cell| cell.case().to_owned()).collect();
        Ok(Self {
            cases,
            batches: scripts.into_iter().map(batch).collect(),
            commands,
        })
    }
}
