//! Device code that works only if it is relocatable, from the compile through to the link.

use super::{
    scene::on,
    scope::{Scope, party, who},
};
use crate::{
    binary::names::names_symbol,
    model::{Definition, Finding, FindingKind, Side, SymbolSite},
};

const FIX: &str = "Pass -fgpu-rdc to every compile and to the link";

/// A unit whose device code was linked alone needs what another unit defines.
pub fn alone(scope: &Scope, raw: &str) -> Option<Finding> {
    let shares =
        |definition| matches!(definition, Definition::Guaranteed | Definition::Discardable);
    let definers = scope
        .definers(raw)
        .filter(|part| scope.link.is_none() && shares(part.facts.definition(raw)));
    let defined_by: Vec<_> = definers.map(|part| part.defining(raw)).collect();
    if defined_by.is_empty() || !scope.is_missing(raw) {
        return None;
    }
    let finding = scope.finding(FindingKind::NeedsRdc, raw);
    let message = format!(
        "On the device, {} `{}` from {}. Without relocatable device code, each unit's device side is linked alone.",
        who(&finding.needed_by, "needs", "need"),
        finding.display,
        who(&defined_by, "", ""),
    );
    Some(Finding {
        message,
        fix: format!("{FIX}, or move the definition into a header."),
        defined_by,
        ..finding
    })
}

pub fn at_link(host: &Scope) -> Vec<Finding> {
    let Some(failure) = host.failure() else {
        return Vec::new();
    };
    let mut findings: Vec<_> = no_device_link(host).into_iter().collect();

    // The linker keeps one host copy of an inline device variable, and each unit registers its own.
    let is_discarded = |raw: &str| {
        failure
            .discarded
            .iter()
            .any(|printed| names_symbol(printed, raw))
    };
    for raw in host.defined(is_discarded) {
        let alone = host
            .definers(raw)
            .filter(|part| part.unit.links_device_alone);
        let on_device =
            alone.filter_map(|part| Some((part.name(), on(&part.unit.facts, Side::Device)?)));
        let defined_by: Vec<_> = on_device
            .filter(|(_, facts)| facts.declared(raw).is_some())
            .map(|(unit, facts)| party(unit, facts, raw))
            .collect();
        if !defined_by.is_empty() {
            let finding = Finding {
                side: Side::Device,
                ..host.finding(FindingKind::NeedsRdc, raw)
            };
            let message = format!(
                "{} the inline device variable `{}`. Without relocatable device code the copies cannot become one.",
                who(&defined_by, "defines", "each define"),
                finding.display,
            );
            findings.push(Finding {
                message,
                fix: format!("{FIX}."),
                defined_by,
                ..finding
            });
        }
    }
    findings
}

/// Relocatable objects refer to a device image that only a device link makes.
fn no_device_link(host: &Scope) -> Option<Finding> {
    let mut images = host
        .needed()
        .filter(|raw| raw.starts_with("__hip_fatbin") || raw.starts_with("__hip_gpubin_handle"));
    let raw = images.find(|raw| host.is_refused(raw))?;
    let finding = host.finding(FindingKind::NeedsRdc, raw);
    // The rest of the name is a hash of the command line, which would make the finding new with every flag.
    let name = if raw.starts_with("__hip_fatbin") {
        "__hip_fatbin"
    } else {
        "__hip_gpubin_handle"
    };
    let needed_by = finding.needed_by.iter().map(|party| SymbolSite {
        symbol: name.into(),
        ..party.clone()
    });
    let message = format!(
        "{} compiled with relocatable device code, and the link did not link that code, so there is no device image.",
        who(&finding.needed_by, "was", "were"),
    );
    let fix = "Link with the HIP driver, and pass it -fgpu-rdc.".into();
    let needed_by = needed_by.collect();
    Some(Finding {
        symbol: name.into(),
        source_name: name.into(),
        display: name.into(),
        message,
        fix,
        needed_by,
        ..finding
    })
}
