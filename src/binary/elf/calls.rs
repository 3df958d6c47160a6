//! Finds the calls in an ELF file: cuts its code into functions, has the CPU's [`Arch`] read each
//! one, and names the places that they call.

pub mod listing;
mod slots;

use std::collections::{BTreeMap, HashMap, HashSet};

use object::{
    Architecture, File, Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationTarget, Section,
    SectionIndex, SectionKind, SymbolKind,
};

use super::properties::symbol_name;
use crate::binary::{
    Call, Error, arch,
    arch::{Address, Arch, Function, Relocation, Target},
    names::{AT_EXIT, Derivation, is_initialiser, split_suffix},
};

/// What a file's code shows.
#[derive(Default)]
pub struct Found {
    /// The direct and tail calls.
    pub calls: Vec<Call>,
    /// The functions that may have further calls.
    pub uncounted: HashSet<String>,
    /// The variables for which a linked file's start-up code registers a destructor.
    pub destroyed: HashSet<String>,
}

/// `None` where calls cannot be counted.
pub fn find(file: &File<'_>) -> Result<Option<Found>, Error> {
    let Some(arch) = arch::of(file.architecture()) else {
        return Ok(None);
    };
    let text: Vec<Section> = file
        .sections()
        .filter(|section| section.kind() == SectionKind::Text)
        .collect();
    let is_linked = file.kind() != ObjectKind::Relocatable;
    // No section says where its code lies.
    if is_linked && text.is_empty() {
        return Ok(None);
    }
    if !is_linked && text.iter().any(|section| hides_calls(arch, section)) {
        return Ok(None);
    }

    let (code, sections) = Code::new(file, arch, text)?;
    let mut found = Found::default();
    for section in &sections {
        code.add_calls_in(file, section, &mut found)?;
    }
    Ok(Some(found))
}

fn hides_calls(arch: &dyn Arch, section: &Section<'_, '_>) -> bool {
    section
        .relocations()
        .any(|(_, relocation)| arch.hides_calls(relocation.flags()))
}

fn holds_stubs(section: &Section<'_, '_>) -> bool {
    section
        .name()
        .is_ok_and(|name| name.starts_with(".plt") || name == ".iplt")
}

fn relocations_by_offset(file: &File<'_>, section: &Section<'_, '_>) -> BTreeMap<u64, Relocation> {
    if file.kind() != ObjectKind::Relocatable {
        return BTreeMap::new();
    }
    section
        .relocations()
        .filter_map(|(offset, relocation)| Some((offset, read_relocation(file, &relocation)?)))
        .collect()
}

fn read_relocation(file: &File<'_>, relocation: &object::Relocation) -> Option<Relocation> {
    let RelocationTarget::Symbol(index) = relocation.target() else {
        return None;
    };
    let symbol = file.symbol_by_index(index).ok()?;
    // RISC-V keeps its local labels, since a link may move them. No call is to one of their names.
    let is_label = file.architecture() == Architecture::Riscv64
        && symbol.kind() != SymbolKind::Text
        && symbol.name().is_ok_and(|name| name.starts_with(".L"));
    let mut addend = relocation.addend();
    if is_label {
        addend = addend.wrapping_add_unsigned(symbol.address());
    }
    let target = if symbol.kind() == SymbolKind::Section || is_label {
        Target::At(Address {
            section: symbol.section_index()?.0,
            offset: 0,
        })
    } else {
        Target::Named(symbol_name(&symbol)?)
    };
    Some(Relocation {
        target,
        addend,
        flags: relocation.flags(),
    })
}

/// The functions that start at one address.
#[derive(Default)]
struct Start {
    names: Vec<String>,
    largest_size: u64,
}

struct Code<'a> {
    arch: &'static dyn Arch,
    is_linked: bool,
    starts: BTreeMap<Address, Start>,
    slots: HashMap<u64, Target>,
    /// The procedure linkage tables, by address.
    stubs: Vec<(u64, &'a [u8])>,
}

