//! The macros of a unit, and what one call of them gives.
//!
//! The compiler's own output says what a declaration is. This only tells which part of the source each
//! of its tokens came from, and is believed only where the two agree.

use std::collections::{HashMap, VecDeque};

use super::tokens::{Lexer, Token, is_word};

const VARIADIC: &str = "__VA_ARGS__";
/// No macro before a function's name comes near these.
const MOST_TOKENS: usize = 20_000;
const DEEPEST: usize = 64;

/// By name, each change with its place in the preprocessed text: what follows the name, or `None` for `#undef`.
#[derive(Default)]
pub struct Macros<'a>(HashMap<&'a [u8], Vec<Change<'a>>>);

type Change<'a> = (usize, Option<&'a [u8]>);

struct Definition<'a> {
    /// `None` for a macro that takes no parentheses.
    parameters: Option<Vec<String>>,
    is_variadic: bool,
    body: Vec<Token<'a>>,
}

/// A token, with the macros that gave it and so may not expand it again.
#[derive(Clone)]
struct Pending<'a> {
    token: Token<'a>,
    hidden: Vec<String>,
}

impl<'a> Macros<'a> {
    /// `text` is what follows `#define `.
    pub fn define(&mut self, at: usize, text: &'a [u8]) {
        let length = text.iter().take_while(|byte| !b" (".contains(byte)).count();
        let (name, rest) = text.split_at(length);
        self.0.entry(name).or_default().push((at, Some(rest)));
    }

    pub fn undefine(&mut self, at: usize, name: &'a [u8]) {
        let changes = self.0.entry(name.trim_ascii());
        changes.or_default().push((at, None));
    }

    pub fn is_defined(&self, name: &str, at: usize) -> bool {
        self.definition(name, at).is_some()
    }

    fn definition(&self, name: &str, at: usize) -> Option<Definition<'a>> {
        let changes = self.0.get(name.as_bytes())?;
        let last = changes.partition_point(|(place, _)| *place < at);
        Some(Definition::parse(changes[last.checked_sub(1)?].1?))
    }

    /// Takes one token from `source`, with the arguments if it calls a macro, and gives what the compiler
    /// sees of them at the place `at`. `None` for a call that does not end, or is too large.
    pub fn expand_next(&self, source: &mut &[Token<'a>], at: usize) -> Option<Vec<Token<'a>>> {
        let mut expansion = Expansion {
            macros: self,
            at,
            tokens_left: MOST_TOKENS,
        };
        let first = VecDeque::from([next(&mut VecDeque::new(), source)?]);
        let done = expansion.rescan(first, source, 0)?;
        Some(done.into_iter().map(|pending| pending.token).collect())
    }
}

impl<'a> Definition<'a> {
    fn parse(text: &'a [u8]) -> Self {
        let mut tokens = Lexer::new(text);
        let (mut parameters, mut is_variadic) = (None, false);
        if text.starts_with(b"(") {
            let (mut names, mut follows_name) = (Vec::new(), false);
            for token in tokens.by_ref().take_while(|token| token.text != ")") {
                is_variadic = token.text == "...";
                if is_variadic && !follows_name {
                    names.push(VARIADIC.into());
                }
                follows_name = is_word(&token.text);
                if follows_name {
                    names.push(token.text.into());
                }
            }
            parameters = Some(names);
        }
        Self {
            parameters,
            is_variadic,
            body: tokens.collect(),
        }
    }

    fn parameter(&self, token: &Token) -> Option<usize> {
        let mut names = self.parameters.iter().flatten();
        names.position(|name| *name == token.text)
    }

    /// The body with each `__VA_OPT__(…)` kept or dropped.
    fn body_for(&self, has_more_arguments: bool) -> Vec<&Token<'a>> {
        let (mut body, mut tokens) = (Vec::new(), self.body.iter());
        while let Some(token) = tokens.next() {
            if token.text != "__VA_OPT__" {
                body.push(token);
                continue;
            }
            let mut depth = 0;
            let group = tokens.by_ref().take_while(|token| {
                depth += nesting(token);
                depth > 0
            });
            body.extend(group.skip(1).filter(|_| has_more_arguments));
        }
        body
    }
}

fn nesting(token: &Token) -> i64 {
    i64::from(token.text == "(") - i64::from(token.text == ")")
}

