//! The model back into files and digests, for a stored run.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use toml::{Table, Value};

use super::{
    CASES_FOLDER, MATRIX_FILE, Project, case_files, folder::is_inside, syntax::flags_table,
};
use crate::model::{
    Blob, Case, CaseUnit, Files, Fingerprint, Flags, ImageSettings, Limits, Matrix, Needs, Pattern,
    Profile, Recipe, Retention, Runner, Source, Target, ToolchainSpec, Variant, short,
};

impl Project {
    /// A farm of its own with these cases. Its matrix spells out every definition, so that a later
    /// linkfarm's built-in ones cannot change what it means.
    pub fn snapshot(&self, cases: &[Arc<Case>]) -> Files {
        let mut recipes = Recipes::new();
        let matrix = matrix_table(&self.matrix, &mut recipes);
        let mut files = Files::from([(MATRIX_FILE.into(), Blob::new(matrix.to_string()))]);
        for (folder, recipe) in recipes {
            add_folder(&mut files, &folder, recipe);
        }
        for case in cases {
            let folder = format!("{CASES_FOLDER}/{}", case.name);
            add_folder(&mut files, &folder, case_files(case));
        }
        files
    }
}

fn add_folder(files: &mut Files, folder: &str, inside: Files) {
    for (path, blob) in inside {
        files.insert(format!("{folder}/{path}"), blob);
    }
}

/// Recipes by their folder in the snapshot.
type Recipes = BTreeMap<String, Files>;

/// Adds a recipe, and returns its folder.
fn place(recipe: &Recipe, recipes: &mut Recipes) -> String {
    let folder = if can_keep_its_folder(recipe, recipes) {
        recipe.folder.clone()
    } else {
        let digest = Fingerprint::default().add_files(&recipe.files).finish();
        format!("recipe-{}", short(digest))
    };
    recipes.insert(folder.clone(), recipe.files.clone());
    folder
}

/// It cannot if that lies outside the farm, or runs into another folder.
fn can_keep_its_folder(recipe: &Recipe, recipes: &Recipes) -> bool {
    if recipes.get(&recipe.folder) == Some(&recipe.files) {
        return true;
    }
    if !is_inside(&recipe.folder) || overlap(&recipe.folder, CASES_FOLDER) {
        return false;
    }
    !recipes.keys().any(|other| overlap(&recipe.folder, other))
}

fn overlap(a: &str, b: &str) -> bool {
    Path::new(a).starts_with(b) || Path::new(b).starts_with(a)
}

fn set(table: &mut Table, key: &str, value: impl Into<Value>) {
    table.insert(key.into(), value.into());
}

fn set_if_given(table: &mut Table, key: &str, value: Option<&str>) {
    if let Some(value) = value {
        set(table, key, value);
    }
}

/// The `[kind.NAME]` tables of one kind.
fn named_tables<T>(defined: &BTreeMap<String, T>, mut write: impl FnMut(&T) -> Table) -> Table {
    let mut tables = Table::new();
    for (name, definition) in defined {
        set(&mut tables, name, write(definition));
    }
    tables
}

fn table_of_numbers(numbers: &[(&str, u64)]) -> Table {
    let mut table = Table::new();
    for &(key, number) in numbers {
        set(&mut table, key, number as i64);
    }
    table
}

fn matrix_table(matrix: &Matrix, recipes: &mut Recipes) -> Table {
    let toolchains = named_tables(&matrix.toolchains, |spec| toolchain_table(spec, recipes));
    let mut table = Table::new();
    set_if_given(&mut table, "name", matrix.name.as_deref());
    set_if_given(&mut table, "report_url", matrix.report_url.as_deref());
    set(&mut table, "toolchains", matrix.default_toolchains.clone());
    set(&mut table, "variants", matrix.default_variants.clone());
    set(&mut table, "profiles", matrix.default_profiles.clone());
    set(&mut table, "toolchain", toolchains);
    set(
        &mut table,
        "variant",
        named_tables(&matrix.variants, variant_table),
    );
    set(
        &mut table,
        "profile",
        named_tables(&matrix.profiles, profile_table),
    );
    if !matrix.projects.is_empty() {
        let projects = named_tables(&matrix.projects, super::project_table::table);
        set(&mut table, "project", projects);
    }
    set(&mut table, "images", images_table(&matrix.images));
    set(&mut table, "limits", limits_table(&matrix.limits));
    set(&mut table, "retention", retention_table(&matrix.retention));
    table
}

