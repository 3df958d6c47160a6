//! A cell boiled down to what fits in a matrix. Every format draws from this, so they cannot differ.

use std::collections::BTreeSet;

use crate::model::{
    Cell, Definition, FindingKind, Gap, Inlining, Linkage, Outcome, Place, SymbolRecord,
    text::count, words,
};

words! {
    /// Something worth noticing in a cell, whatever its outcome.
    pub enum Mark { Internal, LocalClone, Discarded, FailedInlining, Latent, NotChecked, Unknown }
}

words! {
    /// The colour of a cell.
    pub enum Severity {
        /// `ok`, with no finding and no gap.
        Good,
        /// `ok`, with no finding, and with a check that there was no way to try.
        Partial,
        /// `ok`, with a finding.
        Warn,
        Bad,
        /// Indeterminate, or `ok` with a failed gap or with evidence that could not be read.
        Unsure,
        /// Unsupported.
        Off,
    }
}

impl Severity {
    /// As far as the outcome and the findings tell. A gap in the evidence can still make it unsure.
    pub fn of(outcome: Outcome, has_findings: bool) -> Self {
        match outcome {
            Outcome::Unsupported => Self::Off,
            Outcome::Indeterminate => Self::Unsure,
            Outcome::Ok if has_findings => Self::Warn,
            Outcome::Ok => Self::Good,
            _ => Self::Bad,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CellSummary {
    pub severity: Severity,
    pub marks: BTreeSet<Mark>,
    /// The most remarkable linkage, with ` +` if other definitions differ. Empty without records.
    pub linkage: String,
    pub inlining: String,
}

/// From most to least remarkable. A mere reference comes last, as nearly every case has one.
const LINKAGES: [Linkage; 8] = [
    Linkage::Internal,
    Linkage::LocalClone,
    Linkage::Discarded,
    Linkage::Unknown,
    Linkage::Weak,
    Linkage::Comdat,
    Linkage::External,
    Linkage::Undefined,
];

impl CellSummary {
    pub fn of(cell: &Cell) -> Self {
        let compiled = compiled(cell);
        let linkages = linkages(cell);
        let mut deciding = deciding_inlining(cell);
        let mut marks = marks_of_findings(cell);
        marks.extend(linkages.iter().copied().filter_map(mark_of_linkage));
        if !compiled {
            // A unit that did not compile has no output, which is no gap in the evidence.
            deciding.retain(|record| record.inlining != Inlining::Unknown);
        } else if has_unread_evidence(cell, &deciding) {
            marks.insert(Mark::Unknown);
        }
        marks.extend(cell.gaps.iter().map(mark_of_gap));
        let severity = match Severity::of(cell.outcome, !cell.findings.is_empty()) {
            Severity::Good if marks.contains(&Mark::Unknown) => Severity::Unsure,
            Severity::Good if marks.contains(&Mark::NotChecked) => Severity::Partial,
            severity => severity,
        };
        let inlining = if marks.contains(&Mark::FailedInlining) {
            "not honoured".into()
        } else {
            inlining_words(&deciding)
        };
        Self {
            severity,
            marks,
            linkage: linkage_words(linkages, compiled),
            inlining,
        }
    }

    pub fn has(&self, mark: Mark) -> bool {
        self.marks.contains(&mark)
    }
}

fn marks_of_findings(cell: &Cell) -> BTreeSet<Mark> {
    let mut marks = BTreeSet::new();
    if cell.outcome == Outcome::InliningError {
        marks.insert(Mark::FailedInlining);
    }
    for finding in &cell.findings {
        if finding.kind == FindingKind::FailedInlining {
            marks.insert(Mark::FailedInlining);
        }
        if finding.latent {
            marks.insert(Mark::Latent);
        }
    }
    marks
}

fn mark_of_gap(gap: &Gap) -> Mark {
    if gap.failed {
        Mark::Unknown
    } else {
        Mark::NotChecked
    }
}

fn mark_of_linkage(linkage: Linkage) -> Option<Mark> {
    match linkage {
        Linkage::Internal => Some(Mark::Internal),
        Linkage::LocalClone => Some(Mark::LocalClone),
        Linkage::Discarded => Some(Mark::Discarded),
        _ => None,
    }
}

fn has_unread_evidence(cell: &Cell, deciding: &[&SymbolRecord]) -> bool {
    cell.symbols
        .iter()
        .any(|record| record.linkage == Linkage::Unknown)
        || any_is(deciding, Inlining::Unknown)
}

fn any_is(records: &[&SymbolRecord], inlining: Inlining) -> bool {
    records.iter().any(|record| record.inlining == inlining)
}

fn has_unit_records(cell: &Cell) -> bool {
    cell.symbols.iter().any(|record| record.place.is_unit())
}

fn compiled(cell: &Cell) -> bool {
    if matches!(
        cell.outcome,
        Outcome::InliningError | Outcome::CompileError | Outcome::CompilerCrash
    ) {
        return false;
    }
    // Device code is linked within the compile, so a unit can fail as a link does.
    let Some(failed_at) = &cell.failed_at else {
        return true;
    };
    let failed_unit = Place::Unit(failed_at.clone());
    cell.symbols
        .iter()
        .all(|record| record.place != failed_unit)
}

/// What the compiler gave the units. A link makes symbols local for reasons of its own (LTO, hidden
/// visibility), so targets speak only where no unit does.
fn linkages(cell: &Cell) -> Vec<Linkage> {
    let units_speak = has_unit_records(cell);
    let mut held = BTreeSet::new();
    for record in &cell.symbols {
        if record.place.is_unit() || !units_speak {
            held.insert(record.linkage);
        }
    }
    LINKAGES
        .into_iter()
        .filter(|linkage| held.contains(linkage))
        .collect()
}

fn linkage_words(mut linkages: Vec<Linkage>, compiled: bool) -> String {
    if !compiled {
        let lacks_output = linkages.is_empty() || linkages.contains(&Linkage::Unknown);
        if lacks_output && !linkages.contains(&Linkage::Internal) {
            return "no output".into();
        }
        linkages.retain(|linkage| *linkage != Linkage::Unknown);
    }
    match linkages[..] {
        [] => String::new(),
        [only] | [only, Linkage::Undefined] => only.to_string(),
        [first, ..] => format!("{first} +"),
    }
}

/// The records that have the last word on inlining: the targets' where it waited for the link.
fn deciding_inlining(cell: &Cell) -> Vec<&SymbolRecord> {
    let mut waited = BTreeSet::new();
    for record in cell.symbols.iter().filter(|record| record.deferred) {
        waited.insert((&record.name, record.side));
    }
    let units_speak = has_unit_records(cell);
    let mut deciding = Vec::new();
    for record in &cell.symbols {
        let decides = match record.place {
            Place::Unit(_) => !record.deferred,
            Place::Target(_) => !units_speak || waited.contains(&(&record.name, record.side)),
        };
        if decides {
            deciding.push(record);
        }
    }
    deciding
}

fn inlining_words(deciding: &[&SymbolRecord]) -> String {
    if deciding.is_empty() {
        return String::new();
    }
    let mut called = deciding.to_vec();
    called.retain(|record| record.inlining != Inlining::NoCalls);
    // A unit without the body could never inline. Counting its calls would hide what the others did.
    if called.iter().any(|record| may_have_the_body(record)) {
        called.retain(|record| may_have_the_body(record));
    }
    if any_is(&called, Inlining::NotInlined) || any_is(&called, Inlining::Partial) {
        return calls_left_words(&called);
    }
    for word in [Inlining::Unknown, Inlining::Inlined, Inlining::Eliminated] {
        if any_is(&called, word) {
            return word.to_string();
        }
    }
    "no calls".into()
}

fn may_have_the_body(record: &SymbolRecord) -> bool {
    record.place.is_target() || record.definition != Definition::None
}

fn calls_left_words(records: &[&SymbolRecord]) -> String {
    let total: Option<usize> = records
        .iter()
        .map(|record| record.calls_left.map(|left| left as usize))
        .sum();
    match total {
        None | Some(0) => "calls left".into(),
        Some(total) => format!("{} left", count(total, "call")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::sample::{cell, record};

    fn cell_summary(symbols: Vec<SymbolRecord>) -> CellSummary {
        CellSummary::of(&Cell {
            symbols,
            ..cell("a/v/t/O2", Outcome::Ok)
        })
    }

    #[test]
    fn discarded_and_cloned_symbols_are_not_internal() {
        for linkage in [Linkage::Discarded, Linkage::LocalClone] {
            let cell_summary = cell_summary(vec![record("a.cpp", linkage, Inlining::Inlined)]);
            assert!(!cell_summary.has(Mark::Internal));
            assert_eq!(cell_summary.linkage, linkage.to_string());
        }
    }

    #[test]
    fn missing_evidence_is_never_green() {
        assert_eq!(
            cell_summary(vec![record("a.cpp", Linkage::Unknown, Inlining::Inlined)]).severity,
            Severity::Unsure
        );
        assert_eq!(
            cell_summary(vec![record("a.cpp", Linkage::Comdat, Inlining::Unknown)]).severity,
            Severity::Unsure
        );
        assert_eq!(
            CellSummary::of(&cell("a/v/t/O2", Outcome::Indeterminate)).severity,
            Severity::Unsure
        );
        assert_eq!(
            CellSummary::of(&cell("a/v/t/O2", Outcome::Unsupported)).severity,
            Severity::Off
        );
    }

    #[test]
    fn a_failed_compile_is_no_gap_in_the_evidence() {
        let symbols = vec![record("a.hip", Linkage::Unknown, Inlining::Unknown)];
        for (at, unknown) in [("a.hip", false), ("app", true)] {
            let failed = cell("a/v/t/O2", Outcome::UndefinedSymbol);
            let cell_summary = CellSummary::of(&Cell {
                symbols: symbols.clone(),
                failed_at: Some(at.into()),
                ..failed
            });
            assert_eq!(
                (
                    cell_summary.has(Mark::Unknown),
                    cell_summary.linkage == "no output"
                ),
                (unknown, !unknown)
            );
        }
    }

    #[test]
    fn a_unit_without_the_body_does_not_hide_inlining() {
        let user = record("user.cpp", Linkage::Undefined, Inlining::NotInlined);
        let owner = record("owner.cpp", Linkage::Discarded, Inlining::Inlined);
        assert_eq!(cell_summary(vec![user.clone(), owner]).inlining, "inlined");
        assert_eq!(cell_summary(vec![user]).inlining, "1 call left");
    }

    #[test]
    fn the_link_decides_deferred_inlining_but_not_linkage() {
        let unit = SymbolRecord {
            deferred: true,
            ..record("a.cpp", Linkage::External, Inlining::Unknown)
        };
        let target = SymbolRecord {
            place: Place::Target("app".into()),
            calls_left: Some(3),
            ..record("", Linkage::Internal, Inlining::NotInlined)
        };
        let cell_summary = cell_summary(vec![unit, target]);
        assert_eq!(
            (&*cell_summary.linkage, &*cell_summary.inlining),
            ("external", "3 calls left")
        );
        assert!(cell_summary.marks.is_empty());
    }
}
