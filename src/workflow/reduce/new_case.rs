//! The folder and the TOML files of a reduced case.

use std::path::Path;

use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, TableLike, Value, value};

use super::goal::Goal;
use crate::{
    binary::names,
    input::config::{self, CASE_FILE, EXPECT_FILE},
    model::{Blob, Breach, Case, CellId, Files, Outcome, Release, Symptom, is_name},
    workflow::{
        Error, Result,
        destination::{Destination, is_free},
    },
};

/// Whatever would keep the case from being written is found out now, and not when the budget is spent.
pub fn destination(cases: &Path, original: &str, name: Option<String>) -> Result<Destination> {
    let name = name.unwrap_or_else(|| free_name(cases, original));
    if !is_name(&name) {
        return Err(Error::BadInput(format!(
            "`{name}` cannot name a case: use letters, digits, `_` and `-`"
        )));
    }
    let destination = Destination::new(cases, name, "--name")?;
    destination.check_writable()?;
    Ok(destination)
}

pub fn files(goal: &Goal, mut sources: Files) -> Files {
    sources.insert(CASE_FILE.into(), goal.case_toml.clone());
    sources.insert(EXPECT_FILE.into(), expect_toml(goal));
    sources
}

/// If every numbered name is taken too, it gives the plain one for the error to name.
fn free_name(cases: &Path, original: &str) -> String {
    let plain = format!("{original}-reduced");
    if is_free(&cases.join(&plain)) {
        return plain;
    }
    let mut numbered = (2..1000).map(|n| format!("{plain}-{n}"));
    let free = numbered.find(|name| is_free(&cases.join(name)));
    free.unwrap_or(plain)
}

/// The original's, for this one variant and profile.
pub fn case_toml(case: &Case, new_name: &str, id: &CellId, symptom: &Symptom) -> Result<Blob> {
    let text = case.case_toml.as_ref().map(config::text);
    let mut document: DocumentMut = text.unwrap_or_default().parse().map_err(Error::bad_input)?;
    document["title"] = value(format!("Reduced from {id}"));
    document["about"] = value(format!("With {} the outcome is {symptom}.", id.toolchain));
    document["variants"] = value(Array::from_iter([&id.variant]));
    document["profiles"] = value(Array::from_iter([&id.profile]));
    keep_only_variant(&mut document, case, &id.variant);
    rename_default_target(&mut document, &id.variant, &case.name, new_name);
    // Other names that were watched may not survive.
    if let Some(finding) = &symptom.finding
        && !case.watch.is_empty()
    {
        document["watch"] = value(Array::from_iter([&finding.source_name]));
    } else if let Some(wrong) = symptom.wrong_value() {
        document["watch"] = value(Array::from_iter([&wrong.source_name]));
    } else if symptom.breach.is_none() {
        document.remove("watch");
    }
    if let Some(finding) = &symptom.finding
        && names::is_among(&case.must_inline, &finding.symbol)
    {
        document["must_inline"] = value(Array::from_iter([&finding.display]));
    } else if symptom.breach.is_none() {
        document.remove("must_inline");
    }
    Ok(Blob::new(document.to_string()))
}

/// What only other variants name could otherwise not be taken away.
fn keep_only_variant(document: &mut DocumentMut, case: &Case, variant: &str) {
    if let Some(variants) = document
        .get_mut("variant")
        .and_then(Item::as_table_like_mut)
    {
        for other in case.variant_layouts.keys().filter(|it| *it != variant) {
            variants.remove(other);
        }
    }
    let Some(tables) = document.get_mut("unit").and_then(Item::as_table_like_mut) else {
        return;
    };
    let paths: Vec<String> = tables.iter().map(|(path, _)| path.to_owned()).collect();
    for path in paths {
        let mut units = case.units_in(variant).iter();
        if !units.any(|unit| unit.path == path.trim_start_matches("./")) {
            tables.remove(&path);
        }
    }
}

