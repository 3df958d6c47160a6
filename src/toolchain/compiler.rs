//! What the pipeline asks of a compiler, whatever its family.
//!
//! A compiler gives commands and reads their results. Where a result does not tell enough, the reading
//! returns a [`FollowUp`]: one more command, with what to make of its result.

use super::{Command, Compile, FollowUp, FrontEnd, LinkCommand};
use crate::{
    binary::Module,
    facts::{Evidence, Failure},
    model::{Blob, Outcome, Side, StepResult},
};

pub trait Compiler: Sync {
    fn front_end(&self) -> &'static dyn FrontEnd;

    /// The driver with those of the unit's flags that pass `keep`. With a `side`, it works on that alone.
    fn driver(&self, compile: &Compile, side: Option<Side>, keep: &dyn Fn(&str) -> bool)
    -> Command;

    /// The same arguments in the driver's own words, where those are not gcc's and clang's. What
    /// [`Self::driver`] gives has yet to go through this, once the rest of the command is added.
    fn spell(&self, words: &[String]) -> Vec<String> {
        words.to_vec()
    }

    /// Why it cannot compile the unit as its flags ask, where trying would not tell.
    fn refuses(&self, _compile: &Compile) -> Option<String> {
        None
    }

    /// The same for the link of a program or a shared library.
    fn refuses_link(&self, _link: &LinkCommand) -> Option<String> {
        None
    }

    /// Whether an error about a call that must be inlined can only be of the host side.
    fn refuses_calls_only_on_the_host(&self) -> bool {
        false
    }

    /// The flags that tell the driver which GPU to compile and link for, whatever the language.
    fn gpu_flags(&self, _gpu: &str) -> Vec<String> {
        Vec::new()
    }

    /// [`Compile::plain`], with the compiler asked to explain itself.
    fn explained(&self, compile: &Compile, headers: &Headers) -> Command;

    /// Fills in what a compile shows of one side. `evidence` comes with an unreadable module and no remarks.
    fn read<'a>(
        &self,
        compiled: Compiled<'a>,
        side: Side,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>>;

    /// Corrects what was read of each side alone, once all are read.
    fn reconcile(&self, _sides: &mut [(Side, Evidence)]) {}

    /// `None` where precompiling would not pay, or might change the evidence.
    fn precompiler(&self, _compile: &Compile) -> Option<&'static dyn Precompiler> {
        None
    }

    /// The link of a program or a shared library, as a person would type it.
    fn plain_link(&self, link: &LinkCommand) -> Command {
        link.as_given(self.gpu_flags(&link.gpu))
    }

    /// The link of a program or a shared library, with its optimiser asked to explain itself.
    fn link(&self, link: &LinkCommand) -> Command;

    /// Fills in the module that a link made for one side, and what its optimiser said. `evidence` comes
    /// with an unreadable module and no remarks.
    fn read_link<'a>(
        &self,
        linked: Linked<'a>,
        side: Side,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>>;
}

/// A real compile that has ended, well or not.
#[derive(Clone, Copy)]
pub struct Compiled<'a> {
    pub compile: &'a Compile,
    pub result: &'a StepResult,
    pub failure: Option<&'a Failure>,
    /// False if the compile was repeated without the evidence flags.
    pub was_explained: bool,
    pub headers: &'a Headers,
    /// Whether the unit's own text hints at `always_inline`. It only chooses the cheaper way to ask.
    pub may_force: bool,
    /// False where it cannot spell a C++ body that serves only inlining.
    pub may_have_inline_bodies: bool,
}

impl<'a> Compiled<'a> {
    /// How the compiler proper failed, as any question about the unit then may.
    pub fn refusal(&self) -> Option<Outcome> {
        let outcome = self.failure?.outcome;
        (!outcome.is_link_failure()).then_some(outcome)
    }

    /// What a failed compile leaves behind is no object.
    pub fn object(&self) -> Option<&'a Blob> {
        if self.failure.is_some() {
            return None;
        }
        self.result.files.get(&self.compile.object)
    }
}

/// A link that has succeeded.
#[derive(Clone, Copy)]
pub struct Linked<'a> {
    pub link: &'a LinkCommand,
    pub result: &'a StepResult,
    /// The code of the members that did not wait for this link's optimiser.
    pub finished: &'a [&'a Module],
}

/// Precompiled headers: one for each of a unit's sides, or none at all.
pub type Headers = [(Side, Blob)];

/// What a unit reads before anything of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prelude {
    /// The headers that the compiler includes unasked.
    Implicit,
    /// Those, and then [`Precompiler::runtime_header`].
    Runtime,
}

/// Makes precompiled system headers.
pub trait Precompiler: Sync {
    fn runtime_header(&self) -> &'static str;

    /// Lists in [`super::files::WORDS`] every word in the header and in all that it includes, on any side.
    fn list_words(&self, compile: &Compile) -> Command;

    /// Writes [`super::files::precompiled_header`] with the unit's flags, less the macros that the header
    /// never `mentions`.
    fn precompile(
        &self,
        compile: &Compile,
        prelude: Prelude,
        side: Side,
        mentions: &dyn Fn(&str) -> bool,
    ) -> Command;
}
