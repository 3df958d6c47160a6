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

/// A driver exits 1 whatever became of its children, so their end shows only in its message.
const KILLED: [&str; 4] =
    ["killed signal terminated program", ": killed (program", "terminated with signal 9 ", "command: killed"];

/// The error that a result stands for, if it says nothing about the step's own inputs.
pub fn in_result(result: &StepResult, limits: &Limits) -> Option<Error> {
    match result.status {
        Status::Exit(0) | Status::TimedOut => None,
        Status::Exit(SIGKILL) => Some(Error::Killed),
        Status::Exit(SIGXFSZ) => Some(Error::FileTooLarge(limits.file_bytes)),
        Status::Exit(_) => result.stderr.text().lines().find_map(|line| in_line(line, limits)),
    }
}

fn in_line(line: &str, limits: &Limits) -> Option<Error> {
    // Quoted source is indented, and a message about the source gives its line and column.
    let located = |place: &str| place.rsplit(':').take(2).all(|number| number.parse::<u32>().is_ok());
    let about_source =
        line.split_once(": ").is_some_and(|(place, rest)| located(place) && !rest.starts_with("fatal"));
    if line.starts_with([' ', '\t']) || about_source {
        return None;
    }
    let lower = line.to_ascii_lowercase();
    if KILLED.iter().any(|words| lower.contains(words)) {
        return Some(Error::Killed);
    }
    if lower.contains("file size limit exceeded") {
        return Some(Error::FileTooLarge(limits.file_bytes));
    }
    let (_, what) = EXHAUSTED.iter().find(|(words, _)| lower.contains(words))?;
    Some(Error::Exhausted { what, line: line.chars().take(200).collect() })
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
            "    3 |   puts(\"out of memory\")",
            "a.c:1:2: error: #error out of memory",
        ] {
            assert!(in_line(line, &Limits::default()).is_none(), "{line}");
        }
    }
}
