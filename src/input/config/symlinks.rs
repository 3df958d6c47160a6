//! Symbolic links, in a copy that can hold none.
//!
//! A second copy of a file is as good as a link, with two exceptions. To `#pragma once` it is another
//! file, and `..` from a copied folder leads elsewhere. There the copy only includes the original.

use std::{
    collections::BTreeSet,
    io,
    path::{Component, Path, PathBuf},
};

use super::{Error, error::Problem};
use crate::{
    input::{
        directives::{directives, is_read_once},
        saved::decoded,
    },
    model::{Blob, FileKind, Files},
};

/// An absolute path without `.` and `..`, worked out from its text alone.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            tidy.pop();
        } else {
            tidy.push(part);
        }
    }
    tidy
}

/// A file's name in the folder that really holds it. If the file itself is a link, that stays, since a
/// compiler looks beside the link for what the file includes.
pub fn in_real_folder(path: &Path) -> io::Result<PathBuf> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => Ok(folder.canonicalize()?.join(name)),
        _ => path.canonicalize(),
    }
}

/// The text for `from` that makes it stand for `to`. Both are tidy, and start at the same root.
pub fn forwarder(from: &Path, to: &Path) -> Blob {
    let folder = from.parent().unwrap_or(from);
    let mut way = PathBuf::new();
    for ancestor in folder.ancestors() {
        if let Ok(rest) = to.strip_prefix(ancestor) {
            way.push(rest);
            break;
        }
        way.push("..");
    }
    Blob::new(format!("#include \"{}\"\n", way.display()))
}

/// Makes the files that were read through links in a case's folder mean what they meant there.
pub fn keep_their_meaning(folder: &Path, files: &mut Files) -> Result<(), Error> {
    let root = folder.canonicalize().map_err(Error::read(folder))?;
    let mut forwarders = Files::new();
    for (path, blob) in &*files {
        if !is_preprocessor_input(path) {
            continue;
        }
        let (copy, text) = (root.join(path), decoded(blob.bytes()));
        let real = original(&copy, &text).map_err(Error::read(&copy))?;
        let inside = real.strip_prefix(&root).ok().and_then(Path::to_str);
        if real != copy && inside.is_some_and(|inside| files.contains_key(inside)) {
            forwarders.insert(path.clone(), forwarder(&copy, &real));
        } else {
            check_includes(&copy, &text)?;
        }
    }
    files.extend(forwarders);
    Ok(())
}

fn is_preprocessor_input(path: &str) -> bool {
    matches!(
        FileKind::in_case(path),
        Some(FileKind::Source(_) | FileKind::Header | FileKind::Included)
    )
}

/// The file that this one has to stand for. That is itself, where a copy will do.
fn original(path: &Path, text: &str) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    if real == path || (!is_read_once(text) && climbing_includes(text).is_empty()) {
        return Ok(path.into());
    }
    if includes_the_same(text, path, &real) {
        return Ok(real);
    }
    in_real_folder(path)
}

/// Whether a file finds the same headers beside each of its two names.
fn includes_the_same(text: &str, one: &Path, other: &Path) -> bool {
    let mut names = directives(text).into_iter().filter_map(|it| it.name);
    names.all(|name| {
        one.with_file_name(&name).canonicalize().ok()
            == other.with_file_name(&name).canonicalize().ok()
    })
}

fn climbing_includes(text: &str) -> BTreeSet<String> {
    if !text.contains("../") {
        return BTreeSet::new();
    }
    let names = directives(text).into_iter().filter_map(|it| it.name);
    names.filter(|name| name.contains("../")).collect()
}

/// Refuses an include that climbs out of a linked folder, if the copy would take another file for it.
fn check_includes(includer: &Path, text: &str) -> Result<(), Error> {
    for name in climbing_includes(text) {
        let path = includer.with_file_name(&name);
        if path.canonicalize().ok() != tidy(&path).canonicalize().ok() && path.exists() {
            return Err(misleading(includer, &name));
        }
    }
    Ok(())
}

pub fn misleading(file: &Path, name: &str) -> Error {
    let cause =
        format!("`{name}` climbs out of a linked folder, and would lead to another file in a copy");
    Error::file(file, Problem::new(cause, "spell the path without the link"))
}
