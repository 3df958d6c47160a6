//! Loose files into a case, for `try` and `new --from`.

use std::path::{Path, PathBuf};

use itertools::izip;
use toml::Value;

use super::{
    CASE_FILE, Error,
    error::Problem,
    folder::{any_unit_is_in, is_linker_input, read_file},
    includes::{Gathered, gather},
    load_case,
    symlinks::tidy,
    targets::{SOURCE_HINT, cannot_build, default_names, default_target, default_units},
    text,
    unread::quoted_names,
};
use crate::{
    model::{
        Blob, Case, FileKind, Files, Language, Matrix, Pattern, Selector, TargetKind, sycl,
        text::file_name,
    },
    toolchain::flags::{
        self, Argument,
        words::{ResponseFileError, expand_response_files, split_response_file},
    },
};

/// The options that only a link reads. Some of them bear on the inputs after them.
const FOR_LINKS: &str = "-l -L -Wl, -Xlinker -z -u -T -e -s -rdynamic -pie -no-pie -static-pie -nostdlib \
    -nostartfiles -nodefaultlibs -nostdlib++ -static-libgcc -static-libstdc++ -shared-libgcc";

/// A case that builds what the compiler would, given the `paths` and then the `flags`.
pub fn loose_case(
    name: &str,
    paths: &[PathBuf],
    watch: &[String],
    vary: &[Selector],
    flags: &[String],
    matrix: &Matrix,
) -> Result<Case, Error> {
    let command = Command::read(paths, flags)?;
    let Gathered {
        mut files,
        named,
        options,
        root,
    } = gather(&command.files, &command.flags)?;
    let link = LinkLine::of(&command, &named, &options, &files)?;
    let units = link.units;
    if units.is_empty() {
        let problem = Problem::new("none of these files is a source", SOURCE_HINT);
        return Err(Error::request(problem));
    }

    let mut target = default_target(name, &files, units.clone());
    let is_default = default_units(&files) == units;
    let becomes_library = command.is_shared && target.kind == TargetKind::Executable;
    if becomes_library {
        let [_, library, _] = default_names(name);
        (target.name, target.kind) = (library, TargetKind::Shared);
    }
    let mut toml = line("watch", watch) + &vary_line(vary, &root) + &flag_lines(&options, &units);
    if is_sycl(&command.flags) {
        toml += "needs.sycl = true\n";
    }
    if link.is_plain {
        toml += &line("link_flags", &link.words[units.len()..]);
    } else {
        target.inputs = link.words;
    }
    if !is_default || !link.is_plain || becomes_library {
        let (name, inputs) = (Value::from(target.name), line("inputs", &target.inputs));
        toml += &format!(
            "\n[[target]]\nname = {name}\nkind = \"{}\"\n{inputs}",
            target.kind
        );
    }
    files.insert(CASE_FILE.into(), Blob::new(toml));
    load_case(name, files, Path::new(name), matrix)
}

/// The same case, with `must_inline` in its `case.toml`.
pub fn with_must_inline(case: Case, names: &[Pattern], matrix: &Matrix) -> Result<Case, Error> {
    if names.is_empty() {
        return Ok(case);
    }
    let names: Vec<String> = names.iter().map(Pattern::to_string).collect();
    let toml = line("must_inline", &names) + &text(&case.case_toml.unwrap_or_default());
    let mut files = case.files;
    files.insert(CASE_FILE.into(), Blob::new(toml));
    load_case(&case.name, files, Path::new(&case.name), matrix)
}

/// What the user typed, with its response files read, and its files apart from its options.
#[derive(Default)]
struct Command {
    files: Vec<PathBuf>,
    /// For each file, how many options come before it.
    places: Vec<usize>,
    flags: Vec<String>,
    options: usize,
    is_shared: bool,
}

