//! A toolchain's name into a place to run steps and a probed compiler.

use std::sync::Arc;

use super::{Event, Farm};
use crate::{
    engine::{ExecTarget, Image},
    model::{Files, Fingerprint, Source, StepResult, ToolchainRecord, ToolchainSpec, short},
    toolchain::{Command, Compiler, probe},
};

#[derive(Clone, Debug)]
pub struct Toolchain {
    pub name: String,
    pub site: ExecTarget,
    pub compiler: Arc<Compiler>,
    pub record: ToolchainRecord,
}

impl Farm {
    /// Builds its image if need be. The answer stays the same for as long as this farm lives.
    pub async fn toolchain(&self, name: &str) -> Result<Arc<Toolchain>, String> {
        self.toolchains
            .slot(name.into())
            .get_or_init(|| self.resolve(name, None))
            .await
            .clone()
    }

    /// As [`Self::toolchain`], but in this image, whatever the matrix says. It must be the first to ask.
    pub async fn toolchain_in(&self, name: &str, image: Image) -> Result<Arc<Toolchain>, String> {
        self.toolchains
            .slot(name.into())
            .get_or_init(|| self.resolve(name, Some(image)))
            .await
            .clone()
    }

    /// What a run says of a toolchain, without starting anything.
    pub fn record(&self, name: &str) -> ToolchainRecord {
        let error = match self.toolchains.slot(name.into()).get() {
            Some(Ok(toolchain)) => return toolchain.record.clone(),
            Some(Err(error)) => error.clone(),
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

    async fn resolve(&self, name: &str, image: Option<Image>) -> Result<Arc<Toolchain>, String> {
        let spec = self
            .matrix
            .toolchains
            .get(name)
            .ok_or(format!("there is no toolchain `{name}`"))?;
        let resolved = Box::pin(self.probe(name, spec, image)).await;
        (self.progress)(Event::Probed { toolchain: name });
        resolved.map(Arc::new)
    }

    async fn probe(
        &self,
        name: &str,
        spec: &ToolchainSpec,
        image: Option<Image>,
    ) -> Result<Toolchain, String> {
        let building = |line: &str| {
            (self.progress)(Event::Building {
                toolchain: name,
                line,
            })
        };
        let image = match image {
            None if spec.source != Source::Host => Some(
                self.engine
                    .ensure_image(name, spec, &building)
                    .await
                    .map_err(|error| error.to_string())?,
            ),
            image => image,
        };
        let (site, identity) = match &image {
            Some(image) => (
                ExecTarget::Image {
                    id: image.id.clone(),
                    mounts: Vec::new(),
                },
                image.id.clone(),
            ),
            None => {
                let files = self
                    .ask(
                        &ExecTarget::Host {
                            identity: String::new(),
                        },
                        probe::identity(spec),
                        true,
                    )
                    .await?;
                let identity = short(Fingerprint::default().add(files.stdout.bytes()).finish());
                (
                    ExecTarget::Host {
                        identity: identity.clone(),
                    },
                    identity,
                )
            }
        };
        let facts = self.ask(&site, probe::facts(spec), false).await?;
        let compiler = Compiler::parse(&facts.stdout.text(), &spec.packages)?;
        let record = ToolchainRecord {
            version: compiler.version.clone(),
            image: image.as_ref().map(|image| image.id.clone()),
            family: Some(compiler.family),
            banner: compiler.banner.clone(),
            hip_version: compiler.hip.as_ref().and_then(|hip| hip.version.clone()),
            host: image.is_none(),
            triple: compiler.triple.clone(),
            identity,
            recipe: image.and_then(|image| image.recipe),
            packages: compiler.packages.clone(),
            error: None,
        };
        Ok(Toolchain {
            name: name.into(),
            site,
            compiler: Arc::new(compiler),
            record,
        })
    }

    async fn ask(
        &self,
        site: &ExecTarget,
        command: Command,
        fresh: bool,
    ) -> Result<Arc<StepResult>, String> {
        // The user's limit is for cases, and may be far too short for this.
        let step = command.step(Files::new(), std::time::Duration::from_secs(120));
        let result = self.step(site, &step, fresh).await?;
        match result.stdout.bytes().is_empty() {
            true => Err(format!(
                "the probe failed ({}): {}",
                result.status,
                result.stderr.text().trim()
            )),
            false => Ok(result),
        }
    }
}
