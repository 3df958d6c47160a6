//! The device side of a unit: its PTX, its remarks, and what its source defines.

use super::{Nvcc, device_source::DeviceSource, gpu_of, remarks};
use crate::{
    binary::CudaCompiler,
    facts::{Evidence, Remarks},
    model::{Blob, Gap, Side, SourceFacts, StepResult},
    toolchain::{Command, Compile, Compiled, FollowUp, cuda, files, flags},
};

pub const PTX_SUFFIX: &str = ".ptx";

const LOWERED: &str = ".linkfarm.gpu";
/// A step that names its files in this way runs in its own folder, also in a scan.
const LOWERED_SUFFIX: &str = ".gpu";

/// A header that has the front end keep the device functions that nothing uses.
const KEEPING: &str = ".linkfarm.keep.h";
const KEEPING_TEXT: &str =
    "#undef __device__\n#define __device__ __location__(device) __attribute__((used))";

pub fn read<'a>(compiled: Compiled<'a>, evidence: &mut Evidence) -> FollowUp<'a> {
    let Compiled {
        compile, result, ..
    } = compiled;
    evidence.optimised = is_optimised(&compile.flags);
    let ptx = kept_ptx(compile, result);
    if let Some(module) = ptx.and_then(|ptx| cuda::module_of(ptx, CudaCompiler::Nvcc)) {
        evidence.module = module;
    }
    if compiled.was_explained && !result.truncated {
        evidence.remarks = Some(Remarks {
            list: remarks::parse(&result.stderr.text(), evidence.optimised),
            ..Remarks::default()
        });
    }
    FollowUp::last(Gap::DEFINITIONS, lowering(compile), read_source)
}

/// The level is only the host compiler's.
fn is_optimised(flags: &[String]) -> bool {
    !flags::nvcc::has(flags, &["-G", "--device-debug"])
        || flags::nvcc::has(flags, &["-dopt", "--dopt"])
}

/// The file is named after the source, and with several GPUs after each of those too.
fn kept_ptx<'r>(compile: &Compile, result: &'r StepResult) -> Option<&'r Blob> {
    let stem = files::stem(&compile.source);
    let of_several = format!("{stem}.compute_");
    let of_first = format!("{stem}.{}", gpu_of(compile).replace("sm_", "compute_"));
    for stem in [&of_first, stem] {
        if let Some(ptx) = result.files.get(&format!("{stem}{PTX_SUFFIX}")) {
            return Some(ptx);
        }
    }
    let mut all = files::ending_in(result, PTX_SUFFIX);
    Some(all.find(|(name, _)| name.starts_with(&of_several))?.1)
}

/// Without rdc the front end calls everything `static`. So this turns it on, and hides that from the source.
fn lowering(compile: &Compile) -> Command {
    let mut command = compile.question(Side::Device).arg("-rdc=true");
    if !flags::rdc(&compile.flags) {
        command = command.args(["-Xcompiler", "-U__CUDACC_RDC__"]);
    }
    // It writes either all three files or none.
    let outputs = [
        "--gen_device_file_name",
        LOWERED,
        "--gen_c_file_name",
        ".linkfarm.gpu.c",
        "--stub_file_name",
        ".linkfarm.gpu.stub",
    ];
    let command = command.args(["-ptx", "-Xcicc", &outputs.join(",")]);
    let command = compile.of_source(command.args(["-o", "/dev/null"]));
    command.bringing_all(LOWERED_SUFFIX).spelt_by(&Nvcc)
}

fn lowered(result: &StepResult) -> Option<DeviceSource> {
    Some(DeviceSource::parse(
        &files::finished(result, LOWERED)?.text(),
    ))
}

fn read_source(result: &StepResult, evidence: &mut Evidence) {
    let Some(mut source) = lowered(result) else {
        return;
    };
    if let Some(heard) = &mut evidence.remarks {
        remarks::explain(&mut heard.list, &source);
        remarks::place_calls(&mut source.outline, &heard.list);
    }
    evidence.outline = source.outline;
    evidence.outline_is_whole = true;
}

/// Asks for the inline and static functions that nothing uses.
pub fn ask_for_unused<'a>(compile: &Compile) -> FollowUp<'a> {
    // Keeping every member of a class template can be an error that the unit itself does not have.
    let script = format!(r#"printf '%s\n' "$0" >{KEEPING} && "$@" || rm -f {LOWERED}"#);
    let command = lowering(compile).args(["-include", KEEPING]);
    FollowUp::last(
        Gap::DEFINITIONS,
        command.in_shell(&script, KEEPING_TEXT),
        read_unused,
    )
}

fn read_unused(result: &StepResult, evidence: &mut Evidence) {
    const NOT_SHOWN: &str =
        "nvcc does not show the inline and static device functions that this unit never uses";
    match lowered(result) {
        Some(kept) => add_unused(&mut evidence.outline, kept.outline),
        None => evidence.skip(Gap::DEFINITIONS, NOT_SHOWN),
    }
}

fn add_unused(outline: &mut SourceFacts, kept: SourceFacts) {
    for (raw, mut symbol) in kept.symbols {
        if symbol.definition.is_defined() {
            symbol.analysed = false;
            symbol.uses.clear();
            outline.symbols.entry(raw).or_insert(symbol);
        }
    }
}
