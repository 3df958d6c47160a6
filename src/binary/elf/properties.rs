//! What ELF says of one symbol or section, for all the readers of that format.

use std::collections::HashSet;

use object::{
    File, Object, ObjectComdat, ObjectSection, ObjectSymbol, ReadRef, Section, SectionFlags,
    SectionIndex, Symbol, SymbolFlags, SymbolKind, elf,
};

pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(&elf::ELFMAG)
}

/// The sections that belong to a COMDAT group.
pub fn grouped_sections<'a, R: ReadRef<'a>>(file: &File<'a, R>) -> HashSet<SectionIndex> {
    file.comdats().flat_map(|group| group.sections()).collect()
}

/// Whether the section takes up memory in a process, as debug information does not.
pub fn is_loaded(section: &Section<'_, '_>) -> bool {
    matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(elf::SHF_ALLOC))
}

/// The name without a symbol version. Labels that an assembler or linker made up have none.
pub fn symbol_name<'a>(symbol: &impl ObjectSymbol<'a>) -> Option<String> {
    let name = String::from_utf8_lossy(symbol.name_bytes().ok()?);
    let name = name.split('@').next()?;
    let name = name.strip_suffix("$local").unwrap_or(name);
    let made_up = ["$plt", "$got", "$pltgot"]
        .iter()
        .any(|suffix| name.ends_with(suffix));
    (!name.is_empty() && !made_up).then(|| name.strip_prefix(".L").unwrap_or(name).into())
}

pub fn is_hidden<'a>(symbol: &impl ObjectSymbol<'a>) -> bool {
    let SymbolFlags::Elf { st_other, .. } = symbol.flags() else {
        return false;
    };
    matches!(st_other.visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL)
}

pub fn is_protected(symbol: &Symbol<'_, '_>) -> bool {
    matches!(symbol.flags(), SymbolFlags::Elf { st_other, .. } if st_other.visibility() == elf::STV_PROTECTED)
}

/// Whether the symbol is no function, and has its bytes in the file.
pub fn is_initialised<'a, R: ReadRef<'a>>(
    file: &File<'a, R>,
    symbol: &impl ObjectSymbol<'a>,
) -> bool {
    let index = symbol.section_index();
    let section = index.and_then(|index| file.section_by_index(index).ok());
    symbol.kind() != SymbolKind::Text && section.is_some_and(|section| !section.kind().is_bss())
}

/// Whether a symbol lies in a section that a program may write to as it runs.
pub fn is_in_writable_section(file: &File<'_>, symbol: &Symbol<'_, '_>) -> bool {
    let index = symbol.section_index();
    let Some(section) = index.and_then(|index| file.section_by_index(index).ok()) else {
        return symbol.is_common();
    };
    let SectionFlags::Elf { sh_flags, .. } = section.flags() else {
        return false;
    };
    let is_only_relocated = section.name().is_ok_and(|name| name.contains(".rel.ro"));
    sh_flags.contains(elf::SHF_WRITE) && !is_only_relocated
}

/// The bytes that a symbol covers.
pub fn bytes_of<'a>(file: &File<'a>, symbol: &Symbol<'_, '_>) -> Option<&'a [u8]> {
    let section = file.section_by_index(symbol.section_index()?).ok()?;
    section.data_range(symbol.address(), symbol.size()).ok()?
}
