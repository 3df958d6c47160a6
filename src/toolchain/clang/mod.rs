//! clang, which explains itself in remarks, and shows what the source defines in a second, cheap pass.
//!
//! It compiles C, C++ and OpenCL C. [`hip`] and [`cuda`] wrap it for units that have two sides.

pub(super) mod ast;
pub(super) mod commands;
pub(super) mod coverage;
pub(super) mod cuda;
mod device_link;
mod front_end;
pub(super) mod hip;
mod messages;
mod precompiled;
mod quick_compile;
pub(super) mod remarks;
#[cfg(test)]
mod tests;
pub(super) mod tuning;

use super::{
    Command, Compile, Compiled, Compiler, FollowUp, FrontEnd, Headers, LinkCommand, Linked,
    QuickCompiled, Wanted, comparable,
    family::{About, DebianCompiler},
    files,
    output::{self, Code},
};
use crate::{
    facts::{Evidence, Remark, Remarks},
    model::{Family, Language, Side, StepResult, TargetKind},
};

pub(super) static ABOUT: About = About {
    compiler: &Clang,
    version_keys: ["clang_major", "clang_minor", "clang_patchlevel"],
    imitates: &[Family::Gcc],
    lto_archiver: "llvm-ar",
    wording: messages::WORDING,
    emits_llvm_bitcode: true,
    speaks_as_nvcc: false,
    tuner: &tuning::ClangTuner,
    debian: DebianCompiler {
        packages: &["clang", "lld", "llvm"],
        cc: "clang",
        cxx: "clang++",
        cuda: "clang++",
    },
    name_globs: &[&["*clang*", "rocm*"], &["*clang*"], &["rocm*"]],
};

pub(super) struct Clang;

impl Compiler for Clang {
    fn front_end(&self) -> &'static dyn FrontEnd {
        &Clang
    }

    fn driver(&self, compile: &Compile, _: Option<Side>, keep: &dyn Fn(&str) -> bool) -> Command {
        if compile.language == Language::Cl {
            return compile.start(&commands::opencl_target(&compile.gpu), keep);
        }
        // Flags that serve the other units too must not fail this one under -Werror.
        if compile.language == Language::Asm || !compile.preprocesses() {
            return compile.start(&["-Qunused-arguments".into()], keep);
        }
        compile.start(&[], keep)
    }

    fn explained(&self, compile: &Compile, _: &Headers) -> Command {
        commands::with_record(compile, compile.plain())
    }

    fn read<'a>(
        &self,
        compiled: Compiled<'a>,
        side: Side,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        let mut follow_ups = Vec::new();
        if compiled.failure.is_none() {
            follow_ups = read_object(compiled.compile, compiled.result, evidence);
        }
        follow_ups.push(front_end::ask_for_outline(compiled, side));
        follow_ups
    }

    fn link(&self, link: &LinkCommand) -> Command {
        let mut command = link.plain();
        if link.lto {
            command = command
                .explaining(commands::RECORD_REMARKS)
                .bringing_all(remarks::RECORD_SUFFIX);
        }
        // A target may name the C or C++ driver although it holds device code.
        if link.rdc {
            command = device_link::explained(command);
        }
        command
    }

    fn read_link<'a>(
        &self,
        linked: Linked<'a>,
        side: Side,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        let Linked { link, result, .. } = linked;
        if side == Side::Device && link.kind != TargetKind::Bitcode {
            return device_link::read(linked, evidence);
        }
        evidence.remarks = recorded_by_link(link, result);
        let file = result.files.get(&link.output);
        output::read_module(&link.installation, file, Code::Own, evidence)
    }
}

impl FrontEnd for Clang {
    fn ask<'a>(
        &self,
        compiled: Compiled<'a>,
        side: Side,
        wanted: Wanted<'_>,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        front_end::ask_for_declarations(compiled, side, wanted, evidence)
    }

    fn expand(&self, compile: &Compile, side: Side) -> Option<Command> {
        let command = compile.question(side).arg("-E");
        Some(compile.of_source(command).writing(files::EXPANDED))
    }

    fn quick_compile(&self, compile: &Compile, side: Side, _: bool) -> Command {
        commands::listing_reads(commands::front_end_with_inline_bodies(compile, side), side)
    }

    fn read_quick_compile(&self, compiled: QuickCompiled<'_>, side: Side) -> Option<Evidence> {
        quick_compile::read(compiled, side)
    }

    fn list_reads(&self, compile: &Compile, side: Side) -> Command {
        commands::listing_reads(compile.preprocess(side), side)
    }

    fn comparable(&self, compile: &Compile) -> Option<Command> {
        if compile.bitcode || !compile.sides().contains(&Side::Host) {
            return None;
        }
        let describing = ["-fstandalone-debug", "-fdebug-compilation-dir=."];
        Some(comparable::command(compile, &describing))
    }

    /// clang would otherwise shorten paths by what they share with the step's folder.
    fn flags_for_another_folder(&self) -> &'static [&'static str] {
        &["-fdebug-compilation-dir=."]
    }

    fn flags_for_every_error(&self) -> &'static [&'static str] {
        &[
            "-ferror-limit=0",
            "-fno-caret-diagnostics",
            "-fno-spell-checking",
            "-fno-crash-diagnostics",
        ]
    }
}

/// What a compile's object holds, and what the record beside it says.
pub(super) fn read_object<'a>(
    compile: &'a Compile,
    result: &StepResult,
    evidence: &mut Evidence,
) -> Vec<FollowUp<'a>> {
    if let Some(record) = result.files.get(&commands::record_file(compile)) {
        evidence.remarks = Some(heard(remarks::from_record(&record.text())));
    }
    let object = result.files.get(&compile.object);
    output::read_module(&compile.installation, object, Code::Own, evidence)
}

/// The remarks about the link's own output, and not about device code in it. `None` if it left no record.
fn recorded_by_link(link: &LinkCommand, result: &StepResult) -> Option<Remarks> {
    let mut recorded: Option<Remarks> = None;
    for (name, record) in files::ending_in(result, remarks::RECORD_SUFFIX) {
        if link.kind == TargetKind::Bitcode || !device_link::is_for_device(name, Some(link)) {
            let list = &mut recorded.get_or_insert_default().list;
            list.extend(remarks::from_record(&record.text()));
        }
    }
    recorded
}

/// LLVM names every function in full and says nothing of folding, so its list is all that there is to hear.
pub(super) fn heard(list: Vec<Remark>) -> Remarks {
    Remarks {
        list,
        ..Remarks::default()
    }
}
