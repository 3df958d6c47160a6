//! A scan as text for a terminal. The worst news comes last, where the eye rests.

use super::Scan;
use crate::{
    model::{Linkage, text::count},
    report::{
        cell_summary::Severity,
        glossary,
        terminal::{
            Style, evidence,
            page::{Ink, Page},
        },
    },
};

const ROWS: usize = 30;
const TROUBLES: usize = 12;
const NAMES: usize = 6;

pub fn render(scan: &Scan, style: Style) -> String {
    let mut page = Page::new(style);
    // Only a replay drops flags that matter.
    let is_replay = scan
        .toolchains
        .keys()
        .any(|name| !name.contains(['/', '`']));
    if is_replay && !scan.dropped_flags.is_empty() {
        page.heading("Dropped flags");
        for (reason, flags) in scan.dropped() {
            page.hanging((Ink::Dim, format!("  {reason}: ")), Ink::Plain, &flags);
        }
    }
    if !scan.compared.is_empty() {
        matrix(&mut page, scan);
    }
    if !scan.findings.is_empty() {
        page.heading("Findings");
    }
    for found in &scan.findings {
        evidence::finding(&mut page, &found.finding);
        page.hanging(
            (Ink::Dim, format!("    {:12}", "toolchains")),
            Ink::Plain,
            &found.harms(),
        );
        page.gap();
    }
    troubles(&mut page, scan);

    page.gap();
    for remark in scan.remarks() {
        page.hanging(
            (Ink::Severity(Severity::Warn), "note: ".into()),
            Ink::Plain,
            &remark,
        );
    }
    let (tone, headline) = scan.headline();
    page.prose(
        0,
        Ink::Severity(tone),
        &format!("{} {headline}", glossary::sign(tone)),
    );
    page.prose(2, Ink::Dim, &scan.summary());
    page.finish()
}

fn troubles(page: &mut Page, scan: &Scan) {
    let troubles = scan.troubles();
    if !troubles.is_empty() {
        page.heading("Did not compile");
    }
    for trouble in troubles.iter().take(TROUBLES) {
        let mut names = trouble
            .units
            .iter()
            .take(NAMES)
            .copied()
            .collect::<Vec<_>>()
            .join(", ");
        if trouble.units.len() > NAMES {
            names += &format!(" and {} more", trouble.units.len() - NAMES);
        }
        page.prose(2, Ink::Severity(Severity::Unsure), &names);
        page.prose(4, Ink::Plain, &trouble.reason);
    }
    if troubles.len() > TROUBLES {
        page.prose(
            2,
            Ink::Dim,
            &format!(
                "and {}, which the report lists",
                count(troubles.len() - TROUBLES, "more reason")
            ),
        );
    }
}

fn matrix(page: &mut Page, scan: &Scan) {
    page.heading("Symbols whose fate differs");
    if scan.differences.is_empty() {
        return page.prose(2, Ink::Dim, "none");
    }
    let padded =
        |text: &str, column: &String| format!("  {text:0$}", column.len().max("local-clone".len()));
    let heads: String = scan
        .compared
        .iter()
        .map(|name| padded(name, name))
        .collect();
    page.line(&[(Ink::Dim, format!("{heads}  symbol"))]);
    for row in scan.differences.iter().take(ROWS) {
        let cells: String = row
            .cells(&scan.compared)
            .iter()
            .zip(&scan.compared)
            .map(|(cell, name)| padded(cell, name))
            .collect();
        let at = row
            .defined_at
            .as_ref()
            .map(|at| format!(" at {at}"))
            .unwrap_or_default();
        let (ink, kind) = row.finding.map_or((Ink::Plain, String::new()), |kind| {
            (Ink::Severity(Severity::Bad), format!(": {kind}"))
        });
        // The full name of a template may fill a screen.
        let name = Some(row.name())
            .filter(|name| name.len() <= 60)
            .unwrap_or(row.source_name.clone());
        page.line(&[
            (ink, format!("{cells}  {name}")),
            (Ink::Dim, at),
            (ink, kind),
        ]);
    }
    if scan.differences.len() > ROWS {
        page.prose(
            2,
            Ink::Dim,
            &format!(
                "and {} more, which the report lists",
                scan.differences.len() - ROWS
            ),
        );
    }
    for linkage in [Linkage::Discarded, Linkage::LocalClone] {
        if scan
            .differences
            .iter()
            .take(ROWS)
            .any(|row| row.fates.values().any(|fate| *fate == Some(linkage)))
        {
            page.prose(
                2,
                Ink::Dim,
                &format!("{linkage}: {}", glossary::linkage(linkage)),
            );
        }
    }
}
