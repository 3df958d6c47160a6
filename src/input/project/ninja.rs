//! Asks Ninja for every command of a build. That builds nothing and writes no file.

use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use super::{
    Error, cmake,
    database::{CheckedEntry, Entry},
};
use crate::input::saved::decoded;

const MANIFEST: &str = "build.ninja";

const PROGRAMS: [&str; 2] = ["ninja", "ninja-build"];

#[derive(Debug, thiserror::Error)]
enum Trouble {
    #[error("ninja is not installed")]
    NotInstalled,
    #[error("cannot run {0}: {1}")]
    CannotRun(String, io::Error),
    /// In Ninja's own words.
    #[error("{0}")]
    Refused(String),
    #[error("ninja's list of commands is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
}

pub fn builds_in(folder: &Path) -> bool {
    folder.join(MANIFEST).is_file()
}

/// The steps whose output `is_wanted`, with their response files written out.
pub fn entries(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Entry>, Error> {
    let mut entries = Vec::new();
    for manifest in manifests(folder) {
        let listed = list(folder, &manifest).map_err(|trouble| Error::File {
            path: manifest,
            cause: trouble.to_string(),
        })?;
        let wanted = listed.into_iter();
        let wanted = wanted.filter(|entry| entry.output().is_some_and(&is_wanted));
        entries.extend(wanted.map(|entry| entry.placed(folder)));
    }
    Ok(entries)
}

/// CMake's multi-configuration generator writes one for each configuration.
fn manifests(folder: &Path) -> Vec<PathBuf> {
    let configurations = cmake::ninja_configurations(folder);
    if configurations.is_empty() {
        return vec![folder.join(MANIFEST)];
    }
    let named = |configuration| folder.join(format!("build-{configuration}.ninja"));
    configurations.iter().map(named).collect()
}

fn list(folder: &Path, manifest: &Path) -> Result<Vec<CheckedEntry>, Trouble> {
    let chosen = cmake::cached_value(folder, "CMAKE_MAKE_PROGRAM");
    let chosen = chosen.filter(|program| program.contains("ninja"));
    for program in chosen.as_deref().into_iter().chain(PROGRAMS) {
        let mut ninja = Command::new(program);
        ninja.arg("-f").arg(manifest).args(["-t", "compdb", "-x"]);
        match ninja.current_dir(folder).stdin(Stdio::null()).output() {
            Ok(output) if output.status.success() => {
                return Ok(serde_json::from_str(&decoded(&output.stdout))?);
            }
            Ok(output) => return Err(Trouble::Refused(decoded(&output.stderr).trim().into())),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(Trouble::CannotRun(program.into(), error)),
        }
    }
    Err(Trouble::NotInstalled)
}
