//! How bfd, gold, lld, mold, llvm-link, ptxas and nvlink word a symbol that they lack or have twice.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Line, any_of, line::from_tools, listing};
use crate::model::Outcome;

static UNDEFINED: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"undefined reference to (?:symbol )?[`'](.+)'",
        r"undefined reference to (.+) \[--no-allow-shlib-undefined\]",
        r"undefined reference(?: due to --no-allow-shlib-undefined)?: (.+)",
        r"undefined (?:hidden |protected |internal )?symbol: (?:.+: )?(.+)",
        r"undefined (?:hidden|protected) symbol [`'](.+)' can not be used",
        r"(?:hidden|protected|internal) symbol [`'](.+)' (?:isn't|is not) defined",
        r"(?:hidden|non-exported|local) symbol [`'](.+?)' in .* is referenced by DSO",
        // A name that `--require-defined` or `--defsym` asks for.
        r"required symbol [`'](.+)' not defined",
        r"(?:undefined|unresolvable) symbol [`'](.+)' referenced in expression",
        r"symbol not found: (.+)",
        // A reference to a version that nothing on the link has.
        r"no symbol version section for versioned symbol [`'](.+)'",
        r"^ptxas fatal +: Unresolved extern (?:function|variable) '([^']+)'",
        r"^nvlink error +: Undefined reference to '([^']+)'",
    ])
});

static DUPLICATE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"multiple definition of [`'](.+?)'(?:;|$)",
        r"duplicate symbol: (?:.+: )?(.+)",
        r"Linking globals named '(.+)': symbol multiply defined",
        r"^nvlink error +: Multiple definition of '([^']+)'",
    ])
});

static DISCARDED: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"defined in discarded section `.*\[(.+)\]'",
        r"^>>> section group signature: (.+)",
        r"in a discarded section: (.+)",
    ])
});

/// The names that a linker complains of, as it printed them.
pub struct Complaints {
    pub undefined: Vec<String>,
    pub duplicates: Vec<String>,
    pub discarded: Vec<String>,
    /// What its first complaint of an undefined or duplicate name makes of the link.
    outcome: Option<Outcome>,
}

impl Complaints {
    pub fn read(lines: &[Line<'_>]) -> Self {
        let said: Vec<&str> = from_tools(lines).map(|line| line.text).collect();
        Self {
            undefined: undefined_names(&said),
            duplicates: captured_names(&DUPLICATE, &said),
            discarded: captured_names(&DISCARDED, &said),
            outcome: said.iter().find_map(|line| outcome_of_line(line)),
        }
    }

    /// `None` if no name is undefined or defined twice.
    pub fn outcome_and_reason(&self) -> Option<(Outcome, String)> {
        let outcome = self.outcome?;
        if outcome == Outcome::DuplicateSymbol {
            return Some((outcome, listing("defined twice", &self.duplicates)));
        }
        Some((outcome, listing("undefined", &self.undefined)))
    }
}

fn outcome_of_line(line: &str) -> Option<Outcome> {
    if DUPLICATE.is_match(line) {
        return Some(Outcome::DuplicateSymbol);
    }
    if UNDEFINED.is_match(line) {
        return Some(Outcome::UndefinedSymbol);
    }
    None
}

pub fn undefined_names(lines: &[&str]) -> Vec<String> {
    captured_names(&UNDEFINED, lines)
}

/// Each name once, in the order of its first mention.
fn captured_names(pattern: &Regex, lines: &[&str]) -> Vec<String> {
    let matches = lines.iter().filter_map(|line| pattern.captures(line));
    // Each alternative of a pattern has a group of its own.
    let names = matches.filter_map(|parts| parts.iter().skip(1).flatten().next());
    names
        .map(|name| name.as_str().trim())
        .unique()
        .map(String::from)
        .collect()
}

/// Whether a compile failed in the link of its own device code.
pub fn device_link_failed(lines: &[Line<'_>]) -> bool {
    from_tools(lines).any(|line| {
        line.text.contains("lld: error: ") || line.text.contains("-link command failed")
    })
}

/// GNU ld marks none of its lines as errors, and the driver's own comes last and says nothing.
pub fn first_telling_line<'a>(lines: &[Line<'a>]) -> Option<&'a str> {
    from_tools(lines)
        .map(|line| line.text)
        .find(|text| !text.is_empty() && !text.ends_with(':') && !is_nvidia_warning(text))
}

fn is_nvidia_warning(line: &str) -> bool {
    line.starts_with("nvcc warning ") || line.starts_with("nvlink warning ")
}
