//! A database's entries into units: their language, their headers in place of precompiled ones, their names.

use std::{
    collections::{HashMap, HashSet},
    mem,
    path::Path,
};

use itertools::Itertools;

use super::{
    Flag, Layout, Tool,
    compiles::{Compile, Foreign, include_flags},
    paths::{absolute, text},
};
use crate::{
    model::{FileKind, Language, UnitId, text::file_name},
    toolchain::{
        cuda,
        files::without_extension,
        flags::{self, Addressing},
    },
};

/// hipcc compiles these as HIP, whatever another driver would take them for.
const HIP_TO_HIPCC: [&str; 4] = [".cpp", ".cc", ".cxx", ".cu"];

/// One compile, with its paths made absolute.
#[derive(Clone, Debug)]
pub struct Unit {
    /// The source's path from the root, and its target where it is built more than once.
    pub name: String,
    pub source: String,
    pub object: String,
    /// The object as the command names it.
    pub output: String,
    pub tool: Tool,
    pub language: Language,
    /// False where the language is what the extension and the driver's name suggest.
    pub names_language: bool,
    /// Whether the command names the source or an include folder by a relative path.
    pub has_relative_paths: bool,
    pub flags: Vec<Flag>,
    pub gpu: Option<String>,
    /// The flags that were left out, each with the reason.
    pub dropped: Vec<(String, &'static str)>,
    /// The target that the object's folder is named after.
    pub owner: Option<String>,
    /// The words that a shell could not expand. They stay as they were written.
    pub unexpanded: Vec<String>,
    /// Why the command cannot be replayed.
    pub fault: Option<String>,
}

impl Unit {
    /// A word for it on a link. Its object will not do, as a command that compiles and links has none.
    /// nvcc takes only what ends as an object does.
    pub fn name_on_a_link(&self, id: UnitId) -> String {
        format!("{}#{id}.o", self.object)
    }

    pub fn asks_for_pic(&self) -> bool {
        flags::addressing(&self.words()) == Some(Addressing::Pic)
    }

    pub fn asks_for_fixed_addresses(&self) -> bool {
        flags::addressing(&self.words()) == Some(Addressing::Fixed)
    }

    pub fn asks_for_lto(&self) -> bool {
        flags::lto(&self.words())
    }

    pub fn asks_for_rdc(&self) -> bool {
        flags::rdc(&self.words())
    }

    /// The compiler that nvcc's `-ccbin` names, by itself or by its folder.
    pub fn host_compiler(&self) -> Option<String> {
        let words = self.words();
        let options = flags::parse(&words).filter_map(|it| flags::nvcc::option(&it));
        let naming = options.filter(|(name, _)| ["-ccbin", "--compiler-bindir"].contains(name));
        let (_, named) = naming.last()?;
        if Path::new(named).is_dir() {
            return Some(format!("{named}/g++"));
        }
        Some(named.into())
    }

    fn words(&self) -> Vec<String> {
        self.flags.iter().flat_map(|flag| flag.0.clone()).collect()
    }
}

/// The units, and the compiles in other languages.
pub fn of(compiles: Vec<Compile>) -> (Vec<Unit>, Vec<Foreign>) {
    let compiles = compiles.into_iter();
    let (headers, compiles): (Vec<_>, Vec<_>) = compiles.partition(Compile::precompiles_a_header);

    let (mut units, mut skipped) = (Vec::new(), Vec::new());
    let mut places = HashMap::new();
    for compile in compiles {
        let named = compile.language.as_deref();
        let language = language(&compile.tool.program, &compile.source, named);
        let language = match language {
            Some(language) if compile.makes_an_object() => language,
            _ => {
                let Compile { source, object, .. } = compile;
                skipped.push(Foreign { source, object });
                continue;
            }
        };
        let unit = compile.into_unit(language, &headers);
        // A recorder that appends leaves older commands for the same object.
        let key = (unit.source.clone(), unit.object.clone());
        let place = *places.entry(key).or_insert(units.len());
        match units.get_mut(place) {
            Some(older) => *older = unit,
            None => units.push(unit),
        }
    }
    (units, skipped)
}

impl Compile {
    fn makes_an_object(&self) -> bool {
        let mut flags = self.arguments.flags.iter();
        !flags.any(|flag| flags::nvcc::makes_no_object(&flag.0))
    }

    fn precompiles_a_header(&self) -> bool {
        if self.object.ends_with(".gch") || self.object.ends_with(".pch") {
            return true;
        }
        match &self.language {
            Some(language) => language.ends_with("-header"),
            None => FileKind::of(&self.source) == Some(FileKind::Header),
        }
    }

