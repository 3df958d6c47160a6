//! Precompiled system headers, which are most of the time that a small HIP unit takes.

use super::{Command, Compile, flags};
use crate::model::{Blob, Language, Role, Side, text::shell_line};

pub const HEADER: &str = "hip/hip_runtime.h";
pub const WORDS: &str = ".linkfarm.words";

/// The oldest clang on which the evidence is tested to be the same with and without it.
const OLDEST: u64 = 21;

/// What a unit reads before anything of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prelude {
    /// The headers that clang includes unasked.
    Implicit,
    /// Those, and then [`HEADER`].
    Runtime,
}

pub fn file(side: Side) -> String {
    format!(".linkfarm.{side}.pch")
}

/// Whether the flags leave the header to be found and read as it is without the case's files.
pub fn suits(compile: &Compile) -> bool {
    let is_new = compile
        .compiler
        .hip
        .as_ref()
        .is_some_and(|hip| hip.clang_major >= OLDEST);
    let is_harmless = |flag: &String| {
        let plain = [
            "-O",
            "-std=",
            "-fPIC",
            "-fpic",
            "-fvisibility",
            "-fgpu-rdc",
            "-fno-gpu-rdc",
            "-g",
        ];
        flags::macro_name(flag).is_some() || plain.iter().any(|start| flag.starts_with(start))
    };
    compile.language == Language::Hip && is_new && compile.flags.iter().all(is_harmless)
}

fn of_header(command: Command, prelude: Prelude) -> Command {
    let header = ["-include", HEADER]
        .into_iter()
        .filter(|_| prelude == Prelude::Runtime);
    command.args(header).args(["-w", "-x", "hip", "/dev/null"])
}

/// Lists in [`WORDS`] every word in the header and in all that it includes, on either side.
pub fn words(compile: &Compile) -> Command {
    let compile = Compile {
        bitcode: false,
        ..compile.clone()
    };
    let text = |side| {
        let start = compile.start(Role::Evidence, |flag| flag.starts_with("-std="));
        let command =
            compile
                .one_side(start, side)
                .args(["-E", "-frewrite-includes", "-o", &file(side)]);
        shell_line(of_header(command, Prelude::Runtime).argv)
    };
    let split = format!("cat .linkfarm.*.pch | tr -cs A-Za-z0-9_ '\\n' | sort -u >{WORDS}");
    let script = [text(Side::Host), text(Side::Device), split].join(" && ");
    Command::new(Role::Evidence, ["sh", "-c", &script]).bringing([WORDS])
}

/// Precompiles the header with the unit's flags, less the macros that it has no word for.
pub fn make(
    compile: &Compile,
    prelude: Prelude,
    side: Side,
    mentions: impl Fn(&str) -> bool,
) -> Command {
    let start = compile.start(Role::Evidence, |flag| {
        flags::macro_name(flag).is_none_or(&mentions)
    });
    // Left pending, the header's own templates would be instantiated again in every pass.
    let emit = [
        "-emit-pch",
        "-fno-pch-timestamp",
        "-fpch-instantiate-templates",
    ];
    let command = compile
        .one_side(start, side)
        .args(["-S"])
        .args(emit.into_iter().flat_map(|flag| ["-Xclang", flag]));
    of_header(command, prelude).writing(&file(side))
}

/// Has each pass of a command start from its side's header.
pub fn apply(mut command: Command, headers: &[(Side, Blob)]) -> Command {
    for (side, header) in headers {
        // The driver passes on to one side only what fits in one argument.
        let only = (headers.len() > 1).then(|| format!("-Xarch_{side}"));
        command = command
            .explaining(only)
            .explaining([format!("-Wp,-include-pch,{}", file(*side))]);
        command.kept.insert(file(*side), header.clone());
    }
    command
}
