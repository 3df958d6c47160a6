//! A cause in plain words.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Definition, Linkage, Location, Side};

super::words! {
    pub enum FindingKind {
        DiscardableDefinition,
        InlineWithoutDefinition,
        InternalDefinition,
        FailedInlining,
        ManglingMismatch,
        MissingOverload,
        DuplicateDefinition,
        HiddenSymbol,
        NeedsRdc,
        MissingKernel,
        LinkOrder,
        MissingLibrary,
        MissingVtable,
        MissingInstantiation,
        NoDefinition,
        OdrViolation,
        NonPic,
        LtoMismatch,
        DuplicateCopies,
        Interposition,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub kind: FindingKind,
    /// The raw name.
    pub symbol: String,
    /// Whether the harm has not happened yet, and only by luck.
    pub latent: bool,
    pub message: String,
    pub fix: String,
    pub source_name: String,
    pub display: String,
    pub side: Side,
    /// The target whose link this is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    pub needed_by: Vec<SymbolSite>,
    pub defined_by: Vec<SymbolSite>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mismatch: Option<Mismatch>,
}

impl Finding {
    /// The units that define its symbol, and then those that need it.
    pub fn sites(&self) -> impl Iterator<Item = &SymbolSite> {
        self.defined_by.iter().chain(&self.needed_by)
    }

    /// Whether it is another bug than one of the same kind and name in `target`, with these definitions.
    pub fn is_apart_from(&self, target: Option<&str>, defined_by: &[SymbolSite]) -> bool {
        if self.target.as_deref() == target || self.defined_by.is_empty() || defined_by.is_empty() {
            return false;
        }
        let mut own = self.defined_by.iter();
        !own.any(|own| defined_by.iter().any(|other| own.is_same_definition(other)))
    }
}

/// A unit that needs or defines the symbol of a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Party")]
pub struct SymbolSite {
    pub unit: String,
    /// The raw name in this unit, which need not be the one that is wanted.
    pub symbol: String,
    pub linkage: Linkage,
    pub definition: Definition,
    /// The first use for a unit that needs it, the definition for one that defines it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

impl SymbolSite {
    /// Several units may have a definition from one header.
    fn is_same_definition(&self, other: &Self) -> bool {
        match (&self.location, &other.location) {
            (Some(own), Some(other)) if own.file == other.file => true,
            _ => self.unit == other.unit,
        }
    }
}

/// Two raw names that were meant to be one, and the stretch in which they differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Mismatch {
    pub wanted: String,
    pub defined: String,
    pub wanted_part: String,
    pub defined_part: String,
}
