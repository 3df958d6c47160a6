//! The names that libraries from outside the project supply.

use std::{
    collections::{HashMap, HashSet},
    env, fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use object::{Object, ObjectSymbol, ReadCache, read::archive::ArchiveFile};

use super::{
    SourceFile, Target,
    paths::{absolute, text},
};
use crate::toolchain::linker::{self, Argument, DriverWords, Setting, Switch};

pub type Seen = SourceFile;

/// What a driver links unasked, with the maths library, whose headers hold inline bodies.
const IMPLICIT: [&str; 4] = [
    ":libc.so.6",
    ":libm.so.6",
    ":libstdc++.so.6",
    ":libgcc_s.so.1",
];
const LARGEST_SCRIPT: u64 = 64 << 10;

static SYSTEM_FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let inside = |folder: &Path| {
        let mut all: Vec<_> = fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        all.sort();
        all
    };
    let for_linux = |folder: &str| {
        inside(Path::new(folder))
            .into_iter()
            .filter(|path| path.to_string_lossy().contains("-linux"))
    };
    let mut folders: Vec<_> = env::var_os("LIBRARY_PATH")
        .iter()
        .flat_map(env::split_paths)
        .collect();
    folders.extend(
        for_linux("/usr/lib").filter(|path| path.to_string_lossy().contains(env::consts::ARCH)),
    );
    folders
        .extend(["/usr/local/lib", "/usr/lib64", "/lib64", "/usr/lib", "/lib"].map(PathBuf::from));
    folders.extend(for_linux("/usr/lib/gcc").flat_map(|machine| inside(&machine)));
    folders
});

/// Where `-lNAME` may lead, in order.
fn candidates(name: &str, folders: &[PathBuf]) -> Vec<PathBuf> {
    let files = match name.strip_prefix(':') {
        Some(file) => vec![file.into()],
        None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
    };
    folders
        .iter()
        .chain(&*SYSTEM_FOLDERS)
        .flat_map(|folder| files.iter().map(|file| folder.join(file)))
        .collect()
}

#[derive(Default)]
pub struct Libraries {
    names: HashSet<String>,
    /// Whether each file could be read.
    files: HashMap<PathBuf, bool>,
    has_libc: bool,
    /// By the target's name.
    lines: HashMap<String, Line>,
}

#[derive(Default)]
struct Line {
    /// False if something goes into it that is neither a unit nor a library that was read.
    is_known: bool,
    allows_duplicates: bool,
    whole_archives: HashSet<String>,
}

impl Libraries {
    pub fn read(targets: &[Target]) -> Self {
        let mut libraries = Self::default();
        let read = IMPLICIT.map(|name| libraries.add_named(name));
        libraries.has_libc = read[0];
        let own: HashSet<&String> = targets.iter().flat_map(|target| &target.file).collect();
        for target in targets {
            let line = libraries.read_line(target, &own);
            libraries.lines.insert(target.name.clone(), line);
        }
        libraries
    }

    fn read_line(&mut self, target: &Target, own: &HashSet<&String>) -> Line {
        let starts = &target.command.folders;
        let meanings = |path: &str| starts.iter().map(|start| absolute(start, path)).collect();
        let words = DriverWords::sort(&target.command.words);
        let mut folders: Vec<PathBuf> = words
            .folders
            .iter()
            .flat_map(|path| -> Vec<_> { meanings(path) })
            .collect();
        let mut line = Line {
            is_known: target.foreign_sources.is_empty(),
            ..Line::default()
        };
        let mut is_whole = false;
        for argument in linker::parse(&words.for_linker) {
            let places = match argument {
                Argument::File(path) if path.ends_with(".o") && path.contains("CMakeFiles/") => {
                    continue;
                }
                Argument::File(path) => meanings(&path),
                Argument::Library(name) => candidates(&name, &folders),
                other => {
                    match other {
                        Argument::Folder(path) => folders.extend(meanings(&path)),
                        Argument::Switch(Switch::WholeArchive(is_on)) => is_whole = is_on,
                        Argument::Setting(Setting::AllowDuplicates(allows)) => {
                            line.allows_duplicates = allows;
                        }
                        Argument::Setting(Setting::Wrap(_) | Setting::Defsym(_))
                        | Argument::Opaque(_) => line.is_known = false,
                        _ => {}
                    }
                    continue;
                }
            };
            let mut paths = places.iter().map(|path| text(path));
            match paths.find(|path| own.contains(path)) {
                Some(path) if is_whole => drop(line.whole_archives.insert(path)),
                Some(_) => {}
                None => {
                    let found = places.iter().find(|path| path.is_file());
                    line.is_known &= found.is_some_and(|path| self.add(path));
                }
            }
        }
        line
    }

