//! How to make a family's optimiser decide otherwise, and how to see the code that comes of it.

use std::{collections::BTreeMap, fmt};

use serde::Serialize;

use super::{
    Command, Compile, LinkCommand, dpcpp::tuning::DpcppTuner, family, flags, listing::Shown,
};
use crate::model::{CallSite, Form, Side, StepResult, text::shell_line};

/// The step whose optimiser had the last word on a call.
#[derive(Clone, Copy)]
pub enum Maker<'a> {
    Compile(&'a Compile),
    Link(&'a LinkCommand),
}

impl<'a> Maker<'a> {
    pub fn tuner(self) -> &'static dyn Tuner {
        let (installation, driver) = match self {
            Self::Compile(compile) => (&compile.installation, compile.driver()),
            Self::Link(link) => (&link.installation, link.driver),
        };
        if installation.is_dpcpp() {
            return &DpcppTuner;
        }
        family::about(installation.family_of(driver)).tuner
    }

    pub(super) fn flags(self) -> &'a [String] {
        match self {
            Self::Compile(compile) => &compile.flags,
            Self::Link(link) => &link.flags,
        }
    }

    /// The number that the step's flags last give an option of LLVM's, by whichever way they pass it on.
    pub(super) fn value_given(self, option: &str) -> Option<i64> {
        let setting = format!("-{option}=");
        let mut words = self.flags().iter().rev();
        words.find_map(|word| word.split_once(&setting)?.1.parse().ok())
    }
}

/// The words that give each of an optimiser's options the value that it has, by the option's name.
pub type OptimiserOptions = BTreeMap<String, Vec<String>>;

pub trait Tuner: Sync {
    /// Lists what the unit's flags come to. `None` for a compiler that cannot.
    fn list_options(&self, _compile: &Compile) -> Option<Command> {
        None
    }

    fn read_options(&self, _listing: &StepResult) -> OptimiserOptions {
        OptimiserOptions::new()
    }

    /// Lists the unit's passes. `None` for a compiler that cannot leave out a single one.
    fn list_passes(&self, _compile: &Compile) -> Option<Command> {
        None
    }

    /// Those that shape a function before the inliner sizes it.
    fn read_passes(&self, _listing: &StepResult) -> Vec<Pass> {
        Vec::new()
    }

    /// What has the inliner count on past its threshold, if it prints costs and stops there.
    ///
    /// A cell is never built with this: a late bonus could then let in a call that a plain compile leaves.
    fn counting_in_full(&self, _maker: Maker<'_>, _side: Side) -> Option<FlagChange> {
        None
    }

    /// The thresholds that may have decided about a call, the likeliest first.
    fn thresholds(
        &self,
        maker: Maker<'_>,
        side: Side,
        options: &OptimiserOptions,
        site: &CallSite,
    ) -> Vec<Threshold>;

    /// `None` where the step makes no code of this form.
    fn show(&self, maker: Maker<'_>, side: Side, form: Form) -> Option<Shown>;
}

pub struct Pass {
    pub name: String,
    pub leaving_out: FlagChange,
}

/// An option of the inliner that lets in more calls the higher it is.
pub struct Threshold {
    pub name: String,
    pub value: i64,
    /// The lowest value that should let the call in, going by the compiler's own figures.
    pub foreseen: Option<i64>,
    /// Each word that ends in `=` takes the value.
    pub(super) setting: FlagChange,
}

impl Threshold {
    pub fn at(&self, value: i64) -> FlagChange {
        let mut change = self.setting.clone();
        for word in change.to.iter_mut().filter(|word| word.ends_with('=')) {
            *word += &value.to_string();
        }
        change
    }
}

/// One option that is added, dropped, or given in place of another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct FlagChange {
    pub from: Vec<String>,
    pub to: Vec<String>,
    /// The units and targets whose commands change. Empty for all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<String>,
}

