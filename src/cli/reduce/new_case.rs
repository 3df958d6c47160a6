//! The TOML files of a reduced case.

use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

use crate::{
    cli::{Error, Result},
    model::{Blob, Case, CellId, Outcome},
    workflow::symptom::Symptom,
};

/// The original's, for this one variant and profile.
pub fn case_toml(case: &Case, id: &CellId, symptom: &Symptom) -> Result<Blob> {
    let text = case.case_toml.clone().unwrap_or_default();
    let mut document: DocumentMut = text.text().parse().map_err(Error::bad_input)?;
    document["title"] = value(format!("Reduced from {id}"));
    document["about"] = value(format!("With {} the outcome is {symptom}.", id.toolchain));
    document["variants"] = value(Array::from_iter([&id.variant]));
    document["profiles"] = value(Array::from_iter([&id.profile]));
    // Other names that were watched may not survive.
    match symptom.finding.as_ref().filter(|_| !case.watch.is_empty()) {
        Some(finding) => document["watch"] = value(Array::from_iter([&finding.source_name])),
        None => drop(document.remove("watch")),
    }
    Ok(Blob::new(document.to_string()))
}

/// What the reduction has seen. Other toolchains stay unchecked.
pub fn expect_toml(id: &CellId, outcome: Outcome, good: Option<&CellId>) -> Blob {
    let rule = |(id, outcome): (&CellId, Outcome)| {
        let keys = [
            ("variant", &id.variant),
            ("toolchain", &id.toolchain),
            ("profile", &id.profile),
        ];
        let mut rule = Table::from_iter(keys);
        rule["outcome"] = value(outcome.to_string());
        rule
    };
    let rules = [(id, outcome)]
        .into_iter()
        .chain(good.map(|good| (good, Outcome::Ok)));
    let mut document = DocumentMut::new();
    document["expect"] = Item::ArrayOfTables(rules.map(rule).collect::<ArrayOfTables>());
    Blob::new(document.to_string())
}
