//! What a run says of one case, as text in which a change is easy to see.
//!
//! The types are taken apart field by field, so that a new field cannot be left out by accident.

use std::fmt::Display;

use itertools::Itertools;

use crate::model::{CallSite, Cell, Finding, Place, Run, SymbolRecord, SymbolSite};

pub fn of_case(run: &Run, case: &str) -> String {
    let cells = run.cells.iter().filter(|cell| cell.id.case == case);
    let cells: Vec<&Cell> = cells.collect();
    let record = &run.cases[case];
    let mut lines = record.explanation.clone();
    lines.push(format!("safe: {}", record.safe_variants.join(", ")));
    lines.extend(section("Outcomes", &cells, outcome));
    lines.extend(section("Findings", &cells, findings));
    lines.extend(section("Records", &cells, records));
    lines.iter().map(|line| line.trim_end()).join("\n")
}

/// Each distinct description once, under the names of the cells that have it.
fn section(title: &str, cells: &[&Cell], describe: fn(&Cell) -> Vec<String>) -> Vec<String> {
    let mut groups: Vec<(Vec<String>, Vec<&Cell>)> = Vec::new();
    for cell in cells {
        let description = describe(cell);
        match groups.iter_mut().find(|(known, _)| *known == description) {
            Some((_, members)) => members.push(cell),
            None => groups.push((description, vec![cell])),
        }
    }
    let mut lines = vec![String::new(), format!("# {title}")];
    for (description, members) in groups {
        if description.is_empty() {
            continue;
        }
        lines.push(String::new());
        lines.extend(cell_names(&members));
        lines.extend(description.iter().map(|line| format!("  {line}")));
    }
    lines
}

/// A line for each variant and profile, such as `inline/gcc-11,gcc-12/O2`.
fn cell_names(cells: &[&Cell]) -> Vec<String> {
    let rows = cells
        .iter()
        .map(|cell| (&cell.id.variant, &cell.id.profile));
    let mut names = Vec::new();
    for (variant, profile) in rows.unique() {
        let toolchains = cells
            .iter()
            .filter(|cell| cell.id.variant == *variant && cell.id.profile == *profile)
            .map(|cell| &cell.id.toolchain)
            .join(",");
        names.push(format!("{variant}/{toolchains}/{profile}"));
    }
    names
}

/// `label` and the value, or nothing.
fn optional(label: &str, value: &Option<impl Display>) -> String {
    match value {
        Some(value) => format!("{label}{value}"),
        None => String::new(),
    }
}

fn outcome(cell: &Cell) -> Vec<String> {
    let mut lines = vec![format!(
        "{}{} ({}){}",
        cell.outcome,
        optional(" at ", &cell.failed_at),
        cell.verdict,
        optional(": ", &cell.reason)
    )];
    lines.extend(cell.known_bug.iter().map(|bug| format!("known bug: {bug}")));
    lines.extend(cell.mismatches.iter().cloned());
    for gap in &cell.gaps {
        let failed = if gap.failed { "failed " } else { "" };
        lines.push(format!("{failed}gap: {gap}"));
    }
    lines
}

fn findings(cell: &Cell) -> Vec<String> {
    cell.findings.iter().flat_map(finding).collect()
}

fn finding(finding: &Finding) -> Vec<String> {
    let Finding {
        kind,
        symbol,
        latent,
        message,
        fix,
        source_name,
        display,
        side,
        target,
        needed_by,
        defined_by,
        mismatch,
    } = finding;
    let latent = if *latent { "latent " } else { "" };
    let names = names([symbol, source_name, display]);
    let mut lines = vec![
        format!(
            "{latent}{kind}: {names}, {side}{}",
            optional(" of ", target)
        ),
        format!("  {message}"),
        format!("  fix: {fix}"),
    ];
    for (role, sites) in [("needed by", needed_by), ("defined by", defined_by)] {
        for site in sites {
            lines.push(format!("  {role} {}", symbol_site(site)));
        }
    }
    if let Some(names) = mismatch {
        lines.push(format!("  wanted {} [{}]", names.wanted, names.wanted_part));
        lines.push(format!(
            "  defined {} [{}]",
            names.defined, names.defined_part
        ));
    }
    lines
}

/// The raw name, the source name and the demangled one. In C they are all the same.
fn names(names: [&String; 3]) -> String {
    names.into_iter().dedup().join(" = ")
}

fn symbol_site(site: &SymbolSite) -> String {
    let SymbolSite {
        unit,
        symbol,
        linkage,
        definition,
        location,
    } = site;
    let location = optional(" at ", location);
    format!("{unit}: {symbol} {linkage} {definition}{location}")
}

/// A symbol's names are given once, above its records.
fn records(cell: &Cell) -> Vec<String> {
    let mut lines = Vec::new();
    for heading in cell.symbols.iter().map(record_heading).unique() {
        lines.push(heading.clone());
        for found in &cell.symbols {
            if record_heading(found) == heading {
                lines.extend(record(found));
            }
        }
    }
    lines
}

fn record_heading(record: &SymbolRecord) -> String {
    names([&record.name, &record.source_name, &record.display])
}

fn record(record: &SymbolRecord) -> Vec<String> {
    let SymbolRecord {
        name: _,
        source_name: _,
        display: _,
        kind,
        place,
        side,
        linkage,
        definition,
        inlining,
        calls_left,
        always_inline,
        deferred,
        hidden,
        clones,
        defined_at,
        call_sites,
    } = record;
    let place = match place {
        Place::Unit(name) => name.clone(),
        Place::Target(name) => format!("target {name}"),
    };
    let mut line = format!("  {place}: {side} {kind} {linkage} {definition} {inlining}");
    line += &optional(" calls=", calls_left);
    line += match always_inline {
        Some(true) => " always_inline",
        Some(false) => "",
        None => " always_inline?",
    };
    if *deferred {
        line += " deferred";
    }
    if *hidden {
        line += " hidden";
    }
    for clone in clones {
        line += &format!(" clone={clone}");
    }
    line += &optional(" at ", defined_at);
    let mut lines = vec![line];
    lines.extend(call_sites.iter().map(call_site));
    lines
}

fn call_site(site: &CallSite) -> String {
    let CallSite {
        file,
        line,
        column,
        caller,
        inlined,
        reason,
        remark,
        cost,
        threshold,
    } = site;
    let fate = match inlined {
        Some(true) => "inlined",
        Some(false) => "kept",
        None => "unknown",
    };
    [
        format!("    {fate} {reason} in {caller}"),
        optional(" at ", file),
        optional(":", line),
        optional(":", column),
        optional(" cost=", cost),
        optional(" threshold=", threshold),
        optional(": ", remark),
    ]
    .concat()
}
