//! The two questions of `--deny`. A call that was not inlined is not an unresolved one.

use std::{collections::HashSet, path::Path};

use super::{Error, Result};
use crate::{
    binary::{MissingInfo, names},
    facts::UnitFacts,
    model::{Linkage, Pattern, Place, Side},
};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Deny {
    /// Symbols that a file needs and none of the files defines
    Undefined,
    /// Calls that are left to functions which the files define
    Calls,
}

#[derive(Clone, serde::Serialize)]
pub struct Denied {
    pub what: Deny,
    pub symbol: String,
    pub display: String,
    pub file: String,
    pub side: Side,
    pub calls_left: Option<u32>,
}

/// Everything that either question finds.
pub fn open(all: &[&UnitFacts]) -> Vec<Denied> {
    let globals = all.iter().flat_map(|facts| {
        let is_linked = matches!(facts.place, Place::Target(_));
        let offered = facts
            .evidence
            .module
            .symbols
            .iter()
            .filter(move |(_, entry)| entry.linkage.is_global() && !(is_linked && entry.hidden));
        offered.map(|(raw, _)| (facts.side, raw))
    });
    let defined: HashSet<_> = globals.collect();
    let mut open = Vec::new();
    for facts in all {
        for (raw, entry) in &facts.evidence.module.symbols {
            let calls_left = facts.calls_left(raw);
            let is_defined =
                entry.linkage != Linkage::Undefined || defined.contains(&(facts.side, raw));
            // Every linker defines the table itself, and a versioned name was found in a system library.
            let what = match is_defined {
                true if calls_left.is_some_and(|left| left > 0) => Deny::Calls,
                false
                    if entry.is_needed() && !entry.versioned && raw != "_GLOBAL_OFFSET_TABLE_" =>
                {
                    Deny::Undefined
                }
                _ => continue,
            };
            let file = facts.place.name().into();
            open.push(Denied {
                what,
                symbol: raw.clone(),
                display: names::display(raw),
                file,
                side: facts.side,
                calls_left,
            });
        }
    }
    open
}

/// The files whose calls are denied and cannot be counted.
pub fn unchecked(all: &[&UnitFacts], deny: &[Deny]) -> Vec<String> {
    let is_blind = |facts: &&&UnitFacts| {
        facts.evidence.module.calls.is_none()
            || facts.evidence.module.missing != MissingInfo::Nothing
    };
    let blind = all
        .iter()
        .filter(|_| deny.contains(&Deny::Calls))
        .filter(is_blind);
    blind
        .map(|facts| format!("{} ({})", facts.place.name(), facts.side))
        .collect()
}

pub fn allow_list(bytes: &[u8], path: &Path) -> Result<Vec<Pattern>> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let names = (1..).zip(
        text.lines()
            .map(|line| line.split('#').next().unwrap_or(line).trim()),
    );
    let parse = |(line, name): (u32, &str)| {
        name.parse()
            .map_err(|error| Error::bad_input(format!("{}:{line}: {error}", path.display())))
    };
    names
        .filter(|(_, name)| !name.is_empty())
        .map(parse)
        .collect()
}
