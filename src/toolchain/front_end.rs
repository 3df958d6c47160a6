//! The questions that a compiler answers about a unit's source, beside the compile that builds it.

use std::collections::BTreeSet;

use super::{Command, Compile, Compiled, FollowUp, compile::listing_reads};
use crate::{
    facts::Evidence,
    model::{Side, SourceSymbol, StepResult},
};

/// Compilers may share one, as clang's for C++, HIP and CUDA do. Each question starts with the unit's own
/// driver.
pub trait FrontEnd: Sync {
    /// Whether a question about the source is put with this flag of the unit. As few as possible are left
    /// out, because others may be valid only with them, as `-fwhole-program-vtables` is with `-flto`.
    fn asks_with(&self, _flag: &str) -> bool {
        true
    }

    /// What has `-E` show one side, where [`super::Compiler::driver`] does not see to that.
    fn flags_for_preprocessing(&self, _side: Side) -> &'static [&'static str] {
        &[]
    }

    /// Settles what it can of the wanted symbols that [`super::Compiler::read`] left open, and asks about the rest.
    fn ask<'a>(
        &self,
        compiled: Compiled<'a>,
        side: Side,
        wanted: Wanted<'_>,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>>;

    /// Asks where the bodies stand that only serve inlining and whose names end in one of `last_parts`,
    /// if the compile did not tell.
    fn place<'a>(
        &self,
        _compiled: Compiled<'a>,
        _last_parts: &BTreeSet<&str>,
        _evidence: &Evidence,
    ) -> Option<FollowUp<'a>> {
        None
    }

    /// Writes one side, preprocessed, to [`super::files::EXPANDED`]. `None` for a compiler that itself
    /// refuses a call to an `always_inline` function with no body, so that none has to be looked for.
    fn expand(&self, _compile: &Compile, _side: Side) -> Option<Command> {
        None
    }

    /// The cheapest command that tells what one side defines and uses. It does not tell what an optimiser
    /// leaves, and it lists what it read as [`Self::list_reads`] does. Where no command is much cheaper than
    /// a real compile, that list is all that it gives.
    ///
    /// `may_force` is false where the unit is not thought to hold an `always_inline` function.
    fn quick_compile(&self, compile: &Compile, side: Side, _may_force: bool) -> Command {
        self.list_reads(compile, side)
    }

    /// `None` if the quick compile cannot stand in for a real one.
    fn read_quick_compile(&self, _compiled: QuickCompiled<'_>, _side: Side) -> Option<Evidence> {
        None
    }

    /// Only lists in [`super::files::READS`] what one side reads.
    fn list_reads(&self, compile: &Compile, side: Side) -> Command {
        listing_reads(compile.preprocess(side))
    }

    /// Compiles the host side into [`super::comparable::OBJECT`]. `None` if the unit has nothing to compare.
    fn comparable(&self, _compile: &Compile) -> Option<Command> {
        None
    }

    /// What a unit needs to be compiled from another folder than its own, and still name its files in full.
    fn flags_for_another_folder(&self) -> &'static [&'static str] {
        &[]
    }

    /// What a unit needs to get the profile that was recorded for `object`, although it writes another.
    /// `None` where a profile does not go by the names of files. Empty where no flag can do it.
    fn flags_for_profile_of(&self, _compile: &Compile, _object: &str) -> Option<Vec<String>> {
        None
    }

    /// What spares a compile on the host lookups that change no code. The tracer stops it at each one.
    fn flags_for_fewer_lookups(&self) -> &'static [&'static str] {
        &[]
    }

    /// What has a compile tell every error, each in one line, and spend no time on advice.
    fn flags_for_every_error(&self) -> &'static [&'static str] {
        &[]
    }
}

/// What is worth a further step to know.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    /// The functions whose attributes, raw names and lines are wanted.
    pub function: &'a (dyn Fn(&str, &SourceSymbol) -> bool + Sync),
    /// The last parts of the names of variables that the unit may define without using them.
    pub variables: &'a [&'a str],
}

/// A quick compile of one side that has succeeded.
#[derive(Clone, Copy)]
pub struct QuickCompiled<'a> {
    pub compile: &'a Compile,
    pub result: &'a StepResult,
    /// Whether a file is the user's own.
    pub is_own: &'a dyn Fn(&str) -> bool,
    /// The last parts of the names that the unit's files declare `always_inline` without a body.
    pub forced_prototypes: &'a BTreeSet<&'a str>,
}
