//! Many cells into one run.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, OnceLock},
    time::Instant,
};

use futures_util::future::join_all;
use itertools::Itertools;
use tokio::{
    sync::{Mutex as AsyncMutex, Semaphore},
    task::JoinSet,
};

use super::{CellResult, Event, Farm, Halt, LoadedCase};
use crate::{
    facts::UnderTest,
    input::config::{self, Selected},
    model::{
        Case, CaseLog, CaseRecord, Cell, CellId, FORMAT, Outcome, Pattern, Run, RunKind, Selection,
        ToolchainRecord,
    },
    store::{self, explanation},
    sync::locked,
};

/// More cells than steps are under way, so that no core idles while a cell reads its evidence.
const CELLS_PER_JOB: usize = 3;

/// A run that is not stored yet.
pub struct Finished {
    pub run: Run,
    /// By case.
    pub logs: BTreeMap<String, CaseLog>,
}

/// When a run began, which also gives it its id.
pub struct RunStart {
    pub id: String,
    started: String,
    clock: Instant,
}

impl RunStart {
    pub fn now() -> Self {
        let (id, started) = store::new_id();
        Self {
            id,
            started,
            clock: Instant::now(),
        }
    }

    /// Gives a run that ends now its id and its times.
    pub fn stamp(self, run: &mut Run) {
        run.id = self.id;
        run.started = self.started;
        run.seconds = (self.clock.elapsed().as_secs_f64() * 100.0).round() / 100.0;
    }
}

/// A case whose text is read when its first cell starts.
struct LazyCase {
    case: Arc<Case>,
    loaded: OnceLock<LoadedCase>,
}

/// A cell that has not started.
struct Waiting {
    /// Its place in the run.
    index: usize,
    id: CellId,
    case: Arc<LazyCase>,
}

/// The cells that have ended, by their place in the run.
type Results = Arc<Mutex<BTreeMap<usize, CellResult>>>;

impl Farm {
    /// Builds the selected cells. If `stop` ends first, with its reason, those that are left are indeterminate.
    pub async fn run(
        self: &Arc<Self>,
        selected: &Selected,
        kind: RunKind,
        stop: impl Future<Output = String>,
    ) -> Finished {
        let start = RunStart::now();
        (self.progress)(Event::Started {
            cells: selected.cells.len(),
        });
        let results = Results::default();
        let stopped = tokio::select! {
            () = self.build_all(selected, &results) => None,
            reason = stop => Some(reason),
        };
        (self.progress)(Event::Ended);

        let why_unfinished = stopped
            .as_deref()
            .unwrap_or("linkfarm itself failed on this cell");
        let (cells, logs) = gather(selected, &results, why_unfinished);
        let toolchains = self.records_of_used_toolchains(selected);
        let mut run = run_of(kind, &selected.cases, cells, toolchains);
        run.selection = selected.selection.clone();
        // In part of a case, a watched name may well be absent.
        if selected.selection.shard.is_some() {
            run.notices.clear();
        }
        run.set_finished(stopped.is_none());
        start.stamp(&mut run);
        Finished { run, logs }
    }

    /// One that only compiles single units is left out if no cell got as far as asking for it.
    fn records_of_used_toolchains(&self, selected: &Selected) -> BTreeMap<String, ToolchainRecord> {
        let columns: BTreeSet<&String> = selected.cells.iter().map(|id| &id.toolchain).collect();
        let mut records = BTreeMap::new();
        for name in selected.toolchains() {
            if columns.contains(name) || self.toolchains.slot(name.clone()).initialized() {
                records.insert(name.clone(), self.record(name));
            }
        }
        records
    }

