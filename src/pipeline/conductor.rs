//! The one way from a program to its findings, whatever the program came from.

use crate::{
    facts::Observation,
    model::{Finding, Gap},
    rules::{self, Sources},
};

/// A case, a project or a set of built files.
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
        let findings = rules::findings(&observed, front_end);
        if let Some(findings) = front_end.settle(&observed, findings) {
            return Ok(Judged {
                gaps: gaps(&observed),
                observed,
                findings,
            });
        }
    }
}

fn gaps(observed: &Observation) -> Vec<Gap> {
    let of_units = observed.units.iter().flat_map(|unit| &unit.gaps);
    let of_links = observed.links.iter().flat_map(|link| &link.gaps);
    of_units.chain(of_links).cloned().collect()
}
