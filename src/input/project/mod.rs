//! A real project's build, as units to compile and targets that link them. Nothing here writes a file.

mod arguments;
mod cmake;
mod database;
pub mod depfile;
mod error;
mod flag;
pub mod gate;
mod layout;
mod paths;
mod select;
mod targets;
mod tree;
mod units;

use std::path::{Path, PathBuf};

use self::database::DATABASE;
pub use self::{
    error::Error,
    flag::Flag,
    layout::Layout,
    select::{Filter, Selection},
    targets::{Kind, LinkCommand, Target},
    tree::{SourceFile, Tree},
    units::Unit,
};

const POOLED: &str =
    "All units are pooled, and only what is wrong however they are linked is reported.";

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

impl Build {
    /// `path` is a build folder or its database. `root` is where the names of files start.
    pub fn load(path: &Path, root: Option<&Path>) -> Result<Self, Error> {
        let database = find_database(path)?;
        let (mut units, skipped) = units::of(database::read(&database)?);
        if units.is_empty() {
            return Err(Error::File {
                path: database,
                cause: "it compiles no C, C++ or HIP file".into(),
            });
        }
        let folder = database.parent().unwrap_or(Path::new("/"));
        let layout = Layout::new(folder, root.map(real_path).transpose()?, &units);

        let (mut targets, mut notes) = (Vec::new(), Vec::new());
        match cmake::targets(folder, &units) {
            Ok(Some(found)) => targets = found,
            Ok(None) => notes.push(format!("{} {POOLED}", cmake::advice(folder))),
            Err(error) => notes.push(format!(
                "CMake's account of the targets is of no use: {error}. {POOLED}"
            )),
        }
        if targets.is_empty() {
            units::drop_repeats(&mut units);
        }
        units::name(&mut units, &layout);
        Ok(Self {
            skipped: skipped.iter().map(|source| layout.name(source)).collect(),
            layout,
            units,
            targets,
            notes,
        })
    }
}

fn real_path(path: &Path) -> Result<PathBuf, Error> {
    path.canonicalize().map_err(Error::reading(path))
}

/// A database is often linked into the source folder, and the rest of the build lies by the original.
fn find_database(path: &Path) -> Result<PathBuf, Error> {
    let path = real_path(path)?;
    if !path.is_dir() {
        return Ok(path);
    }
    real_path(&path.join(DATABASE)).map_err(|_| Error::NoDatabase(path))
}
