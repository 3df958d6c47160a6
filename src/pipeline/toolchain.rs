//! A toolchain's name into a place to run steps and a probed installation.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use super::{Event, Farm};
use crate::{
    engine::{self, ExecTarget, Image},
    model::{
        Files, Fingerprint, Footprint, Role, Source, Status, StepResult, ToolchainRecord,
        ToolchainSpec, fetched, short, version_numbers,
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

impl Toolchain {
    /// The same one, whose steps see these folders. Those on the host see them anyway.
    pub(super) fn with_mounts(&self, folders: &[PathBuf]) -> Self {
        let mut toolchain = self.clone();
        if let ExecTarget::Image { mounts, .. } = &mut toolchain.site {
            *mounts = folders.to_vec();
        }
        toolchain
    }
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
    #[error("its recipe asks for release {wanted}, and the compiler in its image is {found}")]
    OtherRelease { wanted: String, found: String },
}

impl ToolchainError {
    fn says_what_to_install(&self) -> bool {
        match self {
            Self::Engine(error) => error.says_what_to_install(),
            _ => matches!(self, Self::Unusable(probe::Error::NoEmulator(_))),
        }
    }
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

    /// The error of a toolchain that was asked for, if installing something would mend it.
    pub fn lack_of(&self, name: &str) -> Option<ToolchainError> {
        let slot = self.toolchains.slot(name.into());
        let error = slot.get()?.as_ref().err()?;
        error.says_what_to_install().then(|| error.clone())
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
        let site = match &image {
            Some(image) => ExecTarget::Image {
                id: image.id.clone(),
                mounts: Vec::new(),
            },
            None => ExecTarget::Host,
        };
        let facts = self.run_probe(&site, probe::facts(spec)).await?;
        let mut installation = probe::read(&facts.stdout.text(), spec)?;
        check_release(spec, &installation)?;
        let packages = self.fetched_packages(&site, spec).await?;
        installation.packages.extend(packages);
        if let Some(emulator) = spec.runner.words().first() {
            let step = probe::find(emulator).step(Files::new(), PROBE_TIME);
            if !self.step(&site, &step).await?.succeeded() {
                return Err(probe::Error::NoEmulator(emulator.clone()).into());
            }
        }
        let identity = match &image {
            Some(image) => image.id.clone(),
            None => self.identity_on_host(spec, &facts.footprint).await?,
        };
        Ok(Toolchain {
            name: name.into(),
            site,
            record: record_of(&installation, identity, image),
            installation: Arc::new(installation),
        })
    }

    /// An image that is not going to be probed. It is built if need be, and the farm's progress shows that.
    pub async fn image(&self, name: &str, spec: &ToolchainSpec) -> Result<Image, engine::Error> {
        let image = self.image_with_progress(name, spec).await;
        (self.progress)(Event::Probed { toolchain: name });
        image
    }

    /// As [`Self::image`], with the newest packages.
    pub async fn refresh_image(
        &self,
        name: &str,
        spec: &ToolchainSpec,
    ) -> Result<Image, engine::Error> {
        let building = self.image_progress(name);
        let image = self.engine.refresh_image(name, spec, &building).await;
        (self.progress)(Event::Probed { toolchain: name });
        image
    }

    async fn image_with_progress(
        &self,
        toolchain: &str,
        spec: &ToolchainSpec,
    ) -> Result<Image, engine::Error> {
        let building = self.image_progress(toolchain);
        self.engine.ensure_image(toolchain, spec, &building).await
    }

    /// What the engine calls with each line of an image's build, so that the farm's progress shows it.
    fn image_progress(&self, toolchain: &str) -> impl Fn(&str) + Send + Sync {
        let spec = self.matrix.toolchains.get(toolchain);
        let non_free = spec.and_then(ToolchainSpec::non_free);
        move |line| {
            (self.progress)(Event::Building {
                toolchain,
                line,
                non_free: non_free.as_deref(),
            })
        }
    }

    /// The packages that its recipe took from conda-forge or PyPI.
    async fn fetched_packages(
        &self,
        site: &ExecTarget,
        spec: &ToolchainSpec,
    ) -> Result<BTreeMap<String, String>, ToolchainError> {
        if spec.recipe().is_none_or(|it| it.loans().is_empty()) {
            return Ok(BTreeMap::new());
        }
        let list = Command::new(Role::Evidence, ["sh", "-c", fetched::LIST]);
        let listing = self.run_probe(site, list).await?;
        Ok(fetched::packages(&listing.stdout.text()))
    }

    /// Tells one run's toolchain from another's. The cache has no use for it, since it knows what each
    /// step read. `probed` holds the programs behind the drivers, with their libraries.
    async fn identity_on_host(
        &self,
        spec: &ToolchainSpec,
        probed: &Footprint,
    ) -> Result<String, ToolchainError> {
        let step = probe::identity(spec).step(Files::new(), PROBE_TIME);
        let files = answered(self.engine.run_unwatched(&ExecTarget::Host, &step).await?)?;
        let identity = Fingerprint::default()
            .add(files.stdout.bytes())
            .add(self.engine.digest_of_programs(probed).as_bytes())
            .finish();
        Ok(short(identity))
    }

    async fn run_probe(
        &self,
        site: &ExecTarget,
        command: Command,
    ) -> Result<Arc<StepResult>, ToolchainError> {
        let step = command.step(Files::new(), PROBE_TIME);
        answered(self.step(site, &step).await?)
    }
}

/// An installer may settle on another release than the one asked for, and still succeed.
fn check_release(spec: &ToolchainSpec, installation: &Installation) -> Result<(), ToolchainError> {
    let (_, found) = installation.shown_as();
    match spec.release() {
        Some(wanted) if !version_numbers(found).starts_with(&version_numbers(wanted)) => {
            Err(ToolchainError::OtherRelease {
                wanted: wanted.into(),
                found: found.into(),
            })
        }
        _ => Ok(()),
    }
}

fn answered(probe: Arc<StepResult>) -> Result<Arc<StepResult>, ToolchainError> {
    if probe.stdout.bytes().is_empty() {
        return Err(ToolchainError::ProbeFailed {
            status: probe.status,
            stderr: probe.stderr.text().trim().into(),
        });
    }
    Ok(probe)
}

fn record_of(
    installation: &Installation,
    identity: String,
    image: Option<Image>,
) -> ToolchainRecord {
    let hip = installation.hip.as_ref();
    let cuda = installation.cuda.as_ref();
    let (family, version) = installation.shown_as();
    let banner = cuda.and_then(|cuda| cuda.banner.as_ref());
    ToolchainRecord {
        version: version.into(),
        image: image.as_ref().map(|image| image.id.clone()),
        family: Some(family),
        banner: banner.unwrap_or(&installation.banner).clone(),
        hip_version: hip.and_then(|hip| hip.version.clone()),
        host: image.is_none(),
        triple: installation.triple.clone(),
        identity,
        recipe: image.and_then(|image| image.recipe),
        packages: installation.packages.clone(),
        error: None,
    }
}
