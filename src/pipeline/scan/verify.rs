//! Holds what the rules found against what the scan has not yet read, or could not read.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{
    Request, ToolchainScan, companions,
    locate::{is_defined_in, word},
    unforeseen::Unforeseen,
    unit::Depth,
};
use crate::{
    binary::names,
    facts::{Observation, UnitFacts},
    model::{Definition, Finding, Gap, Side, SymbolKind, SymbolSite, UnitId, text::count},
    rules,
};

/// Drops the findings outside the selection, and gives the units to read before the rest can be told.
pub fn units_to_read(
    scan: &ToolchainScan,
    observed: &Observation,
    findings: &mut Vec<Finding>,
) -> BTreeMap<UnitId, Depth> {
    findings.retain(|finding| is_selected(scan, finding));
    let unread = unread_units_with_a_say(scan, findings);
    if !unread.is_empty() {
        return unread;
    }
    // A definition that turns out to be a system header's ends its finding, and spares the other compiles.
    let placing = units_to_place_definitions(scan, observed, findings);
    if !placing.is_empty() {
        return placing;
    }

    let mut to_read = units_with_unnamed_definitions(scan, observed);
    let mut suspects = Unforeseen::new(scan.context(), observed).suspects();
    suspects.retain(|unit| scan.units.get(unit).is_some_and(|unit| !unit.is_real));
    suspects.extend(units_that_may_define_in_assembly(scan, findings));
    for finding in findings.iter() {
        for site in finding.sites() {
            suspects.extend(unit_that_needs_a_real_compile(
                scan,
                observed,
                site,
                finding.side,
            ));
        }
    }
    for unit in suspects {
        to_read.entry(unit).or_insert(Depth::REAL);
    }
    to_read
}

/// A quick compile runs no assembler, so it shows nothing of what assembly text defines.
fn units_that_may_define_in_assembly(scan: &ToolchainScan, findings: &[Finding]) -> Vec<UnitId> {
    let lacks_any_definition =
        |finding: &Finding| claims_absence(finding) && finding.defined_by.is_empty();
    if !findings.iter().any(lacks_any_definition) {
        return Vec::new();
    }
    let mut has_assembly = HashMap::new();
    let mut units = Vec::new();
    for (&id, unit) in &scan.units {
        let mut own = unit.files.iter().filter(|file| file.is_own);
        let mentions_it = own.any(|file| {
            *has_assembly
                .entry(&file.path)
                .or_insert_with(|| file.may_hold_assembly())
        });
        if mentions_it && !unit.is_real {
            units.push(id);
        }
    }
    units
}

fn is_selected(scan: &ToolchainScan, finding: &Finding) -> bool {
    let selected = &scan.context().request.selection.units;
    let mut units = finding.sites().filter_map(|site| scan.id_of(&site.unit));
    // A link may lack what only a start-up file or a library from outside needs.
    finding.sites().next().is_none() || units.any(|unit| selected.contains(&unit))
}

fn claims_absence(finding: &Finding) -> bool {
    rules::rule(finding.kind).claims_absence()
}

/// The units outside the selection whose source mentions a finding's name, or includes other sources.
fn unread_units_with_a_say(scan: &ToolchainScan, findings: &[Finding]) -> BTreeMap<UnitId, Depth> {
    let claims = findings.iter().filter(|finding| claims_absence(finding));
    let words: BTreeSet<&str> = claims.map(|finding| word(&finding.source_name)).collect();
    let context = scan.context();
    let mut to_read = BTreeMap::new();
    for id in unread_units_that_count(scan, findings) {
        let source = &context.request.build.units[id].source;
        if context.tree.may_define(source, &words) {
            to_read.insert(id, Depth::Quick);
        }
    }
    to_read
}

/// A unit that shares no program with the selected targets refutes nothing. It only tells where a name
/// is defined, if no other unit does.
fn unread_units_that_count(scan: &ToolchainScan, findings: &[Finding]) -> BTreeSet<UnitId> {
    let claims = findings.iter().filter(|finding| claims_absence(finding));
    let claims: Vec<&Finding> = claims.collect();
    if claims.is_empty() {
        return BTreeSet::new();
    }
    let Request {
        build, selection, ..
    } = &scan.context().request;
    let has_a_definer = |finding: &&Finding| {
        let mut sites = finding.defined_by.iter();
        sites.any(|site| site.symbol == finding.symbol)
    };
    let mut units: BTreeSet<UnitId> = (0..build.units.len()).collect();
    if !build.targets.is_empty() && claims.iter().all(has_a_definer) {
        let companions = companions::of_targets(build);
        let within_reach = |id: &usize| build.targets[*id].units.iter().chain(&companions[*id]);
        units = selection
            .targets
            .iter()
            .flat_map(within_reach)
            .copied()
            .collect();
    }
    units.retain(|id| !scan.units.contains_key(id));
    units
}

/// What units that were not read leave open about the findings. One that a failed unit seems to
/// refute becomes a gap.
pub fn doubts(scan: &ToolchainScan, findings: &mut Vec<Finding>) -> Vec<Gap> {
    let mut gaps = Vec::new();
    findings.retain(|finding| {
        let Some(unit) = failed_unit_that_seems_to_define(scan, finding) else {
            return true;
        };
        let why = format!(
            "it did not compile and seems to define `{}`. If it does not, this is a finding of {}: {}",
            finding.display, finding.kind, finding.message
        );
        gaps.push(Gap::failed(Gap::DEFINITIONS, unit, why));
        false
    });
    let unread = unread_units_that_count(scan, findings).len();
    if unread > 0 {
        let why = "their own text does not mention what a finding calls missing, so they were not \
            compiled. A header or a macro could still define it there";
        let place = format!("{} outside the selection", count(unread, "unit"));
        gaps.push(Gap::not_tried(Gap::DEFINITIONS, place, why));
    }
    gaps
}

