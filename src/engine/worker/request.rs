//! A step as commands for a worker's shell.

use std::{collections::BTreeSet, fmt::Write};

use itertools::Itertools;

use super::sandbox::KEPT;
use crate::{
    engine::folder,
    model::{
        Blob, Limits, Output, Step,
        text::{shell_line, shell_word},
    },
};

/// Up to this size the shell writes a file itself in less time than it takes to start `head`.
const INLINE_BYTES: usize = 48 << 10;

/// A name that no command takes for an option.
fn here(path: &str) -> String {
    format!("./{}", shell_word(path))
}

pub fn kept_path(blob: &Blob) -> String {
    format!("{KEPT}/{}", blob.digest())
}

/// Makes the folders that the step's files are in.
pub fn folders(step: &Step) -> String {
    let paths = step.inputs.keys().chain(step.kept.keys());
    let folders: BTreeSet<_> = paths
        .filter_map(|path| Some(here(path.rsplit_once('/')?.0)))
        .collect();
    command("mkdir -p", folders)
}

/// The inputs that travel as plain bytes, each with the shell's word for its place.
pub fn large_inputs(step: &Step) -> impl Iterator<Item = (String, &Blob)> {
    step.inputs
        .iter()
        .filter(|(_, blob)| blob.bytes().len() > INLINE_BYTES)
        .map(|(path, blob)| (here(path), blob))
}

/// Writes the small inputs, and completes the folder once the large and the kept ones are there.
pub fn small_inputs(step: &Step) -> String {
    let mut script = String::new();
    for (path, blob) in &step.inputs {
        if blob.bytes().len() <= INLINE_BYTES {
            script += &write_file(path, blob.bytes());
        }
    }
    for (path, blob) in &step.kept {
        script += &command("ln -s", [kept_path(blob), here(path)]);
    }
    let programs = step
        .inputs
        .iter()
        .filter(|(_, blob)| folder::is_program(blob));
    script + &command("chmod +x", programs.map(|(path, _)| here(path)))
}

pub fn write_file(path: &str, bytes: &[u8]) -> String {
    let format = printf_format(bytes);
    format!("printf -- '{format}' >{} || exit\n", here(path))
}

/// Runs the command, sends the reply and empties the `scratch` folders.
pub fn run(step: &Step, limits: &Limits, scratch: &[&str]) -> String {
    let env = step
        .env
        .iter()
        .map(|(name, value)| format!("{name}={value}"));
    let surroundings = if step.runs_program {
        "surroundings; "
    } else {
        ""
    };
    format!(
        "run {} {} -- {}; reply {}; clear {}; {surroundings}printf %s \"$mark\"\n",
        limits.file_bytes / 512,
        shell_line(env),
        shell_line(&step.argv),
        step.outputs.iter().map(output_pattern).join(" "),
        scratch.join(" "),
    )
}

fn output_pattern(output: &Output) -> String {
    match output {
        Output::File(path) => here(path),
        // A star alone passes over hidden files.
        Output::Suffix(suffix) => format!("./*{0} ./.*{0}", shell_word(suffix)),
    }
}

/// Nothing, if there are no words.
fn command(program: &str, words: impl IntoIterator<Item = String>) -> String {
    let words: Vec<_> = words.into_iter().collect();
    if words.is_empty() {
        String::new()
    } else {
        format!("{program} {} || exit\n", words.join(" "))
    }
}

/// A format, fit to stand between single quotes, that makes `printf` print exactly these bytes.
fn printf_format(bytes: &[u8]) -> String {
    let mut format = String::with_capacity(bytes.len() * 2);
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            b'%' => format.push_str("%%"),
            b'\\' => format.push_str(r"\\"),
            b' '..=b'~' | b'\n' if byte != b'\'' => format.push(byte.into()),
            // Most of an object file is zeros.
            0 if !bytes.get(at + 1).is_some_and(u8::is_ascii_digit) => format.push_str(r"\0"),
            _ => write!(format, "\\{byte:03o}").unwrap_or_default(),
        }
    }
    format
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_shell_prints_every_byte_back() {
        let mut bytes = b"-n".to_vec();
        bytes.extend((0..=255).flat_map(|byte| [byte, b'1', byte, 0, byte, b'\\', byte, b'%']));
        let script = format!("printf -- '{}'", printf_format(&bytes));
        assert_eq!(
            Command::new("sh")
                .args(["-c", &script])
                .output()
                .unwrap()
                .stdout,
            bytes
        );
    }
}
