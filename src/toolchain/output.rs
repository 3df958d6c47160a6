//! Reads what a built file holds. Bitcode takes a further step, as only its own LLVM is sure to read it.

use std::vec;

use super::{Command, FollowUp, Installation, Linked, files};
use crate::{
    binary::{self, Content, Module, llvm::ir::Ir},
    facts::Evidence,
    model::{Blob, Files, Gap, StepResult},
};

/// Which of the code in a file is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Code {
    Own,
    /// The device code inside a host object.
    Embedded,
    /// That of a file with only one side, which may or may not be wrapped in a bundle.
    Any,
}

/// `None` if the file has no such code, or cannot be read.
pub(super) fn content(file: Option<&Blob>, code: Code) -> Option<Content> {
    let pieces = binary::pieces(file?.bytes()).ok()?;
    let piece = pieces.into_iter().find(|piece| match code {
        Code::Own => piece.gpu.is_none(),
        Code::Embedded => piece.gpu.is_some(),
        Code::Any => true,
    })?;
    Some(piece.content)
}

/// Makes the file's code the module of `evidence`, which stays as it is if the file cannot be read.
pub(super) fn read_module<'a>(
    installation: &'a Installation,
    file: Option<&Blob>,
    code: Code,
    evidence: &mut Evidence,
) -> Vec<FollowUp<'a>> {
    match content(file, code) {
        Some(Content::Machine { module, .. }) => evidence.module = module,
        Some(Content::Ir(ir)) => evidence.module = ir.module(),
        Some(Content::Bitcode(bitcode)) => {
            return disassemble(installation, bitcode, evidence, |module, evidence| {
                if let Some(module) = module {
                    evidence.module = module;
                }
                Vec::new()
            });
        }
        Some(Content::Unread(_)) | None => {}
    }
    Vec::new()
}

/// Makes the device code in a link's output the module of `evidence`, if all of it can be read.
pub(super) fn read_device_code(linked: Linked<'_>, evidence: &mut Evidence) {
    let output = linked.result.files.get(&linked.link.output);
    if let Some(module) = output.and_then(|file| binary::device_code(file.bytes())) {
        evidence.module = module;
    }
}

/// Calls `then` with the module in `bitcode`, or with `None` if this toolchain cannot read it.
pub(super) fn disassemble<'a>(
    installation: &Installation,
    bitcode: Blob,
    evidence: &mut Evidence,
    then: impl FnOnce(Option<Module>, &mut Evidence) -> Vec<FollowUp<'a>> + Send + 'a,
) -> Vec<FollowUp<'a>> {
    let Some(command) = installation.disassemble() else {
        evidence.fail(
            Gap::SYMBOLS,
            "it is bitcode, and the toolchain has no llvm-dis",
        );
        return then(None, evidence);
    };
    let unread = binary::bitcode::modules(bitcode).into_iter();
    disassemble_modules(command, unread, Vec::new(), evidence, Box::new(then))
}

type Then<'a> = Box<dyn FnOnce(Option<Module>, &mut Evidence) -> Vec<FollowUp<'a>> + Send + 'a>;

/// One file may hold several modules. `read` are those that are read so far.
fn disassemble_modules<'a>(
    command: Command,
    mut unread: vec::IntoIter<Blob>,
    mut read: Vec<Module>,
    evidence: &mut Evidence,
    then: Then<'a>,
) -> Vec<FollowUp<'a>> {
    let Some(next) = unread.next() else {
        if read.len() == 1 {
            return then(read.pop(), evidence);
        }
        return then(Some(Module::merged(&read)), evidence);
    };
    let follow_up = FollowUp::new(Gap::SYMBOLS, command.clone(), move |result, evidence| {
        let Some(ir) = written_ir(result) else {
            return then(None, evidence);
        };
        read.push(ir.module());
        disassemble_modules(command, unread, read, evidence, then)
    });
    vec![follow_up.with_own_inputs(Files::from([(files::BITCODE.into(), next)]))]
}

/// Calls `then` with the module in each of the files, unless there are none. A file that cannot be read
/// gives an unreadable module.
pub(super) fn disassemble_all<'a>(
    installation: &'a Installation,
    files: Vec<Blob>,
    evidence: &mut Evidence,
    then: impl FnOnce(Vec<Module>, &mut Evidence) + Send + 'a,
) -> Vec<FollowUp<'a>> {
    if files.is_empty() {
        return Vec::new();
    }
    disassemble_files(
        installation,
        files.into_iter(),
        Vec::new(),
        evidence,
        Box::new(then),
    )
}

type Finish<'a> = Box<dyn FnOnce(Vec<Module>, &mut Evidence) + Send + 'a>;

fn disassemble_files<'a>(
    installation: &'a Installation,
    mut unread: vec::IntoIter<Blob>,
    mut read: Vec<Module>,
    evidence: &mut Evidence,
    then: Finish<'a>,
) -> Vec<FollowUp<'a>> {
    let Some(next) = unread.next() else {
        then(read, evidence);
        return Vec::new();
    };
    disassemble(installation, next, evidence, move |module, evidence| {
        read.push(module.unwrap_or_else(Module::unreadable));
        disassemble_files(installation, unread, read, evidence, then)
    })
}

/// The IR that a step wrote, if it succeeded.
pub fn written_ir(result: &StepResult) -> Option<Ir> {
    Ir::parse(files::finished(result, files::IR)?.bytes()).ok()
}
