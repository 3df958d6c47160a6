//! What one argument of `run` means: a case's folder, or a glob over cells.

use std::path::{Path, PathBuf};

use super::{CASES_FOLDER, Error, Project, error::Problem, folder::is_aside};
use crate::model::{CellGlob, is_name};

/// The cases that an argument names, and its glob for the rest of the id.
pub struct Wish {
    pub glob: CellGlob,
    /// Each with its folder, unless it is built in.
    pub cases: Vec<(String, Option<PathBuf>)>,
}

impl Wish {
    pub const EVERYTHING: &str = "*";

    /// `None` for a file that is no part of any case.
    pub fn of_argument(project: &Project, argument: &str) -> Result<Option<Self>, Error> {
        let name_in_cases = argument
            .strip_prefix(CASES_FOLDER)
            .and_then(|rest| rest.strip_prefix('/'));
        let is_path = argument.starts_with(['.', '/']) || name_in_cases.is_some();
        if !is_path {
            return Self::of_glob(project, argument).map(Some);
        }
        let path = project.cwd.join(argument);
        let glob = match (path.canonicalize(), name_in_cases) {
            (Ok(real), _) if holds_every_case(project, &real) => Self::EVERYTHING,
            (Ok(real), _) => return Self::of_path(&path, &real),
            // From another folder of the farm, or with the built-in cases, this is still a case's name.
            (Err(_), Some("")) => Self::EVERYTHING,
            (Err(_), Some(name)) => name,
            (Err(cause), None) => return Err(Error::Read { path, cause }),
        };
        Self::of_glob(project, glob).map(Some)
    }

    /// Chooses among the cases of the farm.
    pub fn of_glob(project: &Project, glob: &str) -> Result<Self, Error> {
        let names = project.case_names()?;
        let cases_dir = project.cases_dir();
        if names.is_empty() {
            let problem = Problem::new("there is no case here", "`linkfarm new NAME` starts one");
            return Err(Error::file(&cases_dir, problem));
        }
        let parent = if project.uses_shipped_cases() {
            None
        } else {
            Some(cases_dir.as_path())
        };
        let wish = Self::among(glob, &names, parent);
        if wish.is_err() && project.cwd.join(glob).is_dir() {
            return Err(Error::request(Problem::new(
                format!("no case is named `{glob}`"),
                format!("to run that folder, write `./{glob}`"),
            )));
        }
        wish
    }

    /// Chooses among the cases `names`, whose folders lie in `parent` if they have any.
    pub fn among(glob: &str, names: &[String], parent: Option<&Path>) -> Result<Self, Error> {
        let glob = parse_glob(glob)?;
        let pattern = &glob.parts()[0];
        let mut cases = Vec::new();
        for name in names.iter().filter(|name| pattern.matches(name)) {
            cases.push((name.clone(), parent.map(|parent| parent.join(name))));
        }
        if cases.is_empty() {
            return Err(Error::request(Problem::unknown(
                "case",
                pattern.as_str(),
                names,
            )));
        }
        Ok(Self { glob, cases })
    }

    fn of_path(path: &Path, real: &Path) -> Result<Option<Self>, Error> {
        let name = path.file_name().or(real.file_name()).unwrap_or_default();
        let name = name.to_string_lossy().into_owned();
        if real.is_dir() {
            // A folder that cannot name a case is refused when it is loaded.
            let glob = parse_glob(if is_name(&name) {
                &name
            } else {
                Self::EVERYTHING
            })?;
            let cases = vec![(name, Some(path.components().collect()))];
            return Ok(Some(Self { glob, cases }));
        }
        // A shell's `cases/*` brings the README along.
        if is_aside(&name) {
            return Ok(None);
        }
        let hint = "name its folder, or give loose files to `linkfarm try`";
        let problem = Problem::new("this is a file, not a case's folder", hint);
        Err(Error::file(path, problem))
    }
}

/// Whether a folder is the farm's `cases/`, or the farm itself.
fn holds_every_case(project: &Project, real: &Path) -> bool {
    let Ok(cases) = project.cases_dir().canonicalize() else {
        return false;
    };
    real == cases || real == project.root
}

fn parse_glob(text: &str) -> Result<CellGlob, Error> {
    text.parse::<CellGlob>()
        .map_err(|error| Error::request(error.to_string()))
}
