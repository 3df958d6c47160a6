//! What is wrong with a cell, in a form that another version of the compiler or of the sources can share.

use std::{fmt, sync::LazyLock};

use regex::Regex;
use serde::Serialize;

use super::{Breach, Cell, Finding, FindingKind, Outcome, Reason, WrongValue, text::and_list};

#[derive(Clone, Debug, Serialize)]
pub struct Symptom {
    pub outcome: Outcome,
    pub failed_at: Option<String>,
    pub finding: Option<Finding>,
    /// Without a finding, the reason is all that tells one failure from another.
    pub reason: Option<String>,
    /// What is wrong with a cell that is `ok`, where that is no finding.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breach: Option<Breach>,
    #[serde(skip)]
    obstacle: Option<Obstacle>,
}

/// Why the calls to a function stayed. Any call stays once the body is gone, which is another matter.
#[derive(Clone, Debug)]
struct Obstacle {
    symbol: String,
    has_body: bool,
    reason: Option<Reason>,
}

impl Obstacle {
    fn of(symbol: &str, cell: &Cell) -> Self {
        Self {
            symbol: symbol.into(),
            has_body: has_body(symbol, cell),
            reason: reasons_for_calls_left(symbol, cell).next(),
        }
    }

    fn is_in(&self, cell: &Cell) -> bool {
        let mut reasons = reasons_for_calls_left(&self.symbol, cell);
        has_body(&self.symbol, cell) == self.has_body
            && self.reason.is_none_or(|own| reasons.any(|it| it == own))
    }
}

fn has_body(symbol: &str, cell: &Cell) -> bool {
    let mut records = cell.symbols.iter();
    records.any(|record| record.name == symbol && record.definition.is_defined())
}

fn reasons_for_calls_left(symbol: &str, cell: &Cell) -> impl Iterator<Item = Reason> {
    let records = cell.final_records().into_iter();
    records
        .filter(move |record| record.name == symbol)
        .flat_map(|record| &record.call_sites)
        .filter(|call| call.inlined == Some(false) && call.reason != Reason::Unknown)
        .map(|call| call.reason)
}

/// Why a cell has no symptom to follow. Each message is worded to come after the cell's id.
#[derive(Debug, thiserror::Error)]
pub enum NoSymptom {
    #[error("has no finding on `{symbol}`{}", only_on(others))]
    NotOnSymbol { symbol: String, others: Vec<String> },
    #[error(
        "is ok and has no finding: name a cell that fails or is unexpected, or with --symbol a function that has calls left"
    )]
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

/// The first broken rule, or the first about `symbol`. One on a record says the most.
fn breach_on<'a>(symbol: Option<&str>, cell: &'a Cell) -> Option<&'a Breach> {
    let is_wanted = |wrong: &WrongValue| {
        symbol.is_none_or(|symbol| wrong.source_name == symbol || wrong.symbol == symbol)
    };
    let mut breaches = cell.breaches.iter();
    let on_a_record = breaches.find(|breach| breach.wrong_value().is_some_and(is_wanted));
    match symbol {
        Some(_) => on_a_record,
        None => on_a_record.or(cell.breaches.first()),
    }
}

/// The user who names a function with calls left says that it should have none.
fn calls_left_to(symbol: &str, cell: &Cell) -> Option<Breach> {
    if cell.outcome != Outcome::Ok {
        return None;
    }
    let mut records = cell.final_records().into_iter();
    let record = records.find(|record| {
        record.has_calls_left() && (record.source_name == symbol || record.name == symbol)
    })?;
    Some(Breach::WrongValue(WrongValue::calls_left_to(record)))
}

