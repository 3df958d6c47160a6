//! A real project's build, as units to compile and targets that link them. Nothing here writes a file.

mod arguments;
mod cmake;
mod database;
pub mod depfile;
pub mod gate;
mod libraries;
mod links;
mod paths;
mod select;
mod tree;
mod units;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

pub use self::{
    arguments::Flag,
    libraries::Libraries,
    links::LinkCommand,
    paths::Layout,
    select::{Filter, Selection},
    tree::{Seen, Tree},
};
use crate::{model::Language, toolchain::flags};

const DATABASE: &str = "compile_commands.json";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {source}", path.display())]
    Read {
        path: PathBuf,
        source: std::io::Error,
    },
    #[error(
        "there is no {DATABASE} in {}. CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, Meson \
         always does, and `bear -- make` records one from any other build",
        .0.display()
    )]
    NoDatabase(PathBuf),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    #[error("{}:{line}: {cause}", path.display())]
    Line {
        path: PathBuf,
        line: usize,
        cause: String,
    },
    #[error("{0}")]
    Selection(String),
}

pub struct Build {
    pub layout: Layout,
    pub units: Vec<Unit>,
    /// Empty where the build does not tell what it links.
    pub targets: Vec<Target>,
    /// The entries in other languages.
    pub skipped: Vec<String>,
    /// What the user should know about how the build was read.
    pub notes: Vec<String>,
}

/// One compile, made independent of the folder that it runs in.
#[derive(Clone, Debug)]
pub struct Unit {
    /// The source's path from the root, and its target where it is built more than once.
    pub name: String,
    pub source: String,
    pub object: String,
    pub program: String,
    pub language: Language,
    pub flags: Vec<Flag>,
    pub gpu: Option<String>,
    /// The flags that were left out, each with the reason.
    pub dropped: Vec<(String, &'static str)>,
    /// The target that the object's folder is named after.
    pub owner: Option<String>,
    /// Why the command cannot be replayed.
    pub fault: Option<String>,
}

impl Unit {
    pub fn asks_for_lto(&self) -> bool {
        let names = self.flags.iter().map(|flag| flag.name().to_owned());
        flags::lto(&names.filter(|name| flags::is_lto(name)).collect::<Vec<_>>())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Executable,
    Shared,
    /// A plug-in, which may lean on any program that loads it.
    Module,
    /// An archive or a set of objects. Nothing links it by itself.
    Loose,
}

/// Units and other targets go by their place in the build.
#[derive(Clone, Debug)]
pub struct Target {
    pub name: String,
    pub kind: Kind,
    pub units: Vec<usize>,
    /// In link order, each with whether all its members are taken.
    pub libraries: Vec<(usize, bool)>,
    /// What has to be built first, which is all that an archive tells of its libraries.
    pub dependencies: Vec<usize>,
    /// The file that it makes. A set of objects has none.
    pub file: Option<String>,
    pub command: LinkCommand,
    /// Its sources and objects that are no units, such as those in assembly.
    pub foreign_sources: Vec<String>,
    /// The files of libraries from outside the project.
    pub external: Vec<PathBuf>,
    /// False if something goes into it that is neither a unit nor a library that was found.
    pub is_known: bool,
    pub allows_duplicates: bool,
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(|source| Error::Read {
        path: path.into(),
        source,
    })
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let bytes = read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        let message = error.to_string();
        let cause = message
            .rsplit_once(" at line ")
            .map_or(&*message, |(cause, _)| cause);
        Error::Line {
            path: path.into(),
            line: error.line().max(1),
            cause: cause.into(),
        }
    })
}

impl Build {
    /// `path` is a build folder or its database. `root` is where the names of files start.
    pub fn load(path: &Path, root: Option<&Path>) -> Result<Self, Error> {
        let real = |path: &Path| {
            path.canonicalize().map_err(|source| Error::Read {
                path: path.into(),
                source,
            })
        };
        // A database is often linked into the source folder, and the rest of the build lies by the original.
        let database = match real(path)? {
            folder if folder.is_dir() => {
                real(&folder.join(DATABASE)).map_err(|_| Error::NoDatabase(folder))?
            }
            file => file,
        };
        let folder = database.parent().unwrap_or(Path::new("/"));
        let (mut units, skipped) = units::of(database::read(&database)?);
        if units.is_empty() {
            return Err(Error::File {
                path: database,
                cause: "it compiles no C, C++ or HIP file".into(),
            });
        }
        let layout = Layout::new(folder, root.map(real).transpose()?, &units);
        let (targets, note) = match cmake::targets(folder, &units) {
            Ok(Some(targets)) => (targets, None),
            Ok(None) => (Vec::new(), Some(cmake::advice(folder))),
            Err(error) => (
                Vec::new(),
                Some(format!(
                    "CMake's account of the targets is of no use: {error}."
                )),
            ),
        };
        let pooled =
            "All units are pooled, and only what is wrong however they are linked is reported.";
        if targets.is_empty() {
            units::drop_repeats(&mut units);
        }
        units::name(&mut units, &layout);
        let skipped = skipped.iter().map(|source| layout.name(source)).collect();
        let notes = note
            .map(|note| format!("{note} {pooled}"))
            .into_iter()
            .collect();
        Ok(Self {
            layout,
            units,
            targets,
            skipped,
            notes,
        })
    }

    /// The targets in `start`, and all that they link.
    pub fn reach(&self, start: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let mut reached = BTreeSet::new();
        let mut pending: Vec<usize> = start.into_iter().collect();
        while let Some(index) = pending.pop() {
            let target = &self.targets[index];
            if reached.insert(index) {
                pending.extend(target.libraries.iter().map(|(library, _)| *library));
                pending.extend(
                    target
                        .dependencies
                        .iter()
                        .filter(|_| target.kind == Kind::Loose),
                );
            }
        }
        reached
    }
}
