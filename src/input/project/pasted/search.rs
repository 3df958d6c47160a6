//! Finds the link among the commands of a pasted line.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    sync::LazyLock,
};

use regex::Regex;

use super::Error;
use crate::{
    input::{
        project::{
            invocation::Invocation,
            line::{Expansions, Line},
            links::is_archiver,
            paths::is_input,
            shell,
        },
        saved::decoded,
    },
    toolchain::{flags, linker},
};

/// The link with its response files expanded, and the programs that the line starts before it.
pub fn the_link(command: &[String], folder: &Path) -> Result<(Invocation, Vec<String>), Error> {
    let mut invocations = invocations(command, folder)?;
    let places = (0..invocations.len()).filter(|at| why_no_link(&invocations[*at]).is_none());
    let mut links: Vec<usize> = places.collect();
    // `objcopy -o x a.o` looks like a link only where nothing else does.
    if links.iter().any(|at| has_known_name(&invocations[*at])) {
        links.retain(|at| has_known_name(&invocations[*at]));
    }
    let at = match links[..] {
        [at] => at,
        [] => return Err(no_link(&invocations)),
        _ => return Err(Error::SeveralLinks(links.len())),
    };
    let mut link = invocations.remove(at);
    if let Some(word) = link.unexpanded.first() {
        return Err(Error::Unexpanded(word.clone()));
    }
    if !link.folder.is_dir() {
        return Err(Error::NoFolder(link.folder));
    }
    link.expand_response_files()?;
    if command.len() == 1 {
        link.words = link
            .words
            .iter()
            .flat_map(|word| matches(word, &link.folder))
            .collect();
    }
    let earlier = invocations[..at].iter().map(|one| one.program().into());
    Ok((link, earlier.collect()))
}

fn invocations(command: &[String], folder: &Path) -> Result<Vec<Invocation>, Error> {
    let line = match command {
        [text] => line_of(text, folder)?,
        words => Line::of_words(folder.into(), without_log_words(words)),
    };
    let mut all = Vec::new();
    for invocation in expanded(&line) {
        match link_script(&invocation) {
            Some(path) => all.extend(expanded(&read_script(&path, &invocation.folder)?)),
            None => all.push(invocation),
        }
    }
    Ok(all)
}

fn line_of(text: &str, folder: &Path) -> Result<Line, Error> {
    static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\s*(\[ *\d+/\d+\]|libtool: (re)?link:|FAILED:.*\n|\$ )")
            .expect("a valid pattern")
    });
    // A log may have been copied from a browser or from another system.
    let text = PREFIX.replace(text, "").replace("\r\n", "\n");
    shell::parse(&text).ok_or(Error::OpenQuote)?;
    Ok(Line::of_text(folder.into(), &text))
}

fn without_log_words(words: &[String]) -> &[String] {
    match words {
        [first, _, rest @ ..] if first == "libtool:" => rest,
        [first, rest @ ..] if first.starts_with('[') && first.ends_with(']') => rest,
        _ => words,
    }
}

/// To expand a word may run a command, so only what may be the link is expanded.
fn expanded(line: &Line) -> Vec<Invocation> {
    let mut expansions = Expansions::default();
    let mut all = Vec::new();
    for (place, written) in line.as_written().enumerate() {
        let may_link = has_known_name(&written)
            || written.program().contains(['$', '`'])
            || why_no_link(&written).is_none();
        all.push(if may_link {
            expansions.apply(line, place, written)
        } else {
            written
        });
    }
    all
}

/// The file of `cmake -E cmake_link_script FILE`, which is what CMake's makefiles print.
fn link_script(invocation: &Invocation) -> Option<String> {
    match invocation.arguments() {
        [option, tool, path, ..] if option == "-E" && tool == "cmake_link_script" => {
            Some(invocation.path(path))
        }
        _ => None,
    }
}

fn read_script(path: &str, folder: &Path) -> Result<Line, Error> {
    let bytes = fs::read(path).map_err(|error| Error::File {
        path: path.into(),
        cause: error.to_string(),
    })?;
    line_of(&decoded(&bytes), folder)
}

pub fn is_bare_linker(invocation: &Invocation) -> bool {
    let starts_another = invocation
        .arguments()
        .first()
        .is_some_and(|word| word.ends_with("-run"));
    linker::is_linker(invocation.program()) && !starts_another
}

fn has_known_name(invocation: &Invocation) -> bool {
    is_bare_linker(invocation) || invocation.has_compiler_name()
}

/// `None` if it may be a link. A program with an unknown name must yet show that it is a driver.
fn why_no_link(invocation: &Invocation) -> Option<String> {
    if is_archiver(invocation.program()) {
        return Some("it makes an archive, which `linkfarm inspect` reads".into());
    }
    let mut whole = invocation.clone();
    // A response file that cannot be read is reported once this is known to be the link.
    let is_whole = whole.expand_response_files().is_ok();
    let arguments = || flags::parse(whole.arguments());
    if !has_known_name(&whole) {
        let has_input = arguments().any(|argument| is_input(argument.name));
        if !has_input || whole.output().is_none() {
            return Some("it starts neither a compiler driver nor a linker".into());
        }
    }
    if !is_bare_linker(&whole)
        && let Some(option) = arguments().find(|one| flags::STOPPING_EARLY.contains(&one.name))
    {
        return Some(format!("with {} it stops before the link", option.name));
    }
    let may_name_input = |one: flags::Argument| {
        one.is_operand() || ["-l", "-Wl,", "-Xlinker", "-T"].contains(&one.name)
    };
    (is_whole && !arguments().any(may_name_input)).then(|| "it names no input".into())
}

/// The complaint is about the command that comes nearest to a link.
fn no_link(invocations: &[Invocation]) -> Error {
    let is_near = |one: &&Invocation| has_known_name(one) || is_archiver(one.program());
    let Some(nearest) = invocations.iter().find(is_near).or(invocations.first()) else {
        return Error::Empty;
    };
    Error::NoLink {
        program: nearest.program().into(),
        why: why_no_link(nearest).unwrap_or_default(),
    }
}

/// The files that a word such as `*.o` stands for. Any other word stands for itself.
fn matches(word: &str, folder: &Path) -> Vec<String> {
    if word.starts_with('-') || !word.contains(['*', '?']) || folder.join(word).exists() {
        return vec![word.into()];
    }
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"IFS=; printf '%s\0' $1"#, "sh", word]);
    match shell.current_dir(folder).stdin(Stdio::null()).output() {
        Ok(output) => {
            let printed = String::from_utf8_lossy(&output.stdout);
            printed.split_terminator('\0').map(String::from).collect()
        }
        Err(_) => vec![word.into()],
    }
}
