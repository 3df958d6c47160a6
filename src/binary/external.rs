//! The global names of a file from outside the program. No code is read, so a large library is cheap.

use std::collections::HashSet;

use object::{
    Object, ObjectKind, ObjectSymbol, ReadRef, SectionIndex,
    archive::{MAGIC, THIN_MAGIC},
    elf,
    read::{
        archive::ArchiveFile,
        elf::{ElfFile, FileHeader},
    },
};

use super::{
    Error, SymbolVersion, bitcode,
    elf::{
        dynamic,
        properties::{grouped_sections, is_elf, is_hidden, is_initialised},
        versions,
    },
    offload,
};
use crate::model::{Exports, External, ExternalContent, SymbolStrength};

/// Reads an ELF object, an archive of such, or a shared library. Anything else, such as a linker
/// script, is [`Error::Foreign`].
pub fn external<'a>(path: &str, data: impl ReadRef<'a>) -> Result<External, Error> {
    let content = match data.read_bytes_at(0, 8) {
        Ok(start) if start == THIN_MAGIC => return Err(Error::ThinArchive),
        Ok(start) if start == MAGIC => archive(data)?,
        _ => object_or_library(data)?,
    };
    Ok(External {
        path: path.into(),
        content,
    })
}

/// The folders in which a shared library has its own libraries looked for, as one list.
pub fn run_path<'a>(data: impl ReadRef<'a>) -> Option<String> {
    match parse(data).ok()? {
        object::File::Elf32(file) => run_path_of(&file),
        object::File::Elf64(file) => run_path_of(&file),
        _ => None,
    }
}

fn run_path_of<'a, Header: FileHeader, R: ReadRef<'a>>(
    file: &ElfFile<'a, Header, R>,
) -> Option<String> {
    let table = file.elf_dynamic_table().ok()?;
    let with_tag = |tag| table.iter().find(|entry| entry.tag == tag);
    let entry = with_tag(elf::DT_RUNPATH).or_else(|| with_tag(elf::DT_RPATH))?;
    Some(String::from_utf8_lossy(table.string(entry).ok()?).into())
}

fn parse<'a, R: ReadRef<'a>>(data: R) -> Result<object::File<'a, R>, Error> {
    if !data.read_bytes_at(0, 4).is_ok_and(is_elf) {
        return Err(Error::Foreign);
    }
    Ok(object::File::parse(data)?)
}

fn object_or_library<'a>(data: impl ReadRef<'a>) -> Result<ExternalContent, Error> {
    let file = parse(data)?;
    if file.kind() == ObjectKind::Relocatable {
        return Ok(ExternalContent::Object(object_exports(&file)?));
    }
    if file.sections().next().is_some() {
        return shared(&file);
    }
    let bytes = data.len().and_then(|size| data.read_bytes_at(0, size));
    let bytes = bytes.map_err(|()| Error::Truncated("library"))?;
    shared(&parse(&*dynamic::with_section_headers(bytes)?)?)
}

fn shared<'a, R: ReadRef<'a>>(file: &object::File<'a, R>) -> Result<ExternalContent, Error> {
    let exports = library_exports(file)?;
    match file {
        object::File::Elf32(file) => library(file, exports),
        object::File::Elf64(file) => library(file, exports),
        _ => Err(Error::Foreign),
    }
}

fn archive<'a>(data: impl ReadRef<'a>) -> Result<ExternalContent, Error> {
    let mut members = Vec::new();
    for member in ArchiveFile::parse(data)?.members() {
        let member = member?;
        let name = String::from_utf8_lossy(member.name()).into_owned();
        let bytes = member.data(data)?;
        let exports = match parse(bytes).and_then(|file| object_exports(&file)) {
            Ok(exports) => exports,
            // A linker takes only objects from an archive.
            Err(Error::Foreign) if !bitcode::is_bitcode(bytes) && !offload::is_container(bytes) => {
                continue;
            }
            Err(error) => return Err(Error::Member(name, Box::new(error))),
        };
        members.push((name, exports));
    }
    Ok(ExternalContent::archive(members))
}

fn library<'a, Header: FileHeader, R: ReadRef<'a>>(
    file: &ElfFile<'a, Header, R>,
    exports: Exports,
) -> Result<ExternalContent, Error> {
    let table = file.elf_dynamic_table()?;
    let mut soname = None;
    let mut libraries = Vec::new();
    for entry in table.iter() {
        if entry.tag == elf::DT_SONAME {
            soname = Some(String::from_utf8_lossy(table.string(entry)?).into_owned());
        } else if entry.tag == elf::DT_NEEDED {
            libraries.push(String::from_utf8_lossy(table.string(entry)?).into_owned());
        }
    }
    Ok(ExternalContent::Shared {
        soname,
        libraries,
        exports,
    })
}

fn object_exports<'a, R: ReadRef<'a>>(file: &object::File<'a, R>) -> Result<Exports, Error> {
    let grouped = grouped_sections(file);
    let mut exports = Exports::default();
    for symbol in file.symbols().filter(|symbol| !symbol.is_local()) {
        let spelt = String::from_utf8_lossy(symbol.name_bytes()?);
        // Its ELF table is empty, and to say that it defines nothing would be wrong.
        if spelt == "__gnu_lto_slim" {
            return Err(Error::IntermediateCode);
        }
        let (name, version) = versions::split(&spelt);
        add(&mut exports, &symbol, name, version.as_ref(), &grouped);
    }
    Ok(exports)
}

fn library_exports<'a, R: ReadRef<'a>>(file: &object::File<'a, R>) -> Result<Exports, Error> {
    let versions = versions::of_dynamic_symbols(file)?;
    let no_groups = HashSet::new();
    let mut exports = Exports::default();
    let mut initialised = foldhash::HashSet::default();
    for symbol in file.dynamic_symbols() {
        if symbol.is_local() || is_hidden(&symbol) {
            continue;
        }
        let name = String::from_utf8_lossy(symbol.name_bytes()?);
        let version = versions.get(&symbol.index());
        add(&mut exports, &symbol, &name, version, &no_groups);
        if is_initialised(file, &symbol) {
            initialised.insert(name.into_owned());
        }
    }
    exports.initialised = Some(initialised);
    Ok(exports)
}

fn add<'a>(
    exports: &mut Exports,
    symbol: &impl ObjectSymbol<'a>,
    name: &str,
    version: Option<&SymbolVersion>,
    grouped: &HashSet<SectionIndex>,
) {
    if symbol.is_undefined() {
        if !symbol.is_weak() {
            exports.needed.push(SymbolVersion::spell(name, version));
        }
        return;
    }
    if is_hidden(symbol) {
        exports.hidden.insert(name.into());
    }
    SymbolVersion::define(exports, name, version, strength(symbol, grouped));
}

fn strength<'a>(symbol: &impl ObjectSymbol<'a>, grouped: &HashSet<SectionIndex>) -> SymbolStrength {
    let section = symbol.section_index();
    if symbol.is_common() {
        SymbolStrength::Common
    } else if section.is_some_and(|section| grouped.contains(&section)) {
        SymbolStrength::Comdat
    } else if symbol.is_weak() {
        SymbolStrength::Weak
    } else {
        SymbolStrength::Strong
    }
}
