//! Images that come from outside: pulled from a registry, or a Debian base made by mmdebstrap.

use std::{fs::File, io::Seek, process::Stdio};

use bollard::{body_try_stream, query_parameters::CreateImageOptions};
use futures_util::{StreamExt, TryStreamExt};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
    task::spawn_blocking,
};
use tokio_util::io::ReaderStream;

use super::{BASES, Image, Progress, login, tail::Tail};
use crate::{
    engine::{Engine, Error, programs::on_path},
    model::BaseSource,
};

/// As in Debian's own slim images. The base keeps these, so every layer on it is smaller and quicker to make.
const LEAN: [&str; 8] = [
    "--aptopt=Acquire::Languages \"none\"",
    "--dpkgopt=force-unsafe-io",
    "--dpkgopt=path-exclude=/usr/share/locale/*",
    "--dpkgopt=path-exclude=/usr/share/info/*",
    "--dpkgopt=path-exclude=/usr/share/man/*",
    "--dpkgopt=path-include=/usr/share/man/man[0-9]",
    "--dpkgopt=path-exclude=/usr/share/doc/*",
    "--dpkgopt=path-include=/usr/share/doc/*/copyright",
];

/// Whether this machine can make a Debian base without a registry.
pub fn can_bootstrap() -> bool {
    on_path("mmdebstrap").is_some()
}

impl Engine {
    /// The name of a base image of `suite` that is on the engine.
    pub(super) async fn ensure_base(
        &self,
        suite: &str,
        progress: Progress<'_>,
    ) -> Result<String, Error> {
        let source = self.settings.images.base;
        let published = format!("{}:{suite}", self.settings.images.repository);
        // Under a name of linkfarm's, so that nothing else takes it for Debian's own image.
        let own = format!("{BASES}:{suite}");
        if source == BaseSource::Auto && self.image_by_id(&published).await?.is_some() {
            return Ok(published);
        }
        if source != BaseSource::Pull && self.image_by_id(&own).await?.is_some() {
            return Ok(own);
        }
        if source != BaseSource::Pull && can_bootstrap() {
            self.bootstrap(suite, progress).await?;
            return Ok(own);
        }
        if source == BaseSource::Bootstrap {
            return Err(Error::NoMmdebstrap);
        }
        match self.pull(&published, progress).await {
            Ok(_) => Ok(published),
            Err(Error::Refused { .. }) if source == BaseSource::Auto => {
                Err(Error::NoBase(published))
            }
            Err(error) => Err(error),
        }
    }

    pub(super) async fn pull(
        &self,
        reference: &str,
        progress: Progress<'_>,
    ) -> Result<Image, Error> {
        if reference.starts_with("sha256:") {
            return Err(Error::ImageGone(reference.into()));
        }
        progress(&format!("pulling {reference}"));
        let last_part = reference.rsplit('/').next().unwrap_or(reference);
        let mut options = CreateImageOptions {
            from_image: Some(reference.into()),
            ..Default::default()
        };
        if !last_part.contains(':') {
            // Asked for no tag, the engine pulls them all.
            options.tag = Some("latest".into());
        }
        let action = format!("pull {reference}");
        let docker = self.client.patient_docker().await?;
        let engine = docker.info().await;
        let engine = engine.map_err(|error| self.client.error(&action, error))?;
        let default_registry = engine.index_server_address.unwrap_or_default();
        let image = reference.to_owned();
        let login = spawn_blocking(move || login::for_image(&image, &default_registry)).await;
        let login = login.ok().flatten();
        let had_login = login.is_some();
        let mut messages = docker.create_image(Some(options), None, login);
        while let Some(message) = messages.next().await {
            let message = message
                .map_err(|error| with_login_hint(self.client.error(&action, error), had_login))?;
            if let (Some(layer), Some("Pull complete")) = (message.id, message.status.as_deref()) {
                progress(&format!("pulled layer {layer}"));
            }
        }
        self.existing(reference).await
    }

