//! The resolver's answers about one link, against what the linker did.

use std::collections::{BTreeSet, HashSet};

use super::{
    command::{CONSTANT, Refusal, output_name},
    files::Role,
    output::{self, Output, Target},
    world::{Attempt, World, shared_parts},
};
use crate::{
    binary,
    link::{
        Binding, Definer, Resolution, Resolver, Why, exports, library::LibraryId,
        object::without_version, outcome::Outcome, provided::is_provided,
    },
    model::{self, Exports, LinkKind, Side, Status},
    toolchain::messages::read_failure,
};

#[derive(Default)]
pub struct Comparison {
    pub disagreements: Vec<String>,
    /// The references whose target was compared.
    pub winners: usize,
    pub is_wording_unknown: bool,
    /// Why the resolver said `Unknown`, each time that it did.
    pub unknown: Vec<String>,
}

pub fn compare(world: &World, attempt: &Attempt) -> Comparison {
    let resolver = Resolver::new(&world.program, world);
    let mut judge = Judge {
        world,
        attempt,
        resolution: &resolver.resolve(attempt.link, Side::Host),
        found: Comparison::default(),
    };
    match &attempt.result {
        Ok(bytes) if !output::is_sound(bytes) => {
            let text = "the linker wrote a damaged file";
            judge.found.disagreements.push(text.into());
        }
        Ok(bytes) => judge.check_output(bytes),
        Err(refusal) => judge.check_refusal(refusal),
    }
    judge.found
}

struct Judge<'j, 'a> {
    world: &'j World,
    attempt: &'j Attempt,
    resolution: &'j Resolution<'a>,
    found: Comparison,
}

impl Judge<'_, '_> {
    fn expect_equal<T: PartialEq + std::fmt::Debug>(&mut self, what: &str, said: T, real: T) {
        if said != real {
            let text = format!("{what}: the resolver has {said:?}, and the linker {real:?}");
            self.found.disagreements.push(text);
        }
    }

    fn is_unknown(&mut self, name: &str) -> bool {
        let Binding::Unknown(gap) = self.resolution.binding(name) else {
            return false;
        };
        self.found.unknown.push(format!("{name}: {}", gap.why));
        true
    }

    fn check_refusal(&mut self, refusal: &Refusal) {
        let mut undefined = BTreeSet::from_iter(self.resolution.refused_undefined());
        let mut duplicates = BTreeSet::from_iter(self.resolution.refused_duplicates());
        // gold and mold crash on a `--defsym` whose symbol no object defines.
        let mut defsyms = self.attempt.plan.options.defsyms.iter();
        if refusal.undefined.is_empty() && refusal.duplicates.is_empty() {
            let is_foreseen =
                defsyms.any(|one| one.needs.iter().any(|need| undefined.contains(need)));
            return self.expect_equal("failure", is_foreseen, true);
        }
        // lld names the reference, and the others what `--wrap` makes of it.
        for name in &refusal.undefined {
            if let Some(target) = name.strip_prefix("__real_")
                && self.is_wrapped(target)
                && !refusal.undefined.contains(target)
                && undefined.remove(target)
            {
                undefined.insert(name.clone());
            }
        }
        if refusal.stopped_early {
            undefined.retain(|name| refusal.undefined.contains(name));
            if refusal.duplicates.is_empty() {
                duplicates.clear();
            }
        }
        if !undefined.is_empty() || !duplicates.is_empty() {
            self.check_wording(refusal);
        }
        self.check_names("undefined", undefined, &refusal.undefined);
        self.check_names("duplicates", duplicates, &refusal.duplicates);
    }

    /// linkfarm's own reader of messages must see that the link failed over a name.
    fn check_wording(&mut self, refusal: &Refusal) {
        let failure = read_failure(model::Role::Link, Status::Exit(1), &refusal.text);
        self.found.is_wording_unknown = failure.outcome == model::Outcome::LinkError;
    }

    fn check_names(&mut self, what: &str, said: BTreeSet<String>, real: &BTreeSet<String>) {
        let mut real = real.clone();
        real.retain(|name| said.contains(name) || !self.is_unknown(name));
        self.expect_equal(what, said, real);
    }

    fn check_output(&mut self, bytes: &[u8]) {
        self.expect_equal("undefined", self.resolution.refused_undefined(), vec![]);
        self.expect_equal("duplicates", self.resolution.refused_duplicates(), vec![]);
        let output = output::read(bytes);
        let file = binary::external("output", bytes).unwrap();
        let (exports, libraries) = shared_parts(&file);
        for (unit, place, target) in &output.references {
            let symbol = &self.world.units[*unit][*place];
            // A weak reference may stay without a definition, which the taken files already show.
            let has_winner = symbol.role == Role::Need || matches!(target, Target::Unit(_));
            if has_winner && !self.is_unknown(&symbol.name) {
                self.check_winner(&symbol.name, target, libraries);
            }
        }
        if self.may_take_other_files() {
            self.found
                .unknown
                .push("the link may take other files".into());
            return;
        }
        self.check_members(&output);
        self.check_libraries(libraries);
        if self.attempt.plan.kind == LinkKind::Shared {
            self.check_exports(exports);
        }
    }

