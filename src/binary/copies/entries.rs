//! DWARF, as a tree of the few entries and attributes that describe types and declarations.

use std::{borrow::Cow, collections::HashMap};

use gimli::{AttributeValue, DwTag, EndianSlice, RunTimeEndian, UnitOffset, constants as dw};
use object::{
    CompressionFormat, Object, ObjectKind, ObjectSection, ObjectSymbol, Relocation, RelocationKind,
    RelocationTarget,
};

use super::FileNamer;
use crate::{binary::Error, model::Location};

type Slice<'a> = EndianSlice<'a, RunTimeEndian>;
type UnitRef<'u, 'a> = gimli::UnitRef<'u, Slice<'a>>;

/// No source nests its scopes this deep.
const DEEPEST: usize = 256;

/// One compilation unit. Its first entry is the root.
pub struct Unit<'a> {
    pub entries: Vec<Entry<'a>>,
    pub is_cxx: bool,
    /// By their numbers in the line table, the files that are no system headers.
    files: HashMap<u64, String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Reference {
    #[default]
    None,
    To(UnitOffset),
    /// Into another unit or file.
    Elsewhere,
}

pub struct Entry<'a> {
    pub tag: DwTag,
    pub offset: UnitOffset,
    /// Places in the list of entries.
    pub parent: usize,
    pub children: Vec<usize>,
    pub attributes: Attributes<'a>,
}

#[derive(Default)]
pub struct Attributes<'a> {
    pub name: Option<Cow<'a, str>>,
    pub raw_name: Option<Cow<'a, str>>,
    pub of_type: Reference,
    /// The declaration or the abstract entry that this one completes.
    pub origin: Reference,
    pub size: Option<u64>,
    pub bits: Option<u64>,
    pub encoding: Option<u64>,
    /// A member's offset, an enumerator's value, an array's length or a virtual function's slot.
    pub number: Option<u64>,
    pub file: Option<u64>,
    pub line: Option<u64>,
    pub is_declaration: bool,
    pub is_external: bool,
    pub is_artificial: bool,
    pub is_prototyped: bool,
    pub is_virtual: bool,
}

impl<'a> Unit<'a> {
    pub fn follow(&self, reference: Reference) -> Option<&Entry<'a>> {
        let Reference::To(offset) = reference else {
            return None;
        };
        let found = self.entries.binary_search_by_key(&offset, |it| it.offset);
        self.entries.get(found.ok()?)
    }

    pub fn children<'s>(&'s self, entry: &'s Entry) -> impl Iterator<Item = &'s Entry<'a>> {
        entry.children.iter().map(|child| &self.entries[*child])
    }

    /// `None` in a system header, and for what the compiler made up.
    pub fn location(&self, file: Option<u64>, line: Option<u64>) -> Option<Location> {
        Some(Location {
            file: self.files.get(&file?)?.clone(),
            line: u32::try_from(line?).ok().filter(|line| *line > 0)?,
        })
    }
}

pub fn for_each_unit(
    file: &object::File,
    name_file: FileNamer,
    mut visit: impl FnMut(&Unit),
) -> Result<(), Error> {
    if file.section_by_name(".debug_info").is_none() {
        return Ok(());
    }
    let endian = if file.is_little_endian() {
        RunTimeEndian::Little
    } else {
        RunTimeEndian::Big
    };
    let sections = gimli::DwarfSections::load(|id| section(file, id.name()))?;
    let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, endian));
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        visit(&read_unit(unit.unit_ref(&dwarf), name_file)?);
    }
    Ok(())
}

/// With its relocations applied. Type units come first, in sections of the same name.
fn section<'a>(file: &object::File<'a>, name: &str) -> Result<Cow<'a, [u8]>, Error> {
    let Some(section) = file.sections().filter(|it| it.name() == Ok(name)).last() else {
        return Ok(Cow::default());
    };
    if section.compressed_file_range()?.format != CompressionFormat::None {
        return Err(Error::CompressedDebugInformation);
    }
    let mut bytes = Cow::Borrowed(section.data()?);
    if file.kind() == ObjectKind::Relocatable {
        for (offset, relocation) in section.relocations() {
            relocate(file, bytes.to_mut(), offset, &relocation);
        }
    }
    Ok(bytes)
}

/// Only offsets into other sections are read, and those are absolute.
fn relocate(file: &object::File, bytes: &mut [u8], at: u64, how: &Relocation) -> Option<()> {
    let RelocationTarget::Symbol(symbol) = how.target() else {
        return None;
    };
    let width = usize::from(how.size() / 8);
    if how.kind() != RelocationKind::Absolute || how.has_implicit_addend() || width > 8 {
        return None;
    }
    let address = file.symbol_by_index(symbol).ok()?.address();
    let value = address.wrapping_add_signed(how.addend());
    let place = bytes.get_mut(usize::try_from(at).ok()?..)?;
    let place = place.get_mut(..width)?;
    place.copy_from_slice(&value.to_le_bytes()[..width]);
    if !file.is_little_endian() {
        place.reverse();
    }
    Some(())
}

