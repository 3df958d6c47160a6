//! Explains one link command.

use std::{collections::BTreeSet, env, sync::Arc, time::Duration};

use itertools::Itertools;

use super::{Error, Result, Workspace};
use crate::{
    binary::{Signatures, names},
    facts::{Failure, Observation},
    input::project::pasted::PastedLink,
    link::{Binding, Definer, Resolution, Resolver},
    model::{
        FORMAT, Finding, Gap, Limits, Linkage, Outcome, Pattern, Side, any_failed, text::and_list,
    },
    pipeline::{
        Farm, Options,
        command::{Ending, GivenLink, OWN_LINK},
        conductor::{self, Judged},
        scan,
    },
    report::link::{ExplainedLink, Watched},
};

pub struct Request {
    /// Its words, or one line for a shell.
    pub command: Vec<String>,
    /// The symbols whose definitions are listed.
    pub watch: Vec<Pattern>,
}

pub async fn explain(workspace: &Workspace, request: Request) -> Result<ExplainedLink> {
    let here = env::current_dir().map_err(Error::bad_input)?;
    let pasted = PastedLink::read(&request.command, &here).map_err(Error::bad_input)?;
    if !pasted.passed_over.is_empty() {
        let programs = and_list(pasted.passed_over.iter().unique());
        workspace.note(format_args!(
            "only the link is run, and not the {programs} before it"
        ));
    }
    let mut matrix = workspace.project.matrix.clone();
    scan::add_compilers(&mut matrix, &pasted.build());
    lift(&mut matrix.limits);

    let judged = workspace.with_farm_of(matrix, Options::default(), async |farm, stop| {
        stop.race(judge(farm, &pasted)).await?
    });
    let (judged, ending) = judged.await?;
    explained(&pasted, &request.watch, judged, ending)
}

/// The limits are for small cases. A user's own command gets what it would get in a shell.
fn lift(limits: &mut Limits) {
    limits.build_time = limits.build_time.max(Duration::from_secs(24 * 3600));
    limits.memory_bytes = 1 << 50;
    limits.file_bytes = 1 << 50;
    limits.output_bytes = limits.output_bytes.max(64 << 20);
}

async fn judge(farm: &Arc<Farm>, pasted: &PastedLink) -> Result<(Judged, Ending)> {
    let mut given = GivenLink::new(farm, pasted);
    let judged = Box::pin(conductor::judge(&mut given)).await?;
    Ok((judged, given.ending))
}

fn explained(
    pasted: &PastedLink,
    watch: &[Pattern],
    judged: Judged,
    ending: Ending,
) -> Result<ExplainedLink> {
    let Judged {
        observed,
        findings,
        gaps,
    } = judged;
    let mut link = ExplainedLink {
        format: FORMAT,
        output: pasted.output.clone(),
        outcome: Outcome::Ok,
        reason: None,
        messages: ending.messages,
        findings,
        cause_unknown: false,
        left_undefined: Vec::new(),
        watched: Vec::new(),
        complete: true,
        gaps,
    };
    if let Some(failure) = failure_of_source(&observed)?.or(ending.failure.as_ref()) {
        add_failure(&mut link, failure, &observed);
    }
    if !observed.links.is_empty() {
        let resolution = Resolver::new(&observed.program, &observed).resolve(OWN_LINK, Side::Host);
        link.watched = watched(watch, &observed, &resolution);
        if link.outcome == Outcome::Ok && !pasted.is_partial() {
            link.left_undefined = left_undefined(&observed, &resolution);
        }
    }
    link.complete = !any_failed(&link.gaps);
    Ok(link)
}

/// A refusal to inline and a failed link of device code have their rules. A plain error has none.
fn failure_of_source(observed: &Observation) -> Result<Option<&Failure>> {
    for unit in &observed.units {
        match &unit.failure {
            Some(failure) if failure.outcome == Outcome::CompileError => {
                let sentence = format!("{} does not compile: {}", unit.name, failure.reason);
                return Err(Error::BadInput(sentence));
            }
            Some(failure) => return Ok(Some(failure)),
            None => {}
        }
    }
    Ok(None)
}

fn add_failure(link: &mut ExplainedLink, failure: &Failure, observed: &Observation) {
    let raws = all_names(observed);
    let signatures = Signatures::of(raws.iter().copied());
    let refused: Vec<&String> = failure
        .undefined
        .iter()
        .chain(&failure.duplicates)
        .collect();
    let is_about = |finding: &Finding, printed: &str| {
        !finding.latent && signatures.may_mean(printed, &finding.symbol)
    };
    // In the order of the linker's complaints.
    link.findings.sort_by_cached_key(|finding| {
        let place = refused
            .iter()
            .position(|printed| is_about(finding, printed));
        (finding.latent, place.unwrap_or(usize::MAX))
    });
    link.outcome = failure.outcome;
    link.reason = Some(failure.reason.clone());
    // One finding may stand for many names. A name that the resolver cannot account for is a gap of its own.
    link.cause_unknown = link.findings.iter().all(|finding| finding.latent);
    if link.cause_unknown {
        let why = format!("none was found for `{}`", failure.reason);
        link.gaps
            .insert(0, Gap::failed(Gap::CAUSE, &link.output, why));
    }
}

fn all_names(observed: &Observation) -> BTreeSet<&str> {
    let host_code = observed.units.iter().filter_map(|unit| unit.on(Side::Host));
    let symbols = host_code.flat_map(|facts| &facts.evidence.module.symbols);
    let global =
        symbols.filter(|(_, it)| it.linkage.is_global() || it.linkage == Linkage::Undefined);
    global.map(|(raw, _)| raw.as_str()).collect()
}

/// What a library on the link leaves undefined is its own affair.
fn left_undefined(observed: &Observation, resolution: &Resolution) -> Vec<String> {
    let units = resolution
        .linked_in()
        .filter_map(|unit| observed.units[unit].on(Side::Host));
    let needs: BTreeSet<_> = units
        .flat_map(|facts| facts.evidence.module.needed())
        .map(|(raw, _)| raw)
        .collect();
    let mut open = resolution.unresolved();
    open.retain(|raw| needs.contains(raw));
    open
}

fn watched(patterns: &[Pattern], observed: &Observation, resolution: &Resolution) -> Vec<Watched> {
    if patterns.is_empty() {
        return Vec::new();
    }
    let mut all = Vec::new();
    for raw in all_names(observed)
        .into_iter()
        .filter(|raw| names::is_among(patterns, raw))
    {
        let (winner, losers) = match resolution.binding_among_known(raw) {
            Binding::To { winner, losers } => (Some(winner), losers),
            Binding::Duplicate(definers) => (None, definers),
            Binding::Unresolved(_) | Binding::Unknown(_) => (None, Vec::new()),
        };
        all.push(Watched {
            symbol: raw.into(),
            display: names::display(raw),
            winner: winner.map(|definer| file_of(&definer, observed)),
            losers: losers
                .iter()
                .map(|definer| file_of(definer, observed))
                .collect(),
        });
    }
    all
}

fn file_of(definer: &Definer, observed: &Observation) -> String {
    match definer {
        Definer::Unit(unit) => observed.units[*unit].name.clone(),
        Definer::Library(link) => observed.program.links[*link].place().into(),
        Definer::External(path) => path.clone(),
        Definer::Linker => "the linker".into(),
    }
}
