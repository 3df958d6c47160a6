//! Symbol records and findings in full.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::page::{Page, Style, spaces};
use crate::{
    model::{
        CallSite, Definition, Finding, Gap, Inlining, Linkage, Place, Side, SymbolRecord,
        SymbolSite, text::count,
    },
    report::{cell_summary::Severity, gaps::GapGroup, glossary, grid::grouped},
};

/// How many call sites of one record are listed.
const CALL_SITES: usize = 6;
/// How many causes of gaps are.
const GAPS: usize = 12;

pub fn symbols(page: &mut Page, records: &[SymbolRecord]) {
    let widths = records.iter().map(|record| place(record).chars().count());
    let place_width = widths.max().unwrap_or(0).min(page.width / 3);
    for (name, records) in grouped(records.iter().map(|record| (&record.name, record))) {
        let display = &records[0].display;
        if display == name {
            page.prose(2, Style::Bold, name);
        } else {
            page.prose(2, Style::Bold, &format!("{display} [{name}]"));
        }
        for record in records {
            let label = format!(
                "    {:place_width$}  {:11}  ",
                place(record),
                record.linkage
            );
            page.hanging((Style::Plain, label), Style::Plain, &facts(record));
            call_sites(page, &record.call_sites);
        }
    }
}

/// Explains the two linkages that people take for internal linkage, if the records hold them.
pub fn mistakable<'a>(page: &mut Page, records: impl IntoIterator<Item = &'a SymbolRecord>) {
    let external = records
        .into_iter()
        .filter(|record| record.definition != Definition::Internal);
    mistakable_linkages(page, external.map(|record| record.linkage));
}

pub fn mistakable_linkages(page: &mut Page, shown: impl IntoIterator<Item = Linkage>) {
    let shown = BTreeSet::from_iter(shown);
    for linkage in [Linkage::Discarded, Linkage::LocalClone] {
        if shown.contains(&linkage) {
            let meaning = glossary::linkage(linkage);
            page.prose(2, Style::Dim, &format!("{linkage}: {meaning}"));
        }
    }
}

fn place(record: &SymbolRecord) -> String {
    let name = record.place.name();
    match (&record.place, record.side) {
        (Place::Unit(_), side) => side.of(name),
        (Place::Target(_), Side::Host) => format!("{name} (linked)"),
        (Place::Target(_), Side::Device) => format!("{name} (linked, device)"),
    }
}

/// All that a record says besides its place and linkage.
fn facts(record: &SymbolRecord) -> String {
    let mut facts = vec![inlining(record)];
    if record.deferred {
        facts.push("until the link".into());
    }
    facts.push(format!("definition {}", record.definition));
    if record.always_inline == Some(true) {
        facts.push("always_inline".into());
    }
    if record.hidden {
        facts.push("hidden".into());
    }
    if !record.clones.is_empty() {
        facts.push(format!("clones {}", record.clones.join(" ")));
    }
    facts.join("; ")
}

fn inlining(record: &SymbolRecord) -> String {
    if let Some(left @ 1..) = record.calls_left {
        return format!("{}, {} left", record.inlining, count(left as usize, "call"));
    }
    if record.inlining == Inlining::Unknown {
        return "inlining unknown".into();
    }
    record.inlining.to_string()
}

fn call_sites(page: &mut Page, sites: &[CallSite]) {
    for site in sites.iter().take(CALL_SITES) {
        page.hanging(spaces(6), Style::Dim, &call_site(site));
    }
    if sites.len() > CALL_SITES {
        let more = count(sites.len() - CALL_SITES, "more call");
        page.prose(6, Style::Dim, &format!("and {more}"));
    }
}

fn call_site(site: &CallSite) -> String {
    let mut text = String::new();
    if let (Some(file), Some(line)) = (&site.file, site.line) {
        text += &format!("{file}:{line} ");
    }
    let fate = glossary::fate_of_call(site.inlined);
    text += &format!("in {}: {fate} ({})", site.caller, site.reason);
    if let Some(remark) = &site.remark {
        text += &format!(": {remark}");
    }
    text
}

pub fn finding(page: &mut Page, finding: &Finding) {
    let severity = if finding.latent {
        Severity::Warn
    } else {
        Severity::Bad
    };
    let mut title = format!("{}: {}", glossary::label(finding), finding.display);
    if finding.side == Side::Device {
        title += ", on the device";
    }
    page.prose(2, Style::Severity(severity), &title);
    page.prose(4, Style::Plain, &finding.message);
    field(page, "needed by", &symbol_sites(&finding.needed_by));
    field(page, "defined by", &symbol_sites(&finding.defined_by));
    if let Some(mismatch) = &finding.mismatch {
        let wanted = format!("{} (with {})", mismatch.wanted, mismatch.wanted_part);
        let defined = format!("{} (with {})", mismatch.defined, mismatch.defined_part);
        field(page, "wanted", &wanted);
        field(page, "defined", &defined);
    }
    field(page, "fix", &finding.fix);
}

pub fn gaps<'a>(page: &mut Page, gaps: impl IntoIterator<Item = &'a Gap>) {
    let groups = GapGroup::all(gaps);
    for group in groups.iter().take(GAPS) {
        page.prose(2, Style::Severity(group.tone), &group.title());
        page.prose(4, Style::Plain, group.why);
    }
    if groups.len() > GAPS {
        let more = groups.len() - GAPS;
        page.prose(
            2,
            Style::Dim,
            &format!("and {more} more, which --json lists"),
        );
    }
}

/// One named line under a finding. It is left out if `text` is empty.
pub fn field(page: &mut Page, name: &str, text: &str) {
    page.hanging((Style::Dim, format!("    {name:12}")), Style::Plain, text);
}

fn symbol_sites(sites: &[SymbolSite]) -> String {
    sites.iter().map(symbol_site).join(", ")
}

fn symbol_site(site: &SymbolSite) -> String {
    match &site.location {
        Some(at) if at.file == site.unit => format!("{at} ({})", site.linkage),
        Some(at) => format!("{} at {at} ({})", site.unit, site.linkage),
        None => format!("{} ({})", site.unit, site.linkage),
    }
}
