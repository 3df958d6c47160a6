//! What a reader should look at first, grouped so that one cause is one item.

use std::{cmp::Reverse, collections::BTreeSet};

use super::{
    cell_summary::{Mark, Severity},
    grid::{Grid, distinct, grouped},
};
use crate::model::{Cell, CellId, Finding, Outcome, Run, Verdict, text::count};

/// Cells that share a cause.
pub struct Group<'a> {
    /// A finding's kind, or else the outcome.
    pub cause: &'static str,
    /// The symbol's source name, or else the case. Empty where the reason alone makes the group.
    pub subject: &'a str,
    /// As found in the first cell.
    pub finding: Option<&'a Finding>,
    /// The finding's message, or else the first cell's reason.
    pub message: &'a str,
    pub cells: Vec<&'a Cell>,
}

impl<'a> Group<'a> {
    /// The different ways in which the cells depart from their rules, and the known bugs behind them.
    pub fn notes(&self) -> Vec<&'a str> {
        let notes = self
            .cells
            .iter()
            .flat_map(|cell| cell.mismatches.iter().chain(&cell.known_bug));
        distinct(notes.map(String::as_str))
    }

    pub fn globs(&self) -> Vec<String> {
        globs(self.cells.iter().map(|cell| &cell.id))
    }
}

/// Globs that match these cells and no others, such as `case/inline/{gcc-12,rocm}/{O2,O3}`.
pub fn globs<'a>(ids: impl IntoIterator<Item = &'a CellId>) -> Vec<String> {
    let mut rows: Vec<[String; 4]> = ids
        .into_iter()
        .map(|id| id.parts().map(String::from))
        .collect();
    for axis in (0..4).rev() {
        let apart = rows.into_iter().map(|mut row| {
            let name = std::mem::take(&mut row[axis]);
            (row, name)
        });
        let joined = grouped(apart).into_iter().map(|(mut row, names)| {
            row[axis] = if names.len() == 1 {
                names.concat()
            } else {
                format!("{{{}}}", names.join(","))
            };
            row
        });
        rows = joined.collect();
    }
    rows.iter().map(|row| row.join("/")).collect()
}

pub struct Triage<'a> {
    pub unexpected: Vec<Group<'a>>,
    /// Indeterminate cells, then cells with evidence that could not be read.
    pub indeterminate: Vec<Group<'a>>,
    /// Failures and findings that no rule speaks of.
    pub unchecked: Vec<Group<'a>>,
    pub fixed: Vec<Group<'a>>,
    pub latent: Vec<Group<'a>>,
    pub unsupported: Vec<Group<'a>>,
}

impl<'a> Triage<'a> {
    pub fn of(grids: &[Grid<'a>]) -> Self {
        let entries = || grids.iter().flat_map(|grid| &grid.entries);
        let cells = || entries().map(|entry| entry.cell);
        let harm = |cell: &'a Cell| (cell, cell.findings.iter().find(|finding| !finding.latent));
        let judged = |verdict| {
            cells()
                .filter(move |cell| cell.verdict == verdict)
                .map(harm)
        };
        let latent = cells().flat_map(|cell| {
            cell.findings
                .iter()
                .filter(|finding| finding.latent)
                .map(move |finding| (cell, Some(finding)))
        });
        let mut indeterminate =
            by_reason(cells().filter(|cell| cell.outcome == Outcome::Indeterminate));
        let unread =
            entries().filter(|e| e.cell.outcome.is_observed() && e.cell_summary.has(Mark::Unknown));
        indeterminate.extend(grouped(unread.map(|e| (e.cell.id.case.as_str(), e.cell))).into_iter().map(
            |(subject, cells)| Group {
                cause: "unknown",
                subject,
                finding: None,
                message: "The outcome is known, but a symbol's linkage or inlining could not be read.",
                cells,
            },
        ));
        Self {
            unexpected: by_cause(judged(Verdict::Unexpected)),
            indeterminate,
            unchecked: by_cause(
                judged(Verdict::Unchecked)
                    .filter(|(cell, harm)| cell.outcome.is_failure() || harm.is_some()),
            ),
            fixed: by_cause(judged(Verdict::Fixed)),
            latent: by_cause(latent),
            unsupported: by_reason(cells().filter(|cell| cell.outcome == Outcome::Unsupported)),
        }
    }
}

/// The largest group comes first.
fn by_cause<'a>(cells: impl Iterator<Item = (&'a Cell, Option<&'a Finding>)>) -> Vec<Group<'a>> {
    // Two cases may each have a `helper`, with different stories, so the case is part of the key.
    let keyed = cells.map(|(cell, finding)| {
        let (cause, subject) = match finding {
            Some(finding) => (finding.kind.into(), finding.source_name.as_str()),
            None if (cell.outcome, cell.verdict) == (Outcome::Ok, Verdict::Unexpected) => {
                ("ok, but not as expected", cell.id.case.as_str())
            }
            None => (cell.outcome.into(), cell.id.case.as_str()),
        };
        ((cause, subject, &cell.id.case), (cell, finding))
    });
    let mut groups: Vec<_> = grouped(keyed)
        .into_iter()
        .map(|((cause, subject, _), members)| {
            let (first, finding) = members[0];
            let message = finding
                .map(|f| &f.message)
                .or(first.reason.as_ref())
                .map_or("", String::as_str);
            let mut cells: Vec<_> = members.into_iter().map(|(cell, _)| cell).collect();
            cells.dedup_by_key(|cell| &cell.id);
            Group {
                cause,
                subject,
                finding,
                message,
                cells,
            }
        })
        .collect();
    groups.sort_by_key(|group| Reverse(group.cells.len()));
    groups
}

fn by_reason<'a>(cells: impl Iterator<Item = &'a Cell>) -> Vec<Group<'a>> {
    grouped(cells.map(|cell| {
        (
            cell.reason.as_deref().unwrap_or("No reason was recorded."),
            cell,
        )
    }))
    .into_iter()
    .map(|(message, cells)| Group {
        cause: cells[0].outcome.into(),
        subject: "",
        finding: None,
        message,
        cells,
    })
    .collect()
}

