//! Precompiled system headers, which are most of the time that a small HIP unit takes.

use super::{commands::for_front_end, hip::Hip};
use crate::{
    model::{Blob, Role, Side, text::shell_line},
    toolchain::{
        Command, Compile, Compiler, Headers, Precompiler, Prelude,
        files::{self, WORDS},
        flags, hip_runtime,
    },
};

/// The oldest clang on which the evidence is tested to be the same with and without it.
const OLDEST: u64 = 21;

/// The starts of the flags that cannot bring a file of the case into the header.
const HARMLESS: [&str; 8] = [
    "-O",
    "-std=",
    "-fPIC",
    "-fpic",
    "-fvisibility",
    "-fgpu-rdc",
    "-fno-gpu-rdc",
    "-g",
];

/// Whether the flags leave the header to be found and read as it is without the case's files.
pub fn suits(compile: &Compile) -> bool {
    let driver = compile.installation.hip.as_ref();
    let is_new_enough = driver.is_some_and(|driver| driver.clang_major >= OLDEST);
    is_new_enough && compile.flags.iter().all(|flag| is_harmless(flag))
}

fn is_harmless(flag: &str) -> bool {
    flags::macro_name(flag).is_some() || HARMLESS.iter().any(|start| flag.starts_with(start))
}

pub struct HipHeaders;

impl Precompiler for HipHeaders {
    fn runtime_header(&self) -> &'static str {
        hip_runtime::HEADER
    }

    fn list_words(&self, compile: &Compile) -> Command {
        // The words are the same for bitcode, so such a unit shares the step with the others.
        let compile = Compile {
            bitcode: false,
            ..compile.clone()
        };
        let script = [
            write_whole_text(&compile, Side::Host),
            write_whole_text(&compile, Side::Device),
            format!("cat .linkfarm.*.pch | tr -cs A-Za-z0-9_ '\\n' | sort -u >{WORDS}"),
        ];
        Command::new(Role::Evidence, ["sh", "-c", &script.join(" && ")]).bringing(WORDS)
    }

    fn precompile(
        &self,
        compile: &Compile,
        prelude: Prelude,
        side: Side,
        mentions: &dyn Fn(&str) -> bool,
    ) -> Command {
        let matters = |flag: &str| flags::macro_name(flag).is_none_or(mentions);
        let command = Hip
            .driver(compile, Some(side), &matters)
            .arg("-S")
            .args(for_front_end(&["-emit-pch", "-fno-pch-timestamp"]))
            // Left pending, the header's own templates would be instantiated again in every pass.
            .args(for_front_end(&["-fpch-instantiate-templates"]));
        of_prelude(command, prelude).writing(&files::precompiled_header(side))
    }
}

/// A shell command that writes out the header with all that it includes.
fn write_whole_text(compile: &Compile, side: Side) -> String {
    let command = Hip
        .driver(compile, Some(side), &|flag| flag.starts_with("-std="))
        .args(["-E", "-frewrite-includes", "-o"])
        .arg(files::precompiled_header(side));
    shell_line(of_prelude(command, Prelude::Runtime).argv)
}

fn of_prelude(mut command: Command, prelude: Prelude) -> Command {
    if prelude == Prelude::Runtime {
        command = command.args(["-include", hip_runtime::HEADER]);
    }
    command.args(["-w", "-x", "hip", "/dev/null"])
}

/// Has each pass of a compile start from its side's header.
pub fn for_all_sides(mut command: Command, headers: &Headers) -> Command {
    for (side, header) in headers {
        if headers.len() > 1 {
            command = command.explaining([format!("-Xarch_{side}")]);
        }
        command = including(command, *side, header);
    }
    command
}

/// Has a command about one side start from that side's header, if there is one.
pub fn for_side(command: Command, headers: &Headers, side: Side) -> Command {
    match headers.iter().find(|(of, _)| *of == side) {
        Some((_, header)) => including(command, side, header),
        None => command,
    }
}

fn including(command: Command, side: Side, header: &Blob) -> Command {
    let file = files::precompiled_header(side);
    // The driver passes on to one side only what fits in one argument.
    let mut command = command.explaining([format!("-Wp,-include-pch,{file}")]);
    command.kept.insert(file, header.clone());
    command
}
