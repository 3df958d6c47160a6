//! LLVM's inlining remarks, from an optimisation record or from what `-Rpass` prints.
//! A record's arguments join up to the printed sentence, so one reader serves both.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    binary::names,
    facts::{Remark, remark::reason_by_phrase},
    model::{Location, Reason, location, parse_position},
    toolchain::messages::is_caret,
};

/// The end of the name of any optimisation record.
pub const RECORD_SUFFIX: &str = ".yaml";

const PHRASES: &[(&str, Reason)] = &[
    ("definition is unavailable", Reason::NoBody),
    ("recursive", Reason::Recursive),
    ("noinline", Reason::Forbidden),
    ("optnone", Reason::NotOptimising),
    ("interposable", Reason::Interposable),
    ("conflicting", Reason::Incompatible),
    ("incompatible", Reason::Incompatible),
    ("too costly", Reason::TooCostly),
    ("increases the cost", Reason::TooCostly),
    ("should never be inlined", Reason::NotInlinable),
    ("varargs", Reason::NotInlinable),
    ("VarArgs", Reason::NotInlinable),
    ("returns-twice", Reason::NotInlinable),
    ("indirect branch", Reason::NotInlinable),
    ("blockaddress", Reason::NotInlinable),
];

static SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
    let verbs = "inlined|not inlined|is not inlined|will not be inlined";
    Regex::new(&format!(r"^'?([^ ']+)'? ({verbs}) into '?([^ ':]+)'?(.*)$"))
        .expect("a valid pattern")
});

fn sentence(text: &str, location: Option<(Location, u32)>) -> Option<Remark> {
    let (_, [callee, verb, caller, detail]) = SENTENCE.captures(text)?.extract();
    let inlined = verb == "inlined";
    // What follows names functions, which may be called anything.
    let detail = detail.split(" at callsite ").next().unwrap_or(detail);
    Some(Remark {
        callee: names::split_suffix(callee).0.into(),
        caller: names::split_suffix(caller).0.into(),
        location,
        inlined,
        reason: reason(inlined, detail),
        text: text.into(),
        cost: number_after(detail, "(cost="),
        threshold: number_after(detail, "threshold="),
    })
}

fn reason(inlined: bool, detail: &str) -> Reason {
    if !inlined {
        reason_by_phrase(detail, PHRASES)
    } else if detail.contains("always inline") {
        Reason::Forced
    } else {
        Reason::Profitable
    }
}

fn number_after(detail: &str, key: &str) -> Option<i64> {
    let (_, rest) = detail.split_once(key)?;
    let (number, _) = rest.split_once([',', ')'])?;
    number.parse().ok()
}

/// Reads the YAML of `-fsave-optimization-record` or `-pass-remarks-output`.
pub fn from_record(yaml: &str) -> Vec<Remark> {
    yaml.split("--- !").filter_map(recorded).collect()
}

fn recorded(document: &str) -> Option<Remark> {
    let (head, arguments) = document.split_once("\nArgs:\n")?;
    let mut text = String::new();
    for line in arguments.lines() {
        if let Some(argument) = line.strip_prefix("  - ")
            && let Some((_, value)) = argument.split_once(':')
        {
            text.push_str(&scalar(value.trim()));
        }
    }
    let place = head.split_once("\nDebugLoc:");
    sentence(&text, place.and_then(|(_, rest)| debug_location(rest)))
}

/// Reads `{ File: a.c, Line: 1, Column: 2 }`, which may wrap.
fn debug_location(text: &str) -> Option<(Location, u32)> {
    let (file, rest) = text.split_once("File:")?.1.split_once("Line:")?;
    let (line, rest) = rest.split_once(',')?;
    let column = rest.split_once("Column:")?.1.split_once('}')?.0;
    let file = scalar(file.trim().strip_suffix(',')?);
    Some((
        location(&file, line.trim().parse().ok()?)?,
        column.trim().parse().ok()?,
    ))
}

