//! File contents, named by their hash.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fmt,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    sync::{Arc, Weak},
};

pub type Digest = blake3::Hash;

/// Files by relative path, with `/` between the parts.
pub type Files = BTreeMap<String, Blob>;

/// Immutable bytes that are cheap to clone and to compare.
#[derive(Clone)]
pub struct Blob {
    bytes: Arc<Vec<u8>>,
    digest: Digest,
}

impl Blob {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let mut bytes = bytes.into();
        bytes.shrink_to_fit();
        Self {
            digest: blake3::hash(&bytes),
            bytes: Arc::new(bytes),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The bytes as text, with anything that is not UTF-8 replaced.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }

    pub fn downgrade(&self) -> WeakBlob {
        WeakBlob {
            bytes: Arc::downgrade(&self.bytes),
            digest: self.digest,
        }
    }
}

/// Finds a blob for as long as somebody holds it, and does not keep it in memory.
pub struct WeakBlob {
    bytes: Weak<Vec<u8>>,
    digest: Digest,
}

impl WeakBlob {
    pub fn upgrade(&self) -> Option<Blob> {
        Some(Blob {
            bytes: self.bytes.upgrade()?,
            digest: self.digest,
        })
    }
}

impl Default for Blob {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl PartialEq for Blob {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Blob {}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Blob({} bytes, {})",
            self.bytes.len(),
            short(self.digest)
        )
    }
}

/// Hashes a sequence of values so that no two sequences run together.
#[derive(Clone, Default)]
pub struct Fingerprint(blake3::Hasher);

impl Fingerprint {
    pub fn add(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let bytes = bytes.as_ref();
        self.0
            .update(&(bytes.len() as u64).to_le_bytes())
            .update(bytes);
        self
    }

    pub fn add_all<T: AsRef<[u8]>>(&mut self, items: impl IntoIterator<Item = T>) -> &mut Self {
        for item in items {
            self.add(item);
        }
        self.0.update(&u64::MAX.to_le_bytes());
        self
    }

    pub fn add_files(&mut self, files: &Files) -> &mut Self {
        self.add_all(
            files
                .iter()
                .flat_map(|(path, blob)| [path.as_bytes(), blob.digest.as_bytes()]),
        )
    }

    pub fn finish(&self) -> Digest {
        self.0.finalize()
    }
}

/// A hash that is the same throughout one build of linkfarm, and may differ in the next.
pub fn quick_hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// A digest short enough for a tag or a stored record.
pub fn short(digest: Digest) -> String {
    digest.to_hex().chars().take(16).collect()
}

/// Whether `path` can be a key of [`Files`]: joined to a folder, it stays inside.
pub fn is_inside(path: &str) -> bool {
    !path.contains('\0') && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}
