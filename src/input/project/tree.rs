//! The files that units read: each is hashed once, and searched only when a finding needs it.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    os::unix::fs::MetadataExt,
    sync::{
        Arc, LazyLock, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

use regex::Regex;

use super::Layout;
use crate::{
    binary::names,
    facts::SourceIndex,
    model::{Blob, Digest, Files, Language, text::code_only},
    sync::locked,
};

static FORCING: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
    regex::bytes::Regex::new("(?i-u)(always|force|strong)_?inline").expect("a valid pattern")
});

static FORCED_PROTOTYPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u:(always|force|strong)_?inline)[^;{}#]*;|[^;{}#]*\)\s*\w*[\s(]*(?i-u:(always|force)_?inline)[\w\s)]*;")
        .expect("a valid pattern")
});

static INCLUDES_CODE: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
    regex::bytes::Regex::new(
        r#"(?-u)include\s*["<][^">\n]*\.(c|cc|cpp|cxx|hip|inc|inl|ipp|tpp|def)[">]"#,
    )
    .expect("a valid pattern")
});

pub struct Seen {
    pub path: String,
    pub is_own: bool,
    /// `None` for a file that this machine lacks.
    pub digest: Option<Digest>,
    changed: Option<SystemTime>,
    /// Whether it is the project's own and may spell `always_inline`.
    pub forces: bool,
    /// The words in what look like `always_inline` declarations without a body.
    pub prototypes: Vec<String>,
}

fn changed(path: &str) -> Option<SystemTime> {
    let file = fs::metadata(path).ok()?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::new(
        file.ctime().try_into().ok()?,
        file.ctime_nsec().try_into().ok()?,
    ))
}

/// A device or a pipe might never end.
fn contents(path: &str) -> Option<Vec<u8>> {
    fs::metadata(path)
        .ok()
        .filter(fs::Metadata::is_file)
        .and_then(|_| fs::read(path).ok())
}

fn holds_word(text: &[u8], word: &str) -> bool {
    let is_edge = |at: Option<usize>| {
        at.and_then(|at| text.get(at))
            .is_none_or(|byte| !names::is_identifier(char::from(*byte)))
    };
    memchr::memmem::find_iter(text, word)
        .any(|at| is_edge(at.checked_sub(1)) && is_edge(Some(at + word.len())))
}

impl Seen {
    /// Whether the digest is of what a compile that began at `start` read.
    pub fn was_steady(&self, start: SystemTime) -> bool {
        self.digest.is_none()
            || (changed(&self.path) == self.changed
                && self
                    .changed
                    .is_none_or(|at| at <= start || at > SystemTime::now()))
    }

    pub fn mentions(&self, word: &str) -> bool {
        contents(&self.path).is_some_and(|text| holds_word(&text, word))
    }
}

pub struct Tree {
    layout: Layout,
    files: Mutex<HashMap<String, Arc<Seen>>>,
    has_forcing_header: AtomicBool,
}

impl Tree {
    pub fn new(layout: Layout) -> Self {
        Self {
            layout,
            files: Mutex::default(),
            has_forcing_header: AtomicBool::new(false),
        }
    }

    pub fn see(&self, path: &str) -> Arc<Seen> {
        let files = || locked(&self.files);
        if let Some(seen) = files().get(path) {
            return seen.clone();
        }
        let (changed, bytes) = (changed(path), contents(path));
        let is_own = !self.layout.name(path).starts_with('/');
        let forcing = bytes
            .as_deref()
            .filter(|bytes| is_own && FORCING.is_match(bytes));
        let code = forcing
            .map(|bytes| code_only(&String::from_utf8_lossy(bytes)))
            .unwrap_or_default();
        let heads = FORCED_PROTOTYPE
            .find_iter(&code)
            .flat_map(|found| found.as_str().split_inclusive('('));
        let called = heads.filter_map(|head| names::identifiers(head.strip_suffix('(')?).last());
        let seen = Seen {
            path: path.into(),
            is_own,
            digest: bytes.as_deref().map(blake3::hash),
            changed,
            forces: forcing.is_some(),
            prototypes: called.map(String::from).collect(),
        };
        self.has_forcing_header.fetch_or(
            seen.forces && Language::of(path).is_none(),
            Ordering::Relaxed,
        );
        files().entry(path.into()).or_insert(Arc::new(seen)).clone()
    }

    /// Whether a header that may spell `always_inline` has been seen.
    pub fn has_forcing_header(&self) -> bool {
        self.has_forcing_header.load(Ordering::Relaxed)
    }

    /// Whether a source mentions one of `words`, or includes a file that may hold definitions.
    pub fn may_define(&self, source: &str, words: &BTreeSet<&str>) -> bool {
        contents(source).is_some_and(|text| {
            words.iter().any(|word| holds_word(&text, word)) || INCLUDES_CODE.is_match(&text)
        })
    }

    /// The text of those of the project's own `files` that hold a word.
    pub fn index(&self, files: &[Arc<Seen>], word: &str) -> SourceIndex {
        let texts = files.iter().filter(|file| file.is_own).filter_map(|file| {
            let text = contents(&file.path).filter(|text| holds_word(text, word))?;
            Some((self.layout.name(&file.path), Blob::new(text)))
        });
        SourceIndex::new(&texts.collect::<Files>())
    }
}
