//! What a link's version scripts say about a name.

use std::collections::HashMap;

use crate::{
    binary::{SymbolVersion, names},
    model::{LinkOptions, Linker, VersionPattern},
};

pub struct VersionScripts {
    linker: Linker,
    exact: HashMap<String, Vec<Entry>>,
    globs: Vec<Entry>,
    has_cxx: bool,
}

struct Entry {
    pattern: VersionPattern,
    /// The place of its version node among all nodes.
    node: usize,
}

/// How closely a pattern names a symbol, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precision {
    Everything,
    Glob,
    Exact,
}

impl Entry {
    fn precision(&self) -> Precision {
        if !self.pattern.is_glob {
            Precision::Exact
        } else if self.pattern.text == "*" {
            Precision::Everything
        } else {
            Precision::Glob
        }
    }
}

impl VersionScripts {
    pub fn new(options: &LinkOptions) -> Self {
        let mut scripts = Self {
            linker: options.linker,
            exact: HashMap::new(),
            globs: Vec::new(),
            has_cxx: false,
        };
        let mut nodes = HashMap::new();
        for pattern in options.version_scripts.iter().flat_map(|one| &one.patterns) {
            let next_node = nodes.len();
            let entry = Entry {
                pattern: pattern.clone(),
                node: *nodes.entry(&pattern.version).or_insert(next_node),
            };
            scripts.has_cxx |= pattern.is_cxx;
            if pattern.is_glob {
                scripts.globs.push(entry);
            } else {
                let namesakes = scripts.exact.entry(pattern.text.clone());
                namesakes.or_default().push(entry);
            }
        }
        scripts
    }

    /// The pattern that decides for a symbol that has no version of its own.
    pub fn deciding_pattern(&self, name: &str) -> Option<&VersionPattern> {
        let mut best: Option<&Entry> = None;
        for entry in self.matching(name) {
            if best.is_none_or(|best| self.beats(entry, best)) {
                best = Some(entry);
            }
        }
        best.map(|entry| &entry.pattern)
    }

    /// Whether the script keeps an object's `f` apart from a library's `f@@V`.
    pub fn keeps_out_of(&self, name: &str, version: &str) -> bool {
        let Some(pattern) = self.deciding_pattern(name) else {
            return false;
        };
        let given = pattern.version.as_deref();
        match self.linker {
            Linker::Bfd => pattern.is_local || given != Some(version),
            _ => !pattern.is_local && given.is_some_and(|given| given != version),
        }
    }

    /// Whether an exact C++ pattern may be this symbol in the linker's spelling, though it is not in ours.
    pub fn may_spell_differently(&self, name: &str) -> bool {
        if !self.has_cxx || !names::is_mangled(name) {
            return false;
        }
        // Demanglers agree on names without template arguments.
        let text = names::demangled(name);
        if text.is_some_and(|text| !text.contains('<') || self.exact.contains_key(&text)) {
            return false;
        }
        let mut entries = self.exact.values().flatten();
        entries.any(|entry| entry.pattern.is_cxx && names::names_symbol(&entry.pattern.text, name))
    }

    /// Whether `local:` hides a symbol that `.symver` gave a version.
    pub fn hides_version(&self, name: &str, version: &SymbolVersion) -> bool {
        let mut entries = self.matching(name);
        if self.linker == Linker::Lld && version.is_default {
            let is_exact_local = |entry: &&Entry| entry.pattern.is_local && !entry.pattern.is_glob;
            return entries.iter().any(is_exact_local);
        }
        entries.retain(|entry| entry.pattern.version.as_ref() == Some(&version.name));
        match self.linker {
            Linker::Bfd => {
                !entries.is_empty() && entries.iter().all(|entry| entry.pattern.is_local)
            }
            Linker::Lld => {
                let best = entries
                    .iter()
                    .max_by_key(|entry| (entry.precision(), !entry.pattern.is_local));
                best.is_some_and(|entry| entry.pattern.is_local)
            }
            Linker::Gold | Linker::Mold => false,
        }
    }

    fn beats(&self, entry: &Entry, other: &Entry) -> bool {
        if entry.precision() != other.precision() {
            return entry.precision() > other.precision();
        }
        let is_global_against_local = !entry.pattern.is_local && other.pattern.is_local;
        if entry.node == other.node {
            return is_global_against_local;
        }
        if entry.precision() == Precision::Exact {
            return entry.node < other.node;
        }
        if self.linker.prefers_later_version_nodes()
            || entry.pattern.is_local == other.pattern.is_local
        {
            return entry.node > other.node;
        }
        is_global_against_local
    }

    fn matching(&self, name: &str) -> Vec<&Entry> {
        let mut found = Vec::new();
        self.add_matches(&mut found, name, false);
        if self.has_cxx {
            self.add_matches(&mut found, &names::display(name), true);
        }
        found
    }

    fn add_matches<'s>(&'s self, found: &mut Vec<&'s Entry>, text: &str, is_cxx: bool) {
        for entry in self.exact.get(text).into_iter().flatten() {
            if entry.pattern.is_cxx == is_cxx {
                found.push(entry);
            }
        }
        for entry in &self.globs {
            let pattern = &entry.pattern;
            if pattern.is_cxx == is_cxx && glob_matches(pattern.text.as_bytes(), text.as_bytes()) {
                found.push(entry);
            }
        }
    }
}

/// As `fnmatch` without flags. Only the last `*` is ever retried, so no pattern takes long.
pub(super) fn glob_matches(mut pattern: &[u8], mut text: &[u8]) -> bool {
    let mut retry: Option<(&[u8], &[u8])> = None;
    while let Some((&byte, rest)) = text.split_first() {
        if let [b'*', after @ ..] = pattern {
            retry = Some((after, rest));
            pattern = after;
        } else if let Some(after) = match_one(pattern, byte) {
            (pattern, text) = (after, rest);
        } else if let Some((after, later)) = retry {
            retry = later
                .split_first()
                .map(|(_, still_later)| (after, still_later));
            (pattern, text) = (after, later);
        } else {
            return false;
        }
    }
    pattern.iter().all(|&byte| byte == b'*')
}

/// The rest of the pattern, if its first element matches the byte.
fn match_one(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    if let [b'[', class @ ..] = pattern
        && let Some((is_member, rest)) = match_class(class, byte)
    {
        return is_member.then_some(rest);
    }
    match pattern {
        [b'?', rest @ ..] => Some(rest),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (*literal == byte).then_some(rest),
        [] => None,
    }
}

/// `None` if the class is never closed, which makes its `[` a plain character.
fn match_class(class: &[u8], byte: u8) -> Option<(bool, &[u8])> {
    let is_negated = matches!(class.first(), Some(b'!' | b'^'));
    let class = &class[usize::from(is_negated)..];
    // A `]` in the first place is a member.
    let end = 1 + class.get(1..)?.iter().position(|&byte| byte == b']')?;
    let mut members = &class[..end];
    let mut is_member = false;
    while let [low, rest @ ..] = members {
        let (high, rest) = match rest {
            [b'-', high, rest @ ..] => (high, rest),
            _ => (low, rest),
        };
        is_member |= (*low..=*high).contains(&byte);
        members = rest;
    }
    Some((is_member != is_negated, &class[end + 1..]))
}
