//! Shards into the run that one machine would have made.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::Error;
use crate::{
    input::config::{Selected, Shard},
    model::{
        CaseLog, Cell, CellId, Outcome, RunKind, Selection, ToolchainRecord,
        text::{and_list, count},
    },
    pipeline::{CellResult, Finished, RunStart, run_of},
};

/// One try at one shard.
pub struct Part {
    /// What messages call it.
    pub name: String,
    pub finished: Finished,
}

/// `selected` is the whole selection, cut into `shards`. `fate` says why a shard, by its number, left cells
/// unbuilt.
pub fn join(
    selected: &Selected,
    shards: usize,
    kind: RunKind,
    mut parts: Vec<Part>,
    fate: impl Fn(usize) -> String,
) -> Result<Finished, Error> {
    parts.sort_by(|a, b| a.finished.run.started.cmp(&b.finished.run.started));
    let (mut toolchains, mut notices) = join_toolchains(&parts)?;
    check_commits(&parts)?;
    let mut seconds = 0.0;
    let mut built = BTreeMap::new();
    for Part { mut finished, .. } in parts {
        seconds = finished.run.seconds.max(seconds);
        notices.append(&mut finished.run.notices);
        take_cells(&mut built, finished);
    }

    let mut cells = Vec::new();
    let mut logs: BTreeMap<String, CaseLog> = BTreeMap::new();
    let mut unbuilt_in_shard: BTreeMap<usize, usize> = BTreeMap::new();
    for (id, index) in selected.cells.iter().zip(selected.owners(shards)) {
        let CellResult { cell, log } = built.remove(id).unwrap_or_else(|| {
            *unbuilt_in_shard.entry(index).or_default() += 1;
            unbuilt_cell(id, shard(index, shards), &fate(index))
        });
        let toolchain = toolchains.entry(id.toolchain.clone());
        toolchain.or_insert_with(|| ToolchainRecord {
            error: cell.reason.clone(),
            ..ToolchainRecord::default()
        });
        let log_of_case = logs.entry(id.case.clone()).or_default();
        log_of_case.insert(id.clone(), log);
        cells.push(cell);
    }
    notices.extend(notices_of_unbuilt_cells(&unbuilt_in_shard, shards, fate));
    let mut run = run_of(kind, &selected.cases, cells, toolchains);
    notices.append(&mut run.notices);
    run.notices = notices.into_iter().unique().collect();
    run.selection = unsharded(&selected.selection);
    RunStart::now().stamp(&mut run);
    // The shards ran side by side.
    run.seconds = seconds;
    run.set_finished(unbuilt_in_shard.is_empty());
    Ok(Finished { run, logs })
}

/// The selection that a shard is a part of.
pub fn unsharded(selection: &Selection) -> Selection {
    Selection {
        shard: None,
        ..selection.clone()
    }
}

fn shard(index: usize, count: usize) -> Shard {
    Shard { index, count }
}

/// Adds the cells of a later try. Of two tries at a cell, the later determinate one counts.
fn take_cells(built: &mut BTreeMap<CellId, CellResult>, Finished { run, mut logs }: Finished) {
    let was_finished = run.is_finished();
    for cell in run.cells {
        if !is_determinate(&cell) {
            let earlier = built.get(&cell.id);
            if earlier.is_some_and(|earlier| is_determinate(&earlier.cell)) {
                continue;
            }
            // A try that was cut short says nothing about the cells that it did not reach.
            if !was_finished {
                built.remove(&cell.id);
                continue;
            }
        }
        let log_of_case = logs.entry(cell.id.case.clone()).or_default();
        let log = log_of_case.remove(&cell.id).unwrap_or_default();
        built.insert(cell.id.clone(), CellResult { cell, log });
    }
}

fn is_determinate(cell: &Cell) -> bool {
    cell.outcome != Outcome::Indeterminate
}

