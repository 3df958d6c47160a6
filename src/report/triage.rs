//! What a reader should look at first, grouped so that one cause is one item.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{
    cell_summary::{Mark, Severity},
    grid::{Grid, distinct, grouped},
};
use crate::{
    model::{
        Cell, CellId, Finding, Gap, Outcome, Run, Verdict,
        text::{and_list, count, shortlist},
    },
    store::RunSummary,
};

/// The cause of a group of cells that share a gap.
pub const GAP: &str = "gap";
pub const NO_CAUSE: &str = "No cause was found for this failure.";
const PLACES_OF_A_GAP: usize = 3;

/// Cells that share a cause.
pub struct Group<'a> {
    /// A finding's kind, `gap`, or else the outcome.
    pub cause: &'static str,
    /// The symbol's source name, a gap's check and place, or else the case. Empty where the reason alone
    /// makes the group.
    pub subject: String,
    /// As found in the first cell.
    pub finding: Option<&'a Finding>,
    /// The finding's message, or else the first cell's reason.
    pub message: &'a str,
    pub cells: Vec<&'a Cell>,
}

impl<'a> Group<'a> {
    /// The different ways in which the cells depart from their rules, the known bugs behind them, and
    /// whether they fail with no cause.
    pub fn notes(&self) -> Vec<&'a str> {
        let notes = self
            .cells
            .iter()
            .flat_map(|cell| cell.mismatches.iter().chain(&cell.known_bug));
        let is_about_failure = self.finding.is_none() && self.cause != GAP;
        let lacks_cause = is_about_failure && self.cells.iter().all(|cell| cell.lacks_cause());
        let mut notes = distinct(notes.map(String::as_str));
        if lacks_cause {
            notes.push(NO_CAUSE);
        }
        notes
    }

    pub fn globs(&self) -> Vec<String> {
        globs(self.cells.iter().map(|cell| &cell.id))
    }
}

/// Globs that match these cells and no others, such as `case/inline/{gcc-12,rocm}/{O2,O3}`.
pub fn globs<'a>(ids: impl IntoIterator<Item = &'a CellId>) -> Vec<String> {
    let mut globs: Vec<Glob> = ids
        .into_iter()
        .map(|id| id.parts().map(String::from))
        .collect();
    for axis in (0..CellId::AXES.len()).rev() {
        globs = join_along(axis, globs);
    }
    globs.iter().map(|parts| parts.join("/")).collect()
}

/// The parts of a glob over cells.
type Glob = [String; 4];

/// Makes one glob of those that differ on this axis alone.
fn join_along(axis: usize, globs: Vec<Glob>) -> Vec<Glob> {
    let mut taken_apart = Vec::new();
    for mut glob in globs {
        let name = std::mem::take(&mut glob[axis]);
        taken_apart.push((glob, name));
    }
    let mut joined = Vec::new();
    for (mut glob, names) in grouped(taken_apart) {
        glob[axis] = match &names[..] {
            [only] => only.clone(),
            _ => format!("{{{}}}", names.join(",")),
        };
        joined.push(glob);
    }
    joined
}

pub struct Triage<'a> {
    pub unexpected: Vec<Group<'a>>,
    /// Indeterminate cells, then cells with a failed gap or with evidence that could not be read.
    pub indeterminate: Vec<Group<'a>>,
    /// Cells with a check that there was no way to try.
    pub not_checked: Vec<Group<'a>>,
    /// Failures and findings that no rule speaks of.
    pub unchecked: Vec<Group<'a>>,
    pub fixed: Vec<Group<'a>>,
    pub latent: Vec<Group<'a>>,
    pub unsupported: Vec<Group<'a>>,
}

impl<'a> Triage<'a> {
    pub fn of(grids: &[Grid<'a>]) -> Self {
        let cells: Vec<&Cell> = grids.iter().flat_map(Grid::cells).collect();
        let mut indeterminate = by_reason(&cells, Outcome::Indeterminate);
        indeterminate.extend(by_gap(&cells, |gap| gap.failed));
        indeterminate.extend(grids.iter().filter_map(with_unread_evidence));
        let mut unchecked = with_verdict(&cells, Verdict::Unchecked);
        unchecked.retain(|(cell, harm)| cell.outcome.is_failure() || harm.is_some());
        Self {
            unexpected: by_cause(with_verdict(&cells, Verdict::Unexpected)),
            indeterminate,
            not_checked: by_gap(&cells, |gap| !gap.failed),
            unchecked: by_cause(unchecked),
            fixed: by_cause(with_verdict(&cells, Verdict::Fixed)),
            latent: by_cause(with_latent_findings(&cells)),
            unsupported: by_reason(&cells, Outcome::Unsupported),
        }
    }
}

/// A cell, with the finding that it is listed for.
type Member<'a> = (&'a Cell, Option<&'a Finding>);

/// Each with its first finding that did harm.
fn with_verdict<'a>(cells: &[&'a Cell], verdict: Verdict) -> Vec<Member<'a>> {
    let mut members = Vec::new();
    for &cell in cells.iter().filter(|cell| cell.verdict == verdict) {
        members.push((cell, cell.findings.iter().find(|finding| !finding.latent)));
    }
    members
}

