//! Folders to and from files in memory: within bounds, and without what an editor left behind.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use super::{
    Error,
    bounds::{FILE_BYTES, FOLDER_BYTES, FOLDER_ENTRIES, MIB},
    error::Problem,
    symlinks,
};
use crate::{
    input::saved,
    model::{Blob, FileKind, Files, Language},
};

/// Whether an editor, a file manager or version control left this file or folder behind.
pub fn is_leaving(name: &str) -> bool {
    const ENDINGS: [&str; 9] = [
        "~",
        ".bak",
        ".orig",
        ".rej",
        ".swp",
        ".swo",
        ".save",
        ".tmp",
        ":zone.identifier",
    ];
    const BEGINNINGS: [&str; 2] = [".#", "._"];
    const NAMES: [&str; 5] = [".git", ".ds_store", "__macosx", "thumbs.db", "desktop.ini"];
    let name = name.to_ascii_lowercase();
    let is_emacs_autosave = name.starts_with('#') && name.ends_with('#');
    is_emacs_autosave
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || BEGINNINGS.iter().any(|start| name.starts_with(start))
        || NAMES.contains(&name.as_str())
}

/// Whether a file or folder of this name is no part of the case that holds it.
pub fn is_aside(name: &str) -> bool {
    if is_leaving(name) || name.starts_with('.') {
        return true;
    }
    let stem = name.split('.').next().unwrap_or(name);
    stem.eq_ignore_ascii_case("readme") && !is_source(name)
}

/// The files that a compiler could take as units, in name order.
pub fn unit_paths(files: &Files) -> impl Iterator<Item = &String> {
    files.keys().filter(|path| Language::of(path).is_some())
}

pub fn any_unit_is_in(language: Language, units: &[String]) -> bool {
    units
        .iter()
        .any(|unit| Language::of(unit) == Some(language))
}

/// Whether it is an object, an archive, a linked file or bitcode.
pub fn is_built(blob: &Blob) -> bool {
    [&b"\x7fELF"[..], b"!<arch>\n", b"BC\xc0\xde"]
        .iter()
        .any(|magic| blob.bytes().starts_with(magic))
}

/// A `.so` may be a linker script too.
pub fn is_linker_input(path: &str, blob: &Blob) -> bool {
    is_built(blob) || path.ends_with(".so") || FileKind::in_case(path) == Some(FileKind::LinkerText)
}

/// Whether a compiler or a linker reads this file as text. Any other may be data, and keeps its bytes.
fn is_source(path: &str) -> bool {
    !matches!(FileKind::in_case(path), None | Some(FileKind::Foreign(_)))
}

/// A file as steps get it.
pub fn plain_source(path: &str, blob: Blob) -> Blob {
    if is_source(path) {
        saved::for_compiler(&blob)
    } else {
        blob
    }
}

/// The names in a folder, in order. One that cannot be listed has none.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries
        .map(|entry| entry.file_name().to_string_lossy().into())
        .collect();
    names.sort();
    names
}

/// The files of a case folder, with its TOML files.
pub fn read_folder(folder: &Path) -> Result<Files, Error> {
    let mut files = read_without(folder, is_aside)?;
    symlinks::keep_their_meaning(folder, &mut files)?;
    Ok(files)
}

pub fn read_without(folder: &Path, skipped: fn(&str) -> bool) -> Result<Files, Error> {
    let root = folder.canonicalize().map_err(Error::read(folder))?;
    if !root.is_dir() {
        return Err(Error::file(folder, "this is a file, not a folder"));
    }
    let mut files = Files::new();
    let mut budget = Budget::new(folder);
    let mut pending = vec![(String::new(), folder.to_owned())];
    while let Some((prefix, dir)) = pending.pop() {
        let real_dir = dir.canonicalize().map_err(Error::read(&dir))?;
        for entry in fs::read_dir(&dir).map_err(Error::read(&dir))? {
            let entry = entry.map_err(Error::read(&dir))?;
            let (name, path) = (entry.file_name(), entry.path());
            if skipped(&name.to_string_lossy()) {
                continue;
            }
            let Some(name) = name.to_str() else {
                return Err(Error::file(&path, "this name is not UTF-8: rename it"));
            };
            if follow_links(&path, &real_dir, &root)?.is_dir() {
                budget.spend(0)?;
                pending.push((format!("{prefix}{name}/"), path));
            } else {
                files.insert(format!("{prefix}{name}"), budget.read(&path)?);
            }
        }
    }
    Ok(files)
}

