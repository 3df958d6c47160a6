//! `linkfarm toolchains`.

mod prune;
pub(super) mod survey;

use std::{collections::BTreeMap, path::PathBuf};

use futures_util::future::join_all;
use serde_json::json;

use self::survey::{Entry, State};
use super::{Context, Error, Exit, Result, building, progress};
use crate::{
    engine,
    engine::Image,
    input::{config, config::Project},
    model::{
        Matrix, Source,
        text::{and_list, count, printable},
    },
    pipeline::{Event, Farm, Options, Progress},
};

/// List the toolchains, and manage their images
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkfarm toolchains build gcc-14 clang-19")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Build or pull the images that are missing, and probe each toolchain
    Build {
        /// [default: the toolchains of a bare `linkfarm run`]
        names: Vec<String>,
    },
    /// Fetch newer packages. An image stays the same if its packages do
    Update {
        /// [default: the floating toolchains that are built, or that a bare `linkfarm run` uses]
        names: Vec<String>,
    },
    /// Remove linkfarm's images that neither the matrix nor a stored run needs
    Prune(prune::Args),
    /// Write images to a tar file for another machine, building those that are missing
    Save {
        file: PathBuf,
        /// [default: the toolchains of a bare `linkfarm run`]
        names: Vec<String>,
    },
    /// Read images that `toolchains save` wrote
    Load { file: PathBuf },
    /// linkfarm starts this itself, to remove its containers if it is killed
    #[command(hide = true)]
    Sweep { owner: String },
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    // It must work whatever has become of the matrix.
    if let Some(Action::Sweep { owner }) = &args.action {
        return Ok(engine::sweep(owner).await.map(|()| Exit::Done)?);
    }
    let project = cx.project()?;
    let progress = progress::shown();
    let farm = Farm::new(project.matrix.clone(), Options::default(), progress.clone());
    let ended = tokio::select! {
        ended = Manager { cx, farm: &farm, progress: &progress }.act(args.action, &project) => ended,
        _ = building::interrupted() => Err(Error::indeterminate("interrupted")),
    };
    progress(Event::Ended);
    farm.engine.shutdown().await;
    ended
}

#[derive(Clone, Copy)]
struct Manager<'a> {
    cx: &'a Context,
    farm: &'a Farm,
    progress: &'a Progress,
}

