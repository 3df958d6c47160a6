//! A rule's `inlined`: the functions to which no call may be left.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Departure, rule_on_findings, symbols::selects};
use crate::{
    model::{
        Breach, Cell, FindingKind, Inlining, Outcome, Pattern, Rule, SymbolRecord, WrongValue,
        text::count,
    },
    store::change::subject,
};

/// The list of the last rule that has one.
pub fn stated<'a>(rules: &[&'a Rule]) -> Option<&'a [Pattern]> {
    rules.iter().rev().find_map(|rule| rule.inlined.as_deref())
}

/// A name with parameters counts only as it stands, since the `*` of a pointer is no wildcard.
fn names(list: &[Pattern], record: &SymbolRecord) -> bool {
    let placed = subject(record);
    list.iter().any(|name| {
        name.matches(&record.name)
            || name.matches(&record.source_name)
            || name.as_str() == record.display
            || name.as_str() == placed
    })
}

pub(super) fn departures(cell: &Cell, rules: &[&Rule]) -> Vec<Departure> {
    let (Some(list), Outcome::Ok) = (stated(rules), cell.outcome) else {
        return Vec::new();
    };
    let mut departures = Vec::new();
    for record in cell.final_records() {
        if record.calls_left == Some(0) || !names(list, record) {
            continue;
        }
        let found = match record.calls_left {
            Some(calls) => format!("{} left", count(calls as usize, "call")),
            None => "that its calls cannot be counted".into(),
        };
        let text = format!("{}: expected it inlined, found {found}", subject(record));
        let unknown = record.calls_left.is_none();
        departures.push(Departure {
            unknown,
            is_an_absence: unknown,
            may_show_a_fix: false,
            breach: Some(Breach::WrongValue(WrongValue::calls_left_to(record))),
            ..Departure::of_cell(text)
        });
    }
    departures
}

/// The list that describes a cell. A function that has calls left elsewhere is named with each place that has none.
pub fn of_cell(cell: &Cell) -> BTreeSet<String> {
    let records = cell.final_records().into_iter();
    let mut list = BTreeSet::new();
    for (display, records) in records.into_group_map_by(|record| &record.display) {
        let is_everywhere = records.iter().all(|record| record.calls_left == Some(0));
        for record in records.into_iter().filter(|record| is_inlined(record)) {
            list.insert(if is_everywhere {
                display.clone()
            } else {
                subject(record)
            });
        }
    }
    list
}

fn is_inlined(record: &SymbolRecord) -> bool {
    record.inlining == Inlining::Inlined
}

/// Whether the rules hold for what the cell inlined, and leave none of it out.
pub fn is_described(cell: &Cell, rules: &[&Rule]) -> bool {
    let list = stated(rules).unwrap_or_default();
    let mut records = cell.final_records().into_iter();
    departures(cell, rules).is_empty()
        && records.all(|record| !is_inlined(record) || names(list, record))
}

/// The functions with calls left of which the rules have taken note.
pub(super) fn allowed_calls(cell: &Cell, rules: &[&Rule]) -> Vec<String> {
    let has_list = stated(rules).is_some();
    let mut allowed = BTreeSet::new();
    for record in cell.final_records() {
        if record.has_calls_left()
            && (has_list
                || has_rule_on_calls(record, rules)
                || is_expected_finding(record, cell, rules))
        {
            allowed.insert(record.display.clone());
        }
    }
    allowed.into_iter().collect()
}

fn has_rule_on_calls(record: &SymbolRecord, rules: &[&Rule]) -> bool {
    let mut symbols = rules.iter().flat_map(|rule| &rule.symbols);
    symbols
        .any(|rule| (rule.calls_left.is_some() || rule.inlining.is_some()) && selects(rule, record))
}

fn is_expected_finding(record: &SymbolRecord, cell: &Cell, rules: &[&Rule]) -> bool {
    let kind = FindingKind::FailedInlining;
    let mut findings = cell.findings.iter();
    rule_on_findings(rules).is_some_and(|(_, kinds)| kinds.contains(&kind))
        && findings.any(|finding| finding.kind == kind && finding.symbol == record.name)
}
