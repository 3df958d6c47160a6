//! The response files of a case. Their words count as if they stood in the place of `@FILE`.

use crate::{
    model::Files,
    toolchain::flags::words::{ResponseFileError, expand_response_files, split_response_file},
};

/// The words that `@path` stands for.
pub fn words_of(path: &str, files: &Files) -> Result<Vec<String>, ResponseFileError> {
    let mut words = vec![format!("@{path}")];
    expand_response_files(&mut words, |path| {
        let Some(file) = files.get(path.trim_start_matches("./")) else {
            return Err(ResponseFileError::unreadable(
                path,
                "it is no file of the case",
            ));
        };
        split_response_file(path, &super::saved::text(file))
    })?;
    Ok(words)
}

/// A response file that cannot be read here is left to the compiler, which finds it or says why not.
pub fn expanded<'a>(flags: impl IntoIterator<Item = &'a String>, files: &Files) -> Vec<String> {
    let mut words = Vec::new();
    for flag in flags {
        match flag.strip_prefix('@').map(|path| words_of(path, files)) {
            Some(Ok(inner)) => words.extend(inner),
            _ => words.push(flag.clone()),
        }
    }
    words
}