fn next<'a>(queue: &mut VecDeque<Pending<'a>>, source: &mut &[Token<'a>]) -> Option<Pending<'a>> {
    queue
        .pop_front()
        .or_else(|| source.split_off_first().map(Pending::new))
}

impl<'a> Pending<'a> {
    fn new(token: &Token<'a>) -> Self {
        Self {
            token: token.clone(),
            hidden: Vec::new(),
        }
    }

    fn hide(&mut self, name: &str) {
        if !self.hidden.iter().any(|known| known == name) {
            self.hidden.push(name.into());
        }
    }
}

struct Expansion<'m, 'a> {
    macros: &'m Macros<'a>,
    at: usize,
    tokens_left: usize,
}

impl<'a> Expansion<'_, 'a> {
    fn rescan(
        &mut self,
        mut queue: VecDeque<Pending<'a>>,
        source: &mut &[Token<'a>],
        depth: usize,
    ) -> Option<Vec<Pending<'a>>> {
        let mut done = Vec::new();
        while let Some(pending) = queue.pop_front() {
            let following = queue.front().map(|it| &it.token).or(source.first());
            let Some(definition) = self.called_by(&pending, following) else {
                done.push(pending);
                continue;
            };
            if depth + pending.hidden.len() > DEEPEST {
                return None;
            }
            let arguments = self.arguments(&definition, &mut queue, source)?;
            let mut replacement = self.substitute(&definition, &arguments, depth)?;
            if let Some(first) = replacement.first_mut() {
                first.token.is_spaced = pending.token.is_spaced;
            }
            for mut given in replacement.into_iter().rev() {
                for name in &pending.hidden {
                    given.hide(name);
                }
                given.hide(&pending.token.text);
                queue.push_front(given);
            }
        }
        Some(done)
    }

    fn called_by(&self, name: &Pending, following: Option<&Token>) -> Option<Definition<'a>> {
        if name.hidden.iter().any(|hidden| *hidden == name.token.text) {
            return None;
        }
        let definition = self.macros.definition(&name.token.text, self.at)?;
        let has_arguments = following.is_some_and(|token| token.text == "(");
        (definition.parameters.is_none() || has_arguments).then_some(definition)
    }

    fn spend(&mut self, tokens: usize) -> Option<()> {
        self.tokens_left = self.tokens_left.checked_sub(tokens)?;
        Some(())
    }

    fn arguments(
        &mut self,
        definition: &Definition,
        queue: &mut VecDeque<Pending<'a>>,
        source: &mut &[Token<'a>],
    ) -> Option<Vec<Vec<Pending<'a>>>> {
        let Some(parameters) = &definition.parameters else {
            return Some(Vec::new());
        };
        next(queue, source);
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 1);
        loop {
            self.spend(1)?;
            let pending = next(queue, source)?;
            depth += nesting(&pending.token);
            let takes_the_rest = definition.is_variadic && arguments.len() + 1 >= parameters.len();
            if depth == 0 {
                arguments.push(current);
                arguments.resize(parameters.len(), Vec::new());
                return Some(arguments);
            } else if depth == 1 && pending.token.text == "," && !takes_the_rest {
                arguments.push(std::mem::take(&mut current));
            } else {
                current.push(pending);
            }
        }
    }

    fn substitute(
        &mut self,
        definition: &Definition<'a>,
        arguments: &[Vec<Pending<'a>>],
        depth: usize,
    ) -> Option<Vec<Pending<'a>>> {
        let body = definition.body_for(arguments.last().is_some_and(|last| !last.is_empty()));
        let is_at = |at: Option<usize>, text: &str| {
            at.and_then(|at| body.get(at))
                .is_some_and(|it| it.text == text)
        };
        let mut output: Vec<Pending> = Vec::new();
        let mut is_left_empty = true;
        for (at, &token) in body.iter().enumerate() {
            if token.text == "##" || (token.text == "#" && definition.parameters.is_some()) {
                continue;
            }
            let follows_paste = is_at(at.checked_sub(1), "##");
            let mut part = match definition.parameter(token).map(|place| &arguments[place]) {
                None => vec![Pending::new(token)],
                Some(argument) if is_at(at.checked_sub(1), "#") => vec![quoted(token, argument)],
                Some(argument) if follows_paste || is_at(Some(at + 1), "##") => argument.clone(),
                Some(argument) => self.rescan(argument.clone().into(), &mut &[][..], depth + 1)?,
            };
            self.spend(1 + part.len())?;
            if let Some(first) = part.first_mut() {
                first.token.is_spaced = token.is_spaced;
            }
            let is_pasted = follows_paste && !is_left_empty;
            is_left_empty = part.is_empty() && !is_pasted;
            if is_pasted {
                paste(&mut output, &mut part)?;
            }
            output.extend(part);
        }
        Some(output)
    }
}

/// Joins the last token of `left` and the first of `right`. `None` if they grow past any real name.
fn paste(left: &mut Vec<Pending>, right: &mut Vec<Pending>) -> Option<()> {
    let last = &mut left.last_mut()?.token;
    // `, ## __VA_ARGS__` drops the comma if there are none.
    if last.text == "," {
        if right.is_empty() {
            left.pop();
        }
    } else if !right.is_empty() {
        last.text.to_mut().push_str(&right.remove(0).token.text);
        if last.text.len() > MOST_TOKENS {
            return None;
        }
    }
    Some(())
}

fn quoted<'a>(parameter: &Token<'a>, argument: &[Pending]) -> Pending<'a> {
    let mut text = String::new();
    for Pending { token, .. } in argument {
        if token.is_spaced && !text.is_empty() {
            text.push(' ');
        }
        if text.len() < MOST_TOKENS {
            text += &token.text.replace('\\', "\\\\").replace('"', "\\\"");
        }
    }
    let mut quoted = Pending::new(parameter);
    quoted.token.text = format!("\"{text}\"").into();
    quoted
}
