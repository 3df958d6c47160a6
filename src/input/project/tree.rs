//! The files that units read: each is hashed once, and searched only when a finding needs it.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    os::unix::fs::MetadataExt,
    path::Path,
    sync::{
        Arc, LazyLock, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

use regex::bytes::Regex;

use super::Layout;
use crate::{
    binary::names,
    facts::SourceIndex,
    input::forcing::{macros_that_hide_forcing, may_force_inlining},
    model::{Blob, Digest, FileKind, Files},
    sync::locked,
};

/// A file as it was when a scan first came upon it.
pub struct SourceFile {
    pub path: String,
    pub is_own: bool,
    /// `None` for a file that this machine lacks.
    pub digest: Option<Digest>,
    changed: Option<SystemTime>,
    /// Whether it is the project's own and may force inlining.
    pub forces: bool,
    /// Of a system header. They are looked for only once a unit has to be compiled.
    forcing_macros: OnceLock<Vec<String>>,
}

impl SourceFile {
    fn read(path: &str, is_own: bool) -> Self {
        let mut seen = Self {
            path: path.into(),
            is_own,
            digest: None,
            // Taken first, so that a change while the file is read shows later.
            changed: time_of_last_change(path),
            forces: false,
            forcing_macros: OnceLock::new(),
        };
        let Some(bytes) = contents(path) else {
            return seen;
        };
        seen.digest = Some(blake3::hash(&bytes));
        seen.forces = is_own && may_force_inlining(&bytes);
        seen
    }

    /// Whether the digest is of what a compile that began at `start` read.
    pub fn was_steady(&self, start: SystemTime) -> bool {
        if self.digest.is_none() {
            return true;
        }
        if time_of_last_change(&self.path) != self.changed {
            return false;
        }
        // A time in the future comes from another machine's clock, and tells nothing.
        self.changed
            .is_none_or(|time| time <= start || time > SystemTime::now())
    }

    pub fn may_hold_assembly(&self) -> bool {
        let text = contents(&self.path).unwrap_or_default();
        ["asm", "__asm", "__asm__"]
            .iter()
            .any(|word| holds_word(&text, word))
    }

    fn forcing_macros(&self) -> &[String] {
        self.forcing_macros
            .get_or_init(|| macros_that_hide_forcing(&contents(&self.path).unwrap_or_default()))
    }

    fn is_header(&self) -> bool {
        !matches!(FileKind::of(&self.path), Some(FileKind::Source(_)))
    }
}

/// Whether the project's own among the files of a unit may force inlining, in their own words or
/// through a macro of a system header.
pub fn any_forces(reads: &[Arc<SourceFile>]) -> bool {
    let (own, system): (Vec<_>, Vec<_>) = reads.iter().partition(|file| file.is_own);
    if own.iter().any(|file| file.forces) {
        return true;
    }
    let macros: BTreeSet<&String> = system
        .iter()
        .flat_map(|file| file.forcing_macros())
        .collect();
    if macros.is_empty() {
        return false;
    }
    let mut texts = own.iter().filter_map(|file| contents(&file.path));
    texts.any(|text| macros.iter().any(|name| holds_word(&text, name)))
}

pub struct Tree {
    layout: Layout,
    files: Mutex<HashMap<String, Arc<SourceFile>>>,
    has_seen_a_header: AtomicBool,
    has_forcing_header: AtomicBool,
}

impl Tree {
    pub fn new(layout: Layout) -> Self {
        Self {
            layout,
            files: Mutex::default(),
            has_seen_a_header: AtomicBool::new(false),
            has_forcing_header: AtomicBool::new(false),
        }
    }

    pub fn see(&self, path: &str) -> Arc<SourceFile> {
        if let Some(seen) = locked(&self.files).get(path) {
            return seen.clone();
        }
        let is_own = !self.layout.name(path).starts_with('/');
        let seen = SourceFile::read(path, is_own);
        if seen.is_header() {
            self.has_forcing_header
                .fetch_or(seen.forces, Ordering::Relaxed);
            self.has_seen_a_header.fetch_or(is_own, Ordering::Relaxed);
        }
        // If another task has read it meanwhile, all must go by that reading.
        let mut files = locked(&self.files);
        files.entry(path.into()).or_insert(Arc::new(seen)).clone()
    }

    /// Only the project's own count.
    pub fn has_seen_a_header(&self) -> bool {
        self.has_seen_a_header.load(Ordering::Relaxed)
    }

    /// Whether a header that may force inlining has been seen.
    pub fn has_forcing_header(&self) -> bool {
        self.has_forcing_header.load(Ordering::Relaxed)
    }

    /// Whether a source mentions one of `words`, or includes a file that may hold definitions.
    pub fn may_define(&self, source: &str, words: &BTreeSet<&str>) -> bool {
        let Some(text) = contents(source) else {
            return false;
        };
        words.iter().any(|word| holds_word(&text, word)) || includes_code(&text)
    }

    /// The text of those of the project's own `files` that hold a word.
    pub fn index(&self, files: &[Arc<SourceFile>], word: &str) -> SourceIndex {
        let mut texts = Files::new();
        for file in files.iter().filter(|file| file.is_own) {
            if let Some(text) = contents(&file.path)
                && holds_word(&text, word)
            {
                texts.insert(self.layout.name(&file.path), Blob::new(text));
            }
        }
        SourceIndex::new(&texts)
    }
}

/// Unlike the time of modification, no program can set this one back.
fn time_of_last_change(path: &str) -> Option<SystemTime> {
    let file = fs::metadata(path).ok()?;
    let seconds = file.ctime().try_into().ok()?;
    let nanoseconds = file.ctime_nsec().try_into().ok()?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::new(seconds, nanoseconds))
}

fn contents(path: &str) -> Option<Vec<u8>> {
    // A device or a pipe might never end.
    if !Path::new(path).is_file() {
        return None;
    }
    fs::read(path).ok()
}

fn holds_word(text: &[u8], word: &str) -> bool {
    memchr::memmem::find_iter(text, word).any(|at| {
        let neighbours = text[..at]
            .last()
            .into_iter()
            .chain(text.get(at + word.len()));
        !neighbours
            .copied()
            .map(char::from)
            .any(names::is_identifier)
    })
}

/// Whether a text includes a source, as a unity build's does, or a part of one.
fn includes_code(text: &[u8]) -> bool {
    static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)include\s*["<]([^">\n]*)[">]"#).expect("a valid pattern")
    });
    INCLUDE.captures_iter(text).any(|include| {
        let kind = FileKind::of(&String::from_utf8_lossy(&include[1]));
        matches!(kind, Some(FileKind::Source(_) | FileKind::Included))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_included_source_of_any_language_may_hold_definitions() {
        for name in ["a.cpp", "a.cu", "a.C", "a.c++", "a.inl"] {
            assert!(
                includes_code(format!("#include \"{name}\"").as_bytes()),
                "{name}"
            );
        }
        assert!(!includes_code(b"#include <vector>\n#include \"a.h\""));
    }
}
