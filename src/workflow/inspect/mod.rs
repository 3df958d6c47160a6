//! The records and findings of files that are already built.

mod gate;

use std::path::PathBuf;

use rayon::prelude::*;

use super::{Error, Result, Workspace};
use crate::{
    binary::names,
    facts::UnitFacts,
    input::{config, files},
    model::{FORMAT, Gap, NamedPlugins, Pattern, SymbolRecord, any_failed},
    pipeline::{
        Farm, Options,
        conductor::{self, Judged},
        files::BuiltFiles,
    },
    report::inspect::{Deny, Inspected},
};

pub struct Request {
    pub files: Vec<PathBuf>,
    pub plugins: NamedPlugins<PathBuf>,
    pub deny: Vec<Deny>,
    /// The symbols that pass the gate, and whose findings are dropped.
    pub allow: Vec<Pattern>,
    /// Files with more such symbols.
    pub allow_files: Vec<PathBuf>,
    /// The symbols to list. Empty means all.
    pub watch: Vec<Pattern>,
    /// The toolchain that reads bitcode.
    pub toolchain: Option<String>,
}

pub async fn inspect(workspace: &Workspace, mut request: Request) -> Result<Inspected> {
    if let Some(name) = &request.toolchain {
        config::check_toolchain(&workspace.project.matrix, name)?;
    }
    for path in &request.allow_files {
        request
            .allow
            .extend(files::read_patterns(path).map_err(Error::bad_input)?);
    }
    let inspected = workspace.with_farm(Options::default(), async |farm, stop| {
        stop.race(read_and_judge(farm, &request)).await?
    });
    inspected.await
}

async fn read_and_judge(farm: &Farm, request: &Request) -> Result<Inspected> {
    let mut built = BuiltFiles::new(farm, &request.files, request.toolchain.as_deref());
    built.plugins.clone_from(&request.plugins);
    let Judged {
        observed,
        mut findings,
        mut gaps,
    } = conductor::judge(&mut built).await?;
    findings.retain(|finding| !names::is_among(&request.allow, &finding.symbol));

    let mut open = gate::open_items(&built.files, &observed);
    let mut denied = open.clone();
    denied.retain(|item| {
        request.deny.contains(&item.what) && !names::is_among(&request.allow, &item.symbol)
    });
    if !request.watch.is_empty() {
        open.retain(|item| names::is_among(&request.watch, &item.symbol));
    }
    let mut unchecked = Vec::new();
    if request.deny.contains(&Deny::Calls) {
        unchecked = gate::files_with_uncounted_calls(&observed, &request.allow);
    }
    for file in &unchecked {
        gaps.push(Gap::failed(
            Gap::INLINING,
            file,
            "its calls cannot be counted",
        ));
    }

    let outputs = observed.units.iter().flat_map(|unit| &unit.facts);
    let symbols = outputs
        .flat_map(|facts| records(facts, &request.watch))
        .collect();
    Ok(Inspected {
        format: FORMAT,
        symbols,
        findings,
        denied,
        unchecked,
        complete: !any_failed(&gaps),
        gaps,
        open,
        is_watched: !request.watch.is_empty(),
    })
}

/// nvcc's host twin of a device function is no function of the user's, and is left out.
fn records(facts: &UnitFacts, watch: &[Pattern]) -> Vec<SymbolRecord> {
    let listed: Vec<_> = facts
        .names()
        .filter(|raw| !facts.entry(raw).is_some_and(|symbol| symbol.host_twin))
        .filter(|raw| watch.is_empty() || names::is_among(watch, raw))
        .collect();
    listed
        .par_iter()
        .filter_map(|raw| facts.record(raw, true))
        .collect()
}
