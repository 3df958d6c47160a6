//! Doubts about one header that two units may read differently, through a macro, a flag or what they
//! declared before it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use itertools::Itertools;

use super::{
    Doubts, File, FileId, Index, Unit,
    choice::{Chooser, Doubt},
    order::IncludeOrder,
    rivals::Rivals,
    shared::{Role, Symbol},
    sketch::{Item, Kind, Word, hash},
};
use crate::model::UnitId;

/// How many further units one macro or name may cost. Most of those that differ change nothing.
const UNITS_FOR_A_WORD: usize = 4;
/// The same for flags, which bear on every header.
const UNITS_FOR_FLAGS: usize = 12;
/// All words together may cost one unit in so many, and never less than a few.
const SHARE_OF_UNITS: usize = 8;
const FEWEST_UNITS: usize = 12;
/// How many declarations that depend on one word are followed.
const MOST_DEPENDENTS: usize = 256;

pub fn doubt(doubts: &Doubts, symbols: &[Symbol], rivals: &Rivals, chooser: &mut Chooser) {
    let influence = Influence::new(doubts, symbols, rivals);
    influence.doubt_abi(symbols, chooser);
    influence.doubt_instructions(symbols, chooser);

    let budget = FEWEST_UNITS.max(doubts.units.len() / SHARE_OF_UNITS);
    let limit = chooser.choice.units.len() + budget;
    for word in influence.mentions.keys().copied().sorted() {
        let Some(values) = influence.values(word) else {
            continue;
        };
        let own_limit = limit.min(chooser.choice.units.len() + UNITS_FOR_A_WORD);
        let is_settled = influence.doubt_word(word, &values, own_limit, chooser);
        chooser.choice.is_cut_short |= !is_settled && own_limit == limit;
    }
}

struct Influence<'a> {
    doubts: &'a Doubts,
    rivals: &'a Rivals<'a>,
    order: IncludeOrder,
    /// The items of the files that several units read, by each word that they mention.
    mentions: Index<'a>,
    /// By each of its words, and by its scoped name.
    symbols: HashMap<Word, Vec<&'a Symbol<'a>>>,
    /// For each macro that flags name, the units and the hashes of their flags.
    flags: HashMap<Word, Vec<(UnitId, u64)>>,
}

/// Takes the pairs that settle a doubt while no more than `limit` units are chosen. Says whether it took all.
fn take_within(chooser: &mut Chooser, doubt: Doubt, limit: usize) -> bool {
    for pair in chooser.pairs(doubt) {
        let units = &mut chooser.choice.units;
        let new = pair.iter().filter(|unit| !units.contains(unit)).count();
        if new > 0 && units.len() + new > limit {
            return false;
        }
        units.extend(pair);
    }
    true
}

impl<'a> Influence<'a> {
    fn new(doubts: &'a Doubts, symbols: &'a [Symbol], rivals: &'a Rivals) -> Self {
        let mut influence = Self {
            doubts,
            rivals,
            order: IncludeOrder::new(doubts),
            mentions: Index::new(),
            symbols: HashMap::new(),
            flags: HashMap::new(),
        };
        for (id, file) in doubts.files.iter().enumerate() {
            if file.readers.len() < 2 {
                continue;
            }
            for item in &file.sketch.items {
                // A unit that lacks the only declaration of a name cannot use that name.
                let has_namesake = rivals.items_named(item.name).len() > 1;
                for word in &item.words {
                    if has_namesake || !item.gates.contains(word) {
                        let mentions = influence.mentions.entry(*word).or_default();
                        mentions.push((id, item));
                    }
                }
            }
        }
        for symbol in symbols {
            for word in rivals.words(symbol).into_iter().chain([symbol.scoped]) {
                influence.symbols.entry(word).or_default().push(symbol);
            }
        }
        for (id, unit) in doubts.known_units() {
            for (name, flag) in &unit.setting.macros {
                let flags = influence.flags.entry(hash(name)).or_default();
                flags.push((id, hash(flag)));
            }
        }
        influence
    }

    fn by_unit(&self, units: impl Iterator<Item = UnitId>, value: fn(&Unit) -> u64) -> Doubt {
        let known = |id: UnitId| Some((id, value(self.doubts.units[id].as_ref()?)));
        units.filter_map(known).collect()
    }

    fn varies(&self, value: fn(&Unit) -> u64) -> bool {
        !self.doubts.known_units().map(|it| value(it.1)).all_equal()
    }

