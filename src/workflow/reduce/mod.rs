//! Shrinks a case. C-Vise proposes, and the farm judges each candidate as it would any cell.

mod cvise;

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    path::Path,
    sync::Arc,
};

pub use self::cvise::Cvise;
use super::symptom::Symptom;
use crate::{
    engine,
    input::{config, config::CASE_FILE},
    model::{Blob, CellId, Digest, Files, Fingerprint, Outcome, Role, Status},
    pipeline::{CellResult, Farm, LoadedCase},
    toolchain::messages::read_failure,
};

/// After this many candidates in a row that could not be told, the trouble is not theirs.
const UNTOLD_IN_A_ROW: u32 = 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Engine(#[from] engine::Error),
    #[error("C-Vise was lost: {0}")]
    Lost(String),
    #[error("C-Vise stopped early:\n{0}")]
    Failed(String),
    #[error("the farm could not tell about {UNTOLD_IN_A_ROW} candidates in a row: {0}")]
    Indeterminate(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Size {
    /// Without white space, so that layout does not count.
    pub characters: usize,
    pub lines: usize,
}

impl Size {
    pub fn of(files: &Files) -> Self {
        let texts = || files.values().map(Blob::bytes);
        Self {
            characters: texts()
                .flatten()
                .filter(|byte| !byte.is_ascii_whitespace())
                .count(),
            lines: texts()
                .map(|bytes| bytes.split_inclusive(|byte| *byte == b'\n').count())
                .sum(),
        }
    }
}

/// What every candidate must keep.
pub struct Goal {
    pub id: CellId,
    pub good: Option<CellId>,
    pub case_toml: Blob,
    pub symptom: Symptom,
    /// The original's. A candidate may have fewer, and no others.
    pub complaints: BTreeSet<String>,
}

/// Everything that is wrong with a cell: its harmful findings, and the names that a linker refused.
pub fn complaints(built: &CellResult) -> BTreeSet<String> {
    let failed = built
        .log
        .iter()
        .filter(|step| step.role != Role::Evidence && step.status != Status::Exit(0));
    let failures = failed.map(|step| {
        (
            &step.subject,
            read_failure(step.role, step.status, &step.output),
        )
    });
    let of_steps = failures.flat_map(|(subject, failure)| {
        failure
            .undefined
            .into_iter()
            .chain(failure.duplicates)
            .chain([format!("{subject} {}", failure.outcome)])
    });
    let harmful = built.cell.findings.iter().filter(|finding| !finding.latent);
    of_steps
        .chain(harmful.map(|finding| format!("{} {}", finding.kind, finding.symbol)))
        .collect()
}

pub struct Tally {
    /// The smallest files that the farm has confirmed.
    pub best: Files,
    pub size: Size,
    answers: HashMap<Digest, bool>,
    indeterminate: u32,
}

impl Tally {
    /// How many different candidates were judged.
    pub fn tried(&self) -> usize {
        self.answers.len()
    }
}

pub struct Reduction<'a> {
    farm: &'a Farm,
    pub goal: Goal,
    pub tally: RefCell<Tally>,
}

impl<'a> Reduction<'a> {
    /// `files` must meet the goal.
    pub fn new(farm: &'a Farm, goal: Goal, files: Files) -> Self {
        let tally = Tally {
            size: Size::of(&files),
            best: files,
            answers: HashMap::new(),
            indeterminate: 0,
        };
        Self {
            farm,
            goal,
            tally: RefCell::new(tally),
        }
    }

    pub fn best(&self) -> Files {
        self.tally.borrow().best.clone()
    }

    /// Whether the files meet the goal, or why the farm could not tell.
    async fn meets_goal(&self, files: &Files) -> Result<bool, String> {
        let Goal {
            id,
            good,
            case_toml,
            symptom,
            ..
        } = &self.goal;
        // Loaded as the finished case will be, since its text decides about its default target.
        let folder = files
            .clone()
            .into_iter()
            .chain([(CASE_FILE.into(), case_toml.clone())])
            .collect();
        let Ok(case) = config::load_case(&id.case, folder, Path::new(&id.case), &self.farm.matrix)
        else {
            return Ok(false);
        };
        let prepared = LoadedCase::new(Arc::new(case));
        let build = async |id| match self.farm.cell(&prepared, id).await {
            CellResult { cell, .. } if cell.outcome == Outcome::Indeterminate => {
                Err(cell.reason.unwrap_or_default())
            }
            built => Ok(built),
        };
        let bad = build(id).await?;
        let same_symbol = |own: &crate::model::Finding| {
            symptom
                .alike(&bad.cell)
                .any(|finding| (&finding.symbol, finding.latent) == (&own.symbol, own.latent))
        };
        let is_kept = symptom.shows_in(&bad.cell)
            && bad.cell.failed_at == symptom.failed_at
            && symptom.finding.as_ref().is_none_or(same_symbol)
            && complaints(&bad).is_subset(&self.goal.complaints);
        Ok(match good {
            Some(good) if is_kept => symptom.is_absent_from(&build(good).await?.cell),
            _ => is_kept,
        })
    }

    /// Judges a candidate, and keeps it if it is the smallest so far.
    async fn judge(&self, files: Files) -> Result<bool, Error> {
        let key = Fingerprint::default().add_files(&files).finish();
        if let Some(answer) = self.tally.borrow().answers.get(&key) {
            return Ok(*answer);
        }
        let answer = self.meets_goal(&files).await;
        let mut tally = self.tally.borrow_mut();
        let keep = match answer {
            Ok(keep) => keep,
            Err(reason) if tally.indeterminate + 1 >= UNTOLD_IN_A_ROW => {
                return Err(Error::Indeterminate(reason));
            }
            Err(_) => {
                tally.indeterminate += 1;
                return Ok(false);
            }
        };
        tally.indeterminate = 0;
        tally.answers.insert(key, keep);
        let size = Size::of(&files);
        if keep && size < tally.size {
            (tally.best, tally.size) = (files, size);
        }
        Ok(keep)
    }

    /// Takes `files` whatever their size, if they meet the goal.
    async fn prefer(&self, files: Files) -> Result<(), Error> {
        if self.judge(files.clone()).await? {
            let mut tally = self.tally.borrow_mut();
            (tally.size, tally.best) = (Size::of(&files), files);
        }
        Ok(())
    }

    /// Drops each file of those chosen that the case can do without. C-Vise can only empty one.
    async fn drop_files(&self, is_chosen: impl Fn(&Blob) -> bool) -> Result<(), Error> {
        for (path, _) in self.best().into_iter().filter(|(_, blob)| is_chosen(blob)) {
            let mut files = self.best();
            files.remove(&path);
            self.prefer(files).await?;
        }
        Ok(())
    }

    /// The files that C-Vise can work on. It reads only UTF-8, so a stray byte in a comment is replaced first.
    async fn reducible(&self) -> Result<Vec<String>, Error> {
        let is_text = |blob: &Blob| !blob.bytes().contains(&0);
        let mut files = self.best();
        files
            .values_mut()
            .filter(|blob| is_text(blob))
            .for_each(|blob| *blob = Blob::new(blob.text().as_bytes()));
        if files != self.best() {
            self.prefer(files).await?;
        }
        let usable = self
            .best()
            .into_iter()
            .filter(|(_, blob)| is_text(blob) && str::from_utf8(blob.bytes()).is_ok());
        Ok(usable.map(|(path, _)| path).collect())
    }

    /// Goes on until C-Vise finds nothing more. It may be dropped at any point, and the best result stays.
    pub async fn shrink(&self, cvise: &Cvise<'_>) -> Result<(), Error> {
        self.drop_files(|_| true).await?;
        let paths = self.reducible().await?;
        cvise
            .run(&self.best(), paths, async |files| self.judge(files).await)
            .await
    }

    /// Makes the best result fit to read, as far as that leaves the goal met.
    pub async fn tidy(&self, cvise: &Cvise<'_>) -> Result<(), Error> {
        self.drop_files(|blob| blob.bytes().trim_ascii().is_empty())
            .await?;
        let mut files = cvise.formatted(&self.best()).await?;
        for blob in files.values_mut().filter(|blob| !blob.bytes().contains(&0)) {
            let lines = blob
                .bytes()
                .split(|byte| *byte == b'\n')
                .filter(|line| !line.trim_ascii().is_empty());
            *blob = Blob::new(
                lines
                    .flat_map(|line| [line, b"\n"])
                    .collect::<Vec<_>>()
                    .concat(),
            );
        }
        self.prefer(files).await
    }
}
