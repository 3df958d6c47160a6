//! An image from the units that a link takes. Where the link really ran, its output has the last word.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use super::image::{Change, Held, Image, Import, Reach, Strength};
use crate::{
    binary::{
        LinkedScope, LinkedSymbol, Loadable, MissingInfo, Module, ObjectSymbol, Relocated, names,
    },
    facts::{Observation, UnitFacts},
    link::{Definer, Resolution, library::Library, outcome::Export},
    model::{Definition, Link, LinkId, LinkKind, Linkage, Linker, Side, SymbolKind, UnitId},
};

pub fn image<'a>(observed: &'a Observation, id: LinkId, resolution: &Resolution<'a>) -> Image<'a> {
    let link = &observed.program.links[id];
    let mut builder = Builder {
        observed,
        link,
        resolution,
        used: HashSet::new(),
        relocated: HashSet::new(),
        image: Image {
            link: id,
            name: link.name.as_deref().unwrap_or("the library"),
            is_program: link.kind == LinkKind::Executable,
            is_symbolic: link.options.loading.symbolic.covers(false, true),
            has_unknown_exports: link.options.loading.has_export_list,
            ..Image::default()
        },
    };
    let on_host = |unit: UnitId| Some((unit, observed.units[unit].on(Side::Host)?));
    let units: Vec<_> = resolution.linked_in().filter_map(on_host).collect();
    for (_, facts) in &units {
        builder.note_uses(facts);
    }
    for (unit, facts) in units {
        builder.add_unit(unit, facts);
    }
    let mut image = builder.image;
    if let Some(output) = observed.links[id].on(Side::Host)
        && let Some(file) = &output.evidence.module.loadable
    {
        correct(&mut image, &output.evidence.module, file);
    }
    image
}

struct Builder<'r, 'a> {
    observed: &'a Observation,
    link: &'a Link,
    resolution: &'r Resolution<'a>,
    /// The globals that some unit's source uses, and those that its output still refers to.
    used: HashSet<&'a str>,
    relocated: HashSet<&'a str>,
    image: Image<'a>,
}

impl<'a> Builder<'_, 'a> {
    fn note_uses(&mut self, facts: &'a UnitFacts) {
        for (raw, symbol) in &facts.evidence.module.symbols {
            if !symbol.takes_part_in_links() {
                continue;
            }
            let is_used = symbol.linkage == Linkage::Undefined || is_used_in(facts, raw);
            if is_used {
                self.used.insert(raw);
            }
            let is_constructed = facts.declared(raw).is_some_and(|it| it.storage.constructed);
            let is_likely = is_used || is_constructed;
            if symbol
                .relocated
                .map_or(is_likely, |how| how != Relocated::Never)
            {
                self.relocated.insert(raw);
            }
        }
    }

    fn add_unit(&mut self, unit: UnitId, facts: &'a UnitFacts) {
        let module = &facts.evidence.module;
        for (raw, symbol) in &module.symbols {
            if symbol.linkage.is_global() {
                self.add_global(unit, facts, raw, symbol);
            } else if symbol.is_needed() {
                self.add_import(unit, facts, raw, symbol);
            } else if symbol.linkage == Linkage::Internal {
                self.add_static(unit, facts, raw);
            }
        }
        if module.missing != MissingInfo::LocalVariables {
            return;
        }
        for (raw, declared) in &facts.evidence.outline.symbols {
            if declared.definition == Definition::Internal && !module.symbols.contains_key(raw) {
                self.add_static(unit, facts, raw);
            }
        }
    }

    fn held(&self, unit: UnitId, facts: &'a UnitFacts, raw: &'a str) -> Held<'a> {
        let storage = facts.declared(raw).map(|declared| declared.storage);
        // Only a search of the text places a variable, and that is no fact to judge by.
        let function = facts
            .declared(raw)
            .filter(|it| it.kind == SymbolKind::Function);
        let location = function.and_then(|declared| declared.location.as_ref());
        Held {
            name: raw,
            unit,
            source: Some(self.observed.program.units[unit].source()),
            written_in: location.map(|location| &*location.file),
            kind: facts.kind(raw),
            strength: Strength::Strong,
            reach: Reach::Static,
            is_unique: false,
            versions: Vec::new(),
            size: None,
            is_used: is_used_in(facts, raw),
            is_looked_up: false,
            change: Change::of(facts, raw),
            is_constructed: storage.is_some_and(|storage| storage.constructed),
        }
    }

    fn add_static(&mut self, unit: UnitId, facts: &'a UnitFacts, raw: &'a str) {
        if facts.kind(raw) == SymbolKind::Variable {
            let held = self.held(unit, facts, raw);
            self.image.statics.push(held);
        }
    }

    fn add_global(
        &mut self,
        unit: UnitId,
        facts: &'a UnitFacts,
        raw: &'a str,
        symbol: &ObjectSymbol,
    ) {
        let outcome = &self.resolution.outcome;
        let Some(slot) = outcome.table.slots.get(raw) else {
            return;
        };
        let Some(claim) = outcome.winning_claim(raw, slot) else {
            return;
        };
        if outcome.table.objects[claim.object].object.definer != Definer::Unit(unit) {
            return;
        }
        let mut held = self.held(unit, facts, raw);
        held.strength = match symbol.linkage {
            Linkage::Comdat => Strength::Vague,
            Linkage::Weak if held.kind == SymbolKind::Variable && !symbol.common => Strength::Vague,
            Linkage::Weak => Strength::Weak,
            _ => Strength::Strong,
        };
        held.is_unique = symbol.firm && held.kind == SymbolKind::Variable;
        held.is_used = self.used.contains(raw);
        held.reach = match outcome.export(raw, slot, Some(claim)) {
            Export::Hidden => Reach::Hidden,
            Export::Withheld => Reach::Withheld,
            Export::As(version) => {
                held.versions.extend(version);
                self.reach_of_visible(&held, symbol)
            }
        };
        held.is_looked_up =
            held.reach == Reach::Open && !self.image.is_program && self.relocated.contains(raw);
        self.image.globals.insert(raw, held);
    }

    fn reach_of_visible(&self, held: &Held, symbol: &ObjectSymbol) -> Reach {
        if self.image.is_program {
            if self.is_exported_by_program(held) {
                return Reach::Open;
            }
            return Reach::Unexported;
        }
        if symbol.protected {
            return Reach::Protected;
        }
        let options = &self.link.options;
        let is_weak = held.strength != Strength::Strong && !held.is_unique;
        let is_function = held.kind == SymbolKind::Function;
        // bfd leaves unique symbols to the loader all the same.
        let is_exempt = held.is_unique && options.linker == Linker::Bfd;
        if options.loading.symbolic.covers(is_function, is_weak) && !is_exempt {
            return Reach::Symbolic;
        }
        Reach::Open
    }

    /// A program exports what the libraries that its linker read define or need.
    fn is_exported_by_program(&self, held: &Held) -> bool {
        let (options, outcome) = (&self.link.options, &self.resolution.outcome);
        if options.loading.exports_all || (held.is_unique && options.linker == Linker::Gold) {
            return true;
        }
        let sees_indirect = outcome.inputs().opens_indirect_libraries();
        let is_needed = outcome.table.slots.get(held.name).is_some_and(|slot| {
            !slot.library_needers.is_empty() || (sees_indirect && !slot.indirect_needers.is_empty())
        });
        let defines = |library: &Rc<Library>| library.defines(held.name);
        is_needed
            || outcome.kept_libraries().any(defines)
            || (sees_indirect && outcome.indirect.iter().any(defines))
    }

    fn add_import(&mut self, unit: UnitId, facts: &UnitFacts, raw: &'a str, symbol: &ObjectSymbol) {
        let outcome = &self.resolution.outcome;
        if outcome
            .table
            .slots
            .get(raw)
            .is_none_or(|slot| slot.is_defined())
        {
            return;
        }
        // A quick compile does not tell. The finding that this may lead to has the unit compiled in full.
        let may_be_direct = !facts.evidence.deferred;
        let is_direct = symbol
            .relocated
            .map_or(may_be_direct, |how| how == Relocated::Directly);
        let import = self.image.imports.entry(raw).or_insert(Import {
            units: Vec::new(),
            version: None,
            is_copied: false,
        });
        import.units.push(unit);
        import.is_copied |= self.image.is_program && is_direct;
    }
}

