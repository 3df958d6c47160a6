//! An image from a linked file alone.

use std::collections::HashSet;

use super::image::{Change, Held, Image, Import, Reach, Strength};
use crate::{
    binary::{LinkedScope, LinkedSymbol, Loadable, MissingInfo, Module, names},
    facts::Observation,
    model::{LinkId, LinkKind, Side, SymbolKind, UnitId},
};

pub fn image<'a>(
    observed: &'a Observation,
    link: LinkId,
    unit: UnitId,
    file: &'a Loadable,
) -> Image<'a> {
    let module = observed.units[unit].on(Side::Host);
    let module = module.map(|facts| &facts.evidence.module);
    let mut image = Image {
        link,
        name: &observed.program.units[unit].name,
        is_program: observed.program.links[link].kind == LinkKind::Executable,
        is_symbolic: file.is_symbolic,
        is_stripped: module.is_some_and(|module| module.missing != MissingInfo::Nothing),
        file: Some(file),
        ..Image::default()
    };
    for (name, version) in &file.imports {
        let import = import(unit, version.as_deref(), false);
        image.imports.insert(name, import);
    }
    let called = module.and_then(callees);
    for symbol in &file.definitions {
        let is_called = called
            .as_ref()
            .is_some_and(|all| all.contains(&*symbol.name));
        add(&mut image, unit, symbol, is_called);
    }
    mark_statics_of_strong_functions(&mut image);
    image
}

fn import(unit: UnitId, version: Option<&str>, is_copied: bool) -> Import<'_> {
    Import {
        units: vec![unit],
        version,
        is_copied,
    }
}

/// `None` where calls cannot be counted.
fn callees(module: &Module) -> Option<HashSet<&str>> {
    let calls = module.calls.as_ref()?.iter();
    Some(
        calls
            .flat_map(|call| &call.callees)
            .map(String::as_str)
            .collect(),
    )
}

fn add<'a>(image: &mut Image<'a>, unit: UnitId, symbol: &'a LinkedSymbol, is_called: bool) {
    if symbol.copied {
        let version = symbol.versions.first().map(|version| &*version.name);
        image
            .imports
            .insert(&symbol.name, import(unit, version, true));
        return;
    }
    if symbol.kind == SymbolKind::Function {
        image.functions.insert(&symbol.name);
    }
    let reach = reach(image, symbol);
    let is_used = match symbol.kind {
        SymbolKind::Function => symbol.looked_up || is_called,
        // Nothing shows the uses of a variable that do not go through the loader.
        _ => symbol.looked_up || image.is_program || reach != Reach::Open,
    };
    let held = Held {
        name: &symbol.name,
        unit,
        source: match &symbol.scope {
            LinkedScope::OfSource(source) if reach == Reach::Static => Some(source),
            _ => None,
        },
        written_in: None,
        kind: symbol.kind,
        strength: strength(symbol, reach),
        reach,
        is_unique: symbol.unique,
        versions: symbol.versions.clone(),
        size: Some(symbol.size),
        is_used,
        is_looked_up: symbol.looked_up,
        change: if symbol.writable {
            Change::Perhaps
        } else {
            Change::Never
        },
        is_constructed: symbol.destroyed,
    };
    if reach != Reach::Static {
        image.globals.entry(held.name).or_insert(held);
    } else if symbol.kind == SymbolKind::Variable {
        image.statics.push(held);
    }
}

fn reach(image: &Image, symbol: &LinkedSymbol) -> Reach {
    let is_local_in_cxx = names::has_internal_linkage(&symbol.name);
    match symbol.scope {
        LinkedScope::Exported if image.is_symbolic && !symbol.looked_up => Reach::Symbolic,
        LinkedScope::Exported => Reach::Open,
        LinkedScope::Protected => Reach::Protected,
        _ if is_local_in_cxx => Reach::Static,
        LinkedScope::OfSource(_) if !names::is_mangled(&symbol.name) => Reach::Static,
        LinkedScope::OfSource(_) | LinkedScope::Unexported => Reach::Unexported,
    }
}

/// A link dissolves the groups, so only the kind of name tells an inline copy from a weak default.
fn strength(symbol: &LinkedSymbol, reach: Reach) -> Strength {
    let is_cxx = names::is_mangled(&symbol.name);
    if symbol.unique || (symbol.weak && (is_cxx || symbol.kind == SymbolKind::Variable)) {
        return Strength::Vague;
    }
    if symbol.weak {
        return Strength::Weak;
    }
    if is_cxx && reach == Reach::Unexported {
        return Strength::Lost;
    }
    Strength::Strong
}

/// Every plug-in may have its own `create`, and a static in it.
fn mark_statics_of_strong_functions(image: &mut Image) {
    let mut strong = Vec::new();
    for held in image.globals.values() {
        let is_in_strong_function = |function: String| {
            let function = image.globals.get(&*function);
            function.is_some_and(|function| function.strength == Strength::Strong)
        };
        if held.strength == Strength::Lost
            && names::functions_around(held.name).any(is_in_strong_function)
        {
            strong.push(held.name);
        }
    }
    for name in strong {
        if let Some(held) = image.globals.get_mut(name) {
            held.strength = Strength::Strong;
        }
    }
}
