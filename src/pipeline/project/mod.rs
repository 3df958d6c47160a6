//! A cell of a `[project.NAME]`: configure, scan every unit with its real flags, and record the commit.

mod configure;
mod job;
mod request;
mod revision;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use tokio::sync::Mutex;

use self::{
    configure::{Configured, Unconfigured},
    job::Job,
};
use super::{
    CellResult, Farm, Halt, Toolchain,
    scan::{self, ScanContext},
};
use crate::{
    engine::ExecTarget,
    input::{
        case::Settings,
        project::{self, Build, gate::Suppression},
    },
    model::{CellId, Matrix, ProjectBuild, ProjectSpec, Source},
};

/// Where projects are scanned, one at a time: a scan takes every core, and much memory.
#[derive(Default)]
pub struct Annex(Mutex<Option<Room>>);

/// What the cells of one project on one toolchain share.
struct Room {
    project: String,
    toolchain: String,
    /// A farm of its own, since a project has other limits than a case, and its own packages.
    farm: Arc<Farm>,
    configured: Option<Result<Configured, Unconfigured>>,
}

impl Annex {
    pub async fn shutdown(&self) {
        if let Some(room) = self.0.lock().await.take() {
            room.farm.engine.shutdown().await;
        }
    }
}

impl From<project::Error> for Halt {
    fn from(error: project::Error) -> Self {
        Self::indeterminate(error)
    }
}

impl Farm {
    pub(super) async fn project_cell(
        &self,
        spec: &ProjectSpec,
        settings: &Settings<'_>,
        id: &CellId,
        toolchain: &Toolchain,
    ) -> Result<CellResult, Halt> {
        let mut held = self.annex.0.lock().await;
        let is_anothers =
            |room: &mut Room| room.project != id.case || room.toolchain != id.toolchain;
        if let Some(room) = held.take_if(is_anothers) {
            room.farm.engine.shutdown().await;
        }
        let room = held.get_or_insert_with(|| Room {
            project: id.case.clone(),
            toolchain: id.toolchain.clone(),
            farm: Farm::new(
                self.matrix_for(spec, toolchain),
                self.options.clone(),
                self.progress.clone(),
            ),
            configured: None,
        });
        let configured = match room.configured.take() {
            Some(configured) => configured,
            None => configure::prepare(&room.farm, spec, id).await,
        };
        match room.configured.insert(configured) {
            Ok(configured) => scan_cell(&room.farm, spec, settings, id, configured).await,
            Err(Unconfigured { reason, log }) => {
                let halt = Halt::Indeterminate(reason.clone());
                Ok(CellResult::halted(id, halt, log.clone()))
            }
        }
    }

    /// The project's packages go on top of the very image that the run records.
    fn matrix_for(&self, spec: &ProjectSpec, toolchain: &Toolchain) -> Matrix {
        let mut matrix = self.matrix.clone();
        scan::widen_limits(&mut matrix.limits);
        if let ExecTarget::Image { id, .. } = &toolchain.site
            && let Some(written) = matrix.toolchains.get_mut(&toolchain.name)
        {
            written.source = Source::Image(id.clone());
            written.packages.clone_from(&spec.packages);
        }
        matrix
    }
}

async fn scan_cell(
    farm: &Arc<Farm>,
    spec: &ProjectSpec,
    settings: &Settings<'_>,
    id: &CellId,
    configured: &Configured,
) -> Result<CellResult, Halt> {
    let suppressions = match &spec.suppressions {
        Some(path) => Suppression::read_all(path)?,
        None => Vec::new(),
    };
    let build = load(spec, configured)?;
    let revision = revision::checked_out(&build.layout.root).await;
    let commands = request::digest_of_commands(&build);
    let toolchain = farm.toolchain(&id.toolchain).await?;
    let request = request::of_cell(build, spec, settings, &toolchain)?;
    let job = Job {
        context: ScanContext::new(farm.clone(), request, Arc::new(|_| ())),
        id: id.clone(),
        watch: [&settings.case.watch[..], &settings.case.must_inline].concat(),
        vary: settings.case.vary.clone(),
        specifier: settings.variant.specifier.clone(),
        suppressions,
        revision,
        commands,
    };
    let mut result = job.run_on_its_own_thread().await?;
    result.log.splice(..0, configured.log.iter().cloned());
    Ok(result)
}

fn load(spec: &ProjectSpec, configured: &Configured) -> Result<Build, project::Error> {
    match &spec.build {
        ProjectBuild::Configure { source, .. } => Build::load_own(&configured.folder, source),
        ProjectBuild::Folder { source, folder } => Build::load(folder, source.as_deref()),
    }
}

/// A folder under its real name, as a container must be given it.
fn real_folder(path: &Path) -> Result<PathBuf, Halt> {
    let real = path.canonicalize();
    real.map_err(|error| Halt::Indeterminate(format!("cannot read {}: {error}", path.display())))
}
