//! What only all of a build's targets together tell: their names, which are plug-ins, which objects are
//! left over, and what an archive leans on.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;

use super::{
    Compiled, Label,
    files::{BuiltFiles, Made},
};
use crate::{
    input::project::{Kind, Layout, Target, Unit},
    model::{LinkId, UnitId, text::file_name},
};

const LEFT_OVER: &str = "objects that no link takes";

pub fn complete(
    targets: &mut Vec<Target>,
    labels: &[Label],
    compiled: Compiled,
    files: &mut BuiltFiles,
) {
    mark_plug_ins(targets);
    let labels = labels_of(files, targets, labels);
    name(targets, &labels, compiled.layout);
    add_sets_of_objects(compiled.units, targets, &labels);
    add_dependencies(files, targets, &labels);
}

/// The libraries that some target links.
fn linked_libraries(targets: &[Target]) -> HashSet<LinkId> {
    let libraries = targets.iter().flat_map(|target| &target.libraries);
    libraries.copied().collect()
}

/// A shared library that nothing links is a plug-in, unless it is named for others to link.
fn mark_plug_ins(targets: &mut [Target]) {
    let linked = linked_libraries(targets);
    for (id, target) in targets.iter_mut().enumerate() {
        let mut words = target.command.words.iter();
        let has_soname = words.any(|word| word.contains("-soname") || word.starts_with("-Wl,-h"));
        let is_for_others = has_soname && target.name.starts_with("lib");
        if target.kind == Kind::Shared && !linked.contains(&id) && !is_for_others {
            target.kind = Kind::Module;
        }
    }
}

/// For each target, in order.
fn labels_of<'l>(
    files: &mut BuiltFiles,
    targets: &[Target],
    labels: &'l [Label],
) -> Vec<Option<&'l Label>> {
    let mut by_file = HashMap::new();
    for label in labels {
        by_file.insert(files.real(&label.file), label);
    }
    let made = targets.iter().map(|target| target.file.as_deref());
    made.map(|file| by_file.get(&files.real(file?)).copied())
        .collect()
}

/// A target goes by the build's name for it, or else by its file. Namesakes get their paths too.
fn name(targets: &mut [Target], labels: &[Option<&Label>], layout: &Layout) {
    for (target, label) in targets.iter_mut().zip(labels) {
        if let Some(label) = label {
            target.name = label.name_with_configuration();
        }
    }
    let counts = targets.iter().map(|target| target.name.clone()).counts();
    for target in targets.iter_mut().filter(|one| counts[&one.name] > 1) {
        let path = layout.name(target.file.as_deref().unwrap_or_default());
        target.name = format!("{} ({path})", target.name);
    }
}

/// Adds CMake's object libraries, and one target for the units that nothing else holds.
fn add_sets_of_objects(units: &[Unit], targets: &mut Vec<Target>, labels: &[Option<&Label>]) {
    let linked: HashSet<&str> = labels.iter().flatten().map(|label| &*label.name).collect();
    let taken: HashSet<UnitId> = targets.iter().flat_map(|one| one.units.clone()).collect();
    let mut sets: BTreeMap<&str, Vec<UnitId>> = BTreeMap::new();
    for (id, unit) in units.iter().enumerate() {
        match unit.owner.as_deref() {
            Some(owner) if !linked.is_empty() && !linked.contains(owner) => {
                sets.entry(owner).or_default().push(id);
            }
            _ if taken.contains(&id) => {}
            _ => sets.entry(LEFT_OVER).or_default().push(id),
        }
    }
    let mut set_of_unit = HashMap::new();
    let made_by_commands = targets.len();
    for (name, units) in sets {
        set_of_unit.extend(units.iter().map(|unit| (*unit, targets.len())));
        let mut set = Target::new(name, Kind::Loose);
        set.is_left_over = !units.iter().any(|unit| taken.contains(unit));
        set.units = units;
        targets.push(set);
    }
    for target in &mut targets[..made_by_commands] {
        let sets = target.units.iter().filter_map(|unit| set_of_unit.get(unit));
        target.libraries.extend(sets.unique());
    }
}

/// Where the build does not tell what an unused archive leans on, it may be any library.
fn add_dependencies(files: &mut BuiltFiles, targets: &mut [Target], labels: &[Option<&Label>]) {
    let used = linked_libraries(targets);
    let ids = 0..targets.len();
    let libraries: Vec<LinkId> = ids
        .filter(|id| targets[*id].kind != Kind::Executable)
        .collect();
    let by_name: HashMap<String, LinkId> = libraries
        .iter()
        .map(|id| (targets[*id].name.clone(), *id))
        .collect();
    for (id, target) in targets.iter_mut().enumerate() {
        if target.kind != Kind::Loose {
            continue;
        }
        if let Some(Some(label)) = labels.get(id) {
            let found = label.dependencies.iter().map(|one| match files.get(one) {
                Some(Made::Library(id)) => Some(id),
                _ => by_name.get(file_name(one)).copied(),
            });
            target.dependencies = found.flatten().collect();
        } else if !used.contains(&id) {
            target.dependencies.clone_from(&libraries);
        }
    }
}
