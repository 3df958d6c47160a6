//! A link's arguments without those that write a file.

use super::{Error, Source};
use crate::{
    input::project::{Flag, arguments::writes_files, invocation::Invocation, paths::is_source},
    model::{Environment, FileKind},
    toolchain::{
        flags::{self, Argument},
        linker::outputs::{Effect, effects},
    },
};

#[derive(Default)]
pub struct Words {
    pub kept: Vec<String>,
    pub output: Option<String>,
    pub sources: Vec<Source>,
}

/// A driver's argument, or one word of a list that the driver hands to the linker.
enum Piece<'a> {
    Option(Argument<'a>),
    /// It reaches the linker too, so it may be the value in `-Wl,-Map app.map`.
    Operand(&'a str),
    ForLinker(String),
}

impl Piece<'_> {
    fn for_linker(&self) -> Option<&str> {
        match self {
            Self::Option(_) => None,
            Self::Operand(word) => Some(word),
            Self::ForLinker(word) => Some(word),
        }
    }
}

impl Words {
    pub fn for_linker(arguments: &[String]) -> Self {
        let mut words = Self::default();
        let all: Vec<&str> = arguments.iter().map(String::as_str).collect();
        for (word, effect) in all.iter().zip(effects(&all)) {
            if words.lets_pass(effect) {
                words.kept.push((*word).into());
            }
        }
        words
    }

    pub fn for_driver(
        arguments: &[String],
        invocation: &Invocation,
        is_nvcc: bool,
    ) -> Result<Self, Error> {
        let pieces = pieces(arguments, invocation, is_nvcc)?;
        let for_linker: Vec<&str> = pieces.iter().filter_map(Piece::for_linker).collect();
        let mut effects = effects(&for_linker).into_iter();
        let mut words = Self::default();
        let mut language = None;
        for piece in &pieces {
            let effect = piece.for_linker().and_then(|_| effects.next());
            if effect.is_some_and(|effect| !words.lets_pass(effect)) {
                continue;
            }
            match piece {
                Piece::Option(option) if is_nvcc && writes_through_nvcc(option, invocation) => {}
                Piece::Option(option) => {
                    if option.name == "-x" && flags::is_language(option.value) {
                        language = Some(option.value).filter(|value| *value != "none");
                    }
                    words.add_option(option, invocation);
                }
                Piece::Operand(name) => words.add_operand(name, language)?,
                Piece::ForLinker(word) if is_nvcc || word.contains(',') || word.is_empty() => {
                    words.kept.extend(["-Xlinker".into(), word.clone()]);
                }
                Piece::ForLinker(word) => words.kept.push(format!("-Wl,{word}")),
            }
        }
        Ok(words)
    }

    fn lets_pass(&mut self, effect: Effect) -> bool {
        if let Effect::NamesOutput(name) = effect {
            self.output = Some(name.into());
        }
        effect == Effect::WritesNothing
    }

    fn add_operand(&mut self, name: &str, language: Option<&str>) -> Result<(), Error> {
        if name.ends_with(".la") {
            return Err(Error::ForLibtool(name.into()));
        }
        // A driver would precompile it, into a file beside it.
        let is_header = match language {
            Some(language) => language.ends_with("-header"),
            None => FileKind::of(name) == Some(FileKind::Header),
        };
        if is_header {
            return Ok(());
        }
        if language.is_some() || is_source(name) {
            self.sources.push(Source {
                name: name.into(),
                language: language.map(String::from),
            });
        }
        self.kept.push(name.into());
        Ok(())
    }

    fn add_option(&mut self, option: &Argument, invocation: &Invocation) {
        let Argument { name, value, words } = *option;
        match name {
            "-o" => self.output = Some(value.into()),
            // Its counters need a library. Its notes are files.
            "--coverage" | "-coverage" => self.kept.push("-fprofile-arcs".into()),
            // Questions to the driver are not all put in this folder.
            "-B" if !value.starts_with('/') && invocation.folder.join(value).is_dir() => {
                self.kept.push(format!("-B{}/", invocation.path(value)));
            }
            "--sysroot" => self
                .kept
                .push(format!("--sysroot={}", invocation.path(value))),
            "-Wp," if value.split(',').any(|word| word.starts_with("-M")) => {
                let flags = Flag::parse(words, &invocation.folder).into_iter();
                let others = flags.filter(|flag| !flag.name().starts_with("-M"));
                self.kept.extend(others.flat_map(|flag| flag.0));
            }
            _ if only_writes(option) => {}
            _ => self.kept.extend_from_slice(words),
        }
    }
}

/// By how they start.
const WRITING: [&str; 5] = [
    "-M",
    "-gsplit-dwarf",
    "-time=",
    "-flto-incremental",
    "-fthinlto-cache",
];

fn only_writes(option: &Argument) -> bool {
    let name = option.name;
    if name == "-include-pch" {
        return false;
    }
    // What `-v` prints would bury the linker's words.
    ["-v", "-da"].contains(&name)
        || WRITING.iter().any(|start| name.starts_with(start))
        || writes_files(&Flag(option.words.into()))
}

/// Whether an option of nvcc's own leaves files, or hands the host compiler nothing but what does.
fn writes_through_nvcc(option: &Argument, invocation: &Invocation) -> bool {
    match flags::nvcc::option(option) {
        Some(("-keep" | "--keep" | "-keep-dir" | "--keep-dir", _)) => true,
        Some(("-Xcompiler" | "--compiler-options", _)) => {
            let handed_on = flags::nvcc::for_host_compiler(option.words);
            Words::for_driver(&handed_on, invocation, false).is_ok_and(|it| it.kept.is_empty())
        }
        _ => false,
    }
}

fn pieces<'a>(
    arguments: &'a [String],
    invocation: &Invocation,
    is_nvcc: bool,
) -> Result<Vec<Piece<'a>>, Error> {
    let mut pieces = Vec::new();
    for argument in flags::parse(arguments) {
        let of_nvcc = match list_for_linker(&argument) {
            Some(list) if is_nvcc => flags::nvcc::split_list(list),
            _ => Vec::new(),
        };
        let words: Vec<String> = match argument.name {
            "-Wl," => {
                let words = argument.value.split(',').filter(|word| !word.is_empty());
                words.map(String::from).collect()
            }
            _ if !of_nvcc.is_empty() => of_nvcc.into_iter().map(String::from).collect(),
            "-Xlinker" => vec![argument.value.into()],
            _ if argument.is_operand() => {
                pieces.push(Piece::Operand(argument.name));
                continue;
            }
            _ => {
                pieces.push(Piece::Option(argument));
                continue;
            }
        };
        let mut list = Invocation {
            folder: invocation.folder.clone(),
            environment: Environment::default(),
            words,
            unexpanded: Vec::new(),
        };
        list.expand_response_files()?;
        pieces.extend(list.words.into_iter().map(Piece::ForLinker));
    }
    Ok(pieces)
}

/// To nvcc, the value of `-Xlinker` is a list.
fn list_for_linker<'a>(argument: &Argument<'a>) -> Option<&'a str> {
    match argument.name.split_once('=') {
        Some(("-Xlinker" | "--linker-options", list)) => Some(list),
        None if ["-Xlinker", "--linker-options"].contains(&argument.name) => Some(argument.value),
        _ => None,
    }
}
