//! Feeds the resolver with what was observed, and holds its answers against those of a real linker.

use std::{collections::BTreeSet, sync::LazyLock};

use super::{Binding, Resolution, Resolver, Symbols};
use crate::{
    binary::{Module, names},
    facts::{Failure, Observation},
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
pub fn disagreements(observed: &Observation) -> Vec<Gap> {
    let resolver = Resolver::new(&observed.program, observed);
    let mut gaps = Vec::new();
    for (id, link) in observed.links.iter().enumerate() {
        let comparison = Comparison {
            observed,
            place: observed.program.links[id]
                .name
                .as_deref()
                .unwrap_or_default(),
            sides: [Side::Host, Side::Device].map(|side| (side, resolver.resolve(id, side))),
        };
        gaps.extend_from_slice(comparison.sides[0].1.gaps());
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
    sides: [(Side, std::rc::Rc<Resolution<'a>>); 2],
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
        for (fault, printed) in [
            (Fault::Undefined, &failure.undefined),
            (Fault::Duplicate, &failure.duplicates),
        ] {
            for name in printed {
                gaps.extend(self.explain(name, fault));
            }
            let is_printed =
                |raw: &String| printed.iter().any(|name| names::names_symbol(name, raw));
            for (_, resolution) in &self.sides {
                let (named, unnamed): (Vec<_>, Vec<_>) =
                    refused(resolution, fault).into_iter().partition(is_printed);
                if !named.is_empty() && printed.len() < MOST_ERRORS {
                    gaps.extend(unnamed.iter().map(|raw| self.not_refused(raw, fault)));
                }
            }
        }
    }

    /// `None` if the resolver finds the same fault in a name that the linker printed.
    fn explain(&self, printed: &str, fault: Fault) -> Option<Gap> {
        let mut doubt = None;
        for (side, resolution) in &self.sides {
            for raw in self.raw_names(resolution, *side, printed) {
                match (resolution.binding(raw), fault) {
                    (Binding::Unresolved(_), Fault::Undefined)
                    | (Binding::Duplicate(_), Fault::Duplicate) => {
                        return None;
                    }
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

    /// The symbols that a printed name may mean. One that no unit has comes from outside, as `main` does.
    fn raw_names<'s>(
        &'s self,
        resolution: &Resolution,
        side: Side,
        printed: &'s str,
    ) -> BTreeSet<&'s str> {
        let mut found = BTreeSet::new();
        for (unit, _) in resolution.members() {
            let symbols = self
                .observed
                .of_unit(*unit, side)
                .into_iter()
                .flat_map(|module| module.symbols.keys());
            found.extend(
                symbols
                    .map(String::as_str)
                    .filter(|raw| names::names_symbol(printed, raw)),
            );
        }
        if found.is_empty()
            && side == Side::Host
            && resolution.unresolved().iter().any(|raw| raw == printed)
        {
            found.insert(printed);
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
        Gap {
            check: "link".into(),
            place: self.place.into(),
            why,
            failed: true,
        }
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
