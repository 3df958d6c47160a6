//! Finds a fix for each finding by building the candidates, the smallest first. Nothing of the user's is written.

mod case;
mod case_toml;
mod patch;
mod project;
mod trial;

use std::collections::BTreeMap;

use self::trial::{Observed, fault, is_same};
pub use self::{
    case::{Fixed, Settings, fix_cell},
    project::fix_scan,
};
use super::{Result, Workspace};
use crate::{
    model::{
        Candidate, Edit, Files, Finding, Fix, Fixes, Rejected, any_failed,
        text::{and_list, shortlist},
    },
    pipeline::Setback,
    vary::mend::Proposals,
};

/// A case or a project, which can be built with changes in several places: cells, or toolchains.
trait Bench {
    fn places(&self) -> Vec<String>;

    /// `place` is one that has the finding.
    async fn propose(&self, finding: &Finding, place: usize) -> Result<Proposals>;

    /// It fails if the changes cannot be made.
    async fn observe(&self, place: usize, changes: &[Candidate]) -> Result<Observed, Setback>;

    /// The files that the changes touch, as they are on disk and as they would be.
    fn files(&self, changes: &[Candidate]) -> (Files, Files);

    /// Whether [`Self::files`] holds the changes to the build's commands too.
    fn patches_the_build(&self) -> bool;
}

struct Search<'a, B> {
    workspace: &'a Workspace,
    bench: &'a B,
    places: Vec<String>,
    /// Every candidate is tried on top of these, so the last trial vouches for them all.
    accepted: Vec<Candidate>,
    /// For each place, with the accepted changes.
    now: Vec<Observed>,
    /// For each accepted change, the findings that went with it.
    mended: Vec<Vec<Finding>>,
}

/// `before` has what each place shows with no change.
async fn search(
    workspace: &Workspace,
    bench: &impl Bench,
    before: Vec<Observed>,
    findings: &[Finding],
) -> Result<Fixes> {
    let mut search = Search {
        workspace,
        bench,
        places: bench.places(),
        accepted: Vec::new(),
        now: before,
        mended: Vec::new(),
    };
    let mut rejected = Vec::new();
    for finding in findings {
        rejected.push(search.mend(finding).await?);
    }
    search.drop_needless_changes().await?;
    Ok(search.conclude(findings, rejected))
}

