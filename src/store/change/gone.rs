//! Tells a cell that is gone from one that a run did not ask for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::{CellGlob, CellId, HOST_TOOLCHAINS, Run, Selection};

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
        let mut used = BTreeSet::new();
        for cell in &run.cells {
            for (axis, name) in cell.id.parts().into_iter().enumerate() {
                used.insert((cell.id.case.as_str(), axis, name));
            }
        }
        let globs = run.selection.cells.iter();
        let saw_something = run.cells.iter().any(|cell| cell.outcome.is_observed());
        Self {
            run,
            globs: globs.filter_map(|glob| glob.parse().ok()).collect(),
            used,
            vouches: run.is_finished() && run.selection.shard.is_none() && saw_something,
        }
    }

    /// `earlier` says how the cell came to be built before: one that only ever ran on request, as with
    /// `--toolchain clang-14`, is not missing from a bare run.
    pub fn would_hold(&self, id: &CellId, earlier: Defaults) -> bool {
        if !self.vouches || self.is_swapped_for_host(id) {
            return false;
        }
        let has_globs = !self.run.selection.cells.is_empty();
        if has_globs && !self.globs.iter().any(|glob| glob.matches(id)) {
            return false;
        }
        (0..4).all(|axis| self.would_hold_on_axis(id, axis, earlier))
    }

    fn would_hold_on_axis(&self, id: &CellId, axis: usize, earlier: Defaults) -> bool {
        let name = id.parts()[axis];
        let requested = lists(&self.run.selection)[axis];
        if !requested.is_empty() {
            return requested.iter().any(|listed| listed == name);
        }
        earlier.0[axis] || self.used.contains(&(id.case.as_str(), axis, name))
    }

    /// With no engine a bare run has the `host-` columns in place of the matrix's. Neither set is gone.
    fn is_swapped_for_host(&self, id: &CellId) -> bool {
        let columns = &self.run.toolchains;
        if columns.contains_key(&id.toolchain) {
            return false;
        }
        is_stand_in(&id.toolchain) != columns.keys().all(|name| is_stand_in(name))
    }
}

fn is_stand_in(toolchain: &str) -> bool {
    HOST_TOOLCHAINS.contains(&toolchain)
}
