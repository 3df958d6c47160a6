//! How far gcc's inliner was from deciding otherwise. gcc prints no cost, so this builds the cell
//! with other thresholds until it finds the one at which the decision turns.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::{
    model::{Case, CellId, Family, Files, Reason, Role, Scope, StepLog, SymbolRecord},
    pipeline::{Farm, LoadedCase, Session},
    toolchain::Command,
};

/// For functions that are declared inline, and for the others.
const USUAL: [&str; 2] = ["max-inline-insns-single", "max-inline-insns-auto"];

/// A threshold is doubled this often, at most, in search of one that lets the call in.
const DOUBLINGS: u32 = 8;

pub struct ThresholdResult {
    pub parameter: String,
    /// Whether the cell's own threshold let the calls in.
    pub inlined: bool,
    /// The lowest value that does.
    pub needed: i64,
    pub threshold: i64,
}

/// Whether a threshold may have decided about a call, and the compiler gave no figures.
pub fn is_open(record: &SymbolRecord) -> bool {
    let is_weighed = |reason| matches!(reason, Reason::Profitable | Reason::TooCostly);
    record
        .call_sites
        .iter()
        .any(|site| site.cost.is_none() && is_weighed(site.reason))
}

impl Farm {
    /// `step` made the record's unit or target. `None` if no threshold turns the decision.
    pub async fn turn(
        &self,
        case: &Case,
        id: &CellId,
        step: &StepLog,
        record: &SymbolRecord,
    ) -> Result<Option<ThresholdResult>, String> {
        static NAMED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("--param ([a-z-]+)").expect("a valid pattern"));
        let refused = record
            .call_sites
            .iter()
            .find(|site| site.reason == Reason::TooCostly);
        let named =
            refused.and_then(|site| Some(NAMED.captures(site.remark.as_ref()?)?.get(1)?.as_str()));
        let (inlined, listing) = (refused.is_none(), self.parameters(step).await?);
        let Some(left) = record.calls_left else {
            return Ok(None);
        };
        for parameter in named.map_or(USUAL.into(), |name| vec![name]) {
            let Some(threshold) = value_in(&listing, parameter) else {
                continue;
            };
            let lets_in = async |value: i64| {
                let now = self
                    .calls_left(case, id, record, &format!("{parameter}={value}"))
                    .await?;
                Ok::<_, String>(if inlined { now <= left } else { now < left })
            };
            let (mut low, mut high) = (0, threshold);
            if inlined && lets_in(0).await? {
                continue;
            }
            let mut doublings = 0;
            while !inlined && doublings <= DOUBLINGS && (doublings == 0 || !lets_in(high).await?) {
                (low, high, doublings) = (high, high.saturating_mul(2).max(1), doublings + 1);
            }
            if doublings > DOUBLINGS {
                continue;
            }
            while high - low > 1 {
                let middle = low.midpoint(high);
                if lets_in(middle).await? {
                    high = middle
                } else {
                    low = middle
                }
            }
            return Ok(Some(ThresholdResult {
                parameter: parameter.into(),
                inlined,
                needed: high,
                threshold,
            }));
        }
        Ok(None)
    }

    /// gcc's list of its parameters, with the values that this step's flags give them.
    async fn parameters(&self, step: &StepLog) -> Result<String, String> {
        let toolchain = self
            .toolchain(&step.toolchain)
            .await
            .map_err(|error| error.to_string())?;
        let words = step.argv.windows(2).filter(|pair| {
            pair[0] == "--param"
                || ["-O", "--param", "-finline"]
                    .iter()
                    .any(|start| pair[1].starts_with(start))
        });
        let argv = [&*toolchain.installation.cc]
            .into_iter()
            .chain(words.map(|pair| pair[1].as_str()));
        let command = Command::new(Role::Evidence, argv.chain(["-Q", "--help=params"]));
        let result = Session::new(self, &toolchain, &step.subject)
            .run_unlogged(&command, &Files::new())
            .await;
        Ok(result
            .map_err(|_| "gcc could not list its parameters")?
            .stdout
            .text()
            .into())
    }

    async fn calls_left(
        &self,
        case: &Case,
        id: &CellId,
        record: &SymbolRecord,
        setting: &str,
    ) -> Result<u32, String> {
        let mut case = case.clone();
        case.targets
            .iter_mut()
            .for_each(|target| target.run = false);
        // The last word wins, and these flags come last.
        let units = case.units.iter_mut().map(|unit| &mut unit.flags);
        for flags in units.chain(case.targets.iter_mut().map(|target| &mut target.flags)) {
            flags
                .0
                .entry(Scope::Family(Family::Gcc))
                .or_default()
                .flags
                .extend(["--param".into(), setting.into()]);
        }
        let cell = self.cell(&LoadedCase::new(Arc::new(case)), id).await.cell;
        let same =
            |other: &&SymbolRecord| (&other.name, &other.place) == (&record.name, &record.place);
        let left = cell
            .symbols
            .iter()
            .find(same)
            .and_then(|record| record.calls_left);
        left.ok_or_else(|| {
            format!(
                "with --param {setting} the calls could not be counted ({})",
                cell.outcome
            )
        })
    }
}

/// Reads a line such as `--param=max-inline-insns-single=   70`.
fn value_in(listing: &str, parameter: &str) -> Option<i64> {
    let start = format!("--param={parameter}=");
    listing
        .lines()
        .find(|line| line.trim_start().starts_with(&start))?
        .split_whitespace()
        .last()?
        .parse()
        .ok()
}
