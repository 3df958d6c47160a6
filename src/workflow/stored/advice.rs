//! What to type in place of a cell that no run has.

use std::collections::BTreeSet;

use crate::{
    model::{CellGlob, CellId, Run},
    report::cell::nearest::Impact,
};

const MOST_OFFERED: usize = 5;

/// Of cells that fit equally well, those that fail in the `newest` run come first.
pub fn instead_of(typed: &str, known: &BTreeSet<CellId>, newest: &Run) -> String {
    let failing: BTreeSet<&CellId> = newest
        .cells
        .iter()
        .filter(|cell| Impact::of(cell) == Impact::Harm)
        .map(|cell| &cell.id)
        .collect();
    let mut candidates: Vec<&CellId> = known.iter().collect();
    candidates.sort_by_key(|id| !failing.contains(id));

    let matched = matched_as_glob(typed, &candidates);
    if !matched.is_empty() {
        let ids = listed(&matched);
        return format!("Name one as case/variant/toolchain/profile, such as:{ids}");
    }
    let near = spelt_alike(typed, &candidates);
    if !near.is_empty() {
        let ids = listed(&near);
        return format!(
            "Did you mean:{ids}\nIf it is spelt right, `linkfarm run` has yet to build it."
        );
    }
    "`linkfarm run` builds and stores cells, and `linkfarm report` shows those that are stored."
        .into()
}

fn matched_as_glob<'a>(typed: &str, candidates: &[&'a CellId]) -> Vec<&'a CellId> {
    let Ok(glob) = typed.parse::<CellGlob>() else {
        return Vec::new();
    };
    let candidates = candidates.iter().copied();
    candidates.filter(|id| glob.matches(id)).collect()
}

/// The nearest first. Only as many parts of an id are compared as were typed.
fn spelt_alike<'a>(typed: &str, candidates: &[&'a CellId]) -> Vec<&'a CellId> {
    let typed = typed.to_lowercase();
    let parts = typed.split('/').count().min(4);
    let mut by_distance = Vec::new();
    for &id in candidates {
        let start = id.parts()[..parts].join("/").to_lowercase();
        by_distance.push((strsim::damerau_levenshtein(&typed, &start), id));
    }
    by_distance.sort_by_key(|(distance, _)| *distance);
    let least = by_distance.first().map_or(0, |(distance, _)| *distance);
    let most = (least + 1).min((typed.len() / 3).max(2));
    by_distance.retain(|(distance, _)| *distance <= most);
    by_distance.into_iter().map(|(_, id)| id).collect()
}

fn listed(ids: &[&CellId]) -> String {
    let ids = ids.iter().take(MOST_OFFERED);
    ids.map(|id| format!("\n  {id}")).collect()
}
