//! A private copy of the corpus with a cache of its own, and linkfarm's runs on it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use serde::Deserialize;
use tempfile::TempDir;

use crate::{
    Result,
    clock::{Sample, output_of, time_with_memory},
};

/// What the benchmark needs of `run.json`.
#[derive(Deserialize)]
pub struct Run {
    pub id: String,
    pub toolchains: BTreeMap<String, Toolchain>,
    cells: Vec<Cell>,
}

#[derive(Deserialize)]
pub struct Toolchain {
    pub image: Option<String>,
}

#[derive(Deserialize)]
pub struct Cell {
    pub id: String,
    outcome: String,
}

impl Cell {
    fn part(&self, index: usize) -> &str {
        self.id.split('/').nth(index).unwrap_or_default()
    }

    pub fn case(&self) -> &str {
        self.part(0)
    }

    pub fn toolchain(&self) -> &str {
        self.part(2)
    }
}

impl Run {
    pub fn built(&self) -> impl Iterator<Item = &Cell> {
        self.cells
            .iter()
            .filter(|cell| cell.outcome != "unsupported")
    }

    pub fn cases(&self) -> BTreeSet<&str> {
        self.built().map(Cell::case).collect()
    }

    /// The case with the median number of cells.
    pub fn middle_case(&self) -> &str {
        let mut cases = Vec::from_iter(self.cases());
        cases.sort_by_key(|case| self.built().filter(|cell| cell.case() == *case).count());
        cases[cases.len() / 2]
    }

    fn outcomes(&self) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        for cell in self.built() {
            *counts.entry(cell.outcome.as_str()).or_default() += 1;
        }
        counts
    }
}

pub struct Farm {
    dir: TempDir,
    globs: Vec<String>,
    jobs: usize,
}

pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(from) {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

/// The folder of a shipped case, or of them all.
pub fn shipped_case(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("cases")
        .join(name)
}

impl Farm {
    pub fn shipped(globs: &[String], jobs: usize) -> Result<Self> {
        let farm = Self {
            dir: TempDir::new()?,
            globs: globs.to_vec(),
            jobs,
        };
        copy_folder(&shipped_case(""), &farm.case(""))?;
        Ok(farm)
    }

    /// A farm with several copies of each case that `run` built. No two copies share a step.
    pub fn multiplied(&self, run: &Run, copies: usize) -> Result<Self> {
        let for_copies = |glob: &String| {
            let (case, rest) = glob.split_at(glob.find('/').unwrap_or(glob.len()));
            format!("{case}-copy*{rest}")
        };
        let farm = Self {
            dir: TempDir::new()?,
            globs: self.globs.iter().map(for_copies).collect(),
            ..*self
        };
        for case in run.cases() {
            for copy in 1..=copies {
                let name = format!("{case}-copy{copy}");
                copy_folder(&shipped_case(case), &farm.case(&name))?;
                farm.edit(&name, copy)?;
            }
        }
        Ok(farm)
    }

    fn case(&self, name: &str) -> PathBuf {
        self.dir.path().join("cases").join(name)
    }

    pub fn log(&self, run: &Run, case: &str) -> PathBuf {
        self.dir
            .path()
            .join(format!("reports/runs/{}/logs/{case}.json", run.id))
    }

    /// Changes the object of every unit of a case. After a mere comment the links would still be cached.
    pub fn edit(&self, case: &str, number: usize) -> Result<()> {
        for entry in fs::read_dir(self.case(case))? {
            let path = entry?.path();
            if path
                .extension()
                .is_some_and(|end| ["c", "cpp", "hip", "cl"].iter().any(|unit| end == *unit))
            {
                let mut unit = fs::File::options().append(true).open(path)?;
                writeln!(unit, "__attribute__((used)) static int edit_{number} = 1;")?;
            }
        }
        Ok(())
    }

    fn linkfarm(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_linkfarm"));
        command
            .args(args)
            .current_dir(&self.dir)
            .env("LINKFARM_CACHE_DIR", self.dir.path().join("cache"));
        command
    }

    /// So that no timed run builds one. What this caches is thrown away.
    pub fn build_images(&self) -> Result<()> {
        let cache = TempDir::new()?;
        output_of(
            self.linkfarm(&["toolchains", "build"])
                .env("LINKFARM_CACHE_DIR", cache.path()),
        )
        .map(drop)
    }

    pub fn run(&self) -> Result<(Sample, Run)> {
        let mut command = self.linkfarm(&["run", "--json", "--jobs", &self.jobs.to_string()]);
        let (sample, output) = time_with_memory(command.args(&self.globs))?;
        // An unexpected cell, exit 1, took as long to build as any other.
        if !matches!(output.status.code(), Some(0 | 1)) {
            return Err(format!(
                "linkfarm: {}\n{}",
                output.status,
                String::from_utf8_lossy(&output.stderr)
            )
            .into());
        }
        let run: Run = serde_json::from_slice(&output.stdout)?;
        if run.outcomes().contains_key("indeterminate") || run.built().next().is_none() {
            return Err(format!("linkfarm did not build every cell: {:?}", run.outcomes()).into());
        }
        Ok((sample, run))
    }

    /// A run that only counts if it has the outcomes of `first`, so many times over.
    pub fn run_like(&self, first: &Run, times: usize) -> Result<Sample> {
        let (sample, run) = self.run()?;
        let mut wanted = first.outcomes();
        wanted.values_mut().for_each(|count| *count *= times);
        if run.outcomes() != wanted {
            return Err(format!("the outcomes were {:?}, not {wanted:?}", run.outcomes()).into());
        }
        Ok(sample)
    }
}
