//! A farm on disk: its matrix, and where its cases and reports are.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    CASES_FOLDER, Error, MATRIX_FILE, builtin,
    document::Document,
    folder::{is_aside, read_file, text},
    matrix,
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
}

impl Project {
    /// The matrix at `explicit`, else the nearest one in `cwd` or above, on top of the built-in one.
    pub fn find(cwd: &Path, explicit: Option<&Path>) -> Result<Self, Error> {
        let cwd = cwd.canonicalize().map_err(Error::read(cwd))?;
        // A broken link counts as found: passing over it would run another matrix in silence.
        let nearest = || {
            cwd.ancestors()
                .map(|dir| dir.join(MATRIX_FILE))
                .find(|path| path.symlink_metadata().is_ok())
        };
        let mut matrix = matrix::built_in()?;
        let built_in_toolchains = matrix.default_toolchains.clone();
        let (mut root, mut matrix_path) = (cwd.clone(), None);
        if let Some(path) = explicit.map(|path| cwd.join(path)).or_else(nearest) {
            let blob = read_file(&path)?;
            root = path
                .parent()
                .unwrap_or(&cwd)
                .canonicalize()
                .map_err(Error::read(&path))?;
            matrix::add(
                &mut matrix,
                &Document::new(&text(&blob), &path)?,
                Some(&root),
            )?;
            matrix_path = path.file_name().map(|name| root.join(name));
        }
        Ok(Self {
            root,
            matrix_path,
            matrix,
            cwd,
            built_in_toolchains,
        })
    }

    pub fn reports_dir(&self, explicit: Option<&Path>) -> PathBuf {
        explicit.map_or_else(|| self.root.join("reports"), |path| self.cwd.join(path))
    }

    pub fn cases_dir(&self) -> PathBuf {
        self.root.join(CASES_FOLDER)
    }

    /// Whether the user's matrix lists default toolchains other than the built-in ones.
    pub fn chose_toolchains(&self) -> bool {
        self.matrix.default_toolchains != self.built_in_toolchains
    }

    /// With no `cases/` at all, the shipped cases stand in.
    pub(super) fn uses_shipped_cases(&self) -> bool {
        self.cases_dir().symlink_metadata().is_err()
    }

    pub(super) fn case_names(&self) -> Result<Vec<String>, Error> {
        let dir = self.cases_dir();
        let mut names = Vec::new();
        if self.uses_shipped_cases() {
            names = builtin::case_names();
        } else {
            for entry in fs::read_dir(&dir).map_err(Error::read(&dir))? {
                let entry = entry.map_err(Error::read(&dir))?;
                let name = entry.file_name().to_string_lossy().into_owned();
                if !is_aside(&name) && !entry.path().is_file() {
                    names.push(name);
                }
            }
        }
        names.sort();
        Ok(names)
    }
}
