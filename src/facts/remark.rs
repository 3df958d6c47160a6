//! One thing that an inliner said about one call.

use crate::model::{Location, Reason};

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Remark {
    /// Raw names of the originals, also where the remark is about a clone.
    pub callee: String,
    pub caller: String,
    /// With the column.
    pub location: Option<(Location, u32)>,
    pub inlined: bool,
    pub reason: Reason,
    pub text: String,
    pub cost: Option<i64>,
    pub threshold: Option<i64>,
}

/// All that the optimiser said while it made one output.
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    pub list: Vec<Remark>,
    /// Source names in remarks that could not be tied to one raw name.
    pub unresolved: Vec<String>,
    /// Pairs of identical functions that were folded into one.
    pub twins: Vec<(String, String)>,
}

/// The reason of the first row whose phrase stands in `text`.
pub fn reason_by_phrase(text: &str, phrases: &[(&str, Reason)]) -> Reason {
    phrases
        .iter()
        .find(|(phrase, _)| text.contains(phrase))
        .map_or(Reason::Other, |(_, reason)| *reason)
}
