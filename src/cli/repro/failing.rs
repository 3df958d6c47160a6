//! The cell that `bisect` and `reduce` start from.

use std::sync::Arc;

use super::stored::{Stored, Which};
use crate::{
    cli::{Context, Error, Result},
    input::{config, config::Request},
    model::{Case, Cell, CellId, Matrix, Outcome},
    workflow::symptom::Symptom,
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The cell, as case/variant/toolchain/profile
    cell: String,
    /// Take the sources and the matrix from this stored run [default: those of today]
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// The symbol to follow, where the cell has findings on several [default: the first]
    #[arg(long, value_name = "NAME")]
    symbol: Option<String>,
}

pub struct Failing {
    pub id: CellId,
    pub matrix: Matrix,
    pub case: Case,
    symbol: Option<String>,
}

impl Failing {
    /// The case in `cases/`, else the one in a stored run, else the built-in one.
    pub fn find(cx: &Context, Args { cell, run, symbol }: Args) -> Result<Self> {
        let project = cx.project()?;
        let id = cell
            .trim_end_matches('/')
            .parse::<CellId>()
            .map_err(Error::bad_input);
        let has_runs = cx.store(&project).ids().is_ok_and(|ids| !ids.is_empty());
        let which = Which { cell, run };
        let on_disk = id
            .as_ref()
            .is_ok_and(|id| project.cases_dir().join(&id.case).exists());
        if which.run.is_some() || (has_runs && !on_disk) {
            match Stored::find(cx, &which) {
                Ok(stored) => {
                    cx.say(&format!(
                        "note: the sources are those of run {}",
                        stored.run.id
                    ));
                    let (matrix, case) = stored.farm()?;
                    return Ok(Self {
                        id: stored.cell.id,
                        matrix,
                        case,
                        symbol,
                    });
                }
                Err(error) if which.run.is_some() || id.is_err() => return Err(error),
                Err(_) => {}
            }
        }
        let id = id?;
        let selected = project.select(&Request {
            arguments: vec![id.to_string()],
            ..Request::default()
        })?;
        let case = selected
            .cases
            .into_iter()
            .next()
            .ok_or_else(|| Error::bad_input("no cell is selected"))?;
        Ok(Self {
            id,
            matrix: project.matrix,
            case: Arc::unwrap_or_clone(case),
            symbol,
        })
    }

    pub fn check_toolchain(&self, name: &str) -> Result<()> {
        Ok(config::check_toolchain(&self.matrix, name)?)
    }

    /// What is wrong with the cell as it was just built.
    pub fn symptom(&self, cell: &Cell) -> Result<Symptom> {
        observed(cell)?;
        Symptom::of(cell, self.symbol.as_deref()).map_err(|cause| {
            Error::bad_input(cause.replacen(&cell.id.to_string(), &self.id.to_string(), 1))
        })
    }
}

pub fn observed(cell: &Cell) -> Result<()> {
    let (toolchain, reason) = (
        &cell.id.toolchain,
        cell.reason.as_deref().unwrap_or_default(),
    );
    match cell.outcome {
        Outcome::Indeterminate => Err(Error::indeterminate(format!(
            "the farm could not tell: {reason}"
        ))),
        Outcome::Unsupported => Err(Error::bad_input(format!(
            "{toolchain} cannot do this cell: {reason}"
        ))),
        _ => Ok(()),
    }
}