impl FlagChange {
    pub fn adding(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            to: words.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    /// What turns one list of flags into the other, apart from their order.
    pub fn between(own: &[String], other: &[String]) -> Vec<Self> {
        let (own, other) = (in_force(own), in_force(other));
        let mut changes = Vec::new();
        let mut added: Vec<&[String]> = other.clone();
        added.retain(|words| !own.contains(words));
        for from in own.into_iter().filter(|words| !other.contains(words)) {
            let successor = added.iter().position(|to| topic(to) == topic(from));
            changes.push(Self {
                from: from.to_vec(),
                to: successor.map_or_else(Vec::new, |at| added.remove(at).to_vec()),
                steps: Vec::new(),
            });
        }
        changes.extend(added.into_iter().map(Self::adding));
        changes
    }

    pub fn is_of_level(&self) -> bool {
        is_level(&self.to)
    }

    /// Whether the front end reads the source as it did before.
    pub fn spares_the_front_end(&self) -> bool {
        self.from.is_empty() && self.to.first().is_some_and(|word| word == "-mllvm")
    }

    /// Whether it has anything to do among these flags.
    pub fn would_alter(&self, flags: &[String]) -> bool {
        self.from.is_empty() || flags::parse(flags).any(|argument| argument.words == self.from)
    }

    /// Changes the flags of one unit or target. What is only added comes last, where it wins.
    pub fn apply(&self, step: &str, flags: &mut Vec<String>) {
        if !self.steps.is_empty() && !self.steps.iter().any(|name| name == step) {
            return;
        }
        let mut changed = Vec::new();
        for argument in flags::parse(flags) {
            let is_replaced = argument.words == self.from;
            changed.extend_from_slice(if is_replaced {
                &self.to
            } else {
                argument.words
            });
        }
        if self.from.is_empty() {
            changed.extend_from_slice(&self.to);
        }
        *flags = changed;
    }
}

impl fmt::Display for FlagChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (from, to) = (shell_line(&self.from), shell_line(&self.to));
        match (self.from.is_empty(), self.to.is_empty()) {
            (true, _) => f.write_str(&to)?,
            (false, true) => write!(f, "no {from}")?,
            (false, false) => write!(f, "{to} in place of {from}")?,
        }
        match &self.steps[..] {
            [] => Ok(()),
            [only] => write!(f, " for {only}"),
            several => write!(f, " for {} units and targets", several.len()),
        }
    }
}

fn is_level(words: &[String]) -> bool {
    words.first().is_some_and(|word| word.starts_with("-O"))
}

/// The words of each option, less the levels that a later one overrides.
fn in_force(flags: &[String]) -> Vec<&[String]> {
    let mut options: Vec<&[String]> = flags::parse(flags).map(|option| option.words).collect();
    let level = options.iter().copied().rfind(|words| is_level(words));
    options.retain(|words| !is_level(words) || Some(*words) == level);
    options
}

/// What an option sets, whatever the value: the same for `-DA=1` and `-DA=2`, or `-fa` and `-fno-a`.
fn topic(words: &[String]) -> String {
    if is_level(words) {
        return "-O".into();
    }
    let option = words.join(" ").replacen("--param=", "--param ", 1);
    let name = option.split('=').next().unwrap_or_default();
    name.replacen("-fno-", "-f", 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    #[test]
    fn changes_pair_options_by_what_they_set_and_lead_to_the_other_flags() {
        let mut own = words("-O0 -O2 -DA=1 -g --param x=1 -fno-b -Wall");
        let other = words("-O3 -DA=2 --param x=2 -fb -Wall -mllvm -y");
        let changes = FlagChange::between(&own, &other);
        assert_eq!(
            changes.iter().map(ToString::to_string).collect::<Vec<_>>(),
            [
                "-O3 in place of -O2",
                "-DA=2 in place of -DA=1",
                "no -g",
                "--param x=2 in place of --param x=1",
                "-fb in place of -fno-b",
                "-mllvm -y",
            ]
        );
        for change in &changes {
            change.apply("a.c", &mut own);
        }
        assert_eq!(FlagChange::between(&own, &other), []);
    }

    #[test]
    fn a_change_for_one_step_leaves_the_others() {
        let mut change = FlagChange::adding(["-g"]);
        change.steps.push("app".into());
        let mut flags = words("-O2");
        change.apply("a.c", &mut flags);
        assert_eq!(flags, ["-O2"]);
        change.apply("app", &mut flags);
        assert_eq!(flags, ["-O2", "-g"]);
    }
}
