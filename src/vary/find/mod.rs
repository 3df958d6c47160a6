//! The functions that one unit declares, from its preprocessed text.

mod code;
mod head;
mod macros;
mod name;
mod scopes;
mod signature;
mod site;
mod tokens;

use std::collections::HashMap;

use self::{
    code::Code,
    macros::Macros,
    site::{Follower, SourceText},
    tokens::Token,
};
pub(super) use self::{signature::of_text as signature_of_text, tokens::Lexer};
use super::declaration::Declaration;
use crate::model::Blob;

/// A file of the user's own.
pub struct Source {
    /// As reports and edits name it.
    pub name: String,
    pub text: Blob,
}

/// The part of a preprocessed unit that the user's own files gave.
#[derive(Default)]
struct Expanded<'a> {
    tokens: Vec<Token<'a>>,
    /// For each token, the place of its file among the `sources`.
    files: Vec<usize>,
    sources: Vec<Source>,
    macros: Macros<'a>,
}

/// `expanded` is the output of `-E -dD`. `open` takes a path as the compiler spells it, and gives `None`
/// for a file that is not the user's own. Functions of local classes and lambdas are not looked for.
pub fn declarations(
    expanded: &[u8],
    is_c: bool,
    open: &dyn Fn(&str) -> Option<Source>,
) -> Vec<Declaration> {
    let unit = Expanded::read(expanded, open);
    let code = Code::new(&unit.tokens, is_c);
    let mut texts = HashMap::new();
    let mut declarations = Vec::new();
    for found in scopes::functions(&code) {
        let file = unit.files[found.head.name.last];
        let source = &unit.sources[file];
        let text = texts
            .entry(file)
            .or_insert_with(|| SourceText::new(source.text.bytes()));
        let follower = Follower { unit: &unit, text };
        declarations.push(follower.declaration(found, &source.name));
    }
    declarations
}

impl<'a> Expanded<'a> {
    fn read(text: &'a [u8], open: &dyn Fn(&str) -> Option<Source>) -> Self {
        let mut unit = Self::default();
        let mut opened: HashMap<String, Option<usize>> = HashMap::new();
        let mut file = None;
        let mut lexer = Lexer::new(text);
        while let Some(token) = lexer.next() {
            if token.starts_directive() {
                let rest = lexer.rest_of_line();
                if let Some(definition) = rest.strip_prefix(b"define ") {
                    unit.macros.define(token.start, definition);
                } else if let Some(name) = rest.strip_prefix(b"undef ") {
                    unit.macros.undefine(token.start, name);
                } else if let Some((line, path)) = marker(rest) {
                    lexer.line = line.saturating_sub(1);
                    file = *opened.entry(path).or_insert_with_key(|path| {
                        unit.sources.push(open(path)?);
                        Some(unit.sources.len() - 1)
                    });
                }
            } else if let Some(file) = file {
                unit.tokens.push(token);
                unit.files.push(file);
            } else {
                lexer.skip_to_directive();
            }
        }
        unit
    }
}

/// Reads what follows the `#` of `# 12 "a.h" 1`, which says where the next line comes from.
fn marker(text: &[u8]) -> Option<(u32, String)> {
    let (number, mut rest) = text.split_at(memchr::memchr(b'"', text)?);
    let line = str::from_utf8(number).ok()?.trim().parse().ok()?;
    let mut path = Vec::new();
    rest = &rest[1..];
    loop {
        let (byte, length) = match rest {
            [] | [b'"', ..] => return Some((line, String::from_utf8_lossy(&path).into())),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), 4)
            }
            [b'\\', byte, ..] => (*byte, 2),
            [byte, ..] => (*byte, 1),
        };
        path.push(byte);
        rest = &rest[length..];
    }
}
