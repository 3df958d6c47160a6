//! mold: it ranks all definitions at once, and takes the files whose definitions are needed.

use std::{
    collections::{BTreeSet, HashSet},
    rc::Rc,
};

use itertools::Itertools;

use super::{add_defsyms, add_requests};
use crate::{
    link::{
        archive::Archive,
        inputs::{Input, Inputs},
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
    let needed = Search::new(&inputs).needed_files();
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
                Input::Library { library, .. } => table.take_library(library),
                _ => drop(table.take_object(position, cause)),
            }
        }
    }
}

/// It has a table of its own, since the order in which files turn out to be needed means nothing.
struct Search<'i, 'a> {
    inputs: &'i Inputs<'a>,
    table: Table<'a>,
    archives: Vec<(usize, &'i Archive<'a>)>,
    libraries: Vec<(usize, &'i Rc<Library<'a>>)>,
    needed: BTreeSet<Position>,
    pending: Vec<Name>,
}

impl<'i, 'a> Search<'i, 'a> {
    fn new(inputs: &'i Rc<Inputs<'a>>) -> Self {
        let mut table = Table::new(inputs.clone());
        add_requests(&mut table);
        add_defsyms(&mut table);
        for input in 0..inputs.list.len() {
            table.take_named_objects(input);
        }
        let libraries = inputs.named_libraries().into_iter();
        Self {
            inputs,
            archives: inputs.searched_archives(),
            libraries: libraries.unique_by(|(_, library)| library.id).collect(),
            needed: BTreeSet::new(),
            pending: table.open.clone(),
            table,
        }
    }

    fn needed_files(mut self) -> BTreeSet<Position> {
        // A member that is taken later settles nothing: the ranks are not worked out again.
        let mut settled = HashSet::new();
        for (name, slot) in &self.table.slots {
            if slot.is_defined() && !self.table.is_common(slot) {
                settled.insert(name.clone());
            }
        }
        for (input, _) in self.libraries.clone() {
            if !self.inputs.is_as_needed(input) {
                self.take(Position { input, member: 0 });
            }
        }
        while let Some(name) = self.pending.pop() {
            if !settled.contains(&name)
                && let Some((rank, position)) =
                    best_definition(&name, &self.archives, &self.libraries)
                && self.is_wanted(&name, rank, position)
            {
                self.take(position);
            }
        }
        self.needed
    }

    fn is_wanted(&self, name: &str, rank: Rank, position: Position) -> bool {
        let slot = &self.table.slots[name];
        let mut definitions = slot.claims.iter().map(|claim| self.table.defined(*claim));
        if definitions.any(|defined| defined.strength == SymbolStrength::Common) {
            return rank != Rank::Common;
        }
        if slot.is_needed_by_objects() || slot.is_requested {
            return true;
        }
        // One library's need keeps no other library.
        slot.is_needed_by_libraries() && !self.inputs.is_as_needed(position.input)
    }

    fn take(&mut self, position: Position) {
        if !self.needed.insert(position) {
            return;
        }
        if let Input::Library { library, .. } = &self.inputs.list[position.input] {
            self.table.take_library(library);
            self.pending.extend_from_slice(&library.needs);
        }
        let Some(object) = self.table.take_object(position, Cause::Named) else {
            return;
        };
        for reference in &object.references {
            self.pending.push(self.table.target_of(&reference.name));
        }
        for defined in &object.definitions {
            if defined.strength == SymbolStrength::Common {
                self.pending.push(defined.name.clone());
            }
        }
    }
}

fn best_definition(
    name: &str,
    archives: &[(usize, &Archive)],
    libraries: &[(usize, &Rc<Library>)],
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
