//! The binding of one name among the known inputs.

use itertools::Itertools;

use super::{
    Binding, Definer, Why,
    library::Library,
    object::without_version,
    outcome::{Export, Outcome},
    provided::belongs_to_each_output,
    table::{Claim, Position, Slot},
};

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
        let name = outcome.table.after_merging(name);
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
            if self.is_hidden_from_library() {
                return Err(Why::HiddenFromLibrary(self.definer(claim)));
            }
            return Ok(self.definer(claim));
        }
        if belongs_to_each_output(self.name) {
            return Ok(Definer::Linker);
        }
        let supplier = self.supplier();
        if let Some(supplier) = &supplier
            && !self.slot.is_hidden
            && !self.slot.is_aliased
        {
            return Ok(supplier.clone());
        }
        if self.outcome.inputs().provides(self.name) {
            return Ok(Definer::Linker);
        }
        Err(match supplier {
            Some(library) => Why::HiddenReference(library),
            None => match self.why_unsupplied() {
                // Wherever that library stood on the link, it could not serve a hidden name.
                Why::Dropped(library) | Why::Indirect(library) if self.slot.is_hidden => {
                    Why::HiddenReference(library)
                }
                why => why,
            },
        })
    }

    fn definer(&self, claim: Claim) -> Definer {
        let taken = &self.outcome.table.objects[claim.object];
        taken.object.definer.clone()
    }

    pub fn is_duplicate(&self) -> bool {
        !self.outcome.clashing_claims(self.slot).is_empty()
    }

    pub fn is_unresolved(&self) -> bool {
        self.is_needed() && self.winner().is_err()
    }

    /// Whether the objects or a library that will be loaded need the name.
    pub fn is_needed(&self) -> bool {
        self.slot.is_needed_by_objects() || self.loaded_needers().next().is_some()
    }

    /// The libraries that need the name and that the output loads, directly or not.
    pub fn loaded_needers(&self) -> impl Iterator<Item = &'o Library<'a>> {
        let outcome = self.outcome;
        let needers = self.slot.library_needers.iter();
        let direct = needers
            .filter(|&&index| outcome.is_kept[index])
            .map(|&index| &*outcome.table.libraries[index].library);
        let indirect = self.slot.indirect_needers.iter();
        direct.chain(indirect.map(|&index| &*outcome.indirect[index]))
    }

    fn is_hidden_from_library(&self) -> bool {
        self.loaded_needers().next().is_some()
            && !self.is_exported()
            && self.kept_definer().is_none()
            && self.indirect_definer().is_none()
    }

    pub fn is_exported(&self) -> bool {
        let export = self.outcome.export(self.name, self.slot, self.claim());
        matches!(export, Export::As(_))
    }

    pub fn kept_definer(&self) -> Option<Definer> {
        let mut libraries = self.outcome.kept_libraries();
        let found = libraries.find(|library| library.defines(self.name))?;
        Some(found.definer.clone())
    }

    pub fn indirect_definer(&self) -> Option<Definer> {
        let mut libraries = self.outcome.indirect.iter();
        let found = libraries.find(|library| library.defines(self.name))?;
        Some(found.definer.clone())
    }

    /// The file outside the taken objects that gives the name.
    fn supplier(&self) -> Option<Definer> {
        if !self.is_needed() && !self.slot.is_defined() {
            return self.supplier_of_a_first_reference();
        }
        if self.slot.is_demoted {
            return None;
        }
        if let Some(library) = self.kept_definer() {
            return Some(library);
        }
        // bfd lets an indirect library supply what an option has asked for.
        let is_asked_for = self.slot.is_requested || self.slot.is_required;
        if is_asked_for && self.outcome.inputs().opens_indirect_libraries() {
            return self.indirect_definer();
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
        if self.slot.is_demoted
            && let Some(library) = self.indirect_definer()
        {
            return Why::Indirect(library);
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
