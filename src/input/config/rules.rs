//! `expect.toml` into rules. A rule that could never apply is an error, since it would check nothing.

use std::path::Path;

use super::{
    Error,
    document::Document,
    error::Problem,
    names,
    syntax::{ABSENT, At, ExpectFile, OneOrMore, RuleTable, SymbolTable, linkage_words},
};
use crate::model::{
    Case, ExpectedLinkage, Matrix, Outcome, Pattern, Release, Rule, SymbolRule, VersionRange,
};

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
    let file: ExpectFile = reader.document.read()?;
    let tables = file.expect.iter();
    tables
        .map(|table| reader.rule(table, file.linkfarm))
        .collect()
}

struct Reader<'a> {
    document: Document<'a>,
    case: &'a Case,
    matrix: &'a Matrix,
}

/// Makes sure that a glob matches something that is defined.
type Check<R> = fn(&R, &Pattern) -> Result<(), Problem>;

impl Reader<'_> {
    fn rule(&self, table: &At<RuleTable>, release_of_file: Release) -> Result<Rule, Error> {
        if let Some(outcome) = &table.outcome
            && outcome.value == Outcome::Indeterminate
        {
            let cause = "an indeterminate cell is never checked, so none can be expected";
            return Err(self.document.error(outcome, cause));
        }
        let mut rule = Rule {
            variant: self.patterns(table.variant.as_ref(), Self::check_variant)?,
            toolchain: self.patterns(table.toolchain.as_ref(), Self::check_toolchain)?,
            profile: self.patterns(table.profile.as_ref(), Self::check_profile)?,
            version: self.version(table)?,
            outcome: table.outcome.as_ref().map(|outcome| outcome.value),
            findings: table.findings.clone(),
            release: table.linkfarm.unwrap_or(release_of_file),
            inlined: self.inlined(table)?,
            known_bug: table.known_bug.clone(),
            symbols: Vec::new(),
        };
        for symbol in &table.symbol {
            rule.symbols.push(self.symbol(symbol)?);
        }
        Ok(rule)
    }

    fn inlined(&self, table: &RuleTable) -> Result<Option<Vec<Pattern>>, Error> {
        let Some(names) = &table.inlined else {
            return Ok(None);
        };
        self.document.parse_all(names).map(Some)
    }

    fn version(&self, table: &RuleTable) -> Result<Option<VersionRange>, Error> {
        let Some(version) = &table.version else {
            return Ok(None);
        };
        let text = At {
            value: version.to_string(),
            span: version.span.clone(),
        };
        self.document.parse(&text).map(Some)
    }

    fn symbol(&self, table: &At<SymbolTable>) -> Result<SymbolRule, Error> {
        if let (Some(_), Some(target)) = (&table.unit, &table.target) {
            let problem = Problem::new(
                "a record is of a unit or of a target",
                "write a rule for each",
            );
            return Err(self.document.error(target, problem));
        }
        Ok(SymbolRule {
            line: self.document.line(table),
            name: self.document.parse(&table.name)?,
            unit: self.optional_pattern(table.unit.as_ref(), Self::check_unit)?,
            target: self.optional_pattern(table.target.as_ref(), Self::check_target)?,
            side: table.side,
            linkage: self.linkage(table)?,
            definition: table.definition,
            inlining: table.inlining,
            calls_left: table.calls_left,
            always_inline: table.always_inline,
        })
    }

    fn linkage(&self, table: &SymbolTable) -> Result<Option<ExpectedLinkage>, Error> {
        let Some(word) = &table.linkage else {
            return Ok(None);
        };
        if let Ok(linkage) = word.parse() {
            return Ok(Some(ExpectedLinkage::Is(linkage)));
        }
        if word.value != ABSENT {
            let problem = Problem::unknown("value", word, linkage_words());
            return Err(self.document.error(word, problem));
        }
        let states_more = table.definition.is_some()
            || table.inlining.is_some()
            || table.calls_left.is_some()
            || table.always_inline.is_some();
        if states_more {
            let cause = "an absent symbol has nothing else to check";
            return Err(self.document.error(word, cause));
        }
        Ok(Some(ExpectedLinkage::Absent))
    }

    fn patterns(
        &self,
        given: Option<&At<OneOrMore>>,
        check: Check<Self>,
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
        items.iter().map(|text| self.pattern(text, check)).collect()
    }

    fn optional_pattern(
        &self,
        given: Option<&At<String>>,
        check: Check<Self>,
    ) -> Result<Option<Pattern>, Error> {
        given.map(|text| self.pattern(text, check)).transpose()
    }

    fn pattern(&self, text: &At<String>, check: Check<Self>) -> Result<Pattern, Error> {
        let pattern = self.document.parse(text)?;
        check(self, &pattern).map_err(|problem| self.document.error(text, problem))?;
        Ok(pattern)
    }

    fn check_variant(&self, glob: &Pattern) -> Result<(), Problem> {
        let own = self.case.own_variants.keys();
        matches_one("variant", glob, own.chain(self.matrix.variants.keys()))
    }

    fn check_toolchain(&self, glob: &Pattern) -> Result<(), Problem> {
        matches_one("toolchain", glob, self.matrix.toolchains.keys())
    }

    fn check_unit(&self, glob: &Pattern) -> Result<(), Problem> {
        // A project's units are not known before it is configured.
        if self.case.project.is_some() {
            return Ok(());
        }
        matches_one("unit", glob, self.case.all_units().map(|unit| &unit.path))
    }

    fn check_target(&self, glob: &Pattern) -> Result<(), Problem> {
        if self.case.project.is_some() {
            return Err("a project is not linked, so only its units have records".into());
        }
        let names = self.case.targets.iter().map(|target| &target.name);
        matches_one("target", glob, names)
    }

    /// Profiles combine freely, so a glob may also match part by part, as `*+lto` does.
    fn check_profile(&self, glob: &Pattern) -> Result<(), Problem> {
        if glob.is_literal() {
            return names::profile(self.matrix, glob.as_str());
        }
        if glob
            .as_str()
            .split('+')
            .all(|part| self.matches_a_single_profile(part))
        {
            return Ok(());
        }
        let known = self.case.profiles.iter().chain(self.matrix.profiles.keys());
        matches_one("profile", glob, known)
    }

    fn matches_a_single_profile(&self, glob: &str) -> bool {
        let Ok(glob) = glob.parse::<Pattern>() else {
            return false;
        };
        self.matrix.profiles.keys().any(|name| glob.matches(name))
    }
}

fn matches_one<'a>(
    what: &str,
    glob: &Pattern,
    names: impl Iterator<Item = &'a String> + Clone,
) -> Result<(), Problem> {
    if names.clone().any(|name| glob.matches(name)) {
        return Ok(());
    }
    Err(Problem::unknown(what, glob.as_str(), names))
}
