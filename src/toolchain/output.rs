//! Reads what a built file holds. Bitcode takes a further step, as only its own LLVM is sure to read it.

use super::{FollowUp, Installation, files};
use crate::{
    binary::{self, Content, Module, llvm::ir::Ir},
    facts::Evidence,
    model::{Blob, Files, StepResult},
};

/// Which of the code in a file is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Code {
    Own,
    /// The device code inside a host object.
    Embedded,
}

/// `None` if the file has no such code, or cannot be read.
pub(super) fn content(file: Option<&Blob>, code: Code) -> Option<Content> {
    let pieces = binary::pieces(file?.bytes()).ok()?;
    let is_embedded = code == Code::Embedded;
    let piece = pieces
        .into_iter()
        .find(|piece| piece.gpu.is_some() == is_embedded)?;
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
        None => {}
    }
    Vec::new()
}

/// Calls `then` with the module in `bitcode`, or with `None` if this toolchain cannot read it.
pub(super) fn disassemble<'a>(
    installation: &Installation,
    bitcode: Blob,
    evidence: &mut Evidence,
    then: impl FnOnce(Option<Module>, &mut Evidence) -> Vec<FollowUp<'a>> + Send + 'a,
) -> Vec<FollowUp<'a>> {
    let Some(command) = installation.disassemble() else {
        return then(None, evidence);
    };
    let follow_up = FollowUp::new(command, |result, evidence| {
        then(written_ir(result).map(|ir| ir.module()), evidence)
    });
    vec![follow_up.with_own_inputs(Files::from([(files::BITCODE.into(), bitcode)]))]
}

/// The IR that a step wrote, if it succeeded.
pub fn written_ir(result: &StepResult) -> Option<Ir> {
    Ir::parse(files::finished(result, files::IR)?.bytes()).ok()
}
