//! What each word means, for legends.

use super::cell_summary::{Mark, Severity};
use crate::{
    model::{Definition, Finding, FindingKind, Inlining, Linkage, Outcome},
    rules,
};

/// An outcome's word inside a matrix, where columns are narrow.
pub fn short(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Ok => "ok",
        Outcome::InliningError => "refused",
        Outcome::CompileError => "compile",
        Outcome::CompilerCrash => "crash",
        Outcome::UndefinedSymbol => "undefined",
        Outcome::DuplicateSymbol => "duplicate",
        Outcome::LinkError => "link",
        Outcome::LoadError => "load",
        Outcome::WrongResult => "wrong",
        Outcome::Timeout => "timeout",
        Outcome::Unsupported => "n/a",
        Outcome::Indeterminate => "untold",
    }
}

pub fn outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Ok => "everything built, nothing is undefined, and the program (if run) exited 0",
        Outcome::InliningError => "the compiler stopped because it could not honour always_inline",
        Outcome::CompileError => "a unit did not compile",
        Outcome::CompilerCrash => "the compiler crashed",
        Outcome::UndefinedSymbol => "a symbol is needed and nothing provides it",
        Outcome::DuplicateSymbol => "a symbol is defined more than once",
        Outcome::LinkError => "the link failed for another reason",
        Outcome::LoadError => "the program linked, and the loader refused it",
        Outcome::WrongResult => "the program ran and failed",
        Outcome::Timeout => "a step passed its time limit",
        Outcome::Unsupported => "this toolchain cannot do this cell",
        Outcome::Indeterminate => "the farm could not tell, which says nothing about the compiler",
    }
}

pub fn linkage(linkage: Linkage) -> &'static str {
    match linkage {
        Linkage::External => "a strong global definition",
        Linkage::Comdat => "a global copy that the linker merges with others",
        Linkage::Weak => "a weak definition outside any COMDAT group",
        Linkage::Internal => "a local definition under the symbol's own name",
        Linkage::LocalClone => {
            "only the optimiser's local copies (.isra, .constprop, .part) are left; not internal linkage"
        }
        Linkage::Undefined => "needed from elsewhere",
        Linkage::Discarded => {
            "defined in the source, but the output holds no copy; not internal linkage"
        }
        Linkage::Unknown => "the evidence could not be read",
    }
}

pub fn definition(definition: Definition) -> &'static str {
    match definition {
        Definition::Guaranteed => "the unit must emit it",
        Definition::Discardable => {
            "inline or an implicit instantiation: emitted only while the unit needs it"
        }
        Definition::InlineOnly => "a body for inlining that is never emitted",
        Definition::Internal => "internal linkage: it is private to the unit",
        Definition::None => "only declared",
        Definition::Unknown => "the evidence could not be read",
    }
}

pub fn inlining(inlining: Inlining) -> &'static str {
    match inlining {
        Inlining::Inlined => "the compiler says so, and no call is left",
        Inlining::Partial => "some calls were inlined and some are left",
        Inlining::NotInlined => "the calls are still there",
        Inlining::Eliminated => "the calls vanished some other way",
        Inlining::NoCalls => "nothing calls it here",
        Inlining::Unknown => "the evidence could not be read",
    }
}

/// A mark's words in plain text, and their meaning.
pub fn mark(mark: Mark) -> (&'static str, &'static str) {
    match mark {
        // Plain text has no other way to make it stand out.
        Mark::Internal => ("INTERNAL", INTERNAL),
        Mark::LocalClone => ("local clone", linkage(Linkage::LocalClone)),
        Mark::Discarded => ("discarded", linkage(Linkage::Discarded)),
        Mark::FailedInlining => (
            "failed inlining",
            "inlining was demanded, and was refused or left a call",
        ),
        Mark::Latent => ("latent", "the program works today, but it is still wrong"),
        Mark::NotChecked => ("gap", "there was no way to try one of the checks"),
        Mark::Unknown => (
            "unread",
            "a check failed to run, or a symbol's linkage or inlining could not be read",
        ),
    }
}

/// What else a table may show beside an outcome.
pub const OTHER_MARKS: [(&str, &str); 4] = [
    (
        "made local",
        "the source left it external and the output holds a local definition, as clang does with device code",
    ),
    ("no output", "the unit did not compile"),
    ("≠", "the toolchains disagree"),
    (
        "~",
        "the toolchains have the same outcome, and disagree on linkage or inlining",
    ),
];

pub const INTERNAL: &str =
    "the source gives it internal linkage, as `static` does, whether or not a copy is left";

/// The sign that says what a severity's colour says.
pub fn sign(severity: Severity) -> char {
    match severity {
        Severity::Good => '✓',
        Severity::Partial => '○',
        Severity::Warn => '▲',
        Severity::Bad => '✕',
        Severity::Unsure => '?',
        Severity::Off => '–',
    }
}

/// A finding's kind as a heading has it: `link-order (latent)`.
pub fn label(finding: &Finding) -> String {
    let latent = if finding.latent { " (latent)" } else { "" };
    format!("{}{latent}", finding.kind)
}

/// What became of a call, by its `inlined`.
pub fn fate_of_call(inlined: Option<bool>) -> &'static str {
    match inlined {
        Some(true) => "inlined",
        Some(false) => "not inlined",
        None => "fate unknown",
    }
}

pub fn finding(kind: FindingKind) -> &'static str {
    rules::rule(kind).summary
}
