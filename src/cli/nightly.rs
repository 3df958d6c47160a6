//! `linkfarm nightly`.

mod night;
mod webhook;

use std::{collections::BTreeSet, path::PathBuf, time::Duration};

use jiff::{SignedDuration, Timestamp};

use self::night::Night;
use super::{
    Context, Error, Exit, Result, building,
    building::{Axes, Speed},
    slurm::Slurm,
};
use crate::{
    input::config::Project,
    model::{Run, RunKind, text::count},
    pipeline::Options,
    report,
    store::{
        Store,
        change::{CellChange, Changes},
    },
    workflow::{cluster, cluster::Merged},
};

/// The unattended run: refresh the floating toolchains, build, compare, report and apply retention
///
/// It prints what changed, and never falls back to the host's compilers. If LINKFARM_WEBHOOK_URL is set,
/// changes are also posted there as Slack-compatible JSON. Exits 1 for an unexpected cell, or for a
/// regression that no rule expects.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkfarm nightly --deadline 2h")]
pub struct Args {
    /// Case folders and cell globs, as for `run` [default: the whole matrix]
    #[arg(value_name = "CASE_DIR | CELL_GLOB")]
    cells: Vec<String>,
    #[command(flatten)]
    axes: Axes,
    #[command(flatten)]
    speed: Speed,
    /// When to stop building, such as 90m. The cells that are left are indeterminate
    #[arg(long, value_name = "DURATION", default_value = "5h", value_parser = duration)]
    deadline: Duration,
    /// Use the floating toolchains as they are
    #[arg(long)]
    no_refresh: bool,
    /// Build nothing: the night's run is these shards, joined as by `merge`
    #[arg(long, value_name = "DIR", num_args = 1.., conflicts_with_all = ["cells", "toolchain", "variant", "profile", "slurm"])]
    merge: Vec<PathBuf>,
    #[command(flatten)]
    slurm: Slurm,
}

fn duration(text: &str) -> std::result::Result<Duration, &'static str> {
    let duration = text
        .parse::<SignedDuration>()
        .ok()
        .filter(|duration| (0..=720).contains(&duration.as_hours()));
    let duration = duration
        .filter(SignedDuration::is_positive)
        .map(SignedDuration::unsigned_abs);
    duration.ok_or("give a time with its unit, such as 30s, 90m or 5h, and at most 720h")
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let project = cx.project()?;
    let store = cx.store(&project);
    let Some(_lock) = store.lock_nightly()? else {
        return Err(Error::indeterminate(format!(
            "another nightly run is using {}",
            store.root().display()
        )));
    };
    let (mut finished, sources) = if args.merge.is_empty() {
        let selected = project.select(&args.axes.request(args.cells))?;
        selected
            .warnings
            .iter()
            .for_each(|warning| cx.say(&format!("note: {warning}")));
        let night = Night {
            cx,
            project: &project,
            selected: &selected,
            speed: &args.speed,
            slurm: &args.slurm,
            deadline: args.deadline,
            stop: night::stop(args.deadline),
        };
        (
            night.build(&store, !args.no_refresh).await?,
            project.snapshot(&selected.cases),
        )
    } else {
        let Merged { finished, sources } = cluster::merge(&args.merge)?;
        (finished, sources)
    };
    finished.run.kind = RunKind::Nightly;
    let run = &finished.run;

    // What the night found is told even if it cannot be stored.
    let saved = store.save(run, &finished.logs, &sources);
    let changes = if saved.is_ok() {
        store.changes(&run.id)
    } else {
        store.compare(run)
    }?;
    let news = webhook::message(run, &changes, &store.summaries()?);
    if saved.is_ok() {
        retain(cx, &project, &store).await;
    }
    let page = saved
        .map_err(Error::from)
        .and_then(|_| Ok(report::write_all(&store, run)?));
    store
        .passed_over()?
        .iter()
        .for_each(|sentence| cx.say(&format!("note: {sentence}")));
    cx.result(run, || {
        report::terminal::changes::night(run, &changes, cx.screen())
    })?;
    for (name, record) in &run.toolchains {
        record
            .error
            .iter()
            .for_each(|error| cx.say(&format!("error: {name}: {error}")));
    }
    if let Some(news) = news
        && let Err(cause) = webhook::post(news).await
    {
        cx.say(&format!("warning: the webhook was not told: {cause}"));
    }
    match (page, exit_for(run, &changes)) {
        (Ok(page), exit) => {
            cx.say(&format!("Report: {}", page.display()));
            Ok(exit)
        }
        (Err(error), Exit::Found) => Err(Error {
            exit: Exit::Found,
            ..error
        }),
        (Err(error), _) => Err(Error::indeterminate(error.message)),
    }
}

fn exit_for(run: &Run, changes: &Changes) -> Exit {
    match changes
        .changes
        .iter()
        .any(CellChange::is_unexpected_regression)
    {
        true => Exit::Found,
        false => building::exit_for(run),
    }
}

/// Trouble here costs disk space and no result, so it is only a warning.
async fn retain(cx: &Context, project: &Project, store: &Store) {
    let warn = |cause: &dyn std::fmt::Display| cx.say(&format!("warning: retention: {cause}"));
    let done = match store.retain(&project.matrix.retention, Timestamp::now()) {
        Ok(done) => done,
        Err(error) => return warn(&error),
    };
    done.problems.iter().for_each(|problem| warn(problem));
    let mut images = 0;
    if !done.freed.is_empty() {
        // Another farm may share the engine, so only images that this farm's runs let go are touched.
        let farm = building::farm(project, Options::default());
        let removed = async {
            let own: BTreeSet<String> = farm
                .engine
                .own_images()
                .await?
                .into_iter()
                .map(|image| image.id)
                .collect();
            farm.engine.remove_superseded(&(&own - &done.freed)).await
        };
        images = removed.await.inspect_err(|error| warn(error)).unwrap_or(0);
    }
    if done.removed + done.packed > 0 {
        let (packed, removed) = (count(done.packed, "run"), count(done.removed, "run"));
        cx.say(&format!(
            "Retention packed {packed}, and removed {removed} and {}.",
            count(images, "image")
        ));
    }
}
