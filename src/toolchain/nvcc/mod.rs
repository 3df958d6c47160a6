//! nvcc, which compiles the device side of a CUDA unit itself, and has gcc compile the host side.
//!
//! Commands are put together in gcc's words, and [`spelling`] then makes them nvcc's. So the host side is
//! asked and read as any unit of gcc's is.

mod device;
pub(super) mod device_source;
pub(super) mod link;
mod messages;
pub(super) mod remarks;
pub(super) mod spelling;
#[cfg(test)]
mod tests;
mod tuning;

use std::collections::BTreeSet;

pub use self::link::HostLink;
use super::{
    Command, Compile, Compiled, Compiler, FollowUp, FrontEnd, Headers, Installation, LinkCommand,
    Linked, Wanted,
    family::{About, DebianCompiler},
    files, flags,
    gcc::{self, Gcc},
    output,
};
use crate::{
    binary::{CudaCompiler, nvidia::original_name},
    facts::Evidence,
    model::{Definition, Family, Gap, Location, Role, Side, SourceFacts, SymbolKind},
};

pub(super) static ABOUT: About = About {
    compiler: &Nvcc,
    version_keys: ["nvcc_major", "nvcc_minor", "nvcc_build"],
    imitates: &[],
    lto_archiver: "archiver",
    wording: messages::WORDING,
    emits_llvm_bitcode: false,
    speaks_as_nvcc: true,
    tuner: &tuning::NvccTuner,
    debian: DebianCompiler {
        packages: &["g++", "nvidia-cuda-toolkit"],
        cc: "gcc",
        cxx: "g++",
        cuda: "nvcc",
    },
    name_globs: &[&["*nvcc*"]],
};

/// The host compiler that nvcc takes unasked.
const USUAL_HOST_COMPILER: &str = "g++";

/// Part of the name of each file that nvcc writes for the host compiler.
const GENERATED: [&str; 2] = [".cudafe1.", ".fatbin.c"];

pub(super) struct Nvcc;

impl Compiler for Nvcc {
    fn front_end(&self) -> &'static dyn FrontEnd {
        &Nvcc
    }

    fn driver(
        &self,
        compile: &Compile,
        side: Option<Side>,
        keep: &dyn Fn(&str) -> bool,
    ) -> Command {
        let mut compile = compile.clone();
        if side.is_some() {
            // One GPU is enough for a question, and most cannot be put for several.
            compile.gpu = gpu_of(&compile);
            compile.flags = flags::keeping(&compile.flags, |it| !flags::nvcc::names_gpus(it));
        }
        let target = target_flags(&compile.installation, &compile.gpu, &compile.flags);
        let command = compile.start(&target, keep);
        if side == Some(Side::Host) && !flags::rdc(&compile.flags) {
            // The host's turn comes only after ptxas has passed the device code.
            return command.args(["-Xptxas", "--compile-only"]);
        }
        command
    }

    fn spell(&self, words: &[String]) -> Vec<String> {
        spelling::spell(words)
    }

    fn refuses(&self, compile: &Compile) -> Option<String> {
        if compile.installation.family != Family::Gcc {
            return Some("nvcc is read only with gcc as its host compiler".into());
        }
        let flag = spelling::untranslatable(&compile.flags)?;
        Some(format!("nvcc has no option like {flag}"))
    }

    fn refuses_link(&self, link: &LinkCommand) -> Option<String> {
        let command = self.plain_link(link);
        if flags::parse(&command.argv[1..]).any(|argument| argument.is_operand()) {
            return None;
        }
        Some("nvcc can keep a linker's switch before a library only if an object comes before that library".into())
    }

    fn refuses_calls_only_on_the_host(&self) -> bool {
        true
    }

    fn explained(&self, compile: &Compile, _: &Headers) -> Command {
        gcc::commands::explain_compile(compile, compile.plain_in_gccs_words())
            .explaining(["--keep", remarks::FLAG])
            .bringing_all(device::PTX_SUFFIX)
            .spelt_by(self)
    }

    fn read<'a>(
        &self,
        compiled: Compiled<'a>,
        side: Side,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        if side == Side::Device {
            return vec![device::read(compiled, evidence)];
        }
        if compiled.failure.is_some() && compiled.refusal().is_none() {
            return vec![ask_for_host_side(compiled)];
        }
        read_host_side(compiled, evidence)
    }

    fn plain_link(&self, link: &LinkCommand) -> Command {
        let target = target_flags(&link.installation, &link.gpu, &link.flags);
        let mut command = link.as_given(target);
        let words = command.argv.split_off(1);
        command.args(link::spell_link(&words))
    }

    fn link(&self, link: &LinkCommand) -> Command {
        let mut command = Gcc.link(link);
        command.evidence_flags = self.spell(&command.evidence_flags);
        command
    }

    fn read_link<'a>(
        &self,
        linked: Linked<'a>,
        side: Side,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        if side == Side::Host {
            return Gcc.read_link(linked, side, evidence);
        }
        output::read_device_code(linked, evidence);
        Vec::new()
    }
}

