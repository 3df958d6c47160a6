//! A link after the search: who holds each name, and which libraries the output will load.

use std::{collections::HashSet, rc::Rc};

use itertools::Itertools;

use super::{
    answer::gap,
    inputs::Inputs,
    library::{Library, LibraryId},
    linker::Hold,
    object::without_version,
    search::{self, Reading},
    table::{Claim, Slot, Table},
};
use crate::{
    binary::SymbolVersion,
    model::{Gap, LinkKind, Linker},
};

pub struct Outcome<'a> {
    pub table: Table<'a>,
    reading: Reading,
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
    pub fn new(inputs: &Rc<Inputs<'a>>, reading: Reading) -> Self {
        let mut outcome = Self {
            table: search::fill_table(inputs, reading),
            reading,
            is_kept: Vec::new(),
            indirect: Vec::new(),
            unknown_indirect: None,
        };
        outcome.claim_versions_from_scripts();
        outcome.is_kept = outcome.decide_as_needed();
        outcome.merge_overridden_versions();
        outcome.find_indirect_libraries();
        outcome.demote_commons_of_indirect_libraries();
        outcome.harden_hidden_references();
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
            if let Some(library) = self.library_that_served(name, slot) {
                is_kept[library] = true;
            }
        }
        is_kept
    }

    fn library_that_served(&self, name: &str, slot: &Slot) -> Option<usize> {
        let first_needer = *slot.needers.first()?;
        if !self.inputs().linker().binds_to_libraries_at_once() {
            if slot.is_defined() || slot.is_hidden {
                return None;
            }
            return self.table.library_defining(name);
        }
        if self.is_overridden_unread(name, slot) {
            return None;
        }
        let first_definer = slot.claims.first().map_or(usize::MAX, |claim| claim.object);
        if first_definer <= first_needer {
            return None;
        }
        let library = self.table.library_defining(name)?;
        (self.table.libraries[library].objects_before <= first_definer).then_some(library)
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
        for (index, library) in self.indirect.iter().enumerate() {
            self.table.add_indirect_needs(index, library);
        }
    }

    /// bfd prefers an indirect library's variable to a common symbol, and then refuses to use that library.
    fn demote_commons_of_indirect_libraries(&mut self) {
        if !self.inputs().opens_indirect_libraries() {
            return;
        }
        for name in self.table.open.clone() {
            let slot = &self.table.slots[&name];
            if !self.table.is_common(slot)
                || slot.binds_locally()
                || self.gives_way_to_library(&name, slot)
            {
                continue;
            }
            let mut libraries = self.indirect.iter();
            if libraries.any(|library| library.outranks_common(&name, self.reading)) {
                self.table.demote_common(&name);
            }
        }
    }

    /// gold refuses a hidden reference that it has bound to a library, even a weak one.
    fn harden_hidden_references(&mut self) {
        if !self.inputs().linker().binds_to_libraries_at_once() {
            return;
        }
        let mut bound = Vec::new();
        for (name, slot) in &self.table.slots {
            if slot.is_hidden && !slot.is_defined() && self.table.library_defining(name).is_some() {
                bound.push(name.clone());
            }
        }
        for name in bound {
            self.table.require(&name);
        }
    }

    pub fn kept_libraries(&self) -> impl Iterator<Item = &Rc<Library<'a>>> {
        let libraries = self.table.libraries.iter().zip(&self.is_kept);
        libraries
            .filter(|(_, is_kept)| **is_kept)
            .map(|(taken, _)| &taken.library)
    }

    /// The output's `DT_NEEDED` entries.
    pub fn dependencies(&self) -> Vec<LibraryId<'a>> {
        let inputs = self.inputs();
        let mut ids: Vec<_> = self.kept_libraries().map(|library| library.id).collect();
        // A library that only a group's second round took still stands where the line names it.
        let named = inputs.named_libraries();
        if named.iter().map(|(_, library)| library.id).all_unique() {
            let place_of = |id| named.iter().position(|(_, library)| library.id == id);
            ids.sort_by_cached_key(|id| place_of(*id).unwrap_or(usize::MAX));
        }
        ids
    }

    /// The object's definition that the name gets, if it gets one.
    pub fn winning_claim(&self, name: &str, slot: &Slot) -> Option<Claim> {
        if slot.is_assigned {
            return None;
        }
        if self.gives_way_to_library(name, slot) {
            return self.claim_that_outlasts_library(name, slot);
        }
        slot.best
    }

    /// bfd settles each definition as it comes, and a weak one displaces a library's, or keeps it out.
    fn claim_that_outlasts_library(&self, name: &str, slot: &Slot) -> Option<Claim> {
        if self.inputs().linker() != Linker::Bfd {
            return None;
        }
        let read_after = self.table.libraries[self.table.library_defining(name)?].objects_before;
        let claims = slot
            .claims
            .iter()
            .copied()
            .filter(|&claim| !self.table.is_discarded(slot, claim));
        let (weak, common): (Vec<_>, Vec<_>) =
            claims.partition(|&claim| self.table.hold(claim) == Hold::Weak);
        let Some(later) = weak.iter().find(|claim| claim.object >= read_after) else {
            let was_weak =
                !weak.is_empty() && common.iter().all(|claim| claim.object >= read_after);
            return if was_weak { slot.best } else { None };
        };
        let still_later = common.iter().find(|claim| claim.object > later.object);
        Some(*still_later.unwrap_or(later))
    }

    fn gives_way_to_library(&self, name: &str, slot: &Slot) -> bool {
        if !self.table.is_common(slot) || slot.binds_locally() {
            return false;
        }
        let mut libraries = self.kept_libraries();
        match self.inputs().linker() {
            Linker::Bfd => libraries.any(|library| library.outranks_common(name, self.reading)),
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

    fn is_excluded(&self, slot: &Slot, winner: Option<Claim>) -> bool {
        let is_excluded = |claim: &Claim| self.table.objects[claim.object].is_excluded;
        if !self.inputs().linker().excludes_losing_definitions() {
            return winner.iter().any(is_excluded);
        }
        let mut claims = slot.claims.iter();
        claims.any(|claim| is_excluded(claim) && !self.table.is_discarded(slot, *claim))
    }

    fn is_hidden(&self, name: &str, slot: &Slot, version: Option<&SymbolVersion>) -> bool {
        let is_hidden = |name: &str| {
            self.table
                .slots
                .get(name)
                .is_some_and(|slot| slot.is_hidden)
        };
        if slot.is_hidden {
            return true;
        }
        if version.is_some_and(|version| version.is_default) {
            return is_hidden(without_version(name));
        }
        if !slot.is_assigned || !self.inputs().linker().hides_aliases_of_hidden_names() {
            return false;
        }
        let mut defsyms = self.inputs().options.defsyms.iter();
        defsyms.any(|one| one.name == name && matches!(&one.needs[..], [only] if is_hidden(only)))
    }

    /// `claim` is `None` for a definition by `--defsym`.
    pub fn export(&self, name: &str, slot: &Slot, claim: Option<Claim>) -> Export {
        let own_version = claim.and_then(|claim| self.table.defined(claim).version.as_ref());
        if self.inputs().kind() == LinkKind::Collection {
            return Export::As(own_version.cloned());
        }
        if self.is_hidden(name, slot, own_version) {
            return Export::Hidden;
        }
        if self.is_excluded(slot, claim) {
            return Export::Withheld;
        }
        let name = without_version(name);
        if let Some(version) = own_version {
            if self.inputs().scripts.hides_version(name, version) {
                return Export::Withheld;
            }
            return Export::As(Some(version.clone()));
        }
        match self.inputs().scripts.deciding_pattern(name) {
            None => Export::As(None),
            Some(pattern) if pattern.is_local => Export::Withheld,
            Some(pattern) => Export::As(pattern.version.clone().map(|version| SymbolVersion {
                is_default: !self.loses_default_version(name, slot, &version),
                name: version,
            })),
        }
    }
}
