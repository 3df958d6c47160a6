//! A hunt from start to end: its toolchains, its rounds within the budget, and the cases that it writes.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use itertools::Itertools;

use super::{
    Error, Result, Stop, Workspace,
    destination::{is_free, write_folder},
};
use crate::{
    hunt::{Batch, Disagreement, Ending, Generator, Hunt, Tally, table},
    input::config::{self, Request, Shard},
    model::{FORMAT, Language, is_inside, is_name, text::and_list},
    pipeline::{Farm, Halt, Options, hunt::Hunter},
    report,
    store::Store,
};

/// The first round is short, so that a small budget has a result. Longer ones share more of their compiles.
const FIRST_ROUND: usize = 400;
const LONGEST_ROUND: usize = 3200;

#[derive(Clone, Default)]
pub struct Settings {
    /// Names or globs. None means those of the matrix's `[hunt]` table, and else its default ones.
    pub toolchains: Vec<String>,
    /// None means those of the matrix's `[hunt]` table, and else all.
    pub languages: Vec<Language>,
    /// Without one, a new one is drawn.
    pub seed: Option<u64>,
    pub budget: Option<Duration>,
    /// Of all shards together.
    pub probes: Option<u64>,
    pub shard: Option<Shard>,
}

pub async fn run(workspace: &Workspace, settings: &Settings, options: Options) -> Result<Hunt> {
    let toolchains = toolchains(workspace, &settings.toolchains)?;
    let hunted = workspace.with_farm(options, async |farm, stop| {
        let (mut hunter, mut hunt) = stop.race(prepare(farm, &toolchains, settings)).await??;
        search(workspace, &mut hunter, &mut hunt, settings, stop).await;
        Ok(hunt)
    });
    hunted.await
}

/// Stores a hunt and writes its page.
pub fn publish(store: &Store, hunt: &Hunt) -> Result<PathBuf> {
    store.save_hunt(hunt)?;
    Ok(report::hunt::put_hunt(store, hunt)?)
}

/// The toolchains that names and globs stand for.
pub(super) fn toolchains(workspace: &Workspace, asked: &[String]) -> Result<Vec<String>> {
    let project = &workspace.project;
    let mut request = Request {
        toolchains: asked.to_vec(),
        ..Request::default()
    };
    if asked.is_empty() {
        request.toolchains = project.matrix.hunt.toolchains.clone();
    }
    let files = Batch::case(&table().dialects[0], None);
    let case = config::load_case("probes", files, Path::new("probes"), &project.matrix)?;
    let selected = project.select_case(case, &request)?;
    let names = selected.toolchains().into_iter().cloned().collect_vec();
    if names.len() < 2 {
        return Err(Error::BadInput(format!(
            "a hunt compares at least two toolchains, and has only {}: name them as in --toolchain gcc-12,clang-upstream",
            and_list(&names)
        )));
    }
    Ok(names)
}

/// Gives a hunt that has tried nothing yet.
pub(super) async fn prepare<'a>(
    farm: &'a Farm,
    names: &[String],
    settings: &Settings,
) -> Result<(Hunter<'a>, Hunt)> {
    let (mut ready, mut notices) = (Vec::new(), Vec::new());
    let probed = join_all(names.iter().map(|name| farm.toolchain(name))).await;
    for (name, toolchain) in names.iter().zip(probed) {
        match toolchain {
            Ok(toolchain) => ready.push(toolchain),
            Err(error) => notices.push(format!("{name} is left out of the hunt: {error}")),
        }
    }
    let complete = notices.is_empty();
    let mut wanted = &settings.languages;
    if wanted.is_empty() {
        wanted = &farm.matrix.hunt.languages;
    }
    let (hunter, handicaps) = Hunter::new(farm, &ready, wanted).await?;
    notices.extend(handicaps);
    let languages = hunter.languages();
    if languages.is_empty() {
        let mut message = format!("no two of {} share a language to hunt in", and_list(names));
        for notice in &notices {
            message += &format!("\n{notice}");
        }
        return Err(if complete {
            Error::BadInput(message)
        } else {
            Error::Indeterminate(message)
        });
    }
    let hunt = Hunt {
        format: FORMAT,
        linkfarm: env!("CARGO_PKG_VERSION").into(),
        seed: settings.seed.unwrap_or_else(new_seed),
        shard: settings.shard.map(|it| [it.index as u64, it.count as u64]),
        ending: Ending::Finished,
        complete,
        seconds: 0.0,
        toolchains: names
            .iter()
            .map(|it| (it.clone(), farm.record(it)))
            .collect(),
        languages,
        probes: Tally::default(),
        disagreements: Vec::new(),
        common_crashes: Vec::new(),
        unconfirmed: BTreeSet::new(),
        notices,
    };
    Ok((hunter, hunt))
}

