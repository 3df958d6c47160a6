//! A toolchain's name into a place to run steps and a probed installation.

use std::{sync::Arc, time::Duration};

use super::{Event, Farm};
use crate::{
    engine::{self, ExecTarget, Image},
    model::{
        Files, Fingerprint, Source, Status, StepResult, ToolchainRecord, ToolchainSpec, short,
    },
    toolchain::{Command, Installation, probe},
};

/// The user's limit is for cases, and may be far too short for a probe.
const PROBE_TIME: Duration = Duration::from_secs(120);

#[derive(Clone, Debug)]
pub struct Toolchain {
    pub name: String,
    pub site: ExecTarget,
    pub installation: Arc<Installation>,
    pub record: ToolchainRecord,
}

/// Why a toolchain cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ToolchainError {
    #[error("there is no toolchain `{0}`")]
    Unknown(String),
    #[error(transparent)]
    Engine(#[from] engine::Error),
    #[error("the probe failed ({status}): {stderr}")]
    ProbeFailed { status: Status, stderr: String },
    #[error(transparent)]
    Unusable(#[from] probe::Error),
}

impl Farm {
    /// Builds its image if need be. The answer stays the same for as long as this farm lives.
    pub async fn toolchain(&self, name: &str) -> Result<Arc<Toolchain>, ToolchainError> {
        let slot = self.toolchains.slot(name.into());
        slot.get_or_init(|| self.resolve(name, None)).await.clone()
    }

    /// As [`Self::toolchain`], but in this image, whatever the matrix says. It must be the first to ask.
    pub async fn toolchain_in(
        &self,
        name: &str,
        image: Image,
    ) -> Result<Arc<Toolchain>, ToolchainError> {
        let slot = self.toolchains.slot(name.into());
        let resolved = slot.get_or_init(|| self.resolve(name, Some(image)));
        resolved.await.clone()
    }

    /// What a run says of a toolchain, without starting anything.
    pub fn record(&self, name: &str) -> ToolchainRecord {
        let error = match self.toolchains.slot(name.into()).get() {
            Some(Ok(toolchain)) => return toolchain.record.clone(),
            Some(Err(error)) => error.to_string(),
            None => "it was not probed".into(),
        };
        ToolchainRecord {
            error: Some(error),
            host: self.is_on_host(name),
            ..ToolchainRecord::default()
        }
    }

    pub fn is_on_host(&self, name: &str) -> bool {
        self.matrix
            .toolchains
            .get(name)
            .is_some_and(|spec| spec.source == Source::Host)
    }

    async fn resolve(
        &self,
        name: &str,
        image: Option<Image>,
    ) -> Result<Arc<Toolchain>, ToolchainError> {
        let Some(spec) = self.matrix.toolchains.get(name) else {
            return Err(ToolchainError::Unknown(name.into()));
        };
        let resolved = Box::pin(self.probe(name, spec, image)).await;
        (self.progress)(Event::Probed { toolchain: name });
        resolved.map(Arc::new)
    }

    async fn probe(
        &self,
        name: &str,
        spec: &ToolchainSpec,
        mut image: Option<Image>,
    ) -> Result<Toolchain, ToolchainError> {
        if image.is_none() && spec.source != Source::Host {
            image = Some(self.image_with_progress(name, spec).await?);
        }
        let identity = match &image {
            Some(image) => image.id.clone(),
            None => self.identity_on_host(spec).await?,
        };
        let site = match &image {
            Some(image) => ExecTarget::Image {
                id: image.id.clone(),
                mounts: Vec::new(),
            },
            None => ExecTarget::Host {
                identity: identity.clone(),
            },
        };
        let facts = self.run_probe(&site, probe::facts(spec), false).await?;
        let installation = probe::read(&facts.stdout.text(), spec)?;
        Ok(Toolchain {
            name: name.into(),
            site,
            record: record_of(&installation, identity, image),
            installation: Arc::new(installation),
        })
    }

    async fn image_with_progress(
        &self,
        toolchain: &str,
        spec: &ToolchainSpec,
    ) -> Result<Image, engine::Error> {
        let building = |line: &str| (self.progress)(Event::Building { toolchain, line });
        self.engine.ensure_image(toolchain, spec, &building).await
    }

    /// This is what tells that the host's files have changed, so it never comes from the cache.
    async fn identity_on_host(&self, spec: &ToolchainSpec) -> Result<String, ToolchainError> {
        let host = ExecTarget::Host {
            identity: String::new(),
        };
        let files = self.run_probe(&host, probe::identity(spec), true).await?;
        Ok(short(
            Fingerprint::default().add(files.stdout.bytes()).finish(),
        ))
    }

    async fn run_probe(
        &self,
        site: &ExecTarget,
        command: Command,
        fresh: bool,
    ) -> Result<Arc<StepResult>, ToolchainError> {
        let step = command.step(Files::new(), PROBE_TIME);
        let result = self.step(site, &step, fresh).await?;
        if result.stdout.bytes().is_empty() {
            return Err(ToolchainError::ProbeFailed {
                status: result.status,
                stderr: result.stderr.text().trim().into(),
            });
        }
        Ok(result)
    }
}

fn record_of(
    installation: &Installation,
    identity: String,
    image: Option<Image>,
) -> ToolchainRecord {
    let hip = installation.hip.as_ref();
    ToolchainRecord {
        version: installation.version.clone(),
        image: image.as_ref().map(|image| image.id.clone()),
        family: Some(installation.family),
        banner: installation.banner.clone(),
        hip_version: hip.and_then(|hip| hip.version.clone()),
        host: image.is_none(),
        triple: installation.triple.clone(),
        identity,
        recipe: image.and_then(|image| image.recipe),
        packages: installation.packages.clone(),
        error: None,
    }
}
