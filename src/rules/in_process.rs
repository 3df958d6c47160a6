//! What the rules that judge a whole process share.

use std::collections::BTreeSet;

use super::{
    context::Context,
    wording::{blank_finding, site},
};
use crate::{
    facts::UnitFacts,
    link::loader::{Held, Image, ModuleId, Process, Relation},
    model::{
        Finding, FindingKind, Gap, Side, SymbolSite,
        text::{and_list, shortlist},
    },
};

/// One module's definition of a name.
#[derive(Clone, Copy)]
pub(super) struct ModuleDefinition<'p> {
    pub module: ModuleId,
    pub image: &'p Image<'p>,
    pub held: &'p Held<'p>,
}

impl<'p> ModuleDefinition<'p> {
    pub fn of(process: &'p Process, module: ModuleId, name: &str) -> Option<Self> {
        Some(Self {
            module,
            image: process.image(module)?,
            held: process.held(module, name)?,
        })
    }

    pub fn relation_to(self, other: Self) -> Relation {
        self.image.relation(self.held, other.image, other.held)
    }

    pub fn facts<'a>(self, cx: &Context<'a>) -> &'a UnitFacts {
        let facts = cx.observed.units[self.held.unit].on(Side::Host);
        facts.expect("an image is made of the host sides of units")
    }
}

/// A finding whose target is the program.
pub(super) fn finding_in(process: &Process, kind: FindingKind, raw: &str) -> Finding {
    Finding {
        target: Some(process.name(0).into()),
        ..blank_finding(kind, raw, Side::Host, None)
    }
}

pub(super) fn definition_site(cx: &Context, definition: ModuleDefinition) -> SymbolSite {
    let unit = &cx.observed.units[definition.held.unit].name;
    site(unit, definition.facts(cx), definition.held.name)
}

/// The units of a module that need a name from another.
pub(super) fn import_sites(
    cx: &Context,
    process: &Process,
    module: ModuleId,
    raw: &str,
) -> Vec<SymbolSite> {
    let import = process
        .image(module)
        .and_then(|image| image.imports.get(raw));
    let mut sites = Vec::new();
    for &unit in import.into_iter().flat_map(|import| &import.units) {
        let unit = &cx.observed.units[unit];
        if let Some(facts) = unit.on(Side::Host) {
            sites.push(SymbolSite {
                location: facts.first_use(raw),
                ..site(&unit.name, facts, raw)
            });
        }
    }
    sites
}

/// Where it is not known which modules make a process, or what they export.
pub(super) fn gaps(cx: &Context) -> Vec<Gap> {
    let mut gaps = Vec::new();
    let (mut has_program, mut left_over) = (false, Vec::new());
    for process in cx.processes() {
        let Some(root) = process.image(0) else {
            continue;
        };
        has_program |= root.is_program;
        if root.is_only_a_file() && !root.is_program {
            left_over.push(root.name);
        }
        if process.images().nth(1).is_some() {
            if root.is_only_a_file() {
                gaps.extend(unread_libraries(process));
            }
            gaps.extend(unread_export_lists(process));
        }
    }
    if has_program && !left_over.is_empty() {
        let why = "no program among the files was seen to load it. Name a plug-in with `--plugin`";
        gaps.push(Gap::not_tried(
            Gap::LOAD,
            and_list(shortlist(left_over, 3)),
            why,
        ));
    }
    gaps
}

fn unread_libraries(process: &Process) -> Option<Gap> {
    let modules = process.images().map(|(module, _)| module);
    let unread: BTreeSet<&str> = modules
        .flat_map(|module| process.unread_needs(module))
        .collect();
    if unread.is_empty() {
        return None;
    }
    let why = format!(
        "it also loads {}, which was not named",
        and_list(shortlist(unread, 3))
    );
    Some(Gap::not_tried(Gap::LOAD, process.name(0), why))
}

fn unread_export_lists(process: &Process) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for (module, image) in process.images() {
        let is_also_here = |held: &Held| {
            let mut others = process.images().filter(|(other, _)| *other != module);
            others.any(|(_, other)| other.globals.contains_key(held.name))
        };
        if image.has_unknown_exports && image.contested().any(is_also_here) {
            let why = "its list of dynamic symbols is not read, and another module defines some of its names";
            gaps.push(Gap::not_tried(Gap::LOAD, image.name, why));
        }
    }
    gaps
}
