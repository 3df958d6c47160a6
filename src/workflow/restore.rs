//! Puts a farm back into the images of a stored run.

use super::Result;
use crate::{
    engine::{self, Image},
    model::{RecipeRecord, ToolchainRecord},
    pipeline::Farm,
    report::command::repro::{Provenance, Restored},
};

/// Readies a toolchain as nearly as it was as this machine allows.
pub async fn restore(farm: &Farm, name: &str, stored: ToolchainRecord) -> Result<Restored> {
    let was_at_hand = pin_recorded(farm, name, &stored).await? || is_at_hand(farm, name).await;
    let toolchain = farm.toolchain(name).await?;
    let now = toolchain.record.clone();
    let provenance = if now.identity == stored.identity {
        Provenance::Same
    } else if was_at_hand {
        Provenance::Substituted
    } else {
        Provenance::Rebuilt
    };
    Ok(Restored {
        provenance,
        stored,
        now,
    })
}

/// As [`pin`], to the image that a run recorded.
pub async fn pin_recorded(
    farm: &Farm,
    name: &str,
    record: &ToolchainRecord,
) -> Result<bool, engine::Error> {
    match &record.image {
        Some(id) => pin(farm, name, id, record.recipe.clone()).await,
        None => Ok(false),
    }
}

/// Ties the toolchain `name` to an image, and says whether the engine has that. It builds nothing.
pub async fn pin(
    farm: &Farm,
    name: &str,
    image_id: &str,
    recipe: Option<RecipeRecord>,
) -> Result<bool, engine::Error> {
    let Some(image) = farm.engine.image_by_id(image_id).await? else {
        return Ok(false);
    };
    // A probe that fails is reported by whatever uses the toolchain.
    let _ = farm.toolchain_in(name, Image { recipe, ..image }).await;
    Ok(true)
}

/// Whether a toolchain can be used without building or pulling an image.
pub async fn is_at_hand(farm: &Farm, name: &str) -> bool {
    let Some(spec) = farm.matrix.toolchains.get(name) else {
        return false;
    };
    farm.is_on_host(name) || matches!(farm.engine.find_image(spec).await, Ok(Some(_)))
}
