//! What is wrong with a cell, in a form that another version of the compiler or of the sources can share.

use std::{fmt, sync::LazyLock};

use regex::Regex;
use serde::Serialize;

use crate::model::{Cell, Finding, Outcome, text::and_list};

#[derive(Clone, Debug, Serialize)]
pub struct Symptom {
    pub outcome: Outcome,
    pub failed_at: Option<String>,
    pub finding: Option<Finding>,
    /// Without a finding, the reason is all that tells one failure from another.
    pub reason: Option<String>,
}

/// A reason without what any edit or rebuild would change: positions, addresses and temporary files.
fn gist(reason: &str) -> String {
    static PASSING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(:[0-9]+)+\b|0x[0-9a-f]+|\S*/tmp/\S*|^\S*/|-[0-9a-f]{6,}\b")
            .expect("a valid pattern")
    });
    PASSING.replace_all(reason, "").into()
}

impl Symptom {
    /// `symbol` chooses among several findings, by source name or raw name.
    pub fn of(cell: &Cell, symbol: Option<&str>) -> Result<Self, String> {
        // A latent finding is not why a cell failed.
        let mut findings: Vec<&Finding> = cell
            .findings
            .iter()
            .filter(|finding| !finding.latent || cell.outcome == Outcome::Ok)
            .collect();
        findings.sort_by_key(|finding| finding.latent);
        let is_named = |finding: &&&Finding| {
            symbol.is_none_or(|name| finding.source_name == name || finding.symbol == name)
        };
        match (findings.iter().find(is_named), symbol) {
            (None, Some(name)) => {
                let others = and_list(findings.iter().map(|finding| &finding.source_name));
                let hint = if others.is_empty() {
                    others
                } else {
                    format!(", only on {others}")
                };
                Err(format!("{} has no finding on `{name}`{hint}", cell.id))
            }
            (None, None) if cell.outcome == Outcome::Ok => Err(format!(
                "{} is ok and has no finding: name a cell that fails",
                cell.id
            )),
            (finding, _) => Ok(Self {
                outcome: cell.outcome,
                failed_at: cell.failed_at.clone(),
                finding: finding.map(|finding| (*finding).clone()),
                reason: cell.reason.clone(),
            }),
        }
    }

    /// The cell's findings of this kind on this name. Compilers may mangle one function differently.
    pub fn alike<'a>(&'a self, cell: &'a Cell) -> impl Iterator<Item = &'a Finding> {
        let key = |finding: &'a Finding| (finding.kind, &finding.source_name, finding.side);
        cell.findings
            .iter()
            .filter(move |finding| self.finding.as_ref().map(key) == Some(key(finding)))
    }

    pub fn shows_in(&self, cell: &Cell) -> bool {
        cell.outcome == self.outcome
            && match &self.finding {
                Some(own) => self.alike(cell).any(|finding| finding.latent == own.latent),
                None => {
                    cell.failed_at == self.failed_at
                        && cell.reason.as_deref().map(gist) == self.reason.as_deref().map(gist)
                }
            }
    }

    /// Whether the cell is good: `ok`, with nothing that did harm, and less of this finding.
    pub fn is_absent_from(&self, cell: &Cell) -> bool {
        cell.outcome == Outcome::Ok
            && cell.findings.iter().all(|finding| finding.latent)
            && !self.shows_in(cell)
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.finding {
            Some(Finding {
                kind,
                display,
                latent,
                ..
            }) => {
                write!(
                    f,
                    "{}, with {}{kind} on {display}",
                    self.outcome,
                    if *latent { "a latent " } else { "" }
                )
            }
            None => write!(
                f,
                "{} ({})",
                self.outcome,
                self.reason.as_deref().unwrap_or_default()
            ),
        }
    }
}

/// What a cell shows, in a few words.
pub fn describe(cell: &Cell) -> String {
    Symptom::of(cell, None).map_or_else(|_| cell.outcome.to_string(), |symptom| symptom.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_is_the_same_wherever_it_stands() {
        assert_eq!(
            gist("a.c:10:3: error: no 'x1'"),
            gist("a.c:2:14: error: no 'x1'")
        );
        assert_eq!(
            gist("/usr/bin/ld: /tmp/cc12.o: bad 0x1f"),
            gist("/bin/ld: /linkfarm/tmp/ccZ.o: bad 0x20")
        );
        assert_ne!(
            gist("a.c:1:1: error: no 'x1'"),
            gist("a.c:1:1: error: no 'x2'")
        );
        assert_ne!(
            gist("the program exited with 1"),
            gist("the program exited with 2")
        );
    }
}