    pub fn takes_whole(&self, target: &Target, library: &Target) -> bool {
        let whole = &self.lines[&target.name].whole_archives;
        library
            .file
            .as_ref()
            .is_some_and(|file| whole.contains(file))
    }

    pub fn allows_duplicates(&self, target: &Target) -> bool {
        self.lines[&target.name].allows_duplicates
    }

    pub fn supply(&self, raw: &str) -> bool {
        self.names.contains(raw)
    }

    /// Whether all that a target links from outside was read.
    pub fn cover(&self, target: &Target) -> bool {
        self.has_libc && self.lines[&target.name].is_known
    }

    fn add_named(&mut self, name: &str) -> bool {
        candidates(name, &[])
            .iter()
            .find(|path| path.is_file())
            .is_some_and(|path| self.add(path))
    }

    fn add(&mut self, path: &Path) -> bool {
        if let Some(was_read) = self.files.get(path) {
            return *was_read;
        }
        // A linker script may name itself.
        self.files.insert(path.into(), false);
        let was_read = self.add_binary(path).is_some() || self.add_script(path);
        self.files.insert(path.into(), was_read);
        was_read
    }

    fn add_binary(&mut self, path: &Path) -> Option<()> {
        let data = ReadCache::new(fs::File::open(path).ok()?);
        if let Ok(archive) = ArchiveFile::parse(&data) {
            let Some(index) = archive.symbols().ok()? else {
                return archive.members().next().is_none().then_some(());
            };
            self.names.extend(
                index
                    .flatten()
                    .map(|symbol| String::from_utf8_lossy(symbol.name()).into_owned()),
            );
            return Some(());
        }
        let file = object::File::parse(&data).ok()?;
        let symbols = if file.kind() == object::ObjectKind::Relocatable {
            file.symbols()
        } else {
            file.dynamic_symbols()
        };
        let defined = symbols.filter(|symbol| symbol.is_global() && !symbol.is_undefined());
        self.names
            .extend(defined.filter_map(|symbol| symbol.name().ok().map(String::from)));
        Some(())
    }

    /// `GROUP ( /lib/libm.so.6 AS_NEEDED ( libmvec.so.1 ) -lfoo )`
    fn add_script(&mut self, path: &Path) -> bool {
        let is_small = path
            .metadata()
            .is_ok_and(|file| file.len() <= LARGEST_SCRIPT);
        let script = is_small
            .then(|| fs::read_to_string(path).ok())
            .flatten()
            .unwrap_or_default();
        let Some((_, list)) = script
            .split_once("GROUP")
            .or_else(|| script.split_once("INPUT"))
        else {
            return false;
        };
        let mut words = list
            .split(['(', ')', ',', ' ', '\n'])
            .filter(|word| word.contains('.') || word.starts_with("-l"));
        words.all(|word| match word.strip_prefix("-l") {
            Some(name) => self.add_named(name),
            None if word.starts_with('/') => self.add(Path::new(word)),
            None => self.add_named(&format!(":{word}")),
        })
    }
}
