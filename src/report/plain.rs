//! The matrix in plain text, as the terminal and Markdown share it: a row for each variant and profile,
//! so that the toolchains to compare stand side by side.

use std::collections::BTreeSet;

use super::{
    cell_summary::{Mark, Severity},
    glossary,
    grid::{Agreement, Entry, Grid, agreement},
};
use crate::model::{Outcome, Verdict};

#[derive(Clone, PartialEq, Eq)]
pub struct Square {
    pub severity: Severity,
    /// The sign of its verdict, if that has one.
    pub sign: Option<char>,
    /// The outcome and the letters of its marks: `undefined D`.
    pub text: String,
}

const UNEXPECTED: char = '!';

impl Square {
    pub fn is_unexpected(&self) -> bool {
        self.sign == Some(UNEXPECTED)
    }
}

pub struct Row<'a> {
    pub variant: &'a str,
    /// Neighbours that read the same share a row: `O2 O3`.
    pub profiles: String,
    /// One for each of the grid's toolchains.
    pub squares: Vec<Option<Square>>,
    pub pointer: Option<char>,
}

/// How long the list of profiles in one row may grow.
const PROFILES_WIDTH: usize = 14;

impl Row<'_> {
    fn can_take_in(&self, next: &Self) -> bool {
        let reads_the_same = self.variant == next.variant
            && self.squares == next.squares
            && self.pointer == next.pointer;
        reads_the_same && self.profiles.len() + next.profiles.len() < PROFILES_WIDTH
    }
}

pub fn rows<'a>(grid: &Grid<'a>) -> Vec<Row<'a>> {
    let mut rows: Vec<Row> = Vec::new();
    for &variant in &grid.variants {
        for &profile in &grid.profiles {
            let entries = grid.across(variant, profile);
            if entries.iter().all(Option::is_none) {
                continue;
            }
            let row = Row {
                variant,
                profiles: profile.into(),
                squares: entries.iter().map(|entry| entry.map(square)).collect(),
                pointer: pointer(agreement(&entries)).map(|(sign, _)| sign),
            };
            match rows.last_mut() {
                Some(last) if last.can_take_in(&row) => last.profiles += &format!(" {profile}"),
                _ => rows.push(row),
            }
        }
    }
    rows
}

fn square(entry: &Entry) -> Square {
    let marks = &entry.cell_summary.marks;
    let mut text = glossary::short(entry.cell.outcome).to_owned();
    if !marks.is_empty() {
        text.push(' ');
    }
    for &mark in marks {
        let (letter, ..) = glossary::mark(mark);
        text.push(letter);
    }
    Square {
        severity: entry.cell_summary.severity,
        sign: sign(entry.cell.verdict).map(|(sign, _)| sign),
        text,
    }
}

fn sign(verdict: Verdict) -> Option<(char, &'static str)> {
    match verdict {
        Verdict::Unexpected => Some((UNEXPECTED, "unexpected: the cell departs from expect.toml")),
        Verdict::KnownBug => Some(('*', "a known bug")),
        Verdict::Fixed => Some(('+', "a known bug that is fixed here")),
        Verdict::Expected | Verdict::Unchecked => None,
    }
}

fn pointer(agreement: Agreement) -> Option<(char, &'static str)> {
    match agreement {
        Agreement::OutcomesDiffer => Some(('≠', "the toolchains disagree on the outcome")),
        Agreement::MarksDiffer => Some((
            '~',
            "the same outcome, but they disagree on linkage or inlining",
        )),
        Agreement::Agree => None,
    }
}

/// Each word, letter and sign that these grids use, with its meaning.
pub fn legend(grids: &[Grid]) -> Vec<(String, String)> {
    let mut outcomes = BTreeSet::new();
    let mut marks = BTreeSet::<Mark>::new();
    let mut signs = BTreeSet::new();
    for entry in grids.iter().flat_map(|grid| &grid.entries) {
        outcomes.insert(entry.cell.outcome);
        marks.extend(&entry.cell_summary.marks);
        signs.extend(sign(entry.cell.verdict));
        signs.extend(pointer(entry.agreement));
    }
    outcomes.remove(&Outcome::Ok);

    let mut legend = Vec::new();
    for outcome in outcomes {
        let meaning = format!("{outcome}: {}", glossary::outcome(outcome));
        legend.push((glossary::short(outcome).into(), meaning));
    }
    for mark in marks {
        let (letter, name, meaning) = glossary::mark(mark);
        if meaning.starts_with(name) {
            legend.push((letter.into(), meaning.into()));
        } else {
            legend.push((letter.into(), format!("{name}: {meaning}")));
        }
    }
    for (sign, meaning) in signs {
        legend.push((sign.into(), meaning.into()));
    }
    legend
}
