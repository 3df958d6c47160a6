//! bfd and gold: an archive supplies only what is undefined when the linker reaches it.

use std::{cmp::Reverse, collections::BinaryHeap, ops::Range, rc::Rc};

use super::{Commons, add_defsyms, add_requests};
use crate::{
    link::{
        archive::{Archive, Offer},
        inputs::Input,
        library::Library,
        object::Name,
        table::{Cause, Position, Table},
    },
    model::{Linker, SymbolStrength},
};

pub fn search(table: &mut Table, commons: Commons) {
    add_requests(table);
    add_defsyms(table);
    let inputs = table.inputs.clone();
    let mut search = Search { table, commons };
    let mut next = 0;
    for group in &inputs.groups {
        search.read(next..group.start);
        search.read_until_nothing_changes(group);
        next = group.end;
    }
    search.read(next..inputs.list.len());
}

struct Search<'t, 'a> {
    table: &'t mut Table<'a>,
    commons: Commons,
}

/// The linker walks an archive's index again and again. This is when it would come to one entry.
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
struct Turn {
    pass: usize,
    member: usize,
}

impl<'a> Search<'_, 'a> {
    fn read_until_nothing_changes(&mut self, group: &Range<usize>) {
        loop {
            let before = (self.table.objects.len(), self.table.libraries.len());
            self.read(group.clone());
            if before == (self.table.objects.len(), self.table.libraries.len()) {
                return;
            }
        }
    }

    fn read(&mut self, places: Range<usize>) {
        let inputs = self.table.inputs.clone();
        for place in places {
            match &inputs.list[place] {
                Input::Archive {
                    archive,
                    whole: false,
                    ..
                } => self.search_archive(place, archive),
                Input::Library { library, as_needed } => {
                    self.read_library(place, library, *as_needed);
                }
                _ => self.table.take_named_objects(place),
            }
        }
    }

    /// Visits only the entries of open names, in the order in which a walk would come to them.
    fn search_archive(&mut self, input: usize, archive: &Archive) {
        self.table.close_supplied_names();
        let mut queue = BinaryHeap::new();
        let mut now = Turn { pass: 0, member: 0 };
        let mut queued = 0;
        loop {
            for name in &self.table.open[queued..] {
                enqueue(&mut queue, archive, name, now);
            }
            queued = self.table.open.len();
            let Some(Reverse((turn, name, choice))) = queue.pop() else {
                return;
            };
            if !self.accepts(&name, archive.offers(&name)[choice]) {
                continue;
            }
            now = turn;
            let position = Position {
                input,
                member: turn.member,
            };
            let inputs_read = input + 1;
            let taken = self
                .table
                .take_object(position, Cause::Needed { inputs_read });
            // A name that was open as a weak reference may have become a need.
            for reference in taken.iter().flat_map(|object| &object.references) {
                let name = self.table.redirects.get(&reference.name);
                enqueue(&mut queue, archive, name.unwrap_or(&reference.name), now);
            }
        }
    }

    fn accepts(&self, name: &str, offer: Offer) -> bool {
        if self.table.is_undefined(name) {
            return true;
        }
        // bfd trades a common symbol for a member's variable.
        self.is_bfd() && offer.is_global() && !offer.is_function && self.is_still_common(name)
    }

    fn is_still_common(&self, name: &str) -> bool {
        let slot = &self.table.slots[name];
        if !self.table.is_common(slot) {
            return false;
        }
        let mut libraries = self.table.libraries.iter();
        !libraries.any(|taken| self.replaces_common(&taken.library, name))
    }

    fn replaces_common(&self, library: &Library, name: &str) -> bool {
        self.commons == Commons::Yield
            && !self.table.slots[name].is_hidden
            && library.strength(name) == Some(SymbolStrength::Strong)
    }

    fn read_library(&mut self, input: usize, library: &Rc<Library<'a>>, as_needed: bool) {
        if self.table.has_library(library) {
            return;
        }
        if as_needed && self.is_bfd() && !self.is_needed_now(library) {
            return;
        }
        self.table.take_library(input, library);
        if self.is_bfd() && self.table.inputs.options.uses_indirect_libraries {
            self.read_dependencies(input, library);
        }
    }

    /// bfd forgets a library under `--as-needed` unless it supplies something at once.
    fn is_needed_now(&mut self, library: &Library<'a>) -> bool {
        self.table.close_supplied_names();
        let mut earlier = self.table.libraries.iter();
        let is_loaded_anyway =
            earlier.any(|taken| taken.library.dependencies.contains(&library.id));
        for name in &self.table.open {
            let slot = &self.table.slots[name];
            if slot.is_hidden || !library.defines(name) {
                continue;
            }
            let is_supplied = if slot.is_defined() {
                self.is_still_common(name) && self.replaces_common(library, name)
            } else {
                true
            };
            let serves_a_library = !slot.library_needers.is_empty() && !is_loaded_anyway;
            if is_supplied && (slot.is_needed_by_objects() || serves_a_library) {
                return true;
            }
        }
        false
    }

    /// `--copy-dt-needed-entries` makes a library's libraries stand behind it, as needed.
    fn read_dependencies(&mut self, input: usize, library: &Library<'a>) {
        let inputs = self.table.inputs.clone();
        for &id in &library.dependencies {
            if let Some(dependency) = inputs.library(id) {
                self.read_library(input, dependency, true);
            }
        }
    }

    fn is_bfd(&self) -> bool {
        self.table.inputs.linker() == Linker::Bfd
    }
}

fn enqueue(
    queue: &mut BinaryHeap<Reverse<(Turn, Name, usize)>>,
    archive: &Archive,
    name: &Name,
    now: Turn,
) {
    for (choice, offer) in archive.offers(name).iter().enumerate() {
        let is_behind = offer.member < now.member;
        let turn = Turn {
            pass: now.pass + usize::from(is_behind),
            member: offer.member,
        };
        queue.push(Reverse((turn, name.clone(), choice)));
    }
}
