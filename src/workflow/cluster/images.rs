//! Gives every node the images that the submitting machine resolved.

use std::{
    collections::BTreeMap,
    fs::File,
    path::{Path, PathBuf},
    sync::Once,
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::Error;
use crate::{
    engine::Image,
    input::config::Selected,
    model::{RecipeRecord, Source, text::and_list},
    pipeline::Farm,
};

#[derive(Serialize, Deserialize)]
pub struct Pinned {
    id: String,
    recipe: Option<RecipeRecord>,
    archive: PathBuf,
}

/// Resolves each image here, and saves it in `folder` unless an earlier run has.
/// Also gives a notice for what is left to the nodes.
pub async fn pin(
    farm: &Farm,
    selected: &Selected,
    folder: &Path,
    say: impl Fn(String) + Send + Sync,
) -> Result<(BTreeMap<String, Pinned>, Vec<String>), Error> {
    let specs = selected
        .toolchains()
        .into_iter()
        .filter_map(|name| farm.matrix.toolchains.get_key_value(name));
    let specs: BTreeMap<_, _> = specs
        .filter(|(_, spec)| spec.source != Source::Host)
        .collect();
    let (mut pinned, mut notices) = (BTreeMap::new(), Vec::new());
    let left = |names: String, cause: String| {
        format!(
            "Each node found or built its own image of {names}, because on the submitting machine {cause}"
        )
    };
    if !specs.is_empty()
        && let Err(cause) = farm.engine.docker_info().await
    {
        return Ok((
            pinned,
            vec![left(and_list(specs.keys()), cause.to_string())],
        ));
    }
    for (name, spec) in specs {
        let told = Once::new();
        let building = |_: &str| told.call_once(|| say(format!("getting the image of {name}")));
        let Image { id, recipe, .. } = match farm.engine.ensure_image(name, spec, &building).await {
            Ok(image) => image,
            Err(cause) => {
                notices.push(left(name.clone(), cause.to_string()));
                continue;
            }
        };
        let archive = folder.join(format!("{}.tar", id.replace(':', "-")));
        // Its time says when it was last needed.
        if File::open(&archive)
            .and_then(|file| file.set_modified(SystemTime::now()))
            .is_err()
        {
            say(format!("saving the image of {name} for the nodes"));
            farm.engine.save_images(&[spec], &archive).await?;
        }
        pinned.insert(
            name.clone(),
            Pinned {
                id,
                recipe,
                archive,
            },
        );
    }
    Ok((pinned, notices))
}

impl Pinned {
    /// Makes this the image of toolchain `name` on a node, loading it if the node lacks it.
    pub async fn adopt(&self, farm: &Farm, name: &str) -> Result<(), Error> {
        if farm.engine.image_by_id(&self.id).await?.is_none() {
            farm.engine.load_images(&self.archive).await?;
        }
        // An engine of another make may give it another id. It is then found by the tags that came with it.
        if let Some(image) = farm.engine.image_by_id(&self.id).await? {
            // Each cell reports the error.
            let _ = farm
                .toolchain_in(
                    name,
                    Image {
                        recipe: self.recipe.clone(),
                        ..image
                    },
                )
                .await;
        }
        Ok(())
    }
}
