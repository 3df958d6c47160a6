//! A compiler's options, made independent of the folder that the build runs them in.

use std::path::Path;

use super::paths::{absolute, text};
use crate::{
    model::text::shell_line,
    toolchain::{
        flags,
        flags::{Argument, WITH_NAMED_PATH, WITH_PATH},
    },
};

/// The compiler searches for their file if it is not in the working folder.
const SEARCHED_FOR: [&str; 6] = [
    "-include", "-imacros", "-specs", "--specs", "--config", "-fplugin",
];

const NAMING_SYSTEM_FOLDERS: [&str; 8] = [
    "-isystem",
    "-isystem-after",
    "-idirafter",
    "-cxx-isystem",
    "-isysroot",
    "--sysroot",
    "--rocm-path",
    "--hip-path",
];

const TAKEN_BY_EVERY_COMPILER: [&str; 8] = [
    "-D",
    "-U",
    "-I",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-include",
    "-imacros",
];

/// The words of one option with its value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Flag(pub Vec<String>);

impl Flag {
    /// Options with their values, and every path made absolute. Operands are left out.
    pub fn parse(words: &[String], directory: &Path) -> Vec<Self> {
        let words = unwrap_preprocessor_options(words);
        let options = flags::parse(&words).filter(|argument| !argument.is_operand());
        options
            .map(|option| Self::with_absolute_path(option, directory))
            .collect()
    }

    fn with_absolute_path(option: Argument, directory: &Path) -> Self {
        let name = option.name;
        if WITH_NAMED_PATH.contains(&name) {
            return Self(vec![format!("{name}={}", placed(option, directory))]);
        }
        if WITH_PATH.contains(&name) {
            return Self(vec![name.into(), placed(option, directory)]);
        }
        let mut words = option.words.to_vec();
        // An option whose value is missing must not take the word that a replay puts after it.
        if words.len() == 1 && flags::takes_next_word(name) && option.value.is_empty() {
            words.push(String::new());
        }
        Self(words)
    }

    /// The option without its value.
    pub fn name(&self) -> &str {
        flags::parse(&self.0)
            .next()
            .map_or("", |option| option.name)
    }

    /// Empty where it takes none.
    pub fn value(&self) -> &str {
        flags::parse(&self.0)
            .next()
            .map_or("", |option| option.value)
    }

    /// The file or folder that it names.
    pub fn path(&self) -> Option<&str> {
        let Argument { name, value, .. } = flags::parse(&self.0).next()?;
        let takes_path = WITH_PATH.contains(&name) || WITH_NAMED_PATH.contains(&name);
        (takes_path && value.starts_with('/')).then_some(value)
    }

    pub fn names_system_folder(&self) -> bool {
        NAMING_SYSTEM_FOLDERS.contains(&self.name())
    }

    /// Whether every compiler takes it.
    pub fn is_universal(&self) -> bool {
        TAKEN_BY_EVERY_COMPILER.contains(&self.name())
    }

    pub fn shown(&self) -> String {
        shell_line(&self.0)
    }
}

/// An option's path, as it must be written to mean the same in any folder.
fn placed(option: Argument, directory: &Path) -> String {
    // `=` stands for the sysroot.
    if option.value.starts_with('=') {
        return option.value.into();
    }
    let path = absolute(directory, option.value);
    if SEARCHED_FOR.contains(&option.name) && !path.exists() {
        return option.value.into();
    }
    text(&path)
}

/// Takes what is meant for the preprocessor out of `-Wp,`, `-Xclang` and `-Xpreprocessor`.
fn unwrap_preprocessor_options(words: &[String]) -> Vec<String> {
    let mut plain = Vec::new();
    let mut arguments = flags::parse(words).peekable();
    while let Some(argument) = arguments.next() {
        if argument.name == "-Wp," {
            plain.extend(argument.value.split(',').map(String::from));
            continue;
        }
        if !["-Xclang", "-Xpreprocessor"].contains(&argument.name) {
            plain.extend_from_slice(argument.words);
            continue;
        }
        let inner = argument.value;
        let names_path = WITH_PATH.contains(&inner) || inner == "-MF";
        let writes_dependencies = ["-MD", "-MMD", "-dependency-file"].contains(&inner);
        let takes_value = names_path || writes_dependencies;
        match arguments.next_if(|next| takes_value && next.name == argument.name) {
            Some(_) if writes_dependencies => {}
            Some(next) => plain.extend([inner.into(), next.value.into()]),
            None if inner.ends_with("-pch") || inner.contains("-pch-") => plain.push(inner.into()),
            None => plain.extend_from_slice(argument.words),
        }
    }
    plain
}
