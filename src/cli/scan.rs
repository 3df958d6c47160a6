//! `linkfarm scan`.

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use super::{Context, Error, Exit, Result, progress};
use crate::{
    engine,
    input::{
        config, project,
        project::{
            Build, Filter, Flag,
            gate::{Baseline, Suppression},
        },
    },
    model::{Fingerprint, Matrix, Pattern, Source, short},
    pipeline::{Options, scan, scan::Request},
    report::{
        files,
        scan::{Scan, markdown, sarif, terminal},
    },
    workflow::with_farm,
};

/// Find linkage bugs in a real project, also those that its build does not show yet
///
/// Reads compile_commands.json, and compiles the units for evidence with the project's own compiler. It
/// needs no Docker and no finished build, and writes nothing into the source or build folder.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  linkfarm scan build --baseline known.json --sarif linkfarm.sarif"
)]
pub struct Args {
    /// A build folder, or a compile_commands.json
    #[arg(value_name = "BUILD_DIR")]
    build: PathBuf,
    /// Scan only these targets and what they link
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    target: Vec<Pattern>,
    /// Scan only the units in this folder, file or glob
    #[arg(long, value_name = "PATH")]
    path: Vec<Pattern>,
    /// Leave out the units in this folder, file or glob
    #[arg(long, value_name = "PATH")]
    exclude: Vec<Pattern>,
    /// Where the paths in reports start [default: the source folder]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Compile every unit with its real flags, not only those behind a finding
    #[arg(long)]
    thorough: bool,
    /// How many compiles run at a time [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Compile everything again, whatever earlier scans cached
    #[arg(long)]
    no_cache: bool,
    /// More flags for every compile
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,

    /// Replay the units on these toolchains, and show the symbols whose fate differs
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "NAMES",
        help_heading = "Other compilers"
    )]
    toolchain: Vec<String>,
    /// A folder that the containers also see, read-only at its own path
    #[arg(
        long,
        value_name = "DIR",
        requires = "toolchain",
        help_heading = "Other compilers"
    )]
    mount: Vec<PathBuf>,
    /// Debian packages to add to the toolchains' images
    #[arg(long, value_delimiter = ',', value_name = "NAMES", requires = "toolchain", value_parser = config::package)]
    #[arg(help_heading = "Other compilers")]
    package: Vec<String>,

    /// Report only the findings that this output of an earlier `scan --json` lacks
    #[arg(long, value_name = "FILE", help_heading = "As a gate")]
    baseline: Option<PathBuf>,
    /// A TOML file of findings to tolerate, each with a reason
    #[arg(long, value_name = "FILE", help_heading = "As a gate")]
    suppressions: Option<PathBuf>,
    /// Write SARIF 2.1.0
    #[arg(long, value_name = "FILE", help_heading = "As a gate")]
    sarif: Option<PathBuf>,
    /// Write Markdown
    #[arg(long, value_name = "FILE", help_heading = "As a gate")]
    markdown: Option<PathBuf>,
    /// Write the HTML report here [default: under --reports, else in the cache folder]
    #[arg(long, value_name = "FILE", help_heading = "As a gate")]
    html: Option<PathBuf>,
}

impl From<project::Error> for Error {
    fn from(error: project::Error) -> Self {
        Self::bad_input(error)
    }
}

pub async fn run(mut args: Args, cx: &Context) -> Result<Exit> {
    let mut project = cx.project()?;
    let baseline = args
        .baseline
        .as_deref()
        .map(Baseline::read)
        .transpose()?
        .unwrap_or_default();
    let suppressions = args
        .suppressions
        .as_deref()
        .map(Suppression::read_all)
        .transpose()?
        .unwrap_or_default();
    let request = request(&mut args, &mut project.matrix)?;
    let page = args.html.take().unwrap_or_else(|| match &cx.reports {
        Some(reports) => reports.join("scan/index.html"),
        None => {
            let build = Fingerprint::default()
                .add(request.build.layout.build.as_os_str().as_encoded_bytes())
                .finish();
            engine::default_cache_dir().join(format!("scan/{}.html", short(build)))
        }
    });

    let options = Options {
        fresh: args.no_cache,
        ..Options::with_jobs(args.jobs)
    };
    let scanning = with_farm(
        project.matrix,
        options,
        progress::farm(),
        async |farm, stop| {
            let scan = scan::scan(farm.clone(), request, progress::scan());
            stop.race(scan).await
        },
    );
    let mut scan = scanning.await.map_err(|_| {
        Error::indeterminate("the scan was interrupted. The next one carries on from here")
    })?;
    scan.gate(&baseline, suppressions);

    cx.result(&scan, || terminal::render(&scan, cx.screen()))?;
    let exit = match scan.findings.is_empty() {
        false => Exit::Found,
        true if scan.complete => Exit::Done,
        true => Exit::Indeterminate,
    };
    if cx.json && !scan.complete {
        cx.say(&format!(
            "error: the scan is incomplete: {} of {} units did not compile",
            scan.units.failed, scan.units.total
        ));
    }
    write(&scan, &args, &page).map_err(|error| Error {
        exit: if exit == Exit::Found {
            exit
        } else {
            error.exit
        },
        ..error
    })?;
    cx.say(&format!("Report: {}", page.display()));
    Ok(exit)
}

/// Adds to the matrix what the scan needs of it.
fn request(args: &mut Args, matrix: &mut Matrix) -> Result<Request> {
    let mut toolchains = Vec::new();
    for name in &args.toolchain {
        config::check_toolchain(matrix, name)?;
        if let Some(spec) = matrix
            .toolchains
            .get_mut(name)
            .filter(|_| !toolchains.contains(name))
        {
            toolchains.push(name.clone());
            spec.packages.extend(
                args.package
                    .iter()
                    .filter(|_| spec.source != Source::Host)
                    .cloned(),
            );
        }
    }
    let mount = |path: &PathBuf| {
        let whole = path.metadata().and_then(|_| std::path::absolute(path));
        let plain = whole.and_then(|whole| {
            if whole.iter().any(|part| part == "..") {
                whole.canonicalize()
            } else {
                Ok(whole)
            }
        });
        plain.map_err(|error| Error::bad_input(format!("cannot mount {}: {error}", path.display())))
    };
    let mounts = args.mount.iter().map(mount).collect::<Result<_>>()?;

    let build = Build::load(&args.build, args.root.as_deref())?;
    let [targets, paths, excluded] =
        [&mut args.target, &mut args.path, &mut args.exclude].map(std::mem::take);
    let selection = build.select(&Filter {
        targets,
        paths,
        excluded,
    })?;
    scan::add_compilers(matrix, &build);
    // clang lists a unit's functions on standard output, and a real unit has far more than a case.
    matrix.limits.output_bytes = matrix.limits.output_bytes.max(64 << 20);
    let flags = Flag::parse(
        &args.flags,
        &std::env::current_dir().map_err(Error::bad_input)?,
    );
    Ok(Request {
        build,
        selection,
        toolchains,
        flags,
        mounts,
        thorough: args.thorough,
    })
}

/// One file that cannot be written does not cost the others.
fn write(scan: &Scan, args: &Args, page: &Path) -> Result<()> {
    let written = [
        args.sarif.as_ref().map_or(Ok(()), |path| {
            files::write(path, sarif::render(scan).as_bytes())
        }),
        args.markdown.as_ref().map_or(Ok(()), |path| {
            files::write(path, markdown::render(scan).as_bytes())
        }),
        scan.html()
            .and_then(|html| files::write(page, html.as_bytes())),
    ];
    Ok(written
        .into_iter()
        .collect::<std::result::Result<(), _>>()?)
}
