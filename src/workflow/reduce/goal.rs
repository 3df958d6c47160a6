//! What every candidate of a reduction must keep.

use std::collections::BTreeSet;

use super::new_case;
use crate::{
    input::config::CASE_FILE,
    model::{
        Blob, Breach, Case, Cell, CellId, Files, Outcome, Place, Role, Status, Symptom, WrongValue,
    },
    pipeline::{CellResult, Farm, LoadedCase},
    toolchain::messages::read_failure,
    workflow::{
        Error, Result,
        failing::{FailingCell, check_observed},
    },
};

pub struct Goal {
    /// The cell of the new case that must fail, and the one that must not.
    pub id: CellId,
    pub good: Option<CellId>,
    pub case_toml: Blob,
    pub symptom: Symptom,
    /// The original's. A candidate may have fewer, and no others.
    complaints: BTreeSet<String>,
}

/// The farm could not tell about a candidate, for this reason.
pub struct Undecided(pub String);

impl Goal {
    /// Builds the case as it is, and checks that there is something to keep. `name` is the new case's.
    pub async fn establish(
        farm: &Farm,
        failing: &FailingCell,
        name: &str,
        good: Option<String>,
    ) -> Result<Self> {
        let original = farm.cell(&failing.loaded_case(), &failing.id).await;
        let symptom = failing.symptom(&original.cell)?;
        let case_toml = new_case::case_toml(&failing.case, name, &failing.id, &symptom)?;

        // It is built again under its new name, which is also that of its default target.
        let case = load(farm, name, &case_toml, &failing.case.files)?;
        let id = CellId {
            case: name.into(),
            ..failing.id.clone()
        };
        let renamed = farm.cell(&case, &id).await;
        // The new case has no rules yet, so it cannot show a broken one by itself.
        let symptom = if symptom.breach.is_some() {
            with_new_target(symptom, &failing.case, &case.case)
        } else {
            failing.symptom(&renamed.cell)?
        };
        let good = good.map(|toolchain| CellId {
            toolchain,
            ..id.clone()
        });
        match &good {
            Some(good) => check_good(&symptom, &farm.cell(&case, good).await.cell)?,
            None => check_specific(&symptom)?,
        }
        Ok(Self {
            id,
            good,
            case_toml,
            symptom,
            complaints: complaints(&renamed),
        })
    }

    pub async fn is_met_by(&self, farm: &Farm, sources: &Files) -> Result<bool, Undecided> {
        // It is loaded as the finished case will be, since its text decides about its default target.
        let Ok(case) = load(farm, &self.id.case, &self.case_toml, sources) else {
            return Ok(false);
        };
        let bad = build(farm, &case, &self.id).await?;
        if !self.symptom.shows_exactly_in(&bad.cell) {
            return Ok(false);
        }
        if !complaints(&bad).is_subset(&self.complaints) {
            return Ok(false);
        }
        let Some(good) = &self.good else {
            return Ok(true);
        };
        let good = build(farm, &case, good).await?;
        Ok(self.symptom.is_absent_from(&good.cell))
    }
}

/// A default target is named after its case.
fn with_new_target(mut symptom: Symptom, old: &Case, new: &Case) -> Symptom {
    let place = match &mut symptom.breach {
        Some(Breach::WrongValue(WrongValue {
            place: Place::Target(name),
            ..
        }))
        | Some(Breach::MissingRecord {
            target: Some(name), ..
        }) => name,
        _ => return symptom,
    };
    let mut pairs = old.targets.iter().zip(&new.targets);
    if let Some((_, renamed)) = pairs.find(|(target, _)| target.name == *place) {
        place.clone_from(&renamed.name);
    }
    symptom
}

fn load(farm: &Farm, name: &str, case_toml: &Blob, sources: &Files) -> Result<LoadedCase> {
    let mut files = sources.clone();
    files.insert(CASE_FILE.into(), case_toml.clone());
    Ok(LoadedCase::from_files(name, files, &farm.matrix)?)
}

async fn build(farm: &Farm, case: &LoadedCase, id: &CellId) -> Result<CellResult, Undecided> {
    let built = farm.cell(case, id).await;
    if built.cell.outcome == Outcome::Indeterminate {
        return Err(Undecided(built.cell.reason.unwrap_or_default()));
    }
    Ok(built)
}

fn check_good(symptom: &Symptom, cell: &Cell) -> Result<()> {
    check_observed(cell)?;
    if !symptom.is_absent_from(cell) {
        return Err(Error::BadInput(format!(
            "{} is not good: it gives {}",
            cell.id.toolchain,
            Symptom::describe(cell)
        )));
    }
    Ok(())
}

/// Without a good toolchain, the symptom alone must tell the bug from any other breakage.
fn check_specific(symptom: &Symptom) -> Result<()> {
    let outcome = symptom.outcome;
    if symptom.breach.is_some() && symptom.wrong_value().is_none() {
        return Err(Error::BadInput(format!(
            "an empty program is {symptom} too, so there is nothing to keep: name a toolchain that is as expected with --good"
        )));
    }
    if symptom.finding.is_none() && matches!(outcome, Outcome::WrongResult | Outcome::Timeout) {
        return Err(Error::BadInput(format!(
            "any broken program gives {outcome}, so there is nothing to keep: name a toolchain that works with --good"
        )));
    }
    Ok(())
}

/// Everything that is wrong with a cell: its failed steps, the names that a linker refused, and its
/// harmful findings.
fn complaints(built: &CellResult) -> BTreeSet<String> {
    let mut complaints = BTreeSet::new();
    for step in &built.log {
        if step.role == Role::Evidence || step.status == Status::Exit(0) {
            continue;
        }
        let failure = read_failure(step.role, step.status, &step.output);
        complaints.insert(format!("{} {}", step.subject, failure.outcome));
        complaints.extend(failure.undefined);
        complaints.extend(failure.duplicates);
    }
    for finding in built.cell.findings.iter().filter(|finding| !finding.latent) {
        complaints.insert(format!("{} {}", finding.kind, finding.symbol));
    }
    complaints
}
