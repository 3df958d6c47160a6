//! Random links over a few names, so that definitions often compete.

use super::files::{Role, Symbol};
use crate::model::{
    Defsym, LinkId, LinkKind, LinkOptions, Linker, UnitId, VersionPattern, VersionScript,
};

const NAMES: [&str; 10] = [
    "f0",
    "f1",
    "f2",
    "f3",
    "g0",
    "g1",
    "_ZN2ns1hEv",
    "v0",
    "v1",
    "v2",
];
const LINKER_NAMES: [&str; 4] = ["_end", "_DYNAMIC", "__bss_start", "__ehdr_start"];
const WRAPPED: &str = "f0";

/// SplitMix64, so that a seed means the same links whatever becomes of any crate.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = self.0;
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits ^ (bits >> 31)) % limit as u64) as usize
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}

#[derive(Clone, Debug)]
pub enum Item {
    Object(UnitId),
    Archive { members: Vec<UnitId>, whole: bool },
    Library { link: LinkId, as_needed: bool },
    Group(Vec<Item>),
}

pub fn archive_name(members: &[UnitId]) -> String {
    format!("lib{}.a", members[0])
}

pub struct Plan {
    pub kind: LinkKind,
    pub items: Vec<Item>,
    pub options: LinkOptions,
}

/// An earlier link that made a library, and the names that it exports, sorted.
pub type Available = (LinkId, Vec<String>);

pub struct Generator<'g> {
    pub random: &'g mut Random,
    pub linker: Linker,
    /// The symbols of every unit so far. New units are added.
    pub units: &'g mut Vec<Vec<Symbol>>,
    pub libraries: &'g [Available],
}

