//! A linker script among the named files stands for the files that it names.

use std::{
    collections::HashMap,
    env, fs,
    path::{Path, PathBuf},
};

use super::Error;
use crate::{
    model::Files,
    pipeline::{Farm, LinkLine},
    toolchain::linker::input_script,
};

/// The paths, with the files of each script in its place. `-l` is looked up as this machine's `cc` does it.
pub async fn opened(farm: &Farm, paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut opened = Vec::new();
    for path in paths {
        if names_inputs(path) {
            opened.extend(files_of(farm, path).await?);
        } else {
            opened.push(path.clone());
        }
    }
    Ok(opened)
}

fn names_inputs(path: &Path) -> bool {
    let is_small =
        |file: fs::Metadata| file.is_file() && file.len() <= input_script::LARGEST as u64;
    if !fs::metadata(path).is_ok_and(is_small) {
        return false;
    }
    let text = fs::read_to_string(path).unwrap_or_default();
    input_script::parse(&text).is_ok_and(|arguments| !arguments.is_empty())
}

async fn files_of(farm: &Farm, script: &Path) -> Result<Vec<PathBuf>, Error> {
    let refusal = |cause: String| Error::Script {
        file: script.display().to_string(),
        cause,
    };
    let here = env::current_dir().map_err(|error| refusal(error.to_string()))?;
    let whole = here.join(script);
    let beside = whole.parent().unwrap_or(&here).display();
    let line = LinkLine {
        argv: &[
            "cc".into(),
            format!("-L{beside}"),
            whole.display().to_string(),
        ],
        folders: std::slice::from_ref(&here),
        files: &Files::new(),
        own: &HashMap::new(),
    };
    let survey = farm.survey(None, &line).await;
    let survey = survey.map_err(|halt| refusal(halt.to_string()))?;
    if let Some(name) = survey.missing.first() {
        return Err(refusal(format!("it names {name}, which cannot be found")));
    }
    if survey.files.is_empty() {
        return Err(refusal("it leads to no object or library".into()));
    }
    let paths = survey.files.iter().map(|file| Path::new(&file.path));
    Ok(paths
        .map(|path| path.strip_prefix(&here).unwrap_or(path).into())
        .collect())
}
