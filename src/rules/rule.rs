//! What a rule is made of.

use super::{context::Context, lost::Lost, view::LinkView};
use crate::{
    facts::UnitFacts,
    model::{Finding, FindingKind, Gap, SymbolRecord},
};

pub struct Rule {
    pub kind: FindingKind,
    /// A phrase for legends, SARIF and the schemas.
    pub summary: &'static str,
    /// Its section of the manual, in Markdown: an example, why it is bad, and the cure.
    pub manual: &'static str,
    /// Why the finding is the program's fault, for a bug report. `None` if it may be the compiler's.
    pub fault_of_program: fn(&Suspect) -> Option<&'static str>,
    pub needs: &'static [Need],
    pub(super) checks: &'static [Check],
}

/// A finding of a stored cell, with what tells whose fault it is.
pub struct Suspect<'a> {
    pub finding: &'a Finding,
    pub records: &'a [SymbolRecord],
    /// How many toolchains built the cell's units.
    pub toolchains: usize,
}

/// What a rule has to see beyond the definitions of the names that some unit needs.
///
/// A scan cannot keep every symbol of every unit. It keeps and reads what the rules ask for here.
pub enum Need {
    /// The symbols that pass this test, with their calls, whether or not any unit needs them.
    Symbols(fn(&UnitFacts, &str) -> bool),
    /// The global definitions whose names end as a needed name does.
    Namesakes,
    /// The names that a unit needs, also those that no unit defines.
    UndefinedNames,
    /// The names that more than one unit defines, or a unit and a file from outside.
    RepeatedDefinitions,
    /// The rule says that no unit has a sound definition, which any unit could refute.
    EveryUnit,
    /// Any input of the link could refute the rule. Where one was not read, its finding becomes a gap.
    EveryInput,
}

/// When a rule is asked, and about what.
pub(super) enum Check {
    /// Once for the whole program.
    Program(for<'a> fn(&'a Context<'a>) -> Vec<Finding>),
    /// Once for each link, with its host side and its device side.
    Link(fn(&LinkView, &LinkView) -> Vec<Finding>),
    /// Once for the host side of each link.
    Host(fn(&LinkView) -> Vec<Finding>),
    /// Once for each side of each link.
    Side(fn(&LinkView) -> Vec<Finding>),
    /// For each name that a unit needs.
    Needed(fn(&LinkView, &str) -> Option<Finding>),
    /// For each name that gets no definition, unless an earlier rule has explained it.
    Missing(fn(&LinkView, &str) -> Option<Finding>),
    /// Once for the whole program, to tell where the rule could not look.
    Gaps(for<'a> fn(&'a Context<'a>) -> Vec<Gap>),
    /// Last of all, for each name that is defined nowhere and that no rule has spoken of on any link.
    Lost(fn(&LinkView, &Lost) -> Option<Finding>),
}

impl Rule {
    pub(super) fn needs_every_input(&self) -> bool {
        self.needs
            .iter()
            .any(|need| matches!(need, Need::EveryInput))
    }

    /// Whether a unit that was not read could refute its findings.
    pub fn claims_absence(&self) -> bool {
        self.needs
            .iter()
            .any(|need| matches!(need, Need::EveryUnit))
    }
}
