//! `linkfarm scan`.

use std::{mem, num::NonZeroUsize, path::PathBuf};

use super::{Context, Error, Exit, Result, options::Strictness, run::conclude};
use crate::{
    input::{config, project::Filter},
    model::{NamedPlugins, Pattern, Selector},
    pipeline::Options,
    report::scan::{Destinations, Scan, terminal},
    workflow::scan::{Scanned, Settings, scan, vary},
};

/// Find linkage bugs in a real project, also those that its build does not show yet
///
/// Reads the commands of a build, and compiles the units for evidence with the project's own compiler. It
/// needs no Docker and no finished build, and writes nothing into the source or build folder.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  linkfarm scan build --baseline known.json --sarif linkfarm.sarif"
)]
pub struct Args {
    /// A build folder, a compile_commands.json, or the events.json of `bear intercept`
    #[arg(value_name = "BUILD_DIR")]
    build: PathBuf,
    /// Scan only these targets and what they link
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    target: Vec<Pattern>,
    /// The targets that the programs open with dlopen
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    plugin: Vec<Pattern>,
    /// The same for those that they open with RTLD_GLOBAL, before the others
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    global_plugin: Vec<Pattern>,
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
    /// A function to which no call may be left: a source name, a raw name or a glob. Implies --thorough
    #[arg(long, value_name = "GLOB")]
    must_inline: Vec<Pattern>,
    /// How many compiles run at a time [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Compile everything again, whatever earlier scans cached
    #[arg(long)]
    no_cache: bool,
    /// Try fixes for the findings, and print the smallest that work as a patch. All else goes to standard error
    #[arg(long, conflicts_with = "vary")]
    fix: bool,
    #[command(flatten)]
    strictness: Strictness,
    /// More flags for every compile
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,

    /// Give this function each variant's specifier: a qualified name, a glob, FILE:LINE or always_inline:PATH
    #[arg(long, value_name = "FUNCTION", help_heading = "Other specifiers")]
    #[arg(conflicts_with_all = ["baseline", "against", "suppressions", "sarif", "markdown", "html"])]
    vary: Vec<Selector>,
    /// The variants to try [default: as-written, and the matrix's]
    #[arg(long, value_delimiter = ',', value_name = "NAMES", requires = "vary")]
    #[arg(help_heading = "Other specifiers")]
    variant: Vec<String>,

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
    /// Show what changed since this output of an earlier `scan --thorough --json`: findings, calls left, exports
    #[arg(long, value_name = "FILE", help_heading = "As a gate")]
    against: Option<PathBuf>,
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

impl Args {
    fn settings(self, cx: &Context) -> Settings {
        Settings {
            build: self.build,
            root: self.root,
            filter: Filter {
                targets: self.target,
                plugins: NamedPlugins {
                    global: self.global_plugin,
                    local: self.plugin,
                },
                paths: self.path,
                excluded: self.exclude,
            },
            thorough: self.thorough,
            must_inline: self.must_inline,
            options: Options {
                fresh: self.no_cache,
                ..Options::with_jobs(self.jobs)
            },
            flags: self.flags,
            toolchains: self.toolchain,
            mounts: self.mount,
            packages: self.package,
            baseline: self.baseline,
            suppressions: self.suppressions,
            against: self.against,
            keeps_inventory: cx.json,
            fix: self.fix,
        }
    }
}

pub async fn run(mut args: Args, cx: &Context) -> Result<Exit> {
    let workspace = cx.workspace_with(&mut args.toolchain)?;
    let (strictness, reports) = (args.strictness, cx.reports.as_deref());
    if !args.vary.is_empty() {
        let question = vary::Question {
            selectors: mem::take(&mut args.vary),
            variants: mem::take(&mut args.variant),
        };
        let published = vary::vary(&workspace, args.settings(cx), question, reports).await?;
        return conclude(cx, published, strictness);
    }

    let (sarif, markdown, html) = (args.sarif.take(), args.markdown.take(), args.html.take());
    let Scanned { scan, default_page } = scan(&workspace, args.settings(cx)).await?;
    show(&scan, cx)?;
    let exit = Exit::of_findings(!scan.findings.is_empty(), &scan.gaps, strictness);
    let in_reports = reports.map(|reports| reports.join("scan/index.html"));
    let destinations = Destinations {
        sarif,
        markdown,
        html: html.or(in_reports).unwrap_or(default_page),
    };
    destinations
        .write(&scan)
        .map_err(|error| Error::from(error).after(exit))?;
    cx.name_report(&destinations.html);
    Ok(exit)
}

fn show(scan: &Scan, cx: &Context) -> Result<()> {
    match &scan.fixes {
        // The patch is alone on standard output.
        Some(fixes) if !cx.json => {
            let mut screen = cx.screen();
            screen.colour = false;
            cx.say(&terminal::render(scan, screen));
            super::fix::show(fixes, cx)?;
        }
        _ => cx.result(scan, || terminal::render(scan, cx.screen()))?,
    }
    if cx.json && !scan.complete {
        let cause = match (scan.units.failed, scan.units.total) {
            (0, _) => scan.shortfall(),
            (failed, total) => format!("{failed} of {total} units did not compile"),
        };
        cx.say(&format!("error: the scan is incomplete: {cause}"));
    }
    Ok(())
}
