//! Gathers loose files with the headers that they include, under one root.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Component, Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;

use super::{
    Error,
    error::Problem,
    folder::{Budget, is_aside, plain_source},
};
use crate::model::{Blob, Files};

pub struct Gathered {
    pub files: Files,
    /// The files that were named, in order, by their new paths.
    pub named: Vec<String>,
    /// With their paths rewritten to match.
    pub flags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A folder that only `#include "..."` searches.
    QuoteFolder,
    Folder,
    File,
}

/// The options that take a path, joined or as the next word.
const OPTIONS: [(&str, Role); 9] = [
    ("-iquote", Role::QuoteFolder),
    ("-I", Role::Folder),
    ("-isystem", Role::Folder),
    ("-idirafter", Role::Folder),
    ("-include", Role::File),
    ("-imacros", Role::File),
    ("-Wl,--version-script=", Role::File),
    ("-Wl,--version-script,", Role::File),
    ("-Wl,--dynamic-list=", Role::File),
];

enum Word {
    Plain(String),
    Path {
        option: &'static str,
        role: Role,
        path: PathBuf,
    },
}

fn words(flags: &[String], cwd: &Path) -> Vec<Word> {
    let mut words = Vec::new();
    let mut flags = flags.iter();
    while let Some(flag) = flags.next() {
        let option = OPTIONS
            .iter()
            .find_map(|(option, role)| Some((*option, *role, flag.strip_prefix(option)?)));
        let Some((option, role, joined)) = option else {
            words.push(Word::Plain(flag.clone()));
            continue;
        };
        let next = if joined.is_empty() {
            flags.next()
        } else {
            None
        };
        let value = next.map_or(joined, String::as_str);
        let path = tidy(&cwd.join(value));
        // This machine's C library must not replace each toolchain's own.
        let foreign = if role == Role::File {
            !path.is_file()
        } else {
            path == Path::new("/usr/include")
        };
        match foreign || value.is_empty() {
            true => words.extend([flag].into_iter().chain(next).cloned().map(Word::Plain)),
            false => words.push(Word::Path { option, role, path }),
        }
    }
    words
}

/// An absolute path without `.` and `..`. Links stay, so that the copy has the shape that the
/// `#include` lines expect.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(tidy.pop()),
            part => tidy.push(part),
        }
    }
    tidy
}

/// Each header that a source names, and whether in quotes. Both sides of an `#if` count.
fn includes(source: &str) -> impl Iterator<Item = (&str, bool)> {
    static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
        let directive =
            r"^[ \t]*#[ \t]*(?:include|include_next|import|embed)|__has_include[ \t]*\(";
        Regex::new(&format!(
            r#"(?m)(?:{directive})[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>)"#
        ))
        .expect("a valid pattern")
    });
    INCLUDE.captures_iter(source).filter_map(|found| {
        Some((
            found.get(1).or(found.get(2))?.as_str(),
            found.get(1).is_some(),
        ))
    })
}

pub fn gather(paths: &[PathBuf], flags: &[String]) -> Result<Gathered, Error> {
    let cwd = std::env::current_dir().map_err(Error::read(Path::new(".")))?;
    let words = words(flags, &cwd);
    let with_role = |wanted: Role| {
        words.iter().filter_map(move |word| match word {
            Word::Path { role, path, .. } if *role == wanted => Some(path.as_path()),
            _ => None,
        })
    };
    let quote_folders: Vec<&Path> = with_role(Role::QuoteFolder).collect();
    let folders: Vec<&Path> = with_role(Role::Folder).collect();
    let named: Vec<PathBuf> = paths.iter().map(|path| tidy(&cwd.join(path))).collect();
    let Some(first) = named.first() else {
        return Err(Error::request("no file is named"));
    };

    let mut budget = Budget::new(first);
    let mut read: BTreeMap<PathBuf, Blob> = BTreeMap::new();
    // The folders that the copy must hold for every path to lead where it did.
    let mut needed: BTreeSet<PathBuf> = BTreeSet::new();
    let mut pending: Vec<PathBuf> = named
        .iter()
        .cloned()
        .chain(with_role(Role::File).map(PathBuf::from))
        .collect();
    while let Some(path) = pending.pop() {
        if read.contains_key(&path) {
            continue;
        }
        let blob = plain_source(&path.to_string_lossy(), budget.read(&path)?);
        let beside = path.parent().unwrap_or(&cwd);
        needed.insert(beside.into());
        for (header, quoted) in includes(&blob.text()) {
            let for_quotes = [beside]
                .into_iter()
                .chain(quote_folders.iter().copied())
                .filter(|_| quoted);
            // Every match is taken, which leaves the order of the search to the compiler.
            for folder in for_quotes
                .chain(folders.iter().copied())
                .filter(|dir| dir.join(header).is_file())
            {
                if header.starts_with('/') {
                    let cause =
                        format!("`{header}` is included by its full path, which no container has");
                    return Err(Error::file(
                        &path,
                        Problem::new(cause, "include it by name, and pass -I"),
                    ));
                }
                needed.extend(
                    Path::new(header)
                        .ancestors()
                        .skip(1)
                        .map(|step| tidy(&folder.join(step))),
                );
                pending.push(tidy(&folder.join(header)));
            }
        }
        read.insert(path, blob);
    }

    let root = first
        .ancestors()
        .find(|root| needed.iter().all(|dir| dir.starts_with(root)))
        .unwrap_or(&cwd);
    let rerooted = |path: &Path| match path.strip_prefix(root).ok().and_then(Path::to_str) {
        Some("") => Ok(".".to_owned()),
        Some(inside) if !inside.split('/').any(is_aside) => Ok(inside.to_owned()),
        Some(_) => Err(Error::file(
            path,
            "a case leaves out hidden files and backups: copy it to another name",
        )),
        None => Err(Error::file(path, "this name is not UTF-8: rename it")),
    };
    let mut gathered = Gathered {
        files: Files::new(),
        named: Vec::new(),
        flags: Vec::new(),
    };
    for (path, blob) in read {
        gathered.files.insert(rerooted(&path)?, blob);
    }
    for path in &named {
        let path = rerooted(path)?;
        if !gathered.named.contains(&path) {
            gathered.named.push(path);
        }
    }
    for word in &words {
        match word {
            Word::Plain(flag) => gathered.flags.push(flag.clone()),
            Word::Path { role, path, .. } if *role != Role::File && !needed.contains(path) => {}
            Word::Path { option, path, .. } => {
                let path = rerooted(path)?;
                let dot = if path.starts_with(['-', '=']) {
                    "./"
                } else {
                    ""
                };
                gathered.flags.push(format!("{option}{dot}{path}"));
            }
        }
    }
    Ok(gathered)
}
