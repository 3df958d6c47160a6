//! Loose files into a case, for `try` and `new --from`.

use std::path::{Path, PathBuf};

use toml::Value;

use super::{
    CASE_FILE, Error,
    error::Problem,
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
    if !files
        .keys()
        .filter(|path| Language::of(path).is_some())
        .eq(&units)
    {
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
    let has = |language| {
        units
            .iter()
            .any(|unit| Language::of(unit) == Some(language))
    };
    let mut keys: Vec<(String, Vec<String>)> = Vec::new();
    let mut previous = "";
    for flag in flags {
        let starts = |starts: &[&str]| {
            starts
                .iter()
                .any(|start| flag.len() > start.len() && flag.starts_with(start))
        };
        let standard_for = |languages: &[Language]| {
            languages
                .iter()
                .filter(|language| has(**language))
                .map(|language| format!("{language}.flags"))
                .collect()
        };
        let mut wanted: Vec<String> = match () {
            () if previous.starts_with("-X") || previous == "-mllvm" => Vec::new(),
            () if starts(&["-l", "-L", "-Wl,"]) => vec!["link_flags".into()],
            () if starts(&["-std=c++", "-std=gnu++"]) => {
                standard_for(&[Language::Cxx, Language::Hip])
            }
            () if starts(&["-std=c", "-std=gnu"]) => standard_for(&[Language::C]),
            () => Vec::new(),
        };
        if wanted.is_empty() {
            wanted.push("flags".into());
        }
        for key in wanted {
            match keys.iter_mut().find(|(known, _)| *known == key) {
                Some((_, list)) => list.push(flag.clone()),
                None => keys.push((key, vec![flag.clone()])),
            }
        }
        previous = flag;
    }
    keys.iter().map(|(key, list)| line(key, list)).collect()
}
