//! Which engine to use, by the rules of the `docker` command. bollard knows only some of them.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Unix(PathBuf),
    /// `HOST:PORT`, in the clear.
    Tcp(String),
    /// `certificates` holds `ca.pem`, and `cert.pem` and `key.pem` if the engine asks who is calling.
    Tls {
        address: String,
        certificates: PathBuf,
    },
    /// `[USER@]HOST[:PORT][/SOCKET]`.
    Ssh(String),
}

impl Endpoint {
    /// Only of a local socket can it be told, without trying, that it is not there.
    pub fn may_exist(&self) -> bool {
        match self {
            Self::Unix(socket) => socket.exists(),
            Self::Tcp(_) | Self::Tls { .. } | Self::Ssh(_) => true,
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unix(path) => write!(f, "unix://{}", path.display()),
            Self::Tcp(address) => write!(f, "tcp://{address}"),
            Self::Tls { address, .. } => write!(f, "tcp://{address} (TLS)"),
            Self::Ssh(address) => write!(f, "ssh://{address}"),
        }
    }
}

/// A setting that names no engine which linkfarm could reach.
#[derive(Clone, Debug, thiserror::Error)]
pub enum EndpointError {
    #[error("DOCKER_HOST {0}")]
    Variable(Problem),
    #[error("the Docker context `{0}` {1}")]
    Context(String, Problem),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Problem {
    #[error("is `{0}`, which names no host")]
    NoHost(String),
    #[error("is `{0}`, and only unix://, tcp:// and ssh:// are known")]
    UnknownScheme(String),
    #[error("is not in {}", .0.display())]
    NotFound(PathBuf),
    #[error("names no engine")]
    NoEngine,
}

const SYSTEM_SOCKET: &str = "/var/run/docker.sock";

/// Gives the value of a variable.
type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The endpoints to try, in order. There are several only when the user has named none.
pub fn candidates(env: Environment) -> Result<Vec<Endpoint>, EndpointError> {
    let config = match setting(env, "DOCKER_CONFIG") {
        Some(folder) => folder.into(),
        None => Path::new(&setting(env, "HOME").unwrap_or_default()).join(".docker"),
    };
    if let Some(host) = setting(env, "DOCKER_HOST") {
        let tls =
            setting(env, "DOCKER_TLS_VERIFY").is_some() || setting(env, "DOCKER_TLS").is_some();
        let certificates = setting(env, "DOCKER_CERT_PATH").map_or(config, PathBuf::from);
        let endpoint = parse(&host, tls, certificates).map_err(EndpointError::Variable)?;
        return Ok(vec![endpoint]);
    }
    if let Some(name) = chosen_context(env, &config) {
        let endpoint = context(&config, &name).map_err(|why| EndpointError::Context(name, why))?;
        return Ok(vec![endpoint]);
    }
    Ok(usual_sockets(env))
}

/// A variable that is empty counts as unset.
fn setting(env: Environment, name: &str) -> Option<String> {
    env(name).filter(|value| !value.is_empty())
}

fn chosen_context(env: Environment, config: &Path) -> Option<String> {
    let name = match setting(env, "DOCKER_CONTEXT") {
        Some(name) => name,
        None => {
            let file = read_json(&config.join("config.json"))?;
            file["currentContext"].as_str()?.to_owned()
        }
    };
    if name.is_empty() || name == "default" {
        return None;
    }
    Some(name)
}

fn usual_sockets(env: Environment) -> Vec<Endpoint> {
    let runtime = setting(env, "XDG_RUNTIME_DIR")
        .unwrap_or_else(|| format!("/run/user/{}", rustix::process::getuid().as_raw()));
    let sockets = [
        SYSTEM_SOCKET.into(),
        Path::new(&runtime).join("docker.sock"),
        Path::new(&runtime).join("podman/podman.sock"),
        "/run/podman/podman.sock".into(),
    ];
    sockets.map(Endpoint::Unix).into()
}

fn parse(host: &str, tls: bool, certificates: PathBuf) -> Result<Endpoint, Problem> {
    let trimmed = host.trim();
    let (scheme, rest) = trimmed.split_once("://").unwrap_or(("tcp", trimmed));
    if scheme == "unix" {
        let socket = if rest.is_empty() { SYSTEM_SOCKET } else { rest };
        return Ok(Endpoint::Unix(socket.into()));
    }
    if rest.is_empty() || rest.starts_with(['/', '-']) {
        return Err(Problem::NoHost(host.into()));
    }
    match scheme {
        "ssh" => Ok(Endpoint::Ssh(rest.into())),
        "tcp" | "http" if !tls => Ok(Endpoint::Tcp(with_port(rest, 2375))),
        "tcp" | "http" | "https" => Ok(Endpoint::Tls {
            address: with_port(rest, 2376),
            certificates,
        }),
        _ => Err(Problem::UnknownScheme(host.into())),
    }
}

fn with_port(address: &str, default: u16) -> String {
    let address = address.trim_end_matches('/');
    // The colons between brackets belong to an IPv6 address.
    if address.contains(':') && !address.ends_with(']') {
        return address.into();
    }
    format!("{address}:{default}")
}

fn context(config: &Path, name: &str) -> Result<Endpoint, Problem> {
    let folders = fs::read_dir(config.join("contexts/meta"));
    for folder in folders.into_iter().flatten().flatten() {
        let Some(meta) = read_json(&folder.path().join("meta.json")) else {
            continue;
        };
        if meta["Name"] != name {
            continue;
        }
        let endpoint = &meta["Endpoints"]["docker"];
        let host = endpoint["Host"].as_str().ok_or(Problem::NoEngine)?;
        let certificates = config
            .join("contexts/tls")
            .join(folder.file_name())
            .join("docker");
        let tls = certificates.exists() || endpoint["SkipTLSVerify"] == true;
        return parse(host, tls, certificates);
    }
    Err(Problem::NotFound(config.into()))
}

fn read_json(path: &Path) -> Option<Value> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(variables: &[(&str, &str)]) -> Result<Vec<String>, EndpointError> {
        let variable = |name: &str| {
            variables
                .iter()
                .find(|(key, _)| *key == name)
                .map(|(_, value)| value.to_string())
        };
        Ok(candidates(&variable)?
            .iter()
            .map(Endpoint::to_string)
            .collect())
    }

