//! `linkfarm new`.

use std::path::PathBuf;

use serde_json::json;

use super::{Context, Error, Exit, Result, init::cannot_write};
use crate::{
    input::{
        config,
        config::{starter, write_folder},
    },
    model::text::{and_list, printable},
};

/// Start a case in cases/, from a small working program or from your own files
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkfarm new my-case\n  \
                        linkfarm new my-bug --from src/a.cpp src/b.cpp --watch helper -- -Iinclude")]
pub struct Args {
    /// The name of the case, and of its folder
    name: String,
    /// Copy these files, with the headers that they include
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from: Vec<PathBuf>,
    /// A symbol to follow [default: the functions that the files name]
    #[arg(long, value_name = "NAME", requires = "from")]
    watch: Vec<String>,
    /// The flags that the files need
    #[arg(last = true, requires = "from")]
    flags: Vec<String>,
}

pub async fn run(
    Args {
        name,
        from,
        watch,
        flags,
    }: Args,
    cx: &Context,
) -> Result<Exit> {
    let project = cx.project()?;
    let case = match from.is_empty() {
        true => starter::case(&name, &project.matrix),
        false => config::loose_case(&name, &from, &watch, &flags, &project.matrix),
    };
    let case = case?;
    let folder = project.cases_dir().join(&name);
    let shown = config::shown(&folder).display().to_string();
    if folder.symlink_metadata().is_ok() {
        return Err(Error::bad_input(format!(
            "{shown} is already there: choose another name"
        )));
    }
    let files = starter::folder(&case);
    write_folder(&folder, &files).map_err(cannot_write(&folder))?;

    let paths: Vec<&String> = files.keys().collect();
    cx.result(
        &json!({ "name": name, "folder": folder.to_string_lossy(), "files": paths }),
        || {
            let listed = if paths.len() <= 8 {
                and_list(&paths)
            } else {
                format!("{} files", paths.len())
            };
            let mut text = format!("Wrote {shown}/ with {listed}\n");
            if !config::mentions_specifier(&case.files) {
                text += "To compare spellings, write LF_INLINE where a definition says `inline`.\n";
            }
            printable(&format!("{text}Next: linkfarm run {name}\n")).into_owned()
        },
    )?;
    Ok(Exit::Done)
}
