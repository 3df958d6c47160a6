//! The linker's symbol table: who defines and who needs each name, among the files taken so far.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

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

/// One definition, by its object's place in the table and its own place in the object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Claim {
    pub object: usize,
    definition: usize,
}

pub struct Slot {
    /// In the order in which the objects were taken.
    pub claims: Vec<Claim>,
    /// The first of the claims that hold the name hardest.
    pub best: Option<Claim>,
    /// The objects that refer to it, and not weakly.
    pub needers: Vec<usize>,
    pub library_needers: Vec<usize>,
    /// The libraries that need it and that only other libraries bring in.
    pub indirect_needers: Vec<usize>,
    pub is_weakly_used: bool,
    /// An object referred to it before any library did.
    pub is_used_by_objects_first: bool,
    /// An option asks for it.
    pub is_requested: bool,
    /// An option cannot do without it.
    pub is_required: bool,
    /// `--defsym` defines it.
    pub is_assigned: bool,
    /// A `--defsym` is computed from it, so no library can supply it.
    pub is_aliased: bool,
    /// Any object's definition or reference is hidden.
    pub is_hidden: bool,
    /// It was a common symbol, and gave way to an indirect library's variable.
    pub is_demoted: bool,
    /// A definition is protected, or comes from an archive of `--exclude-libs`.
    is_protected: bool,
    has_comdat: bool,
    is_listed: bool,
}

impl Slot {
    pub const EMPTY: Self = Self {
        claims: Vec::new(),
        best: None,
        needers: Vec::new(),
        library_needers: Vec::new(),
        indirect_needers: Vec::new(),
        is_aliased: false,
        is_hidden: false,
        is_demoted: false,
        is_weakly_used: false,
        is_used_by_objects_first: false,
        is_requested: false,
        is_required: false,
        is_assigned: false,
        is_protected: false,
        has_comdat: false,
        is_listed: false,
    };

    pub fn is_needed_by_objects(&self) -> bool {
        !self.needers.is_empty() || self.is_required
    }

    pub fn is_needed(&self) -> bool {
        self.is_needed_by_objects() || self.is_needed_by_libraries()
    }

    pub fn is_needed_by_libraries(&self) -> bool {
        !self.library_needers.is_empty() || !self.indirect_needers.is_empty()
    }

    /// Whether its visibility keeps every library's definition out.
    pub fn binds_locally(&self) -> bool {
        self.is_hidden || self.is_protected
    }

    pub fn is_defined(&self) -> bool {
        self.best.is_some() || self.is_assigned
    }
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
    is_redirecting: bool,
    /// The spellings with a version that have become one with the plain name.
    merged: HashSet<Name>,
    /// How many names were undefined when an object first referred to them.
    pub fresh_references: usize,
}

