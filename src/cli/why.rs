//! `linkfarm why`.

use std::time::Duration;

use super::{
    Context, Exit, Result, building, progress,
    repro::stored::{Stored, Which},
};
use crate::{
    model::{FORMAT, Family, Role, SymbolRecord},
    pipeline::{Farm, Options},
    report::cell::{
        nearest,
        nearest::{Contrast, Impact},
        why,
        why::{Distance, Nearest, Story},
    },
    workflow::threshold,
};

/// How long gcc's thresholds are searched for. Every build is cached, so asking again gets further.
const PATIENCE: Duration = Duration::from_secs(10);

/// Explain a stored cell: its finding, each unit's part in it, and the nearest cell that works
///
/// clang prints how far each call was from its inlining threshold. gcc does not, so the cell is built
/// with other thresholds until the decision turns, if the run's image is on this machine.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkfarm why inline-helper/inline/gcc-12/O2")]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// Only read the stored run, and build nothing
    #[arg(long)]
    no_measure: bool,
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let stored = Stored::find(cx, &args.which)?;
    let subject = stored.subject();
    let (neighbour, also) = stored.neighbours()?;
    let records = subject.records();
    let of_neighbour = async {
        let other = neighbour.as_ref()?;
        let theirs = records
            .iter()
            .filter_map(|record| nearest::counterpart(record, &other.cell))
            .collect();
        let (distances, unmeasured) = distances(other, theirs, !args.no_measure).await;
        Some(Nearest {
            contrast: Contrast::between(subject, other.subject()),
            distances,
            unmeasured,
        })
    };
    let both = async {
        tokio::join!(
            distances(&stored, records.clone(), !args.no_measure),
            of_neighbour
        )
    };
    let ((distances, unmeasured), nearest) = both.await;

    let timeline = stored
        .store
        .timelines()
        .ok()
        .and_then(|mut all| all.cells.remove(&stored.cell.id));
    let is_current = |first_bad: &String| {
        *first_bad <= stored.run.id && Impact::of(&stored.cell) == Impact::Harm
    };
    let timeline = timeline
        .filter(|line| line.first_bad.as_ref().is_some_and(is_current))
        .unwrap_or_default();
    let story = Story {
        format: FORMAT,
        run: &stored.run.id,
        toolchain: subject.toolchain(),
        cell: &stored.cell,
        distances,
        unmeasured,
        nearest,
        also,
        last_good: timeline.last_good,
        first_bad: timeline.first_bad,
    };
    cx.result(&story, || why::render(subject, &story, cx.screen()))?;
    Ok(Exit::Done)
}

/// The distances that are printed or can be measured, and why any is missing.
async fn distances(
    stored: &Stored,
    records: Vec<&SymbolRecord>,
    may_build: bool,
) -> (Vec<Distance>, Option<String>) {
    let mut found = Distance::printed(records.iter().copied());
    let is_gcc = |name: &String| {
        stored
            .run
            .toolchains
            .get(name)
            .is_some_and(|it| it.family == Some(Family::Gcc))
    };
    let with_step = |record: &&SymbolRecord| {
        let mut steps = stored
            .subject()
            .steps()
            .filter(|step| matches!(step.role, Role::Compile | Role::Link));
        let step =
            steps.find(|step| step.subject == record.place.name() && is_gcc(&step.toolchain))?;
        Some(((*record).clone(), step))
    };
    let open = records.iter().filter(|record| threshold::is_open(record));
    let open: Vec<_> = open.filter_map(with_step).take(2).collect();
    let missing = |cause: &str| {
        Some(format!(
            "gcc prints no distance, and it was not measured: {cause}."
        ))
    };
    let (matrix, case) = match stored.farm() {
        _ if open.is_empty() => return (found, None),
        _ if !may_build => return (found, missing("--no-measure was given")),
        Ok(farm) => farm,
        Err(error) => return (found, missing(&error.message)),
    };
    let farm = Farm::new(matrix, Options::default(), progress::shown());
    let measuring = async {
        for name in stored.subject().toolchains() {
            let record = stored.run.toolchains.get(name).cloned().unwrap_or_default();
            // Reading a run must not start whatever program it names on this machine.
            if record.host {
                return Err(format!("{name} runs outside a sandbox"));
            } else if !farm
                .pin(name, &record)
                .await
                .map_err(|error| error.to_string())?
            {
                return Err(format!("the run's image of {name} is not on this machine"));
            }
        }
        let mut undecided = None;
        for (record, step) in &open {
            match farm.turn(&case, &stored.cell.id, step, record).await? {
                Some(turn) => found.push(Distance {
                    parameter: Some(turn.parameter),
                    ..Distance::of(record, turn.inlined, turn.needed, turn.threshold)
                }),
                None => {
                    undecided = Some(format!(
                        "No size threshold turns gcc's decision about {}.",
                        record.display
                    ))
                }
            }
        }
        Ok(undecided)
    };
    let note = tokio::select! {
        measured = measuring => measured.unwrap_or_else(|cause| missing(&cause)),
        () = tokio::time::sleep(PATIENCE) => missing("it took too long; ask again to go on from there"),
        _ = building::interrupted() => missing("it was interrupted"),
    };
    farm.engine.shutdown().await;
    (found, note)
}
