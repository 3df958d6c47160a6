//! What a failed compiler, linker or program says about its failure.

use std::sync::LazyLock;

use regex::Regex;

use super::gcc;
use crate::{
    binary::names,
    facts::{Failure, InliningError, remark::reason_by_phrase},
    model::{Location, Outcome, Reason, Role, Status, parse_position},
};

fn pattern(alternatives: &[&str]) -> Regex {
    Regex::new(&alternatives.join("|")).expect("a valid pattern")
}

static UNDEFINED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"undefined reference to (?:symbol )?[`'](.+)'",
        r"undefined reference(?: due to --no-allow-shlib-undefined)?: (.+)",
        r"undefined (?:hidden |protected |internal )?symbol: (?:.+: )?(.+)",
        r"undefined (?:hidden|protected) symbol [`'](.+)' can not be used",
        r"(?:hidden|protected|internal) symbol [`'](.+)' (?:isn't|is not) defined",
        r"(?:hidden|non-exported|local) symbol [`'](.+?)' in .* is referenced by DSO",
    ])
});

static DUPLICATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"multiple definition of [`'](.+?)'(?:;|$)",
        r"duplicate symbol: (?:.+: )?(.+)",
        r"Linking globals named '(.+)': symbol multiply defined",
    ])
});

static DISCARDED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"defined in discarded section `.*\[(.+)\]'",
        r"^>>> section group signature: (.+)",
        r"in a discarded section: (.+)",
    ])
});

static GCC_REFUSAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[r"^inlining failed in call to '?always_inline'? '(.+)': (.+)$"]));

static NEVER_INLINED: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[r"^function '(.+)' (can never be (?:inlined|copied).+)$"]));

static CLANG_REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[r"^always_inline function '(.+?)' ((?:.+? (?:function|caller) '(.+?)')?.*)$"])
});

/// The farm ran short of something. None of these says anything about the compiler.
const SHORTAGES: [&str; 9] = [
    "virtual memory exhausted",
    "out of memory",
    "memory exhausted",
    "Cannot allocate memory",
    "No space left on device",
    "Killed signal terminated program",
    "unable to execute command: Killed",
    "terminated with signal 9",
    "Resource temporarily unavailable",
];

const CRASHES: [&str; 6] = [
    "PLEASE submit a bug report",
    "command failed due to signal",
    "frontend command failed with exit code",
    "terminated with signal",
    "signal terminated program",
    "LLVM ERROR: ",
];

/// One line of a tool's own, as opposed to a quoted line of source.
struct Line<'a> {
    text: &'a str,
    position: Option<(Location, u32)>,
    severity: &'a str,
    message: &'a str,
}

/// Whether a line only points at the quoted source above it.
pub fn is_caret(line: &str) -> bool {
    line.contains('^')
        && line
            .trim_matches([' ', '\t', '|', '^', '~', '\n'])
            .is_empty()
}

fn lines(output: &str) -> Vec<Line<'_>> {
    let next = output.lines().skip(1).chain([""]);
    let own = output
        .lines()
        .zip(next)
        .filter(|(line, next)| !line.starts_with([' ', '\t']) && !is_caret(next));
    let severities = [
        "internal compiler error: ",
        "fatal error: ",
        "error: ",
        "warning: ",
        "note: ",
        "remark: ",
    ];
    own.map(|(text, _)| {
        let found = severities
            .iter()
            .filter_map(|word| Some((text.find(word)?, *word)))
            .min();
        let (at, severity) = found.unwrap_or((0, ""));
        let position = parse_position(text[..at].trim_end_matches([' ', ':']));
        Line {
            text,
            position,
            severity: severity.trim_end_matches([' ', ':']),
            message: &text[at + severity.len()..],
        }
    })
    .collect()
}

impl Failure {
    /// Reads the output of a step that did not succeed.
    pub fn read(role: Role, status: Status, output: &str) -> Self {
        match (role, status) {
            (_, Status::TimedOut) => Self::new(Outcome::Timeout, "it passed its time limit"),
            (Role::Run, Status::Exit(code)) => Self::of_program(code, output),
            (_, Status::Exit(code)) => Self::of_build(role, code, &lines(output)),
        }
    }

    fn of_program(code: i32, output: &str) -> Self {
        let from_loader = |line: &&str| match code {
            127 => [
                "error while loading shared libraries",
                "symbol lookup error",
                "relocation error",
            ]
            .iter()
            .any(|phrase| line.contains(phrase)),
            1 => line.contains("' not found (required by "),
            _ => false,
        };
        match output.lines().find(from_loader) {
            Some(line) => Self {
                undefined: captures(&UNDEFINED, [line]),
                ..Self::new(Outcome::LoadError, line)
            },
            None if (129..160).contains(&code) => Self::new(
                Outcome::WrongResult,
                format!(
                    "the program ended with status {code}, as signal {} does",
                    code - 128
                ),
            ),
            None => Self::new(
                Outcome::WrongResult,
                format!("the program exited with {code}"),
            ),
        }
    }

