//! Tells a cell that is gone from one that a run did not ask for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::{CellGlob, CellId, Run, Selection};

/// For case, variant, toolchain and profile: whether the farm chose it, rather than the command line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Defaults([bool; 4]);

impl Defaults {
    pub fn of(selection: &Selection) -> Self {
        let parts = selection
            .cells
            .iter()
            .map(|glob| glob.trim_end_matches('/').split('/').count())
            .max();
        let lists = lists(selection);
        Self([0, 1, 2, 3].map(|axis| lists[axis].is_empty() && parts.unwrap_or(0) <= axis))
    }

    pub fn or(self, other: Self) -> Self {
        Self([0, 1, 2, 3].map(|axis| self.0[axis] || other.0[axis]))
    }
}

fn lists(selection: &Selection) -> [&[String]; 4] {
    [
        &[],
        &selection.variants,
        &selection.toolchains,
        &selection.profiles,
    ]
}

/// Which cells a run would hold if they were still defined.
pub struct Reach<'a> {
    run: &'a Run,
    globs: Vec<CellGlob>,
    /// The case, axis and name of every part of every cell.
    used: BTreeSet<(&'a str, usize, &'a str)>,
    /// A run that saw nothing, stopped early or is one shard of several cannot vouch for what it lacks.
    vouches: bool,
}

impl<'a> Reach<'a> {
    pub fn of(run: &'a Run) -> Self {
        let parts =
            |id: &'a CellId| [0, 1, 2, 3].map(|axis| (id.case.as_str(), axis, id.parts()[axis]));
        Self {
            run,
            globs: run
                .selection
                .cells
                .iter()
                .filter_map(|glob| glob.parse().ok())
                .collect(),
            used: run.cells.iter().flat_map(|cell| parts(&cell.id)).collect(),
            vouches: run.complete
                && run.selection.shard.is_none()
                && run.cells.iter().any(|cell| cell.outcome.is_observed()),
        }
    }

    /// `earlier` says how the cell came to be built before: one that only ever ran on request, as with
    /// `--toolchain clang-14`, is not missing from a bare run.
    pub fn would_hold(&self, id: &CellId, earlier: Defaults) -> bool {
        let selection = &self.run.selection;
        let on_axis = |(axis, (name, list)): (usize, (&str, &[String]))| match list {
            [] => earlier.0[axis] || self.used.contains(&(id.case.as_str(), axis, name)),
            list => list.iter().any(|listed| listed == name),
        };
        self.vouches
            && !self.swapped_for_host(id)
            && (selection.cells.is_empty() || self.globs.iter().any(|glob| glob.matches(id)))
            && id
                .parts()
                .into_iter()
                .zip(lists(selection))
                .enumerate()
                .all(on_axis)
    }

    /// With no engine a bare run has the `host-` columns in place of the matrix's. Neither set is gone.
    fn swapped_for_host(&self, id: &CellId) -> bool {
        let (stands_in, columns) = (
            |name: &String| name.starts_with("host-"),
            &self.run.toolchains,
        );
        !columns.contains_key(&id.toolchain)
            && stands_in(&id.toolchain) != columns.keys().all(stands_in)
    }
}
