//! A scan as GitHub-flavoured Markdown, for a pull request or a job summary.

use super::{Found, Scan};
use crate::{
    model::{SymbolSite, text::count},
    report::markdown::text,
};

/// A comment on GitHub may hold 65,536 characters.
const BUDGET: usize = 60_000;
const ROWS: usize = 50;

pub fn render(scan: &Scan) -> String {
    let mut blocks = vec![format!(
        "## linkfarm scan: {}\n\n{}\n\n",
        scan.headline().1,
        text(&scan.summary())
    )];
    blocks.extend(
        scan.remarks()
            .iter()
            .map(|remark| format!("> **Note:** {}\n\n", text(remark))),
    );
    blocks.extend(scan.findings.iter().map(finding));
    let troubles = scan.failure_groups().into_iter().map(|trouble| {
        format!(
            "- {} ({}): {}\n",
            count(trouble.units.len(), "unit"),
            text(&trouble.units.join(", ")),
            text(&trouble.reason)
        )
    });
    blocks.extend(section("### Did not compile\n\n".into(), troubles));

    let row = |cells: Vec<String>| {
        format!(
            "| {} |\n",
            cells
                .iter()
                .map(|cell| text(cell))
                .collect::<Vec<_>>()
                .join(" | ")
        )
    };
    let heads = [
        vec!["symbol".into(), "defined at".into()],
        scan.compared.clone(),
    ]
    .concat();
    let rule = "| --- ".repeat(heads.len());
    let rows = scan.differences.iter().map(|symbol| {
        let at = symbol
            .defined_at
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        row([vec![symbol.name(), at], symbol.cells(&scan.compared)].concat())
    });
    blocks.extend(section(
        format!("### Symbols whose fate differs\n\n{}{rule}|\n", row(heads)),
        rows,
    ));

    let suppressed = scan.suppressed.iter().map(
        |Found {
             finding, reason, ..
         }| {
            format!(
                "- {} {}: {}\n",
                finding.kind,
                text(&finding.display),
                text(reason.as_deref().unwrap_or_default())
            )
        },
    );
    blocks.extend(section("### Suppressed\n\n".into(), suppressed));
    let dropped = scan
        .dropped()
        .into_iter()
        .map(|(reason, flags)| format!("- {}: {}\n", text(&reason), text(&flags)));
    blocks.extend(section("### Dropped flags\n\n".into(), dropped));

    let mut out = String::new();
    for block in blocks {
        if out.len() + block.len() > BUDGET {
            return out + "\nThe rest does not fit here. The HTML report has all of it.\n";
        }
        out += &block;
    }
    out
}

fn section(head: String, lines: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let end = match lines.len() {
        0 => return Vec::new(),
        all if all > ROWS => format!("\nThe HTML report has {} more.\n\n", all - ROWS),
        _ => "\n".into(),
    };
    [head]
        .into_iter()
        .chain(lines.take(ROWS))
        .chain([end])
        .collect()
}

fn finding(found: &Found) -> String {
    let finding = &found.finding;
    let parties = |parties: &[SymbolSite]| {
        let place = |party: &SymbolSite| {
            party
                .location
                .as_ref()
                .map_or(party.unit.clone(), ToString::to_string)
        };
        let mut all: Vec<_> = parties
            .iter()
            .map(|party| format!("{} ({})", place(party), party.linkage))
            .collect();
        all.dedup();
        all.join(", ")
    };
    let fields = [
        ("Defined by", parties(&finding.defined_by)),
        ("Needed by", parties(&finding.needed_by)),
        ("Toolchains", found.harms()),
        ("Fix", finding.fix.clone()),
    ];
    let fields = fields.iter().filter(|(_, value)| !value.is_empty());
    let list: String = fields
        .map(|(name, value)| format!("- **{name}:** {}\n", text(value)))
        .collect();
    let latent = if finding.latent { " (latent)" } else { "" };
    format!(
        "### {}{latent}: {}\n\n{}\n\n{list}\n",
        finding.kind,
        text(&finding.display),
        text(&finding.message)
    )
}
