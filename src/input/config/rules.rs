//! `expect.toml` into rules. A rule that could never apply is an error, since it would check nothing.

use std::path::Path;

use super::{
    Error,
    document::Document,
    error::Problem,
    names,
    syntax::{ABSENT, At, ExpectFile, OneOrMore, RuleTable, SymbolTable, linkage_words},
};
use crate::model::{Case, ExpectedLinkage, Matrix, Outcome, Pattern, Rule, SymbolRule};

pub fn parse_rules(
    text: &str,
    origin: &Path,
    case: &Case,
    matrix: &Matrix,
) -> Result<Vec<Rule>, Error> {
    let reader = Reader {
        document: Document::new(text, origin)?,
        case,
        matrix,
    };
    reader
        .document
        .read::<ExpectFile>()?
        .expect
        .iter()
        .map(|table| reader.rule(table))
        .collect()
}

struct Reader<'a> {
    document: Document<'a>,
    case: &'a Case,
    matrix: &'a Matrix,
}

impl Reader<'_> {
    fn rule(&self, table: &At<RuleTable>) -> Result<Rule, Error> {
        let Self {
            document,
            case,
            matrix,
        } = self;
        if let Some(outcome) = table
            .outcome
            .as_ref()
            .filter(|at| at.value == Outcome::Indeterminate)
        {
            return Err(document.error(
                outcome,
                "an indeterminate cell is never checked, so none can be expected",
            ));
        }
        let version = table.version.as_ref().map(|at| At {
            value: at.to_string(),
            span: at.span.clone(),
        });
        let variants = || case.own_variants.keys().chain(matrix.variants.keys());
        Ok(Rule {
            variant: self.patterns(&table.variant, |glob| {
                matches_one("variant", glob, variants())
            })?,
            toolchain: self.patterns(&table.toolchain, |glob| {
                matches_one("toolchain", glob, matrix.toolchains.keys())
            })?,
            profile: self.patterns(&table.profile, |glob| self.check_profile(glob))?,
            version: version.map(|range| document.parse(&range)).transpose()?,
            outcome: table.outcome.as_ref().map(|outcome| outcome.value),
            findings: table.findings.clone(),
            known_bug: table.known_bug.clone(),
            symbols: table
                .symbol
                .iter()
                .map(|table| self.symbol(table))
                .collect::<Result<_, _>>()?,
        })
    }

    fn symbol(&self, table: &At<SymbolTable>) -> Result<SymbolRule, Error> {
        let Self { document, case, .. } = self;
        if let (Some(_), Some(target)) = (&table.unit, &table.target) {
            let problem = Problem::new(
                "a record is of a unit or of a target",
                "write a rule for each",
            );
            return Err(document.error(target, problem));
        }
        let states_more = table.definition.is_some()
            || table.inlining.is_some()
            || table.calls_left.is_some()
            || table.always_inline.is_some();
        let linkage = table.linkage.as_ref().map(|word| match word.as_str() {
            ABSENT if states_more => {
                Err(document.error(word, "an absent symbol has nothing else to check"))
            }
            ABSENT => Ok(ExpectedLinkage::Absent),
            other => other.parse().map(ExpectedLinkage::Is).map_err(|_| {
                document.error(word, Problem::unknown("value", other, linkage_words()))
            }),
        });
        let unit =
            |glob: &Pattern| matches_one("unit", glob, case.units.iter().map(|unit| &unit.path));
        let target = |glob: &Pattern| {
            matches_one(
                "target",
                glob,
                case.targets.iter().map(|target| &target.name),
            )
        };
        Ok(SymbolRule {
            line: document.line(table),
            name: document.parse(&table.name)?,
            unit: table
                .unit
                .as_ref()
                .map(|text| self.pattern(text, unit))
                .transpose()?,
            target: table
                .target
                .as_ref()
                .map(|text| self.pattern(text, target))
                .transpose()?,
            side: table.side,
            linkage: linkage.transpose()?,
            definition: table.definition,
            inlining: table.inlining,
            calls_left: table.calls_left,
            always_inline: table.always_inline,
        })
    }

    fn patterns(
        &self,
        given: &Option<At<OneOrMore>>,
        check: impl Fn(&Pattern) -> Result<(), Problem>,
    ) -> Result<Vec<Pattern>, Error> {
        let Some(given) = given else {
            return Ok(Vec::new());
        };
        let items = given.items();
        if items.is_empty() {
            let problem = Problem::new(
                "an empty list matches nothing",
                "leave the key out to match all",
            );
            return Err(self.document.error(given, problem));
        }
        items
            .iter()
            .map(|text| self.pattern(text, &check))
            .collect()
    }

    fn pattern(
        &self,
        text: &At<String>,
        check: impl Fn(&Pattern) -> Result<(), Problem>,
    ) -> Result<Pattern, Error> {
        let pattern = self.document.parse(text)?;
        check(&pattern).map_err(|problem| self.document.error(text, problem))?;
        Ok(pattern)
    }

    /// Profiles combine freely, so a glob may also match part by part, as `*+lto` does.
    fn check_profile(&self, glob: &Pattern) -> Result<(), Problem> {
        if glob.is_literal() {
            return names::profile(self.matrix, glob.as_str());
        }
        let names = || self.matrix.profiles.keys();
        let part_matches = |part: &str| {
            part.parse::<Pattern>()
                .is_ok_and(|part| names().any(|name| part.matches(name)))
        };
        match glob.as_str().split('+').all(part_matches) {
            true => Ok(()),
            false => matches_one("profile", glob, self.case.profiles.iter().chain(names())),
        }
    }
}

fn matches_one<'a>(
    what: &str,
    glob: &Pattern,
    names: impl Iterator<Item = &'a String> + Clone,
) -> Result<(), Problem> {
    match names.clone().any(|name| glob.matches(name)) {
        true => Ok(()),
        false => Err(Problem::unknown(what, glob.as_str(), names)),
    }
}
