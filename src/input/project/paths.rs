//! Paths as a build writes them.

use std::path::{Component, Path, PathBuf};

use crate::model::Pattern;

/// `path` as seen from `folder`, with no `.` or `..` left.
pub fn absolute(folder: &Path, path: &str) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in folder.join(path).components() {
        if part != Component::ParentDir {
            whole.push(part);
            continue;
        }
        // The way up from a link leads to the parent of what it points to.
        if whole.is_symlink() {
            whole = whole.canonicalize().unwrap_or(whole);
        }
        whole.pop();
    }
    whole
}

pub fn text(path: &Path) -> String {
    path.to_string_lossy().into()
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether a pattern names the file, or a folder that holds it.
pub fn is_below(pattern: &Pattern, file: &str) -> bool {
    let written = Path::new(pattern.as_str());
    let mut ancestors = Path::new(file).ancestors();
    ancestors.any(|path| path == written || pattern.matches(&path.to_string_lossy()))
}
