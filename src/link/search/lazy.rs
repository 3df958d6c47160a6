//! lld: it remembers every archive that it has passed, and follows each new need at once.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{Reading, add_needs_of_defsyms, add_requests, assign_defsyms};
use crate::{
    link::{
        archive::{Archive, Offer},
        inputs::Input,
        linker::Hold,
        object::{Name, Object},
        table::{Cause, Position, Slot, Table},
    },
    model::SymbolStrength,
};

pub fn search(table: &mut Table, reading: Reading) {
    add_requests(table);
    let inputs = table.inputs.clone();
    let mut search = Search {
        table,
        reading,
        archives: inputs.searched_archives(),
        now: Position {
            input: 0,
            member: 0,
        },
        ahead: BinaryHeap::new(),
    };
    for (place, input) in inputs.list.iter().enumerate() {
        search.read(place, input);
    }
    search.now.input = inputs.list.len();
    search.apply_defsyms();
    search.apply_wraps();
}

struct Search<'t, 'a> {
    table: &'t mut Table<'a>,
    reading: Reading,
    archives: Vec<(usize, &'t Archive<'a>)>,
    /// The members before this have been passed.
    now: Position,
    /// The entries of the present archive's index that are still to come and may be wanted.
    ahead: BinaryHeap<Reverse<(usize, Name, usize)>>,
}

impl<'t, 'a> Search<'t, 'a> {
    fn read(&mut self, input: usize, file: &Input<'a>) {
        self.now = Position { input, member: 0 };
        match file {
            Input::Archive {
                archive,
                whole: false,
                ..
            } => self.walk_index(archive),
            Input::Library { library, .. } => {
                if !self.table.has_library(library) {
                    self.table.take_library(library);
                    self.follow(library.needs.clone());
                }
            }
            _ => {
                for member in 0..self.table.named_object_count(input) {
                    self.take_and_follow(Position { input, member }, Cause::Named);
                }
            }
        }
    }

    fn walk_index(&mut self, archive: &Archive) {
        self.table.close_supplied_names();
        for name in self.table.open.clone() {
            self.watch_for(&name, archive);
        }
        while let Some(Reverse((member, name, choice))) = self.ahead.pop() {
            self.now.member = member;
            if self.accepts(&name, archive.offers(&name)[choice]) {
                self.take_and_follow(self.now, self.cause());
            }
        }
    }

    fn watch_for(&mut self, name: &Name, archive: &Archive) {
        for (choice, offer) in archive.offers(name).iter().enumerate() {
            if offer.member >= self.now.member {
                self.ahead
                    .push(Reverse((offer.member, name.clone(), choice)));
            }
        }
    }

    fn accepts(&self, name: &str, offer: Offer) -> bool {
        if self.table.wants_member_for(name) {
            return true;
        }
        let is_common = self.table.is_common(&self.table.slots[name]);
        is_common && self.is_older_than(15) && offer.is_global()
    }

    fn take_and_follow(&mut self, position: Position, cause: Cause) {
        if let Some(object) = self.table.take_object(position, cause) {
            self.follow(open_names(&object));
        }
    }

    /// Depth first, with a stack of its own: a chain of members may be thousands long.
    fn follow(&mut self, mut pending: Vec<Name>) {
        pending.reverse();
        while let Some(name) = pending.pop() {
            let Some(position) = self.passed_member_for(&name) else {
                if let Some(&(_, archive)) = self.present_archive() {
                    self.watch_for(&name, archive);
                }
                continue;
            };
            if let Some(object) = self.table.take_object(position, self.cause()) {
                pending.extend(open_names(&object).into_iter().rev());
            }
        }
    }

    fn passed_member_for(&self, name: &str) -> Option<Position> {
        if !self.table.is_undefined(name) {
            return None;
        }
        // A library's definition wipes out the memory of an archive's, even for a hidden reference.
        if self.table.library_defining(name).is_some() {
            return None;
        }
        for &(input, archive) in &self.archives {
            if let Some(offer) = archive.offers(name).first() {
                let member = offer.member;
                let position = Position { input, member };
                return (position < self.now).then_some(position);
            }
        }
        None
    }

    fn is_older_than(&self, release: u32) -> bool {
        match self.table.inputs.options.lld_release {
            Some(known) => known < release,
            None => self.reading == Reading::Other,
        }
    }

    fn cause(&self) -> Cause {
        Cause::Needed {
            inputs_read: self.now.input + 1,
        }
    }

    fn apply_defsyms(&mut self) {
        let needs = add_needs_of_defsyms(self.table);
        self.follow(needs);
        assign_defsyms(self.table);
    }

    fn apply_wraps(&mut self) {
        let inputs = self.table.inputs.clone();
        for name in &inputs.options.wrapped {
            // lld wraps only a name that some file has, so `__real_f` alone stays as it is.
            if !self.is_known(name) && self.table.library_defining(name).is_none() {
                self.table.stop_wrapping(name);
                continue;
            }
            if !self.is_only_weak(name) {
                self.request(format!("__wrap_{name}").into());
            }
            let real = Name::from(format!("__real_{name}"));
            if !self
                .table
                .slots
                .get(&real)
                .is_some_and(Slot::is_needed_by_objects)
            {
                continue;
            }
            if !self.is_older_than(16) {
                self.request(name.as_str().into());
            } else if self.is_known(name) && !self.is_claimed(name) {
                // The reference takes the place of a symbol that nobody needs, and becomes null.
                self.table.forget_needers(&real);
            }
        }
        self.table.redirect_references();
    }

    fn is_known(&self, name: &str) -> bool {
        let mut archives = self.archives.iter();
        self.table.slots.contains_key(name)
            || archives.any(|(_, archive)| !archive.offers(name).is_empty())
    }

    /// The wrapper's symbol gets the binding of the wrapped one, and a weak one takes no member.
    fn is_only_weak(&self, name: &str) -> bool {
        let slot = self.table.slots.get(name).filter(|slot| !slot.is_needed());
        slot.is_some_and(|slot| match slot.best {
            Some(claim) => self.table.hold(claim) == Hold::Weak,
            None => slot.is_weakly_used,
        })
    }

    fn is_claimed(&self, name: &str) -> bool {
        let slot = self.table.slots.get(name);
        slot.is_some_and(|slot| slot.is_defined() || slot.is_needed())
            || self.table.library_defining(name).is_some()
    }

    fn request(&mut self, name: Name) {
        self.table.request(&name);
        self.follow(vec![name]);
    }

    fn present_archive(&self) -> Option<&(usize, &'t Archive<'a>)> {
        let mut archives = self.archives.iter();
        archives.find(|(input, _)| *input == self.now.input)
    }
}

/// The names that the object may take a member for: its needs, and its common symbols.
fn open_names(object: &Object) -> Vec<Name> {
    let mut names = Vec::new();
    for reference in &object.references {
        if !reference.is_weak {
            names.push(reference.name.clone());
        }
    }
    for defined in &object.definitions {
        if defined.strength == SymbolStrength::Common {
            names.push(defined.name.clone());
        }
    }
    names
}