    #[test]
    fn every_way_of_asking_for_tls_gets_it() {
        for (host, switch) in [
            ("tcp://farm.test", "DOCKER_TLS_VERIFY"),
            ("farm.test:2376", "DOCKER_TLS"),
            ("http://farm.test/", "DOCKER_TLS_VERIFY"),
            ("https://farm.test", "UNRELATED"),
        ] {
            assert_eq!(
                with(&[("DOCKER_HOST", host), (switch, "1")]).unwrap(),
                ["tcp://farm.test:2376 (TLS)"]
            );
        }
        assert_eq!(
            with(&[("DOCKER_HOST", "tcp://[::1]"), ("DOCKER_TLS_VERIFY", "")]).unwrap(),
            ["tcp://[::1]:2375"]
        );
    }

    #[test]
    fn with_nothing_named_rootless_docker_and_podman_are_tried() {
        let sockets = with(&[("XDG_RUNTIME_DIR", "/r"), ("HOME", "/nowhere")]).unwrap();
        assert_eq!(
            sockets[..3],
            [
                "unix:///var/run/docker.sock",
                "unix:///r/docker.sock",
                "unix:///r/podman/podman.sock"
            ]
        );
    }

    #[test]
    fn a_bad_setting_is_never_replaced_by_the_default() {
        for host in ["fd://3", "ssh://-oProxyCommand=x", "/var/run/docker.sock"] {
            assert!(
                with(&[("DOCKER_HOST", host)])
                    .unwrap_err()
                    .to_string()
                    .contains(host)
            );
        }
        assert!(
            with(&[("DOCKER_CONTEXT", "lab"), ("HOME", "/nowhere")])
                .unwrap_err()
                .to_string()
                .contains("`lab` is not in")
        );
    }
}
