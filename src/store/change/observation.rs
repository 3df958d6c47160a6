//! The part of a cell that counts as a change. Wording, line numbers and inlining costs do not.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::Change;
use crate::model::{
    Cell, Definition, Finding, FindingKind, Fingerprint, Inlining, Linkage, Outcome, Place,
    Release, Side, SymbolRecord, short,
};

/// Equal for two cells exactly when they saw as much, and no change lies between them.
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
    for (key, weight) in weights(cell) {
        let counts = [weight.harmed, weight.all];
        digest.add_all(key).add_all(counts.map(usize::to_le_bytes));
    }
    for gap in failed_gaps(cell) {
        digest.add_all(gap);
    }
    if let Some(project) = &cell.project {
        digest.add(&project.inventory);
    }
    short(digest.finish())
}

/// Each as its check and place. The cause may be worded anew in every run.
fn failed_gaps(cell: &Cell) -> BTreeSet<[&str; 2]> {
    let failed = cell.gaps.iter().filter(|gap| gap.failed);
    failed.map(|gap| [&*gap.check, &*gap.place]).collect()
}

/// How two observations of a cell stand to each other, where the outcome is the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    /// They saw as much, or their outcomes differ, which needs no evidence.
    Comparable,
    /// The newer has a failed gap that the older lacks.
    Lost,
    Regained,
}

impl Sight {
    pub fn between(old: &Cell, new: &Cell) -> Self {
        let (before, after) = (failed_gaps(old), failed_gaps(new));
        if before == after || (old.outcome, &old.failed_at) != (new.outcome, &new.failed_at) {
            Self::Comparable
        } else if after.is_subset(&before) {
            Self::Regained
        } else {
            Self::Lost
        }
    }
}

/// Names a record in a sentence: `ensure(Buf*, int) in owner.cpp`.
pub fn subject(record: &SymbolRecord) -> String {
    let place = record.side.of(record.place.name());
    format!("{} in {place}", record.display)
}

/// How far a newer linkfarm accounts for findings that an older one did not have.
#[derive(Clone, Copy)]
pub struct Upgrade {
    pub from: Release,
    /// Whether nothing else that went into the cell differs.
    pub is_only_cause: bool,
}

impl Upgrade {
    fn explains(self, kind: FindingKind) -> bool {
        self.is_only_cause || !self.from.knows(kind)
    }
}

pub struct Difference {
    pub change: Change,
    pub symbols: Vec<String>,
    pub details: Vec<String>,
    /// The functions that were inlined, and now have calls left.
    pub lost_inlining: Vec<String>,
}

impl Difference {
    pub fn none() -> Self {
        Self {
            change: Change::Changed,
            symbols: Vec::new(),
            details: Vec::new(),
            lost_inlining: Vec::new(),
        }
    }

    fn note(&mut self, symbol: &str, detail: String) {
        if !self.symbols.iter().any(|known| known == symbol) {
            self.symbols.push(symbol.into());
        }
        self.details.push(detail);
    }

    fn note_outcome(&mut self, old: &Cell, new: &Cell) {
        if old.outcome != new.outcome {
            let mut detail = format!("{} -> {}", old.outcome, new.outcome);
            if let Some(reason) = &new.reason {
                detail += &format!(": {reason}");
            }
            self.details.push(detail);
        } else if old.failed_at != new.failed_at {
            let [before, after] =
                [old, new].map(|cell| cell.failed_at.as_deref().unwrap_or("an unnamed step"));
            let detail = format!("{} at {before} -> at {after}", new.outcome);
            self.details.push(detail);
        }
    }

