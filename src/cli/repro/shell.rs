//! `linkfarm repro --shell`.

use super::{export, stored::Stored};
use crate::{
    cli::{Context, Error, Exit, Result},
    model::{Blob, Case, Files, text::shell_line},
    pipeline::Farm,
    report::cell::script,
};

const HISTORY: &str = ".history";

/// bash reads the commands into its history. Any other shell still has the script.
const START: &str = "export PS1=\"$1\" HISTFILE=\"$PWD/.history\" && cd \"$0\" && \
                     if command -v bash >/dev/null; then exec bash --norc; else exec sh; fi";

pub async fn open(cx: &Context, farm: &Farm, stored: &Stored, case: &Case) -> Result<Exit> {
    let (subject, name) = (stored.subject(), &stored.cell.id.toolchain);
    let commands = export::commands(subject, &farm.matrix)?;
    let toolchain = farm.toolchain(name).await.map_err(Error::indeterminate)?;
    let (own, foreign): (Vec<_>, Vec<_>) =
        subject.steps().partition(|step| step.toolchain == *name);
    let mut sources = case.files.clone();
    for step in &foreign {
        sources.extend(
            farm.compile_again(step, &case.files)
                .await
                .map_err(Error::indeterminate)?,
        );
        cx.say(&format!(
            "{} is already compiled, by {}.",
            step.subject, step.toolchain
        ));
    }
    let lines: Vec<String> = own.iter().map(|step| shell_line(&step.argv)).collect();
    let mut files = Files::from([(HISTORY.into(), Blob::new(lines.join("\n") + "\n"))]);
    let folder = export::with_script(&mut files, &commands, case, sources);

    let part = if foreign.is_empty() {
        String::new()
    } else {
        format!(" {name}")
    };
    cx.say(&format!(
        "{} with {}: a copy of the files, which goes when you exit.\n\
         `{}/{}{part}` runs these commands, and the up arrow brings back each:\n  {}",
        stored.cell.id,
        toolchain.record.label(),
        if folder.is_some() { ".." } else { "." },
        script::FILE,
        lines.join("\n  "),
    ));
    let env: Vec<_> = script::environment(subject, name).into_iter().collect();
    let argv = [
        "sh",
        "-c",
        START,
        folder.unwrap_or("."),
        &format!("{name}$ "),
    ]
    .map(String::from);
    // A shell ends with the status of whatever was typed last, which says nothing about the cell.
    farm.engine
        .shell(&toolchain.site, &files, &env, &argv)
        .await?;
    Ok(Exit::Done)
}
