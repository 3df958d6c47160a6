//! Newer packages for a floating toolchain. The image id changes only if a package does.

use bollard::models::{ContainerCreateBody, HostConfig};

use super::{
    Image, Progress,
    build::{Layers, proxies},
    recipe::{APT_UPDATE, Build},
    tail::Tail,
};
use crate::{
    engine::{Engine, Error},
    model::{Source, ToolchainSpec, fetched, text::count},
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
                let build = Build::of(recipe, &self.settings.images);
                self.renew(name, &build, progress).await?
            }
        };
        if spec.packages.is_empty() {
            return Ok(self.described(image.id, spec));
        }
        let layer = Build::packages(&image, &spec.packages);
        let image = self.renew(name, &layer, progress).await?;
        Ok(self.described(image.id, spec))
    }

    async fn renew(
        &self,
        name: &str,
        build: &Build,
        progress: Progress<'_>,
    ) -> Result<Image, Error> {
        // Even a first build is checked, because the layer cache may have supplied old packages.
        self.ensure_built(name, build, progress).await?;
        let _turn = self.turn_of_recipe(build, progress).await;
        let old = self.existing(&build.tag()).await?;
        let Some(outdated) = self.outdated(name, &old, build, progress).await? else {
            let new = self.build(name, build, Layers::Fresh, progress).await?;
            if build.is_listed_packages() {
                return self.keep_one(name, build, old, new).await;
            }
            return self.publish(new, build).await;
        };
        if outdated == 0 {
            return Ok(old);
        }
        progress(&format!("{} to update", count(outdated, "package")));
        let rebuilt = self.build(name, build, Layers::Fresh, progress).await?;
        let upgrade = Build::upgrade(&rebuilt);
        let new = self.build(name, &upgrade, Layers::Fresh, progress).await?;
        self.keep_one(name, build, old, new).await
    }

    /// The old image stays the current one if the new one has the same packages.
    async fn keep_one(
        &self,
        name: &str,
        build: &Build,
        old: Image,
        new: Image,
    ) -> Result<Image, Error> {
        let list = format!("dpkg-query --show && {}", fetched::LIST);
        let packages = self.ask_apt(name, &new, &list).await?;
        if packages.is_some() && packages == self.ask_apt(name, &old, &list).await? {
            self.discard(&new.id).await?;
            return Ok(old);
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
        if !build.is_only_packages() {
            return Ok(None);
        }
        progress("looking for newer packages");
        let wants_latest = build.args.values().any(|value| value == "latest");
        let latest = if wants_latest { "yes" } else { "no" };
        let script = format!(
            "{APT_UPDATE} || exit\nLATEST={latest}\n{}",
            include_str!("outdated.sh")
        );
        let Some(output) = self.ask_apt(name, image, &script).await? else {
            return Ok(None);
        };
        let outdated = output.lines().filter(|line| line.starts_with("outdated "));
        Ok(Some(outdated.count()))
    }

    /// Runs a script as root and with the network, as a build would, in a container that is then thrown away.
    async fn ask_apt(
        &self,
        name: &str,
        image: &Image,
        script: &str,
    ) -> Result<Option<String>, Error> {
        let mut env: Vec<_> = proxies()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        env.push("LC_ALL=C".into());
        let body = ContainerCreateBody {
            user: Some("0:0".into()),
            env: Some(env),
            host_config: Some(HostConfig {
                network_mode: Some("host".into()),
                ..HostConfig::default()
            }),
            ..ContainerCreateBody::default()
        };
        let script = format!(
            "exec 2>&1\ncommand -v apt-get >/dev/null || exec echo {NO_APT}\n(\n{script}\n)\n[ $? = 0 ] && echo {DONE}"
        );
        let container = self.client.start_container(&image.id, &script, body);
        let output = container.await?.output().await;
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
