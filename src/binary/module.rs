//! What one output holds, whatever its format.

use std::collections::BTreeMap;

use super::{names, names::Derivation};
use crate::model::{Linkage, Location, SymbolKind};

#[derive(Clone, Debug, Default)]
pub struct Module {
    /// By raw name. Clones are folded into their original's entry.
    pub symbols: BTreeMap<String, ObjectSymbol>,
    /// `None` where calls cannot be counted.
    pub calls: Option<Vec<Call>>,
    pub missing: MissingInfo,
}

/// What an output may hold without showing it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
)]
pub enum MissingInfo {
    #[default]
    Nothing,
    /// An object for gcc's link-time optimiser.
    LocalVariables,
    /// A stripped file.
    Locals,
    /// There is no output, or it could not be read.
    Everything,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ObjectSymbol {
    pub linkage: Linkage,
    pub kind: SymbolKind,
    pub hidden: bool,
    /// An undefined name that no link has to find: a weak reference, or a body kept only for inlining.
    pub optional: bool,
    /// In a linked file, an undefined name that a system library supplied at link time.
    pub versioned: bool,
    pub kernel: bool,
    pub clones: Vec<String>,
}

impl ObjectSymbol {
    pub fn new(linkage: Linkage, kind: SymbolKind) -> Self {
        Self {
            linkage,
            kind,
            hidden: false,
            optional: false,
            versioned: false,
            kernel: false,
            clones: Vec::new(),
        }
    }

    /// Whether some link has to find this elsewhere.
    pub fn is_needed(&self) -> bool {
        self.linkage == Linkage::Undefined && !self.optional
    }
}

/// A direct or tail call that is in the output.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Call {
    /// The original's raw name, also for a call from a clone. Empty where no symbol covers the code.
    pub caller: String,
    /// Several where the call gives only an address that several functions share.
    pub callees: Vec<String>,
    pub location: Option<(Location, u32)>,
}

impl Module {
    pub fn unreadable() -> Self {
        Self {
            missing: MissingInfo::Everything,
            ..Self::default()
        }
    }

    pub fn is_unreadable(&self) -> bool {
        self.missing == MissingInfo::Everything
    }

    /// Adds a symbol under the name of the original that it derives from.
    pub fn add(&mut self, raw: &str, mut entry: ObjectSymbol) {
        let (base, derivation) = names::split_suffix(raw);
        match derivation {
            Derivation::Original => {}
            Derivation::Cold => return,
            Derivation::Renamed if entry.linkage == Linkage::Undefined => {}
            Derivation::Renamed => entry.linkage = Linkage::Internal,
            Derivation::Clone => {
                entry.linkage = Linkage::LocalClone;
                entry.clones.push(raw.into());
            }
        }
        self.insert(base, entry);
    }

    /// Adds a symbol under exactly this name. Of two entries, the one that says more about the link stays.
    pub fn insert(&mut self, name: &str, mut entry: ObjectSymbol) {
        let Some(old) = self.symbols.get_mut(name) else {
            self.symbols.insert(name.into(), entry);
            return;
        };
        if rank(&entry) > rank(old) {
            std::mem::swap(old, &mut entry);
        }
        if old.kind == SymbolKind::Unknown {
            old.kind = entry.kind;
        }
        old.clones.extend(entry.clones);
        old.clones.sort();
        old.clones.dedup();
    }

    /// The members of an archive, or the code objects of a program, as one.
    pub fn merged<'a>(parts: impl IntoIterator<Item = &'a Module>) -> Self {
        let mut all = Self {
            calls: Some(Vec::new()),
            ..Self::default()
        };
        for part in parts {
            for (name, entry) in &part.symbols {
                all.insert(name, entry.clone());
            }
            all.calls = all.calls.zip(part.calls.as_ref()).map(|(mut calls, more)| {
                calls.extend_from_slice(more);
                calls
            });
            all.missing = all.missing.max(part.missing);
        }
        all
    }

    /// Drops the functions of this IR that the machine code made from it lacks. A GPU's code generator
    /// still inlines, after the last IR that can be saved.
    pub fn keep_what_is_in(&mut self, code: &Self) {
        let is_gone = |raw: &str, entry: &ObjectSymbol| {
            entry.kind == SymbolKind::Function
                && entry.linkage != Linkage::Undefined
                && !code.symbols.contains_key(raw)
        };
        if code.missing == MissingInfo::Nothing {
            let stays = |call: &Call| {
                !call.callees.iter().all(|raw| {
                    self.symbols
                        .get(raw)
                        .is_some_and(|entry| is_gone(raw, entry))
                })
            };
            self.calls.iter_mut().for_each(|calls| calls.retain(stays));
            self.symbols.retain(|raw, entry| !is_gone(raw, entry));
        }
    }

    /// The names that a link has to find elsewhere.
    pub fn needed(&self) -> impl Iterator<Item = (&String, &ObjectSymbol)> {
        self.symbols.iter().filter(|(_, entry)| entry.is_needed())
    }
}

/// An undefined name outranks a local one, so that no need is ever hidden behind a namesake or a clone.
fn rank(entry: &ObjectSymbol) -> u8 {
    match entry.linkage {
        Linkage::External => 7,
        Linkage::Comdat => 6,
        Linkage::Weak => 5,
        Linkage::Undefined if !entry.optional => 4,
        Linkage::Internal => 3,
        Linkage::LocalClone => 2,
        Linkage::Undefined => 1,
        Linkage::Discarded | Linkage::Unknown => 0,
    }
}
