//! A cell boiled down to what fits in a matrix. Every format draws from this, so they cannot differ.

use std::collections::BTreeSet;

use crate::{
    binary::names,
    model::{
        Cell, Definition, FindingKind, Gap, Inlining, Linkage, Outcome, Place, Side, SymbolRecord,
        text::count, words,
    },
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
    /// What `inlining` puts into words.
    pub calls: Option<Inlining>,
}

/// What the output holds, from most to least remarkable. A mere reference comes last, as nearly every case has one.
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
        Self::about(cell, |_| true)
    }

    /// Linkage and inlining are those of the symbols under test. Findings and missing evidence count for any symbol.
    pub fn about(cell: &Cell, is_under_test: impl Fn(&SymbolRecord) -> bool) -> Self {
        let compiled = compiled(cell);
        let mut marks = marks_of_findings(cell);
        let mut deciding = deciding_inlining(cell);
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

        let mut speaking = deciding_linkage(cell);
        speaking.retain(|record| is_under_test(record));
        marks.extend(speaking.iter().filter_map(|record| mark_of_linkage(record)));
        deciding.retain(|record| is_under_test(record));
        let (calls, mut inlining) = calls(deciding);
        let has_count = calls == Some(Inlining::NotInlined) && compiled;
        if marks.contains(&Mark::FailedInlining) && !has_count {
            inlining = "not honoured".into();
        }
        Self {
            severity,
            marks,
            linkage: linkage_words(&speaking, compiled),
            inlining,
            calls,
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

/// The source gives internal linkage, whether or not a copy is left. Only of other symbols is it news what the
/// output holds.
fn mark_of_linkage(record: &SymbolRecord) -> Option<Mark> {
    match (record.definition, record.linkage) {
        (Definition::Internal, _) => Some(Mark::Internal),
        (_, Linkage::LocalClone) => Some(Mark::LocalClone),
        (_, Linkage::Discarded) => Some(Mark::Discarded),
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

/// The records of the units. A link makes symbols local for reasons of its own (LTO, hidden visibility), so
/// targets speak only where no unit does.
fn deciding_linkage(cell: &Cell) -> Vec<&SymbolRecord> {
    let units_speak = has_unit_records(cell);
    let mut records = Vec::from_iter(&cell.symbols);
    records.retain(|record| record.place.is_unit() || !units_speak);
    // The host's stand-in for a device variable is private by clang's choice, so the device's record speaks.
    // The name of a `static` one says that the source meant it.
    let on_device: BTreeSet<_> = records
        .iter()
        .filter(|record| record.side == Side::Device && record.definition.is_external())
        .map(|record| (&record.place, &record.name))
        .collect();
    records.retain(|record| {
        record.definition != Definition::Internal
            || names::has_internal_linkage(&record.name)
            || !on_device.contains(&(&record.place, &record.name))
    });
    records
}

fn linkage_words(records: &[&SymbolRecord], compiled: bool) -> String {
    let (internal, others): (Vec<&SymbolRecord>, Vec<_>) = records
        .iter()
        .partition(|record| record.definition == Definition::Internal);
    let mut held = LINKAGES.to_vec();
    held.retain(|linkage| others.iter().any(|record| record.linkage == *linkage));
    if !compiled {
        if internal.is_empty() && (held.is_empty() || held.contains(&Linkage::Unknown)) {
            return "no output".into();
        }
        held.retain(|linkage| *linkage != Linkage::Unknown);
    }
    let mut words: Vec<&str> = held.into_iter().map(word_for_output).collect();
    if !internal.is_empty() {
        words.insert(0, "internal");
    }
    match words[..] {
        [] => String::new(),
        [only] | [only, "undefined"] => only.into(),
        [first, ..] => format!("{first} +"),
    }
}

/// A compiler may make a symbol local that its source left external, as clang does with device code.
fn word_for_output(linkage: Linkage) -> &'static str {
    match linkage {
        Linkage::Internal => "made local",
        other => other.into(),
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

/// What became of the calls, and that in words. Any call that is left makes it `NotInlined`.
fn calls(mut deciding: Vec<&SymbolRecord>) -> (Option<Inlining>, String) {
    if deciding.is_empty() {
        return (None, String::new());
    }
    deciding.retain(|record| record.inlining != Inlining::NoCalls);
    // A unit without the body could never inline. Counting its calls would hide what the others did.
    if deciding.iter().any(|record| may_have_the_body(record)) {
        deciding.retain(|record| may_have_the_body(record));
    }
    if any_is(&deciding, Inlining::NotInlined) || any_is(&deciding, Inlining::Partial) {
        return (Some(Inlining::NotInlined), calls_left_words(&deciding));
    }
    for word in [Inlining::Unknown, Inlining::Inlined, Inlining::Eliminated] {
        if any_is(&deciding, word) {
            return (Some(word), word.to_string());
        }
    }
    (Some(Inlining::NoCalls), "no calls".into())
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
    fn the_source_alone_gives_internal_linkage() {
        let as_defined = |definition, linkage| {
            cell_summary(vec![SymbolRecord {
                definition,
                ..record("a.cpp", linkage, Inlining::Inlined)
            }])
        };
        for linkage in [Linkage::Internal, Linkage::Discarded, Linkage::LocalClone] {
            let summary = as_defined(Definition::Internal, linkage);
            assert_eq!(summary.marks, [Mark::Internal].into());
            assert_eq!(summary.linkage, "internal");
        }
        let made_local = as_defined(Definition::Guaranteed, Linkage::Internal);
        assert!(made_local.marks.is_empty() && made_local.linkage == "made local");
    }

    #[test]
    fn the_stand_in_for_a_device_variable_is_not_internal() {
        let on_device = SymbolRecord {
            side: Side::Device,
            ..record("a.hip", Linkage::External, Inlining::NoCalls)
        };
        let stand_in = record("a.hip", Linkage::Internal, Inlining::NoCalls);
        let mut both = vec![stand_in, on_device];
        assert_eq!(cell_summary(both.clone()).linkage, "external");
        for record in &mut both {
            record.name = "_ZL4gain".into();
        }
        assert!(cell_summary(both).has(Mark::Internal));
    }

    #[test]
    fn a_bystander_gives_no_mark_but_its_missing_evidence_counts() {
        let helper = record("a.cpp", Linkage::External, Inlining::Inlined);
        let bystander = SymbolRecord {
            display: "bystander()".into(),
            ..record("a.cpp", Linkage::Internal, Inlining::Unknown)
        };
        let both = Cell {
            symbols: vec![helper.clone(), bystander],
            ..cell("a/v/t/O2", Outcome::Ok)
        };
        let summary = CellSummary::about(&both, |record| record.display == helper.display);
        assert_eq!(summary.marks, [Mark::Unknown].into());
        assert_eq!([summary.linkage, summary.inlining], ["external", "inlined"]);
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
