//! What the commands that build cells have in common.

use std::{num::NonZeroUsize, path::PathBuf, sync::Arc};

use tokio::signal::unix::{SignalKind, signal};

use super::{Context, Error, Exit, Result, progress};
use crate::{
    input::config::{Project, Request, Selected},
    model::{Outcome, Run, RunKind, Source, Verdict, text::and_list},
    pipeline::{Farm, Finished, Options},
    report,
    report::terminal,
};

#[derive(clap::Args, Clone)]
pub struct Axes {
    /// Toolchains to use in place of the matrix's
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    pub toolchain: Vec<String>,
    /// Variants to use in place of each case's
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    pub variant: Vec<String>,
    /// Profiles to use in place of each case's, such as O2,O2+lto
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    pub profile: Vec<String>,
}

impl Axes {
    pub fn request(self, arguments: Vec<String>) -> Request {
        Request {
            arguments,
            toolchains: self.toolchain,
            variants: self.variant,
            profiles: self.profile,
        }
    }
}

#[derive(clap::Args, Clone)]
pub struct Speed {
    /// How many steps run at a time [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Build everything again, whatever earlier runs cached
    #[arg(long)]
    pub no_cache: bool,
    /// Do not precompile HIP's headers
    #[arg(long)]
    pub no_pch: bool,
}

impl Speed {
    pub fn options(&self) -> Options {
        Options {
            fresh: self.no_cache,
            precompile: !self.no_pch,
            ..Options::with_jobs(self.jobs)
        }
    }
}

/// A farm that shows its progress on standard error.
pub fn farm(project: &Project, options: Options) -> Arc<Farm> {
    Farm::new(project.matrix.clone(), options, progress::shown())
}

/// Ends at Ctrl-C or SIGTERM, with the reason to give for cells that are left. Listens from the call on.
pub fn interrupted() -> impl Future<Output = String> {
    let signals = signal(SignalKind::interrupt())
        .and_then(|first| Ok((first, signal(SignalKind::terminate())?)));
    async move {
        let Ok((mut interrupt, mut terminate)) = signals else {
            return std::future::pending().await;
        };
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        "the run was interrupted".into()
    }
}

/// A selection, and the farm to build it on.
pub struct Ready {
    pub selected: Selected,
    pub farm: Arc<Farm>,
    /// For the top of the run's reports.
    pub notices: Vec<String>,
}

/// Selects cells. Where nobody asked for a toolchain and there is no engine, the host's compilers stand in.
pub async fn prepare(
    cx: &Context,
    project: &Project,
    request: Request,
    options: Options,
    select: impl Fn(&Request) -> Result<Selected>,
) -> Result<Ready> {
    let mut ready = Ready {
        selected: select(&request)?,
        farm: farm(project, options.clone()),
        notices: Vec::new(),
    };
    let names_one = |glob: &String| {
        glob.split('/')
            .nth(2)
            .is_some_and(|toolchain| toolchain != "*")
    };
    let chosen = !request.toolchains.is_empty()
        || project.chose_toolchains()
        || ready.selected.selection.cells.iter().any(names_one);
    let in_image = |name| {
        project
            .matrix
            .toolchains
            .get(name)
            .is_some_and(|spec| spec.source != Source::Host)
    };
    if !chosen
        && ready
            .selected
            .cells
            .iter()
            .any(|id| in_image(&id.toolchain))
        && let Err(cause) = ready.farm.engine.docker_info().await
    {
        ready.farm = farm(
            project,
            Options {
                host_only: true,
                ..options
            },
        );
        let mut toolchains = Vec::new();
        for name in ["host-gcc", "host-clang"] {
            toolchains.extend(
                ready
                    .farm
                    .toolchain(name)
                    .await
                    .ok()
                    .map(|_| name.to_owned()),
            );
        }
        let advice =
            "Install Docker or Podman, or set DOCKER_HOST; `linkfarm doctor` checks the result.";
        if toolchains.is_empty() {
            return Err(Error::indeterminate(format!(
                "{cause}, and neither g++ nor clang++ is on the PATH. {advice}"
            )));
        }
        ready.notices.push(format!(
            "This run uses {} from this machine, not sandboxed, because {cause}. To get {}: {advice}",
            and_list(&toolchains),
            and_list(&project.matrix.default_toolchains),
        ));
        ready.selected = select(&Request {
            toolchains,
            ..request
        })?;
    }
    for warning in ready.selected.warnings.iter().chain(&ready.notices) {
        cx.say(&format!("note: {warning}"));
    }
    Ok(ready)
}

impl Ready {
    /// Builds the cells until they are done or the user stops it, and removes the workers.
    pub async fn build(&self, kind: RunKind) -> Finished {
        let mut finished = self.farm.run(&self.selected, kind, interrupted()).await;
        finished
            .run
            .notices
            .splice(..0, self.notices.iter().cloned());
        self.farm.engine.shutdown().await;
        finished
    }
}

/// Stores a run and writes its reports. Gives the page to open.
pub fn publish(
    cx: &Context,
    project: &Project,
    selected: &Selected,
    finished: &Finished,
) -> Result<PathBuf> {
    let store = cx.store(project);
    store.save(
        &finished.run,
        &finished.logs,
        &project.snapshot(&selected.cases),
    )?;
    let page = report::write_all(&store, &finished.run)?;
    for sentence in store.passed_over().unwrap_or_default() {
        cx.say(&format!("note: {sentence}"));
    }
    Ok(page)
}

/// Prints a run. If it could not be stored, it is still printed, and the error follows.
pub fn conclude(cx: &Context, run: &Run, page: Result<PathBuf>) -> Result<Exit> {
    cx.result(run, || terminal::matrix(run, cx.screen()))?;
    if cx.json {
        for (name, error) in run
            .toolchains
            .iter()
            .filter_map(|(name, record)| Some((name, record.error.as_ref()?)))
        {
            cx.say(&format!("error: {name}: {error}"));
        }
    }
    let exit = exit_for(run);
    match page {
        Ok(page) => cx.say(&format!("Report: {}", page.display())),
        Err(error) => {
            return Err(Error {
                exit: if exit == Exit::Found {
                    exit
                } else {
                    Exit::Indeterminate
                },
                ..error
            });
        }
    }
    Ok(exit)
}

pub fn exit_for(run: &Run) -> Exit {
    // A shard may get nothing but cells that its toolchain cannot do. Only the merged run tells.
    let ran =
        run.selection.shard.is_some() || run.cells.iter().any(|cell| cell.outcome.is_observed());
    if run
        .cells
        .iter()
        .any(|cell| cell.verdict == Verdict::Unexpected)
    {
        Exit::Found
    } else if !ran
        || !run.complete
        || run
            .cells
            .iter()
            .any(|cell| cell.outcome == Outcome::Indeterminate)
    {
        Exit::Indeterminate
    } else {
        Exit::Done
    }
}
