//! A cell's sources, together with the script that builds them.

use crate::{
    model::{Blob, Case, Files, Matrix},
    report::cell::{Subject, script, script::Commands},
    workflow::{Error, Result},
};

/// Where the sources go if one of them, or a target, has the name of a file that is written beside them.
const APART: &str = "sources";

/// A cell that stopped before its first command has nothing to hand over.
pub fn commands<'a>(subject: Subject<'a>, matrix: &Matrix) -> Result<Commands<'a>> {
    if subject.steps().next().is_some() {
        return Ok(Commands::of(subject, &matrix.limits));
    }
    let cell = subject.cell;
    Err(Error::BadInput(format!(
        "{} ran no command, being {}: {}",
        cell.id,
        cell.outcome,
        cell.reason.as_deref().unwrap_or("no reason was recorded")
    )))
}

/// Adds the script and the sources to `files`. Gives the sources' folder if they have one of their own.
pub fn add_script_and_sources(
    files: &mut Files,
    commands: &Commands,
    case: &Case,
    sources: Files,
) -> Option<&'static str> {
    let folder = names_clash(files, case, &sources).then_some(APART);
    for (path, blob) in sources {
        match folder {
            Some(folder) => files.insert(format!("{folder}/{path}"), blob),
            None => files.insert(path, blob),
        };
    }
    files.insert(script::FILE.into(), Blob::new(commands.script(folder)));
    folder
}

fn names_clash(files: &Files, case: &Case, sources: &Files) -> bool {
    let mut taken: Vec<String> = files.keys().map(|path| top_name(path)).collect();
    taken.push(script::FILE.into());
    let targets = case.targets.iter().map(|target| &target.name);
    let mut wanted = sources.keys().chain(targets);
    wanted.any(|path| taken.contains(&top_name(path)))
}

/// In lower case, because some file systems do not tell the cases apart.
fn top_name(path: &str) -> String {
    path.split('/').next().unwrap_or(path).to_ascii_lowercase()
}
