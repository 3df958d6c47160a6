//! State that tasks share, and files that processes share.

use std::{
    collections::HashMap,
    fs::File,
    hash::Hash,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tempfile::NamedTempFile;
use tokio::sync::OnceCell;

/// No lock in this crate guards anything that a panic could leave half changed.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Values that are each worked out once, by whoever asks first.
pub struct Once<K, V>(Mutex<HashMap<K, Arc<OnceCell<V>>>>);

impl<K, V> Default for Once<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> Once<K, V> {
    pub fn slot(&self, key: K) -> Arc<OnceCell<V>> {
        locked(&self.0).entry(key).or_default().clone()
    }
}

/// Replaces a file whole, so that a reader sees the old bytes or the new ones and never a part.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    std::fs::create_dir_all(folder_of(path))?;
    let replacement = Replacement::new(path, Readers::Anyone)?;
    replacement.file().write_all(bytes)?;
    replacement.commit()
}

/// Who may read a new file.
#[derive(Clone, Copy)]
pub enum Readers {
    Owner,
    /// The umask decides, as it does for any new file.
    Anyone,
}

/// [`write_atomically`] in steps, for a file that is streamed, private or synced. Its folder must
/// exist. If this is dropped before [`Self::commit`], the old file stays.
pub struct Replacement<'a> {
    path: &'a Path,
    draft: NamedTempFile,
}

impl<'a> Replacement<'a> {
    pub fn new(path: &'a Path, readers: Readers) -> io::Result<Self> {
        let mode = match readers {
            Readers::Owner => 0o600,
            Readers::Anyone => 0o666,
        };
        let mut options = File::options();
        options.write(true).create_new(true).mode(mode);
        // Opened here, because tempfile would put the draft's random name into an error.
        let draft = tempfile::Builder::new().make_in(folder_of(path), |at| options.open(at))?;
        Ok(Self { path, draft })
    }

    pub fn file(&self) -> &File {
        self.draft.as_file()
    }

    pub fn commit(self) -> io::Result<()> {
        self.draft.persist(self.path)?;
        Ok(())
    }
}

fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}
