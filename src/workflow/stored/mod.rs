//! Finds the stored cell that an argument means, and the matrix and case that built it.

mod advice;
mod neighbours;

use std::{collections::BTreeSet, io, path::Path};

use super::{Error, Result, history};
use crate::{
    input::config::{self, CASES_FOLDER, MATRIX_FILE, Project},
    model::{Case, CaseLog, Cell, CellId, Files, Matrix, Run, ToolchainRecord},
    report::cell::Subject,
    store::{Store, files_of_case},
};

pub struct StoredCell {
    store: Store,
    pub run: Run,
    pub cell: Cell,
    log: CaseLog,
}

/// Reads a cell's id as a user types it, or as a shell completes it.
pub(super) fn parse_id(typed: &str) -> Result<CellId> {
    let id = typed.trim_end_matches('/');
    id.parse().map_err(Error::bad_input)
}

impl StoredCell {
    /// Without `named_run`, it looks in the newest run that has the cell. `CELL@RUN` names a run too.
    pub fn find(store: &Store, typed: &str, named_run: Option<&str>) -> Result<Self> {
        if let Some((cell, run)) = typed.split_once('@') {
            return Self::find(store, cell, Some(run));
        }
        let id = parse_id(typed).ok();
        let run = run_to_search(store, id.as_ref(), named_run)?;
        let found = run.cells.iter().find(|cell| Some(&cell.id) == id.as_ref());
        if let Some(cell) = found.cloned() {
            return Self::new(store, run, cell);
        }

        let mut known: BTreeSet<CellId> = run.cells.iter().map(|cell| cell.id.clone()).collect();
        let lack = if named_run.is_some() {
            format!("run {} has no cell", run.id)
        } else {
            known.extend(store.timelines()?.cells.into_keys());
            "no stored run has a cell".into()
        };
        let advice = advice::instead_of(typed, &known, &run);
        Err(Error::BadInput(format!("{lack} `{typed}`. {advice}")))
    }

    fn new(store: &Store, run: Run, cell: Cell) -> Result<Self> {
        Ok(Self {
            log: store.log(&run.id, &cell.id.case)?,
            store: store.clone(),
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

    /// The farm as it was in the run.
    pub(super) fn sources(&self) -> Result<Files> {
        Ok(self.store.sources(&self.run.id)?)
    }

    /// What the run recorded of a toolchain, which is nothing if it never came to use it.
    pub(super) fn toolchain(&self, name: &str) -> ToolchainRecord {
        self.run.toolchains.get(name).cloned().unwrap_or_default()
    }

    /// The matrix and the case as they were in the run.
    pub(super) fn matrix_and_case(&self) -> Result<(Matrix, Case)> {
        let name = &self.cell.id.case;
        let folder = format!("{CASES_FOLDER}/{name}/");
        let mut of_matrix = self.sources()?;
        let of_case = files_of_case(&of_matrix, name);
        of_matrix.retain(|path, _| !Path::new(path).starts_with(CASES_FOLDER));
        let matrix = self.read_matrix(&of_matrix)?;
        if matrix.projects.contains_key(name) {
            return Err(needs_a_case(&self.cell.id));
        }
        let place = self.store.dir(&self.run.id).join(folder);
        let case = config::load_case(name, of_case, &place, &matrix)?;
        Ok((matrix, case))
    }

    /// A matrix is read from disk, and a packed run has none there.
    fn read_matrix(&self, files: &Files) -> Result<Matrix> {
        let scratch = tempfile::tempdir().map_err(|error| self.cannot_unpack(error))?;
        let root = scratch.path().join(&self.run.id);
        config::write_folder(&root, files).map_err(|error| self.cannot_unpack(error))?;
        Ok(Project::find(&root, Some(Path::new(MATRIX_FILE)))?.matrix)
    }

    fn cannot_unpack(&self, error: io::Error) -> Error {
        Error::Indeterminate(format!("cannot unpack run {}: {error}", self.run.id))
    }
}

fn run_to_search(store: &Store, id: Option<&CellId>, named_run: Option<&str>) -> Result<Run> {
    if let Some(run) = named_run {
        return history::load(store, run);
    }
    if let Some(id) = id
        && let Some(run) = store.newest_with(id)?
    {
        return Ok(run);
    }
    history::load(store, "latest")
}

/// For what builds a cell's sources again, which a run does not keep of a project.
pub(super) fn needs_a_case(id: &CellId) -> Error {
    Error::BadInput(format!(
        "{} is a project, whose sources no run keeps, and this takes a case. `linkfarm run {id}` scans it again",
        id.case
    ))
}
