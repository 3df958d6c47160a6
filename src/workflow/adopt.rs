//! `new --from` a scan's finding: the smallest part of the build that shows the finding again becomes a case.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::{Error, Result, Workspace, destination::Destination, scan};
use crate::{
    input::{
        config::{self, case_files},
        project::{Build, Excerpt, read_json},
    },
    model::{
        AS_BUILT, AS_WRITTEN, Case, Cell, CellId, Finding, LinkId, Matrix, Outcome, TargetKind,
        UnitId,
        text::{shell_word, shortlist_lines},
    },
    pipeline::{Farm, LoadedCase, Options},
    report::command::start::Adopted,
};

/// Of the units that need a name, and of those that define it, so many come along.
const UNITS_OF_A_KIND: usize = 3;

pub struct Settings {
    pub name: String,
    /// The JSON of a scan, or a build to scan now.
    pub from: PathBuf,
    /// A fingerprint or a symbol. Not needed for the only finding.
    pub finding: Option<String>,
    /// The one on which the case is checked.
    pub toolchain: Option<String>,
    /// Added to every compile.
    pub flags: Vec<String>,
}

/// What `scan --json` prints.
#[derive(Deserialize)]
struct SavedScan {
    /// The first release wrote none.
    build: Option<PathBuf>,
    root: PathBuf,
    findings: Vec<Found>,
    #[serde(default)]
    baselined: Vec<Found>,
    #[serde(default)]
    suppressed: Vec<Found>,
}

#[derive(Deserialize)]
struct Found {
    #[serde(flatten)]
    finding: Finding,
    fingerprint: String,
    /// Each with `latent` or `happened`.
    #[serde(default)]
    toolchains: BTreeMap<String, String>,
}

/// Whether `--from` names a scan or a build, and not the sources of a case.
pub fn names_a_scan(from: &[PathBuf]) -> bool {
    matches!(from, [only] if only.is_dir() || is_json(only))
}

fn is_json(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("json"))
}

pub async fn adopt(workspace: &Workspace, settings: Settings) -> Result<Adopted> {
    let cases = workspace.project.cases_dir();
    let destination = Destination::new(&cases, settings.name.clone(), "name")?;
    destination.check_writable()?;
    let matrix = &workspace.project.matrix;
    if let Some(name) = &settings.toolchain {
        config::check_toolchain(matrix, name)?;
    }
    let scanned = read_or_scan(workspace, &settings).await?;
    let found = choose(&scanned, settings.finding.as_deref())?;
    let Some(path) = &scanned.build else {
        return Err(Error::bad_input(
            "this scan does not name its build: give the build folder to --from",
        ));
    };
    let build = Build::load(path, Some(&scanned.root)).map_err(Error::bad_input)?;
    let finding = &found.finding;
    let units = units_of(finding, &build)?;

    let cases = cases_to_try(&settings, finding, &build, &units, matrix)?;
    let id = CellId {
        case: settings.name.clone(),
        variant: AS_WRITTEN.into(),
        toolchain: settings
            .toolchain
            .unwrap_or_else(|| toolchain_of(found, &build, &units)),
        profile: AS_BUILT.into(),
    };
    let best = workspace.with_farm(Options::default(), async |farm, stop| {
        stop.race(best_of(farm, cases, &id, finding)).await
    });
    let (case, cell) = (best.await?).ok_or_else(|| Error::bad_input("no unit is left"))?;
    let files = case_files(&case);
    destination.write(&files)?;
    Ok(Adopted {
        name: settings.name,
        folder: config::shown(&destination.folder).display().to_string(),
        files: files.into_keys().collect(),
        shows_finding: shown_in(&cell, finding).is_some(),
        kind: finding.kind,
        symbol: finding.source_name.clone(),
        cell: cell.id,
        outcome: cell.outcome,
        reason: cell.reason,
    })
}

async fn read_or_scan(workspace: &Workspace, settings: &Settings) -> Result<SavedScan> {
    let from = &settings.from;
    if !from.is_dir()
        && let Ok(saved) = read_json::<Value>(from)
        && saved.get("findings").is_some()
    {
        return read_json(from).map_err(Error::bad_input);
    }
    let request = scan::Settings {
        build: from.clone(),
        flags: settings.flags.clone(),
        toolchains: settings.toolchain.iter().cloned().collect(),
        ..scan::Settings::default()
    };
    let scan = scan::scan(workspace, request).await?.scan;
    if scan.findings.is_empty() && !scan.complete {
        let message = format!(
            "the scan found nothing, and is incomplete: {}",
            scan.shortfall()
        );
        return Err(Error::Indeterminate(message));
    }
    let as_saved = serde_json::to_value(scan).and_then(serde_json::from_value);
    as_saved.map_err(Error::indeterminate)
}