fn failed_unit_that_seems_to_define<'a>(
    scan: &'a ToolchainScan,
    finding: &Finding,
) -> Option<&'a str> {
    if !claims_absence(finding) {
        return None;
    }
    let context = scan.context();
    let failed = scan.units.iter().filter(|(_, unit)| unit.failure.is_some());
    let mut failed = failed.map(|(id, _)| &context.request.build.units[*id]);
    let unit = failed.find(|unit| {
        let is_a_party = finding.defined_by.iter().any(|site| site.unit == unit.name);
        !is_a_party
            && is_defined_in(
                context,
                &[context.tree.see(&unit.source)],
                &finding.source_name,
            )
    })?;
    Some(&unit.name)
}

/// For each finding about an inline function that no compiler has placed, one unit that can tell.
fn units_to_place_definitions(
    scan: &ToolchainScan,
    observed: &Observation,
    findings: &[Finding],
) -> BTreeMap<UnitId, Depth> {
    let mut to_read = BTreeMap::new();
    for finding in findings {
        if finding
            .defined_by
            .iter()
            .any(|site| site.location.is_some())
        {
            continue;
        }
        let mut sites = finding.defined_by.iter();
        let unit = sites.find_map(|site| {
            let unit = scan.id_of(&site.unit)?;
            let facts = observed.units[unit].on(finding.side)?;
            is_inline_function(facts, &site.symbol).then_some(unit)
        });
        if let Some(unit) = unit {
            ask(scan, &mut to_read, unit, &finding.source_name);
        }
    }
    to_read
}

fn is_inline_function(facts: &UnitFacts, raw: &str) -> bool {
    facts.kind(raw) == SymbolKind::Function
        && matches!(
            facts.definition(raw),
            Definition::Discardable | Definition::InlineOnly
        )
}

/// Has a unit read once more with a question about a name, unless it was asked that before.
fn ask(scan: &ToolchainScan, to_read: &mut BTreeMap<UnitId, Depth>, unit: UnitId, name: &str) {
    let mut asked = match to_read.get(&unit).unwrap_or(&scan.units[&unit].depth) {
        Depth::Quick => BTreeSet::new(),
        Depth::Real(asked) => asked.clone(),
    };
    if asked.insert(names::last_part(name).into()) {
        to_read.insert(unit, Depth::Real(asked));
    }
}

/// The site's unit, if it was only compiled quickly and an optimiser could change its part.
fn unit_that_needs_a_real_compile(
    scan: &ToolchainScan,
    observed: &Observation,
    site: &SymbolSite,
    side: Side,
) -> Option<UnitId> {
    let unit = scan.id_of(&site.unit)?;
    if scan.units.get(&unit)?.is_real {
        return None;
    }
    // What nothing uses is gone at every level.
    let facts = observed.units[unit].on(side);
    if facts
        .is_some_and(|facts| facts.declared(&site.symbol).is_some() && !facts.is_used(&site.symbol))
    {
        return None;
    }
    Some(unit)
}

/// gcc gives no raw name to a definition that its unit does not use. This asks for those that could be
/// what another unit lacks.
fn units_with_unnamed_definitions(
    scan: &ToolchainScan,
    observed: &Observation,
) -> BTreeMap<UnitId, Depth> {
    let units = observed.units.iter().enumerate();
    let hosts: Vec<_> = units
        .filter_map(|(id, unit)| Some((id, unit.on(Side::Host)?)))
        .collect();
    let unnamed = unnamed_definitions(&hosts);
    let mut to_read = BTreeMap::new();
    if unnamed.is_empty() {
        return to_read;
    }
    for name in names_that_no_unit_holds(&hosts) {
        for &unit in unnamed.get(name.as_str()).into_iter().flatten() {
            ask(scan, &mut to_read, unit, &name);
        }
    }
    to_read
}

/// By source name, the units that have an inline definition with no raw name.
fn unnamed_definitions<'a>(hosts: &[(UnitId, &'a UnitFacts)]) -> HashMap<&'a str, Vec<UnitId>> {
    let mut unnamed: HashMap<&str, Vec<UnitId>> = HashMap::new();
    for (unit, facts) in hosts {
        for (name, declared) in &facts.evidence.outline.symbols {
            if !declared.named && declared.definition == Definition::Discardable {
                unnamed.entry(name).or_default().push(*unit);
            }
        }
    }
    unnamed
}

/// The source names of what some unit needs and no unit's output holds.
fn names_that_no_unit_holds(hosts: &[(UnitId, &UnitFacts)]) -> BTreeSet<String> {
    let symbols = hosts
        .iter()
        .flat_map(|(_, facts)| &facts.evidence.module.symbols);
    let held: HashSet<&String> = symbols
        .filter(|(_, symbol)| symbol.linkage.is_global())
        .map(|(raw, _)| raw)
        .collect();
    let mut lacking = BTreeSet::new();
    for (_, facts) in hosts {
        for (raw, _) in facts
            .evidence
            .module
            .needed()
            .filter(|(raw, _)| !held.contains(raw))
        {
            let name = names::source_name(raw);
            // A definition that the needing unit sees as well is another overload.
            if facts.declared(&name).is_none_or(|declared| declared.named) {
                lacking.insert(name);
            }
        }
    }
    lacking
}
