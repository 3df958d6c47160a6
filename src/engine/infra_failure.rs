//! Tells a command that failed from a machine that failed under it.

use super::Error;
use crate::model::{Limits, Status, StepResult};

pub const SIGKILL: i32 = 128 + 9;
const SIGXFSZ: i32 = 128 + 25;

/// The C library's words for what ran out. Steps run in the C locale, so they are always these.
const EXHAUSTED: [(&str, &str); 7] = [
    ("no space left on device", "disk space"),
    ("disk quota exceeded", "disk space"),
    ("cannot allocate memory", "memory"),
    ("memory exhausted", "memory"),
    ("out of memory", "memory"),
    ("resource temporarily unavailable", "processes"),
    ("too many open files in system", "open files"),
];

/// The signals that only come from outside a compiler: from a terminal, a service manager, a batch system
/// or the kernel when memory is short. With the C library's word for each.
const FROM_OUTSIDE: [(i32, &str); 4] = [
    (1, "hangup"),
    (2, "interrupt"),
    (9, "killed"),
    (15, "terminated"),
];

/// The error that a result stands for, if it says nothing about the step's own inputs.
/// `is_shielded` is for a case's program in a sandbox, where only signal 9 can come from outside.
pub fn in_result(result: &StepResult, limits: &Limits, is_shielded: bool) -> Option<Error> {
    let code = match result.status {
        Status::Exit(0) | Status::TimedOut => return None,
        Status::Exit(code) => code,
    };
    let is_from_outside = FROM_OUTSIDE.iter().any(|(signal, _)| code == 128 + signal);
    if code == SIGKILL || (is_from_outside && !is_shielded) {
        return Some(Error::Killed(code - 128));
    }
    if code == SIGXFSZ {
        return Some(Error::FileTooLarge(limits.file_bytes));
    }
    // A command says this as it gives up, and what came before may be megabytes of remarks.
    let text = result.stderr.text();
    let mut last_lines = text.lines().rev().take(200);
    last_lines.find_map(|line| in_line(line, limits))
}

fn in_line(line: &str, limits: &Limits) -> Option<Error> {
    if is_about_source(line) {
        return None;
    }
    let lower = line.to_ascii_lowercase();
    if let Some(signal) = signal_that_ended_a_child(&lower) {
        return Some(Error::Killed(signal));
    }
    if lower.contains("file size limit exceeded") {
        return Some(Error::FileTooLarge(limits.file_bytes));
    }
    let (_, what) = EXHAUSTED.iter().find(|(words, _)| lower.contains(words))?;
    Some(Error::Exhausted {
        what,
        line: line.chars().take(200).collect(),
    })
}

/// Quoted source is indented, and a message about the source gives its line and column.
fn is_about_source(line: &str) -> bool {
    if line.starts_with([' ', '\t']) {
        return true;
    }
    let Some((place, message)) = line.split_once(": ") else {
        return false;
    };
    let mut numbers = place.rsplit(':').take(2);
    numbers.all(|number| number.parse::<u32>().is_ok()) && !message.starts_with("fatal")
}

/// A driver exits 1 whatever became of its children, so their end shows only in its message.
fn signal_that_ended_a_child(lower_case_line: &str) -> Option<i32> {
    for (signal, word) in FROM_OUTSIDE {
        let messages = [
            format!(": {word} signal terminated program"),
            format!(": {word} (program"),
            format!("command: {word}"),
            format!("terminated with signal {signal} "),
        ];
        if messages.iter().any(|text| lower_case_line.contains(text)) {
            return Some(signal);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_machines_failures_are_trouble() {
        for line in [
            "gcc: fatal error: Killed signal terminated program cc1",
            "collect2: fatal error: ld terminated with signal 9 [Killed]",
            "clang: error: unable to execute command: Killed",
            "gcc: fatal error: Terminated signal terminated program cc1",
            "collect2: fatal error: ld terminated with signal 15 [Terminated]",
            "a.c:3:1: fatal error: error writing to /tmp/ccX.s: No space left on device",
            "/usr/bin/ld: final link failed: No space left on device",
            "virtual memory exhausted: Cannot allocate memory",
            "LLVM ERROR: out of memory",
            "gcc: internal compiler error: File size limit exceeded signal terminated program as",
        ] {
            assert!(in_line(line, &Limits::default()).is_some(), "{line}");
        }
    }

    #[test]
    fn crashes_and_the_sources_own_words_are_not() {
        for line in [
            "gcc: internal compiler error: Segmentation fault signal terminated program cc1",
            "clang: error: unable to execute command: Segmentation fault",
            "collect2: fatal error: ld terminated with signal 11 [Segmentation fault]",
            "    3 |   puts(\"out of memory\")",
            "a.c:1:2: error: #error out of memory",
        ] {
            assert!(in_line(line, &Limits::default()).is_none(), "{line}");
        }
    }
}
