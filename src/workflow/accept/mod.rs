//! Records a run as the expectations of its cases.

mod coverage;
mod document;
mod proposal;

use std::{collections::BTreeMap, fs, io, os::unix::fs::PermissionsExt, path::Path};

use self::proposal::Proposal;
use super::{Error, Result, Workspace};
use crate::{
    input::config::{self, Project, Request, Selected},
    model::{Cell, CellGlob, Gap, Outcome, Run, text::count},
    report::command::accept::Acceptance,
    store::Store,
    sync::write_atomically,
};

pub struct Settings {
    /// Case folders and cell globs. None means every cell of the run.
    pub cells: Vec<String>,
    pub run: String,
    /// Whether rules name compiler families and versions rather than toolchains.
    pub by_version: bool,
    pub dry_run: bool,
}

/// No file is written until the new text of every one is known.
pub fn accept(workspace: &Workspace, settings: &Settings) -> Result<Acceptance> {
    let project = &workspace.project;
    let run = load_run(&workspace.store, &settings.run)?;
    let mut files = Vec::new();
    for (argument, cells) in cells_by_case(project, &run, &settings.cells)? {
        let selected = select(project, &argument).map_err(|error| {
            Error::BadInput(format!(
                "{error}\nFor a case outside cases/, give its folder: `linkfarm accept ./NAME`"
            ))
        })?;
        let proposal = Proposal::new(project, &selected, &run, &cells)?;
        files.extend(proposal.changed_file(settings.by_version)?);
        if let Some(warning) = proposal.staleness() {
            workspace.warn(warning);
        }
    }
    if !settings.dry_run {
        for file in &files {
            replace(&file.path, &file.new).map_err(Error::io("write", &file.path))?;
        }
    }
    Ok(Acceptance {
        run: run.id,
        written: !settings.dry_run,
        files,
    })
}

fn load_run(store: &Store, named: &str) -> Result<Run> {
    let mut id = store.resolve(named)?;
    // Whoever types this means the run that they just saw. If that is damaged, an older one must not stand in.
    if named == "latest"
        && let Some(newest) = store.ids()?.pop()
    {
        id = newest;
    }
    Ok(store.load(&id)?)
}

fn select(project: &Project, argument: &str) -> Result<Selected, config::Error> {
    project.select(&Request {
        arguments: vec![argument.into()],
        ..Request::default()
    })
}

/// The observed cells that the arguments choose, under the argument that finds their case: its folder or its name.
fn cells_by_case<'a>(
    project: &Project,
    run: &'a Run,
    arguments: &[String],
) -> Result<BTreeMap<String, Vec<&'a Cell>>> {
    let mut globs = Vec::new();
    let mut folders = BTreeMap::new();
    for argument in arguments {
        let mut patterns = vec![argument.clone()];
        if is_folder(argument) {
            let selected = select(project, argument)?;
            let cases = selected.cases.iter();
            patterns = cases.map(|case| case.name.clone()).collect();
            folders.extend(selected.folders);
        }
        globs.extend(globs_with_a_match(run, argument, &patterns)?);
    }
    let mut cells: Vec<&Cell> = run.cells.iter().collect();
    if !globs.is_empty() {
        cells.retain(|cell| matches_any(&globs, cell));
    }
    check_none_is_indeterminate(run, &cells)?;
    check_none_lacks_evidence(&cells)?;

    let mut by_case: BTreeMap<String, Vec<&Cell>> = BTreeMap::new();
    for cell in cells.into_iter().filter(|cell| cell.outcome.is_observed()) {
        let argument = match folders.get(&cell.id.case) {
            Some(folder) => folder.to_string_lossy().into_owned(),
            None => cell.id.case.clone(),
        };
        by_case.entry(argument).or_default().push(cell);
    }
    if by_case.is_empty() {
        let message = "nothing was accepted: every chosen cell is unsupported";
        return Err(Error::indeterminate(message));
    }
    Ok(by_case)
}

fn is_folder(argument: &str) -> bool {
    argument.starts_with(['.', '/']) || argument.starts_with("cases/")
}

/// Reads the `patterns` that one argument stands for. At least one must match a cell of the run.
fn globs_with_a_match(run: &Run, argument: &str, patterns: &[String]) -> Result<Vec<CellGlob>> {
    let mut globs = Vec::new();
    for pattern in patterns {
        globs.push(pattern.parse().map_err(Error::bad_input)?);
    }
    if !run.cells.iter().any(|cell| matches_any(&globs, cell)) {
        return Err(Error::BadInput(format!(
            "run {} has no cell that matches `{argument}`",
            run.id
        )));
    }
    Ok(globs)
}

fn matches_any(globs: &[CellGlob], cell: &Cell) -> bool {
    globs.iter().any(|glob| glob.matches(&cell.id))
}

fn check_none_is_indeterminate(run: &Run, cells: &[&Cell]) -> Result<()> {
    let mut indeterminate = cells.to_vec();
    indeterminate.retain(|cell| cell.outcome == Outcome::Indeterminate);
    let Some(first) = indeterminate.first() else {
        return Ok(());
    };
    Err(Error::Indeterminate(format!(
        "nothing was accepted: run {} has {}, such as {} ({}). Run them again, or name the other cells",
        run.id,
        count(indeterminate.len(), "indeterminate cell"),
        first.id,
        first.reason.as_deref().unwrap_or("no reason was recorded"),
    )))
}

/// Its findings and records may be too few. An input of a link that was not read costs it none.
fn check_none_lacks_evidence(cells: &[&Cell]) -> Result<()> {
    for cell in cells {
        let mut gaps = cell.gaps.iter();
        if let Some(gap) = gaps.find(|gap| gap.failed && gap.check != Gap::LINK) {
            return Err(Error::Indeterminate(format!(
                "nothing was accepted: {} has a failed gap ({gap}). Run it again, or name the other cells",
                cell.id
            )));
        }
    }
    Ok(())
}

/// Writes the whole file or leaves the old one, through a symbolic link and with the same mode and line ends.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let permissions = match fs::metadata(&path) {
        Ok(old) => old.permissions(),
        Err(_) => fs::Permissions::from_mode(0o644),
    };
    let old = fs::read(&path).unwrap_or_default();
    let has_crlf = old.windows(2).any(|pair| pair == b"\r\n");
    let line_end = if has_crlf { "\r\n" } else { "\n" };
    write_atomically(&path, text.replace('\n', line_end).as_bytes())?;
    let file = fs::File::open(&path)?;
    file.set_permissions(permissions)?;
    file.sync_all()
}
