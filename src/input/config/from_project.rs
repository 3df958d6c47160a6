//! A part of a project's build into a case: its sources with their headers, their flags and their links.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

use super::{
    CASE_FILE, Error,
    folder::read_file,
    includes::{Gathered, gather},
    load_case,
    targets::{default_target, is_taken},
};
use crate::{
    input::project::{Build, Excerpt, ExcerptInput, ExcerptTarget, Unit},
    model::{
        AS_BUILT, Blob, Case, Files, Finding, Language, Matrix, TargetKind, UnitId, text::file_name,
    },
};

/// Parts the flags of one unit from those of the next, while all are gathered as one command line.
const NEXT_UNIT: &str = "-DLINKFARM_NEXT_UNIT";

/// `flags` are added to every compile.
pub fn case_of_excerpt(
    name: &str,
    (build, excerpt): (&Build, &Excerpt),
    finding: &Finding,
    flags: &[String],
    matrix: &Matrix,
) -> Result<Case, Error> {
    let units: Vec<&Unit> = excerpt.units.iter().map(|id| &build.units[*id]).collect();
    let sources: Vec<PathBuf> = units.iter().map(|unit| (&unit.source).into()).collect();
    let mut words = Vec::new();
    for unit in &units {
        words.extend(flags_of(unit));
        words.extend_from_slice(flags);
        words.push(NEXT_UNIT.into());
    }
    let Gathered {
        mut files,
        named,
        options,
        ..
    } = gather(&sources, &words)?;
    let own_flags = options.split(|option| *option == [NEXT_UNIT]);
    let own_flags: BTreeMap<&String, Vec<String>> =
        named.iter().zip(own_flags.map(<[_]>::concat)).collect();

    let mut document = DocumentMut::new();
    document["title"] = value(format!("{} on {}", finding.kind, finding.source_name));
    document["about"] = value(&finding.message);
    document["watch"] = value(Array::from_iter([&finding.symbol]));
    document["profiles"] = value(Array::from_iter([AS_BUILT]));
    add_flags(&mut document, &own_flags);

    let paths: BTreeMap<UnitId, &String> = excerpt.units.iter().copied().zip(&named).collect();
    let mut targets = ArrayOfTables::new();
    for target in &excerpt.targets {
        targets.push(target_table(name, target, &paths, &mut files)?);
    }
    document["target"] = Item::ArrayOfTables(targets);
    files.insert(CASE_FILE.into(), Blob::new(document.to_string()));
    load_case(name, files, Path::new(name), matrix)
}

fn flags_of(unit: &Unit) -> Vec<String> {
    let mut words = Vec::new();
    if Language::of(&unit.source) != Some(unit.language) {
        words.extend(["-x", unit.language.dialect(false)].map(String::from));
    }
    words.extend(unit.flags.iter().flat_map(|flag| flag.0.clone()));
    words
}

fn add_flags(document: &mut DocumentMut, own_flags: &BTreeMap<&String, Vec<String>>) {
    if own_flags.values().all_equal() {
        let shared = own_flags.values().next().into_iter().flatten();
        document["compile_flags"] = value(Array::from_iter(shared));
        return;
    }
    let mut units = Table::new();
    units.set_implicit(true);
    for (path, flags) in own_flags {
        let mut unit = Table::new();
        unit["flags"] = value(Array::from_iter(flags));
        units.insert(path, Item::Table(unit));
    }
    document["unit"] = Item::Table(units);
}

/// Also adds the target's version scripts to the files.
fn target_table(
    case: &str,
    target: &ExcerptTarget,
    paths: &BTreeMap<UnitId, &String>,
    files: &mut Files,
) -> Result<Table, Error> {
    let mut inputs = Vec::new();
    for input in &target.inputs {
        inputs.push(match input {
            ExcerptInput::Unit(unit) => paths[unit].clone(),
            ExcerptInput::Target(name) => free_name(name, files),
            ExcerptInput::Flag(flag) => flag.clone(),
            ExcerptInput::VersionScript(path) => {
                let own = path.to_string_lossy();
                let name = format!("scripts-of-links/{}-{}", target.name, file_name(&own));
                files.insert(name.clone(), read_file(path)?);
                format!("-Wl,--version-script={name}")
            }
        });
    }
    let (name, kind) = match target.kind {
        Some(kind) => (free_name(&target.name, files), kind),
        None => {
            let default = default_target(case, files, inputs.clone());
            (default.name, default.kind)
        }
    };
    let mut table = Table::new();
    table["name"] = value(name);
    table["kind"] = value(kind.to_string());
    table["inputs"] = value(Array::from_iter(inputs));
    // A real program wants its arguments and its data, and may do anything.
    if kind == TargetKind::Executable {
        table["run"] = value(false);
    }
    if target.is_plugin {
        table["allow_undefined"] = value(Array::from_iter(["*"]));
    }
    Ok(table)
}

/// A program is often named like the folder of its sources.
fn free_name(name: &str, files: &Files) -> String {
    if is_taken(name, files) {
        return format!("{name}.out");
    }
    name.into()
}
