//! What differs between gcc, clang and hipcc: command lines and probes. Nothing here runs them.

pub mod clang;
mod compile;
#[cfg(any(test, fuzzing))]
pub mod exercise;
pub mod flags;
pub mod gcc;
mod link;
pub mod messages;
pub mod precompiled;
pub mod probe;
#[cfg(test)]
mod properties;
mod survey;

use std::time::Duration;

pub use self::{
    compile::{Compile, files},
    link::Link,
    probe::Compiler,
};
use crate::model::{Driver, Files, Language, Output, Role, Step};

/// One command, with what a person would type kept apart from what linkfarm adds to it.
#[derive(Clone, Debug)]
pub struct Command {
    pub role: Role,
    /// Which of the toolchain's drivers `argv` starts with.
    pub driver: Option<Driver>,
    pub argv: Vec<String>,
    /// Appended to have the compiler explain itself. These change no code.
    pub evidence_flags: Vec<String>,
    pub env: Vec<(String, String)>,
    pub outputs: Vec<Output>,
    /// Precompiled headers that the evidence flags name.
    pub kept: Files,
}

impl Command {
    pub fn new(role: Role, argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            role,
            driver: None,
            argv: argv.into_iter().map(Into::into).collect(),
            evidence_flags: Vec::new(),
            env: Vec::new(),
            outputs: Vec::new(),
            kept: Files::new(),
        }
    }

    fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.argv.extend(args.into_iter().map(Into::into));
        self
    }

    /// Ends the command with `-o file`, and brings the file back.
    fn writing(self, file: &str) -> Self {
        self.args(["-o".into(), operand(file)]).bringing([file])
    }

    fn bringing(mut self, files: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.outputs
            .extend(files.into_iter().map(|file| Output::File(file.into())));
        self
    }

    fn bringing_all(mut self, suffix: &str) -> Self {
        self.outputs.push(Output::Suffix(suffix.into()));
        self
    }

    fn explaining(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.evidence_flags
            .extend(flags.into_iter().map(Into::into));
        self
    }

    pub fn unexplained(&self) -> Self {
        Self {
            evidence_flags: Vec::new(),
            env: Vec::new(),
            kept: Files::new(),
            ..self.clone()
        }
    }

    pub fn step(&self, inputs: Files, timeout: Duration) -> Step {
        Step {
            argv: [&self.argv[..], &self.evidence_flags].concat(),
            env: self.env.clone(),
            inputs,
            kept: self.kept.clone(),
            runs_program: self.role == Role::Run,
            outputs: self.outputs.clone(),
            timeout,
        }
    }
}

impl Driver {
    /// The driver that compiles a language.
    pub fn of(language: Language) -> Self {
        match language {
            Language::C | Language::Cl => Self::C,
            Language::Cxx => Self::Cxx,
            Language::Hip => Self::Hip,
        }
    }

    pub fn language(self) -> Language {
        match self {
            Self::C => Language::C,
            Self::Cxx => Language::Cxx,
            Self::Hip => Language::Hip,
        }
    }
}

/// A path that no tool can take for an option or a response file.
fn operand(path: &str) -> String {
    if path.starts_with(['-', '@']) {
        format!("./{path}")
    } else {
        path.into()
    }
}
