//! How a cell stands against its rules.

#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
};

use crate::model::{
    Cell, CellId, Definition, ExpectedLinkage, FindingKind, Inlining, Language, Linkage, Outcome,
    Pattern, Place, Rule, Side, SymbolRecord, SymbolRule, Verdict, text::and_list,
};

/// Sets the cell's `verdict`, `mismatches` and `known_bug`.
pub fn judge(cell: &mut Cell, rules: &[Rule], compiler_version: &str) {
    (cell.verdict, cell.mismatches, cell.known_bug) = (Verdict::Unchecked, Vec::new(), None);
    let rules: Vec<&Rule> = rules
        .iter()
        .filter(|rule| applies(rule, &cell.id, compiler_version))
        .collect();
    if rules.is_empty() || !cell.outcome.is_observed() {
        return;
    }
    let mut departures = cell_departures(cell, &rules);
    departures.extend(symbol_departures(cell, &rules));
    // An empty text takes back an earlier rule's.
    let bug = last(&rules, |rule| rule.known_bug.as_ref()).filter(|(_, text)| !text.is_empty());
    cell.verdict = match bug {
        None if departures.is_empty() => Verdict::Expected,
        Some(_) if departures.is_empty() => Verdict::KnownBug,
        Some((rule, _)) if is_fixed(cell, &departures, rule) => Verdict::Fixed,
        _ => Verdict::Unexpected,
    };
    cell.known_bug = bug
        .filter(|_| cell.verdict != Verdict::Unexpected)
        .map(|(_, text)| text.clone());
    cell.mismatches = departures
        .into_iter()
        .map(|departure| departure.text)
        .collect();
}

/// Whether `rule` speaks of this cell.
pub fn applies(rule: &Rule, id: &CellId, compiler_version: &str) -> bool {
    let any = |patterns: &[Pattern], name| {
        patterns.is_empty() || patterns.iter().any(|p| p.matches(name))
    };
    any(&rule.variant, &id.variant)
        && any(&rule.toolchain, &id.toolchain)
        && any(&rule.profile, &id.profile)
        && rule
            .version
            .as_ref()
            .is_none_or(|range| range.contains(compiler_version))
}

/// Whether `rule` speaks of this record.
fn selects(rule: &SymbolRule, record: &SymbolRecord) -> bool {
    let placed = match (&record.place, &rule.unit, &rule.target) {
        (_, None, None) => true,
        (Place::Unit(name), Some(pattern), _) | (Place::Target(name), _, Some(pattern)) => {
            pattern.matches(name)
        }
        _ => false,
    };
    placed
        && rule.side.is_none_or(|side| side == record.side)
        && (rule.name.matches(&record.name) || rule.name.matches(&record.source_name))
}

/// The keys of a symbol rule that say which records it is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selector {
    pub name: String,
    pub unit: Option<String>,
    pub target: Option<String>,
    pub side: Option<Side>,
}