    fn note_findings(&mut self, old: &Cell, new: &Cell, upgrade: Upgrade) -> Trend {
        let kinds = new.findings.iter().map(|finding| finding.kind);
        let newly_seen: Vec<&str> = kinds
            .filter(|kind| upgrade.explains(*kind))
            .map(Into::into)
            .collect();
        let (old, new) = (weights(old), weights(new));
        let mut trend = Trend::default();
        for key in old.keys().merge(new.keys()).dedup() {
            let before = old.get(key).copied().unwrap_or_default();
            let after = new.get(key).copied().unwrap_or_default();
            if before == after {
                continue;
            }
            let [kind, symbol, side] = *key;
            trend.some_worse |= after > before && !newly_seen.contains(&kind);
            trend.some_better |= after < before;
            let side = if side == "device" { " (device)" } else { "" };
            let what = describe_weights(before, after);
            self.note(symbol, format!("{symbol}{side}: the finding {kind} {what}"));
        }
        trend
    }

    fn note_lost_inlining(&mut self, old: &Cell, new: &Cell) {
        if old.outcome != Outcome::Ok || new.outcome != Outcome::Ok {
            return;
        }
        // By the name as it is shown, because `static` changes the raw one.
        let before = old.final_records().into_iter();
        let before = before.into_group_map_by(|record| (&record.display, record.side));
        for record in new.final_records() {
            let earlier = before.get(&(&record.display, record.side));
            let was_inlined = earlier.is_some_and(|earlier| was_inlined_in(&record.place, earlier));
            if record.has_calls_left()
                && was_inlined
                && !self.lost_inlining.contains(&record.display)
            {
                let detail = format!("{}: it is no longer fully inlined", subject(record));
                self.note(&record.source_name, detail);
                self.lost_inlining.push(record.display.clone());
            }
        }
    }

    fn note_records(&mut self, old: &Cell, new: &Cell) {
        let of_findings = recorded_only_for_a_finding(old, new);
        let (old, new) = (records(old), records(new));
        let mut keys: Vec<_> = old.keys().merge(new.keys()).dedup().collect();
        // Units first: a cell that stops linking loses every record of its targets.
        keys.sort_by_key(|(_, place, _)| matches!(place, Place::Target(_)));
        for key in keys {
            let (record, what) = match (old.get(key), new.get(key)) {
                (Some(before), Some(after)) => (after, describe_fields(before, after)),
                (Some(one), None) | (None, Some(one)) if of_findings.contains(&one.name) => {
                    continue;
                }
                (Some(lost), None) => (
                    lost,
                    format!("{} -> no record of {}", lost.linkage, lost.name),
                ),
                (None, Some(new)) => (new, format!("no record of {} -> {}", new.name, new.linkage)),
                (None, None) => continue,
            };
            if !what.is_empty() {
                self.note(&record.source_name, format!("{}: {what}", subject(record)));
            }
        }
    }
}

/// Whether the records of one function show it inlined at every call in this place, or in the whole cell.
fn was_inlined_in(place: &Place, records: &[&SymbolRecord]) -> bool {
    let is_everywhere = records.iter().all(|record| record.calls_left == Some(0));
    records.iter().any(|record| {
        record.inlining == Inlining::Inlined && (is_everywhere || record.place == *place)
    })
}

/// Which ways the findings and the inlining of a cell went.
#[derive(Default)]
struct Trend {
    some_worse: bool,
    some_better: bool,
}

/// How many symbols have one finding. More is worse, and harm counts first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Weight {
    /// Those for which it is not latent.
    harmed: usize,
    all: usize,
}

fn describe_weights(before: Weight, after: Weight) -> String {
    if before.all == 0 && after.harmed == 0 {
        "appeared, latent".into()
    } else if before.all == 0 {
        "appeared".into()
    } else if after.all == 0 {
        "went away".into()
    } else if before.harmed == 0 && after.harmed > 0 {
        "is no longer latent".into()
    } else if before.harmed > 0 && after.harmed == 0 {
        "is now only latent".into()
    } else {
        format!(
            "is on {} of its overloads, and was on {}",
            after.all, before.all
        )
    }
}

/// Empty if no field differs.
fn describe_fields(before: &SymbolRecord, after: &SymbolRecord) -> String {
    let mut moved = Vec::new();
    for ((key, old), (_, new)) in fields(before).into_iter().zip(fields(after)) {
        if old != new {
            moved.push(format!("{key} {old} -> {new}"));
        }
    }
    moved.join(", ")
}

