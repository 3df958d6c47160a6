//! What `vary` found in one case, and what each variant came to, in words that every format shares.

use std::collections::BTreeMap;

use itertools::{Itertools, iproduct};
use serde::Serialize;

use super::grid::Grid;
use crate::model::{
    AS_WRITTEN, Cell, Varied, VariedFunction,
    text::{and_list, shortlist},
};

pub const HEADING: &str = "Calls left / bytes of code";
const PLACES: usize = 3;

#[derive(Serialize)]
pub struct Table<'a> {
    /// Each name, with where it is and what it has.
    pub functions: Vec<(String, String)>,
    pub toolchains: &'a [&'a str],
    pub rows: Vec<Row<'a>>,
    /// How to read the squares.
    pub legend: Vec<&'static str>,
}

#[derive(Serialize)]
pub struct Row<'a> {
    pub variant: &'a str,
    pub profile: &'a str,
    /// One for each toolchain.
    pub squares: Vec<String>,
}

impl<'a> Table<'a> {
    /// `None` unless some cell has varied a function.
    pub fn of(grid: &'a Grid<'a>) -> Option<Self> {
        let records = grid.cells().filter_map(|cell| cell.varied.as_ref());
        let mut functions = BTreeMap::new();
        for function in records.flat_map(|varied| &varied.functions) {
            functions
                .entry((&function.defined_at, &function.name))
                .or_insert(function);
        }
        if functions.is_empty() {
            return None;
        }

        let mut rows = Vec::new();
        for (&variant, &profile) in iproduct!(&grid.variants, &grid.profiles) {
            let mut squares = Vec::new();
            for &toolchain in &grid.toolchains {
                let [own, as_written] = [variant, AS_WRITTEN]
                    .map(|it| measured(grid.get(it, toolchain, profile)?.cell));
                squares.push(match own {
                    None => String::new(),
                    Some(own) if variant == AS_WRITTEN => square(own, None),
                    Some(own) => square(own, as_written),
                });
            }
            if squares.iter().any(|square| !square.is_empty()) {
                rows.push(Row {
                    variant,
                    profile,
                    squares,
                });
            }
        }
        Some(Self {
            functions: functions
                .into_values()
                .map(|it| (it.name.clone(), describe(it)))
                .collect(),
            toolchains: &grid.toolchains,
            legend: legend(&rows),
            rows,
        })
    }
}

fn measured(cell: &Cell) -> Option<&Varied> {
    if !cell.outcome.is_observed() {
        return None;
    }
    cell.varied.as_ref()
}

fn square(varied: &Varied, as_written: Option<&Varied>) -> String {
    let calls = varied
        .calls_left
        .map_or("?".into(), |calls| calls.to_string());
    let bytes = match (varied.code_bytes, as_written.and_then(|it| it.code_bytes)) {
        (Some(bytes), Some(before)) => format!("{:+}", i128::from(bytes) - i128::from(before)),
        (Some(bytes), None) => bytes.to_string(),
        (None, _) => "?".into(),
    };
    format!("{calls} / {bytes}")
}

fn legend(rows: &[Row]) -> Vec<&'static str> {
    let has = |signs: &[char]| {
        rows.iter()
            .flat_map(|row| &row.squares)
            .any(|it| it.contains(signs))
    };
    let mut legend = Vec::new();
    if has(&['+', '-']) {
        legend.push("A size with a sign is the difference from as-written.");
    }
    if has(&['?']) {
        legend.push("? stands where a unit did not compile, or its code waits for a link that was not made.");
    }
    legend
}

fn describe(function: &VariedFunction) -> String {
    let mut text = function.defined_at.to_string();
    if !function.declared_at.is_empty() {
        text += &format!(
            ", declared at {}",
            and_list(shortlist(&function.declared_at, PLACES))
        );
    }
    if function.written.is_empty() {
        text += ", written with no specifier.";
    } else {
        text += &format!(", written `{}`.", function.written.iter().join(" "));
    }
    if let Some(why) = &function.inline_anyway {
        text += &format!(" It is inline anyway, because {why}.");
    }
    text
}
