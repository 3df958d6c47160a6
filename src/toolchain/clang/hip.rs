//! HIP, which is clang run once for the device and once for the host.

use super::{
    Clang,
    commands::{self, PRINT_REMARKS},
    device_link::{self, FINAL_BITCODE_SUFFIX},
    front_end, heard, precompiled, read_object,
    remarks::{self, RECORD_SUFFIX},
};
use crate::{
    binary::Module,
    facts::{Evidence, Remarks},
    model::{Gap, Language, Side, StepResult},
    toolchain::{
        Command, Compile, Compiled, Compiler, FollowUp, FrontEnd, Headers, LinkCommand, Linked,
        Precompiler, files,
        output::{self, Code},
    },
};

pub struct Hip;

impl Compiler for Hip {
    fn front_end(&self) -> &'static dyn FrontEnd {
        &Clang
    }

    fn driver(
        &self,
        compile: &Compile,
        side: Option<Side>,
        keep: &dyn Fn(&str) -> bool,
    ) -> Command {
        let mut command = compile.start(&self.gpu_flags(&compile.gpu), keep);
        if compile.bitcode {
            command = command.arg("-fgpu-rdc");
        }
        match side {
            Some(Side::Host) => command.arg("--cuda-host-only"),
            Some(Side::Device) => command.arg("--cuda-device-only"),
            None => command,
        }
    }

    fn gpu_flags(&self, gpu: &str) -> Vec<String> {
        vec![format!("--offload-arch={gpu}")]
    }

    fn explained(&self, compile: &Compile, headers: &Headers) -> Command {
        precompiled::for_all_sides(with_remarks(compile, compile.plain()), headers)
    }

    fn read<'a>(
        &self,
        compiled: Compiled<'a>,
        side: Side,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        // A device link that fails takes the whole object with it, and says nothing against either side's code.
        let mut follow_ups = match (compiled.failure, side) {
            (Some(failure), _) if !failure.outcome.is_link_failure() => Vec::new(),
            (Some(_), Side::Host) => vec![ask_for_host_object(compiled)],
            (None, Side::Host) => read_object(compiled.compile, compiled.result, evidence),
            (_, Side::Device) => read_device_side(compiled, evidence),
        };
        follow_ups.push(front_end::ask_for_outline(compiled, side));
        follow_ups
    }

    fn precompiler(&self, compile: &Compile) -> Option<&'static dyn Precompiler> {
        if !precompiled::suits(compile) {
            return None;
        }
        Some(&precompiled::HipHeaders)
    }

    fn link(&self, link: &LinkCommand) -> Command {
        Clang.link(link)
    }

    fn read_link<'a>(
        &self,
        linked: Linked<'a>,
        side: Side,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        Clang.read_link(linked, side, evidence)
    }
}

/// The record leaves out the device pass, whose remarks can only be printed.
fn with_remarks(compile: &Compile, plain: Command) -> Command {
    if compile.bitcode {
        return plain.explaining(PRINT_REMARKS);
    }
    let mut command = commands::with_record(compile, plain);
    for flag in PRINT_REMARKS {
        command = command.explaining(["-Xarch_device", flag]);
    }
    if !has_own_device_link(compile) {
        return command;
    }
    command.env.push(("TMPDIR".into(), ".".into()));
    command
        .explaining(["-Xoffload-linker", "--save-temps"])
        .bringing_all(FINAL_BITCODE_SUFFIX)
        .bringing_all(RECORD_SUFFIX)
}

/// Whether the compile runs a link-time optimiser, which can leave the final IR behind.
pub(super) fn has_own_device_link(compile: &Compile) -> bool {
    let driver = compile.installation.hip.as_ref();
    compile.language == Language::Hip
        && compile.links_device_alone()
        && driver.is_some_and(|driver| driver.links_device_code)
}

/// Compiles the host side of a unit whose device side did not link.
pub(super) fn ask_for_host_object(compiled: Compiled<'_>) -> FollowUp<'_> {
    let compile = compiled.compile;
    let command = compile.writing_object(compile.question(Side::Host));
    let command = commands::with_record(compile, command);
    let command = precompiled::for_side(command, compiled.headers, Side::Host);
    FollowUp::new(Gap::SYMBOLS, command, move |result, evidence| {
        read_object(compile, result, evidence)
    })
}

fn read_device_side<'a>(compiled: Compiled<'a>, evidence: &mut Evidence) -> Vec<FollowUp<'a>> {
    let compile = compiled.compile;
    if compiled.was_explained && !compiled.result.truncated {
        evidence.remarks = Some(device_remarks(compile, compiled.result));
    }
    if compile.links_device_alone() {
        return read_finished_device_code(compiled, evidence);
    }
    let code = if compile.sides().contains(&Side::Host) {
        Code::Embedded
    } else {
        Code::Any
    };
    output::read_module(&compile.installation, compiled.object(), code, evidence)
}

/// What the device pass printed, and then what the unit's own device link recorded.
fn device_remarks(compile: &Compile, result: &StepResult) -> Remarks {
    let mut list = remarks::from_messages(&result.stderr.text());
    let of_host = commands::record_file(compile);
    for (name, record) in files::ending_in(result, RECORD_SUFFIX) {
        if name != of_host && device_link::is_for_device(name, None) {
            list.extend(remarks::from_record(&record.text()));
        }
    }
    heard(list)
}

/// The object holds only machine code, so this takes the IR that the compile saved, or else asks for it.
fn read_finished_device_code<'a>(
    compiled: Compiled<'a>,
    evidence: &mut Evidence,
) -> Vec<FollowUp<'a>> {
    let compile = compiled.compile;
    let keep_as_shipped = move |module: Option<Module>, evidence: &mut Evidence| {
        if let Some(module) = module {
            evidence.module = device_link::as_shipped(module, compiled.object());
        }
        Vec::new()
    };
    if let Some(saved) = device_link::saved_bitcode(compiled.result, None).next() {
        return output::disassemble(
            &compile.installation,
            saved.clone(),
            evidence,
            keep_as_shipped,
        );
    }
    let command = compile.question(Side::Device).args(["-S", "-emit-llvm"]);
    let command = compile.of_source(command).writing(files::IR);
    let command = precompiled::for_side(command, compiled.headers, Side::Device);
    vec![FollowUp::new(
        Gap::SYMBOLS,
        command,
        move |result, evidence| {
            keep_as_shipped(output::written_ir(result).map(|ir| ir.module()), evidence)
        },
    )]
}
