//! Splits a case's files into lines of classified tokens. All four languages read like C at this depth.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Serialize;

use crate::model::{Blob, FileKind, SPECIFIER_MACRO};

/// Generated sources can be huge, and nobody reads those in a report.
const MOST_LINES: usize = 4000;
const MOST_BYTES: usize = 256 << 10;

/// A class of the style sheet, empty for plain text, and the text.
type Token = (&'static str, String);

#[derive(Serialize)]
pub struct Source<'a> {
    pub path: &'a str,
    lines: Vec<Vec<Token>>,
    /// Why some or all of it is not shown.
    note: Option<String>,
}

/// The words that decide linkage and inlining. They stand out more than other keywords.
const SPECIFIERS: &str = "inline __inline __inline__ static extern always_inline gnu_inline noinline __noinline__ \
    __forceinline__ flatten weak visibility __attribute__ __device__ __host__ __global__ __kernel kernel";

const KEYWORDS: &str = "alignas alignof asm __asm__ auto bool break case catch char class const consteval constexpr \
    constinit concept continue decltype default delete do double else enum explicit false final float for friend \
    goto if int long mutable namespace new noexcept nullptr operator override private protected public register \
    requires restrict return short signed sizeof static_assert static_cast reinterpret_cast struct switch template \
    this thread_local throw true try typedef typename union unsigned using virtual void volatile while \
    __constant__ __shared__ __global __local __private __constant";

static C: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?mx) (?<comment> //.* | /\*(?s:.*?)(?:\*/|\z) )
        | (?<string> "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])+' )
        | (?<directive> ^[\ \t]*\#[\ \t]*(?:include[\ \t]*<[^>\n]*>|[a-z]+) )
        | (?<number> [0-9][0-9A-Za-z_.']* )
        | [A-Za-z_][0-9A-Za-z_]*"#,
    )
});

static TOML: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?mx) (?<comment> \#.* )
        | (?<string> """(?s:.*?)""" | "(?:\\.|[^"\\\n])*" | '[^'\n]*' )
        | (?<directive> ^\[.*\] )"#,
    )
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

impl<'a> Source<'a> {
    pub fn of(path: &'a str, blob: &Blob) -> Self {
        let bytes = blob.bytes();
        let size = bytes.len();
        if bytes.contains(&0) {
            return Self {
                path,
                lines: Vec::new(),
                note: Some(format!("A binary file of {size} bytes.")),
            };
        }
        let text = String::from_utf8_lossy(&bytes[..size.min(MOST_BYTES)]).replace("\r\n", "\n");
        let mut lines = lines(text.strip_suffix('\n').unwrap_or(&text), lexer(path));
        let is_cut = size > MOST_BYTES || lines.len() > MOST_LINES;
        lines.truncate(MOST_LINES);
        Self {
            path,
            lines,
            note: is_cut.then(|| format!("Only the start of these {size} bytes is shown.")),
        }
    }
}

fn lexer(path: &str) -> Option<&'static Regex> {
    if FileKind::in_case(path).is_some_and(FileKind::is_code) {
        return Some(&C);
    }
    path.to_ascii_lowercase().ends_with(".toml").then(|| &*TOML)
}

fn lines(text: &str, lexer: Option<&Regex>) -> Vec<Vec<Token>> {
    let mut lines = vec![Vec::new()];
    let mut done = 0;
    for token in lexer.iter().flat_map(|lexer| lexer.captures_iter(text)) {
        let Some(class) = class_of(&token) else {
            continue;
        };
        let whole = token.get_match();
        append(&mut lines, "", &text[done..whole.start()]);
        append(&mut lines, class, whole.as_str());
        done = whole.end();
    }
    append(&mut lines, "", &text[done..]);
    lines
}

/// Adds text of one class to the last line, and starts a new line at each break in it.
fn append(lines: &mut Vec<Vec<Token>>, class: &'static str, text: &str) {
    for (index, part) in text.split('\n').enumerate() {
        if index > 0 {
            lines.push(Vec::new());
        }
        if !part.is_empty()
            && let Some(line) = lines.last_mut()
        {
            line.push((class, part.to_owned()));
        }
    }
}

/// `None` for an ordinary word.
fn class_of(token: &Captures) -> Option<&'static str> {
    for group in ["comment", "string", "directive", "number"] {
        if token.name(group).is_some() {
            return Some(group);
        }
    }
    let word = token.get_match().as_str();
    for (list, class) in [
        (SPECIFIER_MACRO, "variant"),
        (SPECIFIERS, "specifier"),
        (KEYWORDS, "keyword"),
    ] {
        if list.split(' ').any(|listed| listed == word) {
            return Some(class);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    #[test]
    fn words_in_comments_and_strings_are_not_keywords() {
        let lines = lines("LF_INLINE int f; /* static\nint */ \"inline\" x1", Some(&C));
        let classes = |line: &Vec<Token>| line.iter().map(|token| token.0).collect::<Vec<_>>();
        assert_eq!(
            classes(&lines[0]),
            ["variant", "", "keyword", "", "comment"]
        );
        assert_eq!(classes(&lines[1]), ["comment", "", "string", ""]);
    }

    #[test]
    fn what_is_left_out_is_said() {
        assert!(Source::of("a.o", &Blob::new(*b"\x7fELF\0")).note.is_some());
        let long = Source::of("a.c", &Blob::new("x\n".repeat(MOST_LINES + 1)));
        assert!(long.note.is_some() && long.lines.len() == MOST_LINES);
    }

    proptest! {
        #![proptest_config(Config {
            cases: 200, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default()
        })]

        #[test]
        fn no_text_is_lost_or_moved(text in r#"(int|[/*"'\\#\[\] \n0aé<>]){0,40}"#) {
            for lexer in [Some(&*C), Some(&*TOML), None] {
                let joined = lines(&text, lexer).into_iter().map(|line| line.into_iter().map(|t| t.1).collect());
                prop_assert_eq!(&joined.collect::<Vec<String>>().join("\n"), &text);
            }
        }
    }
}