    fn of_build(role: Role, code: i32, lines: &[Line<'_>]) -> Self {
        // A diagnostic with a source position may quote anything, as #error does.
        let from_tools = || {
            lines
                .iter()
                .filter(|line| line.position.is_none() && line.severity != "warning")
        };
        let saying = |phrases: &[&str]| {
            from_tools().find(|line| phrases.iter().any(|p| line.text.contains(p)))
        };
        let full_disk = lines
            .iter()
            .find(|line| line.severity == "fatal error" && line.text.ends_with(SHORTAGES[4]));
        if let Some(line) = saying(&SHORTAGES).or(full_disk) {
            return Self::new(Outcome::Indeterminate, line.text);
        }
        if matches!(code, 126 | 127 | 137 | 143) {
            let said = lines.first().map_or("", |line| line.text);
            return Self::new(
                Outcome::Indeterminate,
                format!("the tool was killed or did not start (status {code}) {said}").trim_end(),
            );
        }
        let first_error = lines.iter().find(|line| line.severity.ends_with("error"));
        let crash = lines
            .iter()
            .find(|line| line.severity == "internal compiler error")
            .or_else(|| saying(&CRASHES));
        if crash.is_some() || code > 128 {
            let backend = first_error.filter(|line| line.message.starts_with("error in backend"));
            // clang's plea for a report says nothing. Its stack dump ends with the pass that was running.
            let pass = lines.iter().rev().find_map(|line| {
                line.text
                    .split_once(".\tRunning pass ")
                    .map(|(_, pass)| pass)
            });
            let reason = match (
                backend.or(crash.filter(|line| !line.text.starts_with(CRASHES[0]))),
                pass,
            ) {
                (Some(line), _) => line.text.into(),
                (None, Some(pass)) => format!("the compiler crashed in the pass {pass}"),
                (None, None) if code > 128 => format!("the tool died of signal {}", code - 128),
                (None, None) => "the compiler crashed".into(),
            };
            return Self::new(Outcome::CompilerCrash, reason);
        }

        let linker = || from_tools().map(|line| line.text);
        let mut failure = Self {
            undefined: captures(&UNDEFINED, linker()),
            duplicates: captures(&DUPLICATE, linker()),
            discarded: captures(&DISCARDED, linker()),
            refusals: refusals(lines),
            ..Self::new(Outcome::LinkError, "")
        };
        let first_complaint =
            linker().find(|line| UNDEFINED.is_match(line) || DUPLICATE.is_match(line));
        let is_refusal = |line: &Line<'_>| {
            [&GCC_REFUSAL, &NEVER_INLINED, &CLANG_REFUSAL]
                .iter()
                .any(|r| r.is_match(line.message))
        };
        let first_line = || {
            first_error
                .or(lines.last())
                .map_or_else(|| format!("exit status {code}"), |line| line.text.into())
        };
        let device_link = || {
            linker()
                .any(|line| line.contains("lld: error: ") || line.contains("-link command failed"))
        };
        (failure.outcome, failure.reason) = match first_complaint {
            _ if !failure.refusals.is_empty() && first_error.is_some_and(is_refusal) => {
                (Outcome::InliningError, first_line())
            }
            Some(line) if DUPLICATE.is_match(line) => (
                Outcome::DuplicateSymbol,
                listing("defined twice", &failure.duplicates),
            ),
            Some(_) => (
                Outcome::UndefinedSymbol,
                listing("undefined", &failure.undefined),
            ),
            None if role == Role::Compile && !device_link() => {
                (Outcome::CompileError, first_line())
            }
            // GNU ld marks none of its lines as errors, and the driver's own comes last and says nothing.
            None => {
                let telling = linker().find(|line| !line.ends_with(':') && !line.is_empty());
                (
                    Outcome::LinkError,
                    telling.map_or_else(first_line, String::from),
                )
            }
        };
        failure
    }
}

/// `undefined: f(int), g()`, cut after a few names.
pub fn listing(what: &str, names: &[String]) -> String {
    let shown: Vec<String> = names
        .iter()
        .take(3)
        .map(|name| names::display(name))
        .collect();
    let more = names
        .len()
        .checked_sub(3)
        .filter(|more| *more > 0)
        .map(|more| format!(" and {more} more"));
    format!("{what}: {}{}", shown.join(", "), more.unwrap_or_default())
}

