//! The images that linkfarm has made: listing, removing, saving and loading them.

use std::{cmp::Reverse, collections::BTreeSet, path::Path};

use bollard::{
    models::ImageSummary,
    query_parameters::{ImportImageOptions, ListImagesOptions, RemoveImageOptions},
};
use futures_util::StreamExt;
use serde::Serialize;
use tokio::io::AsyncWriteExt;
use tokio_util::io::ReaderStream;

use super::{BASES, PARENT_LABEL, TOOLCHAINS, recipe};
use crate::{
    engine::{Engine, Error},
    model::{RecipeRecord, Source, ToolchainSpec},
    sync::{Readers, Replacement},
};

#[derive(Clone, Debug, Serialize)]
pub struct OwnImage {
    pub id: String,
    /// linkfarm's tags on it. It may have others.
    pub tags: Vec<String>,
    /// Layers that it shares with other images included.
    pub bytes: u64,
    pub created: jiff::Timestamp,
    pub recipe: Option<RecipeRecord>,
    /// For a layer of extra packages, the image below it.
    pub parent: Option<String>,
}

impl OwnImage {
    /// `None` for an image that has none of linkfarm's tags.
    fn from_listing(image: ImageSummary) -> Option<Self> {
        let mut tags = image.repo_tags;
        tags.retain(|tag| is_in(tag, TOOLCHAINS) || is_in(tag, BASES));
        if tags.is_empty() {
            return None;
        }
        Some(Self {
            id: image.id,
            tags,
            bytes: image.size.unsigned_abs(),
            created: jiff::Timestamp::from_second(image.created).unwrap_or_default(),
            recipe: recipe::in_labels(&image.labels),
            parent: image.labels.get(PARENT_LABEL).cloned(),
        })
    }

    fn is_layer_on(&self, below: &Self) -> bool {
        self.parent.as_ref() == Some(&below.id)
    }

    /// Whether it is a bootstrapped Debian base, not a toolchain.
    pub fn is_base(&self) -> bool {
        self.tags.iter().any(|tag| is_in(tag, BASES))
    }

    /// Whether its recipe's tag has moved on to a newer image.
    fn is_replaced(&self) -> bool {
        !self.is_base() && self.tags.iter().all(|tag| tag.contains('-'))
    }
}

/// Those of `own` that a refresh has replaced, and that are neither `needed` nor below one that is.
fn superseded<'a>(own: &'a [OwnImage], needed: &BTreeSet<String>) -> Vec<&'a OwnImage> {
    let mut going = Vec::new();
    for image in own {
        let mut below = own.iter().filter(|other| image.is_layer_on(other));
        let mut above = own.iter().filter(|other| other.is_layer_on(image));
        let is_old = image.is_replaced() || below.any(OwnImage::is_replaced);
        let is_needed = needed.contains(&image.id) || above.any(|layer| needed.contains(&layer.id));
        if is_old && !is_needed {
            going.push(image);
        }
    }
    going
}

/// The names in the engine's lines `Loaded image: NAME` and Podman's `Loaded image(s): NAME,NAME`.
fn loaded_names(message: &str) -> Vec<String> {
    let mut names = Vec::new();
    for line in message.lines() {
        if line.starts_with("Loaded image")
            && let Some((_, list)) = line.split_once(": ")
        {
            names.extend(list.split(',').map(|name| name.trim().to_owned()));
        }
    }
    names
}

/// Podman puts a registry's name in front of every tag.
fn is_in(tag: &str, repository: &str) -> bool {
    let tag = ["localhost/", "docker.io/"]
        .iter()
        .find_map(|registry| tag.strip_prefix(registry))
        .unwrap_or(tag);
    tag.split_once(':')
        .is_some_and(|(name, _)| name == repository)
}

impl Engine {
    /// Newest first. The tags decide, because an image that a user builds on top inherits the labels.
    pub async fn own_images(&self) -> Result<Vec<OwnImage>, Error> {
        let docker = self.client.docker().await?;
        let listed = docker.list_images(None::<ListImagesOptions>).await;
        let listed = listed.map_err(|error| self.client.error("list images", error))?;
        let mut images: Vec<_> = listed
            .into_iter()
            .filter_map(OwnImage::from_listing)
            .collect();
        images.sort_by_key(|image| Reverse(image.created));
        Ok(images)
    }

