//! mold: it ranks all definitions at once, and takes the files whose definitions are needed.

use std::collections::{BTreeSet, HashSet};

use super::{add_defsyms, add_requests};
use crate::{
    link::{
        archive::Archive,
        inputs::Input,
        library::Library,
        object::Name,
        table::{Cause, Position, Table},
    },
    model::SymbolStrength,
};

/// A definition in an archive or a library, from best to worst. Any but a common one in an object beats these.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Global,
    Weak,
    Common,
}

pub fn search(table: &mut Table) {
    let inputs = table.inputs.clone();
    let needed = needed_files(Table::new(inputs.clone()));
    add_requests(table);
    add_defsyms(table);
    // Among the files that it takes, the earlier on the command line wins, whenever each was needed.
    let cause = Cause::Needed {
        inputs_read: usize::MAX,
    };
    for (input, file) in inputs.list.iter().enumerate() {
        table.take_named_objects(input);
        let first = Position { input, member: 0 };
        for &position in needed.range(first..).take_while(|at| at.input == input) {
            match file {
                Input::Library { library, .. } => table.take_library(input, library),
                _ => drop(table.take_object(position, cause)),
            }
        }
    }
}

/// Works on a table of its own, since the order in which files turn out to be needed means nothing.
fn needed_files(mut table: Table) -> BTreeSet<Position> {
    let inputs = table.inputs.clone();
    add_requests(&mut table);
    add_defsyms(&mut table);
    for input in 0..inputs.list.len() {
        table.take_named_objects(input);
    }
    let mut settled = HashSet::new();
    for (name, slot) in &table.slots {
        if slot.is_defined() && !table.is_common(slot) {
            settled.insert(name.clone());
        }
    }
    let mut needed = BTreeSet::new();
    let mut libraries = Vec::new();
    let mut seen = HashSet::new();
    for (input, library) in inputs.named_libraries() {
        if !seen.insert(library.id) {
            continue;
        }
        libraries.push((input, &**library));
        if !inputs.is_as_needed(input) {
            needed.insert(Position { input, member: 0 });
            table.take_library(input, library);
        }
    }
    let archives = inputs.searched_archives();
    let mut pending: Vec<Name> = table.open.clone();
    while let Some(name) = pending.pop() {
        if settled.contains(&name) {
            continue;
        }
        let Some((rank, position)) = best_definition(&name, &archives, &libraries) else {
            continue;
        };
        let slot = &table.slots[&name];
        let is_asked_for = slot.is_needed() || slot.is_requested;
        let has_common = slot
            .claims
            .iter()
            .any(|claim| table.defined(*claim).strength == SymbolStrength::Common);
        let is_wanted = if has_common {
            rank != Rank::Common
        } else {
            is_asked_for
        };
        if !is_wanted || !needed.insert(position) {
            continue;
        }
        if let Input::Library { library, .. } = &inputs.list[position.input] {
            table.take_library(position.input, library);
            pending.extend_from_slice(&library.needs);
        } else if let Some(object) = table.take_object(position, Cause::Named) {
            for reference in &object.references {
                let name = table.redirects.get(&reference.name);
                pending.push(name.unwrap_or(&reference.name).clone());
            }
            pending.extend(object.definitions.iter().map(|one| one.name.clone()));
        }
    }
    needed
}

fn best_definition(
    name: &str,
    archives: &[(usize, &Archive)],
    libraries: &[(usize, &Library)],
) -> Option<(Rank, Position)> {
    let mut all = Vec::new();
    for &(input, archive) in archives {
        for offer in archive.offers(name) {
            let rank = match offer.strength {
                SymbolStrength::Common => Rank::Common,
                _ if offer.is_global() => Rank::Global,
                _ => Rank::Weak,
            };
            let member = offer.member;
            all.push((rank, Position { input, member }));
        }
    }
    for &(input, library) in libraries {
        let rank = match library.strength(name) {
            Some(SymbolStrength::Weak) => Rank::Weak,
            Some(_) => Rank::Global,
            None => continue,
        };
        all.push((rank, Position { input, member: 0 }));
    }
    all.into_iter().min()
}
