//! A scan as SARIF 2.1.0, for code scanning services and editors.

use serde_json::{Value, json};
use strum::VariantArray;

use super::{Found, Scan};
use crate::{
    model::{FindingKind, Location, SymbolSite},
    report::glossary,
};

const ROOT: &str = "SRCROOT";

/// The baselined findings are left out, as they are everywhere that only news is wanted.
pub fn render(scan: &Scan) -> String {
    let rules = FindingKind::VARIANTS.iter().map(|&kind| {
        let words = json!({ "text": glossary::finding(kind) });
        json!({ "id": kind, "shortDescription": words, "fullDescription": words, "help": words })
    });
    let failures = scan.failures.iter().map(|failed| {
        let on = failed.toolchain.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
        json!({ "level": "error", "message": message(&format!("{} did not compile{on}: {}", failed.unit, failed.reason)) })
    });
    let remarks = scan
        .remarks()
        .into_iter()
        .map(|remark| json!({ "level": "note", "message": message(&remark) }));
    let log = json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "linkfarm", "version": scan.linkfarm, "rules": rules.collect::<Vec<_>>() } },
            "originalUriBaseIds": { ROOT: { "uri": format!("file://{}/", escaped(scan.root.trim_end_matches('/'))) } },
            "invocations": [{
                "executionSuccessful": scan.complete,
                "toolExecutionNotifications": failures.chain(remarks).collect::<Vec<_>>(),
            }],
            "results": scan.findings.iter().chain(&scan.suppressed).map(result).collect::<Vec<_>>(),
        }],
    });
    format!("{log:#}\n")
}

fn result(found: &Found) -> Value {
    let finding = &found.finding;
    let parties = [
        ("defined", &finding.defined_by),
        ("needed", &finding.needed_by),
    ];
    let parties = parties
        .into_iter()
        .flat_map(|(role, parties)| parties.iter().map(move |party| (role, party)));
    let related = parties.clone().enumerate().map(|(id, (role, party))| {
        let words = format!("{role} by {} ({})", party.unit, party.linkage);
        json!({ "id": id, "physicalLocation": of_party(party), "message": message(&words) })
    });
    let first = found
        .place()
        .map(physical)
        .or_else(|| parties.clone().next().map(|(_, party)| of_party(party)));
    let symbol =
        json!([{ "fullyQualifiedName": finding.display, "decoratedName": finding.symbol }]);
    let locations =
        first.map(|place| json!({ "physicalLocation": place, "logicalLocations": symbol }));
    json!({
        "ruleId": finding.kind,
        "ruleIndex": FindingKind::VARIANTS.iter().position(|kind| *kind == finding.kind),
        "level": if finding.latent { "warning" } else { "error" },
        "message": message(&format!("{} {}", finding.message, finding.fix)),
        "locations": Vec::from_iter(locations),
        "relatedLocations": related.collect::<Vec<_>>(),
        "partialFingerprints": { "linkfarm/v1": found.fingerprint },
        "suppressions": Vec::from_iter(found.reason.iter().map(|why| json!({ "kind": "external", "justification": why }))),
        "properties": { "latent": finding.latent, "side": finding.side, "toolchains": found.toolchains },
    })
}

/// Brackets would make a link, and braces a placeholder.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}") })
}

fn of_party(party: &SymbolSite) -> Value {
    // A file that is built twice has its target after its name.
    let file = party
        .unit
        .strip_suffix(')')
        .and_then(|name| name.rsplit_once(" ("))
        .map_or(&*party.unit, |(file, _)| file);
    party
        .location
        .as_ref()
        .map_or_else(|| json!({ "artifactLocation": artifact(file) }), physical)
}

fn physical(at: &Location) -> Value {
    json!({ "artifactLocation": artifact(&at.file), "region": { "startLine": at.line } })
}

fn artifact(file: &str) -> Value {
    match file.starts_with('/') {
        true => json!({ "uri": format!("file://{}", escaped(file)) }),
        false => json!({ "uri": escaped(file), "uriBaseId": ROOT }),
    }
}

fn escaped(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    path.bytes()
        .map(|byte| {
            if is_plain(byte) {
                char::from(byte).into()
            } else {
                format!("%{byte:02X}")
            }
        })
        .collect()
}
