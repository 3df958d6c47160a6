//! A scan: a project through the pipeline on each toolchain, and the results as one.

mod linkage_diff;
mod settings;
pub mod vary;
mod what_changed;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

pub use self::settings::Settings;
use super::{Error, Result, Stopped, Workspace, fix::fix_scan};
use crate::{
    engine,
    input::project::gate::{fingerprint, fingerprint_of_namesake},
    model::{Finding, Gap, any_failed, text::and_list},
    pipeline::{
        paths,
        scan::{Judgement, Request, ScanContext, ToolchainScan, records_of_findings},
    },
    report::scan::{Dropped, Failed, Found, Harm, Record, Scan, Units},
};

/// How much of what a failed compile said is reported.
const OUTPUT_LINES: usize = 30;

/// Stands for a toolchain's name where the project's own compilers are used.
const OWN_COMPILERS: &str = "own";

pub struct Scanned {
    pub scan: Scan,
    /// Where its HTML report goes unless the user says otherwise.
    pub default_page: PathBuf,
}

/// Scans a project, and sets aside the findings that its baseline or suppressions cover.
pub async fn scan(workspace: &Workspace, settings: Settings) -> Result<Scanned> {
    let (baseline, suppressions) = settings.read_gate()?;
    let earlier = settings.read_earlier()?;
    let mut matrix = workspace.project.matrix.clone();
    let mut request = settings.request(&mut matrix)?;
    // Differences in linkage show only in the real output.
    request.thorough |= request.toolchains.len() > 1;
    let page = format!("scan/{}.html", paths::tag(&request.build.layout.build));

    let scanned = workspace.with_farm_of(matrix, settings.options.clone(), async |farm, stop| {
        let context = ScanContext::new(farm.clone(), request, workspace.observer.scan_progress());
        let (passes, judgements) = stop
            .race(on_each_toolchain(&context))
            .await
            .map_err(interrupted)?;
        let mut scan = as_one(&context.request, &passes, &judgements);
        if settings.keeps_inventory || earlier.is_some() || passes.len() > 1 {
            what_changed::add(&mut scan, &passes, earlier.as_ref());
        }
        scan.gate(&baseline, suppressions);
        if settings.fix {
            let findings: Vec<_> = scan.findings.iter().map(|it| it.finding.clone()).collect();
            let fixing = fix_scan(workspace, &passes, judgements, &findings);
            scan.fixes = Some(stop.race(fixing).await.map_err(interrupted)??);
        }
        Ok::<_, Error>(scan)
    });
    let mut scan = scanned.await?;
    let build = settings.build.canonicalize().unwrap_or_default();
    scan.build = build.to_string_lossy().into();
    Ok(Scanned {
        scan,
        default_page: engine::default_cache_dir().join(page),
    })
}

fn interrupted(_: Stopped) -> Error {
    Error::indeterminate("the scan was interrupted. The next one carries on from here")
}

/// The name under which results list a pass.
fn column(pass: &ToolchainScan) -> &str {
    pass.toolchain().map_or(OWN_COMPILERS, String::as_str)
}

async fn on_each_toolchain(context: &Arc<ScanContext>) -> (Vec<ToolchainScan>, Vec<Judgement>) {
    let (mut passes, mut judgements) = (Vec::new(), Vec::new());
    for toolchain in context.request.passes() {
        let mut pass = ToolchainScan::new(context, toolchain).await;
        judgements.push(pass.judge().await);
        passes.push(pass);
    }
    (passes, judgements)
}

/// `judgements` has one for each pass.
fn as_one(request: &Request, passes: &[ToolchainScan], judgements: &[Judgement]) -> Scan {
    let mut scan = describe_build(request);
    for (pass, Judgement { findings, .. }) in passes.iter().zip(judgements) {
        scan.symbols.extend(records(pass, findings));
        scan.failures.extend(failures(pass));
        scan.toolchains.extend(pass.toolchain_records());
        for finding in findings {
            add_finding(&mut scan.findings, finding.clone(), pass.toolchain());
        }
    }
    scan.findings.sort_by_key(|found| found.finding.latent);
    if passes.len() > 1 {
        scan.differences = linkage_diff::differences(passes, &scan.findings);
        scan.compared.clone_from(&request.toolchains);
    }
    scan.units = count_units(request, passes, &scan.failures);
    scan.gaps = merge_gaps(passes, judgements);
    scan.complete = !any_failed(&scan.gaps);
    scan.dropped_flags = dropped_flags(request, passes);
    scan
}

