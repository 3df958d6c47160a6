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
