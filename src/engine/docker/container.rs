//! Containers that last only as long as the connection to them.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bollard::{
    Docker,
    container::AttachContainerResults,
    models::{ContainerCreateBody, HealthConfig, HostConfig, HostConfigLogConfig},
    query_parameters::{
        AttachContainerOptions, CreateContainerOptions, ListContainersOptions,
        RemoveContainerOptions,
    },
};
use futures_util::{StreamExt, future::join_all};

use super::{Client, Sweeper, is_missing};
use crate::{
    engine::{Error, nonce},
    sync::locked,
};

/// Its value tells one linkfarm process's containers from another's.
const OWNER_LABEL: &str = "linkfarm.owner";
/// For people: the id of the process that made the container.
const PID_LABEL: &str = "linkfarm.pid";

/// Dropping this ends the container's input. Its script must then end, and the engine removes it.
pub struct Container {
    pub client: Arc<Client>,
    pub docker: Docker,
    pub name: String,
    /// Behind a lock only so that a container can be shared between threads.
    streams: tokio::sync::Mutex<AttachContainerResults>,
}

impl Client {
    /// Starts `sh -c script` in a container that is otherwise as `body` says.
    pub async fn start_container(
        self: &Arc<Self>,
        image: &str,
        script: &str,
        body: ContainerCreateBody,
    ) -> Result<Container, Error> {
        let labels = [
            (OWNER_LABEL.into(), self.owner.clone()),
            (PID_LABEL.into(), std::process::id().to_string()),
        ];
        let body = ContainerCreateBody {
            image: Some(image.into()),
            entrypoint: Some(vec!["sh".into(), "-c".into()]),
            cmd: Some(vec![script.into()]),
            labels: Some(labels.into()),
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            open_stdin: Some(true),
            stdin_once: Some(true),
            healthcheck: Some(HealthConfig {
                test: Some(vec!["NONE".into()]),
                ..HealthConfig::default()
            }),
            host_config: Some(HostConfig {
                auto_remove: Some(true),
                log_config: Some(HostConfigLogConfig {
                    typ: Some("none".into()),
                    config: None,
                }),
                ..body.host_config.unwrap_or_default()
            }),
            ..body
        };
        // A task of its own, because a container that is made and not started would stay for ever.
        tokio::spawn(self.clone().start(body))
            .await
            .map_err(|_| Error::Stopped)?
    }

    async fn start(self: Arc<Self>, body: ContainerCreateBody) -> Result<Container, Error> {
        let stopped = self.stopped.read().await;
        if *stopped {
            return Err(Error::Stopped);
        }
        let docker = self.docker().await?;
        locked(&self.sweeper).get_or_insert_with(|| Sweeper::start(&self.owner));
        let name = format!("linkfarm-{:.16}", nonce());
        let image = body.image.clone().unwrap_or_default();
        let options = CreateContainerOptions {
            name: Some(name.clone()),
            ..CreateContainerOptions::default()
        };
        match docker.create_container(Some(options), body).await {
            Ok(_) => {}
            Err(error) if is_missing(&error) => return Err(Error::ImageGone(image)),
            Err(error) => return Err(self.error("create a container", error)),
        }
        match attach_and_start(&docker, &name).await {
            Ok(streams) => Ok(Container {
                client: self.clone(),
                docker,
                name,
                streams: streams.into(),
            }),
            Err(error) => {
                remove(&docker, &name).await;
                Err(self.error("start a container", error))
            }
        }
    }

    /// Removes the containers of the process whose label is `owner`, and waits until they are gone.
    pub async fn remove_containers(&self, owner: &str) -> Result<(), Error> {
        let docker = self.docker().await?;
        let filters = HashMap::from([("label".to_owned(), vec![format!("{OWNER_LABEL}={owner}")])]);
        let options = ListContainersOptions {
            all: true,
            filters: Some(filters),
            ..Default::default()
        };
        // Removing one that the engine is already removing fails at once, so only the list can tell.
        for _ in 0..200 {
            let listed = docker.list_containers(Some(options.clone())).await;
            let containers = listed.map_err(|error| self.error("list containers", error))?;
            if containers.is_empty() {
                break;
            }
            let ids = containers.iter().filter_map(|listed| listed.id.as_ref());
            join_all(ids.map(|id| remove(&docker, id))).await;
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        Ok(())
    }
}

impl Container {
    /// All that the container prints, on both streams, until it ends.
    pub async fn output(self) -> String {
        let mut streams = self.streams.into_inner();
        let mut output = Vec::new();
        while let Some(Ok(chunk)) = streams.output.next().await {
            output.extend_from_slice(chunk.as_ref());
        }
        String::from_utf8_lossy(&output).into_owned()
    }
}

/// It attaches first, so that nothing which the container prints is lost.
async fn attach_and_start(
    docker: &Docker,
    name: &str,
) -> Result<AttachContainerResults, bollard::errors::Error> {
    let options = AttachContainerOptions {
        stream: true,
        stdin: true,
        stdout: true,
        stderr: true,
        ..Default::default()
    };
    let streams = docker.attach_container(name, Some(options)).await?;
    docker.start_container(name, None).await?;
    Ok(streams)
}

async fn remove(docker: &Docker, name: &str) {
    let options = RemoveContainerOptions {
        force: true,
        v: true,
        link: false,
    };
    docker.remove_container(name, Some(options)).await.ok();
}
