//! The binding of one name among the known inputs, and whether the linker accepts it.

use itertools::Itertools;

use super::{
    Binding, Definer, Why,
    library::Library,
    object::without_version,
    outcome::{Export, Outcome},
    provided::is_provided,
    table::{Claim, Position, Slot},
};
use crate::model::LinkKind;

/// One name of the linker's table, in one outcome.
pub struct Verdict<'o, 'a> {
    pub outcome: &'o Outcome<'a>,
    pub name: &'o str,
    pub slot: &'o Slot,
}

/// The slot of a name that no file of the link mentions.
static UNMENTIONED: Slot = Slot::EMPTY;

impl<'o, 'a> Verdict<'o, 'a> {
    pub fn on(outcome: &'o Outcome<'a>, name: &'o str) -> Self {
        Self {
            outcome,
            name,
            slot: outcome.table.slots.get(name).unwrap_or(&UNMENTIONED),
        }
    }

    pub fn binding(&self) -> Binding {
        let clashing = self.outcome.clashing_claims(self.slot);
        if !clashing.is_empty() {
            let definers = clashing.into_iter().map(|claim| self.definer(claim));
            return Binding::Duplicate(definers.collect());
        }
        match self.winner() {
            Ok(winner) => Binding::To {
                losers: self.losers(&winner),
                winner,
            },
            Err(why) => Binding::Unresolved(why),
        }
    }

    pub fn claim(&self) -> Option<Claim> {
        self.outcome.winning_claim(self.name, self.slot)
    }

    pub fn winner(&self) -> Result<Definer, Why> {
        if self.slot.is_assigned {
            return Ok(Definer::Linker);
        }
        if let Some(claim) = self.claim() {
            if self.is_hidden_from_library(claim) {
                return Err(Why::HiddenFromLibrary(self.definer(claim)));
            }
            return Ok(self.definer(claim));
        }
        let supplier = self.supplier();
        if let Some(supplier) = &supplier
            && !self.slot.is_hidden
        {
            return Ok(supplier.clone());
        }
        if is_provided(self.name, self.outcome.inputs().kind()) {
            return Ok(Definer::Linker);
        }
        Err(match supplier {
            Some(library) => Why::HiddenReference(library),
            None => self.why_unsupplied(),
        })
    }

    fn definer(&self, claim: Claim) -> Definer {
        let taken = &self.outcome.table.objects[claim.object];
        taken.object.definer.clone()
    }

    /// Whether the objects or a library that will be loaded need the name.
    pub fn is_needed(&self) -> bool {
        self.slot.is_needed_by_objects() || self.loaded_needers().next().is_some()
    }

    /// The libraries that need the name and that the output names.
    pub fn loaded_needers(&self) -> impl Iterator<Item = &'o Library<'a>> {
        let outcome = self.outcome;
        let needers = self.slot.library_needers.iter();
        needers
            .filter(|&&index| outcome.is_kept[index])
            .map(|&index| &*outcome.table.libraries[index].library)
    }

    fn is_hidden_from_library(&self, claim: Claim) -> bool {
        if self.loaded_needers().next().is_none() {
            return false;
        }
        let export = self.outcome.export(self.name, self.slot, Some(claim));
        if matches!(export, Export::As(_)) {
            return false;
        }
        self.kept_definer().is_none() && self.indirect_definer().is_none()
    }

    fn kept_definer(&self) -> Option<Definer> {
        let mut libraries = self.outcome.kept_libraries();
        let found = libraries.find(|library| library.defines(self.name))?;
        Some(found.definer.clone())
    }

    fn indirect_definer(&self) -> Option<Definer> {
        let mut libraries = self.outcome.indirect.iter();
        let found = libraries.find(|library| library.defines(self.name))?;
        Some(found.definer.clone())
    }

    /// The file outside the taken objects that gives the name.
    fn supplier(&self) -> Option<Definer> {
        if !self.is_needed() && !self.slot.is_defined() {
            return self.supplier_of_a_first_reference();
        }
        if let Some(library) = self.kept_definer() {
            return Some(library);
        }
        if self.slot.is_needed_by_objects() || self.is_refused_for_a_library_alone() {
            return None;
        }
        self.indirect_definer()
    }

    /// A reference would keep a library, or take a member. A member of the program's own archives is
    /// no supplier, since it is left out of the link as it stands.
    fn supplier_of_a_first_reference(&self) -> Option<Definer> {
        let inputs = self.outcome.inputs();
        let mut libraries = inputs.named_libraries().into_iter();
        let library = libraries.find(|(_, library)| library.defines(self.name));
        let member = self.left_out_definers().into_iter().next();
        if let Some((input, library)) = library
            && member.as_ref().is_none_or(|(at, _)| input < at.input)
        {
            return Some(library.definer.clone());
        }
        match member {
            Some((_, member @ Definer::External(_))) => Some(member),
            None if inputs.options.uses_indirect_libraries => self.indirect_definer(),
            _ => None,
        }
    }

    pub fn left_out_definers(&self) -> Vec<(Position, Definer)> {
        let mut found = Vec::new();
        for (input, archive) in self.outcome.inputs().searched_archives() {
            for offer in archive.offers(self.name) {
                let member = offer.member;
                let position = Position { input, member };
                if !self.outcome.table.is_taken(position) {
                    found.push((position, archive.definer(member)));
                }
            }
        }
        found
    }

