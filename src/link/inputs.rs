//! A link's items for one side, flattened and with their symbols at hand.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    ops::Range,
    rc::Rc,
};

use super::{
    Definer, Resolver,
    answer::gap,
    archive::Archive,
    library::{Library, LibraryId},
    object::Object,
    provided::{device_image_name, is_of_the_cuda_runtime, is_provided},
    resolver::Cycles,
    version_script::VersionScripts,
};
use crate::model::{
    DeviceLink, External, ExternalContent, Gap, Link, LinkId, LinkItem, LinkKind, LinkOptions,
    Linker, Side, UnitId, text::file_name,
};

pub enum Input<'a> {
    Object(Rc<Object>),
    Archive {
        archive: Archive<'a>,
        whole: bool,
        /// Whether `--exclude-libs` names it.
        is_excluded: bool,
    },
    Library {
        library: Rc<Library<'a>>,
        as_needed: bool,
    },
}

pub struct Inputs<'a> {
    pub link: &'a Link,
    pub side: Side,
    pub options: Cow<'a, LinkOptions>,
    pub scripts: VersionScripts,
    pub list: Vec<Input<'a>>,
    /// The outermost groups, as places in the list.
    pub groups: Vec<Range<usize>>,
    /// The libraries on the link and all that they lead to, nearest first.
    pub reachable: Vec<Rc<Library<'a>>>,
    places_in_reachable: HashMap<LibraryId<'a>, usize>,
    /// The link's own opaque items and unread units.
    pub own_gaps: Vec<Gap>,
    /// The first input whose symbols are not all known, and how many inputs are surely met before it.
    pub first_gap: Option<(usize, Gap)>,
    /// Why the output may depend on a library that is not in the list.
    pub unlisted_dependency: Option<Gap>,
}

impl<'a> Inputs<'a> {
    pub fn gather(resolver: &Resolver<'a>, link: LinkId, side: Side, cycles: Cycles) -> Self {
        let written = &resolver.program.links[link];
        let options = options_on(side, &written.options);
        let mut gatherer = Gatherer {
            resolver,
            link,
            cycles,
            group_start: None,
            archives: HashSet::new(),
            inputs: Self {
                link: written,
                side,
                scripts: VersionScripts::new(&options),
                options,
                list: Vec::new(),
                groups: Vec::new(),
                reachable: Vec::new(),
                places_in_reachable: HashMap::new(),
                own_gaps: Vec::new(),
                first_gap: None,
                unlisted_dependency: None,
            },
        };
        for item in &written.items {
            gatherer.add(item);
        }
        if side == Side::Device && written.options.device_link == DeviceLink::SyclAcrossLibraries {
            let why = "the SYCL runtime may take device code from any library";
            gatherer.note_own_gap(gap(gatherer.inputs.place(), why));
        }
        gatherer.find_reachable_libraries();
        gatherer.inputs
    }

    pub fn linker(&self) -> Linker {
        self.options.linker
    }

    pub fn kind(&self) -> LinkKind {
        self.link.kind
    }

    /// Whether the linker refuses a name that a library on the link needs and nothing defines.
    pub fn checks_needs_of_libraries(&self) -> bool {
        let is_asked_to = match self.options.allows_undefined_in_libraries {
            Some(allows) => !allows,
            None => self.kind() == LinkKind::Executable,
        };
        is_asked_to && self.linker().checks_needs_of_libraries()
    }

    /// bfd opens them only for that check.
    pub fn opens_indirect_libraries(&self) -> bool {
        self.linker().opens_indirect_libraries() && self.checks_needs_of_libraries()
    }

    /// Whether the linker or its driver defines a name that no input does.
    pub fn provides(&self, name: &str) -> bool {
        let device_link = self.options.device_link;
        if self.side == Side::Device && device_link.is_nvlink() {
            return is_of_the_cuda_runtime(name);
        }
        let has_image = device_link != DeviceLink::None;
        is_provided(name, self.kind()) || (has_image && device_image_name(name).is_some())
    }

    fn reads_each_archive_once(&self) -> bool {
        match self.side {
            Side::Host => self.linker().reads_each_archive_once(),
            Side::Device => !matches!(
                self.link.options.device_link,
                DeviceLink::EachMention | DeviceLink::WrappedNvlink
            ),
        }
    }

