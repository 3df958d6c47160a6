//! Symbol records and findings in full.

use std::collections::BTreeSet;

use super::page::{Page, Span, Style, spaces};
use crate::{
    model::{
        CallSite, Finding, Inlining, Linkage, Place, Side, SymbolRecord, SymbolSite, text::count,
    },
    report::{cell_summary::Severity, glossary, grid::grouped},
};

/// How many call sites of one record are listed.
const CALL_SITES: usize = 6;

pub fn symbols(page: &mut Page, records: &[SymbolRecord]) {
    let place_width = records
        .iter()
        .map(|r| place(r).chars().count())
        .max()
        .unwrap_or(0)
        .min(page.width / 3);
    for (name, records) in grouped(records.iter().map(|record| (&record.name, record))) {
        let display = &records[0].display;
        page.prose(
            2,
            Style::Bold,
            &if display == name {
                name.clone()
            } else {
                format!("{display} [{name}]")
            },
        );
        for record in records {
            record_line(page, record, place_width);
            for site in record.call_sites.iter().take(CALL_SITES) {
                page.hanging(spaces(6), Style::Dim, &call_site(site));
            }
            if let Some(more) = record
                .call_sites
                .len()
                .checked_sub(CALL_SITES)
                .filter(|more| *more > 0)
            {
                page.prose(6, Style::Dim, &format!("and {}", count(more, "more call")));
            }
        }
    }
}

/// Explains the two linkages that people take for internal linkage, if the records hold them.
pub fn mistakable<'a>(page: &mut Page, records: impl IntoIterator<Item = &'a SymbolRecord>) {
    let held: BTreeSet<_> = records.into_iter().map(|record| record.linkage).collect();
    for linkage in [Linkage::Discarded, Linkage::LocalClone]
        .into_iter()
        .filter(|l| held.contains(l))
    {
        page.prose(
            2,
            Style::Dim,
            &format!("{linkage}: {}", glossary::linkage(linkage)),
        );
    }
}

fn place(record: &SymbolRecord) -> String {
    let name = record.place.name();
    match (&record.place, record.side) {
        (Place::Unit(_), Side::Host) => name.into(),
        (Place::Unit(_), Side::Device) => format!("{name} (device)"),
        (Place::Target(_), Side::Host) => format!("{name} (linked)"),
        (Place::Target(_), Side::Device) => format!("{name} (linked, device)"),
    }
}

fn record_line(page: &mut Page, record: &SymbolRecord, place_width: usize) {
    let mut facts = vec![match record.calls_left {
        Some(left @ 1..) => format!("{}, {} left", record.inlining, count(left as usize, "call")),
        _ if record.inlining == Inlining::Unknown => "inlining unknown".into(),
        _ => record.inlining.to_string(),
    }];
    facts.extend(record.deferred.then(|| "until the link".into()));
    facts.push(format!("definition {}", record.definition));
    facts.extend((record.always_inline == Some(true)).then(|| "always_inline".into()));
    facts.extend(record.hidden.then(|| "hidden".into()));
    facts
        .extend((!record.clones.is_empty()).then(|| format!("clones {}", record.clones.join(" "))));
    let label: Span = (
        Style::Plain,
        format!(
            "    {:place_width$}  {:11}  ",
            place(record),
            record.linkage
        ),
    );
    page.hanging(label, Style::Plain, &facts.join("; "));
}

fn call_site(site: &CallSite) -> String {
    let at = match (&site.file, site.line) {
        (Some(file), Some(line)) => format!("{file}:{line} "),
        _ => String::new(),
    };
    let fate = match site.inlined {
        Some(true) => "inlined",
        Some(false) => "not inlined",
        None => "fate unknown",
    };
    let remark = site
        .remark
        .as_ref()
        .map(|remark| format!(": {remark}"))
        .unwrap_or_default();
    format!("{at}in {}: {fate} ({}){remark}", site.caller, site.reason)
}

pub fn finding(page: &mut Page, finding: &Finding) {
    let (severity, latent) = if finding.latent {
        (Severity::Warn, " (latent)")
    } else {
        (Severity::Bad, "")
    };
    let side = if finding.side == Side::Device {
        ", on the device"
    } else {
        ""
    };
    page.prose(
        2,
        Style::Severity(severity),
        &format!("{}{latent}: {}{side}", finding.kind, finding.display),
    );
    page.prose(4, Style::Plain, &finding.message);
    let mut field = |name: &str, text: &str| {
        page.hanging((Style::Dim, format!("    {name:12}")), Style::Plain, text)
    };
    for (name, parties) in [
        ("needed by", &finding.needed_by),
        ("defined by", &finding.defined_by),
    ] {
        field(
            name,
            &parties.iter().map(party).collect::<Vec<_>>().join(", "),
        );
    }
    if let Some(mismatch) = &finding.mismatch {
        field(
            "wanted",
            &format!("{} (with {})", mismatch.wanted, mismatch.wanted_part),
        );
        field(
            "defined",
            &format!("{} (with {})", mismatch.defined, mismatch.defined_part),
        );
    }
    field("fix", &finding.fix);
}

fn party(party: &SymbolSite) -> String {
    match &party.location {
        Some(at) if at.file == party.unit => format!("{at} ({})", party.linkage),
        Some(at) => format!("{} at {at} ({})", party.unit, party.linkage),
        None => format!("{} ({})", party.unit, party.linkage),
    }
}
