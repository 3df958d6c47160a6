//! What each slot of a linked file's global offset table holds when the program runs.

use std::collections::HashMap;

use object::{
    Architecture, Endian, File, Object, ObjectKind, ObjectSection, ObjectSymbolTable,
    RelocationTarget, Section, SectionKind,
};

use crate::binary::{
    arch::{Address, Target},
    elf::properties::symbol_name,
};

const SLOT_BYTES: usize = 8;

/// By the address of the slot. An object has none.
pub fn read(file: &File<'_>) -> HashMap<u64, Target> {
    let tables: Vec<Section> = file
        .sections()
        .filter(|section| section.name().is_ok_and(|name| name.starts_with(".got")))
        .collect();
    let mut slots = filled_by_the_linker(file, &tables);
    for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
        // A slot that the program may write to is a function pointer, not a part of the table.
        let is_in_table = tables
            .iter()
            .any(|table| address.wrapping_sub(table.address()) < table.size());
        if is_in_table && let Some(target) = dynamic_target(file, &relocation) {
            slots.insert(address, target);
        }
    }
    slots
}

fn dynamic_target(file: &File<'_>, relocation: &object::Relocation) -> Option<Target> {
    let RelocationTarget::Symbol(index) = relocation.target() else {
        let address = Address::in_linked_file(relocation.addend().cast_unsigned());
        return Some(Target::At(address));
    };
    let symbol = file.dynamic_symbol_table()?.symbol_by_index(index).ok()?;
    symbol_name(&symbol).map(Target::Named)
}

/// The addresses of code that need no relocation, as in a program that is not position-independent.
/// The large code model of RISC-V keeps such slots among the code.
fn filled_by_the_linker(file: &File<'_>, tables: &[Section<'_, '_>]) -> HashMap<u64, Target> {
    let mut slots = HashMap::new();
    if file.kind() == ObjectKind::Relocatable {
        return slots;
    }
    let mut code: Vec<Section> = file.sections().collect();
    code.retain(|section| section.kind() == SectionKind::Text);
    let start = code.iter().map(ObjectSection::address).min();
    let ends = code.iter().map(|it| it.address().saturating_add(it.size()));
    let span = start.unwrap_or(0)..ends.max().unwrap_or(0);
    if (file.architecture(), file.kind()) != (Architecture::Riscv64, ObjectKind::Executable) {
        code.clear();
    }
    for section in tables.iter().chain(&code) {
        let first = section
            .address()
            .checked_next_multiple_of(SLOT_BYTES as u64);
        let Some((first, bytes)) = first.zip(section.data().ok()) else {
            continue;
        };
        let aligned = bytes.get((first - section.address()) as usize..);
        for (index, word) in aligned.unwrap_or_default().as_chunks().0.iter().enumerate() {
            let value = file.endianness().read_u64(*word);
            if span.contains(&value) {
                let address = first.wrapping_add((index * SLOT_BYTES) as u64);
                slots.insert(address, Target::At(Address::in_linked_file(value)));
            }
        }
    }
    slots
}
