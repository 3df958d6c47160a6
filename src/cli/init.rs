//! `linkfarm init`.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{Context, Error, Exit, Result};
use crate::{
    input::config::{CASES_FOLDER, MATRIX_FILE, starter, write_folder},
    model::text::{count, printable, shell_word},
};

/// Start a farm: write a matrix.toml and the shipped cases. What is already there is kept
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkfarm init && linkfarm run inline-helper")]
pub struct Args {
    /// Where to start it [default: here]
    #[arg(conflicts_with = "matrix")]
    dir: Option<PathBuf>,
    /// Leave cases/ empty
    #[arg(long)]
    no_cases: bool,
}

#[derive(Default, Serialize)]
struct Report {
    written: Vec<String>,
    kept: Vec<String>,
}

impl Report {
    /// Whether `path` was free, and is now written.
    fn add(&mut self, path: &Path, write: impl FnOnce() -> io::Result<()>) -> Result<bool> {
        let free = path.symlink_metadata().is_err();
        if free {
            write().map_err(cannot_write(path))?;
        }
        if free {
            &mut self.written
        } else {
            &mut self.kept
        }
        .push(path.display().to_string());
        Ok(free)
    }
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let matrix = cx
        .matrix
        .clone()
        .unwrap_or_else(|| args.dir.clone().unwrap_or_default().join(MATRIX_FILE));
    let cases = matrix.with_file_name(CASES_FOLDER);
    fs::create_dir_all(&cases).map_err(cannot_write(&cases))?;

    let mut report = Report::default();
    let wrote_matrix = report.add(&matrix, || {
        fs::File::create_new(&matrix)?.write_all(starter::MATRIX.as_bytes())
    })?;
    let (mut written, mut kept) = (0, 0);
    for (name, files) in starter::shipped_cases().filter(|_| !args.no_cases) {
        let folder = cases.join(name);
        *if report.add(&folder, || write_folder(&folder, &files))? {
            &mut written
        } else {
            &mut kept
        } += 1;
    }

    cx.result(&report, || {
        let mut text = format!(
            "{} {}\n",
            if wrote_matrix { "Wrote" } else { "Kept" },
            matrix.display()
        );
        for (verb, n) in [("Wrote", written), ("Kept", kept)]
            .into_iter()
            .filter(|(_, n)| *n > 0)
        {
            text += &format!("{verb} {} in {}/\n", count(n, "case"), cases.display());
        }
        let word = |path: &PathBuf| shell_word(&path.to_string_lossy()).into_owned();
        let enter = args
            .dir
            .as_ref()
            .map(|dir| format!("cd {} && ", word(dir)))
            .unwrap_or_default();
        let option = cx
            .matrix
            .as_ref()
            .map(|file| format!(" --matrix {}", word(file)))
            .unwrap_or_default();
        let next = if args.no_cases {
            "new my-case"
        } else {
            "run inline-helper"
        };
        printable(&format!("{text}Next: {enter}linkfarm {next}{option}\n")).into_owned()
    })?;
    Ok(Exit::Done)
}

pub(super) fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::bad_input(format!("cannot write {}: {error}", path.display()))
}
