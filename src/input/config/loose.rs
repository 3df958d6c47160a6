//! Loose files into a case, for `try` and `new --from`.

use std::path::{Path, PathBuf};

use toml::Value;

use super::{
    CASE_FILE, Error,
    error::Problem,
    folder::{any_unit_is_in, unit_paths},
    includes::{Gathered, gather},
    load_case,
    targets::default_target,
};
use crate::model::{Blob, Case, Language, Matrix};

/// A case whose units are the named sources, linked in that order.
pub fn loose_case(
    name: &str,
    paths: &[PathBuf],
    watch: &[String],
    flags: &[String],
    matrix: &Matrix,
) -> Result<Case, Error> {
    let Gathered {
        mut files,
        named: mut units,
        flags,
    } = gather(paths, flags)?;
    units.retain(|path| Language::of(path).is_some());
    if units.is_empty() {
        let hint = "name a file that ends in .c, .cpp, .cc, .cxx, .hip or .cl";
        return Err(Error::request(Problem::new(
            "none of these files is a source",
            hint,
        )));
    }
    let mut toml = line("watch", watch) + &flag_lines(&flags, &units);
    // Without a target, every source is linked, in name order.
    if !unit_paths(&files).eq(&units) {
        let target = default_target(name, &files, units);
        let (name, inputs) = (Value::from(target.name), line("inputs", &target.inputs));
        toml += &format!(
            "\n[[target]]\nname = {name}\nkind = \"{}\"\n{inputs}",
            target.kind
        );
    }
    files.insert(CASE_FILE.into(), Blob::new(toml));
    load_case(name, files, Path::new(name), matrix)
}

fn line(key: &str, list: &[String]) -> String {
    if list.is_empty() {
        String::new()
    } else {
        format!("{key} = {}\n", Value::from(list.to_vec()))
    }
}

/// One command line serves every step here, so each flag goes to the steps that can take it.
fn flag_lines(flags: &[String], units: &[String]) -> String {
    let mut lists: Vec<(String, Vec<String>)> = Vec::new();
    let mut previous = "";
    for flag in flags {
        for key in keys_for(flag, previous, units) {
            match lists.iter_mut().find(|(known, _)| *known == key) {
                Some((_, list)) => list.push(flag.clone()),
                None => lists.push((key, vec![flag.clone()])),
            }
        }
        previous = flag;
    }
    lists.iter().map(|(key, list)| line(key, list)).collect()
}

/// The keys of `case.toml` that a flag goes under.
fn keys_for(flag: &str, previous: &str, units: &[String]) -> Vec<String> {
    let is_for_another_tool = previous.starts_with("-X") || previous == "-mllvm";
    if is_for_another_tool {
        return vec!["flags".into()];
    }
    if has_value_after(flag, &["-l", "-L", "-Wl,"]) {
        return vec!["link_flags".into()];
    }
    let mut keys = Vec::new();
    for language in languages_of_standard(flag) {
        if any_unit_is_in(*language, units) {
            keys.push(format!("{language}.flags"));
        }
    }
    if keys.is_empty() {
        keys.push("flags".into());
    }
    keys
}

/// Empty for a flag that chooses no standard.
fn languages_of_standard(flag: &str) -> &'static [Language] {
    if has_value_after(flag, &["-std=c++", "-std=gnu++"]) {
        &[Language::Cxx, Language::Hip]
    } else if has_value_after(flag, &["-std=c", "-std=gnu"]) {
        &[Language::C]
    } else {
        &[]
    }
}

fn has_value_after(flag: &str, options: &[&str]) -> bool {
    options
        .iter()
        .any(|option| flag.len() > option.len() && flag.starts_with(option))
}
