//! Follows a declaration from the preprocessed text back to the bytes of its file.

use std::{collections::BTreeSet, ops::Range};

use super::{
    Expanded,
    head::Head,
    scopes::Found,
    tokens::{BYTE_ORDER_MARK, Lexer, Token},
};
use crate::{
    model::Location,
    vary::declaration::{Declaration, Piece, Refusal, Role, Site, Word},
};

/// Only a macro puts so many tokens on one line.
const LONGEST_LINE: usize = 2000;
/// How far a declaration may start after the place where it is first looked for.
const SLACK: usize = 200;

/// The compiler gives these their values, and lists no definition.
const COMPUTED: [&str; 5] = [
    "__LINE__",
    "__COUNTER__",
    "__FILE__",
    "__DATE__",
    "__TIME__",
];

/// A file as its author wrote it.
pub struct SourceText<'a> {
    bytes: &'a [u8],
    /// Without the directives.
    tokens: Vec<Token<'a>>,
    /// The lines of `#if`, `#else` and their kin.
    branches: Vec<u32>,
}

impl<'a> SourceText<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let (mut tokens, mut branches) = (Vec::new(), Vec::new());
        let mut place_in_directive = None;
        for token in Lexer::new(bytes) {
            if token.leads {
                place_in_directive = token.starts_directive().then_some(0);
            }
            let Some(place) = &mut place_in_directive else {
                tokens.push(token);
                continue;
            };
            if *place == 1 && starts_a_branch(&token.text) {
                branches.push(token.line);
            }
            *place += 1;
        }
        Self {
            bytes,
            tokens,
            branches,
        }
    }

    /// The lines between two such directives are compiled together or not at all.
    fn branch_of(&self, line: u32) -> usize {
        self.branches.partition_point(|branch| *branch < line)
    }
}

fn starts_a_branch(directive: &str) -> bool {
    directive.starts_with("if") || directive.starts_with("el") || directive == "endif"
}

pub struct Follower<'u, 'a> {
    pub unit: &'u Expanded<'a>,
    pub text: &'u SourceText<'a>,
}

/// A token of the source, or a macro's call, and what the preprocessor makes of it.
struct Expansion<'a> {
    first: Token<'a>,
    end: usize,
    output: Vec<Token<'a>>,
}

/// An expansion, and a token of its output.
type Origin = (usize, usize);

impl Expansion<'_> {
    fn is_macro(&self) -> bool {
        match &self.output[..] {
            [only] => only.text != self.first.text || self.end != self.first.end,
            _ => true,
        }
    }
}

