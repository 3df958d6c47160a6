//! A folder's files into a case.

use std::{collections::BTreeMap, path::Path};

use super::{
    CASE_FILE, EXPECT_FILE, Error,
    bounds::CASE_UNITS,
    document::Document,
    error::Problem,
    folder::{is_aside, is_inside, plain_source, text, unit_paths},
    names, parse_rules,
    syntax::CaseFile,
    targets,
};
use crate::model::{
    Blob, Case, CaseUnit, Files, Flags, Language, Matrix, SPECIFIER_MACRO, Target, text::closest,
};

/// The variant that leaves the macro undefined.
const AS_WRITTEN: &str = "as-written";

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
    for pattern in &file.watch {
        case.watch.push(document.parse(pattern)?);
    }
    read_variants_and_profiles(&mut case, &document, &file, matrix)?;
    drop_built_outputs(&mut case, &file);
    case.targets = read_targets(&case, &document, &file, origin)?;
    case.units = read_units(&document, &file, &case.targets, matrix)?;
    if case.units.len() > CASE_UNITS {
        let cause = format!(
            "a case may have {CASE_UNITS} units at most, and this has {}",
            case.units.len()
        );
        let problem = Problem::new(cause, "`linkfarm scan` reads a whole project");
        return Err(Error::file(origin, problem));
    }

    case.title = file.title;
    case.about = file.about;
    case.references = file.references;
    if let Some(expect) = &case.expect_toml {
        case.rules = parse_rules(&text(expect), &origin.join(EXPECT_FILE), &case, matrix)?;
    }
    Ok(case)
}

fn read_variants_and_profiles(
    case: &mut Case,
    document: &Document,
    file: &CaseFile,
    matrix: &Matrix,
) -> Result<(), Error> {
    let own = &mut case.own_variants;
    names::define(document, "variant", &file.variant, own, |_, table| {
        Ok(table.variant())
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

/// What building by hand left in the folder is no input.
fn drop_built_outputs(case: &mut Case, file: &CaseFile) {
    let named = file.target.iter().map(|target| target.name.value.clone());
    for output in named.chain(targets::default_names(&case.name)) {
        if case.files.get(&output).is_some_and(is_built) {
            case.files.remove(&output);
        }
    }
}

fn read_targets(
    case: &Case,
    document: &Document,
    file: &CaseFile,
    origin: &Path,
) -> Result<Vec<Target>, Error> {
    let sources: Vec<String> = unit_paths(&case.files).cloned().collect();
    if sources.is_empty() {
        let hint = "a case needs a file that ends in .c, .cpp, .cc, .cxx, .hip or .cl";
        let problem = Problem::new("there is no source file here", hint);
        return Err(Error::file(origin, problem));
    }
    if file.target.is_empty() {
        return Ok(vec![targets::default_target(
            &case.name,
            &case.files,
            sources,
        )]);
    }
    targets::read(document, &file.target, &case.files)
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
fn sort_files(files: Files, origin: &Path) -> Result<Case, Error> {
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

fn is_built(blob: &Blob) -> bool {
    [&b"\x7fELF"[..], b"!<arch>\n", b"BC\xc0\xde"]
        .iter()
        .any(|magic| blob.bytes().starts_with(magic))
}

fn default_variants(files: &Files, file: &CaseFile, matrix: &Matrix) -> Vec<String> {
    let mut variants = if mentions_specifier(files) {
        matrix.default_variants.clone()
    } else {
        vec![AS_WRITTEN.into()]
    };
    for own in file.variant.keys() {
        if !variants.contains(&own.value) {
            variants.push(own.value.clone());
        }
    }
    variants
}

fn read_units(
    document: &Document,
    file: &CaseFile,
    targets: &[Target],
    matrix: &Matrix,
) -> Result<Vec<CaseUnit>, Error> {
    let mut units = units_of(targets);
    for (path, table) in &file.unit {
        let Some(unit) = units.get_mut(path.trim_start_matches("./")) else {
            return Err(document.error(path, Problem::unknown("unit", path, units.keys())));
        };
        unit.flags = table.flags();
        let has_link_flags = unit
            .flags
            .0
            .values()
            .any(|lists| !lists.link_flags.is_empty());
        if has_link_flags {
            let hint = "put `link_flags` on a [[target]], or at the top of the file";
            let problem = Problem::new("a unit's flags never reach a link", hint);
            return Err(document.error(path, problem));
        }
        if let Some(name) = &table.toolchain {
            names::toolchain(matrix, name).map_err(|problem| document.error(name, problem))?;
            unit.toolchain = Some(name.value.clone());
        }
    }
    Ok(units.into_values().collect())
}

/// By path, the sources that the targets take, with no settings of their own yet.
fn units_of(targets: &[Target]) -> BTreeMap<String, CaseUnit> {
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
                toolchain: None,
            };
            units.insert(path.clone(), unit);
        }
    }
    units
}
