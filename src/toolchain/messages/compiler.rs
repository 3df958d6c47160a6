//! A compiler's crash and its errors about inlining, in any family's words.

use itertools::Itertools;

use super::{Line, Severity, line, wordings};
use crate::facts::InliningError;

/// The reason, if the tool crashed.
pub fn crash(code: i32, lines: &[Line<'_>]) -> Option<String> {
    let sign = first_sign_of_crash(lines);
    // No signal has the number that ptxas's and nvlink's 255 would stand for.
    let died_of_signal = code > 128 && code != 255;
    if sign.is_none() && !died_of_signal {
        return None;
    }
    if let Some(reason) = wordings().find_map(|wording| (wording.explain_crash)(lines, sign)) {
        return Some(reason);
    }
    if let Some(line) = sign
        && !tells_nothing(line)
    {
        return Some(line.text.into());
    }
    if died_of_signal {
        return Some(format!("the tool died of signal {}", code - 128));
    }
    Some("the compiler crashed".into())
}

fn first_sign_of_crash<'l, 'a>(lines: &'l [Line<'a>]) -> Option<&'l Line<'a>> {
    let internal_error = lines
        .iter()
        .find(|line| line.severity == Some(Severity::InternalError));
    internal_error.or_else(|| line::from_tools(lines).find(|line| has_crash_phrase(line)))
}

fn has_crash_phrase(line: &Line<'_>) -> bool {
    wordings()
        .flat_map(|wording| wording.crash_phrases)
        .any(|phrase| line.text.contains(phrase))
}

fn tells_nothing(line: &Line<'_>) -> bool {
    wordings()
        .flat_map(|wording| wording.empty_phrases)
        .any(|phrase| line.text.starts_with(phrase))
}

pub fn inlining_errors(lines: &[Line<'_>]) -> Vec<InliningError> {
    let errors = wordings().flat_map(|wording| (wording.inlining_errors)(lines));
    // gcc repeats an error each time that an inliner meets the call.
    errors
        .unique_by(|error| {
            (
                error.text.clone(),
                error.caller.clone(),
                error.location.clone(),
            )
        })
        .collect()
}
