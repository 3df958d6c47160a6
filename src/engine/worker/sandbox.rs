//! The container that steps run in.
//!
//! Its first process only waits for the end of its input, so the container goes as soon as linkfarm does,
//! even in the middle of a step. The shells are started beside it, each as a user of its own. That lets a
//! shell kill all that a step left behind, and keeps a case's program away from the compiler's side.

use std::{collections::HashMap, os::unix::fs::MetadataExt, path::PathBuf, sync::Arc};

use bollard::{
    container::AttachContainerResults,
    exec::StartExecResults,
    models::{ContainerCreateBody, ExecConfig, HostConfig, Mount, MountType},
};

use crate::{
    engine::{
        Error,
        docker::{Client, Container},
    },
    model::Limits,
};

const AREA: &str = "/linkfarm";
const WORK: &str = "/linkfarm/work";
pub const TEMP: &str = "/linkfarm/tmp";
pub const KEPT: &str = "/linkfarm/kept";

const WAITER: u32 = 65531;
const RUNNER: u32 = 65532;
const BUILDER: u32 = 65533;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Runs the toolchain's own programs.
    Builder,
    /// Runs cases' programs.
    Runner,
}

pub struct Sandbox {
    pub container: Container,
    scratch: Vec<&'static str>,
    builder: String,
}

impl Sandbox {
    pub async fn start(
        client: &Arc<Client>,
        image: &str,
        mounts: &[PathBuf],
        limits: &Limits,
    ) -> Result<Self, Error> {
        let mut scratch = vec![WORK, TEMP, "/tmp"];
        scratch.retain(|folder| !mounts.iter().any(|mount| mount.starts_with(folder)));
        let builder = builder(client, mounts).await?;
        let options = |mode| {
            format!(
                "rw,exec,nosuid,nodev,mode={mode},size={}",
                limits.memory_bytes
            )
        };
        let mut tmpfs: HashMap<_, _> = scratch
            .iter()
            .map(|folder| (folder.to_string(), options("0777")))
            .collect();
        // Podman lets no tmpfs have an owner, so the builder makes its private folder in a public one.
        tmpfs.insert(AREA.into(), options("1777"));
        scratch.extend(["/dev/shm", "/dev/mqueue"]);
        let mount = |path: &PathBuf| Mount {
            typ: Some(MountType::BIND),
            source: Some(path.to_string_lossy().into()),
            target: Some(path.to_string_lossy().into()),
            read_only: Some(true),
            ..Mount::default()
        };
        let memory = i64::try_from(limits.memory_bytes).ok();
        let host_config = HostConfig {
            network_mode: Some("none".into()),
            readonly_rootfs: Some(true),
            cap_drop: Some(vec!["ALL".into()]),
            security_opt: Some(vec!["no-new-privileges".into()]),
            memory,
            memory_swap: memory,
            // The sandbox's own processes, and the threads that it takes to start a shell in it.
            pids_limit: Some(i64::from(limits.processes) + 16),
            tmpfs: Some(tmpfs),
            mounts: Some(mounts.iter().map(mount).collect()),
            ..HostConfig::default()
        };
        let body = ContainerCreateBody {
            user: Some(format!("{WAITER}:{WAITER}")),
            hostname: Some("linkfarm".into()),
            working_dir: Some("/".into()),
            host_config: Some(host_config),
            ..ContainerCreateBody::default()
        };
        // The shell stays, to collect the orphans of every step.
        let container = client
            .start_container(image, "cat >/dev/null; exit", body)
            .await?;
        Ok(Self {
            container,
            scratch,
            builder,
        })
    }

    /// Every folder in which a step can leave a file that it was not meant to.
    pub fn scratch(&self, role: Role) -> Vec<&'static str> {
        // Podman makes the last two writable even on a read-only root.
        let more: &[_] = if role == Role::Runner {
            &[AREA, "/run", "/var/tmp"]
        } else {
            &[]
        };
        [&self.scratch, more].concat()
    }

    /// Starts a process in the sandbox, and gives its id and its streams.
    pub async fn exec(
        &self,
        role: Role,
        config: ExecConfig,
    ) -> Result<(String, AttachContainerResults), Error> {
        let config = ExecConfig {
            user: Some(if role == Role::Builder {
                self.builder.clone()
            } else {
                format!("{RUNNER}:{RUNNER}")
            }),
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            working_dir: Some(WORK.into()),
            ..config
        };
        let Container {
            docker,
            name,
            client,
            ..
        } = &self.container;
        let options = bollard::exec::StartExecOptions {
            tty: config.tty == Some(true),
            output_capacity: Some(1 << 16),
            detach: false,
        };
        let failed = |error| client.error("start a shell in a worker", error);
        let id = docker.create_exec(name, config).await.map_err(failed)?.id;
        match docker
            .start_exec(&id, Some(options))
            .await
            .map_err(failed)?
        {
            StartExecResults::Attached { output, input } => {
                Ok((id, AttachContainerResults { output, input }))
            }
            StartExecResults::Detached => Err(Error::WorkerLost("its shell has no streams".into())),
        }
    }
}

/// The builder's user: its own, unless only the owner may read a mounted folder.
async fn builder(client: &Client, mounts: &[PathBuf]) -> Result<String, Error> {
    let private = mounts
        .iter()
        .filter_map(|path| path.metadata().ok())
        .find(|folder| folder.mode() & 0o4 == 0);
    Ok(match private {
        None => format!("{BUILDER}:{BUILDER}"),
        // A rootless engine shows its user's files as root's.
        Some(_) if client.info().await?.rootless => "0:0".into(),
        Some(folder) => format!("{}:{}", folder.uid(), folder.gid()),
    })
}
