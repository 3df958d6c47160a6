//! Where a project lies, which files are its own, and what they are called in a report.

use std::{
    collections::BTreeSet,
    fs,
    path::{Component, Path, PathBuf},
};

use super::Unit;

const SYSTEM: [&str; 6] = ["/usr", "/opt", "/lib", "/lib64", "/nix", "/dev"];

#[derive(Clone, Debug)]
pub struct Layout {
    pub root: PathBuf,
    pub build: PathBuf,
    /// The folders that flags call system folders.
    system: BTreeSet<PathBuf>,
}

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

/// The source folder, as the build system recorded it.
fn recorded_root(build: &Path) -> Option<PathBuf> {
    let cmake = || {
        let cache = fs::read_to_string(build.join("CMakeCache.txt")).ok()?;
        cache
            .lines()
            .find_map(|line| line.strip_prefix("CMAKE_HOME_DIRECTORY:INTERNAL="))
            .map(PathBuf::from)
    };
    let meson = || {
        let info: serde_json::Value =
            super::read_json(&build.join("meson-info/meson-info.json")).ok()?;
        info["directories"]["source"].as_str().map(PathBuf::from)
    };
    cmake().or_else(meson)
}

fn common_folder<'a>(first: &'a Path, others: impl Iterator<Item = &'a Path>) -> &'a Path {
    others.fold(first, |common, path| {
        common
            .ancestors()
            .find(|up| path.starts_with(up))
            .unwrap_or(common)
    })
}

impl Layout {
    pub(super) fn new(build: &Path, root: Option<PathBuf>, units: &[Unit]) -> Self {
        let sources = units.iter().map(|unit| Path::new(&unit.source));
        let root = root
            .or_else(|| recorded_root(build))
            .unwrap_or_else(|| common_folder(build, sources).into());
        let flags = units.iter().flat_map(|unit| &unit.flags);
        let system = flags
            .filter(|flag| flag.names_system_folder())
            .filter_map(|flag| flag.path());
        Self {
            root,
            build: build.into(),
            system: system.map(PathBuf::from).collect(),
        }
    }

    /// Whether the project's people can change a file, as they cannot a system header.
    pub fn is_own(&self, path: &str) -> bool {
        let path = Path::new(path);
        let is_inside = |folder: &Path| path.starts_with(folder) && !Self::holds_the_system(folder);
        is_inside(&self.root)
            || is_inside(&self.build)
            || !(SYSTEM.iter().any(|folder| path.starts_with(folder))
                || path.ancestors().any(|folder| self.system.contains(folder)))
    }

    fn holds_the_system(folder: &Path) -> bool {
        SYSTEM
            .iter()
            .chain(&["/usr/local"])
            .any(|system| Path::new(system).starts_with(folder))
    }

    /// The path from the root for a file of the project's own. Any other stays absolute.
    pub fn name(&self, path: &str) -> String {
        let path = absolute(&self.root, path);
        if !self.is_own(&text(&path)) {
            return text(&path);
        }
        let common = common_folder(&self.root, [&*path].into_iter());
        let up = self.root.components().count() - common.components().count();
        "../".repeat(up) + &text(path.strip_prefix(common).unwrap_or(&path))
    }

    /// What a container has to see of this machine to compile these units. It brings its own `/usr`.
    pub fn mounts(&self, units: &[Unit], more: &[PathBuf]) -> Vec<PathBuf> {
        let named = units.iter().flat_map(|unit| {
            unit.flags
                .iter()
                .filter_map(|f| f.path())
                .chain([&*unit.source])
        });
        let named: BTreeSet<&Path> = named.map(Path::new).collect();
        let folders = named.into_iter().filter_map(|path| {
            if path.is_file() {
                path.parent()
            } else {
                Some(path)
            }
        });
        let is_needed = |folder: &&Path| !Self::holds_the_system(folder) && folder.is_dir();
        let outside = folders.filter(|folder| {
            folder.starts_with("/opt") || !SYSTEM.iter().any(|s| folder.starts_with(s))
        });
        let own = outside.chain([&*self.root, &*self.build]).filter(is_needed);
        // A link inside a mounted folder may lead out of it.
        let all: BTreeSet<PathBuf> = own
            .chain(more.iter().map(PathBuf::as_path))
            .flat_map(|folder| [Some(folder.into()), folder.canonicalize().ok()])
            .flatten()
            .collect();
        all.iter()
            .filter(|path| !path.ancestors().skip(1).any(|up| all.contains(up)))
            .cloned()
            .collect()
    }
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
