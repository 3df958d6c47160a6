//! Which symbols a case is about, and where in its files they stand.

use std::{collections::HashMap, sync::Mutex};

use crate::{
    binary::names,
    facts::SourceIndex,
    input::case::IncludeClosure,
    model::{Case, Definition, Pattern, SourceFacts, SourceSymbol, SymbolKind, Use},
    sync::locked,
};

pub struct Watch {
    patterns: Vec<Pattern>,
    source: SourceIndex,
    /// By raw name: whether the case's files name it, and whether a pattern matches it. Every cell asks again.
    known: Mutex<HashMap<String, (bool, bool)>>,
}

impl Watch {
    pub fn new(case: &Case) -> Self {
        Self {
            patterns: case.watch.clone(),
            source: SourceIndex::new(&case.files),
            known: Mutex::default(),
        }
    }

    fn look_up(&self, raw: &str) -> (bool, bool) {
        let mut known = locked(&self.known);
        if let Some(answer) = known.get(raw) {
            return *answer;
        }
        let answer = (self.source.names(raw), names::is_among(&self.patterns, raw));
        *known.entry(raw.into()).or_insert(answer)
    }

    /// Whether the symbol gets records.
    pub fn has(&self, raw: &str, kind: SymbolKind) -> bool {
        let (named, matched) = self.look_up(raw);
        matched
            || (self.patterns.is_empty() && named && kind != SymbolKind::Variable && raw != "main")
    }

    /// Whether the case's files name it, and no system header defines it.
    pub fn is_own(&self, raw: &str, declared: Option<&SourceSymbol>) -> bool {
        let location = declared.and_then(|declared| declared.location.as_ref());
        let is_defined = declared.is_some_and(|declared| declared.definition < Definition::None);
        self.look_up(raw).0 && location.map_or(!is_defined, |location| location.is_own())
    }

    pub fn is_namespace(&self, word: &str) -> bool {
        self.source.is_namespace(word)
    }

    pub fn is_wanted(&self, raw: &str, declared: &SourceSymbol) -> bool {
        self.has(raw, declared.kind) || self.is_own(raw, Some(declared))
    }

    /// The variables that a unit seems to define, if they are watched or one of the `needed` raw names.
    pub fn variables(&self, sight: &IncludeClosure, needed: &[&str]) -> Vec<&str> {
        let is = |raw: &str, word: &str| {
            raw.contains(word) && names::last_part(&names::source_name(raw)) == word
        };
        let is_asked = |word: &&str| {
            self.patterns
                .iter()
                .any(|pattern| pattern.matches(word) || is(pattern.as_str(), word))
                || needed.iter().any(|raw| is(raw, word))
        };
        self.source
            .variables(|file| sight.has(file))
            .into_iter()
            .filter(is_asked)
            .collect()
    }

    /// Fills in from the text the lines that the compiler did not give, or gave only roughly.
    pub fn locate(&self, outline: &mut SourceFacts, sight: &IncludeClosure) {
        let seen = |file: &str| sight.has(file);
        for (raw, declared) in outline
            .symbols
            .iter_mut()
            .filter(|(raw, _)| self.look_up(raw).0)
        {
            let name = names::source_name(raw);
            if declared.definition < Definition::None {
                declared.location = self.source.head(
                    &name,
                    declared.kind,
                    declared.location.take(),
                    declared.line,
                    seen,
                );
            }
            if !declared.uses.is_empty() && declared.uses.iter().all(|used| used.location.is_none())
            {
                let location = self
                    .source
                    .uses(&name, seen)
                    .into_iter()
                    .next()
                    .map(|location| (location, 0));
                declared.uses.push(Use {
                    user: String::new(),
                    call: false,
                    location,
                });
            }
        }
    }
}
