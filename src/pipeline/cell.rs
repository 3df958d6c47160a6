//! One cell: recalled if nothing that goes into it has changed, else built, and then judged.

use std::{
    path::Path,
    sync::{Arc, LazyLock},
};

use itertools::Itertools;

use super::{
    Farm, Halt,
    build::{Build, Toolchains},
    watch::Watch,
};
use crate::{
    input::{
        case::{self, CaseSources, Plan, Settings, UnitPlan},
        config,
    },
    model::{Case, Cell, CellId, Digest, Files, Fingerprint, Matrix, Outcome, StepLog},
    store,
};

/// A case, with what all its cells need to know of its text.
pub struct LoadedCase {
    pub case: Arc<Case>,
    pub digest: String,
    pub(super) texts: CaseSources,
    pub(super) watch: Watch,
    /// The files that an overlay has replaced, as they were.
    originals: Files,
    all_but_units: Files,
}

impl LoadedCase {
    pub fn new(case: Arc<Case>) -> Self {
        let mut all_but_units = case.files.clone();
        for unit in case.all_units() {
            all_but_units.remove(&unit.path);
        }
        Self {
            all_but_units,
            digest: config::case_digest(&case),
            texts: CaseSources::new(&case.files),
            watch: Watch::new(&case),
            originals: Files::new(),
            case,
        }
    }

    /// A case that has no folder. `files` hold its `case.toml` too.
    pub fn from_files(name: &str, files: Files, matrix: &Matrix) -> Result<Self, config::Error> {
        let case = config::load_case(name, files, Path::new(name), matrix)?;
        Ok(Self::new(Arc::new(case)))
    }

    /// The case with `overlay` in place of its files of the same names. The steps of a unit that can see
    /// none of them stay the same, so it is not compiled again.
    pub fn overlaid(mut case: Arc<Case>, overlay: Files) -> Self {
        let mut originals = Files::new();
        for (path, text) in overlay {
            let original = Arc::make_mut(&mut case).files.insert(path.clone(), text);
            originals.extend(original.map(|original| (path, original)));
        }
        Self {
            originals,
            ..Self::new(case)
        }
    }

