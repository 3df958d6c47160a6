//! Gathers the story of a stored cell: its nearest neighbour, its history, and how close inlining was.

use std::time::Duration;

use tokio::time::timeout;

use super::{
    Result, Workspace, restore,
    stored::StoredCell,
    threshold::{self, Question, ThresholdOption, Unmeasured},
};
use crate::{
    model::{Case, FORMAT, Role, SymbolRecord},
    pipeline::{Farm, Options},
    report::cell::{
        nearest::{self, Contrast, Impact},
        why::{Distance, Nearest, Story},
    },
};

/// How long gcc's thresholds are searched for. Every build is cached, so asking again gets further.
const PATIENCE: Duration = Duration::from_secs(10);
/// How many symbols of one cell are measured.
const MOST_MEASURED: usize = 2;

/// Unless `may_build` is set, it only reads the stored runs.
pub async fn explain<'a>(
    workspace: &Workspace,
    stored: &'a StoredCell,
    may_build: bool,
) -> Result<Story<'a>> {
    let subject = stored.subject();
    let neighbours = stored.neighbours()?;
    let records = subject.records();
    let (own, nearest) = tokio::join!(
        distances(workspace, stored, &records, may_build),
        contrast(workspace, stored, neighbours.nearest, may_build),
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
    })
}

async fn contrast(
    workspace: &Workspace,
    stored: &StoredCell,
    neighbour: Option<StoredCell>,
    may_build: bool,
) -> Option<Nearest> {
    let neighbour = neighbour?;
    let mut counterparts = Vec::new();
    for record in stored.subject().records() {
        counterparts.extend(nearest::counterpart(record, &neighbour.cell));
    }
    let distances = distances(workspace, &neighbour, &counterparts, may_build).await;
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
    may_build: bool,
) -> Distances {
    let mut distances = Distances {
        found: Distance::printed(records.iter().copied()),
        unmeasured: None,
    };
    let questions = open_questions(stored, records);
    if questions.is_empty() {
        return distances;
    }
    let measured = if may_build {
        measure_in_time(workspace, stored, &questions, &mut distances).await
    } else {
        Err(Unmeasured::NotWanted)
    };
    if let Err(cause) = measured {
        let note = format!("gcc prints no distance, and it was not measured: {cause}.");
        distances.unmeasured = Some(note);
    }
    distances
}

fn open_questions<'a>(stored: &'a StoredCell, records: &[&'a SymbolRecord]) -> Vec<Question<'a>> {
    records
        .iter()
        .filter(|record| threshold::is_open(record))
        .filter_map(|record| question_about(stored, record))
        .take(MOST_MEASURED)
        .collect()
}

fn question_about<'a>(stored: &'a StoredCell, record: &'a SymbolRecord) -> Option<Question<'a>> {
    for step in stored.subject().steps() {
        let is_build = matches!(step.role, Role::Compile | Role::Link);
        if !is_build || step.subject != record.place.name() {
            continue;
        }
        if let Some(option) = ThresholdOption::of(&stored.toolchain(&step.toolchain)) {
            return Some(Question {
                record,
                step,
                option,
            });
        }
    }
    None
}

/// What has been found by the time that it fails stays in `distances`.
async fn measure_in_time(
    workspace: &Workspace,
    stored: &StoredCell,
    questions: &[Question<'_>],
    distances: &mut Distances,
) -> Result<(), Unmeasured> {
    let (matrix, case) = stored.matrix_and_case()?;
    let ended = workspace.with_farm_of(matrix, Options::default(), async |farm, stop| {
        let measuring = measure(farm, stored, &case, questions, distances);
        stop.race(timeout(PATIENCE, measuring)).await
    });
    let in_time = ended.await.map_err(|_| Unmeasured::Interrupted)?;
    in_time.map_err(|_| Unmeasured::TookTooLong)?
}

async fn measure(
    farm: &Farm,
    stored: &StoredCell,
    case: &Case,
    questions: &[Question<'_>],
    distances: &mut Distances,
) -> Result<(), Unmeasured> {
    pin_images_of_the_run(farm, stored).await?;
    for question in questions {
        match threshold::measure(farm, case, &stored.cell.id, question).await? {
            Some(distance) => distances.found.push(distance),
            None => {
                let symbol = &question.record.display;
                let note = format!("No size threshold turns gcc's decision about {symbol}.");
                distances.unmeasured = Some(note);
            }
        }
    }
    Ok(())
}

async fn pin_images_of_the_run(farm: &Farm, stored: &StoredCell) -> Result<(), Unmeasured> {
    for name in stored.subject().toolchains() {
        let record = stored.toolchain(name);
        // Reading a run must not start whatever program it names on this machine.
        if record.host {
            return Err(Unmeasured::OnHost(name.into()));
        }
        if !restore::pin_recorded(farm, name, &record).await? {
            return Err(Unmeasured::ImageGone(name.into()));
        }
    }
    Ok(())
}
