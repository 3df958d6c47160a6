//! Intel's DPC++, which is clang with SYCL, and which prints no IR.
//!
//! It wraps [`Clang`] for C and C++. With `-fsycl` a C++ unit has two sides, and its object holds the
//! device's as bitcode.

mod device_link;
pub(super) mod messages;
mod outline;
#[cfg(test)]
mod tests;
pub(super) mod tuning;

use super::{
    Command, Compile, Compiled, Compiler, FollowUp, FrontEnd, Headers, LinkCommand, Linked, Wanted,
    clang::{self, Clang, commands::PRINT_REMARKS, remarks},
    flags,
    output::{self, Code},
};
use crate::{
    facts::Evidence,
    model::{Side, TargetKind},
};

pub struct Dpcpp;

impl Compiler for Dpcpp {
    fn front_end(&self) -> &'static dyn FrontEnd {
        &Dpcpp
    }

    /// The host's pass reads a header that the device's writes, so it never runs alone.
    fn driver(
        &self,
        compile: &Compile,
        side: Option<Side>,
        keep: &dyn Fn(&str) -> bool,
    ) -> Command {
        let command = Clang.driver(compile, side, keep);
        if side == Some(Side::Device) {
            return command.arg("-fsycl-device-only");
        }
        command
    }

    /// Both passes write one record, and the host's comes last. So the device's remarks are printed.
    fn explained(&self, compile: &Compile, headers: &Headers) -> Command {
        match compile.sides() {
            [Side::Host] => Clang.explained(compile, headers),
            [Side::Device] => compile.plain().explaining(PRINT_REMARKS),
            _ => {
                let printing = PRINT_REMARKS.map(|flag| ["-Xarch_device", flag]);
                Clang
                    .explained(compile, headers)
                    .explaining(printing.concat())
            }
        }
    }

    fn read<'a>(
        &self,
        compiled: Compiled<'a>,
        side: Side,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        let mut follow_ups = match (compiled.failure, side) {
            (Some(_), _) => Vec::new(),
            (None, Side::Host) => clang::read_object(compiled.compile, compiled.result, evidence),
            (None, Side::Device) => read_device_side(compiled, evidence),
        };
        follow_ups.push(outline::ask(compiled.compile, side));
        follow_ups
    }

    fn reconcile(&self, sides: &mut [(Side, Evidence)]) {
        if let [(Side::Host, host), (Side::Device, device)] = sides {
            outline::drop_what_is_only_for_the_host(&host.outline, &mut device.outline);
        }
    }

    fn link(&self, link: &LinkCommand) -> Command {
        let command = Clang.link(link);
        if link.kind != TargetKind::Bitcode && flags::sycl(&link.flags) {
            return device_link::explained(link, command);
        }
        command
    }

    fn read_link<'a>(
        &self,
        linked: Linked<'a>,
        side: Side,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        match side {
            Side::Host => Clang.read_link(linked, side, evidence),
            Side::Device => device_link::read(linked, evidence),
        }
    }
}

/// It is clang's, but with no IR to print it has no quick compile.
impl FrontEnd for Dpcpp {
    fn ask<'a>(
        &self,
        compiled: Compiled<'a>,
        side: Side,
        wanted: Wanted<'_>,
        evidence: &mut Evidence,
    ) -> Vec<FollowUp<'a>> {
        Clang.ask(compiled, side, wanted, evidence)
    }

    fn expand(&self, compile: &Compile, side: Side) -> Option<Command> {
        Clang.expand(compile, side)
    }

    fn comparable(&self, compile: &Compile) -> Option<Command> {
        Clang.comparable(compile)
    }

    fn flags_for_another_folder(&self) -> &'static [&'static str] {
        Clang.flags_for_another_folder()
    }

    fn flags_for_every_error(&self) -> &'static [&'static str] {
        Clang.flags_for_every_error()
    }
}

fn read_device_side<'a>(compiled: Compiled<'a>, evidence: &mut Evidence) -> Vec<FollowUp<'a>> {
    let Compiled {
        compile, result, ..
    } = compiled;
    if compiled.was_explained && !result.truncated {
        let printed = remarks::from_messages(&result.stderr.text());
        evidence.remarks = Some(clang::heard(printed));
    }
    let code = code_of(compile, Side::Device);
    output::read_module(&compile.installation, compiled.object(), code, evidence)
}

/// Where a side's code is in what the compile writes.
fn code_of(compile: &Compile, side: Side) -> Code {
    match (side, compile.sides()) {
        (Side::Host, _) => Code::Own,
        (Side::Device, [Side::Device]) => Code::Any,
        (Side::Device, _) => Code::Embedded,
    }
}
