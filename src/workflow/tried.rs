//! `try`: loose files as a case. The last one in each folder is kept in the cache, and is no part of any
//! history, so that `why`, `repro`, `bisect` and `reduce` can follow it.

use std::{
    cmp::Reverse,
    fs,
    path::{Path, PathBuf},
};

use super::{
    Error, Result, Workspace,
    run::{Published, build},
};
use crate::{
    engine,
    input::config::Request,
    model::{Case, Files, RunKind},
    pipeline::{Finished, Options, paths},
    report,
    store::Store,
};

/// The name of the case that `try` makes.
pub const CASE: &str = "try";
/// The tries of so many folders are kept.
const MOST_FOLDERS: usize = 50;

/// Builds a case that has no folder, and adds nothing to the history.
///
/// The page lasts until the next try. It stays out of the user's folders unless they name one as `reports`.
pub async fn try_case(
    workspace: &Workspace,
    case: Case,
    request: Request,
    options: Options,
    reports: Option<&Path>,
) -> Result<Published> {
    let project = &workspace.project;
    let select = |request: &Request| Ok(project.select_case(case.clone(), request)?);
    let (selected, finished) = build(workspace, request, options, RunKind::Try, select).await?;
    let sources = project.snapshot(&selected.cases);
    if let Err(cause) = workspace.keep_try(&finished, &sources) {
        workspace.warn(format!("`why` and `repro` cannot follow this try: {cause}"));
    }
    let Finished { run, logs } = finished;
    let parent = reports.map_or_else(engine::default_cache_dir, PathBuf::from);
    let page = report::write_loose(&parent.join("try"), &run, &logs, &sources).map_err(Error::from);
    Ok(Published { run, page })
}

fn all_folders() -> PathBuf {
    engine::default_cache_dir().join("tried")
}

impl Workspace {
    fn store_of_tries(&self) -> Store {
        Store::new(&all_folders().join(paths::tag(&self.project.root)))
    }

    /// It takes the place of the try before it.
    fn keep_try(&self, finished: &Finished, sources: &Files) -> Result<()> {
        let store = self.store_of_tries();
        let earlier = store.ids()?;
        store.save(&finished.run, &finished.logs, sources)?;
        // What cannot be removed is in nobody's way.
        for id in earlier {
            let _ = fs::remove_dir_all(store.dir(&id));
        }
        for folder in all_but_the_newest(&all_folders()) {
            let _ = fs::remove_dir_all(folder);
        }
        Ok(())
    }

    /// The store to search for a cell as the user `typed` it: the farm's, unless it means the last try.
    pub fn store_for(&self, typed: &str, named_run: Option<&str>) -> Store {
        let tries = self.store_of_tries();
        let may_be_tried =
            typed.split('/').next() == Some(CASE) && !self.project.cases_dir().join(CASE).exists();
        if may_be_tried && tries.resolve(named_run.unwrap_or("latest")).is_ok() {
            return tries;
        }
        self.store.clone()
    }
}

fn all_but_the_newest(parent: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    let mut folders: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    // One that has no runs yet is being made right now.
    folders.retain(|folder| folder.join("runs").exists());
    folders.sort_by_cached_key(|folder| {
        let runs = fs::metadata(folder.join("runs"));
        Reverse(runs.and_then(|runs| runs.modified()).ok())
    });
    folders.into_iter().skip(MOST_FOLDERS).collect()
}
