//! `linkfarm reduce`.

mod new_case;
mod shrinking;

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use serde::Serialize;

use super::{
    Context, Error, Exit, Result, building,
    init::cannot_write,
    progress,
    repro::{failing, failing::Failing},
};
use crate::{
    input::{
        config,
        config::{CASE_FILE, EXPECT_FILE},
    },
    model::{
        CellId, FORMAT, Outcome, is_name,
        text::{count, printable},
        words,
    },
    pipeline::{Farm, LoadedCase, Options},
    workflow::{
        reduce,
        reduce::{Cvise, Goal, Reduction, Size},
        symptom::{Symptom, describe},
    },
};

/// How long after the budget the result may take to be formatted and checked again.
const TIDYING: Duration = Duration::from_secs(60);

/// Shrink a failing cell's sources with C-Vise, into a new case
///
/// Every candidate is built by the farm, and is kept only if it has the same finding on the same symbol.
/// When the time is up, or at Ctrl-C, the smallest so far is written. The original is never edited.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkfarm reduce inline-helper/inline/gcc-12/O2 --good gcc-11")]
pub struct Args {
    #[command(flatten)]
    cell: failing::Args,
    /// A toolchain with which the case must stay good
    #[arg(long, value_name = "TOOLCHAIN")]
    good: Option<String>,
    /// The name of the new case [default: the case's, with -reduced]
    #[arg(long)]
    name: Option<String>,
    /// The time budget, such as 90s, 20m or 2h. A bare number is seconds
    #[arg(long, value_name = "TIME", default_value = "8m", value_parser = duration)]
    budget: Duration,
    /// How many candidates are built at a time [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

fn duration(text: &str) -> std::result::Result<Duration, String> {
    let parsed = text.parse().map(Duration::from_secs).ok().or_else(|| {
        text.parse::<jiff::SignedDuration>()
            .ok()
            .and_then(|duration| duration.try_into().ok())
    });
    parsed
        .filter(|duration: &Duration| !duration.is_zero())
        .ok_or("write a time such as 90s, 20m or 2h".into())
}

words! {
    /// Why a reduction ended.
    pub enum Ending { Finished, OutOfTime, Interrupted, Failed }
}

/// This is what `reduce --json` prints.
#[derive(Serialize)]
struct Reduced<'a> {
    format: u32,
    from: &'a CellId,
    /// The cell of the new case.
    id: &'a CellId,
    good: Option<&'a CellId>,
    folder: String,
    symptom: &'a Symptom,
    ending: Ending,
    before: Size,
    after: Size,
    candidates: usize,
    seconds: u64,
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let failing = Failing::find(cx, args.cell)?;
    args.good
        .iter()
        .try_for_each(|name| failing.check_toolchain(name))?;
    let (name, folder) = destination(&cx.project()?.cases_dir(), &failing.id.case, args.name)?;
    let options = Options::with_jobs(args.jobs);
    let farm = Farm::new(failing.matrix.clone(), options, progress::shown());
    let work = async {
        let goal = tokio::select! {
            goal = goal(&farm, &failing, name, args.good) => goal?,
            reason = building::interrupted() => return Err(Error::indeterminate(reason)),
        };
        cx.say(&format!("keeping {}", goal.symptom));
        shrink(cx, &farm, &failing, goal, &folder, args.budget).await
    };
    let ended = work.await;
    farm.engine.shutdown().await;
    ended
}

fn destination(cases: &Path, original: &str, name: Option<String>) -> Result<(String, PathBuf)> {
    let is_free = |name: &String| cases.join(name).symlink_metadata().is_err();
    let numbered = (2..1000).map(|n| format!("{original}-reduced-{n}"));
    let free = || {
        [format!("{original}-reduced")]
            .into_iter()
            .chain(numbered)
            .find(is_free)
    };
    let name = name
        .or_else(free)
        .unwrap_or_else(|| format!("{original}-reduced"));
    let folder = cases.join(&name);
    if !is_name(&name) {
        Err(Error::bad_input(format!(
            "`{name}` cannot name a case: use letters, digits, `_` and `-`"
        )))
    } else if !is_free(&name) {
        Err(Error::bad_input(format!(
            "{} is already there: choose another --name",
            config::shown(&folder).display()
        )))
    } else {
        // Found out now, and not when the budget is spent.
        let parent = cases
            .ancestors()
            .find(|path| path.exists())
            .unwrap_or(cases);
        tempfile::tempfile_in(parent).map_err(cannot_write(&folder))?;
        Ok((name, folder))
    }
}

