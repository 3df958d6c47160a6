//! The files and folders that a command's flags name, for a copy of them to take their place.

use crate::toolchain::flags::{self, Argument, WITH_NAMED_PATH};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A folder that only `#include "..."` searches.
    QuoteFolder,
    Folder,
    /// That of `-include`. It is looked for in the working folder, and then as `#include "..."` is.
    ForcedHeader,
    LibraryFolder,
    /// A version script or a dynamic list.
    SymbolList,
    /// Any other file that a tool reads.
    File,
}

pub enum NewPath {
    Same,
    /// The flag goes.
    Gone,
    Other(String),
}

/// The linker's options whose value is a path, without their dashes.
const OF_LINKERS: [(&str, Role); 11] = [
    ("version-script", Role::SymbolList),
    ("dynamic-list", Role::SymbolList),
    ("export-dynamic-symbol-list", Role::File),
    ("retain-symbols-file", Role::File),
    ("symbol-ordering-file", Role::File),
    ("section-ordering-file", Role::File),
    ("just-symbols", Role::File),
    ("script", Role::File),
    ("T", Role::File),
    ("library-path", Role::LibraryFolder),
    ("L", Role::LibraryFolder),
];

/// The flags with each path as `replace` wants it. They stay as many lists as there were options.
pub fn with_paths(
    flags: &[String],
    replace: &mut dyn FnMut(Role, &str) -> NewPath,
) -> Vec<Vec<String>> {
    let mut linker = LinkerWords { awaited: None };
    let mut options = Vec::new();
    for option in flags::parse(flags) {
        options.push(match option.name {
            "-Xlinker" if !option.value.is_empty() => {
                vec![option.name.into(), linker.next(option.value, replace)]
            }
            "-Wl," => {
                let words = option.value.split(',');
                let words: Vec<String> = words.map(|word| linker.next(word, replace)).collect();
                vec![format!("-Wl,{}", words.join(","))]
            }
            _ => of_driver(option, replace),
        });
    }
    options
}

fn of_driver(option: Argument, replace: &mut dyn FnMut(Role, &str) -> NewPath) -> Vec<String> {
    let (role, separator) = match option.name {
        "-iquote" => (Role::QuoteFolder, ""),
        "-I" | "-isystem" | "-idirafter" => (Role::Folder, ""),
        "-include" | "-imacros" => (Role::ForcedHeader, ""),
        "-L" => (Role::LibraryFolder, ""),
        "-T" => (Role::File, ""),
        name if WITH_NAMED_PATH.contains(&name) => (Role::File, "="),
        _ => return option.words.to_vec(),
    };
    if option.value.is_empty() {
        return option.words.to_vec();
    }
    match replace(role, option.value) {
        NewPath::Same => option.words.to_vec(),
        NewPath::Gone => Vec::new(),
        NewPath::Other(path) => vec![format!("{}{separator}{path}", option.name)],
    }
}

/// Follows the words for a linker, where an option and its value may come in two flags.
struct LinkerWords {
    awaited: Option<Role>,
}

impl LinkerWords {
    fn next(&mut self, word: &str, replace: &mut dyn FnMut(Role, &str) -> NewPath) -> String {
        let Some((role, path)) = self.path_in(word) else {
            return word.into();
        };
        match replace(role, path) {
            NewPath::Other(new) => format!("{}{new}", &word[..word.len() - path.len()]),
            NewPath::Same | NewPath::Gone => word.into(),
        }
    }

    /// The path that the word ends in.
    fn path_in<'a>(&mut self, word: &'a str) -> Option<(Role, &'a str)> {
        if let Some(role) = self.awaited.take() {
            return Some((role, word));
        }
        if let Some(path) = word.strip_prefix('@') {
            return Some((Role::File, path));
        }
        if !word.starts_with('-') {
            // A shared library's name may also be the value of `-soname`.
            let is_input = word.ends_with(".a") || word.ends_with(".o");
            return is_input.then_some((Role::File, word));
        }
        for (name, role) in OF_LINKERS {
            match word.trim_start_matches('-').strip_prefix(name) {
                Some("") => self.awaited = Some(role),
                Some(path) if name.len() == 1 => return Some((role, path)),
                Some(rest) if rest.starts_with('=') => return Some((role, &rest[1..])),
                _ => {}
            }
        }
        None
    }
}
