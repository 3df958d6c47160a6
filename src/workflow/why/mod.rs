//! Gathers the story of a stored cell: its nearest neighbour, its history, and how close inlining was.

mod callers;
mod experiment;
mod flips;
mod margin;
pub mod pair;
mod search;

use std::time::Duration;

pub use self::experiment::Leave;
use self::experiment::{Laboratory, Unmeasured, with_laboratory, within};
use super::{Result, Workspace, stored::StoredCell};
use crate::{
    model::{FORMAT, SymbolRecord},
    report::cell::{
        counterparts::Counterparts,
        distance::Distance,
        nearest::{Contrast, Impact},
        why::{Nearest, Story},
    },
    store::change::CellChange,
};

/// How many symbols of one cell are measured.
const MOST_MEASURED: usize = 2;

/// Every build is cached, so where the `budget` is too short, asking again gets further.
pub async fn explain<'a>(
    workspace: &Workspace,
    stored: &'a StoredCell,
    leave: Leave,
    budget: Duration,
) -> Result<Story<'a>> {
    let subject = stored.subject();
    let neighbours = stored.neighbours()?;
    let records = subject.records();
    let (own, nearest) = tokio::join!(
        distances(workspace, stored, &records, leave, budget),
        contrast(workspace, stored, neighbours.nearest, leave, budget),
    );
    let (last_good, first_bad) = runs_around_the_break(workspace, stored).unwrap_or_default();
    Ok(Story {
        format: FORMAT,
        run: &stored.run.id,
        toolchain: subject.toolchain(),
        cell: &stored.cell,
        distances: own.found,
        unmeasured: own.unmeasured,
        nearest,
        also: neighbours.also,
        last_good,
        first_bad,
        change: change_of_project(workspace, stored),
    })
}

fn change_of_project(workspace: &Workspace, stored: &StoredCell) -> Option<CellChange> {
    stored.cell.project.as_ref()?;
    let changes = workspace.store.changes(&stored.run.id).ok()?.changes;
    changes.into_iter().find(|it| it.id == stored.cell.id)
}

async fn contrast(
    workspace: &Workspace,
    stored: &StoredCell,
    neighbour: Option<StoredCell>,
    leave: Leave,
    budget: Duration,
) -> Option<Nearest> {
    let neighbour = neighbour?;
    let among = Counterparts::among(&neighbour.cell);
    let own = stored.subject().records().into_iter();
    let counterparts: Vec<_> = own.filter_map(|record| among.of(record)).collect();
    let distances = distances(workspace, &neighbour, &counterparts, leave, budget).await;
    Some(Nearest {
        contrast: Contrast::between(stored.subject(), neighbour.subject()),
        distances: distances.found,
        unmeasured: distances.unmeasured,
    })
}

/// The last good run and the first bad one, if the stored cell belongs to the break that still lasts.
fn runs_around_the_break(
    workspace: &Workspace,
    stored: &StoredCell,
) -> Option<(Option<String>, Option<String>)> {
    if Impact::of(&stored.cell) != Impact::Harm {
        return None;
    }
    let mut timelines = workspace.store.timelines().ok()?;
    let timeline = timelines.cells.remove(&stored.cell.id)?;
    if *timeline.first_bad.as_ref()? > stored.run.id {
        return None;
    }
    Some((timeline.last_good, timeline.first_bad))
}

struct Distances {
    found: Vec<Distance>,
    /// Why one is missing.
    unmeasured: Option<String>,
}

/// The distances that the compiler printed, and those that can be measured.
async fn distances(
    workspace: &Workspace,
    stored: &StoredCell,
    records: &[&SymbolRecord],
    leave: Leave,
    budget: Duration,
) -> Distances {
    let mut open = records.to_vec();
    open.retain(|record| margin::is_open(record));
    // A link that inlines has the last word.
    open.sort_by_key(|record| (record.deferred, record.calls_left == Some(0)));
    open.truncate(MOST_MEASURED);
    let mut measured: Vec<_> = open.iter().map(|&it| Distance::printed([it])).collect();
    let mut unmeasured = None;
    if !open.is_empty() {
        let measuring = with_laboratory(workspace, stored, leave, async |laboratory| {
            within(budget, measure(laboratory?, &open, &mut measured)).await?
        });
        let noted = measuring.await;
        unmeasured = noted.unwrap_or_else(|cause| Some(margin::not_measured(&cause)));
    }
    let others = records.iter().copied().filter(|it| !open.contains(it));
    measured.push(Distance::printed(others));
    Distances {
        found: measured.concat(),
        unmeasured,
    }
}

/// It gives a note if no threshold turns one of the decisions.
async fn measure(
    laboratory: Laboratory<'_>,
    records: &[&SymbolRecord],
    distances: &mut [Vec<Distance>],
) -> Result<Option<String>, Unmeasured> {
    let mut note = None;
    for (record, distances) in records.iter().zip(distances) {
        let experiment = laboratory.experiment(record, &record.name).await?;
        if margin::measure(&experiment, distances).await?.is_none() {
            note = Some(margin::no_threshold(record));
        }
    }
    Ok(note)
}
