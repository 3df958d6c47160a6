//! The libraries that a link's libraries need, found as GNU ld finds them.

use std::{
    collections::{HashMap, VecDeque},
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
};

use object::ReadCache;

use super::{
    inputs::{Inputs, external, link},
    variable,
};
use crate::{
    binary,
    input::project::pasted::PastedLink,
    model::{External, ExternalContent, LinkItem, LinkKind, text::file_name},
    pipeline::{
        Farm, Halt, OwnInput,
        link_inputs::{Survey, Surveyed},
        paths::in_real_folder,
    },
    toolchain::linker,
};

struct Finder<'f, 'a> {
    farm: &'f Farm,
    inputs: &'f mut Inputs<'a>,
    /// Those that are searched before a library's own run path, and those that are searched after it.
    first_folders: Vec<PathBuf>,
    last_folders: &'f [String],
    /// By soname.
    known: HashMap<String, LinkItem>,
    /// The libraries whose needs have yet to be found.
    waiting: VecDeque<(Arc<External>, LinkItem)>,
    /// Those from outside the program.
    outside: Vec<LinkItem>,
}

/// Gives each of the program's libraries the ones that it needs, and adds a link that holds the outside
/// ones, where the resolver looks for a soname.
pub async fn add(
    farm: &Farm,
    pasted: &PastedLink,
    survey: &Survey,
    inputs: &mut Inputs<'_>,
) -> Result<(), Halt> {
    let mut finder = Finder {
        farm,
        inputs,
        first_folders: first_folders(pasted),
        last_folders: &survey.system_folders,
        known: HashMap::new(),
        waiting: VecDeque::new(),
        outside: Vec::new(),
    };
    for file in &survey.files {
        finder.meet(file).await;
    }
    while let Some((library, item)) = finder.waiting.pop_front() {
        let needs = finder.needs_of(&library).await?;
        if let LinkItem::Shared { link, .. } = item {
            finder.inputs.links[link].items.extend(needs);
        }
    }
    let outside = finder.outside;
    inputs.links.push(link(None, LinkKind::Collection, outside));
    Ok(())
}

fn first_folders(pasted: &PastedLink) -> Vec<PathBuf> {
    let mut lists = linker::run_paths(&pasted.linker_words());
    for name in ["LD_RUN_PATH", "LD_LIBRARY_PATH"] {
        lists.extend(variable(pasted, name));
    }
    let output = pasted.folder.join(&pasted.output);
    let folders = lists.iter().flat_map(|list| folders_in(list, &output));
    folders.map(|folder| pasted.folder.join(folder)).collect()
}

/// `$ORIGIN` is the folder of `file`.
fn folders_in(list: &str, file: &Path) -> Vec<PathBuf> {
    let origin = file.parent().unwrap_or(file).to_string_lossy();
    let list = list
        .replace("${ORIGIN}", &origin)
        .replace("$ORIGIN", &origin);
    let folders = list.split(':').filter(|folder| !folder.is_empty());
    folders.map(PathBuf::from).collect()
}

impl Finder<'_, '_> {
    /// `None` if the file is no shared library.
    async fn meet(&mut self, file: &Surveyed) -> Option<LinkItem> {
        let names = file.names.as_ref().ok()?;
        let ExternalContent::Shared { soname, .. } = &names.content else {
            return None;
        };
        let soname = soname.as_deref().unwrap_or(file_name(&file.path));
        if let Some(item) = self.known.get(soname) {
            return Some(item.clone());
        }
        let item = match self.own(file).await {
            Some(input) => self.inputs.item(&file.path, input),
            None => {
                self.outside.push(external(names.clone()));
                external(names.clone())
            }
        };
        self.known.insert(soname.into(), item.clone());
        self.waiting.push_back((names.clone(), item.clone()));
        Some(item)
    }

    /// A library that cannot be read in full is still known by its exports.
    async fn own(&mut self, file: &Surveyed) -> Option<OwnInput> {
        if !self.inputs.is_own(file) {
            return None;
        }
        self.inputs.add(&file.path).await.ok()
    }

    async fn needs_of(&mut self, library: &External) -> Result<Vec<LinkItem>, Halt> {
        let ExternalContent::Shared { libraries, .. } = &library.content else {
            return Ok(Vec::new());
        };
        let mut items = Vec::new();
        for soname in libraries {
            let item = self.find(soname, Path::new(&library.path)).await?;
            let why = format!("it needs {soname}, which is on no path that the linker searches");
            items.push(item.unwrap_or(LinkItem::Skipped(why)));
        }
        Ok(items)
    }

    async fn find(&mut self, soname: &str, needer: &Path) -> Result<Option<LinkItem>, Halt> {
        if let Some(item) = self.known.get(soname) {
            return Ok(Some(item.clone()));
        }
        let mut folders = self.first_folders.clone();
        if soname.contains('/') {
            folders = vec![self.inputs.folder.clone()];
        }
        if let Ok(file) = File::open(needer) {
            let list = binary::run_path(&ReadCache::new(file)).unwrap_or_default();
            folders.extend(folders_in(&list, needer));
        }
        folders.extend(self.last_folders.iter().map(PathBuf::from));
        let mut paths = folders.iter().map(|folder| folder.join(soname));
        let Some(path) = paths.find_map(|path| in_real_folder(&path)) else {
            return Ok(None);
        };
        Ok(match self.farm.surveyed(path).await? {
            Some(file) => self.meet(&file).await,
            None => None,
        })
    }
}