fn unbuilt_cell(id: &CellId, shard: Shard, fate: &str) -> CellResult {
    let reason = format!("shard {shard} {fate}");
    CellResult {
        cell: Cell::bare(id.clone(), Outcome::Indeterminate, Some(reason)),
        log: Vec::new(),
    }
}

/// One notice for all the shards that met the same fate.
fn notices_of_unbuilt_cells(
    unbuilt_in_shard: &BTreeMap<usize, usize>,
    shards: usize,
    fate: impl Fn(usize) -> String,
) -> Vec<String> {
    let mut by_fate: BTreeMap<String, (Vec<Shard>, usize)> = BTreeMap::new();
    for (&index, cells) in unbuilt_in_shard {
        let (alike, total) = by_fate.entry(fate(index)).or_default();
        alike.push(shard(index, shards));
        *total += cells;
    }
    let mut notices = Vec::new();
    for (fate, (alike, cells)) in by_fate {
        let which = if alike.len() == 1 {
            "shard"
        } else {
            "each of shards"
        };
        let (cells, alike) = (count(cells, "cell"), and_list(alike));
        notices.push(format!("{cells} indeterminate: {which} {alike} {fate}."));
    }
    notices
}

/// One record for each toolchain, with a notice where only the packages around the compiler differ.
fn join_toolchains(
    parts: &[Part],
) -> Result<(BTreeMap<String, ToolchainRecord>, Vec<String>), Error> {
    let mut records: BTreeMap<String, ToolchainRecord> = BTreeMap::new();
    let mut origins: BTreeMap<&String, &String> = BTreeMap::new();
    let mut notices = Vec::new();
    for part in parts {
        for (name, record) in &part.finished.run.toolchains {
            let Some(earlier) = records.get(name).filter(|known| known.error.is_none()) else {
                records.insert(name.clone(), record.clone());
                origins.insert(name, &part.name);
                continue;
            };
            // Its cells are indeterminate, so it says nothing that could be mixed in.
            if record.error.is_some() {
                continue;
            }
            if let Some((one, other)) = compiler_difference(earlier, record) {
                return Err(Error::Mismatch {
                    first: origins[name].clone(),
                    second: part.name.clone(),
                    difference: format!(
                        "{name} is `{one}` in the first and `{other}` in the second"
                    ),
                });
            }
            if earlier.packages != record.packages {
                notices.push(format!(
                    "{name} has one compiler version in every shard, and different versions of {}.",
                    and_list(differing_packages(earlier, record))
                ));
            }
        }
    }
    Ok((records, notices))
}

fn compiler_difference(a: &ToolchainRecord, b: &ToolchainRecord) -> Option<(String, String)> {
    let pairs = [
        (a.label(), b.label()),
        (a.banner.clone(), b.banner.clone()),
        (a.triple.clone(), b.triple.clone()),
    ];
    pairs.into_iter().find(|(one, other)| one != other)
}

fn differing_packages<'a>(a: &'a ToolchainRecord, b: &'a ToolchainRecord) -> BTreeSet<&'a String> {
    let names = a.packages.keys().chain(b.packages.keys());
    names
        .filter(|name| a.packages.get(*name) != b.packages.get(*name))
        .collect()
}

/// Every shard must have scanned a project at one commit.
fn check_commits(parts: &[Part]) -> Result<(), Error> {
    let mut known = BTreeMap::new();
    for part in parts {
        for cell in &part.finished.run.cells {
            let Some(revision) = cell.project.as_ref().and_then(|it| it.revision.as_ref()) else {
                continue;
            };
            let project = &cell.id.case;
            let (first, earlier) = *known.entry(project).or_insert((&part.name, revision));
            if *first != part.name && earlier.commit != revision.commit {
                let (one, other) = (earlier.short(), revision.short());
                return Err(Error::Mismatch {
                    first: first.clone(),
                    second: part.name.clone(),
                    difference: format!(
                        "{project} is at commit {one} in the first and {other} in the second"
                    ),
                });
            }
        }
    }
    Ok(())
}
