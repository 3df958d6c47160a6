//! The arguments of `run` into cases and cells.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    Error, Project,
    bounds::{MIB, RUN_BYTES},
    builtin,
    cells::{Lists, Picked},
    error::Problem,
    load_case, near_misses, read_folder, warnings,
    wish::Wish,
};
use crate::model::{Case, CellId, Selection};

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Case folders and cell globs. None means every case.
    pub arguments: Vec<String>,
    pub toolchains: Vec<String>,
    pub variants: Vec<String>,
    pub profiles: Vec<String>,
}

impl From<&Selection> for Request {
    fn from(selection: &Selection) -> Self {
        Self {
            arguments: selection.cells.clone(),
            toolchains: selection.toolchains.clone(),
            variants: selection.variants.clone(),
            profiles: selection.profiles.clone(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Selected {
    /// A shard keeps those of the whole selection, so some may have no cell here.
    pub cases: Vec<Arc<Case>>,
    /// By case, variant, toolchain and profile, each in the order in which it was asked for.
    pub cells: Vec<CellId>,
    pub selection: Selection,
    /// Where each case was read from. Built-in cases and those made in memory have no folder.
    pub folders: BTreeMap<String, PathBuf>,
    pub warnings: Vec<String>,
}

impl Selected {
    /// The toolchains that the cells need: their own, and those of single units.
    pub fn toolchains(&self) -> BTreeSet<&String> {
        let mut toolchains: BTreeSet<&String> = self.cells.iter().map(|id| &id.toolchain).collect();
        let used: BTreeSet<&String> = self.cells.iter().map(|id| &id.case).collect();
        for case in &self.cases {
            if used.contains(&case.name) {
                toolchains.extend(case.unit_toolchains());
            }
        }
        toolchains
    }
}

impl Project {
    pub fn select(&self, request: &Request) -> Result<Selected, Error> {
        let mut wishes = Vec::new();
        for argument in &request.arguments {
            wishes.extend(Wish::of_argument(self, argument)?);
        }
        if request.arguments.is_empty() {
            wishes.push(Wish::of_glob(self, Wish::EVERYTHING)?);
        }
        let (cases, folders) = self.load_all(&wishes)?;
        let mut selected = self.pick(cases, &wishes, request)?;
        for case in &selected.cases {
            if let Some(Some(folder)) = folders.get(case.name.as_str()) {
                selected
                    .folders
                    .insert(case.name.clone(), folder.to_path_buf());
            }
        }
        if request.arguments.is_empty() {
            selected
                .warnings
                .extend(near_misses::beside_cases(&self.cases_dir()));
        }
        if selected.folders.len() < selected.cases.len() {
            let warning = "there is no cases/ folder here, so these are the cases built into linkfarm; \
                           `linkfarm init` writes them out to edit";
            selected.warnings.insert(0, warning.into());
        }
        Ok(selected)
    }

    /// The same for a case that is not on disk. Any arguments are cell globs.
    pub fn select_case(&self, case: Case, request: &Request) -> Result<Selected, Error> {
        let own = [case.name.clone()];
        let globs = if request.arguments.is_empty() {
            &own[..]
        } else {
            &request.arguments
        };
        let mut wishes = Vec::new();
        for glob in globs {
            wishes.push(Wish::among(glob, &own, None)?);
        }
        let mut selected = self.pick(vec![case], &wishes, request)?;
        selected.selection.cells = globs.to_vec();
        Ok(selected)
    }

    fn pick(
        &self,
        mut cases: Vec<Case>,
        wishes: &[Wish],
        request: &Request,
    ) -> Result<Selected, Error> {
        let lists = Lists::new(&self.matrix, &cases, request)?;
        let (cells, mut globs) = pick_cells(&lists, &cases, wishes)?;
        if globs == [Wish::EVERYTHING] {
            globs.clear();
        }
        let used: BTreeSet<&String> = cells.iter().map(|cell| &cell.case).collect();
        cases.retain(|case| used.contains(&case.name));
        let mut selection = lists.selection(globs);
        // The selection must select the same again among only the cases that are kept.
        selection.variants.retain(|name| {
            self.matrix.variants.contains_key(name)
                || cases
                    .iter()
                    .any(|case| case.own_variants.contains_key(name))
        });
        Ok(Selected {
            warnings: cases
                .iter()
                .flat_map(|case| warnings::about(case, &self.matrix))
                .collect(),
            cases: cases.into_iter().map(Arc::new).collect(),
            cells,
            selection,
            folders: BTreeMap::new(),
        })
    }

    /// Each case once, in the order in which it is first named.
    fn load_all<'a>(&self, wishes: &'a [Wish]) -> Result<(Vec<Case>, Folders<'a>), Error> {
        let mut cases = Vec::new();
        let mut folders = Folders::new();
        let mut bytes = 0;
        for (name, folder) in wishes.iter().flat_map(|wish| &wish.cases) {
            let folder = folder.as_deref();
            if let Some(earlier) = folders.insert(name, folder) {
                if real_path(earlier) != real_path(folder) {
                    return Err(Error::request(format!(
                        "two different cases are named `{name}`"
                    )));
                }
                continue;
            }
            let case = self.load(name, folder)?;
            for blob in case.files.values() {
                bytes += blob.bytes().len() as u64;
            }
            if bytes > RUN_BYTES {
                let cause = format!(
                    "the cases of a run may hold {} MiB at most",
                    RUN_BYTES / MIB
                );
                let problem = Problem::new(cause, "run them in several parts");
                return Err(Error::request(problem));
            }
            cases.push(case);
        }
        Ok((cases, folders))
    }

    fn load(&self, name: &str, folder: Option<&Path>) -> Result<Case, Error> {
        if let Some(folder) = folder
            && self.matrix.projects.contains_key(name)
        {
            let has_folder = folder.symlink_metadata().is_ok();
            let files = if has_folder {
                read_folder(folder)?
            } else {
                Default::default()
            };
            return super::project_table::load(name, files, folder, &self.matrix);
        }
        if let Some(folder) = folder {
            return load_case(name, read_folder(folder)?, folder, &self.matrix);
        }
        let origin = Path::new("the built-in cases").join(name);
        let files = builtin::case(name).unwrap_or_default();
        load_case(name, files, &origin, &self.matrix)
    }
}

/// By name, the folder of each case that has one.
type Folders<'a> = BTreeMap<&'a str, Option<&'a Path>>;

fn real_path(folder: Option<&Path>) -> Option<PathBuf> {
    folder?.canonicalize().ok()
}

/// The cells that the wishes select, and the globs of those wishes that select any.
fn pick_cells(
    lists: &Lists,
    cases: &[Case],
    wishes: &[Wish],
) -> Result<(Vec<CellId>, Vec<String>), Error> {
    let by_name: BTreeMap<&String, &Case> = cases.iter().map(|case| (&case.name, case)).collect();
    let mut picked = Picked::default();
    let mut globs = Vec::new();
    let mut first_excused = None;
    for wish in wishes {
        let cases: Vec<&Case> = wish.cases.iter().map(|(name, _)| by_name[name]).collect();
        if picked.add(lists, &wish.glob, &cases)? {
            globs.push(wish.glob.to_string());
            continue;
        }
        let problem = lists.why_nothing(&wish.glob, cases.first().copied());
        // `cases/* --variant fix` may name cases that lack the variant. A mistyped glob may not pass.
        let names_only_cases = wish.glob.parts().len() == 1;
        if !names_only_cases {
            return Err(Error::request(problem));
        }
        first_excused.get_or_insert(problem);
    }
    let cells = picked.cells(cases);
    if cells.is_empty() {
        let problem = first_excused.unwrap_or_else(|| "no cell is selected".into());
        return Err(Error::request(problem));
    }
    Ok((cells, globs))
}
