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
use super::{Error, Result, Workspace, fix::fix_scan};
use crate::{
    engine,
    input::project::gate::{Earlier, fingerprint, fingerprint_of_namesake},
    model::{Finding, Fingerprint, Gap, any_failed, short, text::and_list},
    pipeline::{
        Farm,
        scan::{Progress, Request, ScanContext, ToolchainScan, records_of_findings},
    },
    report::scan::{Dropped, Failed, Found, Harm, Record, Scan, Units},
};

/// How much of what a failed compile said is reported.
const OUTPUT_LINES: usize = 30;

/// What one toolchain gave.
type Judged = (Vec<Finding>, Vec<Gap>);

pub struct Scanned {
    pub scan: Scan,
    /// Where its HTML report goes unless the user says otherwise.
    pub default_page: PathBuf,
}

/// Scans a project, and sets aside the findings that its baseline or suppressions cover.
pub async fn scan(
    workspace: &Workspace,
    settings: Settings,
    progress: Progress,
) -> Result<Scanned> {
    let (baseline, suppressions) = settings.read_gate()?;
    let earlier = settings.against.as_deref().map(Earlier::read).transpose();
    let earlier = earlier.map_err(Error::bad_input)?;
    let compares = settings.keeps_inventory || earlier.is_some();
    let mut matrix = workspace.project.matrix.clone();
    let options = settings.options.clone();
    let (wants_fixes, path) = (settings.fix, settings.build.canonicalize());
    let request = settings.into_request(&mut matrix)?;
    let build = request.build.layout.build.as_os_str().as_encoded_bytes();
    let page = format!(
        "scan/{}.html",
        short(Fingerprint::default().add(build).finish())
    );

    let scanned = workspace
        .with_farm_of(matrix, options, async |farm, stop| {
            let scanning = on_each_toolchain(farm.clone(), request, progress);
            let (mut scan, passes, judged) = stop.race(scanning).await?;
            if compares || passes.len() > 1 {
                what_changed::add(&mut scan, &passes, earlier.as_ref());
            }
            scan.gate(&baseline, suppressions);
            if wants_fixes {
                let findings: Vec<_> = scan.findings.iter().map(|it| it.finding.clone()).collect();
                let say = |line: &str| workspace.say(line);
                match stop
                    .race(fix_scan(&passes, judged, &findings, &say))
                    .await?
                {
                    Ok(fixes) => scan.fixes = Some(fixes),
                    Err(error) => return Ok(Err(error)),
                }
            }
            Ok::<_, super::Stopped>(Ok(scan))
        })
        .await;
    let mut scan = scanned.map_err(|_| {
        Error::indeterminate("the scan was interrupted. The next one carries on from here")
    })??;
    scan.build = path.unwrap_or_default().to_string_lossy().into();
    Ok(Scanned {
        scan,
        default_page: engine::default_cache_dir().join(page),
    })
}

async fn on_each_toolchain(
    farm: Arc<Farm>,
    mut request: Request,
    progress: Progress,
) -> (Scan, Vec<ToolchainScan>, Vec<Judged>) {
    // Differences in linkage show only in the real output.
    request.thorough |= request.toolchains.len() > 1;
    let context = ScanContext::new(farm, request, progress);
    let request = &context.request;
    let mut toolchains: Vec<Option<String>> =
        request.toolchains.iter().cloned().map(Some).collect();
    if toolchains.is_empty() {
        toolchains.push(None);
    }

    let mut scan = describe_build(request);
    let (mut passes, mut judged) = (Vec::new(), Vec::new());
    for toolchain in toolchains {
        let mut pass = ToolchainScan::new(&context, toolchain).await;
        let (findings, gaps) = pass.judge().await;
        judged.push((findings.clone(), gaps));
        scan.symbols.extend(records(&pass, &findings));
        scan.failures.extend(failures(&pass));
        scan.toolchains.extend(pass.toolchain_records());
        for finding in findings {
            add_finding(&mut scan.findings, finding, pass.toolchain());
        }
        passes.push(pass);
    }

    scan.findings.sort_by_key(|found| found.finding.latent);
    if passes.len() > 1 {
        scan.differences = linkage_diff::differences(&passes, &scan.findings);
        scan.compared.clone_from(&request.toolchains);
    }
    scan.units = count_units(request, &passes, &scan.failures);
    scan.gaps = merge_gaps(&passes, &judged);
    scan.complete = !any_failed(&scan.gaps);
    scan.dropped_flags = dropped_flags(request, &passes);
    (scan, passes, judged)
}

fn describe_build(
    Request {
        build, selection, ..
    }: &Request,
) -> Scan {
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
    let name_of = |it: &Finding| fingerprint(it.kind, it.side, &it.symbol);
    let mut fingerprint = name_of(&finding);
    let harm = toolchain.map(|name| (name.clone(), Harm::of(&finding)));
    let is_same = |known: &&mut Found| {
        let other = &known.finding;
        other.kind == finding.kind
            && name_of(other) == fingerprint
            && !finding.is_apart_from(other.parties())
    };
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

/// A gap that only some toolchains have says which.
fn merge_gaps(passes: &[ToolchainScan], judged: &[Judged]) -> Vec<Gap> {
    let mut toolchains_of: BTreeMap<&Gap, Vec<Option<&String>>> = BTreeMap::new();
    for (pass, (_, gaps)) in passes.iter().zip(judged) {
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
                unit: pass.context().request.build.units[*id].name.clone(),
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
