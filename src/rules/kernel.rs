//! The host registers a kernel that is in no code object. The launch fails, and nothing before it does.

use std::collections::BTreeSet;

use super::{
    scene::{LinkResult, on},
    scope::{Scope, finding},
};
use crate::{
    binary::{MissingInfo, names},
    model::{Definition, Finding, FindingKind, Side, SymbolSite},
};

pub fn find(host: &Scope) -> Vec<Finding> {
    let Some(link) = host
        .link
        .filter(|link| !matches!(link.fate, LinkResult::Failed(_)))
    else {
        return Vec::new();
    };
    let linked_in = || host.parts.iter().filter(|part| part.is_linked_in());
    let of_units = || {
        linked_in()
            .filter_map(|part| on(&part.unit.facts, Side::Device))
            .collect()
    };
    let devices: Vec<_> = on(&link.facts, Side::Device).map_or_else(of_units, |facts| vec![facts]);
    if devices.is_empty()
        || devices
            .iter()
            .any(|facts| facts.evidence.module.missing == MissingInfo::Everything)
    {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for part in linked_in() {
        let evidence = &part.facts.evidence;
        let emitted = evidence
            .outline
            .symbols
            .iter()
            .filter(|(_, d)| d.analysed && d.definition < Definition::None);
        let held = evidence
            .module
            .symbols
            .iter()
            .filter(|(_, entry)| !entry.is_needed());
        let stubs: BTreeSet<_> = emitted
            .map(|(raw, _)| raw)
            .chain(held.map(|(raw, _)| raw))
            .collect();
        for (stub, kernel) in stubs
            .into_iter()
            .filter_map(|stub| Some((stub, names::kernel_of_stub(stub)?)))
        {
            // Host and device may number lambdas and unnamed types differently, so their names prove nothing.
            let is_numbered = ["Ul", "Ut", "$_"].iter().any(|mark| kernel.contains(mark));
            let name = names::source_name(&kernel);
            let is_it =
                |raw: &String| *raw == kernel || (is_numbered && names::source_name(raw) == name);
            let mut symbols = devices
                .iter()
                .flat_map(|facts| &facts.evidence.module.symbols);
            if symbols.any(|(raw, entry)| !entry.is_needed() && is_it(raw)) {
                continue;
            }
            let finding = finding(
                FindingKind::MissingKernel,
                &kernel,
                Side::Device,
                Some(link),
            );
            findings.push(Finding {
                message: format!(
                    "{} registers the kernel `{}`, which is in no code object. The build says nothing, and a launch fails.",
                    part.name(),
                    finding.display
                ),
                fix: "Make the device pass see the launch or an explicit instantiation, outside any test of __HIP_DEVICE_COMPILE__.".into(),
                needed_by: vec![SymbolSite { location: part.facts.first_use(stub).or(part.facts.first_use(&kernel)), ..part.defining(stub) }],
                ..finding
            });
        }
    }
    findings
}
