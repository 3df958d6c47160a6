//! Finds a program on this machine as a shell does.

use std::{
    env,
    ffi::OsStr,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

pub fn is_program(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The first program of this name on linkfarm's own `PATH`.
pub fn on_path(name: &str) -> Option<PathBuf> {
    all_on_path(name, &env::var_os("PATH")?, Path::new("")).next()
}

/// Every program of this name along `search`, in order. Its relative folders start at `folder`.
pub fn all_on_path(name: &str, search: &OsStr, folder: &Path) -> impl Iterator<Item = PathBuf> {
    env::split_paths(search)
        .map(move |place| folder.join(place).join(name))
        .filter(|path| is_program(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namesake_that_cannot_run_is_passed_over() {
        let scratch = tempfile::tempdir().unwrap();
        for (folder, mode) in [("data", 0o644), ("bin", 0o755)] {
            let path = scratch.path().join(folder).join("cc");
            fs::create_dir(path.parent().unwrap()).unwrap();
            fs::write(&path, "").unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        }
        let found = all_on_path("cc", OsStr::new("data:bin"), scratch.path());
        assert_eq!(Vec::from_iter(found), [scratch.path().join("bin/cc")]);
    }
}