/// The default target is named after its case, and a variant changes it by that name.
fn rename_default_target(
    document: &mut DocumentMut,
    variant: &str,
    old_case: &str,
    new_case: &str,
) {
    if document.contains_key("target") {
        return;
    }
    let mut table: Option<&mut dyn TableLike> = Some(document.as_table_mut());
    for key in ["variant", variant, "target"] {
        table = table.and_then(|table| table.get_mut(key)?.as_table_like_mut());
    }
    let Some(changes) = table else {
        return;
    };
    for (old, new) in config::default_names(old_case)
        .iter()
        .zip(config::default_names(new_case))
    {
        if let Some(change) = changes.remove(old) {
            changes.insert(&new, change);
        }
    }
}

/// What the reduction has seen, or the rule that the cell still breaks. Other toolchains stay unchecked.
fn expect_toml(goal: &Goal) -> Blob {
    let mut rules = ArrayOfTables::new();
    rules.push(rule(&goal.id, goal.symptom.outcome));
    if let Some(good) = &goal.good {
        rules.push(rule(good, Outcome::Ok));
    }
    if let Some(breach) = &goal.symptom.breach {
        for rule in rules.iter_mut() {
            state_what_was_expected(rule, breach);
        }
    }
    let mut document = DocumentMut::new();
    document["expect"] = Item::ArrayOfTables(rules);
    Blob::new(document.to_string())
}

fn rule(id: &CellId, outcome: Outcome) -> Table {
    Table::from_iter([
        ("variant", &id.variant),
        ("toolchain", &id.toolchain),
        ("profile", &id.profile),
        ("outcome", &outcome.to_string()),
    ])
}

fn state_what_was_expected(rule: &mut Table, breach: &Breach) {
    let mut symbol = Table::new();
    match breach {
        Breach::Outcome { expected } => rule["outcome"] = value(expected.to_string()),
        Breach::MissingFinding { expected } => {
            rule["findings"] = value(Array::from_iter([expected.to_string()]));
            rule["linkfarm"] = value(Release::CURRENT.to_string());
        }
        Breach::MissingRecord {
            name,
            unit,
            target,
            side,
        } => {
            symbol["name"] = value(name);
            symbol.extend(unit.iter().map(|unit| ("unit", unit)));
            symbol.extend(target.iter().map(|target| ("target", target)));
            symbol.extend(side.map(|side| ("side", side.to_string())));
        }
        Breach::WrongValue(wrong) => {
            let place = if wrong.place.is_unit() {
                "unit"
            } else {
                "target"
            };
            symbol["name"] = value(&wrong.symbol);
            symbol[place] = value(wrong.place.name());
            symbol["side"] = value(wrong.side.to_string());
            // A count or a truth value reads as TOML, and a word does not.
            let expected = wrong.expected.parse::<Value>();
            symbol[wrong.key.as_str()] =
                value(expected.unwrap_or_else(|_| (&wrong.expected).into()));
        }
    }
    if !symbol.is_empty() {
        rule["symbol"] = Item::ArrayOfTables(ArrayOfTables::from_iter([symbol]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Matrix;

    #[test]
    fn the_changes_of_the_failing_variant_alone_follow_the_case_to_its_new_name() {
        let toml = "unit.'b.c'.flags = ['-g']\n\
            [variant.bad.target.'libold.so']\ninputs = ['a.c', '-lm']\n\
            [variant.other.unit.'b.c']\nflags = ['-w']\n";
        let load = |name: &str, toml: &str, sources: &[&str]| {
            let mut files: Files = sources
                .iter()
                .map(|path| (path.to_string(), Blob::default()))
                .collect();
            files.insert(CASE_FILE.into(), Blob::new(toml));
            config::load_case(name, files, Path::new(name), &Matrix::default()).unwrap()
        };
        let mut document: DocumentMut = toml.parse().unwrap();
        keep_only_variant(&mut document, &load("old", toml, &["a.c", "b.c"]), "bad");
        rename_default_target(&mut document, "bad", "old", "new");
        let reduced = load("new", &document.to_string(), &["a.c"]);
        assert_eq!(reduced.targets_in("bad")[0].placed_flags[0].words, ["-lm"]);
    }
}
