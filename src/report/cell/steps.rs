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
    for line in step.output.lines().take(most) {
        page.line(&[(Style::Plain, format!("    {line}"))]);
    }
    let hidden = step.output.lines().skip(most).count();
    if hidden > 0 {
        let more = count(hidden, "more line");
        page.prose(4, Style::Dim, &format!("and {more}"));
    }
    if step.status != Status::Exit(0) {
        let status = format!("[{}]", step.status);
        page.prose(4, Style::Severity(Severity::Bad), &status);
    }
}
