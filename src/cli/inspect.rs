//! `linkfarm inspect`.

mod gate;
mod text;

use std::{
    collections::HashSet,
    fs,
    io::Read,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use rayon::prelude::*;

use self::gate::{Denied, Deny};
use super::{Context, Error, Exit, Result};
use crate::{
    binary,
    binary::names,
    facts::UnitFacts,
    input::config,
    model::{FORMAT, Finding, Pattern, Side, SymbolRecord},
    pipeline::{Farm, Options, inspect, inspect::Inspection},
    rules,
    rules::scene::Scene,
};

/// Show the evidence and findings in files that are already built
///
/// It reads objects, archives, shared libraries, programs, offload bundles, and LLVM bitcode or text.
/// Objects and bitcode modules that are named together are taken to be linked together.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  linkfarm inspect builtins.bc --deny undefined --allow '__ocml_*'"
)]
pub struct Args {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Exit 1 if the files hold any of these
    #[arg(long, value_delimiter = ',', value_name = "WHAT")]
    deny: Vec<Deny>,
    /// A symbol to let pass, in --deny and in findings: a source name, a raw name or a glob
    #[arg(long, value_name = "NAME")]
    allow: Vec<Pattern>,
    /// A file with one such name on each line. `#` starts a comment
    #[arg(long, value_name = "FILE")]
    allow_file: Vec<PathBuf>,
    /// List only these symbols [default: all]
    #[arg(long, value_name = "NAME")]
    watch: Vec<Pattern>,
    /// The toolchain that reads bitcode [default: the first that can]
    #[arg(long, value_name = "NAME")]
    toolchain: Option<String>,
}

#[derive(serde::Serialize)]
struct Inspected {
    format: u32,
    symbols: Vec<SymbolRecord>,
    findings: Vec<Finding>,
    denied: Vec<Denied>,
    /// The files in which a denied thing could not be looked for.
    unchecked: Vec<String>,
}

const LARGEST_FILE: u64 = 4 << 30;

pub async fn run(mut args: Args, cx: &Context) -> Result<Exit> {
    let workspace = cx.workspace()?;
    args.toolchain
        .iter()
        .try_for_each(|name| config::check_toolchain(&workspace.project.matrix, name))?;
    for path in &args.allow_file {
        args.allow.extend(gate::allow_list(&read(path)?, path)?);
    }
    let inspecting = workspace.with_farm(Options::default(), async |farm, stop| {
        let inspection = stop.race(gather(farm, &args)).await??;
        // The workers go while the evidence is read.
        let farm = farm.clone();
        let ending = tokio::spawn(async move { farm.engine.shutdown().await });
        let ended = report(&args, &inspection, cx);
        ending.await.map_err(Error::indeterminate)?;
        ended
    });
    inspecting.await
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let fail =
        |cause: &dyn std::fmt::Display| Error::bad_input(format!("{}: {cause}", path.display()));
    let mut file = fs::File::open(path).map_err(|error| fail(&error))?;
    match file.metadata().map_err(|error| fail(&error))? {
        metadata if !metadata.is_file() => Err(fail(&"it is not a regular file")),
        metadata if metadata.len() > LARGEST_FILE => Err(fail(&format!(
            "it is larger than the limit of {} GiB",
            LARGEST_FILE >> 30
        ))),
        _ => {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)
                .map(|_| bytes)
                .map_err(|error| fail(&error))
        }
    }
}

async fn gather(farm: &Farm, args: &Args) -> Result<Inspection> {
    let (mut inspection, mut seen) = (Inspection::default(), HashSet::new());
    for path in args
        .files
        .iter()
        .filter(|path| seen.insert(path.canonicalize().unwrap_or(path.to_path_buf())))
    {
        let name = path.display().to_string();
        inspection
            .add(farm, &name, &read(path)?, args.toolchain.as_deref())
            .await
            .map_err(|error| match error {
                inspect::Error::NoReader(_) => Error::indeterminate(format!("{name}: {error}")),
                _ => Error::bad_input(format!("{name}: {error}")),
            })?;
    }
    Ok(inspection)
}

/// What this machine's C library exports. A file's own `log` is no misspelling of that one.
static C_LIBRARY: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let folders = [
        format!("/lib/{}-linux-gnu", std::env::consts::ARCH),
        "/lib64".into(),
        "/usr/lib".into(),
    ];
    let paths = folders
        .iter()
        .flat_map(|folder| ["libc.so.6", "libm.so.6"].map(|name| Path::new(folder).join(name)));
    paths
        .filter_map(|path| binary::exports(&fs::read(path).ok()?).ok())
        .flatten()
        .collect()
});

fn report(args: &Args, inspection: &Inspection, cx: &Context) -> Result<Exit> {
    let all: Vec<&UnitFacts> = inspection
        .units
        .iter()
        .flat_map(|unit| &unit.facts)
        .collect();
    let is_allowed = |raw: &str| names::is_among(&args.allow, raw);
    let is_supplied = |raw: &str| {
        let on_host = || {
            all.iter()
                .filter(|facts| facts.side == Side::Host)
                .filter_map(|facts| facts.entry(raw))
        };
        on_host()
            .any(|entry| entry.versioned || (!names::is_mangled(raw) && C_LIBRARY.contains(raw)))
    };
    let scene = Scene {
        units: &inspection.units,
        links: &inspection.links(),
        is_own: &|_, _| true,
        is_supplied: &is_supplied,
        is_namespace: &|_| false,
    };
    let mut findings = rules::findings(&scene);
    findings.retain(|finding| !is_allowed(&finding.symbol));

    let records = |facts: &&UnitFacts| {
        let listed = facts
            .names()
            .filter(|raw| args.watch.is_empty() || names::is_among(&args.watch, raw));
        Vec::from_iter(listed)
            .par_iter()
            .filter_map(|raw| facts.record(raw, true))
            .collect::<Vec<_>>()
    };
    let open = gate::open(&all);
    let inspected = Inspected {
        format: FORMAT,
        symbols: all.iter().flat_map(records).collect(),
        findings,
        denied: open
            .iter()
            .filter(|item| args.deny.contains(&item.what) && !is_allowed(&item.symbol))
            .cloned()
            .collect(),
        unchecked: gate::unchecked(&all, &args.deny),
    };
    cx.result(&inspected, || {
        text::of(&inspected, &open, !args.watch.is_empty(), cx.screen())
    })?;
    Ok(match () {
        () if !inspected.findings.is_empty() || !inspected.denied.is_empty() => Exit::Found,
        () if !inspected.unchecked.is_empty() => Exit::Indeterminate,
        () => Exit::Done,
    })
}
