//! What each word of a source file looks like, told from the words around it.

use std::collections::BTreeMap;

use crate::binary::names;

#[derive(Debug)]
pub struct Mention {
    pub line: u32,
    /// For a definition, the line on which it ends.
    pub last_line: u32,
    pub shape: Shape,
    pub owner: Owner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Followed by parameters and a body.
    Function,
    /// Outside any function, after a type, and not `extern`.
    Variable,
    Use,
    Namespace,
    Other,
}

/// Whose name a word is, as far as the text says.
#[derive(Debug, PartialEq, Eq)]
pub enum Owner {
    /// It is written after this class or namespace and `::`.
    Named(Box<str>),
    /// It is declared inside this class or namespace.
    Around(Box<str>),
    /// It is declared as a parameter or a local variable.
    Function,
    Unsaid,
}

pub(super) type Token<'a> = (&'a str, u32);

/// How many tokens are looked at for one word, so that no text takes quadratic time.
const REACH: usize = 64;
/// How far after its word a function's parameters may start, and how far after them its body.
const NAME_REACH: usize = 8;
const QUALIFIER_REACH: usize = 11;

/// Words and single punctuation marks, each with its line.
pub(super) fn tokens(code: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for (line, text) in (1..).zip(code.lines()) {
        let mut rest = text.trim_start();
        while let Some(first) = rest.chars().next() {
            let word = rest
                .find(|c| !names::is_identifier(c))
                .unwrap_or(rest.len());
            let (token, after) = rest.split_at(word.max(first.len_utf8()));
            tokens.push((token, line));
            rest = after.trim_start();
        }
    }
    tokens
}

pub fn mentions(code: &str) -> Vec<(&str, Mention)> {
    let tokens = tokens(code);
    let mut reader = Reader {
        tokens: &tokens,
        closing: closing_parentheses(&tokens),
        braces: Vec::new(),
        statement: Statement::default(),
    };
    let mut found: Vec<(&str, Mention)> = Vec::new();
    let mut ended = 0;
    for (index, &(token, line)) in tokens.iter().enumerate() {
        reader.pass(index);
        if reader.ends_declaration(index) {
            for (_, mention) in &mut found[ended..] {
                mention.last_line = line;
            }
            ended = found.len();
        }
        if is_word(token) {
            let shape = reader.shape(index);
            let owner = reader.owner(index, shape);
            found.push((
                token,
                Mention {
                    line,
                    last_line: line,
                    shape,
                    owner,
                },
            ));
        }
    }
    found
}

/// For each `(` that is closed, the place of its `)`.
fn closing_parentheses(tokens: &[Token]) -> BTreeMap<usize, usize> {
    let mut closing = BTreeMap::new();
    let mut open = Vec::new();
    for (index, (token, _)) in tokens.iter().enumerate() {
        if *token == "(" {
            open.push(index);
        } else if *token == ")"
            && let Some(start) = open.pop()
        {
            closing.insert(start, index);
        }
    }
    closing
}

/// What a pair of braces holds.
#[derive(Clone, Copy, Default)]
struct Block<'a> {
    /// Statements or a value, rather than declarations.
    is_body: bool,
    /// The innermost class or namespace.
    scope: Option<&'a str>,
}

/// What has been seen since the last brace or semicolon.
#[derive(Default)]
struct Statement {
    start: usize,
    open_parentheses: usize,
    is_extern: bool,
    is_namespace: bool,
    has_parameters: bool,
    has_value: bool,
}

struct Reader<'t, 'a> {
    tokens: &'t [Token<'a>],
    closing: BTreeMap<usize, usize>,
    braces: Vec<Block<'a>>,
    statement: Statement,
}

