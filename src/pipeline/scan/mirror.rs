//! A tree of links to a project's files, in which some files are others.
//!
//! A folder of only the changed files on `-I` would be passed over: `#include "a.h"` looks beside the
//! including file first. So a unit is compiled in a mirror of every folder that it reads from.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File, Permissions},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, symlink},
    },
    path::{self, Component, Path, PathBuf},
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use regex::bytes::{Captures, Regex};

use crate::{
    engine::{self, ExecTarget},
    input::project::{MIRROR, Unit},
    model::{Blob, Fingerprint, short},
    pipeline::Toolchain,
    toolchain::Compile,
};

const NAMING_HEADERS: [&str; 7] = [
    "-I",
    "-iquote",
    "-isystem",
    "-idirafter",
    "-cxx-isystem",
    "-include",
    "-imacros",
];

/// A mirror that no scan has used for so long is removed.
const LIFE: Duration = Duration::from_secs(2 * 24 * 60 * 60);

/// CMake writes such lines for unity builds and precompiled headers.
static INCLUDES_FULL_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m-u)^([ \t]*#[ \t]*include[ \t]*["<])(/[^">\n]*)"#).expect("a valid pattern")
});

/// Where all mirrors are.
pub fn home() -> PathBuf {
    let home = engine::default_cache_dir().join("overlays");
    path::absolute(&home).unwrap_or(home)
}

pub struct Mirror {
    /// Stands for `/`.
    top: PathBuf,
    /// The paths that lead to the same place in it, as they were spelt.
    paths: BTreeSet<String>,
}

enum Node {
    Folder,
    /// A link to the real thing.
    Original,
    /// The project's own link, which leads to this path in the mirror.
    Link(PathBuf),
    File(Blob),
}

/// What a mirror will hold, by real path.
pub struct Plan<'a> {
    replaced: &'a BTreeMap<PathBuf, Blob>,
    nodes: BTreeMap<PathBuf, Node>,
    paths: BTreeSet<String>,
    /// The folders in which a compiler looks for headers.
    searched: BTreeSet<PathBuf>,
}

impl<'a> Plan<'a> {
    /// `replaced` goes by real paths.
    pub fn new(replaced: &'a BTreeMap<PathBuf, Blob>) -> Self {
        Self {
            replaced,
            nodes: BTreeMap::new(),
            paths: BTreeSet::new(),
            searched: BTreeSet::new(),
        }
    }

    /// Adds those of the unit's include folders that pass `is_own`.
    pub fn add_folders_of(&mut self, unit: &Unit, is_own: impl Fn(&str) -> bool) {
        let flags = unit
            .flags
            .iter()
            .filter(|flag| NAMING_HEADERS.contains(&flag.name()));
        for path in flags
            .filter_map(|flag| flag.path())
            .filter(|path| is_own(path))
        {
            self.add(path);
        }
    }

    pub fn add(&mut self, path: &str) {
        if self.paths.contains(path) {
            return;
        }
        let path_of_folder = Path::new(path)
            .parent()
            .filter(|_| !Path::new(path).is_dir());
        if self.follow(Path::new(path)).is_some()
            && let Some(folder) = self.follow(path_of_folder.unwrap_or(Path::new(path)))
        {
            self.paths.insert(path.into());
            self.searched.insert(folder);
        }
    }