    /// Whether the two outcomes that the resolver thinks possible differ in the files or the exports.
    fn may_take_other_files(&self) -> bool {
        let likely = &self.resolution.outcome;
        self.resolution.other_outcome.as_ref().is_some_and(|other| {
            taken_objects(likely) != taken_objects(other)
                || likely.dependencies() != other.dependencies()
                || exports::predict(likely).defined != exports::predict(other).defined
        })
    }

    fn check_winner(&mut self, name: &str, target: &Target, libraries: &[String]) {
        self.found.winners += 1;
        let said = self.winner(name);
        // `_end` and its like may be the address of anything.
        if is_provided(name, LinkKind::Shared) && !matches!(target, Target::Dynamic(_)) {
            return self.expect_equal(name, said, Some(Definer::Linker));
        }
        let real = match target {
            Target::Unit(unit) => Some(self.world.definers[unit].clone()),
            Target::Common if self.defines_as_common(said.as_ref()) => return,
            Target::Common | Target::Other(_) => Some(Definer::Linker),
            Target::Dynamic(name) => self.first_library_with(name, libraries),
            Target::Null => None,
        };
        if said == Some(Definer::Linker) && self.is_value_of_defsym(name, target, real.as_ref()) {
            return;
        }
        self.expect_equal(name, said, real);
    }

    fn is_wrapped(&self, name: &str) -> bool {
        let wrapped = &self.attempt.plan.options.wrapped;
        wrapped.iter().any(|one| one == name)
    }

    fn winner(&self, name: &str) -> Option<Definer> {
        // The plain name would also tell of trouble with `__real_`.
        let prefix = if self.is_wrapped(name) { "__wrap_" } else { "" };
        match self.resolution.binding(&format!("{prefix}{name}")) {
            Binding::To { winner, .. } => Some(winner),
            // The objects get it, though a library does not.
            Binding::Unresolved(Why::HiddenFromLibrary(winner)) => Some(winner),
            _ => None,
        }
    }

    fn is_value_of_defsym(&self, name: &str, target: &Target, real: Option<&Definer>) -> bool {
        let mut defsyms = self.attempt.plan.options.defsyms.iter();
        let Some(defsym) = defsyms.find(|defsym| defsym.name == without_version(name)) else {
            return false;
        };
        match defsym.needs.first() {
            Some(alias) => self.winner(alias).as_ref() == real,
            None => *target == Target::Other(CONSTANT),
        }
    }

    fn defines_as_common(&self, definer: Option<&Definer>) -> bool {
        let mut units = self.world.definers.iter();
        let Some((unit, _)) = units.find(|(_, known)| Some(*known) == definer) else {
            return false;
        };
        let mut symbols = self.world.units[*unit].iter();
        symbols.any(|symbol| symbol.role == Role::Common)
    }

    /// The loader takes the first library that has the name.
    fn first_library_with(&self, name: &str, libraries: &[String]) -> Option<Definer> {
        for soname in libraries {
            let (link, exports) = self.world.library(soname);
            if exports.defined.contains_key(name) {
                return Some(self.world.definer_of_library(link));
            }
        }
        None
    }

    fn check_members(&mut self, output: &Output) {
        let taken = taken_objects(&self.resolution.outcome);
        let mut said = BTreeSet::new();
        for (unit, definer) in &self.world.definers {
            if taken.contains(definer) {
                said.insert(*unit);
            }
        }
        self.expect_equal("units", &said, &output.units);
    }

    fn check_libraries(&mut self, libraries: &[String]) {
        let mut said = Vec::new();
        for id in self.resolution.outcome.dependencies() {
            said.push(match id {
                LibraryId::Own(link) => output_name(link),
                LibraryId::Soname(soname) => soname.into(),
            });
        }
        self.expect_equal("libraries", &said[..], libraries);
    }

    fn check_exports(&mut self, real: &Exports) {
        let said = exports::predict(&self.resolution.outcome);
        let mut said = own_names(said.defined.keys());
        let mut real = own_names(real.defined.keys());
        for name in &said ^ &real {
            if self.is_unknown(without_version(name)) {
                said.remove(name);
                real.remove(name);
            }
        }
        self.expect_equal("exports", said, real);
    }
}

fn taken_objects<'o>(outcome: &'o Outcome) -> HashSet<&'o Definer> {
    let objects = outcome.table.objects.iter();
    objects.map(|taken| &taken.object.definer).collect()
}

/// Without the symbols that stand for versions, and those that a linker adds.
fn own_names<'n>(names: impl Iterator<Item = &'n String>) -> BTreeSet<&'n String> {
    let mut names: BTreeSet<_> = names.collect();
    names.retain(|name| !name.starts_with('V'));
    names.retain(|name| !is_provided(without_version(name), LinkKind::Shared));
    names
}
