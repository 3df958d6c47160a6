//! A compiler's options, made independent of the folder that the build runs them in.

use std::path::Path;

use super::paths::{absolute, is_input, text};
use crate::{
    model::text::shell_line,
    toolchain::flags::{self, Argument, WITH_NAMED_PATH, WITH_PATH},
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

const CHANGING_DEFAULTS: [&str; 7] = [
    "--config",
    "--no-default-config",
    "-specs",
    "--specs",
    "--driver-mode",
    "-target",
    "--target",
];

/// To the compiler proper, their value is the file to write.
const WRITING_DEPENDENCIES: [&str; 3] = ["-MD", "-MMD", "-dependency-file"];

/// The words of one option with its value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Flag(pub Vec<String>);

impl Flag {
    /// Options with their values, and every path made absolute. Only sources, objects and libraries are
    /// left out. Any other operand is taken for the value of an option that the parser does not know.
    pub fn parse(words: &[String], directory: &Path) -> Vec<Self> {
        let words = unwrap_preprocessor_options(words);
        let mut found: Vec<Self> = Vec::new();
        let mut may_want_value = false;
        for argument in flags::parse(&words) {
            if !argument.is_operand() {
                found.push(Self::with_absolute_path(argument, directory));
                may_want_value = argument.value.is_empty();
            } else if is_input(argument.name) || argument.name.starts_with('-') {
                may_want_value = false;
            } else if may_want_value && let Some(option) = found.last_mut() {
                option.0.push(argument.name.into());
            } else {
                found.push(Self(vec![argument.name.into()]));
            }
        }
        found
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
        // `--optimize=2` gets the spelling that everything knows.
        if words.len() == 1 && name.starts_with("-O") {
            words = vec![name.into()];
        }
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

    /// Whether it may change what a driver does unasked.
    pub fn changes_defaults(&self) -> bool {
        let name = self.name();
        CHANGING_DEFAULTS
            .iter()
            .any(|start| name.starts_with(start))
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
    // `=` stands for the sysroot, and `-I-` names no folder.
    if option.value.starts_with('=') || option.value == "-" {
        return option.value.into();
    }
    let path = absolute(directory, option.value);
    if SEARCHED_FOR.contains(&option.name) && !path.exists() {
        return option.value.into();
    }
    // Names are added to a prefix as it stands.
    if option.name == "-iprefix" && option.value.ends_with('/') {
        return text(&path) + "/";
    }
    text(&path)
}

/// Whether the preprocessor's option means the same to the driver.
fn is_for_driver_too(word: &str) -> bool {
    let words = [word.to_owned()];
    let name = flags::parse(&words).next().map_or("", |option| option.name);
    TAKEN_BY_EVERY_COMPILER.contains(&name) || WITH_PATH.contains(&name) || name.starts_with("-M")
}

/// The words of one `-Wp,` as options of the driver.
fn out_of_preprocessor_list(list: &str) -> Vec<String> {
    let mut plain = Vec::new();
    let mut words = list.split(',');
    while let Some(word) = words.next() {
        if WRITING_DEPENDENCIES.contains(&word) {
            words.next();
        } else if !is_for_driver_too(word) {
            return vec![format!("-Wp,{list}")];
        } else if flags::takes_next_word(word) {
            plain.extend([word.into(), words.next().unwrap_or_default().into()]);
        } else {
            plain.push(word.into());
        }
    }
    plain
}

/// Takes what is meant for the preprocessor out of `-Wp,`, `-Xclang` and `-Xpreprocessor`. It goes last,
/// where the driver puts it.
fn unwrap_preprocessor_options(words: &[String]) -> Vec<String> {
    let (mut plain, mut unwrapped) = (Vec::new(), Vec::new());
    let mut arguments = flags::parse(words).peekable();
    while let Some(argument) = arguments.next() {
        if argument.name == "-Wp," {
            unwrapped.extend(out_of_preprocessor_list(argument.value));
            continue;
        }
        if !["-Xclang", "-Xpreprocessor"].contains(&argument.name) {
            plain.extend_from_slice(argument.words);
            continue;
        }
        let inner = argument.value;
        let names_path = WITH_PATH.contains(&inner) || inner == "-MF";
        let writes_dependencies = WRITING_DEPENDENCIES.contains(&inner);
        let takes_value = names_path || writes_dependencies;
        match arguments.next_if(|next| takes_value && next.name == argument.name) {
            Some(_) if writes_dependencies => {}
            Some(next) => unwrapped.extend([inner.into(), next.value.into()]),
            None => plain.extend_from_slice(argument.words),
        }
    }
    [plain, unwrapped].concat()
}
