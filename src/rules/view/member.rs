//! One side of one unit, as a link has it.

use crate::{
    binary::Relocated,
    facts::{ObservedUnit, UnitFacts},
    link::Membership,
    model::{Definition, Linkage, Side, SymbolSite, UnitId},
    rules::{context::Context, wording::site},
};

/// A unit within reach of the link.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub id: UnitId,
    pub unit: &'a ObservedUnit,
    pub facts: &'a UnitFacts,
    pub membership: Membership,
}

impl<'a> Member<'a> {
    pub(super) fn new(
        cx: &Context<'a>,
        id: UnitId,
        side: Side,
        membership: Membership,
    ) -> Option<Self> {
        let unit = &cx.observed.units[id];
        Some(Self {
            id,
            unit,
            facts: unit.on(side)?,
            membership,
        })
    }

    pub fn name(&self) -> &'a str {
        &self.unit.name
    }

    pub fn is_linked_in(&self) -> bool {
        self.membership == Membership::LinkedIn
    }

    pub fn holds_global(&self, raw: &str) -> bool {
        self.facts.linkage(raw).is_some_and(Linkage::is_global)
    }

    /// Whether its own code or data refers to a name that it defines.
    pub fn uses_its_own(&self, raw: &str) -> bool {
        let in_source = self.facts.declared(raw);
        let relocated = self.facts.entry(raw).and_then(|symbol| symbol.relocated);
        in_source.is_some_and(|declared| !declared.uses.is_empty())
            || relocated.is_some_and(|how| how != Relocated::Never)
    }

    pub fn hides(&self, raw: &str) -> bool {
        self.facts.entry(raw).is_some_and(|symbol| symbol.hidden)
    }

    pub fn needing(&self, raw: &str) -> SymbolSite {
        SymbolSite {
            location: self.facts.first_use(raw),
            ..self.defining(raw)
        }
    }

    pub fn defining(&self, raw: &str) -> SymbolSite {
        site(self.name(), self.facts, raw)
    }

    /// The names that its source defines in one way.
    pub(super) fn defined_as(
        &self,
        definition: Definition,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        let symbols = self.facts.evidence.outline.symbols.iter();
        symbols
            .filter(move |(_, symbol)| symbol.definition == definition)
            .map(|(raw, _)| raw.as_str())
    }
}

/// The sites at which these members define a name.
pub fn defining(members: &[&Member], raw: &str) -> Vec<SymbolSite> {
    members.iter().map(|member| member.defining(raw)).collect()
}
