//! What the linker's table knows of one name.

/// One definition, by its object's place in the table and its own place in the object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Claim {
    pub object: usize,
    pub(super) definition: usize,
}

pub struct Slot {
    /// In the order in which the objects were taken.
    pub claims: Vec<Claim>,
    /// The first of the claims that hold the name hardest.
    pub best: Option<Claim>,
    /// The objects that refer to it, and not weakly.
    pub needers: Vec<usize>,
    pub library_needers: Vec<usize>,
    /// The libraries that need it and that only other libraries bring in.
    pub indirect_needers: Vec<usize>,
    pub is_weakly_used: bool,
    /// An object referred to it before any library did.
    pub is_used_by_objects_first: bool,
    /// An option asks for it.
    pub is_requested: bool,
    /// An option cannot do without it.
    pub is_required: bool,
    /// `--defsym` defines it.
    pub is_assigned: bool,
    /// A `--defsym` is computed from it, so no library can supply it.
    pub is_aliased: bool,
    /// Any object's definition or reference is hidden.
    pub is_hidden: bool,
    /// It was a common symbol, and gave way to an indirect library's variable.
    pub is_demoted: bool,
    /// A definition is protected, or comes from an archive of `--exclude-libs`.
    pub(super) is_protected: bool,
    /// A COMDAT copy was taken, so that any further one is discarded.
    pub(super) has_comdat: bool,
    /// It stands among the table's open names.
    pub(super) is_open: bool,
}

impl Slot {
    pub const EMPTY: Self = Self {
        claims: Vec::new(),
        best: None,
        needers: Vec::new(),
        library_needers: Vec::new(),
        indirect_needers: Vec::new(),
        is_aliased: false,
        is_hidden: false,
        is_demoted: false,
        is_weakly_used: false,
        is_used_by_objects_first: false,
        is_requested: false,
        is_required: false,
        is_assigned: false,
        is_protected: false,
        has_comdat: false,
        is_open: false,
    };

    pub fn is_needed_by_objects(&self) -> bool {
        !self.needers.is_empty() || self.is_required
    }

    pub fn is_needed(&self) -> bool {
        self.is_needed_by_objects() || self.is_needed_by_libraries()
    }

    pub fn is_needed_by_libraries(&self) -> bool {
        !self.library_needers.is_empty() || !self.indirect_needers.is_empty()
    }

    /// Whether its visibility keeps every library's definition out.
    pub fn binds_locally(&self) -> bool {
        self.is_hidden || self.is_protected
    }

    pub fn is_defined(&self) -> bool {
        self.best.is_some() || self.is_assigned
    }
}
