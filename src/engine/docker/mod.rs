//! The connection to a Docker or Podman engine.

mod container;
mod endpoint;
mod ssh;
mod sweeper;

use std::{
    sync::{Mutex, OnceLock},
    time::Duration,
};

use bollard::{API_DEFAULT_VERSION, Docker, errors::Error as ApiError};
use serde::Serialize;
use tokio::{
    sync::{OnceCell, RwLock},
    time::{Instant, sleep, timeout},
};

pub use self::{container::Container, sweeper::sweep};
use self::{endpoint::Endpoint, ssh::Tunnel, sweeper::Sweeper};
use super::{Error, locked, nonce};

/// For an engine to begin its answer to an ordinary request, in seconds.
const REQUEST_TIME: u64 = 120;
/// For an engine to show that it is there at all.
const GREETING_TIME: Duration = Duration::from_secs(20);
/// How long steps wait for an engine that was there and has gone.
const RETURN_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Serialize)]
pub struct DockerInfo {
    /// As `DOCKER_HOST` would name it.
    pub address: String,
    /// `Docker` or `Podman`.
    pub product: String,
    pub version: String,
    pub api_version: String,
    pub architecture: String,
    pub cpus: u64,
    pub memory_bytes: u64,
    pub rootless: bool,
    /// Whether it is reached through a socket on this machine, and so can mount this machine's folders.
    pub local: bool,
    /// Whether it can enforce the limits on memory and on processes.
    pub limits: bool,
}

pub struct Client {
    /// Every request has a connection of its own, so this stays good after a cut.
    link: OnceCell<Link>,
    /// The label's value on this client's containers.
    owner: String,
    /// Shared while a container is being made, and exclusive to shut down. Holds whether that has happened.
    stopped: RwLock<bool>,
    /// There from the first container on.
    sweeper: Mutex<Option<Sweeper>>,
    gone_since: Mutex<Option<Instant>>,
    first_failure: OnceLock<(Instant, Error)>,
}

struct Link {
    docker: Docker,
    endpoint: Endpoint,
    tunnel: Option<Tunnel>,
}

impl Client {
    pub fn new() -> Self {
        Self {
            link: OnceCell::new(),
            owner: nonce(),
            stopped: RwLock::new(false),
            sweeper: Mutex::default(),
            gone_since: Mutex::default(),
            first_failure: OnceLock::new(),
        }
    }

    pub async fn docker(&self) -> Result<Docker, Error> {
        Ok(self.link().await?.docker.clone())
    }

    /// For requests that the engine answers only after it has read or written a whole image.
    pub async fn patient_docker(&self) -> Result<Docker, Error> {
        Ok(self
            .docker()
            .await?
            .with_timeout(Duration::from_secs(6 * 3600)))
    }

    pub async fn info(&self) -> Result<DockerInfo, Error> {
        let Link {
            docker, endpoint, ..
        } = self.link().await?;
        let (version, info) = tokio::try_join!(docker.version(), docker.info())
            .map_err(|error| self.error("describe itself", error))?;
        let podman = version
            .components
            .iter()
            .flatten()
            .any(|part| part.name.contains("Podman"));
        Ok(DockerInfo {
            address: endpoint.to_string(),
            product: if podman { "Podman" } else { "Docker" }.into(),
            version: version.version.unwrap_or_default(),
            api_version: docker.client_version().to_string(),
            architecture: version.arch.unwrap_or_default(),
            cpus: info.ncpu.unwrap_or(0).unsigned_abs(),
            memory_bytes: info.mem_total.unwrap_or(0).unsigned_abs(),
            rootless: info
                .security_options
                .iter()
                .flatten()
                .any(|option| option.contains("rootless")),
            local: matches!(endpoint, Endpoint::Unix(_)),
            limits: info.memory_limit != Some(false) && info.pids_limit != Some(false),
        })
    }

    pub async fn ping(&self) -> Result<(), Error> {
        let answer = self
            .docker()
            .await?
            .with_timeout(GREETING_TIME)
            .ping()
            .await;
        answer
            .map(drop)
            .map_err(|error| self.error("answer", error))
    }

    /// Waits a while for an engine that has gone. Once that time is up, each caller only looks.
    pub async fn await_return(&self) -> Result<(), Error> {
        self.link().await?;
        loop {
            let asked = Instant::now();
            let Err(error) = self.ping().await else {
                *locked(&self.gone_since) = None;
                return Ok(());
            };
            if locked(&self.gone_since).get_or_insert(asked).elapsed() > RETURN_TIME {
                return Err(error);
            }
            sleep(Duration::from_millis(250)).await;
        }
    }

