//! The folder and the TOML files of a reduced case.

use std::path::{Path, PathBuf};

use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

use super::goal::Goal;
use crate::{
    input::config::{self, CASE_FILE, EXPECT_FILE},
    model::{Blob, Case, CellId, Files, Outcome, Symptom, is_name},
    workflow::{Error, Result, start::is_free},
};

pub struct Destination {
    pub name: String,
    pub folder: PathBuf,
}

impl Destination {
    /// Whatever would keep the case from being written is found out now, and not when the budget is spent.
    pub fn choose(cases: &Path, original: &str, name: Option<String>) -> Result<Self> {
        let name = name.unwrap_or_else(|| free_name(cases, original));
        if !is_name(&name) {
            return Err(Error::BadInput(format!(
                "`{name}` cannot name a case: use letters, digits, `_` and `-`"
            )));
        }
        let folder = cases.join(&name);
        if !is_free(&folder) {
            return Err(Error::BadInput(format!(
                "{} is already there: choose another --name",
                config::shown(&folder).display()
            )));
        }
        let existing = cases.ancestors().find(|path| path.exists());
        tempfile::tempfile_in(existing.unwrap_or(cases))
            .map_err(Error::bad_destination(&folder))?;
        Ok(Self { name, folder })
    }

    pub fn write(&self, goal: &Goal, mut files: Files) -> Result<()> {
        files.insert(CASE_FILE.into(), goal.case_toml.clone());
        files.insert(EXPECT_FILE.into(), expect_toml(goal));
        config::write_folder(&self.folder, &files).map_err(Error::bad_destination(&self.folder))
    }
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
pub fn case_toml(case: &Case, id: &CellId, symptom: &Symptom) -> Result<Blob> {
    let text = case.case_toml.clone().unwrap_or_default();
    let mut document: DocumentMut = text.text().parse().map_err(Error::bad_input)?;
    document["title"] = value(format!("Reduced from {id}"));
    document["about"] = value(format!("With {} the outcome is {symptom}.", id.toolchain));
    document["variants"] = value(Array::from_iter([&id.variant]));
    document["profiles"] = value(Array::from_iter([&id.profile]));
    // Other names that were watched may not survive.
    if let Some(finding) = &symptom.finding
        && !case.watch.is_empty()
    {
        document["watch"] = value(Array::from_iter([&finding.source_name]));
    } else {
        document.remove("watch");
    }
    Ok(Blob::new(document.to_string()))
}

/// What the reduction has seen. Other toolchains stay unchecked.
fn expect_toml(goal: &Goal) -> Blob {
    let mut rules = ArrayOfTables::new();
    rules.push(rule(&goal.id, goal.symptom.outcome));
    if let Some(good) = &goal.good {
        rules.push(rule(good, Outcome::Ok));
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
