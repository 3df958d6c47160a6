//! A scan as GitHub-flavoured Markdown, for a pull request or a job summary.

use itertools::Itertools;

use super::{Comparison, Found, Scan};
use crate::{
    model::{Location, SymbolSite, text::count},
    report::{fixes, gaps::GapGroup, glossary, markdown::text, what_changed::tally},
};

/// A comment on GitHub may hold 65,536 characters.
const BUDGET: usize = 60_000;
const ROWS: usize = 50;

pub fn render(scan: &Scan) -> String {
    let mut out = String::new();
    for block in blocks(scan) {
        if out.len() + block.len() > BUDGET {
            return out + "\nThe rest does not fit here. The HTML report has all of it.\n";
        }
        out += &block;
    }
    out
}

/// The parts between which the text may be cut, the most important first.
fn blocks(scan: &Scan) -> Vec<String> {
    let (_, headline) = scan.headline();
    let summary = text(&scan.summary());
    let mut blocks = vec![format!("## linkfarm scan: {headline}\n\n{summary}\n\n")];
    for remark in scan.remarks() {
        blocks.push(format!("> **Note:** {}\n\n", text(&remark)));
    }
    blocks.extend(scan.findings.iter().map(finding));
    blocks.extend(scan.fixes.iter().flat_map(fixes::markdown));
    blocks.extend(failures(scan));
    blocks.extend(gaps(scan));
    blocks.extend(scan.changed.iter().flat_map(what_changed));
    blocks.extend(differences(scan));
    blocks.extend(suppressed(scan));
    blocks.extend(dropped_flags(scan));
    blocks
}

fn failures(scan: &Scan) -> Vec<String> {
    let mut lines = Vec::new();
    for group in scan.failure_groups() {
        let units = count(group.units.len(), "unit");
        let names = text(&group.units.join(", "));
        lines.push(format!("- {units} ({names}): {}\n", text(&group.reason)));
    }
    section("### Did not compile\n\n", lines)
}

fn gaps(scan: &Scan) -> Vec<String> {
    let mut lines = Vec::new();
    for group in GapGroup::all(scan.other_gaps()) {
        lines.push(format!(
            "- **{}:** {}\n",
            text(&group.title()),
            text(group.why)
        ));
    }
    section("### Gaps\n\n", lines)
}

fn what_changed(comparison: &Comparison) -> Vec<String> {
    let (rows, not_compared) = (comparison.rows(), &comparison.symbols.not_compared);
    let mut summary = vec![tally(&rows, not_compared)];
    summary.extend_from_slice(not_compared);
    let (title, summary) = (text(&comparison.title()), text(&summary.join(" ")));
    let mut lines = Vec::new();
    for row in rows {
        let cells = [Some(row.subject), row.at, Some(row.what), row.why];
        lines.push(table_row(&cells.map(Option::unwrap_or_default)));
    }
    let head = "| symbol | defined at | change | reason |\n| --- | --- | --- | --- |\n";
    let mut blocks = vec![format!("### {title}\n\n{summary}\n\n")];
    blocks.extend(section(head, lines));
    blocks
}

fn differences(scan: &Scan) -> Vec<String> {
    let mut rows = Vec::new();
    for symbol in &scan.differences {
        let at = symbol.defined_at.as_ref().map(Location::to_string);
        let mut cells = vec![symbol.name(), at.unwrap_or_default()];
        cells.extend(symbol.cells(&scan.compared));
        rows.push(table_row(&cells));
    }
    let mut heads = vec!["symbol".into(), "defined at".into()];
    heads.extend_from_slice(&scan.compared);
    let rule = "| --- ".repeat(heads.len());
    let head = format!(
        "### Symbols whose fate differs\n\n{}{rule}|\n",
        table_row(&heads)
    );
    section(&head, rows)
}

fn table_row(cells: &[String]) -> String {
    format!("| {} |\n", cells.iter().map(|cell| text(cell)).join(" | "))
}

fn suppressed(scan: &Scan) -> Vec<String> {
    let mut lines = Vec::new();
    for found in &scan.suppressed {
        let symbol = text(&found.finding.display);
        let reason = text(found.reason.as_deref().unwrap_or_default());
        lines.push(format!("- {} {symbol}: {reason}\n", found.finding.kind));
    }
    section("### Suppressed\n\n", lines)
}

fn dropped_flags(scan: &Scan) -> Vec<String> {
    let mut lines = Vec::new();
    for (reason, flags) in scan.dropped() {
        lines.push(format!("- {}: {}\n", text(&reason), text(&flags)));
    }
    section("### Dropped flags\n\n", lines)
}

fn section(head: &str, mut lines: Vec<String>) -> Vec<String> {
    if lines.is_empty() {
        return lines;
    }
    let end = if lines.len() > ROWS {
        format!("\nThe HTML report has {} more.\n\n", lines.len() - ROWS)
    } else {
        "\n".into()
    };
    lines.truncate(ROWS);
    lines.insert(0, head.into());
    lines.push(end);
    lines
}

fn finding(found: &Found) -> String {
    let finding = &found.finding;

    let symbol = text(&finding.display);
    let mut out = format!("### {}: {symbol}\n\n", glossary::label(finding));
    out += &format!("{}\n\n", text(&finding.message));
    for (name, value) in [
        ("Defined by", symbol_sites(&finding.defined_by)),
        ("Needed by", symbol_sites(&finding.needed_by)),
        ("Toolchains", found.harms()),
        ("Fix", finding.fix.clone()),
    ] {
        if !value.is_empty() {
            out += &format!("- **{name}:** {}\n", text(&value));
        }
    }
    out + "\n"
}

/// Units that share a line of a header are named once.
fn symbol_sites(sites: &[SymbolSite]) -> String {
    sites.iter().map(symbol_site).dedup().join(", ")
}

fn symbol_site(site: &SymbolSite) -> String {
    match &site.location {
        Some(at) => format!("{at} ({})", site.linkage),
        None => format!("{} ({})", site.unit, site.linkage),
    }
}
