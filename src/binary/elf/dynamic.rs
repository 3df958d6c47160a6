//! What the loader reads of a linked file: its dynamic segment.
//!
//! The loader needs no section headers, so a file may have none. All else here reads by sections, so
//! such a file is given headers for the tables that its dynamic segment names.

use object::{
    Endian, Endianness, FileKind, Pod, elf, pod,
    read::elf::{Dyn, FileHeader, GnuHashTable, HashTable, ProgramHeader, Rel, Rela},
};

use crate::binary::Error;

type Header32 = elf::FileHeader32<Endianness>;
type Header64 = elf::FileHeader64<Endianness>;

/// A copy of a file that has no section headers, with headers for its dynamic tables.
pub fn with_section_headers(bytes: &[u8]) -> Result<Vec<u8>, Error> {
    match FileKind::parse(bytes)? {
        FileKind::Elf32 => Segment::<Header32>::parse(bytes)?.with_section_headers(),
        _ => Segment::<Header64>::parse(bytes)?.with_section_headers(),
    }
}

/// Whether a file that can be loaded anywhere is a program. Only there does a linker leave room for a
/// debugger, and newer ones set a flag too.
pub fn is_pie(bytes: &[u8]) -> bool {
    match FileKind::parse(bytes) {
        Ok(FileKind::Elf32) => Segment::<Header32>::parse(bytes).is_ok_and(|it| it.is_pie()),
        _ => Segment::<Header64>::parse(bytes).is_ok_and(|it| it.is_pie()),
    }
}

/// How many functions the loader calls from the file's `DT_INIT_ARRAY`.
pub fn constructor_count(bytes: &[u8]) -> u64 {
    let count = match FileKind::parse(bytes) {
        Ok(FileKind::Elf32) => Segment::<Header32>::parse(bytes).map(|it| it.constructor_count()),
        _ => Segment::<Header64>::parse(bytes).map(|it| it.constructor_count()),
    };
    // A static program has no dynamic segment.
    count.unwrap_or(0)
}

struct Segment<'a, Header: FileHeader> {
    bytes: &'a [u8],
    header: &'a Header,
    endian: Endianness,
    programs: &'a [Header::ProgramHeader],
    entries: &'a [Header::Dyn],
}

/// The part of a file that a section header is to describe.
struct Table<'a> {
    kind: elf::SectionType,
    bytes: &'a [u8],
    link: u32,
}

/// The places of the first two tables, after the null section.
const STRINGS: u32 = 1;
const SYMBOLS: u32 = 2;

