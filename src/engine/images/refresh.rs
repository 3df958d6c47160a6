//! Newer packages for a floating toolchain. The image id changes only if a package does.

use bollard::models::{ContainerCreateBody, HostConfig};

use super::{
    Image, Progress,
    build::{Layers, Tail, proxies},
    recipe::{APT_UPDATE, Build},
};
use crate::{
    engine::{Engine, Error},
    model::{Source, ToolchainSpec, text::count},
};

/// The last line of a script that ran to its end.
const DONE: &str = "linkfarm: done";
/// What a script prints in an image that is not Debian's kind.
const NO_APT: &str = "linkfarm: no apt";

impl Engine {
    /// As [`Self::ensure_image`], with whatever is newer in the registry or in Debian. On an error the
    /// toolchain keeps the image that it had.
    pub async fn refresh_image(
        &self,
        name: &str,
        spec: &ToolchainSpec,
        progress: Progress<'_>,
    ) -> Result<Image, Error> {
        let image = match &spec.source {
            Source::Host => return Err(Error::NoImage),
            Source::Image(reference) if reference.starts_with("sha256:") => {
                self.existing(reference).await?
            }
            Source::Image(reference) => self.pull(reference, progress).await?,
            Source::Container(recipe) => {
                self.renew(name, &Build::of(recipe, &self.settings.images), progress)
                    .await?
            }
        };
        let image = match spec.packages.is_empty() {
            true => image,
            false => {
                self.renew(name, &Build::packages(&image, &spec.packages), progress)
                    .await?
            }
        };
        Ok(self.described(image, spec))
    }

    async fn renew(
        &self,
        name: &str,
        build: &Build,
        progress: Progress<'_>,
    ) -> Result<Image, Error> {
        // Even a first build is checked, because the layer cache may have supplied old packages.
        self.ensure_built(name, build, progress).await?;
        let _turn = self.turn(build, progress).await;
        let old = self.existing(&build.tag()).await?;
        let outdated = match build.is_only_packages() {
            true => self.outdated(name, &old, build, progress).await?,
            false => None,
        };
        match outdated {
            Some(0) => return Ok(old),
            Some(packages) => progress(&format!("{} to update", count(packages, "package"))),
            None => {}
        }
        let mut new = self.build(name, build, Layers::Fresh, progress).await?;
        if outdated.is_some() {
            new = self
                .build(name, &Build::upgrade(&new), Layers::Fresh, progress)
                .await?;
            let list = "dpkg-query --show";
            if self.ask_apt(name, &new, list).await? == self.ask_apt(name, &old, list).await? {
                return self.discard(&new).await.map(|()| old);
            }
        }
        self.publish(new, build).await
    }

    /// How many packages have a newer version, if apt can tell.
    async fn outdated(
        &self,
        name: &str,
        image: &Image,
        build: &Build,
        progress: Progress<'_>,
    ) -> Result<Option<usize>, Error> {
        progress("looking for newer packages");
        let latest = if build.args.values().any(|value| value == "latest") {
            "yes"
        } else {
            "no"
        };
        let script = format!(
            "{APT_UPDATE} || exit\nLATEST={latest}\n{}",
            include_str!("outdated.sh")
        );
        let output = self.ask_apt(name, image, &script).await?;
        Ok(output.map(|output| {
            output
                .lines()
                .filter(|line| line.starts_with("outdated "))
                .count()
        }))
    }

    /// Runs a script as root and with the network, as a build would, in a container that is then thrown away.
    async fn ask_apt(
        &self,
        name: &str,
        image: &Image,
        script: &str,
    ) -> Result<Option<String>, Error> {
        let body = ContainerCreateBody {
            user: Some("0:0".into()),
            env: Some(
                proxies()
                    .map(|(name, value)| format!("{name}={value}"))
                    .chain(["LC_ALL=C".into()])
                    .collect(),
            ),
            host_config: Some(HostConfig {
                network_mode: Some("host".into()),
                ..HostConfig::default()
            }),
            ..ContainerCreateBody::default()
        };
        let script = format!(
            "exec 2>&1\ncommand -v apt-get >/dev/null || exec echo {NO_APT}\n(\n{script}\n)\n[ $? = 0 ] && echo {DONE}"
        );
        let output = self
            .client
            .start_container(&image.id, &script, body)
            .await?
            .output()
            .await;
        match output.lines().last() {
            Some(DONE) => Ok(Some(output)),
            Some(NO_APT) => Ok(None),
            _ => {
                let mut tail = Tail::default();
                tail.add(&output, &|_| {});
                Err(tail.error(
                    format!("look for newer packages for {name}"),
                    "apt did not finish",
                ))
            }
        }
    }
}
