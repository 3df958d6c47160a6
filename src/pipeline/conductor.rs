//! The one way from a program to its findings and gaps, whatever the program came from.

use crate::{
    facts::{Observation, ObservedLink},
    model::{Finding, Gap, Link, LinkItem, LinkKind, Outcome},
    rules::{self, Judgement, Sources},
};

/// A case, a project, a link command or a set of built files.
pub trait FrontEnd: Sources {
    type Error;

    /// Reads the units, runs the links that can be run, and tells all that is known so far.
    async fn observe(&mut self) -> Result<Observation, Self::Error>;

    /// Says whether the findings stand. A front end that has read its units only in part may want
    /// a closer look first, which the next observation then holds.
    fn settle(&mut self, _observed: &Observation, findings: Vec<Finding>) -> Option<Vec<Finding>> {
        Some(findings)
    }
}

pub struct Judged {
    pub observed: Observation,
    pub findings: Vec<Finding>,
    /// What was not read or could not be judged. The findings say nothing of that.
    pub gaps: Vec<Gap>,
}

/// Observes a program and asks the rules about it, until the findings stand.
pub async fn judge<F: FrontEnd>(front_end: &mut F) -> Result<Judged, F::Error> {
    loop {
        let observed = front_end.observe().await?;
        let Judgement {
            findings,
            gaps,
            disagreements,
        } = rules::judge(&observed, front_end);
        if let Some(findings) = front_end.settle(&observed, findings) {
            return Ok(Judged {
                gaps: all_gaps(&observed, [gaps, disagreements].concat()),
                observed,
                findings,
            });
        }
    }
}

/// Each once, with those that failed first.
fn all_gaps(observed: &Observation, of_rules: Vec<Gap>) -> Vec<Gap> {
    let mut gaps = of_rules;
    gaps.extend(observed.gaps().cloned());
    for (given, link) in observed.program.links.iter().zip(&observed.links) {
        gaps.extend(gaps_of_items(given, link));
    }
    gaps.sort_by(|a, b| (!a.failed, a).cmp(&(!b.failed, b)));
    gaps.dedup();
    gaps
}

fn gaps_of_items(given: &Link, link: &ObservedLink) -> Vec<Gap> {
    // A library or an option that the linker does not know either is the outcome, and no gap.
    if link
        .failure()
        .is_some_and(|failure| failure.outcome == Outcome::LinkError)
    {
        return Vec::new();
    }
    let mut gaps = Vec::new();
    for item in LinkItem::flatten(&given.items) {
        let (why, failed) = match item {
            // Nothing links a collection. Its outside libraries only stand for those of a later link.
            LinkItem::Opaque(why) => (why, given.kind != LinkKind::Collection),
            LinkItem::Skipped(why) => (why, false),
            _ => continue,
        };
        gaps.push(Gap {
            failed,
            ..Gap::failed(Gap::LINK, given.place(), why)
        });
    }
    gaps
}
