//! What a compiler driver makes of a link command, and how to ask it.

use std::sync::LazyLock;

use regex::Regex;

use super::{Argument, parse};
use crate::{
    model::{DeviceLink, Linker, Role, text::shell_line},
    toolchain::{
        Command, cuda, flags,
        flags::words::{Quoting, split},
        hip_runtime,
    },
};

/// Stands for the user's inputs when the driver is asked for its plan.
const PLACEHOLDER: &str = "linkfarm-inputs";

/// clang-linker-wrapper's own options end with this one.
const WRAPPED_LINKER: &str = "--linker-path=";

/// Options that add nothing to a link, by how they start. Any other is shown to the driver.
const ONLY_FOR_COMPILES: &str = "-D -U -I -include -imacros -isystem -iquote -idirafter -M -W -O -std= \
    -pedantic -Rpass -Xclang -Xpreprocessor -Xassembler -mllvm --param -save-temps \
    -fPIC -fpic -fPIE -fpie -fvisibility -finline -fno-inline -fkeep- -fgnu89-inline -fcommon -fno-common \
    -fbuiltin -fno-builtin -frtti -fno-rtti -ffunction-sections -fdata-sections -fdiagnostics- \
    -fcolor-diagnostics -fomit-frame-pointer -fno-omit-frame-pointer -fstrict-aliasing \
    -fno-strict-aliasing -fsemantic-interposition -fno-semantic-interposition -ffile-prefix-map \
    -fdebug- -fmacro-prefix-map";

/// The spellings of the option that joins objects into one.
pub const PARTIAL: [&str; 4] = ["-r", "--relocatable", "-relocatable", "-Ur"];

/// The spellings of the option that makes a shared library.
pub const SHARED: [&str; 3] = ["-shared", "--shared", "-Bshareable"];

/// Whether a driver's words hold one of these options, for the driver itself or for the linker.
pub fn asks_for(words: &[String], options: &[&str]) -> bool {
    let for_linker = DriverWords::sort(words).for_linker;
    flags::parse(words).any(|argument| options.contains(&argument.name))
        || for_linker
            .iter()
            .any(|word| options.contains(&word.as_str()))
}

/// Whether a program is named as linkers are, and so takes a linker's arguments and adds none.
pub fn is_linker(program: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let names = r"ld(\.(bfd|gold|lld|mold))?|gold|mold|xild|collect2";
        Regex::new(&format!(r"(^|[/-])({names})(-[0-9.]+)?$")).expect("a valid pattern")
    });
    NAME.is_match(program)
}

/// The words of a link command, sorted by who reads them.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct DriverWords {
    /// Those that may change what the driver adds.
    pub for_driver: Vec<String>,
    /// Those of `-L`, which the driver puts before its own.
    pub folders: Vec<String>,
    /// Those that the driver hands on in their order, in the linker's own syntax.
    pub for_linker: Vec<String>,
    /// The options that matter, and cannot be shown to the driver.
    pub unheeded: Vec<String>,
}

impl DriverWords {
    /// `words` follow the driver's name. Response files must have been expanded.
    pub fn sort(words: &[String]) -> Self {
        let mut sorted = Self::default();
        for argument in flags::parse(words) {
            let flags::Argument { name, value, .. } = argument;
            match name {
                "-L" => sorted.folders.push(value.into()),
                "-Xlinker" => sorted.for_linker.push(value.into()),
                "-Wl," => {
                    let words = value.split(',').filter(|word| !word.is_empty());
                    sorted.for_linker.extend(words.map(String::from));
                }
                "-l" | "-u" | "-z" | "-T" | "-e" => {
                    sorted.for_linker.extend([name.into(), value.into()]);
                }
                // The driver is asked in another folder, where it would quietly find nothing.
                "-B" | "--sysroot" if !value.starts_with('/') => {
                    sorted.unheeded.push(shell_line(argument.words));
                }
                _ if argument.is_operand() => sorted.for_linker.push(name.into()),
                _ if cannot_change_a_link(name) => {}
                _ => sorted.for_driver.extend_from_slice(argument.words),
            }
        }
        sorted
    }
}

fn cannot_change_a_link(name: &str) -> bool {
    let mut starts = ONLY_FOR_COMPILES.split_whitespace();
    ["-o", "-x", "-w", "-v", "-pipe"].contains(&name)
        || flags::steers_debug_information(name)
        || starts.any(|start| name.starts_with(start))
}

/// The linker's line as the driver would write it, around the user's inputs.
#[derive(Debug, PartialEq, Eq)]
pub struct DriverPlan {
    pub before: Vec<Argument>,
    pub after: Vec<Argument>,
    linker: LinkerProgram,
    /// The value of `-m`, on which the linker's own folders depend.
    emulation: Option<String>,
    pub device_link: DeviceLink,
}

#[derive(Debug, PartialEq, Eq)]
enum LinkerProgram {
    Path(String),
    /// gcc's collect2 looks for a program of this name along the driver's own path.
    Named(String),
}

impl DriverPlan {
    /// Prints the plan on standard error, and runs nothing.
    pub fn question(driver: &str, for_driver: &[String]) -> Command {
        Command::new(Role::Evidence, [driver])
            .args(for_driver)
            .args([format!("-Wl,{PLACEHOLDER}"), "-###".into()])
    }

