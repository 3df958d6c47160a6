//! The linker's symbol table: who defines and who needs each name, among the files taken so far.

mod slot;
mod versions;
mod wraps;

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

pub use self::slot::{Claim, Slot};
use super::{
    inputs::{Input, Inputs},
    library::Library,
    linker::Hold,
    object::{Defined, Name, Object, without_version},
};
use crate::model::SymbolStrength;

/// An object's place among the inputs, and within its archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub input: usize,
    pub member: usize,
}

/// Why an object is in the link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Named,
    /// Something needed it, when the linker had read this many inputs.
    Needed {
        inputs_read: usize,
    },
}

pub struct TakenObject {
    pub object: Rc<Object>,
    pub cause: Cause,
    pub is_excluded: bool,
}

pub struct TakenLibrary<'a> {
    pub library: Rc<Library<'a>>,
    /// How many objects had been taken before it.
    pub objects_before: usize,
}

pub struct Table<'a> {
    pub inputs: Rc<Inputs<'a>>,
    pub objects: Vec<TakenObject>,
    pub libraries: Vec<TakenLibrary<'a>>,
    pub slots: HashMap<Name, Slot>,
    /// For each name, its spellings with a version that the table holds.
    pub versions: HashMap<Name, Vec<Name>>,
    /// The names that an archive or a library may still have to supply, oldest first.
    pub open: Vec<Name>,
    taken: HashSet<Position>,
    /// What `--wrap` makes of a reference.
    redirects: HashMap<Name, Name>,
    /// The spellings with a version that have become one with the plain name.
    merged: HashSet<Name>,
    /// How many names were undefined when an object first referred to them.
    pub fresh_references: usize,
}

impl<'a> Table<'a> {
    pub fn new(inputs: Rc<Inputs<'a>>) -> Self {
        Self {
            redirects: wraps::redirects(&inputs.options.wrapped),
            inputs,
            objects: Vec::new(),
            libraries: Vec::new(),
            slots: HashMap::default(),
            versions: HashMap::default(),
            open: Vec::new(),
            taken: HashSet::default(),
            merged: HashSet::default(),
            fresh_references: 0,
        }
    }

    pub fn defined(&self, claim: Claim) -> &Defined {
        &self.objects[claim.object].object.definitions[claim.definition]
    }

    pub fn hold(&self, claim: Claim) -> Hold {
        let defined = self.defined(claim);
        match defined.strength {
            SymbolStrength::Strong => Hold::Strong,
            SymbolStrength::Comdat if defined.is_firm => Hold::Strong,
            SymbolStrength::Comdat | SymbolStrength::Weak => Hold::Weak,
            SymbolStrength::Common => self.inputs.linker().hold_of_common(),
        }
    }

    /// Whether the definition is hidden or protected, by itself or through `--exclude-libs`.
    pub fn binds_locally(&self, claim: Claim) -> bool {
        let defined = self.defined(claim);
        defined.is_hidden || defined.is_protected || self.objects[claim.object].is_excluded
    }

    /// Whether the claim is a COMDAT copy that an earlier copy displaced.
    pub fn is_discarded(&self, slot: &Slot, claim: Claim) -> bool {
        let is_comdat = |claim: &Claim| self.defined(*claim).strength == SymbolStrength::Comdat;
        is_comdat(&claim) && slot.claims.iter().copied().find(is_comdat) != Some(claim)
    }

    pub fn is_common(&self, slot: &Slot) -> bool {
        let best = slot.best.map(|claim| self.defined(claim).strength);
        best == Some(SymbolStrength::Common) && !slot.is_assigned
    }

    pub fn is_taken(&self, position: Position) -> bool {
        self.taken.contains(&position)
    }

    /// The first library that was read and defines the name.
    pub fn library_defining(&self, name: &str) -> Option<usize> {
        let mut libraries = self.libraries.iter();
        libraries.position(|taken| taken.library.defines(name))
    }

    /// Whether something asks for the name, and nothing so far supplies it.
    pub fn is_undefined(&self, name: &str) -> bool {
        let Some(slot) = self.slots.get(name) else {
            return false;
        };
        if slot.is_defined() || !(slot.is_needed() || slot.is_requested) {
            return false;
        }
        let passes_over_libraries =
            slot.is_hidden && !self.inputs.linker().binds_to_libraries_at_once();
        passes_over_libraries || self.library_defining(name).is_none()
    }

    /// Whether an archive that the linker comes to now must supply the name.
    pub fn wants_member_for(&self, name: &str) -> bool {
        if !self.is_undefined(name) {
            return false;
        }
        let slot = &self.slots[name];
        let stays_weak =
            slot.is_weakly_used && self.inputs.linker().lets_weak_references_mask_libraries();
        !stays_weak || slot.is_needed_by_objects() || slot.is_requested
    }

    /// Forgets the open names that no archive can be asked for any more.
    pub fn close_supplied_names(&mut self) {
        for name in std::mem::take(&mut self.open) {
            if self.is_undefined(&name) || self.is_common(&self.slots[&name]) {
                self.open.push(name);
            } else {
                self.slot(&name).is_open = false;
            }
        }
    }

