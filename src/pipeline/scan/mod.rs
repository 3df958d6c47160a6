//! A real project through the farm.
//!
//! Every unit gets a survey, which is cheaper than its compile and tells what it defines and needs. The
//! rules run on that. The units behind each finding are then compiled with their real flags, and the
//! rules run again, until no finding rests on a survey.

mod fates;
mod judge;
mod links;
mod notes;
mod program;
mod replay;
mod unit;
mod vet;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

pub use self::replay::add_compilers;
use self::{judge::Pass, replay::Replay};
use super::Farm;
use crate::{
    input::project::{Build, Flag, Libraries, Selection, Tree, gate::fingerprint},
    model::Finding,
    report::scan::{Dropped, Found, LinkInformation, Scan, Units},
};

pub struct Request {
    pub build: Build,
    pub selection: Selection,
    /// Empty for the project's own compilers.
    pub toolchains: Vec<String>,
    /// Added to every compile.
    pub flags: Vec<Flag>,
    pub mounts: Vec<PathBuf>,
    /// Whether every unit is compiled with its real flags.
    pub thorough: bool,
}

pub enum Step<'a> {
    /// So many units are about to be read.
    Began {
        what: &'a str,
        units: usize,
    },
    Read {
        unit: &'a str,
    },
}

pub type Progress = Arc<dyn Fn(Step) + Send + Sync>;

/// What the passes of one scan share.
struct Ground {
    farm: Arc<Farm>,
    request: Request,
    tree: Tree,
    libraries: Libraries,
    progress: Progress,
}

pub async fn scan(farm: Arc<Farm>, mut request: Request, progress: Progress) -> Scan {
    // A symbol's fate shows only in the real output.
    request.thorough |= request.toolchains.len() > 1;
    let (tree, libraries) = (
        Tree::new(request.build.layout.clone()),
        Libraries::read(&request.build.targets),
    );
    let ground = Arc::new(Ground {
        farm,
        request,
        tree,
        libraries,
        progress,
    });
    let Request {
        build,
        selection,
        toolchains,
        ..
    } = &ground.request;

    let mut scan = Scan::new(&build.layout.root);
    scan.link_information = if build.targets.is_empty() {
        LinkInformation::None
    } else {
        LinkInformation::Cmake
    };
    scan.targets = selection
        .targets
        .iter()
        .map(|target| build.targets[*target].name.clone())
        .collect();
    (scan.notes, scan.skipped) = (build.notes.clone(), build.skipped.clone());

    let mut passes = Vec::new();
    for name in toolchains
        .iter()
        .map(Some)
        .chain(toolchains.is_empty().then_some(None))
    {
        let mut pass = Pass::new(Arc::new(Replay::new(ground.clone(), name.cloned())));
        let findings = pass.findings().await;
        scan.symbols.extend(pass.records(&findings));
        scan.failures.extend(pass.failures());
        scan.toolchains.extend(pass.replay.records());
        for finding in findings {
            add(&mut scan.findings, finding, name);
        }
        passes.push(pass);
    }
    scan.findings.sort_by_key(|found| found.finding.latent);
    if passes.len() > 1 {
        scan.differences = fates::differences(&passes, &scan.findings);
        scan.compared.clone_from(toolchains);
    }

    let failed: std::collections::BTreeSet<_> =
        scan.failures.iter().map(|failure| &failure.unit).collect();
    scan.units = Units {
        total: selection.units.len(),
        failed: failed.len(),
        compiled: passes.iter().map(|pass| pass.compiled.len()).sum(),
        consulted: passes.iter().map(Pass::consulted).max().unwrap_or(0),
    };
    scan.complete = scan.failures.is_empty();
    scan.dropped_flags = dropped(&ground.request, &passes);
    scan
}

/// One cause is one finding, told by the first toolchain on which it does the most harm.
fn add(all: &mut Vec<Found>, finding: Finding, toolchain: Option<&String>) {
    let fingerprint = fingerprint(finding.kind, finding.side, &finding.symbol);
    let seen = toolchain.map(|name| (name.clone(), finding.latent.into()));
    match all
        .iter_mut()
        .find(|known| known.fingerprint == fingerprint)
    {
        Some(known) => {
            known.toolchains.extend(seen);
            if known.finding.latent && !finding.latent {
                known.finding = finding;
            }
        }
        None => all.push(Found {
            finding,
            fingerprint,
            toolchains: seen.into_iter().collect(),
            reason: None,
        }),
    }
}

fn dropped(request: &Request, passes: &[Pass]) -> Vec<Dropped> {
    let units = request
        .selection
        .units
        .iter()
        .map(|unit| &request.build.units[*unit]);
    let everywhere = units
        .flat_map(|unit| &unit.dropped)
        .map(|(flag, reason)| (None, flag.clone(), *reason));
    let refused = passes.iter().flat_map(|pass| {
        let refused = pass.replay.refused().into_iter();
        refused.map(|flag| (pass.replay.name.clone(), flag, "the compiler refuses it"))
    });
    // A flag that names a file of the build would fill the list with its kin.
    let all: BTreeMap<_, _> = everywhere
        .chain(refused)
        .map(|(toolchain, flag, reason)| {
            let kin = flag
                .split_once('/')
                .map_or(&*flag, |(option, _)| option)
                .to_owned();
            (
                (toolchain.clone(), reason, kin),
                Dropped {
                    flag,
                    toolchain,
                    reason,
                },
            )
        })
        .collect();
    all.into_values().collect()
}
