//! The text of a case's files, for the two things that compilers do not tell: which names the case
//! itself uses, and on which line a definition that was never compiled stands.

use std::collections::{BTreeMap, HashMap};

use super::names;
use crate::model::{Files, Location, SymbolKind, text::code_only};

#[derive(Debug, Default)]
pub struct SourceIndex {
    words: HashMap<String, Vec<Mention>>,
    files: Vec<String>,
}

#[derive(Debug)]
struct Mention {
    file: usize,
    line: u32,
    shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    /// Followed by parameters and a body.
    Function,
    /// Outside any function, after a type, and not `extern`.
    Variable,
    Use,
    Namespace,
    Other,
}

impl SourceIndex {
    pub fn new(files: &Files) -> Self {
        let mut index = Self::default();
        for (file, (path, blob)) in files.iter().enumerate() {
            index.files.push(path.clone());
            for (word, line, shape) in mentions(&code_only(&blob.text())) {
                index.words.entry(word.into()).or_default().push(Mention { file, line, shape });
            }
        }
        index
    }

    /// Whether every part of a symbol's name is a word of the case, outside the standard library.
    pub fn names(&self, raw: &str) -> bool {
        if names::is_standard(raw) || names::is_special(raw) {
            return false;
        }
        let name = names::source_name(raw);
        let mut parts = names::identifiers(&name).peekable();
        !name.starts_with("std::")
            && parts.peek().is_some()
            && parts.all(|part| self.words.contains_key(part))
    }

    pub fn is_namespace(&self, word: &str) -> bool {
        self.words.get(word).into_iter().flatten().any(|mention| mention.shape == Shape::Namespace)
    }

    /// The words that look like variables defined in the files that pass `seen`, in order.
    pub fn variables(&self, seen: impl Fn(&str) -> bool) -> Vec<&str> {
        let defines = |mention: &Mention| mention.shape == Shape::Variable && seen(&self.files[mention.file]);
        let defined = self.words.iter().filter(|(_, mentions)| mentions.iter().any(defines));
        let mut words: Vec<&str> = defined.map(|(word, _)| word.as_str()).collect();
        words.sort_unstable();
        words
    }

    /// The lines that look like a definition of `source_name`.
    pub fn definitions(
        &self,
        source_name: &str,
        kind: SymbolKind,
        seen: impl Fn(&str) -> bool,
    ) -> Vec<Location> {
        let shape = if kind == SymbolKind::Variable { Shape::Variable } else { Shape::Function };
        self.find(source_name, seen)
            .filter(|(_, found)| *found == shape)
            .map(|(location, _)| location)
            .collect()
    }

    /// The first mention inside a function or an initialiser.
    pub fn first_use(&self, source_name: &str, seen: impl Fn(&str) -> bool) -> Option<Location> {
        self.find(source_name, seen).find(|(_, shape)| *shape == Shape::Use).map(|(location, _)| location)
    }

    fn find(
        &self,
        source_name: &str,
        seen: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = (Location, Shape)> {
        let word = names::identifiers(names::last_part(source_name)).next();
        let mentions = word.and_then(|word| self.words.get(word)).into_iter().flatten();
        mentions
            .map(|mention| {
                (Location { file: self.files[mention.file].clone(), line: mention.line }, mention.shape)
            })
            .filter(move |(location, _)| seen(&location.file))
    }
}

/// Words and single punctuation marks, each with its line.
fn tokens(code: &str) -> Vec<(&str, u32)> {
    let mut tokens = Vec::new();
    for (line, mut rest) in (1..).zip(code.lines()) {
        while let Some(first) = rest.trim_start().chars().next() {
            rest = rest.trim_start();
            let word = rest.find(|c| !names::is_identifier(c)).unwrap_or(rest.len());
            let (token, after) = rest.split_at(word.max(first.len_utf8()));
            tokens.push((token, line));
            rest = after;
        }
    }
    tokens
}

fn mentions(code: &str) -> Vec<(&str, u32, Shape)> {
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
    // For each open brace, whether it holds statements rather than declarations.
    let mut braces: Vec<bool> = Vec::new();
    let [mut is_extern, mut is_namespace, mut has_parameters, mut has_value] = [false; 4];
    for (index, &(token, line)) in tokens.iter().enumerate() {
        let in_body = braces.last() == Some(&true);
        match token {
            "{" => braces.push(in_body || has_parameters || has_value),
            "}" => drop(braces.pop()),
            ")" => has_parameters = true,
            "=" => has_value = true,
            "extern" => is_extern = true,
            "namespace" => is_namespace = true,
            _ => {}
        }
        if matches!(token, "{" | "}" | ";") {
            [is_extern, is_namespace, has_parameters, has_value] = [false; 4];
        }
        if !token.starts_with(names::is_identifier) {
            continue;
        }
        // An operator's marks or a specialisation's arguments may come before the parameters.
        let reach = if token == "operator" || text(index + 1) == "<" { 8 } else { 1 };
        let parameters = closing.range(index + 1..=index + reach).next().map(|(_, end)| *end);
        let after = parameters.and_then(|end| {
            (end + 1..end + 12).map(text).find(|next| matches!(*next, "{" | ":" | ";" | "," | ")"))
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
        found.push((token, line, shape));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Blob;

    #[test]
    fn definitions_are_told_from_declarations_and_uses() {
        let code = "int f(int);\nextern int v;\n// f() {\nnamespace n {\nint g() { return f(v); }\n}\nint\nf(int x) noexcept\n{ return x; }\nint v = 1;\n";
        let index = SourceIndex::new(&Files::from([("a.cpp".into(), Blob::new(code))]));
        let lines =
            |name, kind| index.definitions(name, kind, |_| true).iter().map(|at| at.line).collect::<Vec<_>>();
        assert_eq!(lines("f", SymbolKind::Function), [8]);
        assert_eq!(lines("n::g", SymbolKind::Function), [5]);
        assert_eq!(lines("v", SymbolKind::Variable), [10]);
        assert_eq!(index.first_use("f", |_| true).unwrap().line, 5);
        assert!(index.names("_ZN1n1gEv") && !index.names("_ZN1m1gEv") && !index.names("_ZSt1fv"));
    }
}
