//! C and C++ text into tokens, each with its place in the bytes.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memmem};

use crate::binary::names;

/// `>>` is not among them, since it may close two lists of template arguments.
const JOINED: [&str; 12] = [
    "<=>", "...", "::", "->", "##", "<<", "<=", ">=", "==", "!=", "&&", "||",
];

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

const RAW_PREFIXES: [&[u8]; 5] = [b"R", b"LR", b"uR", b"UR", b"u8R"];
const PREFIXES: [&[u8]; 4] = [b"L", b"u", b"U", b"u8"];
const LONGEST_DELIMITER: usize = 16;

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub text: Cow<'a, str>,
    pub start: usize,
    pub end: usize,
    pub line: u32,
    /// Whether white space or a comment stands before it.
    pub is_spaced: bool,
    /// Whether it is the first of its line, which a backslash or a comment may carry on.
    pub leads: bool,
}

impl Token<'_> {
    pub fn starts_directive(&self) -> bool {
        self.leads && self.text == "#"
    }
}

/// Whether a token is a name or a keyword.
pub fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| names::is_identifier(c) && !c.is_ascii_digit())
        && !text.ends_with(['"', '\''])
}

pub struct Lexer<'a> {
    bytes: &'a [u8],
    at: usize,
    pub line: u32,
    leads: bool,
}

fn is_of_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

impl<'a> Lexer<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let text = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
        Self {
            bytes,
            at: bytes.len() - text.len(),
            line: 1,
            leads: true,
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    pub fn rest_of_line(&mut self) -> &'a [u8] {
        let rest = self.rest();
        let length = memchr(b'\n', rest).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    /// Goes on to the next line that starts with `#`. The lines on the way are not counted.
    pub fn skip_to_directive(&mut self) {
        let rest = self.rest();
        self.at += memmem::find(rest, b"\n#").unwrap_or(rest.len());
    }

    fn advance(&mut self, length: usize) {
        let lines = memchr_iter(b'\n', &self.rest()[..length]).count();
        self.line = self.line.saturating_add(lines as u32);
        self.at += length;
    }

    fn skip_space(&mut self) {
        loop {
            let rest = self.rest();
            match rest {
                [b' ' | b'\t' | b'\r' | 0x0b | 0x0c, ..] => self.at += 1,
                [b'\n', ..] => {
                    self.leads = true;
                    self.advance(1);
                }
                [b'\\', b'\n', ..] => self.advance(2),
                [b'\\', b'\r', b'\n', ..] => self.advance(3),
                [b'/', b'*', ..] => self.advance(length_through(rest, 2, b"*/")),
                [b'/', b'/', ..] => self.advance(line_comment_length(rest)),
                _ => return,
            }
        }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let before = self.at;
        self.skip_space();
        let rest = self.rest();
        let bytes = &rest[..token_length(rest)?];
        let token = Token {
            text: with_plain_letters(String::from_utf8_lossy(bytes)),
            start: self.at,
            end: self.at + bytes.len(),
            line: self.line,
            is_spaced: self.at > before,
            leads: self.leads,
        };
        self.leads = false;
        self.advance(bytes.len());
        Some(token)
    }
}

/// gcc's preprocessor spells the `é` in a name as `\U000000e9`.
fn with_plain_letters(text: Cow<'_, str>) -> Cow<'_, str> {
    if !text.contains('\\') || text.ends_with(['"', '\'']) {
        return text;
    }
    let mut parts = text.split("\\U");
    let mut plain = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let (digits, rest) = part.split_at_checked(8).unwrap_or(("", part));
        plain.extend(
            u32::from_str_radix(digits, 16)
                .ok()
                .and_then(char::from_u32),
        );
        plain += rest;
    }
    plain.into()
}

fn token_length(text: &[u8]) -> Option<usize> {
    Some(match text {
        [] => return None,
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number_length(text),
        [b'"' | b'\'', ..] => literal_length(text),
        [b'\\', b'U', ..] => word_length(text),
        [first, ..] if is_of_word(*first) => {
            let (word, after) = text.split_at(word_length(text));
            match after.first() {
                Some(b'"') if RAW_PREFIXES.contains(&word) => word.len() + raw_length(after),
                Some(b'"' | b'\'') if PREFIXES.contains(&word) => {
                    word.len() + literal_length(after)
                }
                _ => word.len(),
            }
        }
        [b'(' | b')' | b',' | b';' | b'{' | b'}', ..] => 1,
        _ => {
            let joined = JOINED.iter().find(|it| text.starts_with(it.as_bytes()));
            joined.map_or(1, |it| it.len())
        }
    })
}

fn word_length(text: &[u8]) -> usize {
    let mut length = 0;
    while length < text.len() && (is_of_word(text[length]) || text[length..].starts_with(b"\\U")) {
        length += 1;
    }
    length
}

fn number_length(text: &[u8]) -> usize {
    let mut length = 1;
    loop {
        match &text[length - 1..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] | [_, b'.', ..] => length += 1,
            [_, b'\'', next, ..] if is_of_word(*next) => length += 2,
            [_, next, ..] if is_of_word(*next) => length += 1,
            _ => return length,
        }
    }
}

/// One that is not closed ends with its line, as the apostrophe in an `#error` does.
fn literal_length(text: &[u8]) -> usize {
    let mut length = 1;
    loop {
        match &text[length..] {
            [] | [b'\n', ..] => return length,
            [b'\\', b'\r', b'\n', ..] => length += 3,
            [b'\\', _, ..] => length += 2,
            [byte, ..] if *byte == text[0] => return length + 1,
            _ => length += 1,
        }
    }
}

fn raw_length(text: &[u8]) -> usize {
    let after_quote = text[1..].iter().take(LONGEST_DELIMITER);
    let mut end = vec![b')'];
    end.extend(after_quote.take_while(|byte| **byte != b'('));
    end.push(b'"');
    length_through(text, 1, &end)
}

/// Up to and with the first `end` after the `skipped` bytes, or all of `text`.
fn length_through(text: &[u8], skipped: usize, end: &[u8]) -> usize {
    memmem::find(&text[skipped..], end).map_or(text.len(), |at| skipped + at + end.len())
}

fn line_comment_length(text: &[u8]) -> usize {
    let is_spliced = |end: &usize| matches!(&text[..*end], [.., b'\\'] | [.., b'\\', b'\r']);
    let mut ends = memchr_iter(b'\n', text);
    ends.find(|end| !is_spliced(end)).unwrap_or(text.len())
}
