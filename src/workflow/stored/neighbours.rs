//! The stored cells that differ least from one cell, and end the other way.

use std::collections::BTreeSet;

use super::StoredCell;
use crate::{
    model::{CellId, Run},
    report::cell::nearest,
    workflow::Result,
};

/// How many other runs are opened in search of a neighbour.
const MOST_RUNS: usize = 5;

#[derive(Default)]
pub struct Neighbours {
    pub nearest: Option<StoredCell>,
    /// The nearest along each other axis.
    pub also: Vec<CellId>,
}

impl StoredCell {
    pub fn neighbours(&self) -> Result<Neighbours> {
        // A run of a few cells leaves the rest of the case to other runs.
        let mut other_runs = Vec::new();
        if !self.has_neighbour_in_own_run() {
            other_runs = self.runs_with_the_rest_of_the_case();
        }
        let runs: Vec<&Run> = [&self.run].into_iter().chain(&other_runs).collect();
        let ranked = nearest::ranked(&self.run, &self.cell, &runs);
        let Some(&(run, cell)) = ranked.first() else {
            return Ok(Neighbours::default());
        };

        let mut axes_taken = BTreeSet::from([self.axes_to(&cell.id)]);
        let mut also = Vec::new();
        for (_, other) in &ranked {
            let axes = self.axes_to(&other.id);
            if axes.len() == 1 && axes_taken.insert(axes) {
                also.push(other.id.clone());
            }
        }
        let nearest = Some(Self::new(&self.store, run.clone(), cell.clone())?);
        Ok(Neighbours { nearest, also })
    }

    /// The axes along which another cell differs from this one.
    fn axes_to(&self, other: &CellId) -> Vec<&'static str> {
        let differences = nearest::axes(&self.cell.id, other);
        differences.into_iter().map(|(axis, ..)| axis).collect()
    }

    fn has_neighbour_in_own_run(&self) -> bool {
        let ranked = nearest::ranked(&self.run, &self.cell, &[&self.run]);
        let nearest = ranked.first();
        nearest.is_some_and(|(_, cell)| self.axes_to(&cell.id).len() <= 1)
    }

    /// The newest first. Each keeps only the observed cells that this run and the newer ones lack.
    fn runs_with_the_rest_of_the_case(&self) -> Vec<Run> {
        let mut ids = BTreeSet::new();
        for (cell, timeline) in self.store.timelines().unwrap_or_default().cells {
            if cell.case == self.cell.id.case {
                ids.extend(timeline.spans.last().map(|span| span.last.clone()));
            }
        }
        ids.remove(&self.run.id);

        let mut seen: BTreeSet<_> = self.run.cells.iter().map(|cell| cell.id.clone()).collect();
        let mut runs = Vec::new();
        for id in ids.iter().rev().take(MOST_RUNS) {
            let Ok(mut run) = self.store.load(id) else {
                continue;
            };
            run.cells
                .retain(|cell| cell.outcome.is_observed() && seen.insert(cell.id.clone()));
            runs.push(run);
        }
        runs
    }
}
