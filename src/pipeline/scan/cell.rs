//! One toolchain's scan as a cell.

use std::collections::{BTreeMap, BTreeSet};

use super::{Judgement, Keys, ToolchainScan, toolchain_scan::UnitFailure};
use crate::{
    binary::names,
    model::{
        Cell, CellId, Finding, FindingKind, Gap, Outcome, Pattern, Role, Side, Status, StepLog,
        SymbolRecord, UnitId, text::and_list,
    },
    pipeline::{CellResult, session::shortened},
};

/// One broken header fails every unit, and a few of them tell it.
const LOGGED_UNITS: usize = 5;

/// The cell has the records of its findings' symbols, and of the watched ones in the units that had a real
/// compile. It has no verdict yet.
pub fn of_judged(
    scan: &ToolchainScan,
    id: &CellId,
    watch: &[Pattern],
    judgement: Judgement,
) -> CellResult {
    let Judgement {
        mut findings,
        mut gaps,
    } = judgement;
    let failures = failures(scan);
    let log = log(scan, id, &failures);
    let is_observed = |(_, failure): &&(UnitId, &UnitFailure)| is_fault_of_unit(failure);
    let broken = failures.iter().find(is_observed);
    if let Some((_, failure)) = failures.first()
        && broken.is_none()
        && failures.len() == scan.units.len()
    {
        let reason = format!("no unit could be read: {}", failure.reason);
        let cell = Cell::bare(id.clone(), Outcome::Indeterminate, Some(reason));
        return CellResult { cell, log };
    }

    findings.sort_by_key(|finding| finding.latent);
    gaps.extend(gap_of_refused_flags(scan, id));
    let mut cell = Cell::bare(id.clone(), Outcome::Ok, None);
    if let Some((unit, failure)) = broken {
        cell.outcome = failure.outcome;
        cell.reason = Some(failure.reason.clone());
        cell.failed_at = Some(scan.name_of(*unit).into());
    } else if let Some((finding, outcome)) = findings
        .iter()
        .find_map(|it| Some((it, outcome_of(scan, it)?)))
    {
        cell.outcome = outcome;
        cell.reason = Some(reason_of_link(finding, outcome));
        cell.failed_at.clone_from(&finding.target);
    }
    cell.symbols = records(scan, &findings, watch);
    cell.findings = findings;
    cell.gaps = gaps;
    CellResult { cell, log }
}

fn failures(scan: &ToolchainScan) -> Vec<(UnitId, &UnitFailure)> {
    let units = scan.units.iter();
    units
        .filter_map(|(id, unit)| Some((*id, unit.failure.as_ref()?)))
        .collect()
}

/// A header that is not there may be one that the build generates. The unit is then only a gap.
fn is_fault_of_unit(failure: &UnitFailure) -> bool {
    let lacks_a_file = ["No such file or directory", "file not found"]
        .iter()
        .any(|words| failure.reason.contains(words));
    failure.outcome.is_failure() && !lacks_a_file
}

/// Nothing is linked, so a finding that stops a link or a load stands for its failure.
fn outcome_of(scan: &ToolchainScan, finding: &Finding) -> Option<Outcome> {
    use FindingKind as Kind;
    if finding.latent {
        return None;
    }
    match finding.kind {
        // One that names its users is of two archives, and the linker takes either in silence.
        Kind::DuplicateDefinition if finding.needed_by.is_empty() => Some(Outcome::DuplicateSymbol),
        Kind::HiddenSymbol if is_needed_by_a_plugin(scan, finding) => Some(Outcome::LoadError),
        Kind::NonPic => Some(Outcome::LinkError),
        Kind::DiscardableDefinition
        | Kind::InlineWithoutDefinition
        | Kind::InternalDefinition
        | Kind::ManglingMismatch
        | Kind::MissingOverload
        | Kind::HiddenSymbol
        | Kind::NeedsRdc
        | Kind::LinkOrder
        | Kind::LtoMismatch
        | Kind::MissingLibrary
        | Kind::MissingVtable
        | Kind::MissingInstantiation
        | Kind::NoDefinition => Some(Outcome::UndefinedSymbol),
        _ => None,
    }
}

fn is_needed_by_a_plugin(scan: &ToolchainScan, finding: &Finding) -> bool {
    let request = &scan.context().request;
    let plugins = request.selection.plugins.iter();
    let mut units = plugins.flat_map(|plugin| &request.build.targets[plugin.link].units);
    units.any(|id| {
        finding
            .needed_by
            .iter()
            .any(|site| scan.id_of(&site.unit) == Some(*id))
    })
}