    /// Toolchains take turns as their images get ready, so that few containers are alive at once.
    async fn build_all(self: &Arc<Self>, selected: &Selected, results: &Results) {
        let slots = Arc::new(Semaphore::new(
            self.options.jobs.clamp(1, 1 << 16) * CELLS_PER_JOB,
        ));
        let tasks = AsyncMutex::new(JoinSet::new());
        let (mut of_cases, mut of_projects) = (by_toolchains(selected), Vec::new());
        for cells in of_cases.values_mut() {
            of_projects.extend(cells.extract_if(.., |cell| cell.case.case.project.is_some()));
        }
        let turns = of_cases.into_iter().map(async |(toolchains, cells)| {
            self.ready(&toolchains).await;
            self.start_cells(cells, &slots, &mut *tasks.lock().await, results)
                .await;
        });
        join_all(turns).await;
        let mut tasks = tasks.into_inner();
        while tasks.join_next().await.is_some() {}

        // Projects come last, so that a deadline cuts them and not the cases. Each takes every core.
        let one_slot = Arc::new(Semaphore::new(1));
        self.start_cells(of_projects, &one_slot, &mut tasks, results)
            .await;
        while tasks.join_next().await.is_some() {}
    }

    async fn ready(&self, toolchains: &[String]) {
        for name in toolchains {
            if !self.options.host_only || self.is_on_host(name) {
                // Each cell reports the error.
                let _ = self.toolchain(name).await;
            }
        }
    }

    async fn start_cells(
        self: &Arc<Self>,
        mut cells: Vec<Waiting>,
        slots: &Arc<Semaphore>,
        tasks: &mut JoinSet<()>,
        results: &Results,
    ) {
        // The longest first, and otherwise as asked, which keeps together the cells that share steps.
        cells.sort_by_key(|cell| !is_slow(&cell.case.case));
        for Waiting { index, id, case } in cells {
            let slot = slots.clone().acquire_owned().await;
            let (farm, results) = (self.clone(), results.clone());
            tasks.spawn(async move {
                let loaded = case
                    .loaded
                    .get_or_init(|| LoadedCase::new(case.case.clone()));
                let result = farm.cell(loaded, &id).await;
                (farm.progress)(Event::Finished(&result.cell));
                locked(&results).insert(index, result);
                drop(slot);
            });
            while tasks.try_join_next().is_some() {}
        }
    }
}

fn is_slow(case: &Case) -> bool {
    case.all_units().any(|unit| unit.language.has_two_sides())
}

/// The cells by every toolchain that they need, so that none of them waits for an image in a slot.
fn by_toolchains(selected: &Selected) -> BTreeMap<Vec<String>, Vec<Waiting>> {
    let mut cases = BTreeMap::new();
    for case in &selected.cases {
        cases.insert(
            &case.name,
            Arc::new(LazyCase {
                case: case.clone(),
                loaded: OnceLock::new(),
            }),
        );
    }
    let mut groups: BTreeMap<Vec<String>, Vec<Waiting>> = BTreeMap::new();
    for (index, id) in selected.cells.iter().enumerate() {
        if let Some(case) = cases.get(&id.case) {
            let toolchains = [id.toolchain.clone()]
                .into_iter()
                .chain(unit_toolchains(&case.case))
                .collect();
            groups.entry(toolchains).or_default().push(Waiting {
                index,
                id: id.clone(),
                case: case.clone(),
            });
        }
    }
    groups
}

/// Every selected cell in order, and the logs by case.
fn gather(
    selected: &Selected,
    results: &Results,
    why_unfinished: &str,
) -> (Vec<Cell>, BTreeMap<String, CaseLog>) {
    let mut results = locked(results);
    let mut cells = Vec::new();
    let mut logs = BTreeMap::<String, CaseLog>::new();
    for (index, id) in selected.cells.iter().enumerate() {
        let unfinished =
            || CellResult::halted(id, Halt::Indeterminate(why_unfinished.into()), Vec::new());
        let CellResult { cell, log } = results.remove(&index).unwrap_or_else(unfinished);
        logs.entry(id.case.clone())
            .or_default()
            .insert(id.clone(), log);
        cells.push(cell);
    }
    (cells, logs)
}