    /// Words a failed request, with `action` to follow "could not".
    pub fn error(&self, action: &str, error: ApiError) -> Error {
        match (error, self.link.get()) {
            (
                ApiError::DockerResponseServerError { message: cause, .. }
                | ApiError::DockerStreamError { error: cause },
                _,
            ) => Error::Refused {
                action: action.into(),
                cause: cause.trim().into(),
            },
            (error, Some(link)) if is_transport(&error) => {
                unreachable(&link.endpoint, link.tunnel.as_ref(), &error)
            }
            (error, _) => Error::Refused {
                action: action.into(),
                cause: error.to_string(),
            },
        }
    }

    async fn link(&self) -> Result<&Link, Error> {
        let asked = Instant::now();
        self.link
            .get_or_try_init(|| async {
                // Those who queued behind the first attempt share its end, and do not each wait as long again.
                if let Some((_, error)) = self
                    .first_failure
                    .get()
                    .filter(|(failed, _)| asked <= *failed)
                {
                    return Err(error.clone());
                }
                let link = connect().await;
                if let Err(error) = &link {
                    self.first_failure
                        .get_or_init(|| (Instant::now(), error.clone()));
                }
                link
            })
            .await
    }

    /// Removes every container that this client made.
    pub async fn shutdown(&self) {
        let removal = async {
            *self.stopped.write().await = true;
            let sweeper = locked(&self.sweeper).take();
            if let Some(sweeper) = sweeper
                && self.remove_containers(&self.owner).await.is_ok()
            {
                sweeper.dismiss().await;
            }
        };
        // An engine that does not answer removes them itself, when it sees their input end.
        timeout(GREETING_TIME, removal).await.ok();
    }
}

async fn connect() -> Result<Link, Error> {
    let mut endpoints =
        endpoint::candidates(|name| std::env::var(name).ok()).map_err(Error::Endpoint)?;
    let is_there =
        |endpoint: &Endpoint| !matches!(endpoint, Endpoint::Unix(socket) if !socket.exists());
    if endpoints.iter().any(is_there) {
        endpoints.retain(is_there);
    }
    let mut first_error = None;
    for endpoint in endpoints {
        match greet(endpoint).await {
            Ok(link) => return Ok(link),
            Err(error) => first_error.get_or_insert(error),
        };
    }
    Err(first_error.unwrap_or(Error::Stopped))
}

async fn greet(endpoint: Endpoint) -> Result<Link, Error> {
    let (seconds, version) = (GREETING_TIME.as_secs(), API_DEFAULT_VERSION);
    let unix = |socket: &std::path::Path| {
        Docker::connect_with_unix(&socket.to_string_lossy(), seconds, version)
    };
    let mut tunnel = None;
    let docker = match &endpoint {
        Endpoint::Unix(socket) => unix(socket),
        Endpoint::Tcp(address) => Docker::connect_with_http(address, seconds, version),
        Endpoint::Tls {
            address,
            certificates,
        } => {
            // rustls panics if a dependency brings a second provider. This fails only if one is chosen already.
            rustls::crypto::aws_lc_rs::default_provider()
                .install_default()
                .ok();
            let [key, cert, ca] =
                ["key.pem", "cert.pem", "ca.pem"].map(|file| certificates.join(file));
            Docker::connect_with_ssl(address, &key, &cert, &ca, seconds, version)
        }
        Endpoint::Ssh(address) => unix(
            &tunnel
                .insert(Tunnel::open(address).map_err(Error::io("open an ssh tunnel"))?)
                .socket(),
        ),
    };
    match async { docker?.negotiate_version().await }.await {
        Ok(docker) => Ok(Link {
            docker: docker.with_timeout(Duration::from_secs(REQUEST_TIME)),
            endpoint,
            tunnel,
        }),
        Err(error) => Err(unreachable(&endpoint, tunnel.as_ref(), &error)),
    }
}

fn is_transport(error: &ApiError) -> bool {
    matches!(
        error,
        ApiError::HyperLegacyError { .. }
            | ApiError::HyperResponseError { .. }
            | ApiError::IOError { .. }
            | ApiError::RequestTimeoutError
    )
}

fn unreachable(endpoint: &Endpoint, tunnel: Option<&Tunnel>, error: &ApiError) -> Error {
    let cause = tunnel
        .and_then(Tunnel::complaint)
        .unwrap_or_else(|| match error {
            ApiError::SocketNotFoundError(_) => "there is no such socket".into(),
            ApiError::RequestTimeoutError => "it did not answer in time".into(),
            // The outer errors only say which library passed it on.
            _ => {
                let causes =
                    std::iter::successors(Some(error as &dyn std::error::Error), |error| {
                        error.source()
                    });
                causes.last().map(ToString::to_string).unwrap_or_default()
            }
        });
    Error::Unreachable {
        address: endpoint.to_string(),
        cause,
    }
}

pub fn is_missing(error: &ApiError) -> bool {
    matches!(
        error,
        ApiError::DockerResponseServerError {
            status_code: 404,
            ..
        }
    )
}