impl Command {
    fn read(paths: &[PathBuf], flags: &[String]) -> Result<Self, Error> {
        let mut command = Self::default();
        for path in paths {
            match path.to_str() {
                Some(word) if word.starts_with('@') && !path.exists() => {
                    command.add_words(vec![word.into()])?
                }
                _ => command.add_file(path),
            }
        }
        command.add_words(flags.to_vec())?;
        Ok(command)
    }

    fn add_file(&mut self, path: &Path) {
        self.files.push(path.into());
        self.places.push(self.options);
    }

    fn add_words(&mut self, mut words: Vec<String>) -> Result<(), Error> {
        expand_response_files(&mut words, read_response_file)
            .map_err(|error| Error::request(error.to_string()))?;
        for argument in flags::parse(&words) {
            match argument.name {
                "-c" | "-S" | "-E" | "-fsyntax-only" => {
                    let cause = format!("with {} nothing would be linked", argument.name);
                    let hint = "leave it out: each source is compiled by itself anyway";
                    return Err(Error::request(Problem::new(cause, hint)));
                }
                "-shared" => self.is_shared = true,
                // It would take for its value whatever a step puts after it.
                name if argument.words.len() == 1 && flags::takes_next_word(&argument.words[0]) => {
                    return Err(Error::request(format!("{name} needs a value after it")));
                }
                // The case names its own output.
                "-o" => {}
                name if is_own_file(argument) => self.add_file(Path::new(name)),
                _ => {
                    self.flags.extend_from_slice(argument.words);
                    self.options += 1;
                }
            }
        }
        Ok(())
    }
}

fn read_response_file(path: &str) -> Result<Vec<String>, ResponseFileError> {
    match read_file(Path::new(path)) {
        Ok(file) => split_response_file(path, &text(&file)),
        Err(Error::Read { cause, .. }) => Err(ResponseFileError::unreadable(path, cause)),
        Err(error) => Err(ResponseFileError::unreadable(path, error)),
    }
}

/// A library's full path is left to each toolchain, and a word that is no file may be an option's value.
fn is_own_file(argument: Argument) -> bool {
    let word = argument.name;
    let is_source = FileKind::in_case(word).is_some_and(|kind| kind != FileKind::LinkerText);
    argument.is_operand() && (is_source || (!word.starts_with('/') && Path::new(word).is_file()))
}

fn is_for_link(option: &[String]) -> bool {
    let Some(Argument { name, .. }) = flags::parse(option).next() else {
        return false;
    };
    name.starts_with('/')
        || name.starts_with("-fuse-ld=")
        || FOR_LINKS.split(' ').any(|known| known == name)
}

/// The inputs and the options of the link, in the order in which they were given.
#[derive(Default)]
struct LinkLine {
    words: Vec<String>,
    units: Vec<String>,
    /// Whether it has only units, and all its options after them. Their place then makes no difference.
    is_plain: bool,
}

impl LinkLine {
    fn of(
        command: &Command,
        named: &[String],
        options: &[Vec<String>],
        files: &Files,
    ) -> Result<Self, Error> {
        let mut line = Self {
            is_plain: true,
            ..Self::default()
        };
        let mut added = 0;
        for (path, typed, &place) in izip!(named, &command.files, &command.places) {
            line.add_options(&options[added..place]);
            added = place;
            let typed = typed.to_string_lossy();
            if is_input(path, &typed, files, &command.flags).map_err(Error::request)? {
                line.add_input(path);
            }
        }
        line.add_options(&options[added..]);
        Ok(line)
    }

    fn add_input(&mut self, path: &String) {
        if self.units.contains(path) {
            return;
        }
        self.words.push(path.clone());
        if Language::of(path).is_some() {
            self.units.push(path.clone());
        }
        self.is_plain &= self.words.len() == self.units.len();
    }

    fn add_options(&mut self, options: &[Vec<String>]) {
        let for_link = options.iter().filter(|option| is_for_link(option));
        self.words.extend(for_link.flatten().cloned());
    }
}

