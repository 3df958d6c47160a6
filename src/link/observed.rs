//! Feeds the resolver with what was observed, and holds its answers against those of a real linker.

use std::{collections::BTreeSet, rc::Rc, sync::LazyLock};

use itertools::Itertools;

use super::{Binding, Definer, Resolution, Resolver, Symbols};
use crate::{
    binary::{Module, Signatures, names},
    facts::{Failure, LinkResult, Observation},
    model::{Gap, LinkId, Outcome, Side, UnitId},
};

static NO_CODE: LazyLock<Module> = LazyLock::new(Module::default);

impl Symbols for Observation {
    fn of_unit(&self, unit: UnitId, side: Side) -> Option<&Module> {
        let unit = &self.units[unit];
        if unit.facts.is_empty() {
            return None;
        }
        // Finished device code is only carried along, and takes no part in a device link.
        if side == Side::Device && unit.links_device_alone {
            return Some(&NO_CODE);
        }
        Some(
            unit.on(side)
                .map_or(&NO_CODE, |facts| &facts.evidence.module),
        )
    }

    fn of_link(&self, link: LinkId, side: Side) -> Option<&Module> {
        let output = self.links.get(link)?.on(side)?;
        Some(&output.evidence.module)
    }
}

/// Where the resolver does not explain what the links that ran really did. The linker is then right,
/// and a finding may be missing.
pub fn disagreements<'a>(observed: &'a Observation, resolver: &Resolver<'a>) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for (id, link) in observed.links.iter().enumerate() {
        if matches!(link.result, LinkResult::Untried { .. }) {
            continue;
        }
        let comparison = Comparison {
            observed,
            place: observed.program.links[id]
                .name
                .as_deref()
                .unwrap_or_default(),
            sides: [Side::Host, Side::Device].map(|side| (side, resolver.resolve(id, side))),
        };
        match link.failure() {
            Some(failure) if failure.outcome != Outcome::LoadError => {
                comparison.with_failure(failure, &mut gaps)
            }
            _ => comparison.with_success(&mut gaps),
        }
    }
    gaps.sort();
    gaps.dedup();
    gaps
}

