//! Files that look meant for a farm, and that it passes over.

use std::path::Path;

use strsim::damerau_levenshtein;

use super::{
    CASES_FOLDER, MATRIX_FILE,
    folder::{is_aside, names_in},
    shown,
};
use crate::model::FileKind;

/// A warning for each misspelt matrix on the way from `cwd` up to the one in use, if there is one.
pub fn of_matrix(cwd: &Path, found: Option<&Path>) -> Vec<String> {
    let mut warnings = Vec::new();
    for folder in cwd.ancestors() {
        // Other matrices are often kept beside the usual one, for `--matrix`.
        if found.is_some_and(|matrix| matrix.parent() == Some(folder)) {
            break;
        }
        for name in names_in(folder)
            .iter()
            .filter(|name| resembles_matrix(name))
        {
            let path = folder.join(name);
            let path = shown(&path).display();
            warnings.push(format!(
                "nothing reads {path}: did you mean `{MATRIX_FILE}`?"
            ));
        }
    }
    warnings
}

fn resembles_matrix(name: &str) -> bool {
    let name = name.trim().to_ascii_lowercase();
    // Some editors add this when they save.
    let name = name.strip_suffix(".txt").unwrap_or(&name);
    let Some((stem, extension)) = name.trim_start_matches('.').split_once('.') else {
        return false;
    };
    let is_near = damerau_levenshtein(stem, "matrix") <= 1 || stem == "linkfarm";
    is_near
        && (damerau_levenshtein(extension, "toml") <= 1
            || ["toml.toml", "yaml", "yml"].contains(&extension))
}

/// A warning for each source or settings file that lies in `cases` and in no case, and for a misspelt
/// folder where there is no `cases`.
pub fn beside_cases(cases: &Path) -> Vec<String> {
    let mut warnings = Vec::new();
    for name in names_in(cases) {
        let path = cases.join(&name);
        let looks_meant = FileKind::in_case(&name).is_some() || name.ends_with(".toml");
        if looks_meant && !is_aside(&name) && path.is_file() {
            let path = shown(&path).display();
            warnings.push(format!(
                "nothing reads {path}: a case is a folder in {CASES_FOLDER}/"
            ));
        }
    }
    if cases.exists() {
        return warnings;
    }
    for name in names_in(&cases.with_file_name("")) {
        let path = cases.with_file_name(&name);
        if ["case", CASES_FOLDER].contains(&&*name.to_ascii_lowercase()) && path.is_dir() {
            let path = shown(&path).display();
            warnings.push(format!(
                "nothing reads {path}: did you mean `{CASES_FOLDER}`?"
            ));
        }
    }
    warnings
}
