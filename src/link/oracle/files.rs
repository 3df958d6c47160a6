//! Tiny x86-64 objects and archives, written without an assembler.
//!
//! An object holds only data. Each definition is a word that names its unit. Each reference is a
//! word that names it, and then a word for the linker to fill in.

use crate::model::UnitId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Strong,
    Weak,
    Comdat,
    /// A COMDAT copy with the binding `STB_GNU_UNIQUE`.
    Unique,
    Common,
    Need,
    WeakReference,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub role: Role,
    pub is_hidden: bool,
    pub is_protected: bool,
}

impl Symbol {
    pub fn is_defined(&self) -> bool {
        !matches!(self.role, Role::Need | Role::WeakReference)
    }
}

/// A word of an object that can be recognised in the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    Unit(UnitId),
    Definition(UnitId),
    /// The unit, and the place of the reference among its symbols.
    Reference(UnitId, usize),
}

const MAGIC: [u8; 4] = *b"LiNk";

impl Marker {
    fn bytes(self) -> Vec<u8> {
        let (kind, unit, symbol) = match self {
            Self::Unit(unit) => (b'u', unit, 0),
            Self::Definition(unit) => (b'd', unit, 0),
            Self::Reference(unit, symbol) => (b'r', unit, symbol),
        };
        let [low, high] = u16::try_from(unit).unwrap().to_le_bytes();
        [MAGIC, [kind, low, high, symbol as u8]].concat()
    }

    pub fn read(bytes: &[u8]) -> Option<Self> {
        let &[kind, low, high, symbol] = bytes.strip_prefix(&MAGIC)?.first_chunk()?;
        let unit = usize::from(u16::from_le_bytes([low, high]));
        match kind {
            b'u' => Some(Self::Unit(unit)),
            b'd' => Some(Self::Definition(unit)),
            _ => Some(Self::Reference(unit, symbol.into())),
        }
    }
}

#[derive(Default)]
struct Section {
    name: String,
    kind: u32,
    flags: u64,
    link: u32,
    info: u32,
    entry_size: u64,
    bytes: Vec<u8>,
}

// The places of the sections that every object has. Each COMDAT copy adds a group and its one member.
const STRINGS: usize = 1;
const SYMBOLS: usize = 2;
const DATA: usize = 3;
const RELOCATIONS: usize = 4;

const SHT_PROGBITS: u32 = 1;
const SHT_SYMTAB: u32 = 2;
const SHT_STRTAB: u32 = 3;
const SHT_RELA: u32 = 4;
const SHT_GROUP: u32 = 17;
const SHF_WRITABLE_DATA: u64 = 3;
const SHF_GROUP: u64 = 0x200;
const SHN_COMMON: usize = 0xfff2;
const R_X86_64_64: u64 = 1;

fn section(name: &str, kind: u32, bytes: Vec<u8>) -> Section {
    Section {
        name: name.into(),
        kind,
        bytes,
        ..Section::default()
    }
}

pub fn object(unit: UnitId, symbols: &[Symbol]) -> Vec<u8> {
    let mut sections = vec![
        Section::default(),
        section(".strtab", SHT_STRTAB, vec![0]),
        Section {
            link: STRINGS as u32,
            info: 1,
            entry_size: 24,
            ..section(".symtab", SHT_SYMTAB, vec![0; 24])
        },
        Section {
            flags: SHF_WRITABLE_DATA,
            ..section(".data", SHT_PROGBITS, Marker::Unit(unit).bytes())
        },
        Section {
            link: SYMBOLS as u32,
            info: DATA as u32,
            entry_size: 24,
            ..section(".rela.data", SHT_RELA, Vec::new())
        },
        section(".note.GNU-stack", SHT_PROGBITS, Vec::new()),
    ];
    for (place, symbol) in symbols.iter().enumerate() {
        let (section, value) = add_content(&mut sections, unit, place, symbol);
        let name = add_string(&mut sections, &symbol.name);
        let entry = symbol_entry(symbol, name, section, value);
        sections[SYMBOLS].bytes.extend(entry);
    }
    lay_out(sections)
}

/// Gives the symbol's section and value.
fn add_content(
    sections: &mut Vec<Section>,
    unit: UnitId,
    place: usize,
    symbol: &Symbol,
) -> (usize, u64) {
    let offset = sections[DATA].bytes.len() as u64;
    let index = place as u32 + 1;
    let definition = Marker::Definition(unit).bytes();
    match symbol.role {
        Role::Strong | Role::Weak => {
            sections[DATA].bytes.extend(definition);
            (DATA, offset)
        }
        Role::Comdat | Role::Unique => {
            let member = sections.len() + 1;
            let group = [1, member as u32].map(u32::to_le_bytes).concat();
            sections.push(Section {
                link: SYMBOLS as u32,
                info: index,
                entry_size: 4,
                ..section(".group", SHT_GROUP, group)
            });
            sections.push(Section {
                flags: SHF_WRITABLE_DATA | SHF_GROUP,
                ..section(&format!(".data.{}", symbol.name), SHT_PROGBITS, definition)
            });
            (member, 0)
        }
        Role::Common => (SHN_COMMON, 8),
        Role::Need | Role::WeakReference => {
            let data = &mut sections[DATA].bytes;
            data.extend(Marker::Reference(unit, place).bytes());
            data.extend([0; 8]);
            let relocation = [offset + 8, u64::from(index) << 32 | R_X86_64_64, 0];
            let relocation = relocation.map(u64::to_le_bytes).concat();
            sections[RELOCATIONS].bytes.extend(relocation);
            (0, 0)
        }
    }
}