/// Builds the case as it is, and checks that there is something to keep.
async fn goal(farm: &Farm, failing: &Failing, name: String, good: Option<String>) -> Result<Goal> {
    let original = farm
        .cell(
            &LoadedCase::new(Arc::new(failing.case.clone())),
            &failing.id,
        )
        .await;
    let case_toml = new_case::case_toml(
        &failing.case,
        &failing.id,
        &failing.symptom(&original.cell)?,
    )?;
    // Under its new name, which is also that of its default target.
    let files = failing
        .case
        .files
        .clone()
        .into_iter()
        .chain([(CASE_FILE.into(), case_toml.clone())]);
    let case = config::load_case(&name, files.collect(), Path::new(&name), &farm.matrix)?;
    let (prepared, id) = (
        LoadedCase::new(Arc::new(case)),
        CellId {
            case: name,
            ..failing.id.clone()
        },
    );
    let good = good.map(|toolchain| CellId {
        toolchain,
        ..id.clone()
    });

    let built = farm.cell(&prepared, &id).await;
    let symptom = failing.symptom(&built.cell)?;
    match &good {
        Some(good) => {
            let cell = farm.cell(&prepared, good).await.cell;
            failing::observed(&cell)?;
            if !symptom.is_absent_from(&cell) {
                return Err(Error::bad_input(format!(
                    "{} is not good: it gives {}",
                    good.toolchain,
                    describe(&cell)
                )));
            }
        }
        None if symptom.finding.is_none()
            && matches!(symptom.outcome, Outcome::WrongResult | Outcome::Timeout) =>
        {
            return Err(Error::bad_input(format!(
                "any broken program gives {}, so there is nothing to keep: name a toolchain that works with --good",
                symptom.outcome
            )));
        }
        None => {}
    }
    Ok(Goal {
        complaints: reduce::complaints(&built),
        id,
        good,
        case_toml,
        symptom,
    })
}

async fn shrink(
    cx: &Context,
    farm: &Farm,
    failing: &Failing,
    goal: Goal,
    folder: &Path,
    budget: Duration,
) -> Result<Exit> {
    let reduction = Reduction::new(farm, goal, failing.case.files.clone());
    let mut stop = std::pin::pin!(building::interrupted());
    let cvise = tokio::select! {
        cvise = Cvise::new(farm) => cvise.map_err(Error::indeterminate)?,
        reason = &mut stop => return Err(Error::indeterminate(reason)),
    };
    let (before, clock) = (Size::of(&failing.case.files), Instant::now());
    let (ending, failure) = tokio::select! {
        ended = reduction.shrink(&cvise) => (if ended.is_ok() { Ending::Finished } else { Ending::Failed }, ended.err()),
        () = tokio::time::sleep(budget) => (Ending::OutOfTime, None),
        _ = &mut stop => (Ending::Interrupted, None),
        never = shrinking::show(cx, &reduction, before, budget) => match never {},
    };
    // The result stands without this, so neither trouble nor a second Ctrl-C may lose it.
    tokio::select! {
        _ = tokio::time::timeout(TIDYING, reduction.tidy(&cvise)) => {}
        _ = building::interrupted() => {}
    }

    let (
        Goal {
            id,
            good,
            case_toml,
            symptom,
            ..
        },
        mut files,
    ) = (&reduction.goal, reduction.best());
    let after = Size::of(&files);
    if let Some(failure) = failure
        .as_ref()
        .filter(|_| after.characters >= before.characters)
    {
        return Err(Error::indeterminate(failure));
    }
    files.insert(CASE_FILE.into(), case_toml.clone());
    files.insert(
        EXPECT_FILE.into(),
        new_case::expect_toml(id, symptom.outcome, good.as_ref()),
    );
    config::write_folder(folder, &files).map_err(cannot_write(folder))?;
    let reduced = Reduced {
        format: FORMAT,
        from: &failing.id,
        id,
        good: good.as_ref(),
        folder: folder.to_string_lossy().into(),
        symptom,
        ending,
        before,
        after,
        candidates: reduction.tally.borrow().tried(),
        seconds: clock.elapsed().as_secs(),
    };
    cx.result(&reduced, || printable(&reduced.render(folder)).into())?;
    failure.map_or(Ok(Exit::Done), |failure| Err(Error::indeterminate(failure)))
}

impl Reduced<'_> {
    fn render(&self, folder: &Path) -> String {
        let Self {
            id,
            symptom,
            before,
            after,
            seconds,
            ..
        } = self;
        let early = match self.ending {
            Ending::Finished => None,
            Ending::OutOfTime => Some("The time was up"),
            Ending::Interrupted => Some("It was interrupted"),
            Ending::Failed => Some("It failed on the way"),
        };
        let early = early.map(|why| {
            format!(
                "{why}. To go on from here: linkfarm reduce {id}{}\n",
                self.again()
            )
        });
        let good = self
            .good
            .map(|good| format!("{} is still good.\n", good.toolchain));
        let toolchains = [*id]
            .into_iter()
            .chain(self.good)
            .map(|id| id.toolchain.as_str());
        format!(
            "Wrote {}/: {} down to {}, after {} in {seconds}s.\n{} still gives {symptom}.\n{}{}\
             Next: linkfarm run {} --toolchain {}\n",
            config::shown(folder).display(),
            count(before.lines, "line"),
            after.lines,
            count(self.candidates, "candidate"),
            id.toolchain,
            good.unwrap_or_default(),
            early.unwrap_or_default(),
            id.case,
            toolchains.collect::<Vec<_>>().join(","),
        )
    }

    fn again(&self) -> String {
        self.good
            .map(|good| format!(" --good {}", good.toolchain))
            .unwrap_or_default()
    }
}
