//! Text into the words of a command: shell lines and response files.

/// Response files may name each other, and themselves.
const DEEPEST_RESPONSE_FILE: usize = 64;
/// gcc stops at this many too.
const MOST_RESPONSE_FILES: usize = 2000;

/// nvcc's option for a response file.
pub const OPTIONS_FILE: [&str; 2] = ["--options-file", "-optf"];

/// Whose rules say what a backslash means between quotes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Shell,
    ResponseFile,
}

impl Quoting {
    /// Whether a backslash at the end of a line goes, together with the line break.
    fn joins_lines(self, quote: Option<char>) -> bool {
        self == Self::Shell && quote != Some('\'')
    }

    fn escapes(self, quote: Option<char>, next: char) -> bool {
        match (self, quote) {
            (Self::ResponseFile, _) | (_, None) => true,
            (Self::Shell, Some('"')) => "\"\\$`".contains(next),
            (Self::Shell, Some(_)) => false,
        }
    }
}

/// `None` if a quote is left open. Nothing is expanded, and `#` is a letter.
pub fn split(line: &str, quoting: Quoting) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut letters = line.chars().peekable();
    while let Some(letter) = letters.next() {
        if letter == '\\' {
            if quoting.joins_lines(quote) && letters.next_if_eq(&'\n').is_some() {
                continue;
            }
            let escaped = letters.next_if(|next| quoting.escapes(quote, *next));
            word.get_or_insert_default().push(escaped.unwrap_or('\\'));
        } else if quote == Some(letter) {
            quote = None;
        } else if quote.is_none() && matches!(letter, '"' | '\'') {
            quote = Some(letter);
            word.get_or_insert_default();
        } else if quote.is_none() && letter.is_ascii_whitespace() {
            words.extend(word.take());
        } else {
            word.get_or_insert_default().push(letter);
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ResponseFileError {
    #[error("cannot read the response file {path}: {cause}")]
    Unreadable { path: String, cause: String },
    #[error("its response files name each other without end")]
    Endless,
    #[error("it has more than {MOST_RESPONSE_FILES} response files")]
    TooMany,
}

impl ResponseFileError {
    pub fn unreadable(path: &str, cause: impl ToString) -> Self {
        Self::Unreadable {
            path: path.into(),
            cause: cause.to_string(),
        }
    }
}

/// The words in the text of the response file at `path`.
pub fn split_response_file(path: &str, text: &str) -> Result<Vec<String>, ResponseFileError> {
    split(text, Quoting::ResponseFile)
        .ok_or_else(|| ResponseFileError::unreadable(path, "a quote is left open"))
}

/// The text of a response file that holds these words.
pub fn response_file(words: &[String]) -> String {
    let mut text = String::new();
    for word in words {
        text += &format!("\"{}\"\n", word.replace('\\', "\\\\").replace('"', "\\\""));
    }
    text
}

/// Replaces each `@FILE` with the words that `read` gives for `FILE`, up to the first failure.
pub fn expand_response_files(
    words: &mut Vec<String>,
    read: impl Fn(&str) -> Result<Vec<String>, ResponseFileError>,
) -> Result<(), ResponseFileError> {
    // Each word with the number of files that it is nested in. The last comes next.
    let mut waiting: Vec<_> = reversed_at_depth(std::mem::take(words), 0).collect();
    let mut files_read = 0;
    while let Some((word, depth)) = waiting.pop() {
        let Some(path) = word.strip_prefix('@') else {
            words.push(word);
            continue;
        };
        files_read += 1;
        let inner = if depth == DEEPEST_RESPONSE_FILE {
            Err(ResponseFileError::Endless)
        } else if files_read > MOST_RESPONSE_FILES {
            Err(ResponseFileError::TooMany)
        } else {
            read(path)
        };
        match inner {
            Ok(inner) => waiting.extend(reversed_at_depth(inner, depth + 1)),
            Err(error) => {
                words.push(word);
                words.extend(waiting.into_iter().rev().map(|(word, _)| word));
                return Err(error);
            }
        }
    }
    Ok(())
}

fn reversed_at_depth(
    mut words: Vec<String>,
    depth: usize,
) -> impl Iterator<Item = (String, usize)> {
    respell_options_files(&mut words);
    words.into_iter().rev().map(move |word| (word, depth))
}

/// nvcc has `--options-file A,B` for `@A @B`.
fn respell_options_files(words: &mut Vec<String>) {
    let mut given = std::mem::take(words).into_iter();
    while let Some(word) = given.next() {
        let list = match word.split_once('=') {
            Some((name, list)) if OPTIONS_FILE.contains(&name) => Some(list.into()),
            None if OPTIONS_FILE.contains(&word.as_str()) => given.next(),
            _ => None,
        };
        match list {
            Some(list) => words.extend(list.split(',').map(|path| format!("@{path}"))),
            None => words.push(word),
        }
    }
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
            split(line, Quoting::Shell).unwrap(),
            ["cc", "-DA=\"a b\"", "-DB=\"x\\n\"", "-DC=\\", "", "#c"]
        );
        assert_eq!(
            split("'a\\'b'\n-c", Quoting::ResponseFile).unwrap(),
            ["a'b", "-c"]
        );
        assert_eq!(split("cc \"open", Quoting::Shell), None);
    }

    #[test]
    fn response_files_nest_but_not_for_ever() {
        let read = |path: &str| match path {
            "outer" => split_response_file(path, "a @inner"),
            "inner" => split_response_file(path, "'b c'"),
            _ => split_response_file(path, "@self"),
        };
        let mut words = vec!["@outer".to_owned(), "d".to_owned()];
        expand_response_files(&mut words, read).unwrap();
        assert_eq!(words, ["a", "b c", "d"]);
        let mut of_nvcc = ["--options-file", "inner,inner", "-optf=inner"]
            .map(String::from)
            .into();
        expand_response_files(&mut of_nvcc, read).unwrap();
        assert_eq!(of_nvcc, ["b c"; 3]);
        let endless = expand_response_files(&mut vec!["@self".into()], read);
        assert!(matches!(endless, Err(ResponseFileError::Endless)));
    }

    #[test]
    fn many_response_files_side_by_side_are_not_endless() {
        let read = |_: &str| Ok(vec!["a.o".to_owned()]);
        let mut words = vec!["@objects".to_owned(); 500];
        expand_response_files(&mut words, read).unwrap();
        assert_eq!(words, ["a.o"; 500]);
        let too_many = expand_response_files(&mut vec!["@objects".into(); 2001], read);
        assert!(matches!(too_many, Err(ResponseFileError::TooMany)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn quoted_words_come_back(words in prop::collection::vec("[ -~\n\u{e9}]{0,8}", 0..6)) {
            prop_assert_eq!(split(&response_file(&words), Quoting::ResponseFile), Some(words.clone()));
            prop_assert_eq!(split(&shell_line(&words), Quoting::Shell), Some(words));
        }
    }
}
