//! The relocations of an object that a shared library or a PIE may not be able to hold.

use object::{
    Architecture, File, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    Symbol, SymbolFlags, elf,
};

use super::properties::{is_loaded, symbol_name};
use crate::binary::FixedReferences;

/// `None` for a CPU whose relocations are not known.
pub fn references(file: &File<'_>) -> Option<FixedReferences> {
    if file.architecture() != Architecture::X86_64 {
        return None;
    }
    let mut fixed = FixedReferences::default();
    for section in file.sections().filter(is_loaded) {
        for (_, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(index), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                continue;
            };
            let symbol = file.symbol_by_index(index).ok()?;
            let list = match r_type {
                elf::R_X86_64_32 | elf::R_X86_64_32S => &mut fixed.by_address,
                elf::R_X86_64_TPOFF32 => &mut fixed.by_thread_offset,
                elf::R_X86_64_PC32 if can_be_replaced(&symbol) => &mut fixed.by_distance,
                _ => continue,
            };
            list.extend(symbol_name(&symbol).or_else(|| section_name(file, &symbol)));
        }
    }
    for list in [
        &mut fixed.by_address,
        &mut fixed.by_thread_offset,
        &mut fixed.by_distance,
    ] {
        list.sort();
        list.dedup();
    }
    Some(fixed)
}

fn can_be_replaced(symbol: &Symbol<'_, '_>) -> bool {
    let SymbolFlags::Elf { st_other, .. } = symbol.flags() else {
        return false;
    };
    !symbol.is_local() && st_other.visibility() == elf::STV_DEFAULT
}

fn section_name(file: &File<'_>, symbol: &Symbol<'_, '_>) -> Option<String> {
    let section = file.section_by_index(symbol.section_index()?).ok()?;
    Some(section.name().ok()?.into())
}
