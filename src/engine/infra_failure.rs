//! Tells a command that failed from a machine that failed under it.

use super::{Error, ExecTarget};
use crate::model::{Limits, Status, Step, StepResult, shortage};

pub const SIGKILL: i32 = 128 + 9;
const SIGXFSZ: i32 = 128 + 25;

/// The error that a result stands for, if it says nothing about the step's own inputs.
pub fn in_result(
    target: &ExecTarget,
    step: &Step,
    result: &StepResult,
    limits: &Limits,
) -> Option<Error> {
    let code = match result.status {
        Status::Exit(0) | Status::TimedOut => return None,
        Status::Exit(code) => code,
    };
    // Only signal 9 reaches a case's program from outside its sandbox.
    let is_shielded = step.runs_program && matches!(target, ExecTarget::Image { .. });
    let is_from_outside = shortage::comes_from_outside(code - 128);
    if code == SIGKILL || (is_from_outside && !is_shielded) {
        return Some(Error::Killed(code - 128));
    }
    if code == SIGXFSZ {
        return Some(Error::FileTooLarge(limits.file_bytes));
    }
    // A case's program may print anything.
    if step.runs_program {
        return None;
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
    if let Some(signal) = shortage::killing_signal(line) {
        return Some(Error::Killed(signal));
    }
    if line
        .to_ascii_lowercase()
        .contains("file size limit exceeded")
    {
        return Some(Error::FileTooLarge(limits.file_bytes));
    }
    Some(Error::Machine {
        trouble: shortage::trouble_in(line)?,
        line: line.chars().take(200).collect(),
    })
}

/// Quoted source is indented, and a message about the source gives its line.
fn is_about_source(line: &str) -> bool {
    if line.starts_with([' ', '\t']) {
        return true;
    }
    let Some((place, message)) = line.split_once(": ") else {
        return false;
    };
    let has_line = place
        .rsplit_once(':')
        .is_some_and(|(_, number)| number.parse::<u32>().is_ok());
    let is_fatal = message.starts_with("fatal") || message.starts_with("Fatal");
    has_line && !(is_fatal && shortage::ends_in_trouble(line))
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
            "cc1: fatal error: /usr/include/stdc-predef.h: Input/output error",
            "a.c:1:10: fatal error: /nfs/a.h: Stale file handle",
            "/usr/bin/ld: cannot find a.o: Too many open files",
            "/tmp/cc1.s:9: Fatal error: can't write 4 bytes to section .text of a.o: 'No space left on device'",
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
            "a.s:3: Error: out of memory",
            "a.c:1:10: fatal error: out of memory.h: No such file or directory",
        ] {
            assert!(in_line(line, &Limits::default()).is_none(), "{line}");
        }
    }
}
