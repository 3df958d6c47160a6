//! Device code that a link has finished.
//!
//! In a code object every function is local and no call has a relocation, so this is read from the IR that
//! the link's optimiser saved.

use std::sync::LazyLock;

use regex::Regex;

use super::{commands::PRINT_REMARKS, heard, remarks};
use crate::{
    binary::{self, Module},
    facts::Evidence,
    model::{Blob, Linkage, StepResult, SymbolKind},
    toolchain::{Command, FollowUp, LinkCommand, Linked, files, output},
};

/// The end of the name of the IR that a link-time optimiser hands to the code generator.
pub const FINAL_BITCODE_SUFFIX: &str = ".precodegen.bc";

/// Whether a file that a link-time optimiser wrote is about device code. The driver adds the GPU to
/// the name. In a `link`, that may start with the output's or an input's, which says nothing.
pub fn is_for_device(name: &str, link: Option<&LinkCommand>) -> bool {
    static GPU: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(^|[.-])(amdgcn[.-]|gfx[0-9])").expect("a valid pattern"));
    let given = link
        .into_iter()
        .flat_map(|link| link.inputs.iter().chain([&link.output]));
    let added = given
        .filter_map(|given| name.strip_prefix(given.as_str()))
        .min_by_key(|added| added.len());
    GPU.is_match(added.unwrap_or(name))
}

pub fn saved_bitcode<'r>(
    result: &'r StepResult,
    link: Option<&'r LinkCommand>,
) -> impl Iterator<Item = &'r Blob> {
    files::ending_in(result, FINAL_BITCODE_SUFFIX)
        .filter(move |(name, _)| is_for_device(name, link))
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
    let Linked { link, result, .. } = linked;
    if !result.truncated {
        let messages = result.stdout.text() + result.stderr.text();
        evidence.remarks = Some(heard(remarks::from_messages(&messages)));
    }
    // The optimiser may have saved several parts.
    let saved = saved_bitcode(result, Some(link)).cloned().collect();
    output::disassemble_all(
        &link.installation,
        saved,
        evidence,
        move |parts, evidence| {
            let whole = Module::merged(parts.iter().chain(linked.finished.iter().copied()));
            let file = result.files.get(&link.output);
            if !lacks_a_part(&whole, file) {
                evidence.module = as_shipped(whole, file);
            }
        },
    )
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{model::TargetKind, toolchain::samples};

    #[test]
    fn the_names_that_a_user_chose_do_not_make_code_a_devices() {
        for output in ["app", "gfxdemo", "bench-gfx906", "lib.amdgcn.so"] {
            let mut link = samples::link(samples::clang(), TargetKind::Executable, "");
            link.output = output.into();
            link.inputs = vec!["k-gfx90a.c.o".into()];
            for (name, expected) in [
                (format!("{output}.opt.ld.yaml"), false),
                (format!("{output}.0.5.precodegen.bc"), false),
                ("k-gfx90a.c.o.5.precodegen.bc".into(), false),
                (format!("{output}.amdgcn.gfx906.img.opt.ld.yaml"), true),
                (
                    "a.out-hip-amdgcn-amd-amdhsa-gfx906.0.5.precodegen.bc".into(),
                    true,
                ),
            ] {
                assert_eq!(is_for_device(&name, Some(&link)), expected, "{name}");
            }
        }
    }
}
