//! How clang words a crash, and a call that it must inline and cannot.

use std::sync::LazyLock;

use regex::Regex;

use super::remarks;
use crate::{
    binary::names,
    facts::InliningError,
    model::Reason,
    toolchain::{
        Command,
        messages::{Line, Severity, Wording, any_of, first_error},
    },
};

pub const WORDING: Wording = Wording {
    crash_phrases: &[
        PLEA,
        "command failed due to signal",
        "frontend command failed with exit code",
        "LLVM ERROR: ",
    ],
    empty_phrases: &[PLEA],
    explain_crash,
    inlining_errors,
    without_remarks,
};

const PLEA: &str = "PLEASE submit a bug report";

static REFUSED_CALL: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[concat!(
        r"^always_inline function '(?<callee>.+?)' ",
        r"(?<why>(?:.+? (?:function|caller) '(?<caller>.+?)')?.*)$",
    )])
});

fn explain_crash(lines: &[Line<'_>], sign: Option<&Line<'_>>) -> Option<String> {
    if let Some(error) = first_error(lines)
        && error.message.starts_with("error in backend")
    {
        return Some(error.text.into());
    }
    // The plea for a report says nothing, but any other sign of the crash does.
    if sign.is_some_and(|line| !line.text.starts_with(PLEA)) {
        return None;
    }
    // The stack dump ends with the pass that was running.
    let (_, pass) = lines
        .iter()
        .rev()
        .find_map(|line| line.text.split_once(".\tRunning pass "))?;
    Some(format!("the compiler crashed in the pass {pass}"))
}

fn inlining_errors(lines: &[Line<'_>]) -> Vec<InliningError> {
    lines.iter().filter_map(inlining_error).collect()
}

fn inlining_error(line: &Line<'_>) -> Option<InliningError> {
    if line.severity != Some(Severity::Error) {
        return None;
    }
    let parts = REFUSED_CALL.captures(line.message)?;
    let caller = parts.name("caller").map_or("", |name| name.as_str());
    Some(InliningError {
        callee: names::name_in_signature(names::split_suffix(&parts["callee"]).0),
        caller: caller.into(),
        signature: parts["callee"].into(),
        symbols: Vec::new(),
        location: line.position.clone(),
        reason: Reason::Incompatible,
        why: parts["why"].into(),
        text: line.message.into(),
    })
}

fn without_remarks(command: &Command, messages: String) -> String {
    let mut flags = command.evidence_flags.iter();
    if flags.any(|flag| flag.starts_with("-Rpass")) {
        return remarks::without_remarks(&messages);
    }
    messages
}
