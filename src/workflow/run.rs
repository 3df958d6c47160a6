//! A run from start to end: selects cells, builds them, and publishes the result.

use std::path::PathBuf;

use super::{
    Error, Result, Workspace,
    cluster::{self, Merged, Slurm},
};
use crate::{
    engine,
    input::config::{Project, Request, Selected, Shard},
    model::{Files, HOST_TOOLCHAINS, Run, RunKind, Source, text::and_list},
    pipeline::{Farm, Finished, Options},
    report,
    store::Store,
};

const GET_AN_ENGINE: &str =
    "Install Docker or Podman, or set DOCKER_HOST; `linkfarm doctor` checks the result.";

/// A run is worth showing even if it could not be stored, so that error is kept beside it.
pub struct Published {
    pub run: Run,
    /// The page to open.
    pub page: Result<PathBuf>,
}

/// Builds the cells on this machine, or only one shard of them.
pub async fn here(
    workspace: &Workspace,
    request: Request,
    shard: Option<Shard>,
    options: Options,
) -> Result<Published> {
    let select = |request: &Request| {
        let mut selected = workspace.project.select(request)?;
        if let Some(shard) = shard {
            selected.shard(shard);
        }
        Ok(selected)
    };
    let (selected, finished) = build(workspace, request, options, RunKind::Run, select).await?;
    Ok(publish(workspace, &selected, finished))
}

/// The host's compilers never stand in here: the nodes may have an engine where this machine has none.
pub async fn on_cluster(
    workspace: &Workspace,
    request: Request,
    slurm: &Slurm,
    options: Options,
) -> Result<Published> {
    let selected = workspace.project.select(&request)?;
    workspace.note_each(&selected.warnings);
    let finished = workspace.with_farm(options, async |farm, stop| {
        let stop = stop.requested();
        cluster::run(workspace, farm, slurm, &selected, RunKind::Run, stop).await
    });
    let finished = finished.await?;
    Ok(publish(workspace, &selected, finished))
}

/// Joins the shards that these reports folders hold into one run.
pub fn merge(workspace: &Workspace, folders: &[PathBuf]) -> Result<Published> {
    let Merged { finished, sources } = cluster::merge(folders)?;
    Ok(save_with_reports(&workspace.store, finished, &sources))
}

/// Where nobody asked for a toolchain and there is no engine, the host's compilers stand in.
pub(super) async fn build(
    workspace: &Workspace,
    request: Request,
    options: Options,
    kind: RunKind,
    select: impl Fn(&Request) -> Result<Selected>,
) -> Result<(Selected, Finished)> {
    let project = &workspace.project;
    let selected = select(&request)?;
    let host_may_stand_in =
        !chooses_toolchains(project, &request, &selected) && needs_engine(project, &selected);
    let as_selected = workspace.with_farm(options.clone(), async |farm, stop| {
        if host_may_stand_in {
            farm.engine.docker_info().await?;
        }
        workspace.note_each(&selected.warnings);
        let finished = farm.run(&selected, kind, stop.requested()).await;
        Ok::<_, engine::Error>(unless_all_is_lacking(farm, finished))
    });
    match as_selected.await {
        Ok(finished) => Ok((selected, finished?)),
        Err(no_engine) => build_on_host(workspace, request, options, kind, select, no_engine).await,
    }
}

async fn build_on_host(
    workspace: &Workspace,
    request: Request,
    options: Options,
    kind: RunKind,
    select: impl Fn(&Request) -> Result<Selected>,
    no_engine: engine::Error,
) -> Result<(Selected, Finished)> {
    let options = Options {
        host_only: true,
        ..options
    };
    let on_host = workspace.with_farm(options, async |farm, stop| {
        let toolchains = host_toolchains(farm, &no_engine).await?;
        let notice = format!(
            "This run uses {} from this machine, not sandboxed, because {no_engine}. To get {}: {GET_AN_ENGINE}",
            and_list(&toolchains),
            and_list(&workspace.project.matrix.default_toolchains),
        );
        let selected = select(&Request {
            toolchains,
            ..request
        })?;
        workspace.note_each(&selected.warnings);
        workspace.note(&notice);
        let mut finished = farm.run(&selected, kind, stop.requested()).await;
        finished.run.notices.insert(0, notice);
        Ok((selected, finished))
    });
    on_host.await
}

/// Where no toolchain can be used until something is installed, one line says more than any number of cells.
fn unless_all_is_lacking(farm: &Farm, finished: Finished) -> Result<Finished> {
    let names = finished.run.toolchains.keys();
    let lacks: Option<Vec<_>> = names.map(|name| farm.lack_of(name)).collect();
    // The merge needs every shard, whatever became of it.
    let is_shard = finished.run.selection.shard.is_some();
    match lacks.into_iter().flatten().next() {
        Some(lack) if !is_shard => Err(lack.into()),
        _ => Ok(finished),
    }
}

fn chooses_toolchains(project: &Project, request: &Request, selected: &Selected) -> bool {
    let mut globs = selected.selection.cells.iter();
    !request.toolchains.is_empty()
        || project.chose_toolchains()
        || globs.any(|glob| names_a_toolchain(glob))
}

fn names_a_toolchain(cell_glob: &str) -> bool {
    let toolchain = cell_glob.split('/').nth(2);
    toolchain.is_some_and(|toolchain| toolchain != "*")
}

fn needs_engine(project: &Project, selected: &Selected) -> bool {
    selected
        .cells
        .iter()
        .filter_map(|id| project.matrix.toolchains.get(&id.toolchain))
        .any(|spec| spec.source != Source::Host)
}

/// Those of the host's compilers that work.
async fn host_toolchains(farm: &Farm, no_engine: &engine::Error) -> Result<Vec<String>> {
    let mut working = Vec::new();
    for name in HOST_TOOLCHAINS {
        if farm.toolchain(name).await.is_ok() {
            working.push(name.to_owned());
        }
    }
    if working.is_empty() {
        return Err(Error::Indeterminate(format!(
            "{no_engine}, and neither g++ nor clang++ is on the PATH. {GET_AN_ENGINE}"
        )));
    }
    Ok(working)
}

fn publish(workspace: &Workspace, selected: &Selected, finished: Finished) -> Published {
    let sources = workspace.project.snapshot(&selected.cases);
    let published = save_with_reports(&workspace.store, finished, &sources);
    if published.page.is_ok() {
        workspace.note_each(&workspace.store.notices().unwrap_or_default());
    }
    published
}

fn save_with_reports(store: &Store, finished: Finished, sources: &Files) -> Published {
    let Finished { run, logs } = finished;
    let saved = store.save(&run, &logs, sources);
    // The reports read the logs back, so this copy would only add to the peak of memory.
    drop(logs);
    let page = match saved {
        Ok(_) => report::write_all(store, &run).map_err(Error::from),
        Err(error) => Err(error.into()),
    };
    Published { run, page }
}
