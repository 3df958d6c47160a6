//! Feeds any text to the readers of a build.
//!
//! The text must never reach a shell or name a file to read. So no word is expanded here, and a command
//! with a response file is only taken apart.

use std::path::Path;

use super::{
    Flag, Reader, arguments::Arguments, cmake, database::CheckedEntry, depfile,
    invocation::Invocation, line::Line, links::Recipe, nvcc, pasted::words::Words,
};
use crate::toolchain::flags::words::OPTIONS_FILE;

const FOLDER: &str = "/no/such/build";

/// A line for the shell, a compilation database, a dependency file and CMake's files.
pub fn build_files(text: &str) {
    depfile::files(text);
    cmake::exercise::files(text);
    let entries: Vec<CheckedEntry> = serde_json::from_str(text).unwrap_or_default();
    let mut lines = vec![Line::of_text(FOLDER.into(), text)];
    for entry in entries {
        lines.push(entry.placed(Path::new(FOLDER)).line);
    }
    let mut reader = Reader::default();
    for invocation in lines.iter().flat_map(Line::as_written) {
        command(invocation, &mut reader);
    }
}

fn command(invocation: Invocation, reader: &mut Reader) {
    let arguments = invocation.arguments();
    for words in [arguments, &nvcc::in_gccs_words(arguments)] {
        Arguments::sort(Flag::parse(words, &invocation.folder));
    }
    Words::for_linker(arguments);
    if invocation
        .words
        .iter()
        .any(|word| may_name_response_file(word))
    {
        return;
    }
    for is_nvcc in [false, true] {
        Words::for_driver(arguments, &invocation, is_nvcc).ok();
    }
    Recipe::of(invocation, reader);
}

/// The value of `-Xcompiler` has its quotes undone once more.
fn may_name_response_file(word: &str) -> bool {
    let word = word.replace(['\\', '\'', '"'], "");
    word.contains('@') || OPTIONS_FILE.iter().any(|option| word.contains(option))
}
