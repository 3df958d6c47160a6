//! Finds the stored cell that an argument means, and the farm that built it.

use std::{collections::BTreeSet, path::Path};

use crate::{
    cli::{Context, Error, Result},
    input::{
        config,
        config::{CASES_FOLDER, MATRIX_FILE, Project},
    },
    model::{Case, CaseLog, Cell, CellGlob, CellId, Files, Matrix, Run},
    report::cell::{Subject, nearest, nearest::Impact},
    store::Store,
};

/// How many ids an error offers, and how many other runs are opened in search of a neighbour.
const FEW: usize = 5;

#[derive(clap::Args)]
pub struct Which {
    /// The cell, as case/variant/toolchain/profile
    pub cell: String,
    /// The run: an id, the start of one, or `latest` [default: the newest that has the cell]
    #[arg(long, value_name = "ID")]
    pub run: Option<String>,
}

pub struct Stored {
    pub store: Store,
    pub run: Run,
    pub cell: Cell,
    log: CaseLog,
}

impl Stored {
    pub fn find(cx: &Context, which: &Which) -> Result<Self> {
        let store = cx.store(&cx.project()?);
        let id = which.cell.trim_end_matches('/').parse::<CellId>().ok();
        let newest_with = match (&which.run, &id) {
            (None, Some(id)) => store.newest_with(id)?,
            _ => None,
        };
        let run = match newest_with {
            Some(run) => run,
            None => store.load(&store.resolve(which.run.as_deref().unwrap_or("latest"))?)?,
        };
        if let Some(cell) = run
            .cells
            .iter()
            .find(|cell| Some(&cell.id) == id.as_ref())
            .cloned()
        {
            return Self::new(store, run, cell);
        }
        let mut known: BTreeSet<CellId> = run.cells.iter().map(|cell| cell.id.clone()).collect();
        if which.run.is_none() {
            known.extend(store.timelines()?.cells.into_keys());
        }
        let place = which
            .run
            .as_ref()
            .map_or("no stored run has a".into(), |_| {
                format!("run {} has no", run.id)
            });
        Err(Error::bad_input(format!(
            "{place} cell `{}`{}",
            which.cell,
            advice(&which.cell, &known, &run)
        )))
    }

    fn new(store: Store, run: Run, cell: Cell) -> Result<Self> {
        Ok(Self {
            log: store.log(&run.id, &cell.id.case)?,
            store,
            run,
            cell,
        })
    }