    fn losers(&self, winner: &Definer) -> Vec<Definer> {
        let mut all = Vec::new();
        for &claim in &self.slot.claims {
            all.push(self.definer(claim));
        }
        for (_, member) in self.left_out_definers() {
            all.push(member);
        }
        let named = self.outcome.inputs().named_libraries().into_iter();
        for library in named.map(|(_, one)| one).chain(&self.outcome.indirect) {
            if library.defines(self.name) {
                all.push(library.definer.clone());
            }
        }
        all.retain(|definer| definer != winner);
        all.into_iter().unique().collect()
    }

    fn why_unsupplied(&self) -> Why {
        if let Some((_, member)) = self.left_out_definers().into_iter().next() {
            return Why::Passed(member);
        }
        let inputs = self.outcome.inputs();
        for (_, library) in inputs.named_libraries() {
            if library.defines(self.name) {
                return Why::Dropped(library.definer.clone());
            }
        }
        for library in &inputs.reachable {
            if library.defines(self.name) {
                return Why::Indirect(library.definer.clone());
            }
        }
        for library in &inputs.reachable {
            if let Some(why) = why_kept_inside(library, self.name) {
                return why;
            }
        }
        match self.definer_of_another_version() {
            Some(definer) => Why::OtherVersion(definer),
            None => Why::NoDefinition,
        }
    }

    fn definer_of_another_version(&self) -> Option<Definer> {
        let base = without_version(self.name);
        let table = &self.outcome.table;
        let versions = table.versions.get(base).into_iter().flatten();
        for spelling in versions.map(|name| &**name).chain([base]) {
            if let Some(claim) = table.slots.get(spelling).and_then(|slot| slot.best) {
                return Some(self.definer(claim));
            }
        }
        let mut libraries = self.outcome.inputs().reachable.iter();
        let found = libraries.find(|library| library.defines_any_version(base))?;
        Some(found.definer.clone())
    }

    /// Whether the linker stops because the name has no definition.
    pub fn is_refused(&self) -> bool {
        if self.outcome.inputs().kind() == LinkKind::Collection {
            return false;
        }
        match self.winner() {
            Ok(_) if self.is_needed() => false,
            Err(Why::HiddenFromLibrary(_)) => self.refuses_hidden_definition(),
            _ if self.slot.is_defined() => false,
            _ if is_provided(self.name, self.outcome.inputs().kind()) => false,
            _ => self.is_refused_for_objects() || self.is_refused_for_a_library(),
        }
    }

    fn refuses_hidden_definition(&self) -> bool {
        let inputs = self.outcome.inputs();
        inputs.linker().refuses_hidden_from_library() && inputs.kind() == LinkKind::Executable
    }

    fn is_refused_for_objects(&self) -> bool {
        if self.slot.is_required {
            return true;
        }
        if self.slot.needers.is_empty() {
            return false;
        }
        // The loader can supply neither a hidden name nor a version of an unknown library.
        if self.slot.is_hidden || self.name.contains('@') {
            return true;
        }
        let inputs = self.outcome.inputs();
        let by_default = inputs.kind() == LinkKind::Shared;
        !inputs.options.allows_undefined.unwrap_or(by_default)
    }

    fn is_refused_for_a_library(&self) -> bool {
        if self.outcome.inputs().linker().opens_indirect_libraries() {
            return self.checks_needs_of_libraries()
                && !self.slot.library_needers.is_empty()
                && self.indirect_definer().is_none();
        }
        self.is_refused_for_a_library_alone()
    }

    /// gold and lld open no indirect library. So they check a library only if the link names all of its own.
    fn is_refused_for_a_library_alone(&self) -> bool {
        let table = &self.outcome.table;
        if table.inputs.linker().opens_indirect_libraries() || !self.checks_needs_of_libraries() {
            return false;
        }
        if table.library_defining(self.name).is_some() {
            return false;
        }
        for &needer in &self.slot.library_needers {
            let mut dependencies = table.libraries[needer].library.dependencies.iter();
            if dependencies.all(|id| table.libraries.iter().any(|one| one.library.id == *id)) {
                return true;
            }
        }
        false
    }

    fn checks_needs_of_libraries(&self) -> bool {
        let inputs = self.outcome.inputs();
        let by_default = inputs.kind() != LinkKind::Executable;
        let is_allowed = inputs.options.allows_undefined_in_libraries;
        inputs.linker().checks_needs_of_libraries() && !is_allowed.unwrap_or(by_default)
    }
}

/// Why one of the program's libraries holds a definition and does not export it.
fn why_kept_inside(library: &Library, name: &str) -> Option<Why> {
    let (link, resolution) = library.own()?;
    let inside = Verdict::on(&resolution.outcome, name);
    let claim = inside.claim()?;
    Some(
        match resolution.outcome.export(name, inside.slot, Some(claim)) {
            Export::Hidden => Why::Hidden(link),
            // If the options show no reason, the real output still lacks the name.
            Export::Withheld | Export::As(_) => Why::NotExported(link),
        },
    )
}
