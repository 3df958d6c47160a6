//! Who mentions whom in an ELF file, as its relocations and its calls tell.

use std::collections::BTreeMap;

use object::{
    File, Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable, Relocation,
    RelocationKind, RelocationTarget, Section, SectionKind, Symbol, SymbolKind,
};

use super::properties::symbol_name;
use crate::binary::{
    Constructors, Module, names,
    start_up::{Graph, NodeKind},
};

/// A distance counts from the end of its own field, which is mostly the end of the instruction.
const DISTANCE_FIELD: u64 = 4;

/// Of a linked file only the calls are known, so its functions get no effects. Returns how many of such a
/// file's constructors have a name.
pub fn note(file: &File<'_>, module: &mut Module) -> u64 {
    let is_linked = file.kind() != ObjectKind::Relocatable;
    let mut reader = Reader {
        file,
        is_linked,
        graph: Graph::default(),
        spans: BTreeMap::new(),
    };
    for symbol in file.symbols() {
        reader.add_definition(&symbol);
    }
    let mut named = 0;
    for section in file.sections() {
        if is_linked {
            named += reader.add_linked_constructors(&section);
        } else {
            reader.add_relocations(&section, module.calls.is_none());
        }
    }
    let mut graph = reader.graph;
    for call in module.calls.iter().flatten() {
        let caller = graph.place_of(&call.caller);
        for callee in &call.callees {
            let callee = graph.place_of(callee);
            graph.nodes[caller].calls.push(callee);
        }
    }
    graph.note_start_up(module);
    if !is_linked {
        graph.note_effects(module);
    }
    named
}

/// What a linked file shows of its `listed` constructors, of which `named` have a name.
pub fn constructors(file: &File<'_>, module: &Module, listed: u64, named: u64) -> Constructors {
    let of_runtime = u64::from(has_start_up_files(file));
    if listed <= of_runtime {
        return Constructors::None;
    }
    let accounted_for = if module.symbols.contains_key(names::RUNTIME_CONSTRUCTOR) {
        named
    } else {
        named + of_runtime
    };
    if module.calls.is_none() || accounted_for < listed {
        return Constructors::Unread;
    }
    Constructors::OnlyCalls
}

/// They refer to this function weakly, which shows even in a stripped file.
fn has_start_up_files(file: &File<'_>) -> bool {
    file.dynamic_symbols()
        .any(|symbol| symbol.is_weak() && symbol.name() == Ok("__cxa_finalize"))
}

struct Reader<'f, 'a> {
    file: &'f File<'a>,
    is_linked: bool,
    graph: Graph,
    /// By section and address, each definition's size and node. A linked file counts as one section.
    spans: BTreeMap<(usize, u64), (u64, usize)>,
}

fn lists_constructors(section: &Section<'_, '_>) -> bool {
    section.name().is_ok_and(names::is_constructor_section)
}

impl Reader<'_, '_> {
    fn node_of(&mut self, symbol: &Symbol<'_, '_>) -> Option<usize> {
        let name = symbol_name(symbol)?;
        if symbol.kind() == SymbolKind::Text {
            return Some(self.graph.place_of(names::split_suffix(&name).0));
        }
        Some(self.graph.place_of(&name))
    }

    fn add_definition(&mut self, symbol: &Symbol<'_, '_>) -> Option<()> {
        if symbol.is_common() {
            let node = self.node_of(symbol)?;
            self.graph.nodes[node].kind = NodeKind::Variable;
        }
        let section = self.file.section_by_index(symbol.section_index()?).ok()?;
        let kind = match symbol.kind() {
            SymbolKind::Text => NodeKind::Function,
            SymbolKind::Data | SymbolKind::Tls if can_change(&section) => NodeKind::Variable,
            SymbolKind::Data => NodeKind::Constant,
            _ => return None,
        };
        let node = self.node_of(symbol)?;
        self.graph.nodes[node].kind = kind;
        let section = if self.is_linked { 0 } else { section.index().0 };
        let span = self.spans.entry((section, symbol.address()));
        let (_, first) = *span.or_insert((symbol.size(), node));
        // Two names of one body.
        if first != node && kind == NodeKind::Function {
            self.graph.nodes[first].calls.push(node);
            self.graph.nodes[node].calls.push(first);
        }
        Some(())
    }

    fn node_at(&self, section: usize, address: u64) -> Option<usize> {
        let mut before = self.spans.range((section, 0)..=(section, address));
        let ((_, start), (size, node)) = before.next_back()?;
        (address - start < (*size).max(1)).then_some(*node)
    }

