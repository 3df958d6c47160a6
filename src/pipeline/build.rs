//! A case as a front end: it compiles every unit of one cell, links its targets and runs its programs.

mod varied;

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::join_all;

use super::{
    Farm, Halt, LoadedCase, Session, Toolchain, callers,
    conductor::{self, FrontEnd, Judged},
    copies, follow_up, gpu, plugins,
    program::{self, Ending},
    target::Targets,
    unit::{self, CompiledUnit},
    watch::Needed,
};
use crate::{
    binary::{self, names},
    facts::{Failure, LinkResult, Observation, ObservedUnit},
    input::case::{Plan, TargetPlan, UnitPlan},
    model::{
        Cell, CellId, Digest, Files, Footprint, Gap, Outcome, Pattern, Program, StepLog,
        SymbolKind, SymbolRecord, TargetKind, Unit,
    },
    rules::Sources,
    toolchain::{cuda, hip_runtime},
};

pub(super) type Toolchains = BTreeMap<String, Arc<Toolchain>>;

pub(super) struct Build<'a> {
    pub farm: &'a Farm,
    pub case: &'a LoadedCase,
    pub plan: &'a Plan<'a>,
    pub toolchains: &'a Toolchains,
    pub id: &'a CellId,
    pub log: Vec<StepLog>,
    pub cacheable: bool,
    /// Under which the cache has its steps.
    pub keys: Vec<Digest>,
    pub footprint: Footprint,
    /// The first unit or target that failed.
    pub failed: Option<(String, Failure)>,
}

impl<'a> Build<'a> {
    pub fn new(
        farm: &'a Farm,
        case: &'a LoadedCase,
        plan: &'a Plan<'a>,
        toolchains: &'a Toolchains,
        id: &'a CellId,
    ) -> Self {
        Self {
            farm,
            case,
            plan,
            toolchains,
            id,
            log: Vec::new(),
            cacheable: true,
            keys: Vec::new(),
            footprint: Footprint::default(),
            failed: None,
        }
    }
}

impl Sources for Build<'_> {
    fn must_inline(&self) -> &[Pattern] {
        &self.case.case.must_inline
    }

    fn may_be_namespace(&self, word: &str) -> bool {
        self.case.watch.may_be_namespace(word)
    }
}

impl FrontEnd for Build<'_> {
    type Error = Halt;

    async fn observe(&mut self) -> Result<Observation, Halt> {
        let mut files = self.case.case.files.clone();
        let units = self.compile_units(&mut files).await?;
        let program = Program {
            units: units
                .iter()
                .map(|unit| Unit {
                    name: unit.name.clone(),
                })
                .collect(),
            links: Vec::new(),
        };
        let mut observed = Observation {
            program: Arc::new(program),
            units,
            ..Observation::default()
        };

        self.failed = observed
            .units
            .iter()
            .find_map(|unit| Some((unit.name.clone(), unit.failure.clone()?)));
        if self.failed.is_none() {
            self.link_targets(&mut observed, &mut files).await?;
            plugins::add_to(&mut observed, self.plan, &self.case.case.files);
        }
        let watch = &self.case.watch;
        callers::add_to(&mut self.log, watch, self.plan, &observed, &files);
        if self.failed.is_none() {
            self.compare_copies(&mut observed, &files).await?;
            self.run_programs(&mut observed, files).await?;
        }
        Ok(observed)
    }
}

impl<'a> Build<'a> {
    pub async fn cell(&mut self) -> Result<Cell, Halt> {
        Ok(self.observed_cell().await?.0)
    }

    async fn observed_cell(&mut self) -> Result<(Cell, Observation), Halt> {
        let Judged {
            observed,
            findings,
            gaps,
        } = conductor::judge(self).await?;
        let mut cell = Cell::bare(self.id.clone(), Outcome::Ok, None);
        if let Some((place, failure)) = self.failed.take() {
            cell.outcome = failure.outcome;
            cell.reason = Some(failure.reason);
            cell.failed_at = Some(place);
        }
        cell.symbols = self.records(&observed);
        cell.findings = findings;
        cell.gaps = gaps;
        self.cacheable &= !cell.has_failed_gap();
        // What made a step fail may have passed by the next run.
        if observed.gaps().any(|gap| gap.failed) {
            self.farm.engine.forget(&self.keys);
        }
        Ok((cell, observed))
    }