    /// The plan of a linker that is started with no driver.
    pub fn of_linker(program: &str, words: &[String]) -> Self {
        Self {
            before: Vec::new(),
            after: Vec::new(),
            linker: LinkerProgram::Path(program.into()),
            emulation: emulation(words),
            device_link: DeviceLink::None,
        }
    }

    /// `None` if the driver would not link.
    pub fn parse(printed: &str, for_driver: &[String]) -> Option<Self> {
        // Commands are indented. Where device code is linked too, the host's link is the last.
        let mut commands = printed.lines().rev().filter(|line| line.starts_with(' '));
        let line = commands.find(|line| line.contains(PLACEHOLDER))?;
        let words = split(line, Quoting::Shell)?;
        let device_link = device_link(&words, for_driver);
        let (linker, words) = find_linker(&words)?;
        let at = words.iter().position(|word| word == PLACEHOLDER)?;
        Some(Self {
            before: parse(&words[..at]),
            after: parse(&words[at + 1..]),
            linker,
            emulation: emulation(words),
            device_link,
        })
    }

    /// Its output is for [`LinkerFacts::parse`]. It is the same command for all links with one linker.
    pub fn question_for_linker(&self, driver: &str, for_driver: &[String]) -> Command {
        const SCRIPT: &str = r#"emulation=$1 linker=$2; shift 2
            [ $# = 0 ] || linker=$("$@" -print-prog-name="$linker")
            "$linker" --version | head -n 1
            "$linker" ${emulation:+-m "$emulation"} --verbose 2>/dev/null | grep SEARCH_DIR"#;
        let emulation = self.emulation.as_deref().unwrap_or_default();
        let command = Command::new(Role::Evidence, ["sh", "-c", SCRIPT, "sh", emulation]);
        match &self.linker {
            LinkerProgram::Path(path) => command.args([path]),
            LinkerProgram::Named(name) => {
                let prefixes = flags::parse(for_driver).filter(|argument| argument.name == "-B");
                command
                    .args([name, driver])
                    .args(prefixes.flat_map(|argument| argument.words))
            }
        }
    }
}

fn emulation(words: &[String]) -> Option<String> {
    let pair = words.windows(2).find(|pair| pair[0] == "-m")?;
    Some(pair[1].clone())
}

/// With no inputs the plan has no step for device code. A driver that would add one adds the runtime too.
fn device_link(command: &[String], for_driver: &[String]) -> DeviceLink {
    if flags::sycl(for_driver) {
        if flags::sycl_crosses_libraries(for_driver) {
            return DeviceLink::SyclAcrossLibraries;
        }
        return DeviceLink::Sycl;
    }
    let is_wrapped = command.iter().any(|word| word.starts_with(WRAPPED_LINKER));
    let mut gpus = for_driver
        .iter()
        .filter_map(|it| it.strip_prefix("--offload-arch="));
    if is_wrapped && gpus.any(cuda::is_gpu) {
        return DeviceLink::WrappedNvlink;
    }
    let has_runtime = command
        .iter()
        .any(|word| word.contains(hip_runtime::LIBRARY));
    if !has_runtime || !flags::rdc(for_driver) {
        return DeviceLink::None;
    }
    if is_wrapped {
        return DeviceLink::EachMention;
    }
    DeviceLink::EachArchiveOnce
}

/// The real linker behind any wrapper, and the words that reach it.
fn find_linker(command: &[String]) -> Option<(LinkerProgram, &[String])> {
    let (program, words) = command.split_first()?;
    if program.ends_with("collect2") {
        let name = match flags::linker(words).and_then(|flag| flag.split_once('=')) {
            Some((_, flavour)) => format!("ld.{flavour}"),
            None => "ld".into(),
        };
        return Some((LinkerProgram::Named(name), words));
    }
    for (at, word) in words.iter().enumerate() {
        if let Some(path) = word.strip_prefix(WRAPPED_LINKER) {
            let rest = &words[at + 1..];
            let rest = rest.strip_prefix(&["--".to_owned()]).unwrap_or(rest);
            return Some((LinkerProgram::Path(path.into()), rest));
        }
    }
    Some((LinkerProgram::Path(program.clone()), words))
}

/// What a linker says of itself. Its name is no guide: `ld` may be any of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LinkerFacts {
    pub linker: Linker,
    pub lld_release: Option<u32>,
    /// Searched after those of `-L`. A leading `=` stands for the sysroot.
    pub default_folders: Vec<String>,
}

impl LinkerFacts {
    /// `None` for a linker whose rules are not known.
    pub fn parse(printed: &str) -> Option<Self> {
        static FOLDER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"SEARCH_DIR\("([^"]*)"\)"#).expect("a valid pattern"));
        let banner = printed.lines().next()?;
        let linker = if banner.starts_with("GNU ld") {
            Linker::Bfd
        } else if banner.starts_with("GNU gold") {
            Linker::Gold
        } else if banner.starts_with("mold") {
            Linker::Mold
        } else if banner.contains("LLD ") {
            Linker::Lld
        } else {
            return None;
        };
        let folders = FOLDER.captures_iter(printed);
        Some(Self {
            linker,
            lld_release: lld_release(banner),
            default_folders: folders.map(|found| found[1].into()).collect(),
        })
    }
}

fn lld_release(banner: &str) -> Option<u32> {
    let (_, version) = banner.split_once("LLD ")?;
    version.split('.').next()?.parse().ok()
}
