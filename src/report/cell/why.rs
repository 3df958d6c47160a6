//! A cell's story on one screen.

use serde::Serialize;

use super::{
    Subject,
    nearest::{Contrast, Impact},
    steps,
};
use crate::{
    model::{Cell, CellId, Outcome, Status, SymbolRecord, ToolchainRecord, Verdict, text::count},
    report::{
        cell_summary::{CellSummary, Severity},
        glossary,
        grid::{distinct, grouped},
        terminal::{
            Screen, evidence,
            page::{Page, Style},
        },
    },
};

/// How many findings, symbols and distances fit on a screen.
const SHOWN: usize = 3;

/// How far calls to a symbol were from being treated the other way.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Distance {
    pub symbol: String,
    pub display: String,
    /// The unit or target.
    pub place: String,
    pub inlined: bool,
    /// clang's cost, or the lowest value of `parameter` at which gcc inlines.
    pub cost: i64,
    pub threshold: i64,
    /// The `--param` that sets gcc's threshold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameter: Option<String>,
}

impl Distance {
    /// Those that the compiler printed itself, the closest call first.
    pub fn printed<'a>(records: impl IntoIterator<Item = &'a SymbolRecord>) -> Vec<Self> {
        let sites = records
            .into_iter()
            .flat_map(|record| record.call_sites.iter().map(move |s| (record, s)));
        let mut all = distinct(sites.filter_map(|(record, site)| {
            Some(Self::of(record, site.inlined?, site.cost?, site.threshold?))
        }));
        all.sort_by_key(|distance| distance.cost.abs_diff(distance.threshold));
        all
    }

    pub fn of(record: &SymbolRecord, inlined: bool, cost: i64, threshold: i64) -> Self {
        let (symbol, display) = (record.name.clone(), record.display.clone());
        Self {
            symbol,
            display,
            place: record.place.name().into(),
            inlined,
            cost,
            threshold,
            parameter: None,
        }
    }

    fn sentence(&self) -> String {
        let Self {
            display,
            place,
            cost,
            threshold,
            ..
        } = self;
        let fate = if self.inlined {
            "inlined"
        } else {
            "not inlined"
        };
        let gap = match cost.abs_diff(*threshold) {
            0 => "exactly at".into(),
            gap => format!("{gap} {}", if cost < threshold { "under" } else { "over" }),
        };
        let measure = match &self.parameter {
            Some(name) => format!("it takes --param {name}={cost}"),
            None => format!("it costs {cost}"),
        };
        format!("{display} in {place} is {fate}: {measure}, {gap} the threshold of {threshold}.")
    }
}

#[derive(Serialize)]
pub struct Nearest {
    #[serde(flatten)]
    pub contrast: Contrast,
    pub distances: Vec<Distance>,
    pub unmeasured: Option<String>,
}

/// This is what `why --json` prints.
#[derive(Serialize)]
pub struct Story<'a> {
    pub format: u32,
    pub run: &'a str,
    pub toolchain: Option<&'a ToolchainRecord>,
    pub cell: &'a Cell,
    pub distances: Vec<Distance>,
    /// Why a distance is missing.
    pub unmeasured: Option<String>,
    /// The nearest cell that does better, or worse if nothing is wrong with this one.
    pub nearest: Option<Nearest>,
    /// More such cells, each along another axis.
    pub also: Vec<CellId>,
    /// The last run in which the cell was good, and the one after it.
    pub last_good: Option<String>,
    pub first_bad: Option<String>,
}

pub fn render(subject: Subject, story: &Story, screen: Screen) -> String {
    let mut page = Page::new(screen);
    head(&mut page, subject, story);
    let (findings, cell) = (subject.findings(), subject.cell);
    for finding in findings.iter().take(SHOWN) {
        page.gap();
        evidence::finding(&mut page, finding);
    }
    more(
        &mut page,
        cell.findings.len() - findings.len().min(SHOWN),
        "finding",
    );
    if findings.iter().all(|finding| finding.latent)
        && let Some(step) = subject.steps().find(|step| step.status != Status::Exit(0))
    {
        page.heading("The step that failed");
        steps::show(&mut page, step, 8);
    }
    symbols(&mut page, subject);
    if !story.distances.is_empty() || story.unmeasured.is_some() {
        page.heading("Distance from the inliner's threshold");
        distances(&mut page, &story.distances);
        story
            .unmeasured
            .iter()
            .for_each(|why| page.prose(2, Style::Dim, why));
    }
    if cell.outcome.is_observed() {
        nearest(&mut page, story);
    }
    if Impact::of(cell) == Impact::Harm {
        page.gap();
        page.prose(
            0,
            Style::Dim,
            &format!("Next: linkfarm repro {}, then bisect or reduce.", cell.id),
        );
    }
    page.finish()
}

