//! One cell, from its plan to its findings.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use futures_util::future::join_all;

use super::{Farm, Halt, Session, Toolchain, follow_up, session, target, unit, watch::Watch};
use crate::{
    config,
    diagnose::{
        self,
        scene::{self, Fate, Inputs, Scene, on},
    },
    evidence::{Facts, Failure},
    model::{
        Case, Cell, CellId, Digest, Files, Fingerprint, Outcome, Side, StepLog, SymbolRecord, Target,
        TargetKind,
    },
    plan::{self, Plan, Settings, Texts},
};

/// A case, with what all its cells need to know of its text.
pub struct Prepared {
    pub case: Arc<Case>,
    pub digest: String,
    texts: Texts,
    watch: Watch,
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

type Toolchains = BTreeMap<String, Arc<Toolchain>>;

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
        for name in [&id.toolchain]
            .into_iter()
            .chain(prepared.case.units.iter().filter_map(|unit| unit.toolchain.as_ref()))
        {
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

struct Build<'a> {
    farm: &'a Farm,
    prepared: &'a Prepared,
    plan: &'a Plan<'a>,
    toolchains: &'a Toolchains,
    id: &'a CellId,
    log: Vec<StepLog>,
    steady: bool,
}

impl<'a> Build<'a> {
    fn open(&self, toolchain: &str, subject: &str) -> Session<'a> {
        Session::new(self.farm, &self.toolchains[toolchain], subject)
    }

    fn close(&mut self, session: Session) {
        self.steady &= session.steady;
        self.log.extend(session.log);
    }

    async fn all(&mut self) -> Result<Cell, Halt> {
        let mut files = self.prepared.case.files.clone();
        let units = self.units(&mut files).await?;
        let mut links = Vec::new();
        let mut failed = units.iter().find_map(|unit| Some((unit.name.clone(), unit.failure.clone()?)));
        if failed.is_none() {
            failed = self.targets(&units, &mut links, &mut files).await?;
        }
        let is_own = |facts: &Facts, raw: &str| self.prepared.watch.is_own(raw, facts.declared(raw));
        let findings = diagnose::findings(&Scene {
            units: &units,
            links: &links,
            is_own: &is_own,
            is_supplied: &|_| false,
        });
        let (failed_at, failure) = failed.unzip();
        let (outcome, reason) =
            failure.map_or((Outcome::Ok, None), |failure| (failure.outcome, Some(failure.reason)));
        Ok(Cell {
            failed_at,
            symbols: self.records(&units, &links),
            findings,
            ..Cell::bare(self.id.clone(), outcome, reason)
        })
    }

    /// Compiles every unit, also after one has failed, and adds the objects to `files`.
    async fn units(&mut self, files: &mut Files) -> Result<Vec<scene::Unit>, Halt> {
        let (plans, sources, watch) = (&self.plan.units, &self.prepared.case.files, &self.prepared.watch);
        let mut sessions: Vec<_> = plans.iter().map(|plan| self.open(&plan.toolchain, &plan.name)).collect();
        let examined = async {
            let compiles =
                sessions.iter_mut().zip(plans).map(|(session, plan)| unit::examine(session, plan, sources));
            let mut examined = join_all(compiles).await.into_iter().collect::<Result<Vec<_>, _>>()?;
            let modules = examined.iter().flat_map(|unit| &unit.sides).map(|(_, evidence)| &evidence.module);
            let needed: Vec<String> =
                modules.flat_map(|module| module.needed()).map(|(raw, _)| raw.clone()).collect();
            let needed: Vec<&str> = needed.iter().map(String::as_str).collect();
            for ((session, plan), unit) in sessions.iter_mut().zip(plans).zip(&mut examined) {
                let locate = |unit: &mut unit::Examined| {
                    unit.sides
                        .iter_mut()
                        .for_each(|(_, evidence)| watch.locate(&mut evidence.outline, &plan.sight));
                };
                locate(unit);
                let asked = session.log.len();
                let wanted = |raw: &str, declared: &_| watch.is_wanted(raw, declared);
                follow_up::ask(session, plan, sources, unit, &wanted, &watch.variables(&plan.sight, &needed))
                    .await?;
                if session.log.len() > asked {
                    locate(unit);
                }
            }
            Ok(examined)
        };
        let examined: Result<Vec<_>, Halt> = examined.await;
        sessions.into_iter().for_each(|session| self.close(session));
        let finish = |(unit, plan): (unit::Examined, &plan::UnitPlan)| {
            files.extend(unit.object.clone().map(|object| (plan.compile.object.clone(), object)));
            unit.into_scene(plan)
        };
        Ok(examined?.into_iter().zip(plans).map(finish).collect())
    }

