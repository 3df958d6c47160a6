//! Symbol versions. An object spells them in its names, and a linked file keeps them in a table.

use std::collections::HashMap;

use object::{
    Object, ObjectSymbol, ReadRef, SymbolIndex,
    read::elf::{ElfFile, FileHeader},
};

use crate::binary::{Error, SymbolVersion};

/// Splits `f@V` or `f@@V`, as `.symver` writes them.
pub fn split(name: &str) -> (&str, Option<SymbolVersion>) {
    let Some((base, version)) = name.split_once('@') else {
        return (name, None);
    };
    let is_default = version.starts_with('@');
    let name = version.trim_start_matches('@').to_owned();
    if name.is_empty() {
        return (base, None);
    }
    (base, Some(SymbolVersion { name, is_default }))
}

/// The version of each dynamic symbol that has one.
pub fn of_dynamic_symbols<'a, R: ReadRef<'a>>(
    file: &object::File<'a, R>,
) -> Result<HashMap<SymbolIndex, SymbolVersion>, Error> {
    match file {
        object::File::Elf32(file) => read_table(file),
        object::File::Elf64(file) => read_table(file),
        _ => Err(Error::Foreign),
    }
}

fn read_table<'a, Header: FileHeader, R: ReadRef<'a>>(
    file: &ElfFile<'a, Header, R>,
) -> Result<HashMap<SymbolIndex, SymbolVersion>, Error> {
    let mut versions = HashMap::new();
    let endian = file.endian();
    let Some(table) = file.elf_section_table().versions(endian, file.data())? else {
        return Ok(versions);
    };
    for symbol in file.dynamic_symbols() {
        let index = table.version_index(endian, symbol.index());
        let Some(version) = table.version(index.index())? else {
            continue;
        };
        let version = SymbolVersion {
            name: String::from_utf8_lossy(version.name()).into_owned(),
            is_default: !index.is_hidden() && !symbol.is_undefined(),
        };
        versions.insert(symbol.index(), version);
    }
    Ok(versions)
}
