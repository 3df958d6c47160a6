//! How far gcc's inliner was from deciding otherwise. gcc prints no cost, so this builds the cell
//! with other thresholds until it finds the one at which the decision turns.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::Error;
use crate::{
    engine,
    model::{
        Case, CellId, Family, Files, Outcome, Reason, Role, Scope, StepLog, SymbolRecord,
        ToolchainRecord,
    },
    pipeline::{Farm, LoadedCase, Session, ToolchainError},
    report::cell::why::Distance,
    toolchain::{Command, family},
};

/// For functions that are declared inline, and for the others.
const USUAL_PARAMETERS: [&str; 2] = ["max-inline-insns-single", "max-inline-insns-auto"];

/// A threshold is doubled this often, at most, in search of one that lets the call in.
const DOUBLINGS: u32 = 8;

/// Why a distance was not measured.
#[derive(Debug, thiserror::Error)]
pub enum Unmeasured {
    #[error("--no-measure was given")]
    NotWanted,
    #[error("{0} runs outside a sandbox")]
    OnHost(String),
    #[error("the run's image of {0} is not on this machine")]
    ImageGone(String),
    #[error("gcc could not list its parameters")]
    NoParameters,
    #[error("with --param {setting} the calls could not be counted ({outcome})")]
    Uncounted { setting: String, outcome: Outcome },
    #[error("it took too long; ask again to go on from there")]
    TookTooLong,
    #[error("it was interrupted")]
    Interrupted,
    #[error(transparent)]
    Engine(#[from] engine::Error),
    #[error(transparent)]
    Toolchain(#[from] ToolchainError),
    #[error(transparent)]
    Other(#[from] Error),
}

/// How to set the inliner's thresholds of one family of compilers.
#[derive(Clone, Copy)]
pub struct ThresholdOption {
    family: Family,
    flag: &'static str,
}

impl ThresholdOption {
    /// It gives `None` for a compiler that prints its figures itself.
    pub fn of(toolchain: &ToolchainRecord) -> Option<Self> {
        let family = toolchain.family?;
        let flag = family::about(family).threshold_option?;
        Some(Self { family, flag })
    }
}

/// A symbol whose distance takes builds to find.
pub struct Question<'a> {
    pub record: &'a SymbolRecord,
    /// The step that made the record's unit or target.
    pub step: &'a StepLog,
    pub option: ThresholdOption,
}

/// Whether a threshold may have decided about a call, and the compiler gave no figures.
pub fn is_open(record: &SymbolRecord) -> bool {
    record
        .call_sites
        .iter()
        .filter(|site| matches!(site.reason, Reason::Profitable | Reason::TooCostly))
        .any(|site| site.cost.is_none())
}

/// It gives `None` if no threshold turns the decision.
pub async fn measure(
    farm: &Farm,
    case: &Case,
    id: &CellId,
    question: &Question<'_>,
) -> Result<Option<Distance>, Unmeasured> {
    let record = question.record;
    let listing = list_parameters(farm, question.step).await?;
    let Some(calls_left) = record.calls_left else {
        return Ok(None);
    };
    let mut sites = record.call_sites.iter();
    let refused = sites.find(|site| site.reason == Reason::TooCostly);
    let remark = refused.and_then(|site| site.remark.as_deref());
    for parameter in parameters_to_try(remark) {
        let Some(threshold) = value_in(&listing, parameter) else {
            continue;
        };
        let experiment = Experiment {
            farm,
            case,
            id,
            question,
            parameter,
            inlined: refused.is_none(),
            calls_left,
        };
        if let Some(needed) = experiment.lowest_value_that_inlines(threshold).await? {
            return Ok(Some(Distance {
                parameter: Some(parameter.into()),
                ..Distance::of(record, experiment.inlined, needed, threshold)
            }));
        }
    }
    Ok(None)
}

/// The parameter that gcc's remark blames, else the usual ones.
fn parameters_to_try(remark: Option<&str>) -> Vec<&str> {
    static NAMED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("--param ([a-z-]+)").expect("a valid pattern"));
    match remark.and_then(|remark| NAMED.captures(remark)?.get(1)) {
        Some(name) => vec![name.as_str()],
        None => USUAL_PARAMETERS.into(),
    }
}

/// gcc's list of its parameters, with the values that this step's flags give them.
async fn list_parameters(farm: &Farm, step: &StepLog) -> Result<String, Unmeasured> {
    let toolchain = farm.toolchain(&step.toolchain).await?;
    let mut argv = vec![&*toolchain.installation.cc];
    for (before, word) in step.argv.iter().zip(step.argv.iter().skip(1)) {
        let mut starts = ["-O", "--param", "-finline"].into_iter();
        if before == "--param" || starts.any(|start| word.starts_with(start)) {
            argv.push(word);
        }
    }
    argv.extend(["-Q", "--help=params"]);
    let result = Session::new(farm, &toolchain, &step.subject)
        .run_unlogged(&Command::new(Role::Evidence, argv), &Files::new())
        .await
        .map_err(|_| Unmeasured::NoParameters)?;
    Ok(result.stdout.text().into())
}

/// Reads a line such as `--param=max-inline-insns-single=   70`.
fn value_in(listing: &str, parameter: &str) -> Option<i64> {
    let start = format!("--param={parameter}=");
    let mut lines = listing.lines();
    let line = lines.find(|line| line.trim_start().starts_with(&start))?;
    line.split_whitespace().last()?.parse().ok()
}

/// Builds of one cell that differ only in the value of one parameter.
struct Experiment<'a> {
    farm: &'a Farm,
    case: &'a Case,
    id: &'a CellId,
    question: &'a Question<'a>,
    parameter: &'a str,
    /// Whether the cell's own threshold let the calls in.
    inlined: bool,
    /// How many calls the cell's own threshold left.
    calls_left: u32,
}

