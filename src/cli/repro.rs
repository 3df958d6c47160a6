//! `linkfarm repro`.

mod export;
pub(super) mod failing;
mod shell;
pub(super) mod stored;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use serde::Serialize;

use self::stored::{Stored, Which};
use super::{Context, Error, Exit, Result, building, progress};
use crate::{
    input::config::Selected,
    model::{Case, Cell, FORMAT, Outcome, Role, RunKind, Selection, StepLog, ToolchainRecord},
    pipeline::{Farm, Options},
    report::{
        cell::steps,
        cell_summary::Severity,
        terminal::page::{Page, Style},
    },
    store::change::{CellChange, ToolchainChange},
    workflow::restore::Provenance,
};

/// Build a stored cell again as it was, open a shell in it, or export it for a bug report
///
/// The sources, the flags and the image are those of the stored run, and nothing comes from the cache.
/// It exits 0 if the result is the same, and 1 if it is not.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  linkfarm repro inline-helper/inline/gcc-12/O2\n  \
                        linkfarm repro inline-helper/inline/gcc-12/O2 --export bug"
)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// Open a shell in the cell's container, with its files and commands at hand
    #[arg(long, conflicts_with_all = ["export", "json"])]
    shell: bool,
    /// Write the sources, repro.sh, a Dockerfile and report.md to a new folder, and build nothing
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    /// Also print the flags and commands with which linkfarm has the compiler explain itself
    #[arg(long, conflicts_with_all = ["export", "shell"])]
    evidence: bool,
}

/// A toolchain of the cell, then and now.
#[derive(Serialize)]
struct Restored {
    provenance: Provenance,
    stored: ToolchainRecord,
    now: ToolchainRecord,
}

impl Restored {
    fn sentence(&self, name: &str) -> Option<String> {
        let how = match self.provenance {
            Provenance::Same => return None,
            _ if self.stored.version.is_empty() => "the run could not use it",
            _ if self.now.host => {
                "the compiler on this machine is not the run's, and was substituted"
            }
            Provenance::Substituted => {
                "the run's image is not on this engine, so the one at hand was substituted"
            }
            Provenance::Rebuilt => "the run's image is not on this engine, so it was rebuilt",
        };
        let mut differences = Vec::new();
        if let Some(change) = ToolchainChange::between(name, &self.stored, &self.now) {
            differences.extend(
                (change.old != change.new).then(|| format!("{} -> {}", change.old, change.new)),
            );
            differences.extend(change.packages.iter().map(|package| package.shown("->")));
        }
        let versions = match differences.is_empty() {
            true if self.stored.version.is_empty() => format!("It is now {}", self.now.label()),
            true => format!(
                "It is {} too, with the same recorded packages",
                self.now.label()
            ),
            false => format!("The versions differ: {}", differences.join(", ")),
        };
        Some(format!("{name}: {how}. {versions}."))
    }
}

/// This is what `repro --json` prints.
#[derive(Serialize)]
struct Repeat<'a> {
    format: u32,
    run: &'a str,
    /// Null if the farm could not tell this time.
    same: Option<bool>,
    differences: Vec<String>,
    toolchains: BTreeMap<String, Restored>,
    steps: Vec<StepLog>,
    stored: &'a Cell,
    cell: &'a Cell,
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let stored = Stored::find(cx, &args.which)?;
    let (matrix, case) = stored.farm()?;
    if let Some(folder) = &args.export {
        return export::run(cx, &stored, &matrix, &case, folder);
    }
    // One cell gains nothing from a precompiled header.
    let options = Options {
        fresh: true,
        precompile: false,
        ..Options::default()
    };
    let farm = Farm::new(matrix, options, progress::shown());
    let work = async {
        let toolchains = tokio::select! {
            restored = restore(cx, &farm, &stored, &case) => restored?,
            reason = building::interrupted() => return Err(Error::indeterminate(reason)),
        };
        match args.shell {
            true => shell::open(cx, &farm, &stored, &case).await,
            false => repeat(cx, &farm, &stored, case, toolchains, args.evidence).await,
        }
    };
    let ended = work.await;
    farm.engine.shutdown().await;
    ended
}

