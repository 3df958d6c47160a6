//! A slim object for gcc's link-time optimiser. Its ELF symbol table is empty: the global symbols
//! are in a table of gcc's own, and each function body is a section.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::{
    binary::{
        Error, Intermediate, MissingInfo, Module, ObjectSymbol, VersionDirective,
        compression::{expand_zlib, expand_zstd},
    },
    model::{Linkage, SymbolKind},
};

const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// No more of a unit's assembly text is read.
const MOST_ASSEMBLY: u64 = 16 << 20;

pub fn module(sections: &[(&str, &[u8])]) -> Result<Module, Error> {
    let mut module = Module {
        missing: MissingInfo::LocalVariables,
        ..Module::default()
    };
    for (_, table) in sections
        .iter()
        .filter(|(name, _)| name.starts_with(".gnu.lto_.symtab"))
    {
        let mut rest = *table;
        while !rest.is_empty() {
            rest =
                read_symbol(rest, &mut module).ok_or(Error::Damaged("gcc's LTO symbol table"))?;
        }
    }
    module.summary.intermediate = Some(Intermediate::Gcc);
    for (name, bytes) in sections {
        // Only since gcc 11 is the version of the format that of the compiler.
        if name.starts_with(".gnu.lto_.lto.")
            && let [release, 0, ..] = bytes
            && *release >= 11
        {
            module.summary.gcc_release = Some(u64::from(*release));
        }
        if name.starts_with(".gnu.lto_.asm") {
            module.summary.unread_versions.extend(directives(bytes));
        }
        // .gnu.lto_<symbol>.<order>.<id>
        let symbol = name
            .strip_prefix(".gnu.lto_")
            .and_then(|name| name.rsplitn(3, '.').nth(2));
        if let Some(symbol) = symbol.filter(|symbol| !symbol.is_empty() && !symbol.starts_with('.'))
        {
            module.add(
                symbol,
                ObjectSymbol::new(Linkage::Internal, SymbolKind::Unknown),
            );
        }
    }
    Ok(module)
}

/// The text stands as it was written among the section's other data. gcc compresses that with zstd or zlib.
fn directives(section: &[u8]) -> Vec<VersionDirective> {
    static SYMVER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\.symver\s+([\w.$]+)\s*,\s*([\w.$]+@+[\w.]+)").expect("a valid pattern")
    });
    let expanded = if section.starts_with(ZSTD_MAGIC) {
        expand_zstd(section, MOST_ASSEMBLY)
    } else {
        expand_zlib(section, MOST_ASSEMBLY)
    };
    let text = expanded.unwrap_or_default();
    let found = SYMVER.captures_iter(&text).map(|parts| VersionDirective {
        definition: String::from_utf8_lossy(&parts[1]).into(),
        alias: String::from_utf8_lossy(&parts[2]).into(),
    });
    found.collect()
}

/// An entry is a name, a COMDAT group, a kind, a visibility, and 12 bytes of size and slot.
fn read_symbol<'a>(bytes: &'a [u8], module: &mut Module) -> Option<&'a [u8]> {
    let mut fields = bytes.splitn(3, |&byte| byte == 0);
    let (name, group) = (fields.next()?, fields.next()?);
    let (&[kind, visibility, ..], rest) = fields.next()?.split_first_chunk::<14>()?;
    let linkage = match kind {
        0 | 1 if !group.is_empty() => Linkage::Comdat,
        0 => Linkage::External,
        1 | 4 => Linkage::Weak,
        2 | 3 => Linkage::Undefined,
        _ => return None,
    };
    let entry = ObjectSymbol {
        hidden: visibility >= 2,
        protected: visibility == 1,
        optional: kind == 3,
        common: kind == 4,
        ..ObjectSymbol::new(linkage, SymbolKind::Unknown)
    };
    module.add(&String::from_utf8_lossy(name), entry);
    Some(rest)
}