    /// Removes the images that refreshes have replaced, except those whose ids are `needed`.
    /// Gives how many went. One that a container is using stays for the next time.
    pub async fn remove_superseded(&self, needed: &BTreeSet<String>) -> Result<usize, Error> {
        let mut removed = 0;
        for image in superseded(&self.own_images().await?, needed) {
            if self.remove_image(image).await.is_ok() {
                removed += 1;
            }
        }
        Ok(removed)
    }

    /// Takes linkfarm's tags off the image. The engine deletes it unless another tag or image needs it,
    /// and refuses while a container uses it.
    pub async fn remove_image(&self, image: &OwnImage) -> Result<(), Error> {
        let docker = self.client.docker().await?;
        // The shortest names the current image of a recipe, and must be the one that stays after a refusal.
        let mut tags: Vec<_> = image.tags.iter().collect();
        tags.sort_by_key(|tag| Reverse(tag.len()));
        for tag in tags {
            let removed = docker
                .remove_image(tag, None::<RemoveImageOptions>, None)
                .await;
            removed.map_err(|error| self.client.error(&format!("remove {tag}"), error))?;
        }
        Ok(())
    }

    /// The images that [`Self::find_image`] looks at for this toolchain and that are on the engine:
    /// its recipe's or the named one, then the one with its extra packages.
    pub async fn images_of(&self, spec: &ToolchainSpec) -> Result<Vec<String>, Error> {
        let bare = ToolchainSpec {
            packages: Vec::new(),
            ..spec.clone()
        };
        let found = [self.find_image(&bare).await?, self.find_image(spec).await?];
        let mut ids: Vec<_> = found.into_iter().flatten().map(|image| image.id).collect();
        ids.dedup();
        Ok(ids)
    }

    /// Writes the toolchains' images to a tar file, which appears only when it is whole.
    /// After [`Self::load_images`], another engine finds the same images for the same toolchains.
    pub async fn save_images(&self, specs: &[&ToolchainSpec], path: &Path) -> Result<(), Error> {
        let own = self.own_images().await?;
        let mut names = Vec::new();
        for spec in specs {
            let ids = self.images_of(spec).await?;
            for image in own.iter().filter(|image| ids.contains(&image.id)) {
                names.extend(image.tags.iter().map(String::as_str));
            }
            if let Source::Image(reference) = &spec.source {
                names.push(reference);
            }
        }
        let action = format!("write {}", path.display());
        let archive = Replacement::new(path, Readers::Anyone).map_err(Error::io(&action))?;
        let file = archive.file().try_clone().map_err(Error::io(&action))?;
        let mut file = tokio::fs::File::from_std(file);
        let mut chunks = self.client.patient_docker().await?.export_images(&names);
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| self.client.error("save the images", error))?;
            file.write_all(&chunk).await.map_err(Error::io(&action))?;
        }
        file.flush().await.map_err(Error::io(&action))?;
        archive.commit().map_err(Error::io(&action))
    }

    /// Gives the names of the images that the file held.
    pub async fn load_images(&self, path: &Path) -> Result<Vec<String>, Error> {
        let action = format!("load {}", path.display());
        let file = tokio::fs::File::open(path)
            .await
            .map_err(Error::io(&action))?;
        let options = ImportImageOptions {
            quiet: true,
            ..ImportImageOptions::default()
        };
        let docker = self.client.patient_docker().await?;
        let mut messages =
            docker.import_image_stream(options, ReaderStream::with_capacity(file, 1 << 20), None);
        let mut names = Vec::new();
        while let Some(message) = messages.next().await {
            let message = message.map_err(|error| self.client.error(&action, error))?;
            names.extend(loaded_names(&message.stream.unwrap_or_default()));
        }
        if names.is_empty() {
            return Err(Error::io(action)("it holds no images"));
        }
        Ok(names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layer_of_packages_ages_with_the_image_below_it() {
        let image = |id: &str, tag: &str, parent: Option<&str>| OwnImage {
            id: id.into(),
            tags: vec![format!("{TOOLCHAINS}:{tag}")],
            bytes: 0,
            created: jiff::Timestamp::default(),
            recipe: None,
            parent: parent.map(String::from),
        };
        let own = [
            image("new+", "c", Some("new")),
            image("new", "a", None),
            image("old+", "b", Some("old")),
            image("old", "a-1", None),
        ];
        let going = |needed: &str| {
            superseded(&own, &[needed.into()].into())
                .iter()
                .map(|image| image.id.clone())
                .collect::<Vec<_>>()
        };
        assert_eq!(going("new"), ["old+", "old"]);
        assert_eq!(going("old"), ["old+"]);
        assert!(going("old+").is_empty());
    }
}