fn toolchain_table(spec: &ToolchainSpec, recipes: &mut Recipes) -> Table {
    let mut table = flags_table(&spec.flags);
    match &spec.source {
        Source::Container(recipe) => {
            set(&mut table, "container", place(recipe, recipes));
            set(&mut table, "args", recipe.args.clone());
        }
        Source::Image(image) => set(&mut table, "image", image.as_str()),
        Source::Host => set(&mut table, "host", true),
    }
    set_if_given(&mut table, "cc", spec.cc.as_deref());
    set_if_given(&mut table, "cxx", spec.cxx.as_deref());
    set_if_given(&mut table, "hip", spec.hip.as_deref());
    set_if_given(&mut table, "cuda", spec.cuda.as_deref());
    if !spec.packages.is_empty() {
        set(&mut table, "packages", spec.packages.clone());
    }
    if spec.floating {
        set(&mut table, "floating", true);
    }
    match &spec.runner {
        Runner::Direct => {}
        Runner::Emulator(words) => set(&mut table, "emulator", words.clone()),
        Runner::Never => set(&mut table, "run", false),
    }
    table
}

fn variant_table(variant: &Variant) -> Table {
    let mut table = flags_table(&variant.flags);
    set_if_given(&mut table, "specifier", variant.specifier.as_deref());
    table
}

fn profile_table(profile: &Profile) -> Table {
    let mut table = flags_table(&profile.flags);
    set_if_given(&mut table, "gpu", profile.gpu.as_deref());
    table
}

fn images_table(images: &ImageSettings) -> Table {
    let mut table = Table::new();
    set(&mut table, "base", images.base.to_string());
    set(&mut table, "repository", images.repository.as_str());
    table
}

fn limits_table(limits: &Limits) -> Table {
    table_of_numbers(&[
        ("build_seconds", limits.build_time.as_secs()),
        ("run_seconds", limits.run_time.as_secs()),
        ("memory_mib", limits.memory_bytes >> 20),
        ("processes", limits.processes.into()),
        ("output_kib", limits.output_bytes >> 10),
        ("file_mib", limits.file_bytes >> 20),
        ("cache_mib", limits.cache_bytes >> 20),
    ])
}

fn retention_table(retention: &Retention) -> Table {
    table_of_numbers(&[
        ("runs", retention.runs as u64),
        ("days", retention.days.into()),
        ("unpacked", retention.unpacked as u64),
    ])
}

/// Of the sources and of everything in `case.toml` that can change a cell.
///
/// Stored runs hold this, so what goes in, and in which order, must not change.
pub fn case_digest(case: &Case) -> String {
    let mut print = Fingerprint::default();
    print.add_files(&case.files);
    print.add_all(case.watch.iter().map(Pattern::as_str));
    for pattern in &case.must_inline {
        print.add("must_inline").add(pattern.as_str());
    }
    for selector in &case.vary {
        print.add("vary").add(selector.to_string());
    }
    if case.needs != Needs::default() {
        print.add("needs").add_all(&case.needs.cpus);
        add_flags(&mut print, &case.needs.flags);
    }
    add_flags(&mut print, &case.flags);
    for (name, variant) in &case.own_variants {
        print.add("variant").add(name).add_all(&variant.specifier);
        add_flags(&mut print, &variant.flags);
    }
    add_layout(&mut print, &case.units, &case.targets);
    for (variant, layout) in &case.variant_layouts {
        print.add("layout").add(variant);
        add_layout(&mut print, &layout.units, &layout.targets);
    }
    if let Some(project) = &case.project {
        super::project_table::add_to_digest(&mut print, project);
    }
    short(print.finish())
}

fn add_layout(print: &mut Fingerprint, units: &[CaseUnit], targets: &[Target]) {
    for unit in units {
        print.add("unit").add(&unit.path).add_all(&unit.toolchain);
        add_flags(print, &unit.flags);
        add_flags(print, &unit.variant_flags);
    }
    for target in targets {
        add_target(print, target);
    }
}

fn add_target(print: &mut Fingerprint, target: &Target) {
    print
        .add("target")
        .add(&target.name)
        .add(target.kind.to_string())
        .add([u8::from(target.run)])
        .add_all(&target.inputs)
        .add_all(&target.libraries)
        .add_all(target.driver.map(<&str>::from))
        .add_all(target.allow_undefined.iter().map(Pattern::as_str));
    add_flags(print, &target.flags);
    add_flags(print, &target.variant_flags);
    if let Some(plugins) = &target.plugins {
        print.add_all(&plugins.global).add_all(&plugins.local);
    }
    for placed in &target.placed_flags {
        print.add(placed.after.to_string()).add_all(&placed.words);
    }
}

fn add_flags(print: &mut Fingerprint, flags: &Flags) {
    for (scope, lists) in &flags.0 {
        print
            .add(format!("{scope:?}"))
            .add_all(&lists.flags)
            .add_all(&lists.compile_flags)
            .add_all(&lists.link_flags);
    }
}
