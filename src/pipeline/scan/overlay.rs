//! Files that take the place of some of a project's own. The project itself is never written.

use std::{
    collections::{BTreeMap, HashMap},
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use super::mirror::{Mirror, Plan};
use crate::{
    input::project::{Layout, SourceFile, Unit},
    model::{Blob, Files},
    pipeline::paths::real_path,
    sync::locked,
};

#[derive(Default)]
pub struct Overlay {
    /// By real path.
    replaced: BTreeMap<PathBuf, Blob>,
    /// By the name of each unit that is compiled in one.
    mirrors: Mutex<HashMap<String, Arc<Mirror>>>,
    /// For each path that was asked about, whether it leads to a replaced file.
    known: Mutex<HashMap<String, bool>>,
}

impl Overlay {
    /// `files` have the names that reports give them.
    pub fn new(files: &Files, layout: &Layout) -> Self {
        let mut replaced = BTreeMap::new();
        for (name, text) in files {
            replaced.insert(real_path(&layout.path(name)), text.clone());
        }
        Self {
            replaced,
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.replaced.is_empty()
    }

    /// Whether a path leads to a file of the project that has a replacement.
    pub fn replaces(&self, path: &str) -> bool {
        let mut known = locked(&self.known);
        if let Some(answer) = known.get(path) {
            return *answer;
        }
        let real = Path::new(path).canonicalize();
        let answer = real.is_ok_and(|real| self.replaced.contains_key(&real));
        known.insert(path.into(), answer);
        answer
    }

    pub fn mirror_of(&self, unit: &Unit) -> Option<Arc<Mirror>> {
        locked(&self.mirrors).get(&unit.name).cloned()
    }

    /// Writes one mirror for these units, each with the files that it reads.
    pub fn cover(&self, units: &[(&Unit, &[Arc<SourceFile>])], layout: &Layout) -> io::Result<()> {
        let mut plan = Plan::new(&self.replaced);
        for (unit, files) in units {
            plan.add_folders_of(unit, |path| layout.is_own(path));
            for file in files.iter().filter(|file| file.is_own) {
                plan.add(&file.path);
            }
        }
        let mirror = Arc::new(plan.write()?);
        let names = units.iter().map(|(unit, _)| unit.name.clone());
        locked(&self.mirrors).extend(names.map(|name| (name, mirror.clone())));
        Ok(())
    }
}
