//! How gcc words a crash, and a call that it must inline and cannot.

use std::sync::LazyLock;

use regex::Regex;

use super::remarks::PHRASES;
use crate::{
    binary::names,
    facts::{InliningError, remark::reason_by_phrase},
    toolchain::messages::{Line, Severity, Wording, any_of},
};

pub const WORDING: Wording = Wording {
    crash_phrases: &["terminated with signal", "signal terminated program"],
    empty_phrases: &[],
    explain_crash: |_, _| None,
    inlining_errors,
    without_remarks: |_, messages| messages,
};

static REFUSED_CALL: LazyLock<Regex> =
    LazyLock::new(|| any_of(&[r"^inlining failed in call to '?always_inline'? '(.+)': (.+)$"]));

static REFUSED_BODY: LazyLock<Regex> =
    LazyLock::new(|| any_of(&[r"^function '(.+)' (can never be (?:inlined|copied).+)$"]));

/// gcc names the caller in a heading before the error, and places the call in a note after it.
fn inlining_errors(lines: &[Line<'_>]) -> Vec<InliningError> {
    let mut errors: Vec<InliningError> = Vec::new();
    let mut caller = String::new();
    for line in lines {
        if let Some(function) = function_in_heading(line) {
            caller = function;
        } else if line.message == "called from here"
            && let Some(error) = errors.last_mut()
        {
            error.location = error.location.take().or(line.position.clone());
        } else if line.severity == Some(Severity::Error) {
            errors.extend(inlining_error(line.message, &caller));
        }
    }
    errors
}

/// Reads `a.c: In function 'f':`.
fn function_in_heading(line: &Line<'_>) -> Option<String> {
    if line.severity.is_some() {
        return None;
    }
    let (_, signature) = line.text.split_once("function '")?;
    Some(names::name_in_signature(
        signature.trim_end_matches(['\'', ':', ',']),
    ))
}

fn inlining_error(message: &str, caller: &str) -> Option<InliningError> {
    let parts = REFUSED_CALL
        .captures(message)
        .or_else(|| REFUSED_BODY.captures(message))?;
    let (_, [signature, why]) = parts.extract();
    Some(InliningError {
        callee: names::name_in_signature(names::split_suffix(signature).0),
        caller: caller.into(),
        signature: signature.into(),
        symbols: Vec::new(),
        location: None,
        reason: reason_by_phrase(why, PHRASES),
        why: why.into(),
        text: message.into(),
    })
}
