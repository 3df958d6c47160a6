//! Reads from an ELF file what two units must agree on: bodies, layouts, declared types and instructions.

mod bodies;
mod entries;
mod instructions;
mod types;

use std::collections::HashSet;

use object::{Object, ObjectKind, ObjectSymbol, read::archive::ArchiveFile};

use super::{Error, elf::properties::is_elf};
use crate::model::{Copies, Instructions};

/// Gives the name that reports use for a source file, or `None` for a system header. It gets the folder
/// of the compile, and a path that may start there.
pub type FileNamer<'a> = &'a (dyn Fn(&str, &str) -> Option<String> + Sync);

/// The file itself, or the members of an archive with their names, as far as they are ELF files.
pub fn elf_files(bytes: &[u8]) -> Vec<(Option<String>, &[u8])> {
    let mut files = vec![(None, bytes)];
    if let Ok(archive) = ArchiveFile::parse(bytes) {
        for member in archive.members().map_while(Result::ok) {
            let name = String::from_utf8_lossy(member.name()).into();
            files.push((Some(name), member.data(bytes).unwrap_or_default()));
        }
    }
    files.retain(|(_, bytes)| is_elf(bytes));
    files
}

/// Without debug information, a file has no copies. The instructions are left unread.
pub fn read(bytes: &[u8], name_file: FileNamer) -> Result<Copies, Error> {
    let file = object::File::parse(bytes)?;
    let mut copies = Copies::default();
    entries::for_each_unit(&file, name_file, |unit| types::add(unit, &mut copies))?;
    keep_declarations_in_use(&file, &mut copies);
    if file.kind() == ObjectKind::Relocatable && !copies.declarations.is_empty() {
        bodies::add(&file, &mut copies)?;
    }
    Ok(copies)
}

/// A class is described with all its methods, and a unit uses few of them.
fn keep_declarations_in_use(file: &object::File, copies: &mut Copies) {
    if copies.declarations.is_empty() {
        return;
    }
    let symbols = file.symbols().chain(file.dynamic_symbols());
    let global = symbols.filter(|symbol| !symbol.is_local());
    let used: HashSet<&str> = global.filter_map(|symbol| symbol.name().ok()).collect();
    copies.declarations.retain(|raw, _| used.contains(&**raw));
}

/// `None` for anything but an object with mergeable code that can be decoded.
pub fn instructions(bytes: &[u8]) -> Option<Instructions> {
    let file = object::File::parse(bytes).ok()?;
    if file.kind() != ObjectKind::Relocatable {
        return None;
    }
    instructions::of(&file)
}
