//! Lists what a scan saw of a project's own definitions and exports, for a later comparison.

use std::collections::{BTreeMap, HashMap, btree_map::Entry};

use super::ToolchainScan;
use crate::{
    binary::{Module, names},
    facts::UnitFacts,
    input::project::Kind,
    link::{Resolver, Symbols},
    model::{
        Definition, Export, Fate, Fingerprint, Inventory, LinkId, Linkage, Location, Reason,
        Refusal, Side, UnitId,
    },
};

/// The name under which a build that tells of no links has its exports.
const POOL: &str = "the pooled units";

impl ToolchainScan {
    /// It must have been judged.
    pub fn inventory(&self) -> Inventory {
        let request = &self.context().request;
        let mut inventory = Inventory {
            thorough: request.thorough,
            ..Inventory::default()
        };
        let mut interfaces = Interfaces::default();
        for &id in &request.selection.units {
            let name = request.build.units[id].name.clone();
            let unit = self.all_symbols(id);
            let Some(unit) = unit.filter(|unit| unit.failure.is_none()) else {
                inventory.unread.insert(name);
                continue;
            };
            let host = unit.on(Side::Host).map(interface).unwrap_or_default();
            interfaces.0.insert(id, host);
            if request.thorough {
                let fates = unit.facts.iter().flat_map(fates).collect();
                inventory.units.insert(name, fates);
            }
        }
        inventory.exports = self.exports(&interfaces);
        inventory
    }

    /// Adds the contents of the project's own files that the units read.
    pub fn add_own_files(&self, digest: &mut Fingerprint) {
        let context = self.context();
        let build = &context.request.build;
        let mut files = BTreeMap::new();
        for (id, unit) in &self.units {
            let source = context.tree.see(&build.units[*id].source);
            for file in unit.files.iter().chain([&source]) {
                if file.is_own && !files.contains_key(&file.path) {
                    files.insert(file.path.clone(), file.digest);
                }
            }
        }
        let named = files.iter().map(|(path, it)| (build.layout.name(path), it));
        for (name, contents) in named.collect::<BTreeMap<_, _>>() {
            digest.add(name);
            digest.add_all(contents.map(|contents| *contents.as_bytes()));
        }
    }

    fn exports(&self, interfaces: &Interfaces) -> BTreeMap<String, Vec<Export>> {
        let request = &self.context().request;
        let mut exports = BTreeMap::new();
        if request.build.targets.is_empty() {
            let all: Vec<UnitId> = (0..request.build.units.len()).collect();
            exports.extend(interfaces.of_archive(&all).map(|list| (POOL.into(), list)));
        }
        let resolver = Resolver::new(self.program(), interfaces);
        for &link in &request.selection.targets {
            let target = &request.build.targets[link];
            let list = match target.kind {
                Kind::Executable => None,
                Kind::Loose => interfaces.of_archive(&target.units),
                Kind::Shared | Kind::Module => interfaces.of_shared_library(&resolver, link),
            };
            exports.extend(list.map(|list| (target.name.clone(), list)));
        }
        exports
    }
}

/// The symbols of each unit that a link sees.
#[derive(Default)]
struct Interfaces(HashMap<UnitId, Module>);

impl Symbols for Interfaces {
    fn of_unit(&self, unit: UnitId, _: Side) -> Option<&Module> {
        self.0.get(&unit)
    }

    fn of_link(&self, _: LinkId, _: Side) -> Option<&Module> {
        None
    }
}

impl Interfaces {
    /// What a program may count on. `None` if a unit was not read.
    fn of_archive(&self, units: &[UnitId]) -> Option<Vec<Export>> {
        let mut exports = self.definitions(units.iter().copied())?;
        // Compilers differ in whether a class's one vtable is mergeable.
        exports.retain(|export| !export.mergeable || names::is_special(&export.name));
        Some(exports)
    }

    fn of_shared_library(&self, resolver: &Resolver, link: LinkId) -> Option<Vec<Export>> {
        let resolution = resolver.resolve(link, Side::Host);
        if !resolution.link().units().all(|id| self.0.contains_key(&id)) {
            return None;
        }
        let mut exports = self.definitions(resolution.linked_in())?;
        exports.retain(|export| resolver.is_exported(link, &export.name));
        Some(exports)
    }