    fn open(&self, toolchain: &str, subject: &str) -> Session<'a> {
        Session::new(self.farm, &self.toolchains[toolchain], subject)
    }

    fn close(&mut self, session: Session) {
        self.cacheable &= session.cacheable;
        self.keys.extend(session.keys);
        self.footprint.add(&session.footprint);
        self.log.extend(session.log);
    }

    /// Compiles every unit, also after one has failed, and adds the objects to `files`.
    async fn compile_units(&mut self, files: &mut Files) -> Result<Vec<ObservedUnit>, Halt> {
        let plans = &self.plan.units;
        let mut sessions: Vec<_> = plans
            .iter()
            .map(|plan| self.open(&plan.toolchain, &plan.name))
            .collect();
        let compiled = self.compile_in(&mut sessions).await;
        for session in sessions {
            self.close(session);
        }

        let mut units = Vec::new();
        for (unit, plan) in compiled?.into_iter().zip(plans) {
            if let Some(object) = &unit.object {
                files.insert(plan.compile.object.clone(), object.clone());
            }
            units.push(unit.into_observed(plan));
        }
        Ok(units)
    }

    async fn compile_in(&self, sessions: &mut [Session<'a>]) -> Result<Vec<CompiledUnit>, Halt> {
        let plans = &self.plan.units;
        let sources: Vec<_> = plans.iter().map(|it| self.case.files_for(it)).collect();
        let compiles = itertools::izip!(sessions.iter_mut(), plans, &sources)
            .map(|(session, plan, sources)| unit::examine(session, plan, sources));
        let mut units: Vec<CompiledUnit> = join_all(compiles)
            .await
            .into_iter()
            .collect::<Result<_, _>>()?;

        let needed = needed_names(&units);
        for ((session, plan), unit) in sessions.iter_mut().zip(plans).zip(&mut units) {
            self.complete(session, plan, unit, &needed).await?;
        }
        Ok(units)
    }

    /// Asks the compiler what its compile left open about the case's own symbols.
    async fn complete(
        &self,
        session: &mut Session<'a>,
        plan: &UnitPlan,
        unit: &mut CompiledUnit,
        needed: &Needed,
    ) -> Result<(), Halt> {
        let watch = &self.case.watch;
        self.locate(plan, unit);
        let steps_before = session.log.len();
        let is_wanted = |raw: &str, declared: &_| watch.is_wanted(raw, declared);
        let variables = watch.variables(&plan.sight, needed);
        follow_up::ask(
            session,
            plan,
            &self.case.files_for(plan),
            unit,
            &is_wanted,
            &variables,
        )
        .await?;
        if session.log.len() > steps_before {
            self.locate(plan, unit);
        }
        Ok(())
    }

    fn locate(&self, plan: &UnitPlan, unit: &mut CompiledUnit) {
        for (_, evidence) in &mut unit.sides {
            self.case.watch.locate(&mut evidence.outline, &plan.sight);
        }
    }

    /// Builds the targets up to the first that fails.
    async fn link_targets(
        &mut self,
        observed: &mut Observation,
        files: &mut Files,
    ) -> Result<(), Halt> {
        let calls_gpu_runtime = calls_gpu_runtime(&observed.units);
        let mut targets = Targets::new(self.plan, &self.case.case.files, observed, files);
        for plan in &self.plan.targets {
            let mut session = self.open(&self.id.toolchain, &plan.target.name);
            let plan = &plan.with_runtime(calls_gpu_runtime);
            let failure = targets.build(&mut session, plan).await;
            self.close(session);
            if let Some(mut failure) = failure? {
                // A linker that cannot read it may only call its symbols undefined.
                if let Some(foreign_code) = &plan.foreign_code {
                    failure.reason += &format!(" ({foreign_code})");
                }
                self.failed = Some((plan.target.name.clone(), failure));
                break;
            }
        }
        Ok(())
    }

    /// Reads the copies of the units that may disagree. `files` hold their real objects.
    async fn compare_copies(
        &mut self,
        observed: &mut Observation,
        files: &Files,
    ) -> Result<(), Halt> {
        let (plans, sources) = (&self.plan.units, &self.case.case.files);
        let choice = copies::choose_in_case(plans, sources, &observed.units, &observed.program);
        for &id in &choice.units {
            let UnitPlan {
                name,
                toolchain,
                compile,
                ..
            } = &plans[id];
            let mut session = self.open(toolchain, name);
            let sources = &self.case.files_for(&plans[id]);
            let read = copies::read(&mut session, compile, sources, &copies::name_in_case).await;
            self.close(session);
            let mut read = read?;
            if let (Ok(copies), Some(object)) = (&mut read, files.get(&compile.object)) {
                copies.instructions = binary::copies::instructions(object.bytes());
            }
            copies::attach(&mut observed.units[id], id, &choice, read.map(Arc::new));
        }
        Ok(())
    }

    /// Runs the programs up to the first that fails.
    async fn run_programs(
        &mut self,
        observed: &mut Observation,
        mut files: Files,
    ) -> Result<(), Halt> {
        let case = &self.case.case;
        files.retain(|name, _| case.files.contains_key(name) || case.target(name).is_some());
        for (plan, link) in self.plan.targets.iter().zip(&mut observed.links) {
            match self.run_program(plan, &files).await? {
                None => {}
                Some(Ending::Passed) => observed.has_worked = true,
                Some(Ending::NotRun(gap)) => link.gaps.push(gap),
                Some(Ending::Failed(failure)) => {
                    observed.has_worked = false;
                    if failure.outcome == Outcome::LoadError {
                        link.result = LinkResult::Failed(failure.clone());
                    }
                    self.failed = Some((plan.target.name.clone(), failure));
                    break;
                }
            }
        }
        Ok(())
    }

    /// `None` for a target that is not meant to be run.
    async fn run_program(
        &mut self,
        plan: &TargetPlan<'_>,
        files: &Files,
    ) -> Result<Option<Ending>, Halt> {
        let target = plan.target;
        if target.kind != TargetKind::Executable || !(target.run || target.needs_gpu) {
            return Ok(None);
        }
        let mut session = self.open(&self.id.toolchain, &target.name);
        let ending = match &plan.gpu_trial {
            Some(trial) => {
                let mut builder = self.open(&trial.toolchain, &target.name);
                Box::pin(gpu::run(&mut session, &mut builder, plan, trial, files)).await
            }
            None if plan.runs => {
                program::run(&mut session, &plan.link.run(), &target.name, files).await
            }
            None => {
                let why = "it is built from sources for a GPU, and holds no device code to run";
                Ok(Ending::NotRun(Gap::not_tried(Gap::RUN, &target.name, why)))
            }
        };
        self.close(session);
        ending.map(Some)
    }

    fn records(&self, observed: &Observation) -> Vec<SymbolRecord> {
        let mut records = Vec::new();
        for facts in observed.units.iter().flat_map(|unit| &unit.facts) {
            records.extend(self.case.watch.records(facts, true));
        }
        for (id, link) in observed.links.iter().enumerate() {
            for facts in &link.facts {
                // Unless the link inlined, a target's call sites would only repeat those of its units.
                let mut inputs = observed.program.links[id]
                    .units()
                    .filter_map(|unit| observed.units[unit].on(facts.side));
                let has_inlined =
                    !facts.evidence.deferred && inputs.any(|input| input.evidence.deferred);
                records.extend(self.case.watch.records(facts, has_inlined));
            }
        }
        records
    }
}

fn calls_gpu_runtime(units: &[ObservedUnit]) -> bool {
    let mut modules = units
        .iter()
        .flat_map(|unit| &unit.facts)
        .map(|facts| &facts.evidence.module);
    modules.any(|module| {
        let mut needed = module.needed();
        module.is_unreadable()
            || needed.any(|(raw, _)| hip_runtime::may_define(raw) || cuda::runtime_may_define(raw))
    })
}

fn needed_names(units: &[CompiledUnit]) -> Needed {
    let sides = || units.iter().flat_map(|unit| &unit.sides);
    let is_defined = |raw: &str| {
        let mut declared = sides().filter_map(|(_, evidence)| evidence.outline.symbols.get(raw));
        declared.any(|declared| declared.definition.is_defined())
    };
    let mut needed = Needed::default();
    for (_, evidence) in sides() {
        for (raw, _) in evidence.module.needed() {
            needed.all.push(raw.clone());
            let declared = evidence.outline.symbols.get(raw);
            if declared.is_some_and(|it| it.kind == SymbolKind::Variable) && !is_defined(raw) {
                needed.undefined_variables.push(names::source_name(raw));
            }
        }
    }
    needed
}
