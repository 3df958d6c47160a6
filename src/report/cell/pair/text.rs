//! A comparison for a terminal.

use itertools::Itertools;

use super::{Among, Compared, Comparison, Flip, Letter};
use crate::{
    model::{
        CallSite, Reason, SymbolRecord,
        text::{and_list, count, shell_line, shortlist},
    },
    report::{
        cell::{distance::calls, side_by_side},
        cell_summary::Severity,
        glossary,
        terminal::{
            Screen,
            page::{Page, Style},
        },
        what_changed,
    },
    store::change::subject,
};

const LETTERS: [Letter; 2] = [Letter::A, Letter::B];
/// How many effects fit on a screen, and how many items of any other list.
const EFFECTS: usize = 6;
const SHOWN: usize = 3;

pub fn render(comparison: &Comparison, screen: Screen) -> String {
    let mut page = Page::new(screen);
    for (letter, cell) in LETTERS.into_iter().zip(&comparison.cells) {
        head(&mut page, letter, cell);
    }
    inputs(&mut page, comparison);
    effects(&mut page, comparison);
    if let Some(project) = &comparison.project {
        what_changed::of_cells(&mut page, "What changed from A to B", project);
    }
    if let Some(record) = &comparison.cells[0].record {
        margins(&mut page, comparison, record);
    }
    if comparison.inlining_differs {
        flips(&mut page, comparison);
    }
    if let Some(callers) = &comparison.callers {
        side_by_side::render(&mut page, callers);
    }
    page.finish()
}

fn head(page: &mut Page, letter: Letter, cell: &Compared) {
    let severity = if cell.outcome.is_failure() {
        Severity::Bad
    } else if cell.outcome.is_observed() && !cell.has_failed_gap {
        Severity::Good
    } else {
        Severity::Unsure
    };
    page.line(&[
        (Style::Bold, format!("{letter}  {}: ", cell.id)),
        (Style::Severity(severity), cell.outcome.to_string()),
    ]);
    page.prose(
        3,
        Style::Dim,
        &format!("{}, run {}", cell.compiler, cell.run),
    );
    if let Some(reason) = &cell.reason {
        page.prose(3, Style::Plain, reason);
    }
}

fn inputs(page: &mut Page, comparison: &Comparison) {
    page.heading("What goes in, from A to B");
    for line in &comparison.differs {
        page.prose(2, Style::Plain, line);
    }
    let were_built = comparison.cells.iter().all(|it| it.outcome.is_observed());
    let mut lines = comparison.differs.iter();
    // A run does not keep a project's commands.
    if !were_built || comparison.project.is_some() || lines.any(|line| line.starts_with("flags ")) {
        return;
    }
    if comparison.differs.is_empty() {
        page.prose(
            2,
            Style::Plain,
            "The sources, the compiler and the flags are the same.",
        );
    } else {
        page.prose(2, Style::Plain, "The flags are the same.");
    }
}

fn effects(page: &mut Page, comparison: &Comparison) {
    page.heading("What comes out");
    for line in comparison.effects.iter().take(EFFECTS) {
        page.hanging((Style::Plain, "  ".into()), Style::Plain, line);
    }
    if let hidden @ 1.. = comparison.effects.len().saturating_sub(EFFECTS) {
        page.prose(2, Style::Dim, &format!("--json has {hidden} more."));
    }
    for sentence in limits(comparison) {
        page.prose(2, Style::Plain, &sentence);
    }
}

/// What was not compared, or was and is alike.
fn limits(comparison: &Comparison) -> Vec<String> {
    let mut sentences = Vec::new();
    for (letter, cell) in LETTERS.into_iter().zip(&comparison.cells) {
        if !cell.outcome.is_observed() {
            let outcome = cell.outcome;
            return vec![format!(
                "{letter} is {outcome}, so it has nothing to compare."
            )];
        }
        if cell.has_failed_gap {
            sentences.push(format!(
                "{letter} has a failed gap, so it may lack findings and records."
            ));
        }
    }
    if comparison.effects.is_empty() {
        sentences.push("The outcome, the findings and the watched symbols are the same.".into());
    }
    if comparison.uncounted > 0 {
        let records = count(comparison.uncounted, "record");
        sentences.push(format!("The calls of {records} are not counted in both cells, so their inlining is not compared."));
    }
    if comparison.inlining_differs || comparison.project.is_some() {
        return sentences;
    }
    sentences.push(match &comparison.cells[0].record {
        Some(record) => format!("Neither inlines a call to {} that the other leaves.", subject(record)),
        None if comparison.compared > 0 => {
            "Neither inlines a call to a watched function that the other leaves.".into()
        }
        None => "No function has its calls counted in the same unit or target of both, so no inlining is compared.".into(),
    });
    sentences
}

fn margins(page: &mut Page, comparison: &Comparison, record: &SymbolRecord) {
    page.heading(&format!("The inliner's margin for {}", subject(record)));
    for (letter, cell) in LETTERS.into_iter().zip(&comparison.cells) {
        let mut lines = Vec::new();
        for distance in cell.distances.iter().take(SHOWN) {
            lines.push((Style::Plain, distance.predicate()));
        }
        let sites = cell.record.iter().flat_map(|record| &record.call_sites);
        let unweighed = sites.filter(|site| cell.distances.is_empty() || !is_weighed(site));
        let reasons = unweighed.map(reason).unique().take(SHOWN);
        lines.extend(reasons.map(|text| (Style::Plain, text)));
        lines.extend(unexplained(cell).map(|text| (Style::Plain, text)));
        lines.extend(cell.unmeasured.clone().map(|text| (Style::Dim, text)));
        if lines.is_empty() {
            let text = if record.place.is_target() {
                "its link does not weigh a call to it."
            } else {
                "it has no call to weigh here."
            };
            lines.push((Style::Plain, text.into()));
        }
        let mut label = format!("  {letter}  ");
        for (style, text) in lines {
            page.hanging((Style::Bold, label), style, &text);
            label = " ".repeat(5);
        }
    }
    if !comparison.also.is_empty() {
        let others = and_list(shortlist(&comparison.also, SHOWN));
        let text = format!("--symbol follows another function that differs: {others}.");
        page.prose(2, Style::Dim, &text);
    }
}

