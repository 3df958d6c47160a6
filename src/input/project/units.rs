//! A database's entries into units: their language, their headers in place of precompiled ones, their names.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use super::{
    Flag, Layout, Unit,
    arguments::Arguments,
    database::{Entry, file_name},
    paths::{absolute, text},
};
use crate::model::Language;

fn is_precompiled(path: &str) -> bool {
    path.ends_with(".gch") || path.ends_with(".pch")
}

/// The units, and the sources in other languages.
pub fn of(entries: impl Iterator<Item = Entry>) -> (Vec<Unit>, Vec<String>) {
    let (mut compiles, mut headers) = (Vec::new(), Vec::new());
    // Bear also records the processes that a driver starts.
    for mut entry in entries.filter(|entry| {
        entry
            .arguments
            .first()
            .is_none_or(|first| !first.starts_with("-cc1"))
    }) {
        let flags = Flag::parse(&std::mem::take(&mut entry.arguments), &entry.directory);
        let precompiled = flags
            .iter()
            .filter(|flag| flag.name() == "-include-pch")
            .find_map(Flag::path)
            .map(String::from);
        let arguments = Arguments::sort(flags);
        let source = text(&entry.source);
        let by_default = Path::new(file_name(&source)).with_extension("o");
        let output = arguments
            .output
            .clone()
            .or(entry.output.take())
            .unwrap_or_else(|| text(&by_default));
        let object = text(&absolute(&entry.directory, &output));
        let is_header = match &arguments.language {
            Some(language) => language.ends_with("-header"),
            None => [".h", ".hh", ".hpp", ".hxx"]
                .iter()
                .any(|end| source.ends_with(end)),
        };
        if is_header || is_precompiled(&object) {
            headers.push((object, source));
        } else {
            compiles.push((entry, arguments, object, precompiled));
        }
    }

    let (mut units, mut skipped, mut places) = (Vec::<Unit>::new(), Vec::new(), HashMap::new());
    for (entry, mut arguments, object, precompiled) in compiles {
        let source = text(&entry.source);
        let Some(language) = language(&entry.program, &source, arguments.language.as_deref())
        else {
            skipped.push(source);
            continue;
        };
        include_as_text(&mut arguments.flags, precompiled, &headers);
        let Arguments {
            flags,
            dropped,
            gpu,
            ..
        } = arguments;
        let (program, fault, owner) = (entry.program, entry.fault, owner(&object));
        let unit = Unit {
            name: String::new(),
            source,
            object,
            program,
            language,
            flags,
            gpu,
            dropped,
            owner,
            fault,
        };
        // A recorder that appends leaves older commands for the same object.
        match *places
            .entry((unit.source.clone(), unit.object.clone()))
            .or_insert(units.len())
        {
            place if place < units.len() => units[place] = unit,
            _ => units.push(unit),
        }
    }
    (units, skipped)
}

fn language(program: &str, source: &str, named: Option<&str>) -> Option<Language> {
    let program = file_name(program);
    match (
        named,
        source
            .rsplit_once('.')
            .map_or("", |(_, extension)| extension),
    ) {
        _ if program.contains("nvcc") => None,
        (Some("c"), _) => Some(Language::C),
        (Some("c++"), _) => Some(Language::Cxx),
        (Some("hip"), _) | (None, "hip") => Some(Language::Hip),
        (None, "cpp" | "cc" | "cxx" | "cu") if program.starts_with("hipcc") => Some(Language::Hip),
        (None, "c") if !program.contains("++") => Some(Language::C),
        (None, "c" | "cpp" | "cc" | "cxx" | "c++" | "cp" | "C" | "CPP") => Some(Language::Cxx),
        _ => None,
    }
}

/// Names the header itself wherever the flags lean on a precompiled one. `headers` are (output, source).
fn include_as_text(
    flags: &mut Vec<Flag>,
    precompiled: Option<String>,
    headers: &[(String, String)],
) {
    let folders: Vec<String> = flags
        .iter()
        .filter(|flag| flag.name() == "-I")
        .filter_map(|f| f.path().map(String::from))
        .collect();
    let source_of = |stem: &str| {
        headers
            .iter()
            .find(|(output, _)| output.rsplit_once('.').is_some_and(|(s, _)| s == stem))
    };
    let mut included = Vec::new();
    for flag in flags.iter_mut().filter(|flag| flag.name() == "-include") {
        // Meson names a header that is found only as its precompiled self.
        let mut places = folders
            .iter()
            .map(|folder| absolute(Path::new(folder), &flag.0[1]));
        if flag.path().is_none()
            && let Some((_, source)) = places.find_map(|place| source_of(&text(&place)))
        {
            flag.0[1] = source.clone();
        }
        included.push(flag.0[1].clone());
    }
    if let Some(stem) = precompiled
        .as_deref()
        .map(|path| path.rsplit_once('.').map_or(path, |(stem, _)| stem))
        && !included.iter().any(|header| header == stem)
    {
        let header = source_of(stem).map_or(stem, |(_, source)| source);
        flags.insert(0, Flag(vec!["-include".into(), header.into()]));
    }
}

/// CMake puts a target's objects in `CMakeFiles/NAME.dir`, and Meson in `NAME.p`.
fn owner(object: &str) -> Option<String> {
    let cmake = object
        .rsplit_once("/CMakeFiles/")
        .and_then(|(_, rest)| rest.split_once(".dir/"))
        .map(|(name, _)| name);
    cmake
        .or_else(|| object.rsplit('/').nth(1)?.strip_suffix(".p"))
        .map(String::from)
}

/// In a pool, a second compile of the same kind adds nothing.
pub fn drop_repeats(units: &mut Vec<Unit>) {
    let mut seen = HashSet::new();
    units.retain(|unit| {
        let Unit {
            source,
            program,
            language,
            flags,
            gpu,
            owner,
            fault,
            ..
        } = unit.clone();
        seen.insert((source, program, language, flags, gpu, owner, fault))
    });
}

pub fn name(units: &mut [Unit], layout: &Layout) {
    units
        .iter_mut()
        .for_each(|unit| unit.name = layout.name(&unit.source));
    let plain: Vec<String> = units.iter().map(|unit| unit.name.clone()).collect();
    let marks: [&dyn Fn(&Unit) -> String; 2] = [
        &|unit| {
            unit.owner
                .clone()
                .unwrap_or_else(|| file_name(&unit.object).into())
        },
        &|unit| layout.name(&unit.object),
    ];
    for mark in marks {
        let mut counts = HashMap::<String, usize>::new();
        units
            .iter()
            .for_each(|unit| *counts.entry(unit.name.clone()).or_default() += 1);
        for (unit, plain) in units
            .iter_mut()
            .zip(&plain)
            .filter(|(unit, _)| counts[&unit.name] > 1)
        {
            unit.name = format!("{plain} ({})", mark(unit));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_language_is_the_one_that_the_driver_would_choose() {
        for (program, source, named, expected) in [
            ("/usr/bin/cc", "a.c", None, Some(Language::C)),
            ("/usr/bin/g++-12", "a.c", None, Some(Language::Cxx)),
            ("gcc", "a.C", None, Some(Language::Cxx)),
            ("clang++", "a.cpp", Some("hip"), Some(Language::Hip)),
            ("/opt/rocm/bin/hipcc", "a.cpp", None, Some(Language::Hip)),
            ("nvcc", "a.cpp", None, None),
            ("cc", "a.S", None, None),
            ("cc", "a.c", Some("assembler-with-cpp"), None),
        ] {
            assert_eq!(
                language(program, source, named),
                expected,
                "{program} {source}"
            );
        }
    }
}
