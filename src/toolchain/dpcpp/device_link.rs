//! The device code that a link has finished. The output holds SPIR-V, so this reads the bitcode that it was
//! translated from.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::{
    binary::Module,
    facts::Evidence,
    model::{Blob, Gap, StepResult},
    toolchain::{Command, FollowUp, LinkCommand, Linked, files, flags, output},
};

const BITCODE_SUFFIX: &str = ".bc";

/// What the driver saves is named after the inputs, so two of one name would overwrite each other.
fn can_save(link: &LinkCommand) -> bool {
    link.inputs
        .iter()
        .map(|path| files::stem(path))
        .all_unique()
}

pub fn explained(link: &LinkCommand, command: Command) -> Command {
    if !can_save(link) {
        return command;
    }
    command
        .explaining(["-save-temps"])
        .bringing_all(BITCODE_SUFFIX)
}

/// The link splits its code into numbered images. These are the ones for its first target.
pub fn images(result: &StepResult) -> Vec<&Blob> {
    static IMAGE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(.*-sycl-.*?)(_esimd)?_[0-9]+\.bc$").expect("a valid pattern")
    });
    let mut first_target = None;
    let mut images = Vec::new();
    for (name, bitcode) in files::ending_in(result, BITCODE_SUFFIX) {
        let Some(target) = IMAGE.captures(name).and_then(|parts| parts.get(1)) else {
            continue;
        };
        if *first_target.get_or_insert(target.as_str()) == target.as_str() {
            images.push(bitcode);
        }
    }
    images
}

pub fn read<'a>(linked: Linked<'a>, evidence: &mut Evidence) -> Vec<FollowUp<'a>> {
    if !flags::sycl(&linked.link.flags) {
        // The driver leaves the objects' device code behind.
        evidence.module = Module::merged([]);
        return Vec::new();
    }
    if !can_save(linked.link) {
        let why = "two of its inputs have one name, so the driver cannot save its device code";
        evidence.fail(Gap::SYMBOLS, why);
        return Vec::new();
    }
    let saved = images(linked.result).into_iter().cloned().collect();
    let installation = &linked.link.installation;
    output::disassemble_all(installation, saved, evidence, |images, evidence| {
        evidence.module = Module::merged(&images);
    })
}
