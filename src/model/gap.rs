//! Something that linkfarm did not read or could not judge.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    /// The check that could not be made.
    pub check: String,
    /// The unit, target or file that it was to be made on.
    #[serde(rename = "where")]
    pub place: String,
    pub why: String,
    /// True if linkfarm tried and failed, and false if there was nothing to try.
    pub failed: bool,
}

#[allow(dead_code, reason = "the readers that report gaps come next")]
impl Gap {
    /// Whether a unit compiles.
    pub const COMPILE: &str = "compile";
    /// What an object or a linked file holds.
    pub const SYMBOLS: &str = "symbols";
    /// What the code for a GPU holds.
    pub const DEVICE_CODE: &str = "device code";
    /// What a unit's source defines and declares.
    pub const DEFINITIONS: &str = "definitions";
    /// Which calls were inlined.
    pub const INLINING: &str = "inlining";
    /// Which definition each name of a link gets.
    pub const LINK: &str = "link";
    /// Whether a program loads and exits with 0.
    pub const RUN: &str = "run";

    /// linkfarm tried, and could not read or judge it.
    pub fn failed(
        check: impl Into<String>,
        place: impl Into<String>,
        why: impl Into<String>,
    ) -> Self {
        Self {
            check: check.into(),
            place: place.into(),
            why: why.into(),
            failed: true,
        }
    }

    /// There was nothing to try, or nothing to try it with.
    pub fn not_tried(
        check: impl Into<String>,
        place: impl Into<String>,
        why: impl Into<String>,
    ) -> Self {
        Self {
            failed: false,
            ..Self::failed(check, place, why)
        }
    }
}
