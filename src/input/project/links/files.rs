//! Tells which of a build's own files a path means, though the file may not exist yet.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use crate::{
    input::project::paths::text,
    model::{LinkId, UnitId},
};

#[derive(Clone, Debug)]
pub enum Made {
    Unit(UnitId),
    Library(LinkId),
    /// By `-r`, from these files.
    Joined(Vec<String>),
    /// From this source, which is no unit.
    Foreign(String),
}

/// One tool writes a folder's path as it was typed, and another with its links followed.
#[derive(Default)]
pub struct BuiltFiles {
    real_folders: HashMap<PathBuf, PathBuf>,
    by_real_path: HashMap<String, Made>,
}

impl BuiltFiles {
    pub fn insert(&mut self, path: &str, made: Made) {
        let real = self.real(path);
        self.by_real_path.insert(real, made);
    }

    /// A shared library also has the shorter names of the links that the build makes to it.
    pub fn insert_shared(&mut self, path: &str, id: LinkId) {
        self.insert(path, Made::Library(id));
        let mut shorter = self.real(path);
        while let Some((rest, version)) = shorter.rsplit_once('.')
            && version.bytes().all(|byte| byte.is_ascii_digit())
        {
            shorter = rest.into();
            let entry = self.by_real_path.entry(shorter.clone());
            entry.or_insert(Made::Library(id));
        }
    }

    pub fn get(&mut self, path: &str) -> Option<Made> {
        let real = self.real(path);
        if let Some(made) = self.by_real_path.get(&real) {
            return Some(made.clone());
        }
        if !Path::new(path).is_symlink() {
            return None;
        }
        let behind = text(&Path::new(path).canonicalize().ok()?);
        self.by_real_path.get(&behind).cloned()
    }

    /// The path with the links among its folders followed.
    pub fn real(&mut self, path: &str) -> String {
        let path = Path::new(path);
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return text(path);
        };
        let known = self.real_folders.entry(folder.into());
        text(&known.or_insert_with(|| real_folder(folder)).join(name))
    }
}

fn real_folder(folder: &Path) -> PathBuf {
    for existing in folder.ancestors() {
        if let (Ok(real), Ok(rest)) = (existing.canonicalize(), folder.strip_prefix(existing)) {
            return real.components().chain(rest.components()).collect();
        }
    }
    folder.into()
}
