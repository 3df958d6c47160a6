//! The units and targets of a case, as they are written and as each variant changes them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use super::{
    Error,
    document::Document,
    error::Problem,
    names,
    syntax::{At, CaseFile, UnitTable},
    targets::{self, SOURCE_HINT, Written},
};
use crate::model::{Case, CaseUnit, Flags, Language, Layout, Matrix, Target};

type UnitTables = BTreeMap<At<String>, UnitTable>;

/// Fills in the case's units and targets, and those of its variants.
pub fn read(
    case: &mut Case,
    document: &Document,
    file: &CaseFile,
    origin: &Path,
    matrix: &Matrix,
) -> Result<(), Error> {
    let mut written: Vec<Written> = file.target.iter().map(Written::of_table).collect();
    let sources = targets::default_units(&case.files);
    if sources.is_empty() && written.is_empty() {
        let problem = Problem::new("there is no source file here", SOURCE_HINT);
        return Err(Error::file(origin, problem));
    }
    if written.is_empty() {
        let target = targets::default_target(&case.name, &case.files, sources);
        written.push(Written::of_default(&target));
        case.targets = vec![target];
    } else {
        case.targets = targets::read(document, &written, &case.files)?;
    }
    case.units = units_of(&case.targets, &file.unit, &UnitTables::new());

    for (name, variant) in &file.variant {
        if !variant.changes_layout() {
            continue;
        }
        let changed = targets::changed(document, &written, &variant.target)?;
        let targets = targets::read(document, &changed, &case.files)?;
        let units = units_of(&targets, &file.unit, &variant.unit);
        check_tables(document, &variant.unit, &units, matrix)?;
        let layout = Layout { units, targets };
        case.variant_layouts.insert(name.value.clone(), layout);
    }
    check_tables(document, &file.unit, case.all_units(), matrix)
}

/// In name order, the sources that the targets take. `changes` are a variant's.
fn units_of(targets: &[Target], tables: &UnitTables, changes: &UnitTables) -> Vec<CaseUnit> {
    let mut units = BTreeMap::new();
    for target in targets {
        for path in target.inputs.iter().chain(&target.libraries) {
            let Some(language) = Language::of(path) else {
                continue;
            };
            let unit = CaseUnit {
                path: path.clone(),
                language,
                flags: Flags::default(),
                variant_flags: Flags::default(),
                toolchain: None,
            };
            units.insert(path.as_str(), unit);
        }
    }
    for (path, table) in tables {
        if let Some(unit) = units.get_mut(path.trim_start_matches("./")) {
            unit.flags = table.flags();
            unit.toolchain = toolchain_of(table);
        }
    }
    for (path, table) in changes {
        if let Some(unit) = units.get_mut(path.trim_start_matches("./")) {
            unit.variant_flags = table.flags();
            unit.toolchain = toolchain_of(table).or(unit.toolchain.take());
        }
    }
    units.into_values().collect()
}

fn toolchain_of(table: &UnitTable) -> Option<String> {
    table.toolchain.as_ref().map(|name| name.value.clone())
}

fn check_tables<'a>(
    document: &Document,
    tables: &UnitTables,
    units: impl IntoIterator<Item = &'a CaseUnit>,
    matrix: &Matrix,
) -> Result<(), Error> {
    let known: BTreeSet<&str> = units.into_iter().map(|unit| &*unit.path).collect();
    for (path, table) in tables {
        if !known.contains(path.trim_start_matches("./")) {
            return Err(document.error(path, Problem::unknown("unit", path, &known)));
        }
        let flags = table.flags();
        if flags.0.values().any(|lists| !lists.link_flags.is_empty()) {
            let hint = "put `link_flags` on a [[target]], or at the top of the file";
            let problem = Problem::new("a unit's flags never reach a link", hint);
            return Err(document.error(path, problem));
        }
        if let Some(name) = &table.toolchain {
            names::toolchain(matrix, name).map_err(|problem| document.error(name, problem))?;
        }
    }
    Ok(())
}