impl<'a> Code<'a> {
    /// Also gives those of the `text` sections that hold functions.
    fn new<'f>(
        file: &File<'a>,
        arch: &'static dyn Arch,
        text: Vec<Section<'a, 'f>>,
    ) -> Result<(Self, Vec<Section<'a, 'f>>), Error> {
        let mut code = Self {
            arch,
            is_linked: file.kind() != ObjectKind::Relocatable,
            starts: BTreeMap::new(),
            slots: slots::read(file),
            stubs: Vec::new(),
        };
        let (stubs, sections): (Vec<_>, Vec<_>) = text.into_iter().partition(holds_stubs);
        for section in stubs {
            code.stubs.push((section.address(), section.data()?));
        }
        code.add_function_starts(file, &sections);
        Ok((code, sections))
    }

    fn address(&self, section: SectionIndex, offset: u64) -> Address {
        if self.is_linked {
            return Address::in_linked_file(offset);
        }
        Address {
            section: section.0,
            offset,
        }
    }

    fn add_function_starts(&mut self, file: &File<'_>, sections: &[Section<'_, '_>]) {
        let executable: HashSet<SectionIndex> = sections.iter().map(ObjectSection::index).collect();
        for symbol in file.symbols().chain(file.dynamic_symbols()) {
            let Some(section) = symbol.section_index() else {
                continue;
            };
            if !executable.contains(&section) {
                continue;
            }
            let is_label = symbol.is_local() && symbol.kind() != SymbolKind::Text;
            if is_label {
                continue;
            }
            let Some(name) = symbol_name(&symbol) else {
                continue;
            };
            let address = self.address(section, symbol.address());
            let start = self.starts.entry(address).or_default();
            start.largest_size = start.largest_size.max(symbol.size());
            if !start.names.contains(&name) {
                start.names.push(name);
            }
        }
    }

    fn add_calls_in(
        &self,
        file: &File<'_>,
        section: &Section<'_, '_>,
        found: &mut Found,
    ) -> Result<(), Error> {
        self.for_each_function(file, section, |function| {
            let callers = self.names_at(function.start);
            let callees = self.arch.callees(function);
            for target in &callees.certain {
                found
                    .calls
                    .extend(call_between(callers, self.names_of(target)));
            }
            for name in callees.possible.iter().flat_map(|it| self.names_of(it)) {
                found.uncounted.insert(split_suffix(name).0.into());
            }
            if self.is_linked && callers.iter().any(|name| is_initialiser(name)) {
                self.add_destroyed_by(function, &mut found.destroyed);
            }
        })
    }

    fn for_each_function(
        &self,
        file: &File<'_>,
        section: &Section<'_, '_>,
        mut visit: impl FnMut(&Function<'_>),
    ) -> Result<(), Error> {
        let relocations = relocations_by_offset(file, section);
        let bytes = section.data()?;
        let base = self.address(section.index(), section.address());
        let end = base
            .offset
            .checked_add(bytes.len() as u64)
            .ok_or(Error::Damaged("a section's address"))?;
        for pair in self.function_boundaries(base, end).windows(2) {
            let (start, stop) = (pair[0], pair[1]);
            let function = Function {
                start: base.with_offset(start),
                bytes: &bytes[(start - base.offset) as usize..(stop - base.offset) as usize],
                is_linked: self.is_linked,
                relocations: &relocations,
                slots: &self.slots,
            };
            visit(&function);
        }
        Ok(())
    }

    fn add_destroyed_by(&self, initialiser: &Function<'_>, destroyed: &mut HashSet<String>) {
        for (callee, argument) in self.arch.second_arguments(initialiser) {
            if let Target::Named(variable) = argument
                && self.names_of(&callee) == [AT_EXIT]
            {
                destroyed.insert(variable);
            }
        }
    }

    /// Code is decoded from each symbol to the next, so that padding cannot put the decoder out of step.
    fn function_boundaries(&self, base: Address, end: u64) -> Vec<u64> {
        let mut boundaries = vec![base.offset, end];
        for (address, start) in self.starts.range(base..base.with_offset(end)) {
            boundaries.push(address.offset);
            boundaries.push(address.offset.saturating_add(start.largest_size).min(end));
        }
        boundaries.sort_unstable();
        boundaries.dedup();
        boundaries
    }

    fn names_at(&self, address: Address) -> &[String] {
        self.starts.get(&address).map_or(&[], |start| &start.names)
    }

    fn names_of<'t>(&'t self, target: &'t Target) -> &'t [String] {
        match self.behind_stub(target).unwrap_or(target) {
            Target::Named(name) => std::slice::from_ref(name),
            Target::At(address) => self.names_at(*address),
        }
    }

    /// Follows a stub of the procedure linkage table to what its slot holds.
    fn behind_stub(&self, target: &Target) -> Option<&Target> {
        let Target::At(Address { offset, .. }) = *target else {
            return None;
        };
        let bytes = self.stubs.iter().find_map(|(base, table)| {
            let skipped = usize::try_from(offset.checked_sub(*base)?).ok()?;
            table.get(skipped..).filter(|rest| !rest.is_empty())
        })?;
        self.slots.get(&self.arch.slot_of_stub(offset, bytes)?)
    }
}

/// The call from code that has the names `callers` to code that has the names `targets`, unless
/// both are parts of one function.
fn call_between(callers: &[String], targets: &[String]) -> Option<Call> {
    let mut callees: Vec<String> = Vec::new();
    for target in targets {
        let (callee, derivation) = split_suffix(target);
        if derivation == Derivation::Cold {
            return None;
        }
        if derivation == Derivation::Clone && enters_own_clone(callers, target, callee) {
            return None;
        }
        if !callees.iter().any(|known| known == callee) {
            callees.push(callee.into());
        }
    }
    if callees.is_empty() {
        return None;
    }
    let caller = callers.first().map_or("", |caller| split_suffix(caller).0);
    Some(Call {
        caller: caller.into(),
        callees,
        location: None,
    })
}

/// A function goes on in a part that was split from it. A clone that calls itself is truly recursive.
fn enters_own_clone(callers: &[String], clone: &str, original: &str) -> bool {
    if callers.iter().any(|caller| caller.starts_with(clone)) {
        return false;
    }
    callers
        .iter()
        .any(|caller| split_suffix(caller).0 == original)
}
