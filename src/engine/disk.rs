//! Turns what a step looked up into its footprint, and tells later whether this machine still matches that.
//!
//! A process checks each path once, and goes by that answer for as long as it lives.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs::{self, File},
    io::Read,
    os::unix::ffi::OsStringExt,
    path::Path,
    sync::{Arc, Mutex},
};

use rustix::fs::FileType;

use super::{
    cache::Cache,
    sighting::{Access, Inode, Lookup, Sighting, as_path, bytes_or_empty, split},
    trace::Lookups,
};
use crate::{
    model::{Digest, Fingerprint, FolderLookups, Footprint},
    sync::locked,
};

/// The digest of a file of this size is kept in the cache, so that `stat` is enough from then on.
const LARGE: u64 = 64 << 10;

pub struct Disk {
    cache: Arc<Cache>,
    /// By the state that a set of lookups had, whether they still have it.
    verdicts: Mutex<HashMap<[u8; 32], bool>>,
    states: Mutex<HashMap<Lookup, Option<Digest>>>,
    contents: Mutex<HashMap<Inode, Digest>>,
    real_folders: Mutex<HashMap<Vec<u8>, Digest>>,
}

/// A lookup in some folder, and what it found.
type Found<'a> = (Access, &'a [u8], Digest);

impl Disk {
    pub fn new(cache: Arc<Cache>) -> Self {
        Self {
            cache,
            verdicts: Mutex::default(),
            states: Mutex::default(),
            contents: Mutex::default(),
            real_folders: Mutex::default(),
        }
    }

    /// Untracked if a file is no longer what the step read.
    pub fn footprint(&self, lookups: &Lookups) -> Footprint {
        let mut by_folder: BTreeMap<&[u8], Vec<Found>> = BTreeMap::new();
        for ((path, access), sighting) in lookups {
            let is_as_read = *access == Access::Look || Sighting::of(as_path(path)) == *sighting;
            let state = self.state(as_path(path), *access, sighting);
            let Some(state) = state.filter(|_| is_as_read) else {
                return Footprint::untracked();
            };
            let (folder, name) = split(path);
            let found = by_folder.entry(folder).or_default();
            found.push((*access, name, state));
        }
        let mut footprint = Footprint::default();
        for (folder, found) in by_folder {
            footprint.folders.insert(self.seal(folder, found));
        }
        footprint
    }

    /// The footprint of reading one file now.
    pub fn footprint_of_file(&self, path: &[u8]) -> Footprint {
        let Some(state) = self.present_state(path.into(), Access::Read) else {
            return Footprint::untracked();
        };
        let (folder, name) = split(path);
        Footprint {
            folders: [self.seal(folder, vec![(Access::Read, name, state)])].into(),
            is_untracked: false,
        }
    }

    pub fn matches(&self, footprint: &Footprint) -> bool {
        !footprint.is_untracked && footprint.folders.iter().all(|it| self.is_unchanged(it))
    }

    /// Names the contents of the programs, scripts and shared libraries in a footprint.
    pub fn digest_of_programs(&self, footprint: &Footprint) -> Digest {
        let mut digests = BTreeSet::new();
        for lookups in &footprint.folders {
            for name in names(&lookups.read) {
                let path = [&lookups.folder, name].concat();
                let digest = self.contents_of_program(as_path(&path));
                digests.extend(digest.map(|digest| *digest.as_bytes()));
            }
        }
        Fingerprint::default().add_all(digests).finish()
    }

    fn contents_of_program(&self, path: &Path) -> Option<Digest> {
        let sighting = Sighting::settled(path)?;
        let digest = self.contents(path, sighting.inode()?)?;
        let mut start = [0; 4];
        File::open(path).ok()?.read_exact(&mut start).ok()?;
        (start.starts_with(b"#!") || start == *b"\x7fELF").then_some(digest)
    }

    fn seal(&self, folder: &[u8], mut found: Vec<Found>) -> Arc<FolderLookups> {
        found.sort_by_key(|(access, name, _)| (*access, *name));
        let mut lookups = FolderLookups {
            state: self.state_of_folder(folder, &found),
            folder: folder.into(),
            looked_at: Vec::new(),
            read: Vec::new(),
        };
        for (access, name, _) in found {
            let list = match access {
                Access::Look => &mut lookups.looked_at,
                Access::Read => &mut lookups.read,
            };
            list.extend(name);
            list.push(0);
        }
        locked(&self.verdicts).insert(lookups.state, true);
        Arc::new(lookups)
    }

