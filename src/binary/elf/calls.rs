//! Finds the direct and tail calls in x86-64 code.
//!
//! Relocations alone do not do: a call within a section has none, one may name a section instead
//! of a function, and with `-fno-plt` a call has the same relocation as taking an address.

use std::collections::{BTreeMap, HashMap};

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind};
use object::{
    Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    SectionIndex, SectionKind, elf,
};

use super::{registers, symbol_name};
use crate::binary::{
    Call, Error,
    names::{Derivation, split_suffix},
};

/// A place in the code. In a linked file addresses are unique, and the section is left at 0.
type Address = (usize, u64);

/// Where a call goes.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Target {
    Named(String),
    At(Address),
}

struct Relocation {
    target: Target,
    addend: i64,
    through_table: bool,
}

struct Code<'a> {
    linked: bool,
    /// The names of the functions that start at each address, and the largest size among them.
    starts: BTreeMap<Address, (Vec<String>, u64)>,
    /// What the loader puts into each slot of the global offset table.
    slots: HashMap<u64, Target>,
    /// The procedure linkage tables, by address.
    stubs: Vec<(u64, &'a [u8])>,
}

/// Whether an object is position-independent in the large code model, where a call's address is a sum.
pub fn are_computed(file: &object::File<'_>) -> bool {
    let is_large = |(_, relocation): (u64, object::Relocation)| {
        relocation.flags()
            == RelocationFlags::Elf {
                r_type: elf::R_X86_64_GOTPC64,
            }
    };
    file.kind() == ObjectKind::Relocatable
        && file
            .sections()
            .filter(|section| section.kind() == SectionKind::Text)
            .any(|section| section.relocations().any(is_large))
}

pub fn find(file: &object::File<'_>) -> Result<Vec<Call>, Error> {
    let linked = file.kind() != ObjectKind::Relocatable;
    let mut code = Code {
        linked,
        starts: BTreeMap::new(),
        slots: slots(file),
        stubs: Vec::new(),
    };
    let mut sections = Vec::new();
    for section in file
        .sections()
        .filter(|section| section.kind() == SectionKind::Text)
    {
        if section
            .name()
            .is_ok_and(|name| name.starts_with(".plt") || name == ".iplt")
        {
            code.stubs.push((section.address(), section.data()?));
        } else {
            sections.push(section);
        }
    }
    let executable: std::collections::HashSet<_> =
        sections.iter().map(ObjectSection::index).collect();
    for symbol in file.symbols().chain(file.dynamic_symbols()) {
        let is_label = symbol.is_local() && symbol.kind() != object::SymbolKind::Text;
        if let Some(index) = symbol
            .section_index()
            .filter(|index| executable.contains(index) && !is_label)
            && let Some(name) = symbol_name(&symbol)
        {
            let (names, size) = code
                .starts
                .entry((code.space(index), symbol.address()))
                .or_default();
            *size = symbol.size().max(*size);
            if !names.contains(&name) {
                names.push(name);
            }
        }
    }
    let mut calls = Vec::new();
    for section in &sections {
        code.scan_section(section, &relocations(file, section), &mut calls)?;
    }
    Ok(calls)
}

fn slots(file: &object::File<'_>) -> HashMap<u64, Target> {
    let target = |relocation: &object::Relocation| match relocation.target() {
        RelocationTarget::Symbol(index) => {
            let symbol =
                object::ObjectSymbolTable::symbol_by_index(&file.dynamic_symbol_table()?, index);
            symbol_name(&symbol.ok()?).map(Target::Named)
        }
        _ => Some(Target::At((0, relocation.addend().cast_unsigned()))),
    };
    let all = file.dynamic_relocations().into_iter().flatten();
    // A slot that the program may write to is a function pointer, not a part of the table.
    let tables: Vec<_> = file
        .sections()
        .filter(|s| s.name().is_ok_and(|name| name.starts_with(".got")))
        .collect();
    all.filter(|(at, _)| {
        tables
            .iter()
            .any(|table| at.wrapping_sub(table.address()) < table.size())
    })
    .filter_map(|(at, relocation)| Some((at, target(&relocation)?)))
    .collect()
}

