//! A scan as text for a terminal. The worst news comes last, where the eye rests.

use super::Scan;
use crate::{
    model::{Linkage, text::count},
    report::{
        cell_summary::Severity,
        glossary,
        terminal::{
            Screen, evidence,
            page::{Page, Style},
        },
    },
};

const ROWS: usize = 30;
const TROUBLES: usize = 12;
const NAMES: usize = 6;

pub fn render(scan: &Scan, screen: Screen) -> String {
    let mut page = Page::new(screen);
    // Only a replay drops flags that matter.
    let is_replay = scan
        .toolchains
        .keys()
        .any(|name| !name.contains(['/', '`']));
    if is_replay && !scan.dropped_flags.is_empty() {
        page.heading("Dropped flags");
        for (reason, flags) in scan.dropped() {
            page.hanging((Style::Dim, format!("  {reason}: ")), Style::Plain, &flags);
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
            (Style::Dim, format!("    {:12}", "toolchains")),
            Style::Plain,
            &found.harms(),
        );
        page.gap();
    }
    troubles(&mut page, scan);

    page.gap();
    for remark in scan.remarks() {
        page.hanging(
            (Style::Severity(Severity::Warn), "note: ".into()),
            Style::Plain,
            &remark,
        );
    }
    let (severity, headline) = scan.headline();
    page.prose(
        0,
        Style::Severity(severity),
        &format!("{} {headline}", glossary::sign(severity)),
    );
    page.prose(2, Style::Dim, &scan.summary());
    page.finish()
}

fn troubles(page: &mut Page, scan: &Scan) {
    let troubles = scan.failure_groups();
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
        page.prose(2, Style::Severity(Severity::Unsure), &names);
        page.prose(4, Style::Plain, &trouble.reason);
    }
    if troubles.len() > TROUBLES {
        page.prose(
            2,
            Style::Dim,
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
        return page.prose(2, Style::Dim, "none");
    }
    let padded =
        |text: &str, column: &String| format!("  {text:0$}", column.len().max("local-clone".len()));
    let heads: String = scan
        .compared
        .iter()
        .map(|name| padded(name, name))
        .collect();
    page.line(&[(Style::Dim, format!("{heads}  symbol"))]);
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
        let (style, kind) = row.finding.map_or((Style::Plain, String::new()), |kind| {
            (Style::Severity(Severity::Bad), format!(": {kind}"))
        });
        // The full name of a template may fill a screen.
        let name = Some(row.name())
            .filter(|name| name.len() <= 60)
            .unwrap_or(row.source_name.clone());
        page.line(&[
            (style, format!("{cells}  {name}")),
            (Style::Dim, at),
            (style, kind),
        ]);
    }
    if scan.differences.len() > ROWS {
        page.prose(
            2,
            Style::Dim,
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
                Style::Dim,
                &format!("{linkage}: {}", glossary::linkage(linkage)),
            );
        }
    }
}
