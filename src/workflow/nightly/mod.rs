//! The unattended run: builds, compares, stores, applies retention, and tells a chat.

mod building;
mod retention;
mod webhook;

use std::{fs::File, path::PathBuf};

pub use self::building::Plan;
use super::{
    Error, Result, Workspace,
    cluster::{self, Merged},
    run::Published,
};
use crate::{model::RunKind, report, store::change::Changes};

/// Where a night's cells come from.
pub enum Cells {
    Build(Box<Plan>),
    /// The reports folders of shards that other machines have built.
    Merge(Vec<PathBuf>),
}

pub struct Night {
    pub published: Published,
    pub changes: Changes,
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
    let (finished, sources) = match cells {
        Cells::Build(plan) => building::build(workspace, &plan).await?,
        Cells::Merge(folders) => {
            let Merged { finished, sources } = cluster::merge(&folders)?;
            (finished, sources)
        }
    };
    let mut run = finished.run;
    run.kind = RunKind::Nightly;

    // What the night found is told even if it cannot be stored.
    let saved = store.save(&run, &finished.logs, &sources);
    let changes = if saved.is_ok() {
        store.changes(&run.id)?
    } else {
        store.compare(&run)?
    };
    let is_news = webhook::is_news(&run, &changes, &store.summaries()?);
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
        is_news,
        _lock: lock,
    })
}

impl Night {
    /// Posts any news to the webhook. That can take half a minute, so the night is printed first.
    pub async fn announce(&self, workspace: &Workspace) {
        if !self.is_news {
            return;
        }
        let body = report::command::webhook::render(&self.published.run, &self.changes);
        if let Err(cause) = webhook::post(body).await {
            workspace.warn(format!("the webhook was not told: {cause}"));
        }
    }
}
