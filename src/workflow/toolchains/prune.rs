//! Removes linkfarm's images that nothing needs.

use std::collections::BTreeSet;

use super::on_farm;
use crate::{
    engine::OwnImage,
    pipeline::Farm,
    report::command::toolchains::Pruned,
    store::Store,
    workflow::{Error, Result, Workspace},
};

/// The images of stored runs always stay. With `all`, those of the matrix and the bases do not.
pub async fn prune(workspace: &Workspace, all: bool, dry_run: bool) -> Result<Pruned> {
    let mut needed = images_of_stored_runs(&workspace.store)?;
    on_farm(workspace, async |farm| {
        let own = farm.engine.own_images().await?;
        if !all {
            needed.extend(images_of_matrix(farm, &own).await?);
        }
        let total = own.len();
        let (mut removed, mut refusals) = (Vec::new(), Vec::new());
        for image in own {
            if needed.contains(&image.id) {
                continue;
            }
            if !dry_run && let Err(error) = farm.engine.remove_image(&image).await {
                refusals.push(error.to_string());
                continue;
            }
            removed.push(image);
        }
        Ok(Pruned {
            kept: total - removed.len(),
            removed,
            dry_run,
            refusals,
        })
    })
    .await
}

fn images_of_stored_runs(store: &Store) -> Result<BTreeSet<String>> {
    if let Some(sentence) = store.passed_over()?.first() {
        return Err(Error::Indeterminate(format!(
            "{sentence} It may need any image, so none was removed."
        )));
    }
    let runs = store.summaries()?;
    Ok(runs.into_iter().flat_map(|run| run.images).collect())
}

/// The current images of the matrix's toolchains, and the bases that new ones would be built on.
async fn images_of_matrix(farm: &Farm, own: &[OwnImage]) -> Result<Vec<String>> {
    let bases = own.iter().filter(|image| image.is_base());
    let mut ids: Vec<String> = bases.map(|image| image.id.clone()).collect();
    for spec in farm.matrix.toolchains.values() {
        ids.extend(farm.engine.images_of(spec).await?);
    }
    Ok(ids)
}
