//! Tells a program that the dynamic loader refused from one that ran and failed.

use super::linker;
use crate::{facts::Failure, model::Outcome};

/// What the loader says as it exits with 127.
const CANNOT_LOAD: [&str; 3] = [
    "error while loading shared libraries",
    "symbol lookup error",
    "relocation error",
];

/// What it says of a symbol version that a library lacks. It then exits with 1.
const LACKS_VERSION: &str = "' not found (required by ";

pub fn failure_of_program(code: i32, output: &str) -> Failure {
    if let Some(line) = output.lines().find(|line| is_from_loader(code, line)) {
        return Failure {
            undefined: linker::undefined_names(&[line]),
            ..Failure::new(Outcome::LoadError, line)
        };
    }
    let reason = if (129..160).contains(&code) {
        let signal = code - 128;
        format!("the program ended with status {code}, as signal {signal} does")
    } else {
        format!("the program exited with {code}")
    };
    Failure::new(Outcome::WrongResult, reason)
}

fn is_from_loader(code: i32, line: &str) -> bool {
    match code {
        127 => CANNOT_LOAD.iter().any(|phrase| line.contains(phrase)),
        1 => line.contains(LACKS_VERSION),
        _ => false,
    }
}
