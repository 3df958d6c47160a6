//! Results on disk, a file for each. A cache that cannot be read or written only costs time.
//!
//! An entry is a line of JSON, the footprint and contents that it lists, and a checksum of the key and those.
//! It appears by a rename, so processes share the folder with no lock.

use std::{
    env,
    fs::{self, File},
    io::{self, BufWriter, Read, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, SystemTime},
};

use etcetera::base_strategy::{BaseStrategy, Xdg};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::folder;
use crate::{
    model::{Blob, Digest, Files, Fingerprint, Footprint, Status, StepResult},
    sync::{Readers, Replacement},
};

/// An entry's time of change is its last use, to within this.
const AGE_STEP: Duration = Duration::from_secs(600);
const BLOCK: u64 = 4096;
/// The cache's size when it was last measured, then a line for each growth. Measuring takes a second.
const LEDGER: &str = "size";

/// `LINKFARM_CACHE_DIR`, else `linkfarm` in the user's cache folder.
pub fn default_cache_dir() -> PathBuf {
    match env::var_os("LINKFARM_CACHE_DIR") {
        Some(folder) if !folder.is_empty() => folder.into(),
        _ => user_cache_dir().join("linkfarm"),
    }
}

fn user_cache_dir() -> PathBuf {
    if let Ok(xdg) = Xdg::new() {
        return xdg.cache_dir();
    }
    // A user with no home, as in many containers, may still have named a folder.
    match env::var_os("XDG_CACHE_HOME").map(PathBuf::from) {
        Some(folder) if folder.is_absolute() => folder,
        _ => ".cache".into(),
    }
}

pub struct Cache {
    dir: PathBuf,
    limit: u64,
    /// Bytes written since the last trim.
    grown: AtomicU64,
}

#[derive(Serialize, Deserialize)]
struct Head {
    status: Status,
    truncated: bool,
    stdout: usize,
    stderr: usize,
    files: Vec<(String, usize)>,
    /// An empty footprint takes no bytes.
    #[serde(default)]
    footprint: usize,
}

/// The order of the fields makes the entry that has gone longest unused the least.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    last_used: SystemTime,
    size: u64,
    path: PathBuf,
}

impl Cache {
    pub fn new(dir: PathBuf, limit: u64) -> Self {
        Self {
            dir,
            limit,
            grown: AtomicU64::new(0),
        }
    }

    pub fn get(&self, key: Digest) -> Option<StepResult> {
        let mut file = File::open(self.path(key)).ok()?;
        let metadata = file.metadata().ok()?;
        if metadata.len() > self.limit {
            return None;
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let age = metadata.modified().ok()?.elapsed();
        if age.is_ok_and(|age| age > AGE_STEP) {
            file.set_modified(SystemTime::now()).ok();
        }
        decode(key, &bytes)
    }

    pub fn put(&self, key: Digest, result: &StepResult) {
        let Ok(size) = self.write(key, result) else {
            // Whatever is there must not outlive the result that was meant to replace it.
            self.remove(key);
            return;
        };
        let grown = self.grown.fetch_add(size, Ordering::Relaxed) + size;
        if grown > self.limit / 8 {
            self.trim_if_grown();
        }
    }

    /// A note is a caller's own bytes, kept as the standard output of an entry.
    pub fn get_note(&self, key: Digest) -> Option<StepResult> {
        self.get(note_key(key))
    }

    pub fn put_note(&self, key: Digest, bytes: &[u8], footprint: Footprint) {
        let note = StepResult {
            footprint,
            ..folder::result(Status::Exit(0), [bytes, &[]], Files::new(), u64::MAX)
        };
        self.put(note_key(key), &note);
    }

    pub fn remove(&self, key: Digest) {
        fs::remove_file(self.path(key)).ok();
    }

    /// Removes the entries that have gone longest unused, until the rest fit.
    pub fn trim_if_grown(&self) {
        let grown = self.grown.swap(0, Ordering::Relaxed);
        if grown == 0 {
            return;
        }
        if self
            .account_for(grown)
            .is_some_and(|size| size <= self.limit)
        {
            return;
        }
        let mut entries = self.entries();
        let mut total: u64 = entries.iter().map(|entry| entry.size).sum();
        if total > self.limit {
            // Well below the limit, so that the next run need not do this again.
            let goal = self.limit - self.limit / 8;
            entries.sort_unstable();
            for entry in entries {
                if total <= goal {
                    break;
                }
                fs::remove_file(entry.path).ok();
                total -= entry.size;
            }
        }
        fs::write(self.dir.join(LEDGER), format!("{total}\n")).ok();
    }

    fn entries(&self) -> Vec<Entry> {
        let walk = WalkDir::new(&self.dir).min_depth(2).max_depth(2);
        walk.into_iter().flatten().filter_map(Entry::read).collect()
    }

    /// Adds to the ledger, and gives its sum while that can be trusted. It misses what killed processes wrote.
    fn account_for(&self, grown: u64) -> Option<u64> {
        let path = self.dir.join(LEDGER);
        let mut file = File::options().append(true).open(&path).ok()?;
        file.write_all(format!("{grown}\n").as_bytes()).ok()?;
        let ledger = fs::read_to_string(path).ok()?;
        if !(2..100).contains(&ledger.lines().count()) {
            return None;
        }
        let mut sum: u64 = 0;
        for line in ledger.lines() {
            sum = sum.checked_add(line.parse().ok()?)?;
        }
        Some(sum)
    }

    fn path(&self, key: Digest) -> PathBuf {
        let hex = key.to_hex();
        self.dir.join(&hex[..2]).join(&hex[2..])
    }

    /// Gives the room that the entry takes.
    fn write(&self, key: Digest, result: &StepResult) -> io::Result<u64> {
        let path = self.path(key);
        let entry = create_entry(&path)?;
        encode(key, result, BufWriter::with_capacity(1 << 16, entry.file()))?;
        let size = entry.file().metadata()?.len();
        entry.commit()?;
        Ok(size.next_multiple_of(BLOCK))
    }
}

impl Entry {
    fn read(found: walkdir::DirEntry) -> Option<Self> {
        let metadata = found.metadata().ok()?;
        Some(Self {
            last_used: metadata.modified().ok()?,
            size: metadata.len().next_multiple_of(BLOCK),
            path: found.into_path(),
        })
    }
}

/// An entry is private, because it may hold what a compiler made of the user's sources.
fn create_entry(path: &Path) -> io::Result<Replacement<'_>> {
    // The folder is nearly always there.
    if let Ok(entry) = Replacement::new(path, Readers::Owner) {
        return Ok(entry);
    }
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    Replacement::new(path, Readers::Owner)
}