pub fn difference(old: &Cell, new: &Cell, upgrade: Upgrade) -> Option<Difference> {
    let mut found = Difference::none();
    found.note_outcome(old, new);
    let mut trend = Trend::default();
    // Findings and records come and go with the evidence for them.
    if failed_gaps(old) == failed_gaps(new) {
        trend = found.note_findings(old, new, upgrade);
        // A newer linkfarm may count calls that were always there.
        if !upgrade.is_only_cause {
            found.note_lost_inlining(old, new);
        }
        trend.some_worse |= !found.lost_inlining.is_empty();
        found.note_records(old, new);
    }
    if found.details.is_empty() {
        return None;
    }
    found.change = classify(old, new, &trend);
    Some(found)
}

fn classify(old: &Cell, new: &Cell, findings: &Trend) -> Change {
    if old.outcome == Outcome::Unsupported || new.outcome == Outcome::Unsupported {
        return Change::Changed;
    }
    if old.outcome == Outcome::Ok && new.outcome != Outcome::Ok {
        return Change::Regressed;
    }
    if old.outcome != Outcome::Ok && new.outcome == Outcome::Ok {
        return Change::Improved;
    }
    if findings.some_worse {
        return Change::Regressed;
    }
    // A finding also goes away when the build stops earlier, or its evidence is lost. That is no cure.
    let saw_as_much = old.outcome == new.outcome && unread(new) <= unread(old);
    if findings.some_better && saw_as_much {
        return Change::Improved;
    }
    Change::Changed
}

fn unread(cell: &Cell) -> usize {
    cell.symbols
        .iter()
        .filter(|record| is_unread(record))
        .count()
}

fn is_unread(record: &SymbolRecord) -> bool {
    record.linkage == Linkage::Unknown
        || record.definition == Definition::Unknown
        || record.inlining == Inlining::Unknown
}

fn records(cell: &Cell) -> BTreeMap<(&str, &Place, Side), &SymbolRecord> {
    cell.symbols
        .iter()
        .map(|record| ((record.name.as_str(), &record.place, record.side), record))
        .collect()
}

fn fields(record: &SymbolRecord) -> [(&'static str, String); 5] {
    [
        ("linkage", record.linkage.to_string()),
        ("definition", record.definition.to_string()),
        ("inlining", record.inlining.to_string()),
        ("calls left", or_unknown(record.calls_left)),
        ("always_inline", or_unknown(record.always_inline)),
    ]
}

fn or_unknown(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "unknown".into(), |value| value.to_string())
}

/// By kind, source name and side, so that a new mangling alone is not a new finding.
fn weights(cell: &Cell) -> BTreeMap<[&str; 3], Weight> {
    let groups = cell.findings.iter().into_group_map_by(|finding| {
        [
            finding.kind.into(),
            finding.source_name.as_str(),
            finding.side.into(),
        ]
    });
    let mut weights = BTreeMap::new();
    for (key, found) in groups {
        let harmful = found.iter().copied().filter(|finding| !finding.latent);
        let weight = Weight {
            harmed: count_symbols(harmful),
            all: count_symbols(found.iter().copied()),
        };
        weights.insert(key, weight);
    }
    weights
}

fn count_symbols<'a>(findings: impl Iterator<Item = &'a Finding>) -> usize {
    findings.map(|finding| &finding.symbol).unique().count()
}

/// In a project's cell, the records of a finding's symbols come and go with the finding.
fn recorded_only_for_a_finding<'a>(old: &'a Cell, new: &'a Cell) -> BTreeSet<&'a String> {
    let projects = [old, new].into_iter().filter(|cell| cell.project.is_some());
    let sites = projects
        .flat_map(|cell| &cell.findings)
        .flat_map(Finding::sites);
    sites.map(|site| &site.symbol).collect()
}
