//! The files around a command that it does not name. One of them may define what the link lacks.

use std::{
    collections::HashSet,
    fs::{self, File},
    path::{Path, PathBuf},
};

use itertools::Itertools;
use object::ReadCache;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::inputs::{Inputs, external, link};
use crate::{
    binary,
    input::project::{is_library, is_object},
    model::{LinkItem, LinkKind},
    pipeline::{Farm, Halt, OwnInput, link_inputs::Survey, paths::in_real_folder},
};

/// The command may run in a home folder, or at the root.
const MOST_ENTRIES: usize = 50_000;
const DEEPEST: usize = 8;

/// Adds to the program, though not to its link, the first file that defines each of the `wanted` raw names.
pub async fn add(
    farm: &Farm,
    mut wanted: HashSet<String>,
    survey: &Survey,
    inputs: &mut Inputs<'_>,
) -> Result<(), Halt> {
    let candidates = candidates(&inputs.folder, survey);
    let offers = candidates
        .into_par_iter()
        .map(|path| (offer_of(&path, &wanted), path));
    let offers: Vec<_> = offers.filter(|(names, _)| !names.is_empty()).collect();
    for (names, path) in offers {
        if !names.iter().any(|name| wanted.contains(name)) {
            continue;
        }
        if let Some(path) = in_real_folder(&path)
            && add_file(farm, path, inputs).await?
        {
            wanted.retain(|name| !names.contains(name));
        }
    }
    Ok(())
}

/// False if it cannot be read. That is no concern of the user's, as the file is not on the link.
async fn add_file(farm: &Farm, path: String, inputs: &mut Inputs<'_>) -> Result<bool, Halt> {
    let Some(file) = farm.surveyed(path).await? else {
        return Ok(false);
    };
    if !inputs.is_own(&file) {
        let items = file.names.into_iter().map(external).collect();
        inputs.links.push(link(None, LinkKind::Collection, items));
        return Ok(true);
    }
    let Ok(input) = inputs.add(&file.path).await else {
        return Ok(false);
    };
    // A shared library gets a link as it is read, and an object belongs to none.
    match input {
        OwnInput::Object(_) => {}
        OwnInput::Shared(library) => {
            let why = "its own libraries were not looked for";
            inputs.links[library].items.push(LinkItem::Open(why.into()));
        }
        OwnInput::Archive(members) => {
            let items = members.into_iter().map(LinkItem::Object).collect();
            let name = inputs.name(&file.path);
            inputs
                .links
                .push(link(Some(name), LinkKind::Collection, items));
        }
    }
    Ok(true)
}

/// The likeliest first: the project's libraries, the system's, and then objects, which may be any program's.
fn candidates(folder: &Path, survey: &Survey) -> Vec<PathBuf> {
    let on_the_link = survey.files.iter().map(|file| Path::new(&file.path));
    let of_inputs = on_the_link.clone().filter_map(Path::parent);
    let named = survey
        .named_folders
        .iter()
        .map(Path::new)
        .chain(of_inputs)
        .unique();
    let system: Vec<&Path> = survey.system_folders.iter().map(Path::new).collect();
    let mut near: Vec<PathBuf> = named
        .filter(|it| !system.contains(it))
        .flat_map(files_in)
        .collect();
    near.extend(files_below(folder));

    let mut all: Vec<PathBuf> = near
        .iter()
        .filter(|path| is_library(&path.to_string_lossy()))
        .cloned()
        .collect();
    let mut installed: Vec<PathBuf> = system.into_iter().flat_map(files_in).collect();
    installed.retain(|path| is_found_by_name(path));
    // A large library often carries a copy of a small one.
    installed.sort_by_cached_key(|path| path.metadata().map_or(0, |file| file.len()));
    all.extend(installed);
    all.extend(
        near.into_iter()
            .filter(|path| is_object(&path.to_string_lossy())),
    );

    let mut seen: HashSet<_> = on_the_link
        .filter_map(|path| path.canonicalize().ok())
        .collect();
    all.retain(|path| {
        path.canonicalize()
            .is_ok_and(|real| real.is_file() && seen.insert(real))
    });
    all
}

/// Whether some `-lNAME` means this file. A sanitizer's library only stands in for the names of others.
fn is_found_by_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_only_form = name.ends_with(".a") && !path.with_extension("so").exists();
    name.starts_with("lib") && !name.contains("san.") && (name.ends_with(".so") || is_only_form)
}

fn offer_of(path: &Path, wanted: &HashSet<String>) -> HashSet<String> {
    let Ok(file) = File::open(path) else {
        return HashSet::new();
    };
    binary::offered_among(&ReadCache::new(file), wanted).unwrap_or_default()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).sorted().collect()
}

/// In a fixed order, and without what lies in hidden folders.
pub fn files_below(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = WalkDir::new(folder)
        .max_depth(DEEPEST)
        .same_file_system(true);
    let entries = walk.sort_by_file_name().into_iter().filter_entry(is_shown);
    entries
        .take(MOST_ENTRIES)
        .flatten()
        .map(DirEntry::into_path)
}

/// libtool keeps what it builds in `.libs`.
fn is_shown(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    entry.depth() == 0 || name == ".libs" || !name.as_encoded_bytes().starts_with(b".")
}
