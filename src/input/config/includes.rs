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
use crate::{
    model::{Blob, Files},
    toolchain::{flags, flags::Argument},
};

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

/// The linker's options whose file is gathered too, as they start after `-Wl,`.
const LINKER_FILES: [&str; 3] = ["--version-script=", "--version-script,", "--dynamic-list="];

/// An option whose path has to be rewritten.
struct PathOption {
    /// What stands before the path.
    start: String,
    role: Role,
    path: PathBuf,
}

impl PathOption {
    fn of(argument: Argument, cwd: &Path) -> Option<Self> {
        let (role, linker_option) = match argument.name {
            "-iquote" => (Role::QuoteFolder, ""),
            "-I" | "-isystem" | "-idirafter" => (Role::Folder, ""),
            "-include" | "-imacros" => (Role::File, ""),
            "-Wl," => {
                let mut starts = LINKER_FILES.into_iter();
                (
                    Role::File,
                    starts.find(|start| argument.value.starts_with(start))?,
                )
            }
            _ => return None,
        };
        let written = &argument.value[linker_option.len()..];
        if written.is_empty() {
            return None;
        }
        let path = tidy(&cwd.join(written));
        // The compiler will search for such a file.
        if role == Role::File && !path.is_file() {
            return None;
        }
        // This machine's C library must not replace each toolchain's own.
        if path == Path::new("/usr/include") {
            return None;
        }
        Some(Self {
            start: format!("{}{linker_option}", argument.name),
            role,
            path,
        })
    }
}

pub fn gather(paths: &[PathBuf], flags: &[String]) -> Result<Gathered, Error> {
    let cwd = std::env::current_dir().map_err(Error::read(Path::new(".")))?;
    let named: Vec<PathBuf> = paths.iter().map(|path| tidy(&cwd.join(path))).collect();
    let Some(first) = named.first() else {
        return Err(Error::request("no file is named"));
    };
    let options: Vec<PathOption> = flags::parse(flags)
        .filter_map(|argument| PathOption::of(argument, &cwd))
        .collect();

    let mut closure = Closure {
        options: &options,
        files: BTreeMap::new(),
        folders: BTreeSet::new(),
        pending: named.clone(),
    };
    closure.read_all(Budget::new(first))?;
    let root = first.ancestors().find(|root| closure.lies_in(root));
    let root = root.unwrap_or(&cwd);

    let mut gathered = Gathered {
        files: Files::new(),
        named: Vec::new(),
        flags: Vec::new(),
    };
    for (path, blob) in closure.files {
        gathered.files.insert(from_root(root, &path)?, blob);
    }
    for path in &named {
        let path = from_root(root, path)?;
        if !gathered.named.contains(&path) {
            gathered.named.push(path);
        }
    }
    for argument in flags::parse(flags) {
        let Some(option) = PathOption::of(argument, &cwd) else {
            gathered.flags.extend_from_slice(argument.words);
            continue;
        };
        // A folder from which nothing is included is not copied.
        if option.role == Role::File || closure.folders.contains(&option.path) {
            gathered.flags.push(rewritten(&option, root)?);
        }
    }
    Ok(gathered)
}

/// The named files with all that they may include, while it is worked out.
struct Closure<'a> {
    options: &'a [PathOption],
    files: BTreeMap<PathBuf, Blob>,
    /// The folders that the copy must hold for every path to lead where it did.
    folders: BTreeSet<PathBuf>,
    pending: Vec<PathBuf>,
}

impl<'a> Closure<'a> {
    fn paths(&self, role: Role) -> impl Iterator<Item = &'a Path> + use<'a> {
        let options = self
            .options
            .iter()
            .filter(move |option| option.role == role);
        options.map(|option| option.path.as_path())
    }

    fn read_all(&mut self, mut budget: Budget) -> Result<(), Error> {
        self.pending
            .extend(self.paths(Role::File).map(PathBuf::from));
        while let Some(path) = self.pending.pop() {
            if self.files.contains_key(&path) {
                continue;
            }
            let blob = plain_source(&path.to_string_lossy(), budget.read(&path)?);
            self.folders.extend(path.parent().map(PathBuf::from));
            for include in includes(&blob.text()) {
                self.follow(&path, include)?;
            }
            self.files.insert(path, blob);
        }
        Ok(())
    }

    /// Every match is taken, which leaves the order of the search to the compiler.
    fn follow(&mut self, includer: &Path, include: Include) -> Result<(), Error> {
        let header = include.header;
        let mut folders = Vec::new();
        if include.is_quoted {
            folders.extend(includer.parent());
            for folder in self.paths(Role::QuoteFolder) {
                folders.push(folder);
            }
        }
        for folder in self.paths(Role::Folder) {
            folders.push(folder);
        }
        for folder in folders {
            if !folder.join(header).is_file() {
                continue;
            }
            if header.starts_with('/') {
                let cause =
                    format!("`{header}` is included by its full path, which no container has");
                let problem = Problem::new(cause, "include it by name, and pass -I");
                return Err(Error::file(includer, problem));
            }
            for step in Path::new(header).ancestors().skip(1) {
                self.folders.insert(tidy(&folder.join(step)));
            }
            self.pending.push(tidy(&folder.join(header)));
        }
        Ok(())
    }

    fn lies_in(&self, root: &Path) -> bool {
        self.folders.iter().all(|folder| folder.starts_with(root))
    }
}

#[derive(Clone, Copy)]
struct Include<'a> {
    header: &'a str,
    is_quoted: bool,
}

/// Both sides of an `#if` count.
fn includes(source: &str) -> impl Iterator<Item = Include<'_>> {
    static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
        let directive =
            r"^[ \t]*#[ \t]*(?:include|include_next|import|embed)|__has_include[ \t]*\(";
        Regex::new(&format!(
            r#"(?m)(?:{directive})[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>)"#
        ))
        .expect("a valid pattern")
    });
    INCLUDE.captures_iter(source).filter_map(|found| {
        Some(Include {
            header: found.get(1).or(found.get(2))?.as_str(),
            is_quoted: found.get(1).is_some(),
        })
    })
}

/// An absolute path without `.` and `..`. Links stay, so that the copy has the shape that the
/// `#include` lines expect.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            tidy.pop();
        } else {
            tidy.push(part);
        }
    }
    tidy
}

/// The path that a file or folder has in the copy.
fn from_root(root: &Path, path: &Path) -> Result<String, Error> {
    let Some(inside) = path.strip_prefix(root).ok().and_then(Path::to_str) else {
        return Err(Error::file(path, "this name is not UTF-8: rename it"));
    };
    if inside.is_empty() {
        return Ok(".".into());
    }
    if inside.split('/').any(is_aside) {
        let cause = "a case leaves out hidden files and backups: copy it to another name";
        return Err(Error::file(path, cause));
    }
    Ok(inside.into())
}

fn rewritten(option: &PathOption, root: &Path) -> Result<String, Error> {
    let path = from_root(root, &option.path)?;
    // `-I-` is an option of its own, and `=` stands for the sysroot.
    let dot = if path.starts_with(['-', '=']) {
        "./"
    } else {
        ""
    };
    Ok(format!("{}{dot}{path}", option.start))
}
