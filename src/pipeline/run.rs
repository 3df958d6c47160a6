//! Many cells into one run.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, LazyLock},
    time::Instant,
};

use futures_util::future::join_all;
use tokio::{
    sync::{Mutex, Semaphore},
    task::JoinSet,
};

use super::{CellResult, Event, Farm, LoadedCase};
use crate::{
    input::{config, config::Selected},
    model::{
        Case, CaseLog, CaseRecord, Cell, CellId, FORMAT, Language, Outcome, Run, RunKind,
        ToolchainRecord,
    },
    store,
    store::explanation,
    sync::locked,
};

/// A run that is not stored yet.
pub struct Finished {
    pub run: Run,
    /// By case.
    pub logs: BTreeMap<String, CaseLog>,
}

/// A case's text is read when its first cell starts.
type Lazily = Arc<LazyLock<LoadedCase, Box<dyn FnOnce() -> LoadedCase + Send>>>;

/// A cell that has not started: whether it is quick, its place in the run, its id and its case.
type Waiting<'a> = (bool, usize, &'a CellId, &'a Lazily);

impl Farm {
    /// Builds the selected cells. If `stop` ends first, with its reason, those that are left are indeterminate.
    pub async fn run(
        self: &Arc<Self>,
        selected: &Selected,
        kind: RunKind,
        stop: impl Future<Output = String>,
    ) -> Finished {
        let ((id, started), clock) = (store::new_id(), Instant::now());
        (self.progress)(Event::Started {
            cells: selected.cells.len(),
        });
        let done = Arc::new(std::sync::Mutex::new(BTreeMap::new()));
        let stopped = tokio::select! {
            () = self.dispatch(selected, &done) => None,
            reason = stop => Some(reason),
        };
        (self.progress)(Event::Ended);

        let mut done = std::mem::take(&mut *locked(&done));
        let (mut cells, mut logs) = (Vec::new(), BTreeMap::<String, CaseLog>::new());
        for (index, id) in selected.cells.iter().enumerate() {
            let CellResult { cell, log } = done.remove(&index).unwrap_or_else(|| {
                let reason = stopped
                    .clone()
                    .unwrap_or_else(|| "linkfarm itself failed on this cell".into());
                CellResult {
                    cell: Cell::bare(id.clone(), Outcome::Indeterminate, Some(reason)),
                    log: Vec::new(),
                }
            });
            logs.entry(id.case.clone())
                .or_default()
                .insert(id.clone(), log);
            cells.push(cell);
        }
        // One that only compiles single units is left out if no cell got as far as asking for it.
        let columns: BTreeSet<&String> = selected.cells.iter().map(|id| &id.toolchain).collect();
        let was_used = |name: &&String| {
            columns.contains(name) || self.toolchains.slot(name.to_string()).initialized()
        };
        let used = selected.toolchains().into_iter().filter(was_used);
        let toolchains = used.map(|name| (name.clone(), self.record(name))).collect();
        let (cases, notices) = summarise(&selected.cases, &cells, &toolchains);
        let run = Run {
            format: FORMAT,
            linkfarm: env!("CARGO_PKG_VERSION").into(),
            id,
            kind,
            complete: stopped.is_none(),
            started,
            seconds: (clock.elapsed().as_secs_f64() * 100.0).round() / 100.0,
            selection: selected.selection.clone(),
            // In part of a case, a watched name may well be absent.
            notices: if selected.selection.shard.is_some() {
                Vec::new()
            } else {
                notices
            },
            flaky: Vec::new(),
            toolchains,
            cases,
            cells,
        };
        Finished { run, logs }
    }

