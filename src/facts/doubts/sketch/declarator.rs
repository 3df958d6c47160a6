//! The name and the type in the head of one declaration.

use super::{
    Item, Kind, Scope, Word, hash,
    tokens::{after_group, has, text_at, words_of},
};
use crate::{
    binary::names,
    facts::mentions::{Token, is_word},
};

pub(super) fn without_template_heads<'t, 'a>(mut head: &'t [Token<'a>]) -> &'t [Token<'a>] {
    while let Some(at) = head.iter().position(|(text, _)| *text == "template") {
        if text_at(head, at + 1) != "<" {
            break;
        }
        head = &head[after_group(head, at + 1, ["<", ">"])..];
    }
    head
}

/// The name of the type whose body follows `head`, and the arguments of a specialisation. `next` is the
/// word after the body, which names an unnamed type.
pub(super) fn type_name<'t, 'a>(
    head: &'t [Token<'a>],
    next: &'a str,
) -> Option<(&'a str, &'t [Token<'a>])> {
    let is_key = |text: &str| matches!(text, "struct" | "class" | "union" | "enum");
    let mut at = head.iter().position(|(text, _)| is_key(text))? + 1;
    let (mut name, mut arguments) = (next, &head[..0]);
    while at < head.len() {
        let start = at;
        at += 1;
        match head[start].0 {
            ":" if text_at(head, at) == ":" => at += 1,
            ":" => break,
            "(" if is_decorating(name) => {
                at = after_group(head, start, ["(", ")"]);
                name = next;
            }
            "[" if text_at(head, at) == "[" => at = after_group(head, start, ["[", "]"]),
            "<" => {
                at = after_group(head, start, ["<", ">"]);
                arguments = &head[start..at];
            }
            text if text == "final" || is_key(text) => {}
            text if is_word(text) => name = text,
            _ => return None,
        }
    }
    Some((name, arguments))
}

/// The class in `Outer::name` or `Outer<T>::name`.
pub(super) fn qualifier<'a>(head: &[Token<'a>], name: &str) -> Option<&'a str> {
    let at = head.iter().position(|(text, _)| *text == name)?;
    let [before @ .., (":", _), (":", _)] = &head[..at] else {
        return None;
    };
    let outer = before.split(|(text, _)| *text == "<").next()?;
    Some(outer.last()?.0)
}

pub(super) fn enumerators(head: &[Token], body: &[Token]) -> Vec<Word> {
    if !has(head, "enum") {
        return Vec::new();
    }
    let entries = body.split(|(text, _)| *text == ",");
    entries.filter_map(|entry| words_of(entry).next()).collect()
}

/// An attribute, or a macro that most likely stands for one or for a specifier.
pub(super) fn is_decorating(word: &str) -> bool {
    let is_shouted = word.contains('_') && !word.contains(|c: char| c.is_ascii_lowercase());
    is_shouted || word.starts_with("__") || matches!(word, "alignas" | "decltype")
}

fn is_builtin_type(word: &str) -> bool {
    const TYPES: [&str; 7] = ["char", "short", "int", "long", "float", "double", "bool"];
    TYPES.contains(&word)
}

fn says_nothing_of_the_type(word: &str) -> bool {
    const WORDS: [&str; 12] = [
        "extern",
        "static",
        "inline",
        "constexpr",
        "const",
        "void",
        "struct",
        "unsigned",
        "signed",
        "typedef",
        ":",
        "thread_local",
    ];
    WORDS.contains(&word) || is_decorating(word)
}

/// The function or variable that `whole` declares, without the words that it depends on.
pub(super) fn declarator(whole: &[Token], scope: Scope) -> Option<Item> {
    let head = without_template_heads(whole);
    let (at, end) = place_of_name(head)?;
    let name: String = head[at..end].iter().map(|(text, _)| *text).collect();
    // The name of a function in capitals passes for a macro, and leaves only its type.
    if is_builtin_type(&name) || name == "void" {
        return None;
    }
    let (mut before, mut owner) = (&head[..at], scope.name);
    if let [rest @ .., (":", _), (":", _)] = before {
        let arguments = match rest {
            [.., (">", _)] => rest.iter().rposition(|(text, _)| *text == "<"),
            _ => None,
        };
        let class = arguments.unwrap_or(rest.len()).saturating_sub(1);
        (before, owner) = (&rest[..class], text_at(rest, class));
    }
    if matches!(before, [.., ("struct" | "class" | "namespace", _)]) {
        return None;
    }
    let is_function = text_at(head, end) == "(";
    let mut of_type = without_attributes(before);
    if is_function {
        of_type.extend(parameter_types(
            &head[end..after_group(head, end, ["(", ")"])],
        ));
    } else {
        of_type.extend(
            head[end..]
                .iter()
                .take_while(|(text, _)| !matches!(*text, "=" | ",")),
        );
    }
    let head_words = words_of(&of_type).collect();
    of_type.retain(|(text, _)| !says_nothing_of_the_type(text));
    let kind = if is_function {
        Kind::Function
    } else {
        Kind::Other
    };
    Some(Item {
        head: hash(of_type.iter().map(|(text, _)| text).collect::<Vec<_>>()),
        head_words,
        is_private: scope.is_private || (!scope.is_class && has(before, "static")),
        is_specialisation: matches!(whole, [("template", _), ("<", _), (">", _), ..]),
        ..Item::new(kind, head[at].1, owner, &name)
    })
}

/// Where the declared name starts and ends. An operator's has several tokens.
fn place_of_name(head: &[Token]) -> Option<(usize, usize)> {
    let (mut at, mut name) = (0, None);
    while at < head.len() {
        let start = at;
        at += 1;
        match head[start].0 {
            "operator" => {
                let rest = head.get(at + 1..)?;
                return Some((start, at + 1 + rest.iter().position(|it| it.0 == "(")?));
            }
            "<" => at = after_group(head, start, ["<", ">"]),
            "[" if text_at(head, at) == "[" => at = after_group(head, start, ["[", "]"]),
            // A pointer to a function has its name inside the parentheses.
            "(" if text_at(head, at) == "*" => {}
            "(" | ")" | "=" | "[" | "," => break,
            text if is_decorating(text) && text_at(head, at) == "(" => {
                at = after_group(head, at, ["(", ")"]);
            }
            text if text.starts_with(names::is_identifier) => name = Some(start),
            _ => {}
        }
    }
    name.map(|at| (at, at + 1))
}

fn without_attributes<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let (mut kept, mut at) = (Vec::new(), 0);
    while at < tokens.len() {
        at = match tokens[at].0 {
            "(" => after_group(tokens, at, ["(", ")"]),
            "[" => after_group(tokens, at, ["[", "]"]),
            _ => {
                kept.push(tokens[at]);
                at + 1
            }
        };
    }
    kept
}

/// Each parameter without its name and its default. `list` has both parentheses.
fn parameter_types<'a>(list: &[Token<'a>]) -> Vec<Token<'a>> {
    let inside = list
        .get(1..list.len().saturating_sub(1))
        .unwrap_or_default();
    let mut types = Vec::new();
    for parameter in inside.split(|(text, _)| *text == ",") {
        let parameter = parameter.split(|(text, _)| *text == "=").next();
        match parameter.unwrap_or_default() {
            [rest @ .., (name, _)]
                if is_word(name)
                    && !is_builtin_type(name)
                    && rest
                        .last()
                        .is_some_and(|(text, _)| !says_nothing_of_the_type(text)) =>
            {
                types.extend_from_slice(rest);
            }
            unnamed => types.extend_from_slice(unnamed),
        }
    }
    types
}
