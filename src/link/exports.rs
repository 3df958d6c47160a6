//! What one of the program's shared libraries defines for others, and needs from them.

use super::{
    Definer,
    object::{Object, without_version},
    outcome::{Export, Outcome},
    provided::is_provided,
    table::{Claim, Slot},
};
use crate::{
    binary::{Module, SymbolVersion},
    model::{Exports, SymbolStrength},
};

pub fn of_output(module: &Module) -> Exports {
    let object = Object::from_module(Definer::Linker, module);
    let mut exports = Exports::default();
    for defined in &object.definitions {
        if !defined.is_hidden {
            let name = without_version(&defined.name);
            let strength = strength_in_library(defined.strength, defined.is_firm);
            SymbolVersion::define(&mut exports, name, defined.version.as_ref(), strength);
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
    let mut exports = Exports::default();
    for (name, slot) in &outcome.table.slots {
        let claim = outcome.winning_claim(name, slot);
        if claim.is_some() || slot.is_assigned {
            add_definition(&mut exports, outcome, name, slot, claim);
        } else if slot.is_needed_by_objects() && !slot.is_hidden {
            add_need(&mut exports, outcome, name);
        }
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
    let strength = match claim.map(|claim| outcome.table.defined(claim)) {
        Some(defined) => strength_in_library(defined.strength, defined.is_firm),
        None => SymbolStrength::Strong,
    };
    SymbolVersion::define(exports, without_version(name), version.as_ref(), strength);
}

/// A need that a library supplied at link time is recorded with that library's version of it.
fn add_need(exports: &mut Exports, outcome: &Outcome, name: &str) {
    if is_provided(name, outcome.inputs().kind()) {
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
