//! `linkfarm bisect`.

use std::sync::Arc;

use serde::Serialize;

use super::{
    Context, Error, Exit, Result, building, progress,
    repro::{failing, failing::Failing},
};
use crate::{
    model::{CellId, FORMAT, Outcome, text::and_list, version_numbers},
    pipeline::{Farm, LoadedCase, Options},
    report::{
        cell_summary::Severity,
        grid::distinct,
        terminal::page::{Page, Style},
    },
    workflow::{
        bisect,
        bisect::{Flip, State, Trial},
        symptom::Symptom,
    },
};

/// Find the version of the compiler with which a cell went bad
///
/// A version is bad if it has the same finding on the same symbol, and is passed over if it fails for
/// another reason. Images are built as they are needed, and those at hand are tried first.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkfarm bisect inline-helper/inline/gcc-12/O2")]
pub struct Args {
    #[command(flatten)]
    cell: failing::Args,
    /// A toolchain that is good. If it is newer than the cell's, the search is for the fix
    #[arg(long, value_name = "TOOLCHAIN")]
    good: Option<String>,
    /// Try every version, newer ones too, and report each flip: some bugs come and go
    #[arg(long)]
    all: bool,
    /// The versions to search, the oldest first [default: those that share the recipe of the cell's]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    toolchain: Vec<String>,
}

/// This is what `bisect --json` prints.
#[derive(Serialize)]
struct Bisection {
    format: u32,
    id: CellId,
    symptom: Symptom,
    /// The two sides of the newest flip to bad that is no newer than the cell.
    last_good: Option<String>,
    first_bad: Option<String>,
    flips: Vec<Flip>,
    /// Those that were built, the oldest first.
    versions: Vec<Trial>,
    untried: Vec<String>,
    complete: bool,
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let Args {
        cell,
        good,
        all,
        toolchain,
    } = args;
    let failing = Failing::find(cx, cell)?;
    good.iter()
        .chain(&toolchain)
        .try_for_each(|name| failing.check_toolchain(name))?;
    let farm = Farm::new(
        failing.matrix.clone(),
        Options::default(),
        progress::shown(),
    );
    let found = search(cx, &farm, &failing, toolchain, good, all).await;
    farm.engine.shutdown().await;
    let found = found?;
    cx.result(&found, || found.render(Page::new(cx.screen())))?;
    let is_untold = |name: &String| {
        found
            .versions
            .iter()
            .any(|trial| trial.toolchain == *name && trial.outcome == Outcome::Indeterminate)
    };
    let gap_is_untold = found
        .flips
        .iter()
        .any(|flip| flip.between.iter().any(is_untold));
    let any_is_untold = found
        .versions
        .iter()
        .any(|trial| is_untold(&trial.toolchain));
    let is_open =
        !found.complete || found.flips.is_empty() || gap_is_untold || (all && any_is_untold);
    Ok(if is_open {
        Exit::Indeterminate
    } else {
        Exit::Done
    })
}