fn note_key(key: Digest) -> Digest {
    Fingerprint::default()
        .add("note")
        .add(key.as_bytes())
        .finish()
}

fn contents(result: &StepResult) -> impl Iterator<Item = &Blob> {
    [&result.stdout, &result.stderr]
        .into_iter()
        .chain(result.files.values())
}

fn checksum(key: Digest, head: &[u8], footprint: &[u8], result: &StepResult) -> Digest {
    let digests = contents(result).map(|blob| *blob.digest().as_bytes());
    Fingerprint::default()
        .add(key.as_bytes())
        .add([head, footprint].concat())
        .add_all(digests)
        .finish()
}

fn encode(key: Digest, result: &StepResult, mut out: impl Write) -> io::Result<()> {
    let mut footprint = Vec::new();
    if result.footprint != Footprint::default() {
        footprint = postcard::to_stdvec(&result.footprint).map_err(io::Error::other)?;
    }
    let head = serde_json::to_vec(&Head {
        status: result.status,
        truncated: result.truncated,
        stdout: result.stdout.bytes().len(),
        stderr: result.stderr.bytes().len(),
        files: result
            .files
            .iter()
            .map(|(path, blob)| (path.clone(), blob.bytes().len()))
            .collect(),
        footprint: footprint.len(),
    })?;
    out.write_all(&head)?;
    out.write_all(b"\n")?;
    out.write_all(&footprint)?;
    for blob in contents(result) {
        out.write_all(blob.bytes())?;
    }
    out.write_all(checksum(key, &head, &footprint, result).as_bytes())?;
    out.flush()
}

fn decode(key: Digest, bytes: &[u8]) -> Option<StepResult> {
    let (line, rest) = bytes.split_at(memchr::memchr(b'\n', bytes)?);
    let head: Head = serde_json::from_slice(line).ok()?;
    let mut rest = &rest[1..];
    let footprint = rest.split_off(..head.footprint)?;
    let stdout = Blob::new(rest.split_off(..head.stdout)?);
    let stderr = Blob::new(rest.split_off(..head.stderr)?);
    let mut files = Files::new();
    for (path, length) in head.files {
        files.insert(path, Blob::new(rest.split_off(..length)?));
    }
    let result = StepResult {
        status: head.status,
        truncated: head.truncated,
        stdout,
        stderr,
        files,
        footprint: match footprint {
            [] => Footprint::default(),
            bytes => postcard::from_bytes(bytes).ok()?,
        },
    };
    (rest == checksum(key, line, footprint, &result).as_bytes()).then_some(result)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn result(size: usize) -> StepResult {
        let files = [("a\n.o".into(), Blob::new(vec![7; size]))].into();
        StepResult {
            status: Status::Exit(1),
            stdout: Blob::new("out"),
            stderr: Blob::new("\n"),
            truncated: false,
            files,
            footprint: Footprint::untracked(),
        }
    }

    #[test]
    fn any_damage_is_a_miss() {
        let (key, mut bytes) = (blake3::hash(b"key"), Vec::new());
        encode(key, &result(9), &mut bytes).unwrap();
        assert_eq!(decode(key, &bytes), Some(result(9)));
        assert_eq!(decode(blake3::hash(b"another key"), &bytes), None);
        for at in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1;
            assert_eq!(
                (decode(key, &flipped), decode(key, &bytes[..at])),
                (None, None),
                "at {at}"
            );
        }
    }

    #[test]
    fn the_entries_in_use_outlive_the_others() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::new(dir.path().into(), 3 * BLOCK - 1);
        let [used, idle, new] = [b"1", b"2", b"3"].map(|name| blake3::hash(name));
        for (key, age) in [(used, 3), (idle, 2)] {
            cache.put(key, &result(1));
            File::open(cache.path(key))
                .unwrap()
                .set_modified(SystemTime::now() - AGE_STEP * age)
                .unwrap();
        }
        cache.get(used).unwrap();
        cache.put(new, &result(1));
        assert_eq!(
            [used, idle, new].map(|key| cache.get(key).is_some()),
            [true, false, true]
        );
    }
}
