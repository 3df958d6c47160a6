//! The entries of a module, from the symbol tables of an object or a linked file.

use std::collections::{HashMap, HashSet};

use object::{
    Object, ObjectSection, ObjectSymbol as _, Relocation, RelocationKind, RelocationTarget,
    SectionIndex, SymbolFlags, SymbolIndex, SymbolSection, elf,
};

use super::{
    Elf,
    properties::{
        grouped_sections, is_hidden, is_in_writable_section, is_initialised, is_loaded,
        is_protected, symbol_name,
    },
    versions,
};
use crate::{
    binary::{Error, MissingInfo, Module, ObjectSymbol, Relocated, Spelling, names},
    model::{Linkage, SymbolKind},
};

impl Elf<'_> {
    pub(super) fn add_symbols_of_object(&self, module: &mut Module) {
        let grouped = grouped_sections(&self.file);
        let relocated = self.relocated_symbols();
        let used = targets(
            self.file
                .sections()
                .flat_map(|section| section.relocations()),
        );
        // Intermediate code has no relocations.
        let shows_every_use = !self.awaits_link();
        for symbol in self.file.symbols() {
            let Some((name, mut entry)) = named_entry(&symbol, &grouped) else {
                continue;
            };
            // bfd refuses a hidden one all the same.
            let may_be_unused = shows_every_use && (self.is_gpu_code() || !entry.hidden);
            entry.unused =
                may_be_unused && symbol.is_undefined() && !used.contains(&symbol.index());
            entry.initialised = Some(is_initialised(&self.file, &symbol));
            entry.writable = Some(is_in_writable_section(&self.file, &symbol));
            entry.relocated = Some(*relocated.get(&symbol.index()).unwrap_or(&Relocated::Never));
            let (_, version) = versions::split(symbol.name().unwrap_or_default());
            if version.is_some() && entry.takes_part_in_links() {
                entry.spellings.push(entry.spelt(version));
            }
            add(module, &name, entry);
        }
    }

    /// Debug information is not loaded, so what it mentions does not count.
    fn relocated_symbols(&self) -> HashMap<SymbolIndex, Relocated> {
        let mut relocated = HashMap::new();
        for section in self.file.sections().filter(is_loaded) {
            for (_, relocation) in section.relocations() {
                let RelocationTarget::Symbol(index) = relocation.target() else {
                    continue;
                };
                let how = match (relocation.kind(), relocation.size()) {
                    (RelocationKind::Relative, _) | (RelocationKind::Absolute, ..64) => {
                        Relocated::Directly
                    }
                    _ => Relocated::Freely,
                };
                let known = relocated.entry(index).or_insert(how);
                *known = how.max(*known);
            }
        }
        relocated
    }

    pub(super) fn add_symbols_of_linked_file(&self, module: &mut Module) -> Result<(), Error> {
        if self.file.symbols().next().is_none() {
            module.missing = MissingInfo::Locals;
        }
        let dynamic = self.file.dynamic_symbols();
        let exported: HashSet<&str> = dynamic.filter_map(|symbol| symbol.name().ok()).collect();
        let spellings = self.dynamic_spellings()?;
        // What a linked file needs is in its dynamic table. The other table may keep stale names.
        let defined = self.file.symbols().filter(|symbol| !symbol.is_undefined());
        let no_groups = HashSet::new();
        // A host's linker refuses a library's undefined name, used or not.
        let used = self
            .is_gpu_code()
            .then(|| targets(self.file.dynamic_relocations().into_iter().flatten()));
        let symbols = defined.chain(self.file.dynamic_symbols());
        for symbol in symbols.filter(|symbol| !marks_a_version(symbol)) {
            let Some((name, mut entry)) = named_entry(&symbol, &no_groups) else {
                continue;
            };
            let is_unused = used
                .as_ref()
                .is_some_and(|used| !used.contains(&symbol.index()));
            entry.unused = symbol.is_undefined() && is_unused;
            entry.initialised = Some(is_initialised(&self.file, &symbol));
            entry.hidden |= entry.linkage.is_global() && !exported.contains(&*name);
            if let Some(spellings) = spellings.get(&name) {
                entry.versioned = spellings.iter().any(is_versioned_import);
                entry.spellings.clone_from(spellings);
            }
            add(module, &name, entry);
        }
        Ok(())
    }

    /// The dynamic symbols of each name that has a version.
    fn dynamic_spellings(&self) -> Result<HashMap<String, Vec<Spelling>>, Error> {
        let mut versions = versions::of_dynamic_symbols(&self.file)?;
        let mut spellings: HashMap<String, Vec<Spelling>> = HashMap::new();
        if versions.is_empty() {
            return Ok(spellings);
        }
        let no_groups = HashSet::new();
        for symbol in self.file.dynamic_symbols() {
            if let Some((name, entry)) = named_entry(&symbol, &no_groups) {
                let spelling = entry.spelt(versions.remove(&symbol.index()));
                spellings.entry(name).or_default().push(spelling);
            }
        }
        spellings.retain(|_, all| all.iter().any(|spelling| spelling.version.is_some()));
        Ok(spellings)
    }
}