/// A cell stands here once for each such finding.
fn with_latent_findings<'a>(cells: &[&'a Cell]) -> Vec<Member<'a>> {
    let mut members = Vec::new();
    for &cell in cells {
        for finding in cell.findings.iter().filter(|finding| finding.latent) {
            members.push((cell, Some(finding)));
        }
    }
    members
}

fn with_unread_evidence<'a>(grid: &Grid<'a>) -> Option<Group<'a>> {
    let mut cells = Vec::new();
    for entry in &grid.entries {
        let has_no_cause = entry.cell.outcome.is_observed() && !entry.cell.has_failed_gap();
        if has_no_cause && entry.cell_summary.has(Mark::Unknown) {
            cells.push(entry.cell);
        }
    }
    if cells.is_empty() {
        return None;
    }
    Some(Group {
        cause: "unknown",
        subject: grid.case.into(),
        finding: None,
        message: "The outcome is known, but a symbol's linkage or inlining could not be read.",
        cells,
    })
}

/// The largest group comes first.
fn by_cause(members: Vec<Member<'_>>) -> Vec<Group<'_>> {
    // Two cases may each have a `helper`, with different stories, so the case is part of the key.
    let keyed = members
        .into_iter()
        .map(|member @ (cell, _)| ((cause_and_subject(member), &cell.id.case), member));
    let mut groups = Vec::new();
    for (((cause, subject), _), members) in grouped(keyed) {
        let (first, finding) = members[0];
        let message = match finding {
            Some(finding) => &finding.message,
            None => first.reason.as_deref().unwrap_or_default(),
        };
        let mut cells: Vec<&Cell> = members.into_iter().map(|(cell, _)| cell).collect();
        cells.dedup_by_key(|cell| &cell.id);
        groups.push(Group {
            cause,
            subject: subject.into(),
            finding,
            message,
            cells,
        });
    }
    groups.sort_by_key(|group| Reverse(group.cells.len()));
    groups
}

fn cause_and_subject((cell, finding): Member<'_>) -> (&'static str, &str) {
    if let Some(finding) = finding {
        return (finding.kind.into(), &finding.source_name);
    }
    if cell.outcome == Outcome::Ok && cell.verdict == Verdict::Unexpected {
        return ("ok, but not as expected", &cell.id.case);
    }
    (cell.outcome.into(), &cell.id.case)
}

fn by_reason<'a>(cells: &[&'a Cell], outcome: Outcome) -> Vec<Group<'a>> {
    let mut keyed = Vec::new();
    for &cell in cells.iter().filter(|cell| cell.outcome == outcome) {
        let reason = cell.reason.as_deref().unwrap_or("No reason was recorded.");
        keyed.push((reason, cell));
    }
    let mut groups = Vec::new();
    for (message, cells) in grouped(keyed) {
        groups.push(Group {
            cause: outcome.into(),
            subject: String::new(),
            finding: None,
            message,
            cells,
        });
    }
    groups
}

/// One check that has one cause is one group, in whatever units and cases.
pub fn by_gap<'a>(cells: &[&'a Cell], is_wanted: fn(&Gap) -> bool) -> Vec<Group<'a>> {
    let mut keyed = Vec::new();
    for &cell in cells {
        for gap in cell.gaps.iter().filter(|gap| is_wanted(gap)) {
            keyed.push(((&gap.check, &gap.why), (&gap.place, cell)));
        }
    }
    let mut groups = Vec::new();
    for ((check, why), members) in grouped(keyed) {
        let (places, mut cells): (Vec<_>, Vec<&Cell>) = members.into_iter().unzip();
        cells.dedup_by_key(|cell| &cell.id);
        let places = and_list(shortlist(distinct(places), PLACES_OF_A_GAP));
        groups.push(Group {
            cause: GAP,
            subject: format!("{check} of {places}"),
            finding: None,
            message: why,
            cells,
        });
    }
    groups
}

/// How many different cells the groups hold.
pub fn cell_count(groups: &[Group]) -> usize {
    let cells = groups.iter().flat_map(|group| &group.cells);
    cells.map(|cell| &cell.id).unique().count()
}

#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Totals {
    pub cells: usize,
    pub ok: usize,
    pub failing: usize,
    pub unsupported: usize,
    pub indeterminate: usize,
    pub unexpected: usize,
    pub known_bug: usize,
    pub fixed: usize,
    /// Observed, with no rule to hold them to.
    pub unchecked: usize,
    pub with_gap: usize,
    pub with_failed_gap: usize,
}

