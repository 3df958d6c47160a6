//! The way in. It remembers what several links share.

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeSet, HashMap},
    hash::Hash,
    rc::Rc,
};

use super::{
    Definer, Resolution,
    archive::OwnArchive,
    exports,
    inputs::Inputs,
    library::{Library, LibraryId, Origin},
    object::{Name, Object},
};
use crate::{
    binary::Module,
    model::{
        Exports, External, ExternalContent, LinkId, LinkItem, Program, Side, UnitId,
        text::file_name,
    },
};

/// What was read of a program. `None` and an unreadable module both mean that nothing was.
pub trait Symbols {
    /// A unit with no code on this side gives an empty module.
    fn of_unit(&self, unit: UnitId, side: Side) -> Option<&Module>;

    /// The output of a link that really ran. It is the truth about what a shared library exports and
    /// needs. Without it, that is predicted.
    fn of_link(&self, link: LinkId, side: Side) -> Option<&Module>;
}

/// What to do with a shared library that leads back to the link that names it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Cycles {
    /// Take it, as it would be without the libraries that lead back to it.
    Follow,
    Cut,
}

pub struct Resolver<'a> {
    pub(super) program: &'a Program,
    symbols: &'a dyn Symbols,
    resolutions: Memo<(LinkId, Side, Cycles), Resolution<'a>>,
    objects: Memo<(UnitId, Side), Object>,
    archives: Memo<(&'a [UnitId], Side), OwnArchive>,
    own_libraries: Memo<(LinkId, Cycles), Library<'a>>,
    external_libraries: Memo<&'a str, Library<'a>>,
    links_below: Memo<LinkId, BTreeSet<LinkId>>,
    sonames: OnceCell<HashMap<&'a str, &'a External>>,
}

impl<'a> Resolver<'a> {
    pub fn new(program: &'a Program, symbols: &'a dyn Symbols) -> Self {
        Self {
            program,
            symbols,
            resolutions: Memo::new(),
            objects: Memo::new(),
            archives: Memo::new(),
            own_libraries: Memo::new(),
            external_libraries: Memo::new(),
            links_below: Memo::new(),
            sonames: OnceCell::new(),
        }
    }

    pub fn resolve(&self, link: LinkId, side: Side) -> Rc<Resolution<'a>> {
        self.resolution(link, side, Cycles::Follow)
    }

    /// Whether one of the program's shared libraries offers a name to others.
    pub fn is_exported(&self, library: LinkId, name: &str) -> bool {
        self.own_library(library, Cycles::Follow)
            .defines_any_version(name)
    }

    fn resolution(&self, link: LinkId, side: Side, cycles: Cycles) -> Rc<Resolution<'a>> {
        self.resolutions.get((link, side, cycles), || {
            Resolution::new(Inputs::gather(self, link, side, cycles), self.symbols)
        })
    }

    pub(super) fn module(&self, unit: UnitId, side: Side) -> Option<&'a Module> {
        let module = self.symbols.of_unit(unit, side);
        module.filter(|module| !module.is_unreadable())
    }

    pub(super) fn object(&self, unit: UnitId, side: Side) -> Rc<Object> {
        self.objects.get((unit, side), || {
            let unread = Module::default();
            let module = self.module(unit, side).unwrap_or(&unread);
            Object::from_module(Definer::Unit(unit), module)
        })
    }

    pub(super) fn archive(&self, members: &'a [UnitId], side: Side) -> Rc<OwnArchive> {
        self.archives.get((members, side), || {
            let objects = members.iter().map(|unit| self.object(*unit, side));
            OwnArchive::new(objects.collect())
        })
    }

    pub(super) fn own_library(&self, link: LinkId, cycles: Cycles) -> Rc<Library<'a>> {
        self.own_libraries.get((link, cycles), || {
            let resolution = self.resolution(link, Side::Host, cycles);
            let output = self.symbols.of_link(link, Side::Host);
            let output = output.filter(|module| !module.is_unreadable());
            let exports = match output {
                Some(module) => exports::of_output(module),
                None => exports::predict(&resolution.outcome),
            };
            Library {
                id: LibraryId::Own(link),
                definer: Definer::Library(link),
                needs: needs_of(&exports),
                dependencies: resolution.outcome.dependencies(),
                only_versioned: OnceCell::new(),
                origin: Origin::Own {
                    exports: Box::new(exports),
                    resolution,
                    is_predicted: output.is_none(),
                },
            }
        })
    }

    /// `None` if the file is no shared library.
    pub(super) fn external_library(&self, file: &'a External) -> Option<Rc<Library<'a>>> {
        let ExternalContent::Shared {
            libraries, exports, ..
        } = &file.content
        else {
            return None;
        };
        let id = LibraryId::Soname(soname(file)?);
        let dependencies = libraries.iter().map(|name| LibraryId::Soname(name));
        Some(self.external_libraries.get(&file.path, || Library {
            id,
            definer: Definer::External(file.path.clone()),
            origin: Origin::External(exports),
            needs: needs_of(exports),
            dependencies: dependencies.collect(),
            only_versioned: OnceCell::new(),
        }))
    }

    /// A library that any link of the program names.
    pub(super) fn library_with_soname(&self, soname: &str) -> Option<Rc<Library<'a>>> {
        let sonames = self.sonames.get_or_init(|| sonames_in(self.program));
        self.external_library(sonames.get(soname)?)
    }

    /// Whether one link names the other's output, directly or not.
    pub(super) fn leads_to(&self, from: LinkId, to: LinkId) -> bool {
        let below = self
            .links_below
            .get(from, || self.program.shared_libraries_of(from));
        below.contains(&to)
    }
}

fn needs_of(exports: &Exports) -> Vec<Name> {
    let names = exports.needed.iter();
    names.map(|name| name.as_str().into()).collect()
}

fn soname(file: &External) -> Option<&str> {
    match &file.content {
        ExternalContent::Shared { soname, .. } => {
            Some(soname.as_deref().unwrap_or(file_name(&file.path)))
        }
        _ => None,
    }
}

fn sonames_in(program: &Program) -> HashMap<&str, &External> {
    let mut sonames = HashMap::new();
    for link in &program.links {
        for item in LinkItem::flatten(&link.items) {
            if let LinkItem::External { file, .. } = item
                && let Some(soname) = soname(file)
            {
                sonames.entry(soname).or_insert(&**file);
            }
        }
    }
    sonames
}

struct Memo<Key, Value>(RefCell<HashMap<Key, Rc<Value>>>);

impl<Key: Eq + Hash, Value> Memo<Key, Value> {
    fn new() -> Self {
        Self(RefCell::new(HashMap::new()))
    }

    /// `make` may ask this memo for other keys.
    fn get(&self, key: Key, make: impl FnOnce() -> Value) -> Rc<Value> {
        if let Some(known) = self.0.borrow().get(&key) {
            return known.clone();
        }
        let made = Rc::new(make());
        self.0.borrow_mut().insert(key, made.clone());
        made
    }
}
