//! The arguments of `run` into cases and cells.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    CASES_FOLDER, Error, Project,
    bounds::{MIB, RUN_BYTES},
    builtin,
    cells::{Lists, Picked},
    error::Problem,
    folder::is_aside,
    load_case, read_folder, warnings,
};
use crate::model::{Case, CellGlob, CellId, Selection, is_name};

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
        let Selection {
            cells,
            toolchains,
            variants,
            profiles,
            shard: _,
        } = selection.clone();
        Self {
            arguments: cells,
            toolchains,
            variants,
            profiles,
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
        let used: BTreeSet<&String> = self.cells.iter().map(|id| &id.case).collect();
        let cases = self.cases.iter().filter(|case| used.contains(&case.name));
        self.cells
            .iter()
            .map(|id| &id.toolchain)
            .chain(cases.flat_map(|case| case.unit_toolchains()))
            .collect()
    }
}

/// One argument: the cases that it names, and its glob for the rest of the id.
struct Wish {
    glob: CellGlob,
    /// Each with its folder, unless it is built in.
    cases: Vec<(String, Option<PathBuf>)>,
}

impl Project {
    pub fn select(&self, request: &Request) -> Result<Selected, Error> {
        let mut wishes = Vec::new();
        for argument in &request.arguments {
            wishes.extend(self.wish(argument)?);
        }
        if request.arguments.is_empty() {
            wishes.push(self.wish_glob("*")?);
        }
        let (mut cases, mut bytes) = (Vec::new(), 0);
        let mut places: BTreeMap<&String, &Option<PathBuf>> = BTreeMap::new();
        for (name, folder) in wishes.iter().flat_map(|wish| &wish.cases) {
            let real = |folder: &Option<PathBuf>| {
                folder.as_ref().and_then(|path| path.canonicalize().ok())
            };
            match places.insert(name, folder) {
                Some(other) if real(other) == real(folder) => continue,
                Some(_) => {
                    return Err(Error::request(format!(
                        "two different cases are named `{name}`"
                    )));
                }
                None => {}
            }
            let case = self.load(name, folder.as_deref())?;
            bytes += case
                .files
                .values()
                .map(|blob| blob.bytes().len() as u64)
                .sum::<u64>();
            if bytes > RUN_BYTES {
                let cause = format!(
                    "the cases of a run may hold {} MiB at most",
                    RUN_BYTES / MIB
                );
                return Err(Error::request(Problem::new(
                    cause,
                    "run them in several parts",
                )));
            }
            cases.push(case);
        }
        let mut selected = self.pick(cases, &wishes, request)?;
        let chosen = selected
            .cases
            .iter()
            .map(|case| (&case.name, places[&case.name]));
        selected.folders = chosen
            .filter_map(|(name, folder)| Some((name.clone(), folder.clone()?)))
            .collect();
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
        let wishes = globs.iter().map(|glob| wish_among(glob, &own, |_| None));
        let wishes: Vec<Wish> = wishes.collect::<Result<_, _>>()?;
        let mut selected = self.pick(vec![case], &wishes, request)?;
        selected.selection.cells = globs.to_vec();
        Ok(selected)
    }

    fn pick(
        &self,
        cases: Vec<Case>,
        wishes: &[Wish],
        request: &Request,
    ) -> Result<Selected, Error> {
        let lists = Lists::new(&self.matrix, &cases, request)?;
        let by_name: BTreeMap<&String, &Case> =
            cases.iter().map(|case| (&case.name, case)).collect();
        let mut picked = Picked::default();
        let (mut globs, mut idle) = (Vec::new(), None);
        for wish in wishes {
            let cases: Vec<&Case> = wish.cases.iter().map(|(name, _)| by_name[name]).collect();
            if picked.add(&lists, &wish.glob, &cases)? {
                globs.push(wish.glob.to_string());
                continue;
            }
            let problem = lists.why_nothing(&wish.glob, cases.first().copied());
            // `cases/* --variant fix` may name cases that lack the variant. A mistyped glob may not pass.
            match wish.glob.parts() {
                [_] => idle = idle.or(Some(problem)),
                _ => return Err(Error::request(problem)),
            }
        }
        let cells = picked.cells(&cases);
        if cells.is_empty() {
            return Err(Error::request(
                idle.unwrap_or_else(|| "no cell is selected".into()),
            ));
        }
        let used: BTreeSet<&String> = cells.iter().map(|cell| &cell.case).collect();
        let cases: Vec<Arc<Case>> = cases
            .into_iter()
            .filter(|case| used.contains(&case.name))
            .map(Arc::new)
            .collect();
        let mut selection = lists.selection(if globs == ["*"] { Vec::new() } else { globs });
        // The selection must select the same again among only the cases that are kept.
        selection.variants.retain(|name| {
            self.matrix.variants.contains_key(name)
                || cases
                    .iter()
                    .any(|case| case.own_variants.contains_key(name))
        });
        let warnings = cases
            .iter()
            .flat_map(|case| warnings::about(case))
            .collect();
        Ok(Selected {
            cases,
            cells,
            selection,
            folders: BTreeMap::new(),
            warnings,
        })
    }

