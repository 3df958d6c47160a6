//! Units, and the links that join them. A cell, a project and a set of built files each become one of these.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{External, LoadOptions, Plugin, VersionScript};

/// A place in [`Program::units`].
pub type UnitId = usize;
/// A place in [`Program::links`].
pub type LinkId = usize;

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub units: Vec<Unit>,
    pub links: Vec<Link>,
}

/// A translation unit, or a built file that stands for one.
#[derive(Clone, Debug)]
pub struct Unit {
    /// As records and findings name it.
    pub name: String,
}

impl Unit {
    /// Its source file. Where a project compiles one file twice, a mark in brackets follows that.
    pub fn source(&self) -> &str {
        let marked = self.name.strip_suffix(')');
        let parts = marked.and_then(|name| name.split_once(" ("));
        parts.map_or(&self.name, |(source, _)| source)
    }
}

#[derive(Clone, Debug)]
pub struct Link {
    /// `None` where the items are only pooled, and may not belong to one program.
    pub name: Option<String>,
    pub kind: LinkKind,
    /// In the order in which the linker meets them, with the driver's own files and libraries.
    pub items: Vec<LinkItem>,
    pub options: LinkOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    Executable,
    Shared,
    /// An archive, a bitcode module or a pool of objects. It needs no `main`, and hides nothing.
    Collection,
}

#[derive(Clone, Debug)]
pub enum LinkItem {
    Object(UnitId),
    Archive {
        name: String,
        members: Vec<UnitId>,
        /// Whether every member is taken, needed or not.
        whole: bool,
    },
    /// A shared library that another link of this program makes.
    Shared {
        link: LinkId,
        as_needed: bool,
    },
    /// A file from outside the program, with the linker's state where it stands.
    External {
        file: Arc<External>,
        whole: bool,
        as_needed: bool,
    },
    /// Its archives are searched again and again, until they give nothing more.
    Group(Vec<LinkItem>),
    /// An input or an option that could not be read, with the reason. It may define anything.
    Opaque(String),
    /// The same for an input of a kind that linkfarm does not try to read.
    Skipped(String),
    /// No input, and no gap: whatever takes the output may supply anything.
    Open(String),
}

/// What a link's command says beside its inputs.
#[derive(Clone, Debug, Default)]
pub struct LinkOptions {
    pub linker: Linker,
    /// lld's major version, if that is the linker and it told.
    pub lld_release: Option<u32>,
    /// The names of `--wrap`.
    pub wrapped: Vec<String>,
    pub defsyms: Vec<Defsym>,
    /// The names of `-u` and `--entry`. They draw members out of archives, and may stay undefined.
    pub requested: Vec<String>,
    /// The names of `--require-defined`.
    pub required: Vec<String>,
    pub version_scripts: Vec<VersionScript>,
    /// The archives of `--exclude-libs`, by file name, or `ALL`.
    pub excluded_libraries: Vec<String>,
    /// `--allow-multiple-definition` or `-z muldefs`.
    pub allows_duplicates: bool,
    /// Whether the objects may leave a name undefined. `None` leaves it to the kind of link.
    pub allows_undefined: Option<bool>,
    /// The same for the shared libraries on the link.
    pub allows_undefined_in_libraries: Option<bool>,
    /// `--copy-dt-needed-entries`: the libraries of a library may serve the objects.
    pub uses_indirect_libraries: bool,
    /// `--gc-sections`: a need in code that nothing reaches is no error.
    pub drops_unused_sections: bool,
    /// Whether some objects hold intermediate code, so that an optimiser may remove their needs.
    pub optimises: bool,
    /// The paths of `-plugin`, through which the linker reads intermediate code.
    pub plugins: Vec<String>,
    /// `-pie`: the program may be loaded at any address.
    pub is_pie: bool,
    pub device_link: DeviceLink,
    /// Whether these come from a command. Built files have none.
    pub are_given: bool,
    /// The toolchain's libraries that a link may well have forgotten, by the name that follows `-l`.
    pub libraries_at_hand: Vec<(String, Arc<External>)>,
    pub loading: LoadOptions,
}

/// Whether the driver links the inputs' relocatable device code, and adds the image to the host's link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceLink {
    #[default]
    None,
    EachArchiveOnce,
    /// As clang-linker-wrapper does it: an archive that is named twice gives its members twice.
    EachMention,
    /// With `-fsycl`.
    Sycl,
    /// The same, where the runtime may take a device function from another library.
    SyclAcrossLibraries,
    /// nvlink, which drops the code that no kernel reaches before it looks for what is undefined.
    Nvlink,
    /// nvlink behind clang-linker-wrapper, which gives it an archive's members at each mention.
    WrappedNvlink,
}

impl DeviceLink {
    pub fn is_nvlink(self) -> bool {
        matches!(self, Self::Nvlink | Self::WrappedNvlink)
    }
}

impl Program {
    /// The files from outside that any link takes, each once.
    pub fn externals(&self) -> Vec<&External> {
        let mut files = BTreeMap::new();
        for link in &self.links {
            for item in LinkItem::flatten(&link.items) {
                if let LinkItem::External { file, .. } = item {
                    files.insert(&file.path, &**file);
                }
            }
        }
        files.into_values().collect()
    }

    /// Names plug-ins for every program, and says whether there is any.
    pub fn open_plugins(&mut self, plugins: &[Plugin]) -> bool {
        let mut any = false;
        for link in &mut self.links {
            if link.kind == LinkKind::Executable {
                link.options.loading.plugins = plugins.into();
                any = true;
            }
        }
        any
    }

    /// The program's own shared libraries that a link takes, directly or through each other.
    pub fn shared_libraries_of(&self, link: LinkId) -> BTreeSet<LinkId> {
        let mut libraries = BTreeSet::new();
        let mut pending = vec![link];
        while let Some(next) = pending.pop() {
            for item in LinkItem::flatten(&self.links[next].items) {
                if let LinkItem::Shared { link, .. } = item
                    && libraries.insert(*link)
                {
                    pending.push(*link);
                }
            }
        }
        libraries
    }
}

impl Link {
    /// How a gap names it.
    pub fn place(&self) -> &str {
        self.name.as_deref().unwrap_or("the pooled units")
    }

    /// The units that it names, in order, with every member of its archives.
    pub fn units(&self) -> impl Iterator<Item = UnitId> {
        let items = LinkItem::flatten(&self.items).into_iter();
        let units = items.flat_map(|item| match item {
            LinkItem::Object(unit) => std::slice::from_ref(unit),
            LinkItem::Archive { members, .. } => members,
            _ => &[],
        });
        units.copied()
    }
}

impl LinkItem {
    /// The items with every group opened, in order.
    pub fn flatten(items: &[Self]) -> Vec<&Self> {
        let mut flat = Vec::new();
        for item in items {
            match item {
                Self::Group(inner) => flat.extend(Self::flatten(inner)),
                _ => flat.push(item),
            }
        }
        flat
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linker {
    #[default]
    Bfd,
    Gold,
    Lld,
    Mold,
}

/// `--defsym NAME=EXPRESSION`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Defsym {
    pub name: String,
    /// The symbols that the expression names.
    pub needs: Vec<String>,
}