fn read_unit<'a>(unit: UnitRef<'_, 'a>, name_file: FileNamer) -> Result<Unit<'a>, Error> {
    let mut read = Unit {
        entries: Vec::new(),
        is_cxx: false,
        files: files(unit, name_file)?,
    };
    let mut ancestors: Vec<usize> = Vec::new();
    let mut cursor = unit.entries();
    while let Some(entry) = cursor.next_dfs()? {
        let depth = usize::try_from(entry.depth()).unwrap_or_default();
        if depth > DEEPEST {
            return Err(Error::Damaged("its debug information"));
        }
        if let Some(AttributeValue::Language(language)) = entry.attr_value(dw::DW_AT_language) {
            let name = language.static_string().unwrap_or_default();
            read.is_cxx = name.contains("plus_plus") || name.contains("HIP");
        }
        let mut attributes = Attributes::default();
        for attribute in entry.attrs() {
            attributes.add(attribute, unit);
        }
        ancestors.truncate(depth);
        let place = read.entries.len();
        if let Some(parent) = ancestors.last() {
            read.entries[*parent].children.push(place);
        }
        read.entries.push(Entry {
            tag: entry.tag(),
            offset: entry.offset(),
            parent: ancestors.last().copied().unwrap_or_default(),
            children: Vec::new(),
            attributes,
        });
        ancestors.push(place);
    }
    Ok(read)
}

fn files(unit: UnitRef, name_file: FileNamer) -> Result<HashMap<u64, String>, Error> {
    let mut files = HashMap::new();
    let Some(header) = unit.line_program.as_ref().map(|program| program.header()) else {
        return Ok(files);
    };
    let home = unit.comp_dir.map(|it| it.to_string_lossy());
    for number in 0..=header.file_names().len() as u64 {
        let Some(file) = header.file(number) else {
            continue;
        };
        let mut path = unit.attr_string(file.path_name())?.to_string_lossy();
        if file.directory_index() != 0
            && !path.starts_with('/')
            && let Some(folder) = file.directory(header)
        {
            path = format!("{}/{path}", unit.attr_string(folder)?.to_string_lossy()).into();
        }
        if !path.starts_with('<')
            && let Some(name) = name_file(home.as_deref().unwrap_or_default(), &path)
        {
            files.insert(number, name);
        }
    }
    Ok(files)
}

impl<'a> Attributes<'a> {
    fn add(&mut self, attribute: &gimli::Attribute<Slice<'a>>, unit: UnitRef<'_, 'a>) {
        let value = attribute.raw_value();
        let text = || Some(unit.attr_string(value).ok()?.to_string_lossy());
        let is_set = value != AttributeValue::Flag(false);
        match attribute.name() {
            dw::DW_AT_name => self.name = text(),
            dw::DW_AT_linkage_name | dw::DW_AT_MIPS_linkage_name => self.raw_name = text(),
            dw::DW_AT_type => self.of_type = reference(value),
            dw::DW_AT_specification | dw::DW_AT_abstract_origin => self.origin = reference(value),
            dw::DW_AT_byte_size => self.size = number(value),
            dw::DW_AT_bit_size => self.bits = number(value),
            dw::DW_AT_encoding => self.encoding = number(value),
            dw::DW_AT_data_member_location | dw::DW_AT_const_value | dw::DW_AT_count => {
                self.number = number(value);
            }
            dw::DW_AT_upper_bound => self.number = number(value).map(|last| last.wrapping_add(1)),
            dw::DW_AT_vtable_elem_location => self.number = slot(value, unit),
            dw::DW_AT_decl_file => self.file = number(value),
            dw::DW_AT_decl_line => self.line = number(value),
            dw::DW_AT_declaration => self.is_declaration = is_set,
            dw::DW_AT_external => self.is_external = is_set,
            dw::DW_AT_artificial => self.is_artificial = is_set,
            dw::DW_AT_prototyped => self.is_prototyped = is_set,
            dw::DW_AT_virtuality => self.is_virtual = number(value) != Some(0),
            _ => {}
        }
    }
}

fn reference(value: AttributeValue<Slice>) -> Reference {
    match value {
        AttributeValue::UnitRef(offset) => Reference::To(offset),
        _ => Reference::Elsewhere,
    }
}

fn number(value: AttributeValue<Slice>) -> Option<u64> {
    let signed = value.sdata_value().map(i64::cast_unsigned);
    value.udata_value().or(signed)
}

fn slot(value: AttributeValue<Slice>, unit: UnitRef) -> Option<u64> {
    let mut operations = value.exprloc_value()?.operations(unit.encoding());
    match operations.next().ok()?? {
        gimli::Operation::UnsignedConstant { value } => Some(value),
        _ => None,
    }
}
