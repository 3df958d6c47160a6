//! The units to which a project's library may leave a definition.

use std::collections::BTreeSet;

use crate::{
    input::project::{Build, Kind},
    model::UnitId,
};

/// For each target, in order, the units that share a program with it and that its link does not see.
pub fn of_targets(build: &Build) -> Vec<Vec<UnitId>> {
    let targets = 0..build.targets.len();
    let reaches: Vec<BTreeSet<usize>> = targets
        .clone()
        .map(|target| build.reach([target]))
        .collect();
    targets
        .map(|target| of_target(build, &reaches, target))
        .collect()
}

fn of_target(build: &Build, reaches: &[BTreeSet<usize>], library: usize) -> Vec<UnitId> {
    let kind = build.targets[library].kind;
    if kind == Kind::Executable {
        return Vec::new();
    }
    let mut company = BTreeSet::new();
    for (user, reach) in build.targets.iter().zip(reaches) {
        let may_load_it = kind == Kind::Module && user.kind == Kind::Executable;
        if may_load_it || reach.contains(&library) {
            company.extend(reach);
        }
    }
    // An archive has no link of its own, so it sees not even the libraries that it depends on.
    if kind == Kind::Loose {
        company.remove(&library);
    } else {
        company.retain(|other| !reaches[library].contains(other));
    }
    let units = company
        .into_iter()
        .flat_map(|other: usize| &build.targets[other].units);
    units
        .copied()
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}
