//! Judges candidates, and holds the smallest that meets the goal.

use std::{cell::RefCell, collections::HashMap};

use super::{
    Error, INDETERMINATE_IN_A_ROW,
    cvise::Cvise,
    goal::{Goal, Undecided},
};
use crate::{
    model::{Blob, Digest, Files, Fingerprint},
    pipeline::Farm,
    report::command::reduce::Size,
};

pub struct Reduction<'a> {
    farm: &'a Farm,
    goal: &'a Goal,
    /// Several candidates are judged at a time, so this is never borrowed across an `await`.
    tally: RefCell<Tally>,
}

struct Tally {
    /// The smallest files that the farm has confirmed.
    best: Files,
    size: Size,
    answers: HashMap<Digest, bool>,
    indeterminate_in_a_row: u32,
}

impl Tally {
    fn take_as_best(&mut self, files: Files) {
        self.size = Size::of(&files);
        self.best = files;
    }
}

impl<'a> Reduction<'a> {
    /// `files` must meet the goal.
    pub fn new(farm: &'a Farm, goal: &'a Goal, files: Files) -> Self {
        let tally = RefCell::new(Tally {
            size: Size::of(&files),
            best: files,
            answers: HashMap::new(),
            indeterminate_in_a_row: 0,
        });
        Self { farm, goal, tally }
    }

    pub fn best(&self) -> Files {
        self.tally.borrow().best.clone()
    }

    pub fn size(&self) -> Size {
        self.tally.borrow().size
    }

    /// How many different candidates were judged.
    pub fn candidates_tried(&self) -> usize {
        self.tally.borrow().answers.len()
    }

    /// Goes on until C-Vise finds nothing more. It may be dropped at any point, and the best result stays.
    pub async fn shrink(&self, cvise: &Cvise<'_>) -> Result<(), Error> {
        // C-Vise can only empty a file.
        for path in self.best().keys() {
            self.try_without(path).await?;
        }
        self.repair_encoding().await?;
        let start = self.best();
        let mut paths = Vec::new();
        for (path, blob) in &start {
            if is_text(blob) && str::from_utf8(blob.bytes()).is_ok() {
                paths.push(path.clone());
            }
        }
        let judge = async |files| self.judge(files).await;
        cvise.run(&start, paths, judge).await
    }

    /// Makes the best result fit to read, as far as that leaves the goal met.
    pub async fn tidy(&self, cvise: &Cvise<'_>) -> Result<(), Error> {
        for (path, blob) in self.best() {
            if blob.bytes().trim_ascii().is_empty() {
                self.try_without(&path).await?;
            }
        }
        let mut files = cvise.formatted(&self.best()).await?;
        for blob in files.values_mut().filter(|blob| is_text(blob)) {
            *blob = without_blank_lines(blob);
        }
        self.prefer(files).await
    }

    async fn try_without(&self, path: &str) -> Result<(), Error> {
        let mut files = self.best();
        files.remove(path);
        self.prefer(files).await
    }

    /// C-Vise reads only UTF-8, so a stray byte in a comment is replaced first.
    async fn repair_encoding(&self) -> Result<(), Error> {
        let mut files = self.best();
        for blob in files.values_mut().filter(|blob| is_text(blob)) {
            *blob = Blob::new(blob.text().as_bytes());
        }
        if files == self.best() {
            return Ok(());
        }
        self.prefer(files).await
    }

    /// Takes `files` whatever their size, if they meet the goal.
    async fn prefer(&self, files: Files) -> Result<(), Error> {
        if self.judge(files.clone()).await? {
            self.tally.borrow_mut().take_as_best(files);
        }
        Ok(())
    }

    /// Says whether a candidate meets the goal, and keeps it if it is the smallest so far.
    async fn judge(&self, files: Files) -> Result<bool, Error> {
        let key = Fingerprint::default().add_files(&files).finish();
        if let Some(answer) = self.tally.borrow().answers.get(&key) {
            return Ok(*answer);
        }
        let answer = self.goal.is_met_by(self.farm, &files).await;
        let mut tally = self.tally.borrow_mut();
        let is_met = match answer {
            Ok(is_met) => is_met,
            Err(Undecided(reason)) => {
                tally.indeterminate_in_a_row += 1;
                if tally.indeterminate_in_a_row >= INDETERMINATE_IN_A_ROW {
                    return Err(Error::Indeterminate(reason));
                }
                return Ok(false);
            }
        };
        tally.indeterminate_in_a_row = 0;
        tally.answers.insert(key, is_met);
        if is_met && Size::of(&files) < tally.size {
            tally.take_as_best(files);
        }
        Ok(is_met)
    }
}

fn is_text(blob: &Blob) -> bool {
    !blob.bytes().contains(&0)
}

fn without_blank_lines(blob: &Blob) -> Blob {
    let mut kept = Vec::new();
    for line in blob.bytes().split(|byte| *byte == b'\n') {
        if !line.trim_ascii().is_empty() {
            kept.extend_from_slice(line);
            kept.push(b'\n');
        }
    }
    Blob::new(kept)
}
