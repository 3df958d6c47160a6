//! A cell boiled down to what fits in a matrix. Every format draws from this, so they cannot differ.

use std::collections::BTreeSet;

use crate::model::{
    Cell, Definition, FindingKind, Inlining, Linkage, Outcome, Place, SymbolRecord, text::count,
    words,
};

words! {
    /// Something worth noticing in a cell, whatever its outcome.
    pub enum Mark { Internal, LocalClone, Discarded, FailedInlining, Latent, Unknown }
}

words! {
    /// The colour of a cell.
    pub enum Severity {
        /// `ok`, with no finding and no gap in the evidence.
        Good,
        /// `ok`, with a finding.
        Warn,
        Bad,
        /// Indeterminate, or `ok` with evidence that could not be read.
        Unsure,
        /// Unsupported.
        Off,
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
        let (mut linkages, mut deciding) = (linkages(cell), deciding_inlining(cell));
        // A unit that did not compile has no output, which is no gap in the evidence.
        let compiled = compiled(cell);
        let outputless = !compiled && (linkages.is_empty() || linkages.contains(&Linkage::Unknown));
        linkages.retain(|linkage| compiled || *linkage != Linkage::Unknown);
        deciding.retain(|record| compiled || record.inlining != Inlining::Unknown);
        let failed = cell.outcome == Outcome::InliningError
            || cell
                .findings
                .iter()
                .any(|finding| finding.kind == FindingKind::FailedInlining);
        let unknown = compiled
            && (cell
                .symbols
                .iter()
                .any(|record| record.linkage == Linkage::Unknown)
                || deciding
                    .iter()
                    .any(|record| record.inlining == Inlining::Unknown));
        let marks = [
            (Mark::Internal, linkages.contains(&Linkage::Internal)),
            (Mark::LocalClone, linkages.contains(&Linkage::LocalClone)),
            (Mark::Discarded, linkages.contains(&Linkage::Discarded)),
            (Mark::FailedInlining, failed),
            (
                Mark::Latent,
                cell.findings.iter().any(|finding| finding.latent),
            ),
            (Mark::Unknown, unknown),
        ];
        let severity = match cell.outcome {
            Outcome::Unsupported => Severity::Off,
            Outcome::Indeterminate => Severity::Unsure,
            Outcome::Ok if !cell.findings.is_empty() => Severity::Warn,
            Outcome::Ok if unknown => Severity::Unsure,
            Outcome::Ok => Severity::Good,
            _ => Severity::Bad,
        };
        let linkage = match linkages[..] {
            _ if outputless && !linkages.contains(&Linkage::Internal) => "no output".into(),
            [] => String::new(),
            [only] | [only, Linkage::Undefined] => only.to_string(),
            [first, ..] => format!("{first} +"),
        };
        Self {
            severity,
            marks: marks
                .into_iter()
                .filter_map(|(mark, holds)| holds.then_some(mark))
                .collect(),
            linkage,
            inlining: if failed {
                "not honoured".into()
            } else {
                inlining(&deciding)
            },
        }
    }

    pub fn has(&self, mark: Mark) -> bool {
        self.marks.contains(&mark)
    }
}

fn in_unit(record: &SymbolRecord) -> bool {
    matches!(record.place, Place::Unit(_))
}

fn compiled(cell: &Cell) -> bool {
    let failed_here = |record: &SymbolRecord| {
        in_unit(record) && cell.failed_at.as_deref() == Some(record.place.name())
    };
    !matches!(
        cell.outcome,
        Outcome::InliningError | Outcome::CompileError | Outcome::CompilerCrash
    ) && !cell.symbols.iter().any(failed_here)
}

/// What the compiler gave the units. A link makes symbols local for reasons of its own (LTO, hidden
/// visibility), so targets speak only where no unit does.
fn linkages(cell: &Cell) -> Vec<Linkage> {
    let units = cell.symbols.iter().any(in_unit);
    let held = |linkage| {
        cell.symbols
            .iter()
            .any(|r| r.linkage == linkage && in_unit(r) == units)
    };
    LINKAGES
        .into_iter()
        .filter(|linkage| held(*linkage))
        .collect()
}

/// The records that have the last word on inlining: the targets' where it waited for the link.
fn deciding_inlining(cell: &Cell) -> Vec<&SymbolRecord> {
    let waited: BTreeSet<_> = cell
        .symbols
        .iter()
        .filter(|r| r.deferred)
        .map(|r| (&r.name, r.side))
        .collect();
    let units = cell.symbols.iter().any(in_unit);
    let decides = |r: &&SymbolRecord| match r.place {
        Place::Unit(_) => !r.deferred,
        Place::Target(_) => !units || waited.contains(&(&r.name, r.side)),
    };
    cell.symbols.iter().filter(decides).collect()
}

fn inlining(deciding: &[&SymbolRecord]) -> String {
    // A unit without the body could never inline. Counting its calls would hide what the others did.
    let called = deciding
        .iter()
        .filter(|record| record.inlining != Inlining::NoCalls);
    let (mut records, bodiless): (Vec<&&SymbolRecord>, Vec<_>) =
        called.partition(|record| record.definition != Definition::None || !in_unit(record));
    if records.is_empty() {
        records = bodiless;
    }
    let any = |inlining| records.iter().any(|record| record.inlining == inlining);
    if any(Inlining::NotInlined) || any(Inlining::Partial) {
        let left: Option<usize> = records
            .iter()
            .map(|record| record.calls_left.map(|n| n as usize))
            .sum();
        left.filter(|n| *n > 0).map_or("calls left".into(), |n| {
            format!("{} left", count(n, "call"))
        })
    } else if let Some(word) = [Inlining::Unknown, Inlining::Inlined, Inlining::Eliminated]
        .into_iter()
        .find(|word| any(*word))
    {
        word.to_string()
    } else if deciding.is_empty() {
        String::new()
    } else {
        "no calls".into()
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
