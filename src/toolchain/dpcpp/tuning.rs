//! DPC++ has the options of LLVM's inliner. Only its device code can be shown as IR.

use super::device_link;
use crate::{
    model::{CallSite, Form, Role, Side},
    toolchain::{
        Command, Compile, LinkCommand,
        clang::tuning::{self, ClangTuner},
        files,
        listing::Shown,
        llvm_tools,
        tuning::{FlagChange, Maker, OptimiserOptions, Threshold, Tuner},
    },
};

pub struct DpcppTuner;

impl Tuner for DpcppTuner {
    fn counting_in_full(&self, maker: Maker<'_>, side: Side) -> Option<FlagChange> {
        if is_device_link(maker, side) {
            return None;
        }
        ClangTuner.counting_in_full(maker, side)
    }

    fn thresholds(
        &self,
        maker: Maker<'_>,
        side: Side,
        options: &OptimiserOptions,
        site: &CallSite,
    ) -> Vec<Threshold> {
        if is_device_link(maker, side) {
            return Vec::new();
        }
        ClangTuner.thresholds(maker, side, options, site)
    }

    fn show(&self, maker: Maker<'_>, side: Side, form: Form) -> Option<Shown> {
        let commands = match (maker, side, form) {
            (Maker::Compile(compile), Side::Host, Form::Asm) if compile.is_sycl() => {
                return machine_code(compile);
            }
            (_, Side::Host, Form::Asm) => return ClangTuner.show(maker, side, form),
            (Maker::Compile(compile), Side::Device, Form::Ir) => print_unit(compile),
            (Maker::Link(link), Side::Device, Form::Ir) => print_images(link),
            (_, Side::Host, Form::Ir) | (_, Side::Device, Form::Asm) => return None,
        };
        Some(Shown::printed(commands, tuning::ir))
    }
}

/// It runs no inliner.
fn is_device_link(maker: Maker<'_>, side: Side) -> bool {
    side == Side::Device && matches!(maker, Maker::Link(_))
}

/// With `-S`, the device's bitcode would stand in the midst of the host's assembly.
fn machine_code(compile: &Compile) -> Option<Shown> {
    if compile.defers(Side::Host) {
        return None;
    }
    Some(Shown::machine_code(vec![compile.plain()], &compile.object))
}

fn print_unit(compile: &Compile) -> Vec<Command> {
    let driver = compile.with_all_flags(Some(Side::Device));
    let bitcode = compile.of_source(driver.args(["-w", "-c"]));
    let disassembler = llvm_tools::any_disassembler(&compile.installation);
    let print = Command::new(Role::Evidence, disassembler).arg(files::BITCODE);
    vec![
        bitcode.writing(files::BITCODE),
        print.writing(files::LISTING),
    ]
}

fn print_images(link: &LinkCommand) -> Vec<Command> {
    let script = format!(
        r#"for image in ./*-sycl-*_[0-9]*.bc; do "$@" "$image" -o - || exit; done >{}"#,
        files::LISTING
    );
    let print = Command::new(Role::Evidence, ["sh", "-c", &script, "sh"])
        .args(llvm_tools::any_disassembler(&link.installation))
        .bringing(files::LISTING);
    vec![device_link::explained(link, link.plain()), print]
}
