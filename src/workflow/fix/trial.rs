//! Whether a candidate has worked in one place.

use crate::{
    model::{Cell, Finding, Gap, Outcome},
    pipeline::scan::Judgement,
};

/// What one build shows.
pub struct Observed {
    /// A scan links and runs nothing, so its outcome is always `ok`.
    pub outcome: Outcome,
    pub reason: Option<String>,
    pub findings: Vec<Finding>,
    pub gaps: Vec<Gap>,
}

impl Observed {
    pub fn of_cell(cell: Cell) -> Self {
        Self {
            outcome: cell.outcome,
            reason: cell.reason,
            findings: cell.findings,
            gaps: cell.gaps,
        }
    }

    pub fn of_scan(Judgement { findings, gaps }: Judgement) -> Self {
        Self {
            outcome: Outcome::Ok,
            reason: None,
            findings,
            gaps,
        }
    }

    pub fn has(&self, finding: &Finding) -> bool {
        self.findings.iter().any(|own| is_same(own, finding))
    }
}

pub fn is_same(one: &Finding, other: &Finding) -> bool {
    (one.kind, one.side, &one.display) == (other.kind, other.side, &other.display)
        && !one.is_apart_from(other.parties())
}

/// Why a change is no fix for `finding`, if it is none.
pub fn fault(finding: &Finding, before: &Observed, after: &Observed) -> Option<String> {
    let is_news = |new: &&Finding| {
        let mut old = before.findings.iter();
        !old.any(|old| is_same(old, new) && (new.latent || !old.latent))
    };
    if let Some(new) = after.findings.iter().find(is_news) {
        return Some(format!("it brings {} on `{}`", new.kind, new.display));
    }
    if after.has(finding) {
        return Some("the finding stays".into());
    }
    if after.outcome != Outcome::Ok && !fails_for_another_cause(finding, before, after) {
        let reason = after.reason.as_deref().unwrap_or_default();
        return Some(format!("the outcome is {}: {reason}", after.outcome));
    }
    // A finding also goes away where its unit or its link is no longer read.
    let hides = |gap: &&Gap| {
        let is_like = |old: &Gap| {
            (&old.check, &old.place, old.failed) == (&gap.check, &gap.place, gap.failed)
        };
        (gap.failed || gap.check == Gap::LINK) && !before.gaps.iter().any(is_like)
    };
    let gap = after.gaps.iter().find(hides)?;
    Some(format!("it leaves a gap in the {gap}"))
}

fn fails_for_another_cause(finding: &Finding, before: &Observed, after: &Observed) -> bool {
    let is_alike = before.outcome == after.outcome;
    if after.findings.iter().any(|other| !other.latent) {
        return is_alike || (before.outcome.is_link_failure() && after.outcome.is_link_failure());
    }
    let mut findings = before.findings.iter();
    is_alike && !findings.any(|old| is_same(old, finding) && !old.latent)
}
