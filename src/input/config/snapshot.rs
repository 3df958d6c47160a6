//! The model back into files and digests, for a stored run.

use std::{collections::BTreeMap, sync::Arc};

use toml::{Table, Value};

use super::{
    CASES_FOLDER, MATRIX_FILE, Project, case_files, folder::is_inside, syntax::flags_table,
};
use crate::model::{
    Blob, Case, Files, Fingerprint, Flags, Matrix, Pattern, Recipe, Source, ToolchainSpec, short,
};

impl Project {
    /// A farm of its own with these cases. Its matrix spells out every definition, so that a later
    /// linkfarm's built-in ones cannot change what it means.
    pub fn snapshot(&self, cases: &[Arc<Case>]) -> Files {
        let mut recipes = Recipes::new();
        let matrix = matrix_table(&self.matrix, &mut recipes);
        let mut files = Files::from([(MATRIX_FILE.into(), Blob::new(matrix.to_string()))]);
        let cases = cases
            .iter()
            .map(|case| (format!("{CASES_FOLDER}/{}", case.name), case_files(case)));
        for (folder, inside) in recipes.into_iter().chain(cases) {
            files.extend(
                inside
                    .into_iter()
                    .map(|(path, blob)| (format!("{folder}/{path}"), blob)),
            );
        }
        files
    }
}

/// Recipes by their folder in the snapshot.
type Recipes = BTreeMap<String, Files>;

/// A recipe keeps its folder, unless that lies outside the farm or runs into another.
fn place(recipe: &Recipe, recipes: &mut Recipes) -> String {
    let overlaps = |other: &str| {
        let (this, other) = (
            std::path::Path::new(&recipe.folder),
            std::path::Path::new(other),
        );
        this.starts_with(other) || other.starts_with(this)
    };
    let free = is_inside(&recipe.folder)
        && !overlaps(CASES_FOLDER)
        && !recipes.keys().any(|other| overlaps(other));
    let folder = match free || recipes.get(&recipe.folder) == Some(&recipe.files) {
        true => recipe.folder.clone(),
        false => format!(
            "recipe-{}",
            short(Fingerprint::default().add_files(&recipe.files).finish())
        ),
    };
    recipes.insert(folder.clone(), recipe.files.clone());
    folder
}

/// A table of flags and of the keys that have a value.
fn table<const N: usize>(flags: &Flags, keys: [(&str, Option<Value>); N]) -> Table {
    let mut table = flags_table(flags);
    table.extend(
        keys.into_iter()
            .filter_map(|(key, value)| Some((key.to_owned(), value?))),
    );
    table
}

fn text(text: &Option<String>) -> Option<Value> {
    text.as_deref().map(Value::from)
}

fn tables<T>(defined: &BTreeMap<String, T>, mut write: impl FnMut(&T) -> Table) -> Option<Value> {
    Some(Value::Table(
        defined
            .iter()
            .map(|(name, value)| (name.clone(), write(value).into()))
            .collect(),
    ))
}

fn numbers<const N: usize>(keys: [(&str, u64); N]) -> Option<Value> {
    Some(Value::Table(
        keys.into_iter()
            .map(|(key, n)| (key.into(), Value::Integer(n as i64)))
            .collect(),
    ))
}

fn matrix_table(matrix: &Matrix, recipes: &mut Recipes) -> Table {
    let Matrix {
        images,
        limits,
        retention,
        ..
    } = matrix;
    let images = [
        ("base", images.base.to_string()),
        ("repository", images.repository.clone()),
    ];
    let limits = [
        ("build_seconds", limits.build_time.as_secs()),
        ("run_seconds", limits.run_time.as_secs()),
        ("memory_mib", limits.memory_bytes >> 20),
        ("processes", limits.processes.into()),
        ("output_kib", limits.output_bytes >> 10),
        ("file_mib", limits.file_bytes >> 20),
        ("cache_mib", limits.cache_bytes >> 20),
    ];
    let retention = [
        ("runs", retention.runs as u64),
        ("days", retention.days.into()),
        ("unpacked", retention.unpacked as u64),
    ];
    let keys = [
        ("toolchains", Some(matrix.default_toolchains.clone().into())),
        ("variants", Some(matrix.default_variants.clone().into())),
        ("profiles", Some(matrix.default_profiles.clone().into())),
        (
            "toolchain",
            tables(&matrix.toolchains, |spec| toolchain_table(spec, recipes)),
        ),
        (
            "variant",
            tables(&matrix.variants, |v| {
                table(&v.flags, [("specifier", text(&v.specifier))])
            }),
        ),
        (
            "profile",
            tables(&matrix.profiles, |p| {
                table(&p.flags, [("gpu", text(&p.gpu))])
            }),
        ),
        ("images", Some(BTreeMap::from(images).into())),
        ("limits", numbers(limits)),
        ("retention", numbers(retention)),
    ];
    table(&Flags::default(), keys)
}

fn toolchain_table(spec: &ToolchainSpec, recipes: &mut Recipes) -> Table {
    let (key, source, args) = match &spec.source {
        Source::Container(recipe) => (
            "container",
            place(recipe, recipes).into(),
            Some(recipe.args.clone().into()),
        ),
        Source::Image(image) => ("image", image.as_str().into(), None),
        Source::Host => ("host", true.into(), None),
    };
    let keys = [
        (key, Some(source)),
        ("args", args),
        ("cc", text(&spec.cc)),
        ("cxx", text(&spec.cxx)),
        ("hip", text(&spec.hip)),
        (
            "packages",
            (!spec.packages.is_empty()).then(|| spec.packages.clone().into()),
        ),
        ("floating", spec.floating.then_some(true.into())),
    ];
    table(&spec.flags, keys)
}

/// Of the sources and of everything in `case.toml` that can change a cell.
pub fn case_digest(case: &Case) -> String {
    fn add_flags(print: &mut Fingerprint, flags: &Flags) {
        for (scope, lists) in &flags.0 {
            print.add(format!("{scope:?}"));
            print
                .add_all(&lists.flags)
                .add_all(&lists.compile_flags)
                .add_all(&lists.link_flags);
        }
    }
    let mut print = Fingerprint::default();
    print
        .add_files(&case.files)
        .add_all(case.watch.iter().map(Pattern::as_str));
    add_flags(&mut print, &case.flags);
    for (name, variant) in &case.own_variants {
        add_flags(
            print.add("variant").add(name).add_all(&variant.specifier),
            &variant.flags,
        );
    }
    for unit in &case.units {
        add_flags(
            print.add("unit").add(&unit.path).add_all(&unit.toolchain),
            &unit.flags,
        );
    }
    for target in &case.targets {
        print
            .add("target")
            .add(&target.name)
            .add(target.kind.to_string())
            .add([u8::from(target.run)]);
        print.add_all(&target.inputs).add_all(&target.libraries);
        print
            .add_all(target.driver.map(<&str>::from))
            .add_all(target.allow_undefined.iter().map(Pattern::as_str));
        add_flags(&mut print, &target.flags);
    }
    short(print.finish())
}
