//! A program or a shared library, as the loader sees it.

use std::collections::BTreeSet;

use super::SymbolVersion;
use crate::model::SymbolKind;

#[derive(Debug, Default)]
pub struct Loadable {
    pub soname: Option<String>,
    /// Its `DT_NEEDED` entries, in order.
    pub libraries: Vec<String>,
    /// `-Bsymbolic`: the loader searches this file first for its references.
    pub is_symbolic: bool,
    pub constructors: Constructors,
    /// The source files that its symbol table names, without their folders.
    pub sources: BTreeSet<String>,
    /// Its variables and functions, less those of the compiler's runtime.
    pub definitions: Vec<LinkedSymbol>,
    /// What it cannot do without, each with the version that it asks for.
    pub imports: Vec<(String, Option<String>)>,
}

/// How much a linked file shows of the code that it runs before `main`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Constructors {
    /// It has none but that of the compiler's start-up files.
    #[default]
    None,
    /// What they call is known, and which variables they use is not.
    OnlyCalls,
    /// Some could not be followed, as in a stripped file.
    Unread,
}

#[derive(Debug)]
pub struct LinkedSymbol {
    pub name: String,
    pub kind: SymbolKind,
    pub scope: LinkedScope,
    pub size: u64,
    pub weak: bool,
    /// `STB_GNU_UNIQUE`.
    pub unique: bool,
    pub versions: Vec<SymbolVersion>,
    /// Whether a dynamic relocation names it, so that the loader says which definition this file uses.
    pub looked_up: bool,
    /// Whether it is a program's copy of a library's variable, which the loader fills in.
    pub copied: bool,
    /// Whether it can still be written when the loader is done.
    pub writable: bool,
    /// Whether start-up code registers a destructor for it.
    pub destroyed: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum LinkedScope {
    Exported,
    /// Exported, and the file's own references stay with it.
    Protected,
    /// Not exported, and most likely global in its source.
    Unexported,
    /// Listed under a source file. Some linkers list there what they made local, too.
    OfSource(String),
}
