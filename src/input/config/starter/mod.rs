//! What `init` and `new` write.

use std::path::Path;

use super::{CASE_FILE, Error, builtin, case_files, load_case};
use crate::model::{Blob, Case, Files, Matrix};

pub const MATRIX: &str = include_str!("matrix.toml");

const CASE: [(&str, &str); 4] = [
    (CASE_FILE, include_str!("case/case.toml")),
    ("helper.cpp", include_str!("case/helper.cpp")),
    ("helper.h", include_str!("case/helper.h")),
    ("main.cpp", include_str!("case/main.cpp")),
];

const INVITATION: &str = "\
# Every key is optional, and `linkfarm schema case` describes them all.
# title = \"What this case shows\"
# about = \"Two or three sentences on the mechanism.\"
# variants = [\"plain\", \"inline\"]
# profiles = [\"O0\", \"O2\", \"O2+lto\"]
";

/// The folder of each shipped case, by name.
pub fn shipped_cases() -> impl Iterator<Item = (String, Files)> {
    builtin::case_names()
        .into_iter()
        .filter_map(|name| builtin::case(&name).map(|files| (name, files)))
}

/// A small program that builds and runs in every default cell.
pub fn case(name: &str, matrix: &Matrix) -> Result<Case, Error> {
    let files = CASE
        .into_iter()
        .map(|(path, text)| (path.into(), Blob::new(text)))
        .collect();
    load_case(name, files, Path::new(name), matrix)
}

/// The folder of a new case, whose `case.toml` opens with the keys that are most often wanted.
pub fn folder(case: &Case) -> Files {
    let mut files = case_files(case);
    let toml = files.entry(CASE_FILE.into()).or_default();
    *toml = Blob::new([INVITATION.as_bytes(), toml.bytes()].concat());
    files
}
