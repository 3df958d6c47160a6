//! A program may copy a library's variable into itself. The library must then use that copy too.

use super::{RULE, VISIBLE, symbolic};
use crate::{
    binary::names,
    link::loader::{Change, Process, Reach},
    model::Finding,
    rules::{
        context::Context,
        in_process::{ModuleDefinition, definition_site, finding_in, import_sites},
    },
};

pub fn check(cx: &Context, process: &Process) -> Vec<Finding> {
    let Some(program) = process.image(0) else {
        return Vec::new();
    };
    let copied = program
        .imports
        .iter()
        .filter(|(_, import)| import.is_copied);
    let originals = copied
        .filter_map(|(name, _)| ModuleDefinition::of(process, process.binding(0, name)?, name));
    originals
        .filter_map(|original| ignored_copy(cx, process, original))
        .collect()
}

fn ignored_copy(cx: &Context, process: &Process, original: ModuleDefinition) -> Option<Finding> {
    let (held, library) = (original.held, original.image.name);
    if held.change == Change::Never || !held.is_used || names::is_of_the_implementation(held.name) {
        return None;
    }
    let (why, fix) = match held.reach {
        Reach::Symbolic => symbolic(library),
        Reach::Protected => (
            format!("it has protected visibility in {library}"),
            format!("Mark it {VISIBLE}."),
        ),
        _ => return None,
    };
    let mut finding = finding_in(process, RULE.kind, held.name);
    finding.defined_by = vec![definition_site(cx, original)];
    finding.needed_by = import_sites(cx, process, 0, held.name);
    finding.message = format!(
        "{} takes a copy of `{}` when it starts, and {library} goes on using the original, because {why}.",
        process.name(0),
        finding.display,
    );
    finding.fix = format!("{fix} Or compile the program with `-fPIC`, so that it needs no copy.");
    Some(finding)
}
