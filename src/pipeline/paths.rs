//! The one name by which a file or a folder is known, however it was reached.

use std::path::{Path, PathBuf};

use crate::model::{Fingerprint, short};

/// With every link followed. A path that leads nowhere stays as it is.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// The file's own name in its real folder. `None` if it is no file.
pub fn in_real_folder(path: &Path) -> Option<String> {
    if !path.is_file() {
        return None;
    }
    let folder = path.parent()?.canonicalize().ok()?;
    Some(folder.join(path.file_name()?).to_string_lossy().into())
}

/// The path without `.`, doubled slashes, and each `..` that follows a folder's name.
pub fn normalised(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    let root = if path.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

/// A short word that stands for a folder of the user's among the names in the cache.
pub fn tag(folder: &Path) -> String {
    let bytes = folder.as_os_str().as_encoded_bytes();
    short(Fingerprint::default().add(bytes).finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_path_gives_one_name() {
        for spelt in [
            "inc/a.h",
            "./inc/a.h",
            ".//inc/a.h",
            "inc//a.h",
            "src//../inc/a.h",
        ] {
            assert_eq!(normalised(spelt), "inc/a.h", "{spelt}");
        }
        assert_eq!(normalised("/usr/./lib/../include"), "/usr/include");
        assert_eq!(normalised("../../a.h"), "../../a.h");
    }
}
