//! The matrix in plain text, as the terminal and Markdown share it: a row for each variant and profile,
//! so that the toolchains to compare stand side by side.

use std::collections::BTreeSet;

use super::{
    cell_summary::Severity,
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

pub fn rows<'a>(grid: &Grid<'a>) -> Vec<Row<'a>> {
    let mut rows: Vec<Row> = Vec::new();
    for &variant in &grid.variants {
        for &profile in &grid.profiles {
            let entries = grid.across(variant, profile);
            let squares: Vec<_> = entries.iter().map(|entry| entry.map(square)).collect();
            let pointer = pointer(agreement(&entries)).map(|(sign, _)| sign);
            match rows.last_mut() {
                _ if squares.iter().all(Option::is_none) => {}
                Some(last)
                    if (last.variant, &last.squares, last.pointer)
                        == (variant, &squares, pointer)
                        && last.profiles.len() + profile.len() < PROFILES_WIDTH =>
                {
                    last.profiles = format!("{} {profile}", last.profiles);
                }
                _ => rows.push(Row {
                    variant,
                    profiles: profile.into(),
                    squares,
                    pointer,
                }),
            }
        }
    }
    rows
}

fn square(entry: &Entry) -> Square {
    let letters: String = entry
        .cell_summary
        .marks
        .iter()
        .map(|mark| glossary::mark(*mark).0)
        .collect();
    Square {
        severity: entry.cell_summary.severity,
        sign: sign(entry.cell.verdict).map(|(sign, _)| sign),
        text: format!("{} {letters}", glossary::short(entry.cell.outcome))
            .trim_end()
            .into(),
    }
}

fn sign(verdict: Verdict) -> Option<(char, &'static str)> {
    match verdict {
        Verdict::Unexpected => Some(('!', "unexpected: the cell departs from expect.toml")),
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
    let entries = || grids.iter().flat_map(|grid| &grid.entries);
    let outcomes: BTreeSet<_> = entries().map(|entry| entry.cell.outcome).collect();
    let marks: BTreeSet<_> = entries()
        .flat_map(|entry| &entry.cell_summary.marks)
        .collect();
    let signs: BTreeSet<_> = entries()
        .flat_map(|entry| [sign(entry.cell.verdict), pointer(entry.agreement)])
        .flatten()
        .collect();
    let outcomes = outcomes
        .into_iter()
        .filter(|outcome| *outcome != Outcome::Ok)
        .map(|outcome| {
            (
                glossary::short(outcome).into(),
                format!("{outcome}: {}", glossary::outcome(outcome)),
            )
        });
    let marks = marks.into_iter().map(|mark| match glossary::mark(*mark) {
        (letter, name, meaning) if meaning.starts_with(name) => (letter.into(), meaning.into()),
        (letter, name, meaning) => (letter.into(), format!("{name}: {meaning}")),
    });
    outcomes
        .chain(marks)
        .chain(
            signs
                .into_iter()
                .map(|(sign, meaning)| (sign.into(), meaning.into())),
        )
        .collect()
}