impl Experiment<'_> {
    async fn lowest_value_that_inlines(&self, threshold: i64) -> Result<Option<i64>, Unmeasured> {
        let Some((mut refuses, mut inlines)) = self.bracket(threshold).await? else {
            return Ok(None);
        };
        while inlines - refuses > 1 {
            let middle = refuses.midpoint(inlines);
            if self.inlines_at(middle).await? {
                inlines = middle;
            } else {
                refuses = middle;
            }
        }
        Ok(Some(inlines))
    }

    /// A value that refuses the calls, and a higher one that lets them in.
    async fn bracket(&self, threshold: i64) -> Result<Option<(i64, i64)>, Unmeasured> {
        if self.inlined {
            let parameter_matters = !self.inlines_at(0).await?;
            return Ok(parameter_matters.then_some((0, threshold)));
        }
        let mut refuses = threshold;
        for _ in 0..DOUBLINGS {
            let doubled = refuses.saturating_mul(2).max(1);
            if self.inlines_at(doubled).await? {
                return Ok(Some((refuses, doubled)));
            }
            refuses = doubled;
        }
        Ok(None)
    }

    async fn inlines_at(&self, value: i64) -> Result<bool, Unmeasured> {
        let left = self.calls_left_at(value).await?;
        if self.inlined {
            Ok(left <= self.calls_left)
        } else {
            Ok(left < self.calls_left)
        }
    }

    async fn calls_left_at(&self, value: i64) -> Result<u32, Unmeasured> {
        let setting = format!("{}={value}", self.parameter);
        let case = with_setting(self.case, &self.id.variant, self.question.option, &setting);
        let case = LoadedCase::new(Arc::new(case));
        let cell = self.farm.cell(&case, self.id).await.cell;
        let SymbolRecord { name, place, .. } = self.question.record;
        let mut records = cell.symbols.iter();
        let same = records.find(|other| other.name == *name && other.place == *place);
        let outcome = cell.outcome;
        same.and_then(|record| record.calls_left)
            .ok_or(Unmeasured::Uncounted { setting, outcome })
    }
}

/// The case with the setting on every command of the option's family, and with no program to run.
fn with_setting(case: &Case, variant: &str, option: ThresholdOption, setting: &str) -> Case {
    let mut case = case.clone();
    if let Some(layout) = case.variant_layouts.remove(variant) {
        (case.units, case.targets) = (layout.units, layout.targets);
    }
    for target in &mut case.targets {
        target.run = false;
    }
    // The last word wins, and what a variant adds to a unit or a target comes last.
    let of_units = case.units.iter_mut().map(|unit| &mut unit.variant_flags);
    let of_targets = case
        .targets
        .iter_mut()
        .map(|target| &mut target.variant_flags);
    for flags in of_units.chain(of_targets) {
        let scoped = flags.0.entry(Scope::Family(option.family)).or_default();
        scoped.flags.extend([option.flag.into(), setting.into()]);
    }
    case
}