    fn load(&self, name: &str, folder: Option<&Path>) -> Result<Case, Error> {
        match folder {
            Some(folder) => load_case(name, read_folder(folder)?, folder, &self.matrix),
            None => {
                let origin = Path::new("the built-in cases").join(name);
                load_case(
                    name,
                    builtin::case(name).unwrap_or_default(),
                    &origin,
                    &self.matrix,
                )
            }
        }
    }

    fn wish(&self, argument: &str) -> Result<Option<Wish>, Error> {
        let in_cases = argument
            .strip_prefix(CASES_FOLDER)
            .and_then(|rest| rest.strip_prefix('/'));
        if !argument.starts_with(['.', '/']) && in_cases.is_none() {
            return self.wish_glob(argument).map(Some);
        }
        let path = self.cwd.join(argument);
        let real = match (path.canonicalize(), in_cases) {
            (Ok(real), _) => real,
            // From another folder of the farm, or with the built-in cases, this is still a case's name.
            (Err(_), Some(name)) => {
                return self
                    .wish_glob(if name.is_empty() { "*" } else { name })
                    .map(Some);
            }
            (Err(cause), None) => return Err(Error::Read { path, cause }),
        };
        let is_farm = |cases: PathBuf| real == cases || real == self.root;
        if self.cases_dir().canonicalize().is_ok_and(is_farm) {
            return self.wish_glob("*").map(Some);
        }
        let name = path
            .file_name()
            .or(real.file_name())
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        match real.is_dir() {
            true => {
                // A folder that cannot name a case is refused when it is loaded.
                let glob = parse_glob(if is_name(&name) { &name } else { "*" })?;
                Ok(Some(Wish {
                    glob,
                    cases: vec![(name, Some(path.components().collect()))],
                }))
            }
            // A shell's `cases/*` brings the README along.
            false if is_aside(&name) => Ok(None),
            false => {
                let hint = "name its folder, or give loose files to `linkfarm try`";
                Err(Error::file(
                    &path,
                    Problem::new("this is a file, not a case's folder", hint),
                ))
            }
        }
    }

    fn wish_glob(&self, glob: &str) -> Result<Wish, Error> {
        let names = self.case_names()?;
        if names.is_empty() {
            let problem = Problem::new("there is no case here", "`linkfarm new NAME` starts one");
            return Err(Error::file(&self.cases_dir(), problem));
        }
        let on_disk = !self.uses_shipped_cases();
        wish_among(glob, &names, |name| {
            on_disk.then(|| self.cases_dir().join(name))
        })
        .map_err(|error| match self.cwd.join(glob).is_dir() {
            true => Error::request(Problem::new(
                format!("no case is named `{glob}`"),
                format!("to run that folder, write `./{glob}`"),
            )),
            false => error,
        })
    }
}

fn parse_glob(text: &str) -> Result<CellGlob, Error> {
    text.parse::<CellGlob>()
        .map_err(|error| Error::request(error.to_string()))
}

fn wish_among(
    glob: &str,
    names: &[String],
    folder: impl Fn(&str) -> Option<PathBuf>,
) -> Result<Wish, Error> {
    let glob = parse_glob(glob)?;
    let case = &glob.parts()[0];
    let cases: Vec<_> = names
        .iter()
        .filter(|name| case.matches(name))
        .map(|name| (name.clone(), folder(name)))
        .collect();
    match cases.is_empty() {
        true => Err(Error::request(Problem::unknown(
            "case",
            case.as_str(),
            names,
        ))),
        false => Ok(Wish { glob, cases }),
    }
}
