//! The client of a Docker or Podman engine.

mod connection;
mod container;
mod endpoint;
mod ssh;
mod sweeper;

use std::{
    sync::{Mutex, OnceLock},
    time::Duration,
};

use bollard::{Docker, errors::Error as ApiError};
use serde::Serialize;
use tokio::{
    sync::{OnceCell, RwLock},
    time::{Instant, sleep, timeout},
};

use self::{
    connection::{Connection, GREETING_TIME},
    endpoint::Endpoint,
    sweeper::Sweeper,
};
pub use self::{container::Container, endpoint::EndpointError, sweeper::sweep};
use super::{Error, nonce};
use crate::sync::locked;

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
    /// Every request has a socket of its own, so this stays good after a cut.
    connection: OnceCell<Connection>,
    /// The label's value on this client's containers.
    owner: String,
    /// Shared while a container is being made, and exclusive to shut down. Holds whether that has happened.
    stopped: RwLock<bool>,
    /// There from the first container on.
    sweeper: Mutex<Option<Sweeper>>,
    gone_since: Mutex<Option<Instant>>,
    first_failure: OnceLock<(Instant, Error)>,
}

impl Client {
    pub fn new() -> Self {
        Self {
            connection: OnceCell::new(),
            owner: nonce(),
            stopped: RwLock::new(false),
            sweeper: Mutex::default(),
            gone_since: Mutex::default(),
            first_failure: OnceLock::new(),
        }
    }

    pub async fn docker(&self) -> Result<Docker, Error> {
        Ok(self.connection().await?.docker.clone())
    }

    /// For requests that the engine answers only after it has read or written a whole image.
    pub async fn patient_docker(&self) -> Result<Docker, Error> {
        let docker = self.docker().await?;
        Ok(docker.with_timeout(Duration::from_secs(6 * 3600)))
    }

    pub async fn info(&self) -> Result<DockerInfo, Error> {
        let Connection {
            docker, endpoint, ..
        } = self.connection().await?;
        let (version, info) = tokio::try_join!(docker.version(), docker.info())
            .map_err(|error| self.error("describe itself", error))?;
        let components = version.components.unwrap_or_default();
        let podman = components.iter().any(|part| part.name.contains("Podman"));
        let security = info.security_options.unwrap_or_default();
        Ok(DockerInfo {
            address: endpoint.to_string(),
            product: if podman { "Podman" } else { "Docker" }.into(),
            version: version.version.unwrap_or_default(),
            api_version: docker.client_version().to_string(),
            architecture: version.arch.unwrap_or_default(),
            cpus: info.ncpu.unwrap_or(0).unsigned_abs(),
            memory_bytes: info.mem_total.unwrap_or(0).unsigned_abs(),
            rootless: security.iter().any(|option| option.contains("rootless")),
            local: matches!(endpoint, Endpoint::Unix(_)),
            limits: info.memory_limit != Some(false) && info.pids_limit != Some(false),
        })
    }

    pub async fn ping(&self) -> Result<(), Error> {
        let docker = self.docker().await?.with_timeout(GREETING_TIME);
        match docker.ping().await {
            Ok(_) => Ok(()),
            Err(error) => Err(self.error("answer", error)),
        }
    }

    /// Waits a while for an engine that has gone. Once that time is up, each caller only looks.
    pub async fn await_return(&self) -> Result<(), Error> {
        self.connection().await?;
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
        if is_transport(&error)
            && let Some(connection) = self.connection.get()
        {
            return connection.unreachable(&error);
        }
        let cause = match error {
            ApiError::DockerResponseServerError { message: cause, .. }
            | ApiError::DockerStreamError { error: cause } => cause.trim().into(),
            error => error.to_string(),
        };
        Error::Refused {
            action: action.into(),
            cause,
        }
    }

    async fn connection(&self) -> Result<&Connection, Error> {
        let asked = Instant::now();
        self.connection
            .get_or_try_init(|| self.connect(asked))
            .await
    }

    async fn connect(&self, asked: Instant) -> Result<Connection, Error> {
        // Those who queued behind the first attempt share its end, and do not each wait as long again.
        if let Some((failed, error)) = self.first_failure.get()
            && asked <= *failed
        {
            return Err(error.clone());
        }
        let connection = Connection::open().await;
        if let Err(error) = &connection {
            self.first_failure
                .get_or_init(|| (Instant::now(), error.clone()));
        }
        connection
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

fn is_transport(error: &ApiError) -> bool {
    matches!(
        error,
        ApiError::HyperLegacyError { .. }
            | ApiError::HyperResponseError { .. }
            | ApiError::IOError { .. }
            | ApiError::RequestTimeoutError
    )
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
