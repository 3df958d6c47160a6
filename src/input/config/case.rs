//! A folder's files into a case.

use std::{collections::BTreeMap, path::Path};

use super::{
    CASE_FILE, EXPECT_FILE, Error,
    bounds::CASE_UNITS,
    document::Document,
    error::Problem,
    folder::{is_aside, is_inside, plain_source, text},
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

    let (toml, path) = (
        case.case_toml.clone().unwrap_or_default(),
        origin.join(CASE_FILE),
    );
    let toml = text(&toml);
    let document = Document::new(&toml, &path)?;
    let file: CaseFile = document.read()?;

    case.flags = file.flags();
    case.watch = file
        .watch
        .iter()
        .map(|name| document.parse(name))
        .collect::<Result<_, _>>()?;
    names::define(
        &document,
        "variant",
        &file.variant,
        &mut case.own_variants,
        |_, table| Ok(table.variant()),
    )?;
    case.variants = match &file.variants {
        Some(list) => names::list(&document, list, |name| {
            names::variant(matrix, &case.own_variants, name)
        })?,
        None => default_variants(&case.files, &file, matrix),
    };
    case.profiles = match &file.profiles {
        Some(list) => names::list(&document, list, |name| names::profile(matrix, name))?,
        None => matrix.default_profiles.clone(),
    };

    // What building by hand left in the folder is no input.
    let named = file.target.iter().map(|target| target.name.value.clone());
    for output in named.chain(targets::default_names(name)) {
        if case.files.get(&output).is_some_and(is_built) {
            case.files.remove(&output);
        }
    }
    let sources: Vec<String> = case
        .files
        .keys()
        .filter(|path| Language::of(path).is_some())
        .cloned()
        .collect();
    if sources.is_empty() {
        let hint = "a case needs a file that ends in .c, .cpp, .cc, .cxx, .hip or .cl";
        return Err(Error::file(
            origin,
            Problem::new("there is no source file here", hint),
        ));
    }
    case.targets = match file.target.is_empty() {
        true => vec![targets::default_target(name, &case.files, sources)],
        false => targets::read(&document, &file.target, &case.files)?,
    };
    case.units = units(&document, &file, &case.targets, matrix)?;
    if case.units.len() > CASE_UNITS {
        let cause = format!(
            "a case may have {CASE_UNITS} units at most, and this has {}",
            case.units.len()
        );
        return Err(Error::file(
            origin,
            Problem::new(cause, "`linkfarm scan` reads a whole project"),
        ));
    }

    (case.title, case.about, case.references) = (file.title, file.about, file.references);
    if let Some(expect) = &case.expect_toml {
        case.rules = parse_rules(&text(expect), &origin.join(EXPECT_FILE), &case, matrix)?;
    }
    Ok(case)
}

/// The folder that loads as `case`.
pub fn case_files(case: &Case) -> Files {
    let tomls = [
        (CASE_FILE, &case.case_toml),
        (EXPECT_FILE, &case.expect_toml),
    ];
    let tomls = tomls
        .into_iter()
        .filter_map(|(name, blob)| Some((name.to_owned(), blob.clone()?)));
    case.files.clone().into_iter().chain(tomls).collect()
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
        let refuse = |problem: Problem| Err(Error::file(&origin.join(&path), problem));
        if !is_inside(&path) {
            return refuse(
                "this name holds a control character or leaves the folder: rename it".into(),
            );
        } else if path.split('/').any(is_aside) {
            continue;
        }
        let lower = path.to_ascii_lowercase();
        let slot = match lower.as_str() {
            CASE_FILE => &mut case.case_toml,
            EXPECT_FILE => &mut case.expect_toml,
            _ => {
                // Passing over a misnamed file would leave its checks unmade, in silence.
                let meant = [".txt", ""].iter().find_map(|added| {
                    let name = lower
                        .strip_suffix(added)
                        .filter(|name| name.ends_with(".toml"))?;
                    closest(name, [CASE_FILE, EXPECT_FILE])
                        .filter(|_| !name.contains('/') && name != "cargo.toml")
                });
                if let Some(meant) = meant {
                    return refuse(Problem::new(
                        "nothing reads this file",
                        format!("did you mean `{meant}`?"),
                    ));
                }
                case.files.insert(path.clone(), plain_source(&path, blob));
                continue;
            }
        };
        if slot.replace(blob).is_some() {
            return refuse("another file has this name in other letter case: keep one".into());
        }
    }
    Ok(case)
}

fn is_built(blob: &Blob) -> bool {
    [&b"\x7fELF"[..], b"!<arch>\n", b"BC\xc0\xde"]
        .iter()
        .any(|magic| blob.bytes().starts_with(magic))
}

fn default_variants(files: &Files, file: &CaseFile, matrix: &Matrix) -> Vec<String> {
    let shared = if mentions_specifier(files) {
        &matrix.default_variants
    } else {
        &vec![AS_WRITTEN.into()]
    };
    let own = file
        .variant
        .keys()
        .map(|name| &name.value)
        .filter(|name| !shared.contains(name));
    shared.iter().chain(own).cloned().collect()
}

fn units(
    document: &Document,
    file: &CaseFile,
    targets: &[Target],
    matrix: &Matrix,
) -> Result<Vec<CaseUnit>, Error> {
    let inputs = targets
        .iter()
        .flat_map(|target| target.inputs.iter().chain(&target.libraries));
    let unit = |path: &String| {
        let language = Language::of(path)?;
        Some((
            path.clone(),
            CaseUnit {
                path: path.clone(),
                language,
                flags: Flags::default(),
                toolchain: None,
            },
        ))
    };
    let mut units: BTreeMap<String, CaseUnit> = inputs.filter_map(unit).collect();
    for (path, table) in &file.unit {
        let Some(unit) = units.get_mut(path.trim_start_matches("./")) else {
            return Err(document.error(path, Problem::unknown("unit", path, units.keys())));
        };
        unit.flags = table.flags();
        if unit
            .flags
            .0
            .values()
            .any(|lists| !lists.link_flags.is_empty())
        {
            let hint = "put `link_flags` on a [[target]], or at the top of the file";
            return Err(document.error(
                path,
                Problem::new("a unit's flags never reach a link", hint),
            ));
        }
        if let Some(name) = &table.toolchain {
            names::toolchain(matrix, name).map_err(|problem| document.error(name, problem))?;
            unit.toolchain = Some(name.value.clone());
        }
    }
    Ok(units.into_values().collect())
}
