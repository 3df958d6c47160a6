//! What a link takes from outside its program: start-up objects, libraries and version scripts.

// Every link looks up hundreds of names in these, and std's hash would be most of what that costs.
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct External {
    pub path: String,
    pub content: ExternalContent,
}

impl External {
    pub fn defines(&self, name: &str) -> bool {
        match &self.content {
            ExternalContent::Object(exports) | ExternalContent::Shared { exports, .. } => {
                exports.defined.contains_key(name)
            }
            ExternalContent::Archive { index, .. } => index.contains_key(name),
        }
    }

    pub fn defined_names(&self) -> Vec<&String> {
        match &self.content {
            ExternalContent::Object(exports) | ExternalContent::Shared { exports, .. } => {
                exports.defined.keys().collect()
            }
            ExternalContent::Archive { index, .. } => index.keys().collect(),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ExternalContent {
    Object(Exports),
    Archive {
        members: Vec<(String, Exports)>,
        /// For each name, the first member that defines it.
        index: HashMap<String, usize>,
    },
    Shared {
        soname: Option<String>,
        /// The sonames of the libraries that it needs.
        libraries: Vec<String>,
        exports: Exports,
    },
}

impl ExternalContent {
    /// An archive of these members, each with its name.
    pub fn archive(members: Vec<(String, Exports)>) -> Self {
        let mut index = HashMap::default();
        for (place, (_, exports)) in members.iter().enumerate() {
            for name in exports.defined.keys() {
                index.entry(name.clone()).or_insert(place);
            }
        }
        Self::Archive { members, index }
    }
}

/// The global names of one object or shared library.
///
/// A default version, `f@@V`, stands under both `f` and `f@V`. Any other stands only under `f@V`.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exports {
    pub defined: HashMap<String, SymbolStrength>,
    /// What it needs from others. Weak references are left out.
    pub needed: Vec<String>,
    /// The names that an object defines with hidden visibility.
    pub hidden: HashSet<String>,
    /// For each `f@@V`, the version that a plain reference to `f` gets.
    pub default_versions: HashMap<String, String>,
    /// A library's variables that lie outside `.bss`, without versions. `None` if that was not read.
    pub initialised: Option<HashSet<String>>,
}

/// How firmly a definition holds its name against another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SymbolStrength {
    Strong,
    /// In a COMDAT group, of which a link keeps the first.
    Comdat,
    /// A tentative definition.
    Common,
    Weak,
}

/// The text of a file that `--version-script` names, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VersionScript {
    pub patterns: Vec<VersionPattern>,
}

/// One entry under `global:` or `local:`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VersionPattern {
    /// `None` in a script whose one node has no name.
    pub version: Option<String>,
    pub is_local: bool,
    pub text: String,
    /// False for a name in quotes, and for one without `*`, `?` or `[`.
    pub is_glob: bool,
    /// Whether it stands in `extern "C++"`, and so is matched against demangled names.
    pub is_cxx: bool,
}
