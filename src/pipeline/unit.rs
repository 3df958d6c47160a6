//! Compiles one unit, and reads what became of its symbols on each side.

use std::sync::Arc;

use super::{
    Halt, Session, precompiled,
    session::{failure, is_for_device, written, written_ir},
};
use crate::{
    binary,
    binary::{Content, Module},
    facts::{Evidence, Failure, ObservedUnit, Remarks, UnitFacts},
    input::case::UnitPlan,
    model::{Blob, Family, Files, Language, Outcome, Place, Side, StepResult},
    toolchain,
    toolchain::{Command, clang, files, flags, gcc, gcc::symbol_table::SymbolTable},
};

/// A compiled unit, still open to follow-up questions.
pub struct CompiledUnit {
    pub object: Option<Blob>,
    pub failure: Option<Failure>,
    pub sides: Vec<(Side, Evidence)>,
    /// The precompiled headers that its steps may use.
    headers: Vec<(Side, Blob)>,
}

impl CompiledUnit {
    /// Has a command about one side use that side's precompiled header.
    pub(super) fn with_pch(&self, command: Command, side: Side) -> Command {
        let header: Vec<_> = self
            .headers
            .iter()
            .filter(|(of, _)| *of == side)
            .cloned()
            .collect();
        toolchain::precompiled::apply(command, &header)
    }

    pub fn into_observed(self, plan: &UnitPlan) -> ObservedUnit {
        let facts =
            |(side, evidence)| UnitFacts::new(Place::Unit(plan.name.clone()), side, evidence);
        ObservedUnit {
            name: plan.name.clone(),
            facts: self.sides.into_iter().map(facts).collect(),
            failure: self.failure,
            links_device_alone: plan.compile.language == Language::Hip
                && !plan.compile.defers(Side::Device),
        }
    }
}

/// `files` are what the steps see in their folder.
pub async fn examine(
    session: &mut Session<'_>,
    plan: &UnitPlan,
    files: &Files,
) -> Result<CompiledUnit, Halt> {
    let headers = precompiled::headers(session, plan).await?;
    let mut unit = CompiledUnit {
        object: None,
        failure: None,
        sides: Vec::new(),
        headers,
    };
    let result = compile(session, plan, files, &mut unit).await?;
    unit.object = result
        .files
        .get(&plan.compile.object)
        .filter(|_| unit.failure.is_none())
        .cloned();
    match unit.failure.as_ref().map(|failure| failure.outcome) {
        None if unit.object.is_none() => {
            unit.failure = Some(Failure::new(
                Outcome::CompileError,
                "the compiler wrote no object, and gave no error",
            ));
            return Ok(unit);
        }
        Some(Outcome::CompileError | Outcome::Timeout) => return Ok(unit),
        _ => {}
    }
    for &side in plan.compile.sides() {
        let mut evidence = Evidence {
            module: Module::unreadable(),
            deferred: plan.compile.defers(side),
            optimised: flags::optimises(&plan.compile.flags),
            ..Evidence::default()
        };
        let mut reading = Reading {
            session,
            plan,
            files,
            unit: &unit,
            result: &result,
            side,
        };
        reading.output(&mut evidence).await?;
        match plan.compile.family() {
            Family::Gcc => reading.gcc_dumps(&mut evidence),
            Family::Clang => reading.front_end(&mut evidence).await?,
        }
        unit.sides.push((side, evidence));
    }
    // clang stops at the first side that fails, and the device comes first.
    let refusals = unit
        .failure
        .iter()
        .flat_map(|failure| &failure.refusals)
        .cloned()
        .collect();
    let stopped = unit
        .sides
        .iter()
        .rposition(|(_, evidence)| !evidence.outline_is_whole);
    if let Some((_, evidence)) = unit
        .sides
        .get_mut(stopped.unwrap_or(plan.compile.sides().len() - 1))
    {
        evidence.refusals = refusals;
    }
    Ok(unit)
}

/// The outcome must be that of the plain command, so a failure that linkfarm's own flags could have
/// caused is checked without them.
async fn compile(
    session: &mut Session<'_>,
    plan: &UnitPlan,
    files: &Files,
    unit: &mut CompiledUnit,
) -> Result<Arc<StepResult>, Halt> {
    let command = toolchain::precompiled::apply(plan.compile.explained(), &unit.headers);
    let mut result = session.run(&command, files).await?;
    unit.failure = failure(&command, &result)?;
    let outcome = unit.failure.as_ref().map(|failure| failure.outcome);
    let is_vague = matches!(
        outcome,
        Some(Outcome::CompileError | Outcome::CompilerCrash | Outcome::LinkError)
    );
    if is_vague || (outcome.is_some() && result.truncated) {
        session.log.pop();
        let plain = plan.compile.plain();
        let plain_result = session.run(&plain, files).await?;
        unit.failure = failure(&plain, &plain_result)?;
        match unit.failure.as_ref().map(|failure| failure.outcome) {
            None if !unit.headers.is_empty() => {
                session.log.pop();
                unit.headers.clear();
                return Box::pin(compile(session, plan, files, unit)).await;
            }
            None => result = plain_result,
            Some(Outcome::CompileError | Outcome::LinkError) => {
                session.run_smoke_test(plan.smoke_test.as_ref()).await?
            }
            Some(_) => {}
        }
    }
    Ok(result)
}

/// The reading of one side of one compile.
struct Reading<'r, 's> {
    session: &'r mut Session<'s>,
    plan: &'r UnitPlan,
    files: &'r Files,
    unit: &'r CompiledUnit,
    result: &'r StepResult,
    side: Side,
}

