//! Builds a stored cell again in its own image, with other flags, and counts the calls to one function.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use crate::{
    binary::names,
    engine,
    input::{
        case::Settings,
        config::{self, Project, Request},
    },
    model::{CallSite, Case, Matrix, Source, SymbolRecord},
    pipeline::{Farm, Halt, LoadedCase, Options, Setback, Trials, toolchain_names},
    sync::locked,
    toolchain::tuning::FlagChange,
    workflow::{Error, Stop, Workspace, restore, stored::StoredCell},
};

/// What the user lets `why` build.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leave {
    Nothing,
    /// On the host, only what `linkfarm run` would build today.
    Usual,
    AlsoOnHost,
}

/// Why something was not found out.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unmeasured {
    #[error("--no-measure was given")]
    NotWanted,
    #[error(
        "{0} runs outside a sandbox, and the run's case or flags are not today's; if you trust the run, give --on-host"
    )]
    OnHost(String),
    #[error("the run's image of {0} is not on this machine")]
    ImageGone(String),
    #[error("{0} on this machine is no longer the compiler of the run")]
    CompilerChanged(String),
    #[error("a build failed: {0}")]
    Failed(String),
    #[error("built again, it does not leave the calls that the run stored")]
    NotRepeated,
    #[error("it took too long; ask again to go on from there")]
    TookTooLong,
    #[error("it was interrupted")]
    Interrupted,
    #[error("{0}")]
    Other(String),
}

impl From<Halt> for Unmeasured {
    fn from(halt: Halt) -> Self {
        Self::Other(halt.to_string())
    }
}

impl From<Setback> for Unmeasured {
    fn from(error: Setback) -> Self {
        match error {
            Setback::Failed(reason) => Self::Failed(reason),
            Setback::Halted(halt) => halt.into(),
        }
    }
}

impl From<engine::Error> for Unmeasured {
    fn from(error: engine::Error) -> Self {
        Self::Other(error.to_string())
    }
}

impl From<Error> for Unmeasured {
    fn from(error: Error) -> Self {
        Self::Other(error.to_string())
    }
}

/// Gives `work` up when the time has passed, or at Ctrl-C.
pub async fn within<T>(time: Duration, work: impl Future<Output = T>) -> Result<T, Unmeasured> {
    let stop = Stop::default();
    let ended = stop.race(tokio::time::timeout(time, work)).await;
    let in_time = ended.map_err(|_| Unmeasured::Interrupted)?;
    in_time.map_err(|_| Unmeasured::TookTooLong)
}

/// A farm with the matrix of a stored cell's run, and the case as it was then.
#[derive(Clone, Copy)]
pub struct Laboratory<'a> {
    farm: &'a Farm,
    case: &'a LoadedCase,
    stored: &'a StoredCell,
}

