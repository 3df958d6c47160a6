//! One command line, and the step that runs it.

use std::{sync::Arc, time::Duration};

use super::{Compiler, launch};
use crate::model::{Driver, Files, GpuVendor, Launch, Output, Role, Step};

/// One command, with what a person would type kept apart from what linkfarm adds to it.
#[derive(Clone, Debug, PartialEq)]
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
    /// How a scanned project starts this driver.
    pub launch: Option<Arc<Launch>>,
    /// Whose GPUs a program gets.
    pub gpu: Option<GpuVendor>,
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
            launch: None,
            gpu: None,
        }
    }

    pub(super) fn in_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    pub(super) fn arg(self, arg: impl Into<String>) -> Self {
        self.args([arg])
    }

    pub(super) fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.argv.extend(args.into_iter().map(Into::into));
        self
    }

    /// Adds paths so that no tool can take one for an option or a response file.
    pub(super) fn paths(mut self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        for path in paths {
            let path = path.as_ref();
            if path.starts_with(['-', '@']) {
                self.argv.push(format!("./{path}"));
            } else {
                self.argv.push(path.into());
            }
        }
        self
    }

    /// Ends the command with `-o file`, and brings the file back.
    pub(super) fn writing(self, file: &str) -> Self {
        self.arg("-o").paths([file]).bringing(file)
    }

    pub(super) fn bringing(mut self, file: impl Into<String>) -> Self {
        self.outputs.push(Output::File(file.into()));
        self
    }

    pub(super) fn bringing_all(mut self, suffix: &str) -> Self {
        self.outputs.push(Output::Suffix(suffix.into()));
        self
    }

    pub(super) fn explaining(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.evidence_flags
            .extend(flags.into_iter().map(Into::into));
        self
    }

    /// With its arguments in the words of the compiler that it starts.
    pub(super) fn spelt_by(mut self, compiler: &dyn Compiler) -> Self {
        let arguments = self.argv.split_off(self.argv.len().min(1));
        self.evidence_flags = compiler.spell(&self.evidence_flags);
        self.args(compiler.spell(&arguments))
    }

    /// Has a shell run `script`, with `zeroth` as `$0` and this command as `"$@"`.
    pub(super) fn in_shell(mut self, script: &str, zeroth: &str) -> Self {
        let shell = ["sh", "-c", script, zeroth].map(String::from);
        self.argv.splice(..0, shell);
        self.driver = None;
        self
    }

    pub fn is_explained(&self) -> bool {
        !self.evidence_flags.is_empty()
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
        let step = Step {
            argv: [&self.argv[..], &self.evidence_flags].concat(),
            env: self.env.clone(),
            inputs,
            kept: self.kept.clone(),
            runs_program: self.role == Role::Run,
            gpu: self.gpu,
            outputs: self.outputs.clone(),
            timeout,
        };
        match &self.launch {
            Some(launch) => launch::apply(launch, step),
            None => step,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_pass_for_an_option() {
        let command = Command::new(Role::Link, ["ld"])
            .paths(["-a.o", "@b.o", "c.o"])
            .writing("-x");
        assert_eq!(command.argv.join(" "), "ld ./-a.o ./@b.o c.o -o ./-x");
        assert_eq!(command.outputs, [Output::File("-x".into())]);
    }
}
