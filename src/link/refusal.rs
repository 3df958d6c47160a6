//! Whether a linker stops at a name that has no definition, or leaves it to the loader.

use super::verdict::Verdict;
use crate::model::{LinkKind, Linker};

impl Verdict<'_, '_> {
    /// Whether the linker stops because the name has no definition.
    pub fn is_refused(&self) -> bool {
        let inputs = self.outcome.inputs();
        if inputs.kind() == LinkKind::Collection || self.is_duplicate() {
            return false;
        }
        if self.claim().is_some() {
            return self.is_refused_as_hidden();
        }
        let is_supplied = (self.is_needed() && self.winner().is_ok())
            || (self.slot.is_defined() && !self.slot.is_aliased)
            || inputs.provides(self.name);
        !is_supplied && (self.is_refused_for_objects() || self.is_refused_for_a_library())
    }

    fn is_refused_as_hidden(&self) -> bool {
        let inputs = self.outcome.inputs();
        if inputs.options.lld_release >= Some(18) {
            return self.is_refused_as_hidden_by_lld();
        }
        if inputs.linker() != Linker::Bfd || inputs.kind() != LinkKind::Executable {
            return false;
        }
        if inputs.checks_needs_of_libraries() {
            return self.winner().is_err();
        }
        // Without that check it opens no indirect library, and sees neither its needs nor its names.
        !self.slot.library_needers.is_empty()
            && !self.is_exported()
            && self.kept_definer().is_none()
    }

    /// It says nothing if any library on the link defines the name too.
    fn is_refused_as_hidden_by_lld(&self) -> bool {
        !self.is_exported() && self.is_refused_for_a_library_alone()
    }

    fn is_refused_for_objects(&self) -> bool {
        if self.slot.is_required {
            return true;
        }
        if self.slot.needers.is_empty() && !self.is_hardened_by_a_library() {
            return false;
        }
        let inputs = self.outcome.inputs();
        // The loader can supply neither a hidden name nor a version of an unknown library.
        if self.slot.is_hidden || self.needs_unknown_version() {
            return true;
        }
        // This is bfd's "DSO missing from command line", which no option forgives.
        if inputs.opens_indirect_libraries() && self.indirect_definer().is_some() {
            return true;
        }
        // gold forgives the objects only what no library needs too.
        if inputs.linker() == Linker::Gold
            && inputs.kind() == LinkKind::Executable
            && inputs.checks_needs_of_libraries()
            && !self.slot.library_needers.is_empty()
        {
            return true;
        }
        let by_default = inputs.kind() == LinkKind::Shared;
        !inputs.options.allows_undefined.unwrap_or(by_default)
    }

    /// For bfd, a library's need makes an object's weak reference a need too.
    fn is_hardened_by_a_library(&self) -> bool {
        let inputs = self.outcome.inputs();
        let is_needed = !self.slot.library_needers.is_empty()
            || (inputs.opens_indirect_libraries() && self.slot.is_needed_by_libraries());
        inputs.linker() == Linker::Bfd && self.slot.is_weakly_used && is_needed
    }

    /// In a program, bfd and gold treat it as any other undefined name.
    fn needs_unknown_version(&self) -> bool {
        let inputs = self.outcome.inputs();
        let is_gnu = matches!(inputs.linker(), Linker::Bfd | Linker::Gold);
        self.name.contains('@') && !(is_gnu && inputs.kind() == LinkKind::Executable)
    }

    fn is_refused_for_a_library(&self) -> bool {
        if self.outcome.inputs().linker().opens_indirect_libraries() {
            return self.outcome.inputs().checks_needs_of_libraries()
                && !self.is_used_outside_libraries()
                && self.slot.is_needed_by_libraries()
                && self.indirect_definer().is_none();
        }
        self.is_refused_for_a_library_alone()
    }

    /// bfd then judges the name as the objects' own, and says nothing of the libraries.
    fn is_used_outside_libraries(&self) -> bool {
        self.slot.is_requested || self.slot.is_weakly_used || !self.slot.needers.is_empty()
    }

    /// gold and lld open no indirect library. So they check a library only if the link names all of its own.
    pub fn is_refused_for_a_library_alone(&self) -> bool {
        let table = &self.outcome.table;
        if table.inputs.linker().opens_indirect_libraries()
            || !table.inputs.checks_needs_of_libraries()
        {
            return false;
        }
        if table.library_defining(self.name).is_some() {
            return false;
        }
        for &needer in self.checked_needers() {
            let mut dependencies = table.libraries[needer].library.dependencies.iter();
            if dependencies.all(|id| table.libraries.iter().any(|one| one.library.id == *id)) {
                return true;
            }
        }
        false
    }

    /// gold remembers one file for each name: the first to refer to it, or an object that needs it.
    fn checked_needers(&self) -> &[usize] {
        let needers = &self.slot.library_needers[..];
        if self.outcome.inputs().linker() != Linker::Gold {
            return needers;
        }
        if self.slot.is_used_by_objects_first || !self.slot.needers.is_empty() {
            return &[];
        }
        needers.get(..1).unwrap_or_default()
    }
}