fn choose<'s>(scanned: &'s SavedScan, wanted: Option<&str>) -> Result<&'s Found> {
    let aside = scanned.baselined.iter().chain(&scanned.suppressed);
    let all: Vec<&Found> = scanned.findings.iter().chain(aside).collect();
    let is_wanted = |found: &&Found| {
        let it = &found.finding;
        let names = [&found.fingerprint, &it.symbol, &it.source_name, &it.display];
        wanted.is_none_or(|wanted| names.iter().any(|name| *name == wanted))
    };
    let matching: Vec<&Found> = all.iter().copied().filter(is_wanted).collect();
    let (problem, choices) = match (&matching[..], wanted) {
        ([only], _) => return Ok(*only),
        _ if all.is_empty() => return Err(Error::bad_input("the scan has no finding")),
        ([], Some(wanted)) => (format!("no finding is on {}", shell_word(wanted)), &all),
        _ => ("there are several findings".into(), &matching),
    };
    let line = |it: &&Found| {
        let Finding { kind, display, .. } = &it.finding;
        format!("  --finding {}   {kind} on {display}", it.fingerprint)
    };
    let lines = shortlist_lines(choices.iter().map(line), 20).join("\n");
    Err(Error::BadInput(format!("{problem}. Choose one:\n{lines}")))
}

fn units_of(finding: &Finding, build: &Build) -> Result<BTreeSet<UnitId>> {
    let definers = finding.defined_by.iter().take(UNITS_OF_A_KIND);
    let sites = definers.chain(finding.needed_by.iter().take(UNITS_OF_A_KIND));
    let units: BTreeSet<UnitId> = sites
        .filter_map(|site| build.units.iter().position(|unit| unit.name == site.unit))
        .collect();
    if units.is_empty() {
        return Err(Error::BadInput(format!(
            "the build has none of the units of the finding on `{}`: scan it again",
            finding.display
        )));
    }
    Ok(units)
}

/// It fails only if no excerpt makes a case, with the error of the first.
fn cases_to_try(
    settings: &Settings,
    finding: &Finding,
    build: &Build,
    units: &BTreeSet<UnitId>,
    matrix: &Matrix,
) -> Result<Vec<Case>> {
    let Settings { name, flags, .. } = settings;
    let (cases, errors): (Vec<_>, Vec<_>) = excerpts(finding, build, units)
        .iter()
        .map(|excerpt| config::case_of_excerpt(name, (build, excerpt), finding, flags, matrix))
        .partition_result();
    match errors.into_iter().next() {
        Some(error) if cases.is_empty() => Err(error.into()),
        _ => Ok(cases),
    }
}

/// In the order in which they are tried: the finding's own units as the build links them, and the whole link.
/// An archive of those units needs nothing else, but shows no failure.
fn excerpts(finding: &Finding, build: &Build, units: &BTreeSet<UnitId>) -> Vec<Excerpt> {
    let archive = Excerpt::pooled(units, Some(TargetKind::Archive));
    let targets = &build.targets;
    let Some(link) = targets
        .iter()
        .position(|it| Some(&it.name) == finding.target.as_ref())
    else {
        return vec![Excerpt::pooled(units, None), archive];
    };
    // A library that the link lacks is a part of the story too.
    let reached = build.reach([link]);
    let is_in = |id: &LinkId, unit: &UnitId| targets[*id].units.contains(unit);
    let strays = units
        .iter()
        .filter(|unit| !reached.iter().any(|id| is_in(id, unit)));
    let homes = strays.filter_map(|unit| (0..targets.len()).find(|id| is_in(id, unit)));
    let tops: Vec<LinkId> = homes.chain([link]).collect();

    let few = build.excerpt(&tops, &|unit| units.contains(&unit));
    let whole = build.excerpt(&tops, &|_| true);
    let mut all = if finding.latent {
        vec![few, archive, whole]
    } else {
        vec![few, whole, archive]
    };
    all.retain(|excerpt| !excerpt.units.is_empty());
    all
}

/// The replayed one on which it did the most harm, or else this machine's of the project's family.
fn toolchain_of(found: &Found, build: &Build, units: &BTreeSet<UnitId>) -> String {
    let replayed = found.toolchains.iter();
    if let Some((name, _)) = replayed.min_by_key(|(_, harm)| *harm == "latent") {
        return name.clone();
    }
    let mut programs = units.iter().map(|id| &build.units[*id].tool.program);
    let is_clang = programs.any(|program| program.contains("clang") || program.contains("hipcc"));
    if is_clang { "host-clang" } else { "host-gcc" }.into()
}

fn shown_in<'c>(cell: &'c Cell, finding: &Finding) -> Option<&'c Finding> {
    let mut findings = cell.findings.iter();
    findings.find(|it| (it.kind, &it.display) == (finding.kind, &finding.display))
}

/// The first that shows the finding and no other harm. Failing that, the first that shows it at all.
async fn best_of(
    farm: &Farm,
    cases: Vec<Case>,
    id: &CellId,
    finding: &Finding,
) -> Option<(Arc<Case>, Cell)> {
    let mut built = Vec::new();
    for case in cases {
        let loaded = LoadedCase::new(Arc::new(case));
        let cell = farm.cell(&loaded, id).await.cell;
        let harms = cell.findings.iter().filter(|it| !it.latent).count();
        let is_alone = match shown_in(&cell, finding) {
            Some(shown) if shown.latent => harms == 0 && cell.outcome == Outcome::Ok,
            Some(_) => harms == 1,
            None => false,
        };
        if is_alone {
            return Some((loaded.case, cell));
        }
        built.push((loaded.case, cell));
    }
    let built = built.into_iter();
    built.min_by_key(|(_, cell)| shown_in(cell, finding).is_none())
}
