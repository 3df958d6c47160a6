//! Which of a few names a file defines. Only its index or its symbol table is read, so that a thousand
//! libraries can be asked.

use std::collections::HashSet;

use object::{
    Endianness, FileKind, ReadRef, StringTable, elf,
    read::{
        archive::ArchiveFile,
        elf::{FileHeader, SectionHeader, Sym},
    },
};

use super::Error;

pub fn offered_among<'a>(
    data: impl ReadRef<'a>,
    wanted: &HashSet<String>,
) -> Result<HashSet<String>, Error> {
    let names = match FileKind::parse(data)? {
        FileKind::Elf32 => defined::<elf::FileHeader32<Endianness>>(data)?,
        FileKind::Elf64 => defined::<elf::FileHeader64<Endianness>>(data)?,
        _ => indexed(data)?,
    };
    let names = names
        .into_iter()
        .filter_map(|name| str::from_utf8(name).ok());
    Ok(names.filter_map(|name| wanted.get(name)).cloned().collect())
}

fn indexed<'a>(data: impl ReadRef<'a>) -> Result<Vec<&'a [u8]>, Error> {
    let mut names = Vec::new();
    for symbol in ArchiveFile::parse(data)?.symbols()?.into_iter().flatten() {
        names.push(symbol?.name());
    }
    Ok(names)
}

fn defined<'a, Header: FileHeader>(data: impl ReadRef<'a>) -> Result<Vec<&'a [u8]>, Error> {
    let header = Header::parse(data)?;
    let endian = header.endian()?;
    let kind = match header.e_type(endian) {
        elf::ET_REL => elf::SHT_SYMTAB,
        _ => elf::SHT_DYNSYM,
    };
    let sections = header.sections(endian, data)?;
    let table = sections.symbols(endian, data, kind)?;
    // All at once, as each name would else cost a read of its own.
    let text = sections
        .section(table.string_section())?
        .data(endian, data)?;
    let strings: StringTable = StringTable::new(text);
    let mut names = Vec::new();
    for symbol in table.iter() {
        if !symbol.is_undefined(endian) && !symbol.is_local() {
            names.push(symbol.name(endian, strings)?);
        }
    }
    Ok(names)
}
