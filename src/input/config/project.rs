//! A farm on disk: its matrix, and where its cases and reports are.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    CASES_FOLDER, Error, MATRIX_FILE, builtin,
    document::Document,
    folder::{is_aside, read_file},
    matrix, near_misses, own_compiler, text,
};
use crate::model::Matrix;

#[derive(Clone, Debug)]
pub struct Project {
    /// The folder of the matrix, else the working folder. It is absolute.
    pub root: PathBuf,
    /// `None` when only the built-in matrix is in use.
    pub matrix_path: Option<PathBuf>,
    pub matrix: Matrix,
    /// Where paths on the command line start.
    pub(super) cwd: PathBuf,
    built_in_toolchains: Vec<String>,
    /// The toolchains that the command line defines.
    own_compilers: Vec<String>,
}

impl Project {
    /// The matrix at `explicit`, else the nearest one in `cwd` or above, on top of the built-in one.
    pub fn find(cwd: &Path, explicit: Option<&Path>) -> Result<Self, Error> {
        let cwd = cwd.canonicalize().map_err(Error::read(cwd))?;
        let path = match explicit {
            Some(path) => Some(cwd.join(path)),
            None => nearest_matrix(&cwd),
        };
        let matrix = matrix::built_in()?;
        let mut project = Self {
            root: cwd.clone(),
            matrix_path: None,
            built_in_toolchains: matrix.default_toolchains.clone(),
            own_compilers: Vec::new(),
            matrix,
            cwd,
        };
        if let Some(path) = path {
            project.add_matrix(&path)?;
        }
        Ok(project)
    }

    /// Makes a toolchain on the host of a compiler, or of its build or install folder.
    pub fn add_own_compiler(&mut self, name: &str, path: &str) -> Result<(), Error> {
        let spec = own_compiler::define(&self.matrix, name, path, &self.cwd)?;
        let is_taken = self.own_compilers.iter().any(|known| known == name);
        if is_taken && self.matrix.toolchains.get(name) != Some(&spec) {
            let cause = format!("two different compilers are named `{name}`");
            return Err(Error::request(cause));
        }
        self.matrix.toolchains.insert(name.into(), spec);
        self.own_compilers.push(name.into());
        Ok(())
    }

    /// The toolchains that the command line defines also hold in the matrix of a stored run.
    pub fn add_own_compilers_to(&self, matrix: &mut Matrix) {
        for (name, spec) in &self.matrix.toolchains {
            if self.own_compilers.contains(name) {
                matrix.toolchains.insert(name.clone(), spec.clone());
            }
        }
    }

    /// A warning for each file that the search for a matrix passed, although it looks like one.
    pub fn misspelt_matrices(&self) -> Vec<String> {
        near_misses::of_matrix(&self.cwd, self.matrix_path.as_deref())
    }

    fn add_matrix(&mut self, path: &Path) -> Result<(), Error> {
        let toml = text(&read_file(path)?);
        let folder = path.parent().unwrap_or(&self.cwd);
        self.root = folder.canonicalize().map_err(Error::read(path))?;
        self.matrix_path = path.file_name().map(|name| self.root.join(name));
        let document = Document::new(&toml, path)?;
        matrix::add(&mut self.matrix, &document, Some(&self.root))
    }

    pub fn reports_dir(&self, explicit: Option<&Path>) -> PathBuf {
        match explicit {
            Some(path) => self.cwd.join(path),
            None => self.root.join("reports"),
        }
    }

    /// The matrix's `name`, else that of its folder.
    pub fn name(&self) -> String {
        let folder = self.root.file_name().unwrap_or(self.root.as_os_str());
        let name = self.matrix.name.clone();
        name.unwrap_or_else(|| folder.to_string_lossy().into())
    }

    pub fn cases_dir(&self) -> PathBuf {
        self.root.join(CASES_FOLDER)
    }

    /// Whether the user's matrix lists default toolchains other than the built-in ones.
    pub fn chose_toolchains(&self) -> bool {
        self.matrix.default_toolchains != self.built_in_toolchains
    }

    /// With no `cases/` at all and no project, the shipped cases stand in.
    pub(super) fn uses_shipped_cases(&self) -> bool {
        self.lacks_cases_dir() && self.matrix.projects.is_empty()
    }

    fn lacks_cases_dir(&self) -> bool {
        self.cases_dir().symlink_metadata().is_err()
    }

    pub(super) fn case_names(&self) -> Result<Vec<String>, Error> {
        let mut names = if self.uses_shipped_cases() {
            builtin::case_names()
        } else if self.lacks_cases_dir() {
            Vec::new()
        } else {
            case_folders_in(&self.cases_dir())?
        };
        names.extend(self.matrix.projects.keys().cloned());
        names.sort();
        names.dedup();
        Ok(names)
    }
}

/// A broken link counts as found: passing over it would run another matrix in silence.
fn nearest_matrix(cwd: &Path) -> Option<PathBuf> {
    cwd.ancestors()
        .map(|dir| dir.join(MATRIX_FILE))
        .find(|path| path.symlink_metadata().is_ok())
}

fn case_folders_in(dir: &Path) -> Result<Vec<String>, Error> {
    let mut names = Vec::new();
    for entry in fs::read_dir(dir).map_err(Error::read(dir))? {
        let entry = entry.map_err(Error::read(dir))?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !is_aside(&name) && !entry.path().is_file() {
            names.push(name);
        }
    }
    Ok(names)
}
