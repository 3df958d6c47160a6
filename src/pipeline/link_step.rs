//! Runs the commands that make one target, and reads what it holds.

use std::sync::Arc;

use super::{
    Halt, Session,
    session::{failure, is_for_device, written},
    unit::{as_shipped, module_of},
};
use crate::{
    binary::Module,
    facts::{Evidence, Failure, Remarks, UnitFacts},
    input::case::TargetPlan,
    model::{Family, Files, Outcome, Side, StepResult, TargetKind},
    toolchain::{
        clang, files, flags,
        gcc::{self, symbol_table::SymbolTable},
    },
};

/// The result of the last command, or the failure of the first that failed.
pub async fn make(
    session: &mut Session<'_>,
    plan: &TargetPlan<'_>,
    mut files: Files,
) -> Result<Result<Arc<StepResult>, Failure>, Halt> {
    let mut last = Err(Failure::new(Outcome::LinkError, "there is nothing to link"));
    for command in plan.link.commands() {
        let mut result = session.run(&command, &files).await?;
        let mut failed = failure(&command, &result)?;
        let is_vague = failed.as_ref().is_some_and(|failure| {
            failure.undefined.is_empty() && failure.outcome != Outcome::Timeout
        });
        // The outcome must be that of the plain command.
        if is_vague && !command.evidence_flags.is_empty() {
            session.log.pop();
            let plain = command.unexplained();
            result = session.run(&plain, &files).await?;
            failed = failure(&plain, &result)?;
        }
        if let Some(failure) = failed {
            // A linker that cannot read LTO objects calls their symbols undefined.
            if failure.outcome == Outcome::LinkError
                || (plan.link.lto && failure.outcome.is_link_failure())
            {
                session.run_smoke_test(plan.smoke_test.as_ref()).await?;
            }
            return Ok(Err(failure));
        }
        files.extend(result.files.clone());
        last = Ok(result);
    }
    Ok(last)
}

pub async fn read(
    session: &mut Session<'_>,
    plan: &TargetPlan<'_>,
    side: Side,
    members: &[&UnitFacts],
    result: &StepResult,
) -> Result<Evidence, Halt> {
    let link = &plan.link;
    let mut evidence = Evidence::merged(members.iter().map(|facts| &facts.evidence));
    if link.kind == TargetKind::Archive || (side == Side::Device && !evidence.deferred) {
        return Ok(evidence);
    }
    let records = || {
        let of_side = written(result, files::RECORD)
            .filter(|(name, _)| link.kind == TargetKind::Bitcode || !is_for_device(name));
        let lists: Vec<_> = of_side
            .map(|(_, yaml)| clang::remarks::from_record(&yaml.text()))
            .collect();
        (!lists.is_empty()).then(|| Remarks {
            list: lists.concat(),
            ..Remarks::default()
        })
    };
    let (module, remarks) = if side == Side::Device && link.kind != TargetKind::Bitcode {
        let mut parts = Vec::new();
        for (_, bitcode) in
            written(result, files::FINAL_BITCODE).filter(|(name, _)| is_for_device(name))
        {
            parts.push(
                session
                    .disassemble(bitcode)
                    .await?
                    .map_or_else(Module::unreadable, |ir| ir.module()),
            );
        }
        let finished = members
            .iter()
            .filter(|facts| !facts.evidence.deferred)
            .map(|facts| &facts.evidence.module);
        let list = clang::remarks::from_messages(&(result.stdout.text() + result.stderr.text()));
        let remarks = (!result.truncated).then(|| Remarks {
            list,
            ..Remarks::default()
        });
        let module = (!parts.is_empty()).then(|| Module::merged(parts.iter().chain(finished)));
        (
            module.map(|module| as_shipped(module, result.files.get(&link.output))),
            remarks,
        )
    } else {
        let text = |name| result.files.get(name).map(|blob| blob.text());
        let remarks = match link.family() {
            _ if !evidence.deferred => Some(Remarks::default()),
            Family::Gcc => text(files::SYMBOL_TABLE).map(|dump| {
                gcc::remarks::parse(
                    &text(files::OPT_INFO).unwrap_or_default(),
                    &SymbolTable::parse(&dump, ""),
                )
            }),
            Family::Clang => records(),
        };
        (
            module_of(session, result.files.get(&link.output), false).await?,
            remarks,
        )
    };
    let mut module = module.unwrap_or_else(Module::unreadable);
    // A link hides the signs of calls that cannot be counted.
    let is_uncounted =
        |facts: &&UnitFacts| !facts.evidence.deferred && facts.evidence.module.calls.is_none();
    module.calls = module.calls.filter(|_| !members.iter().any(is_uncounted));
    // A program exports nothing, so that alone does not make a symbol hidden.
    for (raw, entry) in module
        .symbols
        .iter_mut()
        .filter(|_| link.kind == TargetKind::Executable)
    {
        entry.hidden &= evidence
            .module
            .symbols
            .get(raw)
            .is_some_and(|before| before.hidden);
    }
    evidence.add_remarks(remarks.as_ref());
    Ok(Evidence {
        module,
        deferred: false,
        optimised: evidence.optimised || flags::optimises(&link.flags),
        ..evidence
    })
}
