//! Takes linkfarm's own rules out of an `expect.toml` and puts new ones in. All other text stays.

use toml_edit::{Array, DocumentMut, RawString, Table, Value};

use crate::store::synthesis::NewRule;

/// Ends the header of a rule that `accept` wrote.
const MARK: &str = "# accepted";

/// The text without those rules, and for each rule of `text` whether it is one.
pub fn without_own_rules(text: &str) -> Result<(String, Vec<bool>), String> {
    let mut document: DocumentMut = text.parse().map_err(|error| format!("{error}"))?;
    let Some(rules) = document.get_mut("expect") else {
        return Ok((text.into(), Vec::new()));
    };
    let rules = rules
        .as_array_of_tables_mut()
        .ok_or("rules can be added only to [[expect]] tables, not to a list")?;
    let own: Vec<bool> = rules.iter().map(is_own).collect();
    rules.retain(|rule| !is_own(rule));
    Ok((
        if own.contains(&true) {
            document.to_string()
        } else {
            text.into()
        },
        own,
    ))
}

/// A person makes a rule theirs by deleting the mark, or by adding a comment or a known bug.
fn is_own(rule: &Table) -> bool {
    let mut alone = DocumentMut::new();
    alone.insert(
        "expect",
        toml_edit::ArrayOfTables::from_iter([rule.clone()]).into(),
    );
    rule.decor()
        .suffix()
        .and_then(RawString::as_str)
        .is_some_and(|suffix| suffix.trim() == MARK)
        && alone.to_string().matches('#').count() == 1
        && rule
            .get("known_bug")
            .is_none_or(|text| text.as_str() == Some(""))
}

pub fn append(text: &str, rules: &[NewRule]) -> String {
    let blocks = [text.trim_matches('\n').to_owned()]
        .into_iter()
        .chain(rules.iter().map(render));
    blocks
        .filter(|block| !block.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
        + "\n"
}

fn render(rule: &NewRule) -> String {
    let names = |names: &[String]| match names {
        [] => None,
        [one] => Some(Value::from(one)),
        _ => Some(Array::from_iter(names).into()),
    };
    let word = |text: &Option<String>| text.as_ref().map(Value::from);
    let statement = &rule.statement;
    let mut blocks = vec![table(
        &format!("[[expect]] {MARK}"),
        [
            ("variant", names(&rule.variants)),
            ("toolchain", names(&rule.columns.toolchains)),
            ("version", word(&rule.columns.version)),
            ("profile", names(&rule.profiles)),
            ("outcome", Some(statement.outcome.to_string().into())),
            (
                "findings",
                Some(Array::from_iter(statement.findings.iter().map(<&str>::from)).into()),
            ),
            ("known_bug", statement.ends_bug.then(|| "".into())),
        ],
    )];
    for (selector, values) in &statement.symbols {
        let keys = [
            ("name", Some(Value::from(&selector.name))),
            ("unit", word(&selector.unit)),
            ("target", word(&selector.target)),
            ("side", selector.side.map(|side| side.to_string().into())),
        ];
        // A count or a truth value reads as TOML, and a word does not.
        let values = values
            .iter()
            .map(|(key, text)| (*key, Some(text.parse().unwrap_or_else(|_| text.into()))));
        blocks.push(table("[[expect.symbol]]", keys.into_iter().chain(values)));
    }
    blocks.join("\n\n")
}

fn table<'a>(header: &str, keys: impl IntoIterator<Item = (&'a str, Option<Value>)>) -> String {
    let lines = keys
        .into_iter()
        .filter_map(|(key, value)| Some(format!("\n{key} = {}", value?)));
    [header.to_owned()].into_iter().chain(lines).collect()
}