    /// How a gap names this link.
    pub fn place(&self) -> &'a str {
        self.link.name.as_deref().unwrap_or("the link")
    }

    pub fn library(&self, id: LibraryId<'a>) -> Option<&Rc<Library<'a>>> {
        Some(&self.reachable[*self.places_in_reachable.get(&id)?])
    }

    /// The archives that give only what is asked of them, with their places in the list.
    pub fn searched_archives(&self) -> Vec<(usize, &Archive<'a>)> {
        let mut archives = Vec::new();
        for (place, input) in self.list.iter().enumerate() {
            if let Input::Archive {
                archive,
                whole: false,
                ..
            } = input
            {
                archives.push((place, archive));
            }
        }
        archives
    }

    /// The shared libraries that the link names, with their places in the list.
    pub fn named_libraries(&self) -> Vec<(usize, &Rc<Library<'a>>)> {
        let mut libraries = Vec::new();
        for (place, input) in self.list.iter().enumerate() {
            if let Input::Library { library, .. } = input {
                libraries.push((place, library));
            }
        }
        libraries
    }

    pub fn is_as_needed(&self, place: usize) -> bool {
        matches!(self.list[place], Input::Library { as_needed, .. } if as_needed)
    }

    fn reach(&mut self, library: Rc<Library<'a>>) {
        if !self.places_in_reachable.contains_key(&library.id) {
            let place = self.reachable.len();
            self.places_in_reachable.insert(library.id, place);
            self.reachable.push(library);
        }
    }
}

/// The options of a link's command are the host linker's. Device code is linked by lld or nvlink, with none of them.
fn options_on(side: Side, options: &LinkOptions) -> Cow<'_, LinkOptions> {
    match side {
        Side::Host => Cow::Borrowed(options),
        Side::Device => Cow::Owned(LinkOptions {
            linker: Linker::Lld,
            allows_undefined: Some(false),
            optimises: options.optimises,
            drops_unused_sections: options.device_link.is_nvlink(),
            device_link: options.device_link,
            ..LinkOptions::default()
        }),
    }
}

struct Gatherer<'r, 'a> {
    resolver: &'r Resolver<'a>,
    link: LinkId,
    cycles: Cycles,
    group_start: Option<usize>,
    archives: HashSet<&'a str>,
    inputs: Inputs<'a>,
}

