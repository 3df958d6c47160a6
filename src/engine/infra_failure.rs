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
    let is_from_outside = |code| FROM_OUTSIDE.iter().any(|(signal, _)| code == 128 + signal);
    match result.status {
        Status::Exit(0) | Status::TimedOut => None,
        Status::Exit(code) if code == SIGKILL || (is_from_outside(code) && !is_shielded) => {
            Some(Error::Killed(code - 128))
        }
        Status::Exit(SIGXFSZ) => Some(Error::FileTooLarge(limits.file_bytes)),
        Status::Exit(_) => {
            let text = result.stderr.text();
            // A command says this as it gives up, and what came before may be megabytes of remarks.
            text.lines()
                .rev()
                .take(200)
                .find_map(|line| in_line(line, limits))
        }
    }
}

fn in_line(line: &str, limits: &Limits) -> Option<Error> {
    // Quoted source is indented, and a message about the source gives its line and column.
    let located = |place: &str| {
        place
            .rsplit(':')
            .take(2)
            .all(|number| number.parse::<u32>().is_ok())
    };
    let about_source = line
        .split_once(": ")
        .is_some_and(|(place, rest)| located(place) && !rest.starts_with("fatal"));
    if line.starts_with([' ', '\t']) || about_source {
        return None;
    }
    let lower = line.to_ascii_lowercase();
    // A driver exits 1 whatever became of its children, so their end shows only in its message.
    for (signal, word) in FROM_OUTSIDE {
        let messages = [
            format!(": {word} signal terminated program"),
            format!(": {word} (program"),
            format!("command: {word}"),
            format!("terminated with signal {signal} "),
        ];
        if messages.iter().any(|message| lower.contains(message)) {
            return Some(Error::Killed(signal));
        }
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
