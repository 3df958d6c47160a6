//! What may go into a step's folder and come out of it, wherever it runs.

use super::Error;
use crate::model::{Blob, Files, Footprint, Output, Status, Step, StepResult, is_inside};

/// The time that kept files carry: the start of the year 2000, in seconds since 1970.
pub const KEPT_TIME: u64 = 946_684_800;

/// Refuses a step that names something outside its folder, or that no shell could pass on.
pub fn check(step: &Step) -> Result<(), Error> {
    let inputs = step.inputs.keys().chain(step.kept.keys());
    for path in inputs.chain(step.outputs.iter().map(output_text)) {
        if !is_inside(path) {
            return refuse(format!("the path {path:?} is not inside its folder"));
        }
    }
    for (name, _) in &step.env {
        if !is_variable(name) {
            return refuse(format!("{name:?} is not the name of a variable"));
        }
    }
    let values = step.env.iter().map(|(_, value)| value);
    if values.chain(&step.argv).any(|word| word.contains('\0')) {
        return refuse("an argument holds a zero byte");
    }
    let program = step.argv.first().map_or("", String::as_str);
    if program.is_empty() || program.starts_with('-') {
        return refuse("it names no program");
    }
    if step.runs_program && !step.kept.is_empty() {
        return refuse("a case's program may not use kept files");
    }
    Ok(())
}

fn refuse(why: impl Into<String>) -> Result<(), Error> {
    Err(Error::BadStep(why.into()))
}

/// The path or the suffix that an output asks for.
pub fn output_text(output: &Output) -> &String {
    let (Output::File(text) | Output::Suffix(text)) = output;
    text
}

fn is_variable(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Whether one of `outputs` asks for this file.
pub fn is_wanted(outputs: &[Output], path: &str) -> bool {
    is_inside(path)
        && outputs.iter().any(|output| match output {
            Output::File(file) => file == path,
            Output::Suffix(suffix) => path.ends_with(suffix) && !path.contains('/'),
        })
}

/// Whether the file is a script or a linked ELF file, and so needs the executable bit.
pub fn is_program(file: &Blob) -> bool {
    const RELOCATABLE: [u8; 2] = [1, 0];
    let bytes = file.bytes();
    bytes.starts_with(b"#!")
        || (bytes.starts_with(b"\x7fELF") && bytes.get(16..18) != Some(&RELOCATABLE))
}

/// The permissions that a file is written with.
pub fn mode(file: &Blob) -> u32 {
    if is_program(file) { 0o755 } else { 0o644 }
}

/// A result whose standard output and standard error are cut at `limit`.
pub fn result(status: Status, streams: [&[u8]; 2], files: Files, limit: u64) -> StepResult {
    let limit = usize::try_from(limit).unwrap_or(usize::MAX);
    let truncated = streams.iter().any(|stream| stream.len() > limit);
    let [stdout, stderr] = streams.map(|stream| Blob::new(stream.get(..limit).unwrap_or(stream)));
    StepResult {
        status,
        stdout,
        stderr,
        truncated,
        files,
        footprint: Footprint::default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_leave_the_folder() {
        for path in ["../a", "/a", "a/../../b", "", "a//b", "a/", "a\0"] {
            let step = Step {
                argv: vec!["true".into()],
                ..Step::default()
            };
            let reads = Step {
                inputs: [(path.into(), Blob::default())].into(),
                ..step.clone()
            };
            let writes = Step {
                outputs: vec![Output::File(path.into())],
                ..step
            };
            assert!(
                check(&reads).is_err() && check(&writes).is_err(),
                "{path:?}"
            );
        }
        assert!(is_inside("a b/..c/é.cpp"));
    }
}