fn relocations(
    file: &object::File<'_>,
    section: &object::Section<'_, '_>,
) -> BTreeMap<u64, Relocation> {
    if file.kind() != ObjectKind::Relocatable {
        return BTreeMap::new();
    }
    let read = |relocation: object::Relocation| {
        let RelocationTarget::Symbol(index) = relocation.target() else {
            return None;
        };
        let symbol = file.symbol_by_index(index).ok()?;
        let target = match symbol.kind() {
            object::SymbolKind::Section => Target::At((symbol.section_index()?.0, 0)),
            _ => Target::Named(symbol_name(&symbol)?),
        };
        let RelocationFlags::Elf { r_type } = relocation.flags() else {
            return None;
        };
        let through_table = [
            elf::R_X86_64_GOTPCREL,
            elf::R_X86_64_GOTPCRELX,
            elf::R_X86_64_REX_GOTPCRELX,
        ]
        .contains(&r_type);
        Some(Relocation {
            target,
            addend: relocation.addend(),
            through_table,
        })
    };
    section
        .relocations()
        .filter_map(|(at, relocation)| Some((at, read(relocation)?)))
        .collect()
}

impl Code<'_> {
    fn space(&self, section: SectionIndex) -> usize {
        if self.linked { 0 } else { section.0 }
    }

    /// Decodes from each symbol to the next, so that padding cannot put the decoder out of step.
    fn scan_section(
        &self,
        section: &object::Section<'_, '_>,
        relocations: &BTreeMap<u64, Relocation>,
        calls: &mut Vec<Call>,
    ) -> Result<(), Error> {
        let (space, base, bytes) = (
            self.space(section.index()),
            section.address(),
            section.data()?,
        );
        let end = base
            .checked_add(bytes.len() as u64)
            .ok_or(Error::Damaged("a section's address"))?;
        let mut cuts = vec![base, end];
        for (&(_, start), (_, size)) in self.starts.range((space, base)..(space, end)) {
            cuts.extend([start, start.saturating_add(*size).min(end)]);
        }
        cuts.sort_unstable();
        cuts.dedup();
        for pair in cuts.windows(2) {
            let (start, stop) = (pair[0], pair[1]);
            let piece = &bytes[(start - base) as usize..(stop - base) as usize];
            let body: Vec<_> = Decoder::with_ip(64, piece, start, DecoderOptions::NONE)
                .into_iter()
                .collect();
            let callers = self
                .starts
                .get(&(space, start))
                .map_or(&[][..], |(names, _)| names);
            let function = Function {
                code: self,
                relocations,
                space,
                start,
                callers,
            };
            calls.extend(function.calls(&body));
        }
        Ok(())
    }

    /// Follows a stub of the procedure linkage table to the slot that it jumps through.
    fn behind_stub(&self, address: u64) -> Option<&Target> {
        let bytes = self.stubs.iter().find_map(|(base, bytes)| {
            bytes
                .get(usize::try_from(address.checked_sub(*base)?).ok()?..)
                .filter(|rest| !rest.is_empty())
        })?;
        let jump = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE)
            .into_iter()
            .take(4)
            .find(|instruction| instruction.flow_control() == FlowControl::IndirectBranch)?;
        self.slots.get(&jump.ip_rel_memory_address())
    }

    fn names<'t>(&'t self, target: &'t Target) -> &'t [String] {
        let at = |address| self.starts.get(address).map_or(&[][..], |(names, _)| names);
        match target {
            Target::Named(name) => std::slice::from_ref(name),
            Target::At(address) => match self.behind_stub(address.1) {
                Some(Target::Named(name)) => std::slice::from_ref(name),
                Some(Target::At(resolver)) => at(resolver),
                None => at(address),
            },
        }
    }
}

struct Function<'a> {
    code: &'a Code<'a>,
    relocations: &'a BTreeMap<u64, Relocation>,
    space: usize,
    start: u64,
    callers: &'a [String],
}

