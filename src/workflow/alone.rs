//! One cell, built as a run of its own that is not stored.

use std::{collections::BTreeMap, sync::Arc};

use super::{Error, Result, Stop};
use crate::{
    input::config::Selected,
    model::{Case, Cell, CellId, Run, RunKind, Selection, StepLog},
    pipeline::{Farm, Finished},
};

pub struct Alone {
    /// It has the records of the case and the toolchains.
    pub run: Run,
    pub cell: Cell,
    pub steps: Vec<StepLog>,
}

/// The cell is indeterminate if `stop` comes first.
pub async fn build_alone(farm: &Arc<Farm>, stop: &Stop, case: Case, id: &CellId) -> Result<Alone> {
    let selected = Selected {
        cases: vec![Arc::new(case)],
        cells: vec![id.clone()],
        selection: Selection::default(),
        folders: BTreeMap::new(),
        warnings: Vec::new(),
    };
    let Finished { run, mut logs } = farm.run(&selected, RunKind::Try, stop.requested()).await;
    let Some(cell) = run.cells.first().cloned() else {
        return Err(Error::indeterminate("the cell was not built"));
    };
    let mut log_of_case = logs.remove(&id.case).unwrap_or_default();
    let steps = log_of_case.remove(id).unwrap_or_default();
    Ok(Alone { run, cell, steps })
}
