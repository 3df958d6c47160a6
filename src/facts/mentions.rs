//! What each word of a source file looks like, told from the words around it.

use std::collections::BTreeMap;

use crate::binary::names;

#[derive(Debug)]
pub struct Mention {
    pub line: u32,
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

type Token<'a> = (&'a str, u32);

/// How many tokens are looked at for one word, so that no text takes quadratic time.
const REACH: usize = 64;

/// Words and single punctuation marks, each with its line.
fn tokens(code: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for (line, mut rest) in (1..).zip(code.lines()) {
        while let Some(first) = rest.trim_start().chars().next() {
            rest = rest.trim_start();
            let word = rest
                .find(|c| !names::is_identifier(c))
                .unwrap_or(rest.len());
            let (token, after) = rest.split_at(word.max(first.len_utf8()));
            tokens.push((token, line));
            rest = after;
        }
    }
    tokens
}

pub fn mentions(code: &str) -> Vec<(&str, Mention)> {
    let tokens = tokens(code);
    let text = |index: usize| tokens.get(index).map_or("", |(token, _)| token);
    let mut closing = BTreeMap::new();
    let mut open = Vec::new();
    for (index, (token, _)) in tokens.iter().enumerate() {
        match *token {
            "(" => open.push(index),
            ")" => closing.extend(open.pop().map(|start| (start, index))),
            _ => {}
        }
    }
    let mut found = Vec::new();
    // For each open brace, whether it holds statements rather than declarations, and its class or namespace.
    let mut braces: Vec<(bool, Option<&str>)> = Vec::new();
    let (mut statement, mut parentheses) = (0, 0_usize);
    let [
        mut is_extern,
        mut is_namespace,
        mut has_parameters,
        mut has_value,
    ] = [false; 4];
    for (index, &(token, line)) in tokens.iter().enumerate() {
        let (in_body, scope) = braces.last().copied().unwrap_or_default();
        match token {
            "{" => {
                let inner = scope_opened_by(&tokens[statement..index]).or(scope);
                braces.push((in_body || has_parameters || has_value, inner));
            }
            "}" => drop(braces.pop()),
            "(" => parentheses += 1,
            ")" => (has_parameters, parentheses) = (true, parentheses.saturating_sub(1)),
            "=" => has_value = true,
            "extern" => is_extern = true,
            "namespace" => is_namespace = true,
            _ => {}
        }
        if matches!(token, "{" | "}" | ";") {
            [is_extern, is_namespace, has_parameters, has_value] = [false; 4];
            (statement, parentheses) = (index + 1, 0);
        }
        if !is_word(token) {
            continue;
        }
        // An operator's marks or a specialisation's arguments may come before the parameters.
        let reach = if token == "operator" || text(index + 1) == "<" {
            8
        } else {
            1
        };
        let parameters = closing
            .range(index + 1..=index + reach)
            .next()
            .map(|(_, end)| *end);
        let after = parameters.and_then(|end| {
            (end + 1..end + 12)
                .map(text)
                .find(|next| matches!(*next, "{" | ":" | ";" | "," | ")"))
        });
        let shape = match after {
            _ if is_namespace => Shape::Namespace,
            _ if in_body => Shape::Use,
            Some("{" | ":") => Shape::Function,
            _ if has_value => Shape::Use,
            None if !is_extern && matches!(text(index + 1), "=" | ";" | "[" | "{" | "," | "<") => {
                Shape::Variable
            }
            _ => Shape::Other,
        };
        let before = &tokens[statement..index];
        let is_declared = follows_type(before) && !is_extern && text(index + 1) != "(";
        let is_friend = || before.iter().take(REACH).any(|(word, _)| *word == "friend");
        let owner = match (qualifier(before), scope) {
            (Some(name), _) => Owner::Named(name.into()),
            _ if is_declared && (in_body || parentheses > 0) => Owner::Function,
            _ if shape == Shape::Variable && parentheses > 0 => Owner::Function,
            (_, Some(name)) if shape != Shape::Use && !is_friend() => Owner::Around(name.into()),
            _ => Owner::Unsaid,
        };
        found.push((token, Mention { line, shape, owner }));
    }
    found
}

fn is_word(token: &str) -> bool {
    token.starts_with(names::is_identifier)
}

/// The words and marks from the last to the first, without what stands in angle brackets.
fn backwards<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = &'a str> {
    let mut depth = 0_usize;
    tokens
        .iter()
        .rev()
        .take(REACH)
        .map(|(token, _)| *token)
        .filter(move |token| {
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
    backwards(rest)
        .next()
        .filter(|token| is_word(token) && !leads_expression(token))
}

/// The name in the head of a class or a namespace.
fn scope_opened_by<'a>(head: &[Token<'a>]) -> Option<&'a str> {
    let mut words: Vec<&str> = backwards(head).collect();
    words.reverse();
    let keyword = words
        .iter()
        .rposition(|word| matches!(*word, "class" | "struct" | "union" | "namespace"))?;
    let head = &words[keyword + 1..];
    // A lone colon starts the base classes.
    let name = head
        .chunk_by(|a, b| a == b)
        .take_while(|run| *run != [":"])
        .flatten();
    name.filter(|word| **word != "final")
        .last()
        .copied()
        .filter(|word| is_word(word))
}

/// Whether the next word would be the name in a declaration. After `*` or `&` it may be an operand too.
fn follows_type(before: &[Token]) -> bool {
    let is_type = |token: &str| is_word(token) && !leads_expression(token);
    match before {
        [.., (last, _)] if is_word(last) => is_type(last),
        [(first, _), ("*" | "&", _)] => is_type(first),
        [
            ..,
            ("const" | "auto" | "char" | "int" | "void", _),
            ("*" | "&", _),
        ] => true,
        _ => false,
    }
}

fn leads_expression(word: &str) -> bool {
    matches!(
        word,
        "return" | "else" | "do" | "case" | "throw" | "new" | "delete" | "sizeof"
    ) || matches!(
        word,
        "and" | "or" | "not" | "co_return" | "co_yield" | "co_await"
    )
}
