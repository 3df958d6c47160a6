//! Files that are already built, and the program that they make together.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use super::saved::decoded;
use crate::{
    binary::{self, thin},
    model::{
        IdError, Link, LinkId, LinkItem, LinkKind, LinkOptions, Pattern, Program, Unit, UnitId,
    },
};

const LARGEST_FILE: u64 = 4 << 30;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{}: it is not a regular file", .0.display())]
    NotAFile(PathBuf),
    #[error("{}: it is empty, so it is not an ELF file or any other that linkfarm reads", .0.display())]
    Empty(PathBuf),
    #[error("{}: it is larger than the limit of {} GiB", .0.display(), LARGEST_FILE >> 30)]
    TooLarge(PathBuf),
    #[error("{}: {source}", path.display())]
    Thin {
        path: PathBuf,
        source: binary::Error,
    },
    #[error("{}: it is a thin archive, with the member {source}", archive.display())]
    Member {
        archive: PathBuf,
        source: Box<Error>,
    },
    #[error("{}:{line}: {source}", path.display())]
    Pattern {
        path: PathBuf,
        line: usize,
        source: IdError,
    },
}

pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let unreadable = |source| Error::Read {
        path: path.into(),
        source,
    };
    let metadata = fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(Error::NotAFile(path.into()));
    }
    if metadata.len() > LARGEST_FILE {
        return Err(Error::TooLarge(path.into()));
    }
    fs::read(path).map_err(unreadable)
}

pub fn is_thin_archive(file: &File) -> bool {
    let mut start = [0; thin::MAGIC.len()];
    file.read_exact_at(&mut start, 0).is_ok() && start == thin::MAGIC
}

/// As [`read`], but a thin archive comes as an ordinary one, with its members in it.
pub fn read_built(path: &Path) -> Result<Vec<u8>, Error> {
    let bytes = read(path)?;
    if bytes.is_empty() {
        return Err(Error::Empty(path.into()));
    }
    if !bytes.starts_with(thin::MAGIC) {
        return Ok(bytes);
    }
    let members = thin::members(&bytes).map_err(|source| Error::Thin {
        path: path.into(),
        source,
    })?;
    let mut archive = thin::empty_archive();
    for name in members {
        let member = read(&path.with_file_name(&name)).map_err(|source| Error::Member {
            archive: path.into(),
            source: Box::new(source),
        })?;
        thin::add_member(&mut archive, &name, &member);
        if archive.len() as u64 > LARGEST_FILE {
            return Err(Error::TooLarge(path.into()));
        }
    }
    Ok(archive)
}

/// Reads a file with a name or a glob on each line, in which `#` starts a comment.
pub fn read_patterns(path: &Path) -> Result<Vec<Pattern>, Error> {
    let bytes = read(path)?;

    let mut patterns = Vec::new();
    for (line, written) in (1..).zip(decoded(&bytes).lines()) {
        let name = written.split('#').next().unwrap_or_default().trim();
        if !name.is_empty() {
            patterns.push(name.parse().map_err(|source| Error::Pattern {
                path: path.into(),
                line,
                source,
            })?);
        }
    }
    Ok(patterns)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Object,
    ArchiveMember,
    Library,
    Program,
}

impl FileKind {
    pub fn is_linked(self) -> bool {
        matches!(self, Self::Library | Self::Program)
    }
}

/// A file, or a member of an archive, as a unit.
pub struct BuiltFile {
    pub name: String,
    pub kind: FileKind,
    /// Code for a second GPU is a unit of its own, and is linked only with its like.
    pub further_gpu: Option<String>,
}

fn units(files: &[BuiltFile]) -> Vec<Unit> {
    files
        .iter()
        .map(|file| Unit {
            name: file.name.clone(),
        })
        .collect()
}