    /// Takes an object or every member of a whole archive. Any other input is left alone.
    pub fn take_named_objects(&mut self, input: usize) {
        for member in 0..self.named_object_count(input) {
            self.take_object(Position { input, member }, Cause::Named);
        }
    }

    pub fn named_object_count(&self, input: usize) -> usize {
        match &self.inputs.list[input] {
            Input::Object(_) => 1,
            Input::Archive { archive, whole, .. } if *whole => archive.member_count(),
            _ => 0,
        }
    }

    /// Gives the object, unless it was taken before.
    pub fn take_object(&mut self, position: Position, cause: Cause) -> Option<Rc<Object>> {
        if !self.taken.insert(position) {
            return None;
        }
        let (object, is_excluded) = match &self.inputs.list[position.input] {
            Input::Object(object) => (object.clone(), false),
            Input::Archive {
                archive,
                is_excluded,
                ..
            } => (archive.member(position.member), *is_excluded),
            Input::Library { .. } => return None,
        };
        let index = self.objects.len();
        self.objects.push(TakenObject {
            object: object.clone(),
            cause,
            is_excluded,
        });
        for (definition, defined) in object.definitions.iter().enumerate() {
            let claim = Claim {
                object: index,
                definition,
            };
            self.add_claim(claim, defined);
        }
        self.add_references(index, &object);
        Some(object)
    }

    fn add_claim(&mut self, claim: Claim, defined: &Defined) {
        let is_excluded = self.objects[claim.object].is_excluded;
        let slot = self.slot(&defined.name);
        slot.claims.push(claim);
        slot.is_hidden |= defined.is_hidden;
        slot.is_protected |= defined.is_protected || is_excluded;
        let is_comdat = defined.strength == SymbolStrength::Comdat;
        if is_comdat && std::mem::replace(&mut slot.has_comdat, true) {
            return;
        }
        let best = slot.best;
        if best.is_none_or(|best| self.hold(claim) > self.hold(best)) {
            self.slot(&defined.name).best = Some(claim);
        }
        if defined.strength == SymbolStrength::Common {
            self.keep_open(&defined.name);
        }
    }

    fn add_references(&mut self, index: usize, object: &Object) {
        let requests_are_needs = self.inputs.linker().hardens_requested_references();
        for reference in &object.references {
            let name = self.target_of(&reference.name);
            self.fresh_references += usize::from(self.is_new_to_objects(&name));
            let slot = self.slot(&name);
            slot.is_hidden |= reference.is_hidden;
            slot.is_used_by_objects_first |= slot.library_needers.is_empty();
            if reference.is_weak && !(slot.is_requested && requests_are_needs) {
                slot.is_weakly_used = true;
            } else {
                slot.needers.push(index);
            }
            self.keep_open(&name);
        }
    }

    fn is_new_to_objects(&self, name: &str) -> bool {
        let is_known =
            |slot: &Slot| slot.is_defined() || slot.is_weakly_used || !slot.needers.is_empty();
        !self.slots.get(name).is_some_and(is_known) && self.library_defining(name).is_none()
    }

    pub fn forget_needers(&mut self, name: &Name) {
        self.slot(name).needers.clear();
    }

    /// Turns a common symbol into a need of its object.
    pub fn demote_common(&mut self, name: &Name) {
        let slot = self.slot(name);
        slot.is_demoted = true;
        slot.needers
            .extend(slot.best.take().map(|claim| claim.object));
    }

    pub fn take_library(&mut self, library: &Rc<Library<'a>>) {
        let index = self.libraries.len();
        self.libraries.push(TakenLibrary {
            library: library.clone(),
            objects_before: self.objects.len(),
        });
        for need in &library.needs {
            let name = self.target_of_library(need);
            self.slot(&name).library_needers.push(index);
            self.keep_open(&name);
        }
    }

    /// Enters the needs of a library that comes too late to take anything from an archive.
    pub fn add_indirect_needs(&mut self, index: usize, library: &Library) {
        for need in &library.needs {
            let name = self.target_of_library(need);
            self.slot(&name).indirect_needers.push(index);
        }
    }

    pub fn has_library(&self, library: &Library<'a>) -> bool {
        let mut libraries = self.libraries.iter();
        libraries.any(|taken| taken.library.id == library.id)
    }

    pub fn request(&mut self, name: &Name) {
        self.slot(name).is_requested = true;
        self.keep_open(name);
    }

    pub fn require(&mut self, name: &Name) {
        self.slot(name).is_required = true;
        self.keep_open(name);
    }

    pub fn alias(&mut self, name: &Name) {
        self.require(name);
        self.slot(name).is_aliased = true;
    }

    pub fn assign(&mut self, name: &str) {
        self.slot(&name.into()).is_assigned = true;
    }

    fn keep_open(&mut self, name: &Name) {
        if !std::mem::replace(&mut self.slot(name).is_open, true) {
            self.open.push(name.clone());
        }
    }

    fn slot(&mut self, name: &Name) -> &mut Slot {
        self.slots.entry(name.clone()).or_insert_with(|| {
            if name.contains('@') {
                let versions = self.versions.entry(without_version(name).into());
                versions.or_default().push(name.clone());
            }
            Slot::EMPTY
        })
    }
}
