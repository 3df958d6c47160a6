//! bfd and gold: an archive supplies only what is undefined when the linker reaches it.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashSet, VecDeque},
    ops::Range,
    rc::Rc,
};

use super::{Reading, add_defsyms, add_requests};
use crate::{
    link::{
        archive::{Archive, Offer},
        inputs::Input,
        library::Library,
        object::Name,
        table::{Cause, Position, Slot, Table},
    },
    model::Linker,
};

pub fn search(table: &mut Table, reading: Reading) {
    add_requests(table);
    add_defsyms(table);
    let inputs = table.inputs.clone();
    let mut search = Search { table, reading };
    let mut next = 0;
    for group in &inputs.groups {
        search.read(next..group.start);
        search.read_until_nothing_changes(group);
        next = group.end;
    }
    search.read(next..inputs.list.len());
    if search.is_bfd() && inputs.options.uses_indirect_libraries {
        search.read_indirect_libraries();
    }
}

struct Search<'t, 'a> {
    table: &'t mut Table<'a>,
    reading: Reading,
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
            let before = self.progress();
            self.read(group.clone());
            if before == self.progress() {
                return;
            }
        }
    }

    fn progress(&self) -> usize {
        if self.table.inputs.linker().repeats_groups_only_for_objects() {
            return self.table.fresh_references;
        }
        self.table.objects.len() + self.table.libraries.len()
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
                    self.read_library(library, *as_needed);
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
                let name = self.table.target_of(&reference.name);
                enqueue(&mut queue, archive, &name, now);
            }
        }
    }

    fn accepts(&self, name: &str, offer: Offer) -> bool {
        if self.table.wants_member_for(name) {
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
        !self.table.slots[name].binds_locally() && library.outranks_common(name, self.reading)
    }

    fn read_library(&mut self, library: &Rc<Library<'a>>, as_needed: bool) {
        if self.table.has_library(library) {
            return;
        }
        if as_needed && self.is_bfd() && !self.is_needed_now(library) {
            return;
        }
        self.table.take_library(library);
    }

    /// bfd forgets a library under `--as-needed` unless it supplies something at once.
    fn is_needed_now(&mut self, library: &Library<'a>) -> bool {
        self.table.close_supplied_names();
        if self.supplies_its_own_wrapper(library) {
            return true;
        }
        let mut earlier = self.table.libraries.iter();
        let is_loaded_anyway =
            earlier.any(|taken| taken.library.dependencies.contains(&library.id));
        for name in &self.table.open {
            let slot = &self.table.slots[name];
            if slot.is_hidden || !library.defines(name) || self.is_overridden(name, library) {
                continue;
            }
            let is_supplied = if slot.is_defined() {
                self.is_still_common(name) && self.replaces_common(library, name)
            } else {
                let serves_a_library = !slot.library_needers.is_empty() && !is_loaded_anyway;
                !slot.needers.is_empty() || serves_a_library
            };
            if is_supplied {
                return true;
            }
        }
        false
    }

    fn supplies_its_own_wrapper(&self, library: &Library<'a>) -> bool {
        let mut wrappers = library
            .needs
            .iter()
            .filter_map(|need| self.table.redirect_of(need));
        wrappers.any(|name| {
            library.defines(name) && !self.table.slots.get(name).is_some_and(Slot::is_defined)
        })
    }

    /// A library's `f@@V` supplies nothing if something before it has defined `f`.
    fn is_overridden(&self, name: &str, library: &Library<'a>) -> bool {
        if !library.has_as_default(name) {
            return false;
        }
        let (base, version) = name.split_once('@').unwrap_or_default();
        let is_overridden = self.table.slots.get(base).is_some_and(|plain| {
            plain.is_assigned
                || plain
                    .best
                    .is_some_and(|claim| !self.table.binds_locally(claim))
        });
        (is_overridden && !self.table.inputs.scripts.keeps_out_of(base, version))
            || self.table.is_shadowed(name, library)
    }

    /// With `--copy-dt-needed-entries`, the libraries of libraries serve the objects after the last input.
    fn read_indirect_libraries(&mut self) {
        let inputs = self.table.inputs.clone();
        let taken = self.table.libraries.iter();
        let mut pending: VecDeque<_> = taken.map(|taken| taken.library.clone()).collect();
        let mut seen: HashSet<_> = pending.iter().map(|library| library.id).collect();
        while let Some(library) = pending.pop_front() {
            let unseen = library.dependencies.iter().filter(|id| seen.insert(**id));
            for dependency in unseen.filter_map(|id| inputs.library(*id)) {
                if self.serves_objects(dependency) {
                    self.table.take_library(dependency);
                }
                pending.push_back(dependency.clone());
            }
        }
    }

    fn serves_objects(&mut self, library: &Library<'a>) -> bool {
        self.table.close_supplied_names();
        self.table.open.iter().any(|name| {
            let slot = &self.table.slots[name];
            if slot.is_defined() {
                return self.is_still_common(name) && self.replaces_common(library, name);
            }
            !slot.needers.is_empty() && !slot.is_hidden && library.defines(name)
        })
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
