//! The compiler drivers that a build's commands name.

use std::{collections::HashMap, env, path::Path};

use super::{invocation::Invocation, launchers, paths::text};
use crate::{
    engine::programs::all_on_path,
    model::{
        Environment, Launch,
        text::{file_name, shell_line},
    },
};

/// A compiler driver, and how the build starts it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tool {
    /// A path where the program was found. A driver of several words has them in one line.
    pub program: String,
    pub launch: Launch,
}

impl Tool {
    /// Its name as a toolchain. One that is not on the `PATH` must not be taken for the matrix's namesake.
    pub fn name(&self) -> String {
        let changes = self.launch.environment.arguments();
        if !changes.is_empty() {
            return format!("env {} {}", shell_line(changes), self.program);
        }
        if self.program.contains('/') {
            return self.program.clone();
        }
        format!("`{}`", self.program)
    }
}

/// Looks for each program once for a whole build.
#[derive(Default)]
pub struct Tools {
    /// By the name or the whole path, and the `PATH`.
    programs: HashMap<(String, Option<String>), String>,
}

impl Tools {
    /// Parts the driver from its arguments. `source` is the file that it compiles, if it does.
    pub fn part(&mut self, invocation: &Invocation, source: Option<&str>) -> (Tool, Vec<String>) {
        let length = invocation.length_of_driver(source);
        let (driver, arguments) = invocation
            .words
            .split_at(length.min(invocation.words.len()));
        let mut driver = driver.to_vec();
        if let Some(first) = driver.first_mut() {
            *first = self.find_program(first, invocation);
        }
        let mut launch = Launch {
            folder: invocation.folder.is_dir().then(|| text(&invocation.folder)),
            environment: for_a_scan(&invocation.environment),
            driver,
        };
        let program = match &launch.driver[..] {
            [_] => launch.driver.remove(0),
            several => shell_line(several),
        };
        (Tool { program, launch }, arguments.to_vec())
    }

    fn find_program(&mut self, written: &str, invocation: &Invocation) -> String {
        let program = if launchers::is_cache(written) {
            "cc".into()
        } else if written.contains('/') {
            invocation.path(written)
        } else {
            written.into()
        };
        let search = invocation.environment.get("PATH");
        let key = (program.clone(), search.map(String::from));
        let found = self.programs.entry(key);
        found
            .or_insert_with(|| real_compiler(&program, search, &invocation.folder))
            .clone()
    }
}

/// A cache that poses as the compiler would answer without the evidence.
fn real_compiler(program: &str, search: Option<&str>, folder: &Path) -> String {
    let search = search.map_or_else(|| env::var_os("PATH").unwrap_or_default(), Into::into);
    let mut namesakes = all_on_path(file_name(program), &search, folder);
    let named = if program.contains('/') {
        Some(program.into())
    } else {
        namesakes.next()
    };
    let Some(named) = named else {
        return program.into();
    };
    if !launchers::leads_to_a_cache(&named) {
        return text(&named);
    }
    let real = namesakes.find(|path| !launchers::leads_to_a_cache(path));
    text(&real.unwrap_or(named))
}

/// Whether a variable only steers messages or a cache, or has the compiler write files.
pub fn is_dropped_variable(name: &str) -> bool {
    const STARTS: &str = "LANG LC_ TMP TEMP GCC_COLORS GCC_URLS CCACHE_ SCCACHE_ DISTCC_ ICECC_ \
        DEPENDENCIES_OUTPUT SUNPRO_DEPENDENCIES CC_PRINT_ CC_LOG_";
    let mut starts = STARTS.split_whitespace();
    starts.any(|start| name.starts_with(start))
}

fn for_a_scan(environment: &Environment) -> Environment {
    let mut kept = environment.clone();
    kept.variables.retain(|name, _| !is_dropped_variable(name));
    // The questions that a scan asks of a compiler need the usual tools too.
    if let Some(Some(search)) = kept.variables.get_mut("PATH") {
        search.push_str(":/usr/bin:/bin");
    } else if kept.starts_empty || kept.variables.contains_key("PATH") {
        kept.set("PATH", Some("/usr/bin:/bin"));
    }
    kept
}
