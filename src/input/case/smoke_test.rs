//! An empty program, built as a failed step was but with nothing of the case in it. If that fails too,
//! the toolchain cannot do the cell, and the case is not to blame.

use crate::{
    model::{Blob, Driver, Files, Language, TargetKind},
    toolchain::{Command, Compile, Link, flags, precompiled::HEADER},
};

pub struct SmokeTest {
    pub files: Files,
    /// In order. Each takes what those before it wrote.
    pub commands: Vec<Command>,
}

impl SmokeTest {
    /// `compile` has only the toolchain's and the profile's flags.
    pub(super) fn compiling(compile: Compile, uses_hip: bool) -> Self {
        let (extension, code) = match compile.language {
            Language::C => ("c", "int main(void) { return 0; }"),
            Language::Cxx => ("cpp", "int main() { return 0; }"),
            Language::Hip => ("hip", "int main() { return 0; }"),
            Language::Cl => ("cl", "int empty(void) { return 0; }"),
        };
        let header = if compile.language == Language::Hip {
            HEADER
        } else {
            "hip/hip_runtime_api.h"
        };
        let include = if uses_hip {
            format!("#include <{header}>\n")
        } else {
            String::new()
        };
        let compile = Compile {
            source: format!("empty.{extension}"),
            object: "empty.o".into(),
            ..compile
        };
        let files = Files::from([(
            compile.source.clone(),
            Blob::new(format!("{include}{code}\n")),
        )]);
        Self {
            files,
            commands: vec![compile.plain()],
        }
    }

    /// `given` are the toolchain's and the profile's flags for the link. Of the case's, only its linker counts.
    pub(super) fn linking(link: &Link, compile_flags: Vec<String>, mut given: Vec<String>) -> Self {
        let compile = Compile {
            compiler: link.compiler.clone(),
            language: link.driver.language(),
            source: String::new(),
            object: String::new(),
            flags: compile_flags,
            gpu: link.gpu.clone(),
            bitcode: false,
        };
        let mut smoke_test = Self::compiling(compile, false);
        given.extend(flags::linker(&link.flags).map(String::from));
        given.retain(|flag| link.driver == Driver::Hip || !flags::is_for_hip(flag));
        let (output, inputs) = ("empty".into(), vec!["empty.o".into()]);
        let empty = Link {
            kind: TargetKind::Executable,
            output,
            inputs,
            flags: given,
            ..link.clone()
        };
        smoke_test.commands.push(empty.plain());
        smoke_test
    }
}