    fn doubt_abi(&self, symbols: &[Symbol], chooser: &mut Chooser) {
        let abi = |unit: &Unit| unit.abi;
        if !self.varies(abi) {
            return;
        }
        let limit = chooser.choice.units.len() + UNITS_FOR_FLAGS;
        for symbol in symbols {
            if symbol.is_inline_somewhere() || self.has_own_type(symbol) {
                let doubt = self.by_unit(symbol.units(), abi);
                chooser.choice.is_cut_short |= !take_within(chooser, doubt, limit);
            }
        }
    }

    fn has_own_type(&self, symbol: &Symbol) -> bool {
        let words = self.rivals.words(symbol);
        let mut items = words.iter().flat_map(|word| self.rivals.items_named(*word));
        items.any(|(_, item)| item.kind == Kind::Type)
    }

    fn doubt_instructions(&self, symbols: &[Symbol], chooser: &mut Chooser) {
        let target = |unit: &Unit| hash(&unit.setting.translation.target);
        if !self.varies(target) {
            return;
        }
        let mut doubts: Vec<Doubt> = Vec::new();
        for symbol in symbols {
            doubts.push(self.by_unit(symbol.holders_as(Role::Inline), target));
        }
        // The C++ library's functions are shared too, and are not among the symbols.
        let cxx = self
            .doubts
            .known_units()
            .filter(|it| it.1.setting.has_inline_copies);
        doubts.push(self.by_unit(cxx.map(|(id, _)| id), target));
        for doubt in doubts {
            for pair in chooser.pairs(doubt) {
                let choice = &mut chooser.choice;
                let has_room = choice.with_instructions.len() < UNITS_FOR_FLAGS;
                if has_room || pair.iter().all(|it| choice.with_instructions.contains(it)) {
                    choice.units.extend(pair);
                    choice.with_instructions.extend(pair);
                } else {
                    choice.is_cut_short = true;
                }
            }
        }
    }

    /// For each unit, a hash of what gives a word its meaning. `None` if that cannot vary.
    fn values(&self, word: Word) -> Option<BTreeMap<UnitId, u64>> {
        let items = self.rivals.items_named(word);
        if self.is_decoration(word) {
            return None;
        }
        let mut meanings: BTreeSet<(UnitId, u64)> = BTreeSet::new();
        meanings.extend(self.flags.get(&word).into_iter().flatten());
        for &(file, item) in items {
            if !self.may_be_missing_elsewhere(file, item)
                || self.only_its_own_file_cares(file, word)
            {
                continue;
            }
            let meaning = match item.kind {
                Kind::Macro => item.head,
                _ => hash(file),
            };
            let readers = self.doubts.files[file].readers.iter();
            meanings.extend(readers.map(|unit| (*unit, meaning)));
        }
        let mut values: BTreeMap<UnitId, u64> = BTreeMap::new();
        for (unit, meaning) in meanings {
            let value = values.entry(unit).or_default();
            *value = value.wrapping_add(meaning);
        }
        (!values.is_empty()).then_some(values)
    }

    fn is_decoration(&self, word: Word) -> bool {
        let mut items = self.rivals.items_named(word).iter();
        items.any(|(_, item)| item.is_decoration)
    }

    /// An overload bears only on the bodies that call it.
    fn is_only_functions(&self, word: Word) -> bool {
        let items = self.rivals.items_named(word);
        let is_function = |item: &Item| matches!(item.kind, Kind::Function | Kind::Method);
        items.iter().any(|(_, item)| is_function(item))
            && items
                .iter()
                .all(|(_, item)| is_function(item) || item.kind == Kind::Other)
            && !self.flags.contains_key(&word)
    }

    /// As with an include guard.
    fn only_its_own_file_cares(&self, file: FileId, word: Word) -> bool {
        let is_here = |(other, _): &(FileId, &Item)| *other == file;
        self.mentions[&word].iter().all(is_here)
            && self.rivals.items_named(word).iter().all(is_here)
            && !self.flags.contains_key(&word)
    }

