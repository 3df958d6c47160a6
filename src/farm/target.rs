//! Makes one target, checks that it leaves nothing undefined, and reads what it holds.

use std::sync::Arc;

use super::{
    Halt, Session,
    session::{failure, is_for_device, written},
    unit::{as_shipped, module_of},
};
use crate::{
    compiler::{files, flags},
    diagnose::scene::{self, Fate, Inputs, on},
    evidence::{
        Evidence, Facts, Failure, Module, Remarks,
        gcc::{self, symbol_table::SymbolTable},
        llvm,
        messages::{listing, names_symbol},
        names,
    },
    model::{Family, Files, Outcome, Place, Side, StepResult, TargetKind},
    plan::TargetPlan,
};

/// What is built so far.
pub struct Progress<'a> {
    pub units: &'a [scene::Unit],
    pub links: &'a [scene::Link],
    /// The case's files, the objects and the earlier targets. A target that links is added.
    pub files: &'a mut Files,
    pub sources: &'a Files,
}

pub async fn build(
    session: &mut Session<'_>,
    plan: &TargetPlan<'_>,
    inputs: Inputs,
    so_far: Progress<'_>,
) -> Result<scene::Link, Halt> {
    let mut link =
        scene::Link { name: Some(plan.target.name.clone()), inputs, facts: Vec::new(), fate: Fate::Linked };
    // A step that sees only what it can use is the same step in more cells.
    let libraries = link.inputs.libraries.iter().filter_map(|library| so_far.links[*library].name.as_ref());
    let used = plan.link.inputs.iter().chain(&plan.link.libraries).chain(libraries);
    let mut files = so_far.sources.clone();
    files.extend(used.filter_map(|name| Some((name.clone(), so_far.files.get(name)?.clone()))));

    let result = match make(session, plan, files.clone()).await? {
        Ok(result) => result,
        Err(failure) => return Ok(scene::Link { fate: Fate::Failed(failure), ..link }),
    };
    let Some(output) = result.files.get(&plan.target.name) else {
        let failure = Failure::new(Outcome::LinkError, "the linker wrote no output, and gave no error");
        return Ok(scene::Link { fate: Fate::Failed(failure), ..link });
    };
    so_far.files.insert(plan.target.name.clone(), output.clone());
    for side in [Side::Host, Side::Device] {
        let taken = link.inputs.taken(so_far.units, side);
        let members: Vec<&Facts> =
            taken.iter().filter_map(|unit| on(&so_far.units[*unit].facts, side)).collect();
        if !members.is_empty() {
            let evidence = read(session, plan, side, &members, &result).await?;
            link.facts.push(Facts::new(Place::Target(plan.target.name.clone()), side, evidence));
        }
    }
    if plan.target.kind == TargetKind::Bitcode {
        files.insert(plan.target.name.clone(), output.clone());
    }
    if let Some(failure) = check(session, plan, &link, so_far.links, &files).await? {
        link.fate = Fate::Failed(failure);
    }
    Ok(link)
}

/// The result of the last command, or the failure of the first that failed.
async fn make(
    session: &mut Session<'_>,
    plan: &TargetPlan<'_>,
    mut files: Files,
) -> Result<Result<Arc<StepResult>, Failure>, Halt> {
    let mut last = Err(Failure::new(Outcome::LinkError, "there is nothing to link"));
    for command in plan.link.commands() {
        let mut result = session.run(&command, &files).await?;
        let mut failed = failure(&command, &result)?;
        let is_vague = failed
            .as_ref()
            .is_some_and(|failure| failure.undefined.is_empty() && failure.outcome != Outcome::Timeout);
        // The outcome must be that of the plain command.
        if is_vague && !command.evidence_flags.is_empty() {
            session.log.pop();
            let plain = command.unexplained();
            result = session.run(&plain, &files).await?;
            failed = failure(&plain, &result)?;
        }
        if let Some(failure) = failed {
            // A linker that cannot read LTO objects calls their symbols undefined.
            if failure.outcome == Outcome::LinkError || (plan.link.lto && failure.outcome.is_link_failure()) {
                session.try_canary(plan.canary.as_ref()).await?;
            }
            return Ok(Err(failure));
        }
        files.extend(result.files.clone());
        last = Ok(result);
    }
    Ok(last)
}