impl<'a> Reader<'_, 'a> {
    fn text(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |(token, _)| token)
    }

    fn block(&self) -> Block<'a> {
        self.braces.last().copied().unwrap_or_default()
    }

    /// Takes note of what a token means for those after it.
    fn pass(&mut self, index: usize) {
        let token = self.text(index);
        let statement = &mut self.statement;
        match token {
            "{" => self.open_block(index),
            "}" => {
                self.braces.pop();
            }
            "(" => statement.open_parentheses += 1,
            ")" => {
                statement.has_parameters = true;
                statement.open_parentheses = statement.open_parentheses.saturating_sub(1);
            }
            "=" => statement.has_value = true,
            "extern" => statement.is_extern = true,
            "namespace" => statement.is_namespace = true,
            _ => {}
        }
        if matches!(token, "{" | "}" | ";") {
            self.statement = Statement {
                start: index + 1,
                // The braces that follow an initialiser's are more of these, or the body.
                has_parameters: token == "}" && matches!(self.text(index + 1), "," | "{"),
                ..Statement::default()
            };
        }
    }

    /// A brace in a constructor's initialisers is followed by a comma or by the body.
    fn ends_declaration(&self, index: usize) -> bool {
        let ends = match self.text(index) {
            ";" => true,
            "}" => !matches!(self.text(index + 1), "," | "{"),
            _ => false,
        };
        ends && !self.block().is_body
    }

    fn open_block(&mut self, index: usize) {
        let outer = self.block();
        let head = &self.tokens[self.statement.start..index];
        self.braces.push(Block {
            is_body: outer.is_body || self.statement.has_parameters || self.statement.has_value,
            scope: scope_opened_by(head).or(outer.scope),
        });
    }

    fn shape(&self, index: usize) -> Shape {
        if self.statement.is_namespace {
            return Shape::Namespace;
        }
        if self.block().is_body {
            return Shape::Use;
        }
        let after_parameters = self.mark_after_parameters(index);
        if matches!(after_parameters, Some("{" | ":")) {
            return Shape::Function;
        }
        if self.statement.has_value {
            return Shape::Use;
        }
        if after_parameters.is_some() || self.statement.is_extern {
            return Shape::Other;
        }
        match self.text(index + 1) {
            "=" | ";" | "[" | "{" | "," | "<" => Shape::Variable,
            _ => Shape::Other,
        }
    }

    /// If parameters follow a word, the mark that tells a definition from a declaration or a call.
    fn mark_after_parameters(&self, index: usize) -> Option<&'a str> {
        // An operator's marks or a specialisation's arguments may come before the parameters.
        let has_more_name = self.text(index) == "operator" || self.text(index + 1) == "<";
        let reach = if has_more_name { NAME_REACH } else { 1 };
        let (_, &end) = self.closing.range(index + 1..=index + reach).next()?;
        (end + 1..=end + QUALIFIER_REACH)
            .map(|index| self.text(index))
            .find(|next| matches!(*next, "{" | ":" | ";" | "," | ")"))
    }

    fn owner(&self, index: usize, shape: Shape) -> Owner {
        let before = &self.tokens[self.statement.start..index];
        if let Some(name) = qualifier(before) {
            return Owner::Named(name.into());
        }
        let block = self.block();
        let in_parentheses = self.statement.open_parentheses > 0;
        let declares_variable =
            follows_type(before) && !self.statement.is_extern && self.text(index + 1) != "(";
        if declares_variable && (block.is_body || in_parentheses) {
            return Owner::Function;
        }
        if shape == Shape::Variable && in_parentheses {
            return Owner::Function;
        }
        match block.scope {
            Some(name) if shape != Shape::Use && !declares_friend(before) => {
                Owner::Around(name.into())
            }
            _ => Owner::Unsaid,
        }
    }
}

fn declares_friend(before: &[Token]) -> bool {
    before.iter().take(REACH).any(|(word, _)| *word == "friend")
}

pub(super) fn is_word(token: &str) -> bool {
    token.starts_with(names::is_identifier)
}

/// The words and marks from the last to the first, without what stands in angle brackets.
fn backwards<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = &'a str> {
    let mut depth = 0_usize;
    let nearest = tokens.iter().rev().take(REACH).map(|(token, _)| *token);
    nearest.filter(move |token| {
        let was_outside = depth == 0;
        match *token {
            ">" => depth += 1,
            "<" => depth = depth.saturating_sub(1),
            _ => {}
        }
        was_outside && depth == 0
    })
}

/// `A`, where the tokens end in `A::` or `A<T>::`.
fn qualifier<'a>(before: &[Token<'a>]) -> Option<&'a str> {
    let [rest @ .., (":", _), (":", _)] = before else {
        return None;
    };
    backwards(rest).next().filter(|token| may_name_type(token))
}

/// The name in the head of a class or a namespace.
fn scope_opened_by<'a>(head: &[Token<'a>]) -> Option<&'a str> {
    let mut words: Vec<&str> = backwards(head).collect();
    words.reverse();
    let keyword = words
        .iter()
        .rposition(|word| matches!(*word, "class" | "struct" | "union" | "namespace"))?;
    let mut name = None;
    for run in words[keyword + 1..].chunk_by(|a, b| a == b) {
        match *run {
            // A lone colon starts the base classes.
            [":"] => break,
            ["final", ..] | [] => {}
            [word, ..] => name = Some(word),
        }
    }
    name.filter(|word| is_word(word))
}

/// Whether the next word would be the name in a declaration. After `*` or `&` it may be an operand too.
fn follows_type(before: &[Token]) -> bool {
    match before {
        [.., (last, _)] if is_word(last) => may_name_type(last),
        [(first, _), ("*" | "&", _)] => may_name_type(first),
        [.., (word, _), ("*" | "&", _)] => {
            matches!(*word, "const" | "auto" | "char" | "int" | "void")
        }
        _ => false,
    }
}

fn may_name_type(token: &str) -> bool {
    const BEFORE_AN_EXPRESSION: [&str; 14] = [
        "return",
        "else",
        "do",
        "case",
        "throw",
        "new",
        "delete",
        "sizeof",
        "and",
        "or",
        "not",
        "co_return",
        "co_yield",
        "co_await",
    ];
    is_word(token) && !BEFORE_AN_EXPRESSION.contains(&token)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn every_word_is_mentioned_once_and_in_order(code in "(class |namespace |operator|a|é|[(){}<>:;=*, \n]){0,60}") {
            let words: Vec<&str> = mentions(&code).into_iter().map(|(word, _)| word).collect();
            prop_assert_eq!(words, names::identifiers(&code).collect::<Vec<_>>());
        }
    }
}