fn captures<'a>(pattern: &Regex, lines: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let name = |line| {
        pattern
            .captures(line)?
            .iter()
            .skip(1)
            .flatten()
            .next()
            .map(|found| found.as_str().trim())
    };
    lines
        .into_iter()
        .filter_map(name)
        .filter(|name| seen.insert(*name))
        .map(String::from)
        .collect()
}

fn refusals(lines: &[Line<'_>]) -> Vec<InliningError> {
    let mut refusals: Vec<InliningError> = Vec::new();
    let mut caller = String::new();
    for line in lines {
        if let Some((_, function)) = line
            .text
            .split_once("function '")
            .filter(|_| line.severity.is_empty())
        {
            caller = names::name_in_signature(function.trim_end_matches(['\'', ':', ',']));
        } else if let ("called from here", Some(last)) = (line.message, refusals.last_mut()) {
            last.location = last.location.take().or(line.position.clone());
        } else if line.severity == "error" {
            let refusal = |parts: &regex::Captures<'_>| InliningError {
                callee: names::name_in_signature(names::split_suffix(&parts[1]).0),
                caller: caller.clone(),
                signature: parts[1].into(),
                symbols: Vec::new(),
                location: None,
                reason: reason_by_phrase(&parts[2], gcc::remarks::PHRASES),
                why: parts[2].into(),
                text: line.message.into(),
            };
            if let Some(parts) = GCC_REFUSAL
                .captures(line.message)
                .or_else(|| NEVER_INLINED.captures(line.message))
            {
                refusals.push(refusal(&parts));
            } else if let Some(parts) = CLANG_REFUSAL.captures(line.message) {
                let caller = parts.get(3).map_or("", |name| name.as_str()).into();
                let location = line.position.clone();
                refusals.push(InliningError {
                    caller,
                    location,
                    reason: Reason::Incompatible,
                    ..refusal(&parts)
                });
            }
        }
    }
    // gcc repeats an error each time that an inliner meets the call.
    let mut seen = std::collections::HashSet::new();
    refusals.retain(|refusal| {
        seen.insert((
            refusal.text.clone(),
            refusal.caller.clone(),
            refusal.location.clone(),
        ))
    });
    refusals
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(role: Role, code: i32, output: &str) -> Outcome {
        Failure::read(role, Status::Exit(code), output).outcome
    }

    #[test]
    fn each_linker_names_what_is_undefined() {
        for line in [
            "main.c:(.text+0x5): undefined reference to `f(a::b)'",
            "main.o:main.c:function main: error: undefined reference to 'f(a::b)'",
            "ld.lld: error: undefined symbol: f(a::b)",
            "lld: error: undefined hidden symbol: f(a::b)",
            "mold: error: undefined symbol: main.o: f(a::b)",
        ] {
            let failure = Failure::read(Role::Link, Status::Exit(1), line);
            assert_eq!(
                (failure.outcome, failure.undefined),
                (Outcome::UndefinedSymbol, vec!["f(a::b)".into()]),
                "{line}"
            );
        }
    }

    #[test]
    fn the_source_cannot_speak_for_the_compiler() {
        for text in [
            "internal compiler error: x",
            "undefined reference to `f'",
            "out of memory",
            "LLVM ERROR: x",
        ] {
            let gcc =
                format!("a.c:1:2: error: #error {text}\n    1 | #error {text}\n      |  ^~~~~\n");
            let old_clang = format!("a.c:1:2: error: {text}\n#error {text}\n ^\n");
            assert_eq!(outcome(Role::Compile, 1, &gcc), Outcome::CompileError);
            assert_eq!(outcome(Role::Compile, 1, &old_clang), Outcome::CompileError);
        }
    }

    #[test]
    fn a_shortage_is_not_a_crash() {
        let killed = "g++: fatal error: Killed signal terminated program cc1plus";
        assert_eq!(outcome(Role::Compile, 1, killed), Outcome::Indeterminate);
        assert_eq!(outcome(Role::Compile, 137, ""), Outcome::Indeterminate);
        let crashed =
            "g++: internal compiler error: Segmentation fault signal terminated program cc1plus";
        assert_eq!(outcome(Role::Compile, 4, crashed), Outcome::CompilerCrash);
        assert_eq!(outcome(Role::Compile, 139, ""), Outcome::CompilerCrash);
    }

    #[test]
    fn only_the_loader_gives_a_load_error() {
        let loader = "./app: symbol lookup error: ./liba.so: undefined symbol: f";
        assert_eq!(outcome(Role::Run, 127, loader), Outcome::LoadError);
        assert_eq!(outcome(Role::Run, 2, loader), Outcome::WrongResult);
        assert_eq!(outcome(Role::Run, 127, ""), Outcome::WrongResult);
    }
}
