//! The user's own files on a link, as the units and libraries of a program.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    facts::ObservedUnit,
    input::{files::FileKind, project::lies_in_the_system},
    model::{External, ExternalContent, Gap, Link, LinkItem, LinkKind, LinkOptions, UnitId},
    pipeline::{
        OwnInput,
        files::{BuiltFiles, Error},
        link_inputs::Surveyed,
        paths::real_path,
    },
};

/// Of a larger library only the exported names are read.
const LARGEST_OWN_LIBRARY: u64 = 256 << 20;

/// nvcc links these unasked, wherever its toolkit is installed.
const OF_THE_CUDA_TOOLKIT: [&str; 2] = ["libcudadevrt.a", "libcudart_static.a"];

pub struct Inputs<'a> {
    /// The real path of the folder that the command runs in.
    pub folder: PathBuf,
    pub built: BuiltFiles<'a>,
    /// Where the toolchain keeps its own libraries, which may be anywhere.
    pub toolchain_folders: Vec<PathBuf>,
    /// The first is the command's own, and the rest are libraries.
    pub links: Vec<Link>,
    /// By each path on which a file was met.
    pub own: HashMap<String, OwnInput>,
    by_real_path: HashMap<PathBuf, OwnInput>,
}

pub fn link(name: Option<String>, kind: LinkKind, items: Vec<LinkItem>) -> Link {
    Link {
        name,
        kind,
        items,
        options: LinkOptions::default(),
    }
}

pub fn external(file: Arc<External>) -> LinkItem {
    LinkItem::External {
        file,
        whole: false,
        as_needed: false,
    }
}

impl<'a> Inputs<'a> {
    pub fn new(built: BuiltFiles<'a>, folder: &Path, own_link: Link) -> Self {
        Self {
            folder: real_path(folder),
            built,
            toolchain_folders: Vec::new(),
            links: vec![own_link],
            own: HashMap::new(),
            by_real_path: HashMap::new(),
        }
    }

    /// As the user would write it.
    pub fn name(&self, path: &str) -> String {
        let near = Path::new(path).strip_prefix(&self.folder);
        near.map_or(path.into(), |near| near.display().to_string())
    }

    /// Whether a file is read in full, so that findings can speak of what is inside it.
    pub fn is_own(&self, file: &Surveyed) -> bool {
        let Ok(names) = &file.names else {
            return true;
        };
        let path = Path::new(&file.path);
        if OF_THE_CUDA_TOOLKIT.iter().any(|name| path.ends_with(name)) {
            return false;
        }
        let is_large = path
            .metadata()
            .is_ok_and(|it| it.len() > LARGEST_OWN_LIBRARY);
        if is_large && matches!(names.content, ExternalContent::Shared { .. }) {
            return false;
        }
        // A project may be built in `/usr/src` or `/opt`.
        let is_near = self.folder.components().count() > 2 && path.starts_with(&self.folder);
        let mut folders = self.toolchain_folders.iter();
        let is_the_toolchains = folders.any(|folder| path.parent() == Some(folder));
        is_near || !(is_the_toolchains || lies_in_the_system(path))
    }

    pub async fn add(&mut self, path: &str) -> Result<OwnInput, Error> {
        let real = real_path(Path::new(path));
        let input = match self.by_real_path.get(&real) {
            Some(input) => input.clone(),
            None => self.read(Path::new(path), self.name(path)).await?,
        };
        self.by_real_path.insert(real, input.clone());
        self.own.insert(path.into(), input.clone());
        Ok(input)
    }

    pub async fn read(&mut self, path: &Path, name: String) -> Result<OwnInput, Error> {
        let first = self.built.files.len();
        self.built.add_file(path, name.clone()).await?;
        let files = &self.built.files;
        let units: Vec<UnitId> = (first..files.len())
            .filter(|unit| files[*unit].further_gpu.is_none())
            .collect();
        let Some(&unit) = units.first() else {
            return Ok(OwnInput::Archive(units));
        };
        Ok(match files[unit].kind {
            FileKind::Object => OwnInput::Object(unit),
            FileKind::ArchiveMember => OwnInput::Archive(units),
            FileKind::Library | FileKind::Program => {
                let items = vec![LinkItem::Object(unit)];
                self.links.push(link(Some(name), LinkKind::Shared, items));
                OwnInput::Shared(self.links.len() - 1)
            }
        })
    }

    /// As a link that names it once would meet it.
    pub fn item(&self, path: &str, input: OwnInput) -> LinkItem {
        match input {
            OwnInput::Object(unit) => LinkItem::Object(unit),
            OwnInput::Archive(members) => LinkItem::Archive {
                name: self.name(path),
                members,
                whole: false,
            },
            OwnInput::Shared(link) => LinkItem::Shared {
                link,
                as_needed: false,
            },
        }
    }

    pub fn shorten_names(&self, items: &mut [LinkItem]) {
        for item in items {
            match item {
                LinkItem::Archive { name, .. } => *name = self.name(name),
                LinkItem::Group(inner) => self.shorten_names(inner),
                _ => {}
            }
        }
    }

    /// Code for a second GPU that still waits for its link is in no link of the program.
    pub fn gap_of_further_gpus(&self, units: &[ObservedUnit], place: &str) -> Option<Gap> {
        let mut files = self.built.files.iter().zip(units);
        let (file, _) =
            files.find(|(file, unit)| file.further_gpu.is_some() && !unit.links_device_alone)?;
        let why = format!(
            "only the first GPU's code is resolved, and not that of {}",
            file.name
        );
        Some(Gap::not_tried(Gap::DEVICE_CODE, place, why))
    }
}