/// For each selector, keys with their values.
pub type Corrections = BTreeMap<Selector, Vec<(&'static str, String)>>;

/// The symbol rules that would have to follow `rules` for the cell to meet them. None can make up for
/// unknown evidence.
pub fn corrections(cell: &Cell, rules: &[Rule], compiler_version: &str) -> Corrections {
    let rules: Vec<&Rule> = rules
        .iter()
        .filter(|rule| applies(rule, &cell.id, compiler_version))
        .collect();
    let mut all = Corrections::new();
    for (selector, key, value) in symbol_departures(cell, &rules)
        .into_iter()
        .filter_map(|d| d.correction)
    {
        all.entry(selector).or_default().push((key, value));
    }
    all
}

struct Departure {
    text: String,
    correction: Option<(Selector, &'static str, String)>,
    /// For a symbol, the position of its rule among those that apply.
    symbol_rule: Option<usize>,
    /// Whether the evidence is missing, rather than different.
    unknown: bool,
}

/// The last value that any of `rules` states, with that rule's position.
fn last<'a, R, T>(rules: &'a [R], field: impl Fn(&'a R) -> Option<T>) -> Option<(usize, T)> {
    rules
        .iter()
        .enumerate()
        .rev()
        .find_map(|(at, rule)| Some((at, field(rule)?)))
}

/// Missing evidence proves no fix, and nor does breaking only an earlier, unrelated symbol rule.
fn is_fixed(cell: &Cell, departures: &[Departure], bug_rule: usize) -> bool {
    cell.outcome == Outcome::Ok
        && cell.findings.iter().all(|finding| finding.latent)
        && departures.iter().all(|departure| !departure.unknown)
        && departures
            .iter()
            .any(|departure| departure.symbol_rule.is_none_or(|at| at >= bug_rule))
}

fn cell_departures(cell: &Cell, rules: &[&Rule]) -> Vec<Departure> {
    let mut texts = Vec::new();
    let outcome = last(rules, |rule| rule.outcome).map_or(Outcome::Ok, |(_, outcome)| outcome);
    if outcome != cell.outcome {
        texts.push(format!("expected {outcome}, found {}", cell.outcome));
    }
    let found: BTreeSet<FindingKind> = cell.findings.iter().map(|finding| finding.kind).collect();
    if let Some((_, wanted)) =
        last(rules, |rule| rule.findings.as_ref()).filter(|(_, set)| **set != found)
    {
        let kinds = |set: &BTreeSet<FindingKind>| match set.len() {
            0 => "no finding".into(),
            1 => format!("the finding {}", and_list(set)),
            _ => format!("the findings {}", and_list(set)),
        };
        texts.push(format!(
            "expected {}, found {}",
            kinds(wanted),
            kinds(&found)
        ));
    }
    texts
        .into_iter()
        .map(|text| Departure {
            text,
            correction: None,
            symbol_rule: None,
            unknown: false,
        })
        .collect()
}

type Placed<'a> = (usize, &'a SymbolRule);

fn symbol_departures(cell: &Cell, rules: &[&Rule]) -> Vec<Departure> {
    let stated: Vec<Placed> = rules
        .iter()
        .enumerate()
        .flat_map(|(at, rule)| rule.symbols.iter().map(move |s| (at, s)))
        .collect();
    let mut departures = Vec::new();
    for record in &cell.symbols {
        let own: Vec<Placed> = stated
            .iter()
            .copied()
            .filter(|(_, rule)| selects(rule, record))
            .collect();
        departures.extend(record_departures(record, &own));
    }
    if !compiled(cell) {
        return departures;
    }
    for (position, &(at, rule)) in stated.iter().enumerate() {
        let later = &stated[position..];
        let waived = later.iter().any(|(_, other)| {
            other.linkage == Some(ExpectedLinkage::Absent) && covers(other, rule)
        });
        let restated = later[1..]
            .iter()
            .any(|(_, other)| covers(other, rule) && covers(rule, other));
        if !waived && !restated && !cell.symbols.iter().any(|record| selects(rule, record)) {
            let place = rule
                .unit
                .as_ref()
                .or(rule.target.as_ref())
                .map(|place| format!(" in {place}"));
            let side = rule.side.map(|side| format!(" on the {side}"));
            let text = format!(
                "expected a record of {}{}{}, found none (expect.toml, line {})",
                rule.name,
                place.unwrap_or_default(),
                side.unwrap_or_default(),
                rule.line
            );
            let [unit, target] =
                [&rule.unit, &rule.target].map(|glob| glob.as_ref().map(Pattern::to_string));
            let selector = Selector {
                name: rule.name.to_string(),
                unit,
                target,
                side: rule.side,
            };
            let correction = Some((selector, "linkage", "absent".into()));
            departures.push(Departure {
                text,
                correction,
                symbol_rule: Some(at),
                unknown: false,
            });
        }
    }
    departures
}

fn record_departures(record: &SymbolRecord, rules: &[Placed]) -> Vec<Departure> {
    let linkage = |rule: &SymbolRule| {
        rule.linkage.map(|linkage| match linkage {
            ExpectedLinkage::Absent => "absent".to_owned(),
            ExpectedLinkage::Is(linkage) => linkage.to_string(),
        })
    };
    fn known<T: PartialEq>(value: T, unknown: T) -> Option<T> {
        (value != unknown).then_some(value)
    }
    let found_linkage = known(record.linkage, Linkage::Unknown).map(|linkage| linkage.to_string());
    let field = Field { record, rules };
    [
        field.check("linkage", linkage, found_linkage),
        field.check(
            "definition",
            |rule| rule.definition,
            known(record.definition, Definition::Unknown),
        ),
        field.check(
            "inlining",
            |rule| rule.inlining,
            known(record.inlining, Inlining::Unknown),
        ),
        field.check("calls_left", |rule| rule.calls_left, record.calls_left),
        field.check(
            "always_inline",
            |rule| rule.always_inline,
            record.always_inline,
        ),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// A record, and the symbol rules that select it.
struct Field<'a> {
    record: &'a SymbolRecord,
    rules: &'a [Placed<'a>],
}

impl Field<'_> {
    fn check<T: PartialEq + Display>(
        &self,
        key: &'static str,
        stated: impl Fn(&SymbolRule) -> Option<T>,
        found: Option<T>,
    ) -> Option<Departure> {
        let (_, (at, wanted)) = last(self.rules, |(at, rule)| Some((*at, stated(rule)?)))?;
        let SymbolRecord {
            name, place, side, ..
        } = self.record;
        let (unit, target) = match place {
            Place::Unit(name) => (Some(name.clone()), None),
            Place::Target(name) => (None, Some(name.clone())),
        };
        let selector = Selector {
            name: name.clone(),
            unit,
            target,
            side: Some(*side),
        };
        (found.as_ref() != Some(&wanted)).then(|| Departure {
            correction: found
                .as_ref()
                .map(|found| (selector, key, found.to_string())),
            unknown: found.is_none(),
            symbol_rule: Some(at),
            text: format!(
                "{}: expected {key} {wanted}, found {}",
                super::change::subject(self.record),
                found.map_or("unknown".into(), |found| found.to_string())
            ),
        })
    }
}

/// Whether `wide` selects at least what `narrow` does, as far as their texts tell.
fn covers(wide: &SymbolRule, narrow: &SymbolRule) -> bool {
    let within = |wide: &Option<Pattern>, narrow: &Option<Pattern>| match (wide, narrow) {
        (None, _) => true,
        (Some(wide), narrow) => narrow
            .as_ref()
            .is_some_and(|narrow| wide.matches(narrow.as_str())),
    };
    wide.name.matches(narrow.name.as_str())
        && within(&wide.unit, &narrow.unit)
        && within(&wide.target, &narrow.target)
        && (wide.side.is_none() || wide.side == narrow.side)
}

fn compiled(cell: &Cell) -> bool {
    match cell.outcome {
        Outcome::InliningError | Outcome::CompileError | Outcome::CompilerCrash => false,
        Outcome::Timeout => cell.failed_at.as_deref().and_then(Language::of).is_none(),
        _ => true,
    }
}
