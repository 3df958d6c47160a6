//! One side of one link, resolved.

use std::{
    cell::OnceCell,
    collections::{BTreeSet, HashSet},
    rc::Rc,
};

use itertools::Itertools;

use super::{
    Binding, Definer, Membership, Symbols,
    inputs::Inputs,
    object::without_version,
    outcome::Outcome,
    search::{Reading, depends_on_reading},
    verdict::Verdict,
};
use crate::model::{Gap, Link, LinkId, LinkKind, UnitId};

pub struct Resolution<'a> {
    pub(super) inputs: Rc<Inputs<'a>>,
    pub(super) symbols: &'a dyn Symbols,
    pub(super) outcome: Outcome<'a>,
    /// The other way that the link may go, where that hangs on something that is not known.
    pub(super) other_outcome: Option<Outcome<'a>>,
    members: OnceCell<Vec<(UnitId, Membership)>>,
    gaps: OnceCell<Vec<Gap>>,
}

impl<'a> Resolution<'a> {
    pub(super) fn new(inputs: Inputs<'a>, symbols: &'a dyn Symbols) -> Self {
        let inputs = Rc::new(inputs);
        let outcome = Outcome::new(&inputs, Reading::Likely);
        let may_go_either_way = depends_on_reading(&outcome.table);
        Self {
            other_outcome: may_go_either_way.then(|| Outcome::new(&inputs, Reading::Other)),
            inputs,
            symbols,
            outcome,
            members: OnceCell::new(),
            gaps: OnceCell::new(),
        }
    }

    pub fn link(&self) -> &'a Link {
        self.inputs.link
    }

    /// Every unit within reach, each once: those linked in (in order of their ids), those left out, then
    /// those linked into the program's shared libraries on this link, direct or indirect.
    pub fn members(&self) -> &[(UnitId, Membership)] {
        self.members.get_or_init(|| {
            let mut members = Vec::new();
            for unit in self.linked_in() {
                members.push((unit, Membership::LinkedIn));
            }
            for unit in self.inputs.link.units() {
                members.push((unit, Membership::LeftOut));
            }
            for (link, library) in self.inputs.reachable.iter().filter_map(|one| one.own()) {
                for unit in library.linked_in() {
                    members.push((unit, Membership::InLibrary(link)));
                }
            }
            let mut seen = HashSet::new();
            members.retain(|(unit, _)| seen.insert(*unit));
            members
        })
    }

    /// The units whose code is in the output, in order of their ids.
    pub fn linked_in(&self) -> impl Iterator<Item = UnitId> + use<> {
        let mut units = BTreeSet::new();
        for taken in &self.outcome.table.objects {
            if let Definer::Unit(unit) = taken.object.definer {
                units.insert(unit);
            }
        }
        units.into_iter()
    }

    /// The program's own libraries that the link names and that the output does not load, as
    /// `--as-needed` has dropped them.
    pub fn dropped_libraries(&self) -> Vec<LinkId> {
        let loaded = self.outcome.kept_libraries().chain(&self.outcome.indirect);
        let loaded: HashSet<_> = loaded.map(|library| library.id).collect();
        let named = self.inputs.named_libraries().into_iter();
        let dropped = named.filter(|(_, library)| !loaded.contains(&library.id));
        dropped
            .filter_map(|(_, library)| Some(library.own()?.0))
            .collect()
    }

    /// For any name, needed or not. `Unknown` wherever an opaque item, an unread unit, link-time
    /// optimisation or `--gc-sections` could change the answer.
    ///
    /// For a name that nothing needs, it is what a reference from the first object would get. A name
    /// stands as an object spells it, before `--wrap`, and may have a version: `f@V`.
    pub fn binding(&self, name: &str) -> Binding {
        let verdict = self.verdict_on_reference(name);
        let binding = verdict.binding();
        match self.doubt_about(&verdict, &binding) {
            Some(gap) => Binding::Unknown(gap),
            None => binding,
        }
    }

    /// The same, as if what was read were all there is and no optimiser removed a need. Never `Unknown`.
    pub fn binding_among_known(&self, name: &str) -> Binding {
        self.verdict_on_reference(name).binding()
    }

    /// One name of a module may stand for several in the linker's table: its versions, and what
    /// `--wrap` makes of it. If any of them is in trouble, that one is meant.
    fn verdict_on_reference<'s>(&'s self, name: &'s str) -> Verdict<'s, 'a> {
        let table = &self.outcome.table;
        let target = table.redirect_of(name).map_or(name, |target| target);
        let usual = Verdict::on(&self.outcome, target);
        let versions = table.versions.get(name).map_or(&[][..], Vec::as_slice);
        if target == name && versions.is_empty() {
            return usual;
        }
        let mut needed_version = None;
        for spelling in [name].into_iter().chain(versions.iter().map(|one| &**one)) {
            let verdict = Verdict::on(&self.outcome, spelling);
            if verdict.is_duplicate()
                || verdict.is_unresolved()
                || verdict.mixes_versions()
                || verdict.asks_for_shadowed_version()
                || verdict.asks_mold_for_a_version()
            {
                return verdict;
            }
            if spelling != name && verdict.is_needed() {
                needed_version.get_or_insert(verdict);
            }
        }
        match needed_version {
            Some(version) if !usual.is_needed() && !usual.slot.is_defined() => version,
            _ => usual,
        }
    }

    /// Whether a link-time optimiser is free to delete a definition, as no symbol table shows a need for it.
    /// A reference that stands only in assembly text is then left undefined.
    pub fn may_be_optimised_away(&self, name: &str) -> bool {
        let verdict = self.verdict_on_reference(name);
        self.inputs.options.optimises && verdict.slot.is_defined() && !verdict.is_needed()
    }

    /// Why the inputs are not all known, also through the program's shared libraries. Empty if the link
    /// is closed.
    pub fn gaps(&self) -> &[Gap] {
        self.gaps.get_or_init(|| {
            let mut gaps = self.inputs.own_gaps.clone();
            for (_, library) in self.inputs.reachable.iter().filter_map(|one| one.own()) {
                gaps.extend_from_slice(&library.inputs.own_gaps);
            }
            gaps.sort();
            gaps.dedup();
            gaps
        })
    }

    /// The names that a linked-in object or a library on the link needs and that surely get no
    /// definition, whether or not this kind of link tolerates it. Sorted, and without versions.
    pub fn unresolved(&self) -> Vec<String> {
        self.names_where(|verdict| verdict.is_unresolved())
    }

    /// The names whose lack of a definition surely makes this linker refuse this link.
    pub fn refused_undefined(&self) -> Vec<String> {
        self.names_where(|verdict| verdict.slot.is_needed() && verdict.is_refused())
    }

    /// The names that this linker surely refuses as defined twice.
    pub fn refused_duplicates(&self) -> Vec<String> {
        if self.inputs.kind() == LinkKind::Collection {
            return Vec::new();
        }
        self.names_where(|verdict| verdict.is_duplicate())
    }

    fn names_where(&self, holds: impl Fn(&Verdict) -> bool) -> Vec<String> {
        let mut names = Vec::new();
        for name in self.outcome.table.slots.keys() {
            let verdict = Verdict::on(&self.outcome, name);
            if holds(&verdict) && self.doubt_about(&verdict, &verdict.binding()).is_none() {
                names.push(without_version(name).to_owned());
            }
        }
        names.into_iter().sorted().dedup().collect()
    }
}
