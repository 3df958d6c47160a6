//! Commands and their output, for a terminal.

use crate::{
    model::{
        Status, StepLog,
        text::{count, shell_line},
    },
    report::{
        cell_summary::Severity,
        terminal::page::{Page, Style},
    },
};

/// The command on one line, so that it can be copied, and up to `most` lines of its output.
pub fn show(page: &mut Page, step: &StepLog, most: usize) {
    page.line(&[
        (Style::Dim, "  $ ".into()),
        (Style::Bold, shell_line(&step.argv)),
    ]);
    step.output
        .lines()
        .take(most)
        .for_each(|line| page.line(&[(Style::Plain, format!("    {line}"))]));
    if let hidden @ 1.. = step.output.lines().count().saturating_sub(most) {
        page.prose(
            4,
            Style::Dim,
            &format!("and {}", count(hidden, "more line")),
        );
    }
    if step.status != Status::Exit(0) {
        page.prose(
            4,
            Style::Severity(Severity::Bad),
            &format!("[{}]", step.status),
        );
    }
}