    /// Toolchains take turns as their images get ready, so that few containers are alive at once.
    async fn dispatch(
        self: &Arc<Self>,
        selected: &Selected,
        done: &Arc<std::sync::Mutex<BTreeMap<usize, CellResult>>>,
    ) {
        let prepare = |case: &Arc<Case>| -> Lazily {
            let case = case.clone();
            Arc::new(LazyLock::new(Box::new(move || LoadedCase::new(case))))
        };
        let cases: BTreeMap<&str, _> = selected
            .cases
            .iter()
            .map(|case| (&*case.name, (case, prepare(case))))
            .collect();
        // Keyed by every toolchain that the cells need, so that none of them waits for an image in a slot.
        let mut groups: BTreeMap<Vec<String>, Vec<_>> = BTreeMap::new();
        for (index, id) in selected.cells.iter().enumerate() {
            if let Some((case, prepared)) = cases.get(&*id.case) {
                let needs = [id.toolchain.clone()]
                    .into_iter()
                    .chain(unit_toolchains(case))
                    .collect();
                let is_slow = case.units.iter().any(|unit| unit.language == Language::Hip);
                groups
                    .entry(needs)
                    .or_default()
                    .push((!is_slow, index, id, prepared));
            }
        }
        // More cells than steps are under way, so that no core idles while a cell reads its evidence.
        let slots = Arc::new(Semaphore::new(self.options.jobs.clamp(1, 1 << 16) * 3));
        let tasks = Mutex::new(JoinSet::new());
        let take_turn = async |(needs, mut cells): (Vec<String>, Vec<Waiting>)| {
            for name in needs
                .iter()
                .filter(|name| !self.options.host_only || self.is_on_host(name))
            {
                // Each cell reports the error.
                let _ = self.toolchain(name).await;
            }
            // The longest first, and otherwise as asked, which keeps together the cells that share steps.
            cells.sort_by_key(|(is_quick, index, ..)| (*is_quick, *index));
            let mut tasks = tasks.lock().await;
            for (_, index, id, prepared) in cells {
                let slot = slots.clone().acquire_owned().await;
                let (farm, id, prepared, done) =
                    (self.clone(), id.clone(), prepared.clone(), done.clone());
                tasks.spawn(async move {
                    let built = farm.cell(&prepared, &id).await;
                    (farm.progress)(Event::Finished(&built.cell));
                    locked(&done).insert(index, built);
                    drop(slot);
                });
                while tasks.try_join_next().is_some() {}
            }
        };
        join_all(groups.into_iter().map(&take_turn)).await;
        let mut tasks = tasks.into_inner();
        while tasks.join_next().await.is_some() {}
    }
}

fn unit_toolchains(case: &Case) -> BTreeSet<String> {
    case.unit_toolchains().cloned().collect()
}

/// What a run says of each case, and a warning for each `watch` that matched nothing.
pub fn summarise(
    cases: &[Arc<Case>],
    cells: &[Cell],
    toolchains: &BTreeMap<String, ToolchainRecord>,
) -> (BTreeMap<String, CaseRecord>, Vec<String>) {
    let mut by_case: BTreeMap<&str, Vec<&Cell>> = BTreeMap::new();
    cells
        .iter()
        .for_each(|cell| by_case.entry(&cell.id.case).or_default().push(cell));
    let (mut records, mut warnings) = (BTreeMap::new(), Vec::new());
    for case in cases {
        let cells = by_case.get(&*case.name).map_or(&[][..], Vec::as_slice);
        let (explanation, safe_variants) = explanation::explain(cells, toolchains);
        let record = CaseRecord {
            title: case.title.clone(),
            about: case.about.clone(),
            references: case.references.clone(),
            digest: config::case_digest(case),
            unit_toolchains: unit_toolchains(case).into_iter().collect(),
            explanation,
            safe_variants,
        };
        records.insert(case.name.clone(), record);
        let compiled = cells
            .iter()
            .any(|cell| cell.outcome == Outcome::Ok || cell.outcome.is_link_failure());
        for pattern in case.watch.iter().filter(|_| compiled) {
            let mut symbols = cells.iter().flat_map(|cell| &cell.symbols);
            if !symbols
                .any(|record| pattern.matches(&record.name) || pattern.matches(&record.source_name))
            {
                warnings.push(format!(
                    "{}: watch `{pattern}` matched no symbol in any cell of this run.",
                    case.name
                ));
            }
        }
    }
    (records, warnings)
}
