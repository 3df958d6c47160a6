//! Where a project lies, which files are its own, and what they are called in a report.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{
    Flag, Unit, cmake,
    paths::{absolute, text},
    reading::read_json,
};

const SYSTEM: [&str; 6] = ["/usr", "/opt", "/lib", "/lib64", "/nix", "/dev"];

/// Stands for the build folder in the names of its files, where its place must not show.
const IN_BUILD: &str = "$BUILD/";

/// The folder that stands for `/` in a mirror of the project, which is where an overlay is compiled.
pub const MIRROR: &str = ".linkfarm-mirror";

/// The project's own path for one in a mirror. Any other stays as it is.
pub fn outside_mirror(path: &str) -> &str {
    let rest = path.split_once(MIRROR).map(|(_, rest)| rest);
    rest.filter(|rest| rest.starts_with('/')).unwrap_or(path)
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub root: PathBuf,
    pub build: PathBuf,
    /// Whether the files in the build folder go by `$BUILD/NAME`.
    pub(super) hides_build: bool,
    /// The folders that flags call system folders.
    system: BTreeSet<PathBuf>,
    /// Where the compiler ran that gives the paths.
    working_folder: Option<PathBuf>,
    /// The headers of a compiler or a package manager, which may be installed inside the project.
    installed: BTreeSet<PathBuf>,
    /// Where the sources lie, if the root is too wide to tell them from the system.
    sources: BTreeSet<PathBuf>,
}

impl Layout {
    pub(super) fn new(build: &Path, root: Option<PathBuf>, units: &[Unit]) -> Self {
        let root = root
            .or_else(|| root_recorded_by_cmake(build))
            .or_else(|| root_recorded_by_meson(build))
            .unwrap_or_else(|| folder_of_everything(build, units).into());
        let (mut system, mut named) = (BTreeSet::new(), BTreeSet::new());
        for flag in units.iter().flat_map(|unit| &unit.flags) {
            named.extend(flag.path().map(Path::new));
            if flag.names_system_folder() {
                system.extend(flag.path().map(PathBuf::from));
            }
        }
        let mut sources = BTreeSet::new();
        if holds_the_system(&root) {
            sources.extend(units.iter().filter_map(|unit| tree_of(&unit.source)));
        }
        Self {
            root,
            build: build.into(),
            hides_build: false,
            system,
            installed: named.into_iter().filter_map(headers_of_packages).collect(),
            sources,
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

    /// With the folders that a compiler searches unasked.
    pub fn with_installed(mut self, folders: &[String]) -> Self {
        let folders = folders.iter();
        self.installed
            .extend(folders.map(|folder| absolute(&self.root, folder)));
        self
    }

    /// Whether the project's people can change a file, as they cannot a system header.
    pub fn is_own(&self, path: &str) -> bool {
        let path = Path::new(outside_mirror(path));
        for folder in path.ancestors() {
            if (folder == self.root || folder == self.build) && !holds_the_system(folder) {
                return true;
            }
            if self.installed.contains(folder) {
                return false;
            }
        }
        let mut named = path.ancestors();
        if let Some(folder) =
            named.find(|it| self.system.contains(*it) || self.sources.contains(*it))
        {
            return self.sources.contains(folder);
        }
        !lies_in_the_system(path)
    }

    /// The path from the root for a file of the project's own. Any other stays absolute.
    pub fn name(&self, path: &str) -> String {
        let path = outside_mirror(path);
        let holding = self.working_folder.as_ref();
        let holding = holding.filter(|folder| !path.starts_with('/') && folder.join(path).exists());
        let path = absolute(holding.unwrap_or(&self.root), path);
        if !self.is_own(&text(&path)) {
            return text(&path);
        }
        if self.hides_build
            && let Ok(inside) = path.strip_prefix(&self.build)
        {
            return format!("{IN_BUILD}{}", text(inside));
        }
        let common = common_folder(&self.root, &path);
        let steps_up = self.root.components().count() - common.components().count();
        "../".repeat(steps_up) + &text(path.strip_prefix(common).unwrap_or(&path))
    }

    /// As [`Self::name`], but a file of the project has one name whichever link leads to it.
    pub fn real_name(&self, path: &str) -> String {
        let (real, root) = (Path::new(path).canonicalize(), self.root.canonicalize());
        if let (Ok(real), Ok(root)) = (real, root)
            && let Ok(inside) = real.strip_prefix(root)
            && self.is_own(path)
        {
            return text(inside);
        }
        self.name(path)
    }

    /// The file that [`Self::name`] gave this name.
    pub fn path(&self, mut name: &str) -> PathBuf {
        if self.hides_build
            && let Some(inside) = name.strip_prefix(IN_BUILD)
        {
            return self.build.join(inside);
        }
        let mut folder = self.root.clone();
        while let Some(rest) = name.strip_prefix("../") {
            folder.pop();
            name = rest;
        }
        folder.join(name)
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

pub fn lies_in_the_system(path: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder))
}

fn holds_the_system(folder: &Path) -> bool {
    let mut system = SYSTEM.iter().chain(&["/usr/local"]);
    system.any(|system| Path::new(system).starts_with(folder))
}

/// The widest folder around a source that holds nothing else of the system, such as `/opt/app`.
fn tree_of(source: &str) -> Option<PathBuf> {
    let folders = Path::new(source).ancestors();
    let widest = folders.take_while(|it| !holds_the_system(it)).last()?;
    lies_in_the_system(widest).then(|| widest.into())
}

/// The `include` folder around a path, if conda, Spack, Conan or vcpkg keeps its records beside that.
fn headers_of_packages(path: &Path) -> Option<PathBuf> {
    const RECORDS: [&str; 4] = ["conda-meta", ".spack", "conanmanifest.txt", "../vcpkg/info"];
    let include = path
        .ancestors()
        .find(|folder| folder.ends_with("include"))?;
    let prefix = include.parent()?;
    let is_managed = RECORDS.iter().any(|record| prefix.join(record).exists());
    is_managed.then(|| include.into())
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
            installed: BTreeSet::new(),
            sources: BTreeSet::new(),
            system,
            working_folder: None,
            hides_build: false,
        };
        let layout = layout.with_installed(&["/usr/src/p/gcc/lib/../include".into()]);
        for (path, name) in [
            ("/usr/src/p/gcc/include/map", "/usr/src/p/gcc/include/map"),
            ("/usr/src/p/a/../b.c", "b.c"),
            ("/usr/src/p/vendor/v.h", "vendor/v.h"),
            ("/usr/src/b/gen.h", "../b/gen.h"),
            ("/usr/include/stdio.h", "/usr/include/stdio.h"),
            ("/home/u/sdk/s.h", "/home/u/sdk/s.h"),
        ] {
            assert_eq!(layout.name(path), name);
        }
        let hiding = Layout {
            hides_build: true,
            ..layout.clone()
        };
        assert_eq!(hiding.name("/usr/src/b/gen.h"), "$BUILD/gen.h");
        assert_eq!(hiding.path("$BUILD/gen.h"), Path::new("/usr/src/b/gen.h"));
        let wide = Layout {
            root: "/".into(),
            sources: BTreeSet::from_iter(tree_of("/opt/app/src/a.c")),
            ..layout
        };
        assert!(wide.is_own("/opt/app/include/a.h"));
        assert!(!wide.is_own("/usr/include/stdio.h") && !wide.is_own("/opt/rocm/include/a.h"));
    }
}