impl<'a> Gatherer<'_, 'a> {
    fn add(&mut self, item: &'a LinkItem) {
        match item {
            LinkItem::Object(unit) => {
                self.note_if_unread(*unit);
                let object = self.resolver.object(*unit, self.inputs.side);
                self.inputs.list.push(Input::Object(object));
            }
            LinkItem::Archive {
                name,
                members,
                whole,
            } => self.add_own_archive(name, members, *whole),
            LinkItem::Group(items) => self.add_group(items),
            LinkItem::Opaque(why) | LinkItem::Skipped(why) | LinkItem::Open(why) => {
                let gap = gap(self.inputs.place(), why);
                self.inputs.unlisted_dependency.get_or_insert(gap.clone());
                self.note_own_gap(gap);
            }
            // Device code never crosses the edge of a shared library, and the system's files hold none.
            _ if self.inputs.side == Side::Device => {}
            LinkItem::Shared { link, as_needed } => self.add_own_library(*link, *as_needed),
            LinkItem::External {
                file,
                whole,
                as_needed,
            } => self.add_external(file, *whole, *as_needed),
        }
    }

    fn add_group(&mut self, items: &'a [LinkItem]) {
        let is_outermost = self.group_start.is_none();
        let start = *self.group_start.get_or_insert(self.inputs.list.len());
        for item in items {
            self.add(item);
        }
        if is_outermost {
            self.group_start = None;
            self.inputs.groups.push(start..self.inputs.list.len());
        }
    }

    fn add_own_archive(&mut self, name: &'a str, members: &'a [UnitId], whole: bool) {
        for unit in members {
            self.note_if_unread(*unit);
        }
        let side = self.inputs.side;
        let archive = Archive::Own(self.resolver.archive(members, side));
        if side == Side::Device && !whole && self.holds_sycl(members) {
            self.add_members_that_the_host_takes(name, members);
            return self.add_archive(name, archive, false);
        }
        self.add_archive(name, archive, whole || side == Side::Device);
    }

    fn holds_sycl(&self, units: &[UnitId]) -> bool {
        units.iter().any(|unit| {
            let module = self.resolver.module(*unit, Side::Device);
            module.is_some_and(|module| module.summary.is_sycl)
        })
    }

    /// DPC++ links the host's code first, to see whose kernels it must take out of an archive.
    fn add_members_that_the_host_takes(&mut self, archive: &str, members: &[UnitId]) {
        if self.archives.contains(archive) {
            return;
        }
        let host = self.resolver.resolve(self.link, Side::Host);
        let taken: HashSet<UnitId> = host.linked_in().collect();
        for unit in members.iter().filter(|unit| taken.contains(unit)) {
            let object = self.resolver.object(*unit, Side::Device);
            self.inputs.list.push(Input::Object(object));
        }
    }

    fn add_archive(&mut self, path: &'a str, archive: Archive<'a>, whole: bool) {
        if !self.archives.insert(path) && self.inputs.reads_each_archive_once() {
            return;
        }
        let is_excluded = is_excluded(path, &self.inputs.options);
        self.inputs.list.push(Input::Archive {
            archive,
            whole,
            is_excluded,
        });
    }

    fn add_external(&mut self, file: &'a External, whole: bool, as_needed: bool) {
        let path = &file.path;
        match &file.content {
            ExternalContent::Object(exports) => {
                let object = Object::from_exports(Definer::External(path.clone()), exports);
                self.inputs.list.push(Input::Object(Rc::new(object)));
            }
            ExternalContent::Archive { members, index } => {
                let archive = Archive::External {
                    path,
                    members,
                    index,
                };
                self.add_archive(path, archive, whole);
            }
            ExternalContent::Shared { .. } => {
                if let Some(library) = self.resolver.external_library(file) {
                    self.add_library(library, as_needed);
                }
            }
        }
    }

    fn add_own_library(&mut self, link: LinkId, as_needed: bool) {
        if link == self.link {
            return;
        }
        if !self.resolver.leads_to(link, self.link) {
            return self.add_library(self.resolver.own_library(link, Cycles::Follow), as_needed);
        }
        match self.cycles {
            Cycles::Follow => {
                self.add_library(self.resolver.own_library(link, Cycles::Cut), as_needed);
            }
            Cycles::Cut => {
                let gap = gap(self.inputs.place(), "its libraries depend on each other");
                self.inputs.unlisted_dependency.get_or_insert(gap);
            }
        }
    }

    fn add_library(&mut self, library: Rc<Library<'a>>, as_needed: bool) {
        let gap = library.gap_in_exports().cloned();
        self.inputs.reach(library.clone());
        self.inputs.list.push(Input::Library { library, as_needed });
        if let Some(gap) = gap {
            self.note_gap(gap);
        }
    }

    fn note_if_unread(&mut self, unit: UnitId) {
        if self.resolver.module(unit, self.inputs.side).is_none() {
            let name = &self.resolver.program.units[unit].name;
            self.note_own_gap(gap(name, "its symbols were not read"));
        }
    }

    fn note_own_gap(&mut self, gap: Gap) {
        self.inputs.own_gaps.push(gap.clone());
        self.note_gap(gap);
    }

    fn note_gap(&mut self, gap: Gap) {
        // A group is searched again, so a gap anywhere in it touches all of it.
        let before = self.group_start.unwrap_or(self.inputs.list.len());
        self.inputs.first_gap.get_or_insert((before, gap));
    }

    fn find_reachable_libraries(&mut self) {
        let mut sought = HashSet::new();
        let mut next = 0;
        while let Some(library) = self.inputs.reachable.get(next).cloned() {
            next += 1;
            if let Some((_, resolution)) = library.own() {
                for (_, named) in resolution.inputs.named_libraries() {
                    self.inputs.reach(named.clone());
                }
            }
            for &id in &library.dependencies {
                if let LibraryId::Soname(soname) = id
                    && sought.insert(soname)
                    && let Some(found) = self.resolver.library_with_soname(soname)
                {
                    self.inputs.reach(found);
                }
            }
        }
    }
}

fn is_excluded(path: &str, options: &LinkOptions) -> bool {
    let file = file_name(path);
    let mut names = vec!["ALL", file];
    if options.linker.excludes_archives_by_stem() {
        names.extend(file.strip_suffix(".a"));
    }
    let mut excluded = options.excluded_libraries.iter();
    excluded.any(|name| names.contains(&name.as_str()))
}
