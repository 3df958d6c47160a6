//! Whether a name that a user or a linker wrote means a symbol.

use std::collections::BTreeSet;

use super::{
    display, is_mangled, last_part, name_in_signature, source_name, split_suffix,
    written::{OPERATOR, before_operator},
};
use crate::model::Pattern;

/// Whether one of the patterns matches a raw name, its source name, or its name as findings show it.
pub fn is_among(patterns: &[Pattern], raw: &str) -> bool {
    if patterns.is_empty() {
        return false;
    }
    if patterns.iter().any(|pattern| pattern.matches(raw)) {
        return true;
    }
    let name = source_name(raw);
    if patterns.iter().any(|pattern| pattern.matches(&name)) {
        return true;
    }
    let mut in_full = patterns
        .iter()
        .filter(|it| it.as_str().contains(['(', '<', '[']))
        .peekable();
    if in_full.peek().is_none() {
        return false;
    }
    let shown = display(raw);
    // The `*` of a pointer is no wildcard, or `f(char*)` would also name `f(char*, int)`.
    in_full.any(|pattern| pattern.as_str().replace(' ', "") == shown.replace(' ', ""))
}

/// Whether the last part of a symbol's source name is one of `words`. The bare word `operator` stands
/// for every operator.
pub fn has_last_part_among(raw: &str, words: &BTreeSet<&str>) -> bool {
    // Demangling is slow, and a raw name holds its last part as it is, unless that is an operator.
    let may_hold =
        |word: &&str| word.starts_with(OPERATOR) || raw.contains(word.trim_start_matches('~'));
    if !words.iter().any(may_hold) {
        return false;
    }
    let name = source_name(raw);
    let last = last_part(&name);
    words.contains(last) || (before_operator(last).is_empty() && words.contains(OPERATOR))
}

/// Whether a name that a linker printed can be this symbol.
pub fn names_symbol(printed: &str, raw: &str) -> bool {
    let printed = printed.split('@').next().unwrap_or(printed);
    if printed == raw || is_mangled(printed) || !is_mangled(raw) {
        return split_suffix(printed).0 == raw;
    }
    // Demanglers differ in how they write types, so only the names are compared.
    let name = source_name(raw);
    name == printed || name == name_in_signature(printed)
}