impl<B: Bench> Search<'_, B> {
    /// Gives the candidates that did not work.
    async fn mend(&mut self, finding: &Finding) -> Result<Vec<Rejected>> {
        let Some(place) = self.now.iter().position(|it| it.has(finding)) else {
            return Ok(Vec::new());
        };
        let proposals = self.bench.propose(finding, place).await?;
        let mut rejected = proposals.refused;
        for candidate in proposals.candidates {
            self.workspace.say(format!("trying: {}", candidate.what));
            match self.try_everywhere(&candidate, finding, place).await {
                Ok(after) => {
                    self.accept(candidate, after);
                    break;
                }
                Err(Setback::Failed(why)) => rejected.push(Rejected {
                    candidate: candidate.what,
                    why,
                }),
                Err(Setback::Halted(halt)) => return Err(halt.into()),
            }
        }
        Ok(rejected)
    }

    /// It starts at `first`, where a candidate is the most likely to fail.
    async fn try_everywhere(
        &self,
        candidate: &Candidate,
        finding: &Finding,
        first: usize,
    ) -> Result<Vec<Observed>, Setback> {
        let mut earlier = self.accepted.iter().flat_map(|it| &it.edits);
        if earlier.any(|one| candidate.edits.iter().any(|other| overlap(one, other))) {
            let why = "it changes the same text as an earlier fix";
            return Err(Setback::Failed(why.into()));
        }
        let changes = [&self.accepted[..], std::slice::from_ref(candidate)].concat();
        self.try_changes(&changes, finding, first).await
    }

    async fn try_changes(
        &self,
        changes: &[Candidate],
        finding: &Finding,
        first: usize,
    ) -> Result<Vec<Observed>, Setback> {
        let others = (0..self.places.len()).filter(|place| *place != first);
        let mut all = BTreeMap::new();
        for place in [first].into_iter().chain(others) {
            let after = self.bench.observe(place, changes).await?;
            if let Some(fault) = fault(finding, &self.now[place], &after) {
                let why = format!("on {}, {fault}", self.places[place]);
                return Err(Setback::Failed(why));
            }
            all.insert(place, after);
        }
        Ok(all.into_values().collect())
    }

    fn accept(&mut self, candidate: Candidate, after: Vec<Observed>) {
        let before = std::mem::replace(&mut self.now, after);
        let findings = before.into_iter().flat_map(|it| it.findings);
        let gone = findings.filter(|finding| !self.now.iter().any(|it| it.has(finding)));
        self.mended.push(gone.collect());
        self.accepted.push(candidate);
    }

    /// Two findings on one name may have one cause, which the later change then mends alone.
    async fn drop_needless_changes(&mut self) -> Result<()> {
        for at in (0..self.accepted.len()).rev() {
            let Some(finding) = self.mended[at].first().cloned() else {
                continue;
            };
            let is_on_it = |later: &usize| {
                let mut gone = self.mended[*later].iter();
                gone.any(|it| it.display == finding.display)
            };
            let Some(later) = (at + 1..self.accepted.len()).find(is_on_it) else {
                continue;
            };
            let mut fewer = self.accepted.clone();
            fewer.remove(at);
            match self.try_changes(&fewer, &finding, 0).await {
                Ok(after) => {
                    (self.accepted, self.now) = (fewer, after);
                    let gone = self.mended.remove(at);
                    self.mended[later - 1].extend(gone);
                }
                Err(Setback::Failed(_)) => {}
                Err(Setback::Halted(halt)) => return Err(halt.into()),
            }
        }
        Ok(())
    }

    fn conclude(self, findings: &[Finding], rejected: Vec<Vec<Rejected>>) -> Fixes {
        let mut fixes = Fixes::default();
        for (finding, rejected) in findings.iter().zip(rejected) {
            let mut steps = self.accepted.iter().zip(&self.mended);
            let remedy = steps.find(|(_, gone)| gone.iter().any(|it| is_same(it, finding)));
            let remedy = remedy.map(|(candidate, _)| candidate);
            fixes.findings.push(Fix {
                kind: finding.kind,
                symbol: finding.symbol.clone(),
                display: finding.display.clone(),
                remedy: remedy.map(|it| it.what.clone()),
                by_hand: remedy.is_some_and(|it| it.build.is_some())
                    && !self.bench.patches_the_build(),
                rejected,
            });
        }
        let (old, new) = self.bench.files(&self.accepted);
        fixes.patch_bytes = patch::unified(&old, &new);
        fixes.patch = String::from_utf8_lossy(&fixes.patch_bytes).into();

        let mut incomplete = Vec::new();
        for (place, now) in self.places.iter().zip(&self.now) {
            if now.outcome.is_failure() {
                fixes
                    .still_failing
                    .push(format!("{place} ({})", now.outcome));
            }
            if any_failed(&now.gaps) {
                incomplete.push(place);
            }
        }
        if !incomplete.is_empty() {
            fixes.notes.push(format!(
                "Some checks fail to run on {} with or without a fix, so they say nothing about it.",
                and_list(shortlist(incomplete, 4))
            ));
        }
        fixes.tried_on = self.places;
        fixes
    }
}

fn overlap(one: &Edit, other: &Edit) -> bool {
    one.file == other.file
        && one.offset < other.offset + other.length
        && other.offset < one.offset + one.length
}

fn edits_of(changes: &[Candidate]) -> Vec<Edit> {
    changes.iter().flat_map(|it| it.edits.clone()).collect()
}
