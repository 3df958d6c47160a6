//! The symbols that more than one unit defines or needs.

use std::collections::HashMap;

use super::sketch::{Word, hash, scoped};
use crate::{
    binary::names,
    facts::UnitFacts,
    model::{Definition, Linkage, UnitId},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It uses a definition of its own that others may have too.
    Inline,
    Strong,
    Needed,
}

impl Role {
    fn of(facts: &UnitFacts, raw: &str) -> Option<Self> {
        if facts.definition(raw) == Definition::Discardable {
            return facts.is_used(raw).then_some(Self::Inline);
        }
        match facts.entry(raw)?.linkage {
            Linkage::Comdat => Some(Self::Inline),
            Linkage::External | Linkage::Weak => Some(Self::Strong),
            Linkage::Undefined => Some(Self::Needed),
            _ => None,
        }
    }
}

/// Most symbols have one holder, so a name is kept only once it has two.
#[derive(Default)]
pub struct SharedSymbols {
    first_holders: HashMap<u64, (UnitId, Role)>,
    holders: HashMap<String, Vec<(UnitId, Role)>>,
    /// By the hash of a raw name, that of the first file in which a compiler placed its definition.
    first_files: HashMap<u64, u64>,
    /// The units that have it from another file, with the hash of that.
    other_files: HashMap<u64, Vec<(UnitId, u64)>>,
}

pub struct Symbol<'a> {
    pub raw: &'a str,
    pub holders: &'a [(UnitId, Role)],
    /// The holders that have its definition from another file than the first did.
    pub strays: &'a [(UnitId, u64)],
    /// The last part of its name.
    pub name: Word,
    pub scoped: Word,
    /// The identifiers in its raw name.
    pub words: Vec<Word>,
}

impl SharedSymbols {
    pub fn add(&mut self, unit: UnitId, facts: &UnitFacts) {
        for raw in facts.names() {
            if names::is_special(raw) || names::is_standard(raw) || raw == "main" {
                continue;
            }
            let Some(role) = Role::of(facts, raw) else {
                continue;
            };
            if role == Role::Inline {
                self.note_file(unit, facts, raw);
            }
            let first = *self.first_holders.entry(hash(raw)).or_insert((unit, role));
            if let Some(holders) = self.holders.get_mut(raw) {
                holders.push((unit, role));
            } else if first.0 != unit {
                self.holders.insert(raw.clone(), vec![first, (unit, role)]);
            }
        }
    }

    fn note_file(&mut self, unit: UnitId, facts: &UnitFacts, raw: &str) {
        let Some(location) = facts.declared(raw).and_then(|it| it.location.as_ref()) else {
            return;
        };
        let (name, file) = (hash(raw), hash(&location.file));
        if location.is_own() && *self.first_files.entry(name).or_insert(file) != file {
            self.other_files.entry(name).or_default().push((unit, file));
        }
    }

    /// Those that some unit defines, in order.
    pub fn finish(&self) -> Vec<Symbol<'_>> {
        let mut symbols = Vec::new();
        for (raw, holders) in &self.holders {
            if holders.iter().any(|(_, role)| *role != Role::Needed) {
                let strays = self.other_files.get(&hash(raw));
                symbols.push(Symbol::new(raw, holders, strays.map_or(&[], Vec::as_slice)));
            }
        }
        symbols.sort_unstable_by_key(|symbol| symbol.raw);
        symbols
    }
}

impl<'a> Symbol<'a> {
    fn new(raw: &'a str, holders: &'a [(UnitId, Role)], strays: &'a [(UnitId, u64)]) -> Self {
        let source_name = names::source_name(raw);
        let last = names::last_part(&source_name);
        let scopes = source_name[..source_name.len() - last.len()].trim_end_matches("::");
        let name = last.trim_start_matches('~').replace(' ', "");
        let mut words = vec![hash(&name)];
        if names::is_mangled(raw) {
            words.extend(identifiers(raw).map(hash));
        }
        words.sort_unstable();
        words.dedup();
        Self {
            raw,
            holders,
            strays,
            name: hash(&name),
            scoped: scoped(names::last_part(scopes), &name),
            words,
        }
    }

    pub fn units(&self) -> impl Iterator<Item = UnitId> {
        self.holders.iter().map(|(unit, _)| *unit)
    }

    pub fn holders_as(&self, wanted: Role) -> impl Iterator<Item = UnitId> {
        let holders = self.holders.iter().filter(move |(_, role)| *role == wanted);
        holders.map(|(unit, _)| *unit)
    }

    pub fn is_inline_somewhere(&self) -> bool {
        self.holders_as(Role::Inline).next().is_some()
    }
}

/// Whatever follows a length in a mangled name. Other numbers add some that mean nothing.
fn identifiers(raw: &str) -> impl Iterator<Item = &str> {
    let digits = raw.match_indices(|c: char| c.is_ascii_digit());
    digits.filter_map(|(at, _)| Some(names::length_prefixed(&raw[at..])?.0))
}
