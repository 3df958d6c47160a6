//! Reads a linked file for the model of the loader.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use object::{
    File, Object, ObjectSymbol, RelocationTarget, Symbol, SymbolFlags, SymbolIndex, elf,
    read::elf::{ElfFile, FileHeader, ProgramHeader},
};

use super::{
    properties::{is_hidden, is_in_writable_section, is_protected, symbol_name},
    versions,
};
use crate::{
    binary::{Error, LinkedScope, LinkedSymbol, Loadable},
    model::{Language, SymbolKind, text::file_name},
};

/// `destroyed` are the variables for which its start-up code registers a destructor.
pub fn read(file: &File<'_>, destroyed: &HashSet<String>) -> Result<Loadable, Error> {
    let (loadable, read_only) = match file {
        File::Elf32(file) => read_headers(file),
        File::Elf64(file) => read_headers(file),
        _ => return Err(Error::Foreign),
    };
    let mut reader = Reader {
        file,
        read_only,
        destroyed,
        loadable,
        exported: HashMap::new(),
    };
    reader.add_dynamic_symbols()?;
    reader.add_private_symbols();
    Ok(reader.loadable)
}

/// What the dynamic table says, and the addresses that the loader makes read-only when it is done.
fn read_headers<Header: FileHeader>(file: &ElfFile<'_, Header>) -> (Loadable, Range<u64>) {
    let mut loadable = Loadable::default();
    // A static program has no such table.
    if let Ok(table) = file.elf_dynamic_table() {
        for entry in table.iter() {
            let text = || Some(String::from_utf8_lossy(table.string(entry).ok()?).into_owned());
            match entry.tag {
                elf::DT_SONAME => loadable.soname = text(),
                elf::DT_NEEDED => loadable.libraries.extend(text()),
                elf::DT_SYMBOLIC => loadable.is_symbolic = true,
                elf::DT_FLAGS => loadable.is_symbolic |= entry.val & elf::DF_SYMBOLIC.0 != 0,
                _ => {}
            }
        }
    }
    let endian = file.endian();
    let mut segments = file.elf_program_headers().iter();
    let Some(relro) = segments.find(|one| one.p_type(endian) == elf::PT_GNU_RELRO) else {
        return (loadable, 0..0);
    };
    let start: u64 = relro.p_vaddr(endian).into();
    let end = start.saturating_add(relro.p_memsz(endian).into());
    (loadable, start..end)
}

/// Whose local symbols follow in the symbol table.
enum Owner {
    Source(String),
    /// The start-up files and the members of the compiler's own archives, which name no source.
    Runtime,
    Unknown,
}

impl Owner {
    fn named(file: &str) -> Self {
        let file = file_name(file);
        if file == "crtstuff.c" || file.ends_with(".o") || file.ends_with(".o)") {
            return Self::Runtime;
        }
        match Language::of(file) {
            Some(_) => Self::Source(file.into()),
            None => Self::Unknown,
        }
    }
}

struct Reader<'f, 'a> {
    file: &'f File<'a>,
    read_only: Range<u64>,
    destroyed: &'f HashSet<String>,
    loadable: Loadable,
    /// By name, places among the definitions.
    exported: HashMap<String, usize>,
}

impl Reader<'_, '_> {
    fn add_dynamic_symbols(&mut self) -> Result<(), Error> {
        let mut versions = versions::of_dynamic_symbols(self.file)?;
        let (looked_up, copies) = self.relocated();
        for symbol in self.file.dynamic_symbols() {
            let version = versions.remove(&symbol.index());
            if symbol.is_undefined() && !symbol.is_weak() {
                let import = symbol_name(&symbol).map(|name| (name, version.map(|it| it.name)));
                self.loadable.imports.extend(import);
                continue;
            }
            if symbol.is_local() || is_hidden(&symbol) {
                continue;
            }
            let Some(mut defined) = self.definition(&symbol, exported_scope(&symbol)) else {
                continue;
            };
            // A copy may have several names, and the relocation gives only one of them.
            defined.copied = copies.contains(&symbol.address());
            let definitions = &mut self.loadable.definitions;
            let place = *self
                .exported
                .entry(defined.name.clone())
                .or_insert(definitions.len());
            if place == definitions.len() {
                definitions.push(defined);
            }
            definitions[place].looked_up |= looked_up.contains(&symbol.index());
            definitions[place].versions.extend(version);
        }
        Ok(())
    }

    /// The symbols that dynamic relocations name, and the addresses of those that are copied.
    fn relocated(&self) -> (HashSet<SymbolIndex>, HashSet<u64>) {
        let defined = self.file.dynamic_symbols().filter(|it| !it.is_undefined());
        let addresses: HashMap<_, _> = defined.map(|it| (it.index(), it.address())).collect();
        let (mut looked_up, mut copies) = (HashSet::new(), HashSet::new());
        for (address, relocation) in self.file.dynamic_relocations().into_iter().flatten() {
            let RelocationTarget::Symbol(index) = relocation.target() else {
                continue;
            };
            looked_up.insert(index);
            // Each CPU has its own number for it. A variable that starts with its own address is absolute.
            let is_absolute = relocation.kind() == object::RelocationKind::Absolute;
            if addresses.get(&index) == Some(&address) && !is_absolute {
                copies.insert(address);
            }
        }
        (looked_up, copies)
    }

    fn add_private_symbols(&mut self) {
        let mut owner = Owner::Unknown;
        for symbol in self.file.symbols() {
            if symbol.kind() == object::SymbolKind::File {
                owner = Owner::named(symbol.name().unwrap_or_default());
                if let Owner::Source(source) = &owner {
                    self.loadable.sources.insert(source.clone());
                }
                continue;
            }
            let scope = match &owner {
                _ if !symbol.is_local() || is_hidden(&symbol) => LinkedScope::Unexported,
                Owner::Unknown => LinkedScope::Unexported,
                Owner::Runtime => continue,
                Owner::Source(source) => LinkedScope::OfSource(source.clone()),
            };
            let Some(defined) = self.definition(&symbol, scope) else {
                continue;
            };
            let is_static = defined.scope != LinkedScope::Unexported;
            if is_static || !self.exported.contains_key(&defined.name) {
                self.loadable.definitions.push(defined);
            }
        }
    }

    fn definition(&self, symbol: &Symbol<'_, '_>, scope: LinkedScope) -> Option<LinkedSymbol> {
        symbol.section_index()?;
        let SymbolFlags::Elf { st_info, .. } = symbol.flags() else {
            return None;
        };
        let kind = match st_info.st_type() {
            elf::STT_FUNC | elf::STT_GNU_IFUNC => SymbolKind::Function,
            elf::STT_OBJECT | elf::STT_TLS | elf::STT_COMMON => SymbolKind::Variable,
            _ => return None,
        };
        let name = symbol_name(symbol)?;
        // The value of a thread's variable is an offset, and no address.
        let is_protected_later =
            st_info.st_type() != elf::STT_TLS && self.read_only.contains(&symbol.address());
        Some(LinkedSymbol {
            kind,
            scope,
            size: symbol.size(),
            weak: symbol.is_weak(),
            unique: st_info.st_bind() == elf::STB_GNU_UNIQUE,
            versions: Vec::new(),
            looked_up: false,
            copied: false,
            writable: is_in_writable_section(self.file, symbol) && !is_protected_later,
            destroyed: self.destroyed.contains(&name),
            name,
        })
    }
}

fn exported_scope(symbol: &Symbol<'_, '_>) -> LinkedScope {
    if is_protected(symbol) {
        LinkedScope::Protected
    } else {
        LinkedScope::Exported
    }
}
