//! Compares a run with what the index has seen so far, and makes it part of that.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Error, RUN, Result, Store, Upgrade,
    change::{CellChange, Changes, Defaults, Reach, Sight, ToolchainChange, observation_digest},
    index::Index,
};
use crate::model::{Cell, CellId, Outcome, Run};

/// A determinate cell, with the digest of what was observed in it.
type Seen<'a> = (&'a Cell, String);

impl Index {
    pub fn fold(&mut self, run: &Run, store: &Store) -> Result<Changes> {
        let mut seen = Vec::new();
        for cell in &run.cells {
            if cell.outcome != Outcome::Indeterminate {
                seen.push((cell, observation_digest(cell)));
            }
        }
        let mut changes = self.compare(run, &mut seen, store)?;
        self.extend_timelines(run, seen, &changes);
        self.note_gone_cells(run, &mut changes);
        self.note_upgrades(run, &mut changes);
        changes.sort();
        changes.edits = store.edits(&changes);
        Ok(changes)
    }

    /// Opens only those earlier runs that last saw a cell which now differs.
    ///
    /// A cell that has lost evidence leaves `seen`, so that the next run is held against the last whole one.
    fn compare(&self, run: &Run, seen: &mut Vec<Seen>, store: &Store) -> Result<Changes> {
        let mut changes = Changes {
            indeterminate: run.cells.len() - seen.len(),
            ..Changes::none(&run.id)
        };
        let mut differing: BTreeMap<&str, Vec<&Cell>> = BTreeMap::new();
        for (cell, digest) in &*seen {
            let Some(span) = self.timelines.last_span(&cell.id) else {
                changes.changes.push(CellChange::new(run, cell));
                continue;
            };
            if span.digest != *digest {
                differing.entry(&span.last).or_default().push(cell);
            } else if self.timelines.cells[&cell.id].gone.is_some() {
                changes.changes.push(CellChange::new(run, cell));
            } else {
                changes.same += 1;
            }
        }
        let mut uncompared = BTreeSet::new();
        for (id, cells) in differing {
            let (old, earlier) = earlier_cells(store, id, &cells)?;
            for cell in cells {
                let Some(before) = earlier.get(&cell.id) else {
                    return Err(Error::damaged(id, RUN, "a cell is missing"));
                };
                match Sight::between(before, cell) {
                    Sight::Comparable => {
                        let [before, cell] = [before, cell].map(|it| store.with_inventory(it));
                        changes.compare((&old, &before), (run, &cell));
                    }
                    Sight::Regained => changes.changes.push(CellChange::new(run, cell)),
                    Sight::Lost => {
                        uncompared.insert(&cell.id);
                    }
                }
            }
        }
        changes.indeterminate += uncompared.len();
        seen.retain(|(cell, _)| !uncompared.contains(&cell.id));
        Ok(changes)
    }

    fn extend_timelines(&mut self, run: &Run, seen: Vec<Seen>, changes: &Changes) {
        let by_id: BTreeMap<&CellId, &CellChange> = changes
            .changes
            .iter()
            .map(|cell| (&cell.id, cell))
            .collect();
        let defaults = Defaults::of(&run.selection);
        for (cell, digest) in seen {
            let timeline = self.timelines.cells.entry(cell.id.clone()).or_default();
            timeline.defaults = timeline.defaults.or(defaults);
            timeline.observe(run, cell, digest, by_id.get(&cell.id).copied());
        }
    }

    fn note_gone_cells(&mut self, run: &Run, changes: &mut Changes) {
        let reach = Reach::of(run);
        let held: BTreeSet<&CellId> = run.cells.iter().map(|cell| &cell.id).collect();
        for (id, timeline) in &mut self.timelines.cells {
            if held.contains(id) || timeline.gone.is_some() {
                continue;
            }
            if !reach.would_hold(id, timeline.defaults) {
                continue;
            }
            if let Some(span) = timeline.spans.last() {
                let change = CellChange::gone(id, &span.last, span.outcome);
                changes.changes.push(change);
                timeline.gone = Some(run.id.clone());
            }
        }
    }

    fn note_upgrades(&mut self, run: &Run, changes: &mut Changes) {
        for (name, record) in &run.toolchains {
            // A toolchain that could not be probed may well be what it was.
            if record.version.is_empty() {
                continue;
            }
            let Some(before) = self.toolchains.insert(name.clone(), record.clone()) else {
                continue;
            };
            let Some(change) = ToolchainChange::upgrade(name, &before, record) else {
                continue;
            };
            let upgrades = self.timelines.upgrades.entry(name.clone()).or_default();
            upgrades.push(Upgrade {
                run: run.id.clone(),
                old: change.old.clone(),
                new: change.new.clone(),
            });
            changes.toolchains.insert(change);
        }
    }
}

/// The run `id` with no cells, and what it saw in these.
fn earlier_cells(
    store: &Store,
    id: &str,
    cells: &[&Cell],
) -> Result<(Run, BTreeMap<CellId, Cell>)> {
    let wanted: BTreeSet<&CellId> = cells.iter().map(|cell| &cell.id).collect();
    let mut earlier = BTreeMap::new();
    let run = store.visit_cells(id, |cell| {
        if wanted.contains(&cell.id) {
            earlier.insert(cell.id.clone(), cell);
        }
    })?;
    Ok((run, earlier))
}