impl Totals {
    pub fn of<'a>(cells: impl IntoIterator<Item = &'a Cell>) -> Self {
        let mut totals = Self::default();
        for cell in cells {
            totals.cells += 1;
            totals.with_gap += usize::from(!cell.gaps.is_empty());
            totals.with_failed_gap += usize::from(cell.has_failed_gap());
            totals.add_outcome(cell.outcome, 1);
            if cell.verdict != Verdict::Unchecked || cell.outcome.is_observed() {
                totals.add_verdict(cell.verdict, 1);
            }
        }
        totals
    }

    pub fn of_summary(run: &RunSummary) -> Self {
        let mut totals = Self {
            cells: run.cells,
            with_gap: run.with_gap,
            with_failed_gap: run.with_failed_gap,
            ..Self::default()
        };
        for (&outcome, &cells) in &run.outcomes {
            totals.add_outcome(outcome, cells);
        }
        for (&verdict, &cells) in &run.verdicts {
            totals.add_verdict(verdict, cells);
        }
        // A cell that observed nothing has that verdict too.
        let unobserved = totals.unsupported + totals.indeterminate;
        totals.unchecked = totals.unchecked.saturating_sub(unobserved);
        totals
    }

    fn add_outcome(&mut self, outcome: Outcome, cells: usize) {
        match outcome {
            Outcome::Ok => self.ok += cells,
            Outcome::Unsupported => self.unsupported += cells,
            Outcome::Indeterminate => self.indeterminate += cells,
            _ => self.failing += cells,
        }
    }

    fn add_verdict(&mut self, verdict: Verdict, cells: usize) {
        match verdict {
            Verdict::Unexpected => self.unexpected += cells,
            Verdict::KnownBug => self.known_bug += cells,
            Verdict::Fixed => self.fixed += cells,
            Verdict::Unchecked => self.unchecked += cells,
            Verdict::Expected => {}
        }
    }

    /// `48 cells: 30 ok, 18 failing`.
    pub fn outcomes(&self) -> String {
        let mut parts = Vec::new();
        for (cells, word) in [
            (self.ok, "ok"),
            (self.failing, "failing"),
            (self.unsupported, "unsupported"),
            (self.indeterminate, "indeterminate"),
        ] {
            if cells > 0 {
                parts.push(format!("{cells} {word}"));
            }
        }
        if parts.is_empty() {
            return "0 cells".into();
        }
        format!("{}: {}", count(self.cells, "cell"), parts.join(", "))
    }
}

/// The run in a few words, and whether that is good news, bad news or neither.
pub fn headline(run: &Run, totals: &Totals) -> (Severity, String) {
    standing(run.is_finished(), totals)
}

/// The headline of a run of which only the totals are at hand.
pub fn standing(is_finished: bool, totals: &Totals) -> (Severity, String) {
    if totals.unexpected > 0 {
        return (Severity::Bad, count(totals.unexpected, "unexpected cell"));
    }
    if totals.indeterminate > 0 {
        let cells = count(totals.indeterminate, "cell");
        return (Severity::Unsure, format!("{cells} could not be told"));
    }
    let observed = totals.ok + totals.failing;
    if observed == 0 {
        return (Severity::Unsure, "No cell ran".into());
    }
    if !is_finished {
        return (Severity::Unsure, "The run did not finish".into());
    }
    if totals.with_failed_gap > 0 {
        let cells = count(totals.with_failed_gap, "cell");
        return (
            Severity::Unsure,
            format!("{cells} could not be checked in full"),
        );
    }
    let (severity, headline) = match totals.unchecked {
        0 => (Severity::Good, "Nothing unexpected".into()),
        cells if cells == observed => (Severity::Off, "No expectations to check".into()),
        cells => (
            Severity::Good,
            format!("Nothing unexpected, {cells} unchecked"),
        ),
    };
    if totals.with_gap > 0 {
        let cells = count(totals.with_gap, "cell");
        return (Severity::Partial, format!("{headline}. {cells} with a gap"));
    }
    (severity, headline)
}

/// The run's own notices, and what else a reader must know before believing it.
pub fn notices(run: &Run) -> Vec<&str> {
    let mut notices: Vec<&str> = run.notices.iter().map(String::as_str).collect();
    if !run.is_finished() {
        notices.push("This run was interrupted or passed its deadline.");
    }
    notices
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{model::CellGlob, report::sample};

    #[test]
    fn one_cause_is_one_group() {
        let run = sample::run();
        let triage = Triage::of(&Grid::all(&run));
        let [group] = &triage.unexpected[..] else {
            panic!("{} groups", triage.unexpected.len())
        };
        assert_eq!(
            (group.cause, &*group.subject),
            ("discardable-definition", "ensure")
        );
        assert_eq!(group.globs(), ["inline-helper/inline/gcc-12/{O2,O3}"]);
    }

    #[test]
    fn globs_match_the_group_and_nothing_else() {
        let run = sample::run();
        for step in 1..8 {
            let cells: Vec<_> = run.cells.iter().step_by(step).collect();
            let group = Group {
                cause: "",
                subject: String::new(),
                finding: None,
                message: "",
                cells,
            };
            let globs: Vec<CellGlob> = group
                .globs()
                .iter()
                .map(|glob| glob.parse().unwrap())
                .collect();
            let matched: Vec<_> = run
                .cells
                .iter()
                .filter(|c| globs.iter().any(|g| g.matches(&c.id)))
                .collect();
            assert_eq!(matched, group.cells);
        }
    }
}