    fn definitions(&self, units: impl Iterator<Item = UnitId>) -> Option<Vec<Export>> {
        let mut is_mergeable = BTreeMap::new();
        for unit in units {
            for (raw, symbol) in &self.0.get(&unit)?.symbols {
                if symbol.linkage.is_global() {
                    *is_mergeable.entry(raw).or_insert(true) &= symbol.linkage == Linkage::Comdat;
                }
            }
        }
        let mut exports = Vec::new();
        for (raw, mergeable) in is_mergeable {
            if !(mergeable && names::is_standard(raw)) {
                let name = raw.clone();
                exports.push(Export { name, mergeable });
            }
        }
        Some(exports)
    }
}

fn interface(facts: &UnitFacts) -> Module {
    let module = &facts.evidence.module;
    let mut symbols = module.symbols.clone();
    symbols.retain(|_, symbol| symbol.takes_part_in_links());
    Module {
        symbols,
        missing: module.missing,
        ..Module::default()
    }
}

fn fates(facts: &UnitFacts) -> Vec<Fate> {
    let mut by_family = BTreeMap::new();
    for fate in facts.names().filter_map(|raw| fate(facts, raw)) {
        match by_family.entry(names::constructor_family(&fate.name).into_owned()) {
            Entry::Vacant(place) => {
                place.insert(fate);
            }
            Entry::Occupied(known) => add_other_name(known.into_mut(), fate),
        }
    }
    by_family.into_values().collect()
}

/// The names of a constructor repeat each other's remarks, and each has its own calls in the output.
fn add_other_name(fate: &mut Fate, other: Fate) {
    if other.linkage.offers_more_than(fate.linkage) {
        fate.linkage = other.linkage;
    }
    fate.always_inline |= other.always_inline;
    fate.calls = fate.calls.max(other.calls);
    fate.inlined = fate.inlined.max(other.inlined);
    let both = fate.calls_left.zip(other.calls_left);
    fate.calls_left = both.map(|(own, more)| own + more);
    fate.defined_at = fate.defined_at.take().or(other.defined_at);
    fate.refusal = fate.refusal.take().or(other.refusal);
}

/// `None` for what the unit only declares, never uses, or takes from a system header.
fn fate(facts: &UnitFacts, raw: &str) -> Option<Fate> {
    let definition = facts.definition(raw);
    if !definition.is_defined() || !facts.is_used(raw) || names::is_special(raw) {
        return None;
    }
    let declared = facts.declared(raw);
    let defined_at = declared.and_then(|declared| declared.location.clone());
    let is_foreign = match &defined_at {
        Some(location) => !location.is_own(),
        None => names::is_standard(raw),
    };
    if is_foreign || names::is_initialiser(raw) {
        return None;
    }
    let calls_left = facts.calls_left(raw).filter(|_| !facts.evidence.deferred);
    let has_calls_left = calls_left.is_some_and(|left| left > 0);
    Some(Fate {
        name: raw.into(),
        side: facts.side,
        linkage: facts.linkage(raw)?,
        internal: definition == Definition::Internal,
        always_inline: facts.always_inline(raw) == Some(true),
        defined_at,
        calls: declared.map_or(0, |declared| declared.calls().count() as u32),
        inlined: facts.inlined_calls(raw),
        calls_left,
        refusal: if has_calls_left {
            refusal(facts, raw)
        } else {
            None
        },
    })
}

/// The first of the calls that are left for which the compiler says the most.
fn refusal(facts: &UnitFacts, raw: &str) -> Option<Refusal> {
    let sites = facts.record(raw, true)?.call_sites.into_iter();
    let site = sites
        .filter(|site| site.inlined == Some(false))
        .min_by_key(|site| (site.reason == Reason::Unknown, site.reason == Reason::Other))?;
    let at = site.file.zip(site.line);
    Some(Refusal {
        reason: site.reason,
        remark: site.remark,
        caller: site.caller,
        at: at.map(|(file, line)| Location { file, line }),
    })
}