/// How many different cells the groups hold.
pub fn cell_count(groups: &[Group]) -> usize {
    groups
        .iter()
        .flat_map(|group| &group.cells)
        .map(|cell| &cell.id)
        .collect::<BTreeSet<_>>()
        .len()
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
}

impl Totals {
    pub fn of<'a>(cells: impl IntoIterator<Item = &'a Cell>) -> Self {
        let mut totals = Self::default();
        for cell in cells {
            totals.cells += 1;
            *match cell.outcome {
                Outcome::Ok => &mut totals.ok,
                Outcome::Unsupported => &mut totals.unsupported,
                Outcome::Indeterminate => &mut totals.indeterminate,
                _ => &mut totals.failing,
            } += 1;
            match cell.verdict {
                Verdict::Unexpected => totals.unexpected += 1,
                Verdict::KnownBug => totals.known_bug += 1,
                Verdict::Fixed => totals.fixed += 1,
                Verdict::Unchecked if cell.outcome.is_observed() => totals.unchecked += 1,
                Verdict::Unchecked | Verdict::Expected => {}
            }
        }
        totals
    }

    /// `48 cells: 30 ok, 18 failing`.
    pub fn outcomes(&self) -> String {
        let parts = [
            (self.ok, "ok"),
            (self.failing, "failing"),
            (self.unsupported, "unsupported"),
            (self.indeterminate, "indeterminate"),
        ];
        let parts: Vec<_> = parts
            .iter()
            .filter(|(n, _)| *n > 0)
            .map(|(n, word)| format!("{n} {word}"))
            .collect();
        if parts.is_empty() {
            "0 cells".into()
        } else {
            format!("{}: {}", count(self.cells, "cell"), parts.join(", "))
        }
    }
}

/// The run in a few words, and whether that is good news, bad news or neither.
pub fn headline(run: &Run, totals: &Totals) -> (Severity, String) {
    standing(run.complete, totals)
}

/// The headline of a run of which only the totals are at hand.
pub fn standing(complete: bool, totals: &Totals) -> (Severity, String) {
    let observed = totals.ok + totals.failing;
    if totals.unexpected > 0 {
        (Severity::Bad, count(totals.unexpected, "unexpected cell"))
    } else if totals.indeterminate > 0 {
        (
            Severity::Unsure,
            format!("{} could not be told", count(totals.indeterminate, "cell")),
        )
    } else if observed == 0 {
        (Severity::Unsure, "No cell ran".into())
    } else if !complete {
        (Severity::Unsure, "The run did not finish".into())
    } else if totals.unchecked == observed {
        (Severity::Off, "No expectations to check".into())
    } else if totals.unchecked > 0 {
        (
            Severity::Good,
            format!("Nothing unexpected, {} unchecked", totals.unchecked),
        )
    } else {
        (Severity::Good, "Nothing unexpected".into())
    }
}

/// The run's own notices, and what else a reader must know before believing it.
pub fn notices(run: &Run) -> Vec<&str> {
    let unfinished = (!run.complete).then_some("This run was interrupted or passed its deadline.");
    run.notices
        .iter()
        .map(String::as_str)
        .chain(unfinished)
        .collect()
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
            (group.cause, group.subject),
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
                subject: "",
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