impl<'a> Table<'a> {
    pub fn new(inputs: Rc<Inputs<'a>>) -> Self {
        let mut redirects = HashMap::new();
        for name in &inputs.options.wrapped {
            redirects.insert(name.as_str().into(), format!("__wrap_{name}").into());
            redirects.insert(format!("__real_{name}").into(), name.as_str().into());
        }
        Self {
            is_redirecting: !inputs.linker().renames_after_search(),
            inputs,
            objects: Vec::new(),
            libraries: Vec::new(),
            slots: HashMap::new(),
            versions: HashMap::new(),
            open: Vec::new(),
            taken: HashSet::new(),
            redirects,
            merged: HashSet::new(),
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

    /// Whether the name is the library's `f@@V`, and an earlier library has `f`. bfd then mixes them up.
    pub fn is_shadowed(&self, name: &str, library: &Library<'a>) -> bool {
        let first = self.library_defining(without_version(name));
        library.has_as_default(name)
            && first.is_some_and(|first| self.libraries[first].library.id != library.id)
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
                self.slot(&name).is_listed = false;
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
            self.list(&defined.name);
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
            self.list(&name);
        }
    }

    fn is_new_to_objects(&self, name: &str) -> bool {
        let is_known =
            |slot: &Slot| slot.is_defined() || slot.is_weakly_used || !slot.needers.is_empty();
        !self.slots.get(name).is_some_and(is_known) && self.library_defining(name).is_none()
    }

    /// What `--wrap` makes of a reference, if anything.
    pub fn redirect_of(&self, reference: &str) -> Option<&Name> {
        if self.inputs.linker().wraps_every_version() {
            return self.redirects.get(without_version(reference));
        }
        self.redirects.get(reference)
    }

    pub fn target_of(&self, reference: &Name) -> Name {
        match self.redirect_of(reference) {
            Some(target) if self.is_redirecting => target.clone(),
            _ => reference.clone(),
        }
    }

    /// Hands the objects' references to `f@V` over to `f`.
    pub fn merge_into_plain(&mut self, name: &Name) {
        let needers = std::mem::take(&mut self.slot(name).needers);
        let plain = self.slot(&without_version(name).into());
        plain.needers.extend(needers);
        plain.needers.sort_unstable();
        self.merged.insert(name.clone());
    }

    /// Lets the definitions of `f` that have no version compete for `f@V` too.
    pub fn add_plain_claims_to(&mut self, name: &Name) {
        let Some(plain) = self.slots.get(without_version(name)) else {
            return;
        };
        let mut claims = plain.claims.clone();
        claims.retain(|&claim| {
            self.defined(claim).version.is_none() && !self.is_discarded(plain, claim)
        });
        self.slot(name).claims.extend(claims);
    }

    pub fn after_merging<'n>(&self, name: &'n str) -> &'n str {
        if self.merged.contains(name) {
            return without_version(name);
        }
        name
    }

    pub fn stop_wrapping(&mut self, name: &str) {
        self.redirects.remove(name);
        self.redirects.remove(format!("__real_{name}").as_str());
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

    /// Applies `--wrap` to the references that are already in the table.
    pub fn redirect_references(&mut self) {
        let mut moved = Vec::new();
        for (from, to) in &self.redirects {
            if let Some(slot) = self.slots.get_mut(from) {
                moved.push((to.clone(), std::mem::take(&mut slot.needers)));
            }
        }
        for (to, needers) in moved {
            self.slot(&to).needers.extend(needers);
        }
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
            self.list(&name);
        }
    }

    /// Enters the needs of a library that comes too late to take anything from an archive.
    pub fn add_indirect_needs(&mut self, index: usize, library: &Library) {
        for need in &library.needs {
            let name = self.target_of_library(need);
            self.slot(&name).indirect_needers.push(index);
        }
    }

    fn target_of_library(&self, need: &Name) -> Name {
        if self.inputs.linker().wraps_needs_of_libraries() {
            return self.target_of(need);
        }
        need.clone()
    }

    pub fn has_library(&self, library: &Library<'a>) -> bool {
        let mut libraries = self.libraries.iter();
        libraries.any(|taken| taken.library.id == library.id)
    }

    pub fn request(&mut self, name: &Name) {
        self.slot(name).is_requested = true;
        self.list(name);
    }

    pub fn require(&mut self, name: &Name) {
        self.slot(name).is_required = true;
        self.list(name);
    }

    pub fn alias(&mut self, name: &Name) {
        self.require(name);
        self.slot(name).is_aliased = true;
    }

    pub fn assign(&mut self, name: &str) {
        self.slot(&name.into()).is_assigned = true;
    }

    fn list(&mut self, name: &Name) {
        if !std::mem::replace(&mut self.slot(name).is_listed, true) {
            self.open.push(name.clone());
        }
    }

    fn slot(&mut self, name: &Name) -> &mut Slot {
        if name.contains('@') && !self.slots.contains_key(name) {
            let versions = self.versions.entry(without_version(name).into());
            versions.or_default().push(name.clone());
        }
        self.slots.entry(name.clone()).or_insert(Slot::EMPTY)
    }
}
