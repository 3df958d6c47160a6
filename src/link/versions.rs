//! Where one name meets itself with and without a version.

use super::{
    object::{Name, without_version},
    outcome::{Export, Outcome},
    table::Slot,
    verdict::Verdict,
};
use crate::model::Linker;

impl Outcome<'_> {
    /// A library's `f@@V` makes `f` and `f@V` one symbol for bfd and gold. So an object's `f` that
    /// overrides the library's may also get the references to `f@V`.
    pub fn merge_overridden_versions(&mut self) {
        let spellings = self.table.versions.values().flatten();
        let merged: Vec<Name> = spellings
            .filter(|name| self.is_overridden(name))
            .cloned()
            .collect();
        for name in merged {
            self.table.merge_into_plain(&name);
        }
    }

    /// gold makes `f@@V` of an `f` that a script puts into `V`, which then competes with any `f@V`.
    pub fn claim_versions_from_scripts(&mut self) {
        if self.inputs().linker() != Linker::Gold {
            return;
        }
        let mut claimed = Vec::new();
        for (base, spellings) in &self.table.versions {
            let pattern = self
                .inputs()
                .scripts
                .deciding_pattern(base)
                .filter(|pattern| !pattern.is_local);
            let Some(version) = pattern.and_then(|pattern| pattern.version.as_ref()) else {
                continue;
            };
            let name = Name::from(format!("{base}@{version}"));
            if spellings.contains(&name) && self.table.slots[&name].is_defined() {
                claimed.push(name);
            }
        }
        for name in claimed {
            self.table.add_plain_claims_to(&name);
        }
    }

    /// gold exports as `f@V`, and not as `f@@V`, what `--defsym` defines, and what it had met as a
    /// library's default in another version.
    pub fn loses_default_version(&self, name: &str, slot: &Slot, version: &str) -> bool {
        if self.inputs().linker() != Linker::Gold {
            return false;
        }
        let Some(claim) = slot.claims.first() else {
            let is_mentioned = slot.is_used_by_objects_first || slot.is_needed();
            return slot.is_assigned
                && (is_mentioned || self.table.library_defining(name).is_some());
        };
        let Some(library) = self.table.library_defining(name) else {
            return false;
        };
        let taken = &self.table.libraries[library];
        let default = taken.library.exports().default_versions.get(name);
        taken.objects_before <= claim.object && default.is_some_and(|default| default != version)
    }

    /// Whether gold gives `f@V` an object's `f` without ever having bound it to the library.
    pub fn is_overridden_unread(&self, name: &str, slot: &Slot) -> bool {
        let library = self.table.library_defining(name);
        let read_after = library.map_or(0, |library| self.table.libraries[library].objects_before);
        self.is_overridden(name) && slot.needers.iter().all(|&needer| needer >= read_after)
    }

    fn is_overridden(&self, name: &str) -> bool {
        let table = &self.table;
        let (Some((base, version)), slot) = (name.split_once('@'), &table.slots[name]) else {
            return false;
        };
        let Some(plain) = table.slots.get(base).filter(|plain| plain.is_defined()) else {
            return false;
        };
        let (Some(&needer), Some(library)) = (slot.needers.first(), table.library_defining(name))
        else {
            return false;
        };
        let library = &table.libraries[library];
        if slot.is_defined() || !library.library.has_as_default(name) {
            return false;
        }
        let definer = plain.claims.first().map_or(0, |claim| claim.object);
        let is_defined_first = definer < library.objects_before;
        let is_hidden = plain
            .claims
            .first()
            .is_some_and(|&claim| table.binds_locally(claim));
        let is_kept_out = self.inputs().scripts.keeps_out_of(base, version);
        match self.inputs().linker() {
            Linker::Bfd if is_hidden => !is_defined_first && needer < definer,
            Linker::Bfd => !(is_defined_first && is_kept_out),
            Linker::Gold if is_kept_out => false,
            Linker::Gold => !(is_hidden && is_defined_first && needer < library.objects_before),
            Linker::Lld | Linker::Mold => false,
        }
    }
}

impl Verdict<'_, '_> {
    /// Whether the objects need a name of `--defsym` that gold has taken its default version from.
    pub fn needs_lost_default_version(&self) -> bool {
        let export = self.outcome.export(self.name, self.slot, None);
        let is_lost = matches!(export, Export::As(Some(version)) if !version.is_default);
        is_lost && self.slot.is_assigned && !self.slot.needers.is_empty()
    }

    /// Whether an object asks mold for a library's `f@V`, which release 1.10 often binds wrongly.
    pub fn asks_mold_for_a_version(&self) -> bool {
        let is_asked_for = !self.slot.needers.is_empty() && !self.slot.is_defined();
        self.outcome.inputs().linker() == Linker::Mold && self.name.contains('@') && is_asked_for
    }

    /// Whether bfd had a reference to `f@V` and one library's `f` before it came to another's `f@@V`.
    pub fn asks_for_shadowed_version(&self) -> bool {
        let table = &self.outcome.table;
        if table.inputs.linker() != Linker::Bfd
            || !self.name.contains('@')
            || self.slot.is_defined()
        {
            return false;
        }
        let (Some(&needer), Some(library)) =
            (self.slot.needers.first(), table.library_defining(self.name))
        else {
            return false;
        };
        let taken = &table.libraries[library];
        needer < taken.objects_before && table.is_shadowed(self.name, &taken.library)
    }

    /// Whether an object's `f` meets another's `f@@V` while a script has other plans for `f`, or another's
    /// `f@V` in the version that a script gives to both.
    pub fn mixes_versions(&self) -> bool {
        let table = &self.outcome.table;
        let base = without_version(self.name);
        if !table.versions.contains_key(base) {
            return false;
        }
        let plain = Verdict::on(self.outcome, base);
        let versions = plain
            .slot
            .claims
            .iter()
            .map(|claim| &table.defined(*claim).version);
        if !plain.slot.is_assigned && versions.clone().all(Option::is_some) {
            return false;
        }
        let Some(pattern) = self.outcome.inputs().scripts.deciding_pattern(base) else {
            return false;
        };
        let clashes = |slot: &Slot| !self.outcome.clashing_claims(slot).is_empty();
        let given = pattern.version.as_deref().unwrap_or_default();
        let Some(default) = versions.clone().flatten().next() else {
            let namesake = table.slots.get(format!("{base}@{given}").as_str());
            return !pattern.is_local
                && namesake.is_some_and(|slot| slot.is_defined() && !clashes(slot));
        };
        let is_plain_first = versions.clone().next().is_some_and(Option::is_none);
        let has_other_plans = pattern.is_local || given != default.name;
        match table.inputs.linker() {
            Linker::Bfd => has_other_plans && is_plain_first,
            Linker::Gold if pattern.is_local => !clashes(plain.slot),
            Linker::Gold => has_other_plans,
            Linker::Lld | Linker::Mold => false,
        }
    }
}
