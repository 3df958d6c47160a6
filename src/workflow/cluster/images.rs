//! Gives every node the images that the submitting machine resolved.

use std::{
    collections::BTreeMap,
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::Once,
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::{Error, array::Array};
use crate::{
    engine::{self, Image},
    input::config::Selected,
    model::{RecipeRecord, Source, ToolchainSpec, text::and_list},
    pipeline::Farm,
    workflow::restore,
};

#[derive(Serialize, Deserialize)]
pub struct Pinned {
    id: String,
    recipe: Option<RecipeRecord>,
    archive: PathBuf,
}

#[derive(Default)]
pub struct Images {
    /// By toolchain.
    pub pinned: BTreeMap<String, Pinned>,
    /// They say which images are left to the nodes.
    pub notices: Vec<String>,
}

impl Images {
    fn leave_to_the_nodes(&mut self, names: &str, cause: &engine::Error) {
        self.notices.push(format!(
            "Each node found or built its own image of {names}, because on the submitting machine {cause}"
        ));
    }
}

/// Resolves each image here, and saves it in the shared folder unless an earlier run has.
pub(super) async fn pin(farm: &Farm, selected: &Selected, array: &Array) -> Result<Images, Error> {
    let used = selected.toolchains();
    let mut specs: BTreeMap<_, _> = farm.matrix.toolchains.iter().collect();
    specs.retain(|name, spec| used.contains(name) && spec.source != Source::Host);

    let mut images = Images::default();
    if specs.is_empty() {
        return Ok(images);
    }
    if let Err(cause) = farm.engine.docker_info().await {
        images.leave_to_the_nodes(&and_list(specs.keys()), &cause);
        return Ok(images);
    }
    for (name, spec) in specs {
        let Image { id, recipe } = match get_image(farm, name, spec, array).await {
            Ok(image) => image,
            Err(cause) => {
                images.leave_to_the_nodes(name, &cause);
                continue;
            }
        };
        let archive = array.shared.join(format!("{}.tar", id.replace(':', "-")));
        if mark_as_needed(&archive).is_err() {
            array.note(format!("saving the image of {name} for the nodes"));
            farm.engine.save_images(&[spec], &archive).await?;
        }
        let pinned = Pinned {
            id,
            recipe,
            archive,
        };
        images.pinned.insert(name.clone(), pinned);
    }
    Ok(images)
}

async fn get_image(
    farm: &Farm,
    name: &str,
    spec: &ToolchainSpec,
    array: &Array,
) -> Result<Image, engine::Error> {
    let told = Once::new();
    let building = |_: &str| told.call_once(|| array.note(format!("getting the image of {name}")));
    farm.engine.ensure_image(name, spec, &building).await
}

/// An archive's time says when it was last needed. This fails if there is no such archive.
fn mark_as_needed(archive: &Path) -> io::Result<()> {
    File::open(archive)?.set_modified(SystemTime::now())
}

impl Pinned {
    /// Makes this the image of toolchain `name` on a node, loading it if the node lacks it.
    pub async fn adopt(&self, farm: &Farm, name: &str) -> Result<(), Error> {
        if farm.engine.image_by_id(&self.id).await?.is_none() {
            farm.engine.load_images(&self.archive).await?;
        }
        // An engine of another make may give it another id. It is then found by the tags that came with it.
        restore::pin(farm, name, &self.id, self.recipe.clone()).await?;
        Ok(())
    }
}