    /// Whether a header could compile without this item too, and then mean something else.
    fn may_be_missing_elsewhere(&self, id: FileId, item: &Item) -> bool {
        let file = &self.doubts.files[id];
        if item.kind == Kind::Method {
            return false;
        }
        if file.is_source {
            // A type that only this source defines is incomplete to all others.
            let is_opaque =
                item.kind == Kind::Type && !item.is_private && !self.rivals.has_rival(item, id);
            return item.is_specialisation || (file.shows(item.line) && !is_opaque);
        }
        match item.kind {
            Kind::Macro => true,
            Kind::Type => self.rivals.has_rival(item, id),
            // An overload, or a constant or a typedef that another header has too.
            _ => self
                .rivals
                .items_named(item.name)
                .iter()
                .any(|(other, it)| {
                    let is_another = it.head != item.head
                        || (it.kind == Kind::Other && item.kind == Kind::Other);
                    let is_in_another_header = *other != id && !self.doubts.files[*other].is_source;
                    is_another
                        && is_in_another_header
                        && it.scoped == item.scoped
                        && it.kind != Kind::Type
                }),
        }
    }

    /// Follows a word to the declarations that depend on it, the nearest first. Says whether the limit let it finish.
    fn doubt_word(
        &self,
        word: Word,
        values: &BTreeMap<UnitId, u64>,
        limit: usize,
        chooser: &mut Chooser,
    ) -> bool {
        let value_of = |unit: UnitId| (unit, values.get(&unit).copied().unwrap_or_default());
        let is_function = self.is_only_functions(word);
        let mut varies_in: HashMap<FileId, bool> = HashMap::new();
        let read_before = self.files_read_before(word);
        // With each name, the file that a unit must read for that name to pass anything on.
        let mut pending = VecDeque::from([(word, None)]);
        let mut seen = HashSet::from([word]);
        while let Some((next, home)) = pending.pop_front() {
            for &(file, item) in self.mentions.get(&next).into_iter().flatten() {
                if is_function && !matches!(item.kind, Kind::Function | Kind::Method) {
                    continue;
                }
                if item.kind != Kind::Macro && read_before.contains(&file) {
                    continue;
                }
                let readers = &self.doubts.files[file].readers;
                let varies = varies_in
                    .entry(file)
                    .or_insert_with(|| !readers.iter().map(|it| value_of(*it).1).all_equal());
                if !*varies
                    || (is_function && item.name == word)
                    || seen.len() > MOST_DEPENDENTS
                    || !seen.insert(item.scoped)
                {
                    continue;
                }
                for mut units in self.users(file, item) {
                    if let Some(home) = home {
                        units.retain(|unit| File::is_read_by(home, *unit));
                    }
                    if !take_within(chooser, units.into_iter().map(value_of).collect(), limit) {
                        return false;
                    }
                }
                let may_be_copied_in = item.kind != Kind::Function || item.is_private;
                if item.kind != Kind::Method && may_be_copied_in && !self.is_decoration(item.name) {
                    let home = (item.kind == Kind::Type).then(|| &self.doubts.files[file]);
                    let names = [&item.name].into_iter().chain(&item.enumerators);
                    pending.extend(names.map(|name| (*name, home)));
                }
            }
        }
        true
    }

    /// The files that every unit has read before anything defines a macro. Empty for any other word.
    fn files_read_before(&self, word: Word) -> HashSet<FileId> {
        let items = self.rivals.items_named(word).iter();
        if self.flags.contains_key(&word) || items.clone().any(|it| it.1.kind != Kind::Macro) {
            return HashSet::new();
        }
        let each = items.map(|(file, item)| self.order.read_before(*file, item.line));
        each.reduce(|all, next| &all & &next).unwrap_or_default()
    }

    /// For each symbol that an item bears on, the readers of its file that hold that symbol.
    fn users(&self, file: FileId, item: &Item) -> Vec<Vec<UnitId>> {
        let file = &self.doubts.files[file];
        let key = match item.kind {
            Kind::Macro => return Vec::new(),
            Kind::Method => item.scoped,
            _ => item.name,
        };
        let mut users: Vec<Vec<UnitId>> = Vec::new();
        for symbol in self.symbols.get(&key).into_iter().flatten() {
            // A function that is defined once has no other body to differ from.
            if matches!(item.kind, Kind::Type | Kind::Other) || symbol.is_inline_somewhere() {
                users.push(symbol.units().filter(|it| file.is_read_by(*it)).collect());
            }
        }
        if item.kind == Kind::Type {
            let readers = file.readers.iter().copied();
            users.push(readers.filter(|it| self.source_names(*it, item)).collect());
        }
        users
    }

    fn source_names(&self, unit: UnitId, of_type: &Item) -> bool {
        let Some(unit) = &self.doubts.units[unit] else {
            return false;
        };
        let mut names = of_type.enumerators.iter().chain([&of_type.name]);
        let items = &self.doubts.files[unit.source].sketch.items;
        names.any(|name| items.iter().any(|it| it.words.binary_search(name).is_ok()))
    }
}
