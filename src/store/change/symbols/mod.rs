//! What differs between two inventories of a project, ranked.

#[cfg(test)]
mod tests;

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shift::{OldAndNew, PLACES_NAMED, Shift, SymbolChange};
use crate::{
    binary::names,
    model::{
        Export, Fate, Inventory, Linkage, Location, Side,
        text::{and_list, count, shortlist},
    },
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SymbolChanges {
    /// What matters most comes first.
    pub changes: Vec<SymbolChange>,
    /// What could not be compared, each as a sentence.
    pub not_compared: Vec<String>,
}

/// A definition's name and side, and for a static one its unit, since another unit's may be another function.
type Key<'a> = (Cow<'a, str>, Side, Option<&'a str>);

/// One definition, by unit, in the old inventory and in the new.
#[derive(Default)]
struct Fates<'a> {
    old: BTreeMap<&'a str, &'a Fate>,
    new: BTreeMap<&'a str, &'a Fate>,
}

impl SymbolChanges {
    pub fn between(old: &Inventory, new: &Inventory) -> Self {
        let definitions = definitions(old, new);
        let mut changes: Vec<SymbolChange> =
            definitions.values().flat_map(Fates::changes).collect();
        changes = statics_of_one_header_joined(changes);
        changes.extend(changed_exports(old, new, &definitions));
        changes.sort_by_cached_key(|change| (change.rank(), change.display.clone()));
        Self {
            changes,
            not_compared: not_compared(old, new, &definitions),
        }
    }
}

/// The definitions that some compiler placed in the project's files, or that a unit must emit.
fn definitions<'a>(old: &'a Inventory, new: &'a Inventory) -> BTreeMap<Key<'a>, Fates<'a>> {
    let mut all: BTreeMap<Key, Fates> = BTreeMap::new();
    for (is_new, inventory, other) in [(false, old, new), (true, new, old)] {
        for (unit, fates) in &inventory.units {
            if other.unread.contains(unit) {
                continue;
            }
            for fate in fates {
                let name = names::constructor_family(&fate.name);
                let known = all.entry((name, fate.side, Some(unit))).or_default();
                let side = if is_new {
                    &mut known.new
                } else {
                    &mut known.old
                };
                side.insert(unit, fate);
            }
        }
    }
    // A function that is static on only one side is still one function.
    let mut joined: BTreeMap<Key, Fates> = BTreeMap::new();
    for ((name, side, unit), fates) in all {
        let is_static = fates.all().all(|fate| fate.internal);
        let unit = if is_static { unit } else { None };
        let known = joined.entry((name, side, unit)).or_default();
        known.old.extend(fates.old);
        known.new.extend(fates.new);
    }
    joined.retain(|_, fates| {
        let is_own = |fate: &Fate| fate.defined_at.is_some() || fate.linkage == Linkage::External;
        fates.all().any(is_own)
    });
    joined
}

/// Whether calls that `before` inlined are left in `after`. More calls in the output are no proof, since the
/// source may have more, or a caller may have been copied.
fn stopped_being_inlined(before: &Fate, after: &Fate) -> bool {
    let (Some(were_left), Some(are_left)) = (before.calls_left, after.calls_left) else {
        return false;
    };
    if before.inlined == 0 || are_left <= were_left {
        return false;
    }
    after.inlined < before.inlined || (were_left == 0 && after.calls <= before.calls)
}

fn best_linkage(fates: &BTreeMap<&str, &Fate>) -> Option<Linkage> {
    let linkages = fates.values().map(|fate| fate.linkage);
    let best = linkages.reduce(|best, it| if it.offers_more_than(best) { it } else { best });
    best.filter(|linkage| *linkage != Linkage::Unknown)
}

impl<'a> Fates<'a> {
    /// The new ones first.
    fn all(&self) -> impl Iterator<Item = &'a Fate> {
        self.new.values().chain(self.old.values()).copied()
    }

    fn defined_at(&self) -> Option<Location> {
        self.all().find_map(|fate| fate.defined_at.clone())
    }

    /// The units that have it on both sides.
    fn pairs(&self) -> impl Iterator<Item = (&'a str, &'a Fate, &'a Fate)> {
        let old = self.old.iter();
        old.filter_map(|(unit, old)| Some((*unit, *old, *self.new.get(unit)?)))
    }

    fn changes(&self) -> Vec<SymbolChange> {
        let shifts = [Shift::StoppedInlining, Shift::BeganInlining].into_iter();
        let mut changes: Vec<_> = shifts.filter_map(|it| self.of_inlining(it)).collect();
        let (Some(old), Some(new)) = (best_linkage(&self.old), best_linkage(&self.new)) else {
            return changes;
        };
        if old == new {
            return changes;
        }
        if changes.is_empty() {
            changes.extend(self.of_linkage());
        }
        for change in &mut changes {
            change.linkage = Some(OldAndNew { old, new });
        }
        changes
    }

    fn bare(&self, shift: Shift) -> Option<SymbolChange> {
        let fate = self.all().next()?;
        Some(SymbolChange {
            defined_at: self.defined_at(),
            always_inline: self.all().any(|fate| fate.always_inline),
            ..SymbolChange::bare(shift, &fate.name, fate.side)
        })
    }

    fn of_inlining(&self, shift: Shift) -> Option<SymbolChange> {
        let (mut places, mut refusal) = (Vec::new(), None);
        let mut calls_left = OldAndNew { old: 0, new: 0 };
        for (unit, old, new) in self.pairs() {
            let (inlined, left) = match shift {
                Shift::StoppedInlining => (old, new),
                _ => (new, old),
            };
            if stopped_being_inlined(inlined, left) {
                places.push(unit.to_owned());
                calls_left.old += old.calls_left?;
                calls_left.new += new.calls_left?;
                refusal = refusal.or(left.refusal.as_ref());
            }
        }
        if places.is_empty() {
            return None;
        }
        Some(SymbolChange {
            places,
            calls_left: Some(calls_left),
            refusal: refusal.cloned(),
            ..self.bare(shift)?
        })
    }

    fn of_linkage(&self) -> Option<SymbolChange> {
        let units: BTreeSet<&str> = self.old.keys().chain(self.new.keys()).copied().collect();
        let linkage = |fate: &&Fate| fate.linkage;
        let differs =
            |unit: &&str| self.old.get(unit).map(linkage) != self.new.get(unit).map(linkage);
        Some(SymbolChange {
            places: units
                .into_iter()
                .filter(differs)
                .map(String::from)
                .collect(),
            ..self.bare(Shift::LinkageChanged)?
        })
    }
}

