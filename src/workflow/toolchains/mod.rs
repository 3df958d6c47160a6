//! Lists the toolchains, and builds, updates, saves, loads and prunes their images.

mod prune;
pub(super) mod toolchain_status;

use std::{collections::BTreeMap, path::Path};

use futures_util::future::join_all;
use itertools::Itertools;

pub use self::prune::prune;
use super::{Error, Result, Workspace};
use crate::{
    engine,
    input::config,
    model::{Matrix, Source, ToolchainSpec, non_free_notice, text::and_list, version_numbers},
    pipeline::{Event, Farm, Options},
    report::command::toolchains::{State, ToolchainStatus},
};

pub struct Listing {
    pub statuses: Vec<ToolchainStatus>,
    /// Without an engine, only the host's toolchains were looked at.
    pub engine_error: Option<engine::Error>,
}

/// Every toolchain of the matrix, with `gcc-9` before `gcc-11`. It builds nothing.
pub async fn list(workspace: &Workspace) -> Result<Listing> {
    on_farm(workspace, async |farm| {
        let engine_error = farm.engine.docker_info().await.err();
        let has_engine = engine_error.is_none();
        let mut names: Vec<_> = farm.matrix.toolchains.keys().collect();
        names.sort_by_key(|name| {
            let digit = name.find(|c: char| c.is_ascii_digit());
            let (word, version) = name.split_at(digit.unwrap_or(name.len()));
            (word, version_numbers(version))
        });
        let statuses = names
            .into_iter()
            .map(|name| toolchain_status::without_building(farm, name, has_engine));
        Ok(Listing {
            statuses: join_all(statuses).await,
            engine_error,
        })
    })
    .await
}

pub async fn build(workspace: &Workspace, names: &[String]) -> Result<Vec<ToolchainStatus>> {
    let names = named_or_default(&workspace.project.matrix, names)?;
    on_farm(workspace, async |farm| {
        let builds = names
            .iter()
            .map(|name| toolchain_status::after_building(farm, name));
        Ok(join_all(builds).await)
    })
    .await
}

pub async fn update(workspace: &Workspace, names: &[String]) -> Result<Vec<ToolchainStatus>> {
    on_farm(workspace, async |farm| {
        let names = if names.is_empty() {
            floating_in_use(farm).await?
        } else {
            named_with_images(&farm.matrix, names)?
        };
        Ok(join_all(names.iter().map(|name| update_one(farm, name))).await)
    })
    .await
}

/// Gives the id of each toolchain's image.
pub async fn save(
    workspace: &Workspace,
    names: &[String],
    file: &Path,
) -> Result<BTreeMap<String, String>> {
    let names = named_with_images(&workspace.project.matrix, names)?;
    for name in &names {
        if let Some(what) = workspace.project.matrix.toolchains[name].non_free() {
            workspace.warn(non_free_notice(name, &what));
        }
    }
    on_farm(workspace, async |farm| {
        let Farm { engine, matrix, .. } = farm;
        let mut ids = BTreeMap::new();
        for name in &names {
            let image = farm.image(name, &matrix.toolchains[name]).await?;
            ids.insert(name.clone(), image.id);
        }
        let specs: Vec<_> = ids.keys().map(|name| &matrix.toolchains[name]).collect();
        engine.save_images(&specs, file).await?;
        Ok(ids)
    })
    .await
}

/// Gives the names of the images that the file held.
pub async fn load(workspace: &Workspace, file: &Path) -> Result<Vec<String>> {
    if let Err(error) = file.metadata() {
        let file = file.display();
        return Err(Error::BadInput(format!("cannot read {file}: {error}")));
    }
    on_farm(workspace, async |farm| {
        Ok(farm.engine.load_images(file).await?)
    })
    .await
}

/// Does work that leaves nothing to save when it is interrupted.
async fn on_farm<T>(
    workspace: &Workspace,
    work: impl AsyncFnOnce(&Farm) -> Result<T>,
) -> Result<T> {
    let ended = workspace.with_farm(Options::default(), async |farm, stop| {
        let ended = stop.race(work(farm)).await;
        (farm.progress)(Event::Ended);
        ended
    });
    match ended.await {
        Ok(result) => result,
        Err(_) => Err(Error::indeterminate("interrupted")),
    }
}

/// Whether an update can bring the toolchain a newer image.
pub(super) fn has_floating_image(spec: &ToolchainSpec) -> bool {
    spec.floating && spec.source != Source::Host
}

/// The floating toolchains that are built, or that a bare run uses.
async fn floating_in_use(farm: &Farm) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for (name, spec) in &farm.matrix.toolchains {
        if !has_floating_image(spec) {
            continue;
        }
        let is_default = farm.matrix.default_toolchains.contains(name);
        if is_default || farm.engine.find_image(spec).await?.is_some() {
            names.push(name.clone());
        }
    }
    Ok(names)
}

async fn update_one(farm: &Farm, name: &str) -> ToolchainStatus {
    let refreshed = match refresh_image(farm, name).await {
        Ok(state) => state,
        Err(error) => return toolchain_status::unavailable(&farm.matrix, name, error),
    };
    let mut status = toolchain_status::after_building(farm, name).await;
    if status.state == State::Ready {
        status.state = refreshed;
    }
    status
}

async fn refresh_image(farm: &Farm, name: &str) -> Result<State, engine::Error> {
    let spec = &farm.matrix.toolchains[name];
    let before = farm.engine.find_image(spec).await?;
    let after = farm.refresh_image(name, spec).await?;
    Ok(match before {
        None => State::Ready,
        Some(before) if before.id == after.id => State::Unchanged,
        Some(_) => State::Updated,
    })
}

/// The toolchains that `names` stands for, each once. A name may be a list with commas, as `--toolchain` is.
fn named_or_default(matrix: &Matrix, names: &[String]) -> Result<Vec<String>> {
    if names.is_empty() {
        return Ok(matrix.default_toolchains.clone());
    }
    let mut chosen = Vec::new();
    for name in names.iter().flat_map(|list| list.split(',')).unique() {
        config::check_toolchain(matrix, name)?;
        chosen.push(name.into());
    }
    Ok(chosen)
}

/// As [`named_or_default`], but without toolchains on the host. It is an error if that leaves none.
fn named_with_images(matrix: &Matrix, names: &[String]) -> Result<Vec<String>> {
    let (on_host, in_images): (Vec<_>, Vec<_>) = named_or_default(matrix, names)?
        .into_iter()
        .partition(|name| matrix.toolchains[name].source == Source::Host);
    if in_images.is_empty() {
        return Err(Error::BadInput(format!(
            "there is no image of {}: it is on the host",
            and_list(on_host)
        )));
    }
    Ok(in_images)
}
