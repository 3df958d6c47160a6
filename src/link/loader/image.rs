//! The definitions of one program or shared library.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, HashMap, HashSet},
};

use crate::{
    binary::{Loadable, SymbolVersion, names},
    model::{LinkId, SymbolKind, UnitId},
};

#[derive(Default)]
pub struct Image<'a> {
    pub link: LinkId,
    pub name: &'a str,
    pub is_program: bool,
    /// Whether the loader searches it first for its own references.
    pub is_symbolic: bool,
    /// Whether it has lost the names of what it does not export.
    pub is_stripped: bool,
    /// Whether a list that was not read decides what it exports.
    pub has_unknown_exports: bool,
    pub globals: HashMap<&'a str, Held<'a>>,
    /// The variables that are local to one source file.
    pub statics: Vec<Held<'a>>,
    pub imports: BTreeMap<&'a str, Import<'a>>,
    /// The linked file, if nothing else is known of it.
    pub(super) file: Option<&'a Loadable>,
    /// The names of all that file's functions.
    pub(super) functions: HashSet<&'a str>,
    pub(super) contested: OnceCell<Vec<String>>,
}

/// One definition.
pub struct Held<'a> {
    pub name: &'a str,
    /// The unit that supplies it, which may be the linked file.
    pub unit: UnitId,
    pub source: Option<&'a str>,
    /// The file in which the compiler placed it, which a unit may only include.
    pub written_in: Option<&'a str>,
    pub kind: SymbolKind,
    pub strength: Strength,
    pub reach: Reach,
    /// The loader keeps one such definition for the whole process, whatever the scope.
    pub is_unique: bool,
    pub versions: Vec<SymbolVersion>,
    /// Only a linked file tells.
    pub size: Option<u64>,
    /// Whether its own module uses it.
    pub is_used: bool,
    /// Whether such a use is left for the loader to bind.
    pub is_looked_up: bool,
    pub change: Change,
    /// Whether the module's start-up code constructs it, and registers a destructor.
    pub is_constructed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Strong,
    /// A default, which is there to be replaced, or a tentative definition.
    Weak,
    /// An inline definition or an instantiation. Its copies are meant to become one.
    Vague,
    /// A C++ name that the link made local. It was strong or vague.
    Lost,
}

/// Who can see a definition, from the fewest up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Static,
    Hidden,
    /// A version script or `--exclude-libs` keeps it inside.
    Withheld,
    /// It is not exported, and a linked file does not say why. A program needs no reason.
    Unexported,
    /// Others see it, and its own module never asks the loader for it.
    Protected,
    /// The same through `-Bsymbolic`.
    Symbolic,
    Open,
}

/// Whether a definition can change as the program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Never,
    /// It is writable, as a `const` object with a constructor is too.
    Perhaps,
    Mutable,
}

/// A name that a module needs from another.
pub struct Import<'a> {
    pub units: Vec<UnitId>,
    pub version: Option<&'a str>,
    /// Whether a program holds a copy of the variable, which then stands for the original.
    pub is_copied: bool,
}

/// Where two definitions of one name come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    SameSource,
    Unrelated,
    Unknown,
}

impl Held<'_> {
    pub fn is_exported(&self) -> bool {
        self.reach >= Reach::Protected
    }

    /// The version that its own module's references ask for.
    pub(super) fn own_version(&self) -> Option<&str> {
        let default = self.versions.iter().find(|version| version.is_default);
        Some(&default.or(self.versions.first())?.name)
    }

    /// A definition without a version serves a reference to any.
    pub(super) fn serves(&self, wanted: Option<&str>) -> bool {
        let is_wanted = |version: &SymbolVersion| match wanted {
            Some(wanted) => version.name == wanted,
            None => version.is_default,
        };
        self.is_exported() && (self.versions.is_empty() || self.versions.iter().any(is_wanted))
    }
}

impl<'a> Image<'a> {
    /// The globals that some other module of some process defines too, in order.
    pub fn contested(&self) -> impl Iterator<Item = &Held<'a>> {
        let names = self.contested.get().into_iter().flatten();
        names.map(|name| &self.globals[&**name])
    }

    /// Whether only a linked file is known of it, and not its units.
    pub fn is_only_a_file(&self) -> bool {
        self.file.is_some()
    }

    /// Units have their paths. A linked file has only the bare names of its sources, and does not
    /// say from which of them a global comes, so there several signs must agree.
    pub fn relation(&self, own: &Held, other: &Self, theirs: &Held) -> Relation {
        if let (Some(one), Some(another)) = (own.source, theirs.source)
            && one != another
        {
            if self.includes_the_same_file(own, other, theirs) {
                return Relation::SameSource;
            }
            return Relation::Unrelated;
        }
        let (Some(file), Some(other_file)) = (self.file, other.file) else {
            return Relation::SameSource;
        };
        if file.sources.is_empty() || other_file.sources.is_empty() {
            return Relation::Unknown;
        }
        let named = own.source.or(theirs.source);
        let mut shared = file.sources.intersection(&other_file.sources);
        if !shared.any(|source| named.is_none_or(|named| named == source)) {
            return Relation::Unrelated;
        }
        if own.size == theirs.size && self.shares_a_function_with(other) {
            return Relation::SameSource;
        }
        Relation::Unknown
    }

    /// A test may include the source file that it tests. No compiler places a variable, so there the
    /// functions of the two units have to tell.
    fn includes_the_same_file(&self, own: &Held, other: &Self, theirs: &Held) -> bool {
        if own.written_in.is_some() && theirs.written_in.is_some() {
            return own.written_in == theirs.written_in;
        }
        let is_shared = |function: &Held| {
            let twin = other.globals.get(function.name);
            twin.is_some_and(|twin| {
                twin.unit == theirs.unit && twin.written_in == function.written_in
            })
        };
        let mut of_unit = self.contested().filter(|held| held.unit == own.unit);
        of_unit.any(|held| {
            let is_placed_function = held.kind == SymbolKind::Function && held.written_in.is_some();
            is_placed_function && held.strength == Strength::Strong && is_shared(held)
        })
    }

    fn shares_a_function_with(&self, other: &Self) -> bool {
        let mut shared = self.functions.intersection(&other.functions);
        shared.any(|name| *name != "main" && !names::is_of_the_implementation(name))
    }
}