fn describe_build(request: &Request) -> Scan {
    let Request {
        build, selection, ..
    } = request;
    let mut scan = Scan::new(&build.layout.root);
    scan.link_information = build.link_information;
    scan.targets = selection
        .targets
        .iter()
        .map(|target| build.targets[*target].name.clone())
        .collect();
    scan.notes.clone_from(&build.notes);
    scan.skipped.clone_from(&build.skipped);
    scan
}

/// One cause is one finding, told by the first toolchain on which it does the most harm.
fn add_finding(all: &mut Vec<Found>, finding: Finding, toolchain: Option<&String>) {
    let mut fingerprint = fingerprint_of(&finding);
    let harm = toolchain.map(|name| (name.clone(), Harm::of(&finding)));
    let is_same = |known: &&mut Found| are_one(&known.finding, &finding);
    let Some(known) = all.iter_mut().find(is_same) else {
        if all.iter().any(|known| known.fingerprint == fingerprint) {
            fingerprint = fingerprint_of_namesake(&finding);
        }
        all.push(Found {
            finding,
            fingerprint,
            toolchains: harm.into_iter().collect(),
            reason: None,
        });
        return;
    };
    known.toolchains.extend(harm);
    if known.finding.latent && !finding.latent {
        known.finding = finding;
    }
}

fn fingerprint_of(finding: &Finding) -> String {
    fingerprint(finding.kind, finding.side, &finding.symbol)
}

/// Whether two scans, or two toolchains of one scan, speak of one bug.
fn are_one(known: &Finding, new: &Finding) -> bool {
    known.kind == new.kind
        && fingerprint_of(known) == fingerprint_of(new)
        && !new.is_apart_from(known.parties())
}

/// A gap that only some toolchains have says which.
fn merge_gaps(passes: &[ToolchainScan], judgements: &[Judgement]) -> Vec<Gap> {
    let mut toolchains_of: BTreeMap<&Gap, Vec<Option<&String>>> = BTreeMap::new();
    for (pass, Judgement { gaps, .. }) in passes.iter().zip(judgements) {
        for gap in BTreeSet::from_iter(gaps) {
            toolchains_of.entry(gap).or_default().push(pass.toolchain());
        }
    }
    let mut merged = Vec::new();
    for (gap, toolchains) in toolchains_of {
        let mut gap = gap.clone();
        if toolchains.len() < passes.len() {
            gap.why = format!(
                "on {}: {}",
                and_list(toolchains.into_iter().flatten()),
                gap.why
            );
        }
        merged.push(gap);
    }
    merged.sort_by_key(|gap| !gap.failed);
    merged
}

fn records(pass: &ToolchainScan, findings: &[Finding]) -> impl Iterator<Item = Record> {
    let records = records_of_findings(pass, findings).into_iter();
    records.map(|record| Record {
        record,
        toolchain: pass.toolchain().cloned(),
    })
}

fn failures(pass: &ToolchainScan) -> Vec<Failed> {
    let mut failures = Vec::new();
    for (id, unit) in &pass.units {
        if let Some(failure) = &unit.failure {
            failures.push(Failed {
                unit: pass.name_of(*id).into(),
                toolchain: pass.toolchain().cloned(),
                reason: failure.reason.clone(),
                output: failure
                    .output
                    .split_inclusive('\n')
                    .take(OUTPUT_LINES)
                    .collect(),
            });
        }
    }
    failures
}

fn count_units(request: &Request, passes: &[ToolchainScan], failures: &[Failed]) -> Units {
    let total = request.selection.units.len();
    let failed: BTreeSet<_> = failures.iter().map(|failure| &failure.unit).collect();
    Units {
        total,
        failed: failed.len(),
        compiled: passes.iter().map(|pass| pass.compiled.len()).sum(),
        consulted: passes
            .iter()
            .map(|pass| pass.units.len() - total)
            .max()
            .unwrap_or(0),
    }
}

fn dropped_flags(request: &Request, passes: &[ToolchainScan]) -> Vec<Dropped> {
    let mut all = Vec::new();
    for unit in &request.selection.units {
        for (flag, reason) in &request.build.units[*unit].dropped {
            all.push(Dropped {
                flag: flag.clone(),
                toolchain: None,
                reason,
            });
        }
    }
    for pass in passes {
        for flag in pass.refused_flags() {
            all.push(Dropped {
                flag,
                toolchain: pass.toolchain().cloned(),
                reason: "the compiler refuses it",
            });
        }
    }

    // A flag that names a file of the build would fill the list with its kin.
    let mut one_of_each = BTreeMap::new();
    for dropped in all {
        let option = dropped
            .flag
            .split('/')
            .next()
            .unwrap_or_default()
            .to_owned();
        one_of_each.insert((dropped.toolchain.clone(), dropped.reason, option), dropped);
    }
    one_of_each.into_values().collect()
}
