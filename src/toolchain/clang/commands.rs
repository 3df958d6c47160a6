//! The flags that make clang explain itself, and the commands that only ask it something.

use crate::{
    model::{Side, text::shell_line},
    toolchain::{Command, Compile, compile, files, flags},
};

pub const RECORD_REMARKS: [&str; 2] = [
    "-fsave-optimization-record",
    "-foptimization-record-passes=inline",
];

pub const PRINT_REMARKS: [&str; 2] = ["-Rpass=inline", "-Rpass-missed=inline"];

/// These keep the front end's IR as it is, and print every function that the unit defines.
pub const BEFORE_ANY_PASS: [&str; 4] = [
    "-disable-llvm-passes",
    "-fprofile-instrument=clang",
    "-fcoverage-mapping",
    "-dump-coverage-mapping",
];

pub const DECLARATIONS: &str = ".linkfarm.json";

pub fn opencl_target(gpu: &str) -> [String; 4] {
    [
        "--target=amdgcn-amd-amdhsa".into(),
        format!("-mcpu={gpu}"),
        "-cl-std=CL2.0".into(),
        "-nogpulib".into(),
    ]
}

/// Flags as the driver passes them on to the compiler proper.
pub fn for_front_end<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    flags.iter().flat_map(|flag| ["-Xclang", flag]).collect()
}

pub fn record_file(compile: &Compile) -> String {
    compile.beside_object("opt.yaml")
}

pub fn with_record(compile: &Compile, command: Command) -> Command {
    command
        .explaining(RECORD_REMARKS)
        .bringing(record_file(compile))
}

pub fn listing_reads(command: Command, side: Side) -> Command {
    if side == Side::Host {
        return compile::listing_reads(command);
    }
    // The driver of clang 23 does not pass -MD on to a device pass.
    command
        .args(for_front_end(&["-dependency-file", files::READS]))
        .args(for_front_end(&["-MT", "unit", "-sys-header-deps"]))
        .bringing(files::READS)
}

/// The IR before any pass in [`files::IR`], and on standard output every function that the unit defines.
pub fn front_end(compile: &Compile, side: Side) -> Command {
    emitting_unoptimised_ir(compile, compile.question(side))
}

/// As [`front_end`], and [`with_inline_bodies`].
pub fn front_end_with_inline_bodies(compile: &Compile, side: Side) -> Command {
    emitting_unoptimised_ir(compile, with_inline_bodies(compile, compile.question(side)))
}

/// At `-O0` clang does not even generate a body that only serves inlining, so this raises the level, and
/// hides that from the source.
pub fn with_inline_bodies(compile: &Compile, question: Command) -> Command {
    if flags::optimises(&compile.flags) {
        return question;
    }
    question.args(compile::OPTIMISING_UNSEEN)
}

fn emitting_unoptimised_ir(compile: &Compile, question: Command) -> Command {
    let command = question
        .args(["-S", "-emit-llvm", "-gline-tables-only"])
        .args(for_front_end(&BEFORE_ANY_PASS));
    compile.of_source(command).writing(files::IR)
}

/// The declarations whose names hold `name`, as JSON on standard output.
pub fn declarations(compile: &Compile, side: Side, name: &str) -> Command {
    let filter = format!("-ast-dump-filter={name}");
    let command = compile
        .question(side)
        .arg("-fsyntax-only")
        .args(for_front_end(&["-ast-dump=json", &filter]));
    compile.of_source(command)
}

/// Prints those of `words` that share a statement with `always_inline` once the macros are expanded.
/// A short name matches much of a system header's syntax tree, so this is far cheaper than [`declarations`].
pub fn words_near_forcing(compile: &Compile, side: Side, words: &[&str]) -> Command {
    let expanded = files::EXPANDED;
    let patterns = shell_line(words.iter().flat_map(|word| ["-e", word]));
    let script = format!(
        r#""$@" -o {expanded} && tr '\n;' ' \n' <{expanded} | grep -aF -e always_inline -e __forceinline | {{ grep -aowF {patterns} || [ $? = 1 ]; }}"#
    );
    let question = compile.question(side).args(["-E", "-P"]);
    compile.of_source(question).in_shell(&script, "sh")
}

/// The same command, with its standard output in a file.
pub fn printing_to(command: Command, file: &str) -> Command {
    let script = format!(r#""$@" >{file}"#);
    command.in_shell(&script, "sh").bringing(file)
}
