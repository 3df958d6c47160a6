//! Shrinks a case. C-Vise proposes, and the farm judges each candidate as it would any cell.

mod cvise;
mod goal;
mod new_case;
mod reduction;

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use tokio::time::{sleep, timeout};

use self::{cvise::Cvise, goal::Goal, reduction::Reduction};
use super::{
    Result, Stop, Workspace,
    destination::Destination,
    failing::{FailingCell, Query},
    stored::needs_a_case,
};
use crate::{
    engine,
    model::FORMAT,
    pipeline::{Farm, Options},
    report::command::reduce::{Ending, Reduced, Shrinking, Size},
};

/// How long after the budget the result may take to be formatted and checked again.
const TIDYING: Duration = Duration::from_secs(60);
const PROGRESS_PERIOD: Duration = Duration::from_millis(250);

/// After this many candidates in a row that could not be told, the trouble is not theirs.
const INDETERMINATE_IN_A_ROW: u32 = 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Engine(#[from] engine::Error),
    #[error("C-Vise was lost: {0}")]
    Lost(String),
    #[error("C-Vise stopped early:\n{0}")]
    Failed(String),
    #[error("the farm could not tell about {INDETERMINATE_IN_A_ROW} candidates in a row: {0}")]
    Indeterminate(String),
}

pub struct Settings {
    /// A toolchain with which the case must stay good.
    pub good: Option<String>,
    /// The name of the new case, if it is not to be made from the old one's.
    pub name: Option<String>,
    pub budget: Duration,
    pub options: Options,
}

/// A new case that was written.
pub struct Written {
    pub reduced: Reduced,
    /// What cut the work short, after it had made the case smaller.
    pub failure: Option<Error>,
}

pub async fn reduce(workspace: &Workspace, cell: Query, settings: Settings) -> Result<Written> {
    let failing = FailingCell::find(workspace, cell)?;
    if failing.case.project.is_some() {
        return Err(needs_a_case(&failing.id));
    }
    failing.check_toolchains(&settings.good)?;
    let cases = workspace.project.cases_dir();
    let destination = new_case::destination(&cases, &failing.id.case, settings.name)?;
    let matrix = failing.matrix.clone();
    let written = workspace.with_farm_of(matrix, settings.options, async |farm, stop| {
        let goal = Goal::establish(farm, &failing, &destination.name, settings.good);
        let goal = stop.race(goal).await??;
        workspace.say(format!("keeping {}", goal.symptom));
        let job = Job {
            workspace,
            failing: &failing,
            destination: &destination,
            budget: settings.budget,
        };
        job.shrink_and_write(farm, stop, goal).await
    });
    written.await
}

struct Job<'a> {
    workspace: &'a Workspace,
    failing: &'a FailingCell,
    destination: &'a Destination,
    budget: Duration,
}

impl Job<'_> {
    async fn shrink_and_write(&self, farm: &Farm, stop: &Stop, goal: Goal) -> Result<Written> {
        let original = &self.failing.case.files;
        let reduction = Reduction::new(farm, &goal, original.clone());
        let cvise = stop.race(Cvise::new(farm)).await??;
        let (before, clock) = (Size::of(original), Instant::now());
        let (ending, failure) = tokio::select! {
            ended = reduction.shrink(&cvise) => match ended {
                Ok(()) => (Ending::Finished, None),
                Err(error) => (Ending::Failed, Some(error)),
            },
            () = sleep(self.budget) => (Ending::OutOfTime, None),
            _ = stop.requested() => (Ending::Interrupted, None),
            never = self.show_progress(&reduction, before) => match never {},
        };
        // The result stands without this, so neither trouble nor a second Ctrl-C may lose it.
        let tidying = timeout(TIDYING, reduction.tidy(&cvise));
        let _ = Stop::default().race(tidying).await;

        let after = reduction.size();
        let has_shrunk = after.characters < before.characters;
        if !has_shrunk && let Some(failure) = failure {
            return Err(failure.into());
        }
        self.destination
            .write(&new_case::files(&goal, reduction.best()))?;
        let reduced = Reduced {
            format: FORMAT,
            from: self.failing.id.clone(),
            id: goal.id.clone(),
            good: goal.good.clone(),
            folder: self.destination.folder.to_string_lossy().into(),
            symptom: goal.symptom.clone(),
            ending,
            before,
            after,
            candidates: reduction.candidates_tried(),
            seconds: clock.elapsed().as_secs(),
        };
        Ok(Written { reduced, failure })
    }

    async fn show_progress(&self, reduction: &Reduction<'_>, before: Size) -> Infallible {
        let mut show = self.workspace.observer.reduction_progress();
        let clock = Instant::now();
        loop {
            sleep(PROGRESS_PERIOD).await;
            show(Shrinking {
                before,
                now: reduction.size(),
                candidates: reduction.candidates_tried(),
                elapsed: clock.elapsed(),
                budget: self.budget,
            });
        }
    }
}