impl FrontEnd for Nvcc {
    fn asks_with(&self, flag: &str) -> bool {
        Gcc.asks_with(flag)
    }

    fn flags_for_preprocessing(&self, side: Side) -> &'static [&'static str] {
        match side {
            Side::Host => &["-Xcompiler", "-U__CUDA_ARCH__"],
            Side::Device => &[],
        }
    }

    fn ask<'a>(
        &self,
        compiled: Compiled<'a>,
        side: Side,
        wanted: Wanted<'_>,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        if side == Side::Host {
            let questions = Gcc.ask(compiled, side, wanted, evidence).into_iter();
            return questions.map(|it| it.spelt_by(self)).collect();
        }
        if !evidence.outline_is_whole || !may_have_unused(compiled, wanted, &evidence.outline) {
            return Vec::new();
        }
        vec![device::ask_for_unused(compiled.compile)]
    }

    fn place<'a>(
        &self,
        compiled: Compiled<'a>,
        last_parts: &BTreeSet<&str>,
        evidence: &Evidence,
    ) -> Option<FollowUp<'a>> {
        Some(Gcc.place(compiled, last_parts, evidence)?.spelt_by(self))
    }

    /// The list is of both sides.
    fn list_reads(&self, compile: &Compile, _: Side) -> Command {
        let command = compile
            .question(Side::Device)
            .args(["-M", "-MT", "unit", "-MF", files::READS])
            .bringing(files::READS);
        let command = compile.of_source(command).in_role(Role::Compile);
        command.spelt_by(self)
    }

    fn comparable(&self, compile: &Compile) -> Option<Command> {
        Some(Gcc.comparable(compile)?.spelt_by(self))
    }
}

/// The GPU whose code is read. The unit's own flags may name it.
fn gpu_of(compile: &Compile) -> String {
    flags::nvcc::first_gpu(&compile.flags).unwrap_or_else(|| compile.gpu.clone())
}

/// The host compiler and the GPU, unless the `given` flags choose their own.
fn target_flags(installation: &Installation, gpu: &str, given: &[String]) -> Vec<String> {
    let mut target = Vec::new();
    if installation.cxx != USUAL_HOST_COMPILER
        && !flags::nvcc::has(given, &["-ccbin", "--compiler-bindir"])
    {
        target.extend(["-ccbin".into(), installation.cxx.clone()]);
    }
    if !flags::parse(given).any(|argument| flags::nvcc::names_gpus(&argument)) {
        target.push(format!("-arch={gpu}"));
    }
    target
}

/// Compiles the host side of a unit whose device code ptxas refused.
fn ask_for_host_side(compiled: Compiled<'_>) -> FollowUp<'_> {
    let compile = compiled.compile;
    let command = compile.writing_object(compile.question(Side::Host));
    let command = gcc::commands::explain_compile(compile, command).spelt_by(&Nvcc);
    FollowUp::last(Gap::SYMBOLS, command, move |result, evidence| {
        if result.succeeded() {
            let alone = Compiled {
                result,
                failure: None,
                ..compiled
            };
            // The question leaves out `-flto`, so the object is machine code and raises no other.
            read_host_side(alone, evidence);
        }
    })
}

fn read_host_side<'a>(compiled: Compiled<'a>, evidence: &mut Evidence) -> Vec<FollowUp<'a>> {
    let follow_ups = Gcc.read(compiled, Side::Host, evidence);
    evidence.module.summary.cuda_compiler = Some(CudaCompiler::Nvcc);
    forget_generated_files(&mut evidence.outline);
    follow_ups
}

/// They are gone after the compile, and would pass for the user's own.
fn forget_generated_files(outline: &mut SourceFacts) {
    let is_generated = |at: &Location| GENERATED.iter().any(|part| at.file.contains(part));
    for symbol in outline.symbols.values_mut() {
        symbol.location.take_if(|at| is_generated(at));
        for used in &mut symbol.uses {
            used.location.take_if(|(at, _)| is_generated(at));
        }
    }
}

/// Whether the host compiler lists a wanted function that nothing uses, and that the device's `outline`
/// lacks. nvcc gives the host a stand-in for every device function, so it may be one of those.
fn may_have_unused(compiled: Compiled<'_>, wanted: Wanted<'_>, outline: &SourceFacts) -> bool {
    let Some(host) = gcc::dumped_table(compiled.result) else {
        return true;
    };
    host.outline().symbols.iter().any(|(raw, symbol)| {
        symbol.kind == SymbolKind::Function
            && matches!(
                symbol.definition,
                Definition::Discardable | Definition::Internal
            )
            && !symbol.analysed
            && !outline.symbols.contains_key(&*original_name(raw))
            && (wanted.function)(raw, symbol)
    })
}
