//! The text of a case's files, for the two things that compilers do not tell: which names the case
//! itself uses, and on which line a definition that was never compiled stands.
//!
//! Macros hide much from a text, so what it does not show is never taken to be absent.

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
    /// The files with a macro that pastes tokens, and so can make names that stand in no text.
    pasting: Vec<String>,
    /// The names before the braces of a class or a namespace.
    scopes: HashSet<Box<str>>,
}

impl SourceIndex {
    pub fn new(files: &Files) -> Self {
        let mut index = Self::default();
        for (file, (path, blob)) in files.iter().enumerate() {
            index.files.push(path.clone());
            let code = code_only(&blob.text());
            if code.contains("##") {
                index.pasting.push(path.clone());
            }
            for (word, mention) in mentions(&code) {
                if let Owner::Around(scope) = &mention.owner {
                    index.scopes.insert(scope.clone());
                }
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
        !name.starts_with("std::") && self.has_every_part_of(&name)
    }

    /// Whether the case's own text could have declared a symbol, in any namespace or through a macro.
    pub fn may_declare(&self, raw: &str) -> bool {
        if names::is_special(raw) {
            return false;
        }
        let name = names::source_name(raw);
        let may_be_pasted =
            !self.pasting.is_empty() && !names::is_standard(raw) && !name.starts_with("__");
        may_be_pasted || self.has_every_part_of(&name)
    }

    fn has_every_part_of(&self, name: &str) -> bool {
        let mut parts = names::identifiers(name).peekable();
        parts.peek().is_some() && parts.all(|part| self.words.contains_key(part))
    }

    /// Whether the files that pass `seen` hold a word, or could paste it together.
    pub fn may_spell(&self, word: &str, seen: impl Fn(&str) -> bool) -> bool {
        let may_be_pasted = !word.starts_with('_') && word.chars().all(names::is_identifier);
        (may_be_pasted && self.pasting.iter().any(|file| seen(file)))
            || self
                .mentions_of(word)
                .iter()
                .any(|(file, _)| seen(&self.files[*file]))
    }

    /// Whether this name seems to be defined, in its own class or namespace.
    pub fn defines(&self, source_name: &str) -> bool {
        let kinds = [SymbolKind::Function, SymbolKind::Variable];
        kinds
            .into_iter()
            .any(|kind| !self.own_definitions(source_name, kind, |_| true).is_empty())
    }

    /// False only where the text has a class of this name, and no namespace.
    pub fn may_be_namespace(&self, word: &str) -> bool {
        let mut mentions = self.mentions_of(word).iter();
        !self.scopes.contains(word)
            || mentions.any(|(_, mention)| mention.shape == Shape::Namespace)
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
            let head = self.head_around(source_name, kind, known.line, |file| file == known.file);
            return Some(head.unwrap_or(known));
        }
        let Some(line) = line else {
            let mut definitions = self.own_definitions(source_name, kind, &seen);
            if definitions.is_empty() && kind == SymbolKind::Variable {
                definitions = self.locals_of_function(source_name, seen);
            }
            return definitions.into_iter().exactly_one().ok();
        };
        let only = self
            .definitions(source_name, kind, &seen)
            .into_iter()
            .exactly_one();
        only.ok()
            .or_else(|| self.head_around(source_name, kind, line, seen))
    }

    /// The lines that declare the last part of `source_name` inside the function that the rest names.
    fn locals_of_function(&self, source_name: &str, seen: impl Fn(&str) -> bool) -> Vec<Location> {
        let Some((function, _)) = source_name.rsplit_once("::") else {
            return Vec::new();
        };
        let mut bodies: Vec<_> = self.find(function, &seen).collect();
        bodies.retain(|(_, head)| head.shape == Shape::Function && may_mean(head, function));
        let is_inside = |(file, local): &(&str, &Mention)| {
            let mut of_file = bodies.iter().filter(|(other, _)| other == file);
            local.owner == Owner::Function
                && of_file.any(|(_, head)| (head.line..=head.last_line).contains(&local.line))
        };
        let locals = self.find(source_name, &seen).filter(is_inside);
        locals.map(location).dedup().collect()
    }

    /// The definition that reaches over a line, unless several files have one there.
    fn head_around(
        &self,
        source_name: &str,
        kind: SymbolKind,
        line: u32,
        seen: impl Fn(&str) -> bool,
    ) -> Option<Location> {
        let mut heads: Vec<_> = self.find(source_name, seen).collect();
        heads.retain(|(_, mention)| {
            mention.shape == defining(kind) && (mention.line..=mention.last_line).contains(&line)
        });
        if !heads.iter().map(|(file, _)| file).all_equal() {
            return None;
        }
        heads.pop().map(location)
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
    fn a_head_is_found_from_anywhere_in_its_own_body() {
        let gap = "\n".repeat(20);
        let code = format!("S::S(int a)\n: x{{a}},{gap}y{{a}} {{{gap}z = a; }}\nMADE(S)\n");
        let index = SourceIndex::new(&Files::from([("a.cpp".into(), Blob::new(code))]));
        let head = |name, kind, line| {
            let file = "a.cpp".into();
            let head = index.head(name, kind, Some(Location { file, line }), None, |_| true);
            head.unwrap().line
        };
        assert_eq!(head("S::S", SymbolKind::Function, 42), 1);
        assert_eq!(head("S::S", SymbolKind::Function, 43), 43);
    }

    #[test]
    fn a_static_local_is_found_in_its_own_function() {
        let code = "int f() {\nstatic int n;\nreturn n; }\nstruct S { S &get() {\nstatic S n; return n; } };";
        let index = SourceIndex::new(&Files::from([("a.cpp".into(), Blob::new(code))]));
        let line = |name| {
            Some(
                index
                    .head(name, SymbolKind::Variable, None, None, |_| true)?
                    .line,
            )
        };
        assert_eq!(
            ["f::n", "S::get::n", "g::n"].map(line),
            [Some(2), Some(5), None]
        );
    }

    #[test]
    fn a_scope_that_the_text_does_not_show_may_be_a_namespace() {
        let code = "struct List { int size(); };\nnamespace io { int f(); }\nOPEN(made) int g(); }";
        let index = SourceIndex::new(&Files::from([("a.cpp".into(), Blob::new(code))]));
        let answers = ["List", "io", "made"].map(|word| index.may_be_namespace(word));
        assert_eq!(answers, [false, true, true]);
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
