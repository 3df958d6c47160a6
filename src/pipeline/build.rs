//! Carries out one cell's plan: units, targets and programs, and then the findings and records.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::join_all;

use super::{Farm, Halt, LoadedCase, Session, Toolchain, follow_up, session, target, unit};
use crate::{
    facts::{Failure, ObservedUnit, UnitFacts},
    input::{case, case::Plan},
    model::{
        Cell, CellId, Files, Finding, FindingKind, Outcome, Side, StepLog, SymbolRecord, Target,
        TargetKind,
    },
    rules,
    rules::{
        scene,
        scene::{Inputs, LinkResult, Scene, on},
    },
};

pub(super) type Toolchains = BTreeMap<String, Arc<Toolchain>>;

pub(super) struct Build<'a> {
    pub farm: &'a Farm,
    pub prepared: &'a LoadedCase,
    pub plan: &'a Plan<'a>,
    pub toolchains: &'a Toolchains,
    pub id: &'a CellId,
    pub log: Vec<StepLog>,
    pub cacheable: bool,
}

impl<'a> Build<'a> {
    fn open(&self, toolchain: &str, subject: &str) -> Session<'a> {
        Session::new(self.farm, &self.toolchains[toolchain], subject)
    }

    fn close(&mut self, session: Session) {
        self.cacheable &= session.cacheable;
        self.log.extend(session.log);
    }

    pub async fn all(&mut self) -> Result<Cell, Halt> {
        let mut files = self.prepared.case.files.clone();
        let units = self.units(&mut files).await?;
        let mut links = Vec::new();
        let mut failed = units
            .iter()
            .find_map(|unit| Some((unit.name.clone(), unit.failure.clone()?)));
        if failed.is_none() {
            failed = self.targets(&units, &mut links, &mut files).await?;
        }
        let findings = self.findings(&units, &links).await?;
        let (failed_at, failure) = failed.unzip();
        let (outcome, reason) = failure.map_or((Outcome::Ok, None), |failure| {
            (failure.outcome, Some(failure.reason))
        });
        Ok(Cell {
            failed_at,
            symbols: self.records(&units, &links),
            findings,
            ..Cell::bare(self.id.clone(), outcome, reason)
        })
    }

    async fn findings(
        &mut self,
        units: &[ObservedUnit],
        links: &[scene::Link],
    ) -> Result<Vec<Finding>, Halt> {
        let watch = &self.prepared.watch;
        let all = rules::findings(&Scene {
            units,
            links,
            is_own: &|facts, raw| watch.is_own(raw, facts.declared(raw)),
            is_supplied: &|_| false,
            is_namespace: &|word| watch.is_namespace(word),
        });
        let mut findings = Vec::new();
        for finding in all {
            let is_in_doubt = finding.kind == FindingKind::InlineWithoutDefinition
                && finding.latent
                && finding.side == Side::Host;
            if !(is_in_doubt && self.system_defines(&finding).await?) {
                findings.push(finding);
            }
        }
        Ok(findings)
    }

    /// Whether a library from outside the case would serve the calls, had they not been inlined.
    async fn system_defines(&mut self, finding: &Finding) -> Result<bool, Halt> {
        let home = self
            .plan
            .targets
            .iter()
            .find(|plan| finding.target.as_ref() == Some(&plan.target.name));
        let Some((command, files)) = home.and_then(|plan| plan.link.needing(&finding.symbol))
        else {
            return Ok(false);
        };
        let mut session = self.open(&self.id.toolchain, "");
        let result = session.run_unlogged(&command, &files).await;
        self.close(session);
        Ok(session::failure(&command, &*result?)?.is_none())
    }

    /// Compiles every unit, also after one has failed, and adds the objects to `files`.
    async fn units(&mut self, files: &mut Files) -> Result<Vec<ObservedUnit>, Halt> {
        let (plans, sources, watch) = (
            &self.plan.units,
            &self.prepared.case.files,
            &self.prepared.watch,
        );
        let mut sessions: Vec<_> = plans
            .iter()
            .map(|plan| self.open(&plan.toolchain, &plan.name))
            .collect();
        let examined = async {
            let compiles = sessions
                .iter_mut()
                .zip(plans)
                .map(|(session, plan)| unit::examine(session, plan, sources));
            let mut examined = join_all(compiles)
                .await
                .into_iter()
                .collect::<Result<Vec<_>, _>>()?;
            let modules = examined
                .iter()
                .flat_map(|unit| &unit.sides)
                .map(|(_, evidence)| &evidence.module);
            let needed: Vec<String> = modules
                .flat_map(|module| module.needed())
                .map(|(raw, _)| raw.clone())
                .collect();
            let needed: Vec<&str> = needed.iter().map(String::as_str).collect();
            for ((session, plan), unit) in sessions.iter_mut().zip(plans).zip(&mut examined) {
                let locate = |unit: &mut unit::CompiledUnit| {
                    unit.sides
                        .iter_mut()
                        .for_each(|(_, evidence)| watch.locate(&mut evidence.outline, &plan.sight));
                };
                locate(unit);
                let asked = session.log.len();
                let wanted = |raw: &str, declared: &_| watch.is_wanted(raw, declared);
                follow_up::ask(
                    session,
                    plan,
                    sources,
                    unit,
                    &wanted,
                    &watch.variables(&plan.sight, &needed),
                )
                .await?;
                if session.log.len() > asked {
                    locate(unit);
                }
            }
            Ok(examined)
        };
        let examined: Result<Vec<_>, Halt> = examined.await;
        sessions.into_iter().for_each(|session| self.close(session));
        let finish = |(unit, plan): (unit::CompiledUnit, &case::UnitPlan)| {
            files.extend(
                unit.object
                    .clone()
                    .map(|object| (plan.compile.object.clone(), object)),
            );
            unit.into_observed(plan)
        };
        Ok(examined?.into_iter().zip(plans).map(finish).collect())
    }

    /// Builds the targets, then runs the programs, up to the first that fails.
    async fn targets(
        &mut self,
        units: &[ObservedUnit],
        links: &mut Vec<scene::Link>,
        files: &mut Files,
    ) -> Result<Option<(String, Failure)>, Halt> {
        let sources = &self.prepared.case.files;
        for plan in &self.plan.targets {
            let mut session = self.open(&self.id.toolchain, &plan.target.name);
            let inputs = self.inputs(plan.target, links);
            let link = target::build(
                &mut session,
                plan,
                inputs,
                target::Progress {
                    units,
                    links,
                    files,
                    sources,
                },
            )
            .await;
            self.close(session);
            links.push(link?);
            if let Some(LinkResult::Failed(failure)) = links.last().map(|link| &link.fate) {
                return Ok(Some((plan.target.name.clone(), failure.clone())));
            }
        }
        files.retain(|name, _| {
            sources.contains_key(name) || self.prepared.case.target(name).is_some()
        });
        for (plan, link) in self.plan.targets.iter().zip(links) {
            if plan.target.kind == TargetKind::Executable && plan.target.run {
                let (mut session, command) = (
                    self.open(&self.id.toolchain, &plan.target.name),
                    plan.link.run(),
                );
                let result = session.run(&command, files).await;
                self.close(session);
                if let Some(failure) = session::failure(&command, &*result?)? {
                    if failure.outcome == Outcome::LoadError {
                        link.fate = LinkResult::Failed(failure.clone());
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
            let link = earlier
                .iter()
                .position(|link| link.name.as_ref() == Some(name));
            let kind = self.prepared.case.target(name).map(|target| target.kind);
            let mut units: Vec<usize> = self
                .plan
                .units
                .iter()
                .position(|unit| unit.name == *name)
                .into_iter()
                .collect();
            if let Some(link) = link {
                let inner = &earlier[link].inputs;
                inputs.libraries.extend(&inner.libraries);
                match kind {
                    Some(TargetKind::Shared) => inputs.libraries.push(link),
                    _ => units.extend(inner.units.iter().chain(&inner.on_demand)),
                }
            }
            let is_whole =
                self.plan.targets.iter().any(|plan| {
                    plan.target.name == target.name && plan.link.takes_whole_archives()
                });
            let on_demand = is_library || (kind == Some(TargetKind::Archive) && !is_whole);
            if on_demand {
                &mut inputs.on_demand
            } else {
                &mut inputs.units
            }
            .extend(units);
        }
        inputs.libraries.sort_unstable();
        inputs.libraries.dedup();
        inputs
    }

    fn records(&self, units: &[ObservedUnit], links: &[scene::Link]) -> Vec<SymbolRecord> {
        let of_units = units
            .iter()
            .flat_map(|unit| &unit.facts)
            .map(|facts| (facts, true));
        // Elsewhere a target's call sites would only repeat those of its units.
        let of_links = links.iter().flat_map(|link| {
            let waited = |side: Side| {
                let members = link.inputs.units.iter().chain(&link.inputs.on_demand);
                members
                    .filter_map(|unit| on(&units[*unit].facts, side))
                    .any(|facts| facts.evidence.deferred)
            };
            link.facts
                .iter()
                .map(move |facts| (facts, waited(facts.side) && !facts.evidence.deferred))
        });
        let records = |(facts, with_sites): (&UnitFacts, bool)| {
            let watched = facts
                .names()
                .filter(|raw| self.prepared.watch.has(raw, facts.kind(raw)));
            watched
                .filter_map(|raw| facts.record(raw, with_sites))
                .collect::<Vec<_>>()
        };
        of_units.chain(of_links).flat_map(records).collect()
    }
}