fn unit_toolchains(case: &Case) -> Vec<String> {
    case.unit_toolchains().cloned().sorted().dedup().collect()
}

/// A run of these cells, with a record of each case. It has yet to be given its selection, be marked as
/// finished, and be stamped by a [`RunStart`].
pub fn run_of(
    kind: RunKind,
    cases: &[Arc<Case>],
    cells: Vec<Cell>,
    toolchains: BTreeMap<String, ToolchainRecord>,
) -> Run {
    let (cases, notices) = summarise(cases, &cells, &toolchains);
    Run {
        format: FORMAT,
        linkfarm: env!("CARGO_PKG_VERSION").into(),
        id: String::new(),
        kind,
        complete: false,
        finished_with_gaps: false,
        started: String::new(),
        seconds: 0.0,
        selection: Selection::default(),
        notices,
        flaky: Vec::new(),
        toolchains,
        cases,
        cells,
    }
}

/// What a run says of each case, and a warning for each `watch` that matched nothing.
fn summarise(
    cases: &[Arc<Case>],
    cells: &[Cell],
    toolchains: &BTreeMap<String, ToolchainRecord>,
) -> (BTreeMap<String, CaseRecord>, Vec<String>) {
    let by_case = cells.iter().into_group_map_by(|cell| &cell.id.case);
    let (mut records, mut warnings) = (BTreeMap::new(), Vec::new());
    for case in cases {
        let cells = by_case
            .get(&case.name)
            .map(Vec::as_slice)
            .unwrap_or_default();
        let (explanation, safe_variants) = explanation::explain(cells, toolchains);
        let has_watch = !case.watch.is_empty() || !case.vary.is_empty();
        let under_test = UnderTest::find(&case.files, has_watch, cells);
        let record = CaseRecord {
            title: case.title.clone(),
            about: case.about.clone(),
            references: case.references.clone(),
            digest: config::case_digest(case),
            unit_toolchains: unit_toolchains(case),
            explanation,
            safe_variants,
            spellings: under_test.spellings(&case.specifiers, cells),
            under_test: Some(under_test.symbols),
            grid: case.grid.clone(),
        };
        warnings.extend(unseen_grid_functions(case, cells));
        records.insert(case.name.clone(), record);
        for pattern in unmatched_patterns(case, cells) {
            warnings.push(format!(
                "{}: watch `{pattern}` matched no symbol in any cell of this run.",
                case.name
            ));
        }
    }
    (records, warnings)
}

/// A warning for each function of the case's `grid` that would have no row.
fn unseen_grid_functions(case: &Case, cells: &[&Cell]) -> Vec<String> {
    let records = || cells.iter().flat_map(|cell| &cell.symbols);
    // A variant may leave a function out, so only all of them together can tell.
    let has_run = |variant: &String| cells.iter().any(|cell| cell.id.variant == *variant);
    if records().next().is_none() || !case.variants.iter().all(has_run) {
        return Vec::new();
    }
    let mut warnings = Vec::new();
    for function in case.grid.iter().flat_map(|grid| &grid.functions) {
        if !records().any(|record| record.source_name == function.name) {
            warnings.push(format!(
                "{}: the grid has no row for `{}`, as no cell of this run has a record of it.",
                case.name, function.name
            ));
        }
    }
    warnings
}

fn unmatched_patterns<'a>(case: &'a Case, cells: &[&Cell]) -> Vec<&'a Pattern> {
    let has_compiled = cells
        .iter()
        .any(|cell| cell.outcome == Outcome::Ok || cell.outcome.is_link_failure());
    if !has_compiled {
        return Vec::new();
    }
    let matches_a_symbol = |pattern: &Pattern| {
        let mut symbols = cells.iter().flat_map(|cell| &cell.symbols);
        symbols.any(|record| pattern.matches(&record.name) || pattern.matches(&record.source_name))
    };
    case.watch
        .iter()
        .filter(|pattern| !matches_a_symbol(pattern))
        .collect()
}
