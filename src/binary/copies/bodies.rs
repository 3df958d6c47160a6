//! A digest of each function and variable that another unit could define too.
//!
//! A global target of a relocation counts by its name. A local one has a name that means nothing
//! elsewhere, so it counts by its content.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    rc::Rc,
};

use object::{
    Object, ObjectSection, ObjectSymbol, Relocation, RelocationTarget, SectionIndex, SectionKind,
    Symbol, SymbolIndex, SymbolKind, elf,
};

use crate::{
    binary::{
        Error, arch,
        elf::properties::{bytes_of, grouped_sections},
        names,
    },
    model::{Body, Copies, quick_hash},
};

/// How many local functions and variables deep a body is followed.
const DEEPEST: usize = 16;

pub fn add(file: &object::File, copies: &mut Copies) -> Result<(), Error> {
    let grouped = grouped_sections(file);
    let mut reader = Reader::new(file);
    for symbol in file.symbols() {
        let Some(section) = symbol.section_index() else {
            continue;
        };
        if !symbol.is_global() {
            continue;
        }
        let raw = symbol.name()?;
        if is_read_only(file.section_by_index(section)?) {
            copies.constants.insert(raw.into());
        }
        let is_mergeable = grouped.contains(&section);
        // A weak definition is there to be replaced by another.
        if (symbol.is_weak() && !is_mergeable) || !copies.declarations.contains_key(raw) {
            continue;
        }
        let body = Body {
            is_mergeable,
            ..reader.body(&symbol)
        };
        copies.bodies.insert(raw.into(), body);
    }
    Ok(())
}

fn is_read_only(section: object::Section) -> bool {
    section.kind() == SectionKind::ReadOnlyData
        || section
            .name()
            .is_ok_and(|name| name.starts_with(".data.rel.ro"))
}

struct Reader<'a, 'f> {
    file: &'f object::File<'a>,
    /// The function or variable that has a section to itself.
    owners: HashMap<SectionIndex, Option<SymbolIndex>>,
    /// Sorted by offset.
    relocations: HashMap<SectionIndex, Rc<Vec<(u64, Relocation)>>>,
}

/// One body while it is read.
#[derive(Default)]
struct Walk {
    body: Body,
    all: DefaultHasher,
    references: BTreeSet<u64>,
    visited: HashSet<SectionIndex>,
}

impl<'a, 'f> Reader<'a, 'f> {
    fn new(file: &'f object::File<'a>) -> Self {
        let mut owners: HashMap<SectionIndex, Option<SymbolIndex>> = HashMap::new();
        for symbol in file.symbols().filter(|symbol| symbol.size() > 0) {
            let Some(section) = symbol.section_index() else {
                continue;
            };
            let size = file.section_by_index(section).map_or(0, |it| it.size());
            let owner = owners.entry(section).or_default();
            if symbol.size() == size {
                owner.get_or_insert(symbol.index());
            }
        }
        Self {
            file,
            owners,
            relocations: HashMap::new(),
        }
    }

    fn body(&mut self, symbol: &Symbol<'a, 'f>) -> Body {
        let mut walk = Walk::default();
        walk.visited.extend(symbol.section_index());
        self.follow(symbol, &mut walk, 0);
        Body {
            size: symbol.size(),
            digest: walk.all.finish(),
            references: quick_hash(walk.references),
            ..walk.body
        }
    }

    fn follow(&mut self, symbol: &Symbol<'a, 'f>, walk: &mut Walk, depth: usize) {
        let bytes = bytes_of(self.file, symbol).unwrap_or_default();
        (symbol.size(), bytes).hash(&mut walk.all);
        if symbol.kind() != SymbolKind::Text {
            walk.add_data(bytes);
        } else if let Some(arch) = arch::of(self.file.architecture()) {
            walk.body.extensions.extend(arch.extensions(bytes));
        }
        let Some(section) = symbol.section_index() else {
            return;
        };
        let relocations = self.relocations_of(section);
        let start = symbol.address();
        let first = relocations.partition_point(|(offset, _)| *offset < start);
        for (offset, relocation) in &relocations[first..] {
            if offset - start >= symbol.size() {
                break;
            }
            (offset - start).hash(&mut walk.all);
            self.add_target(relocation, walk, depth);
        }
    }

