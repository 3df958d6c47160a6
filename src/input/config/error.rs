//! What is wrong with the input, where, and what to do about it.

use std::{
    fmt::{self, Display},
    io,
    ops::Range,
    path::{Path, PathBuf},
};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::model::text::{and_list, closest, printable, shortlist};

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
    /// A fault in the bytes `span` of `text`, which is the file at `path`. It is shown with its line.
    pub fn at(path: &Path, text: &str, span: Range<usize>, problem: impl Into<Problem>) -> Self {
        Self::Line(Box::new(Located {
            path: path.into(),
            excerpt: Excerpt::of(text, span),
            problem: problem.into(),
        }))
    }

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
    let Ok(cwd) = std::env::current_dir() else {
        return path;
    };
    match path.strip_prefix(cwd) {
        Ok(inside) if !inside.as_os_str().is_empty() => inside,
        _ => path,
    }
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
        let name = brief(name);
        let known: Vec<_> = known.into_iter().collect();
        let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
        Self {
            cause: format!("unknown {what} `{name}`"),
            hint: suggestion(&name, &known),
        }
    }

    fn write_hint(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(f, "\nhint: {hint}"),
            None => Ok(()),
        }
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

fn suggestion(name: &str, known: &[&str]) -> Option<String> {
    const LISTED: usize = 30;
    if known.is_empty() {
        return None;
    }
    if let Some(near) = closest(name, known.iter().copied()) {
        return Some(format!("did you mean `{near}`?"));
    }
    Some(format!(
        "the choices are {}",
        and_list(shortlist(known, LISTED))
    ))
}

/// The start of a text that may be of any length.
fn brief(text: &str) -> String {
    console::truncate_str(text, 160, "...").into_owned()
}

#[derive(Debug)]
pub struct Located {
    path: PathBuf,
    excerpt: Excerpt,
    problem: Problem,
}

impl Display for Located {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = shown(&self.path).display();
        writeln!(f, "{path}:{}: {}", self.excerpt.line, self.problem.cause)?;
        f.write_str(&self.excerpt.draw())?;
        self.problem.write_hint(f)
    }
}

/// The line on which a fault starts, made fit for a terminal.
#[derive(Debug)]
struct Excerpt {
    line: usize,
    text: String,
    /// Bytes of `text`.
    fault: Range<usize>,
}

impl Excerpt {
    fn of(file: &str, span: Range<usize>) -> Self {
        let (above, below) = file.split_at_checked(span.start).unwrap_or((file, ""));
        let before = above.rsplit('\n').next().unwrap_or_default();
        let rest = below.lines().next().unwrap_or_default();
        let (fault, after) = rest.split_at_checked(span.len()).unwrap_or((rest, ""));
        // Escapes change lengths, so the fault is found again only once they are in.
        let [before, fault, after] =
            [before, fault, after].map(|part| brief(&printable(part).replace('\t', " ")));
        Self {
            line: 1 + above.matches('\n').count(),
            fault: before.len()..before.len() + fault.len(),
            text: [before, fault, after].concat(),
        }
    }

    fn draw(&self) -> String {
        // The text is short already, and a second cut could hide the fault.
        const UNCUT: usize = 1000;
        let snippet = Snippet::source(self.text.as_str())
            .line_start(self.line)
            .annotation(AnnotationKind::Primary.span(self.fault.clone()));
        let group = Group::with_level(Level::ERROR).element(snippet);
        Renderer::plain().term_width(UNCUT).render(&[group])
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn the_marks_stay_under_the_fault_after_escapes_and_wide_letters() {
        let text = "first\n\x1b漢\tbad rest\n";
        let start = text.find("bad").unwrap();
        let error = Error::at(Path::new("a.toml"), text, start..start + 3, "wrong");
        assert_eq!(
            error.to_string(),
            "a.toml:2: wrong\n  |\n2 | \\x1b漢 bad rest\n  |        ^^^"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn any_place_in_any_text_is_marked(
            text in "( {40}|a{200}|[a漢\u{200d}\u{301}\u{202e}\x1b\t\r\n]){0,8}",
            start in 0..60_usize,
            length in 0..300_usize,
        ) {
            let shown = Error::at(Path::new("a.toml"), &text, start..start + length, "wrong").to_string();
            prop_assert!(shown.contains('^'), "{}", shown);
            prop_assert_eq!(&*printable(&shown), shown.as_str());
        }
    }
}
