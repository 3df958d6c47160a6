//! What the text of a project adds where its compiler placed nothing.

use std::{collections::HashMap, sync::Arc};

use super::{ScanContext, ToolchainScan};
use crate::{
    binary::names,
    facts::{Observation, SourceIndex},
    input::project::SourceFile,
    model::{Finding, Location, SymbolKind, SymbolSite},
};

/// The identifier to look for in a text.
pub fn word(source_name: &str) -> &str {
    names::identifiers(names::last_part(source_name))
        .next()
        .unwrap_or(source_name)
}

/// Whether one of the project's own files among these seems to define a name.
pub fn is_defined_in(context: &ScanContext, files: &[Arc<SourceFile>], name: &str) -> bool {
    context.tree.index(files, word(name)).defines(name)
}

/// Fills in the lines that the compiler did not give, or gave only roughly.
pub fn place_sites(scan: &ToolchainScan, observed: &Observation, finding: &mut Finding) {
    let mut placed: HashMap<String, Location> = HashMap::new();
    for site in &mut finding.defined_by {
        let facts = scan
            .id_of(&site.unit)
            .and_then(|unit| observed.units[unit].on(finding.side));
        let kind = facts
            .map(|facts| facts.kind(&site.symbol))
            .unwrap_or_default();
        site.location = definition_line(scan, site, kind, placed.get(&site.symbol));
        if let Some(location) = &site.location {
            placed.insert(site.symbol.clone(), location.clone());
        }
    }
    for site in &mut finding.needed_by {
        if site.location.is_none() {
            site.location = first_use(scan, site, &finding.source_name);
        }
    }
}

fn definition_line(
    scan: &ToolchainScan,
    site: &SymbolSite,
    kind: SymbolKind,
    in_another_unit: Option<&Location>,
) -> Option<Location> {
    let name = names::source_name(&site.symbol);
    let index = index_of_unit(scan, site, &name);
    if let Some(head) = index.head(&name, kind, site.location.clone(), None, |_| true) {
        return Some(head);
    }
    // Another unit's compiler may have told which of the overloads it is.
    let told = in_another_unit?;
    index
        .own_definitions(&name, kind, |_| true)
        .into_iter()
        .find(|line| line == told)
}

fn first_use(scan: &ToolchainScan, site: &SymbolSite, name: &str) -> Option<Location> {
    let uses = index_of_unit(scan, site, name).uses(name, |_| true);
    let in_the_unit_itself = uses.iter().find(|used| site.unit.starts_with(&used.file));
    in_the_unit_itself.or(uses.first()).cloned()
}

fn index_of_unit(scan: &ToolchainScan, site: &SymbolSite, name: &str) -> SourceIndex {
    let files = scan
        .id_of(&site.unit)
        .map(|unit| scan.files(unit))
        .unwrap_or_default();
    scan.context().tree.index(files, word(name))
}
