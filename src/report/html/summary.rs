//! The grid that sums up a run, as the front page draws it.

use itertools::Itertools;
use serde::Serialize;

use crate::{
    model::text::{and_list, count},
    report::{
        cell_summary::Severity,
        glossary,
        summary::{self, Answer, Saying, Square, Summary},
    },
};

#[derive(Serialize)]
pub struct SummaryView<'a> {
    kinds: Vec<&'a str>,
    blocks: Vec<Block>,
    answers: Vec<Answer>,
    notes: Vec<String>,
    key: Vec<Term>,
}

#[derive(Serialize)]
struct Block {
    heading: String,
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    spellings: Vec<String>,
    /// Whether the row above has other spellings.
    first: bool,
    /// For each of the grid's kinds, whether the row speaks of it.
    kinds: Vec<bool>,
    disagree: bool,
    stretches: Vec<Stretch>,
}

/// Neighbouring squares that say the same.
#[derive(Serialize)]
struct Stretch {
    columns: usize,
    /// `None` where the toolchains have no such cell.
    saying: Option<Saying>,
    sign: char,
    link: String,
    /// What a tooltip adds.
    about: String,
}

#[derive(Serialize)]
struct Term {
    words: String,
    meaning: &'static str,
    tone: Severity,
}

impl<'a> SummaryView<'a> {
    pub fn of(summary: Summary<'a>) -> Self {
        let mut blocks = Vec::new();
        let mut number = 0;
        for block in &summary.blocks {
            let mut rows: Vec<Row> = Vec::new();
            for row in &block.rows {
                number += 1;
                rows.push(Row {
                    spellings: row.spellings.clone(),
                    first: rows
                        .last()
                        .is_none_or(|above| above.spellings != row.spellings),
                    kinds: summary
                        .kinds
                        .iter()
                        .map(|it| row.kinds.contains(it))
                        .collect(),
                    disagree: row.disagree,
                    stretches: row.stretches().map(|it| Stretch::of(it, number)).collect(),
                });
            }
            blocks.push(Block {
                heading: block.heading.clone(),
                rows,
            });
        }
        Self {
            blocks,
            key: key(&summary),
            kinds: summary.kinds,
            answers: summary.answers,
            notes: summary.notes,
        }
    }
}

impl Stretch {
    /// `row` counts from 1, through all the blocks.
    fn of(stretch: &[Option<Square>], row: usize) -> Self {
        let squares: Vec<&Square> = stretch.iter().flatten().collect();
        let toolchains = squares.iter().map(|square| square.toolchain).join(",");
        let cells: Vec<_> = squares.iter().flat_map(|square| &square.cells).collect();
        let link = match cells[..] {
            [only] => format!("cell.html#{only}"),
            _ => format!("?row={row}&toolchain={toolchains}#matrix"),
        };
        let saying = squares.first().map(|square| square.saying.clone());
        Self {
            columns: stretch.len(),
            sign: saying.as_ref().map_or(' ', |it| glossary::sign(it.tone)),
            saying,
            link,
            about: format!(
                "{} on {}",
                count(cells.len(), "cell"),
                and_list(squares.iter().map(|square| square.toolchain))
            ),
        }
    }
}

fn key(summary: &Summary) -> Vec<Term> {
    let mut terms = Vec::new();
    let mut squares = summary.rows().flat_map(summary::Row::squares);
    if squares.any(|square| square.saying.internal.is_some()) {
        terms.push(Term {
            words: "internal".into(),
            meaning: glossary::INTERNAL,
            tone: Severity::Off,
        });
    }
    terms.extend(summary.fates().into_iter().map(|fate| Term {
        words: fate.words(),
        meaning: fate.meaning(),
        tone: fate.severity(),
    }));
    terms
}