/// False for a named file that only comes along, for another file or a flag to use.
fn is_input(path: &str, typed: &str, files: &Files, flags: &[String]) -> Result<bool, Problem> {
    let name = file_name(path);
    let is_in_flag = flags.iter().any(|flag| flag.contains(name));
    match FileKind::in_case(path) {
        Some(FileKind::Source(_) | FileKind::Preprocessed(_)) => Ok(true),
        Some(FileKind::Header | FileKind::Included) => Ok(false),
        Some(FileKind::LinkerText) => Ok(!is_in_flag),
        _ if files
            .get(path)
            .is_some_and(|blob| is_linker_input(path, blob)) =>
        {
            Ok(true)
        }
        _ if is_in_flag || is_quoted_in_another(name, path, files) => Ok(false),
        _ => Err(cannot_build(typed)),
    }
}

fn is_quoted_in_another(name: &str, path: &str, files: &Files) -> bool {
    let mut others = files.iter().filter(|(other, _)| *other != path);
    others.any(|(_, blob)| quoted_names(&text(blob)).any(|quoted| quoted == name))
}

fn line(key: &str, list: &[String]) -> String {
    if list.is_empty() {
        String::new()
    } else {
        format!("{key} = {}\n", Value::from(list.to_vec()))
    }
}

/// The user's paths start at the working folder, and the case's at `root`.
fn vary_line(selectors: &[Selector], root: &Path) -> String {
    let in_case = |path: &str| {
        let whole = tidy(&std::path::absolute(path).ok()?);
        if root.starts_with(&whole) {
            return Some(".".into());
        }
        Some(whole.strip_prefix(root).ok()?.to_str()?.into())
    };
    let moved = selectors.iter().map(|it| it.with_path(in_case).to_string());
    line("vary", &moved.collect::<Vec<_>>())
}

/// One command line serves every step here, so each option goes to the compiles that can take it.
fn flag_lines(options: &[Vec<String>], units: &[String]) -> String {
    let mut lists: Vec<(String, Vec<String>)> = Vec::new();
    for option in options.iter().filter(|option| !is_for_link(option)) {
        let Some(flag) = option.first() else {
            continue;
        };
        // `needs.sycl` says that.
        if flag == sycl::FLAG && is_sycl(&options.concat()) {
            continue;
        }
        for key in keys_for(flag, units) {
            match lists.iter_mut().find(|(known, _)| *known == key) {
                Some((_, list)) => list.extend_from_slice(option),
                None => lists.push((key, option.clone())),
            }
        }
    }
    lists.iter().map(|(key, list)| line(key, list)).collect()
}

fn is_sycl(words: &[String]) -> bool {
    flags::sycl(words) && !words.iter().any(|word| word == "-fno-sycl")
}

/// The keys of `case.toml` that a flag goes under.
fn keys_for(flag: &str, units: &[String]) -> Vec<String> {
    let mut keys = Vec::new();
    for language in languages_of_standard(flag) {
        if any_unit_is_in(*language, units) {
            keys.push(format!("{language}.flags"));
        }
    }
    if keys.is_empty() {
        keys.push("flags".into());
    }
    keys
}

/// Empty for a flag that chooses no standard.
fn languages_of_standard(flag: &str) -> &'static [Language] {
    if has_value_after(flag, &["-std=c++", "-std=gnu++"]) {
        &[Language::Cxx, Language::Hip, Language::Cuda]
    } else if has_value_after(flag, &["-std=c", "-std=gnu"]) {
        &[Language::C]
    } else {
        &[]
    }
}

fn has_value_after(flag: &str, options: &[&str]) -> bool {
    options
        .iter()
        .any(|option| flag.len() > option.len() && flag.starts_with(option))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_without_its_value_is_refused() {
        let read = |flag: &str| Command::read(&[], &[flag.into()]);
        assert_eq!(
            read("-I").err().unwrap().to_string(),
            "-I needs a value after it"
        );
        assert!(read("-Iinclude").is_ok());
    }
}
