//! A folder's files into a case.

use std::{collections::BTreeMap, path::Path};

use super::{
    CASE_FILE, EXPECT_FILE, Error,
    bounds::CASE_UNITS,
    document::Document,
    error::Problem,
    folder::{is_aside, is_built, is_inside, plain_source},
    layouts, names, parse_rules,
    syntax::{CaseFile, GridTable, NeedsTable, OwnVariantTable},
    targets, text,
};
use crate::model::{
    AS_WRITTEN, Blob, CPUS, Case, Files, GridFunction, GridPlace, Matrix, Needs, SPECIFIER_MACRO,
    Variant, cpu_of_triple, text::closest,
};

/// `files` is the whole folder, with its TOML files. Messages place it at `origin`.
pub fn load_case(name: &str, files: Files, origin: &Path, matrix: &Matrix) -> Result<Case, Error> {
    names::well_formed("case", name).map_err(|problem| Error::file(origin, problem))?;
    let mut case = sort_files(files, origin)?;
    case.name = name.into();

    let toml = case.case_toml.as_ref().map(text).unwrap_or_default();
    let path = origin.join(CASE_FILE);
    let document = Document::new(&toml, &path)?;
    let file: CaseFile = document.read()?;

    case.flags = file.flags();
    case.watch = document.parse_all(&file.watch)?;
    case.must_inline = document.parse_all(&file.must_inline)?;
    case.vary = document.parse_all(&file.vary)?;
    read_variants_and_profiles(&mut case, &document, &file, matrix)?;
    case.specifiers = specifiers(&case, matrix);
    if let Some(table) = &file.grid {
        case.grid = Some(grid_place(&case, &document, table)?);
    }
    if let Some(table) = &file.needs {
        case.needs = needs(&document, table)?;
    }
    drop_built_outputs(&mut case, &file);
    layouts::read(&mut case, &document, &file, origin, matrix)?;
    check_count_of_units(&case, origin)?;

    case.title = file.title;
    case.about = file.about;
    case.references = file.references;
    if let Some(expect) = &case.expect_toml {
        case.rules = parse_rules(&text(expect), &origin.join(EXPECT_FILE), &case, matrix)?;
    }
    Ok(case)
}

fn check_count_of_units(case: &Case, origin: &Path) -> Result<(), Error> {
    let of_variants = case
        .variant_layouts
        .values()
        .map(|layout| layout.units.len());
    let units = of_variants.fold(case.units.len(), usize::max);
    if units > CASE_UNITS {
        let cause = format!("a case may have {CASE_UNITS} units at most, and this has {units}");
        let problem = Problem::new(cause, "`linkfarm scan` reads a whole project");
        return Err(Error::file(origin, problem));
    }
    Ok(())
}

fn read_variants_and_profiles(
    case: &mut Case,
    document: &Document,
    file: &CaseFile,
    matrix: &Matrix,
) -> Result<(), Error> {
    let own = &mut case.own_variants;
    names::define(document, "variant", &file.variant, own, |name, table| {
        Ok(own_variant(name, table, matrix))
    })?;
    case.variants = match &file.variants {
        Some(list) => names::list(document, list, |name| names::variant(matrix, own, name))?,
        None => default_variants(&case.files, file, matrix),
    };
    case.profiles = match &file.profiles {
        Some(list) => names::list(document, list, |name| names::profile(matrix, name))?,
        None => matrix.default_profiles.clone(),
    };
    Ok(())
}

pub fn specifiers(case: &Case, matrix: &Matrix) -> BTreeMap<String, String> {
    let variants: BTreeMap<_, _> = matrix.variants.iter().chain(&case.own_variants).collect();
    variants
        .into_iter()
        .filter_map(|(name, variant)| Some((name.clone(), variant.specifier.clone()?)))
        .collect()
}

fn needs(document: &Document, table: &NeedsTable) -> Result<Needs, Error> {
    let mut cpus = Vec::new();
    for cpu in table.cpu.iter().flat_map(|cpus| cpus.items()) {
        let name = cpu_of_triple(&cpu);
        if !CPUS.contains(&name) {
            return Err(document.error(&cpu, Problem::unknown("CPU", &cpu, CPUS)));
        }
        cpus.push(name.to_owned());
    }
    Ok(Needs {
        cpus,
        flags: table.flags(),
        sycl: table.sycl,
    })
}