fn targets(relocations: impl Iterator<Item = (u64, Relocation)>) -> HashSet<SymbolIndex> {
    let mut symbols = HashSet::new();
    for (_, relocation) in relocations {
        if let RelocationTarget::Symbol(index) = relocation.target() {
            symbols.insert(index);
        }
    }
    symbols
}

/// A linker adds an empty symbol for each version that a library defines, such as `ZLIB_1.2.0`.
fn marks_a_version(symbol: &object::Symbol<'_, '_>) -> bool {
    symbol.section() == SymbolSection::Absolute
        && symbol.kind() == object::SymbolKind::Data
        && symbol.address() == 0
}

fn is_versioned_import(spelling: &Spelling) -> bool {
    spelling.linkage == Linkage::Undefined && spelling.version.is_some()
}

fn add(module: &mut Module, name: &str, entry: ObjectSymbol) {
    // gcc names a C function's static variable `n.0`, which has nothing to do with a global `n`.
    let is_numbered = name.matches('.').count() == 1;
    if entry.kind == SymbolKind::Variable && is_numbered && !names::is_mangled(name) {
        module.insert(name, entry);
    } else {
        module.add(name, entry);
    }
}

fn named_entry(
    symbol: &object::Symbol<'_, '_>,
    grouped: &HashSet<SectionIndex>,
) -> Option<(String, ObjectSymbol)> {
    Some((symbol_name(symbol)?, entry(symbol, grouped)?))
}

fn entry(symbol: &object::Symbol<'_, '_>, grouped: &HashSet<SectionIndex>) -> Option<ObjectSymbol> {
    let SymbolFlags::Elf { st_info, .. } = symbol.flags() else {
        return None;
    };
    let kind = match st_info.st_type() {
        elf::STT_FUNC | elf::STT_GNU_IFUNC => SymbolKind::Function,
        elf::STT_OBJECT | elf::STT_TLS | elf::STT_COMMON => SymbolKind::Variable,
        elf::STT_NOTYPE => SymbolKind::Unknown,
        _ => return None,
    };
    let linkage = match symbol.section() {
        SymbolSection::Undefined => Linkage::Undefined,
        SymbolSection::Common => Linkage::Weak,
        // A group's signature, a register count or a local label is no function or variable.
        _ if symbol.is_local() && kind == SymbolKind::Unknown => return None,
        _ if symbol.is_local() => Linkage::Internal,
        _ if st_info.st_bind() == elf::STB_GNU_UNIQUE => Linkage::Comdat,
        SymbolSection::Section(index) if grouped.contains(&index) => Linkage::Comdat,
        _ if symbol.is_weak() => Linkage::Weak,
        _ => Linkage::External,
    };
    Some(ObjectSymbol {
        hidden: is_hidden(symbol),
        protected: is_protected(symbol),
        optional: linkage == Linkage::Undefined && symbol.is_weak(),
        common: symbol.is_common(),
        firm: linkage == Linkage::Comdat && !symbol.is_weak(),
        position: u32::try_from(symbol.index().0).unwrap_or(u32::MAX),
        ..ObjectSymbol::new(linkage, kind)
    })
}
