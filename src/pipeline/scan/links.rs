//! A build's targets as the links that the rules look at.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Ground;
use crate::{
    binary::ObjectSymbol,
    facts::{Evidence, ObservedUnit, UnitFacts},
    input::project::{Build, Kind},
    model::{Definition, Linkage, Place, Side},
    rules::scene::{Inputs, Link, LinkResult, on},
};

fn untried(name: Option<String>, inputs: Inputs, complete: bool) -> Link {
    Link {
        name,
        inputs,
        facts: Vec::new(),
        fate: LinkResult::Untried { complete },
    }
}

/// `units` has one for each of the build's, without facts where it was not read. It gains stand-ins.
pub fn of(ground: &Ground, units: &mut Vec<ObservedUnit>) -> Vec<Link> {
    let (build, selected) = (&ground.request.build, &ground.request.selection.targets);
    if build.targets.is_empty() {
        return vec![untried(
            None,
            Inputs {
                units: (0..units.len()).collect(),
                ..Inputs::default()
            },
            false,
        )];
    }
    let places: HashMap<usize, usize> = selected.iter().copied().zip(0..).collect();
    let reaches: Vec<_> = (0..build.targets.len())
        .map(|target| build.reach([target]))
        .collect();
    let is_whole: Vec<bool> = (build.targets.iter())
        .map(|target| {
            let is_read =
                |unit: &usize| !units[*unit].facts.is_empty() && units[*unit].failure.is_none();
            ground.libraries.cover(target) && target.units.iter().all(is_read)
        })
        .collect();
    let holders = holders(units);

    let (mut links, mut stand_ins) = (Vec::new(), Vec::new());
    for &index in selected {
        let target = &build.targets[index];
        let mut inputs = Inputs {
            units: target.units.clone(),
            ..Inputs::default()
        };
        let mut named: HashSet<usize> = target.units.iter().copied().collect();
        for &library in target
            .libraries
            .iter()
            .filter(|library| build.targets[**library].kind == Kind::Loose)
        {
            let members = build.targets[library]
                .units
                .iter()
                .filter(|unit| named.insert(**unit));
            if ground
                .libraries
                .takes_whole(target, &build.targets[library])
            {
                &mut inputs.units
            } else {
                &mut inputs.on_demand
            }
            .extend(members);
        }
        let is_shared = |other: &&usize| {
            **other != index && matches!(build.targets[**other].kind, Kind::Shared | Kind::Module)
        };
        if target.kind != Kind::Loose {
            inputs.libraries.extend(
                reaches[index]
                    .iter()
                    .filter(is_shared)
                    .filter_map(|library| places.get(library)),
            );
        }
        if target.kind != Kind::Executable {
            let company = company(build, &reaches, index);
            for stand_in in supplied(
                units,
                &holders,
                &inputs,
                &company,
                target.kind == Kind::Loose,
            ) {
                inputs.on_demand.push(units.len() + stand_ins.len());
                stand_ins.push(stand_in);
            }
        }
        let is_linked = target.kind != Kind::Loose && !ground.libraries.allows_duplicates(target);
        let complete = is_linked
            && target.kind != Kind::Module
            && reaches[index].iter().all(|other| is_whole[*other]);
        links.push(untried(
            is_linked.then(|| target.name.clone()),
            inputs,
            complete,
        ));
    }
    units.extend(stand_ins);
    links
}

/// The units that hold a global definition of each name.
fn holders(units: &[ObservedUnit]) -> HashMap<&str, Vec<usize>> {
    let mut holders = HashMap::<_, Vec<_>>::new();
    for (index, unit) in units.iter().enumerate() {
        let symbols = on(&unit.facts, Side::Host)
            .into_iter()
            .flat_map(|facts| &facts.evidence.module.symbols);
        for (raw, _) in symbols.filter(|(_, entry)| entry.linkage.is_global()) {
            holders.entry(&**raw).or_default().push(index);
        }
    }
    holders
}

/// The units that share a program with a library, and that its own link does not see.
fn company(build: &Build, reaches: &[BTreeSet<usize>], library: usize) -> HashSet<usize> {
    let kind = build.targets[library].kind;
    let is_user = |user: &usize| {
        reaches[*user].contains(&library)
            || (kind == Kind::Module && build.targets[*user].kind == Kind::Executable)
    };
    let targets: BTreeSet<usize> = (0..reaches.len())
        .filter(is_user)
        .flat_map(|user| &reaches[user])
        .copied()
        .collect();
    let is_unseen = |other: &usize| {
        if kind == Kind::Loose {
            *other != library
        } else {
            !reaches[library].contains(other)
        }
    };
    targets
        .into_iter()
        .filter(is_unseen)
        .flat_map(|other| &build.targets[other].units)
        .copied()
        .collect()
}

/// A library may leave a definition to the programs that use it. Those may be unrelated to each other, so
/// each such unit joins the link with nothing but the definitions in question, and none of them collides.
fn supplied(
    units: &[ObservedUnit],
    holders: &HashMap<&str, Vec<usize>>,
    inputs: &Inputs,
    company: &HashSet<usize>,
    sees_hidden: bool,
) -> Vec<ObservedUnit> {
    let host = |unit: usize| on(&units[unit].facts, Side::Host);
    let members: HashSet<usize> = inputs
        .units
        .iter()
        .chain(&inputs.on_demand)
        .copied()
        .collect();
    let open = members
        .iter()
        .filter_map(|unit| host(*unit))
        .flat_map(|facts| {
            let inline = facts
                .evidence
                .outline
                .symbols
                .iter()
                .filter(|(_, d)| d.definition == Definition::InlineOnly);
            facts
                .evidence
                .module
                .needed()
                .map(|(raw, _)| raw)
                .chain(inline.map(|(raw, _)| raw))
        });
    let mut found = BTreeMap::<usize, Evidence>::new();
    for raw in open.collect::<HashSet<_>>() {
        let holders = holders
            .get(&**raw)
            .into_iter()
            .flatten()
            .filter_map(|unit| Some((*unit, host(*unit)?)));
        if holders.clone().any(|(unit, facts)| {
            members.contains(&unit) && facts.definition(raw) == Definition::Guaranteed
        }) {
            continue;
        }
        for (unit, facts) in
            holders.filter(|(unit, _)| company.contains(unit) && !members.contains(unit))
        {
            let Some(entry) = facts
                .entry(raw)
                .filter(|entry| sees_hidden || !entry.hidden)
            else {
                continue;
            };
            let linkage = if entry.linkage == Linkage::External {
                Linkage::Weak
            } else {
                entry.linkage
            };
            let evidence = found.entry(unit).or_default();
            evidence.module.symbols.insert(
                raw.clone(),
                ObjectSymbol {
                    linkage,
                    ..entry.clone()
                },
            );
            evidence.outline.symbols.extend(
                facts
                    .declared(raw)
                    .map(|declared| (raw.clone(), declared.clone())),
            );
        }
    }
    let stand_in = |(unit, evidence): (usize, Evidence)| {
        let name = units[unit].name.clone();
        let facts = vec![UnitFacts::new(
            Place::Unit(name.clone()),
            Side::Host,
            evidence,
        )];
        ObservedUnit {
            name,
            facts,
            failure: None,
            links_device_alone: false,
        }
    };
    found.into_iter().map(stand_in).collect()
}
