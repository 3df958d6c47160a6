//! What is wrong with a cell, in a form that another version of the compiler or of the sources can share.

use std::{fmt, sync::LazyLock};

use regex::Regex;
use serde::Serialize;

use super::{Cell, Finding, Outcome, text::and_list};

#[derive(Clone, Debug, Serialize)]
pub struct Symptom {
    pub outcome: Outcome,
    pub failed_at: Option<String>,
    pub finding: Option<Finding>,
    /// Without a finding, the reason is all that tells one failure from another.
    pub reason: Option<String>,
}

/// Why a cell has no symptom to follow. Each message is worded to come after the cell's id.
#[derive(Debug, thiserror::Error)]
pub enum NoSymptom {
    #[error("has no finding on `{symbol}`{}", only_on(others))]
    NotOnSymbol { symbol: String, others: Vec<String> },
    #[error("is ok and has no finding: name a cell that fails")]
    NothingWrong,
}

fn only_on(names: &[String]) -> String {
    if names.is_empty() {
        return String::new();
    }
    format!(", only on {}", and_list(names))
}

/// A reason without what any edit or rebuild would change: positions, addresses and temporary files.
fn gist(reason: &str) -> String {
    static PASSING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(:[0-9]+)+\b|0x[0-9a-f]+|\S*/tmp/\S*|^\S*/|-[0-9a-f]{6,}\b")
            .expect("a valid pattern")
    });
    PASSING.replace_all(reason, "").into()
}

/// The findings that may stand for a cell, with those that did harm first.
fn telling_findings(cell: &Cell) -> Vec<&Finding> {
    let mut findings: Vec<&Finding> = cell.findings.iter().collect();
    if cell.outcome != Outcome::Ok {
        // A latent finding is not why a cell failed.
        findings.retain(|finding| !finding.latent);
    }
    findings.sort_by_key(|finding| finding.latent);
    findings
}

fn finding_on<'a>(symbol: &str, findings: &[&'a Finding]) -> Result<&'a Finding, NoSymptom> {
    let mut others = Vec::new();
    for finding in findings {
        if finding.source_name == symbol || finding.symbol == symbol {
            return Ok(finding);
        }
        others.push(finding.source_name.clone());
    }
    Err(NoSymptom::NotOnSymbol {
        symbol: symbol.into(),
        others,
    })
}

impl Symptom {
    /// `symbol` chooses among several findings, by source name or raw name.
    pub fn of(cell: &Cell, symbol: Option<&str>) -> Result<Self, NoSymptom> {
        let findings = telling_findings(cell);
        let finding = match symbol {
            Some(symbol) => Some(finding_on(symbol, &findings)?),
            None => findings.first().copied(),
        };
        if finding.is_none() && cell.outcome == Outcome::Ok {
            return Err(NoSymptom::NothingWrong);
        }
        Ok(Self {
            outcome: cell.outcome,
            failed_at: cell.failed_at.clone(),
            finding: finding.cloned(),
            reason: cell.reason.clone(),
        })
    }

    /// What a cell shows, in a few words.
    pub fn describe(cell: &Cell) -> String {
        match Self::of(cell, None) {
            Ok(symptom) => symptom.to_string(),
            Err(_) if cell.has_failed_gap() => format!("{}, with a gap", cell.outcome),
            Err(_) => cell.outcome.to_string(),
        }
    }

    pub fn shows_in(&self, cell: &Cell) -> bool {
        if cell.outcome != self.outcome {
            return false;
        }
        match &self.finding {
            Some(own) => cell.findings.iter().any(|other| are_alike(own, other)),
            None => cell.failed_at == self.failed_at && self.has_reason_of(cell),
        }
    }

    /// As [`Self::shows_in`], but also at the same step and on the same raw name.
    pub fn shows_exactly_in(&self, cell: &Cell) -> bool {
        if !self.shows_in(cell) || cell.failed_at != self.failed_at {
            return false;
        }
        let Some(own) = &self.finding else {
            return true;
        };
        let mut findings = cell.findings.iter();
        findings.any(|other| are_alike(own, other) && own.symbol == other.symbol)
    }

    /// Whether the cell is good: `ok`, with nothing that did harm, and less of this finding.
    pub fn is_absent_from(&self, cell: &Cell) -> bool {
        cell.outcome == Outcome::Ok
            && cell.findings.iter().all(|finding| finding.latent)
            && !self.shows_in(cell)
            && !self.may_be_unseen_in(cell)
    }

    /// A failure shows in the outcome, but a finding alone is lost with its evidence.
    fn may_be_unseen_in(&self, cell: &Cell) -> bool {
        self.outcome == Outcome::Ok && cell.has_failed_gap()
    }

    fn has_reason_of(&self, cell: &Cell) -> bool {
        cell.reason.as_deref().map(gist) == self.reason.as_deref().map(gist)
    }
}

/// It goes by the source name, because compilers may mangle one function differently.
fn are_alike(one: &Finding, other: &Finding) -> bool {
    one.kind == other.kind
        && one.source_name == other.source_name
        && one.side == other.side
        && one.latent == other.latent
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcome = self.outcome;
        let Some(finding) = &self.finding else {
            let reason = self.reason.as_deref().unwrap_or_default();
            return write!(f, "{outcome} ({reason})");
        };
        let latent = if finding.latent { "a latent " } else { "" };
        let Finding { kind, display, .. } = finding;
        write!(f, "{outcome}, with {latent}{kind} on {display}")
    }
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
