//! The causes that linkfarm knows, a file for each. A rule speaks only where the evidence is there.

mod discardable;
mod duplicate;
mod hidden;
mod inline_only;
mod inlining;
mod internal;
mod kernel;
mod mangling;
mod overload;
mod rdc;
pub mod scene;
mod scope;

use std::collections::{BTreeMap, btree_map::Entry};

use self::{scene::Scene, scope::Scope};
use crate::{
    binary::names,
    model::{Finding, Side},
};

/// Each cause once, those that did harm first.
pub fn findings(scene: &Scene) -> Vec<Finding> {
    let mut all = inlining::find(scene);
    if scene
        .units
        .iter()
        .any(|unit| unit.links_device_alone && unit.failure.is_some())
    {
        all.extend(of_needs(&Scope::of_lone_devices(scene)));
    }
    for link in scene.links {
        let [host, device] =
            [Side::Host, Side::Device].map(|side| Scope::of_link(scene, link, side));
        for scope in [&host, &device] {
            all.extend(of_needs(scope));
            all.extend(inline_only::latent(scope));
        }
        all.extend(duplicate::find(&host, &device));
        all.extend(rdc::at_link(&host));
        all.extend(kernel::find(&host));
    }
    merged(all)
}

/// Why each symbol that a unit needs is missing, or is there only by luck.
fn of_needs(scope: &Scope) -> Vec<Finding> {
    let explain = |raw| {
        let mut causes: Vec<Finding> = [discardable::find, hidden::find, rdc::alone]
            .iter()
            .filter_map(|rule| rule(scope, raw))
            .collect();
        if causes.is_empty() && scope.is_missing(raw) {
            // From the nearest miss to the farthest.
            let rules = [
                inline_only::missing,
                internal::find,
                mangling::find,
                overload::find,
            ];
            causes.extend(rules.iter().find_map(|rule| rule(scope, raw)));
        }
        causes
    };
    scope.needed().flat_map(explain).collect()
}

/// Several links may show one cause, and so may the several symbols of a constructor or a kernel.
fn merged(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| {
        (
            finding.latent,
            names::kernel_of_stub(&finding.symbol).is_some(),
        )
    });
    let mut causes = BTreeMap::new();
    for finding in findings {
        let symbol =
            names::kernel_of_stub(&finding.symbol).unwrap_or_else(|| finding.symbol.clone());
        match causes.entry((
            finding.kind,
            finding.side,
            names::constructor_family(&symbol).into_owned(),
        )) {
            Entry::Vacant(place) => drop(place.insert(finding)),
            Entry::Occupied(mut first) => {
                let needed_by = &mut first.get_mut().needed_by;
                for party in finding.needed_by {
                    if !needed_by.iter().any(|known| known.unit == party.unit) {
                        needed_by.push(party);
                    }
                }
            }
        }
    }
    let mut findings: Vec<Finding> = causes.into_values().collect();
    findings.sort_by_key(|finding| finding.latent);
    findings
}
