//! What one of the program's shared libraries defines for others, and needs from them.

use foldhash::HashSet;

use super::{
    Definer,
    object::{Defined, Object, without_version},
    outcome::{Export, Outcome},
    table::{Claim, Slot},
};
use crate::{
    binary::{Module, SymbolVersion},
    model::{Exports, SymbolStrength},
};

pub fn of_output(module: &Module) -> Exports {
    let object = Object::from_module(Definer::Linker, module);
    let mut exports = no_exports();
    for defined in &object.definitions {
        if !defined.is_hidden {
            export(&mut exports, defined, defined.version.as_ref());
        }
    }
    for reference in &object.references {
        if !reference.is_weak {
            exports.needed.push(reference.name.to_string());
        }
    }
    exports
}

pub fn predict(outcome: &Outcome) -> Exports {
    let mut exports = no_exports();
    for (name, slot) in &outcome.table.slots {
        let claim = outcome.winning_claim(name, slot);
        if claim.is_some() || slot.is_assigned {
            add_definition(&mut exports, outcome, name, slot, claim);
        } else if slot.is_needed_by_objects() && !slot.is_hidden {
            add_need(&mut exports, outcome, name);
        }
    }
    for name in outcome.inputs().linker().exported_bounds() {
        add_definition(&mut exports, outcome, name, &Slot::EMPTY, None);
    }
    exports.needed.sort_unstable();
    exports
}

fn add_definition(
    exports: &mut Exports,
    outcome: &Outcome,
    name: &str,
    slot: &Slot,
    claim: Option<Claim>,
) {
    let Export::As(version) = outcome.export(name, slot, claim) else {
        return;
    };
    match claim {
        Some(claim) => export(exports, outcome.table.defined(claim), version.as_ref()),
        None => SymbolVersion::define(exports, name, version.as_ref(), SymbolStrength::Strong),
    }
}

fn no_exports() -> Exports {
    Exports {
        initialised: Some(HashSet::default()),
        ..Exports::default()
    }
}

fn export(exports: &mut Exports, defined: &Defined, version: Option<&SymbolVersion>) {
    let name = without_version(&defined.name);
    let strength = strength_in_library(defined.strength, defined.is_firm);
    SymbolVersion::define(exports, name, version, strength);
    match (defined.is_initialised, &mut exports.initialised) {
        (Some(true), Some(names)) => drop(names.insert(name.into())),
        (None, names) => *names = None,
        _ => {}
    }
}

/// A need that a library supplied at link time is recorded with that library's version of it.
fn add_need(exports: &mut Exports, outcome: &Outcome, name: &str) {
    if outcome.inputs().provides(name) {
        return;
    }
    let supplier = outcome.kept_libraries().find(|one| one.defines(name));
    let version = supplier.and_then(|library| library.exports().default_versions.get(name));
    exports.needed.push(match version {
        Some(version) => format!("{name}@{version}"),
        None => name.into(),
    });
}

/// A linked file has neither groups nor common symbols.
fn strength_in_library(strength: SymbolStrength, is_firm: bool) -> SymbolStrength {
    match strength {
        SymbolStrength::Weak => SymbolStrength::Weak,
        SymbolStrength::Comdat if !is_firm => SymbolStrength::Weak,
        _ => SymbolStrength::Strong,
    }
}