    fn into_unit(mut self, language: Language, headers: &[Self]) -> Unit {
        let mut flags = mem::take(&mut self.arguments.flags);
        name_headers_found_only_precompiled(&mut flags, headers);
        if let Some(precompiled) = &self.arguments.precompiled_header {
            include_as_text(&mut flags, precompiled, headers);
        }
        let launch = &mut self.tool.launch;
        if let Some(folder) = &launch.folder {
            let is_c = language == Language::C;
            flags.extend(include_flags(&launch.environment, is_c, Path::new(folder)));
        }
        if flags.iter().any(writes_into_working_folder) {
            launch.folder = None;
        }
        Unit {
            name: String::new(),
            owner: owner(&self.object).map(String::from),
            source: self.source,
            object: self.object,
            output: self.output,
            tool: self.tool,
            language,
            names_language: self.language.is_some(),
            has_relative_paths: self.has_relative_paths,
            unexpanded: self.unexpanded,
            flags,
            gpu: self.arguments.gpu,
            dropped: self.arguments.dropped,
            fault: self.fault,
        }
    }
}

/// gcc keeps the modules that it compiles in `gcm.cache`, and writes the dumps of `-da` beside that.
fn writes_into_working_folder(flag: &Flag) -> bool {
    ["-fmodules-ts", "-fmodules", "-da"].contains(&flag.name())
}

/// The language that a value of `-x` names, if it is one that is scanned.
pub fn scanned_language(named: &str) -> Option<Language> {
    match named {
        "c" => Some(Language::C),
        "c++" | "c++-module" => Some(Language::Cxx),
        "hip" => Some(Language::Hip),
        "cuda" => Some(Language::Cuda),
        _ => None,
    }
}

/// `named` is the value of `-x`.
fn language(program: &str, source: &str, named: Option<&str>) -> Option<Language> {
    let program = file_name(program);
    // A wrapper such as Kokkos's takes neither nvcc's options nor gcc's.
    if program.contains("nvcc") && !cuda::is_nvcc(program) {
        return None;
    }
    match named {
        Some(named) => scanned_language(named),
        None => language_by_extension(program, source),
    }
}

fn language_by_extension(program: &str, source: &str) -> Option<Language> {
    if program.starts_with("hipcc") && HIP_TO_HIPCC.iter().any(|end| source.ends_with(end)) {
        return Some(Language::Hip);
    }
    match FileKind::of(source)?.language()? {
        Language::C if program.contains("++") => Some(Language::Cxx),
        Language::Cl | Language::Asm => None,
        language => Some(language),
    }
}

/// The source of the precompiled header that a compiler would take in place of `path`.
fn source_precompiled_as<'a>(path: &str, headers: &'a [Compile]) -> Option<&'a str> {
    let mut headers = headers.iter();
    let header = headers.find(|header| without_extension(&header.object) == path)?;
    Some(&header.source)
}

/// Meson includes a header that is found, along `-I`, only as its precompiled self.
fn name_headers_found_only_precompiled(flags: &mut [Flag], headers: &[Compile]) {
    for at in 0..flags.len() {
        let flag = &flags[at];
        if flag.name() != "-include" || flag.path().is_some() {
            continue;
        }
        let folders = flags.iter().filter(|flag| flag.name() == "-I");
        let source = folders.filter_map(Flag::path).find_map(|folder| {
            let path = absolute(Path::new(folder), flag.value());
            source_precompiled_as(&text(&path), headers)
        });
        if let Some(source) = source {
            flags[at] = including(source);
        }
    }
}

/// Includes the header that `precompiled` was made from, unless the flags already do.
fn include_as_text(flags: &mut Vec<Flag>, precompiled: &str, headers: &[Compile]) {
    let path = without_extension(precompiled);
    if flags.contains(&including(path)) {
        return;
    }
    let header = source_precompiled_as(path, headers).unwrap_or(path);
    flags.insert(0, including(header));
}

fn including(header: &str) -> Flag {
    Flag(vec!["-include".into(), header.into()])
}

/// CMake puts a target's objects in `CMakeFiles/NAME.dir`, and Meson in `NAME.p`.
fn owner(object: &str) -> Option<&str> {
    if let Some((_, below)) = object.rsplit_once("/CMakeFiles/")
        && let Some((name, _)) = below.split_once(".dir/")
    {
        return Some(name);
    }
    object.rsplit('/').nth(1)?.strip_suffix(".p")
}

/// In a pool, a second compile of the same kind adds nothing.
pub fn drop_repeats(units: &mut Vec<Unit>) {
    let mut seen = HashSet::new();
    units.retain(|unit| {
        let unit = unit.clone();
        let command = (unit.tool.name(), unit.language, unit.flags, unit.gpu);
        seen.insert((unit.source, command, unit.owner, unit.fault))
    });
}

/// Names each unit by its source. Those that share a name get their target, and failing that their object.
pub fn name(units: &mut [Unit], layout: &Layout) {
    for unit in units.iter_mut() {
        unit.name = layout.name(&unit.source);
    }
    for unit in those_sharing_a_name(units) {
        let mark = unit.owner.as_deref().unwrap_or(file_name(&unit.object));
        unit.name = format!("{} ({mark})", layout.name(&unit.source));
    }
    for unit in those_sharing_a_name(units) {
        let mark = layout.name(&unit.object);
        unit.name = format!("{} ({mark})", layout.name(&unit.source));
    }
}

fn those_sharing_a_name(units: &mut [Unit]) -> impl Iterator<Item = &mut Unit> {
    let counts = units.iter().map(|unit| unit.name.clone()).counts();
    units.iter_mut().filter(move |unit| counts[&unit.name] > 1)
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
            ("nvcc", "a.cpp", None, Some(Language::Cxx)),
            ("nvcc", "a.cu", None, Some(Language::Cuda)),
            ("nvcc_wrapper", "a.cpp", None, None),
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
