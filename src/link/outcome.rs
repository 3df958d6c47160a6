//! A link after the search: who holds each name, and which libraries the output will load.

use std::{collections::HashSet, rc::Rc};

use super::{
    answer::gap,
    inputs::Inputs,
    library::{Library, LibraryId},
    linker::Hold,
    object::without_version,
    search::{self, Commons},
    table::{Claim, Slot, Table},
    version_script::VersionScripts,
};
use crate::{
    binary::SymbolVersion,
    model::{Gap, LinkKind, Linker, SymbolStrength},
};

pub struct Outcome<'a> {
    pub table: Table<'a>,
    commons: Commons,
    scripts: VersionScripts,
    /// For each library in the table, whether the output names it.
    pub is_kept: Vec<bool>,
    /// The libraries that only other libraries bring in, in the loader's order.
    pub indirect: Vec<Rc<Library<'a>>>,
    /// Why there may be more of those.
    pub unknown_indirect: Option<Gap>,
}

/// What others can see of a definition in the output.
pub enum Export {
    As(Option<SymbolVersion>),
    Hidden,
    /// A version script or `--exclude-libs` keeps it inside.
    Withheld,
}

impl<'a> Outcome<'a> {
    pub fn new(inputs: &Rc<Inputs<'a>>, commons: Commons) -> Self {
        let mut outcome = Self {
            table: search::fill_table(inputs, commons),
            commons,
            scripts: VersionScripts::new(&inputs.options),
            is_kept: Vec::new(),
            indirect: Vec::new(),
            unknown_indirect: None,
        };
        outcome.is_kept = outcome.decide_as_needed();
        outcome.find_indirect_libraries();
        outcome
    }

    pub fn inputs(&self) -> &Inputs<'a> {
        &self.table.inputs
    }

    /// gold and lld read every library, and drop in the end those that serve no object.
    fn decide_as_needed(&self) -> Vec<bool> {
        let inputs = self.inputs();
        if !inputs.linker().reads_dropped_libraries() {
            return vec![true; self.table.libraries.len()];
        }
        let mut unconditional = HashSet::new();
        for (input, library) in inputs.named_libraries() {
            if !inputs.is_as_needed(input) {
                unconditional.insert(library.id);
            }
        }
        let libraries = self.table.libraries.iter();
        let mut is_kept: Vec<bool> = libraries
            .map(|taken| unconditional.contains(&taken.library.id))
            .collect();
        for (name, slot) in &self.table.slots {
            if slot.is_defined() || slot.is_hidden || !slot.is_needed_by_objects() {
                continue;
            }
            if let Some(library) = self.table.library_defining(name) {
                is_kept[library] = true;
            }
        }
        is_kept
    }

    fn find_indirect_libraries(&mut self) {
        let inputs = self.table.inputs.clone();
        let mut loaded: Vec<Rc<Library<'a>>> = self.kept_libraries().cloned().collect();
        let direct = loaded.len();
        let mut seen: HashSet<LibraryId> = loaded.iter().map(|library| library.id).collect();
        let mut next = 0;
        while let Some(library) = loaded.get(next).cloned() {
            next += 1;
            if let Some(gap) = library.gap_in_dependencies() {
                self.unknown_indirect.get_or_insert_with(|| gap.clone());
            }
            for &id in &library.dependencies {
                if !seen.insert(id) {
                    continue;
                }
                if let Some(dependency) = inputs.library(id) {
                    loaded.push(dependency.clone());
                } else if let LibraryId::Soname(soname) = id {
                    let gap = gap(soname, "a library needs it, and it was not read");
                    self.unknown_indirect.get_or_insert(gap);
                }
            }
        }
        self.indirect = loaded.split_off(direct);
    }

    pub fn kept_libraries(&self) -> impl Iterator<Item = &Rc<Library<'a>>> {
        let libraries = self.table.libraries.iter().zip(&self.is_kept);
        libraries.filter_map(|(taken, is_kept)| is_kept.then_some(&taken.library))
    }

    /// The output's `DT_NEEDED` entries.
    pub fn dependencies(&self) -> Vec<LibraryId<'a>> {
        self.kept_libraries().map(|library| library.id).collect()
    }

    /// The object's definition that the name gets, if it gets one.
    pub fn winning_claim(&self, name: &str, slot: &Slot) -> Option<Claim> {
        if slot.is_assigned || self.gives_way_to_library(name, slot) {
            return None;
        }
        slot.best
    }

    fn gives_way_to_library(&self, name: &str, slot: &Slot) -> bool {
        if !self.table.is_common(slot) || slot.is_hidden {
            return false;
        }
        let mut libraries = self.kept_libraries();
        match self.inputs().linker() {
            Linker::Bfd if self.commons == Commons::Yield => {
                libraries.any(|library| library.strength(name) == Some(SymbolStrength::Strong))
            }
            Linker::Mold => libraries.any(|library| library.defines(name)),
            _ => false,
        }
    }

    /// The definitions that cannot stand together. Empty if there is no such clash.
    pub fn clashing_claims(&self, slot: &Slot) -> Vec<Claim> {
        if slot.claims.len() < 2 || self.inputs().options.allows_duplicates {
            return Vec::new();
        }
        let mut strong = slot.claims.clone();
        strong.retain(|&claim| {
            self.table.hold(claim) == Hold::Strong && !self.table.is_discarded(slot, claim)
        });
        if strong.len() < 2 {
            strong.clear();
        }
        strong
    }

    /// `claim` is `None` for a definition by `--defsym`.
    pub fn export(&self, name: &str, slot: &Slot, claim: Option<Claim>) -> Export {
        let own_version = claim.and_then(|claim| self.table.defined(claim).version.as_ref());
        if self.inputs().kind() == LinkKind::Collection {
            return Export::As(own_version.cloned());
        }
        if slot.is_hidden {
            return Export::Hidden;
        }
        if claim.is_some_and(|claim| self.table.objects[claim.object].is_excluded) {
            return Export::Withheld;
        }
        let name = without_version(name);
        if let Some(version) = own_version {
            if self.scripts.hides_version(name, &version.name) {
                return Export::Withheld;
            }
            return Export::As(Some(version.clone()));
        }
        match self.scripts.deciding_pattern(name) {
            None => Export::As(None),
            Some(pattern) if pattern.is_local => Export::Withheld,
            Some(pattern) => Export::As(pattern.version.clone().map(|name| SymbolVersion {
                name,
                is_default: true,
            })),
        }
    }
}
