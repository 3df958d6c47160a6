//! Runs, symbols and findings as text for a terminal. Each function's result ends in a line break.

pub mod changes;
pub mod evidence;
pub mod page;
mod table;

use self::page::{Page, Style};
use super::{
    cell_summary::Severity,
    grid,
    grid::Grid,
    plain, triage,
    triage::{Group, Totals, Triage},
};
use crate::model::{
    Finding, Run, SymbolRecord,
    text::{and_list, count},
};

#[derive(Clone, Copy, Debug)]
pub struct Screen {
    pub width: usize,
    pub colour: bool,
}

/// Up to this many cells, each is shown with its symbols and findings.
const FEW_CELLS: usize = 4;
/// Up to this many cases, each is explained in full.
const FEW_CASES: usize = 5;
/// How many groups a section lists, and how many lines of one kind a group.
const GROUPS: usize = 20;
const LINES: usize = 4;

/// The matrix and what there is to say about it. The worst news comes last, where the eye rests.
pub fn matrix(run: &Run, screen: Screen) -> String {
    let mut page = Page::new(screen);
    let grids = Grid::all(run);
    let tables: Vec<_> = grids.iter().map(plain::rows).collect();
    let layout = table::Layout::new(&tables, page.width);
    for (grid, rows) in grids.iter().zip(&tables) {
        page.gap();
        layout.draw(&mut page, grid, rows);
        explain(&mut page, run, grid.case, grids.len() <= FEW_CASES);
    }
    page.gap();
    page.definitions(Style::Dim, &plain::legend(&grids));

    page.gap();
    for notice in triage::notices(run) {
        page.hanging(
            (Style::Severity(Severity::Warn), "note: ".into()),
            Style::Plain,
            notice,
        );
    }
    toolchains(&mut page, run);

    let triage = Triage::of(&grids);
    if run.cells.len() <= FEW_CELLS {
        cells(&mut page, run);
    } else {
        if !triage.unsupported.is_empty() {
            page.heading("Unsupported");
        }
        for group in triage.unsupported.iter().take(GROUPS) {
            let on = and_list(grid::distinct(
                group.cells.iter().map(|cell| &cell.id.toolchain),
            ));
            page.prose(
                2,
                Style::Plain,
                &format!(
                    "{} on {on}: {}",
                    count(group.cells.len(), "cell"),
                    group.message
                ),
            );
        }
        more(&mut page, 2, triage.unsupported.len(), GROUPS);
        if grids.len() <= FEW_CASES {
            section(&mut page, "Latent", Severity::Warn, &triage.latent);
            section(
                &mut page,
                "Failing, with no expectation",
                Severity::Bad,
                &triage.unchecked,
            );
        }
        section(
            &mut page,
            "Known bugs that are fixed",
            Severity::Good,
            &triage.fixed,
        );
        section(
            &mut page,
            "Could not be told",
            Severity::Unsure,
            &triage.indeterminate,
        );
        section(&mut page, "Unexpected", Severity::Bad, &triage.unexpected);
    }

    let totals = Totals::of(&run.cells);
    let (severity, headline) = triage::headline(run, &totals);
    let style = if severity == Severity::Off {
        Style::Plain
    } else {
        Style::Severity(severity)
    };
    page.gap();
    page.prose(0, style, &format!("{}. {headline}.", totals.outcomes()));
    page.finish()
}

/// Each symbol with its linkage, inlining and call sites in each unit and target.
pub fn symbols(records: &[SymbolRecord], screen: Screen) -> String {
    let mut page = Page::new(screen);
    evidence::symbols(&mut page, records);
    page.gap();
    evidence::mistakable(&mut page, records);
    page.finish()
        .trim_end()
        .lines()
        .flat_map(|line| [line, "\n"])
        .collect()
}

/// Each finding with who needs the symbol, who defines it, and the fix.
pub fn findings(findings: &[Finding], screen: Screen) -> String {
    let mut page = Page::new(screen);
    for finding in findings {
        page.gap();
        evidence::finding(&mut page, finding);
    }
    page.finish()
}

/// Among many cases, only what fits on one line each: the report has the rest.
fn explain(page: &mut Page, run: &Run, case: &str, in_full: bool) {
    let Some(record) = run.cases.get(case) else {
        return;
    };
    let safe = (!record.safe_variants.is_empty() && !record.explanation.is_empty())
        .then(|| format!("Safe in every cell: {}.", and_list(&record.safe_variants)));
    let brief = record.explanation.len() <= 2
        && record.explanation.iter().all(|s| s.len() + 4 <= page.width);
    let explanation = record.explanation.iter().filter(|_| in_full || brief);
    for sentence in explanation.chain(&safe) {
        page.hanging((Style::Dim, "  > ".into()), Style::Dim, sentence);
    }
}

fn toolchains(page: &mut Page, run: &Run) {
    let described = grid::toolchains(run).into_iter().filter_map(|name| {
        let record = run.toolchains.get(name)?;
        let text = match &record.error {
            Some(error) => format!("{}: {error}", record.label()),
            None if record.host => format!("{} (on this machine, not sandboxed)", record.label()),
            None => record.label(),
        };
        Some((name.to_string(), text))
    });
    let described: Vec<_> = described.collect();
    if !described.is_empty() {
        page.heading("Toolchains");
        page.definitions(Style::Plain, &described);
    }
}

fn cells(page: &mut Page, run: &Run) {
    for cell in &run.cells {
        page.heading(&format!("{}: {} ({})", cell.id, cell.outcome, cell.verdict));
        for text in cell.reason.iter().chain(&cell.known_bug) {
            page.prose(2, Style::Plain, text);
        }
        for mismatch in &cell.mismatches {
            page.hanging(
                (Style::Severity(Severity::Bad), "  ! ".into()),
                Style::Plain,
                mismatch,
            );
        }
        for finding in &cell.findings {
            evidence::finding(page, finding);
        }
        evidence::symbols(page, &cell.symbols);
    }
}

fn section(page: &mut Page, title: &str, severity: Severity, groups: &[Group]) {
    if groups.is_empty() {
        return;
    }
    page.heading(&format!(
        "{title} ({})",
        count(triage::cell_count(groups), "cell")
    ));
    for group in groups.iter().take(GROUPS) {
        let head = format!("{}: {}", group.cause, group.subject);
        page.prose(
            2,
            Style::Severity(severity),
            head.trim_end_matches([':', ' ']),
        );
        for (label, lines) in [
            ("    ", group.globs()),
            (
                "    ! ",
                group.notes().into_iter().map(Into::into).collect(),
            ),
        ] {
            for line in lines.iter().take(LINES) {
                page.hanging(
                    (Style::Severity(severity), label.into()),
                    Style::Plain,
                    line,
                );
            }
            more(page, label.len(), lines.len(), LINES);
        }
        page.prose(4, Style::Plain, group.message);
        if let Some(finding) = group.finding {
            page.hanging((Style::Dim, "    fix: ".into()), Style::Plain, &finding.fix);
        }
    }
    more(page, 2, groups.len(), GROUPS);
}

fn more(page: &mut Page, indent: usize, all: usize, shown: usize) {
    if all > shown {
        page.prose(
            indent,
            Style::Dim,
            &format!("and {} more in the report", all - shown),
        );
    }
}

#[cfg(test)]
mod tests;
