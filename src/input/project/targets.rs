//! A build's targets, and what they give to a link apart from what only a driver can tell.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
};

use super::Build;
use crate::{
    model::{Language, LinkId, LinkItem, LinkKind, UnitId},
    toolchain::linker::OwnInput,
};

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
    pub units: Vec<UnitId>,
    /// Its sources and objects that are no units, such as those in assembly.
    pub foreign_sources: Vec<String>,
    /// The file that it makes. A set of objects has none.
    pub file: Option<String>,
    pub command: LinkCommand,
    /// The project's own libraries that its command names.
    pub libraries: Vec<LinkId>,
    /// What has to be built first, which is all that an archive tells of its libraries.
    pub dependencies: Vec<LinkId>,
}

/// How the build links a program or a shared library.
#[derive(Clone, Debug, Default)]
pub struct LinkCommand {
    /// Whose driver links. `None` for a language that is not scanned.
    pub language: Option<Language>,
    /// What follows the driver: flags, objects and libraries, in order.
    pub words: Vec<String>,
    /// Where its relative paths may start.
    pub folders: Vec<PathBuf>,
}

impl Kind {
    pub fn link_kind(self) -> LinkKind {
        match self {
            Self::Executable => LinkKind::Executable,
            Self::Shared | Self::Module => LinkKind::Shared,
            Self::Loose => LinkKind::Collection,
        }
    }
}

impl Build {
    /// The targets in `start`, and all that they link.
    pub fn reach(&self, start: impl IntoIterator<Item = LinkId>) -> BTreeSet<LinkId> {
        let mut reached = BTreeSet::new();
        let mut pending: Vec<LinkId> = start.into_iter().collect();
        while let Some(id) = pending.pop() {
            if !reached.insert(id) {
                continue;
            }
            let target = &self.targets[id];
            pending.extend(&target.libraries);
            if target.kind == Kind::Loose {
                pending.extend(&target.dependencies);
            }
        }
        reached
    }

    /// The objects and libraries that the build makes, by their paths.
    pub fn own_inputs(&self) -> HashMap<String, OwnInput> {
        let mut own = HashMap::new();
        for (id, target) in self.targets.iter().enumerate() {
            let input = match target.kind {
                Kind::Loose => OwnInput::Archive(target.units.clone()),
                Kind::Shared | Kind::Module => OwnInput::Shared(id),
                Kind::Executable => continue,
            };
            if let Some(file) = &target.file {
                own.insert(file.clone(), input);
            }
        }
        for (id, unit) in self.units.iter().enumerate() {
            own.insert(unit.object.clone(), OwnInput::Object(id));
        }
        own
    }

    /// An opaque item for each thing that may give a linked target a definition which no unit shows.
    pub fn unseen_inputs(&self, target: &Target) -> Vec<LinkItem> {
        let mut items = Vec::new();
        let libraries = target.libraries.iter().map(|id| &self.targets[*id]);
        let archives = libraries.filter(|library| library.kind == Kind::Loose);
        for part in [target].into_iter().chain(archives) {
            if let Some(source) = part.foreign_sources.first() {
                let (name, source) = (&part.name, self.layout.name(source));
                let reason = format!("{name} takes {source}, which is no C, C++ or HIP unit");
                items.push(LinkItem::Opaque(reason));
            }
        }
        if target.kind == Kind::Module {
            let reason = "the program that loads a plug-in may supply anything";
            items.push(LinkItem::Opaque(reason.into()));
        }
        items
    }
}
