//! What `--wrap` makes of the references in the table.

use foldhash::HashMap;

use super::Table;
use crate::link::object::{Name, without_version};

/// A reference to a wrapped `f` goes to `__wrap_f`, and one to `__real_f` goes to `f`.
pub(super) fn redirects(wrapped: &[String]) -> HashMap<Name, Name> {
    let mut redirects = HashMap::default();
    for name in wrapped {
        redirects.insert(name.as_str().into(), format!("__wrap_{name}").into());
        redirects.insert(format!("__real_{name}").into(), name.as_str().into());
    }
    redirects
}

impl Table<'_> {
    /// What `--wrap` makes of a reference, if anything.
    pub fn redirect_of(&self, reference: &str) -> Option<&Name> {
        if self.inputs.linker().wraps_every_version() {
            return self.redirects.get(without_version(reference));
        }
        self.redirects.get(reference)
    }

    /// The name under which an object's reference is entered.
    pub fn target_of(&self, reference: &Name) -> Name {
        match self.redirect_of(reference) {
            Some(target) if !self.inputs.linker().renames_after_search() => target.clone(),
            _ => reference.clone(),
        }
    }

    /// The same for a library's need.
    pub(super) fn target_of_library(&self, need: &Name) -> Name {
        if self.inputs.linker().wraps_needs_of_libraries() {
            return self.target_of(need);
        }
        need.clone()
    }

    pub fn stop_wrapping(&mut self, name: &str) {
        self.redirects.remove(name);
        self.redirects.remove(format!("__real_{name}").as_str());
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
}