async fn read(
    session: &mut Session<'_>,
    plan: &TargetPlan<'_>,
    side: Side,
    members: &[&Facts],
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
        let lists: Vec<_> = of_side.map(|(_, yaml)| llvm::remarks::from_record(&yaml.text())).collect();
        (!lists.is_empty()).then(|| Remarks { list: lists.concat(), ..Remarks::default() })
    };
    let (module, remarks) = if side == Side::Device && link.kind != TargetKind::Bitcode {
        let mut parts = Vec::new();
        for (_, bitcode) in written(result, files::FINAL_BITCODE).filter(|(name, _)| is_for_device(name)) {
            parts.push(session.disassemble(bitcode).await?.map_or_else(Module::unreadable, |ir| ir.module()));
        }
        let finished =
            members.iter().filter(|facts| !facts.evidence.deferred).map(|facts| &facts.evidence.module);
        let list = llvm::remarks::from_messages(&(result.stdout.text() + result.stderr.text()));
        let remarks = (!result.truncated).then(|| Remarks { list, ..Remarks::default() });
        let module = (!parts.is_empty()).then(|| Module::merged(parts.iter().chain(finished)));
        (module.map(|module| as_shipped(module, result.files.get(&link.output))), remarks)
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
        (module_of(session, result.files.get(&link.output), false).await?, remarks)
    };
    let mut module = module.unwrap_or_else(Module::unreadable);
    // A link hides the signs of calls that cannot be counted.
    let is_uncounted = |facts: &&Facts| !facts.evidence.deferred && facts.evidence.module.calls.is_none();
    module.calls = module.calls.filter(|_| !members.iter().any(is_uncounted));
    // A program exports nothing, so that alone does not make a symbol hidden.
    for (raw, entry) in module.symbols.iter_mut().filter(|_| link.kind == TargetKind::Executable) {
        entry.hidden &= evidence.module.symbols.get(raw).is_some_and(|before| before.hidden);
    }
    evidence.add_remarks(remarks.as_ref());
    Ok(Evidence {
        module,
        deferred: false,
        optimised: evidence.optimised || flags::optimises(&link.flags),
        ..evidence
    })
}

/// Linkers let a shared library or a bitcode module need what nobody has.
async fn check(
    session: &mut Session<'_>,
    plan: &TargetPlan<'_>,
    link: &scene::Link,
    earlier: &[scene::Link],
    files: &Files,
) -> Result<Option<Failure>, Halt> {
    let is_bitcode = plan.target.kind == TargetKind::Bitcode;
    if !is_bitcode && plan.target.kind != TargetKind::Shared {
        return Ok(None);
    }
    let own: Vec<_> = link.facts.iter().filter(|facts| is_bitcode || facts.side == Side::Host).collect();
    if own.is_empty() || own.iter().any(|facts| facts.evidence.module.is_unreadable()) {
        return Err(Halt::Untold(format!(
            "{} could not be read, so what it leaves undefined is not known",
            plan.target.name
        )));
    }
    let libraries =
        || link.inputs.libraries.iter().filter_map(|library| on(&earlier[*library].facts, Side::Host));
    let is_settled = |raw: &str| {
        libraries()
            .any(|facts| facts.entry(raw).is_some_and(|entry| entry.linkage.is_global() && !entry.hidden))
            || names::is_among(&plan.target.allow_undefined, raw)
    };
    let needed = own.iter().flat_map(|facts| facts.evidence.module.needed());
    let mut open: Vec<String> = needed
        .filter(|(raw, entry)| !entry.versioned && !is_settled(raw))
        .map(|(raw, _)| raw.clone())
        .collect();
    open.sort();
    open.dedup();
    if open.is_empty() {
        return Ok(None);
    }
    if is_bitcode {
        // For the log, so that the failure can be repeated by hand.
        session.run(&plan.link.lacking(&open), files).await?;
    } else {
        // A system library without symbol versions may supply some, and only the linker knows where to look.
        let command = plan.link.strictly();
        let result = session.run(&command, files).await?;
        let Some(failure) = failure(&command, &result)? else { return Ok(None) };
        if failure.outcome != Outcome::UndefinedSymbol {
            return Ok(Some(failure));
        }
        open.retain(|raw| failure.undefined.iter().any(|printed| names_symbol(printed, raw)));
        if open.is_empty() {
            // It failed only over what is allowed, which is no failure of the cell.
            session.log.pop();
            return Ok(None);
        }
    }
    let reason = format!("{}, though the link said nothing", listing("undefined", &open));
    Ok(Some(Failure { undefined: open, ..Failure::new(Outcome::UndefinedSymbol, reason) }))
}
