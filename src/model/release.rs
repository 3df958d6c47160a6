//! The releases that brought new kinds of finding.

use super::{FindingKind, Outcome, version_numbers};

super::words! {
    /// A release of linkfarm, without its patch number.
    #[derive(Default)]
    pub enum Release {
        #[default]
        #[serde(rename = "0.1")]
        #[strum(serialize = "0.1")]
        First,
        #[serde(rename = "0.2")]
        #[strum(serialize = "0.2")]
        Second,
    }
}

const FIRST_KINDS: [FindingKind; 10] = [
    FindingKind::DiscardableDefinition,
    FindingKind::InlineWithoutDefinition,
    FindingKind::InternalDefinition,
    FindingKind::FailedInlining,
    FindingKind::ManglingMismatch,
    FindingKind::MissingOverload,
    FindingKind::DuplicateDefinition,
    FindingKind::HiddenSymbol,
    FindingKind::NeedsRdc,
    FindingKind::MissingKernel,
];

impl Release {
    pub const CURRENT: Self = Self::Second;

    /// Of the linkfarm that made a run.
    pub fn of_version(version: &str) -> Self {
        if version_numbers(version).starts_with(&[0, 1]) {
            Self::First
        } else {
            Self::CURRENT
        }
    }

    /// The first release did not look at plug-ins, which is where a hidden symbol stops a program from loading.
    pub fn could_find(self, kind: FindingKind, outcome: Outcome) -> bool {
        let is_in_a_plugin = kind == FindingKind::HiddenSymbol && outcome == Outcome::LoadError;
        self.knows(kind) && !(self == Self::First && is_in_a_plugin)
    }

    pub fn knows(self, kind: FindingKind) -> bool {
        self != Self::First || FIRST_KINDS.contains(&kind)
    }
}