async fn search(
    cx: &Context,
    farm: &Farm,
    failing: &Failing,
    listed: Vec<String>,
    good: Option<String>,
    all: bool,
) -> Result<Bisection> {
    let (id, prepared) = (&failing.id, LoadedCase::new(Arc::new(failing.case.clone())));
    let mut stop = std::pin::pin!(building::interrupted());
    let built = tokio::select! {
        built = farm.cell(&prepared, id) => built,
        reason = &mut stop => return Err(Error::indeterminate(reason)),
    };
    let symptom = failing.symptom(&built.cell)?;
    let own = farm
        .toolchain(&id.toolchain)
        .await
        .map_err(Error::indeterminate)?;
    let is_derived = listed.is_empty();
    let mut names = if is_derived {
        bisect::series(&farm.matrix, &id.toolchain, &own.record)
    } else {
        listed
    };
    names.push(id.toolchain.clone());
    if let Some(good) = good.as_ref().filter(|good| !names.contains(good)) {
        names.insert(0, good.clone());
    }
    let names = distinct(names);
    if names.len() < 2 {
        return Err(Error::bad_input(format!(
            "the matrix has no other version of {}: list some with --toolchain, the oldest first",
            id.toolchain
        )));
    }
    let place = |name: &String| names.iter().position(|known| known == name).unwrap_or(0);
    let (start, good) = (place(&id.toolchain), good.as_ref().map(place));
    // The search always runs from the good side to the bad one.
    let order: Vec<usize> = match good {
        Some(good) if good > start => (start..=good).rev().collect(),
        good => (good.unwrap_or(0)..=start).collect(),
    };
    let mut at_hand = Vec::new();
    for at in &order {
        at_hand.push(farm.is_at_hand(&names[*at]).await);
    }

    let mut trials: Vec<Option<Trial>> = vec![None; names.len()];
    let states = |trials: &[Option<Trial>]| -> Vec<_> {
        trials.iter().map(|t| Some(t.as_ref()?.state)).collect()
    };
    let complete = loop {
        let known = states(&trials);
        let in_order: Vec<_> = order.iter().map(|at| known[*at]).collect();
        let every = (0..names.len()).filter(|_| all);
        let wanted = [start]
            .into_iter()
            .chain(good)
            .chain(every)
            .find(|at| known[*at].is_none());
        let Some(at) =
            wanted.or_else(|| Some(order[bisect::next(&in_order, &at_hand, order.len() - 1)?]))
        else {
            break true;
        };
        let mut trial = tokio::select! {
            trial = farm.trial(&prepared, id, &names[at], &symptom) => trial,
            _ = &mut stop => break false,
        };
        let family = farm
            .toolchain(&names[at])
            .await
            .ok()
            .and_then(|toolchain| toolchain.record.family);
        if is_derived && Some(at) != good && family.is_some() && family != own.record.family {
            (trial.state, trial.seen) = (State::Skipped, "it is of another family".into());
        }
        cx.say(&format!("{}: {}", trial.toolchain, trial.state));
        if Some(at) == good && trial.state != State::Good {
            let error = if trial.outcome == Outcome::Indeterminate {
                Error::indeterminate
            } else {
                Error::bad_input
            };
            return Err(error(format!(
                "{} is not good: it gives {}",
                trial.toolchain, trial.seen
            )));
        } else if at == start && trial.state != State::Bad {
            return Err(Error::indeterminate(format!(
                "{id} does not fail the same way twice: now it gives {}",
                trial.seen
            )));
        }
        trials[at] = Some(trial);
    };

    let flips = bisect::flips(&names, &states(&trials));
    let began = flips
        .iter()
        .rfind(|flip| complete && flip.becomes == State::Bad && place(&flip.to) <= start);
    let untried = names
        .iter()
        .zip(&trials)
        .filter(|(_, trial)| trial.is_none());
    Ok(Bisection {
        format: FORMAT,
        id: id.clone(),
        symptom,
        last_good: began.map(|flip| flip.from.clone()),
        first_bad: began.map(|flip| flip.to.clone()),
        untried: untried.map(|(name, _)| name.clone()).collect(),
        versions: trials.into_iter().flatten().collect(),
        flips,
        complete,
    })
}

impl Bisection {
    fn named(&self, name: &str) -> String {
        let trial = self.versions.iter().find(|trial| trial.toolchain == name);
        trial.map_or(name.into(), |trial| format!("{name} ({})", trial.compiler))
    }

    fn render(&self, mut page: Page) -> String {
        page.prose(0, Style::Bold, &format!("{}: {}", self.id, self.symptom));
        let rows: Vec<String> = self
            .versions
            .iter()
            .map(|trial| self.named(&trial.toolchain))
            .collect();
        let width = rows
            .iter()
            .map(|row| row.chars().count())
            .max()
            .unwrap_or(0);
        for (row, Trial { state, seen, .. }) in rows.iter().zip(&self.versions) {
            let severity = match state {
                State::Good => Severity::Good,
                State::Bad => Severity::Bad,
                State::Skipped => Severity::Off,
            };
            page.hanging(
                (Style::Plain, format!("  {row:width$}  ")),
                Style::Severity(severity),
                &format!("{state}: {seen}"),
            );
        }
        if !self.untried.is_empty() {
            page.prose(
                2,
                Style::Dim,
                &format!("Not tried: {}. --all tries them.", and_list(&self.untried)),
            );
        }
        for Flip {
            from,
            to,
            becomes,
            between,
        } in &self.flips
        {
            let was = if *becomes == State::Bad {
                State::Good
            } else {
                State::Bad
            };
            page.gap();
            page.line(&[
                (Style::Bold, format!("last {was}: ")),
                (Style::Plain, self.named(from)),
            ]);
            page.line(&[
                (Style::Bold, format!("first {becomes}: ")),
                (Style::Plain, self.named(to)),
            ]);
            if !between.is_empty() {
                page.prose(
                    0,
                    Style::Plain,
                    &format!("The change may also lie in {}.", and_list(between)),
                );
            }
        }
        let told = self
            .versions
            .iter()
            .filter(|trial| trial.state != State::Skipped);
        let notes = [
            (!self.complete, "The search was interrupted."),
            (
                self.complete && self.flips.is_empty(),
                "No version that was tried is good, so there is no last good one.",
            ),
            (
                !told
                    .map(|trial| version_numbers(&trial.version))
                    .is_sorted(),
                "These are not in the order of their versions. --toolchain sets the order.",
            ),
        ];
        for (_, note) in notes.into_iter().filter(|(holds, _)| *holds) {
            page.gap();
            page.prose(0, Style::Severity(Severity::Warn), note);
        }
        page.finish()
    }
}
