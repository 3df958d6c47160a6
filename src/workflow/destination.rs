//! Where `new` and `reduce` write a case. Nothing that is already there is ever replaced.

use std::path::{Path, PathBuf};

use super::{Error, Result};
use crate::{input::config, model::Files};

/// A folder that is not there yet.
pub struct Destination {
    pub name: String,
    pub folder: PathBuf,
}

impl Destination {
    /// `argument` is how the user gives another name.
    pub fn new(cases: &Path, name: String, argument: &str) -> Result<Self> {
        let folder = cases.join(&name);
        if !is_free(&folder) {
            return Err(Error::BadInput(format!(
                "{} is already there: choose another {argument}",
                config::shown(&folder).display()
            )));
        }
        Ok(Self { name, folder })
    }

    /// For work that takes long, which should not end in finding that its result has no place.
    pub fn check_writable(&self) -> Result<()> {
        let existing = self.folder.ancestors().find(|path| path.exists());
        tempfile::tempfile_in(existing.unwrap_or(Path::new(".")))
            .map_err(Error::bad_destination(&self.folder))?;
        Ok(())
    }

    pub fn write(&self, files: &Files) -> Result<()> {
        write_folder(&self.folder, files)
    }
}

/// Writes a new folder that the user asked for, whole or not at all.
pub fn write_folder(folder: &Path, files: &Files) -> Result<()> {
    config::write_folder(folder, files).map_err(Error::bad_destination(folder))
}

/// Whether nothing has this name, not even a symbolic link that leads nowhere.
pub fn is_free(path: &Path) -> bool {
    path.symlink_metadata().is_err()
}
