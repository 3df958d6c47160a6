//! The modules of one process in the loader's order, and its search for a name.

use std::{collections::HashMap, ops::Range, rc::Rc};

use super::image::{Held, Image, Reach};
use crate::model::{Exports, LinkId, text::file_name};

/// A place in the order of loading. The program is the first.
pub type ModuleId = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Need<'a> {
    Own(LinkId),
    Outside(&'a str),
}

pub(super) enum Content<'a> {
    Own(Rc<Image<'a>>),
    Outside(&'a str, &'a Exports),
    Unread(&'a str),
}

struct Loaded<'a> {
    content: Content<'a>,
    needs: Vec<ModuleId>,
    /// A place among the batches.
    batch: usize,
}

/// The modules that come in together: the program's at start-up, or those of one `dlopen`.
struct Batch {
    modules: Range<ModuleId>,
    /// Where their references are sought, in order.
    scope: Vec<ModuleId>,
}

#[derive(Default)]
pub struct Process<'a> {
    modules: Vec<Loaded<'a>>,
    batches: Vec<Batch>,
    ids: HashMap<Need<'a>, ModuleId>,
    global_scope: Vec<ModuleId>,
}

impl<'a> Process<'a> {
    /// Loads a module and, breadth first, all that it needs.
    pub(super) fn load(
        &mut self,
        root: Need<'a>,
        is_global: bool,
        mut read: impl FnMut(Need<'a>) -> (Content<'a>, Vec<Need<'a>>),
    ) {
        let first = self.modules.len();
        let mut pending = Vec::new();
        let root = self.id_of(root, first, &mut pending);
        while let Some(&need) = pending.get(self.modules.len() - first) {
            let (content, needs) = read(need);
            let needs = needs.into_iter();
            let needs = needs
                .map(|need| self.id_of(need, first, &mut pending))
                .collect();
            self.modules.push(Loaded {
                content,
                needs,
                batch: self.batches.len(),
            });
        }
        let mut scope = self.global_scope.clone();
        let own = self.closure(root).into_iter();
        scope.extend(own.filter(|module| !self.global_scope.contains(module)));
        if is_global {
            self.global_scope.clone_from(&scope);
        }
        let modules = first..self.modules.len();
        self.batches.push(Batch { modules, scope });
    }

    /// A module that is new joins those that are `pending`, which take the places from `first` on.
    fn id_of(&mut self, need: Need<'a>, first: ModuleId, pending: &mut Vec<Need<'a>>) -> ModuleId {
        *self.ids.entry(need).or_insert_with(|| {
            pending.push(need);
            first + pending.len() - 1
        })
    }

    /// A module and all that it leads to, breadth first.
    fn closure(&self, root: ModuleId) -> Vec<ModuleId> {
        let mut is_reached = vec![false; self.modules.len()];
        is_reached[root] = true;
        let (mut reached, mut next) = (vec![root], 0);
        while let Some(&module) = reached.get(next) {
            next += 1;
            for &need in &self.modules[module].needs {
                if !std::mem::replace(&mut is_reached[need], true) {
                    reached.push(need);
                }
            }
        }
        reached
    }

    pub fn name(&self, module: ModuleId) -> &'a str {
        match &self.modules[module].content {
            Content::Own(image) => image.name,
            Content::Outside(soname, _) | Content::Unread(soname) => soname,
        }
    }