impl<'a, Header: FileHeader<Endian = Endianness>> Segment<'a, Header> {
    fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let header = Header::parse(bytes)?;
        let endian = header.endian()?;
        let programs = header.program_headers(endian, bytes)?;
        for program in programs {
            if let Some(entries) = program.dynamic(endian, bytes)? {
                return Ok(Self {
                    bytes,
                    header,
                    endian,
                    programs,
                    entries,
                });
            }
        }
        Err(Error::NoTables)
    }

    fn value(&self, tag: elf::DynamicTag) -> Option<u64> {
        let entries = self.entries.iter();
        let mut entries = entries.take_while(|entry| entry.tag(self.endian) != elf::DT_NULL);
        let entry = entries.find(|entry| entry.tag(self.endian) == tag)?;
        Some(entry.val(self.endian))
    }

    fn is_pie(&self) -> bool {
        let flags = self.value(elf::DT_FLAGS_1).unwrap_or(0);
        flags & elf::DF_1_PIE.0 != 0 || self.value(elf::DT_DEBUG).is_some()
    }

    fn constructor_count(&self) -> u64 {
        self.value(elf::DT_INIT_ARRAYSZ).unwrap_or(0) / size_of::<Header::Word>() as u64
    }

    /// From the address that an entry gives to the end of the segment that holds it.
    fn from(&self, tag: elf::DynamicTag) -> Option<&'a [u8]> {
        let address = self.value(tag)?;
        let programs = self.programs.iter();
        let mut loaded = programs.filter(|program| program.p_type(self.endian) == elf::PT_LOAD);
        loaded.find_map(|program| {
            let skipped = address.checked_sub(program.p_vaddr(self.endian).into())?;
            let bytes = program.data(self.endian, self.bytes).ok()?;
            let rest = bytes.get(usize::try_from(skipped).ok()?..)?;
            (!rest.is_empty()).then_some(rest)
        })
    }

    /// The table whose address and size two entries give.
    fn sized(&self, address: elf::DynamicTag, size: elf::DynamicTag) -> Option<&'a [u8]> {
        let size = usize::try_from(self.value(size)?).ok()?;
        self.from(address)?.get(..size)
    }

    /// No entry gives it. GNU's hash table leaves out what is undefined, and says nothing of its
    /// number if nothing is defined, so the relocations are asked too.
    fn symbol_count(&self) -> Option<usize> {
        if let Some(bytes) = self.from(elf::DT_HASH) {
            let table = HashTable::<Header>::parse(self.endian, bytes).ok()?;
            return Some(table.symbol_table_length() as usize);
        }
        let table =
            GnuHashTable::<Header>::parse(self.endian, self.from(elf::DT_GNU_HASH)?).ok()?;
        let hashed = table.symbol_table_length(self.endian);
        let hashed = hashed.unwrap_or(table.symbol_base()) as usize;
        Some(hashed.max(self.last_relocated_symbol() as usize + 1))
    }

    fn last_relocated_symbol(&self) -> u32 {
        let mut plain = vec![self.sized(elf::DT_REL, elf::DT_RELSZ)];
        let mut with_addends = vec![self.sized(elf::DT_RELA, elf::DT_RELASZ)];
        let of_calls = self.sized(elf::DT_JMPREL, elf::DT_PLTRELSZ);
        if self.value(elf::DT_PLTREL) == Some(elf::DT_REL.0.cast_unsigned()) {
            plain.push(of_calls);
        } else {
            with_addends.push(of_calls);
        }
        let is_mips = self.header.is_mips64el(self.endian);
        let plain = entries_of::<Header::Rel>(plain).map(|it| it.r_sym(self.endian));
        let with_addends =
            entries_of::<Header::Rela>(with_addends).map(|it| it.r_sym(self.endian, is_mips));
        plain.chain(with_addends).max().unwrap_or(0)
    }

    fn tables(&self) -> Option<Vec<Table<'a>>> {
        let count = self.symbol_count()?;
        let size = count.checked_mul(size_of::<Header::Sym>())?;
        let symbols = self.from(elf::DT_SYMTAB)?.get(..size)?;
        let strings = self.sized(elf::DT_STRTAB, elf::DT_STRSZ)?;
        let table = |kind, bytes, link| Table { kind, bytes, link };
        let mut tables = vec![
            table(elf::SHT_STRTAB, strings, 0),
            table(elf::SHT_DYNSYM, symbols, STRINGS),
            table(elf::SHT_DYNAMIC, pod::bytes_of_slice(self.entries), STRINGS),
        ];
        if let Some(versions) = self.from(elf::DT_VERSYM) {
            let versions = versions.get(..count * size_of::<u16>())?;
            tables.push(table(elf::SHT_GNU_VERSYM, versions, SYMBOLS));
        }
        // These are lists that mark their own ends.
        for (tag, kind) in [
            (elf::DT_VERDEF, elf::SHT_GNU_VERDEF),
            (elf::DT_VERNEED, elf::SHT_GNU_VERNEED),
        ] {
            tables.extend(self.from(tag).map(|bytes| table(kind, bytes, STRINGS)));
        }
        Some(tables)
    }

    fn with_section_headers(&self) -> Result<Vec<u8>, Error> {
        let tables = self.tables().ok_or(Error::Damaged("its dynamic segment"))?;
        let word = size_of::<Header::Word>();
        let header_size = size_of::<Header::SectionHeader>();
        let mut file = self.bytes.to_vec();
        let start = file.len().next_multiple_of(word);
        file.resize(start + header_size * (1 + tables.len()), 0);

        // e_shoff follows two other words, and the three fields about sections end the file's header.
        self.put(&mut file, 24 + 2 * word, word, start);
        let last_fields = [header_size, 1 + tables.len(), STRINGS as usize];
        for (at, value) in (size_of::<Header>() - 6..).step_by(2).zip(last_fields) {
            self.put(&mut file, at, 2, value);
        }
        for (at, table) in (start + header_size..).step_by(header_size).zip(&tables) {
            let offset = table.bytes.as_ptr().addr() - self.bytes.as_ptr().addr();
            self.put(&mut file, at + 4, 4, table.kind.0 as usize);
            self.put(&mut file, at + 8 + 2 * word, word, offset);
            self.put(&mut file, at + 8 + 3 * word, word, table.bytes.len());
            self.put(&mut file, at + 8 + 4 * word, 4, table.link as usize);
        }
        Ok(file)
    }

    fn put(&self, file: &mut [u8], at: usize, width: usize, value: usize) {
        let field = &mut file[at..at + width];
        field.copy_from_slice(&(value as u64).to_le_bytes()[..width]);
        if self.endian.is_big_endian() {
            field.reverse();
        }
    }
}

fn entries_of<Entry: Pod>(tables: Vec<Option<&[u8]>>) -> impl Iterator<Item = &Entry> {
    let tables = tables.into_iter().flatten();
    tables.flat_map(|bytes| pod::slice_from_all_bytes(bytes).unwrap_or_default())
}
