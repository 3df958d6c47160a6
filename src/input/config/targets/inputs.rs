//! A target's list of inputs: its units, targets and built files, and the flags that stand among them.

use super::Reader;
use crate::{
    input::{
        case::is_made_by_linker,
        config::{
            Error,
            error::Problem,
            folder::{is_linker_input, unit_paths},
            syntax::{At, Flag},
        },
        response_files,
    },
    model::{FileKind, Language, PlacedFlags, Target, TargetKind},
    toolchain::flags::takes_next_word,
};

impl Reader<'_> {
    /// The files of a list, and the flags that stand among them.
    pub(super) fn inputs(
        &self,
        list: &[At<String>],
        into: TargetKind,
    ) -> Result<(Vec<String>, Vec<PlacedFlags>), Error> {
        let (mut names, mut placed) = (Vec::new(), Vec::new());
        let mut awaiting_value = None;
        let words = self.with_response_files(list)?;
        for word in &words {
            let is_value = awaiting_value.take().is_some();
            if !is_value && !self.is_flag(word) {
                let name = word.trim_start_matches("./");
                self.check_input(name, into)
                    .map_err(|problem| self.document.error(word, problem))?;
                names.push(name.into());
                continue;
            }
            check_flag(word, into).map_err(|problem| self.document.error(word, problem))?;
            if !is_value && takes_next_word(word) {
                awaiting_value = Some(word);
            }
            place(&mut placed, names.len(), word);
        }
        if let Some(flag) = awaiting_value {
            return Err(self
                .document
                .error(flag, "this flag needs a value after it"));
        }
        Ok((names, placed))
    }

    fn with_response_files(&self, list: &[At<String>]) -> Result<Vec<At<String>>, Error> {
        let mut words = Vec::new();
        for item in list {
            let path = match item.strip_prefix('@') {
                Some(path) if !self.is_own(item) => path,
                _ => {
                    words.push(item.clone());
                    continue;
                }
            };
            let inner = response_files::words_of(path, self.files)
                .map_err(|error| self.document.error(item, error.to_string()))?;
            for value in inner {
                let span = item.span.clone();
                words.push(At { value, span });
            }
        }
        Ok(words)
    }

    /// A full path is a file of the toolchain, which goes to the driver as it is.
    fn is_flag(&self, word: &str) -> bool {
        word.starts_with(['-', '/']) && !self.is_own(word)
    }

    fn is_own(&self, name: &str) -> bool {
        self.files.contains_key(name) || self.tables.iter().any(|table| table.name.value == name)
    }

    fn check_input(&self, name: &str, into: TargetKind) -> Result<(), Problem> {
        if let Some(Target { kind, .. }) = self.built.iter().find(|target| target.name == name) {
            if !can_go_into(*kind, into) {
                return Err(format!(
                    "the {kind} target `{name}` cannot go into this {into} target"
                )
                .into());
            }
            return Ok(());
        }
        if self.files.contains_key(name)
            && let Some(language) = Language::of(name)
        {
            if language == Language::Cl && into != TargetKind::Bitcode {
                return Err("an OpenCL unit needs a bitcode target".into());
            }
            return Ok(());
        }
        if let Some(blob) = self.files.get(name) {
            if !is_linker_input(name, blob) {
                return Err(cannot_build(name));
            }
            if !is_made_by_linker(into) {
                return Err(format!("this {into} target takes units, and no built file").into());
            }
            return Ok(());
        }
        if self.tables.iter().any(|table| table.name.value == name) {
            let cause = format!("`{name}` is not built yet");
            return Err(Problem::new(cause, "targets are built in order"));
        }
        let known = unit_paths(self.files).chain(self.built.iter().map(|target| &target.name));
        Err(Problem::unknown("unit or target", name, known))
    }
}

/// Why a file that is neither a unit nor fit for a linker is no input.
pub fn cannot_build(path: &str) -> Problem {
    match FileKind::in_case(path) {
        Some(FileKind::Foreign(language)) => {
            format!("`{path}` is {language}, which linkfarm cannot build").into()
        }
        _ => Problem::new(
            format!("`{path}` is no source, object, library or linker script"),
            SOURCE_HINT,
        ),
    }
}

pub const SOURCE_HINT: &str =
    "a source ends in .c, .cpp, .cc, .cxx, .c++, .cp, .C, .hip, .cu, .cl, .S, .sx, .s, .i or .ii";

fn check_flag(word: &str, into: TargetKind) -> Result<(), Problem> {
    if !is_made_by_linker(into) {
        return Err(
            format!("no linker makes this {into} target, so no flag can stand here").into(),
        );
    }
    Flag::try_from(word.to_owned()).map_err(|error| error.to_string())?;
    Ok(())
}

fn place(placed: &mut Vec<PlacedFlags>, after: usize, word: &str) {
    match placed.last_mut() {
        Some(last) if last.after == after => last.words.push(word.into()),
        _ => placed.push(PlacedFlags {
            after,
            words: vec![word.into()],
        }),
    }
}

fn can_go_into(input: TargetKind, target: TargetKind) -> bool {
    use TargetKind::{Archive, Bitcode, Executable, Shared};
    matches!(
        (input, target),
        (Shared | Archive, Executable | Shared) | (Bitcode, Bitcode)
    )
}
