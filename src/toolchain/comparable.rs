//! The compile that shows whether two units' copies of one entity agree.
//!
//! It keeps all that decides what the source means, and leaves out all that only decides how it is
//! translated. So one source gives one code, and one step serves every profile.

use super::{Command, Compile, flags};
use crate::model::{Side, Translation};

pub const OBJECT: &str = ".linkfarm.copies.o";

const PLAIN_CODE: [&str; 10] = [
    "-w",
    "-O0",
    "-g",
    "-fPIC",
    "-ffunction-sections",
    "-fdata-sections",
    "-fno-stack-protector",
    "-U_FORTIFY_SOURCE",
    "-U_GLIBCXX_ASSERTIONS",
    "-c",
];

/// The starts of the flags that change code or messages, and not what the source means. Each `-fNAME`
/// stands for `-fno-NAME` too.
const OF_TRANSLATION: [&str; 42] = [
    "-O",
    "-pg",
    "-pipe",
    "-pedantic",
    "--coverage",
    "--param",
    "-mtune",
    "-momit-leaf",
    "-mno-omit-leaf",
    "-fPI",
    "-fpi",
    "-fplt",
    "-flto",
    "-ffat-lto",
    "-fuse-l",
    "-fvisibility",
    "-fsemantic-interposition",
    "-finline",
    "-fkeep-",
    "-ffunction-sections",
    "-fdata-sections",
    "-fomit-frame-pointer",
    "-fstack-",
    "-fcf-protection",
    "-fhardened",
    "-ftrivial-auto-var-init",
    "-fsanitize",
    "-fprofile",
    "-fcoverage",
    "-ftest-coverage",
    "-finstrument",
    "-ffast-math",
    "-fmath-errno",
    "-fstrict-",
    "-ftree-",
    "-fipa-",
    "-funroll",
    "-fdiagnostics",
    "-fdebug-",
    "-ffile-prefix-map",
    "-fmacro-prefix-map",
    "-fwhole-program",
];

/// The starts of the flags that change the layout of types.
const OF_ABI: [&str; 9] = [
    "-fshort-enums",
    "-fshort-wchar",
    "-fpack-struct",
    "-fsigned-char",
    "-funsigned-char",
    "-mms-bitfields",
    "-malign-double",
    "-mlong-double",
    "-stdlib=",
];

/// The macros that change the layout of the C++ library's types.
const ABI_MACROS: [&str; 3] = ["_GLIBCXX_USE_CXX11_ABI", "_GLIBCXX_DEBUG", "_LIBCPP_ABI_"];

pub fn is_abi_macro(name: &str) -> bool {
    ABI_MACROS.iter().any(|start| name.starts_with(start))
}

fn starts_with_any(flag: &str, starts: &[&str]) -> bool {
    let positive = flag.replacen("-fno-", "-f", 1);
    starts.iter().any(|start| positive.starts_with(start))
}

fn is_of_translation(option: &flags::Argument) -> bool {
    let is_warning =
        option.name.starts_with("-W") && option.name != "-Wp," && option.name != "-Wa,";
    is_warning
        || flags::steers_debug_information(option.name)
        || starts_with_any(option.name, &OF_TRANSLATION)
}

/// `describing` are the family's flags that have every class described in full.
pub(super) fn command(compile: &Compile, describing: &[&str]) -> Command {
    let compile = Compile {
        flags: flags::keeping(&compile.flags, |option| !is_of_translation(option)),
        ..compile.clone()
    };
    let mut command = compile
        .with_all_flags(Some(Side::Host))
        .args(PLAIN_CODE)
        .args(describing.iter().copied());
    // `-march` also tunes, which changes code that needs no newer instruction.
    if compile.flags.iter().any(|flag| tunes_for_x86(flag)) {
        command = command.arg("-mtune=generic");
    }
    compile.of_source(command).writing(OBJECT)
}

fn tunes_for_x86(flag: &str) -> bool {
    flag.starts_with("-march=") && !flag.starts_with("-march=rv")
}

/// The `-D` and `-U` flags in order, each as its macro and as one word.
pub fn macros(compile: &Compile) -> Vec<(String, String)> {
    let mut macros = Vec::new();
    for option in flags::parse(&compile.flags) {
        let word = format!("{}{}", option.name, option.value);
        if let Some(name) = flags::macro_name(&word) {
            macros.push((name.to_owned(), word));
        }
    }
    macros
}

/// `compiler` names the toolchain.
pub fn translation(compile: &Compile, compiler: &str) -> Translation {
    let mut translation = Translation {
        compiler: compiler.into(),
        ..Translation::default()
    };
    for option in flags::parse(&compile.flags) {
        let name = option.name;
        translation.hides_inlines |=
            matches!(name, "-fvisibility=hidden" | "-fvisibility-inlines-hidden");
        if is_of_translation(&option) {
            continue;
        }
        if starts_with_any(name, &OF_ABI) {
            translation.abi.push(name.into());
        } else if name.starts_with("-m") && name != "-mllvm" {
            translation.target.push(name.into());
        } else if name.starts_with("-f") || name.starts_with("-std=") {
            translation.dialect.push(name.replace("=gnu", "=c"));
        }
    }
    for (name, word) in macros(compile) {
        if is_abi_macro(&name) {
            translation.abi.push(word);
        } else if name == "NDEBUG" {
            translation.dialect.push(word);
        }
    }
    for list in [
        &mut translation.abi,
        &mut translation.target,
        &mut translation.dialect,
    ] {
        list.sort();
        list.dedup();
    }
    translation
}