/// Whether a unit's source uses what it defines. Start-up code and recursion do not count.
fn is_used_in(facts: &UnitFacts, raw: &str) -> bool {
    let Some(declared) = facts.declared(raw) else {
        let relocated = facts.entry(raw).and_then(|symbol| symbol.relocated);
        return facts.kind(raw) == SymbolKind::Variable || relocated > Some(Relocated::Never);
    };
    match declared.kind {
        SymbolKind::Variable => declared.storage.used_after_start,
        _ => declared.uses.iter().any(|used| used.user != raw),
    }
}

impl Change {
    pub fn of(facts: &UnitFacts, raw: &str) -> Self {
        let in_source = facts.declared(raw).and_then(|it| it.storage.mutable);
        let writable = facts.entry(raw).and_then(|symbol| symbol.writable);
        match (in_source, writable) {
            _ if facts.kind(raw) != SymbolKind::Variable => Self::Never,
            (Some(false), _) | (_, Some(false)) => Self::Never,
            (Some(true), _) => Self::Mutable,
            (None, _) => Self::Perhaps,
        }
    }
}

/// Replaces what was predicted with what the linker did.
fn correct<'a>(image: &mut Image<'a>, output: &Module, file: &'a Loadable) {
    image.has_unknown_exports = false;
    image.is_symbolic = file.is_symbolic;
    let linked: HashMap<&str, &LinkedSymbol> = file
        .definitions
        .iter()
        .rev()
        .map(|symbol| (&*symbol.name, symbol))
        .collect();
    if output.missing == MissingInfo::Nothing {
        let kept: HashSet<&str> = linked.keys().map(|name| base(name)).collect();
        image.globals.retain(|name, _| kept.contains(base(name)));
        image.statics.retain(|held| kept.contains(base(held.name)));
    }
    for held in image.globals.values_mut() {
        correct_definition(held, linked.get(held.name).copied());
    }
    for (name, import) in &mut image.imports {
        import.is_copied = linked.get(name).is_some_and(|symbol| symbol.copied);
    }
    for (name, version) in &file.imports {
        if let Some(import) = image.imports.get_mut(&**name) {
            import.version = version.as_deref();
        }
    }
}

/// Link-time optimisation gives what it makes local a suffix.
fn base(name: &str) -> &str {
    names::split_suffix(name).0
}

fn correct_definition(held: &mut Held, linked: Option<&LinkedSymbol>) {
    let is_exported = |symbol: &&LinkedSymbol| {
        matches!(symbol.scope, LinkedScope::Exported | LinkedScope::Protected)
    };
    let Some(linked) = linked.filter(is_exported) else {
        held.reach = held.reach.min(Reach::Unexported);
        held.is_looked_up = false;
        return;
    };
    held.is_unique = linked.unique;
    held.is_looked_up = linked.looked_up;
    held.versions.clone_from(&linked.versions);
    if linked.scope == LinkedScope::Protected {
        held.reach = Reach::Protected;
    } else if linked.looked_up || !held.is_exported() {
        held.reach = Reach::Open;
    }
}
