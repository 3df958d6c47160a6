//! Toolchains' images: finding, building, refreshing and moving them.
//!
//! An image that linkfarm builds has two tags. `linkfarm/toolchain:DIGEST` is the current image of a recipe.
//! `linkfarm/toolchain:DIGEST-ID` stays with the image after a refresh, so that stored runs can still use it.

mod base;
mod build;
mod inventory;
mod recipe;
mod refresh;

use bollard::query_parameters::TagImageOptions;

use self::recipe::Build;
pub use self::{base::can_bootstrap, inventory::OwnImage};
use super::{Engine, Error, docker::is_missing};
use crate::model::{RecipeRecord, Source, ToolchainSpec, is_inside};

const TOOLCHAINS: &str = "linkfarm/toolchain";
const BASES: &str = "linkfarm/base";
/// Holds the image's [`RecipeRecord`] as JSON.
const RECIPE_LABEL: &str = "linkfarm.recipe";
/// On a layer of extra packages: the id of the image below it.
const PARENT_LABEL: &str = "linkfarm.parent";

/// Is told what is going on, a line at a time.
type Progress<'a> = &'a (dyn Fn(&str) + Send + Sync);

#[derive(Clone, Debug)]
pub struct Image {
    pub id: String,
    pub recipe: Option<RecipeRecord>,
}

impl Engine {
    /// The toolchain's image, if the engine has it. Builds and pulls nothing.
    pub async fn find_image(&self, spec: &ToolchainSpec) -> Result<Option<Image>, Error> {
        let found = match &spec.source {
            Source::Host => return Ok(None),
            Source::Image(reference) => self.image_by_id(reference).await?,
            Source::Container(recipe) => {
                self.image_by_id(&Build::of(recipe, &self.settings.images).tag())
                    .await?
            }
        };
        let found = match found {
            Some(parent) if !spec.packages.is_empty() => {
                self.image_by_id(&Build::packages(&parent, &spec.packages).tag())
                    .await?
            }
            found => found,
        };
        Ok(found.map(|image| self.described(image, spec)))
    }

    /// The toolchain's image, built or pulled if the engine lacks it. `name` is only for messages.
    pub async fn ensure_image(
        &self,
        name: &str,
        spec: &ToolchainSpec,
        progress: Progress<'_>,
    ) -> Result<Image, Error> {
        let image = match &spec.source {
            Source::Host => return Err(Error::NoImage),
            Source::Image(reference) => match self.image_by_id(reference).await? {
                Some(image) => image,
                None => self.pull(reference, progress).await?,
            },
            Source::Container(recipe) => {
                self.ensure_built(name, &Build::of(recipe, &self.settings.images), progress)
                    .await?
            }
        };
        self.with_packages(name, image, spec, progress).await
    }

    /// Takes an id or any name that the engine knows.
    pub async fn image_by_id(&self, id: &str) -> Result<Option<Image>, Error> {
        // It becomes part of a request's path.
        let is_name = |c: char| c.is_ascii_alphanumeric() || "._-:/@".contains(c);
        if !id.chars().all(is_name) || !is_inside(id) {
            return Err(Error::Image {
                action: format!("look for {id:?}"),
                cause: "no image has such a name".into(),
                lines: Vec::new(),
            });
        }
        let found = match self.client.docker().await?.inspect_image(id).await {
            Ok(found) => found,
            Err(error) if is_missing(&error) => return Ok(None),
            Err(error) => {
                return Err(self
                    .client
                    .error(&format!("look for the image {id}"), error));
            }
        };
        let config = found.config.unwrap_or_default();
        Ok(found.id.map(|id| Image {
            id,
            recipe: config.labels.as_ref().and_then(recipe::in_labels),
        }))
    }

    async fn with_packages(
        &self,
        name: &str,
        image: Image,
        spec: &ToolchainSpec,
        progress: Progress<'_>,
    ) -> Result<Image, Error> {
        let image = match spec.packages.is_empty() {
            true => image,
            false => {
                self.ensure_built(name, &Build::packages(&image, &spec.packages), progress)
                    .await?
            }
        };
        Ok(self.described(image, spec))
    }

    /// The label may come from an equal recipe in another folder, or from an image that this one is built on.
    fn described(&self, image: Image, spec: &ToolchainSpec) -> Image {
        let recipe = match &spec.source {
            Source::Container(recipe) => Some(recipe::record(
                recipe,
                &self.settings.images,
                &spec.packages,
            )),
            Source::Image(_) | Source::Host => None,
        };
        Image { recipe, ..image }
    }

    async fn existing(&self, id: &str) -> Result<Image, Error> {
        self.image_by_id(id)
            .await?
            .ok_or_else(|| Error::ImageGone(id.into()))
    }

    async fn tag(&self, id: &str, name: &str) -> Result<(), Error> {
        let (repository, tag) = name.rsplit_once(':').unwrap_or((name, "latest"));
        let options = TagImageOptions {
            repo: Some(repository.into()),
            tag: Some(tag.into()),
        };
        let tagged = self
            .client
            .docker()
            .await?
            .tag_image(id, Some(options))
            .await;
        tagged.map_err(|error| self.client.error(&format!("tag {name}"), error))
    }
}
