//! `linkfarm hunt`.

use std::{
    num::{NonZeroU64, NonZeroUsize},
    path::{Path, PathBuf},
    time::Duration,
};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{Context, Error, Exit, Result, run::end_with_page};
use crate::{
    hunt::{Hunt, languages},
    input::config::Shard,
    model::{Language, budget},
    pipeline::Options,
    report::hunt::terminal,
    workflow::{
        self, Workspace,
        hunt::{self, Settings},
    },
};

const USUAL_BUDGET: Duration = Duration::from_secs(120);

/// Generate small programs, and report those on which the toolchains disagree
///
/// Each disagreement is shrunk, merged with others of its cause, and confirmed by a real build. At the end
/// of the budget, or at Ctrl-C, what was confirmed is kept. Exits 1 if there is a disagreement or a crash.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  linkfarm hunt --toolchain gcc-12,clang-upstream --export found"
)]
pub struct Args {
    /// The toolchains to compare [default: those of the matrix]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    toolchain: Vec<String>,
    /// The languages to hunt in [default: all that two toolchains share]
    #[arg(long, value_delimiter = ',', value_name = "NAMES", value_parser = language())]
    language: Vec<Language>,
    /// The seed of the generator [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The time budget, such as 90s or 20m [default: the matrix's, else 2m; with --probes, none]
    #[arg(long, value_name = "TIME", value_parser = budget)]
    budget: Option<Duration>,
    /// Stop after this many probes. With the same seed and toolchains, the result is then the same
    #[arg(long, value_name = "N")]
    probes: Option<NonZeroU64>,
    /// Write each disagreement as a case in this folder
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    /// Try only part I of N of the seed's probes, for --merge or `nightly --merge` to join
    #[arg(long, value_name = "I/N", requires = "seed")]
    shard: Option<Shard>,
    /// Hunt nothing: join the shards in these reports folders
    #[arg(long, value_name = "DIR", num_args = 1.., conflicts_with_all = HUNTING)]
    merge: Vec<PathBuf>,
    /// Hunt nothing: show what the nightly hunts have found
    #[arg(long, conflicts_with_all = HUNTING, conflicts_with = "merge")]
    known: bool,
    /// How many steps run at a time [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Compile everything again, whatever earlier runs cached
    #[arg(long)]
    no_cache: bool,
}

const HUNTING: [&str; 6] = ["toolchain", "language", "seed", "budget", "probes", "shard"];

fn language() -> impl TypedValueParser<Value = Language> {
    let names = languages().map(<&str>::from);
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Language>())
}

impl Args {
    fn settings(&self, workspace: &Workspace) -> Settings {
        let mut settings = Settings {
            toolchains: self.toolchain.clone(),
            languages: self.language.clone(),
            seed: self.seed,
            budget: self.budget,
            probes: self.probes.map(u64::from),
            shard: self.shard,
        };
        if settings.budget.is_none() && settings.probes.is_none() {
            let of_matrix = &workspace.project.matrix.hunt;
            (settings.budget, settings.probes) = (of_matrix.budget, of_matrix.probes);
            if !of_matrix.is_on() {
                settings.budget = Some(USUAL_BUDGET);
            }
        }
        settings
    }

    async fn hunt(&self, workspace: &Workspace) -> Result<Hunt> {
        if !self.merge.is_empty() {
            let none = "these folders hold no shard of a hunt: `linkfarm hunt --shard I/N --reports DIR` makes one";
            return hunt::merge(&self.merge)?.ok_or_else(|| Error::bad_input(none));
        }
        let options = Options {
            fresh: self.no_cache,
            ..Options::with_jobs(self.jobs)
        };
        Ok(hunt::run(workspace, &self.settings(workspace), options).await?)
    }
}

pub async fn run(mut args: Args, cx: &Context) -> Result<Exit> {
    let workspace = cx.workspace_with(&mut args.toolchain)?;
    let export = args.export.as_deref();
    if let Some(folder) = export {
        hunt::check_destination(folder)?;
    }
    if args.known {
        return show_known(&workspace, export, cx);
    }
    let hunt = args.hunt(&workspace).await?;
    let exit = if hunt.found().next().is_some() {
        Exit::Found
    } else {
        Exit::done_if(hunt.finds_agreement())
    };
    let page = hunt::publish(&workspace.store, &hunt);
    let exported = export.map(|folder| hunt::export(&workspace, folder, hunt.found()));
    let folder = export.map(Path::to_string_lossy);
    cx.result(&hunt, || {
        terminal::hunt(&hunt, folder.as_deref(), cx.screen())
    })?;
    exported.transpose()?;
    end_with_page(cx, page, exit)
}

fn show_known(workspace: &Workspace, export: Option<&Path>, cx: &Context) -> Result<Exit> {
    let known = workspace.store.known_disagreements();
    let Some(known) = known.map_err(workflow::Error::from)? else {
        return Err(Error::bad_input(
            "no night has hunted here: give matrix.toml a [hunt] table with a budget, and run `linkfarm nightly`",
        ));
    };
    if let Some(folder) = export {
        hunt::export(workspace, folder, known.present())?;
    }
    let folder = export.map(Path::to_string_lossy);
    cx.result(&known, || {
        terminal::known(&known, folder.as_deref(), cx.screen())
    })?;
    Ok(Exit::Done)
}