/// A header's static function that changed alike in many units is one change.
fn statics_of_one_header_joined(changes: Vec<SymbolChange>) -> Vec<SymbolChange> {
    let mut joined: Vec<SymbolChange> = Vec::new();
    let mut places = HashMap::new();
    for change in changes {
        let linkage = change.linkage.map(|it| (it.old, it.new));
        let name = (
            change.symbol.clone(),
            change.side,
            change.defined_at.clone(),
        );
        let at = *places
            .entry((name, change.change, linkage))
            .or_insert(joined.len());
        let Some(known) = joined.get_mut(at) else {
            joined.push(change);
            continue;
        };
        known.places.extend(change.places);
        if let (Some(known), Some(more)) = (&mut known.calls_left, change.calls_left) {
            known.old += more.old;
            known.new += more.new;
        }
    }
    joined
}

fn changed_exports(
    old: &Inventory,
    new: &Inventory,
    definitions: &BTreeMap<Key, Fates>,
) -> Vec<SymbolChange> {
    let mut changes = BTreeMap::new();
    for (library, before) in &old.exports {
        let Some(after) = new.exports.get(library) else {
            continue;
        };
        let went = only_in(before, after).map(|export| (Shift::ExportWent, export));
        let came = only_in(after, before).map(|export| (Shift::ExportCame, export));
        for (shift, export) in went.chain(came) {
            let family = names::constructor_family(&export.name);
            let definition = definitions.get(&(family.clone(), Side::Host, None));
            // Only a real compile tells which copies are kept, and only the project's own are news.
            if export.mergeable && !(old.thorough && new.thorough && definition.is_some()) {
                continue;
            }
            let change = changes
                .entry((shift, family))
                .or_insert_with(|| SymbolChange {
                    defined_at: definition.and_then(Fates::defined_at),
                    mergeable: export.mergeable,
                    ..SymbolChange::bare(shift, &export.name, Side::Host)
                });
            if !change.places.contains(library) {
                change.places.push(library.clone());
            }
        }
    }
    changes.into_values().collect()
}

/// Compilers differ in which of a constructor's names they emit, so any of them will do.
fn only_in<'a>(one: &'a [Export], other: &'a [Export]) -> impl Iterator<Item = &'a Export> {
    let family = |export: &'a Export| names::constructor_family(&export.name);
    let families: BTreeSet<_> = other.iter().map(family).collect();
    one.iter()
        .filter(move |export| !families.contains(&family(export)))
}

fn not_compared(
    old: &Inventory,
    new: &Inventory,
    definitions: &BTreeMap<Key, Fates>,
) -> Vec<String> {
    let named = |names: BTreeSet<&str>| and_list(shortlist(names, PLACES_NAMED));
    let mut sentences = Vec::new();
    if !old.thorough || !new.thorough {
        let sentence =
            "Calls and linkage were not compared: that takes `--thorough` in both scans.";
        sentences.push(sentence.into());
    }
    let unread: BTreeSet<&str> = old.unread.union(&new.unread).map(String::as_str).collect();
    if !unread.is_empty() {
        let units = named(unread);
        sentences.push(format!(
            "Not compared, for lack of a compile on one side: {units}."
        ));
    }
    let mut uncounted = BTreeSet::new();
    for (unit, old, new) in definitions.values().flat_map(Fates::pairs) {
        if old.calls_left.is_none() || new.calls_left.is_none() {
            uncounted.insert(unit);
        }
    }
    if !uncounted.is_empty() {
        sentences.push(format!(
            "Some calls were not compared in {} ({}): they are left to the link, or go to folded functions.",
            count(uncounted.len(), "unit"),
            named(uncounted),
        ));
    }
    let libraries = old.exports.keys().chain(new.exports.keys());
    let one_sided =
        libraries.filter(|it| old.exports.contains_key(*it) != new.exports.contains_key(*it));
    let one_sided: BTreeSet<&str> = one_sided.map(String::as_str).collect();
    if !one_sided.is_empty() {
        let libraries = named(one_sided);
        sentences.push(format!(
            "The exports of {libraries} are known on only one side."
        ));
    }
    sentences
}
