//! `scan --vary`: a project in each variant and on each toolchain, as the cells of a run that has no history.

use std::{
    collections::BTreeMap,
    path::{self, Path},
    sync::Arc,
};

use super::{Settings, column, interrupted};
use crate::{
    engine,
    input::{
        config::{self, CASES_FOLDER},
        project::Layout,
    },
    model::{
        AS_BUILT, Case, CaseLog, Cell, CellId, Files, Finding, Flags, Matrix, RunKind, Selector,
        ToolchainRecord, is_name, text::count,
    },
    pipeline::{
        CellResult, RunStart, paths, run_of,
        scan::{ScanContext, ToolchainScan, Varying},
    },
    report,
    workflow::{Error, Result, Workspace, run::Published},
};

pub struct Question {
    pub selectors: Vec<Selector>,
    /// Names or globs. Empty for the usual ones.
    pub variants: Vec<String>,
}

/// What the toolchains have given so far.
#[derive(Default)]
struct Built {
    cells: Vec<Cell>,
    log: CaseLog,
    sources: Files,
    toolchains: BTreeMap<String, ToolchainRecord>,
    findings_left_out: usize,
}

/// The page lasts until the next such scan of this build. It goes under `reports`, or else to the cache.
pub async fn vary(
    workspace: &Workspace,
    settings: Settings,
    question: Question,

    reports: Option<&Path>,
) -> Result<Published> {
    let start = RunStart::now();
    let mut matrix = workspace.project.matrix.clone();
    let variants = variants(&matrix, &question.variants)?;
    let request = settings.request(&mut matrix)?;
    let layout = request.build.layout.clone();
    let mut case = as_case(&layout, &question.selectors, variants);
    case.specifiers = config::specifiers(&case, &matrix);

    let built = workspace.with_farm_of(matrix.clone(), settings.options, async |farm, stop| {
        let context = ScanContext::new(farm.clone(), request, workspace.observer.scan_progress());
        stop.race(on_each_toolchain(&context, &case, &matrix)).await
    });
    let mut built = built.await.map_err(interrupted)?;
    let place = |cell: &Cell| case.variants.iter().position(|it| *it == cell.id.variant);
    built.cells.sort_by_key(place);

    let name = case.name.clone();
    let mut run = run_of(
        RunKind::Try,
        &[Arc::new(case)],
        built.cells,
        built.toolchains,
    );
    if built.findings_left_out > 0 {
        run.notices.push(format!(
            "The cells leave out {} that the project has anyway. A scan without --vary lists them.",
            count(built.findings_left_out, "finding")
        ));
    }
    run.set_finished(true);
    start.stamp(&mut run);

    let in_cache = || {
        engine::default_cache_dir()
            .join("scan")
            .join(paths::tag(&layout.build))
    };
    let folder = reports.map_or_else(in_cache, |reports| reports.join("scan/vary"));
    let sources = built.sources.into_iter();
    let sources = sources
        .map(|(path, text)| (format!("{CASES_FOLDER}/{name}/{path}"), text))
        .collect();
    let page = report::write_loose(&folder, &run, &[(name, built.log)].into(), &sources);
    Ok(Published {
        run,
        page: page.map_err(Error::from),
    })
}

fn variants(matrix: &Matrix, asked: &[String]) -> Result<Vec<String>> {
    let mut names = config::variants_named(matrix, asked)?;
    let has_flags = |name: &String| matrix.variants[name].flags != Flags::default();
    if let Some(name) = names.iter().find(|name| has_flags(name)) {
        return Err(Error::bad_input(format!(
            "the variant `{name}` has flags, and a scan varies only specifiers: pass the flags after `--`, or make \
             the project a [project.NAME] of matrix.toml"
        )));
    }
    if names.is_empty() {
        names = matrix.variants_to_vary();
        names.retain(|name| !has_flags(name));
    }
    Ok(names)
}

/// It has the name of the source folder, and its selectors have paths as reports give them.
fn as_case(layout: &Layout, selectors: &[Selector], variants: Vec<String>) -> Case {
    let as_reported = |written: &str| {
        let mut meanings = [layout.path(written), path::absolute(written).ok()?].into_iter();
        Some(layout.real_name(meanings.find(|path| path.exists())?.to_str()?))
    };
    let folder = layout
        .root
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .replace(['.', ' ', '+'], "-");
    Case {
        name: if is_name(&folder) {
            folder
        } else {
            "project".into()
        },
        vary: selectors
            .iter()
            .map(|it| it.with_path(as_reported))
            .collect(),
        variants,
        ..Case::default()
    }
}

async fn on_each_toolchain(context: &Arc<ScanContext>, case: &Case, matrix: &Matrix) -> Built {
    let mut built = Built::default();
    for toolchain in context.request.passes() {
        let mut scan = ToolchainScan::new(context, toolchain).await;
        let column = column(&scan).to_owned();
        scan.read_all().await;
        let record = scan.toolchain_records().into_values().next();
        built
            .toolchains
            .extend(record.map(|record| (column.clone(), record)));
        let varying = Varying::new(scan, &case.vary).await;
        built
            .sources
            .extend(varying.iter().flat_map(Varying::sources));
        for variant in &case.variants {
            let id = CellId {
                case: case.name.clone(),
                variant: variant.clone(),
                toolchain: column.clone(),
                profile: AS_BUILT.into(),
            };
            let specifier = matrix.variants[variant].specifier.as_deref();
            let CellResult { cell, log } = match &varying {
                Ok(varying) => built.cell(varying, &id, specifier).await,
                Err(unvaried) => unvaried.cell(&id),
            };
            built.cells.push(cell);
            built.log.insert(id, log);
        }
    }
    built
}

impl Built {
    /// A finding about something else that every variant has would colour the whole matrix, so it is left out.
    async fn cell(
        &mut self,
        varying: &Varying,
        id: &CellId,
        specifier: Option<&str>,
    ) -> CellResult {
        let mut varied = match varying.variant(id, specifier).await {
            Ok(varied) => varied,
            Err(refused) => return refused,
        };
        let is_there_anyway = |finding: &Finding| {
            !varying.concerns(finding)
                && varying
                    .findings
                    .iter()
                    .any(|old| is_unchanged(old, finding))
        };
        let left_out = varied
            .findings
            .extract_if(.., |it| is_there_anyway(it))
            .count();
        self.findings_left_out = self.findings_left_out.max(left_out);
        varied.cell(id, &varied.scan.context().request.must_inline)
    }
}

fn is_unchanged(old: &Finding, new: &Finding) -> bool {
    (old.kind, old.side, old.latent) == (new.kind, new.side, new.latent)
        && old.symbol == new.symbol
        && old.target == new.target
}
