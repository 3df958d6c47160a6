//! The engine behind TLS, ssh and a Docker context. Every server here is the test's own, on loopback.

use std::{
    env, fs,
    net::{TcpListener, TcpStream},
    os::unix::fs::PermissionsExt,
    process::Command,
};

use super::{
    proxy::{Proxy, engine_socket},
    rig::{GCC, Running, assert_outcome, eventually, farm, program},
};
use crate::support::{Ended, Scratch, need, need_docker, need_program};

const SSHD: &str = "/usr/sbin/sshd";

/// Starts a server on a free port, and waits until it listens.
pub fn serve(command: impl FnOnce(u16) -> Command) -> (Running, u16) {
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let server = Running::start(&mut command(port));
    eventually("the server to listen", 60, || {
        TcpStream::connect(("127.0.0.1", port)).ok()
    });
    (server, port)
}

pub fn shell(farm: &Scratch, script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(farm.path(""));
    command
}

fn linkfarm(farm: &Scratch, args: &[&str], env: &[(&str, &str)]) -> Command {
    let mut command = farm.command(args);
    command.env_remove("DOCKER_HOST").envs(env.iter().copied());
    command
}

#[track_caller]
fn assert_runs(farm: &Scratch, env: &[(&str, &str)]) {
    program(farm, "far", "return 0;");
    let ran = Running::start(&mut linkfarm(farm, &["run", "--json"], env))
        .finish()
        .exits(0)
        .json();
    assert_outcome(&ran, "far", "ok", "");
}

#[track_caller]
fn assert_refused(farm: &Scratch, env: &[(&str, &str)], cause: &str) {
    Ended::of(&mut linkfarm(farm, &["toolchains", "build", "gcc-12"], env))
        .exits(3)
        .says(cause);
}

#[test]
fn tls_is_used_checked_and_never_dropped() {
    if !need_docker() || !need_program("openssl") || !need_program("socat") {
        return;
    }
    let farm = farm(GCC);
    let certificates = "
        new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \"$@\"; }
        leaf() { new -CA good/ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE \"$@\"; }
        mkdir good other
        new -subj /CN=ca -keyout ca.key -out good/ca.pem
        leaf -subj /CN=engine -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.pem
        leaf -subj /CN=client -keyout good/key.pem -out good/cert.pem
        cp good/* other && new -subj /CN=other -keyout other.key -out other/ca.pem";
    Ended::of(&mut shell(&farm, certificates)).exits(0);
    // socat offers to resume sessions, and then fails if the client has a certificate.
    farm.write(
        "socat.cnf",
        "openssl_conf=a\n[a]\nssl_conf=b\n[b]\nsystem_default=c\n[c]\nNumTickets=0\n",
    );
    let socat = |listen: &str, options: &str| {
        let to = engine_socket();
        serve(|port| {
            shell(
                &farm,
                &format!(
                    "OPENSSL_CONF=socat.cnf exec socat -t 5 {listen}:{port},bind=127.0.0.1,fork{options} UNIX:{}",
                    to.display()
                ),
            )
        })
    };
    let (_secure, port) = socat(
        "OPENSSL-LISTEN",
        ",cert=server.pem,key=server.key,cafile=good/ca.pem",
    );
    let host = format!("tcp://127.0.0.1:{port}");
    let tls = |host, folder| {
        [
            ("DOCKER_HOST", host),
            ("DOCKER_TLS_VERIFY", "1"),
            ("DOCKER_CERT_PATH", folder),
        ]
    };
    assert_runs(&farm, &tls(&host, "good"));
    assert_refused(&farm, &tls(&host, "other"), "invalid peer certificate");

    // This one would answer, if linkfarm fell back to plain HTTP.
    let (_plain, port) = socat("TCP-LISTEN", "");
    let host = format!("tcp://127.0.0.1:{port}");
    Ended::of(&mut linkfarm(
        &farm,
        &["toolchains", "build", "gcc-12"],
        &[("DOCKER_HOST", &host)],
    ))
    .exits(0);
    assert_refused(&farm, &tls(&host, "good"), "(TLS)");
    assert_refused(&farm, &tls(&host, "missing"), "missing/ca.pem");
}

#[test]
fn ssh_reaches_a_known_host_and_no_other() {
    if !need_docker() || !need_program("ssh") || !need("an ssh server", fs::exists(SSHD).unwrap()) {
        return;
    }
    let farm = farm(GCC);
    let home = farm.path("").display().to_string();
    // Only as root does the server need that folder.
    let keys = "for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done; mkdir -p /run/sshd || true";
    Ended::of(&mut shell(&farm, keys)).exits(0);
    let settings = format!(
        "HostKey {home}host\nAuthorizedKeysFile {home}user.pub\nStrictModes no\nPidFile none\nPasswordAuthentication no\n"
    );
    farm.write("sshd_config", settings);
    let (_server, port) = serve(|port| {
        shell(
            &farm,
            &format!("exec {SSHD} -D -e -f sshd_config -o ListenAddress=127.0.0.1:{port}"),
        )
    });
    // ssh takes no notice of HOME.
    let options =
        format!("-F none -i {home}user -o IdentitiesOnly=yes -o UserKnownHostsFile={home}known");
    farm.write(
        "bin/ssh",
        format!("#!/bin/sh\nPATH=${{PATH#*:}} exec ssh {options} \"$@\"\n"),
    );
    fs::set_permissions(farm.path("bin/ssh"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{home}bin:{}", env::var("PATH").unwrap());
    let host = format!("ssh://127.0.0.1:{port}{}", engine_socket().display());
    let env = [("DOCKER_HOST", &*host), ("PATH", &path)];
    assert_refused(&farm, &env, "Host key verification failed");
    farm.write(
        "known",
        format!("[127.0.0.1]:{port} {}", farm.read("host.pub")),
    );
    assert_runs(&farm, &env);
}

#[test]
fn the_current_docker_context_is_followed() {
    if !need_docker() {
        return;
    }
    let (farm, proxy) = (farm(GCC), Proxy::start());
    let create = format!(
        "docker context create lab --docker host={} && docker context use lab",
        proxy.host()
    );
    Ended::of(
        shell(&farm, &create)
            .env("DOCKER_CONFIG", "config")
            .env_remove("DOCKER_HOST"),
    )
    .exits(0);
    let env = [("DOCKER_CONFIG", "config")];
    let doctor = Ended::of(&mut linkfarm(&farm, &["doctor", "--json"], &env))
        .exits(0)
        .json();
    assert_eq!(doctor["engine"]["address"], proxy.host());
    proxy.cut();
    assert_refused(&farm, &env, &proxy.host());
    assert_refused(
        &farm,
        &[env[0], ("DOCKER_CONTEXT", "gone")],
        "the Docker context `gone` is not in config",
    );
}