/// `work` is done in any case. It gets the reason if nothing may be built.
pub async fn with_laboratory<T>(
    workspace: &Workspace,
    stored: &StoredCell,
    leave: Leave,
    work: impl AsyncFnOnce(Result<Laboratory<'_>, Unmeasured>) -> T,
) -> T {
    let (matrix, mut case) = match permitted(&workspace.project, stored, leave) {
        Ok(both) => both,
        Err(cause) => return work(Err(cause)).await,
    };
    case.files = stored.cell.sources(&case.files);
    let case = &LoadedCase::new(Arc::new(case));
    let working = workspace.with_farm_of(matrix, Options::default(), async |farm, _| {
        work(Ok(Laboratory { farm, case, stored })).await
    });
    working.await
}

/// Reading a run must not start whatever program it names on this machine.
fn permitted(
    today: &Project,
    stored: &StoredCell,
    leave: Leave,
) -> Result<(Matrix, Case), Unmeasured> {
    if leave == Leave::Nothing {
        return Err(Unmeasured::NotWanted);
    }
    let (matrix, case) = stored.matrix_and_case()?;
    for name in toolchain_names(&case, &stored.cell.id) {
        let spec = matrix.toolchains.get(name);
        let is_on_host = spec.is_some_and(|spec| spec.source == Source::Host);
        if !is_on_host || leave == Leave::AlsoOnHost {
            continue;
        }
        if today.matrix.toolchains.get(name) != spec || !is_as_today(today, stored, &matrix, &case)
        {
            return Err(Unmeasured::OnHost(name.clone()));
        }
    }
    Ok((matrix, case))
}

fn is_as_today(today: &Project, stored: &StoredCell, matrix: &Matrix, case: &Case) -> bool {
    let id = &stored.cell.id;
    let request = Request {
        arguments: vec![id.to_string()],
        ..Request::default()
    };
    let Ok(selected) = today.select(&request) else {
        return false;
    };
    let digests = |matrix: &Matrix, case: &Case| {
        let settings = Settings::new(matrix, case, id).ok()?;
        Some((settings.digest(id), config::case_digest(case)))
    };
    let then = digests(matrix, case);
    let mut cases = selected.cases.iter();
    then.is_some() && cases.any(|now| digests(&today.matrix, now) == then)
}

impl<'a> Laboratory<'a> {
    /// `alias` is another raw name that other flags may give the function.
    pub async fn experiment(
        self,
        record: &'a SymbolRecord,
        alias: &'a str,
    ) -> Result<Experiment<'a>, Unmeasured> {
        self.restore_toolchains().await?;
        let id = &self.stored.cell.id;
        let experiment = Experiment {
            trials: Trials::new(self.farm, self.case, id, &record.place, record.side).await?,
            record,
            alias,
            calls_left: record.calls_left.unwrap_or(0),
            seen: Mutex::default(),
        };
        let again = experiment.build(&[]).await?.map_err(Unmeasured::Failed)?;
        if Some(again.calls_left) != record.calls_left {
            return Err(Unmeasured::NotRepeated);
        }
        Ok(experiment)
    }

    async fn restore_toolchains(&self) -> Result<(), Unmeasured> {
        for name in self.stored.subject().toolchains() {
            let record = self.stored.toolchain(name);
            if self.farm.is_on_host(name) {
                let now = self.farm.toolchain(name).await.map_err(Error::from)?;
                if now.record.identity != record.identity {
                    return Err(Unmeasured::CompilerChanged(name.into()));
                }
            } else if !restore::pin_recorded(self.farm, name, &record).await? {
                return Err(Unmeasured::ImageGone(name.into()));
            }
        }
        Ok(())
    }
}

/// What one build made of the function's calls.
#[derive(Clone)]
pub struct Seen {
    pub calls_left: u32,
    pub sites: Vec<CallSite>,
}

/// Or why the compiler refused, or the calls could not be counted.
type Built = Result<Seen, String>;

/// Builds of one unit or target. Without a change, it is known to come out as it did in the run.
pub struct Experiment<'a> {
    pub trials: Trials<'a>,
    pub record: &'a SymbolRecord,
    alias: &'a str,
    /// Without a change.
    pub calls_left: u32,
    seen: Mutex<HashMap<Vec<FlagChange>, Built>>,
}

impl Experiment<'_> {
    /// `None` if the build fails with these changes.
    pub async fn calls_left_with(&self, changes: &[FlagChange]) -> Result<Option<u32>, Unmeasured> {
        Ok(self.build(changes).await?.ok().map(|seen| seen.calls_left))
    }

    pub async fn build(&self, changes: &[FlagChange]) -> Result<Built, Unmeasured> {
        if let Some(built) = locked(&self.seen).get(changes) {
            return Ok(built.clone());
        }
        let raw = &*self.record.name;
        // Only the source tells which of a constructor's names a call means.
        let has_several_names = names::constructor_family(raw) != raw;
        let built = match self.trials.build(changes, has_several_names).await {
            Ok(facts) => {
                let is_renamed = facts.entry(raw).is_none() && facts.entry(self.alias).is_some();
                let raw = if is_renamed { self.alias } else { raw };
                let sites = facts.record(raw, true).map(|record| record.call_sites);
                let seen = facts.calls_left(raw).map(|calls_left| Seen {
                    calls_left,
                    sites: sites.unwrap_or_default(),
                });
                seen.ok_or_else(|| "its calls could not be counted".into())
            }
            Err(Setback::Failed(reason)) => Err(reason),
            Err(Setback::Halted(halt)) => return Err(halt.into()),
        };
        locked(&self.seen).insert(changes.to_vec(), built.clone());
        Ok(built)
    }

    /// How many different builds it has made, or taken from the cache.
    pub fn builds(&self) -> usize {
        locked(&self.seen).len()
    }
}
