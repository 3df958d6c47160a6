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
    words
        .into_iter()
        .map(|word| shell_word(word.as_ref()).into_owned())
        .collect::<Vec<_>>()
        .join(" ")
}

/// `a`, `a and b`, `a, b and c`.
pub fn and_list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// The first `most` items, and then `3 more` if any are left over.
pub fn shortlist(items: impl IntoIterator<Item = impl Display>, most: usize) -> Vec<String> {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items
        .by_ref()
        .take(most)
        .map(|item| item.to_string())
        .collect();
    let left_over = items.count();
    if left_over > 0 {
        shown.push(format!("{left_over} more"));
    }
    shown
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
        .map(|candidate| {
            (
                strsim::damerau_levenshtein(&word, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(distance, _)| *distance <= (word.len() / 3).max(1))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// C or C++ source with its comments and literals blanked. Every line stays where it was.
pub fn code_only(source: &str) -> String {
    let mut code = String::with_capacity(source.len());
    let mut rest = source;
    while let Some(at) = rest.find(['/', '"', '\'']) {
        code.push_str(&rest[..at]);
        rest = &rest[at..];
        let word = &code[code
            .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_')
            .len()..];
        let through = |end: &str, from: usize| {
            rest[from..]
                .find(end)
                .map_or(rest.len(), |at| from + at + end.len())
        };
        let length = match rest.as_bytes() {
            [b'/', b'*', ..] => through("*/", 2),
            [b'/', b'/', ..] => literal_length(rest, b'\n'),
            [b'"', ..] if matches!(word, "R" | "LR" | "uR" | "UR" | "u8R") => {
                let delimiter: String = rest[1..]
                    .chars()
                    .take(16)
                    .take_while(|c| *c != '(')
                    .collect();
                through(&format!("){delimiter}\""), 1)
            }
            // Inside a number, a quote only groups digits.
            [b'\'', ..] if word.starts_with(|c: char| c.is_ascii_digit()) => 0,
            [quote @ (b'"' | b'\''), ..] => literal_length(rest, *quote),
            _ => 0,
        };
        let (taken, after) = rest.split_at(length.max(1));
        code.extend(
            taken
                .chars()
                .map(|c| if length == 0 || c == '\n' { c } else { ' ' }),
        );
        rest = after;
    }
    code + rest
}

/// Up to and with `end`, or the end of the line. A backslash carries on past either.
fn literal_length(text: &str, end: u8) -> usize {
    let mut escaped = false;
    let closes = |byte: u8| {
        let closes = !escaped && (byte == end || byte == b'\n');
        escaped = if escaped {
            byte == b'\r'
        } else {
            byte == b'\\'
        };
        closes
    };
    text.bytes()
        .skip(1)
        .position(closes)
        .map_or(text.len(), |at| at + 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_become_visible() {
        assert_eq!(
            printable("a\x1b[31m\r\nb\u{9b}\u{202e}"),
            "a\\x1b[31m\nb\\x9b\\u{202e}"
        );
    }

    #[test]
    fn a_shell_reads_the_words_back() {
        let words = [
            "g++", "-DX=a b", "it's", "", "$(x)", "`y`", "a\nb", "*", "~", "#",
        ];
        assert_eq!(shlex::split(&shell_line(words)).unwrap(), words);
    }

    #[test]
    fn comments_and_literals_are_not_code() {
        let source = "a /* x\n */ b // x \\\n x\nc \"x\\\"x\" '\"' 1'000 R\"(x\")\" d/e";
        let code = code_only(source);
        assert_eq!(
            code.split_whitespace().collect::<Vec<_>>(),
            ["a", "b", "c", "1'000", "R", "d/e"]
        );
        assert_eq!(code.lines().count(), source.lines().count());
    }

    #[test]
    fn only_near_words_are_suggested() {
        assert_eq!(closest("gcc12", ["gcc-11", "gcc-12"]), Some("gcc-12"));
        assert_eq!(closest("icc", ["clang", "rocm"]), None);
    }
}