/// Where an entry of the folder `parent` really is, provided that it stays under `root` and makes no loop.
fn follow_links(path: &Path, parent: &Path, root: &Path) -> Result<PathBuf, Error> {
    let real = path.canonicalize().map_err(Error::read(path))?;
    if !real.starts_with(root) {
        let problem = Problem::new(
            "this link leads out of its folder",
            "copy the file in instead",
        );
        return Err(Error::file(path, problem));
    }
    if parent.starts_with(&real) {
        return Err(Error::file(
            path,
            "this link leads to a folder that holds it",
        ));
    }
    Ok(real)
}

/// Counts what has been read for one case or recipe.
pub struct Budget<'a> {
    owner: &'a Path,
    entries: usize,
    bytes: u64,
}

impl<'a> Budget<'a> {
    pub fn new(owner: &'a Path) -> Self {
        Self {
            owner,
            entries: 0,
            bytes: 0,
        }
    }

    pub fn read(&mut self, path: &Path) -> Result<Blob, Error> {
        let blob = read_file(path)?;
        self.spend(blob.bytes().len() as u64)?;
        Ok(blob)
    }

    fn spend(&mut self, bytes: u64) -> Result<(), Error> {
        self.entries += 1;
        self.bytes += bytes;
        let passed = if self.entries > FOLDER_ENTRIES {
            format!("{FOLDER_ENTRIES} files and folders")
        } else if self.bytes > FOLDER_BYTES {
            format!("{} MiB", FOLDER_BYTES / MIB)
        } else {
            return Ok(());
        };
        let cause = format!("a case or a recipe may hold {passed} at most");
        Err(Error::file(
            self.owner,
            Problem::new(cause, "`linkfarm scan` reads a whole project"),
        ))
    }
}

pub fn read_file(path: &Path) -> Result<Blob, Error> {
    // Opening a named pipe would wait for ever.
    let about = fs::metadata(path).map_err(Error::read(path))?;
    if !about.is_file() {
        return Err(Error::file(path, "this is not a regular file"));
    }
    let file = fs::File::open(path).map_err(Error::read(path))?;
    let one_too_many = FILE_BYTES + 1;
    let mut bytes = Vec::with_capacity(about.len().min(one_too_many) as usize);
    file.take(one_too_many)
        .read_to_end(&mut bytes)
        .map_err(Error::read(path))?;
    if bytes.len() as u64 > FILE_BYTES {
        let cause = format!("a file may hold {} MiB at most", FILE_BYTES / MIB);
        return Err(Error::file(path, cause));
    }
    Ok(Blob::new(bytes))
}

/// Whether `path` is relative, never climbs, and can stand on one line.
pub fn is_inside(path: &str) -> bool {
    !path.contains(char::is_control) && crate::model::is_inside(path)
}

/// Makes `folder` whole or not at all, so that no run meets half a case.
pub fn write_folder(folder: &Path, files: &Files) -> std::io::Result<()> {
    let parent = folder.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(parent)?;
    let scratch = tempfile::tempdir_in(parent)?;
    // One level down, since a temporary folder is closed to other users.
    let draft = scratch.path().join("draft");
    for (path, blob) in files {
        let path = draft.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&draft))?;
        fs::write(path, blob.bytes())?;
    }
    fs::rename(draft, folder)
}