/// For calls that are left although the compiler spoke only of inlining them.
fn unexplained(cell: &Compared) -> Option<String> {
    let record = cell.record.as_ref()?;
    let left = record.calls_left.filter(|left| *left > 0)?;
    let fates = record.call_sites.iter().map(|site| site.inlined);
    let is_silent = fates.dedup().eq([Some(true)]) && cell.distances.iter().all(|it| it.inlined);
    is_silent.then(|| format!("The compiler gives no reason for leaving {}.", calls(left)))
}

fn is_weighed(site: &CallSite) -> bool {
    matches!(site.reason, Reason::Profitable | Reason::TooCostly)
}

fn reason(site: &CallSite) -> String {
    let fate = glossary::fate_of_call(site.inlined);
    let why = match site.reason {
        Reason::Forced => "an attribute demands it, whatever it costs",
        Reason::Profitable => "it is within the inliner's limits",
        Reason::TooCostly => "it is over a limit of the inliner",
        Reason::Cold => "the call is thought to be rare, or the caller is optimised for size",
        Reason::NoBody => "its body is not in the unit",
        Reason::Forbidden => "an attribute or a flag forbids it",
        Reason::Recursive => "it is recursive",
        Reason::Interposable => "its definition may be replaced at link or load time",
        Reason::Incompatible => "caller and callee differ in target features or options",
        Reason::NotInlinable => "the compiler says that it cannot be",
        Reason::NotOptimising => "the inliner does not consider it with these flags",
        Reason::Other | Reason::Unknown => site
            .remark
            .as_deref()
            .unwrap_or("the compiler gave no reason"),
    };
    format!("{fate}: {why}.")
}

fn flips(page: &mut Page, comparison: &Comparison) {
    page.heading("What flips it");
    let of_passes = |flip: &&Flip| flip.pass.is_some();
    let others = comparison.flips.iter().filter(|flip| !of_passes(flip));
    let passes: Vec<&Flip> = comparison.flips.iter().filter(of_passes).collect();
    for flip in passes.iter().copied().take(SHOWN).chain(others) {
        let style = if flip.is_found() {
            Style::Plain
        } else {
            Style::Dim
        };
        let label = (Style::Bold, format!("  {}  ", flip.cell));
        page.hanging(label, style, &sentence(flip));
    }
    if passes.len() > SHOWN {
        let rest = passes[SHOWN..].iter().flat_map(|flip| &flip.pass);
        let text = format!("It also flips without {}.", rest.format(", "));
        page.prose(2, Style::Dim, &text);
    }
    if let Some(text) = conclusion(comparison) {
        page.prose(2, Style::Plain, &text);
    }
}

fn sentence(flip: &Flip) -> String {
    let other = if flip.cell == Letter::A {
        Letter::B
    } else {
        Letter::A
    };
    let candidates = flip.candidates;
    let Some(left) = flip.calls_left.map(calls) else {
        return match flip.among {
            Among::Flags => format!("does not flip with the flags of {other}."),
            Among::Options => format!(
                "does not flip with {other}'s values for the optimiser's options, of which {candidates} differ."
            ),
            Among::Passes => {
                format!(
                    "does not flip without any one of its {candidates} passes before the inliner."
                )
            }
        };
    };
    let changes = and_list(&flip.changes);
    if let Some(pass) = &flip.pass {
        let mut text = format!("leaves {left} without the pass {pass} ({changes}).");
        if flip.same_margin {
            text += &format!(" Its margin is then exactly that of {other}.");
        }
        return text;
    }
    let mut text = format!("leaves {left} with {changes}");
    if !flip.own_values.is_empty() {
        text += &format!(", where it has {}", shell_line(&flip.own_values));
    }
    match flip.among {
        Among::Options => format!(
            "{text}. That is {} of the {candidates} options that differ.",
            flip.changes.len()
        ),
        _ => format!("{text}."),
    }
}

/// Why there is no answer, or only a part of one.
fn conclusion(comparison: &Comparison) -> Option<String> {
    if let Some(cause) = &comparison.flips_missing {
        return Some(format!("The search was not finished: {cause}."));
    }
    if comparison.families_differ {
        return Some("The compilers are of different families. They share no options or passes to try, and each has its own measure of size.".into());
    }
    if !comparison.may_flip() {
        return Some(
            "Both leave the same number of calls, so a build would not show a flip.".into(),
        );
    }
    if comparison.flips.iter().any(Flip::is_found) {
        return None;
    }
    let causes = [
        (comparison.sources_differ, "the sources"),
        (comparison.compilers_differ, "the compiler itself"),
        (comparison.gpus_differ, "the GPU"),
    ];
    let left: Vec<&str> = causes.iter().filter(|it| it.0).map(|it| it.1).collect();
    if left.is_empty() {
        return Some("No flag was found that flips it.".into());
    }
    Some(format!(
        "No flag was found that flips it. That leaves {}.",
        and_list(left)
    ))
}
