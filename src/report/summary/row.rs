//! One row of the grid, and when several kinds of function can share one.

use itertools::Itertools;
use serde::Serialize;

use super::{
    fate::{Fate, Reading},
    square::Square,
};

#[derive(Serialize)]
pub struct Row<'a> {
    /// Spellings that fare alike share a row.
    pub spellings: Vec<String>,
    /// So do kinds of function. Empty in a grid that does not tell them apart.
    pub kinds: Vec<&'a str>,
    pub disagree: bool,
    /// One for each toolchain. Null where it has no such cell.
    pub squares: Vec<Option<Square<'a>>>,
    #[serde(skip)]
    readings: Vec<Reading<'a>>,
}

impl<'a> Row<'a> {
    pub(super) fn new(
        spellings: Vec<String>,
        kinds: Vec<&'a str>,
        readings: Vec<Reading<'a>>,
        toolchains: &[&'a str],
    ) -> Self {
        let squares: Vec<_> = toolchains
            .iter()
            .map(|toolchain| Square::of(toolchain, &readings))
            .collect();
        Self {
            spellings,
            kinds,
            disagree: read_differently(&squares) && differ_on_one_program(&readings),
            squares,
            readings,
        }
    }

    pub fn squares(&self) -> impl Iterator<Item = &Square<'a>> {
        self.squares.iter().flatten()
    }

    /// The squares, with neighbours that say the same together.
    pub fn stretches(&self) -> impl Iterator<Item = &[Option<Square<'a>>]> {
        self.squares.chunk_by(|left, right| {
            left.as_ref().map(|square| &square.saying)
                == right.as_ref().map(|square| &square.saying)
        })
    }

    pub(super) fn is_supported(&self) -> bool {
        self.squares().any(|square| square.saying.is_supported())
    }

    /// One row for the spellings and kinds of both. `None` unless its words would be true of each.
    pub(super) fn joined(&self, other: &Self, toolchains: &[&'a str]) -> Option<Self> {
        let spellings = self.spellings.iter().chain(&other.spellings).unique();
        let kinds = self.kinds.iter().chain(&other.kinds).unique();
        let joined = Self::new(
            spellings.cloned().collect(),
            kinds.copied().collect(),
            [&self.readings[..], &other.readings].concat(),
            toolchains,
        );
        for ((own, theirs), both) in self.squares.iter().zip(&other.squares).zip(&joined.squares) {
            let (Some(own), Some(theirs), Some(both)) = (own, theirs, both) else {
                if own.is_some() != theirs.is_some() {
                    return None;
                }
                continue;
            };
            let (own, theirs) = (&own.saying, &theirs.saying);
            if !own.is_supported() || !theirs.is_supported() {
                continue;
            }
            // One of them may have been built with fewer profiles, and so lack the other's condition.
            let keeps_its_words = both.saying == *own || both.saying == *theirs;
            if !keeps_its_words
                || !own.has_the_words_of(theirs)
                || own.unexpected != theirs.unexpected
            {
                return None;
            }
        }
        Some(joined)
    }
}

fn read_differently(squares: &[Option<Square>]) -> bool {
    let sayings = squares.iter().flatten().map(|square| &square.saying);
    !sayings
        .filter(|saying| saying.is_supported())
        .map(|saying| saying.text())
        .all_equal()
}

/// Squares also differ where a toolchain lacks some of the cells or their evidence, which is no disagreement.
fn differ_on_one_program(readings: &[Reading]) -> bool {
    let by_program = readings
        .iter()
        .filter(|reading| !reading.fates.is_empty() && !reading.fates.contains(&Fate::Untold))
        .into_group_map_by(|reading| {
            let [case, variant, _, profile] = reading.cell.id.parts();
            (case, variant, profile, reading.function)
        });
    by_program.values().any(|peers| {
        let mut results = peers.iter().map(|peer| (&peer.fates, peer.is_internal));
        !results.all_equal()
    })
}
