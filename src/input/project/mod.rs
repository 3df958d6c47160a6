//! A real project's build, as units to compile and targets that link them. Nothing here writes a file.

mod arguments;
mod cmake;
mod compiles;
mod database;
pub mod depfile;
mod device_links;
mod error;
mod excerpt;
#[cfg(any(test, fuzzing))]
pub mod exercise;
mod flag;
pub mod gate;
mod invocation;
mod launchers;
mod layout;
mod line;
mod links;
mod ninja;
mod nvcc;
pub mod pasted;
mod paths;
mod reading;
mod recording;
mod select;
mod shell;
mod steps;
mod targets;
mod tool;
mod tree;
mod units;

use std::path::{Path, PathBuf};

pub use self::{
    error::Error,
    excerpt::{Excerpt, ExcerptInput, ExcerptTarget},
    flag::Flag,
    layout::{Layout, MIRROR, lies_in_the_system, outside_mirror},
    links::LinkInformation,
    paths::{is_library, is_object},
    reading::read_json,
    select::{Filter, Selection},
    targets::{Kind, LinkCommand, Target},
    tool::{Tool, is_dropped_variable},
    tree::{SourceFile, Tree, any_forces},
    units::{Unit, scanned_language},
};
use self::{
    links::{Compiled, Search},
    steps::{Reader, Steps},
};

const POOLED: &str =
    "All units are pooled, and only what is wrong however they are linked is reported.";

const NO_LINKS: &str = "This build does not tell what it links. Ninja, Meson and CMake do, in the build folder, \
    and `bear intercept -- make` records the links of any other build.";

#[derive(Clone)]
pub struct Build {
    pub layout: Layout,
    pub units: Vec<Unit>,
    /// Empty where the build does not tell what it links.
    pub targets: Vec<Target>,
    pub link_information: LinkInformation,
    /// The entries in other languages.
    pub skipped: Vec<String>,
    /// What the user should know about how the build was read.
    pub notes: Vec<String>,
}

impl Build {
    /// `path` is a build folder, its database or a recording. `root` is where the names of files start.
    pub fn load(path: &Path, root: Option<&Path>) -> Result<Self, Error> {
        Self::read(path, root, false)
    }

    /// The same for a build folder of linkfarm's own, whose place must not show in the names of its files.
    pub fn load_own(path: &Path, root: &Path) -> Result<Self, Error> {
        Self::read(path, Some(root), true)
    }

    fn read(path: &Path, root: Option<&Path>, hides_build: bool) -> Result<Self, Error> {
        let mut reader = Reader::default();
        let steps = Steps::read(&real_path(path)?, &mut reader)?;
        let (mut units, mut foreign) = units::of(steps.compiles);
        foreign.extend(steps.foreign);
        if units.is_empty() {
            return Err(Error::File {
                path: steps.file,
                cause: "it compiles no C, C++, HIP or CUDA file".into(),
            });
        }
        let folder = steps.file.parent().unwrap_or(Path::new("/"));
        let mut layout = Layout::new(folder, root.map(real_path).transpose()?, &units);
        layout.hides_build = hides_build;

        reader.add_drivers(&units);
        let search = Search {
            folder,
            compiled: Compiled {
                units: &units,
                foreign: &foreign,
                layout: &layout,
            },
            reader: &mut reader,
            in_database: steps.links,
            events: steps.events,
        };
        let links = search.run();
        let mut notes = Vec::new();
        if links.targets.is_empty() {
            notes.push(format!("{} {POOLED}", why_no_links(&links.troubles)));
            units::drop_repeats(&mut units);
        }
        units::name(&mut units, &layout);
        Ok(Self {
            skipped: foreign.iter().map(|one| layout.name(&one.source)).collect(),
            layout,
            units,
            targets: links.targets,
            link_information: links.source,
            notes,
        })
    }
}

fn why_no_links(troubles: &[Error]) -> String {
    match troubles.first() {
        Some(error) => format!("The build's account of its links is of no use: {error}."),
        None => NO_LINKS.into(),
    }
}

fn real_path(path: &Path) -> Result<PathBuf, Error> {
    path.canonicalize().map_err(Error::reading(path))
}
