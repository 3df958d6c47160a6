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
use crate::model::{LinkKind, Linker};

/// Whether a common symbol gives way to a definition in an archive (lld) or a library (bfd). That
/// depends on lld's release, and on whether the library's variable is initialised. Neither is known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Commons {
    Yield,
    Stay,
}

pub fn fill_table<'a>(inputs: &Rc<Inputs<'a>>, commons: Commons) -> Table<'a> {
    let mut table = Table::new(inputs.clone());
    match inputs.linker() {
        Linker::Bfd | Linker::Gold => forward::search(&mut table, commons),
        Linker::Lld => lazy::search(&mut table, commons),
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

/// Enters the names that `--defsym` defines, and gives those that it needs.
fn add_defsyms(table: &mut Table) -> Vec<Name> {
    let inputs = table.inputs.clone();
    let mut needs = Vec::new();
    for defsym in &inputs.options.defsyms {
        table.assign(&defsym.name);
        for need in &defsym.needs {
            let need = Name::from(need.as_str());
            table.require(&need);
            needs.push(need);
        }
    }
    needs
}

fn has_start_up_code(inputs: &Inputs) -> bool {
    inputs.list.iter().any(|input| match input {
        Input::Object(object) => object.definitions.iter().any(|one| &*one.name == "_start"),
        _ => false,
    })
}