    /// Where calls cannot be told apart, `are_calls` has every mention of a function count as one.
    fn add_relocations(&mut self, section: &Section<'_, '_>, are_calls: bool) {
        let (index, is_list) = (section.index().0, lists_constructors(section));
        let mut defined = self.spans.range((index, 0)..=(index, u64::MAX));
        if !is_list && defined.next().is_none() {
            return;
        }
        for (offset, relocation) in section.relocations() {
            let Some(target) = self.target_of(&relocation) else {
                continue;
            };
            let is_call = are_calls && self.graph.nodes[target].kind == NodeKind::Function;
            match self.node_at(index, offset) {
                _ if is_list => self.graph.nodes[target].runs_at_start = true,
                Some(user) if is_call => self.graph.nodes[user].calls.push(target),
                Some(user) => self.graph.nodes[user].mentions.push(target),
                None => {}
            }
        }
    }

    fn target_of(&mut self, relocation: &Relocation) -> Option<usize> {
        let RelocationTarget::Symbol(index) = relocation.target() else {
            return None;
        };
        let symbol = self.file.symbol_by_index(index).ok()?;
        if symbol.kind() != SymbolKind::Section {
            // A label of the assembler's stands for a string or the like.
            let is_label = symbol.is_local() && symbol.kind() == SymbolKind::Unknown;
            return if is_label {
                None
            } else {
                self.node_of(&symbol)
            };
        }
        let section = symbol.section_index()?.0;
        let address = relocation.addend().cast_unsigned();
        if !matches!(
            relocation.kind(),
            RelocationKind::Relative | RelocationKind::PltRelative
        ) {
            return self.node_at(section, address);
        }
        // A constant of up to four bytes may follow the distance in its instruction.
        let mut guesses = [0, 1, 4].into_iter();
        guesses.find_map(|more| self.node_at(section, address.wrapping_add(DISTANCE_FIELD + more)))
    }

    /// An entry is in the section itself, or the loader writes it there. Returns how many name a function.
    fn add_linked_constructors(&mut self, section: &Section<'_, '_>) -> u64 {
        if !lists_constructors(section) {
            return 0;
        }
        let mut by_offset = BTreeMap::new();
        let (entries, _) = section.data().unwrap_or_default().as_chunks::<8>();
        for (offset, entry) in (0_u64..).step_by(8).zip(entries) {
            by_offset.extend(
                self.node_at(0, u64::from_le_bytes(*entry))
                    .map(|node| (offset, node)),
            );
        }
        for (address, relocation) in self.file.dynamic_relocations().into_iter().flatten() {
            let offset = address.wrapping_sub(section.address());
            if offset < section.size() {
                by_offset.extend(
                    self.dynamic_target_of(&relocation)
                        .map(|node| (offset, node)),
                );
            }
        }
        by_offset.retain(|_, node| self.graph.nodes[*node].kind == NodeKind::Function);
        for node in by_offset.values() {
            self.graph.nodes[*node].runs_at_start = true;
        }
        by_offset.len() as u64
    }

    fn dynamic_target_of(&mut self, relocation: &Relocation) -> Option<usize> {
        let RelocationTarget::Symbol(index) = relocation.target() else {
            return self.node_at(0, relocation.addend().cast_unsigned());
        };
        let table = self.file.dynamic_symbol_table()?;
        self.node_of(&table.symbol_by_index(index).ok()?)
    }
}

fn can_change(section: &Section<'_, '_>) -> bool {
    let is_writable = matches!(
        section.kind(),
        SectionKind::Data
            | SectionKind::UninitializedData
            | SectionKind::Tls
            | SectionKind::UninitializedTls
    );
    is_writable
        && !section
            .name()
            .is_ok_and(|name| name.starts_with(".data.rel.ro"))
}

#[cfg(test)]
mod tests {
    use crate::binary::{Constructors, elf::Elf};

    fn constructors(library: &[u8]) -> Constructors {
        let module = Elf::parse(library).unwrap().module().unwrap();
        module.loadable.unwrap().constructors
    }

    #[test]
    fn a_stripped_library_still_shows_that_it_has_a_constructor() {
        let idle = include_bytes!("../../../tests/fixtures/evidence/binaries/stripped-idle.so");
        let busy =
            include_bytes!("../../../tests/fixtures/evidence/binaries/stripped-constructor.so");
        assert_eq!(constructors(idle), Constructors::None);
        assert_eq!(constructors(busy), Constructors::Unread);
    }
}
