//! What is wrong with the input, where, and what to do about it.

use std::{
    fmt::{self, Display},
    io,
    path::{Path, PathBuf},
};

use crate::model::text::{and_list, closest};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", shown(path).display())]
    Read { path: PathBuf, cause: io::Error },
    /// A file or folder as a whole.
    #[error("{}: {problem}", shown(path).display())]
    File { path: PathBuf, problem: Problem },
    /// A place in a TOML file.
    #[error("{0}")]
    Line(Box<Located>),
    /// The command line.
    #[error("{0}")]
    Request(Problem),
}

impl Error {
    pub(super) fn read(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Read {
            path: path.into(),
            cause,
        }
    }

    pub(super) fn file(path: &Path, problem: impl Into<Problem>) -> Self {
        Self::File {
            path: path.into(),
            problem: problem.into(),
        }
    }

    pub(super) fn request(problem: impl Into<Problem>) -> Self {
        Self::Request(problem.into())
    }
}

/// Paths are absolute inside, and are shown from the working folder where they lie under it.
pub fn shown(path: &Path) -> &Path {
    let inside = std::env::current_dir()
        .ok()
        .and_then(|cwd| path.strip_prefix(cwd).ok());
    inside
        .filter(|inside| !inside.as_os_str().is_empty())
        .unwrap_or(path)
}

#[derive(Debug)]
pub struct Problem {
    cause: String,
    hint: Option<String>,
}

impl Problem {
    pub(super) fn new(cause: impl Display, hint: impl Display) -> Self {
        Self {
            cause: cause.to_string(),
            hint: Some(hint.to_string()),
        }
    }

    /// `name` is none of `known`.
    pub(super) fn unknown(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        const LISTED: usize = 30;
        let known: Vec<String> = known
            .into_iter()
            .map(|name| name.as_ref().to_owned())
            .collect();
        let hint = match closest(&brief(name), known.iter().map(String::as_str)) {
            Some(near) => Some(format!("did you mean `{near}`?")),
            None if known.is_empty() => None,
            None => {
                let more = (known.len() > LISTED).then(|| format!("{} more", known.len() - LISTED));
                Some(format!(
                    "the choices are {}",
                    and_list(known.into_iter().take(LISTED).chain(more))
                ))
            }
        };
        Self {
            cause: format!("unknown {what} `{}`", brief(name)),
            hint,
        }
    }

    fn write_hint(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hint
            .as_ref()
            .map_or(Ok(()), |hint| write!(f, "\nhint: {hint}"))
    }
}

impl<T: Into<String>> From<T> for Problem {
    fn from(cause: T) -> Self {
        Self {
            cause: cause.into(),
            hint: None,
        }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.write_hint(f)
    }
}

/// The start of a text that may be of any length.
fn brief(text: &str) -> String {
    console::truncate_str(text, 160, "...").into_owned()
}

#[derive(Debug)]
pub struct Located {
    pub(super) path: PathBuf,
    pub(super) line: u32,
    /// The line, cut into what stands before the fault, the fault, and the rest.
    pub(super) text: [String; 3],
    pub(super) problem: Problem,
}

impl Display for Located {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            path,
            line,
            text,
            problem,
        } = self;
        write!(f, "{}:{line}: {}", shown(path).display(), problem.cause)?;
        let [before, fault, after] = text.each_ref().map(|part| brief(&part.replace('\t', " ")));
        let width = |text: &str| console::measure_text_width(&crate::model::text::printable(text));
        let margin = " ".repeat(line.to_string().len());
        write!(f, "\n {line} | {before}{fault}{after}")?;
        write!(
            f,
            "\n {margin} | {}{}",
            " ".repeat(width(&before)),
            "^".repeat(width(&fault).max(1))
        )?;
        problem.write_hint(f)
    }
}
