//! The parts from which the rules put a finding together.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::context::Context;
use crate::{
    binary::names,
    facts::UnitFacts,
    link::Definer,
    model::{
        Finding, FindingKind, Link, Linkage, Side, SymbolSite,
        text::{and_list, file_name, shortlist},
    },
};

/// A finding that still lacks its words and its sites.
pub fn blank_finding(kind: FindingKind, raw: &str, side: Side, link: Option<&Link>) -> Finding {
    Finding {
        kind,
        symbol: raw.into(),
        latent: false,
        message: String::new(),
        fix: String::new(),
        source_name: names::source_name(raw),
        display: names::display(raw),
        side,
        target: link.and_then(|link| link.name.clone()),
        needed_by: Vec::new(),
        defined_by: Vec::new(),
        mismatch: None,
    }
}

/// A symbol in one unit, placed at its definition.
pub fn site(unit: &str, facts: &UnitFacts, raw: &str) -> SymbolSite {
    SymbolSite {
        unit: unit.into(),
        symbol: raw.into(),
        linkage: facts.linkage(raw).unwrap_or(Linkage::Unknown),
        definition: facts.definition(raw),
        location: facts
            .declared(raw)
            .and_then(|declared| declared.location.clone()),
    }
}

/// The global definitions of a name in the host code of the whole program, on any link or none.
pub(super) fn holders_on_the_host(cx: &Context, raw: &str) -> Vec<SymbolSite> {
    let mut sites = Vec::new();
    for &id in cx.holders(raw) {
        let unit = &cx.observed.units[id];
        sites.extend(
            unit.on(Side::Host)
                .map(|facts| site(&unit.name, facts, raw)),
        );
    }
    sites
}

/// The sites' units in words: `a.c and b.c`.
pub fn units(sites: &[SymbolSite]) -> String {
    and_list(shortlist(distinct_units(sites), 3))
}

/// The sites' units as the subject of a sentence, with the verb in the right number: `a.c needs`.
pub fn who(sites: &[SymbolSite], singular: &str, plural: &str) -> String {
    let verb = if distinct_units(sites).len() == 1 {
        singular
    } else {
        plural
    };
    format!("{} {verb}", units(sites))
}

/// How most messages begin: ``b.c needs `f`, which a.c defines``.
pub fn needed_and_defined(finding: &Finding) -> String {
    format!(
        "{} `{}`, which {}",
        who(&finding.needed_by, "needs", "need"),
        finding.display,
        who(&finding.defined_by, "defines", "define"),
    )
}

/// As a sentence names it. A member of an archive from outside stands for its archive.
pub(super) fn name_of(cx: &Context, definer: &Definer) -> String {
    match definer {
        Definer::Unit(unit) => cx.observed.units[*unit].name.clone(),
        Definer::Library(link) => cx.observed.program.links[*link]
            .name
            .clone()
            .unwrap_or_default(),
        Definer::External(path) => {
            let end = path.find(".a(").map_or(path.len(), |at| at + ".a".len());
            file_name(&path[..end]).into()
        }
        Definer::Linker => "the linker".into(),
    }
}

/// A raw name as a message shows it.
pub fn quoted(raw: &str) -> String {
    format!("`{}`", names::display(raw))
}

/// A sentence on the names after the first, which share its cause.
pub fn and_others(names: &[String]) -> String {
    let others = names.iter().skip(1).map(|raw| quoted(raw));
    let others: Vec<String> = others.dedup().collect();
    if others.is_empty() {
        return String::new();
    }
    format!(" The same goes for {}.", and_list(shortlist(others, 3)))
}

fn distinct_units(sites: &[SymbolSite]) -> BTreeSet<&str> {
    sites.iter().map(|site| &*site.unit).collect()
}
