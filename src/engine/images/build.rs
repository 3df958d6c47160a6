//! Building one image.

use std::{
    fs::{self, File, TryLockError},
    time::Duration,
};

use bollard::{
    body_full,
    query_parameters::{BuildImageOptions, RemoveImageOptions},
};
use futures_util::StreamExt;

use super::{
    Image, Progress,
    loans::{self, BorrowingStages},
    recipe::Build,
    tail::Tail,
};
use crate::{
    engine::{Engine, Error},
    model::short,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layers {
    Cached,
    Fresh,
}

/// What follows from the engine's account of a build.
#[derive(Default)]
struct Watch {
    stages: BorrowingStages,
    /// Recipes on one base begin with the same packages. They take turns up to the end of their first
    /// command, so that its layer is made once, and then go on side by side.
    turn_on_base: Option<File>,
    has_begun_a_command: bool,
}

impl Watch {
    fn read(&mut self, message: &str) {
        self.stages.read(message);
        for instruction in message.lines().filter_map(loans::instruction_of_step) {
            if self.has_begun_a_command {
                self.turn_on_base = None;
            }
            self.has_begun_a_command |= instruction.to_ascii_uppercase().starts_with("RUN ");
        }
    }
}

impl Engine {
    pub(super) async fn ensure_built(
        &self,
        name: &str,
        build: &Build,
        progress: Progress<'_>,
    ) -> Result<Image, Error> {
        if let Some(image) = self.image_by_id(&build.tag()).await? {
            return Ok(image);
        }
        // What this machine lacks is told at once, and not after another build.
        for loan in &build.loans {
            loans::find_loan(*loan)?;
        }
        let _turn = self.turn_of_recipe(build, progress).await;
        if let Some(image) = self.image_by_id(&build.tag()).await? {
            return Ok(image);
        }
        let built = self.build(name, build, Layers::Cached, progress).await?;
        // Another user or machine takes no turns with this one, and may already be using its own result.
        match self.image_by_id(&build.tag()).await? {
            Some(theirs) => Ok(theirs),
            None => self.publish(built, build).await,
        }
    }

    /// Gives an image with no tag.
    pub(super) async fn build(
        &self,
        name: &str,
        build: &Build,
        layers: Layers,
        progress: Progress<'_>,
    ) -> Result<Image, Error> {
        let lent = loans::read(&build.loans)?;
        let mut args = build.args.clone();
        let mut watch = Watch::default();
        if let Some(suite) = &build.suite {
            let waiting = "waiting for another build on the same base";
            watch.turn_on_base = self.turn(suite, waiting, progress).await;
            args.insert("BASE".into(), self.ensure_base(suite, progress).await?);
        }
        args.extend(proxies().filter(|(name, _)| !build.args.contains_key(name)));
        let options = BuildImageOptions {
            dockerfile: "Dockerfile".into(),
            buildargs: Some(args.into_iter().collect()),
            labels: Some(build.labels.clone()),
            nocache: layers == Layers::Fresh,
            rm: true,
            forcerm: true,
            // So that apt reaches whatever this machine reaches, a proxy on loopback included.
            networkmode: Some("host".into()),
            ..BuildImageOptions::default()
        };
        let action = format!("build the image for {name}");
        let context = build.context(&lent).map_err(Error::io(&action))?;
        let built = self.follow(action, options, context, &mut watch, progress);
        let built = built.await;
        // They hold this machine's certificates, and a second copy of all that was fetched.
        for leftover in watch.stages.leftovers(built.is_ok()) {
            self.discard(&leftover).await?;
        }
        built
    }

    /// Has the engine build, and reads its messages to the end.
    async fn follow(
        &self,
        action: String,
        options: BuildImageOptions,
        context: Vec<u8>,
        watch: &mut Watch,
        progress: Progress<'_>,
    ) -> Result<Image, Error> {
        let docker = self.client.patient_docker().await?;
        let mut messages = docker.build_image(options, None, Some(body_full(context.into())));
        let (mut tail, mut id) = (Tail::default(), None);
        while let Some(message) = messages.next().await {
            let text = match message.map_err(|error| self.client.error(&action, error)) {
                Ok(message) => message.stream.unwrap_or_default(),
                Err(Error::Refused { cause, .. }) => return Err(tail.error(action, &cause)),
                Err(error) => return Err(error),
            };
            // Each stage has an id, but only this line says that the last one is done.
            if let Some(built) = text.strip_prefix("Successfully built ") {
                id = Some(built.trim().to_owned());
            }
            watch.read(&text);
            tail.add(&text, progress);
        }
        match id {
            Some(id) => self.existing(&id).await,
            None => Err(tail.error(action, "the engine stopped before the end")),
        }
    }

    /// Makes `image` the current one of its recipe.
    pub(super) async fn publish(&self, image: Image, build: &Build) -> Result<Image, Error> {
        let hex = image.id.trim_start_matches("sha256:");
        self.tag(&image.id, &format!("{}-{hex:.12}", build.tag()))
            .await?;
        self.tag(&image.id, &build.tag()).await?;
        Ok(image)
    }

    /// Removes an image with no tag that was just built and is not wanted.
    pub(super) async fn discard(&self, id: &str) -> Result<(), Error> {
        let docker = self.client.docker().await?;
        let removal = docker.remove_image(id, None::<RemoveImageOptions>, None);
        // If the engine refuses, all that is lost is space.
        removal.await.ok();
        Ok(())
    }

    /// So that one image is built only once.
    pub(super) async fn turn_of_recipe(
        &self,
        build: &Build,
        progress: Progress<'_>,
    ) -> Option<File> {
        let waiting = "waiting for another build of the same image";
        self.turn(&build.tag(), waiting, progress).await
    }

    /// Turns hold between processes too, and last until the file is dropped. Where no lock can be had,
    /// the build goes ahead.
    async fn turn(&self, subject: &str, waiting: &str, progress: Progress<'_>) -> Option<File> {
        let folder = self.settings.cache_dir.join("locks");
        fs::create_dir_all(&folder).ok()?;
        let file = File::create(folder.join(short(blake3::hash(subject.as_bytes())))).ok()?;
        let mut told = false;
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            if !told {
                told = true;
                progress(waiting);
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Some(file)
    }
}

/// The user's proxy settings. The engine keeps these arguments out of the image and its history.
pub fn proxies() -> impl Iterator<Item = (String, String)> {
    let names = [
        "http_proxy",
        "https_proxy",
        "no_proxy",
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "NO_PROXY",
    ];
    names
        .into_iter()
        .filter_map(|name| Some((name.into(), std::env::var(name).ok()?)))
}
