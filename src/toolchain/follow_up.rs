//! A further command, for when the result of a step does not tell enough.

use super::{Command, Compiler};
use crate::{
    facts::Evidence,
    model::{Files, StepResult},
};

/// One more command to run, and what to make of its result.
pub struct FollowUp<'a> {
    /// The check that has a gap if the command fails.
    pub check: &'static str,
    pub command: Command,
    /// A command that only converts a file gets that file alone, and is no part of the build's log.
    /// Any other sees the unit's files.
    pub own_inputs: Option<Files>,
    read: Reader<'a>,
}

type Reader<'a> = Box<dyn FnOnce(&StepResult, &mut Evidence) -> Vec<FollowUp<'a>> + Send + 'a>;

impl<'a> FollowUp<'a> {
    /// A question whose answer may raise more.
    pub(super) fn new(
        check: &'static str,
        command: Command,
        read: impl FnOnce(&StepResult, &mut Evidence) -> Vec<Self> + Send + 'a,
    ) -> Self {
        Self {
            check,
            command,
            own_inputs: None,
            read: Box::new(read),
        }
    }

    /// A question whose answer raises no more.
    pub(super) fn last(
        check: &'static str,
        command: Command,
        read: impl FnOnce(&StepResult, &mut Evidence) + Send + 'a,
    ) -> Self {
        Self::new(check, command, |result, evidence| {
            read(result, evidence);
            Vec::new()
        })
    }

    pub(super) fn spelt_by(self, compiler: &dyn Compiler) -> Self {
        Self {
            command: self.command.spelt_by(compiler),
            ..self
        }
    }

    pub(super) fn with_own_inputs(self, inputs: Files) -> Self {
        Self {
            own_inputs: Some(inputs),
            ..self
        }
    }

    /// What it returns is to be asked before any question that is already waiting.
    pub fn read(self, result: &StepResult, evidence: &mut Evidence) -> Vec<Self> {
        (self.read)(result, evidence)
    }
}
