//! Device code that a link has finished.
//!
//! In a code object every function is local and no call has a relocation, so this is read from the IR that
//! the link's optimiser saved.

use super::{commands::PRINT_REMARKS, heard, remarks};
use crate::{
    binary::{self, Module},
    facts::Evidence,
    model::{Blob, Linkage, StepResult, SymbolKind},
    toolchain::{Command, FollowUp, Linked, files, output},
};

/// The end of the name of the IR that a link-time optimiser hands to the code generator.
pub const FINAL_BITCODE_SUFFIX: &str = ".precodegen.bc";

/// Whether a file that a link-time optimiser wrote is about device code.
pub fn is_for_device(name: &str) -> bool {
    name.contains("amdgcn") || name.contains("gfx")
}

pub fn saved_bitcode(result: &StepResult) -> impl Iterator<Item = &Blob> {
    files::ending_in(result, FINAL_BITCODE_SUFFIX)
        .filter(|(name, _)| is_for_device(name))
        .map(|(_, bitcode)| bitcode)
}

/// Device IR, less what the code generator inlined on the way into `file`.
pub fn as_shipped(mut module: Module, file: Option<&Blob>) -> Module {
    if let Some(code) = file.and_then(|file| binary::device_code(file.bytes())) {
        module.keep_what_is_in(&code);
    }
    module
}

pub fn explained(link: Command) -> Command {
    link.explaining(["-save-temps"])
        .explaining(PRINT_REMARKS)
        .bringing_all(FINAL_BITCODE_SUFFIX)
}

pub fn read<'a>(linked: Linked<'a>, evidence: &mut Evidence) -> Vec<FollowUp<'a>> {
    let result = linked.result;
    if !result.truncated {
        let messages = result.stdout.text() + result.stderr.text();
        evidence.remarks = Some(heard(remarks::from_messages(&messages)));
    }
    read_remaining_parts(linked, Vec::new(), evidence)
}

/// The optimiser may have saved several parts. `parts` are those that are read so far.
fn read_remaining_parts<'a>(
    linked: Linked<'a>,
    mut parts: Vec<Module>,
    evidence: &mut Evidence,
) -> Vec<FollowUp<'a>> {
    let Linked { link, result, .. } = linked;
    if let Some(next) = saved_bitcode(result).nth(parts.len()) {
        return output::disassemble(
            &link.installation,
            next.clone(),
            evidence,
            move |part, evidence| {
                parts.push(part.unwrap_or_else(Module::unreadable));
                read_remaining_parts(linked, parts, evidence)
            },
        );
    }
    if !parts.is_empty() {
        let whole = Module::merged(parts.iter().chain(linked.finished.iter().copied()));
        let file = result.files.get(&link.output);
        if !lacks_a_part(&whole, file) {
            evidence.module = as_shipped(whole, file);
        }
    }
    Vec::new()
}

/// Nothing tells how many parts there were, but each function and variable of the code came from one.
fn lacks_a_part(saved: &Module, file: Option<&Blob>) -> bool {
    let Some(code) = file.and_then(|file| binary::device_code(file.bytes())) else {
        return false;
    };
    let mut shipped = code
        .symbols
        .iter()
        .filter(|(_, entry)| entry.linkage.is_global());
    shipped.any(|(raw, entry)| {
        let in_saved = saved.symbols.get(raw).map(|entry| entry.linkage);
        entry.kind != SymbolKind::Unknown
            && in_saved.is_none_or(|linkage| linkage == Linkage::Undefined)
    })
}
