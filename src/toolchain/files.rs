//! The names of the files that hold evidence, and how to find them in a step's result.

use std::borrow::Cow;

use crate::model::{Blob, Side, StepResult, text::file_name};

/// An input that holds a digest of all that a step reads outside its folder.
pub const STAMP: &str = ".linkfarm.stamp";
/// A rule for make that lists the files that a compile read.
pub const READS: &str = ".linkfarm.d";
/// What the headers of an image ask `__has_include` for.
pub const QUESTIONS: &str = ".linkfarm.questions";
pub const BITCODE: &str = ".linkfarm.bc";
pub const IR: &str = ".linkfarm.ll";
/// Assembly or intermediate code, for a person to read.
pub const LISTING: &str = ".linkfarm.listing";
/// A unit after the preprocessor.
pub const EXPANDED: &str = ".linkfarm.i";
/// The words in a header that is to be precompiled, one to a line.
pub const WORDS: &str = ".linkfarm.words";

pub fn precompiled_header(side: Side) -> String {
    format!(".linkfarm.{side}.pch")
}

pub fn without_extension(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(stem, _)| stem)
}

/// The part of a path after which a compiler names the files that it leaves.
pub(super) fn stem(path: &str) -> &str {
    without_extension(file_name(path))
}

/// The text of a file that a step wrote. It is empty if the step did not write it.
pub(super) fn text<'r>(result: &'r StepResult, name: &str) -> Cow<'r, str> {
    result.files.get(name).map(Blob::text).unwrap_or_default()
}

/// A file that a step wrote, unless the step failed and may have left it half done.
pub fn finished<'r>(result: &'r StepResult, name: &str) -> Option<&'r Blob> {
    if !result.succeeded() {
        return None;
    }
    result.files.get(name)
}

/// The files that a step wrote whose names end like this.
pub(super) fn ending_in<'r>(
    result: &'r StepResult,
    suffix: &'r str,
) -> impl Iterator<Item = (&'r str, &'r Blob)> {
    result
        .files
        .iter()
        .filter(move |(name, _)| name.ends_with(suffix))
        .map(|(name, blob)| (name.as_str(), blob))
}
