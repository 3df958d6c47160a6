//! `compile_commands.json`: each entry as the words that reach the compiler.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::{
    Error,
    paths::{absolute, text},
};

const LAUNCHERS: [&str; 7] = [
    "ccache",
    "sccache",
    "distcc",
    "icecc",
    "buildcache",
    "env",
    "time",
];
/// Response files may name each other, and themselves.
const MOST_RESPONSE_FILES: usize = 64;

#[derive(Deserialize)]
#[serde(expecting = "an entry with `directory`, `file`, and `command` or `arguments`")]
struct Written {
    directory: String,
    file: String,
    command: Option<String>,
    arguments: Option<Vec<String>>,
    output: Option<String>,
}

#[derive(Deserialize)]
#[serde(try_from = "Written")]
struct Split(Written, Vec<String>);

impl TryFrom<Written> for Split {
    type Error = String;

    fn try_from(mut entry: Written) -> Result<Self, String> {
        let words = match (entry.arguments.take(), entry.command.take()) {
            (Some(words), _) => Ok(words),
            (None, Some(command)) => {
                split(&command, true).ok_or("has a command with an open quote")
            }
            (None, None) => Err("has neither `command` nor `arguments`"),
        };
        let words = words.and_then(|words| {
            if words.is_empty() {
                Err("has an empty command")
            } else {
                Ok(words)
            }
        });
        let words = words.map_err(|cause| format!("the entry for {} {cause}", entry.file))?;
        Ok(Self(entry, words))
    }
}

pub struct Entry {
    pub directory: PathBuf,
    pub source: PathBuf,
    pub output: Option<String>,
    pub program: String,
    pub arguments: Vec<String>,
    /// Why the arguments are not all there.
    pub fault: Option<String>,
}

pub fn read(path: &Path) -> Result<impl Iterator<Item = Entry>, Error> {
    let entries: Vec<Split> = super::read_json(path)?;
    let folder = path.parent().unwrap_or(path).to_owned();
    Ok(entries.into_iter().map(move |Split(entry, mut words)| {
        let directory = absolute(&folder, &entry.directory);
        let is_prefix = |word: &String| {
            LAUNCHERS.contains(&file_name(word))
                || word
                    .split_once('=')
                    .is_some_and(|(name, _)| !name.contains('/'))
        };
        let start = words.iter().position(|word| !is_prefix(word)).unwrap_or(0);
        // The first command of several is the compile.
        let end = words
            .iter()
            .skip(start + 1)
            .position(|word| ["&&", ";", "||", "|"].contains(&&**word));
        words.truncate(end.map_or(words.len(), |end| start + 1 + end));
        let mut arguments = words.split_off(start + 1);
        Entry {
            fault: expand(&mut arguments, &directory).err(),
            source: absolute(&directory, &entry.file),
            output: entry.output,
            program: compiler(&words[start], &directory),
            arguments,
            directory,
        }
    }))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A cache that poses as the compiler would answer without the evidence.
fn compiler(program: &str, directory: &Path) -> String {
    let is_cache = |path: &Path| {
        path.canonicalize()
            .is_ok_and(|real| LAUNCHERS.contains(&file_name(&text(&real))))
    };
    let search = env::var_os("PATH").unwrap_or_default();
    let mut found = env::split_paths(&search)
        .map(|folder| folder.join(file_name(program)))
        .filter(|path| path.is_file());
    let named = if program.contains('/') {
        Some(absolute(directory, program))
    } else {
        found.next()
    };
    match named {
        Some(path) if is_cache(&path) => text(&found.find(|path| !is_cache(path)).unwrap_or(path)),
        Some(path) => text(&path),
        None => program.into(),
    }
}

fn expand(words: &mut Vec<String>, directory: &Path) -> Result<(), String> {
    for _ in 0..MOST_RESPONSE_FILES {
        let Some(at) = words.iter().position(|word| word.starts_with('@')) else {
            return Ok(());
        };
        let path = absolute(directory, &words[at][1..]);
        let fault = |cause: &dyn std::fmt::Display| {
            format!("cannot read the response file {}: {cause}", path.display())
        };
        let bytes = if path.exists() && !path.is_file() {
            Err(std::io::Error::other("it is no file"))
        } else {
            fs::read(&path)
        };
        let inner = split(
            &String::from_utf8_lossy(&bytes.map_err(|error| fault(&error))?),
            false,
        );
        words.splice(
            at..=at,
            inner.ok_or_else(|| fault(&"a quote is left open"))?,
        );
    }
    Err("its response files name each other without end".into())
}

/// Splits as a shell does, or as a compiler splits a response file. Nothing is expanded, and `#` is a letter.
pub fn split(line: &str, is_shell: bool) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut letters = line.chars().peekable();
    while let Some(letter) = letters.next() {
        let escapes = |next: &char| match quote {
            Some('"') if is_shell => "\"\\$`".contains(*next),
            Some(_) => !is_shell,
            None => true,
        };
        match letter {
            '\\' => word
                .get_or_insert_default()
                .push(letters.next_if(escapes).unwrap_or('\\')),
            _ if quote == Some(letter) => quote = None,
            '"' | '\'' if quote.is_none() => {
                quote = Some(letter);
                word.get_or_insert_default();
            }
            _ if quote.is_none() && letter.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::model::text::shell_line;

    #[test]
    fn quotes_and_escapes_are_undone() {
        let line = r#"cc -DA=\"a\ b\" "-DB=\"x\n\"" '-DC=\' "" #c"#;
        assert_eq!(
            split(line, true).unwrap(),
            ["cc", "-DA=\"a b\"", "-DB=\"x\\n\"", "-DC=\\", "", "#c"]
        );
        assert_eq!(split("'a\\'b'\n-c", false).unwrap(), ["a'b", "-c"]);
        assert_eq!(split("cc \"open", true), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn quoted_words_come_back(words in prop::collection::vec("[ -~\n\u{e9}]{0,8}", 0..6)) {
            prop_assert_eq!(split(&shell_line(&words), true), Some(words));
        }
    }
}
