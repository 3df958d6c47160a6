//! The part of a cell that counts as a change. Wording, line numbers and inlining costs do not.

use std::collections::{BTreeMap, BTreeSet};

use super::Change;
use crate::model::{
    Cell, Definition, Finding, Fingerprint, Inlining, Linkage, Outcome, Place, Side, SymbolRecord,
    short,
};

/// Equal for two cells exactly when no change lies between them.
pub fn observation_digest(cell: &Cell) -> String {
    let mut digest = Fingerprint::default();
    digest
        .add(<&str>::from(cell.outcome))
        .add(cell.failed_at.as_deref().unwrap_or_default());
    for ((name, place, side), record) in records(cell) {
        digest
            .add_all([name, place.name(), side.into()])
            .add_all(fields(record).map(|(_, value)| value));
    }
    for (key, found) in findings(cell) {
        digest
            .add_all(key)
            .add_all(weight(&found).map(usize::to_le_bytes));
    }
    short(digest.finish())
}

/// Names a record in a sentence: `ensure(Buf*, int) in owner.cpp`.
pub fn subject(record: &SymbolRecord) -> String {
    let side = if record.side == Side::Device {
        " (device)"
    } else {
        ""
    };
    format!("{} in {}{side}", record.display, record.place.name())
}

pub struct Difference {
    pub change: Change,
    pub symbols: Vec<String>,
    pub details: Vec<String>,
}

impl Difference {
    fn note(&mut self, symbol: &str, detail: String) {
        if !self.symbols.iter().any(|known| known == symbol) {
            self.symbols.push(symbol.into());
        }
        self.details.push(detail);
    }

    /// Returns whether any finding grew worse, and whether any grew better.
    fn note_findings(&mut self, old: &Cell, new: &Cell) -> (bool, bool) {
        let (old, new) = (findings(old), findings(new));
        let (mut worse, mut better) = (false, false);
        for key @ [kind, symbol, side] in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let [before, after] =
                [&old, &new].map(|all| all.get(key).map_or([0, 0], |found| weight(found)));
            let what = match (before, after) {
                _ if before == after => continue,
                ([0, 0], [0, _]) => "appeared, latent".into(),
                ([0, 0], _) => "appeared".into(),
                (_, [0, 0]) => "went away".into(),
                ([0, _], [(1..), _]) => "is no longer latent".into(),
                ([(1..), _], [0, _]) => "is now only latent".into(),
                ([_, before], [_, after]) => {
                    format!("is on {after} of its overloads, and was on {before}")
                }
            };
            (worse, better) = (worse || after > before, better || after < before);
            let side = if *side == "device" { " (device)" } else { "" };
            self.note(symbol, format!("{symbol}{side}: the finding {kind} {what}"));
        }
        (worse, better)
    }

    fn note_records(&mut self, old: &Cell, new: &Cell) {
        let (old, new) = (records(old), records(new));
        // Units first: a cell that stops linking loses every record of its targets.
        let mut keys: Vec<_> = old
            .keys()
            .chain(new.keys())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        keys.sort_by_key(|(_, place, _)| matches!(place, Place::Target(_)));
        for key in keys {
            let (record, what) = match (old.get(key), new.get(key)) {
                (Some(before), Some(after)) => {
                    let pairs = fields(before).into_iter().zip(fields(after));
                    let moved = pairs
                        .filter(|(a, b)| a != b)
                        .map(|((key, a), (_, b))| format!("{key} {a} -> {b}"));
                    (after, moved.collect::<Vec<_>>().join(", "))
                }
                (Some(before), None) => (
                    before,
                    format!("{} -> no record of {}", before.linkage, before.name),
                ),
                (None, Some(after)) => (
                    after,
                    format!("no record of {} -> {}", after.name, after.linkage),
                ),
                (None, None) => continue,
            };
            if !what.is_empty() {
                self.note(&record.source_name, format!("{}: {what}", subject(record)));
            }
        }
    }
}

pub fn difference(old: &Cell, new: &Cell) -> Option<Difference> {
    let mut found = Difference {
        change: Change::Changed,
        symbols: Vec::new(),
        details: Vec::new(),
    };
    if old.outcome != new.outcome {
        let reason = new
            .reason
            .as_ref()
            .map(|reason| format!(": {reason}"))
            .unwrap_or_default();
        found
            .details
            .push(format!("{} -> {}{reason}", old.outcome, new.outcome));
    } else if old.failed_at != new.failed_at {
        let [before, after] =
            [old, new].map(|cell| cell.failed_at.as_deref().unwrap_or("an unnamed step"));
        found
            .details
            .push(format!("{} at {before} -> at {after}", new.outcome));
    }
    let (worse, better) = found.note_findings(old, new);
    found.note_records(old, new);
    found.change = match (old.outcome, new.outcome) {
        (Outcome::Unsupported, _) | (_, Outcome::Unsupported) => Change::Changed,
        (Outcome::Ok, after) if after != Outcome::Ok => Change::Regressed,
        (before, Outcome::Ok) if before != Outcome::Ok => Change::Improved,
        _ if worse => Change::Regressed,
        // A finding also goes away when the build stops earlier, or its evidence is lost. That is no cure.
        (before, after) if better && before == after && unread(new) <= unread(old) => {
            Change::Improved
        }
        _ => Change::Changed,
    };
    (!found.details.is_empty()).then_some(found)
}

fn unread(cell: &Cell) -> usize {
    let unread = |record: &&SymbolRecord| {
        record.linkage == Linkage::Unknown
            || record.definition == Definition::Unknown
            || record.inlining == Inlining::Unknown
    };
    cell.symbols.iter().filter(unread).count()
}

fn records(cell: &Cell) -> BTreeMap<(&str, &Place, Side), &SymbolRecord> {
    cell.symbols
        .iter()
        .map(|record| ((record.name.as_str(), &record.place, record.side), record))
        .collect()
}

fn fields(record: &SymbolRecord) -> [(&'static str, String); 5] {
    let or_unknown = |value: Option<String>| value.unwrap_or_else(|| "unknown".into());
    [
        ("linkage", record.linkage.to_string()),
        ("definition", record.definition.to_string()),
        ("inlining", record.inlining.to_string()),
        (
            "calls left",
            or_unknown(record.calls_left.map(|calls| calls.to_string())),
        ),
        (
            "always_inline",
            or_unknown(record.always_inline.map(|is| is.to_string())),
        ),
    ]
}

/// By kind, source name and side, so that a new mangling alone is not a new finding.
fn findings(cell: &Cell) -> BTreeMap<[&str; 3], Vec<&Finding>> {
    let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for finding in &cell.findings {
        all.entry([
            finding.kind.into(),
            &*finding.source_name,
            finding.side.into(),
        ])
        .or_default()
        .push(finding);
    }
    all
}

/// How many symbols were harmed, then how many have the finding at all. More is worse.
fn weight(found: &[&Finding]) -> [usize; 2] {
    [false, true].map(|latent_too| {
        let counted = found.iter().filter(|finding| latent_too || !finding.latent);
        counted
            .map(|finding| &finding.symbol)
            .collect::<BTreeSet<_>>()
            .len()
    })
}
