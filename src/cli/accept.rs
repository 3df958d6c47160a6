//! `linkfarm accept`.

mod document;
mod proposal;

use std::{collections::BTreeMap, fs, io::Write, path::Path};

use serde_json::json;

use self::proposal::{Proposal, propose};
use super::{Context, Error, Exit, Result};
use crate::{
    input::config::{Project, Request},
    model::{
        Cell, CellGlob, FORMAT, Outcome, Run,
        text::{count, printable},
    },
};

/// Record the last run as the expectations of its cases
///
/// Adds the fewest rules to each expect.toml that make the cells `expected`, and shows the difference.
/// Comments and hand-written rules stay. Rules marked `# accepted` are linkfarm's own, and it may rewrite them.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkfarm accept 'inline-helper/inline/gcc-*'")]
pub struct Args {
    /// The cells to accept [default: every cell of the run]
    #[arg(value_name = "CASE_DIR | CELL_GLOB")]
    cells: Vec<String>,
    /// The run to accept: an id, or the start of one
    #[arg(long, default_value = "latest")]
    run: String,
    /// Spend more rules to name compiler families and versions rather than toolchains
    #[arg(long)]
    by_version: bool,
    /// Show the difference and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let project = cx.project()?;
    let store = cx.store(&project);
    let id = store.resolve(&args.run)?;
    // Whoever types this means the run that they just saw, so an older one must not stand in.
    if let Some(newest) = store
        .ids()?
        .last()
        .filter(|newest| args.run == "latest" && **newest != id)
    {
        store.load(newest)?;
    }
    let run = store.load(&id)?;
    let mut proposals = Vec::new();
    for (argument, cells) in chosen(&args.cells, &run, &project)? {
        let request = Request {
            arguments: vec![argument],
            ..Request::default()
        };
        let selected = project.select(&request).map_err(|error| {
            Error::bad_input(format!(
                "{error}\nFor a case outside cases/, give its folder: `linkfarm accept ./NAME`"
            ))
        })?;
        let proposal = propose(&project, &selected, &run, &cells, args.by_version)?;
        proposal
            .warning
            .iter()
            .for_each(|warning| cx.say(&format!("warning: {warning}")));
        proposals.extend((proposal.old != proposal.new).then_some(proposal));
    }
    for proposal in proposals.iter().filter(|_| !args.dry_run) {
        let failed = |error| {
            Error::indeterminate(format!("cannot write {}: {error}", proposal.path.display()))
        };
        replace(&proposal.path, &proposal.new).map_err(failed)?;
    }

    let diffs: Vec<String> = proposals
        .iter()
        .map(|proposal| diff(proposal, &project.root))
        .collect();
    let files = proposals
        .iter()
        .zip(&diffs)
        .map(|(p, diff)| json!({ "path": p.path.to_string_lossy(), "diff": diff }));
    let result = json!({ "format": FORMAT, "run": id, "written": !args.dry_run, "files": Vec::from_iter(files) });
    cx.result(&result, || {
        let lines =
            diffs
                .iter()
                .flat_map(|diff| diff.lines())
                .map(|line| match line.chars().next() {
                    Some('+') => format!("{}\n", console::style(printable(line)).green()),
                    Some('-') => format!("{}\n", console::style(printable(line)).red()),
                    _ => format!("{}\n", printable(line)),
                });
        let summary = match (proposals.len(), args.dry_run) {
            (0, _) => format!("Nothing to change: the expectations already hold for run {id}.\n"),
            (files, true) => format!(
                "Accepting run {id} would change {}.\n",
                count(files, "file")
            ),
            (files, false) => format!("Accepted run {id}: {} changed.\n", count(files, "file")),
        };
        lines.chain([summary]).collect()
    })?;
    Ok(Exit::Done)
}

/// The cells that the arguments choose, under the argument that finds their case: its folder or its name.
fn chosen<'a>(
    arguments: &[String],
    run: &'a Run,
    project: &Project,
) -> Result<BTreeMap<String, Vec<&'a Cell>>> {
    let (mut globs, mut folders) = (Vec::new(), BTreeMap::new());
    for argument in arguments {
        let mut own = vec![argument.clone()];
        if argument.starts_with(['.', '/']) || argument.starts_with("cases/") {
            let selected = project
                .select(&Request {
                    arguments: own,
                    ..Request::default()
                })
                .map_err(Error::bad_input)?;
            own = selected
                .cases
                .iter()
                .map(|case| case.name.clone())
                .collect();
            folders.extend(selected.folders);
        }
        let own: Vec<CellGlob> = own
            .iter()
            .map(|glob| glob.parse().map_err(Error::bad_input))
            .collect::<Result<_>>()?;
        if !run
            .cells
            .iter()
            .any(|cell| own.iter().any(|glob| glob.matches(&cell.id)))
        {
            return Err(Error::bad_input(format!(
                "run {} has no cell that matches `{argument}`",
                run.id
            )));
        }
        globs.extend(own);
    }
    let cells = run
        .cells
        .iter()
        .filter(|cell| globs.is_empty() || globs.iter().any(|g| g.matches(&cell.id)));
    let indeterminate: Vec<&Cell> = cells
        .clone()
        .filter(|cell| cell.outcome == Outcome::Indeterminate)
        .collect();
    if let Some(first) = indeterminate.first() {
        return Err(Error::indeterminate(format!(
            "nothing was accepted: run {} has {}, such as {} ({}). Run them again, or name the other cells",
            run.id,
            count(indeterminate.len(), "indeterminate cell"),
            first.id,
            first.reason.as_deref().unwrap_or("no reason was recorded"),
        )));
    }
    let mut chosen: BTreeMap<String, Vec<&Cell>> = BTreeMap::new();
    for cell in cells.filter(|cell| cell.outcome.is_observed()) {
        let folder = folders
            .get(&cell.id.case)
            .map(|folder| folder.to_string_lossy().into_owned());
        chosen
            .entry(folder.unwrap_or_else(|| cell.id.case.clone()))
            .or_default()
            .push(cell);
    }
    match chosen.is_empty() {
        true => Err(Error::indeterminate(
            "nothing was accepted: every chosen cell is unsupported",
        )),
        false => Ok(chosen),
    }
}

fn diff(proposal: &Proposal, root: &Path) -> String {
    let name = proposal
        .path
        .strip_prefix(root)
        .unwrap_or(&proposal.path)
        .to_string_lossy();
    similar::TextDiff::from_lines(&proposal.old, &proposal.new)
        .unified_diff()
        .header(&name, &name)
        .to_string()
}

/// Writes the whole file or leaves the old one, through a symbolic link and with the same mode and line ends.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let mode = fs::metadata(&path).map(|about| about.permissions());
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    let crlf = fs::read(&path).is_ok_and(|old| old.windows(2).any(|pair| pair == b"\r\n"));
    file.write_all(
        text.replace('\n', if crlf { "\r\n" } else { "\n" })
            .as_bytes(),
    )?;
    file.as_file()
        .set_permissions(mode.unwrap_or(std::os::unix::fs::PermissionsExt::from_mode(0o644)))?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}
