//! Where the four linkers differ, beside how they search archives. `docs/resolver.md` has the table.

use crate::model::Linker;

/// How hard a definition in an object holds its name, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hold {
    BelowWeak,
    Weak,
    AboveWeak,
    Strong,
}

impl Linker {
    pub(super) fn hold_of_common(self) -> Hold {
        match self {
            Self::Mold => Hold::BelowWeak,
            _ => Hold::AboveWeak,
        }
    }

    /// Whether a COMDAT copy that is not weak is a duplicate of a strong definition.
    pub(super) fn holds_firm_copies_strongly(self) -> bool {
        true
    }

    /// Whether it applies `--wrap` and `--defsym` only after it has searched the archives.
    pub(super) fn renames_after_search(self) -> bool {
        self == Self::Lld
    }

    /// Whether `--wrap` also redirects what a shared library on the link needs.
    pub(super) fn wraps_needs_of_libraries(self) -> bool {
        self == Self::Bfd
    }

    /// Whether it reads a library that `--as-needed` drops, so that its names and needs count.
    pub(super) fn reads_dropped_libraries(self) -> bool {
        matches!(self, Self::Gold | Self::Lld)
    }

    /// Whether it opens the libraries that its libraries need.
    pub(super) fn opens_indirect_libraries(self) -> bool {
        self == Self::Bfd
    }

    pub(super) fn checks_needs_of_libraries(self) -> bool {
        self != Self::Mold
    }

    /// Whether it refuses a library's need for a definition that the output does not export.
    pub(super) fn refuses_hidden_from_library(self) -> bool {
        self == Self::Bfd
    }

    /// Of the globs in a version script, whether one in a later node beats any in an earlier one.
    /// Otherwise `global:` beats `local:`, wherever they stand.
    pub(super) fn prefers_later_version_nodes(self) -> bool {
        self != Self::Bfd
    }

    /// Whether `local:` in a node can hide a symbol that `.symver` put into that node.
    pub(super) fn hides_explicit_versions(self) -> bool {
        matches!(self, Self::Bfd | Self::Lld)
    }
}