    fn is_unchanged(&self, lookups: &FolderLookups) -> bool {
        if let Some(verdict) = locked(&self.verdicts).get(&lookups.state) {
            return *verdict;
        }
        let verdict = self.look_again(lookups) == Some(lookups.state);
        *locked(&self.verdicts)
            .entry(lookups.state)
            .or_insert(verdict)
    }

    fn look_again(&self, lookups: &FolderLookups) -> Option<[u8; 32]> {
        let mut found = Vec::new();
        for (access, list) in [
            (Access::Look, &lookups.looked_at),
            (Access::Read, &lookups.read),
        ] {
            for name in names(list) {
                let path = [&lookups.folder, name].concat();
                found.push((access, name, self.present_state(path, access)?));
            }
        }
        Some(self.state_of_folder(&lookups.folder, &found))
    }

    fn state_of_folder(&self, folder: &[u8], found: &[Found]) -> [u8; 32] {
        let mut state = Fingerprint::default();
        state.add(folder).add(self.real_folder(folder).as_bytes());
        for (access, name, digest) in found {
            state.add([*access as u8]).add(name).add(digest.as_bytes());
        }
        state.finish().into()
    }

    /// A program finds its parts beside where it really lies, so an equal one elsewhere is another.
    fn real_folder(&self, folder: &[u8]) -> Digest {
        if let Some(known) = locked(&self.real_folders).get(folder) {
            return *known;
        }
        let real = blake3::hash(&bytes_or_empty(fs::canonicalize(as_path(folder))));
        locked(&self.real_folders).insert(folder.into(), real);
        real
    }

    fn present_state(&self, path: Vec<u8>, access: Access) -> Option<Digest> {
        let key = (path, access);
        if let Some(known) = locked(&self.states).get(&key) {
            return *known;
        }
        let path = as_path(&key.0);
        let sighting = match access {
            Access::Look => Some(Sighting::of(path)),
            Access::Read => Sighting::settled(path),
        };
        let state = sighting.and_then(|sighting| self.state(path, access, &sighting));
        locked(&self.states).insert(key, state);
        state
    }

    /// What a lookup finds. `None` if that cannot be told.
    fn state(&self, path: &Path, access: Access, sighting: &Sighting) -> Option<Digest> {
        let mut state = Fingerprint::default();
        sighting.add_shape_to(&mut state);
        if let (Access::Read, Some(inode)) = (access, sighting.inode()) {
            state.add(self.contents(path, inode)?.as_bytes());
        }
        Some(state.finish())
    }

    fn contents(&self, path: &Path, inode: Inode) -> Option<Digest> {
        if let Some(known) = locked(&self.contents).get(&inode) {
            return Some(*known);
        }
        let digest = if inode.kind() == FileType::RegularFile && inode.size >= LARGE {
            self.contents_of_large_file(path, inode)?
        } else {
            hash(path, inode)?
        };
        locked(&self.contents).insert(inode, digest);
        Some(digest)
    }

    fn contents_of_large_file(&self, path: &Path, inode: Inode) -> Option<Digest> {
        if let Some(note) = self.cache.get_note(inode.digest())
            && let Ok(digest) = Digest::from_slice(note.stdout.bytes())
        {
            return Some(digest);
        }
        let digest = hash(path, inode)?;
        self.cache
            .put_note(inode.digest(), digest.as_bytes(), Footprint::default());
        Some(digest)
    }
}

fn names(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split_inclusive(|byte| *byte == 0)
        .filter_map(|name| name.strip_suffix(&[0]))
}

/// `None` if the path no longer leads to `inode`, and for a device or a pipe, which has no fixed contents.
fn hash(path: &Path, inode: Inode) -> Option<Digest> {
    let digest = match inode.kind() {
        FileType::RegularFile => hash_file(path, inode.size)?,
        FileType::Directory => hash_folder(path)?,
        _ => return None,
    };
    (Sighting::of(path).inode() == Some(inode)).then_some(digest)
}

fn hash_file(path: &Path, size: u64) -> Option<Digest> {
    if size < LARGE {
        return Some(blake3::hash(&fs::read(path).ok()?));
    }
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(File::open(path).ok()?).ok()?;
    Some(hasher.finalize())
}

fn hash_folder(path: &Path) -> Option<Digest> {
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(path).ok()? {
        names.insert(entry.ok()?.file_name().into_vec());
    }
    Some(Fingerprint::default().add_all(names).finish())
}
