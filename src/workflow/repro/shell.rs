//! A shell in a stored cell's toolchain, with its files and commands at hand.

use super::{bundle, options, restore_toolchains};
use crate::{
    model::{Blob, Case, Files, Output, Role, StepLog, text::shell_line},
    pipeline::{Farm, Session},
    report::{cell::script, command::repro::shell_greeting},
    toolchain::Command,
    workflow::{Result, Workspace, stored::StoredCell},
};

const HISTORY: &str = ".history";

/// bash reads the commands into its history. Any other shell still has the script.
const START: &str = "export PS1=\"$1\" HISTFILE=\"$PWD/.history\" && cd \"$0\" && \
                     if command -v bash >/dev/null; then exec bash --norc; else exec sh; fi";

/// Returns when the user leaves the shell.
pub async fn open_shell(workspace: &Workspace, stored: &StoredCell) -> Result<()> {
    let (matrix, case) = stored.matrix_and_case()?;
    let session = workspace.with_farm_of(matrix, options(), async |farm, stop| {
        let restoring = restore_toolchains(workspace, farm, stored, &case);
        stop.race(restoring).await??;
        // From here on, Ctrl-C belongs to the shell.
        run_shell(workspace, farm, stored, &case).await
    });
    session.await
}

async fn run_shell(
    workspace: &Workspace,
    farm: &Farm,
    stored: &StoredCell,
    case: &Case,
) -> Result<()> {
    let (subject, id) = (stored.subject(), &stored.cell.id);
    let name = &id.toolchain;
    let commands = bundle::commands(subject, &farm.matrix)?;
    let toolchain = farm.toolchain(name).await?;
    let (own, foreign): (Vec<_>, Vec<_>) =
        subject.steps().partition(|step| step.toolchain == *name);

    // The shell has only the cell's own compiler, so the objects of the others are made first.
    let of_cell = stored.cell.sources(&case.files);
    let mut sources = of_cell.clone();
    for step in &foreign {
        sources.extend(compile_again(farm, step, &of_cell).await?);
        let (unit, compiler) = (&step.subject, &step.toolchain);
        workspace.say(format!("{unit} is already compiled, by {compiler}."));
    }
    let lines: Vec<String> = own.iter().map(|step| shell_line(&step.argv)).collect();
    let mut files = Files::from([(HISTORY.into(), Blob::new(lines.join("\n") + "\n"))]);
    let folder = bundle::add_script_and_sources(&mut files, &commands, case, sources);

    let script_folder = if folder.is_some() { ".." } else { "." };
    let mut script = format!("{script_folder}/{}", script::FILE);
    if !foreign.is_empty() {
        script += &format!(" {name}");
    }
    let compiler = toolchain.record.label();
    workspace.say(shell_greeting(id, &compiler, &script, &lines));

    let env: Vec<_> = script::environment(subject, name).into_iter().collect();
    let prompt = format!("{name}$ ");
    let argv = ["sh", "-c", START, folder.unwrap_or("."), &prompt].map(String::from);
    // A shell ends with the status of whatever was typed last, which says nothing about the cell.
    let site = &toolchain.site;
    farm.engine.shell(site, &files, &env, &argv).await?;
    Ok(())
}

/// Runs a logged compile again. Gives its object, if it wrote one.
async fn compile_again(farm: &Farm, step: &StepLog, sources: &Files) -> Result<Files> {
    let toolchain = farm.toolchain(&step.toolchain).await?;
    let mut command = Command::new(Role::Compile, &step.argv);
    if let Some(object) = step.argv.last() {
        command.outputs = vec![Output::File(object.trim_start_matches("./").into())];
    }
    let mut session = Session::new(farm, &toolchain, &step.subject);
    let result = session.run_unlogged(&command, sources).await?;
    Ok(result.files.clone())
}