struct Comparison<'a> {
    observed: &'a Observation,
    place: &'a str,
    sides: [(Side, Rc<Resolution<'a>>); 2],
}

#[derive(Clone, Copy, strum::Display)]
enum Fault {
    #[strum(to_string = "undefined")]
    Undefined,
    #[strum(to_string = "defined twice")]
    Duplicate,
}

impl Comparison<'_> {
    fn with_success(&self, gaps: &mut Vec<Gap>) {
        for fault in [Fault::Undefined, Fault::Duplicate] {
            for (_, resolution) in &self.sides {
                gaps.extend(
                    refused(resolution, fault)
                        .iter()
                        .map(|raw| self.not_refused(raw, fault)),
                );
            }
        }
    }

    /// A linker stops at the first side and the first kind of fault that it meets, so only that is compared.
    fn with_failure(&self, failure: &Failure, gaps: &mut Vec<Gap>) {
        if failure.outcome == Outcome::LinkError {
            gaps.extend(self.unread_wording());
        }
        let raws = self
            .sides
            .each_ref()
            .map(|(side, resolution)| self.raw_names(resolution, *side));
        let signatures = Signatures::of(raws.iter().flatten().map(String::as_str));
        for (fault, printed) in [
            (Fault::Undefined, &failure.undefined),
            (Fault::Duplicate, &failure.duplicates),
        ] {
            for name in printed {
                gaps.extend(self.explain(name, fault, &raws, &signatures));
            }
            for (_, resolution) in &self.sides {
                let refused = refused(resolution, fault);
                if !failure.is_cut_short {
                    gaps.extend(self.unnamed(&refused, printed, fault, &signatures));
                }
                gaps.extend(self.ambiguous(&refused, printed, fault, &signatures));
            }
        }
    }

    /// The link failed in words that name no symbol, though there is one that it must have refused.
    fn unread_wording(&self) -> Option<Gap> {
        for fault in [Fault::Undefined, Fault::Duplicate] {
            for (_, resolution) in &self.sides {
                if let Some(raw) = refused(resolution, fault).first() {
                    return Some(self.gap(format!(
                        "linkfarm takes `{}` to be {fault}, and does not find that in the linker's messages",
                        names::display(raw)
                    )));
                }
            }
        }
        None
    }

    /// The refused names that the linker left out of a list which it did not cut short.
    fn unnamed(
        &self,
        refused: &[String],
        printed: &[String],
        fault: Fault,
        signatures: &Signatures,
    ) -> Vec<Gap> {
        if printed.len() >= MOST_ERRORS {
            return Vec::new();
        }
        let is_printed = |raw: &&String| printed.iter().any(|name| signatures.may_mean(name, raw));
        let (named, unnamed): (Vec<_>, Vec<_>) = refused.iter().partition(is_printed);
        if named.is_empty() {
            return Vec::new();
        }
        unnamed
            .iter()
            .map(|raw| self.not_refused(raw, fault))
            .collect()
    }

    /// The printed names that are no symbol's to the letter, where the linker spoke of only some overloads.
    fn ambiguous(
        &self,
        refused: &[String],
        printed: &[String],
        fault: Fault,
        signatures: &Signatures,
    ) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for name in printed.iter().filter(|name| !signatures.is_exact(name)) {
            let overloads: Vec<_> = refused
                .iter()
                .filter(|raw| names::names_symbol(name, raw))
                .collect();
            let Some(first) = overloads.first() else {
                continue;
            };
            let mentions = printed
                .iter()
                .filter(|other| names::names_symbol(other, first));
            let functions = overloads
                .iter()
                .unique_by(|raw| names::constructor_family(raw));
            if functions.count() > mentions.count() {
                gaps.push(self.gap(format!(
                    "the linker calls `{name}` {fault}, and linkfarm cannot tell which overload that is"
                )));
            }
        }
        gaps
    }

    /// `None` if the resolver finds the same fault in a name that the linker printed.
    fn explain(
        &self,
        printed: &str,
        fault: Fault,
        raws: &[BTreeSet<String>; 2],
        signatures: &Signatures,
    ) -> Option<Gap> {
        let mut doubt = None;
        for ((_, resolution), raws) in self.sides.iter().zip(raws) {
            for raw in raws.iter().filter(|raw| signatures.may_mean(printed, raw)) {
                // The linker has settled any doubt about a fault among the known inputs.
                let binding = match resolution.binding_among_known(raw) {
                    Binding::To { .. } => resolution.binding(raw),
                    faulty => faulty,
                };
                match (binding, fault) {
                    (Binding::Unresolved(_), Fault::Undefined)
                    | (Binding::Duplicate(_), Fault::Duplicate) => {
                        return None;
                    }
                    (Binding::To { .. }, Fault::Undefined)
                        if resolution.may_be_optimised_away(raw) =>
                    {
                        return None;
                    }
                    // An object's symbol table does not say whether this linker can read its code.
                    (
                        Binding::To {
                            winner: Definer::Unit(unit),
                            ..
                        },
                        Fault::Undefined,
                    ) if self.holds_intermediate_code(unit) => return None,
                    (Binding::Unknown(gap), _) => doubt = Some(gap),
                    _ => {}
                }
            }
        }
        let why = format!(
            "the linker calls `{}` {fault}, and linkfarm cannot tell why",
            names::display(printed)
        );
        Some(doubt.unwrap_or_else(|| self.gap(why)))
    }

    fn holds_intermediate_code(&self, unit: UnitId) -> bool {
        let facts = self.observed.units[unit].on(Side::Host);
        facts.is_some_and(|facts| {
            facts.evidence.deferred || facts.evidence.module.summary.intermediate.is_some()
        })
    }

    /// The symbols that a printed name may mean. One that no unit has comes from outside, as `main` does.
    fn raw_names(&self, resolution: &Resolution, side: Side) -> BTreeSet<String> {
        let mut found = BTreeSet::from_iter(resolution.unresolved());
        found.extend(resolution.refused_duplicates());
        for (unit, _) in resolution.members() {
            if let Some(module) = self.observed.of_unit(*unit, side) {
                found.extend(module.symbols.keys().cloned());
            }
        }
        found
    }

    fn not_refused(&self, raw: &str, fault: Fault) -> Gap {
        self.gap(format!(
            "linkfarm takes `{}` to be {fault}, and the linker does not",
            names::display(raw)
        ))
    }

    fn gap(&self, why: String) -> Gap {
        Gap::failed(Gap::LINK, self.place, why)
    }
}

/// lld prints no more errors than this.
const MOST_ERRORS: usize = 20;

fn refused(resolution: &Resolution, fault: Fault) -> Vec<String> {
    match fault {
        Fault::Undefined => resolution.refused_undefined(),
        Fault::Duplicate => resolution.refused_duplicates(),
    }
}
