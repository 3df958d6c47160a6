//! A cell of a case that has `vary`: its functions are found, edited in an overlay, built and checked.

use std::{collections::BTreeSet, sync::Arc};

use futures_util::future::join_all;

use super::Build;
use crate::{
    facts::{Observation, UnitFacts},
    input::case::Settings,
    model::{Case, Cell, Footprint, Outcome, Side, Varied, edited},
    pipeline::{Halt, LoadedCase, Setback, copies, declarations},
    vary::{self, Catalogue, Function, Source, Variation},
};

impl Build<'_> {
    /// `self` is the build of the sources as they are written.
    pub async fn varied_cell(&mut self, settings: &Settings<'_>) -> Result<Cell, Halt> {
        let catalogue = match self.catalogue().await {
            Ok(catalogue) => catalogue,
            Err(Setback::Failed(why)) => return self.cell_that_does_not_preprocess(why).await,
            Err(Setback::Halted(halt)) => return Err(halt),
        };
        let functions = match catalogue.select(&self.case.case.vary, &Vec::new) {
            Ok(functions) => functions,
            Err(unmatched) => return Ok(Varied::unmatched(self.id, unmatched.to_string())),
        };
        let variation = Variation::of(&functions, settings.variant.specifier.as_deref());
        let mut varied = variation.record();
        if let Some(why) = variation.why_impossible() {
            return Ok(varied.refused(self.id, why));
        }

        let overlay = edited(&self.case.case.files, &variation.edits);
        let is_as_written = overlay.is_empty();
        let loaded = LoadedCase::overlaid(watching(&self.case.case, &functions), overlay);
        let (mut cell, observed) = self.observed_cell_of(&loaded, settings).await?;
        let mut symbols = vary::symbols_of(&functions, &observed.units);
        cell.gaps.extend(variation.gaps());
        if is_as_written {
            cell.gaps.extend(vary::check(
                &variation,
                observed.units.iter().zip(&observed.units),
            ));
        } else {
            // These steps are no part of the cell, so they stay out of its log.
            let steps = self.log.len();
            let before = self.compile_units(&mut self.case.case.files.clone()).await;
            self.log.truncate(steps);
            let before = before?;
            symbols.extend(vary::symbols_of(&functions, &before));
            cell.gaps
                .extend(vary::check(&variation, before.iter().zip(&observed.units)));
        }
        if let Some(outputs) = finished_outputs(&observed) {
            (varied.calls_left, varied.code_bytes) = vary::totals(&functions, &symbols, outputs);
        }
        cell.varied = Some(varied);
        Ok(cell)
    }

    pub async fn catalogue(&mut self) -> Result<Catalogue, Setback> {
        let (plans, files) = (&self.plan.units, &self.case.case.files);
        let open = |path: &str| {
            let name = copies::name_in_case("", path)?;
            let text = files.get(&name)?.clone();
            Some(Source { name, text })
        };
        let mut sessions: Vec<_> = plans
            .iter()
            .map(|plan| self.open(&plan.toolchain, &plan.name))
            .collect();
        let reads = sessions.iter_mut().zip(plans).map(async |(session, plan)| {
            let inputs = self.case.files_for(plan);
            declarations::of_unit(session, &plan.compile, Some(&inputs), &open).await
        });
        let reads = join_all(reads).await;
        for session in sessions {
            self.close(session);
        }
        let mut catalogue = Catalogue::default();
        for (unit, read) in reads.into_iter().enumerate() {
            match read {
                Ok(declarations) => catalogue.add(unit, declarations),
                Err(Setback::Failed(why)) => {
                    return Err(Setback::Failed(format!("{}: {why}", plans[unit].name)));
                }
                Err(halted) => return Err(halted),
            }
        }
        Ok(catalogue)
    }

    /// No specifier would mend that, so the compile's own failure is the cell's.
    async fn cell_that_does_not_preprocess(&mut self, why: String) -> Result<Cell, Halt> {
        let cell = self.cell().await?;
        if cell.outcome == Outcome::CompileError {
            return Ok(cell);
        }
        Err(Halt::Indeterminate(format!(
            "the functions to vary could not be looked for in {why}"
        )))
    }

    /// Builds this cell from other sources. Its steps count as this build's.
    async fn observed_cell_of(
        &mut self,
        loaded: &LoadedCase,
        settings: &Settings<'_>,
    ) -> Result<(Cell, Observation), Halt> {
        let settings = Settings {
            case: &loaded.case,
            profiles: settings.profiles.clone(),
            ..*settings
        };
        let plan = loaded.plan(&settings, self.id, self.toolchains)?;
        let mut build = Build {
            case: loaded,
            plan: &plan,
            log: Vec::new(),
            keys: Vec::new(),
            footprint: Footprint::default(),
            failed: None,
            ..*self
        };
        let built = Box::pin(build.observed_cell()).await;
        self.cacheable &= build.cacheable;
        self.footprint.add(&build.footprint);
        self.log.extend(build.log);
        built
    }
}

/// The case, with the functions among what it watches.
fn watching(case: &Case, functions: &[Function]) -> Arc<Case> {
    let mut case = case.clone();
    let mut known = BTreeSet::new();
    let patterns = functions.iter().flat_map(Function::patterns);
    case.watch
        .extend(patterns.filter(|pattern| known.insert(pattern.to_string())));
    Arc::new(case)
}

/// The units, or on a side whose code a link generates, the linked targets. `None` if a failure left
/// some of that unmade.
fn finished_outputs(observed: &Observation) -> Option<Vec<&UnitFacts>> {
    if observed.units.iter().any(|unit| unit.failure.is_some()) {
        return None;
    }
    let mut outputs = Vec::new();
    for side in [Side::Host, Side::Device] {
        let units: Vec<_> = observed
            .units
            .iter()
            .filter_map(|unit| unit.on(side))
            .collect();
        if !units.iter().any(|facts| facts.evidence.deferred) {
            outputs.extend(units);
            continue;
        }
        let targets = observed.links.iter().flat_map(|link| &link.facts);
        let linked: Vec<_> = targets
            .filter(|it| it.side == side && !it.evidence.deferred)
            .collect();
        if linked.is_empty() || observed.links.iter().any(|link| link.failure().is_some()) {
            return None;
        }
        outputs.extend(linked);
    }
    Some(outputs)
}