impl Symptom {
    /// What did harm comes first, then a broken rule, and then a latent finding. `symbol` chooses among
    /// several, by source name or raw name.
    pub fn of(cell: &Cell, symbol: Option<&str>) -> Result<Self, NoSymptom> {
        let findings = telling_findings(cell);
        let finding = match symbol {
            Some(symbol) => finding_on(symbol, &findings),
            None => findings.first().copied().ok_or(NoSymptom::NothingWrong),
        };
        let has_done_harm = finding.as_ref().is_ok_and(|finding| !finding.latent);
        if !has_done_harm && let Some(breach) = breach_on(symbol, cell) {
            return Ok(Self::new(cell, None, Some(breach.clone())));
        }
        match (finding, symbol) {
            (Ok(finding), _) => Ok(Self::new(cell, Some(finding), None)),
            (Err(lack), Some(symbol)) => {
                let breach = calls_left_to(symbol, cell).ok_or(lack)?;
                Ok(Self::new(cell, None, Some(breach)))
            }
            (Err(lack), None) if cell.outcome == Outcome::Ok => Err(lack),
            (Err(_), None) => Ok(Self::new(cell, None, None)),
        }
    }

    fn new(cell: &Cell, finding: Option<&Finding>, breach: Option<Breach>) -> Self {
        let mut symptom = Self {
            outcome: cell.outcome,
            failed_at: cell.failed_at.clone(),
            finding: finding.cloned(),
            reason: cell.reason.clone(),
            breach,
            obstacle: None,
        };
        symptom.obstacle = symptom
            .function_not_inlined()
            .map(|symbol| Obstacle::of(symbol, cell));
        symptom
    }

    pub fn wrong_value(&self) -> Option<&WrongValue> {
        self.breach.as_ref()?.wrong_value()
    }

    /// The raw name, if this is about the calls to one function in a cell that builds.
    fn function_not_inlined(&self) -> Option<&str> {
        if let Some(wrong) = self.wrong_value() {
            let is_about_calls = [WrongValue::CALLS_LEFT, "inlining"].contains(&&*wrong.key);
            return is_about_calls.then_some(&wrong.symbol);
        }
        let finding = self.finding.as_ref()?;
        let has_stayed = finding.kind == FindingKind::FailedInlining && self.outcome == Outcome::Ok;
        has_stayed.then_some(&finding.symbol)
    }

    /// What tells a good cell from a bad one, as this cell has it.
    pub fn measure(&self, cell: &Cell) -> String {
        if let Some(wrong) = self.wrong_value()
            && let Some(value) = wrong.value_in(cell)
        {
            return format!("{}, with {}", cell.outcome, wrong.describe(&value));
        }
        cell.outcome.to_string()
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
        if let Some(breach) = &self.breach {
            return breach.is_in(cell) == Some(true);
        }
        if cell.outcome != self.outcome {
            return false;
        }
        match &self.finding {
            Some(own) => cell.findings.iter().any(|other| are_alike(own, other)),
            None => cell.failed_at == self.failed_at && self.has_reason_of(cell),
        }
    }

    /// As [`Self::shows_in`], but also at the same step, on the same raw name and for the same reason.
    pub fn shows_exactly_in(&self, cell: &Cell) -> bool {
        if !self.shows_in(cell) || cell.failed_at != self.failed_at {
            return false;
        }
        if self.obstacle.as_ref().is_some_and(|it| !it.is_in(cell)) {
            return false;
        }
        if let Some(wrong) = self.wrong_value() {
            let record = wrong.record_in(cell);
            return record.is_some_and(|record| record.name == wrong.symbol)
                && wrong.value_in(cell).is_some_and(|it| wrong.is_like(&it));
        }
        let Some(own) = &self.finding else {
            return true;
        };
        let mut findings = cell.findings.iter();
        findings.any(|other| are_alike(own, other) && own.symbol == other.symbol)
    }

    /// Whether the cell is good: `ok`, with nothing that did harm, and less of this finding. For a broken
    /// rule, it is enough that the cell keeps that rule.
    pub fn is_absent_from(&self, cell: &Cell) -> bool {
        if let Some(breach) = &self.breach {
            return breach.is_in(cell) == Some(false);
        }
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
        if let Some(breach) = &self.breach {
            return write!(f, "{outcome}, with {breach}");
        }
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
