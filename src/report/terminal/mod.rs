//! Runs, symbols and findings as text for a terminal. Each function's result ends in a line break.

mod cases;
pub mod changes;
pub mod evidence;
pub mod page;
mod summary;
mod table;
mod varied;
mod wrap;

use itertools::Itertools;

use self::page::{Page, Style};
use super::{
    cell_summary::Severity,
    grid,
    grid::{FEW_CASES, Grid},
    summary::Summary,
    triage,
    triage::{Group, Totals, Triage},
};
use crate::model::{
    Cell, Finding, Gap, Run, SymbolRecord,
    text::{and_list, count},
};

#[derive(Clone, Copy, Debug)]
pub struct Screen {
    pub width: usize,
    pub colour: bool,
}

/// Up to this many cells, each is shown with its symbols and findings.
const FEW_CELLS: usize = 4;
/// How many groups a section lists, and how many lines of one kind a group.
const GROUPS: usize = 20;
const LINES: usize = 4;

/// What needs attention, and last the grid, where the eye rests. The table of each case comes first if there are
/// few, or if `all_tables` asks for it.
pub fn matrix(run: &Run, all_tables: bool, screen: Screen) -> String {
    let mut page = Page::new(screen);
    let grids = Grid::all(run);
    let has_few_cases = grids.len() <= FEW_CASES;
    let has_tables = has_few_cases || all_tables;
    if has_tables {
        cases::draw(&mut page, &grids, &grid::columns(run), has_few_cases);
    }

    page.gap();
    for notice in triage::notices(run) {
        page.note(notice);
    }
    toolchains(&mut page, run);
    if run.cells.len() <= FEW_CELLS {
        for one in &run.cells {
            cell(&mut page, one);
        }
    } else {
        let triage = Triage::of(&grids);
        if has_tables {
            unsupported(&mut page, &triage.unsupported);
        }
        sections(&mut page, &triage, has_few_cases);
    }
    if has_tables {
        for grid in &grids {
            varied::section(&mut page, grid);
        }
    } else {
        page.gap();
        let hint = "`linkfarm summary --tables` prints the table of each case.";
        page.prose(0, Style::Dim, hint);
    }

    summary::draw(&mut page, &Summary::of(run, &grids));
    last_line(&mut page, run);
    page.finish()
}

/// The grid alone, on one screen.
pub fn grid_alone(run: &Run, summary: &Summary, screen: Screen) -> String {
    let mut page = Page::new(screen);
    for notice in triage::notices(run) {
        page.note(notice);
    }
    summary::draw(&mut page, summary);
    last_line(&mut page, run);
    page.finish()
}

