//! What a linker really did, read from the file that it made.

use std::collections::{BTreeSet, HashMap};

use object::{
    Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionKind, SymbolIndex,
    read::elf::ElfFile64,
};

use super::files::Marker;
use crate::model::UnitId;

/// What the linker filled a reference in with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Unit(UnitId),
    /// Common symbols are merged, so nothing tells whose it is.
    Common,
    /// The loader is to find this name, which may have a version.
    Dynamic(String),
    /// An address that is no object's definition.
    Other(u64),
    Null,
}

pub struct Output {
    pub units: BTreeSet<UnitId>,
    /// By unit, and place among the unit's symbols.
    pub references: Vec<(UnitId, usize, Target)>,
}

pub fn is_sound(bytes: &[u8]) -> bool {
    <ElfFile64>::parse(bytes).is_ok()
}

pub fn read(bytes: &[u8]) -> Output {
    let file = ElfFile64::parse(bytes).unwrap();
    let relocations: HashMap<_, _> = file.dynamic_relocations().into_iter().flatten().collect();
    let mut output = Output {
        units: BTreeSet::new(),
        references: Vec::new(),
    };
    let data = file.section_by_name(".data").unwrap();
    let (words, _) = data.data().unwrap().as_chunks::<8>();
    for (place, word) in words.iter().enumerate() {
        match Marker::read(word) {
            Some(Marker::Unit(unit)) => drop(output.units.insert(unit)),
            Some(Marker::Reference(unit, symbol)) => {
                let relocation = relocations.get(&(data.address() + 8 * (place as u64 + 1)));
                let target = match relocation.map(|one| (one.target(), one.addend())) {
                    Some((RelocationTarget::Symbol(symbol), _)) => dynamic_target(&file, symbol),
                    Some((_, address)) if address != 0 => target_at(&file, address as u64),
                    _ => target_at(&file, u64::from_le_bytes(words[place + 1])),
                };
                output.references.push((unit, symbol, target));
            }
            _ => {}
        }
    }
    output
}

fn dynamic_target(file: &ElfFile64, index: SymbolIndex) -> Target {
    let mut symbols = file.dynamic_symbols();
    let symbol = symbols.find(|symbol| symbol.index() == index).unwrap();
    if !symbol.is_undefined() {
        return target_at(file, symbol.address());
    }
    let mut name = symbol.name().unwrap().to_owned();
    let (endian, sections) = (file.endian(), file.elf_section_table());
    if let Some(table) = sections.versions(endian, file.data()).unwrap()
        && let Ok(Some(version)) = table.version(table.version_index(endian, index).index())
    {
        name += &format!("@{}", String::from_utf8_lossy(version.name()));
    }
    Target::Dynamic(name)
}

fn target_at(file: &ElfFile64, address: u64) -> Target {
    if address == 0 {
        return Target::Null;
    }
    for section in file.sections().filter(|section| section.address() != 0) {
        let Some(offset) = address.checked_sub(section.address()) else {
            continue;
        };
        if offset >= section.size() {
            continue;
        }
        if section.kind() == SectionKind::UninitializedData {
            return Target::Common;
        }
        let bytes = &section.data().unwrap()[offset as usize..];
        if let Some(Marker::Definition(unit)) = Marker::read(bytes) {
            return Target::Unit(unit);
        }
    }
    Target::Other(address)
}