fn scalar(text: &str) -> String {
    if let Some(quoted) = text
        .strip_prefix('\'')
        .and_then(|rest| rest.strip_suffix('\''))
    {
        return quoted.replace("''", "'");
    }
    // LLVM uses double quotes for text that is not ASCII, and YAML's escapes there are nearly JSON's.
    if text.starts_with('"')
        && let Ok(unescaped) = serde_json::from_str(&text.replace("\\x01", ""))
    {
        return unescaped;
    }
    text.into()
}

fn printed(line: &str) -> Option<Remark> {
    let line = line.split(" [-Rpass").next()?;
    // A linker prints no "remark:", and either may lack a position.
    let (position, text) = line
        .split_once("remark: ")
        .or_else(|| line.split_at_checked(line.find(": '")? + 2))?;
    sentence(text, parse_position(position.trim_end_matches([' ', ':'])))
}

/// Reads the remarks among a compiler's or a linker's messages.
pub fn from_messages(messages: &str) -> Vec<Remark> {
    messages.lines().filter_map(printed).collect()
}

/// The messages without the remarks, their source excerpts and their include stacks.
pub fn without_remarks(messages: &str) -> String {
    let mut kept = String::new();
    let mut includes = String::new();
    let mut in_remark = false;
    let mut lines = messages.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        // Whose include stack it is shows only in the line after it.
        if line.starts_with("In file included from ") {
            includes.push_str(line);
            continue;
        }
        if is_remark(line) {
            includes.clear();
            in_remark = true;
            continue;
        }
        if in_remark && continues_a_diagnostic(line, lines.peek().copied()) {
            continue;
        }
        in_remark = false;
        kept.push_str(&std::mem::take(&mut includes));
        kept.push_str(line);
    }
    kept
}

fn is_remark(line: &str) -> bool {
    line.contains(" [-Rpass") || printed(line.trim_end()).is_some()
}

fn continues_a_diagnostic(line: &str, next: Option<&str>) -> bool {
    let is_excerpt = is_caret(line) || next.is_some_and(is_caret);
    is_excerpt || line.contains("note: ") || line.trim().is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_gives_cost_and_threshold() {
        let yaml = "--- !Missed\nPass:            inline\nName:            TooCostly\n\
            DebugLoc:        { File: './it''s.c', Line: 7, \n                   Column: 19 }\nFunction:        g\nArgs:\n  \
            - String:          ''''\n  - Callee:          f.llvm.1\n    DebugLoc:        { File: a.c, Line: 1, Column: 0 }\n  \
            - String:          ''' not inlined into '''\n  - Caller:          g\n  \
            - String:          ''' because too costly to inline '\n  - String:          '(cost='\n  \
            - Cost:            '400'\n  - String:          ', threshold='\n  - Threshold:       '337'\n  - String:          ')'\n...\n";
        let [remark] = &from_record(yaml)[..] else {
            panic!("one remark")
        };
        assert_eq!(
            (&*remark.callee, &*remark.caller, remark.inlined),
            ("f", "g", false)
        );
        assert_eq!(
            (remark.reason, remark.cost, remark.threshold),
            (Reason::TooCostly, Some(400), Some(337))
        );
        assert_eq!(
            remark.location,
            Some((
                Location {
                    file: "it's.c".into(),
                    line: 7
                },
                19
            ))
        );
    }

    #[test]
    fn printed_remarks_are_read_and_taken_out() {
        let messages = "In file included from a.hip:1:\n\
            b.h:2:3: remark: 'f' inlined into 'g' with (cost=always): always inline attribute [-Rpass=inline]\n\
            \x20   2 |   f();\n      |   ^\n\
            a.hip:5:38: 'h' inlined into 'k' with (cost=-30, threshold=37) at callsite k:0:38;\n\
            lld: error: undefined hidden symbol: triple(int)\n";
        let remarks = from_messages(messages);
        assert_eq!(
            remarks.iter().map(|r| r.reason).collect::<Vec<_>>(),
            [Reason::Forced, Reason::Profitable]
        );
        assert_eq!(remarks[1].location.as_ref().unwrap().0.line, 5);
        assert_eq!(
            without_remarks(messages),
            "lld: error: undefined hidden symbol: triple(int)\n"
        );
    }
}