fn add_string(sections: &mut [Section], text: &str) -> u32 {
    let strings = &mut sections[STRINGS].bytes;
    let offset = strings.len() as u32;
    strings.extend(text.bytes().chain([0]));
    offset
}

/// A name that starts with `v` is a variable's, and any other a function's.
fn symbol_entry(symbol: &Symbol, name: u32, section: usize, value: u64) -> Vec<u8> {
    let binding: u8 = match symbol.role {
        Role::Strong | Role::Common | Role::Need => 1,
        Role::Weak | Role::Comdat | Role::WeakReference => 2,
        Role::Unique => 10,
    };
    let (kind, size) = if !symbol.is_defined() {
        (0, 0u64)
    } else if symbol.name.starts_with('v') {
        (1, 8)
    } else {
        (2, 8)
    };
    let mut entry = name.to_le_bytes().to_vec();
    let visibility = 2 * u8::from(symbol.is_hidden) + 3 * u8::from(symbol.is_protected);
    entry.extend([binding << 4 | kind, visibility]);
    entry.extend((section as u16).to_le_bytes());
    entry.extend([value, size].map(u64::to_le_bytes).concat());
    entry
}

fn lay_out(mut sections: Vec<Section>) -> Vec<u8> {
    let titles: Vec<String> = sections.iter().map(|one| one.name.clone()).collect();
    let mut names = Vec::new();
    for title in &titles {
        names.push(add_string(&mut sections, title));
    }
    let mut body = Vec::new();
    let mut headers = vec![0; 64];
    for (section, name) in sections.iter().zip(names).skip(1) {
        let (offset, size) = (64 + body.len() as u64, section.bytes.len() as u64);
        headers.extend([name, section.kind].map(u32::to_le_bytes).concat());
        let extent = [section.flags, 0, offset, size];
        headers.extend(extent.map(u64::to_le_bytes).concat());
        headers.extend([section.link, section.info].map(u32::to_le_bytes).concat());
        headers.extend([8, section.entry_size].map(u64::to_le_bytes).concat());
        body.extend(&section.bytes);
        body.resize(body.len().next_multiple_of(8), 0);
    }
    // Little-endian, 64 bits, the GNU ABI, relocatable, x86-64.
    let mut file = b"\x7fELF\x02\x01\x01\x03\0\0\0\0\0\0\0\0\x01\0\x3e\0\x01\0\0\0".to_vec();
    let offsets = [0, 0, 64 + body.len() as u64];
    file.extend(offsets.map(u64::to_le_bytes).concat());
    let sizes = [0, 0, 64, 0, 0, 64, sections.len() as u16, STRINGS as u16];
    file.extend(sizes.map(u16::to_le_bytes).concat());
    [file, body, headers].concat()
}

pub fn member_name(unit: UnitId) -> String {
    format!("u{unit}.o")
}

/// An archive with an index, as `ar rcs` writes it.
pub fn archive(members: &[(UnitId, &[Symbol])]) -> Vec<u8> {
    let mut body = Vec::new();
    let mut offsets = Vec::new();
    let mut names = Vec::new();
    for &(unit, symbols) in members {
        for symbol in symbols.iter().filter(|symbol| symbol.is_defined()) {
            offsets.push(body.len());
            names.extend(symbol.name.bytes().chain([0]));
        }
        body.extend(member(&member_name(unit), &object(unit, symbols)));
    }
    names.resize(names.len().next_multiple_of(2), 0);
    let start_of_body = 8 + 60 + 4 + 4 * offsets.len() + names.len();
    let mut index = (offsets.len() as u32).to_be_bytes().to_vec();
    for offset in offsets {
        index.extend(((start_of_body + offset) as u32).to_be_bytes());
    }
    index.extend(names);
    [b"!<arch>\n".to_vec(), member("", &index), body].concat()
}

fn member(name: &str, bytes: &[u8]) -> Vec<u8> {
    let (name, size) = (format!("{name}/"), bytes.len());
    let header = format!("{name:16}{0:<12}{0:<6}{0:<6}{1:<8}{size:<10}`\n", 0, 644);
    [header.as_bytes(), bytes].concat()
}