fn more(page: &mut Page, hidden: usize, noun: &str) {
    if hidden > 0 {
        page.prose(
            2,
            Style::Dim,
            &format!("--json has {}.", count(hidden, &format!("more {noun}"))),
        );
    }
}

fn head(page: &mut Page, subject: Subject, story: &Story) {
    let cell = subject.cell;
    let verdict = if cell.verdict == Verdict::Unexpected {
        Style::Alarm
    } else {
        Style::Dim
    };
    page.line(&[
        (Style::Bold, format!("{}: ", cell.id)),
        (
            Style::Severity(CellSummary::of(cell).severity),
            format!("{} ", cell.outcome),
        ),
        (verdict, format!("({})", cell.verdict)),
    ]);
    page.prose(
        2,
        Style::Dim,
        &format!("{}, run {}", subject.compiler(), subject.run.id),
    );
    let at = cell
        .failed_at
        .as_ref()
        .map(|at| format!("At {at}: "))
        .unwrap_or_default();
    let reason = cell
        .reason
        .as_deref()
        .unwrap_or(glossary::outcome(cell.outcome));
    page.prose(2, Style::Plain, &format!("{at}{reason}"));
    cell.mismatches
        .iter()
        .for_each(|sentence| page.prose(2, Style::Severity(Severity::Bad), sentence));
    cell.known_bug.iter().for_each(|bug| {
        page.prose(
            2,
            Style::Severity(Severity::Warn),
            &format!("Known bug: {bug}"),
        )
    });
    if let (Some(good), Some(bad)) = (&story.last_good, &story.first_bad) {
        page.prose(
            2,
            Style::Plain,
            &format!("Good in run {good}, bad since {bad}; `linkfarm diff` compares them."),
        );
    }
}

fn symbols(page: &mut Page, subject: Subject) {
    let by_name = grouped(
        subject
            .records()
            .into_iter()
            .map(|record| (&record.name, record.clone())),
    );
    let hidden = by_name.len().saturating_sub(SHOWN);
    let shown: Vec<SymbolRecord> = by_name
        .into_iter()
        .take(SHOWN)
        .flat_map(|(_, records)| records)
        .collect();
    if !shown.is_empty() {
        page.heading("In each unit");
        evidence::symbols(page, &shown);
        evidence::mistakable(page, &shown);
        more(page, hidden, "symbol");
    }
}

fn distances(page: &mut Page, all: &[Distance]) {
    all.iter()
        .take(SHOWN)
        .for_each(|distance| page.prose(2, Style::Plain, &distance.sentence()));
}

fn nearest(page: &mut Page, story: &Story) {
    let that = match Impact::of(story.cell) {
        Impact::None => "fails",
        Impact::Latent => "has no finding",
        Impact::Harm => "works",
    };
    let Some(Nearest {
        contrast,
        distances: theirs,
        unmeasured,
    }) = &story.nearest
    else {
        page.gap();
        let case = &story.cell.id.case;
        return page.prose(
            0,
            Style::Plain,
            &format!("No stored cell of {case} {that}."),
        );
    };
    page.heading(&format!("Nearest cell that {that}: {}", contrast.id));
    let outcome =
        (contrast.outcome != Outcome::Ok).then(|| format!("outcome {}", contrast.outcome));
    let run = (contrast.run != story.run).then(|| format!("from run {}", contrast.run));
    for line in contrast
        .differs
        .iter()
        .chain(&outcome)
        .chain(contrast.effects.iter().take(SHOWN))
        .chain(&run)
    {
        page.prose(2, Style::Plain, line);
    }
    distances(page, theirs);
    unmeasured
        .iter()
        .filter(|_| *unmeasured != story.unmeasured)
        .for_each(|why| page.prose(2, Style::Dim, why));
    if !story.also.is_empty() {
        let ids: Vec<String> = story.also.iter().map(CellId::to_string).collect();
        page.prose(2, Style::Dim, &format!("Also: {}", ids.join(", ")));
    }
}