    async fn bootstrap(&self, suite: &str, progress: Progress<'_>) -> Result<(), Error> {
        progress(&format!("bootstrapping Debian {suite}"));
        let archive = tokio::fs::File::from_std(run_mmdebstrap(suite, progress).await?);
        let body = body_try_stream(ReaderStream::with_capacity(archive, 1 << 20));
        let options = CreateImageOptions {
            from_src: Some("-".into()),
            repo: Some(BASES.into()),
            tag: Some(suite.into()),
            ..Default::default()
        };
        let docker = self.client.patient_docker().await?;
        let messages = docker.create_image(Some(options), Some(body), None);
        let imported = messages.try_collect::<Vec<_>>().await;
        imported.map_err(|error| self.client.error("import the base image", error))?;
        self.existing(&format!("{BASES}:{suite}")).await?;
        Ok(())
    }
}

fn with_login_hint(mut error: Error, had_login: bool) -> Error {
    if let Error::Refused { cause, .. } = &mut error
        && (cause.contains("denied") || cause.contains("auth"))
    {
        cause.push_str(if had_login {
            ". The registry refused the login in Docker's settings: renew it with `docker login`"
        } else {
            ". Docker's settings gave no login for this registry: if it needs one, run `docker login`"
        });
    }
    error
}

/// Gives a tar archive of a new Debian system, ready to be read from its start.
async fn run_mmdebstrap(suite: &str, progress: Progress<'_>) -> Result<File, Error> {
    let action = format!("bootstrap Debian {suite} with mmdebstrap");
    let mut archive = tempfile::tempfile().map_err(Error::io(&action))?;
    let mut command = Command::new("mmdebstrap");
    command.args(["--variant=apt", "--format=tar"]).args(LEAN);
    for setting in apt_settings().await {
        command.arg(format!("--aptopt={setting}"));
    }
    command
        .args(["--", suite, "-"])
        .stdin(Stdio::null())
        .stdout(archive.try_clone().map_err(Error::io(&action))?)
        .stderr(Stdio::piped());
    // Not killed when this is dropped: it has mounts to undo, and ends soon by itself.
    let mut child = command.spawn().map_err(Error::io(&action))?;
    let mut tail = Tail::default();
    if let Some(stderr) = child.stderr.take() {
        let mut lines = BufReader::new(stderr).split(b'\n');
        while let Ok(Some(line)) = lines.next_segment().await {
            tail.add(&(String::from_utf8_lossy(&line) + "\n"), progress);
        }
    }
    let status = child.wait().await.map_err(Error::io(&action))?;
    // The engine would import an empty or partial archive without complaint.
    let is_empty = archive.metadata().is_ok_and(|about| about.len() == 0);
    if !status.success() || is_empty {
        let cause =
            format!("{status}. To pull it instead, set `images.base = \"pull\"` in matrix.toml");
        return Err(tail.error(action, &cause));
    }
    archive.rewind().map_err(Error::io(&action))?;
    Ok(archive)
}

/// How this machine's apt reaches its mirrors: a user behind a proxy or on a snapshot needs the same inside.
async fn apt_settings() -> Vec<String> {
    let dump = Command::new("apt-config")
        .args(["dump", "--no-empty", "Acquire"])
        .output()
        .await;
    let dump = dump.map(|dump| dump.stdout).unwrap_or_default();
    String::from_utf8_lossy(&dump)
        .lines()
        .filter(|line| is_about_reach(line))
        .map(String::from)
        .collect()
}

/// Settings that name a file or a program of this machine would mean nothing in the image.
fn is_about_reach(setting: &str) -> bool {
    const KEYS: [&str; 9] = [
        "check-", "max-", "min-", "retries", "force", "http::", "https::", "ftp::", "queue-",
    ];
    let setting = setting.to_ascii_lowercase();
    let key = setting.strip_prefix("acquire::").unwrap_or_default();
    KEYS.iter().any(|start| key.starts_with(start))
        && !key.contains(" \"/")
        && !key.contains("detect")
}

#[cfg(test)]
mod tests {
    use super::is_about_reach;

    #[test]
    fn proxies_and_snapshot_settings_go_into_a_base_and_paths_do_not() {
        assert!(is_about_reach(
            "Acquire::http::Proxy \"http://127.0.0.1:3142\";"
        ));
        assert!(is_about_reach("Acquire::Check-Valid-Until \"false\";"));
        assert!(!is_about_reach("Acquire::https::CaInfo \"/etc/our.pem\";"));
        assert!(!is_about_reach(
            "Acquire::IndexTargets::deb::DEP-11::KeepCompressed \"true\";"
        ));
    }
}