impl<'a> Follower<'_, 'a> {
    pub fn declaration(&self, found: Found, file: &str) -> Declaration {
        let Found { head, .. } = &found;
        let Expanded { tokens, files, .. } = self.unit;
        let site = self.site(head);
        let line = site
            .as_ref()
            .map_or(tokens[head.name.last].line, |it| it.line);
        let line_of = |at: usize| {
            let is_here = files.get(at) == files.get(head.name.last);
            if is_here { tokens[at].line } else { line }
        };
        let mut spelt_name = None;
        if let Some(word) = site.as_ref().ok().and_then(|it| it.name_macro.as_ref()) {
            let scope = found.short_name.rfind("::").map_or(0, |at| at + 2);
            spelt_name = Some(format!("{}{word}", &found.short_name[..scope]));
        }
        Declaration {
            at: Location {
                file: file.into(),
                line,
            },
            lines: (
                line_of(head.start).min(line),
                line_of(head.end - 1).max(line),
            ),
            is_definition: head.is_definition,
            specifiers: head.specifiers,
            site,
            spelt_name,
            name: found.name,
            short_name: found.short_name,
            signature: found.signature,
            kind: found.kind,
        }
    }

    fn site(&self, head: &Head) -> Result<Site, Refusal> {
        let last_role = head.roles.iter().map(|(at, _)| *at).max();
        let span = head.first..last_role.unwrap_or(0).max(head.parameters) + 1;
        let (expansions, origins) = self.align(span.clone())?;
        let origin = |at: usize| origins[at - span.start];

        let named_by = &expansions[origin(head.name.last).0];
        if origin(head.name.last).0 == origin(head.parameters).0 {
            return Err(Refusal::MadeByMacro(named_by.first.text.to_string()));
        }
        if head.is_shared {
            return Err(Refusal::Shared);
        }
        let mut pieces: Vec<Piece> = expansions.iter().map(|it| self.piece(it)).collect();
        for &(at, role) in &head.roles {
            let (piece, word) = origin(at);
            pieces[piece].words[word].role = role;
        }
        let (piece, word) = origin(head.insert);
        pieces[piece].insert = Some(word);

        // A macro that gives nothing here may hold a specifier in another unit.
        let before = pieces[..origin(span.start).0].iter().rev();
        let first = origin(span.start).0 - before.take_while(|it| it.words.is_empty()).count();
        pieces.truncate(origin(span.end - 1).0 + 1);
        pieces.drain(..first);
        pieces.retain(|it| it.is_macro || it.insert.is_some() || it.words[0].role != Role::Kept);
        let is_renamed = named_by.is_macro() && named_by.end == named_by.first.end;
        Ok(Site {
            offset: named_by.first.start,
            line: named_by.first.line,
            name_macro: is_renamed.then(|| named_by.first.text.to_string()),
            pieces,
        })
    }

    fn piece(&self, expansion: &Expansion) -> Piece {
        let (start, bytes) = (expansion.first.start, self.text.bytes);
        let after = bytes[expansion.end..].iter();
        let blanks = after
            .take_while(|byte| matches!(byte, b' ' | b'\t'))
            .count();
        let words = expansion.output.iter().map(|token| Word {
            text: token.text.to_string(),
            is_spaced: token.is_spaced,
            role: Role::Kept,
        });
        Piece {
            offset: start,
            length: expansion.end - start,
            blanks,
            line_breaks: memchr::memchr_iter(b'\n', &bytes[start..expansion.end]).count(),
            follows_blank: start == 0
                || &bytes[..start] == BYTE_ORDER_MARK
                || bytes[start - 1].is_ascii_whitespace(),
            is_macro: expansion.is_macro(),
            words: words.collect(),
            insert: None,
        }
    }

    /// Expands the source from the line on which `span` starts, and finds where each token of it comes from.
    fn align(&self, span: Range<usize>) -> Result<(Vec<Expansion<'a>>, Vec<Origin>), Refusal> {
        let Expanded { tokens, files, .. } = self.unit;
        let (file, line) = (files[span.start], tokens[span.start].line);
        if files[span.clone()].iter().any(|other| *other != file) {
            return Err(Refusal::NotFollowed);
        }
        let earlier = (0..span.start).rev().take(LONGEST_LINE);
        let on_its_line = earlier
            .take_while(|at| files[*at] == file && tokens[*at].line == line)
            .count();
        if on_its_line == LONGEST_LINE {
            return Err(Refusal::NotFollowed);
        }
        let wanted = &tokens[span.clone()];
        let mut source = &self.text.tokens[self.text.tokens.partition_point(|it| it.line < line)..];
        let leader = source.first().filter(|token| token.line == line);
        let leader = leader.ok_or(Refusal::NotFollowed)?;

        // The same words may stand on the line before, as in `int f(int); int f(long);`.
        let starts = span.start - on_its_line..span.start;
        let texts = |at: usize| tokens[at..].iter().map(|token| &*token.text);
        let mut repeats = starts.filter(|at| spells(texts(*at), wanted)).count();

        let taken: BTreeSet<usize> = wanted
            .iter()
            .map(|it| self.text.branch_of(it.line))
            .collect();
        let (mut expansions, mut origins) = (Vec::new(), Vec::new());
        let mut tried = 0;
        while tried <= on_its_line + SLACK {
            if let Some(window) = origins.get(tried..tried + wanted.len()) {
                if spells(window.iter().map(|at| text_at(&expansions, *at)), wanted) {
                    if repeats == 0 {
                        return Ok((expansions, window.to_vec()));
                    }
                    repeats -= 1;
                }
                tried += 1;
                continue;
            }
            let Some(expansion) = self.expand_next(&mut source, &taken, wanted[0].start) else {
                break;
            };
            expansions.push(expansion);
            add_origins(&expansions, &mut origins);
        }
        if self.unit.macros.is_defined(&leader.text, wanted[0].start) && on_its_line > 0 {
            return Err(Refusal::MadeByMacro(leader.text.to_string()));
        }
        Err(Refusal::NotFollowed)
    }

    /// Passes over the branches that are not `taken`. `at` is the place in the preprocessed text.
    fn expand_next(
        &self,
        source: &mut &[Token<'a>],
        taken: &BTreeSet<usize>,
        at: usize,
    ) -> Option<Expansion<'a>> {
        let branch = self.text.branch_of(source.first()?.line);
        let next_taken = *taken.range(branch..).next()?;
        if next_taken > branch {
            *source =
                &source[source.partition_point(|it| self.text.branch_of(it.line) < next_taken)..];
        }
        let before = *source;
        let output = self.unit.macros.expand_next(source, at)?;
        Some(Expansion {
            first: before[0].clone(),
            end: before[before.len() - source.len() - 1].end,
            output,
        })
    }
}

fn text_at<'e>(expansions: &'e [Expansion], (expansion, token): Origin) -> &'e str {
    &expansions[expansion].output[token].text
}

/// Adds those of the last expansion. `_Pragma("…")` leaves no token in the compiler's output.
fn add_origins(expansions: &[Expansion], origins: &mut Vec<Origin>) {
    let last = expansions.len() - 1;
    for token in 0..expansions[last].output.len() {
        origins.push((last, token));
        if let Some(start) = origins.len().checked_sub(4)
            && text_at(expansions, origins[start]) == "_Pragma"
        {
            origins.truncate(start);
        }
    }
}

/// Whether `texts` start with the `wanted` tokens.
fn spells<'t>(mut texts: impl Iterator<Item = &'t str>, wanted: &[Token]) -> bool {
    wanted.iter().all(|token| {
        texts
            .next()
            .is_some_and(|text| text == token.text || COMPUTED.contains(&text))
    })
}
