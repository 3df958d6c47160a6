//! Cubins: ELF files with the machine code of one NVIDIA GPU.

use std::collections::{BTreeMap, HashMap, HashSet};

use object::{
    File, Object, ObjectKind, ObjectSection, ObjectSymbol as _, RelocationTarget, Section,
    SectionIndex, SectionKind, Symbol, SymbolFlags, SymbolIndex, elf,
};

use super::{
    names::{is_in_unnamed_namespace, is_made_up, is_of_the_driver, original_name},
    sass::{Callee, Encoding},
};
use crate::{
    binary::{Call, Error, Module, ObjectSymbol, elf::properties::is_elf, names::split_suffix},
    model::{Linkage, SymbolKind},
};

/// The type of a variable in a relocatable cubin.
const CUDA_OBJECT: u8 = 13;

/// In a function's `st_other`.
const KERNEL: u8 = 0x10;

/// The bits of a variable's `st_other` that say where it lives, and their value for shared memory.
const MEMORY_SPACE: u8 = 0xe0;
const SHARED: u8 = 0x40;

pub struct Cubin {
    pub module: Module,
    /// Whether it is still to be linked with other device code.
    pub is_relocatable: bool,
}

pub fn is_cubin(bytes: &[u8]) -> bool {
    const MACHINE: [u8; 2] = [190, 0];
    is_elf(bytes) && bytes.get(18..20) == Some(&MACHINE)
}

pub fn read(bytes: &[u8]) -> Result<Cubin, Error> {
    let file = File::parse(bytes)?;
    let mut module = Module::default();
    let mut functions = Functions::default();
    for symbol in file.symbols() {
        let written = String::from_utf8_lossy(symbol.name_bytes()?);
        let name = original_name(&written);
        let Some(entry) = entry(&symbol, &name) else {
            continue;
        };
        if entry.kind == SymbolKind::Function {
            functions.add(&symbol, &written, &name);
        }
        if !is_made_up(&name) {
            module.add(&name, entry);
        }
    }

    let encoding = architecture(bytes).and_then(Encoding::of);
    let mut calls = Vec::new();
    let mut code_bytes = 0_u64;
    for section in file.sections().filter(is_code) {
        code_bytes = code_bytes.saturating_add(section.size());
        if let Some(encoding) = encoding {
            functions.add_calls_in(&section, encoding, &mut calls)?;
        }
    }
    module.code_bytes = Some(code_bytes);
    module.calls = encoding.map(|_| calls);
    Ok(Cubin {
        module,
        is_relocatable: file.kind() == ObjectKind::Relocatable,
    })
}

fn is_code(section: &Section<'_, '_>) -> bool {
    section.kind() == SectionKind::Text
}

/// The number in `sm_80`. Version 8 of the ABI moved it to the second byte of the header's flags.
fn architecture(bytes: &[u8]) -> Option<u32> {
    const ABI_VERSION: usize = 8;
    const FLAGS: usize = 48;
    let at = FLAGS + usize::from(*bytes.get(ABI_VERSION)? >= 8);
    bytes.get(at).copied().map(u32::from)
}

fn entry(symbol: &Symbol<'_, '_>, name: &str) -> Option<ObjectSymbol> {
    let SymbolFlags::Elf { st_info, st_other } = symbol.flags() else {
        return None;
    };
    let kind = match st_info.st_type() {
        elf::STT_FUNC => SymbolKind::Function,
        elf::STT_OBJECT | elf::SymbolType(CUDA_OBJECT) => SymbolKind::Variable,
        _ => return None,
    };
    let is_sized_by_launch = symbol.is_undefined() && st_other.0 & MEMORY_SPACE == SHARED;
    // ptxas marks its own symbols as internal, such as that of a kernel's parameters.
    if is_sized_by_launch || st_other.visibility() == elf::STV_INTERNAL {
        return None;
    }
    let linkage = if symbol.is_undefined() {
        Linkage::Undefined
    } else if symbol.is_local() || is_in_unnamed_namespace(name) {
        Linkage::Internal
    } else if symbol.is_weak() {
        Linkage::Weak
    } else {
        Linkage::External
    };
    Some(ObjectSymbol {
        kernel: kind == SymbolKind::Function && st_other.0 & KERNEL != 0,
        optional: linkage == Linkage::Undefined && (symbol.is_weak() || is_of_the_driver(name)),
        common: symbol.is_common(),
        position: u32::try_from(symbol.index().0).unwrap_or(u32::MAX),
        ..ObjectSymbol::new(linkage, kind)
    })
}

#[derive(Default)]
struct Functions {
    names: HashMap<SymbolIndex, String>,
    /// For each section, the functions in it by their offsets.
    starts: HashMap<SectionIndex, BTreeMap<u64, SymbolIndex>>,
    /// The functions of which some kernel has a copy of its own.
    copied: HashSet<String>,
    /// The copies after the first. Their calls are the same calls of the source.
    repeats: HashSet<SymbolIndex>,
}

impl Functions {
    fn add(&mut self, symbol: &Symbol<'_, '_>, written: &str, name: &str) {
        if written.starts_with('$') && !self.copied.insert(name.into()) {
            self.repeats.insert(symbol.index());
        }
        if !is_made_up(name) {
            self.names
                .insert(symbol.index(), split_suffix(name).0.into());
        }
        if let Some(section) = symbol.section_index() {
            let starts = self.starts.entry(section).or_default();
            starts.entry(symbol.address()).or_insert(symbol.index());
        }
    }

    fn add_calls_in(
        &self,
        section: &Section<'_, '_>,
        encoding: Encoding,
        calls: &mut Vec<Call>,
    ) -> Result<(), Error> {
        let Some(starts) = self.starts.get(&section.index()) else {
            return Ok(());
        };
        let mut relocated = HashMap::new();
        for (offset, relocation) in section.relocations() {
            if let RelocationTarget::Symbol(symbol) = relocation.target() {
                relocated.insert(offset, symbol);
            }
        }
        for (offset, callee) in encoding.calls(section.data()?) {
            let callee = match callee {
                Callee::Relocated => relocated.get(&offset),
                Callee::At(target) => starts.get(&target),
            };
            if let Some((_, caller)) = starts.range(..=offset).next_back()
                && !self.repeats.contains(caller)
                && let Some(caller) = self.names.get(caller)
                && let Some(callee) = callee.and_then(|symbol| self.names.get(symbol))
            {
                calls.push(Call {
                    caller: caller.clone(),
                    callees: vec![callee.clone()],
                    location: None,
                });
            }
        }
        Ok(())
    }
}
