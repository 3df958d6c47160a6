//! The global symbols of one object, as a linker sees them.

use std::rc::Rc;

use super::Definer;
use crate::{
    binary::{Module, ObjectSymbol, Spelling, SymbolVersion},
    model::{Exports, Linkage, SymbolKind, SymbolStrength},
};

/// A name in the linker's table: `f`, or `f@V` for one version of it.
pub type Name = Rc<str>;

pub fn without_version(name: &str) -> &str {
    name.split_once('@').map_or(name, |(base, _)| base)
}

pub struct Object {
    pub definer: Definer,
    pub definitions: Vec<Defined>,
    /// In the order of the symbol table.
    pub references: Vec<Reference>,
}

#[derive(Clone)]
pub struct Defined {
    /// `f@@V` is defined twice, as `f` and as `f@V`.
    pub name: Name,
    pub version: Option<SymbolVersion>,
    pub strength: SymbolStrength,
    /// A COMDAT copy that is not weak.
    pub is_firm: bool,
    pub is_hidden: bool,
    pub is_protected: bool,
    pub is_function: bool,
    /// Whether it is a variable outside `.bss`, if that is known.
    pub is_initialised: Option<bool>,
}

pub struct Reference {
    pub name: Name,
    pub is_weak: bool,
    pub is_hidden: bool,
    position: u32,
}

impl Object {
    fn empty(definer: Definer) -> Self {
        Self {
            definer,
            definitions: Vec::new(),
            references: Vec::new(),
        }
    }

    pub fn from_module(definer: Definer, module: &Module) -> Self {
        let mut object = Self::empty(definer);
        for (name, symbol) in &module.symbols {
            if symbol.spellings.is_empty() {
                object.add(name, symbol, &symbol.spelt(None));
            }
            for spelling in &symbol.spellings {
                object.add(name, symbol, spelling);
            }
        }
        object.references.sort_by_key(|used| used.position);
        object
    }

    fn add(&mut self, name: &str, symbol: &ObjectSymbol, spelling: &Spelling) {
        let version = spelling.version.as_ref();
        let strength = match spelling.linkage {
            Linkage::External => SymbolStrength::Strong,
            Linkage::Comdat => SymbolStrength::Comdat,
            Linkage::Weak if symbol.common => SymbolStrength::Common,
            Linkage::Weak => SymbolStrength::Weak,
            Linkage::Undefined => {
                self.references.push(Reference {
                    name: SymbolVersion::spell(name, version).into(),
                    is_weak: spelling.optional,
                    is_hidden: symbol.hidden,
                    position: symbol.position,
                });
                return;
            }
            _ => return,
        };
        let defined = Defined {
            name: SymbolVersion::spell(name, version).into(),
            version: version.cloned(),
            strength,
            is_firm: symbol.firm,
            is_hidden: symbol.hidden,
            is_protected: symbol.protected,
            is_function: symbol.kind == SymbolKind::Function,
            is_initialised: is_initialised(symbol),
        };
        if version.is_some_and(|version| version.is_default) {
            self.definitions.push(Defined {
                name: name.into(),
                ..defined.clone()
            });
        } else if version.is_none() && has_default_version(symbol) {
            // `.symver f, f@@V` leaves both names in the table, and they are one definition.
            return;
        }
        self.definitions.push(defined);
    }

    pub fn from_exports(definer: Definer, exports: &Exports) -> Self {
        let mut object = Self::empty(definer);
        for (name, &strength) in &exports.defined {
            object.definitions.push(Defined {
                name: name.as_str().into(),
                version: version_among(exports, name),
                strength,
                is_firm: false,
                is_hidden: exports.hidden.contains(without_version(name)),
                is_protected: false,
                is_function: false,
                is_initialised: (strength == SymbolStrength::Common).then_some(false),
            });
        }
        for name in &exports.needed {
            object.references.push(Reference {
                name: name.as_str().into(),
                is_weak: false,
                is_hidden: false,
                position: 0,
            });
        }
        object
    }
}

fn is_initialised(symbol: &ObjectSymbol) -> Option<bool> {
    if symbol.common || symbol.kind == SymbolKind::Function {
        return Some(false);
    }
    symbol.initialised
}

fn has_default_version(symbol: &ObjectSymbol) -> bool {
    let mut versions = symbol.spellings.iter().flat_map(|one| &one.version);
    versions.any(|version| version.is_default)
}

fn version_among(exports: &Exports, name: &str) -> Option<SymbolVersion> {
    let default = exports.default_versions.get(without_version(name));
    let version = match name.split_once('@') {
        Some((_, version)) => version,
        None => default?,
    };
    Some(SymbolVersion {
        name: version.into(),
        is_default: default.is_some_and(|default| default == version),
    })
}