    /// The compiles and links of one of its cells.
    pub(super) fn plan<'a>(
        &self,
        settings: &Settings<'a>,
        id: &CellId,
        toolchains: &Toolchains,
    ) -> Result<Plan<'a>, Halt> {
        let installations = toolchains
            .iter()
            .map(|(name, toolchain)| (name.clone(), toolchain.installation.clone()))
            .collect();
        case::plan(settings, &self.texts, &id.toolchain, &installations)
            .map_err(|lack| Halt::Unsupported(lack.0))
    }

    /// What the steps of one unit get. Other units are left out unless it may include them, so that an
    /// edit to one does not compile them all again. Any header stays, as the system's may include it.
    pub(super) fn files_for(&self, unit: &UnitPlan) -> Files {
        let mut files = if unit.sees_outside {
            self.case.files.clone()
        } else {
            self.all_but_units.clone()
        };
        for (path, original) in &self.originals {
            if let Some(file) = files.get_mut(path) {
                file.clone_from(original);
            }
        }
        for path in unit.sight.paths() {
            if let Some(file) = self.case.files.get(path) {
                files.insert(path.clone(), file.clone());
            }
        }
        files
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
pub struct CellResult {
    pub cell: Cell,
    pub log: Vec<StepLog>,
}

impl CellResult {
    pub(super) fn halted(id: &CellId, halt: Halt, log: Vec<StepLog>) -> Self {
        let (outcome, reason) = match halt {
            Halt::Unsupported(reason) => (Outcome::Unsupported, reason),
            Halt::Indeterminate(reason) => (Outcome::Indeterminate, reason),
        };
        Self {
            cell: Cell::bare(id.clone(), outcome, Some(reason)),
            log,
        }
    }
}

/// The cell's own toolchain, and then those that single units name. Each comes once.
pub fn toolchain_names<'a>(case: &'a Case, id: &'a CellId) -> Vec<&'a String> {
    let units = case.units_in(&id.variant).iter();
    let of_units = units.filter_map(|unit| unit.toolchain.as_ref());
    [&id.toolchain]
        .into_iter()
        .chain(of_units)
        .unique()
        .collect()
}

/// Another build of linkfarm may read the same evidence differently.
pub(super) static THIS_PROGRAM: LazyLock<Option<String>> = LazyLock::new(|| {
    let file = std::fs::metadata(std::env::current_exe().ok()?).ok()?;
    Some(format!(
        "{} {} {:?}",
        env!("CARGO_PKG_VERSION"),
        file.len(),
        file.modified().ok()?
    ))
});

impl Farm {
    /// Builds a cell, or recalls it, and judges it. Trouble makes it indeterminate.
    pub async fn cell(&self, case: &LoadedCase, id: &CellId) -> CellResult {
        let mut result = match Settings::new(&self.matrix, &case.case, id) {
            Ok(settings) => {
                let observed = Box::pin(self.recall_or_build(case, &settings, id)).await;
                let mut result =
                    observed.unwrap_or_else(|halt| CellResult::halted(id, halt, Vec::new()));
                result.cell.flags_digest = settings.digest(id);
                result
            }
            Err(error) => CellResult::halted(id, Halt::indeterminate(error), Vec::new()),
        };
        let version = self.record(&id.toolchain).version;
        store::verdict::judge(&mut result.cell, &case.case.rules, &version);
        result
    }

    async fn recall_or_build(
        &self,
        case: &LoadedCase,
        settings: &Settings<'_>,
        id: &CellId,
    ) -> Result<CellResult, Halt> {
        let toolchains = self.toolchains_of(&case.case, id).await?;
        if let Some(project) = &case.case.project {
            let toolchain = &toolchains[&id.toolchain];
            return Box::pin(self.project_cell(project, settings, id, toolchain)).await;
        }
        let key = self.key_of_cell(case, settings, id, &toolchains);
        if let Some(result) = key.and_then(|key| self.recall_cell(key))
            && !Box::pin(self.has_gained_gpu(&result.cell, &toolchains[&id.toolchain])).await?
        {
            return Ok(result);
        }

        let plan = case.plan(settings, id, &toolchains)?;
        let mut build = Build::new(self, case, &plan, &toolchains, id);
        let built = if case.case.vary.is_empty() {
            build.cell().await
        } else {
            Box::pin(build.varied_cell(settings)).await
        };
        let result = match built {
            Ok(cell) => CellResult {
                cell,
                log: build.log,
            },
            Err(halt) => return Ok(CellResult::halted(id, halt, build.log)),
        };
        if build.cacheable
            && !result.cell.has_failed_gap()
            && let Some(key) = key
            && let Ok(bytes) = serde_json::to_vec(&result)
        {
            self.engine.cache_put(key, &bytes, build.footprint);
        }
        Ok(result)
    }

    /// For work that builds only a part of a cell.
    pub(super) async fn plan_cell<'a>(
        &'a self,
        case: &'a LoadedCase,
        id: &CellId,
    ) -> Result<(Plan<'a>, Toolchains), Halt> {
        let settings = Settings::new(&self.matrix, &case.case, id).map_err(Halt::indeterminate)?;
        let toolchains = self.toolchains_of(&case.case, id).await?;
        Ok((case.plan(&settings, id, &toolchains)?, toolchains))
    }

    async fn toolchains_of(&self, case: &Case, id: &CellId) -> Result<Toolchains, Halt> {
        let mut toolchains = Toolchains::new();
        for name in toolchain_names(case, id) {
            if self.options.host_only && !self.is_on_host(name) {
                return Err(Halt::Unsupported(format!(
                    "a unit comes from {name}, which takes a Docker engine"
                )));
            }
            let toolchain = self.toolchain(name).await;
            let toolchain =
                toolchain.map_err(|error| Halt::Indeterminate(format!("{name}: {error}")))?;
            toolchains.insert(name.clone(), toolchain);
        }
        Ok(toolchains)
    }

    fn recall_cell(&self, key: Digest) -> Option<CellResult> {
        serde_json::from_slice(&self.recall(key)?).ok()
    }

    /// Names everything that goes into a cell, so that an unchanged one needs no step and no parsing.
    fn key_of_cell(
        &self,
        case: &LoadedCase,
        settings: &Settings,
        id: &CellId,
        toolchains: &Toolchains,
    ) -> Option<Digest> {
        let mut key = Fingerprint::default();
        key.add_all([
            THIS_PROGRAM.as_ref()?,
            &id.to_string(),
            &case.digest,
            &settings.digest(id),
        ]);
        key.add(format!(
            "{:?} {:?} {}",
            self.matrix.limits, settings.variant, self.options.precompile
        ));
        key.add_files(&case.case.files);
        key.add_all(case.case.targets.iter().map(|it| [u8::from(it.needs_gpu)]));
        key.add_all(case.case.watch.iter().map(|pattern| pattern.as_str()));
        for toolchain in toolchains.values() {
            let surroundings = self.engine.surroundings(&toolchain.site).finish();
            key.add(surroundings.as_bytes());
            key.add(format!("{:?}", toolchain.installation));
        }
        Some(key.finish())
    }
}
