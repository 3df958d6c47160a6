//! Folders to and from files in memory: within bounds, and with what an editor did undone.

use std::{fs, io::Read, path::Path, sync::LazyLock};

use encoding_rs::{Encoding, UTF_8};
use regex::bytes::Regex;

use super::{
    Error,
    bounds::{FILE_BYTES, FOLDER_BYTES, FOLDER_ENTRIES, MIB},
    error::Problem,
};
use crate::model::{Blob, Files, Language};

/// Whether an editor, a file manager or version control left this file or folder behind.
pub fn is_leaving(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let backups = [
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
    backups.iter().any(|end| name.ends_with(end))
        || [".#", "._"].iter().any(|start| name.starts_with(start))
        || (name.starts_with('#') && name.ends_with('#'))
        || [".git", ".ds_store", "__macosx", "thumbs.db", "desktop.ini"].contains(&name.as_str())
}

/// Whether a file or folder of this name is no part of the case that holds it.
pub fn is_aside(name: &str) -> bool {
    let readme = name
        .split('.')
        .next()
        .is_some_and(|stem| stem.eq_ignore_ascii_case("readme"));
    is_leaving(name) || name.starts_with('.') || (readme && !is_source(name))
}

/// Whether a compiler or a linker reads this file as text. Any other may be data, and keeps its bytes.
fn is_source(path: &str) -> bool {
    const TEXT: [&str; 16] = [
        "h", "hh", "hpp", "hxx", "h++", "cuh", "clh", "inc", "inl", "ipp", "tcc", "tpp", "def",
        "map", "ver", "lds",
    ];
    let extension = path
        .rsplit_once('.')
        .map(|(_, extension)| extension.to_ascii_lowercase());
    Language::of(path).is_some()
        || extension.is_some_and(|extension| TEXT.contains(&extension.as_str()))
}

/// A file's text, with plain line ends. It is UTF-8 unless a byte order mark says otherwise.
pub fn text(blob: &Blob) -> String {
    UTF_8
        .decode(blob.bytes())
        .0
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

/// A source with plain line ends and no byte order mark. Latin-1 stays: compilers skip it in
/// comments, and in a string its bytes are the program's data.
pub fn plain_source(path: &str, blob: Blob) -> Blob {
    static LINE_END: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("\r\n?").expect("a valid pattern"));
    if !is_source(path) {
        return blob;
    }
    let blob = if Encoding::for_bom(blob.bytes()).is_some() {
        Blob::new(text(&blob))
    } else {
        blob
    };
    Blob::new(LINE_END.replace_all(blob.bytes(), b"\n"))
}

/// The files of a case folder, with its TOML files.
pub fn read_folder(folder: &Path) -> Result<Files, Error> {
    read_without(folder, is_aside)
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
            let name = name
                .to_str()
                .ok_or_else(|| Error::file(&path, "this name is not UTF-8: rename it"))?;
            let real = path.canonicalize().map_err(Error::read(&path))?;
            if !real.starts_with(&root) {
                let problem = Problem::new(
                    "this link leads out of its folder",
                    "copy the file in instead",
                );
                return Err(Error::file(&path, problem));
            } else if real_dir.starts_with(&real) {
                return Err(Error::file(
                    &path,
                    "this link leads to a folder that holds it",
                ));
            } else if real.is_dir() {
                budget.spend(0)?;
                pending.push((format!("{prefix}{name}/"), path));
            } else {
                files.insert(format!("{prefix}{name}"), budget.read(&path)?);
            }
        }
    }
    Ok(files)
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
    let mut bytes = Vec::with_capacity(about.len().min(FILE_BYTES + 1) as usize);
    let read =
        fs::File::open(path).and_then(|file| file.take(FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(Error::read(path))? as u64 > FILE_BYTES {
        return Err(Error::file(
            path,
            format!("a file may hold {} MiB at most", FILE_BYTES / MIB),
        ));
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
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, blob.bytes())?;
    }
    fs::rename(draft, folder)
}
