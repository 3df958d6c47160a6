//! Keeps users' text as text.

use std::{borrow::Cow, fmt::Display};

/// Replaces what could steer a terminal or reorder a line with a visible escape.
/// Line breaks and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(steers) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match u8::try_from(c) {
            _ if !steers(c) => shown.push(c),
            Ok(byte) => shown.push_str(&format!("\\x{byte:02x}")),
            Err(_) => shown.extend(c.escape_unicode()),
        }
    }
    shown.into()
}

/// One word for a POSIX shell.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let bare = |c: char| c.is_ascii_alphanumeric() || "_-+=.,/:@%".contains(c);
    if !word.is_empty() && word.chars().all(bare) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

/// A command line that a POSIX shell splits into exactly these words.
pub fn shell_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().map(|word| shell_word(word.as_ref()).into_owned()).collect::<Vec<_>>().join(" ")
}

/// `a`, `a and b`, `a, b and c`.
pub fn and_list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// `1 cell`, `2 cells`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// The candidate that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= (word.len() / 3).max(1))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_become_visible() {
        assert_eq!(printable("a\x1b[31m\r\nb\u{9b}\u{202e}"), "a\\x1b[31m\nb\\x9b\\u{202e}");
    }

    #[test]
    fn a_shell_reads_the_words_back() {
        let words = ["g++", "-DX=a b", "it's", "", "$(x)", "`y`", "a\nb", "*", "~", "#"];
        assert_eq!(shlex::split(&shell_line(words)).unwrap(), words);
    }

    #[test]
    fn only_near_words_are_suggested() {
        assert_eq!(closest("gcc12", ["gcc-11", "gcc-12"]), Some("gcc-12"));
        assert_eq!(closest("icc", ["clang", "rocm"]), None);
    }
}