impl Function<'_> {
    fn calls(&self, body: &[Instruction]) -> Vec<Call> {
        let mut targets: Vec<Target> = body
            .iter()
            .filter_map(|instruction| self.target(instruction))
            .collect();
        targets.extend(registers::called(body, |instruction| {
            self.loaded(instruction)
        }));
        targets
            .iter()
            .filter_map(|target| self.call(self.code.names(target)))
            .collect()
    }

    fn relocation(&self, instruction: &Instruction) -> Option<(u64, &Relocation)> {
        let range = instruction.ip()..instruction.next_ip().max(instruction.ip());
        self.relocations
            .range(range)
            .next()
            .map(|(at, relocation)| (*at, relocation))
    }

    fn target(&self, instruction: &Instruction) -> Option<Target> {
        match instruction.flow_control() {
            FlowControl::IndirectCall | FlowControl::IndirectBranch => {
                return self.slot(instruction);
            }
            FlowControl::Call
            | FlowControl::UnconditionalBranch
            | FlowControl::ConditionalBranch
                if instruction.op0_kind() == OpKind::NearBranch64 => {}
            _ => return None,
        }
        let address = match self.relocation(instruction) {
            Some((at, relocation)) => {
                let offset = relocation
                    .addend
                    .cast_unsigned()
                    .wrapping_add(instruction.next_ip() - at);
                match relocation.target {
                    Target::At((space, _)) => (space, offset),
                    // Anything else is a jump into the middle of a function, as from its cold part.
                    Target::Named(_) => return (offset == 0).then(|| relocation.target.clone()),
                }
            }
            None => (self.space, instruction.near_branch_target()),
        };
        // A jump to the function's own first instruction is a loop.
        let is_loop =
            address == (self.space, self.start) && instruction.flow_control() != FlowControl::Call;
        (!is_loop).then_some(Target::At(address))
    }

    /// The function whose slot in the global offset table an instruction reads.
    fn slot(&self, instruction: &Instruction) -> Option<Target> {
        if !instruction.is_ip_rel_memory_operand() {
            return None;
        }
        match self.relocation(instruction) {
            Some((_, relocation)) => relocation.through_table.then(|| relocation.target.clone()),
            None => self
                .code
                .slots
                .get(&instruction.ip_rel_memory_address())
                .cloned(),
        }
    }

    /// The function whose address an instruction puts into a register.
    fn loaded(&self, instruction: &Instruction) -> Option<Target> {
        match (
            instruction.mnemonic(),
            instruction.op1_kind(),
            self.relocation(instruction),
        ) {
            (Mnemonic::Mov, OpKind::Memory, _) => self.slot(instruction),
            // The large code model calls everything through a register.
            (Mnemonic::Mov, OpKind::Immediate64, Some((_, relocation))) => {
                Some(match relocation.target {
                    Target::At((space, _)) => {
                        Target::At((space, relocation.addend.cast_unsigned()))
                    }
                    Target::Named(_) => relocation.target.clone(),
                })
            }
            (Mnemonic::Mov, OpKind::Immediate64, None) if self.code.linked => {
                Some(Target::At((0, instruction.immediate64())))
            }
            // The linker turns a load from the table into this when the function is in the same file.
            (Mnemonic::Lea, _, None)
                if self.code.linked && instruction.is_ip_rel_memory_operand() =>
            {
                Some(Target::At((0, instruction.ip_rel_memory_address())))
            }
            _ => None,
        }
    }

    fn call(&self, names: &[String]) -> Option<Call> {
        let callers: Vec<_> = self.callers.iter().map(|name| split_suffix(name)).collect();
        let mut callees: Vec<String> = Vec::new();
        for name in names {
            let (callee, derivation) = split_suffix(name);
            let into_own_clone = derivation == Derivation::Clone
                && !self
                    .callers
                    .iter()
                    .any(|caller| caller.starts_with(name.as_str()))
                && callers.iter().any(|(caller, _)| *caller == callee);
            if derivation == Derivation::Cold || into_own_clone {
                return None;
            }
            if !callees.iter().any(|known| known == callee) {
                callees.push(callee.into());
            }
        }
        let caller = callers.first().map_or("", |(caller, _)| caller).into();
        (!callees.is_empty()).then_some(Call {
            caller,
            callees,
            location: None,
        })
    }
}
