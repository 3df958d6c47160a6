//! Checks that a name is well formed, and that it is defined.

use std::collections::{BTreeMap, BTreeSet};

use super::{Error, document::Document, error::Problem, syntax::At};
use crate::model::{Matrix, Variant, is_name};

pub fn well_formed(what: &str, name: &str) -> Result<(), Problem> {
    if is_name(name) {
        return Ok(());
    }
    Err(Problem::new(
        format!("`{name}` cannot name a {what}"),
        "use ASCII letters, digits, `-` and `_`, and start with a letter or a digit",
    ))
}

pub fn toolchain(matrix: &Matrix, name: &str) -> Result<(), Problem> {
    if matrix.toolchains.contains_key(name) {
        return Ok(());
    }
    Err(Problem::unknown(
        "toolchain",
        name,
        matrix.toolchains.keys(),
    ))
}

/// For a name on the command line.
pub fn check_toolchain(matrix: &Matrix, name: &str) -> Result<(), Error> {
    toolchain(matrix, name).map_err(Error::request)
}

/// Letters and digits, then also `others`: safe on a command line, and never taken for an option.
pub fn is_word(text: &str, others: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

#[derive(Debug, thiserror::Error)]
#[error("expected the name of one Debian package")]
pub struct NotAPackage;

pub fn package(name: &str) -> Result<String, NotAPackage> {
    if !is_word(name, "+-.:=~/") {
        return Err(NotAPackage);
    }
    Ok(name.into())
}

pub fn packages(document: &Document, list: &[At<String>]) -> Result<Vec<String>, Error> {
    list.iter()
        .map(|name| package(name).map_err(|error| document.error(name, error.to_string())))
        .collect()
}

pub fn variant(
    matrix: &Matrix,
    own: &BTreeMap<String, Variant>,
    name: &str,
) -> Result<(), Problem> {
    if own.contains_key(name) || matrix.variants.contains_key(name) {
        return Ok(());
    }
    let known = own.keys().chain(matrix.variants.keys());
    Err(Problem::unknown("variant", name, known))
}

/// One profile, or several joined by `+`.
pub fn profile(matrix: &Matrix, joined: &str) -> Result<(), Problem> {
    let mut seen = BTreeSet::new();
    let mut gpus = BTreeSet::new();
    for name in joined.split('+') {
        let Some(profile) = matrix.profiles.get(name) else {
            return Err(Problem::unknown("profile", name, matrix.profiles.keys()));
        };
        if !seen.insert(name) {
            return Err(format!("`{name}` stands twice in `{joined}`").into());
        }
        gpus.extend(&profile.gpu);
    }
    if gpus.len() > 1 {
        return Err(Problem::new(
            format!("`{joined}` names more than one GPU, and a cell has one"),
            "list a profile for each GPU",
        ));
    }
    Ok(())
}

/// A list of names, each defined and given once.
pub fn list(
    document: &Document,
    names: &At<Vec<At<String>>>,
    check: impl Fn(&str) -> Result<(), Problem>,
) -> Result<Vec<String>, Error> {
    if names.is_empty() {
        let problem = Problem::new(
            "an empty list selects no cell",
            "leave the key out to get the default",
        );
        return Err(document.error(names, problem));
    }
    let mut seen = BTreeSet::new();
    for name in names.iter() {
        check(name).map_err(|problem| document.error(name, problem))?;
        if !seen.insert(name.as_str()) {
            return Err(document.error(name, format!("`{}` is listed twice", name.value)));
        }
    }
    Ok(names.iter().map(|name| name.value.clone()).collect())
}

/// Adds the `[what.NAME]` tables of a file to `defined`.
pub fn define<Table, T>(
    document: &Document,
    what: &str,
    tables: &BTreeMap<At<String>, Table>,
    defined: &mut BTreeMap<String, T>,
    mut read: impl FnMut(&At<String>, &Table) -> Result<T, Error>,
) -> Result<(), Error> {
    for (name, table) in tables {
        well_formed(what, name).map_err(|problem| document.error(name, problem))?;
        defined.insert(name.value.clone(), read(name, table)?);
    }
    Ok(())
}
