//! At `-O0` gcc does not say where a body stands that only serves inlining. One more compile does.

use std::collections::BTreeSet;

use super::{commands, dumped_table};
use crate::{
    binary::names,
    model::{Definition, Gap, SourceFacts},
    toolchain::{Compiled, FollowUp, flags},
};

pub fn ask<'a>(
    compiled: Compiled<'_>,
    last_parts: &BTreeSet<&str>,
    outline: &SourceFacts,
) -> Option<FollowUp<'a>> {
    if compiled.failure.is_some() || flags::optimises(&compiled.compile.flags) {
        return None;
    }
    let is_open = outline.symbols.iter().any(|(raw, declared)| {
        declared.definition == Definition::InlineOnly
            && declared.location.is_none()
            && names::has_last_part_among(raw, last_parts)
    });
    if !is_open {
        return None;
    }
    let command = commands::with_inline_bodies(compiled.compile);
    Some(FollowUp::last(
        Gap::DEFINITIONS,
        command,
        |result, evidence| {
            if let Some(table) = dumped_table(result) {
                take_places(&mut evidence.outline, table.outline());
            }
        },
    ))
}

fn take_places(outline: &mut SourceFacts, optimised: SourceFacts) {
    for (raw, found) in optimised.symbols {
        if let Some(declared) = outline.symbols.get_mut(&raw) {
            declared.location = declared.location.take().or(found.location);
        }
    }
}
