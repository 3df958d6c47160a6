//! What one path leads to at one moment, as far as `stat` tells.

use std::{
    ffi::OsStr,
    fs::{self, Metadata},
    io,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::Path,
    thread::sleep,
    time::{Duration, SystemTime},
};

use rustix::{fs::FileType, io::Errno};
use serde::{Deserialize, Serialize};

use crate::model::{Digest, Fingerprint};

/// The kernel's coarse clock, which stamps files, ticks at least twice in this time.
const TICK: Duration = Duration::from_millis(20);
/// The tick of a file system that keeps no fractions of a second.
const WHOLE_TICK: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Access {
    /// Whether it is there, and what it is.
    Look,
    /// The contents of a file, or the names in a folder.
    Read,
}

/// An absolute path, and what was asked of it.
pub type Lookup = (Vec<u8>, Access);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    /// For a symbolic link, its text and where it ends.
    link: Option<[Vec<u8>; 2]>,
    /// The error is the system's number for it.
    found: Result<Inode, i32>,
}

/// Any write changes this, because no program can set the time of the last change back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Inode {
    device: u64,
    number: u64,
    mode: u32,
    pub size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// The folder with its last slash, and the name.
pub fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1))
}

/// Empty for a path that leads nowhere.
pub fn bytes_or_empty(path: io::Result<impl AsRef<OsStr>>) -> Vec<u8> {
    path.map(|path| path.as_ref().as_bytes().into())
        .unwrap_or_default()
}

impl Sighting {
    pub fn of(path: &Path) -> Self {
        let mut metadata = fs::symlink_metadata(path);
        let mut link = None;
        if metadata.as_ref().is_ok_and(Metadata::is_symlink) {
            link = Some([fs::read_link(path), fs::canonicalize(path)].map(bytes_or_empty));
            metadata = fs::metadata(path);
        }
        let found = metadata
            .map(|metadata| Inode::of(&metadata))
            .map_err(|error| error.raw_os_error().unwrap_or(0));
        Self { link, found }
    }

    /// A sighting that any later write will differ from. Two writes in one tick of the clock leave the
    /// same time, so this waits until the tick of the last one is over. `None` if the writes go on.
    pub fn settled(path: &Path) -> Option<Self> {
        let first = Self::of(path);
        let Some(rest) = first.inode().and_then(Inode::rest_of_tick) else {
            return Some(first);
        };
        sleep(rest);
        (Self::of(path) == first).then_some(first)
    }

    pub fn inode(&self) -> Option<Inode> {
        self.found.ok()
    }

    pub fn is_missing(&self) -> bool {
        self.link.is_none() && self.found == Err(Errno::NOENT.raw_os_error())
    }

    /// Adds what a copy of the file would share with it. So `touch` and a new checkout change nothing.
    pub fn add_shape_to(&self, state: &mut Fingerprint) {
        state.add_all(self.link.iter().flatten());
        match self.found {
            Err(number) => state.add(number.to_le_bytes()).add(""),
            Ok(inode) if inode.kind() == FileType::RegularFile => state
                .add(inode.mode.to_le_bytes())
                .add(inode.size.to_le_bytes()),
            Ok(inode) => state.add("").add(inode.mode.to_le_bytes()),
        };
    }
}

impl Inode {
    fn of(metadata: &Metadata) -> Self {
        Self {
            device: metadata.dev(),
            number: metadata.ino(),
            mode: metadata.mode(),
            size: metadata.size(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    pub fn kind(self) -> FileType {
        FileType::from_raw_mode(self.mode as _)
    }

    /// Whether a program would run as its owner or its group.
    pub fn raises_privileges(self) -> bool {
        self.kind() == FileType::RegularFile && self.mode & 0o6000 != 0
    }

    pub fn digest(self) -> Digest {
        Fingerprint::default().add(format!("{self:?}")).finish()
    }

    /// A time in the future comes from another machine's clock, and tells nothing.
    fn rest_of_tick(self) -> Option<Duration> {
        let (seconds, nanoseconds) = self.changed;
        let changed = Duration::new(seconds.try_into().ok()?, nanoseconds.try_into().ok()?);
        let age = SystemTime::UNIX_EPOCH.checked_add(changed)?.elapsed();
        let tick = if nanoseconds == 0 { WHOLE_TICK } else { TICK };
        tick.checked_sub(age.ok()?)
    }
}
