//! What a piece of work looked up on this machine, and so what its result rests on.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};

/// The default rests on nothing, as a step in an image does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint {
    pub folders: BTreeSet<Arc<FolderLookups>>,
    /// Whether the work also rests on something that cannot be checked later.
    pub is_untracked: bool,
}

/// The lookups of one step in one folder. Most steps make the same ones, so each set is checked once.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FolderLookups {
    /// A digest of the other fields, and of what each lookup found.
    pub state: [u8; 32],
    /// With its last slash.
    pub folder: Vec<u8>,
    /// The names of which it asked only whether and what they are. Each ends in a zero byte.
    pub looked_at: Vec<u8>,
    /// The names whose contents it read, in the same form.
    pub read: Vec<u8>,
}

impl Footprint {
    pub fn untracked() -> Self {
        Self {
            is_untracked: true,
            ..Self::default()
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.folders.extend(other.folders.iter().cloned());
        self.is_untracked |= other.is_untracked;
    }
}
