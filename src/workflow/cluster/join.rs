//! Shards into the run that one machine would have made.

use std::collections::{BTreeMap, BTreeSet};

use super::Error;
use crate::{
    input::config::{Selected, Shard},
    model::{
        CaseLog, Cell, CellId, FORMAT, Outcome, Run, RunKind, Selection, StepLog, ToolchainRecord,
        text::{and_list, count},
    },
    pipeline::{Finished, summarise},
    store,
};

/// One try at one shard.
pub struct Part {
    /// What messages call it.
    pub name: String,
    pub finished: Finished,
}

/// `selected` is the whole selection, cut into `shards`. Of two tries at a cell, the later determinate one
/// counts. `lost` says why a shard, by its number, gave nothing.
pub fn join(
    selected: &Selected,
    shards: usize,
    kind: RunKind,
    mut parts: Vec<Part>,
    lost: impl Fn(usize) -> String,
) -> Result<Finished, Error> {
    parts.sort_by(|a, b| a.finished.run.started.cmp(&b.finished.run.started));
    let (mut toolchains, mut notices) = toolchains(&parts)?;
    let seconds = parts
        .iter()
        .map(|part| part.finished.run.seconds)
        .fold(0.0, f64::max);
    let mut built: BTreeMap<CellId, (Cell, Vec<StepLog>, bool)> = BTreeMap::new();
    for Part {
        finished: Finished { run, mut logs },
        ..
    } in parts
    {
        notices.extend(run.notices);
        for cell in run.cells {
            let log = logs
                .get_mut(&cell.id.case)
                .and_then(|log| log.remove(&cell.id))
                .unwrap_or_default();
            let is_told = |cell: &Cell| cell.outcome != Outcome::Indeterminate;
            if is_told(&cell)
                || built
                    .get(&cell.id)
                    .is_none_or(|(earlier, ..)| !is_told(earlier))
            {
                let finished = run.complete || is_told(&cell);
                built.insert(cell.id.clone(), (cell, log, finished));
            }
        }
    }

    let (mut cells, mut logs) = (Vec::new(), BTreeMap::<String, CaseLog>::new());
    let mut unfinished: BTreeMap<usize, usize> = BTreeMap::new();
    for (id, index) in selected.cells.iter().zip(selected.owners(shards)) {
        let (cell, log) = match built.remove(id) {
            Some((cell, log, true)) => (cell, log),
            _ => {
                *unfinished.entry(index).or_default() += 1;
                let reason = format!(
                    "shard {} {}",
                    Shard {
                        index,
                        count: shards
                    },
                    lost(index)
                );
                (
                    Cell::bare(id.clone(), Outcome::Indeterminate, Some(reason)),
                    Vec::new(),
                )
            }
        };
        let absent = || ToolchainRecord {
            error: cell.reason.clone(),
            ..ToolchainRecord::default()
        };
        toolchains
            .entry(id.toolchain.clone())
            .or_insert_with(absent);
        logs.entry(id.case.clone())
            .or_default()
            .insert(id.clone(), log);
        cells.push(cell);
    }
    let mut by_cause: BTreeMap<String, (Vec<usize>, usize)> = BTreeMap::new();
    for (&index, cells) in &unfinished {
        let (indices, total) = by_cause.entry(lost(index)).or_default();
        indices.push(index);
        *total += cells;
    }
    for (cause, (indices, cells)) in by_cause {
        let which = if indices.len() == 1 {
            "shard"
        } else {
            "each of shards"
        };
        let indices = and_list(indices.into_iter().map(|index| Shard {
            index,
            count: shards,
        }));
        notices.push(format!(
            "{} indeterminate: {which} {indices} {cause}.",
            count(cells, "cell")
        ));
    }

    let (cases, warnings) = summarise(&selected.cases, &cells, &toolchains);
    let mut seen = BTreeSet::new();
    notices.extend(warnings);
    notices.retain(|notice| seen.insert(notice.clone()));
    let (id, started) = store::new_id();
    let run = Run {
        format: FORMAT,
        linkfarm: env!("CARGO_PKG_VERSION").into(),
        id,
        kind,
        complete: unfinished.is_empty(),
        started,
        seconds,
        selection: Selection {
            shard: None,
            ..selected.selection.clone()
        },
        notices,
        flaky: Vec::new(),
        toolchains,
        cases,
        cells,
    };
    Ok(Finished { run, logs })
}

/// One record for each toolchain, with a notice where only the packages around the compiler differ.
fn toolchains(parts: &[Part]) -> Result<(BTreeMap<String, ToolchainRecord>, Vec<String>), Error> {
    let mut known: BTreeMap<&String, (&String, &ToolchainRecord)> = BTreeMap::new();
    let mut notices = Vec::new();
    for part in parts {
        for (name, record) in &part.finished.run.toolchains {
            let (first, earlier) = *known.entry(name).or_insert((&part.name, record));
            if earlier.error.is_some() {
                known.insert(name, (&part.name, record));
            } else if record.error.is_some() {
                // Its cells are indeterminate, so it says nothing that could be mixed in.
            } else if let Some((one, other)) = difference(earlier, record) {
                let difference =
                    format!("{name} is `{one}` in the first and `{other}` in the second");
                return Err(Error::Mismatch {
                    first: first.clone(),
                    second: part.name.clone(),
                    difference,
                });
            } else if earlier.packages != record.packages {
                let all: BTreeSet<&String> = earlier
                    .packages
                    .keys()
                    .chain(record.packages.keys())
                    .collect();
                let packages = all
                    .into_iter()
                    .filter(|p| earlier.packages.get(*p) != record.packages.get(*p));
                notices.push(format!(
                    "{name} has one compiler version in every shard, and different versions of {}.",
                    and_list(packages)
                ));
            }
        }
    }
    Ok((
        known
            .into_iter()
            .map(|(name, (_, record))| (name.clone(), record.clone()))
            .collect(),
        notices,
    ))
}

fn difference(a: &ToolchainRecord, b: &ToolchainRecord) -> Option<(String, String)> {
    let facts =
        |record: &ToolchainRecord| [record.label(), record.banner.clone(), record.triple.clone()];
    facts(a).into_iter().zip(facts(b)).find(|(a, b)| a != b)
}
