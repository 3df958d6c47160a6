//! Doubts about a symbol whose holders have it from different places.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

use super::{
    File, FileId, Index,
    choice::{Chooser, Doubt},
    shared::{Role, Symbol},
    sketch::{Item, Kind, Word},
};
use crate::model::UnitId;

/// An inline function has as many definers as users, and a few speak for all.
const MOST_DEFINERS: usize = 4;

pub struct Rivals<'a> {
    files: &'a [File],
    by_name: Index<'a>,
    by_scoped_name: Index<'a>,
    /// By name, each set of files that define one type, or one function or variable.
    rivalries: HashMap<Word, Vec<Rivalry>>,
}

struct Rivalry {
    is_type: bool,
    scoped: Word,
    files: BTreeSet<FileId>,
}

impl<'a> Rivals<'a> {
    pub fn new(files: &'a [File]) -> Self {
        let (mut by_name, mut by_scoped_name) = (Index::new(), Index::new());
        let mut definers: BTreeMap<_, BTreeSet<FileId>> = BTreeMap::new();
        for (id, file) in files.iter().enumerate() {
            for item in &file.sketch.items {
                by_name.entry(item.name).or_default().push((id, item));
                if item.kind == Kind::Macro || item.is_private {
                    continue;
                }
                by_scoped_name
                    .entry(item.scoped)
                    .or_default()
                    .push((id, item));
                let entity = (item.name, item.kind == Kind::Type, item.scoped, item.head);
                definers.entry(entity).or_default().insert(id);
            }
        }
        let mut rivalries: HashMap<Word, Vec<Rivalry>> = HashMap::new();
        for ((name, is_type, scoped, _), rivals) in definers {
            if rivals.len() > 1 && !(is_type && are_read_together(files, &rivals)) {
                let rivalry = Rivalry {
                    is_type,
                    scoped,
                    files: rivals,
                };
                rivalries.entry(name).or_default().push(rivalry);
            }
        }
        Self {
            files,
            by_name,
            by_scoped_name,
            rivalries,
        }
    }

    pub fn items_named(&self, name: Word) -> &[(FileId, &'a Item)] {
        self.by_name.get(&name).map_or(&[], Vec::as_slice)
    }

    /// Whether the user's files seem to declare it.
    pub fn is_own(&self, symbol: &Symbol) -> bool {
        self.by_name.contains_key(&symbol.name)
    }

    /// The words in its raw name, and in the types that its declarations give it.
    pub fn words(&self, symbol: &Symbol) -> BTreeSet<Word> {
        let written = self.declarations(symbol).flat_map(|(_, it)| &it.head_words);
        symbol.words.iter().chain(written).copied().collect()
    }

    fn declarations(&self, symbol: &Symbol) -> impl Iterator<Item = &(FileId, &'a Item)> {
        let found = self
            .by_scoped_name
            .get(&symbol.scoped)
            .into_iter()
            .flatten();
        found.filter(|(_, item)| item.kind != Kind::Type)
    }

    pub fn doubt(&self, symbol: &Symbol, chooser: &mut Chooser) {
        if symbol.is_inline_somewhere() {
            self.doubt_definitions(symbol, chooser);
        }
        for word in self.words(symbol) {
            for rivalry in self.rivalries_of(word).filter(|it| it.is_type) {
                chooser.take(self.by_file(rivalry, symbol.units()));
            }
        }
        self.doubt_declarations(symbol, chooser);
    }

    fn rivalries_of(&self, word: Word) -> impl Iterator<Item = &Rivalry> {
        self.rivalries.get(&word).into_iter().flatten()
    }

    fn doubt_definitions(&self, symbol: &Symbol, chooser: &mut Chooser) {
        // A specialisation or an ordinary definition, against a copy made without it.
        let inline = symbol.holders_as(Role::Inline).map(|unit| (unit, 0));
        let strong = symbol.holders_as(Role::Strong).map(|unit| (unit, 1));
        chooser.take(inline.chain(strong).collect());

        let strays: HashMap<UnitId, u64> = symbol.strays.iter().copied().collect();
        let with_file = |unit| (unit, strays.get(&unit).copied().unwrap_or_default());
        chooser.take(symbol.holders_as(Role::Inline).map(with_file).collect());

        // gcc does not tell where a variable is defined.
        let rivalries = self.rivalries_of(symbol.name);
        for rivalry in rivalries.filter(|it| it.scoped == symbol.scoped) {
            chooser.take(self.by_file(rivalry, symbol.holders_as(Role::Inline)));
        }
    }

    /// The units by which of the rival files they read. There is no doubt if all read the same one.
    fn by_file(&self, rivalry: &Rivalry, units: impl Iterator<Item = UnitId>) -> Doubt {
        let mut doubt = Doubt::new();
        for unit in units {
            let mut files = rivalry.files.iter();
            let read = files.find(|file| self.files[**file].is_read_by(unit));
            doubt.extend(read.map(|file| (unit, *file as u64)));
        }
        let is_common = |file: &FileId| doubt.iter().all(|it| self.files[*file].is_read_by(it.0));
        if rivalry.files.iter().any(is_common) {
            doubt.clear();
        }
        doubt
    }

    /// A unit is in doubt if it reads none of the types that the definer reads for the name.
    fn doubt_declarations(&self, symbol: &Symbol, chooser: &mut Chooser) {
        let definers = symbol.holders.iter().filter(|it| it.1 != Role::Needed);
        for &(definer, _) in definers.take(MOST_DEFINERS) {
            let defined = self.heads(symbol, definer, |_| true);
            if defined.is_empty() {
                continue;
            }
            for &(unit, role) in symbol.holders {
                // A member is declared in its class, and one that seems not to be is a namesake.
                let declared = self.heads(symbol, unit, |kind| kind != Kind::Method);
                if declared.is_empty() || !declared.is_disjoint(&defined) {
                    continue;
                }
                if chooser.take(vec![(definer, 0), (unit, 1)]) && role == Role::Needed {
                    let declarations = &mut chooser.choice.declarations;
                    declarations.insert((unit, symbol.raw.into()));
                }
            }
        }
    }

    fn heads(&self, symbol: &Symbol, unit: UnitId, counts: fn(Kind) -> bool) -> BTreeSet<u64> {
        let read = self
            .declarations(symbol)
            .filter(|(file, item)| counts(item.kind) && self.files[*file].is_read_by(unit));
        read.map(|(_, item)| item.head).collect()
    }

    /// Whether another file defines this type too.
    pub fn has_rival(&self, item: &Item, file: FileId) -> bool {
        let mut rivalries = self.rivalries_of(item.name);
        rivalries.any(|it| it.is_type && it.scoped == item.scoped && it.files.contains(&file))
    }
}

/// A unit cannot see two definitions of one type, so `#if` hides one of a pair that it reads.
fn are_read_together(files: &[File], rivals: &BTreeSet<FileId>) -> bool {
    let Some((one, other)) = rivals.iter().collect_tuple() else {
        return false;
    };
    let mut readers = files[*one].readers.iter();
    readers.any(|unit| files[*other].is_read_by(*unit))
}
