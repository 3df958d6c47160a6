//! Gaps in the words that every report shares.

use serde::Serialize;

use super::{cell_summary::Severity, grid::grouped};
use crate::model::{
    Gap,
    text::{and_list, count, shortlist},
};

/// How many places a short line names.
const PLACES: usize = 4;

/// The gaps that one check has for one cause.
#[derive(Serialize)]
pub struct GapGroup<'a> {
    pub check: &'a str,
    pub why: &'a str,
    pub places: Vec<&'a str>,
    pub tone: Severity,
    pub label: &'static str,
}

impl<'a> GapGroup<'a> {
    /// Those that failed come first.
    pub fn all(gaps: impl IntoIterator<Item = &'a Gap>) -> Vec<Self> {
        let keyed = gaps
            .into_iter()
            .map(|gap| ((gap.failed, &gap.check, &gap.why), gap.place.as_str()));
        let mut by_cause = grouped(keyed);
        by_cause.sort_by_key(|((failed, ..), _)| !failed);
        let mut groups = Vec::new();
        for ((failed, check, why), places) in by_cause {
            groups.push(Self {
                check,
                why,
                places,
                tone: if failed {
                    Severity::Unsure
                } else {
                    Severity::Partial
                },
                label: label(failed),
            });
        }
        groups
    }

    /// `not checked: link of app and tool`
    pub fn title(&self) -> String {
        let places = and_list(shortlist(&self.places, PLACES));
        format!("{}: {} of {places}", self.label, self.check)
    }
}

fn label(failed: bool) -> &'static str {
    if failed {
        "could not check"
    } else {
        "not checked"
    }
}

/// One gap on one line.
pub fn sentence(gap: &Gap) -> String {
    format!("{}: {gap}", label(gap.failed))
}

/// `2 gaps, 1 failed`. Empty if there is none.
pub fn tally(gaps: &[Gap]) -> String {
    let failed = gaps.iter().filter(|gap| gap.failed).count();
    match (gaps.len(), failed) {
        (0, _) => String::new(),
        (all, 0) => count(all, "gap"),
        (all, failed) if all == failed => count(all, "failed gap"),
        (all, failed) => format!("{all} gaps, {failed} failed"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        report::{
            command::webhook,
            grid::Grid,
            junit, markdown, sample,
            terminal::{self, Screen},
            triage::{self, Totals},
        },
        store::change::Changes,
    };

    #[test]
    fn every_form_of_a_run_names_a_gap_and_is_not_green() {
        let screen = Screen {
            width: 100,
            colour: false,
        };
        for (gap, square, severity, errors) in [
            (
                Gap::failed("definitions", "a.c", "no dump"),
                "ok, unread",
                Severity::Unsure,
                3,
            ),
            (
                Gap::not_tried("run", "a.c", "no dump"),
                "ok, gap",
                Severity::Partial,
                0,
            ),
        ] {
            let run = sample::with_gap(&gap);
            assert_eq!(run.complete, !gap.failed);
            assert_eq!(triage::headline(&run, &Totals::of(&run.cells)).0, severity);

            let (matrix, markdown) = (
                terminal::matrix(&run, false, screen),
                markdown::render(&run, &Grid::all(&run), None),
            );
            assert!(
                matrix.contains(square) && markdown.contains(square),
                "{matrix}"
            );
            let xml = junit::render(&run).unwrap();
            assert_eq!(xml.matches("<error ").count(), errors);
            let morning = terminal::changes::Morning {
                hunt: None,
                farm: "farm",
                run: &run,
                changes: &Changes::none(&run.id),
                timelines: &Default::default(),
            };
            let message = webhook::render(morning, None);
            for text in [matrix, markdown, xml, message] {
                for part in [&gap.check, &gap.place, &gap.why] {
                    assert!(text.contains(part), "{part} is not in {text}");
                }
                assert!(!text.contains("did not finish") && !text.contains("interrupted"));
            }
        }
    }
}
