//! The programs that only start another, and the names that compilers go by.

use std::{path::Path, sync::LazyLock};

use regex::Regex;

use crate::model::text::file_name;

/// They would answer without the evidence. Without a compiler's name they run `cc`.
const CACHES: [&str; 8] = [
    "ccache",
    "sccache",
    "distcc",
    "icecc",
    "buildcache",
    "cachepot",
    "gomacc",
    "pump",
];

/// Each with its options whose value is the next word, and the number of its operands before the command.
const STARTERS: [(&str, &[&str], usize); 13] = [
    ("command", &[], 0),
    ("exec", &["-a"], 0),
    ("nohup", &[], 0),
    ("nice", &["-n", "--adjustment"], 0),
    ("ionice", &["-c", "-n", "--class", "--classdata"], 0),
    ("stdbuf", &["-i", "-o", "-e"], 0),
    ("time", &["-f", "-o", "--format", "--output"], 0),
    ("timeout", &["-s", "-k", "--signal", "--kill-after"], 1),
    ("taskset", &[], 1),
    ("chrt", &[], 1),
    ("flock", &["-w", "-E", "--timeout"], 1),
    ("libtool", &["--tag", "--mode"], 0),
    ("slibtool", &["--tag", "--mode"], 0),
];

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ksh", "zsh"];

static COMPILER: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"g?cc|[cg]\+\+|(amd)?clang(\+\+)?|hipcc|ic[cx]|icp[cx]|nvcc|mpi(cc|cxx|c\+\+)|gfortran|flang";
    Regex::new(&format!(r"^(.*-)?({names})(-[0-9.]+|-posix|-snapshot)?$")).expect("a valid pattern")
});

/// A program with any other name may still be a compiler.
pub fn has_compiler_name(program: &str) -> bool {
    COMPILER.is_match(file_name(program))
}

pub fn is_cache(program: &str) -> bool {
    CACHES.contains(&file_name(program))
}

pub fn leads_to_a_cache(path: &Path) -> bool {
    let real = path.canonicalize();
    real.is_ok_and(|real| is_cache(&real.to_string_lossy()))
}

/// The line that a shell is told to run.
pub fn line_for_a_shell(words: &[String]) -> Option<&str> {
    let (program, arguments) = words.split_first()?;
    if !SHELLS.contains(&file_name(program)) {
        return None;
    }
    let mut options = arguments.iter().take_while(|word| word.starts_with('-'));
    let at = options.position(|word| !word.starts_with("--") && word.contains('c'))?;
    // With more words, the line would speak of them as `$1` or `$@`.
    match &arguments[at + 1..] {
        [line] => Some(line),
        _ => None,
    }
}

/// How many of the first words belong to a launcher that changes nothing in a compile.
pub fn length(words: &[String]) -> Option<usize> {
    let (program, arguments) = words.split_first()?;
    let name = file_name(program);
    let first = arguments.first()?;
    if is_cache(name) {
        return (!first.starts_with('-')).then_some(1);
    }
    if SHELLS.contains(&name) {
        return (file_name(first) == "libtool").then_some(1);
    }
    if name == "cmake" || name == "ctest" {
        return length_of_cmake_tool(arguments).map(|length| 1 + length);
    }
    let (_, with_value, operands) = STARTERS.iter().find(|(known, ..)| *known == name)?;
    let mut length = 1;
    while let Some(option) = words.get(length).filter(|word| word.starts_with('-')) {
        length += 1 + usize::from(with_value.contains(&option.as_str()));
    }
    Some(length + operands).filter(|length| *length < words.len())
}

fn length_of_cmake_tool(arguments: &[String]) -> Option<usize> {
    let tool = arguments.iter().find(|word| *word != "-E")?;
    match tool.as_str() {
        // The rest reads as the program of that name does.
        "env" | "time" => Some(1),
        "__run_co_compile" | "--launch" | "--instrument" => {
            let end = arguments.iter().position(|word| word == "--")?;
            Some(end + 1)
        }
        _ => None,
    }
}