fn of_kind(files: &[BuiltFile], kind: FileKind, gpu: Option<&String>) -> Vec<UnitId> {
    let is_wanted = |file: &BuiltFile| file.kind == kind && file.further_gpu.as_ref() == gpu;
    (0..files.len())
        .filter(|unit| is_wanted(&files[*unit]))
        .collect()
}

fn shared(link: LinkId) -> LinkItem {
    LinkItem::Shared {
        link,
        as_needed: false,
    }
}

fn archive(members: &[UnitId], whole: bool) -> LinkItem {
    LinkItem::Archive {
        name: "the archives".into(),
        members: members.into(),
        whole,
    }
}

fn link(name: Option<&String>, kind: LinkKind, items: Vec<LinkItem>) -> Link {
    Link {
        name: name.cloned(),
        kind,
        items,
        options: LinkOptions::default(),
    }
}

/// Each library and program as a link of its own, and then the objects as one.
///
/// Nobody said in which order the files are linked, so every archive comes after the objects. `system`
/// holds the libraries that any program may count on. `has_repeats` says whether two archive
/// members define one name.
pub fn program(files: &[BuiltFile], system: &[LinkItem], has_repeats: bool) -> Program {
    let libraries = of_kind(files, FileKind::Library, None);
    let around = |own: Option<LinkId>| {
        let others = (0..libraries.len()).filter(move |library| Some(*library) != own);
        others.map(shared).chain(system.iter().cloned())
    };

    let mut links = Vec::new();
    for (file_kind, kind) in [
        (FileKind::Library, LinkKind::Shared),
        (FileKind::Program, LinkKind::Executable),
    ] {
        for unit in of_kind(files, file_kind, None) {
            let mut items = vec![LinkItem::Object(unit)];
            items.extend(around(Some(links.len())));
            let mut linked = link(Some(&files[unit].name), kind, items);
            // It has been linked, perhaps with libraries that were not named.
            linked.options.allows_undefined = Some(true);
            linked.options.allows_undefined_in_libraries = Some(true);
            links.push(linked);
        }
    }
    let gpus: BTreeSet<_> = files.iter().map(|file| file.further_gpu.as_ref()).collect();
    for gpu in gpus {
        for mut pool in pools(files, gpu, has_repeats) {
            pool.items.extend(around(None));
            links.push(pool);
        }
    }
    Program {
        units: units(files),
        links,
    }
}

fn pools(files: &[BuiltFile], gpu: Option<&String>, has_repeats: bool) -> Vec<Link> {
    let objects = of_kind(files, FileKind::Object, gpu);
    let members = of_kind(files, FileKind::ArchiveMember, gpu);
    let pool_of = |objects: &[UnitId]| {
        let mut items: Vec<_> = objects.iter().copied().map(LinkItem::Object).collect();
        items.push(archive(&members, false));
        link(None, LinkKind::Collection, items)
    };
    if !objects.is_empty() {
        return vec![pool_of(&objects)];
    }
    // With nothing to draw members in, each is asked what it would need.
    let mut whole = link(None, LinkKind::Collection, vec![archive(&members, true)]);
    whole.options.allows_duplicates = true;
    let mut pools = vec![whole];
    // Two members collide only if one member draws both in.
    if has_repeats {
        pools.extend(members.iter().map(|member| pool_of(&[*member])));
    }
    pools
}

/// All the files in one link, which is the last, to tell what none of them defines.
pub fn as_one_link(files: &[BuiltFile]) -> Program {
    let (mut links, mut items) = (Vec::new(), Vec::new());
    for (unit, file) in files.iter().enumerate() {
        if file.kind.is_linked() {
            items.push(shared(links.len()));
            links.push(link(
                Some(&file.name),
                LinkKind::Shared,
                vec![LinkItem::Object(unit)],
            ));
        } else {
            items.push(LinkItem::Object(unit));
        }
    }
    links.push(link(None, LinkKind::Collection, items));
    Program {
        units: units(files),
        links,
    }
}