    /// Adds each step of a path, and gives where it really leads.
    fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let mut real = PathBuf::from("/");
        for part in path.components() {
            if part == Component::ParentDir {
                real.pop();
            }
            let Component::Normal(name) = part else {
                continue;
            };
            real.push(name);
            if !self.nodes.contains_key(&real) {
                self.nodes.insert(real.clone(), self.node(&real)?);
            }
            if let Node::Link(target) = &self.nodes[&real] {
                real = self.follow(&target.clone())?;
            }
        }
        Some(real)
    }

    fn node(&self, real: &Path) -> Option<Node> {
        let kind = real.symlink_metadata().ok()?.file_type();
        if kind.is_symlink() {
            return Some(Node::Link(real.canonicalize().ok()?));
        }
        if kind.is_dir() {
            return Some(Node::Folder);
        }
        if let Some(text) = self.replaced.get(real) {
            return Some(Node::File(text.clone()));
        }
        let text = if kind.is_file() {
            fs::read(real).ok()?
        } else {
            Vec::new()
        };
        if INCLUDES_FULL_PATH.is_match(&text) {
            return Some(Node::File(Blob::new(text)));
        }
        Some(Node::Original)
    }

    /// An edit may include another file, and `__has_include` may ask for one that is never read.
    fn add_neighbours(&mut self) {
        let is_searched = |folder: &Path| folder.ancestors().any(|up| self.searched.contains(up));
        let folders = self
            .nodes
            .iter()
            .filter(|(path, node)| matches!(node, Node::Folder) && is_searched(path));
        let entries = folders
            .filter_map(|(path, _)| fs::read_dir(path).ok())
            .flatten()
            .flatten();
        for path in entries.map(|entry| entry.path()).collect::<Vec<_>>() {
            self.nodes.entry(path).or_insert(Node::Original);
        }
    }

    fn name(&self) -> String {
        let mut digest = Fingerprint::default();
        for (path, node) in &self.nodes {
            digest.add(path.as_os_str().as_bytes());
            match node {
                Node::Folder => digest.add("folder"),
                Node::Original => digest.add("original"),
                Node::Link(target) => digest.add(target.as_os_str().as_bytes()),
                Node::File(text) => digest.add(text.digest().as_bytes()),
            };
        }
        short(digest.add_all(&self.paths).finish())
    }

    /// An equal plan gets the same mirror, so that what was compiled in it is found in the cache.
    pub fn write(mut self) -> io::Result<Mirror> {
        self.add_neighbours();
        let folder = home().join(self.name());
        let mirror = Mirror {
            top: folder.join(MIRROR),
            paths: std::mem::take(&mut self.paths),
        };
        if !folder.is_dir() {
            fs::create_dir_all(home())?;
            remove_old_mirrors();
            let draft = tempfile::tempdir_in(home())?;
            self.write_nodes(&draft.path().join(MIRROR), &mirror)?;
            make_public(draft.path(), 0o755)?;
            // Another scan may have written the same meanwhile.
            if let Err(error) = fs::rename(draft.path(), &folder)
                && !folder.is_dir()
            {
                return Err(error);
            }
        }
        File::open(&folder)?.set_modified(SystemTime::now()).ok();
        Ok(mirror)
    }

    fn write_nodes(&self, top: &Path, mirror: &Mirror) -> io::Result<()> {
        fs::create_dir(top)?;
        make_public(top, 0o755)?;
        for (real, node) in &self.nodes {
            let path = below(top, real);
            match node {
                Node::Folder => fs::create_dir(&path).and_then(|()| make_public(&path, 0o755))?,
                Node::Original => symlink(real, path)?,
                Node::Link(target) => symlink(below(&mirror.top, target), path)?,
                Node::File(text) => {
                    fs::write(&path, mirror.with_own_includes(text.bytes()))?;
                    make_public(&path, 0o644)?;
                }
            }
        }
        Ok(())
    }
}

fn below(top: &Path, real: &Path) -> PathBuf {
    top.join(real.strip_prefix("/").unwrap_or(real))
}

/// A container's compiler runs as another user.
fn make_public(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

fn remove_old_mirrors() {
    for entry in fs::read_dir(home()).into_iter().flatten().flatten() {
        let used = entry.metadata().and_then(|folder| folder.modified());
        if used.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LIFE)) {
            // It follows no link.
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}

impl Mirror {
    fn path_of(&self, path: &str) -> String {
        if self.paths.contains(path) {
            return format!("{}{path}", self.top.display());
        }
        path.into()
    }

    /// A compiler's message, with the project's own paths.
    pub fn without_its_paths(&self, text: &str) -> String {
        text.replace(&*self.top.to_string_lossy(), "")
    }

    fn with_own_includes(&self, text: &[u8]) -> Vec<u8> {
        let moved = INCLUDES_FULL_PATH.replace_all(text, |found: &Captures| {
            match str::from_utf8(&found[2]) {
                Ok(path) => [&found[1], self.path_of(path).as_bytes()].concat(),
                Err(_) => found[0].to_vec(),
            }
        });
        moved.into_owned()
    }

    /// Has a compile read from here, and gives the toolchain that can see it.
    pub fn take_over(&self, toolchain: &Toolchain, compile: &mut Compile) -> Toolchain {
        compile.source = self.path_of(&compile.source);
        for at in 1..compile.flags.len() {
            if NAMING_HEADERS.contains(&&*compile.flags[at - 1]) {
                compile.flags[at] = self.path_of(&compile.flags[at]);
            }
        }
        // With another `__FILE__`, an inline function would differ from its copies in the other units.
        let top = self.top.display();
        let mut maps = vec![format!("-fmacro-prefix-map={top}=")];
        for flag in &compile.flags {
            let options = ["-ffile-prefix-map=/", "-fmacro-prefix-map=/"];
            let own = options.iter().find_map(|option| flag.strip_prefix(option));
            maps.extend(own.map(|map| format!("-fmacro-prefix-map={top}/{map}")));
        }
        compile.flags.extend(maps);
        // gcc would follow the link of a header under `-isystem`, and go on beside the original.
        let keeping_paths = compile.front_end().flags_for_fewer_lookups();
        compile
            .flags
            .extend(keeping_paths.iter().map(|flag| flag.to_string()));

        let mut toolchain = toolchain.clone();
        if let ExecTarget::Image { mounts, .. } = &mut toolchain.site {
            mounts.push(home());
        }
        toolchain
    }
}
