//! Takes linkfarm's own rules out of an `expect.toml` and puts new ones in. All other text stays.

use toml_edit::{Array, ArrayOfTables, DocumentMut, RawString, Table, TomlError, Value};

use crate::{model::Release, store::synthesis::NewRule};

/// Ends the header of a rule that `accept` wrote.
const MARK: &str = "# accepted";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Syntax(#[from] TomlError),
    #[error("rules can be added only to [[expect]] tables, not to a list")]
    InlineList,
}

pub struct Stripped {
    pub text: String,
    /// For each rule of the old text, whether it was linkfarm's own.
    pub was_own: Vec<bool>,
}

pub fn without_own_rules(text: &str) -> Result<Stripped, Error> {
    let mut document: DocumentMut = text.parse()?;
    let mut was_own = Vec::new();
    if let Some(rules) = document.get_mut("expect") {
        let rules = rules.as_array_of_tables_mut().ok_or(Error::InlineList)?;
        was_own.extend(rules.iter().map(is_own));
        rules.retain(|rule| !is_own(rule));
    }
    let text = if was_own.contains(&true) {
        document.to_string()
    } else {
        text.into()
    };
    Ok(Stripped { text, was_own })
}

/// A person makes a rule theirs by deleting the mark, or by adding a comment or a known bug.
fn is_own(rule: &Table) -> bool {
    let after_header = rule.decor().suffix().and_then(RawString::as_str);
    if after_header.map(str::trim) != Some(MARK) {
        return false;
    }
    let mut alone = DocumentMut::new();
    alone.insert("expect", ArrayOfTables::from_iter([rule.clone()]).into());
    if alone.to_string().matches('#').count() != 1 {
        return false;
    }
    let known_bug = rule.get("known_bug");
    known_bug.is_none_or(|text| text.as_str() == Some(""))
}

pub fn append(text: &str, rules: &[NewRule]) -> String {
    let mut blocks = vec![text.trim_matches('\n').to_owned()];
    blocks.retain(|block| !block.is_empty());
    for rule in rules {
        blocks.push(rule_table(rule));
        blocks.extend(symbol_tables(rule));
    }
    blocks.join("\n\n") + "\n"
}

fn rule_table(rule: &NewRule) -> String {
    let statement = &rule.statement;
    let findings = Array::from_iter(statement.findings.iter().map(<&str>::from));
    let mut table = format!("[[expect]] {MARK}");
    add(&mut table, "variant", one_or_list(&rule.variants));
    add(
        &mut table,
        "toolchain",
        one_or_list(&rule.columns.toolchains),
    );
    add(&mut table, "version", rule.columns.version.as_ref());
    add(&mut table, "profile", one_or_list(&rule.profiles));
    add(&mut table, "outcome", Some(statement.outcome.to_string()));
    add(&mut table, "findings", Some(findings));
    add(&mut table, "linkfarm", Some(<&str>::from(Release::CURRENT)));
    if statement.ends_bug {
        add(&mut table, "known_bug", Some(""));
    }
    table
}

fn symbol_tables(rule: &NewRule) -> Vec<String> {
    let mut tables = Vec::new();
    for (selector, values) in &rule.statement.symbols {
        let mut table = String::from("[[expect.symbol]]");
        add(&mut table, "name", Some(&selector.name));
        add(&mut table, "unit", selector.unit.as_ref());
        add(&mut table, "target", selector.target.as_ref());
        add(&mut table, "side", selector.side.map(<&str>::from));
        for (key, text) in values {
            // A count or a truth value reads as TOML, and a word does not.
            let value: Value = text.parse().unwrap_or_else(|_| text.into());
            add(&mut table, key, Some(value));
        }
        tables.push(table);
    }
    tables
}

/// Adds a line to a table, unless there is no value.
fn add(table: &mut String, key: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        *table += &format!("\n{key} = {}", value.into());
    }
}

fn one_or_list(names: &[String]) -> Option<Value> {
    match names {
        [] => None,
        [one] => Some(one.into()),
        _ => Some(Array::from_iter(names).into()),
    }
}
