//! Writes a stored cell out as a bug report that needs no linkfarm.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use super::bundle;
use crate::{
    input::config::write_folder,
    model::{Blob, Files, Verdict},
    report::{
        self,
        cell::{Subject, bug, dockerfile, nearest::Contrast},
        command::repro::Exported,
    },
    store::verdict::judge,
    workflow::{Error, Result, Workspace, destination::is_free, stored::StoredCell},
};

/// `folder` must be new or empty. It builds nothing.
pub fn export(workspace: &Workspace, stored: &StoredCell, folder: &Path) -> Result<Exported> {
    let (matrix, case) = stored.matrix_and_case()?;
    // A run of the first release does not say which record breaks a rule.
    let mut cell = stored.cell.clone();
    if cell.verdict == Verdict::Unexpected && cell.breaches.is_empty() {
        let version = stored.toolchain(&cell.id.toolchain).version;
        judge(&mut cell, &case.rules, &version);
    }
    let subject = Subject {
        cell: &cell,
        ..stored.subject()
    };
    let commands = bundle::commands(subject, &matrix)?;
    let outcome = stored.cell.outcome;
    if !outcome.is_observed() {
        workspace.note(format!(
            "the cell is {outcome}, so its commands may stop short"
        ));
    }
    let nearest = stored.neighbours()?.nearest;
    let contrast = nearest.map(|other| Contrast::between(subject, other.subject()));
    let sources = stored.cell.sources(&case.files);
    let bug_report = bug::render(
        subject,
        &matrix,
        &sources,
        &commands.plain(),
        contrast.as_ref(),
    );

    let mut files = dockerfile::files(subject, &matrix);
    files.insert(bug::FILE.into(), Blob::new(bug_report));
    bundle::add_script_and_sources(&mut files, &commands, &case, sources);
    write_files(folder, &files)?;
    make_scripts_executable(folder, &files)?;
    Ok(Exported {
        run: stored.run.id.clone(),
        id: stored.cell.id.clone(),
        folder: folder.into(),
        files: files.into_keys().collect(),
        sources: case.files.len(),
        warning: bug::program_at_fault(subject),
    })
}

fn write_files(folder: &Path, files: &Files) -> Result<()> {
    if is_free(folder) {
        let with_parent = Path::new(".").join(folder);
        return write_folder(&with_parent, files).map_err(Error::bad_destination(folder));
    }
    let is_empty = fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    if !is_empty {
        return Err(Error::BadInput(format!(
            "{} is in the way: name a new or empty folder",
            folder.display()
        )));
    }
    // The folder itself stays, since a shell or a container may be standing in it.
    for (path, blob) in files {
        report::files::write(&folder.join(path), blob.bytes())?;
    }
    Ok(())
}

fn make_scripts_executable(folder: &Path, files: &Files) -> Result<()> {
    for (path, blob) in files {
        if blob.bytes().starts_with(b"#!") {
            fs::set_permissions(folder.join(path), fs::Permissions::from_mode(0o755))
                .map_err(Error::bad_destination(folder))?;
        }
    }
    Ok(())
}