/// Each symbol with its linkage, inlining and call sites in each unit and target.
pub fn symbols(records: &[SymbolRecord], screen: Screen) -> String {
    let mut page = Page::new(screen);
    evidence::symbols(&mut page, records);
    page.gap();
    evidence::mistakable(&mut page, records);
    let mut text = page.finish();
    text.truncate(text.trim_end().len());
    if !text.is_empty() {
        text.push('\n');
    }
    text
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

/// What was not read or could not be judged, under a heading. Empty if there is no gap.
pub fn gaps(gaps: &[Gap], screen: Screen) -> String {
    let mut page = Page::new(screen);
    if !gaps.is_empty() {
        page.heading("Gaps");
        evidence::gaps(&mut page, gaps);
    }
    page.finish()
}

fn toolchains(page: &mut Page, run: &Run) {
    let mut described = Vec::new();
    for name in grid::toolchains(run) {
        let Some(record) = run.toolchains.get(name) else {
            continue;
        };
        let label = record.label();
        let text = match &record.error {
            Some(error) => format!("{label}: {error}"),
            None if record.host => format!("{label} (on this machine, not sandboxed)"),
            None => label,
        };
        described.push((name.to_owned(), text));
    }
    if !described.is_empty() {
        page.heading("Toolchains");
        page.definitions(Style::Plain, &described);
    }
}

/// One cell with its findings, gaps and symbols.
pub fn cell(page: &mut Page, cell: &Cell) {
    page.heading(&format!("{}: {} ({})", cell.id, cell.outcome, cell.verdict));
    for text in cell.reason.iter().chain(&cell.known_bug) {
        page.prose(2, Style::Plain, text);
    }
    if cell.lacks_cause() {
        page.prose(2, Style::Plain, triage::NO_CAUSE);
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
    evidence::gaps(page, &cell.gaps);
    evidence::symbols(page, &cell.symbols);
}

fn sections(page: &mut Page, triage: &Triage, has_few_cases: bool) {
    use Severity::{Bad, Good, Partial, Unsure, Warn};
    if has_few_cases {
        section(page, "Not checked", Partial, &triage.not_checked);
        section(page, "Latent", Warn, &triage.latent);
    } else {
        not_checked_in_brief(page, &triage.not_checked);
    }
    section(page, "Failing, with no expectation", Bad, &triage.unchecked);
    section(page, "Known bugs that are fixed", Good, &triage.fixed);
    section(page, "Could not be told", Unsure, &triage.indeterminate);
    section(page, "Unexpected", Bad, &triage.unexpected);
}

fn unsupported(page: &mut Page, groups: &[Group]) {
    if groups.is_empty() {
        return;
    }
    page.heading("Unsupported");
    for group in groups.iter().take(GROUPS) {
        let cells = count(group.cells.len(), "cell");
        let toolchains = and_list(group.cells.iter().map(|cell| &cell.id.toolchain).unique());
        let line = format!("{cells} on {toolchains}: {}", group.message);
        page.prose(2, Style::Plain, &line);
    }
    more(page, 2, groups.len(), GROUPS);
}

fn not_checked_in_brief(page: &mut Page, groups: &[Group]) {
    if groups.is_empty() {
        return;
    }
    page.heading("Not checked");
    for group in groups.iter().take(GROUPS) {
        let cells = count(group.cells.len(), "cell");
        let line = format!("{} in {cells}: {}", group.subject, group.message);
        page.prose(2, Style::Plain, &line);
    }
    more(page, 2, groups.len(), GROUPS);
}

fn section(page: &mut Page, title: &str, severity: Severity, groups: &[Group]) {
    if groups.is_empty() {
        return;
    }
    let cells = count(triage::cell_count(groups), "cell");
    page.heading(&format!("{title} ({cells})"));
    let style = Style::Severity(severity);
    for group in groups.iter().take(GROUPS) {
        let head = format!("{}: {}", group.cause, group.subject);
        page.prose(2, style, head.trim_end_matches([':', ' ']));
        labelled_lines(page, style, "    ", &group.globs());
        labelled_lines(page, style, "    ! ", &group.notes());
        page.prose(4, Style::Plain, group.message);
        if let Some(finding) = group.finding {
            page.hanging((Style::Dim, "    fix: ".into()), Style::Plain, &finding.fix);
        }
    }
    more(page, 2, groups.len(), GROUPS);
}

fn labelled_lines(page: &mut Page, style: Style, label: &str, lines: &[impl AsRef<str>]) {
    for line in lines.iter().take(LINES) {
        page.hanging((style, label.into()), Style::Plain, line.as_ref());
    }
    more(page, label.len(), lines.len(), LINES);
}

fn more(page: &mut Page, indent: usize, all: usize, shown: usize) {
    if all > shown {
        let text = format!("and {} more in the report", all - shown);
        page.prose(indent, Style::Dim, &text);
    }
}

fn last_line(page: &mut Page, run: &Run) {
    let totals = Totals::of(&run.cells);
    let (severity, headline) = triage::headline(run, &totals);
    // The last line is never dim, even where it is neither good news nor bad.
    let style = if severity == Severity::Off {
        Style::Plain
    } else {
        Style::Severity(severity)
    };
    page.prose(0, style, &format!("{}. {headline}.", totals.outcomes()));
}

#[cfg(test)]
mod tests;
