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

    /// Whether it applies `--wrap` and `--defsym` only after it has searched the archives.
    pub(super) fn renames_after_search(self) -> bool {
        self == Self::Lld
    }

    /// Whether `--wrap` also redirects what a shared library on the link needs.
    pub(super) fn wraps_needs_of_libraries(self) -> bool {
        matches!(self, Self::Bfd | Self::Gold)
    }

    /// Whether `--wrap f` also redirects a reference to `f@V`.
    pub(super) fn wraps_every_version(self) -> bool {
        self == Self::Gold
    }

    /// Whether it searches a group again only if an object in it has brought a new undefined name.
    pub(super) fn repeats_groups_only_for_objects(self) -> bool {
        self == Self::Gold
    }

    /// Whether `--defsym a=b` hides `a` if `b` is hidden.
    pub(super) fn hides_aliases_of_hidden_names(self) -> bool {
        matches!(self, Self::Bfd | Self::Gold)
    }

    /// Whether it reads a library that `--as-needed` drops, so that its names and needs count.
    pub(super) fn reads_dropped_libraries(self) -> bool {
        matches!(self, Self::Gold | Self::Lld)
    }

    /// Whether it binds a need to a library as soon as it has both, even a hidden need, and even if an
    /// object defines the name later. That keeps the library under `--as-needed`.
    pub(super) fn binds_to_libraries_at_once(self) -> bool {
        self == Self::Gold
    }

    /// Whether an object's weak reference stops a library's need from taking a member of a later archive.
    pub(super) fn lets_weak_references_mask_libraries(self) -> bool {
        matches!(self, Self::Gold | Self::Lld)
    }

    /// Whether `-u` turns a weak reference into a need.
    pub(super) fn hardens_requested_references(self) -> bool {
        matches!(self, Self::Bfd | Self::Lld)
    }

    /// Whether it passes over an archive that the link has named before.
    pub(super) fn reads_each_archive_once(self) -> bool {
        self == Self::Mold
    }

    /// Whether `--exclude-libs` hides a name also where the archive's definition loses.
    pub(super) fn excludes_losing_definitions(self) -> bool {
        self != Self::Lld
    }

    /// Whether `--exclude-libs libx` means `libx.a`.
    pub(super) fn excludes_archives_by_stem(self) -> bool {
        matches!(self, Self::Bfd | Self::Gold)
    }

    /// The names of its own that it exports from every shared library.
    pub(super) fn exported_bounds(self) -> &'static [&'static str] {
        match self {
            Self::Gold => &["__bss_start", "_edata", "_end"],
            _ => &[],
        }
    }

    /// Whether it opens the libraries that its libraries need.
    pub(super) fn opens_indirect_libraries(self) -> bool {
        self == Self::Bfd
    }

    pub(super) fn checks_needs_of_libraries(self) -> bool {
        self != Self::Mold
    }

    /// Of the globs in a version script, whether one in a later node beats any in an earlier one.
    /// Otherwise `global:` beats `local:`, wherever they stand.
    pub(super) fn prefers_later_version_nodes(self) -> bool {
        self != Self::Bfd
    }
}
