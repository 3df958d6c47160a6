//! What the resolver says about a name or a unit.

use crate::model::{Gap, LinkId, UnitId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Membership {
    LinkedIn,
    /// An archive member that nothing asked for.
    LeftOut,
    InLibrary(LinkId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Binding {
    /// The losers are the other linked-in objects that define the name, then the archive members that
    /// were left out, then the shared libraries.
    To {
        winner: Definer,
        losers: Vec<Definer>,
    },
    Unresolved(Why),
    /// A unit that reaches the link twice stands here twice.
    Duplicate(Vec<Definer>),
    Unknown(Gap),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Definer {
    Unit(UnitId),
    Library(LinkId),
    /// The path of a file from outside the program. A member of an archive is `path(member)`.
    External(String),
    /// The linker itself, or `--defsym`.
    Linker,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Why {
    NoDefinition,
    /// An archive member defines it. The linker had passed that member, or nothing needs the name.
    Passed(Definer),
    /// `--as-needed` dropped the library that defines it.
    Dropped(Definer),
    /// Only a library of a library defines it.
    Indirect(Definer),
    /// It has hidden visibility in that library.
    Hidden(LinkId),
    /// That library's version script or `--exclude-libs` keeps it inside.
    NotExported(LinkId),
    /// The reference is hidden, and the definition is in a library.
    HiddenReference(Definer),
    /// A library needs a definition of the objects that the output does not export.
    HiddenFromLibrary(Definer),
    /// It is defined, but not in the version that is asked for.
    OtherVersion(Definer),
}

/// Something that keeps the resolver from an answer, and that no attempt could have read.
pub(super) fn gap(place: &str, why: impl Into<String>) -> Gap {
    Gap::not_tried(Gap::LINK, place, why)
}