fn new_seed() -> u64 {
    getrandom::u32()
        .unwrap_or_else(|_| std::process::id())
        .into()
}

/// However it ends, `hunt` holds what was confirmed by then. The budget starts here, after the images are built.
pub(super) async fn search(
    workspace: &Workspace,
    hunter: &mut Hunter<'_>,
    hunt: &mut Hunt,
    settings: &Settings,
    stop: &Stop,
) {
    let clock = Instant::now();
    let budget = tokio::time::sleep(settings.budget.unwrap_or(Duration::MAX));
    let ended = tokio::select! {
        biased;
        _ = stop.requested() => Ok(Ending::Interrupted),
        () = budget => Ok(Ending::OutOfTime),
        ended = rounds(workspace, hunter, hunt, settings) => ended.map(|()| Ending::Finished),
    };
    hunt.ending = ended.unwrap_or_else(|halt| {
        hunt.notices
            .push(format!("The hunt failed on the way: {halt}"));
        Ending::Failed
    });
    hunt.complete &= hunt.ending <= Ending::OutOfTime;
    hunt.seconds = clock.elapsed().as_secs_f64();
}

async fn rounds(
    workspace: &Workspace,
    hunter: &mut Hunter<'_>,
    hunt: &mut Hunt,
    settings: &Settings,
) -> Result<(), Halt> {
    let mut show_line = workspace.observer.line_progress();
    let mut show = |hunt: &Hunt| show_line(&report::hunt::progress(hunt));
    show(hunt);
    let generator = Generator::new(hunt.seed, &hunt.languages.keys().copied().collect_vec());
    let [index, count] = hunt.shard.unwrap_or([1, 1]);
    // Numbers go in pairs, so that each shard has its part of the sweep.
    let numbers = (0..settings.probes.unwrap_or(u64::MAX)).filter(|it| it / 2 % count + 1 == index);
    let mut probes = numbers.map_while(|number| generator.probe(number));
    let mut length = FIRST_ROUND;
    loop {
        let round = probes.by_ref().take(length).collect_vec();
        if round.is_empty() {
            return Ok(());
        }
        hunter.round(&round, hunt, &mut show).await?;
        length = LONGEST_ROUND.min(length * 2);
        // A round that the cache answers whole would otherwise never let the budget end.
        tokio::task::yield_now().await;
    }
}

/// Joins the shards that these reports folders hold. `None` if they hold none.
pub fn merge(folders: &[PathBuf]) -> Result<Option<Hunt>> {
    let mut shards = Vec::new();
    for folder in folders {
        shards.extend(Store::new(folder).hunt_shards()?);
    }
    shards.sort_by_key(|shard| shard.shard);
    if shards.is_empty() {
        return Ok(None);
    }
    let first = shards.remove(0);
    Hunt::join(first, shards)
        .map(Some)
        .map_err(Error::bad_input)
}

/// Finds out now, and not when the budget is spent, whether cases can be written there.
pub fn check_destination(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(Error::bad_destination(folder))?;
    tempfile::tempfile_in(folder).map_err(Error::bad_destination(folder))?;
    Ok(())
}

/// Writes each as a case. One that is there already may have been edited, so it stays.
pub fn export<'a>(
    workspace: &Workspace,
    folder: &Path,
    disagreements: impl Iterator<Item = &'a Disagreement>,
) -> Result<()> {
    for disagreement in disagreements {
        let (id, files) = (&disagreement.id, disagreement.case_files());
        if !is_name(id) || !files.keys().all(|name| is_inside(name)) {
            return Err(Error::BadInput(format!(
                "the stored case `{id}` is damaged"
            )));
        }
        let case = folder.join(id);
        if is_free(&case) {
            write_folder(&case, &files)?;
            continue;
        }
        let mut files = files.iter();
        if !files.all(|(name, it)| fs::read(case.join(name)).is_ok_and(|old| old == it.bytes())) {
            workspace.note(format!(
                "{} is there already, and stays as it is",
                case.display()
            ));
        }
    }
    Ok(())
}
