//! A shared library, as a link that uses it sees it.

use std::{cell::OnceCell, collections::HashSet, rc::Rc};

use super::{Definer, Resolution, object::Name, search::Reading};
use crate::model::{Exports, Gap, LinkId, SymbolStrength};

/// What a `DT_NEEDED` entry names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LibraryId<'a> {
    Own(LinkId),
    Soname(&'a str),
}

pub struct Library<'a> {
    pub id: LibraryId<'a>,
    pub definer: Definer,
    pub origin: Origin<'a>,
    pub needs: Vec<Name>,
    pub dependencies: Vec<LibraryId<'a>>,
    /// The names that it defines only as `f@V`. They are sought once, and only to explain a failure.
    pub only_versioned: OnceCell<HashSet<String>>,
}

pub enum Origin<'a> {
    External(&'a Exports),
    Own {
        exports: Box<Exports>,
        resolution: Rc<Resolution<'a>>,
        /// Whether the exports were worked out from the inputs, and not read from the output.
        is_predicted: bool,
    },
}

impl<'a> Library<'a> {
    pub fn exports(&self) -> &Exports {
        match &self.origin {
            Origin::External(exports) => exports,
            Origin::Own { exports, .. } => exports,
        }
    }

    pub fn strength(&self, name: &str) -> Option<SymbolStrength> {
        self.exports().defined.get(name).copied()
    }

    /// Whether bfd prefers its definition to an object's common symbol.
    pub fn outranks_common(&self, name: &str, reading: Reading) -> bool {
        let is_initialised = match &self.exports().initialised {
            Some(names) => names.contains(name),
            None => reading == Reading::Likely,
        };
        is_initialised && self.strength(name) == Some(SymbolStrength::Strong)
    }

    pub fn defines(&self, name: &str) -> bool {
        self.exports().defined.contains_key(name)
    }

    /// Whether the name is `f@V`, and the library has `f@@V`.
    pub fn has_as_default(&self, name: &str) -> bool {
        name.split_once('@').is_some_and(|(base, version)| {
            let default = self.exports().default_versions.get(base);
            default.is_some_and(|default| default == version)
        })
    }

    pub fn defines_any_version(&self, name: &str) -> bool {
        let only_versioned = self.only_versioned.get_or_init(|| {
            let mut names = HashSet::new();
            for spelling in self.exports().defined.keys() {
                if let Some((name, _)) = spelling.split_once('@')
                    && !self.defines(name)
                {
                    names.insert(name.to_owned());
                }
            }
            names
        });
        self.defines(name) || only_versioned.contains(name)
    }

    /// The link that makes it, if it is one of the program's.
    pub fn own(&self) -> Option<(LinkId, &Resolution<'a>)> {
        match (self.id, &self.origin) {
            (LibraryId::Own(link), Origin::Own { resolution, .. }) => Some((link, resolution)),
            _ => None,
        }
    }

    /// The resolution that its exports and needs were worked out from.
    pub fn prediction(&self) -> Option<&Resolution<'a>> {
        match &self.origin {
            Origin::Own {
                resolution,
                is_predicted: true,
                ..
            } => Some(resolution),
            _ => None,
        }
    }

    /// Why it may define and need more than is known.
    pub fn gap_in_exports(&self) -> Option<&Gap> {
        self.prediction()?.inputs.own_gaps.first()
    }

    /// Why it may bring in more libraries than are known.
    pub fn gap_in_dependencies(&self) -> Option<&Gap> {
        let (_, resolution) = self.own()?;
        let unlisted = resolution.inputs.unlisted_dependency.as_ref();
        unlisted.or(self.gap_in_exports())
    }
}