impl Reading<'_, '_> {
    async fn ask(&mut self, command: Command) -> Result<Arc<StepResult>, Halt> {
        self.session
            .run(&self.unit.with_pch(command, self.side), self.files)
            .await
    }

    /// What the output holds, and what clang's inliner said.
    async fn output(&mut self, evidence: &mut Evidence) -> Result<(), Halt> {
        let compile = &self.plan.compile;
        let is_hip = compile.language == Language::Hip;
        // A device link that fails takes the whole object with it, and says nothing against either side's code.
        let only_link_failed = self
            .unit
            .failure
            .as_ref()
            .is_some_and(|failure| failure.outcome.is_link_failure());
        let record = |result: &StepResult| {
            result
                .files
                .get(&compile.record())
                .map(|yaml| clang::remarks::from_record(&yaml.text()))
        };
        let (module, remarks) = match self.side {
            _ if self.unit.failure.is_some() && !(is_hip && only_link_failed) => (None, None),
            Side::Host if only_link_failed => {
                let host = self.ask(compile.host_object()).await?;
                (
                    module_of(self.session, host.files.get(&compile.object), false).await?,
                    record(&host),
                )
            }
            Side::Device if is_hip => {
                let module = match compile.defers(Side::Device) {
                    true => {
                        module_of(self.session, self.unit.object.as_ref(), !compile.bitcode).await?
                    }
                    false => self.finished_device_code().await?,
                };
                let mut remarks = clang::remarks::from_messages(&self.result.stderr.text());
                let of_link = written(self.result, files::RECORD)
                    .filter(|(name, _)| *name != compile.record() && is_for_device(name));
                remarks.extend(
                    of_link.flat_map(|(_, yaml)| clang::remarks::from_record(&yaml.text())),
                );
                let was_asked = self
                    .session
                    .log
                    .first()
                    .is_some_and(|step| !step.evidence_flags.is_empty());
                (
                    module,
                    (was_asked && !self.result.truncated).then_some(remarks),
                )
            }
            _ => (
                module_of(self.session, self.unit.object.as_ref(), false).await?,
                record(self.result),
            ),
        };
        evidence.module = module.unwrap_or_else(Module::unreadable);
        evidence.remarks = remarks.map(|list| Remarks {
            list,
            ..Remarks::default()
        });
        Ok(())
    }

    /// In a code object every function is local and no call has a relocation, so this is read from IR.
    async fn finished_device_code(&mut self) -> Result<Option<Module>, Halt> {
        let saved =
            written(self.result, files::FINAL_BITCODE).find(|(name, _)| is_for_device(name));
        let ir = match saved {
            Some((_, bitcode)) => self.session.disassemble(bitcode).await?,
            None => written_ir(&*self.ask(self.plan.compile.device_ir()).await?),
        };
        Ok(ir.map(|ir| as_shipped(ir.module(), self.unit.object.as_ref())))
    }

    fn gcc_dumps(&self, evidence: &mut Evidence) {
        let text = |name: &str| {
            self.result
                .files
                .get(name)
                .map(Blob::text)
                .unwrap_or_default()
        };
        let dump = text(files::SYMBOL_TABLE);
        if SymbolTable::exists_in(&dump) {
            let table = SymbolTable::parse(&dump, &text(files::GIMPLE));
            evidence.outline = table.outline();
            evidence.outline_is_whole = true;
            gcc::call_graph::locate(
                &mut evidence.outline,
                &text(&self.plan.compile.call_graph()),
            );
            evidence.remarks = Some(gcc::remarks::parse(&text(files::OPT_INFO), &table));
        }
    }

    async fn front_end(&mut self, evidence: &mut Evidence) -> Result<(), Halt> {
        let compile = &self.plan.compile;
        // A precompiled header fits only its own level, which is enough unless a body serves only inlining.
        let can_stay = evidence.optimised
            || !(self.unit.headers.is_empty() || self.plan.may_have_inline_bodies);
        let result = match can_stay {
            true => self.ask(compile.front_end(self.side, false)).await?,
            false => {
                self.session
                    .run(&compile.front_end(self.side, true), self.files)
                    .await?
            }
        };
        if let Some(ir) = written_ir(&result) {
            evidence.outline = ir.outline();
            evidence.outline_is_whole = !result.truncated;
            clang::coverage::add_unused(
                &mut evidence.outline,
                &result.stdout.text(),
                compile.language,
            );
        }
        Ok(())
    }
}

/// Device IR, less what the code generator inlined on the way into `file`.
pub(super) fn as_shipped(mut module: Module, file: Option<&Blob>) -> Module {
    if let Some(code) = file.and_then(|file| binary::device_code(file.bytes())) {
        module.keep_what_is_in(&code);
    }
    module
}

/// What a built file holds, or with `embedded` the device code in it. `None` if that cannot be read.
pub(super) async fn module_of(
    session: &mut Session<'_>,
    file: Option<&Blob>,
    embedded: bool,
) -> Result<Option<Module>, Halt> {
    let pieces = file
        .and_then(|file| binary::pieces(file.bytes()).ok())
        .unwrap_or_default();
    Ok(
        match pieces
            .into_iter()
            .find(|piece| piece.gpu.is_some() == embedded)
            .map(|piece| piece.content)
        {
            Some(Content::Machine { module, .. }) => Some(module),
            Some(Content::Bitcode(bitcode)) => {
                session.disassemble(&bitcode).await?.map(|ir| ir.module())
            }
            Some(Content::Ir(ir)) => Some(ir.module()),
            None => None,
        },
    )
}
