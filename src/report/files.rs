//! Puts rendered files on disk. A file is replaced whole and never changed in place, because a reader
//! may have it open and an earlier run may share it.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{Error, Result};
use crate::sync::write_atomically;

/// A folder of a report.
pub struct Folder {
    pub dir: PathBuf,
    /// A folder whose files are likely to be the same. Those that are become hard links.
    pub twin: Option<PathBuf>,
}

impl Folder {
    pub fn put(&self, name: &str, contents: &str) -> Result<()> {
        let path = self.dir.join(name);
        let bytes = contents.as_bytes();
        if holds(&path, bytes) {
            return Ok(());
        }
        if let Some(twin) = &self.twin {
            let original = twin.join(name);
            // Not every file system has hard links, and a copy is as good.
            if holds(&original, bytes) && link(&original, &path).is_ok() {
                return Ok(());
            }
        }
        write(&path, bytes)
    }
}

/// Writes a file atomically, with the folders that lead to it.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_atomically(path, bytes).map_err(|source| cannot_write(path, source))
}

/// Waits until no other process holds `path`, and holds it until the result is dropped.
pub(super) fn lock(path: &Path) -> Result<fs::File> {
    let file = open_or_create(path).map_err(|source| cannot_write(path, source))?;
    // Some network file systems have no locks. Each file is still written whole there.
    let _ = file.lock();
    Ok(file)
}

fn open_or_create(path: &Path) -> io::Result<fs::File> {
    create_parent(path)?;
    fs::File::options().create(true).append(true).open(path)
}

fn cannot_write(path: &Path, source: io::Error) -> Error {
    Error::Write {
        path: path.into(),
        source,
    }
}

pub(super) fn holds(path: &Path, bytes: &[u8]) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() == bytes.len() as u64)
        && fs::read(path).is_ok_and(|held| held == bytes)
}

fn link(original: &Path, path: &Path) -> io::Result<()> {
    let folder = create_parent(path)?;
    let link = tempfile::Builder::new().make_in(folder, |link| fs::hard_link(original, link))?;
    Ok(link.persist(path)?)
}

fn create_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(parent)?;
    Ok(parent)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn equal_files_are_shared_and_a_rewrite_spares_the_twin() {
        let root = tempfile::tempdir().unwrap();
        let old = Folder {
            dir: root.path().join("old"),
            twin: None,
        };
        let new = Folder {
            dir: root.path().join("new"),
            twin: Some(old.dir.clone()),
        };
        old.put("a/page", "one").unwrap();
        new.put("a/page", "one").unwrap();
        assert_eq!(fs::metadata(new.dir.join("a/page")).unwrap().nlink(), 2);
        new.put("a/page", "two").unwrap();
        assert!(holds(&old.dir.join("a/page"), b"one") && holds(&new.dir.join("a/page"), b"two"));
        assert_eq!(fs::read_dir(new.dir.join("a")).unwrap().count(), 1);
    }
}