impl Generator<'_> {
    pub fn link(&mut self, kind: LinkKind) -> Plan {
        let first_unit = self.units.len();
        let mut items = self.items();
        let mut options = self.options(kind, &items);
        let first = self.unit(false);
        if kind == LinkKind::Executable {
            self.add(first, "_start", Role::Strong, false);
        }
        if self.has_named_versions(&options) && kind == LinkKind::Shared {
            self.give_versions(first_unit);
        }
        if !options.wrapped.is_empty() && self.random.percent(85) {
            let unit = first_unit + self.random.below(self.units.len() - first_unit);
            self.add(unit, &format!("__wrap_{WRAPPED}"), Role::Strong, false);
            self.add(unit, &format!("__real_{WRAPPED}"), Role::Need, false);
        }
        let on_offer = self.names_on_offer(first_unit, &items);
        for unit in first_unit..self.units.len() {
            self.add_references(unit, if unit == first { 3 } else { 1 }, &on_offer);
            self.random.shuffle(&mut self.units[unit]);
        }
        self.add_named_symbols(&mut options, &on_offer);
        self.group_some(&mut items);
        let place = if self.random.percent(85) {
            0
        } else {
            self.random.below(items.len() + 1)
        };
        items.insert(place, Item::Object(first));
        Plan {
            kind,
            items,
            options,
        }
    }

    fn items(&mut self) -> Vec<Item> {
        let mut items = Vec::new();
        for _ in 0..1 + self.random.below(5) {
            let item = match self.random.below(20) {
                0..4 => Item::Object(self.unit(false)),
                4 if !items.is_empty() => self.random.pick(&items),
                5..13 if !self.libraries.is_empty() => Item::Library {
                    link: self.random.pick(self.libraries).0,
                    as_needed: self.random.percent(50),
                },
                _ => self.archive(),
            };
            items.push(item);
        }
        items
    }

    fn archive(&mut self) -> Item {
        let whole = self.random.percent(10);
        let count = 1 + self.random.below(3);
        let members = (0..count).map(|_| self.unit(!whole)).collect();
        Item::Archive { members, whole }
    }

    fn group_some(&mut self, items: &mut Vec<Item>) {
        if items.len() >= 2 && self.random.percent(25) {
            let start = self.random.below(items.len() - 1);
            let end = start + 2 + self.random.below(items.len() - start - 1);
            let inner = items.drain(start..end).collect();
            items.insert(start, Item::Group(inner));
        }
    }

    fn unit(&mut self, is_member: bool) -> UnitId {
        let unit = self.units.len();
        self.units.push(Vec::new());
        for _ in 0..usize::from(is_member) + self.random.below(3) {
            let name = self.random.pick(&NAMES);
            let role = match self.random.below(20) {
                0..4 => Role::Weak,
                4..8 => Role::Comdat,
                8..10 if name.starts_with('v') => Role::Unique,
                10..13 if name.starts_with('v') => Role::Common,
                _ => Role::Strong,
            };
            let is_hidden = self.random.percent(8);
            self.add(unit, name, role, is_hidden);
        }
        for symbol in &mut self.units[unit] {
            symbol.is_protected = !symbol.is_hidden && self.random.percent(4);
        }
        unit
    }

    /// An object has each name once, with or without a version.
    fn add(&mut self, unit: UnitId, name: &str, role: Role, is_hidden: bool) {
        let base = name.split('@').next();
        let symbols = &mut self.units[unit];
        if symbols.iter().all(|one| one.name.split('@').next() != base) {
            symbols.push(Symbol {
                name: name.into(),
                role,
                is_hidden,
                is_protected: false,
            });
        }
    }

    fn has_named_versions(&self, options: &LinkOptions) -> bool {
        let mut patterns = options.version_scripts.iter().flat_map(|one| &one.patterns);
        patterns.any(|pattern| pattern.version.is_some())
    }

    fn give_versions(&mut self, first_unit: UnitId) {
        for symbol in self.units[first_unit..].iter_mut().flatten() {
            if symbol.role == Role::Strong && !symbol.is_hidden && self.random.percent(25) {
                symbol.name += self.random.pick(&["@V1", "@V1", "@@V2"]);
            }
        }
    }

    fn names_on_offer(&self, first_unit: UnitId, items: &[Item]) -> Vec<String> {
        let mut names = Vec::new();
        for symbol in self.units[first_unit..].iter().flatten() {
            let base = symbol.name.split('@').next().unwrap();
            if NAMES.contains(&base) {
                names.push(base.to_owned());
            }
        }
        for (library, exports) in self.libraries {
            let is_it = |item: &Item| matches!(item, Item::Library { link, .. } if link == library);
            if items.iter().any(is_it) {
                names.extend_from_slice(exports);
            }
        }
        names.retain(|name| NAMES.contains(&name.split('@').next().unwrap()));
        names
    }

    fn name_to_use(&mut self, on_offer: &[String]) -> String {
        match self.random.below(100) {
            0..3 => self.random.pick(&LINKER_NAMES).into(),
            10.. if !on_offer.is_empty() => self.random.pick(on_offer),
            _ => self.random.pick(&NAMES).into(),
        }
    }

    fn add_references(&mut self, unit: UnitId, usual_count: usize, on_offer: &[String]) {
        for _ in 0..usual_count - 1 + self.random.below(3) {
            let name = self.name_to_use(on_offer);
            let is_plain = !name.contains('@');
            let role = if is_plain && self.random.percent(10) {
                Role::WeakReference
            } else {
                Role::Need
            };
            let is_hidden = is_plain && self.random.percent(3);
            self.add(unit, &name, role, is_hidden);
        }
    }

    fn options(&mut self, kind: LinkKind, items: &[Item]) -> LinkOptions {
        let mut options = LinkOptions {
            linker: self.linker,
            allows_duplicates: self.random.percent(8),
            uses_indirect_libraries: self.random.percent(6) && self.linker == Linker::Bfd,
            ..LinkOptions::default()
        };
        if self.random.percent(10) {
            options.wrapped.push(WRAPPED.into());
        }
        if self.random.percent(10) {
            options.allows_undefined = Some(kind == LinkKind::Executable);
        }
        if self.random.percent(12) {
            options.allows_undefined_in_libraries = Some(kind == LinkKind::Executable);
        }
        if self
            .random
            .percent(if kind == LinkKind::Shared { 45 } else { 4 })
        {
            options.version_scripts.push(self.version_script());
        }
        for item in items {
            if let Item::Archive { members, .. } = item
                && self.random.percent(8)
            {
                let names = [
                    archive_name(members),
                    format!("lib{}", members[0]),
                    "ALL".into(),
                ];
                options.excluded_libraries.push(self.random.pick(&names));
            }
        }
        options
    }

    fn add_named_symbols(&mut self, options: &mut LinkOptions, on_offer: &[String]) {
        if self.random.percent(10) {
            options.requested.push(self.random.pick(&NAMES).into());
        }
        // gold and lld have no such option.
        if self.random.percent(4) && matches!(self.linker, Linker::Bfd | Linker::Mold) {
            options.required.push(self.random.pick(&NAMES).into());
        }
        if self.random.percent(8) {
            let name = String::from(self.random.pick(&NAMES[1..]));
            let mut needs = vec![self.name_to_use(on_offer)];
            needs.retain(|need| *need != name && need != WRAPPED && NAMES.contains(&&**need));
            needs.truncate(self.random.below(2));
            options.defsyms.push(Defsym { name, needs });
        }
    }

    /// No text stands twice, since some linkers refuse that.
    fn version_script(&mut self) -> VersionScript {
        let mut texts = [
            "f0", "f1", "g0", "v0", "f?", "*1", "[gv]*", "ns::*", "ns::h()",
        ];
        self.random.shuffle(&mut texts);
        let versions = if self.random.percent(60) {
            vec![Some("V1"), Some("V2")]
        } else {
            vec![None]
        };
        let mut patterns = Vec::new();
        let mut texts = texts.into_iter();
        for version in &versions {
            for is_local in [false, false, true] {
                let text = texts.next().unwrap();
                patterns.push(pattern(*version, is_local, text));
            }
        }
        if self.random.percent(60) {
            let (version, is_local) = (self.random.pick(&versions), self.random.percent(70));
            patterns.push(pattern(version, is_local, "*"));
        }
        patterns.sort_by_key(|pattern| (pattern.version.clone(), pattern.is_local));
        VersionScript { patterns }
    }
}

fn pattern(version: Option<&str>, is_local: bool, text: &str) -> VersionPattern {
    VersionPattern {
        version: version.map(String::from),
        is_local,
        text: text.into(),
        is_glob: text.contains(['*', '?', '[']),
        is_cxx: text.contains("::"),
    }
}
