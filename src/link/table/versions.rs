//! Where `f@V` and `f` become one name in the table. `link::versions` says when they do.

use super::Table;
use crate::link::{
    library::Library,
    object::{Name, without_version},
};

impl<'a> Table<'a> {
    /// Whether the name is the library's `f@@V`, and an earlier library has `f`. bfd then mixes them up.
    pub fn is_shadowed(&self, name: &str, library: &Library<'a>) -> bool {
        let first = self.library_defining(without_version(name));
        library.has_as_default(name)
            && first.is_some_and(|first| self.libraries[first].library.id != library.id)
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
}
