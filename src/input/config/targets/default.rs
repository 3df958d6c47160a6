//! The one target of a case that lists none, as its sources suggest it.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;

use super::{any_unit_has_two_sides, is_taken};
use crate::{
    input::{
        config::folder::{any_unit_is_in, unit_paths},
        directives::directives,
        saved::decoded,
    },
    model::{
        FileKind, Files, Flags, Language, Target, TargetKind,
        text::{code_only, file_name},
    },
};

/// The sources that the default target takes, in name order.
pub fn default_units(files: &Files) -> Vec<String> {
    let mut units: Vec<String> = unit_paths(files).cloned().collect();
    if units.iter().any(|unit| is_often_included(unit)) {
        let all = files
            .values()
            .flat_map(|blob| directives(&decoded(blob.bytes())));
        let included: Vec<String> = all.filter_map(|directive| directive.name).collect();
        let included: BTreeSet<&str> = included.iter().map(|name| file_name(name)).collect();
        units.retain(|unit| !is_often_included(unit) || !included.contains(file_name(unit)));
    }
    units
}

/// Macros for assembly, CUDA that a HIP unit wraps and tables in `.i` files are parts of another unit.
fn is_often_included(path: &str) -> bool {
    matches!(
        FileKind::in_case(path),
        Some(FileKind::Preprocessed(_) | FileKind::Source(Language::Asm | Language::Cuda))
    )
}

/// What the default target is called as an executable, a shared library and bitcode.
pub fn default_names(case: &str) -> [String; 3] {
    ["app".into(), format!("lib{case}.so"), format!("{case}.bc")]
}

pub fn default_target(case: &str, files: &Files, units: Vec<String>) -> Target {
    let [program, library, bitcode] = default_names(case);
    let (mut name, kind) = if any_unit_is_in(Language::Cl, &units) {
        (bitcode, TargetKind::Bitcode)
    } else if any_unit_has_main(&units, files) {
        (program, TargetKind::Executable)
    } else {
        (library, TargetKind::Shared)
    };
    // Sources often live in a folder called `app`.
    while is_taken(&name, files) {
        name.push_str(".out");
    }
    let has_device_code = any_unit_has_two_sides(&units);
    Target {
        name,
        kind,
        run: kind == TargetKind::Executable && !has_device_code,
        needs_gpu: kind == TargetKind::Executable && has_device_code,
        inputs: units,
        placed_flags: Vec::new(),
        libraries: Vec::new(),
        flags: Flags::default(),
        variant_flags: Flags::default(),
        driver: None,
        allow_undefined: Vec::new(),
        plugins: None,
    }
}

fn any_unit_has_main(units: &[String], files: &Files) -> bool {
    static FUNCTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\bmain\s*\(").expect("a valid pattern"));
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\.globa?l\s+main\b").expect("a valid pattern"));
    units.iter().any(|unit| {
        let is_assembly = Language::of(unit) == Some(Language::Asm);
        let main = if is_assembly { &LABEL } else { &FUNCTION };
        files
            .get(unit)
            .is_some_and(|blob| main.is_match(&code_only(&decoded(blob.bytes()))))
    })
}
