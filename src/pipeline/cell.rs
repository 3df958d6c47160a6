//! One cell: recalled if nothing that goes into it has changed, else built, and then judged.

use std::sync::{Arc, LazyLock};

use super::{
    Farm, Halt,
    build::{Build, Toolchains},
    watch::Watch,
};
use crate::{
    input::{
        case,
        case::{CaseSources, Settings},
        config,
    },
    model::{Case, Cell, CellId, Digest, Fingerprint, Outcome, StepLog},
    store,
};

/// A case, with what all its cells need to know of its text.
pub struct LoadedCase {
    pub case: Arc<Case>,
    pub digest: String,
    texts: CaseSources,
    pub(super) watch: Watch,
}

impl LoadedCase {
    pub fn new(case: Arc<Case>) -> Self {
        Self {
            digest: config::case_digest(&case),
            texts: CaseSources::new(&case.files),
            watch: Watch::new(&case),
            case,
        }
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
pub struct CellResult {
    pub cell: Cell,
    pub log: Vec<StepLog>,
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
    pub async fn cell(&self, prepared: &LoadedCase, id: &CellId) -> CellResult {
        let mut log = Vec::new();
        let settings = Settings::new(&self.matrix, &prepared.case, id);
        let observed = match &settings {
            Ok(settings) => Box::pin(self.observe(prepared, settings, id, &mut log)).await,
            Err(reason) => Err(Halt::Indeterminate(reason.to_string())),
        };
        let mut cell = observed.unwrap_or_else(|halt| match halt {
            Halt::Unsupported(reason) => Cell::bare(id.clone(), Outcome::Unsupported, Some(reason)),
            Halt::Indeterminate(reason) => {
                Cell::bare(id.clone(), Outcome::Indeterminate, Some(reason))
            }
        });
        cell.flags_digest = settings
            .map(|settings| settings.digest(id))
            .unwrap_or_default();
        store::verdict::judge(
            &mut cell,
            &prepared.case.rules,
            &self.record(&id.toolchain).version,
        );
        CellResult { cell, log }
    }

    async fn observe(
        &self,
        prepared: &LoadedCase,
        settings: &Settings<'_>,
        id: &CellId,
        log: &mut Vec<StepLog>,
    ) -> Result<Cell, Halt> {
        let mut toolchains = Toolchains::new();
        for name in [&id.toolchain]
            .into_iter()
            .chain(prepared.case.unit_toolchains())
        {
            if self.options.host_only && !self.is_on_host(name) {
                return Err(Halt::Unsupported(format!(
                    "a unit comes from {name}, which takes a Docker engine"
                )));
            }
            let toolchain = self
                .toolchain(name)
                .await
                .map_err(|error| Halt::Indeterminate(format!("{name}: {error}")))?;
            toolchains.insert(name.clone(), toolchain);
        }
        let key = self.memo_key(prepared, settings, id, &toolchains);
        let recalled = key
            .filter(|_| !self.options.fresh)
            .and_then(|key| self.engine.cache_get(key));
        if let Some(built) =
            recalled.and_then(|bytes| serde_json::from_slice::<CellResult>(&bytes).ok())
        {
            *log = built.log;
            return Ok(built.cell);
        }

        let compilers = toolchains
            .iter()
            .map(|(name, toolchain)| (name.clone(), toolchain.installation.clone()))
            .collect();
        let plan = case::plan(settings, &prepared.texts, &id.toolchain, &compilers)
            .map_err(|lack| Halt::Unsupported(lack.0))?;
        let mut build = Build {
            farm: self,
            prepared,
            plan: &plan,
            toolchains: &toolchains,
            id,
            log: Vec::new(),
            cacheable: true,
        };
        let cell = build.all().await;
        *log = build.log;
        let built = CellResult {
            cell: cell?,
            log: std::mem::take(log),
        };
        if let Some((key, bytes)) = key
            .filter(|_| build.cacheable)
            .zip(serde_json::to_vec(&built).ok())
        {
            self.engine.cache_put(key, &bytes);
        }
        *log = built.log;
        Ok(built.cell)
    }

    /// Names everything that goes into a cell, so that an unchanged one needs no step and no parsing.
    fn memo_key(
        &self,
        prepared: &LoadedCase,
        settings: &Settings,
        id: &CellId,
        toolchains: &Toolchains,
    ) -> Option<Digest> {
        let described = toolchains
            .values()
            .map(|toolchain| format!("{} {:?}", toolchain.record.identity, toolchain.installation));
        let key = Fingerprint::default()
            .add_all([
                THIS_PROGRAM.as_ref()?,
                &id.to_string(),
                &prepared.digest,
                &settings.digest(id),
            ])
            .add(format!(
                "{:?} {:?} {}",
                self.matrix.limits, settings.variant, self.options.precompile
            ))
            .add_files(&prepared.case.files)
            .add_all(prepared.case.watch.iter().map(|pattern| pattern.as_str()))
            .add_all(described)
            .finish();
        Some(key)
    }
}
