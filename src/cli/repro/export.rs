//! `linkfarm repro --export`.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use serde_json::json;

use super::stored::Stored;
use crate::{
    cli::{Context, Error, Exit, Result, init::cannot_write},
    input::config::write_folder,
    model::{
        Blob, Case, FORMAT, Files, Matrix,
        text::{count, printable, shell_word},
    },
    report::cell::{Subject, bug, dockerfile, nearest::Contrast, script, script::Commands},
};

/// Where the sources go if one of them, or a target, has the name of a file that is written beside them.
const APART: &str = "sources";

/// A cell that stopped before its first command has nothing to hand over.
pub fn commands<'a>(subject: Subject<'a>, matrix: &Matrix) -> Result<Commands<'a>> {
    let cell = subject.cell;
    match subject.steps().next() {
        Some(_) => Ok(Commands::of(subject, &matrix.limits)),
        None => Err(Error::bad_input(format!(
            "{} ran no command, being {}: {}",
            cell.id,
            cell.outcome,
            cell.reason.as_deref().unwrap_or("no reason was recorded")
        ))),
    }
}

/// `files`, with the script and the sources. Gives the sources' folder if they have one of their own.
pub fn with_script(
    files: &mut Files,
    commands: &Commands,
    case: &Case,
    sources: Files,
) -> Option<&'static str> {
    let top = |path: &str| path.split('/').next().unwrap_or(path).to_ascii_lowercase();
    let taken: Vec<String> = files
        .keys()
        .map(|path| top(path))
        .chain([script::FILE.into()])
        .collect();
    let mut names = sources
        .keys()
        .chain(case.targets.iter().map(|target| &target.name));
    let folder = names
        .any(|name| taken.contains(&top(name)))
        .then_some(APART);
    let placed = |path: String| folder.map_or(path.clone(), |folder| format!("{folder}/{path}"));
    files.extend(sources.into_iter().map(|(path, blob)| (placed(path), blob)));
    files.insert(script::FILE.into(), Blob::new(commands.script(folder)));
    folder
}

pub fn run(
    cx: &Context,
    stored: &Stored,
    matrix: &Matrix,
    case: &Case,
    folder: &Path,
) -> Result<Exit> {
    let subject = stored.subject();
    let commands = commands(subject, matrix)?;
    if !subject.cell.outcome.is_observed() {
        cx.say(&format!(
            "note: the cell is {}, so its commands may stop short",
            subject.cell.outcome
        ));
    }
    let nearest = stored
        .neighbours()?
        .0
        .map(|other| Contrast::between(subject, other.subject()));
    let mut files = dockerfile::files(subject, matrix);
    let report = bug::render(subject, &case.files, &commands.plain(), nearest.as_ref());
    files.insert(bug::FILE.into(), Blob::new(report));
    with_script(&mut files, &commands, case, case.files.clone());

    match fs::read_dir(folder).map(|mut entries| entries.next().is_none()) {
        // The folder itself stays, since a shell or a container may be standing in it.
        Ok(true) => {
            for (path, blob) in &files {
                crate::report::files::write(&folder.join(path), blob.bytes())?;
            }
        }
        _ if folder.symlink_metadata().is_ok() => {
            return Err(Error::bad_input(format!(
                "{} is in the way: name a new or empty folder",
                folder.display()
            )));
        }
        _ => write_folder(&Path::new(".").join(folder), &files).map_err(cannot_write(folder))?,
    }
    for (path, _) in files
        .iter()
        .filter(|(_, blob)| blob.bytes().starts_with(b"#!"))
    {
        fs::set_permissions(folder.join(path), fs::Permissions::from_mode(0o755))
            .map_err(cannot_write(folder))?;
    }

    let warning = bug::program_at_fault(subject);
    let result = json!({
        "format": FORMAT,
        "run": stored.run.id,
        "id": stored.cell.id,
        "folder": folder.to_string_lossy(),
        "files": files.keys().collect::<Vec<_>>(),
        "program_at_fault": warning.is_some(),
        "warning": warning,
    });
    cx.result(&result, || {
        let start = if folder.to_string_lossy().starts_with('-') {
            Path::new(".").join(folder)
        } else {
            folder.into()
        };
        let path = |name| shell_word(&start.join(name).to_string_lossy()).into_owned();
        let text = format!(
            "Wrote {} and:\n  {}    builds them, with nothing but the compiler\n  \
             {}  installs that compiler, and runs the script\n  {}   the bug report\n",
            count(case.files.len(), "source file"),
            path(script::FILE),
            path(dockerfile::FILE),
            path(bug::FILE),
        );
        printable(&text).into()
    })?;
    warning
        .iter()
        .for_each(|warning| cx.say(&format!("warning: {warning}")));
    Ok(Exit::Done)
}