    /// `None` for a library from outside the program.
    pub fn image(&self, module: ModuleId) -> Option<&Image<'a>> {
        match &self.modules[module].content {
            Content::Own(image) => Some(image),
            Content::Outside(..) | Content::Unread(_) => None,
        }
    }

    pub fn images(&self) -> impl Iterator<Item = (ModuleId, &Image<'a>)> + Clone {
        (0..self.modules.len()).filter_map(|module| Some((module, self.image(module)?)))
    }

    pub fn links(&self) -> impl Iterator<Item = LinkId> {
        self.images().map(|(_, image)| image.link)
    }

    pub(super) fn outside(&self) -> impl Iterator<Item = (&'a str, &'a Exports)> {
        self.modules
            .iter()
            .filter_map(|module| match module.content {
                Content::Outside(soname, exports) => Some((soname, exports)),
                Content::Own(_) | Content::Unread(_) => None,
            })
    }

    /// The libraries that a module needs, and that were not read.
    pub fn unread_needs(&self, module: ModuleId) -> impl Iterator<Item = &'a str> {
        let needs = self.modules[module].needs.iter();
        needs.filter_map(|need| match self.modules[*need].content {
            Content::Unread(soname) => Some(soname),
            Content::Own(_) | Content::Outside(..) => None,
        })
    }

    pub fn has_library(&self, start_of_soname: &str) -> bool {
        (0..self.modules.len())
            .any(|module| file_name(self.name(module)).starts_with(start_of_soname))
    }

    pub fn held(&self, module: ModuleId, name: &str) -> Option<&Held<'a>> {
        self.image(module)?.globals.get(name)
    }

    pub(super) fn can_open_plugins(&self) -> bool {
        let mut images = self.images();
        images.any(|(_, image)| image.imports.contains_key("dlopen"))
    }

    /// Whether `dlopen` brought it in.
    pub fn is_opened_later(&self, module: ModuleId) -> bool {
        self.modules[module].batch > 0
    }

    pub fn needs_directly(&self, module: ModuleId, library: ModuleId) -> bool {
        self.modules[module].needs.contains(&library)
    }

    pub fn leads_to(&self, module: ModuleId, library: ModuleId) -> bool {
        self.closure(module).contains(&library)
    }

    /// The modules in which a module's references are sought, in order.
    pub fn scope(&self, module: ModuleId) -> &[ModuleId] {
        &self.batches[self.modules[module].batch].scope
    }

    /// The module whose definition a module gets for a name that it defines or imports.
    ///
    /// For a definition that is open to others, this is the answer that a reference would get,
    /// whether or not one is left.
    pub fn binding(&self, module: ModuleId, name: &str) -> Option<ModuleId> {
        let found = self.search(module, name)?;
        let is_unique = |module| self.held(module, name).is_some_and(|held| held.is_unique);
        if !is_unique(found) || !self.asks_the_loader(module, name) {
            return Some(found);
        }
        // The first unique definition that any search finds serves all later ones.
        let order = self
            .batches
            .iter()
            .flat_map(|batch| batch.modules.clone().rev());
        let askers = order.filter(|other| *other == module || self.is_sought_by(*other, name));
        let mut answers = askers.filter_map(|asker| self.search(asker, name));
        answers.find(|answer| is_unique(*answer))
    }

    /// Where a module's own use of its own definition goes. `None` if it has no such use.
    pub fn target_of_own_use(&self, module: ModuleId, name: &str) -> Option<ModuleId> {
        let held = self.held(module, name)?;
        if held.is_looked_up {
            return self.binding(module, name);
        }
        held.is_used.then_some(module)
    }

    /// The first module in its scope that could stand in for one of a module's definitions.
    pub fn first_to_serve(&self, module: ModuleId, held: &Held) -> Option<ModuleId> {
        let mut scope = self.scope(module).iter().copied();
        scope.find(|other| self.serves(*other, held.name, held.own_version()))
    }

    fn asks_the_loader(&self, module: ModuleId, name: &str) -> bool {
        let Some(image) = self.image(module) else {
            return false;
        };
        let held = image.globals.get(name);
        held.is_none_or(|held| held.reach == Reach::Open && !image.is_program)
    }

    fn is_sought_by(&self, module: ModuleId, name: &str) -> bool {
        self.held(module, name)
            .is_some_and(|held| held.is_looked_up)
    }

    fn search(&self, module: ModuleId, name: &str) -> Option<ModuleId> {
        let image = self.image(module)?;
        let version = match image.globals.get(name) {
            Some(_) if image.is_symbolic || !self.asks_the_loader(module, name) => {
                return Some(module);
            }
            Some(held) => held.own_version(),
            None => self.version_of_import(module, name),
        };
        let mut scope = self.scope(module).iter().copied();
        scope.find(|other| self.serves(*other, name, version))
    }

    /// Where no linker has told, it is the version of the first library on the link that has the name.
    fn version_of_import(&self, module: ModuleId, name: &str) -> Option<&str> {
        let image = self.image(module)?;
        let told = image.imports.get(name)?.version;
        if told.is_some() || image.is_only_a_file() {
            return told;
        }
        let mut needs = self.modules[module].needs.iter().copied();
        let supplier = needs.find(|need| self.serves(*need, name, None))?;
        match &self.modules[supplier].content {
            Content::Own(image) => image.globals.get(name)?.own_version(),
            Content::Outside(_, exports) => Some(exports.default_versions.get(name)?),
            Content::Unread(_) => None,
        }
    }

    fn serves(&self, module: ModuleId, name: &str, version: Option<&str>) -> bool {
        let exports = match &self.modules[module].content {
            Content::Own(image) => {
                let held = image.globals.get(name);
                return held.is_some_and(|held| held.serves(version));
            }
            Content::Outside(_, exports) => exports,
            Content::Unread(_) => return false,
        };
        let Some(version) = version else {
            return exports.defined.contains_key(name);
        };
        let has_no_version =
            exports.defined.contains_key(name) && !exports.default_versions.contains_key(name);
        has_no_version || exports.defined.contains_key(&format!("{name}@{version}"))
    }
}