    pub fn subject(&self) -> Subject<'_> {
        Subject {
            run: &self.run,
            cell: &self.cell,
            log: self.log.get(&self.cell.id).map_or(&[], Vec::as_slice),
        }
    }

    /// The matrix and the case as they were in the run.
    pub fn farm(&self) -> Result<(Matrix, Case)> {
        let (name, mut sources) = (&self.cell.id.case, self.store.sources(&self.run.id)?);
        let folder = format!("{CASES_FOLDER}/{name}/");
        let inside = |(path, blob): (&String, &_)| {
            Some((path.strip_prefix(&folder)?.to_owned(), Clone::clone(blob)))
        };
        let files: Files = sources.iter().filter_map(inside).collect();
        // A matrix is read from disk, and a packed run has none there.
        sources.retain(|path, _| !Path::new(path).starts_with(CASES_FOLDER));
        let unpack =
            |error| Error::indeterminate(format!("cannot unpack run {}: {error}", self.run.id));
        let scratch = tempfile::tempdir().map_err(unpack)?;
        let root = scratch.path().join(&self.run.id);
        config::write_folder(&root, &sources).map_err(unpack)?;
        let matrix = Project::find(&root, Some(Path::new(MATRIX_FILE)))?.matrix;
        let case = config::load_case(
            name,
            files,
            &self.store.dir(&self.run.id).join(folder),
            &matrix,
        )?;
        Ok((matrix, case))
    }

    /// The nearest cell that ends the other way, and the nearest along each other axis.
    pub fn neighbours(&self) -> Result<(Option<Self>, Vec<CellId>)> {
        let axes = |other: &CellId| {
            nearest::axes(&self.cell.id, other)
                .into_iter()
                .map(|(axis, ..)| axis)
                .collect::<Vec<_>>()
        };
        let own = nearest::ranked(&self.run, &self.cell, &[&self.run]);
        // A run of a few cells leaves the rest of the case to earlier runs.
        let mut others = Vec::new();
        if own.first().is_none_or(|(_, cell)| axes(&cell.id).len() > 1) {
            let timelines = self.store.timelines().unwrap_or_default();
            let of_case = timelines
                .cells
                .iter()
                .filter(|(id, _)| id.case == self.cell.id.case);
            let newest: BTreeSet<_> = of_case
                .filter_map(|(_, line)| Some(&line.spans.last()?.last))
                .collect();
            let ids = newest
                .into_iter()
                .rev()
                .filter(|id| **id != self.run.id)
                .take(FEW);
            let mut seen: BTreeSet<CellId> =
                self.run.cells.iter().map(|cell| cell.id.clone()).collect();
            for mut run in ids.filter_map(|id| self.store.load(id).ok()) {
                run.cells
                    .retain(|cell| cell.outcome.is_observed() && seen.insert(cell.id.clone()));
                others.push(run);
            }
        }
        let runs: Vec<&Run> = [&self.run].into_iter().chain(&others).collect();
        let ranked = nearest::ranked(&self.run, &self.cell, &runs);
        let Some((run, cell)) = ranked.first() else {
            return Ok((None, Vec::new()));
        };
        let mut taken = BTreeSet::from([axes(&cell.id)]);
        let ids = ranked.iter().map(|(_, cell)| cell.id.clone());
        let also = ids
            .filter(|id| axes(id).len() == 1 && taken.insert(axes(id)))
            .collect();
        Ok((
            Some(Self::new(
                self.store.clone(),
                (*run).clone(),
                (*cell).clone(),
            )?),
            also,
        ))
    }
}

/// What to type in place of `text`.
fn advice(text: &str, known: &BTreeSet<CellId>, newest: &Run) -> String {
    let lines = |ids: &[&CellId]| {
        ids.iter()
            .take(FEW)
            .map(|id| format!("\n  {id}"))
            .collect::<String>()
    };
    let glob = text.parse::<CellGlob>().ok();
    let mut matched: Vec<&CellId> = known
        .iter()
        .filter(|id| glob.as_ref().is_some_and(|glob| glob.matches(id)))
        .collect();
    let failing: BTreeSet<&CellId> = newest
        .cells
        .iter()
        .filter(|cell| Impact::of(cell) == Impact::Harm)
        .map(|cell| &cell.id)
        .collect();
    if !matched.is_empty() {
        matched.sort_by_key(|id| !failing.contains(id));
        return format!(
            ". Name one as case/variant/toolchain/profile, such as:{}",
            lines(&matched)
        );
    }
    let (typed, parts) = (text.to_lowercase(), text.split('/').count());
    let distance = |id: &CellId| {
        let start = id.parts()[..parts.min(4)].join("/").to_lowercase();
        strsim::damerau_levenshtein(&typed, &start)
    };
    let mut near: Vec<(usize, &CellId)> = known.iter().map(|id| (distance(id), id)).collect();
    near.sort_by_key(|(distance, id)| (*distance, !failing.contains(id)));
    let least = near.first().map_or(0, |(distance, _)| *distance);
    let is_close = |distance: usize| distance <= (least + 1).min((typed.len() / 3).max(2));
    let near: Vec<&CellId> = near
        .into_iter()
        .filter(|(d, _)| is_close(*d))
        .map(|(_, id)| id)
        .collect();
    match near.is_empty() {
        true => {
            ". `linkfarm run` builds and stores cells, and `linkfarm report` shows those that are stored."
                .into()
        }
        false => format!(
            ". Did you mean:{}\nIf it is spelt right, `linkfarm run` has yet to build it.",
            lines(&near)
        ),
    }
}
