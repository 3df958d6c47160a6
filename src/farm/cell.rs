//! One cell: recalled if nothing that goes into it has changed, else built, and then judged.

use std::sync::{Arc, LazyLock};

use super::{
    Farm, Halt,
    build::{Build, Toolchains},
    watch::Watch,
};
use crate::{
    config, diagnose,
    model::{Case, Cell, CellId, Digest, Fingerprint, Outcome, StepLog},
    plan::{self, Settings, Texts},
};

/// A case, with what all its cells need to know of its text.
pub struct Prepared {
    pub case: Arc<Case>,
    pub digest: String,
    texts: Texts,
    pub(super) watch: Watch,
}

impl Prepared {
    pub fn new(case: Arc<Case>) -> Self {
        Self {
            digest: config::case_digest(&case),
            texts: Texts::new(&case.files),
            watch: Watch::new(&case),
            case,
        }
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Built {
    pub cell: Cell,
    pub log: Vec<StepLog>,
}

/// Another build of linkfarm may read the same evidence differently.
pub(super) static THIS_PROGRAM: LazyLock<Option<String>> = LazyLock::new(|| {
    let file = std::fs::metadata(std::env::current_exe().ok()?).ok()?;
    Some(format!("{} {} {:?}", env!("CARGO_PKG_VERSION"), file.len(), file.modified().ok()?))
});

impl Farm {
    /// Builds a cell, or recalls it, and judges it. Trouble makes it indeterminate.
    pub async fn cell(&self, prepared: &Prepared, id: &CellId) -> Built {
        let mut log = Vec::new();
        let settings = Settings::new(&self.matrix, &prepared.case, id);
        let observed = match &settings {
            Ok(settings) => Box::pin(self.observe(prepared, settings, id, &mut log)).await,
            Err(reason) => Err(Halt::Untold(reason.clone())),
        };
        let mut cell = observed.unwrap_or_else(|halt| match halt {
            Halt::Unsupported(reason) => Cell::bare(id.clone(), Outcome::Unsupported, Some(reason)),
            Halt::Untold(reason) => Cell::bare(id.clone(), Outcome::Indeterminate, Some(reason)),
        });
        cell.flags_digest = settings.map(|settings| settings.digest(id)).unwrap_or_default();
        diagnose::verdict::judge(&mut cell, &prepared.case.rules, &self.record(&id.toolchain).version);
        Built { cell, log }
    }

    async fn observe(
        &self,
        prepared: &Prepared,
        settings: &Settings<'_>,
        id: &CellId,
        log: &mut Vec<StepLog>,
    ) -> Result<Cell, Halt> {
        let mut toolchains = Toolchains::new();
        for name in [&id.toolchain].into_iter().chain(prepared.case.unit_toolchains()) {
            if self.options.host_only && !self.is_on_host(name) {
                return Err(Halt::Unsupported(format!(
                    "a unit comes from {name}, which takes a Docker engine"
                )));
            }
            let toolchain =
                self.toolchain(name).await.map_err(|error| Halt::Untold(format!("{name}: {error}")))?;
            toolchains.insert(name.clone(), toolchain);
        }
        let key = self.memo_key(prepared, settings, id, &toolchains);
        let recalled = key.filter(|_| !self.options.fresh).and_then(|key| self.engine.recall(key));
        if let Some(built) = recalled.and_then(|bytes| serde_json::from_slice::<Built>(&bytes).ok()) {
            *log = built.log;
            return Ok(built.cell);
        }

        let compilers =
            toolchains.iter().map(|(name, toolchain)| (name.clone(), toolchain.compiler.clone())).collect();
        let plan = plan::plan(settings, &prepared.texts, &id.toolchain, &compilers)
            .map_err(|lack| Halt::Unsupported(lack.0))?;
        let mut build = Build {
            farm: self,
            prepared,
            plan: &plan,
            toolchains: &toolchains,
            id,
            log: Vec::new(),
            steady: true,
        };
        let cell = build.all().await;
        *log = build.log;
        let built = Built { cell: cell?, log: std::mem::take(log) };
        if let Some((key, bytes)) = key.filter(|_| build.steady).zip(serde_json::to_vec(&built).ok()) {
            self.engine.remember(key, &bytes);
        }
        *log = built.log;
        Ok(built.cell)
    }

    /// Names everything that goes into a cell, so that an unchanged one needs no step and no parsing.
    fn memo_key(
        &self,
        prepared: &Prepared,
        settings: &Settings,
        id: &CellId,
        toolchains: &Toolchains,
    ) -> Option<Digest> {
        let described = toolchains
            .values()
            .map(|toolchain| format!("{} {:?}", toolchain.record.identity, toolchain.compiler));
        let key = Fingerprint::default()
            .add_all([THIS_PROGRAM.as_ref()?, &id.to_string(), &prepared.digest, &settings.digest(id)])
            .add(format!("{:?} {:?} {}", self.matrix.limits, settings.variant, self.options.precompile))
            .add_files(&prepared.case.files)
            .add_all(prepared.case.watch.iter().map(|pattern| pattern.as_str()))
            .add_all(described)
            .finish();
        Some(key)
    }
}
