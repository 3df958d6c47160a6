//! How far `reduce` has come, and what it wrote.

use std::{path::Path, time::Duration};

use serde::Serialize;

use crate::{
    input::config,
    model::{
        CellId, Files, Symptom,
        text::{count, printable},
        words,
    },
};

/// Of two sizes, the smaller has fewer characters, or else fewer lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Size {
    /// Without white space, so that layout does not count.
    pub characters: usize,
    pub lines: usize,
}

impl Size {
    pub fn of(files: &Files) -> Self {
        let mut size = Self::default();
        for blob in files.values() {
            let bytes = blob.bytes();
            size.characters += bytes.iter().filter(|b| !b.is_ascii_whitespace()).count();
            size.lines += bytes.split_inclusive(|byte| *byte == b'\n').count();
        }
        size
    }
}

/// A reduction that is under way.
pub struct Shrinking {
    pub before: Size,
    pub now: Size,
    pub candidates: usize,
    pub elapsed: Duration,
    pub budget: Duration,
}

impl Shrinking {
    pub fn line(&self) -> String {
        format!(
            "{} of {} characters left, in {}; {} tried; {}s of {}s",
            self.now.characters,
            self.before.characters,
            count(self.now.lines, "line"),
            count(self.candidates, "candidate"),
            self.elapsed.as_secs(),
            self.budget.as_secs()
        )
    }
}

words! {
    /// Why a reduction ended.
    pub enum Ending { Finished, OutOfTime, Interrupted, Failed }
}

impl Ending {
    fn why_early(self) -> Option<&'static str> {
        match self {
            Self::Finished => None,
            Self::OutOfTime => Some("The time was up"),
            Self::Interrupted => Some("It was interrupted"),
            Self::Failed => Some("It failed on the way"),
        }
    }
}

#[derive(Serialize)]
pub struct Reduced {
    pub format: u32,
    pub from: CellId,
    /// The cell of the new case.
    pub id: CellId,
    pub good: Option<CellId>,
    pub folder: String,
    pub symptom: Symptom,
    pub ending: Ending,
    pub before: Size,
    pub after: Size,
    pub candidates: usize,
    pub seconds: u64,
}

impl Reduced {
    pub fn render(&self) -> String {
        let id = &self.id;
        let mut text = format!(
            "Wrote {}/: {} down to {}, after {} in {}s.\n",
            config::shown(Path::new(&self.folder)).display(),
            count(self.before.lines, "line"),
            self.after.lines,
            count(self.candidates, "candidate"),
            self.seconds,
        );
        text += &format!("{} still gives {}.\n", id.toolchain, self.symptom);

        let mut toolchains = id.toolchain.clone();
        let mut again = format!("linkfarm reduce {id}");
        if let Some(good) = &self.good {
            text += &format!("{} is still good.\n", good.toolchain);
            toolchains += &format!(",{}", good.toolchain);
            again += &format!(" --good {}", good.toolchain);
        }
        if let Some(why) = self.ending.why_early() {
            text += &format!("{why}. To go on from here: {again}\n");
        }
        text += &format!("Next: linkfarm run {} --toolchain {toolchains}\n", id.case);
        printable(&text).into()
    }
}
