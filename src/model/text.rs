//! Small jobs on text: escaping it, quoting it, wording lists and taking paths apart.

mod code;

use std::{borrow::Cow, fmt::Display};

use itertools::Itertools;

pub use self::code::code_only;

/// Replaces what could steer a terminal or reorder a line with a visible escape.
/// Line breaks and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(steers_a_terminal) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if !steers_a_terminal(c) {
            shown.push(c);
        } else if let Ok(byte) = u8::try_from(c) {
            shown.push_str(&format!("\\x{byte:02x}"));
        } else {
            shown.extend(c.escape_unicode());
        }
    }
    shown.into()
}

fn steers_a_terminal(c: char) -> bool {
    match c {
        '\n' | '\t' => false,
        // These change the direction of writing.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        // XML forbids these.
        '\u{fffe}' | '\u{ffff}' => true,
        _ => c.is_control(),
    }
}

/// One word for a POSIX shell.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && word.chars().all(needs_no_quotes) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}

fn needs_no_quotes(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-+=.,/:@%".contains(c)
}

/// A command line that a POSIX shell splits into exactly these words.
pub fn shell_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words
        .into_iter()
        .map(|word| shell_word(word.as_ref()).into_owned())
        .join(" ")
}

/// `a`, `a and b`, `a, b and c`.
pub fn and_list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match &items[..] {
        [] => String::new(),
        [only] => only.clone(),
        [first @ .., last] => format!("{} and {last}", first.join(", ")),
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

/// A [`shortlist`] for items that each have a line, so that the last one reads `and 3 more`.
pub fn shortlist_lines(items: impl IntoIterator<Item = impl Display>, most: usize) -> Vec<String> {
    let mut lines = shortlist(items, most);
    if let Some(left_over) = lines.get_mut(most) {
        left_over.insert_str(0, "and ");
    }
    lines
}

/// `1 cell`, `2 cells`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// The candidate that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let (distance, nearest) = candidates
        .into_iter()
        .map(|candidate| {
            (
                strsim::damerau_levenshtein(&word, &candidate.to_lowercase()),
                candidate,
            )
        })
        .min_by_key(|(distance, _)| *distance)?;
    let most_slips = (word.len() / 3).max(1);
    (distance <= most_slips).then_some(nearest)
}

/// The last part of a path. A source may spell the slashes backwards.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// The same, but of `archive(member)` the member's.
pub fn member_name(path: &str) -> &str {
    let in_archive = path
        .strip_suffix(')')
        .and_then(|rest| rest.rsplit_once('('));
    file_name(in_archive.map_or(path, |(_, member)| member))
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
    fn a_short_list_says_what_it_leaves_out() {
        assert_eq!(and_list(shortlist(1..=5, 2)), "1, 2 and 3 more");
        assert_eq!(shortlist_lines(1..=5, 2), ["1", "2", "and 3 more"]);
        assert_eq!(shortlist_lines(1..=2, 2), ["1", "2"]);
    }

    #[test]
    fn only_a_closing_bracket_makes_a_member() {
        assert_eq!(member_name("lib/libx.a(sub/a.o)"), "a.o");
        assert_eq!(member_name("src/copy(1).o"), "copy(1).o");
    }

    #[test]
    fn only_near_words_are_suggested() {
        assert_eq!(closest("gcc12", ["gcc-11", "gcc-12"]), Some("gcc-12"));
        assert_eq!(closest("icc", ["clang", "rocm"]), None);
    }
}
