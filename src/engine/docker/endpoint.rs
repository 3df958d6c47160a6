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

const SYSTEM_SOCKET: &str = "/var/run/docker.sock";

/// The endpoints to try, in order. There are several only when the user has named none.
pub fn candidates(variable: impl Fn(&str) -> Option<String>) -> Result<Vec<Endpoint>, String> {
    let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
    let home = PathBuf::from(variable("HOME").unwrap_or_default());
    let config = variable("DOCKER_CONFIG").map_or_else(|| home.join(".docker"), PathBuf::from);
    if let Some(host) = variable("DOCKER_HOST") {
        let tls = variable("DOCKER_TLS_VERIFY")
            .or_else(|| variable("DOCKER_TLS"))
            .is_some();
        let certificates = variable("DOCKER_CERT_PATH").map_or(config, PathBuf::from);
        return Ok(vec![
            parse(&host, tls, certificates).map_err(|why| format!("DOCKER_HOST {why}"))?,
        ]);
    }
    let current = || {
        Some(
            read_json(&config.join("config.json"))?["currentContext"]
                .as_str()?
                .to_owned(),
        )
    };
    if let Some(name) = variable("DOCKER_CONTEXT")
        .or_else(current)
        .filter(|name| !matches!(&**name, "" | "default"))
    {
        return Ok(vec![
            context(&config, &name).map_err(|why| format!("the Docker context `{name}` {why}"))?,
        ]);
    }
    let runtime = variable("XDG_RUNTIME_DIR")
        .unwrap_or_else(|| format!("/run/user/{}", rustix::process::getuid().as_raw()));
    let own = ["docker.sock", "podman/podman.sock"].map(|socket| Path::new(&runtime).join(socket));
    let sockets = [SYSTEM_SOCKET.into()]
        .into_iter()
        .chain(own)
        .chain(["/run/podman/podman.sock".into()]);
    Ok(sockets.map(Endpoint::Unix).collect())
}

fn parse(host: &str, tls: bool, certificates: PathBuf) -> Result<Endpoint, String> {
    let (scheme, rest) = host
        .trim()
        .split_once("://")
        .unwrap_or(("tcp", host.trim()));
    let address = |port: u16| match rest.trim_end_matches('/') {
        address
            if address
                .rsplit_once(':')
                .is_some_and(|(_, port)| !port.ends_with(']')) =>
        {
            address.to_owned()
        }
        address => format!("{address}:{port}"),
    };
    match scheme {
        "unix" => Ok(Endpoint::Unix(
            if rest.is_empty() { SYSTEM_SOCKET } else { rest }.into(),
        )),
        _ if rest.is_empty() || rest.starts_with(['/', '-']) => {
            Err(format!("is `{host}`, which names no host"))
        }
        "ssh" => Ok(Endpoint::Ssh(rest.into())),
        "tcp" | "http" if !tls => Ok(Endpoint::Tcp(address(2375))),
        "tcp" | "http" | "https" => Ok(Endpoint::Tls {
            address: address(2376),
            certificates,
        }),
        _ => Err(format!(
            "is `{host}`, and only unix://, tcp:// and ssh:// are known"
        )),
    }
}

fn context(config: &Path, name: &str) -> Result<Endpoint, String> {
    let folders = fs::read_dir(config.join("contexts/meta"))
        .into_iter()
        .flatten()
        .flatten();
    let (id, meta) = folders
        .filter_map(|folder| {
            Some((
                folder.file_name(),
                read_json(&folder.path().join("meta.json"))?,
            ))
        })
        .find(|(_, meta)| meta["Name"] == name)
        .ok_or_else(|| format!("is not in {}", config.display()))?;
    let endpoint = &meta["Endpoints"]["docker"];
    let certificates = config.join("contexts/tls").join(id).join("docker");
    let tls = certificates.exists() || endpoint["SkipTLSVerify"] == true;
    parse(
        endpoint["Host"].as_str().ok_or("names no engine")?,
        tls,
        certificates,
    )
}

fn read_json(path: &Path) -> Option<Value> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(variables: &[(&str, &str)]) -> Result<Vec<String>, String> {
        let variable = |name: &str| {
            variables
                .iter()
                .find(|(key, _)| *key == name)
                .map(|(_, value)| value.to_string())
        };
        Ok(candidates(variable)?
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
            assert!(with(&[("DOCKER_HOST", host)]).unwrap_err().contains(host));
        }
        assert!(
            with(&[("DOCKER_CONTEXT", "lab"), ("HOME", "/nowhere")])
                .unwrap_err()
                .contains("`lab` is not in")
        );
    }
}
