//! Where a project lies, which files are its own, and what they are called in a report.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{
    Flag, Unit, cmake,
    error::read_json,
    paths::{absolute, text},
};

const SYSTEM: [&str; 6] = ["/usr", "/opt", "/lib", "/lib64", "/nix", "/dev"];

#[derive(Clone, Debug)]
pub struct Layout {
    pub root: PathBuf,
    pub build: PathBuf,
    /// The folders that flags call system folders.
    system: BTreeSet<PathBuf>,
    /// Where the compiler ran that gives the paths.
    working_folder: Option<PathBuf>,
}

impl Layout {
    pub(super) fn new(build: &Path, root: Option<PathBuf>, units: &[Unit]) -> Self {
        let root = root
            .or_else(|| root_recorded_by_cmake(build))
            .or_else(|| root_recorded_by_meson(build))
            .unwrap_or_else(|| folder_of_everything(build, units).into());
        let mut system = BTreeSet::new();
        for flag in units.iter().flat_map(|unit| &unit.flags) {
            if flag.names_system_folder() {
                system.extend(flag.path().map(PathBuf::from));
            }
        }
        Self {
            root,
            build: build.into(),
            system,
            working_folder: None,
        }
    }

    /// For the paths that a unit's compiler gives, which may start at the folder that it ran in.
    pub fn for_unit(&self, unit: &Unit) -> Self {
        Self {
            working_folder: unit.tool.launch.folder.as_ref().map(PathBuf::from),
            ..self.clone()
        }
    }

    /// Whether the project's people can change a file, as they cannot a system header.
    pub fn is_own(&self, path: &str) -> bool {
        let path = Path::new(path);
        for folder in [&self.root, &self.build] {
            if path.starts_with(folder) && !holds_the_system(folder) {
                return true;
            }
        }
        if lies_in_the_system(path) {
            return false;
        }
        !path.ancestors().any(|folder| self.system.contains(folder))
    }

    /// The path from the root for a file of the project's own. Any other stays absolute.
    pub fn name(&self, path: &str) -> String {
        let holding = self.working_folder.as_ref();
        let holding = holding.filter(|folder| !path.starts_with('/') && folder.join(path).exists());
        let path = absolute(holding.unwrap_or(&self.root), path);
        if !self.is_own(&text(&path)) {
            return text(&path);
        }
        let common = common_folder(&self.root, &path);
        let steps_up = self.root.components().count() - common.components().count();
        "../".repeat(steps_up) + &text(path.strip_prefix(common).unwrap_or(&path))
    }

    /// What a container has to see of this machine to compile these units. It brings its own `/usr`.
    pub fn mounts(&self, units: &[Unit], more: &[PathBuf]) -> Vec<PathBuf> {
        let mut folders = named_folders(units);
        folders.retain(|folder| folder.starts_with("/opt") || !lies_in_the_system(folder));
        folders.extend([&*self.root, &*self.build]);
        folders.retain(|folder| !holds_the_system(folder) && folder.is_dir());
        folders.extend(more.iter().map(PathBuf::as_path));

        let mut all = BTreeSet::new();
        for folder in folders {
            all.insert(folder.to_owned());
            // A link inside a mounted folder may lead out of it.
            all.extend(folder.canonicalize().ok());
        }
        let is_outermost = |path: &&PathBuf| !path.ancestors().skip(1).any(|up| all.contains(up));
        all.iter().filter(is_outermost).cloned().collect()
    }
}

fn lies_in_the_system(path: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder))
}

fn holds_the_system(folder: &Path) -> bool {
    let mut system = SYSTEM.iter().chain(&["/usr/local"]);
    system.any(|system| Path::new(system).starts_with(folder))
}

/// The folders of the sources, and of whatever the flags name.
fn named_folders(units: &[Unit]) -> BTreeSet<&Path> {
    let mut paths = BTreeSet::new();
    for unit in units {
        paths.insert(Path::new(&unit.source));
        paths.extend(unit.flags.iter().filter_map(Flag::path).map(Path::new));
    }
    let mut folders = BTreeSet::new();
    for path in paths {
        if path.is_file() {
            folders.extend(path.parent());
        } else {
            folders.insert(path);
        }
    }
    folders
}

fn root_recorded_by_cmake(build: &Path) -> Option<PathBuf> {
    cmake::cached_value(build, "CMAKE_HOME_DIRECTORY").map(PathBuf::from)
}

fn root_recorded_by_meson(build: &Path) -> Option<PathBuf> {
    let info: serde_json::Value = read_json(&build.join("meson-info/meson-info.json")).ok()?;
    info["directories"]["source"].as_str().map(PathBuf::from)
}

fn folder_of_everything<'a>(build: &'a Path, units: &[Unit]) -> &'a Path {
    let mut folder = build;
    for unit in units {
        folder = common_folder(folder, Path::new(&unit.source));
    }
    folder
}

fn common_folder<'a>(folder: &'a Path, path: &Path) -> &'a Path {
    let mut ancestors = folder.ancestors();
    ancestors.find(|up| path.starts_with(up)).unwrap_or(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn own_files_are_named_from_the_root() {
        let system = BTreeSet::from(["/home/u/sdk".into(), "/usr/src/p/vendor".into()]);
        let layout = Layout {
            root: "/usr/src/p".into(),
            build: "/usr/src/b".into(),
            system,
            working_folder: None,
        };
        for (path, name) in [
            ("/usr/src/p/a/../b.c", "b.c"),
            ("/usr/src/p/vendor/v.h", "vendor/v.h"),
            ("/usr/src/b/gen.h", "../b/gen.h"),
            ("/usr/include/stdio.h", "/usr/include/stdio.h"),
            ("/home/u/sdk/s.h", "/home/u/sdk/s.h"),
        ] {
            assert_eq!(layout.name(path), name);
        }
        assert!(
            !Layout {
                root: "/".into(),
                ..layout
            }
            .is_own("/usr/include/stdio.h")
        );
    }
}