fn grid_place(case: &Case, document: &Document, table: &GridTable) -> Result<GridPlace, Error> {
    if table.functions.is_empty() {
        return Err(document.error(&table.functions, "name at least one function"));
    }
    let mut functions = Vec::new();
    for function in table.functions.iter() {
        let name = &function.name;
        if !case.watch.is_empty() && !case.watch.iter().any(|pattern| pattern.matches(name)) {
            let problem = Problem::new("this function is not watched", "add its name to `watch`");
            return Err(document.error(name, problem));
        }
        functions.push(GridFunction {
            name: name.value.clone(),
            kind: function.kind.clone(),
        });
    }
    Ok(GridPlace {
        heading: table.heading.clone(),
        functions,
    })
}

/// A table that only changes units and targets adds to the matrix's variant of its name. Any other hides it.
fn own_variant(name: &str, table: &OwnVariantTable, matrix: &Matrix) -> Variant {
    let own = table.variant();
    match matrix.variants.get(name) {
        Some(inherited) if table.changes_layout() && own == Variant::default() => inherited.clone(),
        _ => own,
    }
}

/// What building by hand left in the folder is no input.
fn drop_built_outputs(case: &mut Case, file: &CaseFile) {
    let named = file.target.iter().map(|target| target.name.value.clone());
    for output in named.chain(targets::default_names(&case.name)) {
        if case.files.get(&output).is_some_and(is_built) {
            case.files.remove(&output);
        }
    }
}

/// The folder that loads as `case`.
pub fn case_files(case: &Case) -> Files {
    let mut files = case.files.clone();
    if let Some(toml) = &case.case_toml {
        files.insert(CASE_FILE.into(), toml.clone());
    }
    if let Some(toml) = &case.expect_toml {
        files.insert(EXPECT_FILE.into(), toml.clone());
    }
    files
}

pub fn mentions_specifier(files: &Files) -> bool {
    files
        .values()
        .any(|blob| memchr::memmem::find(blob.bytes(), SPECIFIER_MACRO.as_bytes()).is_some())
}

/// Parts the TOML files from what steps see, and drops the rest.
pub(super) fn sort_files(files: Files, origin: &Path) -> Result<Case, Error> {
    let mut case = Case::default();
    for (path, blob) in files {
        add_file(&mut case, &path, blob)
            .map_err(|problem| Error::file(&origin.join(&path), problem))?;
    }
    Ok(case)
}

fn add_file(case: &mut Case, path: &str, blob: Blob) -> Result<(), Problem> {
    if !is_inside(path) {
        return Err("this name holds a control character or leaves the folder: rename it".into());
    }
    if path.split('/').any(is_aside) {
        return Ok(());
    }
    let lower_case = path.to_ascii_lowercase();
    let earlier = match lower_case.as_str() {
        CASE_FILE => case.case_toml.replace(blob),
        EXPECT_FILE => case.expect_toml.replace(blob),
        other => {
            // Passing over a misnamed file would leave its checks unmade, in silence.
            if let Some(meant) = toml_file_meant_by(other) {
                return Err(Problem::new(
                    "nothing reads this file",
                    format!("did you mean `{meant}`?"),
                ));
            }
            case.files.insert(path.into(), plain_source(path, blob))
        }
    };
    if earlier.is_some() {
        return Err("another file has this name in other letter case: keep one".into());
    }
    Ok(())
}

fn toml_file_meant_by(path: &str) -> Option<&'static str> {
    // Some editors add this when they save.
    let name = path.strip_suffix(".txt").unwrap_or(path);
    if !name.ends_with(".toml") || name.contains('/') || name == "cargo.toml" {
        return None;
    }
    closest(name, [CASE_FILE, EXPECT_FILE])
}

fn default_variants(files: &Files, file: &CaseFile, matrix: &Matrix) -> Vec<String> {
    let mut variants = if mentions_specifier(files) {
        matrix.default_variants.clone()
    } else if file.vary.is_empty() {
        vec![AS_WRITTEN.into()]
    } else {
        matrix.variants_to_vary()
    };
    for own in file.variant.keys() {
        if !variants.contains(&own.value) {
            variants.push(own.value.clone());
        }
    }
    variants
}