    /// Builds the targets, then runs the programs, up to the first that fails.
    async fn targets(
        &mut self,
        units: &[scene::Unit],
        links: &mut Vec<scene::Link>,
        files: &mut Files,
    ) -> Result<Option<(String, Failure)>, Halt> {
        let sources = &self.prepared.case.files;
        for plan in &self.plan.targets {
            let mut session = self.open(&self.id.toolchain, &plan.target.name);
            let inputs = self.inputs(plan.target, links);
            let link =
                target::build(&mut session, plan, inputs, target::Progress { units, links, files, sources })
                    .await;
            self.close(session);
            links.push(link?);
            if let Some(Fate::Failed(failure)) = links.last().map(|link| &link.fate) {
                return Ok(Some((plan.target.name.clone(), failure.clone())));
            }
        }
        files.retain(|name, _| sources.contains_key(name) || self.prepared.case.target(name).is_some());
        for (plan, link) in self.plan.targets.iter().zip(links) {
            if plan.target.kind == TargetKind::Executable && plan.target.run {
                let (mut session, command) =
                    (self.open(&self.id.toolchain, &plan.target.name), plan.link.run());
                let result = session.run(&command, files).await;
                self.close(session);
                if let Some(failure) = session::failure(&command, &*result?)? {
                    if failure.outcome == Outcome::LoadError {
                        link.fate = Fate::Failed(failure.clone());
                    }
                    return Ok(Some((plan.target.name.clone(), failure)));
                }
            }
        }
        Ok(None)
    }

    fn inputs(&self, target: &Target, earlier: &[scene::Link]) -> Inputs {
        let mut inputs = Inputs::default();
        let named = target
            .inputs
            .iter()
            .map(|name| (name, false))
            .chain(target.libraries.iter().map(|name| (name, true)));
        for (name, is_library) in named {
            let link = earlier.iter().position(|link| link.name.as_ref() == Some(name));
            let kind = self.prepared.case.target(name).map(|target| target.kind);
            let mut units: Vec<usize> =
                self.plan.units.iter().position(|unit| unit.name == *name).into_iter().collect();
            if let Some(link) = link {
                let inner = &earlier[link].inputs;
                inputs.libraries.extend(&inner.libraries);
                match kind {
                    Some(TargetKind::Shared) => inputs.libraries.push(link),
                    _ => units.extend(inner.units.iter().chain(&inner.on_demand)),
                }
            }
            let is_whole = self
                .plan
                .targets
                .iter()
                .any(|plan| plan.target.name == target.name && plan.link.takes_whole_archives());
            let on_demand = is_library || (kind == Some(TargetKind::Archive) && !is_whole);
            if on_demand { &mut inputs.on_demand } else { &mut inputs.units }.extend(units);
        }
        inputs.libraries.sort_unstable();
        inputs.libraries.dedup();
        inputs
    }

    fn records(&self, units: &[scene::Unit], links: &[scene::Link]) -> Vec<SymbolRecord> {
        let of_units = units.iter().flat_map(|unit| &unit.facts).map(|facts| (facts, true));
        // Elsewhere a target's call sites would only repeat those of its units.
        let of_links = links.iter().flat_map(|link| {
            let waited = |side: Side| {
                let members = link.inputs.units.iter().chain(&link.inputs.on_demand);
                members.filter_map(|unit| on(&units[*unit].facts, side)).any(|facts| facts.evidence.deferred)
            };
            link.facts.iter().map(move |facts| (facts, waited(facts.side) && !facts.evidence.deferred))
        });
        let records = |(facts, with_sites): (&Facts, bool)| {
            let watched = facts.names().filter(|raw| self.prepared.watch.has(raw, facts.kind(raw)));
            watched.filter_map(|raw| facts.record(raw, with_sites)).collect::<Vec<_>>()
        };
        of_units.chain(of_links).flat_map(records).collect()
    }
}