fn reason_of_link(finding: &Finding, outcome: Outcome) -> String {
    let name = &finding.display;
    match outcome {
        Outcome::DuplicateSymbol => format!("a link would find {name} defined twice"),
        Outcome::LoadError => format!("the loader would not find {name}"),
        Outcome::LinkError => format!("a link would refuse a reference to {name}"),
        _ => format!("a link would leave {name} undefined"),
    }
}

fn gap_of_refused_flags(scan: &ToolchainScan, id: &CellId) -> Option<Gap> {
    let refused = scan.refused_flags();
    if refused.is_empty() {
        return None;
    }
    let flags = and_list(refused);
    let why = format!("the compiler refuses {flags}, so the units were compiled without");
    Some(Gap::not_tried(Gap::COMPILE, &id.case, why))
}

/// The commands of the units that failed. Those of the others would make a run as large as the build.
fn log(scan: &ToolchainScan, id: &CellId, failures: &[(UnitId, &UnitFailure)]) -> Vec<StepLog> {
    let mut failures = failures.to_vec();
    failures.retain(|(_, failure)| !failure.output.is_empty());
    failures.sort_by_key(|(_, failure)| !is_fault_of_unit(failure));
    let mut log = Vec::new();
    for (unit, failure) in failures.into_iter().take(LOGGED_UNITS) {
        let unit = &scan.context().request.build.units[unit];
        let mut argv = vec![unit.tool.program.clone()];
        argv.extend(unit.flags.iter().flat_map(|flag| flag.0.clone()));
        argv.extend(["-c".into(), unit.source.clone()]);
        log.push(StepLog {
            role: Role::Compile,
            subject: unit.name.clone(),
            toolchain: id.toolchain.clone(),
            driver: None,
            argv,
            evidence_flags: Vec::new(),
            callers: Vec::new(),
            env: Vec::new(),
            status: match failure.outcome {
                Outcome::Timeout => Status::TimedOut,
                _ => Status::Exit(1),
            },
            output: shortened(failure.output.clone()),
        });
    }
    log
}

fn records(scan: &ToolchainScan, findings: &[Finding], watch: &[Pattern]) -> Vec<SymbolRecord> {
    let mut records = BTreeMap::new();
    let watched = watched_records(scan, watch).into_iter();
    for record in watched.chain(records_of_findings(scan, findings)) {
        let key = (record.place.clone(), record.side, record.name.clone());
        records.insert(key, record);
    }
    records.into_values().collect()
}

fn watched_records(scan: &ToolchainScan, watch: &[Pattern]) -> Vec<SymbolRecord> {
    let mut records = Vec::new();
    if watch.is_empty() {
        return records;
    }
    for (id, _) in scan.units.iter().filter(|(_, unit)| unit.is_real) {
        let unit = scan.all_symbols(*id);
        for facts in unit.iter().flat_map(|unit| &unit.facts) {
            let watched = facts.names().filter(|raw| names::is_among(watch, raw));
            records.extend(watched.filter_map(|raw| facts.record(raw, true)));
        }
    }
    records
}

/// The records of the symbols behind the findings.
pub fn records_of_findings(scan: &ToolchainScan, findings: &[Finding]) -> Vec<SymbolRecord> {
    let mut wanted = BTreeSet::new();
    let mut definitions = BTreeMap::new();
    for finding in findings {
        let sites = finding.sites();
        wanted.extend(sites.map(|site| (&site.symbol, finding.side, &site.unit)));
        for site in &finding.defined_by {
            definitions
                .entry((&site.symbol, &site.unit))
                .or_insert(&site.location);
        }
    }
    let mut records = Vec::new();
    for (raw, side, unit) in wanted {
        let Some(mut record) = record(scan, unit, side, raw) else {
            continue;
        };
        // The finding has the line that the text gave.
        if let Some(location) = definitions.get(&(raw, unit)) {
            record.defined_at.clone_from(location);
        }
        records.push(record);
    }
    records
}

fn record(scan: &ToolchainScan, unit: &str, side: Side, raw: &str) -> Option<SymbolRecord> {
    let wanted = Keys::of(raw);
    let unit = scan.symbols(scan.id_of(unit)?, |_, keys| keys.name == wanted.name)?;
    unit.on(side)?.record(raw, true)
}
