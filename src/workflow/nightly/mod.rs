//! The unattended run: builds, compares, stores, applies retention, and tells a chat.

mod building;
mod hunting;
mod retention;
mod webhook;

use std::{fs::File, path::PathBuf};

pub use self::building::Plan;
use self::hunting::{Hunted, Hunting};
use super::{
    Error, Result, Workspace,
    cluster::{self, Merged},
    run::Published,
};
use crate::{
    model::RunKind,
    report::{self, terminal::changes::Morning},
    store::{Timelines, change::Changes},
};

/// Where a night's cells come from.
pub enum Cells {
    Build(Box<Plan>),
    /// The reports folders of shards that other machines have built.
    Merge(Vec<PathBuf>),
}

pub struct Night {
    pub published: Published,
    pub changes: Changes,
    farm: String,
    timelines: Timelines,
    pub hunted: Hunted,
    is_news: bool,
    /// No other night starts on this store until this one has been told.
    _lock: File,
}

pub async fn run(workspace: &Workspace, cells: Cells) -> Result<Night> {
    let store = &workspace.store;
    let Some(lock) = store.lock_nightly()? else {
        return Err(Error::Indeterminate(format!(
            "another nightly run is using {}",
            store.root().display()
        )));
    };
    let hunting = Hunting::new(&cells);
    let (finished, sources) = match cells {
        Cells::Build(plan) => building::build(workspace, &plan).await?,
        Cells::Merge(folders) => {
            let Merged { finished, sources } = cluster::merge(&folders)?;
            (finished, sources)
        }
    };
    let mut run = finished.run;
    run.kind = RunKind::Nightly;
    let hunted = hunting.after(workspace, &mut run).await;

    // What the night found is told even if it cannot be stored.
    let saved = store.save(&run, &finished.logs, &sources);
    drop(finished.logs);
    let summaries = store.summaries_with(&run)?;
    let changes = if saved.is_ok() {
        store.changes(&run.id)?
    } else {
        store.compare(&run)?
    };
    let timelines = store.timelines()?;
    let is_news =
        webhook::is_news(&run, &changes, &summaries) || webhook::has_turned_red(&run, &timelines);
    let page = match saved {
        Ok(_) => {
            retention::apply(workspace).await;
            report::write_all(store, &run).map_err(Error::from)
        }
        Err(error) => Err(error.into()),
    };
    workspace.note_each(&store.notices()?);
    Ok(Night {
        published: Published { run, page },
        changes,
        farm: workspace.project.name(),
        timelines,
        is_news: is_news || !hunted.news().is_empty(),
        hunted,
        _lock: lock,
    })
}

impl Night {
    pub fn morning(&self) -> Morning<'_> {
        Morning {
            farm: &self.farm,
            run: &self.published.run,
            changes: &self.changes,
            timelines: &self.timelines,
            hunt: self.hunted.known(),
        }
    }

    /// The run's own page, which a later night does not replace. `None` if it could not be written.
    fn link_to_report(&self, workspace: &Workspace) -> Option<String> {
        self.published.page.as_ref().ok()?;
        let store = &workspace.store;
        let page = store.dir(&self.published.run.id).join(report::PAGE);
        let Some(url) = &workspace.project.matrix.report_url else {
            return Some(page.display().to_string());
        };
        let inside = page.strip_prefix(store.root()).ok()?.display();
        let folder = url.trim_end_matches(report::PAGE).trim_end_matches('/');
        Some(format!("{folder}/{inside}"))
    }

    /// Posts any news to the webhook. That can take half a minute, so the night is printed first.
    pub async fn announce(&self, workspace: &Workspace) {
        if !self.is_news {
            return;
        }
        let link = self.link_to_report(workspace);
        let body = report::command::webhook::render(self.morning(), link.as_deref());
        if let Err(cause) = webhook::post(body).await {
            workspace.warn(format!("the webhook was not told: {cause}"));
        }
    }
}
