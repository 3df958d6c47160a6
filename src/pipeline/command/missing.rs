//! The inputs that a failed link did not find.

use std::{fs, path::Path};

use itertools::Itertools;

use super::Error;
use crate::{
    input::project::pasted::PastedLink,
    model::text::{and_list, shortlist},
    pipeline::link_inputs::Survey,
};

/// Only what the linker complains of too is an error. It may know folders that linkfarm does not.
pub fn check(link: &PastedLink, survey: &Survey, messages: &str) -> Result<(), Error> {
    let missing = survey.missing.iter().unique().filter(|name| *name != "-l");
    let missing = missing.filter(|name| messages.contains(name.trim_start_matches("-l")));
    let sentences: Vec<String> = missing.map(|name| describe(name, link, survey)).collect();
    if sentences.is_empty() {
        return Ok(());
    }
    Err(Error::Missing(shortlist(sentences, 5).join("\n")))
}

pub fn no_file(path: &str, link: &PastedLink) -> String {
    if link.folder.join(path).is_dir() {
        return format!("{path}: it is a folder");
    }
    if path.starts_with('/') {
        return format!("{path}: there is no such file");
    }
    format!("{path}: there is no such file in {}", link.folder.display())
}

fn describe(name: &str, link: &PastedLink, survey: &Survey) -> String {
    let Some(library) = name.strip_prefix("-l") else {
        return no_file(name, link);
    };
    let mut places = survey.named_folders.clone();
    places.push("the toolchain's folders".into());
    let sentence = format!(
        "{name}: there is no such library in {}",
        and_list(shortlist(places, 5))
    );
    match hint(library, link, survey) {
        Some(hint) => format!("{sentence}. {hint}"),
        None => sentence,
    }
}

fn hint(library: &str, link: &PastedLink, survey: &Survey) -> Option<String> {
    let searched = survey.named_folders.iter().chain(&survey.system_folders);
    let shared = format!("lib{library}.so");
    for folder in searched.map(Path::new) {
        if folder.join(&shared).is_file() {
            let path = folder.join(shared);
            return Some(format!("A static link cannot take {}", path.display()));
        }
        if let Some(name) = versioned_name_in(folder, &shared) {
            return Some(format!(
                "{} has only {name}, without the {shared} that a link needs",
                folder.display()
            ));
        }
    }
    let names = [shared, format!("lib{library}.a")];
    let mut nearby = super::nearby::files_below(&link.folder);
    let path = nearby.find(|path| names.iter().any(|name| path.ends_with(name)))?;
    Some(format!("Add -L{}, which has it", path.parent()?.display()))
}

fn versioned_name_in(folder: &Path, shared: &str) -> Option<String> {
    let start = format!("{shared}.");
    let entries = fs::read_dir(folder).ok()?.flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(|name| name.starts_with(&start)).min()
}
