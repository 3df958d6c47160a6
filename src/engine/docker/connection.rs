//! Finds an engine that answers, and says why if none does.

use std::{path::Path, time::Duration};

use bollard::{API_DEFAULT_VERSION, Docker, errors::Error as ApiError};

use super::{
    endpoint::{self, Endpoint},
    ssh::Tunnel,
};
use crate::engine::Error;

/// For an engine to begin its answer to an ordinary request.
const REQUEST_TIME: Duration = Duration::from_secs(120);
/// For an engine to show that it is there at all.
pub const GREETING_TIME: Duration = Duration::from_secs(20);

pub struct Connection {
    pub docker: Docker,
    pub endpoint: Endpoint,
    tunnel: Option<Tunnel>,
}

impl Connection {
    /// To the first endpoint that answers. If none does, the error is that of the first.
    pub async fn open() -> Result<Self, Error> {
        let mut endpoints =
            endpoint::candidates(&|name| std::env::var(name).ok()).map_err(Error::Endpoint)?;
        if endpoints.iter().any(Endpoint::may_exist) {
            endpoints.retain(Endpoint::may_exist);
        }
        let mut first_error = None;
        for endpoint in endpoints {
            match Self::greet(endpoint).await {
                Ok(connection) => return Ok(connection),
                Err(error) => first_error.get_or_insert(error),
            };
        }
        Err(first_error.unwrap_or(Error::Stopped))
    }

    /// Words a request that did not get through.
    pub fn unreachable(&self, error: &ApiError) -> Error {
        unreachable(&self.endpoint, self.tunnel.as_ref(), error)
    }

    async fn greet(endpoint: Endpoint) -> Result<Self, Error> {
        let mut tunnel = None;
        let docker = match &endpoint {
            Endpoint::Unix(socket) => through_socket(socket),
            Endpoint::Tcp(address) => {
                Docker::connect_with_http(address, GREETING_TIME.as_secs(), API_DEFAULT_VERSION)
            }
            Endpoint::Tls {
                address,
                certificates,
            } => through_tls(address, certificates),
            Endpoint::Ssh(address) => {
                let opened = Tunnel::open(address).map_err(Error::io("open an ssh tunnel"))?;
                through_socket(&tunnel.insert(opened).socket())
            }
        };
        let negotiated = match docker {
            Ok(docker) => docker.negotiate_version().await,
            Err(error) => Err(error),
        };
        let docker = negotiated.map_err(|error| unreachable(&endpoint, tunnel.as_ref(), &error))?;
        Ok(Self {
            docker: docker.with_timeout(REQUEST_TIME),
            endpoint,
            tunnel,
        })
    }
}

fn through_socket(socket: &Path) -> Result<Docker, ApiError> {
    let socket = socket.to_string_lossy();
    Docker::connect_with_unix(&socket, GREETING_TIME.as_secs(), API_DEFAULT_VERSION)
}

fn through_tls(address: &str, certificates: &Path) -> Result<Docker, ApiError> {
    // rustls panics if a dependency brings a second provider. This fails only if one is chosen already.
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    provider.install_default().ok();
    let [key, cert, ca] = ["key.pem", "cert.pem", "ca.pem"].map(|file| certificates.join(file));
    let seconds = GREETING_TIME.as_secs();
    Docker::connect_with_ssl(address, &key, &cert, &ca, seconds, API_DEFAULT_VERSION)
}

fn unreachable(endpoint: &Endpoint, tunnel: Option<&Tunnel>, error: &ApiError) -> Error {
    let complaint = tunnel.and_then(Tunnel::complaint);
    Error::Unreachable {
        address: endpoint.to_string(),
        cause: complaint.unwrap_or_else(|| plain_cause(error)),
    }
}

fn plain_cause(error: &ApiError) -> String {
    match error {
        ApiError::SocketNotFoundError(_) => "there is no such socket".into(),
        ApiError::RequestTimeoutError => "it did not answer in time".into(),
        _ => {
            // The outer errors only say which library passed it on.
            let mut cause: &dyn std::error::Error = error;
            while let Some(inner) = cause.source() {
                cause = inner;
            }
            cause.to_string()
        }
    }
}
