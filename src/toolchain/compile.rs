//! The commands that compile one unit, and those that make its compiler explain it.

use std::sync::Arc;

use super::{Command, Compiler, flags, operand};
use crate::model::{Driver, Family, Language, Role, Side};

/// The names of the files that hold evidence.
pub mod files {
    /// An input that holds a digest of all that a step reads outside its folder.
    pub const STAMP: &str = ".linkfarm.stamp";
    pub const SYMBOL_TABLE: &str = ".linkfarm.cgraph";
    /// A rule for make that lists the files that a compile read.
    pub const READS: &str = ".linkfarm.d";
    pub const GIMPLE: &str = ".linkfarm.gimple";
    pub const OPT_INFO: &str = ".linkfarm.opt-info";
    pub const BITCODE: &str = ".linkfarm.bc";
    pub const IR: &str = ".linkfarm.ll";
    /// The end of the name of the IR that a link-time optimiser hands to the code generator.
    pub const FINAL_BITCODE: &str = ".precodegen.bc";
    /// The end of the name of any optimisation record.
    pub const RECORD: &str = ".yaml";
}

#[derive(Clone, Debug)]
pub struct Compile {
    pub compiler: Arc<Compiler>,
    pub language: Language,
    pub source: String,
    /// Ends in `.o` or `.bc`.
    pub object: String,
    pub flags: Vec<String>,
    pub gpu: String,
    /// Whether the output is LLVM bitcode. For HIP it is then the device side alone.
    pub bitcode: bool,
}

pub(super) const CLANG_RECORD: [&str; 2] = [
    "-fsave-optimization-record",
    "-foptimization-record-passes=inline",
];

pub(super) fn gcc_dumps(command: Command) -> Command {
    let dumps = [
        ("-fdump-ipa-cgraph", files::SYMBOL_TABLE),
        ("-fopt-info-inline-ipa-all", files::OPT_INFO),
    ];
    command
        .explaining(dumps.map(|(flag, file)| format!("{flag}={file}")))
        .bringing(dumps.map(|(_, file)| file))
}

fn with_gimple(command: Command) -> Command {
    gcc_dumps(command)
        .explaining([format!("-fdump-tree-cfg-lineno={}", files::GIMPLE)])
        .bringing([files::GIMPLE])
}

impl Compile {
    pub fn driver(&self) -> Driver {
        Driver::of(self.language)
    }

    pub fn family(&self) -> Family {
        self.compiler.family_of(self.driver())
    }