async fn restore(
    cx: &Context,
    farm: &Farm,
    stored: &Stored,
    case: &Case,
) -> Result<BTreeMap<String, Restored>> {
    let pinned = case.unit_toolchains();
    let mut all = BTreeMap::new();
    for name in [&stored.cell.id.toolchain].into_iter().chain(pinned) {
        if all.contains_key(name) {
            continue;
        }
        let record = stored.run.toolchains.get(name).cloned().unwrap_or_default();
        if record.host {
            cx.say(&format!(
                "note: {name} runs on this machine, with no sandbox"
            ));
        }
        let failed = |error| Error::indeterminate(format!("{name}: {error}"));
        let provenance = farm.restore(name, &record).await.map_err(failed)?;
        let now = farm
            .toolchain(name)
            .await
            .map_err(|error| failed(error.to_string()))?
            .record
            .clone();
        let restored = Restored {
            provenance,
            stored: record,
            now,
        };
        restored
            .sentence(name)
            .iter()
            .for_each(|sentence| cx.say(&format!("note: {sentence}")));
        all.insert(name.clone(), restored);
    }
    Ok(all)
}

async fn repeat(
    cx: &Context,
    farm: &Arc<Farm>,
    stored: &Stored,
    case: Case,
    toolchains: BTreeMap<String, Restored>,
    with_evidence: bool,
) -> Result<Exit> {
    let id = &stored.cell.id;
    let selected = Selected {
        cases: vec![Arc::new(case)],
        cells: vec![id.clone()],
        selection: Selection::default(),
        folders: BTreeMap::new(),
        warnings: Vec::new(),
    };
    let mut finished = farm
        .run(&selected, RunKind::Try, building::interrupted())
        .await;
    let cell = finished
        .run
        .cells
        .first()
        .ok_or_else(|| Error::indeterminate("the cell was not built"))?;
    let mut steps = finished
        .logs
        .remove(&id.case)
        .and_then(|mut log| log.remove(id))
        .unwrap_or_default();
    steps.retain(|step| with_evidence || step.role != Role::Evidence);
    let differences = match (stored.cell.outcome, cell.outcome) {
        (_, Outcome::Indeterminate) => None,
        (Outcome::Indeterminate, now) => Some(vec![format!("indeterminate -> {now}")]),
        _ => {
            let change = CellChange::between((&stored.run, &stored.cell), (&finished.run, cell));
            Some(change.map(|change| change.details).unwrap_or_default())
        }
    };
    let repeat = Repeat {
        format: FORMAT,
        run: &stored.run.id,
        same: differences.as_ref().map(Vec::is_empty),
        differences: differences.unwrap_or_default(),
        toolchains,
        steps,
        stored: &stored.cell,
        cell,
    };
    cx.result(&repeat, || {
        repeat.render(Page::new(cx.screen()), with_evidence)
    })?;
    Ok(repeat.same.map_or(Exit::Indeterminate, |same| {
        if same { Exit::Done } else { Exit::Found }
    }))
}

impl Repeat<'_> {
    fn render(&self, mut page: Page, with_evidence: bool) -> String {
        page.prose(
            0,
            Style::Bold,
            &format!("{}, from run {}", self.cell.id, self.run),
        );
        let mut toolchain = None;
        for step in &self.steps {
            if toolchain.replace(&step.toolchain) != Some(&step.toolchain)
                && let Some(Restored {
                    provenance, now, ..
                }) = self.toolchains.get(&step.toolchain)
            {
                let place = now
                    .image
                    .as_ref()
                    .map_or("compiler on the host".into(), |id| {
                        format!("image {id:.19}")
                    });
                page.prose(
                    0,
                    Style::Dim,
                    &format!("{}: {}, {provenance} {place}", step.toolchain, now.label()),
                );
            }
            let mut step = step.clone();
            if with_evidence {
                step.argv.append(&mut step.evidence_flags);
            }
            steps::show(&mut page, &step, usize::MAX);
        }
        page.gap();
        let reason = self
            .cell
            .reason
            .as_ref()
            .map(|reason| format!(" ({reason})"))
            .unwrap_or_default();
        let (severity, verdict) = match self.same {
            Some(true) => (Severity::Good, "The result is the same"),
            Some(false) => (Severity::Bad, "The result is different"),
            None => (Severity::Unsure, "The farm could not tell"),
        };
        page.prose(
            0,
            Style::Severity(severity),
            &format!("{verdict}: {}{reason}", self.cell.outcome),
        );
        self.differences
            .iter()
            .for_each(|line| page.prose(2, Style::Plain, line));
        page.finish()
    }
}
