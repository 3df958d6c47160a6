//! Which extensions of the instruction set each mergeable function needs.

use object::{Object, ObjectSymbol, SymbolKind};

use crate::{
    binary::{
        arch,
        elf::properties::{bytes_of, grouped_sections},
    },
    model::Instructions,
};

pub fn of(file: &object::File) -> Option<Instructions> {
    let arch = arch::of(file.architecture())?;
    let grouped = grouped_sections(file);
    if grouped.is_empty() {
        return None;
    }
    let mut instructions = Instructions::default();
    for symbol in file.symbols() {
        if symbol.kind() != SymbolKind::Text {
            continue;
        }
        let extensions = arch.extensions(bytes_of(file, &symbol).unwrap_or_default());
        instructions.anywhere.extend(extensions.iter().cloned());
        let is_grouped = symbol
            .section_index()
            .is_some_and(|at| grouped.contains(&at));
        if is_grouped && symbol.is_global() {
            let raw = symbol.name().ok()?;
            instructions.of_copies.insert(raw.into(), extensions);
        }
    }
    Some(instructions)
}
