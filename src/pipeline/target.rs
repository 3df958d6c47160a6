//! Makes one target, and checks that it leaves nothing undefined.

use super::{Halt, Session, link_step, session::failure};
use crate::{
    binary::names::{self, names_symbol},
    facts::{Failure, ObservedUnit, UnitFacts},
    input::case::TargetPlan,
    model::{Files, Outcome, Place, Side, TargetKind},
    rules::scene::{self, Inputs, LinkResult, on},
    toolchain::messages::listing,
};

/// What is built so far.
pub struct Progress<'a> {
    pub units: &'a [ObservedUnit],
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
    let mut link = scene::Link {
        name: Some(plan.target.name.clone()),
        inputs,
        facts: Vec::new(),
        fate: LinkResult::Linked,
    };
    // A step that sees only what it can use is the same step in more cells.
    let libraries = link
        .inputs
        .libraries
        .iter()
        .filter_map(|library| so_far.links[*library].name.as_ref());
    let used = plan
        .link
        .inputs
        .iter()
        .chain(&plan.link.libraries)
        .chain(libraries);
    let mut files = so_far.sources.clone();
    files.extend(used.filter_map(|name| Some((name.clone(), so_far.files.get(name)?.clone()))));

    let result = match link_step::make(session, plan, files.clone()).await? {
        Ok(result) => result,
        Err(failure) => {
            return Ok(scene::Link {
                fate: LinkResult::Failed(failure),
                ..link
            });
        }
    };
    let Some(output) = result.files.get(&plan.target.name) else {
        let failure = Failure::new(
            Outcome::LinkError,
            "the linker wrote no output, and gave no error",
        );
        return Ok(scene::Link {
            fate: LinkResult::Failed(failure),
            ..link
        });
    };
    so_far
        .files
        .insert(plan.target.name.clone(), output.clone());
    for side in [Side::Host, Side::Device] {
        let taken = link.inputs.taken(so_far.units, side);
        let members: Vec<&UnitFacts> = taken
            .iter()
            .filter_map(|unit| on(&so_far.units[*unit].facts, side))
            .collect();
        if !members.is_empty() {
            let evidence = link_step::read(session, plan, side, &members, &result).await?;
            link.facts.push(UnitFacts::new(
                Place::Target(plan.target.name.clone()),
                side,
                evidence,
            ));
        }
    }
    if plan.target.kind == TargetKind::Bitcode {
        files.insert(plan.target.name.clone(), output.clone());
    }
    if let Some(failure) = check(session, plan, &link, so_far.links, &files).await? {
        link.fate = LinkResult::Failed(failure);
    }
    Ok(link)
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
    let own: Vec<_> = link
        .facts
        .iter()
        .filter(|facts| is_bitcode || facts.side == Side::Host)
        .collect();
    if own.is_empty()
        || own
            .iter()
            .any(|facts| facts.evidence.module.is_unreadable())
    {
        return Err(Halt::Indeterminate(format!(
            "{} could not be read, so what it leaves undefined is not known",
            plan.target.name
        )));
    }
    let libraries = || {
        link.inputs
            .libraries
            .iter()
            .filter_map(|library| on(&earlier[*library].facts, Side::Host))
    };
    let is_settled = |raw: &str| {
        libraries().any(|facts| {
            facts
                .entry(raw)
                .is_some_and(|entry| entry.linkage.is_global() && !entry.hidden)
        }) || names::is_among(&plan.target.allow_undefined, raw)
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
        let Some(failure) = failure(&command, &result)? else {
            return Ok(None);
        };
        if failure.outcome != Outcome::UndefinedSymbol {
            return Ok(Some(failure));
        }
        open.retain(|raw| {
            failure
                .undefined
                .iter()
                .any(|printed| names_symbol(printed, raw))
        });
        if open.is_empty() {
            // It failed only over what is allowed, which is no failure of the cell.
            session.log.pop();
            return Ok(None);
        }
    }
    let reason = format!(
        "{}, though the link said nothing",
        listing("undefined", &open)
    );
    Ok(Some(Failure {
        undefined: open,
        ..Failure::new(Outcome::UndefinedSymbol, reason)
    }))
}
