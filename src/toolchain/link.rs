//! The commands that make one target.

use std::sync::Arc;

use super::{
    Command, Compiler,
    compile::{CLANG_RECORD, gcc_dumps},
    files, flags, operand,
};
use crate::model::{Blob, Driver, Family, Files, Role, TargetKind, text::shell_line};

#[derive(Clone, Debug)]
pub struct Link {
    pub compiler: Arc<Compiler>,
    pub kind: TargetKind,
    pub driver: Driver,
    pub output: String,
    /// Objects and earlier targets, in link order.
    pub inputs: Vec<String>,
    /// For a bitcode target, what definitions are pulled from.
    pub libraries: Vec<String>,
    pub flags: Vec<String>,
    pub gpu: String,
    /// Whether host code is optimised at this link.
    pub lto: bool,
    /// Whether device code is.
    pub rdc: bool,
}

impl Link {
    pub fn family(&self) -> Family {
        self.compiler.family_of(self.driver)
    }

    pub fn takes_whole_archives(&self) -> bool {
        self.kind == TargetKind::Archive
            || self
                .flags
                .iter()
                .any(|flag| flag.contains("--whole-archive"))
    }

    /// A tool that this target needs and the toolchain does not have.
    pub fn missing_tool(&self) -> Option<&'static str> {
        let needed = ["llvm-link", "opt"]
            .into_iter()
            .filter(|_| self.kind == TargetKind::Bitcode);
        needed
            .into_iter()
            .find(|tool| self.compiler.tool(tool).is_none())
    }

    /// In order. Each takes what those before it wrote.
    pub fn commands(&self) -> Vec<Command> {
        match self.kind {
            TargetKind::Executable | TargetKind::Shared => vec![self.explained()],
            TargetKind::Archive => vec![self.archive()],
            TargetKind::Bitcode => self.bitcode(),
        }
    }

    fn operands(names: &[String]) -> impl Iterator<Item = String> {
        names.iter().map(|name| operand(name))
    }

    pub fn plain(&self) -> Command {
        let gpu = (self.driver == Driver::Hip).then(|| format!("--offload-arch={}", self.gpu));
        // A linker takes from a library only what the inputs before it need.
        let (libraries, flags): (Vec<_>, Vec<_>) =
            self.flags.iter().partition(|flag| is_library(flag));
        self.compiler
            .command(Role::Link, self.driver)
            .args(gpu)
            .args((self.kind == TargetKind::Shared).then_some("-shared"))
            .args(flags)
            .args(Self::operands(&self.inputs))
            .args(libraries)
            .writing(&self.output)
    }

    fn explained(&self) -> Command {
        let mut command = self.plain();
        if self.family() == Family::Gcc {
            return if self.lto {
                gcc_dumps(command)
            } else {
                command
            };
        }
        if self.lto {
            command = command.explaining(CLANG_RECORD).bringing_all(files::RECORD);
        }
        if self.rdc {
            command = command.explaining(["-save-temps", "-Rpass=inline", "-Rpass-missed=inline"]);
            command = command.bringing_all(files::FINAL_BITCODE);
        }
        command
    }

    /// Only an archiver with the compiler's plug-in can index LTO objects.
    fn archive(&self) -> Command {
        let own = self.compiler.tool(if self.compiler.family == Family::Gcc {
            "archiver"
        } else {
            "llvm-ar"
        });
        let archiver = own.filter(|_| self.lto).unwrap_or("ar");
        // `q` keeps two members that share a name.
        let command = Command::new(Role::Link, [archiver, "qcsD", &operand(&self.output)]);
        command
            .args(Self::operands(&self.inputs))
            .bringing([&self.output])
    }

    fn tool(&self, role: Role, name: &str) -> Command {
        Command::new(role, [self.compiler.tool(name).unwrap_or(name)])
    }

    fn bitcode(&self) -> Vec<Command> {
        let stage = |name: &str| format!("{}.{name}.bc", self.output);
        let link = |options: &[&str], inputs: &[String], output: &str| {
            self.tool(Role::Link, "llvm-link")
                .args(options.iter().copied())
                .args(Self::operands(inputs))
                .writing(output)
        };
        let mut commands = vec![link(&[], &self.inputs, &stage("inputs"))];
        let mut linked = stage("inputs");
        if !self.libraries.is_empty() {
            // Joined first, so that libraries may need each other in any order.
            commands.push(link(&[], &self.libraries, &stage("libraries")));
            commands.push(link(
                &["--only-needed", "--internalize"],
                &[linked, stage("libraries")],
                &stage("linked"),
            ));
            linked = stage("linked");
        }
        let level = match flags::level(&self.flags) {
            "" | "g" => "1",
            // From LLVM 23 on, optimising for size is a matter of each function's attributes alone.
            "s" | "z" if self.compiler.major() >= 23 => "2",
            level @ ("0" | "1" | "2" | "s" | "z") => level,
            _ => "3",
        };
        let record = format!(".linkfarm{}", files::RECORD);
        let optimise = self
            .tool(Role::Link, "opt")
            .args([format!("-O{level}"), operand(&linked)]);
        let remarks = [
            format!("-pass-remarks-output={record}"),
            "-pass-remarks-filter=inline".into(),
        ];
        commands.push(
            optimise
                .writing(&self.output)
                .explaining(remarks)
                .bringing([record]),
        );
        commands
    }

    /// Fails where a shared library that linked silently leaves something undefined.
    pub fn strictly(&self) -> Command {
        let every_error =
            (flags::linker(&self.flags) == Some("-fuse-ld=lld")).then_some("-Wl,--error-limit=0");
        let command = self.plain().args(["-Wl,--no-undefined"]).args(every_error);
        Command {
            role: Role::Check,
            outputs: Vec::new(),
            ..command
        }
    }

    /// Fails where a bitcode target leaves one of `names` undefined.
    pub fn lacking(&self, names: &[String]) -> Command {
        let list = self
            .tool(Role::Check, "llvm-nm")
            .args(["--undefined-only".into(), operand(&self.output)]);
        let patterns = shell_line(names.iter().flat_map(|name| ["-e", name]));
        Command::new(
            Role::Check,
            [
                "sh",
                "-c",
                &format!("! {} | grep -Fw {patterns}", shell_line(list.argv)),
            ],
        )
    }

    /// Succeeds if the libraries that this link takes from the system define `raw`. With its input.
    pub fn needing(&self, raw: &str) -> Option<(Command, Files)> {
        let source = format!(
            "extern char wanted __asm__(\"{raw}\");\nchar *volatile used = &wanted;\nint main(void) {{}}\n"
        );
        let driver = if self.driver == Driver::C {
            Driver::C
        } else {
            Driver::Cxx
        };
        let libraries = self.flags.iter().filter(|flag| is_library(flag));
        let command = self
            .compiler
            .command(Role::Evidence, driver)
            .args(["-w", "-x", "c", "wanted.c"])
            .args(libraries);
        matches!(self.kind, TargetKind::Executable | TargetKind::Shared)
            .then(|| (command, [("wanted.c".into(), Blob::new(source))].into()))
    }

    pub fn run(&self) -> Command {
        Command::new(Role::Run, [format!("./{}", self.output)])
    }
}

fn is_library(flag: &str) -> bool {
    flag.starts_with("-l") && flag.len() > 2
}