    pub fn sides(&self) -> &'static [Side] {
        match self.language {
            Language::Hip if !self.bitcode => &[Side::Host, Side::Device],
            Language::Hip | Language::Cl => &[Side::Device],
            Language::C | Language::Cxx => &[Side::Host],
        }
    }

    /// Whether this side's code waits for a link that may inline more.
    pub fn defers(&self, side: Side) -> bool {
        self.bitcode
            || if side == Side::Host {
                flags::lto(&self.flags)
            } else {
                flags::rdc(&self.flags)
            }
    }

    /// Whether the compile holds a device link of its own, which leaves the final IR behind.
    pub fn saves_device_ir(&self) -> bool {
        let links = self
            .compiler
            .hip
            .as_ref()
            .is_some_and(|hip| hip.links_device_code);
        self.language == Language::Hip && links && !self.defers(Side::Device)
    }

    /// A file that the compiler writes beside the object.
    fn beside(&self, extension: &str) -> String {
        format!(
            "{}.{extension}",
            self.object
                .rsplit_once('.')
                .map_or(&*self.object, |(stem, _)| stem)
        )
    }

    pub fn call_graph(&self) -> String {
        self.beside("ci")
    }

    pub fn record(&self) -> String {
        self.beside("opt.yaml")
    }

    /// The driver with every flag that passes `keep`.
    pub(super) fn start(&self, role: Role, keep: impl Fn(&str) -> bool) -> Command {
        let own = match self.language {
            Language::Hip => vec![format!("--offload-arch={}", self.gpu)],
            Language::Cl => [
                "--target=amdgcn-amd-amdhsa",
                &format!("-mcpu={}", self.gpu),
                "-cl-std=CL2.0",
                "-nogpulib",
            ]
            .map(String::from)
            .into(),
            Language::C | Language::Cxx => Vec::new(),
        };
        let rdc = (self.language == Language::Hip && self.bitcode).then_some("-fgpu-rdc");
        self.compiler
            .command(role, self.driver())
            .args(own)
            .args(self.flags.iter().filter(|f| keep(f)))
            .args(rdc)
    }

    pub(super) fn of_source(&self, command: Command) -> Command {
        let language = match self.language {
            Language::C => "c",
            Language::Cxx => "c++",
            Language::Hip => "hip",
            Language::Cl => "cl",
        };
        command.args(["-x".into(), language.into(), operand(&self.source)])
    }

    pub(super) fn one_side(&self, command: Command, side: Side) -> Command {
        let only = if side == Side::Host {
            "--cuda-host-only"
        } else {
            "--cuda-device-only"
        };
        command.args((self.language == Language::Hip).then_some(only))
    }

    /// A question about one side. What it warns of does not matter.
    pub(super) fn question(&self, side: Side) -> Command {
        self.one_side(
            self.start(Role::Evidence, |flag| !flags::is_lto(flag)),
            side,
        )
        .args(["-w"])
    }

    /// The compile as a person would type it.
    pub fn plain(&self) -> Command {
        let mut command = self.start(Role::Compile, |_| true);
        if self.bitcode {
            command = self.one_side(command, Side::Device).args(["-emit-llvm"]);
        }
        self.of_source(command.args(["-c"])).writing(&self.object)
    }

    /// The compile, with the compiler asked to explain itself.
    pub fn explained(&self) -> Command {
        let command = self.plain();
        if self.family() == Family::Gcc {
            // Without a seed, gcc gives the sections of an LTO object new names every time.
            let seed = flags::lto(&self.flags).then(|| format!("-frandom-seed={}", self.object));
            let graph = (self.compiler.major() >= 10).then_some("-fcallgraph-info");
            return with_gimple(command)
                .explaining(seed)
                .explaining(graph)
                .bringing([self.call_graph()]);
        }
        if self.language != Language::Hip {
            return command.explaining(CLANG_RECORD).bringing([self.record()]);
        }
        // The record leaves out the device pass, whose remarks can only be printed.
        let printed = ["-Rpass=inline", "-Rpass-missed=inline"];
        if self.bitcode {
            return command.explaining(printed);
        }
        let mut command = command
            .explaining(CLANG_RECORD)
            .explaining(printed.into_iter().flat_map(|flag| ["-Xarch_device", flag]))
            .bringing([self.record()]);
        if self.saves_device_ir() {
            command.env.push(("TMPDIR".into(), ".".into()));
            command = command.explaining(["-Xoffload-linker", "--save-temps"]);
            command = command
                .bringing_all(files::FINAL_BITCODE)
                .bringing_all(files::RECORD);
        }
        command
    }

    /// clang's IR before any pass in [`files::IR`], and on standard output every function that it defines.
    ///
    /// At `-O0` clang does not even generate a body that only serves inlining. `with_inline_bodies` then
    /// raises the level, and hides that from the source.
    pub fn front_end(&self, side: Side, with_inline_bodies: bool) -> Command {
        let raised = ["-O1", "-U__OPTIMIZE__", "-D__NO_INLINE__=1"];
        let raised = raised
            .into_iter()
            .filter(|_| with_inline_bodies && !flags::optimises(&self.flags));
        let inner = [
            "-disable-llvm-passes",
            "-fprofile-instrument=clang",
            "-fcoverage-mapping",
            "-dump-coverage-mapping",
        ];
        let command =
            self.question(side)
                .args(raised)
                .args(["-S", "-emit-llvm", "-gline-tables-only"]);
        self.of_source(command.args(inner.into_iter().flat_map(|flag| ["-Xclang", flag])))
            .writing(files::IR)
    }

    /// clang's declarations whose names hold `name`, as JSON on standard output.
    pub fn declarations(&self, side: Side, name: &str) -> Command {
        let dump = [
            "-fsyntax-only",
            "-Xclang",
            "-ast-dump=json",
            "-Xclang",
            &format!("-ast-dump-filter={name}"),
        ];
        self.of_source(self.question(side).args(dump))
    }

    /// The optimised device IR in [`files::IR`], for a HIP unit whose object holds only machine code.
    pub fn device_ir(&self) -> Command {
        self.of_source(self.question(Side::Device).args(["-S", "-emit-llvm"]))
            .writing(files::IR)
    }

    /// The host side of a HIP unit whose device side did not link.
    pub fn host_object(&self) -> Command {
        let command = self
            .of_source(self.question(Side::Host).args(["-c"]))
            .writing(&self.object);
        command.explaining(CLANG_RECORD).bringing([self.record()])
    }

    /// gcc's dumps with the functions that nothing uses kept, so that they get names and show attributes.
    pub fn keeping_unused(&self) -> Command {
        let keep = [
            "-O0",
            "-fkeep-inline-functions",
            "-fkeep-static-functions",
            "-S",
            "-o",
            "/dev/null",
        ];
        with_gimple(self.of_source(self.question(Side::Host).args(keep)))
    }
}
