//! How far a call was from being treated the other way.

use std::cmp::Ordering;

use serde::Serialize;

use crate::{
    model::{CallSite, SymbolRecord, text::count},
    report::{glossary, grid::distinct},
    toolchain::tuning::FlagChange,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Distance {
    pub symbol: String,
    pub display: String,
    /// The unit or target.
    pub place: String,
    pub inlined: bool,
    /// clang's cost, or the lowest value of `parameter` at which gcc inlines.
    pub cost: i64,
    pub threshold: i64,
    /// Whether clang may have stopped counting, so that the whole cost may be far higher.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub at_least: bool,
    /// The `--param` that sets gcc's threshold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameter: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<Turn>,
}

/// The nearest setting of a threshold with which a build came out otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Turn {
    #[serde(flatten)]
    pub change: FlagChange,
    pub calls_left: u32,
}

impl Distance {
    /// Those that the compiler printed in the run, the closest call first. One that is cut short comes last.
    pub fn printed<'a>(records: impl IntoIterator<Item = &'a SymbolRecord>) -> Vec<Self> {
        let mut all = Vec::new();
        for record in records {
            all.extend(Self::counted_in_full(record, &record.call_sites));
        }
        for distance in &mut all {
            distance.at_least = !distance.inlined;
        }
        all.sort_by_key(|distance| (distance.at_least, distance.gap()));
        distinct(all)
    }

    /// Those of `sites`, the closest call first.
    pub fn counted_in_full(record: &SymbolRecord, sites: &[CallSite]) -> Vec<Self> {
        let mut all = Vec::new();
        for site in sites {
            if let (Some(inlined), Some(cost), Some(threshold)) =
                (site.inlined, site.cost, site.threshold)
            {
                all.push(Self::of(record, inlined, cost, threshold));
            }
        }
        all.sort_by_key(Self::gap);
        distinct(all)
    }

    pub fn of(record: &SymbolRecord, inlined: bool, cost: i64, threshold: i64) -> Self {
        Self {
            symbol: record.name.clone(),
            display: record.display.clone(),
            place: record.place.name().into(),
            inlined,
            cost,
            threshold,
            at_least: false,
            parameter: None,
            turn: None,
        }
    }

    fn gap(&self) -> u64 {
        self.cost.abs_diff(self.threshold)
    }

    pub fn sentence(&self) -> String {
        format!("{} in {} is {}", self.display, self.place, self.predicate())
    }

    /// The sentence from its verb on.
    pub fn predicate(&self) -> String {
        let Self {
            cost, threshold, ..
        } = self;
        let fate = glossary::fate_of_call(Some(self.inlined));
        let gap = match cost.cmp(threshold) {
            Ordering::Less => format!("{} under", self.gap()),
            Ordering::Equal => "exactly at".into(),
            Ordering::Greater => format!("{} over", self.gap()),
        };
        let margin = format!("{gap} the threshold of {threshold}");
        let measure = match &self.parameter {
            Some(name) => format!("it takes --param {name}={cost}, {margin}"),
            None if self.at_least => {
                format!("it costs at least {cost}. The compiler stops counting past its threshold")
            }
            None => format!("it costs {cost}, {margin}"),
        };
        let Some(Turn { change, calls_left }) = &self.turn else {
            return format!("{fate}: {measure}.");
        };
        let left = calls(*calls_left);
        if self.parameter.is_some() && !self.inlined {
            return format!("{fate}: {measure}. A build with that leaves {left}.");
        }
        format!("{fate}: {measure}. A build with {change} leaves {left}.")
    }
}

/// `no call`, `1 call`, `2 calls`.
pub(super) fn calls(number: u32) -> String {
    if number == 0 {
        return "no call".into();
    }
    count(number as usize, "call")
}