    fn relocations_of(&mut self, index: SectionIndex) -> Rc<Vec<(u64, Relocation)>> {
        let section = self.file.section_by_index(index);
        let known = self.relocations.entry(index).or_insert_with(|| {
            let mut all: Vec<_> = section.iter().flat_map(|it| it.relocations()).collect();
            all.sort_by_key(|(offset, _)| *offset);
            Rc::new(all)
        });
        known.clone()
    }

    fn add_target(&mut self, relocation: &Relocation, walk: &mut Walk, depth: usize) -> Option<()> {
        let RelocationTarget::Symbol(index) = relocation.target() else {
            return None;
        };
        let target = self.file.symbol_by_index(index).ok()?;
        if !target.is_local() {
            relocation.addend().hash(&mut walk.all);
            walk.add_name(target.name().ok()?, target.is_undefined());
            return Some(());
        }
        let section = target.section_index()?;
        if let Some(literal) = self.literal(&target, relocation) {
            literal.hash(&mut walk.all);
            walk.add_data(literal);
            return Some(());
        }
        // In a section that several share, nothing tells where this one ends.
        let owner = self
            .file
            .symbol_by_index((*self.owners.get(&section)?)?)
            .ok()?;
        if depth < DEEPEST && walk.visited.insert(section) {
            self.follow(&owner, walk, depth + 1);
        }
        Some(())
    }

    /// The string or number that a relocation points to in a section of such constants.
    fn literal(&self, target: &Symbol<'a, 'f>, relocation: &Relocation) -> Option<&'a [u8]> {
        let object::File::Elf64(elf) = self.file else {
            return None;
        };
        let section = elf.section_by_index(target.section_index()?).ok()?;
        let header = section.elf_section_header();
        let flags = header.sh_flags.get(elf.endian());
        let width = usize::try_from(header.sh_entsize.get(elf.endian())).ok()?;
        if !flags.contains(elf::SHF_MERGE) || width == 0 {
            return None;
        }
        let mut start = target.address();
        if target.kind() == SymbolKind::Section {
            start = start.checked_add_signed(relocation.addend())?;
        }
        let rest = section.data().ok()?.get(usize::try_from(start).ok()?..)?;
        if !flags.contains(elf::SHF_STRINGS) {
            return rest.get(..width);
        }
        let mut letters = rest.chunks(width);
        let length = letters.position(|letter| letter.iter().all(|byte| *byte == 0))?;
        rest.get(..length * width)
    }
}

impl Walk {
    fn add_name(&mut self, raw: &str, is_undefined: bool) {
        // Which of a constructor's names is called depends on whether the unit defines it.
        let family = names::constructor_family(raw);
        family.hash(&mut self.all);
        let unwinds =
            matches!(raw, "_Unwind_Resume" | "__clang_call_terminate") || raw.starts_with("__cxa_");
        if !unwinds && !family.contains("::~") && !raw.starts_with("_Zd") {
            self.references.insert(quick_hash(&family));
        }
        self.body.cleans_up |= unwinds;
        self.body.asserts |= raw.starts_with("__assert");
        self.body.uses_thread_local |= raw.starts_with("_ZTW") || raw.starts_with("_ZTH");
        if is_undefined {
            self.body.imports.insert(raw.into());
        }
    }

    fn add_data(&mut self, bytes: &[u8]) {
        self.references.insert(quick_hash(bytes));
        if may_name_a_source(bytes) {
            self.body.file_names = quick_hash((self.body.file_names, bytes));
        }
    }
}

/// Whether a string could hold `__FILE__`.
fn may_name_a_source(bytes: &[u8]) -> bool {
    bytes.windows(3).any(|part| match part {
        [before, b'.', b'h' | b'H' | b'c' | b'i' | b't'] => before.is_ascii_graphic(),
        _ => false,
    })
}
