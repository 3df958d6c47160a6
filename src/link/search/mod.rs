//! Which archive members and shared libraries a linker takes. There is a file for each way to do it.

mod forward;
mod lazy;
mod ranked;

use std::rc::Rc;

use super::{
    inputs::{Input, Inputs},
    object::Name,
    table::Table,
};
use crate::model::{LinkKind, Linker, SymbolStrength};

/// Two things decide a link and may not be known. A link that they touch is then resolved both ways.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// lld is newer than release 14. A library's variable is initialised, so bfd prefers it to a common symbol.
    Likely,
    Other,
}

/// Whether the other reading could fill the table in another way.
pub fn depends_on_reading(table: &Table) -> bool {
    let objects = table.objects.iter();
    let mut definitions = objects.flat_map(|taken| &taken.object.definitions);
    let has_commons = definitions.any(|defined| defined.strength == SymbolStrength::Common);
    let inputs = &table.inputs;
    let mut libraries = inputs.reachable.iter();
    match inputs.linker() {
        Linker::Bfd => has_commons && libraries.any(|one| one.exports().initialised.is_none()),
        Linker::Lld if inputs.options.lld_release.is_some() => false,
        Linker::Lld => has_commons || !inputs.options.wrapped.is_empty(),
        Linker::Gold | Linker::Mold => false,
    }
}

pub fn fill_table<'a>(inputs: &Rc<Inputs<'a>>, reading: Reading) -> Table<'a> {
    let mut table = Table::new(inputs.clone());
    match inputs.linker() {
        Linker::Bfd | Linker::Gold => forward::search(&mut table, reading),
        Linker::Lld => lazy::search(&mut table, reading),
        Linker::Mold => ranked::search(&mut table),
    }
    table
}

/// Enters the names of `-u` and `--require-defined`.
fn add_requests(table: &mut Table) {
    let inputs = table.inputs.clone();
    for name in &inputs.options.requested {
        table.request(&name.as_str().into());
    }
    for name in &inputs.options.required {
        table.require(&name.as_str().into());
    }
    // Start-up code needs `main`, also where the link does not list that code.
    if inputs.kind() == LinkKind::Executable && !has_start_up_code(&inputs) {
        table.request(&"main".into());
    }
}

fn add_defsyms(table: &mut Table) {
    add_needs_of_defsyms(table);
    assign_defsyms(table);
}

fn add_needs_of_defsyms(table: &mut Table) -> Vec<Name> {
    let defsyms = table.inputs.options.defsyms.iter();
    let needs = defsyms.flat_map(|defsym| &defsym.needs);
    let needs: Vec<Name> = needs.map(|need| need.as_str().into()).collect();
    for need in &needs {
        table.alias(need);
    }
    needs
}

fn assign_defsyms(table: &mut Table) {
    let inputs = table.inputs.clone();
    for defsym in &inputs.options.defsyms {
        table.assign(&defsym.name);
    }
}

fn has_start_up_code(inputs: &Inputs) -> bool {
    inputs.list.iter().any(|input| match input {
        Input::Object(object) => object.definitions.iter().any(|one| &*one.name == "_start"),
        _ => false,
    })
}
