//! A night's hunt: a new seed, and the known disagreements put to tonight's toolchains again.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    time::{Duration, Instant},
};

use itertools::Itertools;

use super::Cells;
use crate::{
    hunt::{Hunt, Known, News, Sighting},
    model::Run,
    pipeline::{Farm, Halt, Options, hunt::Hunter},
    report,
    workflow::{
        Error, Result, Stop, Workspace,
        hunt::{self, Settings},
        toolchains::has_floating_image,
    },
};

/// What a night's hunt came to.
pub enum Hunted {
    NotAsked,
    /// The run has a notice that says why.
    Failed,
    Done(Box<Known>),
}

impl Hunted {
    pub fn known(&self) -> Option<&Known> {
        match self {
            Self::Done(known) => Some(known),
            Self::NotAsked | Self::Failed => None,
        }
    }

    pub fn news(&self) -> &[News] {
        self.known().map_or(&[], |known| &known.news)
    }

    pub fn could_not_tell(&self) -> bool {
        match self {
            Self::NotAsked => false,
            Self::Failed => true,
            Self::Done(known) => !known.hunt.is_conclusive(),
        }
    }
}

/// What the hunt takes over from the night's arguments.
pub struct Hunting {
    /// Those of `--toolchain`.
    toolchains: Vec<String>,
    shards: Vec<PathBuf>,
    options: Options,
    refresh: bool,
    deadline: Option<Duration>,
    clock: Instant,
}

impl Hunting {
    pub fn new(cells: &Cells) -> Self {
        let mut hunting = Self {
            toolchains: Vec::new(),
            shards: Vec::new(),
            options: Options::default(),
            refresh: false,
            deadline: None,
            clock: Instant::now(),
        };
        match cells {
            Cells::Merge(folders) => hunting.shards.clone_from(folders),
            Cells::Build(plan) => {
                hunting.toolchains.clone_from(&plan.request.toolchains);
                hunting.options = plan.options.clone();
                hunting.refresh = plan.refresh;
                hunting.deadline = Some(plan.deadline);
            }
        }
        hunting
    }

    /// Trouble here costs the night none of its cells.
    pub async fn after(self, workspace: &Workspace, run: &mut Run) -> Hunted {
        let known = match self.hunt(workspace, run).await {
            Ok(Some(known)) => known,
            Ok(None) => return Hunted::NotAsked,
            Err(error) => {
                run.notices.push(format!("There was no hunt: {error}"));
                return Hunted::Failed;
            }
        };
        run.notices.extend(report::hunt::notice(&known));
        if let Err(error) = keep(workspace, &known) {
            workspace.warn(format!("the hunt was not stored: {error}"));
        }
        Hunted::Done(Box::new(known))
    }

    async fn hunt(&self, workspace: &Workspace, run: &Run) -> Result<Option<Known>> {
        let of_matrix = &workspace.project.matrix.hunt;
        let merged = hunt::merge(&self.shards)?;
        let toolchains = match &merged {
            Some(merged) => merged.toolchains.keys().cloned().collect(),
            None if !of_matrix.is_on() => return Ok(None),
            None if !run.is_finished() => {
                return Err(Error::indeterminate("the run did not come to its end"));
            }
            None if of_matrix.toolchains.is_empty() => {
                hunt::toolchains(workspace, &self.toolchains)?
            }
            None => of_matrix.toolchains.clone(),
        };
        let settings = Settings {
            budget: of_matrix.budget,
            probes: of_matrix.probes,
            ..Settings::default()
        };
        let earlier = workspace.store.known_disagreements()?;
        let left = self
            .deadline
            .map(|it| it.saturating_sub(self.clock.elapsed()));
        let stop = left.map_or_else(Stop::default, Stop::with_deadline);
        let hunted = workspace.with_farm(self.options.clone(), async |farm, _| {
            let notices = stop
                .race(self.refresh_the_rest(farm, &toolchains, run))
                .await?;
            let (mut hunter, mut hunt) = stop
                .race(hunt::prepare(farm, &toolchains, &settings))
                .await??;
            let has_every_toolchain = hunt.complete;
            if let Some(merged) = merged {
                hunt = merged;
            } else {
                hunter.known = earlier.iter().flat_map(Known::present).cloned().collect();
                hunt::search(workspace, &mut hunter, &mut hunt, &settings, &stop).await;
            }
            hunt.notices.extend(notices);
            // Without one of the toolchains, the others might seem to have come to agree.
            let to_ask_again = if has_every_toolchain {
                earlier.as_ref()
            } else {
                None
            };
            let sightings = sight_or_note(&mut hunter, to_ask_again, &mut hunt, &stop).await;
            Ok(Some(Known::after(earlier, &run.id, hunt, sightings)))
        });
        hunted.await
    }

    /// Refreshes the floating toolchains that only the hunt uses. Gives a notice for each that fails.
    async fn refresh_the_rest(&self, farm: &Farm, toolchains: &[String], run: &Run) -> Vec<String> {
        let mut notices = Vec::new();
        for (name, spec) in &farm.matrix.toolchains {
            let is_left = toolchains.contains(name) && !run.toolchains.contains_key(name);
            if !self.refresh || !is_left || !has_floating_image(spec) {
                continue;
            }
            if let Err(error) = farm.refresh_image(name, spec).await {
                notices.push(format!("{name} could not be refreshed: {error}"));
            }
        }
        notices
    }
}

/// If the toolchains cannot be asked, the hunt is incomplete and says why.
async fn sight_or_note(
    hunter: &mut Hunter<'_>,
    earlier: Option<&Known>,
    hunt: &mut Hunt,
    stop: &Stop,
) -> BTreeMap<String, Sighting> {
    let cause = match stop.race(sight(hunter, earlier, hunt)).await {
        Ok(Ok(sightings)) => return sightings,
        Ok(Err(halt)) => halt.to_string(),
        Err(stopped) => stopped.to_string(),
    };
    hunt.complete = false;
    let notice = format!("The known disagreements were not tried again: {cause}");
    hunt.notices.push(notice);
    BTreeMap::new()
}

async fn sight(
    hunter: &mut Hunter<'_>,
    earlier: Option<&Known>,
    hunt: &Hunt,
) -> Result<BTreeMap<String, Sighting>, Halt> {
    let entries = earlier.map_or(&[][..], |known| &known.entries);
    let known = entries.iter().map(|entry| &entry.disagreement);
    let all = known
        .chain(hunt.found())
        .unique_by(|it| &it.id)
        .collect_vec();
    let has_changed = |id: &str, sighting: &Sighting| {
        let entry = entries.iter().find(|entry| entry.disagreement.id == id);
        entry.is_some_and(|entry| !entry.is_unchanged_in(sighting))
    };
    hunter.sight(&all, has_changed).await
}

fn keep(workspace: &Workspace, known: &Known) -> Result<()> {
    workspace.store.save_known_disagreements(known)?;
    report::hunt::put_known(&workspace.store, known)?;
    Ok(())
}
