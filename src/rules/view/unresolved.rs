//! Which names a link lacks.
//!
//! Which definition a name gets is the resolver's to say. Where the link really ran, a name is
//! missing only if the linker said so too.

use std::collections::BTreeSet;

use super::{LinkView, Member, ResolvedLink};
use crate::{
    binary::{Signatures, names},
    facts::Failure,
    link::{Binding, Definer, Why},
    model::LinkKind,
    rules::context::Origin,
};

impl LinkView<'_> {
    /// Whether a name that a linker printed may be this symbol, and is not surely another of the link.
    pub fn may_mean(&self, printed: &str, raw: &str) -> bool {
        let all = self.needers.keys().chain(self.definers.keys()).copied();
        let signatures = self.signatures.get_or_init(|| Signatures::of(all));
        signatures.may_mean(printed, raw)
    }

    /// Whether the linker, the check after it or the loader called this name undefined.
    pub fn was_refused(&self, raw: &str) -> bool {
        let names_it = |failure: &Failure| {
            failure
                .undefined
                .iter()
                .any(|printed| self.may_mean(printed, raw))
        };
        if self.link.is_some() {
            return self.failure().is_some_and(names_it) || self.was_not_reached(raw);
        }
        self.needers(raw)
            .filter_map(|member| member.unit.failure.as_ref())
            .any(names_it)
    }

    /// Whether the linker gave up at another name, and would surely have refused this one.
    fn was_not_reached(&self, raw: &str) -> bool {
        let (Some(link), Some(failure)) = (&self.link, self.failure()) else {
            return false;
        };
        failure.is_cut_short
            && link.given.kind == LinkKind::Executable
            && self.needers(raw).any(Member::is_linked_in)
            && matches!(link.resolution.binding(raw), Binding::Unresolved(_))
    }

    /// Whether the name was called undefined, or surely would be if the link were run.
    pub fn is_refused(&self, raw: &str) -> bool {
        if !self.is_untried() {
            return self.was_refused(raw);
        }
        let is_sure =
            |link: &ResolvedLink| matches!(link.resolution.binding(raw), Binding::Unresolved(_));
        // A linker lets a shared library leave names undefined.
        self.kind() != Some(LinkKind::Shared)
            && self.link.as_ref().is_some_and(is_sure)
            && self.why_unresolved(raw).is_some()
    }

    /// The names that were called undefined, or surely would be, whichever input needs them.
    pub fn refused_names(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        if let Some(link) = &self.link {
            if self.is_untried() {
                let refused = link.resolution.refused_undefined().into_iter();
                return refused
                    .filter(|raw| !self.was_supplied_before(raw))
                    .collect();
            }
            if self.failure().is_none() {
                return names;
            }
            names.extend(link.resolution.unresolved());
        }
        names.extend(self.needed().map(String::from));
        names.retain(|raw| self.was_refused(raw));
        names
    }

    /// Why a name that a unit needs gets no definition. `None` if it gets one.
    pub fn why_unresolved(&self, raw: &str) -> Option<Why> {
        if !self.is_untried() && !self.was_refused(raw) {
            return None;
        }
        let why = match self.binding(raw) {
            Some(Binding::Unresolved(why)) => why,
            Some(_) => return None,
            None => Why::NoDefinition,
        };
        if self.is_untried() && self.may_come_from_elsewhere(raw, &why) {
            return None;
        }
        Some(why)
    }

    /// Whether a link that nobody ran may yet do without a definition among its own inputs.
    fn may_come_from_elsewhere(&self, raw: &str, why: &Why) -> bool {
        // A library's own needs are judged at its own link.
        let is_this_links_need =
            matches!(why, Why::HiddenFromLibrary(_)) || self.needers(raw).any(Member::is_linked_in);
        !is_this_links_need
            || self.left_to_companions.contains(raw)
            || self.is_supplied_from_outside(raw)
            || self.is_left_to_the_cxx_library(raw)
    }

    /// The program may be linked with another C++ library than the one that was read. That has none of
    /// the program's own specialisations.
    fn is_left_to_the_cxx_library(&self, raw: &str) -> bool {
        if !names::is_standard(raw) {
            return false;
        }
        let definers: Vec<_> = self.definers(raw).collect();
        if !definers.is_empty() {
            return !self.is_own(&definers, raw);
        }
        let name = names::source_name(raw);
        let is_own_spelling = |other: &str| {
            let definers = self.definers(other).map(|member| member.facts);
            names::source_name(other) == name && self.cx.origin(definers, other) == Origin::User
        };
        !self.namesakes(raw).into_iter().any(is_own_spelling)
    }

    /// Whether a unit needs this name, and no definition of it is on offer anywhere on the link.
    pub fn is_missing(&self, raw: &str) -> bool {
        matches!(
            self.why_unresolved(raw),
            Some(Why::NoDefinition | Why::Hidden(_) | Why::NotExported(_))
        )
    }

    /// Whether a file that is already linked got the name from a system library then.
    fn was_supplied_before(&self, raw: &str) -> bool {
        let mut entries = self
            .needers(raw)
            .filter_map(|member| member.facts.entry(raw));
        entries.any(|symbol| symbol.versioned)
    }

    /// Whether a library from outside the program defines a name, on this link or, for a library
    /// that nobody linked, on a link that may take it.
    pub fn is_supplied_from_outside(&self, raw: &str) -> bool {
        if self.was_supplied_before(raw) || self.binding(raw).is_some_and(is_from_outside) {
            return true;
        }
        if !self.is_untried() || self.kind() == Some(LinkKind::Executable) {
            return false;
        }
        let mut links = self.cx.observed.program.links.iter().enumerate();
        links.any(|(id, link)| {
            link.kind != LinkKind::Collection
                && is_from_outside(
                    self.cx
                        .resolver
                        .resolve(id, self.side)
                        .binding_among_known(raw),
                )
        })
    }
}

fn is_from_outside(binding: Binding) -> bool {
    match binding {
        Binding::To { winner, .. } => matches!(winner, Definer::External(_) | Definer::Linker),
        // Nothing needs the name yet, and a need would draw the member in.
        Binding::Unresolved(Why::Passed(member)) => matches!(member, Definer::External(_)),
        _ => false,
    }
}
