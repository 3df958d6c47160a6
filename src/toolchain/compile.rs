//! One unit's compile, and the parts of a command line that every driver shares.

use std::sync::Arc;

use super::{
    Command, Compiler, FrontEnd, Installation, assembler::Assembler, cuda, family, files, flags,
};
use crate::{
    binary::Intermediate,
    model::{Driver, Family, FileKind, Language, Role, Side},
};

/// Raises the level from `-O0`, and hides that from the source.
pub(super) const OPTIMISING_UNSEEN: [&str; 3] = ["-O1", "-U__OPTIMIZE__", "-D__NO_INLINE__=1"];

#[derive(Clone, Debug)]
pub struct Compile {
    pub installation: Arc<Installation>,
    pub language: Language,
    pub source: String,
    /// Ends in `.o` or `.bc`.
    pub object: String,
    pub flags: Vec<String>,
    pub gpu: String,
    /// Whether the output is LLVM bitcode. For HIP it is then the device side alone.
    pub bitcode: bool,
}

impl Compile {
    pub fn driver(&self) -> Driver {
        Driver::of(self.language)
    }

    pub fn compiler(&self) -> &'static dyn Compiler {
        if self.language == Language::Asm {
            return &Assembler;
        }
        self.installation.compiler(self.driver())
    }

    pub fn front_end(&self) -> &'static dyn FrontEnd {
        self.compiler().front_end()
    }

    pub fn family(&self) -> Family {
        self.installation.family_of(self.driver())
    }

    pub fn sides(&self) -> &'static [Side] {
        match self.language {
            Language::Hip | Language::Cuda if !self.bitcode => flags::hip_sides(&self.flags),
            Language::Hip | Language::Cuda | Language::Cl => &[Side::Device],
            Language::Cxx if self.is_sycl() => flags::sycl_sides(&self.flags),
            Language::C | Language::Cxx | Language::Asm => &[Side::Host],
        }
    }

    pub fn is_sycl(&self) -> bool {
        self.language == Language::Cxx && self.installation.is_dpcpp() && flags::sycl(&self.flags)
    }

    /// Whether this side's code waits for a link that may inline more.
    pub fn defers(&self, side: Side) -> bool {
        if self.bitcode {
            return true;
        }
        match side {
            Side::Host => self.language != Language::Asm && flags::lto(&self.flags),
            // nvlink only joins machine code.
            Side::Device if self.language == Language::Cuda => cuda::optimises_at_link(&self.flags),
            Side::Device => flags::rdc(&self.flags),
        }
    }

    /// Whether the unit has device code that a link joins with that of other units.
    pub fn has_relocatable_code(&self) -> bool {
        let is_relocatable = self.language == Language::Cuda && flags::rdc(&self.flags);
        self.sides().contains(&Side::Device) && (is_relocatable || self.defers(Side::Device))
    }

    /// Whose intermediate code the object holds in the place of the host's machine code.
    pub fn intermediate(&self) -> Option<Intermediate> {
        if !self.defers(Side::Host) || flags::makes_fat_objects(&self.flags) {
            return None;
        }
        if family::about(self.family()).emits_llvm_bitcode {
            return Some(Intermediate::Llvm);
        }
        Some(Intermediate::Gcc)
    }

    /// Whether the unit's device code is finished in its own compile, with nothing from other units.
    pub fn links_device_alone(&self) -> bool {
        self.language.has_two_sides()
            && self.sides().contains(&Side::Device)
            && !self.has_relocatable_code()
    }

    /// The compile as a person would type it.
    pub fn plain(&self) -> Command {
        self.plain_in_gccs_words().spelt_by(self.compiler())
    }

    /// [`Self::plain`], before [`Compiler::spell`] has seen it.
    pub(super) fn plain_in_gccs_words(&self) -> Command {
        let driver = if self.bitcode {
            self.with_all_flags(Some(Side::Device)).arg("-emit-llvm")
        } else {
            self.with_all_flags(None)
        };
        self.writing_object(driver).in_role(Role::Compile)
    }

    /// The driver with all the unit's flags. With a `side`, it works on that alone.
    pub(super) fn with_all_flags(&self, side: Option<Side>) -> Command {
        self.compiler().driver(self, side, &|_| true)
    }

    /// A path that the compiler gave, as it must be written to mean the same outside the folder that it ran in.
    pub fn in_its_folder(&self, path: String) -> String {
        let launch = self.installation.launch.as_ref();
        match launch.and_then(|launch| launch.folder.as_ref()) {
            Some(folder) if !path.starts_with('/') => format!("{folder}/{path}"),
            _ => path,
        }
    }

    /// A file that the compiler writes beside the object.
    pub(super) fn beside_object(&self, extension: &str) -> String {
        format!("{}.{extension}", files::without_extension(&self.object))
    }

    /// The driver with the flags that choose a `target`, and then those of the unit that pass `keep`.
    pub(super) fn start(&self, target: &[String], keep: &dyn Fn(&str) -> bool) -> Command {
        let flags = flags::without_message_style(&self.flags);
        self.installation
            .command(Role::Evidence, self.driver())
            .args(target)
            .args(flags.iter().filter(|flag| keep(flag)))
    }

    /// The start of a question about one side. What it warns of does not matter.
    pub(super) fn question(&self, side: Side) -> Command {
        let front_end = self.front_end();
        let keep = |flag: &str| front_end.asks_with(flag) && !flags::is_for_profiles(flag);
        self.compiler().driver(self, Some(side), &keep).arg("-w")
    }

    /// What `-x` calls the source.
    fn dialect(&self) -> &str {
        if let Some(given) = flags::language(&self.flags)
            && self.language != Language::Cuda
        {
            return given;
        }
        let is_preprocessed =
            FileKind::in_case(&self.source) == Some(FileKind::Preprocessed(self.language));
        self.language.dialect(is_preprocessed)
    }

    /// Whether a preprocessor reads the source.
    pub fn preprocesses(&self) -> bool {
        self.dialect() == self.language.dialect(false)
    }

    pub(super) fn of_source(&self, command: Command) -> Command {
        command.args(["-x", self.dialect()]).paths([&self.source])
    }

    /// Ends a command so that it compiles the source into the object.
    pub(super) fn writing_object(&self, command: Command) -> Command {
        self.of_source(command.arg("-c")).writing(&self.object)
    }

    /// Writes one side to [`files::EXPANDED`], preprocessed, with each macro's definition left where it stood.
    pub fn expanding_with_macros(&self, side: Side) -> Command {
        let for_side = self
            .front_end()
            .flags_for_preprocessing(side)
            .iter()
            .copied();
        let command = self.of_source(self.question(side).args(for_side).args(["-E", "-dD"]));
        let command = command.writing(files::EXPANDED).in_role(Role::Compile);
        command.spelt_by(self.compiler())
    }

    /// Only preprocesses one side. Its errors are those of a compile, such as a missing header.
    pub(super) fn preprocess(&self, side: Side) -> Command {
        let command = self.question(side).args(["-E", "-o", "/dev/null"]);
        self.of_source(command).in_role(Role::Compile)
    }
}

/// Has a command list what it reads, in the way that every driver knows.
pub(super) fn listing_reads(command: Command) -> Command {
    command
        .args(["-MD", "-MT", "unit", "-MF", files::READS])
        .bringing(files::READS)
}