impl Manager<'_> {
    async fn act(self, action: Option<Action>, project: &Project) -> Result<Exit> {
        let matrix = &self.farm.matrix;
        match action {
            None | Some(Action::Sweep { .. }) => self.list().await,
            Some(Action::Build { names }) => {
                let names = chosen(matrix, names)?;
                self.show(&join_all(names.iter().map(|name| survey::built(self.farm, name))).await)
            }
            Some(Action::Update { names }) => self.update(names).await,
            Some(Action::Prune(args)) => {
                prune::run(args, self.cx, project, &self.farm.engine).await
            }
            Some(Action::Save { file, names }) => self.save(file, chosen(matrix, names)?).await,
            Some(Action::Load { file }) => self.load(file).await,
        }
    }

    async fn list(self) -> Result<Exit> {
        let engine = self.farm.engine.docker_info().await;
        let entries = survey::all(self.farm, engine.is_ok()).await;
        self.cx.result(&json!({ "toolchains": entries }), || {
            survey::table(&entries, self.cx.screen())
                + "\n* used by a bare `linkfarm run`. An image is built when it is first needed.\n"
        })?;
        match engine {
            Ok(_) => Ok(Exit::Done),
            Err(error) => Err(error.into()),
        }
    }

    async fn update(self, mut names: Vec<String>) -> Result<Exit> {
        let Farm { engine, matrix, .. } = self.farm;
        if names.is_empty() {
            for (name, spec) in matrix
                .toolchains
                .iter()
                .filter(|(_, spec)| spec.floating && spec.source != Source::Host)
            {
                if matrix.default_toolchains.contains(name)
                    || engine.find_image(spec).await?.is_some()
                {
                    names.push(name.clone());
                }
            }
        } else {
            names = in_images(matrix, chosen(matrix, names)?)?;
        }
        let update = async |name: &String| {
            let spec = &matrix.toolchains[name];
            let refreshed = async {
                let before = engine.find_image(spec).await?;
                Ok::<_, engine::Error>((
                    before,
                    engine
                        .refresh_image(name, spec, &self.building(name))
                        .await?,
                ))
            };
            match refreshed.await {
                Ok((before, after)) => {
                    let mut entry = survey::built(self.farm, name).await;
                    if let (State::Ready, Some(before)) = (entry.state, before) {
                        entry.state = if before.id == after.id {
                            State::Unchanged
                        } else {
                            State::Updated
                        };
                    }
                    entry
                }
                Err(error) => Entry::failed(matrix, name, error.to_string()),
            }
        };
        self.show(&join_all(names.iter().map(update)).await)
    }

    async fn save(self, file: PathBuf, names: Vec<String>) -> Result<Exit> {
        let Farm { engine, matrix, .. } = self.farm;
        let mut ids = BTreeMap::new();
        for name in in_images(matrix, names)? {
            let Image { id, .. } = engine
                .ensure_image(&name, &matrix.toolchains[&name], &self.building(&name))
                .await?;
            (self.progress)(Event::Probed { toolchain: &name });
            ids.insert(name, id);
        }
        engine
            .save_images(
                &ids.keys()
                    .map(|name| &matrix.toolchains[name])
                    .collect::<Vec<_>>(),
                &file,
            )
            .await?;
        let file = file.to_string_lossy();
        self.cx
            .result(&json!({ "file": file, "toolchains": ids }), || {
                format!("Saved {} to {}.\n", and_list(ids.keys()), printable(&file))
            })?;
        Ok(Exit::Done)
    }

    async fn load(self, file: PathBuf) -> Result<Exit> {
        if let Err(error) = file.metadata() {
            return Err(Error::bad_input(format!(
                "cannot read {}: {error}",
                file.display()
            )));
        }
        let loaded = self.farm.engine.load_images(&file).await?;
        self.cx.result(&json!({ "loaded": loaded }), || {
            loaded
                .iter()
                .map(|name| format!("Loaded {}\n", printable(name)))
                .collect()
        })?;
        Ok(Exit::Done)
    }

    fn building<'n>(self, toolchain: &'n str) -> impl Fn(&str) + Send + Sync + use<'n> {
        let progress = self.progress.clone();
        move |line| progress(Event::Building { toolchain, line })
    }

    /// Prints toolchains that were asked for, and fails if one of them cannot be used.
    fn show(self, entries: &[Entry]) -> Result<Exit> {
        (self.progress)(Event::Ended);
        self.cx.result(&json!({ "toolchains": entries }), || {
            match entries.is_empty() {
                true => "No floating toolchain is in use.\n".into(),
                false => survey::table(entries, self.cx.screen()),
            }
        })?;
        let failures: Vec<_> = entries
            .iter()
            .filter_map(|entry| Some(format!("{}: {}", entry.name, entry.record.error.as_ref()?)))
            .collect();
        match &failures[..] {
            [] => Ok(Exit::Done),
            [only] => Err(Error::indeterminate(only)),
            _ => Err(Error::indeterminate(format!(
                "{} failed\n{}",
                count(failures.len(), "toolchain"),
                failures.join("\n")
            ))),
        }
    }
}

/// The toolchains that `names` stands for, each once. A name may be a list with commas, as `--toolchain` is.
fn chosen(matrix: &Matrix, names: Vec<String>) -> Result<Vec<String>> {
    let mut chosen = Vec::new();
    for name in names
        .iter()
        .flat_map(|names| names.split(','))
        .map(String::from)
    {
        config::check_toolchain(matrix, &name)?;
        if !chosen.contains(&name) {
            chosen.push(name);
        }
    }
    Ok(if chosen.is_empty() {
        matrix.default_toolchains.clone()
    } else {
        chosen
    })
}

/// Leaves out toolchains on the host, unless that leaves nothing.
fn in_images(matrix: &Matrix, names: Vec<String>) -> Result<Vec<String>> {
    let (hosts, others): (Vec<_>, Vec<_>) = names
        .into_iter()
        .partition(|name| matrix.toolchains[name].source == Source::Host);
    match others.is_empty() {
        true => Err(Error::bad_input(format!(
            "there is no image of {}: it is on the host",
            and_list(hosts)
        ))),
        false => Ok(others),
    }
}
