//! Starts a farm or a case. Neither ever replaces what is already there.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{
    Error, Result,
    destination::{Destination, is_free, write_folder},
};
use crate::{
    input::config::{self, CASES_FOLDER, Project, starter},
    model::Selector,
    report::command::start::{NewCase, NewFarm},
};

/// Writes the starting matrix, and beside it the folder of cases.
pub fn new_farm(matrix: PathBuf, with_shipped_cases: bool) -> Result<NewFarm> {
    let cases_folder = matrix.with_file_name(CASES_FOLDER);
    fs::create_dir_all(&cases_folder).map_err(Error::bad_destination(&cases_folder))?;
    let mut farm = NewFarm {
        wrote_matrix: is_free(&matrix),
        matrix,
        cases_folder,
        written_cases: Vec::new(),
        kept_cases: Vec::new(),
    };
    if farm.wrote_matrix {
        write_matrix(&farm.matrix).map_err(Error::bad_destination(&farm.matrix))?;
    }
    if with_shipped_cases {
        write_shipped_cases(&mut farm)?;
    }
    Ok(farm)
}

fn write_matrix(path: &Path) -> io::Result<()> {
    fs::File::create_new(path)?.write_all(starter::MATRIX.as_bytes())
}

fn write_shipped_cases(farm: &mut NewFarm) -> Result<()> {
    for (name, files) in starter::shipped_cases() {
        let folder = farm.cases_folder.join(name);
        if is_free(&folder) {
            write_folder(&folder, &files)?;
            farm.written_cases.push(folder);
        } else {
            farm.kept_cases.push(folder);
        }
    }
    Ok(())
}

/// Writes a case made of the user's files, or a small working program if `from` is empty.
pub fn new_case(
    project: &Project,
    name: String,
    from: &[PathBuf],
    watch: &[String],
    vary: &[Selector],
    flags: &[String],
) -> Result<NewCase> {
    let case = if from.is_empty() {
        starter::case(&name, &project.matrix)?
    } else {
        config::loose_case(&name, from, watch, vary, flags, &project.matrix)?
    };
    let destination = Destination::new(&project.cases_dir(), name, "name")?;
    let files = starter::folder(&case);
    destination.write(&files)?;
    Ok(NewCase {
        name: destination.name,
        folder: destination.folder,
        files: files.into_keys().collect(),
        mentions_specifier: !case.vary.is_empty() || config::mentions_specifier(&case.files),
    })
}
