//! The text of a case's files, for the two things that compilers do not tell: which names the case
//! itself uses, and on which line a definition that was never compiled stands.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::mentions::{Mention, Owner, Shape, mentions};
use crate::{
    binary::names,
    model::{Files, Location, SymbolKind, text::code_only},
};

#[derive(Debug, Default)]
pub struct SourceIndex {
    /// Each mention with its place in `files`.
    words: HashMap<String, Vec<(usize, Mention)>>,
    files: Vec<String>,
}

impl SourceIndex {
    pub fn new(files: &Files) -> Self {
        let mut index = Self::default();
        for (file, (path, blob)) in files.iter().enumerate() {
            index.files.push(path.clone());
            for (word, mention) in mentions(&code_only(&blob.text())) {
                let known = index.words.entry(word.into()).or_default();
                known.push((file, mention));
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
        if name.starts_with("std::") {
            return false;
        }
        let mut parts = names::identifiers(&name).peekable();
        parts.peek().is_some() && parts.all(|part| self.words.contains_key(part))
    }

    /// Whether anything with the last part of this name seems to be defined.
    pub fn defines(&self, source_name: &str) -> bool {
        let kinds = [SymbolKind::Function, SymbolKind::Variable];
        kinds
            .into_iter()
            .any(|kind| !self.definitions(source_name, kind, |_| true).is_empty())
    }

    pub fn is_namespace(&self, word: &str) -> bool {
        self.mentions_of(word)
            .iter()
            .any(|(_, mention)| mention.shape == Shape::Namespace)
    }

    /// The words that look like variables defined in the files that pass `seen`, in order.
    pub fn variables(&self, seen: impl Fn(&str) -> bool) -> Vec<&str> {
        let mut variables = Vec::new();
        for (word, mentions) in &self.words {
            let is_defined = mentions.iter().any(|(file, mention)| {
                mention.shape == Shape::Variable && seen(&self.files[*file])
            });
            if is_defined {
                variables.push(word.as_str());
            }
        }
        variables.sort_unstable();
        variables
    }

    /// The lines that look like a definition of anything with the last part of `source_name`.
    pub fn definitions(
        &self,
        source_name: &str,
        kind: SymbolKind,
        seen: impl Fn(&str) -> bool,
    ) -> Vec<Location> {
        let found = self.find(source_name, seen);
        found
            .filter(|(_, mention)| mention.shape == defining(kind))
            .map(location)
            .collect()
    }

    /// Those of the definitions that are in the name's own class or namespace.
    pub fn own_definitions(
        &self,
        source_name: &str,
        kind: SymbolKind,
        seen: impl Fn(&str) -> bool,
    ) -> Vec<Location> {
        let likeliest = self
            .find(source_name, seen)
            .filter(|(_, mention)| {
                mention.shape == defining(kind) && may_mean(mention, source_name)
            })
            .max_set_by_key(|(_, mention)| Claim::of(mention, kind));
        likeliest.into_iter().map(location).collect()
    }

    /// The line on which a definition starts. The compiler may have given a place in its body, or only a
    /// line. Overloads look alike, so nothing is guessed among several.
    pub fn head(
        &self,
        source_name: &str,
        kind: SymbolKind,
        known: Option<Location>,
        line: Option<u32>,
        seen: impl Fn(&str) -> bool,
    ) -> Option<Location> {
        if let Some(known) = known {
            let definitions = self.definitions(source_name, kind, seen);
            let head = definitions.into_iter().rfind(|at| at.is_head_of(&known));
            return Some(head.unwrap_or(known));
        }
        let Some(line) = line else {
            let definitions = self.own_definitions(source_name, kind, seen);
            return definitions.into_iter().exactly_one().ok();
        };
        head_above_line(self.definitions(source_name, kind, seen), line)
    }

    /// The mentions inside a function or an initialiser. Where the word names something else as well,
    /// only those that spell out the class or namespace.
    pub fn uses(&self, source_name: &str, seen: impl Fn(&str) -> bool) -> Vec<Location> {
        let found: Vec<_> = self.find(source_name, seen).collect();
        let mut files_with_a_local = HashSet::new();
        let mut has_namesake = false;
        for &(file, mention) in &found {
            match mention.owner {
                Owner::Function => {
                    files_with_a_local.insert(file);
                }
                Owner::Around(_) => has_namesake |= !may_mean(mention, source_name),
                Owner::Named(_) | Owner::Unsaid => {}
            }
        }
        let mut uses = Vec::new();
        for (file, mention) in found {
            if mention.shape != Shape::Use || !may_mean(mention, source_name) {
                continue;
            }
            let is_ambiguous = has_namesake || files_with_a_local.contains(file);
            if is_ambiguous && mention.owner == Owner::Unsaid {
                continue;
            }
            uses.push(location((file, mention)));
        }
        uses
    }

    fn mentions_of(&self, word: &str) -> &[(usize, Mention)] {
        self.words.get(word).map_or(&[], Vec::as_slice)
    }

    /// Each mention of the last part of `source_name` in the files that pass `seen`, with its file.
    fn find(
        &self,
        source_name: &str,
        seen: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = (&str, &Mention)> {
        let word = names::identifiers(names::last_part(source_name)).next();
        self.mentions_of(word.unwrap_or_default())
            .iter()
            .map(|(file, mention)| (self.files[*file].as_str(), mention))
            .filter(move |(file, _)| seen(file))
    }
}

/// How strongly a line claims to be the definition of a name, from the weakest claim up.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Unscoped,
    InScope,
    /// A static member is only declared in its class if it is defined outside.
    StaticMember,
}

impl Claim {
    fn of(mention: &Mention, kind: SymbolKind) -> Self {
        match mention.owner {
            Owner::Named(_) if kind == SymbolKind::Variable => Self::StaticMember,
            Owner::Named(_) | Owner::Around(_) => Self::InScope,
            Owner::Function | Owner::Unsaid => Self::Unscoped,
        }
    }
}

/// The definition whose body holds `line` of an unknown file, unless several files have one there.
fn head_above_line(mut definitions: Vec<Location>, line: u32) -> Option<Location> {
    if definitions.len() == 1 {
        return definitions.pop();
    }
    definitions.retain(|at| {
        at.is_head_of(&Location {
            file: at.file.clone(),
            line,
        })
    });
    if !definitions.iter().map(|at| &at.file).all_equal() {
        return None;
    }
    definitions.pop()
}

fn defining(kind: SymbolKind) -> Shape {
    if kind == SymbolKind::Variable {
        Shape::Variable
    } else {
        Shape::Function
    }
}

fn location((file, mention): (&str, &Mention)) -> Location {
    Location {
        file: file.into(),
        line: mention.line,
    }
}

fn may_mean(mention: &Mention, source_name: &str) -> bool {
    let scopes = source_name
        .strip_suffix(names::last_part(source_name))
        .unwrap_or_default();
    match &mention.owner {
        // An inline namespace need not be written, so any of the scopes will do.
        Owner::Named(owner) | Owner::Around(owner) => {
            names::identifiers(scopes).any(|scope| scope == &**owner)
        }
        Owner::Function => false,
        Owner::Unsaid => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Blob;

    #[test]
    fn definitions_are_told_from_declarations_and_uses() {
        let code = "int f(int);\nextern int v;\n// f() {\nnamespace n {\nint g() { return f(v); }\n}\nint\nf(int x) noexcept\n{ return x; }\nint v = 1;\n";
        let index = SourceIndex::new(&Files::from([("a.cpp".into(), Blob::new(code))]));
        let lines = |name, kind| {
            index
                .definitions(name, kind, |_| true)
                .iter()
                .map(|at| at.line)
                .collect::<Vec<_>>()
        };
        assert_eq!(lines("f", SymbolKind::Function), [8]);
        assert_eq!(lines("n::g", SymbolKind::Function), [5]);
        assert_eq!(lines("v", SymbolKind::Variable), [10]);
        assert_eq!(index.uses("f", |_| true)[0].line, 5);
        assert!(index.names("_ZN1n1gEv") && !index.names("_ZN1m1gEv") && !index.names("_ZSt1fv"));
    }

    #[test]
    fn a_namesake_is_never_taken_for_the_symbol() {
        let code = [
            "struct Other { int id; int get() { return id; } };",
            "int show(int id, int n) { return id + n; }",
            "namespace lib { template <class T> class API Facet final : public T::base {",
            "  static int id;",
            "  int get() { return 1; } };",
            "template <class T> int Facet<T>::id;",
            "int count = 1; }",
            "int a() { int id = 2; return id + Other::id; }",
            "int b() { return lib::Facet<Box<int>>::id; }",
            "int c() { return ::lib::count * 2; }",
            "int d() { return 2 * count; }",
            "class Pal { friend int d(); int e() { return d(); } };",
        ];
        let index = SourceIndex::new(&Files::from([("a.cpp".into(), Blob::new(code.join("\n")))]));
        let lines = |found: Vec<Location>| found.iter().map(|at| at.line).collect::<Vec<_>>();
        let defined = |name, kind| lines(index.own_definitions(name, kind, |_| true));
        assert_eq!(defined("lib::v2::Facet::id", SymbolKind::Variable), [6]);
        assert_eq!(defined("lib::Facet::get", SymbolKind::Function), [5]);
        assert_eq!(defined("lib::count", SymbolKind::Variable), [7]);
        assert!(defined("id", SymbolKind::Variable).is_empty());
        assert_eq!(lines(index.uses("lib::v2::Facet::id", |_| true)), [9]);
        assert_eq!(lines(index.uses("lib::count", |_| true)), [10, 11]);
        assert_eq!(lines(index.uses("d", |_| true)), [12]);
        assert!(index.uses("Third::id", |_| true).is_empty());
    }
}
