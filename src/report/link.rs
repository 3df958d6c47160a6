//! The result of `link`, and what it shows in a terminal.

use std::collections::BTreeSet;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    cell_summary::Severity,
    gaps,
    grid::grouped,
    terminal::{
        self, Screen, evidence,
        page::{Page, Style, spaces},
    },
};
use crate::{
    binary::names,
    model::{
        Finding, FindingKind, Gap, Outcome,
        text::{and_list, count, shortlist},
    },
    rules,
};

/// How many causes, names in a list and lines of the linker's are shown without `--all`.
const CAUSES: usize = 8;
const NAMES: usize = 3;
const LINES: usize = 12;

/// What `linkfarm link --json` prints.
#[derive(Serialize, JsonSchema)]
pub struct ExplainedLink {
    pub format: u32,
    /// The file that the command would write, as it names it.
    pub output: String,
    /// How the command ended.
    pub outcome: Outcome,
    /// The failure in one line.
    pub reason: Option<String>,
    /// What the driver and the linker printed.
    pub messages: String,
    /// Those that made the link fail come first.
    pub findings: Vec<Finding>,
    /// True if the link failed, and no finding explains that.
    pub cause_unknown: bool,
    /// The raw names that a link which succeeded leaves to whatever takes its output.
    pub left_undefined: Vec<String>,
    /// The symbols of `--watch`.
    pub watched: Vec<Watched>,
    /// False if a gap has failed.
    pub complete: bool,
    pub gaps: Vec<Gap>,
}

/// Which definition a name gets.
#[derive(Serialize, JsonSchema)]
pub struct Watched {
    /// The raw name.
    pub symbol: String,
    pub display: String,
    /// The file whose definition it gets, if it gets one.
    pub winner: Option<String>,
    /// The other files on the link that define it.
    pub losers: Vec<String>,
}

pub fn schema() -> schemars::Schema {
    let mut schema = schemars::schema_for!(ExplainedLink);
    rules::describe_kinds(&mut schema);
    schema
}

pub fn render(link: &ExplainedLink, shows_all: bool, screen: Screen) -> String {
    let (latent, harmful): (Vec<_>, Vec<_>) = link.findings.iter().partition(|it| it.latent);
    let mut page = Page::new(screen);
    causes(&mut page, &harmful, shows_all);
    if link.cause_unknown {
        unexplained(&mut page, link, shows_all);
    }
    causes(&mut page, &latent, shows_all);
    watched(&mut page, &link.watched);
    left_undefined(&mut page, link);
    // That no cause was found has been said.
    let mut gaps = link.gaps.clone();
    gaps.retain(|gap| gap.check != Gap::CAUSE);
    let mut parts = vec![
        page.finish(),
        terminal::gaps(&gaps, screen),
        last_line(link, &gaps, screen),
    ];
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// One library in the wrong place can lose hundreds of names. They are told as one.
fn causes(page: &mut Page, findings: &[&Finding], shows_all: bool) {
    let mut groups: Vec<Vec<&Finding>> = findings.iter().map(|it| vec![*it]).collect();
    if !shows_all {
        let by_culprit = grouped(findings.iter().map(|it| (culprit(it), *it)));
        groups = by_culprit.into_iter().map(|(_, group)| group).collect();
    }
    let most = if shows_all { groups.len() } else { CAUSES };
    for group in groups.iter().take(most) {
        page.gap();
        evidence::finding(page, &abridged(group[0], shows_all));
        let others = group[1..].iter().map(|finding| &finding.display).unique();
        evidence::field(page, "likewise", &and_list(shortlist(others, NAMES)));
    }
    if groups.len() > most {
        page.gap();
        let rest = count(groups.len() - most, "more cause");
        page.prose(2, Style::Dim, &format!("and {rest}, which --all shows"));
    }
}

/// The message says how many units there are.
fn abridged(finding: &Finding, shows_all: bool) -> Finding {
    let mut finding = finding.clone();
    if !shows_all {
        finding.needed_by.truncate(NAMES);
        finding.defined_by.truncate(NAMES);
    }
    finding
}

/// The kind, with the files that define the symbol. An archive counts as one file. Where none is
/// named, as for a library of the system, only the fix tells the causes apart.
fn culprit(finding: &Finding) -> (FindingKind, BTreeSet<&str>) {
    if finding.defined_by.is_empty() {
        return (finding.kind, BTreeSet::from([finding.fix.as_str()]));
    }
    let units = finding.defined_by.iter().map(|site| site.unit.as_str());
    let files = units.map(|unit| unit.split_once('(').map_or(unit, |(archive, _)| archive));
    (finding.kind, files.collect())
}

fn unexplained(page: &mut Page, link: &ExplainedLink, shows_all: bool) {
    page.gap();
    let sentence = "No cause was found. The command says:";
    page.prose(0, Style::Severity(Severity::Unsure), sentence);
    let lines: Vec<&str> = link.messages.lines().collect();
    let (first, most) = if shows_all {
        (0, lines.len())
    } else {
        (first_line_to_show(&lines, link), LINES)
    };
    for line in lines.iter().skip(first).take(most) {
        page.line(&[spaces(2), (Style::Plain, (*line).into())]);
    }
    if lines.len() > most {
        let all = count(lines.len(), "line");
        page.prose(2, Style::Dim, &format!("--all shows all {all}"));
    }
}

/// Warnings may come first. The line above a complaint tells where it is.
fn first_line_to_show(lines: &[&str], link: &ExplainedLink) -> usize {
    let last_start = lines.len().saturating_sub(LINES);
    let wanted = link.reason.as_ref();
    let at = wanted.and_then(|wanted| lines.iter().position(|line| line.contains(wanted)));
    at.map_or(last_start, |at| at.saturating_sub(1).min(last_start))
}

fn watched(page: &mut Page, all: &[Watched]) {
    for watched in all {
        page.gap();
        page.prose(2, Style::Bold, &watched.display);
        evidence::field(
            page,
            "taken from",
            watched.winner.as_deref().unwrap_or("nowhere"),
        );
        evidence::field(page, "not from", &watched.losers.join(", "));
    }
}

fn left_undefined(page: &mut Page, link: &ExplainedLink) {
    if link.left_undefined.is_empty() {
        return;
    }
    let shown = link
        .left_undefined
        .iter()
        .map(|raw| format!("`{}`", names::display(raw)));
    page.gap();
    page.note(&format!(
        "{} leaves {} undefined. If nothing is meant to supply that later, have the linker refuse it with --no-undefined.",
        link.output,
        and_list(shortlist(shown, NAMES)),
    ));
}

fn last_line(link: &ExplainedLink, gaps: &[Gap], screen: Screen) -> String {
    let result = if link.outcome == Outcome::Ok {
        "links".into()
    } else {
        format!("does not link ({})", link.outcome)
    };
    let mut sentence = format!(
        "{} {result}: {}.",
        link.output,
        count(link.findings.len(), "finding")
    );
    if !gaps.is_empty() {
        sentence += &format!(" {}.", gaps::tally(gaps));
    }
    let mut page = Page::new(screen);
    page.prose(0, Style::Bold, &sentence);
    page.finish()
}
