//! A run as JUnit XML: a suite for each case and a test for each cell.
//!
//! It names no time, and its run only under a failure, so that a quiet night can share the file with the
//! night before.

use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::{change_summary::why_command, gaps, glossary, grid::grouped};
use crate::model::{Cell, Outcome, Run, Verdict, text::printable};

pub fn render(run: &Run) -> Result<String, SerializeError> {
    let mut report = Report::new("linkfarm");
    for (case, cells) in grouped(run.cells.iter().map(|cell| (cell.id.case.as_str(), cell))) {
        let mut suite = TestSuite::new(case);
        suite.add_test_cases(cells.into_iter().map(|cell| test(cell, &run.id)));
        report.add_test_suite(suite);
    }
    report.to_string()
}

/// Named after the cell's id without its case, which the suite has.
fn test(cell: &Cell, run: &str) -> TestCase {
    let status = status(cell, run);
    let passed = matches!(status, TestCaseStatus::Success { .. });
    let mut test = TestCase::new(cell.id.parts()[1..].join("/"), status);
    test.set_classname(&cell.id.case);
    let is_plainly_ok = cell.outcome == Outcome::Ok && cell.known_bug.is_none();
    if passed && (!is_plainly_ok || !cell.gaps.is_empty()) {
        let mut lines = vec![format!("{} ({})", cell.outcome, cell.verdict)];
        lines.extend(cell.gaps.iter().map(gaps::sentence));
        test.set_system_out(&*printable(&lines.join("\n")));
    }
    test
}

/// Only an unexpected cell fails, as with the exit code: a failure that a rule expects is data.
fn status(cell: &Cell, run: &str) -> TestCaseStatus {
    let mut message = cell
        .reason
        .clone()
        .unwrap_or_else(|| cell.outcome.to_string());
    let mut status = match (cell.outcome, cell.verdict) {
        (Outcome::Unsupported, _) => TestCaseStatus::skipped(),
        (Outcome::Indeterminate, _) => TestCaseStatus::non_success(NonSuccessKind::Error),
        (_, Verdict::Unexpected) => {
            if !cell.mismatches.is_empty() {
                message = cell.mismatches.join("; ");
            }
            let mut failure = TestCaseStatus::non_success(NonSuccessKind::Failure);
            failure.set_description(&*printable(&story(cell, run)));
            failure
        }
        _ if cell.has_failed_gap() => return error_of_gaps(cell, run),
        _ => return TestCaseStatus::success(),
    };
    status.set_message(&*printable(&message));
    status.set_type(cell.outcome.to_string());
    status
}

fn error_of_gaps(cell: &Cell, run: &str) -> TestCaseStatus {
    let failed = cell.gaps.iter().filter(|gap| gap.failed);
    let mut error = TestCaseStatus::non_success(NonSuccessKind::Error);
    error.set_message(&*printable(&failed.map(gaps::sentence).join("; ")));
    error.set_description(&*printable(&story(cell, run)));
    error.set_type("gap");
    error
}

fn story(cell: &Cell, run: &str) -> String {
    let mut lines = cell.mismatches.clone();
    lines.extend(cell.reason.clone());
    for finding in &cell.findings {
        let label = glossary::label(finding);
        lines.push(format!(
            "{label}: {}\nFix: {}",
            finding.message, finding.fix
        ));
    }
    lines.extend(cell.gaps.iter().map(gaps::sentence));
    lines.push(why_command(&cell.id, run));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::sample;

    #[test]
    fn unsupported_is_skipped_and_indeterminate_is_an_error() {
        let xml = render(&sample::run()).unwrap();
        assert!(
            xml.contains(r#"<skipped message="gcc cannot compile HIP" type="unsupported"/>"#),
            "{xml}"
        );
        assert!(
            xml.contains(r#"<error message="the engine was lost" type="indeterminate"/>"#),
            "{xml}"
        );
        let counts =
            ["<testcase ", "<failure ", "<error ", "<skipped "].map(|tag| xml.matches(tag).count());
        assert_eq!(counts, [30, 2, 1, 2]);
    }

    #[test]
    fn foreign_text_stays_text() {
        let xml = render(&sample::hostile()).unwrap();
        assert!(xml.contains("&lt;script&gt;") && xml.contains("\\x1b[31m \u{fffd}"));
        assert!(!xml.contains("<script") && !xml.contains("]]>") && !xml.contains('\x1b'));
    }
}
