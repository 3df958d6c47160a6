//! The programs that bear saw a build run: what `bear intercept` writes, and its forks' lists of links.

use std::{
    collections::BTreeMap,
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::{
    Error, Reader,
    compiles::{Compile, only_preprocesses},
    invocation::Invocation,
    launchers,
    line::Line,
    links::is_archiver,
    paths::{absolute, is_source, text},
    reading::read_json,
};
use crate::{
    model::Environment,
    toolchain::{flags, linker},
};

const EVENTS: [&str; 2] = ["events.json", "compile_commands.events.json"];

const LISTS_OF_LINKS: [&str; 2] = ["link_commands.json", "ar_commands.json"];

/// A recording holds every variable. These are the ones that tell a driver where to look.
const SEARCH_VARIABLES: [&str; 6] = [
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
];

/// Bear 3 has the execution under `started`, and bear 4 at the top.
#[derive(Deserialize)]
#[serde(expecting = "an event of `bear intercept`")]
struct Event {
    started: Option<Started>,
    execution: Option<Execution>,
}

#[derive(Deserialize)]
struct Started {
    execution: Execution,
}

#[derive(Deserialize)]
struct Execution {
    executable: String,
    #[serde(default)]
    arguments: Vec<String>,
    working_dir: PathBuf,
    #[serde(default)]
    environment: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct ListedLink {
    directory: String,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

pub fn is_named_as_events(path: &Path) -> bool {
    text(path).ends_with("events.json")
}

pub fn events_in(folder: &Path) -> Option<PathBuf> {
    let mut paths = EVENTS.iter().map(|name| folder.join(name));
    paths.find(|path| path.is_file())
}

/// The compilers, linkers and archivers that ran, in order.
pub fn read_events(path: &Path) -> Result<Vec<Invocation>, Error> {
    let file = File::open(path).map_err(Error::reading(path))?;
    let mut invocations = Vec::new();
    for event in serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter() {
        let event: Event = event.map_err(|error| Error::in_json(path, &error))?;
        let execution = event.started.map(|started| started.execution);
        invocations.extend(execution.or(event.execution).and_then(invocation));
    }
    Ok(invocations)
}

/// A launcher or a wrapper is left out, since the program that it starts is recorded too. A cache may
/// start none.
fn invocation(execution: Execution) -> Option<Invocation> {
    let program = execution.executable;
    let joins_objects =
        linker::is_linker(&program) && linker::asks_for(&execution.arguments, &linker::PARTIAL);
    let compiles = launchers::has_compiler_name(&program) || launchers::is_cache(&program);
    if !compiles && !is_archiver(&program) && !joins_objects {
        return None;
    }
    let mut environment = Environment::default();
    for name in SEARCH_VARIABLES {
        if let Some(value) = execution.environment.get(name) {
            environment.set(name, Some(value));
        }
    }
    let arguments = execution.arguments.into_iter().skip(1);
    let mut invocation = Invocation {
        folder: execution.working_dir,
        environment,
        words: [program].into_iter().chain(arguments).collect(),
        unexpanded: Vec::new(),
    };
    invocation.take_launchers();
    Some(invocation)
}

/// One for each source that a driver was given. Those that are gone were a configure script's trials.
pub fn compiles(invocations: &[Invocation], reader: &mut Reader) -> Vec<Compile> {
    let mut found = Vec::new();
    for invocation in invocations {
        let first = invocation.arguments().first();
        let is_driver = launchers::has_compiler_name(invocation.program())
            && first.is_some_and(|first| !first.starts_with("-cc1"));
        if !is_driver || only_preprocesses(invocation) {
            continue;
        }
        let mut expanded = invocation.clone();
        // The compile of each source reports a failure.
        expanded.expand_response_files().ok();
        for argument in flags::parse(expanded.arguments()) {
            if !argument.is_operand() || !is_source(argument.name) {
                continue;
            }
            let source = invocation.path(argument.name);
            if Path::new(&source).is_file() {
                found.push(Compile::new(invocation.clone(), source, None, reader));
            }
        }
    }
    found
}

pub fn listed_links(folder: &Path) -> Result<Vec<Line>, Error> {
    let mut lines = Vec::new();
    let paths = LISTS_OF_LINKS.iter().map(|name| folder.join(name));
    for path in paths.filter(|path| path.is_file()) {
        for link in read_json::<Vec<ListedLink>>(&path)? {
            let folder = absolute(folder, &link.directory);
            lines.push(match link.arguments {
                Some(words) => Line::of_words(folder, &words),
                None => Line::of_text(folder, &link.command.unwrap_or_default()),
            });
        }
    }
    Ok(lines)
}
